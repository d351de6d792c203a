"""The adapters for in-memory tables of edges: frames, Arrow tables, arrays, lists and tuples."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa

from reorderlab.errors import InputError
from reorderlab.graph.mapping import Mapping
from reorderlab.io.edge_stream import EdgeStream
from reorderlab.io.edges import EdgeList, EdgeListAdapter
from reorderlab.io.numbering import build_edge_list
from reorderlab.io.options import ReadOptions
from reorderlab.io.tables.columns import resolve_column_indices
from reorderlab.io.tables.frames import (
    choose_frame_columns,
    convert_to_frame,
    parse_weights,
    read_columns,
    read_frame,
)

_VALID_SHAPES = "rows of source, target and optional weight, or a 2 x E index"

type TableBuilder = Callable[[dict[int, np.ndarray]], Any]
"""Returns a copy of the caller's table, given the columns to replace, by index."""


def adapt_table(data: Any, options: ReadOptions) -> EdgeListAdapter:
    """Return the adapter for a copy of the table of edges `data`."""
    read_table = _read_frame if hasattr(data, "columns") else _read_array
    edge_stream, endpoint_columns, build_table = read_table(data, options)
    edges = build_edge_list(edge_stream, options, lambda cause, _: cause)
    return EdgeListAdapter(edges, partial(_renumber_table, edges, endpoint_columns, build_table))


def attach_weights(edges: EdgeList, values: np.ndarray) -> EdgeList:
    """Return `edges` with `values` of any dtype as weights, parsed like a table's column."""
    edge_stream = EdgeStream()
    weights = parse_weights(values, edge_stream)
    error = edge_stream.format_first_error(edge_stream.unparsed_weights, lambda cause, _: cause)
    return replace(edges, weights=weights, invalid_weight_error=error, unparsed_weight_error=error)


def _renumber_table(
    edges: EdgeList, endpoint_columns: Sequence[int], build_table: TableBuilder, mapping: Mapping
) -> Any:
    renumbered = edges.renumber(mapping)
    endpoints = renumbered.sources, renumbered.targets - (edges.row_count or 0)
    return build_table(dict(zip(endpoint_columns, endpoints, strict=True)))


def _read_frame(data: Any, options: ReadOptions) -> tuple[EdgeStream, Sequence[int], TableBuilder]:
    """Read a pandas frame, or any table that exports Arrow data."""
    if hasattr(data, "iloc"):
        frame = _copy_frame(data)
        if frame.shape[1] and frame.iloc[:, 0].hasnans:
            frame = frame.dropna(how="all")  # Like the empty rows of a file.
        build_table = partial(_build_pandas_frame, frame)
    else:
        # An Arrow table is immutable, but its buffers may be views of NumPy arrays.
        table = copy.deepcopy(pa.table(data))
        frame, build_table = convert_to_frame(table), partial(_build_arrow_table, table)
    columns = choose_frame_columns(frame, options)
    return read_frame(frame, columns, options), columns.endpoints, build_table


def _copy_frame(frame: Any) -> Any:
    """Return a deep copy of `frame`. `DataFrame.copy` alone shares Arrow buffers."""
    result = frame.copy()
    for index, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.ArrowDtype):
            result.isetitem(index, copy.deepcopy(frame.iloc[:, index].array))
    return result


def _build_pandas_frame(frame: Any, replacements: dict[int, np.ndarray]) -> Any:
    result = frame.copy()
    for index, ids in replacements.items():
        result.isetitem(index, ids)
    return result


def _build_arrow_table(table: Any, replacements: dict[int, np.ndarray]) -> Any:
    for index, ids in replacements.items():
        table = table.set_column(index, table.column_names[index], [ids])
    return table


def _read_array(data: Any, options: ReadOptions) -> tuple[EdgeStream, Sequence[int], TableBuilder]:
    """Read an array, list or tuple: a row for each edge, or a vector for each column."""
    is_column_major = isinstance(data, tuple) and not all(isinstance(row, tuple) for row in data)
    if not is_column_major:
        array = _to_array(data)
        array = array.reshape(0, 2) if array.shape == (0,) else array
        if array.ndim != 2:
            raise InputError(f"edges must be {_VALID_SHAPES}, not of shape {array.shape}")
        is_column_major = not options.columns and _is_edge_index(data, array)
    columns = [_to_array(vector).copy() for vector in (data if is_column_major else array.T)]
    shapes = [column.shape for column in columns]
    if is_column_major and (len(columns) < 2 or len(set(shapes)) > 1 or len(shapes[0]) != 1):
        raise InputError(
            f"(sources, targets, weights) must be vectors of one length, not of shapes {shapes}"
        )
    indices = _select_array_columns(data, columns, options)
    if isinstance(data, np.ndarray):
        build_table = partial(_build_array, columns, 0 if is_column_major else 1)
    else:
        build_table = partial(_build_sequence, columns, type(data), is_column_major)
    return read_columns([columns[index] for index in indices], options), indices[:2], build_table


def _to_array(values: Any) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise InputError("the array of edges has masked entries; remove or fill them")
    # NumPy's inference would turn a list's integers into text or floats if one item were such.
    return np.array(values, object) if isinstance(values, list | tuple) else np.asarray(values)


def _is_edge_index(data: Any, array: np.ndarray) -> bool:
    """Return True if `array`, the two-dimensional form of `data`, has an edge in each column.

    Raise `InputError` if it is valid both as two edges and as a 2 x E index, and they differ.
    """
    row_count, row_length = array.shape
    if row_count != 2:
        return row_count == 3 and row_length > 3 and isinstance(data, tuple)
    if row_length not in (2, 3):
        return True
    if all(isinstance(row, tuple) for row in data) or not _contains_only_ids(array):
        return False
    if np.array_equal(array, array.T):
        return False
    raise InputError(
        f"edges of shape {array.shape} are ambiguous: pass tuple(edges) if they are a 2 x E index, "
        f"or load(edges, columns={tuple(range(row_length))}) if each row is an edge"
    )


def _contains_only_ids(array: np.ndarray) -> bool:
    """Return True if the entries of `array` are all names or all integers."""
    entries = array.ravel().tolist()
    return all(isinstance(entry, str) for entry in entries) or all(
        isinstance(entry, Real) and float(entry).is_integer() for entry in entries
    )


def _select_array_columns(
    data: Any, columns: list[np.ndarray], options: ReadOptions
) -> Sequence[int]:
    """Return the indices of the source, target and optional weight among `columns`."""
    indices: Sequence[int] = range(len(columns))
    if options.columns:
        indices = resolve_column_indices(options.columns, [], len(columns))
    elif len(columns) not in (2, 3):
        raise InputError(
            f"edges must be {_VALID_SHAPES}, not of shape {np.shape(data)}; choose with columns=, "
            "or give an adjacency matrix as a SciPy sparse one"
        )
    for name, index in zip(("sources", "targets"), indices, strict=False):
        # In an array, -1 is padding or a missing value more often than an id.
        if (is_padding := columns[index] == -1).any():
            position = is_padding.argmax()
            raise InputError(f"{name}[{position}] is -1, which marks no vertex in an array")
    return indices


def _build_array(
    columns: list[np.ndarray], axis: int, replacements: dict[int, np.ndarray]
) -> np.ndarray:
    max_id = max(int(ids.max(initial=0)) for ids in replacements.values())
    dtype = _widen_dtype(columns[0].dtype, max_id)
    new_columns = [replacements.get(index, column) for index, column in enumerate(columns)]
    return np.stack(new_columns, axis, dtype=dtype, casting="unsafe")


def _widen_dtype(dtype: np.dtype, max_id: int) -> np.dtype:
    """Return `dtype` if it represents the ids 0 to `max_id` exactly, else a wider one that does."""
    if dtype.kind not in "iuf":
        return np.dtype(object)
    max_exact = 2 ** (np.finfo(dtype).nmant + 1) - 1 if dtype.kind == "f" else np.iinfo(dtype).max
    return dtype if max_id <= max_exact else np.promote_types(dtype, np.min_scalar_type(max_id))


def _build_sequence(
    columns: list[np.ndarray],
    sequence_type: type,
    is_column_major: bool,
    replacements: dict[int, np.ndarray],
) -> Any:
    new_columns = [replacements.get(index, column).copy() for index, column in enumerate(columns)]
    if is_column_major:
        # A named tuple's constructor takes its fields as separate arguments.
        return getattr(sequence_type, "_make", sequence_type)(new_columns)
    return sequence_type(zip(*(column.tolist() for column in new_columns), strict=True))
