"""Edge streams from typed columns: data frames, Arrow tables and arrays."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
lazy import pandas as pd

from reorderlab.errors import InputError
from reorderlab.graph.build import EdgeBlock
from reorderlab.graph.csr import MAX_VERTICES
from reorderlab.io.edge_stream import EdgeStream, get_max_vertex_count
from reorderlab.io.options import ReadOptions
from reorderlab.io.tables.columns import (
    SAMPLE_ROWS,
    Columns,
    choose_columns,
    find_named_endpoints,
    parse_direction,
    quote_cells,
)
from reorderlab.io.tables.header_detection import is_header_continuation
from reorderlab.io.tables.validation import validate_endpoints
from reorderlab.io.text.number_parsing import NUMBER, parse_weight
from reorderlab.io.text.rows import Line


def convert_to_frame(table: Any) -> Any:
    """Convert the Arrow `table` to a data frame with the same columns and no index."""
    return table.to_pandas(ignore_metadata=True, integer_object_nulls=True)


def choose_frame_columns(frame: Any, options: ReadOptions) -> Columns:
    """Apply `choose_columns` to the text of `frame`. Names 0, 1, 2... count as no header."""
    if frame.shape[1] < 2:
        raise InputError(f"edges need two or more columns, not {list(frame.columns)}")
    header = [str(name).strip() for name in frame.columns]
    numbered = header == [str(column) for column in range(len(header))]
    first = frame.iloc[:SAMPLE_ROWS].astype(object)
    rows = [
        [str(cell).strip() for cell in row] for row in first.where(first.notna(), "").to_numpy()
    ]
    named = not rows or not (numbered or options.header is False)
    lines = [Line(index, row) for index, row in enumerate(rows)]
    if named and lines and not options.header and is_header_continuation(lines[0], lines[1:]):
        cause = f"the first row {quote_cells(rows[0])} looks like a second header, not an edge"
        remedy = "load the table with skiprows=[1], or give --header if it is an edge"
        raise InputError(f"{cause}; {remedy}")
    columns = choose_columns(header if named else [], rows, options.columns)
    if named and not (options.columns or options.header or find_named_endpoints(header)):
        names = {frame.columns[column] for column in columns.endpoints}
        ids = {row[column] for row in rows for column in columns.endpoints}
        numbers = {n for n in frame.columns if isinstance(n, str) and NUMBER.fullmatch(n)}
        has_numeric_names = names <= numbers and (names != {"0", "1"} or {*header} <= numbers)
        if names & ids - {"0", "1"} or has_numeric_names:
            cause = f"the columns' names {quote_cells(header)} look like an edge"
            raise InputError(f"{cause}; load the table with header=None, or else give --header")
    return columns


def read_frame(frame: Any, columns: Columns, options: ReadOptions) -> EdgeStream:
    """Return the edges in `columns` of `frame`."""
    if columns.declares_bipartite and options.bipartite is None:
        options = replace(options, bipartite=True)
    used = [*columns.endpoints, *([] if columns.weight is None else [columns.weight])]
    edge_stream = read_columns([frame.iloc[:, column].to_numpy() for column in used], options)
    edge_stream.blocks = list(validate_endpoints(edge_stream.blocks, columns, options, InputError))
    edge_stream.summary = columns.summary
    if columns.weight_ambiguity:
        edge_stream.reject_weights(None, columns.weight_ambiguity)
    if columns.direction is not None:
        types = {str(cell).strip() for cell in frame.iloc[:, columns.direction].unique()}
        edge_stream.directed = parse_direction(types, options.directed)
    return edge_stream


def read_columns(columns: Sequence[np.ndarray], options: ReadOptions) -> EdgeStream:
    """Return the edges in `columns`: sources, targets and optionally weights."""
    edge_stream = EdgeStream.from_options(options)
    endpoints = [
        _convert_ids(name, ids) for name, ids in zip(("sources", "targets"), columns, strict=False)
    ]
    if options.ids != "compact":
        endpoints = [_convert_to_positions(ids, options) for ids in endpoints]
    elif any(ids.dtype == object or ids.min(initial=0) < 0 for ids in endpoints):
        if edge_stream.is_bipartite:
            (row_labels, (sources,)), (column_labels, (targets,)) = map(_factorize_ids, endpoints)
            edge_stream.side_labels, endpoints = (row_labels, column_labels), [sources, targets]
        else:
            edge_stream.labels, endpoints = _factorize_ids(*_unify_id_types(*endpoints))
    weights = parse_weights(columns[2], edge_stream) if columns[2:] else None
    edge_stream.blocks = [
        edge_stream.validate_weights(EdgeBlock(endpoints[0], endpoints[1], weights))
    ]
    return edge_stream


def _convert_ids(name: str, values: np.ndarray) -> np.ndarray:
    """Return `values` as int32 or int64, or as objects if they are names or exceed int64."""
    if values.dtype.kind in "OUST":
        if (missing := pd.isna(values)).any():
            raise InputError(f"{name}[{missing.argmax()}] is missing; fill in or drop that row")
        values = values.astype(object, copy=False)
        if len(values) and not isinstance(values[0], str):
            values = pd.Series(values, dtype=object).infer_objects().to_numpy()
        if values.dtype == object:
            return values if len(values) else values.astype(np.int32)
    if values.dtype.kind not in "iuf":
        raise InputError(f"{name} must be integers or names, not {values.dtype}")
    if values.dtype.kind == "f":
        # Above this limit, distinct ids may already have been rounded to one.
        exact = (values == np.trunc(values)) & (
            abs(values) < 2.0 ** (np.finfo(values.dtype).nmant + 1)
        )
        if not exact.all():
            index = exact.argmin()
            raise InputError(f"{name}[{index}] is {values[index]}, but an id is an exact integer")
    if values.dtype in (np.int32, np.int64):
        return np.require(values, requirements=["C", "A"])
    return values.astype(np.int64 if int(values.max(initial=0)) < 2**63 else object)


def _convert_to_positions(ids: np.ndarray, options: ReadOptions) -> np.ndarray:
    """Return `ids` as int32 positions from 0, by the rule `options.ids`."""
    if ids.dtype == object:
        raise InputError(
            f"ids={options.ids!r} needs integer ids, but these are names; use 'compact'"
        )
    first = int(options.ids == "one_based")
    count = (
        get_max_vertex_count()
        if options.vertex_count is None
        else min(options.vertex_count, MAX_VERTICES)
    )
    if (outside := (ids < first) | (ids >= first + count)).any():
        index = outside.argmax()
        cause = f"edge {index} has the id {ids[index]}, outside {first} to {first + count - 1}"
        raise InputError(cause + ", the ids that fit in memory" * (options.vertex_count is None))
    return (ids - first).astype(np.int32, copy=False)


def _unify_id_types(sources: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Return `sources` and `targets`, with a column of numbers as text if the other is text."""
    endpoints = [sources, targets]
    if sources.dtype != targets.dtype and object in (sources.dtype, targets.dtype):
        # A CSV reader gives 7 in a column of numbers, and "7" in one that also has a word.
        text = sources if sources.dtype == object else targets
        if all(isinstance(name, str) for name in text):
            return [ids if ids is text else ids.astype(str).astype(object) for ids in endpoints]
    return endpoints


def _factorize_ids(*columns: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the sorted labels in `columns`, and each column as indices in them."""
    try:
        positions, labels = pd.factorize(np.concatenate(columns), sort=True)
    except TypeError as error:
        raise InputError(f"names must be hashable and comparable: {error}") from error
    return labels, np.split(positions.astype(np.int32), len(columns))


def parse_weights(values: np.ndarray, edge_stream: EdgeStream) -> np.ndarray | None:
    """Convert `values` to numbers. On a non-number, record it in `edge_stream` and return None."""
    if values.dtype.kind in "OUT":
        cells = values.tolist()
        numbers = [
            c if isinstance(c, Real) else parse_weight(str(c).encode(errors="replace"))
            for c in cells
        ]
        if None in numbers:
            index = numbers.index(None)
            edge_stream.reject_weights(
                None, f"weights[{index}] is {cells[index]!r}, not a plain number"
            )
            return None
        values = np.array(numbers)
        values = values.astype(float) if values.dtype == object else values
    if values.dtype.kind not in "biuf":
        edge_stream.reject_weights(None, f"the weights are {values.dtype}, not real numbers")
        return None
    return None if len(values) and np.isnan(values).all() else values
