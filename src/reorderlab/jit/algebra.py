"""`mxv`, `vxm` and `mxm`: validate the operands, allocate the result, and call a template.

All three take the same options:

- `mask` selects the entries to compute: those where it is non-zero or, if `structural`, present.
  `complement` selects the others instead.
- `flip` swaps the operands of `multiply`.
- `dtype` is the type of the result.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
lazy from scipy.sparse import vstack

from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph
from reorderlab.jit import matrix_products, products
from reorderlab.jit.binding import BoundSemiring, Semiring
from reorderlab.jit.masks import build_matrix_mask, build_vector_mask
from reorderlab.jit.matrices import (
    IN_ROW_ORDER,
    Csr,
    Matrix,
    as_matrix_view,
    as_unchecked_matrix,
    from_dense_values,
    from_unchecked_csr,
)
from reorderlab.jit.products import Dense, EntryList
from reorderlab.jit.semiring import plus_times
from reorderlab.jit.sparse_push import compute_sparse_vxm
from reorderlab.jit.vectors import (
    Sparse,
    Vector,
    as_contiguous_vector,
    convert_to_format,
    to_dense_vector,
    validate_sparse,
)
from reorderlab.runtime.pool import thread_count

# Entries appended to each row of a scratch array, so that no two threads share a cache line.
PADDING = 128
COLUMN_SAMPLE_SIZE = 512
# Sorting a term costs about as much as a pass over this many entries.
SPARSE_RATIO = 32
# Ctrl-C cannot interrupt SciPy, so each call of it gets about this many terms.
TERMS_PER_BLOCK = 2**22


def mxv(
    matrix: Any,
    vector: Any,
    semiring: Semiring = plus_times,
    *,
    mask: Any = None,
    structural: bool = False,
    complement: bool = False,
    flip: bool = False,
    dtype: DTypeLike | None = None,
) -> Vector:
    """Return `y`, where `y[i]` is the sum of `multiply(matrix[i, k], vector[k])`, pulled by row.

    The result has the format of `vector`. In a full one, an entry without terms is the identity.
    """
    if isinstance(vector, Sparse) and _is_push_faster(vector, matrix):
        transposed = as_matrix_view(matrix, "the matrix").transposed
        mask_options = {"mask": mask, "structural": structural, "complement": complement}
        return vxm(vector, transposed, semiring, **mask_options, flip=not flip, dtype=dtype)
    a = as_matrix_view(matrix, "the matrix", allow_unsorted=True)
    row_count, column_count = a.shape
    x, x_present = to_dense_vector(vector, "the vector", column_count)
    if _validate_semiring(semiring).is_positional:
        x = np.arange(column_count)
    add, multiply, identity, _ = _bind_semiring(semiring, a.values, x, flip, dtype)
    mask_flags = build_vector_mask(mask, structural, complement, row_count).to_flags(row_count)
    y = (
        np.empty(row_count, identity.dtype),
        None if x_present is None else np.empty(row_count, bool),
    )
    threads = thread_count(len(a.indices) + row_count)
    order, a = a.rows_by_length if a.is_reused else (IN_ROW_ORDER, a)
    operands = order, a.csr, x, x_present, mask_flags, bool(complement)
    products.mxv(threads, add, multiply, identity, *operands, *y)
    return convert_to_format(vector, *y)


def _is_push_faster(vector: Sparse, matrix: Any) -> bool:
    """Return True if `vector` is sparse enough to push through a cached transpose of `matrix`."""
    caches_transpose = isinstance(matrix, Graph) or (
        isinstance(matrix, Matrix) and matrix.is_reused
    )
    entry_count = len(as_contiguous_vector(vector.indices, "the indices of the vector"))
    return (
        caches_transpose
        and entry_count * SPARSE_RATIO < as_matrix_view(matrix, "the matrix").shape[1]
    )


def vxm(
    vector: Any,
    matrix: Any,
    semiring: Semiring = plus_times,
    *,
    mask: Any = None,
    structural: bool = False,
    complement: bool = False,
    flip: bool = False,
    dtype: DTypeLike | None = None,
) -> Vector:
    """Return `y`, where `y[j]` is the sum of `multiply(vector[k], matrix[k, j])`, pushed by row.

    The result has the format of `vector`. In a full one, an entry without terms is the identity.
    """
    unchecked = as_unchecked_matrix(matrix) if isinstance(vector, Sparse) else None
    a = unchecked or as_matrix_view(matrix, "the matrix")
    row_count, column_count = a.shape
    x_indices, x = _extract_entries(vector, row_count)
    if _validate_semiring(semiring).is_positional:
        x = np.arange(row_count) if x_indices is None else x_indices.astype(np.int64)
    bound = add, multiply, identity, _ = _bind_semiring(semiring, a.values, x, not flip, dtype)
    vector_mask, complement = (
        build_vector_mask(mask, structural, complement, column_count),
        bool(complement),
    )
    if isinstance(vector, Sparse) and x_indices is not None:
        max_terms = (column_count + (len(a.indices) if unchecked else 0)) // SPARSE_RATIO
        entries = Sparse(x_indices, x, row_count)
        if result := compute_sparse_vxm(
            bound, a.csr, entries, vector_mask, complement, column_count, max_terms
        ):
            return result
        if unchecked:
            a = as_matrix_view(matrix, "the matrix")
    present = None if x_indices is None else np.zeros(column_count, bool)
    y = Dense(np.empty(column_count, identity.dtype), present)
    if not isinstance(vector, Sparse):
        y.values[:] = identity
    threads = thread_count(len(a.indices) * len(x) // max(row_count, 1))
    operands = a.csr, EntryList(x_indices, x), vector_mask.to_flags(column_count), complement
    products.vxm(threads, add, multiply, identity, *operands, y, _partition_columns(a, threads))
    return convert_to_format(vector, *y)


def mxm(
    left: Any,
    right: Any,
    semiring: Semiring = plus_times,
    *,
    mask: Any = None,
    structural: bool = False,
    complement: bool = False,
    flip: bool = False,
    dtype: DTypeLike | None = None,
) -> Matrix:
    """Return `C`, where `C[i, j]` is the sum of `multiply(left[i, k], right[k, j])`.

    An entry without terms is absent.
    """
    b = as_matrix_view(right, "the right matrix")
    is_dense = (
        b.dense_values is not None
        and mask is None
        and not _validate_semiring(semiring).is_positional
    )
    a = as_matrix_view(left, "the left matrix", allow_unsorted=is_dense)
    if a.shape[1] != b.shape[0]:
        raise InputError(f"cannot multiply the shapes {a.shape} and {b.shape}")
    if _validate_semiring(semiring).is_positional:
        b = b.with_values(b.rows())
    bound = _bind_semiring(
        semiring, a.values, b.dense_values if is_dense else b.values, flip, dtype
    )
    pattern = build_matrix_mask(mask, structural, complement, (a.shape[0], b.shape[1]))
    if is_dense and b.dense_values is not None:
        return _multiply_dense(a, Dense(b.dense_values, b.has_row), bound)
    if pattern is None or complement:
        pattern = _compute_product_pattern(a, b, pattern)
    return _multiply_masked(pattern, a, b, bound)


def _multiply_dense(a: Matrix, b: Dense, bound: BoundSemiring) -> Matrix:
    (add, multiply, identity, _), row_count, column_count = bound, a.shape[0], b.values.shape[1]
    dense_values, has_row = (
        np.empty((row_count, column_count), identity.dtype),
        np.empty(row_count, bool),
    )
    threads = thread_count((len(a.indices) + row_count) * (1 + column_count // 8))
    operands = a.csr, b, Dense(dense_values, has_row), np.zeros(1, identity.dtype)
    matrix_products.compute_dense_mxm(threads, add, multiply, identity, *operands)
    return from_dense_values(dense_values, None if has_row.all() else has_row)


def _compute_product_pattern(a: Matrix, b: Matrix, excluded: Matrix | None) -> Matrix:
    """Return the pattern of the entries of `a @ b` that have a term and are not in `excluded`."""
    left, right = a.with_values(None).to_scipy(), b.with_values(None).to_scipy()
    block_of_row = np.cumsum(left @ np.diff(b.offsets).astype(np.int64)) // TERMS_PER_BLOCK
    block_bounds = [0, *np.flatnonzero(np.diff(block_of_row)) + 1, a.shape[0]]
    blocks = [(left[first:last] @ right).sorted_indices() for first, last in pairwise(block_bounds)]
    pattern = vstack(blocks, "csr")
    return as_matrix_view(
        pattern if excluded is None else pattern > excluded.to_scipy(), "the product"
    )


def _multiply_masked(mask: Matrix, a: Matrix, b: Matrix, bound: BoundSemiring) -> Matrix:
    """Return the entries of `a @ b` that are in the pattern of `mask`."""
    (add, multiply, identity, _), dtype = bound, bound.identity.dtype
    threads = thread_count(len(a.indices) + len(b.indices) + len(mask.indices))
    offsets = np.zeros_like(mask.offsets)
    padded = Csr(offsets, np.empty_like(mask.indices), np.empty(len(mask.indices), dtype))
    scratch = matrix_products.Scratch(
        np.zeros((threads, b.shape[1] + PADDING), np.uint8),
        np.empty((threads, b.shape[1] + PADDING), dtype),
        np.empty((threads, b.max_row_length + PADDING), b.offsets.dtype),
    )
    operands = a.csr, b.csr, Csr(mask.offsets, mask.indices, None)
    matrix_products.compute_masked_mxm(threads, add, multiply, identity, *operands, padded, scratch)
    np.cumsum(offsets, out=offsets)
    c = Csr(offsets, np.empty(offsets[-1], mask.indices.dtype), np.empty(offsets[-1], dtype))
    matrix_products.pack_rows(threads, mask.offsets, padded, c)
    return from_unchecked_csr(mask.shape, *c)


def _validate_semiring(semiring: Any) -> Semiring:
    if not isinstance(semiring, Semiring):
        raise InputError(f"{semiring!r} is not a Semiring, such as jit.semiring.min_plus")
    return semiring


def _bind_semiring(
    semiring: Semiring,
    left: np.ndarray | None,
    right: np.ndarray | None,
    swap: bool,
    dtype: DTypeLike | None,
) -> BoundSemiring:
    left_dtype = None if left is None else left.dtype
    return semiring.bind(left_dtype, None if right is None else right.dtype, bool(swap), dtype)


def _extract_entries(vector: Any, size: int) -> tuple[np.ndarray | None, np.ndarray]:
    """Return the indices and values of the present entries. The indices are None if all are."""
    if isinstance(vector, Sparse):
        return validate_sparse(vector, "the vector", size)[:2]
    values, present = to_dense_vector(vector, "the vector", size)
    if present is None:
        return None, values
    indices = np.flatnonzero(present)
    return indices, values[indices]


def _partition_columns(matrix: Matrix, band_count: int) -> np.ndarray:
    """Return the bounds of `band_count` column ranges with about equally many entries."""
    if band_count == 1:
        return np.array((0, matrix.shape[1]), np.int64)
    sample = np.sort(matrix.indices[:: len(matrix.indices) // COLUMN_SAMPLE_SIZE + 1])
    inner_bounds = sample[np.arange(1, band_count) * len(sample) // band_count]
    return np.array((0, *inner_bounds, matrix.shape[1]), np.int64)
