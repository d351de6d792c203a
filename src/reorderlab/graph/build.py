"""Building a simple graph from an edge list that may have duplicates and self-loops.

Edges come in blocks that are iterated several times, so they need not fit in memory. Rows are
filled in a few passes, each of which reuses the space that the previous one's duplicates occupied.
"""

import mmap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.csr import MAX_VERTICES, Graph, Rows, cache_per_graph, select_index_dtype
from reorderlab.graph.transpose import transpose_rows, union_rows
from reorderlab.runtime.intrinsics import LANES, compare_and_swap, fetch_add, prefetch
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.primitives import (
    MAX_RANK_SORT_LENGTH,
    RADIX_BUCKET_COUNT,
    map_pages,
    sort_row,
)
from reorderlab.runtime.team import Team, iter_dynamic_chunks
from reorderlab.runtime.templates import team_template

BLOCK_EDGES = 2**20
MIN_PASS_ARCS = 2**24
BATCH_EDGES = 256
SEGMENT_ARCS = 2**15
WEIGHT_REQUIREMENT = "shortest paths need finite weights of zero or more"


class EdgeBlock(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None


def from_edges(
    sources: Any, targets: Any, vertices: int, weights: Any = None, directed: bool = False
) -> Graph:
    """Return the simple graph on `vertices` with an edge from each of `sources` to its target.

    Self-loops are dropped, and duplicates keep their minimum weight. The graph is symmetrised
    unless `directed`. Raises InputError for an id out of range or an invalid weight.
    """
    if not (isinstance(vertices, int | np.integer) and 0 <= vertices <= MAX_VERTICES):
        raise InputError(f"vertices must be an integer from 0 to {MAX_VERTICES}, not {vertices!r}")
    sources = _validate_vector("sources", sources, "iu", None)
    targets = _validate_vector("targets", targets, "iu", len(sources))
    for name, ids in (("sources", sources), ("targets", targets)):
        if len(ids) and not 0 <= ids.min() <= ids.max() < vertices:
            index = np.argmax((ids < 0) | (ids >= vertices))
            raise InputError(f"{name}[{index}] is {ids[index]}, outside 0 to {vertices - 1}")
    if weights is not None:
        weights = _validate_vector("weights", weights, "biuf", len(sources))
        if (is_invalid := find_invalid_weights(weights)).any():
            index = np.argmax(is_invalid)
            raise InputError(f"weights[{index}] is {weights[index]}; {WEIGHT_REQUIREMENT}")
    return from_blocks(_ArrayBlocks(sources, targets, weights), int(vertices), directed)


def from_blocks(blocks: Iterable[EdgeBlock], vertices: int, directed: bool = False) -> Graph:
    """Like `from_edges`, unvalidated. Ids must be contiguous int32, and `blocks` re-iterable."""
    # An integer, not a flag, so that both kinds of graph share their specialisations.
    arcs_per_edge = 1 if directed else 2
    rows = _build_rows(blocks, vertices, arcs_per_edge)
    graph = Graph(*rows, _compute_min_weights(blocks, rows, arcs_per_edge))
    return as_directed(graph) if directed else graph


def as_directed(graph: Graph) -> Graph:
    """Return the directed graph with the arcs in `graph.out_rows`, which need not be symmetric."""
    return replace(graph, incoming=transpose_rows(graph.out_rows))


def symmetrize_graph(graph: Graph) -> Graph:
    """Return `graph` as an undirected graph. Two opposite arcs keep their minimum weight."""
    return _add_reverse_arcs(graph) if graph.directed else graph


def find_invalid_weights(weights: np.ndarray) -> np.ndarray:
    """Return a mask of the `weights` that are negative, infinite or NaN."""
    return ~((weights >= 0) & np.isfinite(weights))


def _validate_vector(name: str, values: Any, dtype_kinds: str, length: int | None) -> np.ndarray:
    """Return `values` as a vector of one of `dtype_kinds`. Errors call the argument `name`."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be one-dimensional, not ragged") from None
    if array.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, not of shape {array.shape}")
    if len(array) and array.dtype.kind not in dtype_kinds:
        expected = "numbers" if "f" in dtype_kinds else "integers"
        raise InputError(f"{name} must be {expected}, not {array.dtype}")
    if length not in (None, len(array)):
        raise InputError(f"there are {length} sources but {len(array)} {name}")
    return array if len(array) else array.astype(np.int32)


@dataclass
class _ArrayBlocks:
    """Edge arrays of any dtype and stride, converted one block at a time."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None

    def __iter__(self) -> Iterator[EdgeBlock]:
        for first in range(0, max(len(self.sources), 1), BLOCK_EDGES):
            edges = slice(first, first + BLOCK_EDGES)
            yield EdgeBlock(
                np.require(self.sources[edges], np.int32, ["C", "A"]),
                np.require(self.targets[edges], np.int32, ["C", "A"]),
                None if self.weights is None else self.weights[edges],
            )


@dataclass
class _GraphBlocks:
    """The arcs of `graph` as blocks."""

    graph: Graph

    def __iter__(self) -> Iterator[EdgeBlock]:
        offsets, neighbors, weights = self.graph.offsets, self.graph.neighbors, self.graph.weights
        for first in range(0, max(len(neighbors), 1), BLOCK_EDGES):
            arcs = slice(first, min(first + BLOCK_EDGES, len(neighbors)))
            low, high = offsets.searchsorted(np.array([first, arcs.stop], offsets.dtype), "right")
            lengths = np.diff(offsets[low - 1 : high + 1].clip(first, arcs.stop))
            tails = np.arange(low - 1, low - 1 + len(lengths), dtype=np.int32).repeat(lengths)
            yield EdgeBlock(tails, neighbors[arcs], None if weights is None else weights[arcs])


@cache_per_graph
def _add_reverse_arcs(graph: Graph) -> Graph:
    directions = graph.out_rows, graph.in_rows
    # Transposing sorts the rows.
    rows = union_rows(*(directions if graph.rows_sorted else map(transpose_rows, directions)))
    weights = None if graph.weights is None else _compute_min_weights(_GraphBlocks(graph), rows, 2)
    return Graph(*rows, weights, graph.original_ids)


def _build_rows(blocks: Iterable[EdgeBlock], vertices: int, arcs_per_edge: int) -> Rows:
    """Return sorted, deduplicated rows. Until the end, `offsets` counts duplicates too."""
    offsets = np.zeros(vertices + 1, np.int64)
    for sources, targets, _ in blocks:
        _count_arcs(thread_count(len(sources)), sources, targets, arcs_per_edge, offsets[1:])
    np.cumsum(offsets, out=offsets)
    input_arcs = int(offsets[-1])
    # Only the pages that are written take memory, and duplicates never reach the last ones.
    pages = map_pages(4 * (input_arcs + LANES), mmap.MADV_HUGEPAGE)
    degrees = np.zeros(vertices, np.int32)
    first = processed_arcs = arc_count = 0
    while processed_arcs < input_arcs:
        pass_arcs = max(MIN_PASS_ARCS, input_arcs // 8, (input_arcs - processed_arcs) // 2)
        last = max(first + 1, int(offsets.searchsorted(processed_arcs + pass_arcs, "right")) - 1)
        starts = offsets[first : last + 1] - processed_arcs
        output = np.frombuffer(pages, np.int32, offset=4 * arc_count)
        arc_count += _fill_rows(blocks, arcs_per_edge, first, starts, output, degrees[first:last])
        del output  # An mmap cannot be resized while an array refers to it.
        first, processed_arcs = last, int(offsets[last])
    pages.resize(4 * max(1, arc_count))
    neighbors = np.frombuffer(pages, np.int32, arc_count)
    offsets[1:] = degrees
    np.cumsum(offsets, out=offsets)
    return Rows(offsets.astype(select_index_dtype(arc_count), copy=False), neighbors)


def _fill_rows(
    blocks: Iterable[EdgeBlock],
    arcs_per_edge: int,
    first_row: int,
    starts: np.ndarray,
    output: np.ndarray,
    degrees: np.ndarray,
) -> int:
    """Write `len(degrees)` rows from `first_row` to `output`, and return their total length.

    `starts` has their offsets in `output` before deduplication.
    """
    cursors = starts[:-1].copy()
    batches = np.empty((thread_count(), 2, 2 * BATCH_EDGES + 16), np.int64)
    for sources, targets, _ in blocks:
        threads = thread_count(len(sources))
        _scatter_arcs(threads, sources, targets, arcs_per_edge, first_row, cursors, output, batches)
    del cursors
    input_arcs = int(starts[-1])
    segment_rows = np.unique(np.searchsorted(starts, np.r_[0:input_arcs:SEGMENT_ARCS, input_arcs]))
    segment_lengths = np.empty(len(segment_rows) - 1, np.int64)
    threads = thread_count(input_arcs)
    scratch = np.empty((threads, RADIX_BUCKET_COUNT + LANES + np.diff(starts).max()), np.int32)
    _deduplicate_rows(threads, segment_rows, starts, output, degrees, segment_lengths, scratch)
    end, segment_starts = 0, starts[segment_rows[:-1]]
    for start, length in zip(segment_starts.tolist(), segment_lengths.tolist(), strict=True):
        if start != end:
            output[end : end + length] = output[start : start + length]
        end += length
    return end


@team_template
def _count_arcs(
    team: Team, sources: np.ndarray, targets: np.ndarray, arcs_per_edge: int, counts: np.ndarray
) -> None:
    for first, last in iter_dynamic_chunks(team, len(sources), 8 * BATCH_EDGES):
        for edge in range(first, last):
            prefetch_edge = min(edge + 16, last - 1)
            prefetch(counts, sources[prefetch_edge])
            prefetch(counts, targets[prefetch_edge])
            if sources[edge] != targets[edge]:
                fetch_add(counts, sources[edge], 1)
                if arcs_per_edge == 2:
                    fetch_add(counts, targets[edge], 1)


@team_template
def _scatter_arcs(
    team: Team,
    sources: np.ndarray,
    targets: np.ndarray,
    arcs_per_edge: int,
    first_row: int,
    cursors: np.ndarray,
    output: np.ndarray,
    batches: np.ndarray,
) -> None:
    """Append arcs to the `len(cursors)` rows from `first_row`, and skip those of other rows.

    An atomic waits for every earlier store, so a batch reserves all its positions before it writes.
    """
    positions, heads = batches[team.rank, 0], batches[team.rank, 1]
    row_count = np.uint64(len(cursors))
    for start, stop in iter_dynamic_chunks(team, len(sources), 8 * BATCH_EDGES):
        for first in range(start, stop, BATCH_EDGES):
            count = 0
            for edge in range(first, min(first + BATCH_EDGES, stop)):
                u, v = np.int64(sources[edge]), np.int64(targets[edge])
                positions[count], heads[count] = u - first_row, v
                count += (np.uint64(u - first_row) < row_count) & (u != v)
                positions[count], heads[count] = v - first_row, u
                count += (np.uint64(v - first_row) < row_count) & (u != v) & (arcs_per_edge == 2)
            for arc in range(count):
                prefetch(cursors, positions[arc + 16])
                positions[arc] = fetch_add(cursors, positions[arc], 1)
                prefetch(output, positions[arc])
            for arc in range(count):
                output[positions[arc]] = heads[arc]


@team_template
def _deduplicate_rows(
    team: Team,
    segment_rows: np.ndarray,
    starts: np.ndarray,
    output: np.ndarray,
    degrees: np.ndarray,
    segment_lengths: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Sort and deduplicate the rows in `output`, compacting each segment of rows in place."""
    counts = scratch[team.rank, :RADIX_BUCKET_COUNT]
    sorted_row = scratch[team.rank, RADIX_BUCKET_COUNT:]
    for segment, _ in iter_dynamic_chunks(team, len(segment_lengths), 1):
        end = starts[segment_rows[segment]]
        for row in range(segment_rows[segment], segment_rows[segment + 1]):
            length = starts[row + 1] - starts[row]
            # A rank sort writes equal keys to one entry, and leaves the next entries unchanged.
            for i in range(min(length, MAX_RANK_SORT_LENGTH)):
                sorted_row[i] = -1
            sort_row(output[starts[row] :], None, sorted_row, None, length, counts)
            start, max_neighbor = end, np.int32(-1)
            for i in range(length):
                output[end] = sorted_row[i]
                end += sorted_row[i] > max_neighbor
                max_neighbor = max(max_neighbor, sorted_row[i])
            degrees[row] = end - start
        segment_lengths[segment] = end - starts[segment_rows[segment]]


def _compute_min_weights(
    blocks: Iterable[EdgeBlock], rows: Rows, arcs_per_edge: int
) -> np.ndarray | None:
    """Return the minimum weight in `blocks` of each arc of `rows`, in the narrowest exact dtype."""
    if next((block.weights for block in blocks), None) is None:
        return None
    edge_weights: Any
    max_weight, is_float = 0, False
    for _, _, edge_weights in blocks:
        max_weight = max(max_weight, edge_weights.max(initial=0).item())
        is_float = is_float or edge_weights.dtype.kind == "f"
    integer_dtype = np.uint8 if max_weight < 2**8 else select_index_dtype(max_weight)
    dtype = np.float64 if is_float or max_weight >= 2**63 else integer_dtype
    weights = np.full(len(rows.neighbors), max_weight, dtype)
    for sources, targets, edge_weights in blocks:
        # Adding zero makes a contiguous copy, and turns -0.0 into 0.0.
        edge_weights = np.asarray(edge_weights, dtype) + 0
        threads = thread_count(len(sources))
        _update_min_weights(threads, sources, targets, edge_weights, arcs_per_edge, rows, weights)
    return weights


@team_template
def _update_min_weights(
    team: Team,
    sources: np.ndarray,
    targets: np.ndarray,
    edge_weights: np.ndarray,
    arcs_per_edge: int,
    rows: Rows,
    weights: np.ndarray,
) -> None:
    """Find each edge's arcs by binary search, and atomically lower their `weights` to its own."""
    offsets, neighbors = rows
    for first, last in iter_dynamic_chunks(team, len(sources), BATCH_EDGES):
        for edge in range(first, last):
            u, v, weight = sources[edge], targets[edge], edge_weights[edge]
            for _ in range(arcs_per_edge * (u != v)):
                arc, end = offsets[u], offsets[u + 1]
                while end - arc > 1:
                    middle = (arc + end) // 2
                    arc, end = (middle, end) if neighbors[middle] <= v else (arc, middle)
                current = weights[arc]
                while weight < current and not compare_and_swap(weights, arc, current, weight):
                    current = weights[arc]
                u, v = v, u
