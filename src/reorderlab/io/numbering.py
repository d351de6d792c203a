"""Dense numbering of an edge stream's vertices, in the sorted order of their labels."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.build import EdgeBlock
from reorderlab.graph.csr import MAX_VERTICES, select_index_dtype
from reorderlab.io.edge_stream import EdgeStream, get_max_vertex_count
from reorderlab.io.edges import EdgeList
from reorderlab.io.options import ReadOptions
from reorderlab.io.text.chunks import map_in_order

# A lookup table with an entry for each id may exceed the edge count by this many entries.
MAX_UNUSED_IDS = 2**22
_CANONICAL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")

Renumber = Callable[[np.ndarray], np.ndarray]


class Numbering(NamedTuple):
    labels: np.ndarray
    row_count: int | None
    """If bipartite, the number of source vertices, which precede the targets in `labels`."""
    blocks: Iterable[EdgeBlock]
    """The edges, with each id replaced by its index in `labels`."""


@dataclass
class _Side:
    """A re-iterable view of `blocks` that has only the sources (`index` 0) or targets (1)."""

    blocks: Iterable[EdgeBlock]
    index: int

    def __iter__(self) -> Iterator[EdgeBlock]:
        for block in self.blocks:
            ids = block.targets if self.index else block.sources
            yield EdgeBlock(ids, ids)


def build_edge_list(
    edge_stream: EdgeStream, options: ReadOptions, format_message: Callable[[str, int | None], str]
) -> EdgeList:
    """Concatenate the blocks of `edge_stream`, which must be re-iterable, into an `EdgeList`."""
    labels, row_count, blocks = number_vertices(edge_stream, edge_stream.blocks, options)
    columns = list(zip(*blocks, strict=True)) or [[np.empty(0, np.int32)]] * 2 + [[None]]
    sources, targets, weights = (
        c[0] if len(c) == 1 or c[0] is None else np.concatenate(c) for c in columns
    )
    return EdgeList(
        sources,
        targets,
        labels,
        weights if edge_stream.weighted else None,
        is_asymmetric=edge_stream.is_asymmetric,
        directed=options.is_directed(edge_stream.directed),
        first_id=edge_stream.first_label * edge_stream.positional,
        original_ids=edge_stream.original_ids,
        row_count=row_count,
        summary=edge_stream.summary,
        invalid_weight_error=edge_stream.format_first_error(
            edge_stream.invalid_weights, format_message
        ),
        unparsed_weight_error=edge_stream.format_first_error(
            edge_stream.unparsed_weights, format_message
        ),
    )


def number_vertices(
    edge_stream: EdgeStream, blocks: Iterable[EdgeBlock], options: ReadOptions
) -> Numbering:
    """Number the vertices of `blocks`, which must be re-iterable and already read once."""
    if options.vertex_names is not None and edge_stream.positional:
        raise InputError("its vertices are positions, so vertices cannot list names")
    row_count = None
    if edge_stream.is_bipartite:
        labels, row_count, renumber_source, renumber_target = _number_sides(
            edge_stream, blocks, options
        )
    else:
        labels, renumber = _number_ids(edge_stream, blocks, options, edge_stream.vertices)
        if options.vertex_names is not None:
            labels, indices = _match_names(labels, options.vertex_names)
            renumber = _compose(renumber, indices.take)
        renumber_source = renumber_target = renumber or _keep_ids
    if len(labels) > MAX_VERTICES:
        raise InputError(f"{len(labels)} ids occur, but the limit is {MAX_VERTICES} vertices")
    if renumber_target is _keep_ids:
        return Numbering(labels, row_count, blocks)

    def renumber_block(block: EdgeBlock) -> EdgeBlock:
        sources, targets = renumber_source(block.sources), renumber_target(block.targets)
        return EdgeBlock(sources, targets, block.weights)

    return Numbering(labels, row_count, map_in_order(renumber_block, blocks))


def _number_ids(
    edge_stream: EdgeStream, blocks: Iterable[EdgeBlock], options: ReadOptions, count: int | None
) -> tuple[np.ndarray, Renumber | None]:
    """Return the labels and a function from ids to their indices; None for the identity."""
    if edge_stream.labels is not None:
        return edge_stream.labels, None
    if edge_stream.names:
        labels, positions = edge_stream.names.sort_names()
        return labels, positions.take
    if count is not None or options.ids != "compact":
        return _make_range_labels(edge_stream, blocks, options, count), None
    return _compact_ids(blocks, edge_stream.out_of_range_ids, edge_stream.vertex_blocks)


def _number_sides(
    edge_stream: EdgeStream, blocks: Iterable[EdgeBlock], options: ReadOptions
) -> tuple[np.ndarray, int, Renumber, Renumber]:
    """Return the labels of sources and then targets, the source count, and each side's function."""
    if (options.vertices is not None and not options.side_names) or edge_stream.vertex_blocks:
        raise InputError(
            "a list or count of vertices does not say which side each is on; "
            "in Python, pass bipartite=True and vertices=(source_ids, target_ids)"
        )
    if edge_stream.summary:
        edge_stream.summary = replace(edge_stream.summary, is_bipartite=True)
    sides = (_Side(blocks, 0), _Side(blocks, 1))
    if edge_stream.names:
        names, positions = edge_stream.names.sort_names()
        numberings = [_select_side_names(names[positions], side) for side in sides]
    elif edge_stream.side_labels:
        numberings = [(labels, None) for labels in edge_stream.side_labels]
    else:
        counts = (edge_stream.vertices, edge_stream.column_count)
        numberings = [
            _number_ids(edge_stream, side, options, count)
            for side, count in zip(sides, counts, strict=True)
        ]
    for index, side_names in enumerate(options.side_names or ()):
        side_labels, renumber = numberings[index]
        side_labels, indices = _match_names(side_labels, side_names)
        numberings[index] = side_labels, _compose(renumber, indices.take)
    (rows, renumber_row), (columns, renumber_column) = numberings
    # NumPy would promote int64 with uint64 to float64.
    dtype = None if rows.dtype.kind == columns.dtype.kind else object
    renumber_target = _compose(renumber_column, lambda indices: indices + len(rows))
    labels = np.concatenate([rows, columns], dtype=dtype)
    return labels, len(rows), renumber_row or _keep_ids, renumber_target


def _select_side_names(name_by_id: np.ndarray, side: _Side) -> tuple[np.ndarray, Renumber | None]:
    """Return the sorted labels of the ids in `side`: integers if all of its names are."""
    ids, renumber = _compact_ids(side, {})
    labels = parse_labels(name_by_id[ids].tolist())
    order = np.argsort(labels, kind="stable")
    return labels[order], _compose(renumber, np.argsort(order).astype(np.int32).take)


def _match_names(labels: np.ndarray, names: tuple[Any, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return `names` as an array, and the index in it of each of `labels`."""
    # A text file does not distinguish 7 from "7".
    index_by_name: dict[Any, int] = {str(name): index for index, name in enumerate(names)}
    index_by_name |= {name: index for index, name in enumerate(names)}
    indices = [index_by_name.get(label, index_by_name.get(str(label))) for label in labels.tolist()]
    if None in indices:
        label = labels.tolist()[indices.index(None)]
        raise InputError(f"the vertex {label!r} is not in vertices; add it, or drop its edges")
    are_integers = all(isinstance(n, int | np.integer) and abs(int(n)) < 2**63 for n in names)
    array = np.fromiter(names, np.int64 if are_integers else object, len(names))
    return array, np.array(indices, np.int32)


def _keep_ids(ids: np.ndarray) -> np.ndarray:
    return ids


def _compose(first: Renumber | None, second: Renumber) -> Renumber:
    return second if first is None else lambda ids: second(first(ids))


def parse_labels(names: list[str]) -> np.ndarray:
    """Return `names` as int64 if all are integers in their shortest form, else as objects."""
    if all(_CANONICAL_INTEGER.fullmatch(name) for name in names):
        return np.array([*map(int, names)], np.int64)
    return np.array(names, object)


def _make_range_labels(
    edge_stream: EdgeStream, blocks: Iterable[EdgeBlock], options: ReadOptions, count: int | None
) -> np.ndarray:
    """Return consecutive labels for `count` vertices, or up to the largest id."""
    if count is None:
        count = 1 + _find_max_id(chain(blocks, edge_stream.vertex_blocks))
    if options.vertex_count not in (None, count):
        raise InputError(f"it declares {count} vertices, not {options.vertex_count}")
    if count > (max_count := get_max_vertex_count()):
        cause = f"ids={options.ids!r} makes {count} vertices, but at most {max_count} fit in memory"
        raise InputError(cause) from MemoryError()
    return np.arange(edge_stream.first_label, edge_stream.first_label + count, dtype=np.int32)


def _find_max_id(blocks: Iterable[EdgeBlock]) -> int:
    return max((int(ids.max(initial=-1)) for block in blocks for ids in block[:2]), default=-1)


def _compact_ids(
    blocks: Iterable[EdgeBlock],
    out_of_range_ids: dict[int, int],
    vertex_blocks: Iterable[EdgeBlock] = (),
) -> tuple[np.ndarray, Renumber | None]:
    """Return the sorted labels and a function from ids to their indices; None for the identity."""
    max_id = _find_max_id(chain(blocks, vertex_blocks))
    if not out_of_range_ids and max_id < min(
        MAX_UNUSED_IDS + sum(len(b.sources) for b in blocks), 2**31
    ):
        return _compact_dense(chain(blocks, vertex_blocks), max_id)
    ids = _collect_distinct_ids(chain(blocks, vertex_blocks))
    if not out_of_range_ids or not len(ids):
        return ids, lambda block_ids: _locate_ids(ids, block_ids)
    label_of = {number: label for label, number in out_of_range_ids.items()}
    labels = [label_of.get(number, number) for number in ids.tolist()]
    low, high = min(labels), max(labels)
    signed, unsigned = low >= -(2**63) and high < 2**63, low >= 0 and high < 2**64
    array = np.array(labels, np.int64 if signed else np.uint64 if unsigned else object)
    order = np.argsort(array)
    positions = np.argsort(order).astype(np.int32)
    return array[order], lambda block_ids: positions[_locate_ids(ids, block_ids)]


def _compact_dense(blocks: Iterable[EdgeBlock], max_id: int) -> tuple[np.ndarray, Renumber | None]:
    """Implement `_compact_ids` with a lookup table of `max_id + 1` entries."""
    occurs = np.zeros(max_id + 1, bool)

    def mark_ids(block: EdgeBlock) -> None:
        for ids in block[:2]:
            # Writing only new entries avoids cache-line contention between the threads.
            occurs[ids[~occurs.take(ids)]] = True

    for _ in map_in_order(mark_ids, blocks):
        pass
    labels = np.flatnonzero(occurs).astype(select_index_dtype(max_id))
    if len(labels) == len(occurs):
        return labels, None
    return labels, (np.cumsum(occurs, dtype=np.int32) - 1).take


def _collect_distinct_ids(blocks: Iterable[EdgeBlock]) -> np.ndarray:
    parts = [np.empty(0, np.int64)]
    for part in map_in_order(lambda block: _union_sorted(block[:2]), blocks):
        parts.append(part)
        if sum(map(len, parts)) > 2 * len(parts[0]):
            parts = [_union_sorted(parts)]
    return _union_sorted(parts)


def _union_sorted(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Return the sorted distinct ids in `parts`. `np.unique` hashes, and is slower."""
    ids = np.sort(np.concatenate([*parts]))
    return np.concatenate([ids[:1], ids[1:][ids[1:] != ids[:-1]]])


def _locate_ids(sorted_ids: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Return the indices of `ids` in `sorted_ids`. Sorting them first avoids cache misses."""
    order, positions = np.argsort(ids), np.empty(len(ids), np.int32)
    positions[order] = np.searchsorted(sorted_ids, ids[order])
    return positions
