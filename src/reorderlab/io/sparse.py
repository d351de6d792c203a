"""The adapters for SciPy sparse matrices. A square CSR or CSC matrix is used without a copy."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.build import (
    WEIGHT_REQUIREMENT,
    as_directed,
    find_invalid_weights,
    symmetrize_graph,
)
from reorderlab.graph.csr import MAX_VERTICES, Graph, select_index_dtype
from reorderlab.graph.mapping import Mapping
from reorderlab.io.csr_arrays import canonicalize_rows, cast_indices, inspect_csr, permute_csr
from reorderlab.io.edge_stream import get_max_vertex_count
from reorderlab.io.edges import EdgeList
from reorderlab.io.options import ReadOptions
from reorderlab.io.tables.objects import attach_weights
from reorderlab.jit.matrices import convert_to_csr, validate_csr_offsets
from reorderlab.jit.vectors import as_contiguous_vector

COMPRESSED_FORMATS = ("csr", "csc")
PADDED_FORMATS = ("bsr", "dia")


def adapt_matrix(matrix: Any, options: ReadOptions) -> SparseMatrixAdapter | BipartiteMatrixAdapter:
    """Return the adapter for `matrix`, as bipartite if it is not square or `options` say so."""
    if matrix.ndim != 2:
        raise InputError(f"a matrix must have two dimensions, not the shape {matrix.shape}")
    if options.bipartite or matrix.shape[0] != matrix.shape[1]:
        return BipartiteMatrixAdapter(matrix, bool(options.directed))
    return SparseMatrixAdapter(matrix, options.directed)


class SparseMatrixAdapter:
    """Entry (i, j) is an arc from i to j. Duplicate entries are summed, as in SciPy."""

    original_ids = row_count = None

    def __init__(self, matrix: Any, directed: bool | None) -> None:
        """If `directed` is None, the graph is directed when `matrix` is not symmetric."""
        size, is_compressed = matrix.shape[0], matrix.format in COMPRESSED_FORMATS
        _validate_size(size, MAX_VERTICES if is_compressed else get_max_vertex_count())
        self._format, self._directed = matrix.format, directed
        self.labels = self.stored_ids = np.arange(size, dtype=np.int32)
        compressed = matrix if is_compressed else _convert_without_padding(matrix)
        self._coo_matrix = matrix.copy() if matrix.format == "coo" else None
        try:
            self._pattern = self._load_arrays(compressed)
        except (ValueError, TypeError) as error:
            raise InputError(f"the sparse matrix is malformed: {error}") from error

    def _load_arrays(self, matrix: Any) -> Graph:
        """Store the arrays of `matrix`, duplicates summed, and return its off-diagonal pattern."""
        size = len(self.labels)
        offsets, indices = validate_csr_offsets(matrix.indptr, matrix.indices, size, "it")
        entry_count = len(indices)
        self._compressed = matrix
        self._offsets = cast_indices(offsets, select_index_dtype(entry_count))
        self._indices = cast_indices(indices, np.int32)
        self._values = as_contiguous_vector(
            matrix.data[:entry_count], "its value array", entry_count
        )
        self._properties = inspect_csr(self._offsets, self._indices)
        if self._indices is not indices and not self._properties.has_sorted_indices:
            # SciPy sorts rows in place unasked, which would move the values but not these indices.
            self._values = self._values.copy()
        if pattern := canonicalize_rows(self._offsets, self._indices, None, self._properties):
            return pattern
        summed = type(matrix)((self._values, indices, offsets), matrix.shape, copy=True)
        summed.sum_duplicates()
        return self._load_arrays(summed)

    @cached_property
    def _equals_transpose(self) -> bool:
        values = self._values
        if not self._properties.is_symmetric or values.dtype.kind not in "iuf":
            return self._properties.is_symmetric
        values = values.astype(np.float64) if values.itemsize > 8 else values
        return inspect_csr(self._offsets, self._indices, values).is_symmetric

    @property
    def directed(self) -> bool:
        return not self._equals_transpose if self._directed is None else self._directed

    @cached_property
    def edges(self) -> EdgeList:
        endpoints = np.repeat(self.labels, np.diff(self._offsets)), self._indices
        sources, targets = endpoints if self._compressed.format == "csr" else endpoints[::-1]
        edges = EdgeList(sources, targets, self.labels, directed=self.directed)
        return edges if self._values.dtype == bool else attach_weights(edges, self._values)

    def to_graph(self, weighted: bool, follow_arcs: bool) -> Graph:
        weighted = weighted and self._values.dtype != bool
        is_symmetric = self._equals_transpose if weighted else self._properties.is_symmetric
        follow_arcs = follow_arcs and not is_symmetric and self._directed is not False
        if follow_arcs and self._compressed.format == "csc":
            adapter = SparseMatrixAdapter(self._compressed.tocsr(), directed=True)
            return adapter.to_graph(weighted, follow_arcs)
        rows: Graph | None = self._pattern
        if weighted:
            weights = _convert_to_weights(self._values)
            rows = canonicalize_rows(self._offsets, self._indices, weights, self._properties)
        assert rows is not None
        if is_symmetric:
            return rows
        return as_directed(rows) if follow_arcs else symmetrize_graph(as_directed(rows))

    def renumber(self, mapping: Mapping) -> Any:
        if self._coo_matrix is not None:
            return _renumber_coo(self._coo_matrix, mapping.new_of_old, mapping.new_of_old)
        offsets, indices, values = permute_csr(self._offsets, self._indices, self._values, mapping)
        # The arrays are assigned because the constructor would change the index dtype.
        matrix = self._compressed
        result = type(matrix)(matrix.shape, dtype=values.dtype)
        result.indptr = cast_indices(offsets, np.promote_types(matrix.indptr.dtype, np.int32))
        result.indices = cast_indices(indices, np.promote_types(matrix.indices.dtype, np.int32))
        result.data = values
        result.has_canonical_format = True
        return _restore_format(result, self._format)


class BipartiteMatrixAdapter:
    """An m x n matrix B as the graph of m + n vertices with the adjacency [[0, B], [0, 0]]."""

    original_ids = None

    def __init__(self, matrix: Any, directed: bool) -> None:
        self.row_count, column_count = self._shape = matrix.shape
        size = self.row_count + column_count
        _validate_size(size, get_max_vertex_count())
        rows = _convert_without_padding(matrix)
        if rows.indices.min(initial=0) < 0:
            raise InputError("the sparse matrix is malformed: it has a negative column index")
        offsets = np.pad(rows.indptr, (0, column_count), "edge")
        square = type(rows)((rows.data, rows.indices + self.row_count, offsets), (size, size))
        self._square = SparseMatrixAdapter(square, directed)
        self._format = matrix.format
        self._coo_matrix = matrix.copy() if matrix.format == "coo" else None
        self.labels = self.stored_ids = np.r_[: self.row_count, :column_count]
        self.directed, self.to_graph = directed, self._square.to_graph

    @cached_property
    def edges(self) -> EdgeList:
        return replace(self._square.edges, labels=self.labels, row_count=self.row_count)

    def renumber(self, mapping: Mapping) -> Any:
        """`mapping` must keep the rows before the columns."""
        row_count = self.row_count
        if self._coo_matrix is not None:
            row_ids, column_ids = np.split(mapping.new_of_old, [row_count])
            return _renumber_coo(self._coo_matrix, row_ids, column_ids - row_count)
        square = self._square.renumber(mapping)
        arrays = square.data, square.indices - row_count, square.indptr[: row_count + 1]
        return _restore_format(type(square)(arrays, self._shape), self._format)


def _validate_size(vertex_count: int, max_count: int) -> None:
    if vertex_count > max_count:
        raise InputError(
            f"the matrix has {vertex_count} vertices; at most {max_count} fit in memory"
        )


def _renumber_coo(matrix: Any, row_ids: np.ndarray, column_ids: np.ndarray) -> Any:
    """Return `matrix` with new ids. The entries keep their order, which other arrays may share."""
    dtype = np.promote_types(matrix.row.dtype, np.int32)
    coords = row_ids[matrix.row].astype(dtype), column_ids[matrix.col].astype(dtype)
    return type(matrix)((matrix.data.copy(), coords), matrix.shape)


def _restore_format(matrix: Any, format_name: str) -> Any:
    # Renumbering scatters diagonals and blocks, which those formats would pad with zeros.
    return matrix if format_name in PADDED_FORMATS else matrix.asformat(format_name)


def _convert_without_padding(matrix: Any) -> Any:
    """Return a CSR copy of `matrix`, without the zeros that only fill its blocks or diagonals."""
    result = convert_to_csr(matrix, "the sparse matrix")
    if matrix.format in PADDED_FORMATS and getattr(matrix, "blocksize", None) != (1, 1):
        result.eliminate_zeros()
    return result


def _convert_to_weights(values: np.ndarray) -> np.ndarray:
    """Validate `values` as shortest-path weights, and return them in a weight dtype of `Graph`."""
    if values.dtype.kind not in "iuf":
        raise InputError(f"the weights are {values.dtype}, not real numbers")
    max_value = values.max(initial=0)
    if not (values.min(initial=0) >= 0 and np.isfinite(max_value)):
        index = find_invalid_weights(values).argmax()
        raise InputError(f"weights[{index}] is {values[index]}; {WEIGHT_REQUIREMENT}")
    if values.dtype.kind == "f" or int(max_value) >= 2**63:
        return values.astype(np.float64, copy=False)
    dtype = np.uint8 if max_value < 2**8 else select_index_dtype(int(max_value))
    return values.astype(dtype, copy=False)
