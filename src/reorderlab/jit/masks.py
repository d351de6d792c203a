"""Validation of masks, and their conversion to the forms that the templates take."""

from typing import Any, NamedTuple

import numpy as np

from reorderlab.errors import InputError
from reorderlab.jit.dtypes import NUMERIC_DTYPES
from reorderlab.jit.matrices import Matrix, as_matrix_view, from_unchecked_csr
from reorderlab.jit.vectors import Sparse, to_dense_vector, validate_sparse


class VectorMask(NamedTuple):
    """A vector mask that shares the caller's arrays. A field that is None excludes no entry."""

    indices: np.ndarray | None = None
    values: np.ndarray | None = None
    present: np.ndarray | None = None

    def to_flags(self, size: int) -> np.ndarray | None:
        """Return `size` bools that are True where the mask selects, or None if it selects all."""
        is_nonzero = None if self.values is None else self.values.astype(bool, copy=False)
        if self.indices is not None:
            flags = np.zeros(size, bool)
            flags[self.indices] = True if is_nonzero is None else is_nonzero
            return flags
        if self.present is None:
            return is_nonzero
        return self.present if is_nonzero is None else is_nonzero & self.present


NO_MASK = VectorMask()


def build_vector_mask(mask: Any, structural: bool, complement: bool, size: int) -> VectorMask:
    if _is_absent(mask, structural, complement):
        return NO_MASK
    indices = present = None
    if isinstance(mask, Sparse):
        indices, values, _ = validate_sparse(mask, "the mask", size)
    else:
        values, present = to_dense_vector(mask, "the mask", size)
    return VectorMask(indices, None if structural else _require_numeric(values), present)


def build_matrix_mask(
    mask: Any, structural: bool, complement: bool, shape: tuple[int, int]
) -> Matrix | None:
    """Return the pattern of the entries that `mask` selects, or None if there is no mask."""
    if _is_absent(mask, structural, complement):
        return None
    matrix = as_matrix_view(mask, "the mask")
    if matrix.shape != shape:
        raise InputError(f"the mask has the shape {matrix.shape}, but needs {shape}")
    if structural or matrix.values is None or _require_numeric(matrix.values).all():
        return matrix.with_values(None)
    positions = np.flatnonzero(matrix.values)
    offsets = np.searchsorted(positions, matrix.offsets).astype(matrix.offsets.dtype)
    return from_unchecked_csr(shape, offsets, matrix.indices[positions])


def _is_absent(mask: Any, structural: bool, complement: bool) -> bool:
    """Return True if `mask` is None, in which case `structural` and `complement` are errors."""
    if mask is None and (structural or complement):
        raise InputError("structural and complement describe a mask, but none is given")
    return mask is None


def _require_numeric(values: np.ndarray) -> np.ndarray:
    if values.dtype not in NUMERIC_DTYPES:
        raise InputError(
            f"a valued mask must hold numbers, not {values.dtype}; try structural=True"
        )
    return values
