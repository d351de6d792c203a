"""Machine-independent measures of a numbering's locality."""

import math

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.graph.transpose import transpose_rows
from reorderlab.runtime.operators import plus
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.team import Team, iter_dynamic_chunks, reduce_floats, reduce_sum
from reorderlab.runtime.templates import team_template, template

LINE_BYTES, VALUE_BYTES = 64, 8
# The columns of the simulated cache's linked list, and the link of a line that is not cached.
NEWER, OLDER, ABSENT = 0, 1, -1


def compute_mean_log2_gap(graph: Graph) -> float:
    """Return the mean of log2(1 + |u - v|) over the arcs (u, v) of `graph`."""
    total = _sum_log2_gaps(thread_count(graph.arcs), graph.offsets, graph.neighbors)
    return total / max(1, graph.arcs)


@team_template
def _sum_log2_gaps(team: Team, offsets: np.ndarray, neighbors: np.ndarray) -> float:
    total = 0.0
    for first, last in iter_dynamic_chunks(team, len(offsets) - 1, 1024):
        product = 1.0
        for vertex in range(first, last):
            for arc in range(offsets[vertex], offsets[vertex + 1]):
                # The logarithm of a product replaces one logarithm for each arc.
                product *= 1.0 + abs(neighbors[arc] - vertex)
                if product > 1e290:
                    total, product = total + math.log2(product), 1.0
        total += math.log2(product)
    return reduce_floats(team, plus, total)


def compute_bandwidth(graph: Graph) -> int:
    """Return the maximum of |u - v| over the arcs (u, v) of `graph`, or 0 if it has none."""
    offsets, neighbors = _get_sorted_rows(graph)
    rows = np.flatnonzero(graph.degrees())
    lower = (rows - neighbors[offsets[rows]]).max(initial=0)
    upper = (neighbors[offsets[rows + 1] - 1] - rows).max(initial=0)
    return int(max(lower, upper))


def compute_bits_per_edge(graph: Graph) -> float:
    """Return the mean bits for an arc of `graph` when its sorted rows are stored as gaps.

    Each gap g has an Elias gamma code of 2 floor(log2 g) + 1 bits. A neighbour's gap is its
    difference from the previous one. The first neighbour v of row u has the gap 2 (v - u) if v > u,
    and else 2 (u - v) - 1. An undirected edge counts as two arcs, and degrees are not counted.
    """
    return _count_gap_bits(thread_count(graph.arcs), _get_sorted_rows(graph)) / max(1, graph.arcs)


def _get_sorted_rows(graph: Graph) -> Rows:
    return graph.out_rows if graph.rows_sorted else transpose_rows(graph.in_rows)


@team_template
def _count_gap_bits(team: Team, rows: Rows) -> int:
    (offsets, neighbors), bit_count = rows, 0
    for first, last in iter_dynamic_chunks(team, len(offsets) - 1, 1024):
        for vertex in range(first, last):
            start, end = offsets[vertex], offsets[vertex + 1]
            if start < end:
                difference = int(neighbors[start]) - vertex
                bit_count += _count_gamma_bits(max(2 * difference, -2 * difference - 1))
            for arc in range(start + 1, end):
                bit_count += _count_gamma_bits(neighbors[arc] - neighbors[arc - 1])
    return reduce_sum(team, bit_count)


def _count_gamma_bits(value: int) -> int:
    """Return the length of the Elias gamma code of `value`, which is positive."""
    # The exponent of a float64 is floor(log2(value)), without a loop or a logarithm.
    return 2 * ((int(np.float64(value).view(np.int64)) >> 52) - 1023) + 1


def compute_density_grid(graph: Graph, grid_size: int = 48) -> np.ndarray:
    """Return the arc count in each cell of a `grid_size` square grid over the adjacency matrix."""
    counts = np.zeros((grid_size, grid_size), np.int64)
    _count_cell_arcs(thread_count(graph.arcs), graph.offsets, graph.neighbors, counts)
    return counts


@team_template
def _count_cell_arcs(
    team: Team, offsets: np.ndarray, neighbors: np.ndarray, counts: np.ndarray
) -> None:
    vertices, grid_size = len(offsets) - 1, len(counts)
    for row, _ in iter_dynamic_chunks(team, grid_size, 1):
        first, last = -(-row * vertices // grid_size), -(-(row + 1) * vertices // grid_size)
        for arc in range(offsets[first], offsets[last]):
            counts[row, int(neighbors[arc]) * grid_size // vertices] += 1


def simulate_miss_rate(graph: Graph, cache_bytes: int) -> float:
    """Return the fraction of a pull pass's reads of neighbours' values that miss a simulated cache.

    The cache has `cache_bytes`, is fully associative, starts empty and uses LRU eviction.
    """
    links = np.full((graph.vertices * VALUE_BYTES // LINE_BYTES + 2, 2), ABSENT, np.int32)
    capacity = max(1, cache_bytes // LINE_BYTES)
    return _count_misses(graph.neighbors, links, capacity) / max(1, graph.arcs)


@template
def _count_misses(neighbors: np.ndarray, links: np.ndarray, capacity: int) -> int:
    """Simulate `capacity` lines in `links`, a circular list by age with a last sentinel row."""
    sentinel, miss_count = len(links) - 1, 0
    links[sentinel, NEWER] = links[sentinel, OLDER] = sentinel
    for arc in range(len(neighbors)):
        line = neighbors[arc] // (LINE_BYTES // VALUE_BYTES)
        if links[line, NEWER] != ABSENT:
            _unlink_line(links, line)
        else:
            miss_count += 1
            if miss_count > capacity:
                oldest = links[sentinel, NEWER]
                _unlink_line(links, oldest)
                links[oldest, NEWER] = ABSENT
        newest = links[sentinel, OLDER]
        links[line, NEWER], links[line, OLDER] = sentinel, newest
        links[sentinel, OLDER] = links[newest, NEWER] = line
    return miss_count


def _unlink_line(links: np.ndarray, line: int) -> None:
    newer, older = links[line, NEWER], links[line, OLDER]
    links[newer, OLDER], links[older, NEWER] = older, newer
