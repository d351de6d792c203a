"""Triangle counting.

Returns the number of triangles at each vertex.

U has each edge once, directed to its endpoint of higher degree. A triangle at v is an arc of U
between two neighbours of v, so the counts are the row sums of A U over (plus, pair), masked by A.

Azad, Buluç and Gilbert, "Parallel Triangle Counting and Enumeration Using Matrix Algebra", IPDPS
Workshops 2015. Wolf et al., "Fast Linear Algebra-Based Triangle Counting with KokkosKernels",
HPEC 2017.
"""

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.jit.algebra import mxm, mxv
from reorderlab.jit.matrices import from_unchecked_csr
from reorderlab.jit.semiring import plus_first, plus_pair
from reorderlab.kernels.kernel import Kernel, Problem, assert_result, choose_thread_count
from reorderlab.runtime.intrinsics import fetch_add
from reorderlab.runtime.primitives import compute_prefix_sums
from reorderlab.runtime.team import Team, check_interrupt, iter_dynamic_chunks
from reorderlab.runtime.templates import team_template


def count_triangles(graph: Graph, problem: Problem) -> np.ndarray:
    """Return the triangle count of each vertex of `graph`, which is undirected with sorted rows."""
    shape = graph.vertices, graph.vertices
    upward_rows = Rows(np.zeros_like(graph.offsets), np.empty(graph.edges, np.int32))
    _filter_upward_arcs(choose_thread_count(graph), graph.out_rows, graph.degrees(), upward_rows)
    adjacency = from_unchecked_csr(shape, graph.offsets, graph.neighbors)
    upward = from_unchecked_csr(shape, *upward_rows)
    edge_counts = mxm(adjacency, upward, plus_pair, mask=adjacency, dtype=np.int32)
    return np.asarray(mxv(edge_counts, np.ones(graph.vertices, bool), plus_first, dtype=np.int64))


@team_template
def _filter_upward_arcs(team: Team, graph: Rows, degrees: np.ndarray, upward: Rows) -> None:
    """Write U, the arcs of `graph` for which `_is_upward` is true, to `upward`."""
    (offsets, neighbors), (upward_offsets, upward_neighbors) = graph, upward
    for first, last in iter_dynamic_chunks(team, len(degrees), 1024):
        for vertex in range(first, last):
            count = 0
            for i in range(offsets[vertex], offsets[vertex + 1]):
                count += int(_is_upward(degrees, vertex, neighbors[i]))
            upward_offsets[vertex + 1] = count
    compute_prefix_sums(team, upward_offsets)
    for first, last in iter_dynamic_chunks(team, len(degrees), 1024):
        for vertex in range(first, last):
            arc, position = np.int64(offsets[vertex]), np.int64(upward_offsets[vertex])
            while position < upward_offsets[vertex + 1]:
                upward_neighbors[position] = neighbors[arc]
                position += int(_is_upward(degrees, vertex, neighbors[arc]))
                arc += 1


def _is_upward(degrees: np.ndarray, tail: int, head: int) -> bool:
    return (degrees[head] > degrees[tail]) | ((degrees[head] == degrees[tail]) & (head > tail))


def _verify_triangles(graph: Graph, problem: Problem, triangles: np.ndarray) -> None:
    """Compare `triangles` with the counts from intersecting the rows of each edge's endpoints."""
    threads, counts = choose_thread_count(graph), np.zeros(graph.vertices, np.int64)
    bitmaps = np.zeros((threads, graph.vertices // 32 + 1), np.uint32)
    _count_common_neighbors(threads, graph.out_rows, bitmaps, counts)
    assert_result(
        np.array_equal(2 * triangles, counts),
        "a vertex's triangle count is not half the common neighbours of its edges",
    )


@team_template
def _count_common_neighbors(
    team: Team, graph: Rows, bitmaps: np.ndarray, counts: np.ndarray
) -> None:
    """Add each edge's count of common neighbours to `counts` at both its endpoints."""
    (offsets, neighbors), bitmap = graph, bitmaps[team.rank]
    for first, last in iter_dynamic_chunks(team, len(counts), 64):
        for vertex in range(first, last):
            row = neighbors[offsets[vertex] : offsets[vertex + 1]]
            for other in row:
                bitmap[other >> 5] |= np.uint32(1 << int(other & 31))
            for other in row:
                other_row = neighbors[offsets[other] : offsets[other + 1]]
                # Only the shorter row is scanned, or hubs would take quadratic time.
                if len(other_row) < len(row) or (len(other_row) == len(row) and other < vertex):
                    check_interrupt()
                    common_count = 0
                    for third in other_row:
                        common_count += int(bitmap[third >> 5] >> (third & 31) & 1)
                    if common_count:
                        fetch_add(counts, vertex, common_count)
                        fetch_add(counts, other, common_count)
            for other in row:
                bitmap[other >> 5] = 0


TC = Kernel(count_triangles, check=_verify_triangles)
