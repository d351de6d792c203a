"""Betweenness centrality from one source.

Returns each vertex's dependency, divided by the largest. The source's is 0.

A breadth-first pass counts shortest paths in float64, and a backward pass accumulates dependencies.
Both sum over all of a vertex's neighbours without testing their depth: a level's values are
published only when it is complete, so the only nonzero neighbours are one level away.

Brandes, "A Faster Algorithm for Betweenness Centrality", J. Mathematical Sociology 2001.
"""

import math
from typing import NamedTuple

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph, Rows
from reorderlab.kernels.bfs import run_bfs, verify_bfs_tree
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
from reorderlab.kernels.replicas import allocate_replicas, fill_replicas, iter_replica_ranges
from reorderlab.runtime.intrinsics import disable_unrolling, select
from reorderlab.runtime.loops import prefetch_row_operands, prefetch_rows, pull_row
from reorderlab.runtime.operators import pair, plus, second
from reorderlab.runtime.primitives import sort_by_key
from reorderlab.runtime.team import Team, barrier, fill_array, get_static_range, reduce_floats
from reorderlab.runtime.templates import team_template

# Path counts overflow float64 on large meshes, so a level that exceeds MAX_PATHS is rescaled.
MIN_PATHS, MAX_PATHS, RESCALE_FACTOR = 2.0**-900, 2.0**900, 2.0**-64
# A level with more arcs than this for each word of the bitmaps is expanded through them.
DENSE_ARCS_PER_WORD = 2
TOLERANCE = 1e-5


class PathCounts(NamedTuple):
    """What the forward pass leaves for the backward pass."""

    queue: np.ndarray
    """The reached vertices, by depth."""
    paths: np.ndarray
    """The path count of each entry of `queue`."""
    level_starts: np.ndarray
    level_arcs: np.ndarray
    is_rescaled: np.ndarray
    published: np.ndarray
    """Replicas of a value for each vertex of a complete level; 0 for the other vertices."""


class Visited(NamedTuple):
    flags: np.ndarray
    """-1 until a vertex is queued."""
    bitmaps: np.ndarray
    """A row for each thread, of the neighbours of dense levels; the last row is their union."""


def run_bc(graph: Graph, problem: Problem) -> np.ndarray:
    """Return the dependencies of `problem.source` on each vertex, scaled to a maximum of 1."""
    if not graph.arcs:
        return np.zeros(graph.vertices, np.float32)
    threads, vertices = choose_thread_count(graph), graph.vertices
    search, scheduler = create_search(graph.out_rows, threads, np.int8), create_scheduler(threads)
    scores = np.empty(vertices, np.float32)
    visited = Visited(np.empty(vertices, np.int8), np.zeros((threads + 1, vertices // 64 + 1), int))
    counts = PathCounts(
        queue=np.empty(vertices, np.int32),
        paths=np.empty(vertices),
        level_starts=np.empty(vertices + 1, np.int32),
        level_arcs=np.empty(vertices + 1, graph.offsets.dtype),
        is_rescaled=np.zeros(vertices + 1, np.bool_),
        published=allocate_replicas(graph, vertices, np.float64),
    )
    level_count = _count_paths(
        threads, search, scheduler, graph.in_rows, problem.source, visited, counts
    )
    if not level_count:
        raise InputError("bc: path counts at one depth differ by more than float64's range")
    _accumulate_dependencies(threads, graph.out_rows, scheduler, counts, level_count, scores)
    return scores


@team_template
def _count_paths(
    team: Team,
    team_search: Search,
    scheduler: LevelScheduler,
    incoming: Rows,
    source: int,
    visited: Visited,
    counts: PathCounts,
) -> int:
    """Fill `counts`. Return the number of levels, or 0 if a path count fell below MIN_PATHS."""
    search, (queue, paths, _, _, is_rescaled, replicas) = get_thread_view(team, team_search), counts
    published, min_paths = replicas[team.rank % len(replicas)], 1.0
    fill_replicas(team, replicas, 0.0)
    fill_array(team, visited.flags, -1)
    visited.flags[source], queue[0], counts.level_starts[0] = 1, source, 0
    barrier(team)
    scheduler = calibrate_scheduler(team, scheduler)
    active_team, level = schedule_level(team, team, scheduler, Level(0, 1, 0, 0, False))
    while not level.is_done:
        depth, start, end = level.number, level.progress, level.progress + level.size
        if team.rank == 0:
            counts.level_starts[depth + 1], counts.level_arcs[depth] = end, level.arc_count
        is_parallel, buffered_count = active_team.size == team.size, 0
        is_dense = is_parallel and level.arc_count > DENSE_ARCS_PER_WORD * visited.bitmaps.size
        for first, last in iter_level_chunks(active_team, start, end):
            prefetch_row_operands(
                queue, first, last, incoming.offsets, incoming.neighbors, published
            )
            if is_dense:
                _mark_neighbors(search.graph, queue[first:last], visited.bitmaps[team.rank])
            else:
                buffered_count = discover_neighbors(
                    search, pair, queue[first:last], visited.flags, buffered_count, queue[end:]
                )
            for i in range(first, last):
                paths[i] = _sum_neighbors(incoming, published, queue[i]) if depth else 1.0
                min_paths = min(min_paths, paths[i])
                if paths[i] > MAX_PATHS:
                    is_rescaled[depth] = True
        if is_dense:
            buffered_count = _merge_bitmaps(team, search, visited, queue[end:])
        size, arc_count = finish_frontier(active_team, search, buffered_count, queue[end:])
        _publish_level(active_team, counts, start, end, _get_scale(counts, depth))
        next_level = Level(depth + 1, size, arc_count, end, size == 0)
        active_team, level = schedule_level(team, active_team, scheduler, next_level)
    return level.number if reduce_floats(team, min, min_paths) >= MIN_PATHS else 0


@team_template
def _accumulate_dependencies(
    team: Team,
    graph: Rows,
    scheduler: LevelScheduler,
    counts: PathCounts,
    level_count: int,
    scores: np.ndarray,
) -> None:
    """Fill `scores`, deepest level first. A vertex publishes (1 + dependency) / path count."""
    queue, paths, replicas = counts.queue, counts.paths, counts.published
    published, max_dependency = replicas[team.rank % len(replicas)], 0.0
    fill_replicas(team, replicas, 0.0)
    fill_array(team, scores, 0.0)
    scheduler = calibrate_scheduler(team, scheduler)
    active_team, level = schedule_level(team, team, scheduler, _get_level(counts, level_count - 1))
    while not level.is_done:
        depth, start, end = level.number, level.progress, level.progress + level.size
        scale, successor_scale = _get_scale(counts, depth), _get_scale(counts, depth + 1)
        for first, last in iter_level_chunks(active_team, start, end):
            prefetch_row_operands(queue, first, last, graph.offsets, graph.neighbors, published)
            for i in range(first, last):
                successor_sum = successor_scale * _sum_neighbors(graph, published, queue[i])
                scores[queue[i]] = dependency = scale * paths[i] * successor_sum
                max_dependency = max(max_dependency, dependency)
                paths[i] = 1 / (scale * paths[i]) + successor_sum
        barrier(active_team)
        _publish_level(active_team, counts, start, end, 1.0)
        next_level = _get_level(counts, depth - 1)
        active_team, level = schedule_level(team, active_team, scheduler, next_level)
    divisor = np.float32(reduce_floats(team, max, max_dependency))
    if divisor > 0:
        first, last = get_static_range(team, len(scores))
        for vertex in range(first, last):
            scores[vertex] /= divisor


def _get_level(counts: PathCounts, depth: int) -> Level:
    """Return the level at `depth` for the backward pass, which ends at the source."""
    start, end = counts.level_starts[depth], counts.level_starts[depth + 1]
    return Level(depth, end - start, counts.level_arcs[depth], start, depth == 0)


def _get_scale(counts: PathCounts, depth: int) -> float:
    return RESCALE_FACTOR if counts.is_rescaled[depth] else 1.0


def _sum_neighbors(graph: Rows, published: np.ndarray, vertex: int) -> float:
    """Return the sum of `published` over the row of `vertex`, whose own entry, 0, pads the row."""
    first, last = graph.offsets[vertex], graph.offsets[vertex + 1]
    return pull_row(plus, second, 0.0, first, last, graph.neighbors, None, published, vertex)


def _publish_level(team: Team, counts: PathCounts, start: int, end: int, scale: float) -> None:
    """Write `scale * counts.paths[start:end]` to every replica, by vertex."""
    for replica, first, last in iter_replica_ranges(team, counts.published, end - start):
        for i in range(start + first, start + last):
            counts.published[replica, counts.queue[i]] = scale * counts.paths[i]
    barrier(team)


def _mark_neighbors(graph: Rows, rows: np.ndarray, bitmap: np.ndarray) -> None:
    prefetch_rows(rows, 0, len(rows), graph.offsets, graph.neighbors)
    for row in rows:
        for neighbor in graph.neighbors[graph.offsets[row] : graph.offsets[row + 1]]:
            disable_unrolling()
            bitmap[neighbor >> 6] |= np.int64(1) << (neighbor & 63)


def _merge_bitmaps(team: Team, search: Search, visited: Visited, next_frontier: np.ndarray) -> int:
    """Buffer the unvisited vertices that any thread marked, and return the buffered count.

    This needs no atomic operation, and sorts the next level by id.
    """
    barrier(team)
    (flags, bitmaps), buffered_count = visited, 0
    first, last = get_static_range(team, bitmaps.shape[1])
    for word in range(first, last):
        union = np.int64(0)
        for rank in range(team.size):
            union |= bitmaps[rank, word]
        end = buffer_set_bits(search, buffered_count, word, union ^ bitmaps[team.size, word])
        for vertex in search.buffer[buffered_count:end]:
            search.buffer[buffered_count] = vertex
            buffered_count += int(flags[vertex] < 0)
            flags[vertex] = 1
        bitmaps[team.size, word] = union
        buffered_count = flush_if_full(search, buffered_count, next_frontier)
    return buffered_count


class _Layers(NamedTuple):
    """The checker's levels, from a verified breadth-first tree."""

    depths: np.ndarray
    vertices: np.ndarray
    """Sorted by depth."""
    starts: np.ndarray
    mean_degree: int


def _verify_scores(graph: Graph, problem: Problem, scores: np.ndarray) -> None:
    """Compare `scores` with a second Brandes computation, which tests each neighbour's depth."""
    threads = choose_thread_count(graph)
    depths = verify_bfs_tree(graph, problem, run_bfs(graph, problem))
    max_depth = int(depths.max())
    vertices, sorted_keys = sort_by_key(depths + 1, max_depth + 1)
    starts = sorted_keys.searchsorted(np.arange(1, max_depth + 3, dtype=np.int32))
    layers = _Layers(depths, vertices, starts, 1 + graph.arcs // graph.vertices)
    values = paths, _, expected, scale_roots = np.zeros((4, graph.vertices))
    paths[problem.source] = scale_roots[0] = 1
    scheduler = create_scheduler(threads)
    _run_reference_brandes(threads, graph.out_rows, graph.in_rows, layers, scheduler, values)
    expected /= expected.max() or 1
    message = f"the scores differ from the reference computation by more than {TOLERANCE}"
    assert_result(_is_close(scores, expected), message)


def _is_close(scores: np.ndarray, expected: np.ndarray) -> bool:
    return bool(np.abs(scores - expected).max() <= TOLERANCE)


@team_template
def _run_reference_brandes(
    team: Team,
    graph: Rows,
    incoming: Rows,
    layers: _Layers,
    scheduler: LevelScheduler,
    values: np.ndarray,
) -> None:
    """Visit `layers` forward, then backward. The path counts of each depth have their own scale."""
    paths, ratios, dependencies, scale_roots = values[0], values[1], values[2], values[3]
    scheduler = calibrate_scheduler(team, scheduler)
    active_team, level = schedule_level(team, team, scheduler, _get_layer(layers, 1))
    while not level.is_done:
        depth, step, max_paths = level.number, level.progress, 0.0
        is_forward, start = step == depth, int(layers.starts[depth])
        rows = incoming if is_forward else graph
        for first, last in iter_level_chunks(active_team, start, start + level.size):
            prefetch_rows(layers.vertices, first, last, rows.offsets, rows.neighbors)
            for vertex in layers.vertices[first:last]:
                if is_forward:
                    total = _sum_at_depth(rows, vertex, layers, depth - 1, paths)
                    paths[vertex] = total * scale_roots[depth - 1] * scale_roots[depth - 1]
                    max_paths = max(max_paths, paths[vertex])
                else:
                    total = _sum_at_depth(rows, vertex, layers, depth + 1, ratios)
                    scaled_paths = paths[vertex] * scale_roots[depth] * scale_roots[depth]
                    dependencies[vertex] = scaled_paths * total
                    ratios[vertex] = (1 + dependencies[vertex]) / paths[vertex]
        max_paths = reduce_floats(active_team, max, max_paths)
        if is_forward:
            # The square root is stored, since the scale itself may overflow float64.
            scale_roots[depth] = 2.0**470 / math.sqrt(max_paths)
        next_level = _get_layer(layers, step + 1)
        active_team, level = schedule_level(team, active_team, scheduler, next_level)


def _get_layer(layers: _Layers, step: int) -> Level:
    """Return the level of `step`, which counts from 1 through the forward and backward passes."""
    max_depth = len(layers.starts) - 2
    depth = min(step, 2 * max_depth + 1 - step)
    size = layers.starts[depth + 1] - layers.starts[depth]
    return Level(depth, size, size * layers.mean_degree, step, depth == 0)


def _sum_at_depth(graph: Rows, vertex: int, layers: _Layers, depth: int, x: np.ndarray) -> float:
    """Return the sum of `x` over the neighbours of `vertex` at `depth`."""
    total = 0.0
    for arc in range(graph.offsets[vertex], graph.offsets[vertex + 1]):
        neighbor = graph.neighbors[arc]
        total += select(layers.depths[neighbor] == depth, x[neighbor], 0.0)
    return total


BC = Kernel(
    run_bc,
    check=_verify_scores,
    is_equivalent=_is_close,
    supports_directed=True,
    needs_source=True,
    needs_sorted_rows=False,
)
