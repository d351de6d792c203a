"""User-supplied orderings: a function, a function in a file, or a stored mapping."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
lazy import pandas as pd
lazy from scipy.sparse import csr_array

from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph
from reorderlab.graph.mapping import invert_permutation
from reorderlab.io.formats.lo import read_lo
from reorderlab.orderings import user_modules
from reorderlab.runtime.kernel_cache import exclude_from_timing

# By function: the index types and parameters with which it has run in this process.
_warm_signatures: WeakKeyDictionary[Callable[..., Any], set[str]] = WeakKeyDictionary()


def call_user_function(
    graph: Graph, function: Callable[..., Any], name: str, parameters: Mapping[str, Any]
) -> np.ndarray:
    """Return `function(matrix, **parameters)`, where `matrix` is `graph` as a CSR array of ones.

    In each process, the first call follows an untimed one, which absorbs imports and compilation.
    """
    with exclude_from_timing():
        signature = repr((graph.offsets.dtype, parameters))
        signatures: set[str] = set()
        with suppress(TypeError):  # Some callables have no weak references or no hash.
            signatures = _warm_signatures.setdefault(function, signatures)
        if signature not in signatures:
            _call_with_matrix(graph, function, name, parameters)
            signatures.add(signature)
    return _call_with_matrix(graph, function, name, parameters)


def _call_with_matrix(
    graph: Graph, function: Callable[..., Any], name: str, parameters: Mapping[str, Any]
) -> np.ndarray:
    """Call `function` on a copy of `graph`, which it may modify."""
    with exclude_from_timing():
        csr_arrays = np.ones(graph.arcs), graph.neighbors.copy(), graph.offsets.copy()
        matrix = csr_array(csr_arrays, shape=(graph.vertices, graph.vertices))
    with _translate_user_errors(name):
        order = function(matrix, **parameters)
        with exclude_from_timing():
            return np.array(order)


def call_file_function(
    graph: Graph, path: Path, name: str, parameters: Mapping[str, Any]
) -> np.ndarray:
    """Return the order from the function `name` in the Python file `path`."""
    with exclude_from_timing(), _translate_user_errors(f"{path}:{name}"):
        namespace = user_modules.load_user_file(path)
        function = getattr(namespace.module, name, None)
    if not callable(function):
        raise InputError(f"{path}: defines no function {name!r}")
    with namespace.activate():
        return call_user_function(graph, function, f"{path}:{name}", parameters)


@contextmanager
def _translate_user_errors(order_name: str) -> Iterator[None]:
    """Re-raise an exception from user code as a one-line InputError with its line number."""
    try:
        yield
    except (Exception, SystemExit) as error:
        loaders = __file__, user_modules.__file__, "<frozen"
        frames = traceback.extract_tb(error.__traceback__)[1:]
        frames = [frame for frame in frames if not frame.filename.startswith(loaders)]
        lines = [frame.lineno for frame in frames if frame.filename == frames[0].filename]
        location = f" at line {lines[-1]}" if lines and not isinstance(error, OSError) else ""
        cause = " ".join(f"{type(error).__name__}{location}: {error}".split())
        raise InputError(f"order {order_name!r} failed with {cause}") from error


def load_stored_order(
    graph: Graph, source: Any, stored_ids: np.ndarray | None = None
) -> np.ndarray:
    """Return the order in `source`, a `.lo` path or an array, in the current ids of `graph`.

    `source` names the vertex with original id i as `stored_ids[i]`, by default as i.
    """
    if stored_ids is None:
        stored_ids = np.arange(graph.vertices)
    read_original_ids = read_lo if isinstance(source, Path) else find_permutation_indices
    return invert_permutation(graph.get_original_ids())[read_original_ids(source, stored_ids)]


def find_permutation_indices(array: Any, stored_ids: np.ndarray) -> np.ndarray:
    """Return the index in `stored_ids` of each entry of `array`, which must be a permutation."""
    labels = pd.Index(array, tupleize_cols=False)
    if len(labels) != len(stored_ids):
        raise InputError(
            f"the order lists {len(labels)} vertices, but the graph has {len(stored_ids)}"
        )
    indices = pd.Index(stored_ids, tupleize_cols=False).get_indexer(labels)
    checks = {"is not a vertex": indices < 0, "is duplicated": labels.duplicated()}
    for cause, is_invalid in checks.items():
        if is_invalid.any():
            raise InputError(f"in the order, {labels[is_invalid].tolist()[0]!r} {cause}")
    return indices
