"""Matrices in compressed sparse rows (CSR), validated because compiled code checks no bounds."""

from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
lazy import scipy.sparse
lazy from scipy.sparse import csr_array

from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph, select_index_dtype
from reorderlab.jit.dtypes import validate_dtype
from reorderlab.jit.vectors import as_contiguous_vector, as_index_array

# `mxv` sorts each window of WINDOW_ROWS rows by length, which it caps at MAX_SORT_LENGTH.
WINDOW_ROWS, MAX_SORT_LENGTH = 1024, 63
IN_ROW_ORDER = np.empty(0, np.int32)
_UNSIGNED = {4: np.dtype(np.uint32), 8: np.dtype(np.uint64)}


class Csr(NamedTuple):
    """A matrix as a template takes it."""

    offsets: np.ndarray
    indices: np.ndarray
    values: Any


class Matrix:
    """An immutable matrix that is validated once, for use in many calls.

    `source` is a SciPy sparse matrix, a two-dimensional array (all of whose entries are present) or
    a `Graph`. The first two are copied, so that no later change can invalidate it.
    """

    shape: tuple[int, int]
    dense_values: np.ndarray | None = None
    """The 2-D values, if each row is full or empty. The CSR arrays are then built on demand."""
    has_row: np.ndarray | None = None
    """Which rows of `dense_values` are full; None if all are. The others contain zeros."""
    is_reused = False
    """True if the user constructed it, so that derived matrices are worth caching."""

    def __init__(self, source: Any) -> None:
        vars(self).update(vars(as_matrix_view(source, "the matrix", copy=True)), is_reused=True)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("a Matrix is immutable; see with_values")

    def __repr__(self) -> str:
        kind = "pattern" if self.values is None else self.values.dtype
        return f"<Matrix {self.shape[0]}x{self.shape[1]}, {self.offsets[-1]} entries, {kind}>"

    @cached_property
    def offsets(self) -> np.ndarray:
        is_full = np.ones(self.shape[0], bool) if self.has_row is None else self.has_row
        return _as_read_only(np.r_[0, np.cumsum(is_full, dtype=np.int64)] * self.shape[1])

    @cached_property
    def indices(self) -> np.ndarray:
        """The column of each entry, strictly ascending within each row."""
        row = np.arange(self.shape[1], dtype=select_index_dtype(self.shape[1]))
        return _as_read_only(np.tile(row, self.offsets[-1] // max(len(row), 1)))

    @cached_property
    def values(self) -> np.ndarray | None:
        """The value of each entry, or None if the matrix is pattern-only: each entry is then 1."""
        assert self.dense_values is not None
        full_rows = self.dense_values if self.has_row is None else self.dense_values[self.has_row]
        return _as_read_only(full_rows.ravel())

    @cached_property
    def csr(self) -> Csr:
        return Csr(self.offsets, self.indices, self.values)

    @staticmethod
    def from_csr(offsets: Any, indices: Any, values: Any, shape: tuple[int, int]) -> Matrix:
        """Return a matrix of copies of these CSR arrays. `values` may be None.

        `offsets` and `indices` keep their widths, 32 or 64 bits.
        """
        sizes = as_index_array(shape, "the shape").tolist()
        if len(sizes) != 2 or min(sizes) < 0:
            raise InputError(f"the shape must be two sizes, not {shape!r}")
        offsets, indices = _validate_csr(offsets, indices, *sizes, description="the matrix")
        if not _has_sorted_indices(offsets, indices):
            raise InputError("the indices of the matrix must be strictly ascending in each row")
        return from_unchecked_csr((sizes[0], sizes[1]), offsets.copy(), indices.copy()).with_values(
            values
        )

    def with_values(self, values: Any) -> Matrix:
        """Return the same pattern with `values`, given in row order, or pattern-only for None."""
        if values is not None:
            values = as_contiguous_vector(values, "the value array", len(self.indices)).copy()
            validate_dtype(values.dtype, "the matrix")
        return Matrix(from_unchecked_csr(self.shape, self.offsets, self.indices, values))

    def rows(self) -> np.ndarray:
        """Return the row of each entry."""
        return np.repeat(np.arange(self.shape[0]), np.diff(self.offsets))

    @cached_property
    def max_row_length(self) -> int:
        return int(np.diff(self.offsets).max(initial=0))

    @cached_property
    def rows_by_length(self) -> tuple[np.ndarray, Matrix]:
        """The order that sorts each window of rows by length, and a copy of the matrix in it.

        Most of a product's time otherwise goes to mispredicting where each short row ends.
        """
        lengths = np.diff(self.offsets)
        windows = np.arange(len(lengths)) // WINDOW_ROWS
        order = np.argsort(
            windows * (MAX_SORT_LENGTH + 1) + np.minimum(lengths, MAX_SORT_LENGTH), kind="stable"
        )
        lengths, offsets = lengths[order], np.zeros_like(self.offsets)
        np.cumsum(lengths, out=offsets[1:])
        sources = np.repeat(self.offsets[order] - offsets[:-1], lengths)
        sources += np.arange(len(sources), dtype=sources.dtype)
        values = _gather_values(self.values, sources)
        sorted_rows = from_unchecked_csr(self.shape, offsets, self.indices[sources], values)
        return order.astype(select_index_dtype(len(order))), sorted_rows

    @cached_property
    def transposed(self) -> Matrix:
        """The transpose. Its rows are sorted even if this matrix's are not."""
        positions = np.arange(len(self.indices), dtype=self.offsets.dtype)
        by_column = csr_array((positions, self.indices, self.offsets), self.shape).tocsc()
        values = _gather_values(self.values, by_column.data)
        return from_unchecked_csr(self.shape[::-1], by_column.indptr, by_column.indices, values)

    def to_numpy(self, absent: Any = 0) -> np.ndarray:
        """Return a dense array with `absent` for the absent entries.

        It is read-only, so that the product with a dense matrix needs no copy.
        """
        if self.dense_values is not None and (self.has_row is None or absent == 0):
            return self.dense_values
        values = np.True_ if self.values is None else self.values
        dense_values = np.empty(self.shape, values.dtype)
        dense_values[:] = absent
        dense_values[self.rows(), self.indices] = values
        return _as_read_only(dense_values)

    def to_scipy(self) -> csr_array:
        """Return a copy as a SciPy CSR array. A pattern-only matrix has the values True."""
        values = np.ones(len(self.indices), bool) if self.values is None else self.values
        if values.dtype.names:
            raise InputError("SciPy holds no records; choose a field with with_values")
        return csr_array((values, self.indices, self.offsets), self.shape, copy=True)


def from_unchecked_csr(
    shape: tuple[int, int],
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray | None = None,
) -> Matrix:
    """Return a Matrix of CSR arrays that are known to be valid, without validating or copying."""
    matrix = object.__new__(Matrix)
    offsets, indices = _as_read_only(offsets), _as_read_only(indices)
    values = None if values is None else _as_read_only(values)
    csr = Csr(offsets, indices, values)
    vars(matrix).update(shape=shape, offsets=offsets, indices=indices, values=values, csr=csr)
    return matrix


def from_dense_values(dense_values: np.ndarray, has_row: np.ndarray | None = None) -> Matrix:
    matrix = object.__new__(Matrix)
    vars(matrix).update(
        shape=dense_values.shape, dense_values=_as_read_only(dense_values), has_row=has_row
    )
    return matrix


def _gather_values(values: np.ndarray | None, positions: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[positions]


def _as_read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.setflags(write=False)
    return view


def as_matrix_view(
    source: Any, description: str, copy: bool = False, allow_unsorted: bool = False
) -> Matrix:
    """Return `source` as a validated Matrix, which may share its arrays unless `copy` is set.

    `description` names it in errors. With `allow_unsorted`, SciPy's `has_canonical_format` is
    trusted, although an edit of `indices` in place makes that flag stale.
    """
    if isinstance(source, Matrix):
        return source
    if isinstance(source, Graph):
        return _from_graph(source)
    if isinstance(source, np.ndarray) and not isinstance(source, np.ma.MaskedArray):
        if source.ndim != 2:
            raise InputError(
                f"{description} has the shape {source.shape}, but needs two dimensions"
            )
        validate_dtype(source.dtype, description)
        return from_dense_values(
            np.array(source, order="C", copy=copy or not source.flags.aligned or None)
        )
    return _from_scipy(source, description, copy, allow_unsorted)


def as_unchecked_matrix(source: Any) -> Matrix | None:
    """Return a view of a SciPy CSR `source`, or None. The template must check what it reads."""
    if getattr(source, "format", None) != "csr" or len(source.shape) != 2:
        return None
    offsets = as_index_array(source.indptr, "the offsets of the matrix")
    indices = as_index_array(source.indices, "the indices of the matrix")
    values = as_contiguous_vector(source.data, "the value array of the matrix")
    if len(offsets) != source.shape[0] + 1 or len(values) != len(indices):
        return None
    return from_unchecked_csr(source.shape, offsets, indices, values)


_matrices_by_graph: WeakKeyDictionary[Graph, Matrix] = WeakKeyDictionary()


def _from_graph(graph: Graph) -> Matrix:
    if graph not in _matrices_by_graph:
        arrays = graph.offsets, graph.neighbors, graph.weights
        matrix = from_unchecked_csr((graph.vertices, graph.vertices), *arrays)
        if not graph.rows_sorted:
            matrix = matrix.transposed.transposed if graph.directed else matrix.transposed
        if not graph.directed:
            vars(matrix)["transposed"] = from_unchecked_csr(matrix.shape, *matrix.csr)
        _matrices_by_graph[graph] = matrix
    return _matrices_by_graph[graph]


def _from_scipy(source: Any, description: str, copy: bool, allow_unsorted: bool) -> Matrix:
    if not scipy.sparse.issparse(source) or len(source.shape) != 2:
        raise InputError(
            f"{description} must be a two-dimensional SciPy sparse matrix or NumPy array, "
            f"a Graph or a Matrix, not this {type(source).__name__}"
        )
    if source.format != "csr":
        source = convert_to_csr(source, description)
    shape = source.shape
    offsets, indices = _validate_csr(source.indptr, source.indices, *shape, description=description)
    values = as_contiguous_vector(
        source.data[: len(indices)], f"the value array of {description}", len(indices)
    )
    validate_dtype(values.dtype, description)
    if copy or not (
        source.has_canonical_format if allow_unsorted else _has_sorted_indices(offsets, indices)
    ):
        canonical = scipy.sparse.csr_array((values, indices, offsets), shape, copy=True)
        canonical.sum_duplicates()
        offsets, indices, values = canonical.indptr, canonical.indices, canonical.data
    return from_unchecked_csr(shape, offsets, indices, values)


def convert_to_csr(source: Any, description: str) -> csr_array:
    """Return the SciPy matrix `source` as CSR, after the bounds checks that SciPy omits."""
    if source.format in ("csc", "bsr"):
        compressed_shape = source.shape[::-1]
        if source.format == "bsr":
            compressed_shape = np.array(source.shape) // source.blocksize
        _validate_csr(source.indptr, source.indices, *compressed_shape, description=description)
    try:
        # A copy runs the constructor's checks.
        return source.copy().tocsr()
    except ValueError as error:
        raise InputError(f"{description} is malformed: {error}") from error


def validate_csr_offsets(
    offsets: Any, indices: Any, row_count: int, description: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return `(offsets, indices)` as index arrays, validated but for the range of `indices`."""
    offsets = as_index_array(offsets, f"the offsets of {description}")
    indices = as_index_array(indices, f"the indices of {description}")
    if len(offsets) != row_count + 1:
        raise InputError(
            f"{description} has {len(offsets)} offsets, but its shape needs {row_count + 1}"
        )
    entry_count = offsets.item(-1)
    if (
        offsets.item(0)
        or entry_count > len(indices)
        or np.count_nonzero(offsets[1:] < offsets[:-1])
    ):
        raise InputError(
            f"the offsets of {description} must ascend from 0 to at most {len(indices)}"
        )
    return offsets, indices[:entry_count]


def _validate_csr(
    offsets: Any, indices: Any, row_count: int, column_count: int, *, description: str
) -> tuple[np.ndarray, np.ndarray]:
    offsets, indices = validate_csr_offsets(offsets, indices, row_count, description)
    # Viewed as unsigned, a negative index exceeds the limit, so one pass checks both bounds.
    limit = min(column_count, 2 ** (8 * indices.itemsize - 1))
    unsigned = indices.view(_UNSIGNED[indices.itemsize])
    if len(indices) and np.maximum.reduce(unsigned).item() >= limit:
        position = np.flatnonzero((indices < 0) | (indices >= column_count))[0]
        raise InputError(
            f"index {position} of {description} is {indices[position]}, "
            f"outside 0 to {column_count - 1}"
        )
    return offsets, indices


def _has_sorted_indices(offsets: np.ndarray, indices: np.ndarray) -> bool:
    """Return True if `indices` is strictly ascending within each row."""
    is_out_of_order = np.zeros(len(indices) + 1, bool)
    np.less_equal(indices[1:], indices[:-1], out=is_out_of_order[1:-1])
    is_out_of_order[offsets] = False
    return not np.count_nonzero(is_out_of_order)
