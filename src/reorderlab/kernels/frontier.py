"""Building a search's next frontier in parallel.

Each thread appends vertices to a thread-local buffer, whose length `buffered_count` the functions
take and return, and flushes it to the shared frontier when it is full or the level ends.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from reorderlab.graph.csr import Rows
from reorderlab.runtime.intrinsics import count_trailing_zeros, fetch_add, prefetch, select
from reorderlab.runtime.loops import PUSH_BATCH_SIZE, Operator, allocate_push_buffers, push_rows
from reorderlab.runtime.team import Team, barrier, reduce_sum, scan_sum

FLUSH_THRESHOLD = 4096
# Indices into `Search.flushed_counts`.
VERTICES, ARCS = 0, 1


class Search(NamedTuple):
    """A graph and a team's buffers. `get_thread_view` selects one thread's row of each buffer."""

    graph: Rows
    buffer: np.ndarray
    columns: np.ndarray
    terms: np.ndarray
    flushed_counts: np.ndarray
    """Shared: the vertices that were flushed before the level's end, and their arcs."""


def create_search(graph: Rows, threads: int, term_dtype: DTypeLike) -> Search:
    buffer = np.empty((threads, FLUSH_THRESHOLD + 2 * PUSH_BATCH_SIZE), np.int32)
    return Search(graph, buffer, *allocate_push_buffers(threads, term_dtype), np.zeros(2, int))


def get_thread_view(team: Team, search: Search) -> Search:
    graph, buffer, columns, terms, flushed_counts = search
    return Search(graph, buffer[team.rank], columns[team.rank], terms[team.rank], flushed_counts)


def discover_neighbors(
    search: Search,
    get_label: Operator,
    rows: np.ndarray,
    labels: np.ndarray,
    buffered_count: int,
    next_frontier: np.ndarray,
) -> int:
    """Buffer each neighbour of `rows` whose label is -1, and set that to `get_label(row, 1)`."""
    (offsets, neighbors), columns, terms = search.graph, search.columns, search.terms
    for count in push_rows(
        _select_first_label, get_label, rows, offsets, neighbors, None, None, labels, columns, terms
    ):
        for i in range(count):
            search.buffer[buffered_count + i] = columns[i]
            prefetch(offsets, columns[i])
        buffered_count = flush_if_full(search, buffered_count + count, next_frontier)
    return buffered_count


def _select_first_label(label: int, new_label: int) -> int:
    return select(label < 0, new_label, label)


def buffer_set_bits(search: Search, buffered_count: int, word_index: int, bits: int) -> int:
    """Buffer the vertices whose bits are set in `bits`, which is word `word_index` of a bitmap."""
    while bits:
        search.buffer[buffered_count] = word_index * 64 + count_trailing_zeros(bits)
        buffered_count += 1
        bits &= bits - 1
    return buffered_count


def flush_if_full(search: Search, buffered_count: int, next_frontier: np.ndarray) -> int:
    """Move the buffer to `next_frontier` if `buffered_count` has reached FLUSH_THRESHOLD."""
    if buffered_count < FLUSH_THRESHOLD:
        return buffered_count
    start = fetch_add(search.flushed_counts, VERTICES, buffered_count)
    arc_count = _flush_buffer(search, buffered_count, next_frontier, start)
    fetch_add(search.flushed_counts, ARCS, arc_count)
    return 0


def finish_frontier(
    active_team: Team, search: Search, buffered_count: int, next_frontier: np.ndarray
) -> tuple[int, int]:
    """Flush all buffers in rank order, and return the vertex and arc counts of `next_frontier`."""
    offset, total = scan_sum(active_team, buffered_count)
    start, arc_count = search.flushed_counts[VERTICES], search.flushed_counts[ARCS]
    buffered_arcs = _flush_buffer(search, buffered_count, next_frontier, start + offset)
    arc_count += reduce_sum(active_team, buffered_arcs)
    if start:
        search.flushed_counts[VERTICES] = search.flushed_counts[ARCS] = 0
        barrier(active_team)
    return start + total, arc_count


def _flush_buffer(
    search: Search, buffered_count: int, next_frontier: np.ndarray, start: int
) -> int:
    """Copy the buffer to `next_frontier[start:]`, and return the sum of its vertices' degrees."""
    offsets, arc_count = search.graph.offsets, 0
    for i in range(buffered_count):
        next_frontier[start + i] = vertex = search.buffer[i]
        arc_count += int(offsets[vertex + 1] - offsets[vertex])
    return arc_count
