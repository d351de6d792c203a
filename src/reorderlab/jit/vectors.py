"""Vectors with absent entries. A full vector is a plain NumPy array."""

from typing import Any, NamedTuple

import numpy as np

from reorderlab.errors import InputError

_INDEX_TYPES = frozenset(map(np.dtype, (np.int32, np.int64)))


class Bitmap(NamedTuple):
    """Entry i is `values[i]` where `present[i]`."""

    values: np.ndarray
    present: np.ndarray


class Sparse(NamedTuple):
    """Entry `indices[k]` is `values[k]`. The indices are strictly ascending."""

    indices: np.ndarray
    values: np.ndarray
    size: int


Vector = np.ndarray | Bitmap | Sparse


def as_contiguous_vector(source: Any, description: str, size: int | None = None) -> np.ndarray:
    """Return `source` as a contiguous, aligned 1-D array of `size`; a copy only if necessary."""
    if type(source) is not np.ndarray:
        if isinstance(source, np.ma.MaskedArray):
            raise InputError(f"{description} is a masked array; use Bitmap(x.data, ~x.mask)")
        try:
            source = np.asarray(source)
        except ValueError as error:
            raise InputError(f"{description} is not an array: {error}") from error
    if source.ndim != 1 or (size is not None and len(source) != size):
        expected_shape = "one dimension" if size is None else f"({size},)"
        raise InputError(f"{description} has the shape {source.shape}, but needs {expected_shape}")
    flags = source.flags
    return source if flags.c_contiguous and flags.aligned else source.copy()


def as_index_array(source: Any, description: str) -> np.ndarray:
    """Return `source` as a contiguous 1-D array of int32 or int64."""
    array = as_contiguous_vector(source, description)
    if array.dtype in _INDEX_TYPES:
        return array
    if array.dtype.kind not in "iu" and len(array):
        raise InputError(f"{description} must be integers, not {array.dtype}")
    return array.astype(np.int64)


def validate_sparse(vector: Sparse, description: str, size: int) -> Sparse:
    """Return `vector` with contiguous arrays, after validating its `size` and indices."""
    if vector.size != size:
        raise InputError(f"{description} has the size {vector.size}, but needs {size}")
    indices = as_index_array(vector.indices, f"the indices of {description}")
    if len(indices) and (
        indices[0] < 0 or indices[-1] >= size or (indices[1:] <= indices[:-1]).any()
    ):
        raise InputError(
            f"the indices of {description} must be strictly ascending, from 0 to {size - 1}"
        )
    return Sparse(
        indices,
        as_contiguous_vector(vector.values, f"the value array of {description}", len(indices)),
        size,
    )


def to_dense_vector(
    vector: Any, description: str, size: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return `(values, present)`, each of length `size`. `present` is None for a full `vector`."""
    if isinstance(vector, Bitmap):
        present = as_contiguous_vector(vector.present, f"the bitmap of {description}", size)
        if present.dtype != bool:
            raise InputError(f"the bitmap of {description} must be bool, not {present.dtype}")
        return as_contiguous_vector(vector.values, description, size), present
    if isinstance(vector, Sparse):
        indices, entries, _ = validate_sparse(vector, description, size)
        values, present = np.zeros(size, entries.dtype), np.zeros(size, bool)
        values[indices], present[indices] = entries, True
        return values, present
    return as_contiguous_vector(vector, description, size), None


def convert_to_format(example: Any, values: np.ndarray, present: np.ndarray | None) -> Vector:
    """Return `(values, present)` as a vector of the same format as `example`."""
    if present is None:
        return values
    if isinstance(example, Bitmap):
        return Bitmap(values, present)
    indices = np.flatnonzero(present)
    return Sparse(indices, values[indices], len(values))
