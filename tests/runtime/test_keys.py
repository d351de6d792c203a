"""Cache keys: which changes cause a recompilation, and which do not."""

import sys
import types

import numpy as np
import pytest
import scipy.sparse as sp

from reorderlab import jit
from reorderlab.graph.csr import Graph
from reorderlab.graph.generators import generate
from reorderlab.graph.shuffle import attach_hash_weights
from reorderlab.kernels.kernel import Problem
from reorderlab.kernels.pr import compute_pagerank
from reorderlab.kernels.registry import KERNELS
from reorderlab.runtime.fingerprints import get_fingerprint

COMPILED, MEMORY = {"compiled": 1}, {"memory": 1}


@jit.template
def apply_operator(operator, x):
    return operator(x)


def execute_source(source, **scope):
    """Run `source` as a user's module with the globals `scope`, and return its namespace."""
    scope["__name__"] = "users_file"
    exec(source, scope)
    return scope


def test_mxv_compiles_once_for_all_sizes_and_identities(cache_directory, poll_counters):
    for size in range(1, 101):
        matrix = sp.random_array((size, 101 - size), density=0.2, format="csr", rng=size)
        x = np.linspace(0, 1, 101 - size)
        semiring = jit.Semiring(max, min, -size, samples=[0, 1])
        expected = np.where(matrix.toarray(), np.minimum(matrix.toarray(), x), -size).max(axis=1)
        np.testing.assert_array_equal(jit.mxv(matrix, x, semiring), expected)
    assert poll_counters() == {"compiled": 1, "memory": 99}


@pytest.mark.parametrize("name", ["bfs", "sssp"])
def test_kernel_compiles_once_for_all_graphs_sources_and_deltas(name, poll_counters):
    graphs = [
        attach_hash_weights(generate("geometric", 100 + step, 6, step)) for step in range(100)
    ]
    KERNELS[name].run(graphs[0], Problem(0, 1))
    poll_counters()
    for step, graph in enumerate(graphs):
        KERNELS[name].run(graph, Problem(source=step, delta=1 + step))
    assert poll_counters().keys() == {"memory"}


def test_pagerank_compiles_once_for_all_damping_factors(cache_directory, poll_counters):
    graph = Graph(np.array([0, 1, 3, 4], np.int32), np.array([1, 0, 2, 1], np.int32))
    for damping in np.linspace(0, 0.8, 100):
        scores = compute_pagerank(
            graph, in_place=False, iterations=200, tolerance=0, damping=damping
        )
        assert scores[1] == pytest.approx((1 + 2 * damping) / (3 + 3 * damping), abs=1e-5)
    assert poll_counters() == {"compiled": 1, "memory": 99}


def test_each_index_width_compiles_separately(cache_directory, poll_counters):
    for offsets, indices in ("i4", "i4"), ("i8", "i4"), ("i4", "i8"):
        arrays = np.array([0, 2], offsets), np.array([0, 1], indices)
        assert jit.mxv(jit.Matrix.from_csr(*arrays, None, (1, 2)), [3, 4]).tolist() == [7]
        assert poll_counters() == COMPILED


def test_key_depends_on_operator_body_not_identity(cache_directory, poll_counters):
    for body, expected, level in (
        ("x + 1", 4, COMPILED),
        ("x - 1", 2, COMPILED),
        ("x + 1", 4, MEMORY),
    ):
        assert apply_operator(execute_source(f"def step(x): return {body}")["step"], 3) == expected
        assert poll_counters() == level


@pytest.mark.parametrize(
    ("source", "change"),
    [
        ("K = 1\ndef f(x): return x + K", "K = 2"),
        ("K = (0, 1)\ndef f(x): return x + K[1]", "K = (0, 2)"),
        ("K = np.array([1])\ndef f(x): return x + K[0]", "K[0] = 2"),
        ("def g(): return 1\ndef f(x): return x + g()", "def g(): return 2"),
        ("K = 1\ndef g(): return K\ndef f(x): return x + g()", "K = 2"),
        ("module.K = 1\ndef f(x): return x + module.K", "module.K = 2"),
        (
            "K = (0, 1, 2)\ndef f(x): return x + K[1:][0]",
            "f.__code__ = (lambda x: x + K[2:][0]).__code__",
        ),
        ("def f(x, k=1): return x + k", "f.__defaults__ = (2,)"),
        ("def f(x): return x + 1", "f.__code__ = (lambda x: x + 2).__code__"),
        ("f = (lambda k: lambda x: x + k)(1)", "f.__closure__[0].cell_contents = 2"),
    ],
)
def test_changed_constant_or_helper_misses_cache(source, change, cache_directory, poll_counters):
    scope = execute_source(source, np=np, module=types.ModuleType("settings"))
    assert (apply_operator(scope["f"], 10), poll_counters()) == (11, COMPILED)
    assert (apply_operator(scope["f"], 20), poll_counters()) == (21, MEMORY)
    exec(change, scope)
    assert (apply_operator(scope["f"], 10), poll_counters()) == (12, COMPILED)


def test_semiring_is_recompiled_and_revalidated_after_constant_changes(
    cache_directory, poll_counters
):
    scope = execute_source(
        "K, Z = 2, 0\ndef add(x, y): return x + y + Z\ndef scale(a, x): return K * x"
    )
    semiring = jit.Semiring(scope["add"], scope["scale"], 0)
    for scope["K"] in 2, 3:
        assert jit.mxv(np.ones((1, 2)), [1.0, 2.0], semiring).tolist() == [3 * scope["K"]]
        assert poll_counters() == COMPILED
    scope["Z"] = 1
    with pytest.raises(ValueError, match="not the identity"):
        jit.mxv(np.ones((1, 2)), [1.0, 2.0], semiring)


def test_changed_template_misses_cache(cache_directory, poll_counters):
    for body, expected in ("x * K", 6), ("x + K", 5):
        scope = execute_source(
            f"K = 2\n@template\ndef kernel(x): return {body}", template=jit.template
        )
        assert (scope["kernel"](3), poll_counters()) == (expected, COMPILED)
    scope["K"] = 7
    assert (scope["kernel"](3), poll_counters()) == (10, COMPILED)


def test_fingerprint_distinguishes_every_bytecode_constant():
    literals = ["None", "...", "True", "300", "300.0", "300j", "'a'", "b'a'", "(1, (2, ...))"]
    bodies = [*literals, "x[1:]", "x[:1]", "x[::1]", "x[1:, ...]", "x in {1, 2}", "lambda: 1"]
    fingerprints = [
        get_fingerprint(execute_source(f"def f(x): return {body}")["f"]) for body in bodies
    ]
    assert [fingerprint.unsupported_types for fingerprint in fingerprints] == [[]] * len(bodies)
    assert len({fingerprint.digest for fingerprint in fingerprints}) == len(bodies)


@pytest.mark.parametrize(
    "source",
    [
        "lazy import math\ndef f(x): return math.floor(x)",
        "lazy from math import floor\ndef f(x): return floor(x)",
        "lazy import lazy_helper\ndef f(x): return lazy_helper.floor(x)",
        "lazy from lazy_helper import floor\ndef f(x): return floor(x)",
    ],
)
def test_operator_with_lazy_import_compiles(
    source, cache_directory, poll_counters, tmp_path, monkeypatch
):
    (tmp_path / "lazy_helper.py").write_text("lazy from math import floor")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lazy_helper", raising=False)
    operator = execute_source(source)["f"]
    assert (apply_operator(operator, 2.5), poll_counters()) == (2, COMPILED)
    assert (apply_operator(operator, 3.5), poll_counters()) == (3, MEMORY)
