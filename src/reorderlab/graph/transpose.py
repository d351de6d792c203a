"""The transpose of a graph's rows, and their union with it, without atomic operations."""

import numpy as np

from reorderlab.graph.csr import MAX_VERTICES, Rows, select_index_dtype
from reorderlab.runtime.intrinsics import prefetch, select
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.primitives import compute_prefix_sums
from reorderlab.runtime.team import Team, barrier, get_static_range, iter_dynamic_chunks
from reorderlab.runtime.templates import team_template

CHUNK_ROWS = 1024


def transpose_rows(rows: Rows) -> Rows:
    """Return the transpose of `rows`, with each row sorted."""
    vertices, arcs = len(rows.offsets) - 1, len(rows.neighbors)
    # Each thread has a cursor for every vertex, so more threads would cost more than they save.
    threads = min(thread_count(arcs), 2 + arcs // max(1, 2 * vertices))
    transpose = Rows(np.zeros_like(rows.offsets), np.empty_like(rows.neighbors))
    _write_transpose(threads, rows, transpose, np.zeros((threads, vertices), rows.offsets.dtype))
    return transpose


@team_template
def _write_transpose(team: Team, rows: Rows, transpose: Rows, team_cursors: np.ndarray) -> None:
    """Fill `transpose`. Each thread reads a range of arcs, and owns a part of every new row."""
    offsets, neighbors = rows
    cursors = team_cursors[team.rank]
    first, last = get_static_range(team, len(neighbors))
    for arc in range(first, last):
        cursors[neighbors[arc]] += 1
    barrier(team)
    first_vertex, last_vertex = get_static_range(team, len(cursors))
    for vertex in range(first_vertex, last_vertex):
        for rank in range(team.size):
            transpose.offsets[vertex + 1] += team_cursors[rank, vertex]
    compute_prefix_sums(team, transpose.offsets[1:])
    for vertex in range(first_vertex, last_vertex):
        position = transpose.offsets[vertex]
        for rank in range(team.size):
            team_cursors[rank, vertex], position = position, position + team_cursors[rank, vertex]
    barrier(team)
    for row in range(len(cursors)):
        for arc in range(max(first, offsets[row]), min(last, offsets[row + 1])):
            prefetch(transpose.neighbors, cursors[neighbors[min(arc + 16, last - 1)]])
            transpose.neighbors[cursors[neighbors[arc]]] = row
            cursors[neighbors[arc]] += 1


def union_rows(rows: Rows, transpose: Rows) -> Rows:
    """Return the union of each of the sorted `rows` with the same row of their `transpose`."""
    max_arcs = 2 * len(rows.neighbors)
    offsets = np.zeros(len(rows.offsets), select_index_dtype(max_arcs))
    neighbors, scratch = np.empty(max_arcs, np.int32), np.empty(max_arcs, np.int32)
    _write_union(thread_count(max_arcs), rows, transpose, scratch, Rows(offsets, neighbors))
    arcs = int(offsets[-1])
    # The pages after `arcs` were never written, so they take no memory.
    return Rows(offsets.astype(select_index_dtype(arcs), copy=False), neighbors[:arcs])


@team_template
def _write_union(team: Team, left: Rows, right: Rows, scratch: np.ndarray, union: Rows) -> None:
    """Merge each chunk of rows into `scratch` at its worst-case offset, then copy to `union`."""
    for first, last in iter_dynamic_chunks(team, len(union.offsets) - 1, CHUNK_ROWS):
        start = int(left.offsets[first]) + int(right.offsets[first])
        for row in range(first, last):
            end = _merge_row(row, left, right, scratch, start)
            union.offsets[row + 1], start = end - start, end
    compute_prefix_sums(team, union.offsets[1:])
    for first, last in iter_dynamic_chunks(team, len(union.offsets) - 1, CHUNK_ROWS):
        gap = int(left.offsets[first]) + int(right.offsets[first]) - union.offsets[first]
        for arc in range(union.offsets[first], union.offsets[last]):
            union.neighbors[arc] = scratch[arc + gap]


def _merge_row(row: int, left: Rows, right: Rows, output: np.ndarray, position: int) -> int:
    """Write the union of `row` in `left` and `right` to `output[position:]`, and return its end."""
    i, i_end = left.offsets[row], left.offsets[row + 1]
    j, j_end = right.offsets[row], right.offsets[row + 1]
    last = len(left.neighbors) - 1
    while (i < i_end) | (j < j_end):
        a = select(i < i_end, left.neighbors[min(i, last)], np.int32(MAX_VERTICES))
        b = select(j < j_end, right.neighbors[min(j, last)], np.int32(MAX_VERTICES))
        output[position] = min(a, b)
        i, j, position = i + (a <= b), j + (b <= a), position + 1
    return position
