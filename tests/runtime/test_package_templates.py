"""Every template of the package compiles: the interpreter is a fallback for users' code only."""

import re

import numpy as np
import scipy.sparse as sp

import reorderlab
from reorderlab import jit
from reorderlab.adviser import calibration
from reorderlab.graph.generators import generate
from reorderlab.io.csr_arrays import cast_indices
from reorderlab.io.formats import read_edges, write_edges
from reorderlab.kernels.registry import KERNELS
from reorderlab.measure.settings import Settings
from reorderlab.measure.warmup import warm_up
from reorderlab.orderings.registry import ORDERINGS
from reorderlab.resources import PACKAGE_DIRECTORY
from reorderlab.runtime.kernel_cache import kernel_cache, require_compiled_code


def list_package_templates():
    return {
        (str(path), name)
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        for name in re.findall(r"^@(?:team_)?template\ndef (\w+)", path.read_text(), re.MULTILINE)
    }


def call_every_feature(directory):
    warm_up(Settings(threads=2), threads=2)
    path = directory / "names.csv"
    path.write_text("source,target,weight\na,b,0\nb,c,1.5\nc,a,2.25\nc,d,1\n")
    for kernel in KERNELS:
        reorderlab.run(path, kernel, order="rabbit", trials=1)
    matrix = sp.random_array((50, 50), density=0.2, format="csr", rng=0)
    # A uniform random graph fills Rabbit's arena, which is then compacted.
    reorderlab.reorder(sp.random_array((5000, 5000), density=0.002, rng=0), "rabbit")
    for order in *ORDERINGS, "auto":
        reorderlab.reorder(matrix, order)
    write_edges(read_edges(path), directory / "copy.csv")
    reorderlab.compare(generate("geometric", 200, 6, 0), ["dbg"], "bfs", budget=0.1)
    reorderlab.run(np.array([[3, 5, 2**30], [5, 7, 2**30]] * 2), "sssp")
    assert len(reorderlab.run(np.array([[3, 5], [5, 7]] * 2), "bfs").values) == 3
    cast_indices(np.arange(3), np.int32)
    calibration._measure_calibration(threads=1)
    vector = np.ones(50)
    jit.mxv(matrix, vector), jit.vxm(vector, matrix)
    jit.mxm(matrix, matrix, mask=matrix), jit.mxm(matrix, np.ones((50, 20)))
    jit.vxm(jit.Sparse([0], [1.0], 10**5), sp.eye_array(10**5, format="csr"))


def test_every_package_template_compiles(tmp_path, monkeypatch):
    compiled, lookup_kernel = set(), kernel_cache.lookup_kernel

    def record_request(signature, request):
        code = request.template.function.__code__
        compiled.add((code.co_filename, code.co_name))
        return lookup_kernel(signature, request)

    monkeypatch.setattr(kernel_cache, "table", {})
    monkeypatch.setattr(kernel_cache, "lookup_kernel", record_request)
    with require_compiled_code():
        call_every_feature(tmp_path)
    missing = list_package_templates() - compiled
    assert not missing, f"call_every_feature does not reach {missing}"
