"""Checking that the caller's workload computes the same result under every order."""

import logging
from dataclasses import is_dataclass
from itertools import product
from numbers import Integral, Number
from typing import Any

import numpy as np

from reorderlab.graph.mapping import invert_permutation
from reorderlab.io.adapters import is_sparse
from reorderlab.io.vertex_data import VertexPermutation

log = logging.getLogger(__name__)

# Relative to the largest magnitude. An order changes the rounding of sums, and an iterative
# solver amplifies that up to its own tolerance.
MIN_TOLERANCE = 1e-4
# A smaller scalar is a residual, all of whose digits depend on the rounding.
MAX_RESIDUAL = 1e-6


def snapshot_result(result: Any) -> Any:
    """Return a copy of `result` made of arrays, CSR matrices, lists, dicts, strings and None."""
    if result is None or isinstance(result, str | bytes):
        return result
    if is_sparse(result):
        return result.tocsr(copy=True)
    if hasattr(result, "iloc"):
        if result.ndim == 2:
            return [snapshot_result(column) for _, column in result.items()]
        is_positional = np.array_equal(result.index, np.arange(len(result)))
        has_keys = result.index.is_unique and not is_positional
        return snapshot_result(result.to_dict() if has_keys else result.to_numpy())
    if isinstance(result, set | frozenset):
        return dict.fromkeys(result)
    if isinstance(result, dict):
        return {key: snapshot_result(value) for key, value in result.items()}
    if isinstance(result, list) and all(isinstance(item, Number) for item in result):
        result = np.array(result)
        return result.astype(float) if result.dtype == object else result
    if isinstance(result, list | tuple):
        return [snapshot_result(item) for item in result]
    if hasattr(result, "detach"):  # A PyTorch tensor.
        result = result.detach().cpu().numpy()
    if isinstance(result, Number) or hasattr(result, "__array__"):
        array = np.array(result)
        if array.dtype != object:
            return array
        return snapshot_result(array.tolist()) if array.ndim else np.array(result, float)
    if is_dataclass(result) and hasattr(result, "__dict__"):
        return snapshot_result(vars(result))
    log.warning("the workload returned a %s, which cannot be checked", type(result).__name__)
    return None


def compute_id_maps(actual: VertexPermutation, expected: VertexPermutation) -> list[np.ndarray]:
    """Return for each side the array that maps an id under `actual` to the id under `expected`."""
    return [
        invert_permutation(expected.get_order(side))[actual.get_order(side)]
        for side in actual.ids.side_ranges
    ]


def is_same_result(actual: Any, expected: Any, id_maps: list[np.ndarray]) -> bool:
    """Return True if two snapshots agree, either directly or through one of `id_maps`.

    An axis or a list with an entry for each vertex may be mapped, and so may integer keys and
    values. Labels may be renumbered.
    """
    if {type(actual), type(expected)} == {dict, np.ndarray}:
        # A series whose keys happen to be 0 to n - 1 was taken for an array.
        actual, expected = (
            dict(enumerate(map(np.array, np.atleast_1d(x)))) if isinstance(x, np.ndarray) else x
            for x in (actual, expected)
        )
    if type(actual) is not type(expected):
        return False
    if isinstance(actual, dict):
        return _is_same_dict(actual, expected, id_maps)
    if isinstance(actual, list):
        if actual and all(map(_is_vertex_set, [*actual, *expected])):
            return _is_same_sets(actual, expected, id_maps)
        return len(actual) == len(expected) and any(
            _is_same_items(actual, [expected[i] for i in indices], id_maps)
            for indices in _list_index_choices(len(actual), id_maps)
        )
    if not hasattr(actual, "shape"):
        return actual == expected
    if actual.shape != expected.shape:
        return False
    choices = product(*(_list_index_choices(length, id_maps) for length in actual.shape))
    candidates = (expected[np.ix_(*indices)] for indices in choices)
    return any(_is_close(actual, c) or _is_renumbered(actual, c, id_maps) for c in candidates)


def _is_renumbered(actual: Any, expected: Any, id_maps: list[np.ndarray]) -> bool:
    """Return True if two integer arrays have the same vertex ids, or label the same groups."""
    if is_sparse(actual) or not {actual.dtype.kind, expected.dtype.kind} <= {"i", "u"}:
        return False
    for id_map in (id_map for id_map in id_maps if actual.max(initial=0) < len(id_map)):
        # A negative id marks a missing vertex.
        if np.array_equal(np.where(actual < 0, actual, id_map[actual.clip(0)]), expected):
            return True
        if actual.shape == id_map.shape:
            group_count = np.unique([actual, expected], axis=1).shape[1]
            # Distinct values would match under any permutation.
            if len(np.unique(actual)) == len(np.unique(expected)) == group_count < len(actual):
                return True
    return False


def _is_vertex_set(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(key, Integral) and item is None for key, item in value.items()
    )


def _is_same_sets(actual: list[Any], expected: list[Any], id_maps: list[np.ndarray]) -> bool:
    """Return True if two lists have the same sets of vertex ids, in any sequence."""
    expected_sets = sorted(map(sorted, expected))
    return sorted(map(sorted, actual)) == expected_sets or any(
        sorted(sorted(id_map[list(ids)].tolist()) for ids in actual) == expected_sets
        for id_map in id_maps
        if all(0 <= key < len(id_map) for ids in actual for key in ids)
    )


def _list_index_choices(length: int, id_maps: list[np.ndarray]) -> list[np.ndarray]:
    """Return the `id_maps` that fit an axis of `length` entries, and the identity."""
    return [*(id_map for id_map in id_maps if len(id_map) == length), np.arange(length)]


def _is_same_dict(
    actual: dict[Any, Any], expected: dict[Any, Any], id_maps: list[np.ndarray]
) -> bool:
    key_choices = [list(actual)]
    if actual and all(isinstance(key, Integral) and int(key) >= 0 for key in actual):
        keys = [int(key) for key in actual]
        key_choices += [id_map[keys].tolist() for id_map in id_maps if max(keys) < len(id_map)]
    return any(
        expected.keys() == set(keys)
        and _is_same_items(list(actual.values()), [expected[key] for key in keys], id_maps)
        for keys in key_choices
    )


def _is_same_items(actual: list[Any], expected: list[Any], id_maps: list[np.ndarray]) -> bool:
    has_array = any(getattr(item, "ndim", 0) for item in actual)
    return all(
        is_same_result(a, e, id_maps) or (has_array and _is_similar_count(a, e))
        for a, e in zip(actual, expected, strict=True)
    )


def _is_similar_count(actual: Any, expected: Any) -> bool:
    """Return True if both are integers that differ as a solver's iteration counts may."""
    is_count = all(getattr(x, "shape", None) == () and x.dtype == int for x in (actual, expected))
    return is_count and bool(expected > 0 and abs(actual - expected) <= 1 + expected / 20)


def _is_close(actual: Any, expected: Any) -> bool:
    """Compare two arrays or matrices of one shape: floats within a tolerance, others exactly."""
    if actual.dtype.kind not in "fc":
        return not (actual != expected).sum()
    tolerance = max(MIN_TOLERANCE, 3 * float(np.finfo(actual.dtype).eps) ** 0.5)
    values = expected.data if is_sparse(expected) else np.asarray(expected)
    max_error = tolerance * float(np.abs(values[np.isfinite(values)]).max(initial=0))
    if not actual.ndim and max(abs(actual), abs(expected)) < MAX_RESIDUAL:
        return True
    if is_sparse(actual):
        return not (np.abs((actual - expected).data) > max_error).any()
    return np.allclose(actual, expected, rtol=0, atol=max_error, equal_nan=True)
