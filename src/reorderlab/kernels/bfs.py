"""Breadth-first search.

Returns each vertex's parent: the source's own id for the source, and -1 if unreached.

The search is direction-optimising. A small frontier pushes to its neighbours (top-down). When the
frontier is large, each unvisited vertex pulls instead: it looks for one visited neighbour.

Beamer, Asanović and Patterson, "Direction-Optimizing Breadth-First Search", SC 2012.
"""

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.kernels.frontier import (
    Search,
    buffer_set_bits,
    create_search,
    discover_neighbors,
    finish_frontier,
    flush_if_full,
    get_thread_view,
)
from reorderlab.kernels.kernel import Kernel, Problem, assert_result, choose_thread_count
from reorderlab.kernels.levels import (
    Level,
    LevelScheduler,
    calibrate_scheduler,
    create_scheduler,
    iter_level_chunks,
    schedule_level,
)
from reorderlab.runtime.intrinsics import count_trailing_zeros, prefetch, select
from reorderlab.runtime.loops import find_in_bitmap
from reorderlab.runtime.operators import first as get_row
from reorderlab.runtime.team import (
    Team,
    barrier,
    fill_array,
    get_static_range,
    iter_dynamic_chunks,
    iter_work_stealing_chunks,
    reduce_sum,
)
from reorderlab.runtime.templates import team_template

# Pull once the frontier has 1/ALPHA of the unexplored arcs, until it has 1/BETA of the vertices.
ALPHA, BETA = 15, 18
# Each pull scans all unvisited vertices, so a frontier that never shrinks needs a limit.
MAX_CONSECUTIVE_PULLS = 32


def run_bfs(graph: Graph, problem: Problem) -> np.ndarray:
    """Return the parents of a breadth-first tree of `graph` from `problem.source`."""
    threads, parents = choose_thread_count(graph), np.empty(graph.vertices, np.int32)
    search, scheduler = create_search(graph.out_rows, threads, np.int32), create_scheduler(threads)
    queues = np.empty((2, graph.vertices), np.int32)
    bitmaps = np.empty((2, (graph.vertices + 63) // 64), np.int64)
    _search_levels(
        threads, search, scheduler, graph.in_rows, problem.source, parents, queues, bitmaps
    )
    return parents


@team_template
def _search_levels(
    team: Team,
    team_search: Search,
    scheduler: LevelScheduler,
    incoming: Rows,
    source: int,
    parents: np.ndarray,
    queues: np.ndarray,
    bitmaps: np.ndarray,
) -> None:
    """Fill `parents`. An iteration pulls if its frontier is large, and then pushes one level."""
    search = get_thread_view(team, team_search)
    offsets, neighbors = search.graph
    fill_array(team, parents, -1)
    parents[source] = queues[0, 0] = source
    barrier(team)
    first_level = _plan_level(search, 0, 1, offsets[source + 1] - offsets[source], len(neighbors))
    scheduler = calibrate_scheduler(team, scheduler)
    active_team, level = schedule_level(team, team, scheduler, first_level)
    while not level.is_done:
        frontier, next_frontier = queues[level.number & 1], queues[~level.number & 1]
        size, unexplored_arcs, buffered_count = level.size, level.progress, 0
        if _should_pull(level.arc_count, unexplored_arcs):
            size = _pull_levels(active_team, search, incoming, size, parents, bitmaps, frontier)
        else:
            unexplored_arcs -= level.arc_count
        for first, last in iter_level_chunks(active_team, 0, size):
            rows = frontier[first:last]
            buffered_count = discover_neighbors(
                search, get_row, rows, parents, buffered_count, next_frontier
            )
        size, arc_count = finish_frontier(active_team, search, buffered_count, next_frontier)
        next_level = _plan_level(search, level.number + 1, size, arc_count, unexplored_arcs)
        active_team, level = schedule_level(team, active_team, scheduler, next_level)


def _should_pull(arc_count: int, unexplored_arcs: int) -> bool:
    return arc_count > unexplored_arcs // ALPHA


def _plan_level(
    search: Search, number: int, size: int, arc_count: int, unexplored_arcs: int
) -> Level:
    """Return the `Level` of a frontier with `arc_count` arcs. A pull may visit all the graph's."""
    if _should_pull(arc_count, unexplored_arcs):
        arc_count = len(search.graph.neighbors)
    return Level(number, size, arc_count, unexplored_arcs, size == 0)


def _pull_levels(
    team: Team,
    search: Search,
    incoming: Rows,
    size: int,
    parents: np.ndarray,
    bitmaps: np.ndarray,
    frontier: np.ndarray,
) -> int:
    """Pull while the level grows or is large. Write the last to `frontier` and return its size."""
    visited, previous = bitmaps[0], bitmaps[1]
    _mark_visited(team, search.graph.offsets, incoming.offsets, parents, visited)
    for _ in range(MAX_CONSECUTIVE_PULLS):
        previous_size, size = size, _pull_level(team, incoming, parents, visited, previous)
        visited, previous = previous, visited
        if size < previous_size and size <= len(parents) // BETA:
            break
    first, last = get_static_range(team, len(visited))
    buffered_count = 0
    for word in range(first, last):
        new_bits = visited[word] ^ previous[word]
        buffered_count = buffer_set_bits(search, buffered_count, word, new_bits)
        buffered_count = flush_if_full(search, buffered_count, frontier)
    return finish_frontier(team, search, buffered_count, frontier)[0]


def _mark_visited(
    team: Team,
    out_offsets: np.ndarray,
    in_offsets: np.ndarray,
    parents: np.ndarray,
    bitmap: np.ndarray,
) -> None:
    """Set the bit of each visited or isolated vertex in `bitmap`, and the padding bits."""
    first, last = get_static_range(team, len(bitmap))
    for word in range(first, last):
        base, unvisited_bits = word * 64, np.int64(0)
        for bit in range(min(64, len(parents) - base)):
            vertex = base + bit
            has_out_arcs = out_offsets[vertex + 1] > out_offsets[vertex]
            has_arcs = has_out_arcs | (in_offsets[vertex + 1] > in_offsets[vertex])
            unvisited_bits |= np.int64((parents[vertex] < 0) & has_arcs) << bit
        bitmap[word] = ~unvisited_bits
    barrier(team)


def _pull_level(
    team: Team, incoming: Rows, parents: np.ndarray, visited: np.ndarray, next_visited: np.ndarray
) -> int:
    """Find parents in `visited`, write `next_visited`, and return the count of new vertices.

    A visited neighbour of an unvisited vertex is on the frontier, so no frontier bitmap is needed.
    """
    (offsets, neighbors), discovered_count = incoming, 0
    for first, last in iter_work_stealing_chunks(team, len(visited), 32):
        for word in range(first, last):
            next_word = min(word + 1, last - 1)
            _prefetch_unvisited_rows(incoming, next_word * 64, ~visited[next_word])
            bits = visited[word]
            unvisited_bits = ~bits
            while unvisited_bits:
                vertex = word * 64 + count_trailing_zeros(unvisited_bits)
                parent = find_in_bitmap(offsets[vertex], offsets[vertex + 1], neighbors, visited)
                parents[vertex] = parent
                bits |= select(parent >= 0, unvisited_bits & -unvisited_bits, 0)
                discovered_count += int(parent >= 0)
                unvisited_bits &= unvisited_bits - 1
            next_visited[word] = bits
    return reduce_sum(team, discovered_count)


def _prefetch_unvisited_rows(incoming: Rows, base: int, unvisited_bits: int) -> None:
    while unvisited_bits:
        prefetch(incoming.neighbors, incoming.offsets[base + count_trailing_zeros(unvisited_bits)])
        unvisited_bits &= unvisited_bits - 1


def verify_bfs_tree(graph: Graph, problem: Problem, parents: np.ndarray) -> np.ndarray:
    """Check that `parents` is a breadth-first tree, and return each vertex's depth, or -1."""
    threads, depths = choose_thread_count(graph), np.empty(graph.vertices, np.int32)
    source = problem.source
    assert_result(parents[source] == source, "the source is not its own parent")
    # The source is the only vertex that has no arc from its parent.
    is_tree = _count_missing_arcs(threads, graph.in_rows, parents) == 1
    is_tree = is_tree and not _compute_depths(threads, parents, source, depths)
    assert_result(is_tree, "the parents are not a tree of the graph's edges")
    sample = depths[graph.neighbors[:: 1 + graph.arcs // 64]]
    mean_depth = int(sample.clip(0).sum() // max(1, np.count_nonzero(sample >= 0)))
    shortcut_count = _count_shortcuts(
        threads, graph.out_rows, graph.in_rows, depths.view("u4"), mean_depth
    )
    assert_result(
        not shortcut_count, "a reachable vertex is unvisited, or deeper than its distance"
    )
    return depths


@team_template
def _count_missing_arcs(team: Team, incoming: Rows, parents: np.ndarray) -> int:
    """Return the count of vertices that have a parent but no arc from it."""
    (offsets, neighbors), missing_count = incoming, 0
    for first, last in iter_dynamic_chunks(team, len(parents), 4096):
        for vertex in range(first, last):
            prefetch(neighbors, offsets[min(vertex + 16, last)])
            arc, end, parent = int(offsets[vertex]), offsets[vertex + 1], parents[vertex]
            if parent != -1:
                while arc < end and neighbors[arc] != parent:
                    arc += 1
                missing_count += int(arc == end)
    return reduce_sum(team, missing_count)


@team_template
def _compute_depths(team: Team, parents: np.ndarray, source: int, depths: np.ndarray) -> int:
    """Fill `depths`. Return nonzero if a chain of `parents` does not lead to `source`."""
    fill_array(team, depths, -1)
    depths[source], is_disconnected = 0, False
    for first, last in iter_dynamic_chunks(team, len(parents), 4096):
        for start in range(first, last):
            prefetch(depths, parents[min(start + 16, last - 1)])
            if parents[start] == -1 or is_disconnected:
                continue
            vertex, step_count = start, 0
            while not is_disconnected and depths[vertex] < 0:
                vertex, step_count = int(parents[vertex]), step_count + 1
                is_disconnected = vertex == -1 or step_count == len(parents)
            if not is_disconnected:
                start_depth, vertex = depths[vertex] + step_count, start
                for step in range(step_count):
                    depths[vertex], vertex = start_depth - step, int(parents[vertex])
    return reduce_sum(team, int(is_disconnected))


@team_template
def _count_shortcuts(
    team: Team, graph: Rows, incoming: Rows, depths: np.ndarray, pivot_depth: int
) -> int:
    """Return the count of arcs that skip a depth. `depths` is unsigned, so -1 is the deepest.

    Such an arc starts at a depth below `pivot_depth` or ends at one above `pivot_depth + 1`, so the
    rows of those two depths, which should be the largest, are not read.
    """
    shortcut_count = 0
    for first, last in iter_dynamic_chunks(team, len(depths), 4096):
        for vertex in range(first, last):
            depth = int(depths[vertex])
            if depth < pivot_depth:
                for arc in range(graph.offsets[vertex], graph.offsets[vertex + 1]):
                    shortcut_count += int(depths[graph.neighbors[arc]] > depth + 1)
            elif depth > pivot_depth + 1:
                for arc in range(incoming.offsets[vertex], incoming.offsets[vertex + 1]):
                    shortcut_count += int(depths[incoming.neighbors[arc]] < depth - 1)
    return reduce_sum(team, shortcut_count)


BFS = Kernel(
    run_bfs,
    check=verify_bfs_tree,
    invariant=verify_bfs_tree,
    supports_directed=True,
    needs_source=True,
    needs_sorted_rows=False,
    values_are_vertices=True,
)
