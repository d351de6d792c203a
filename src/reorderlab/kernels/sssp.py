"""Single-source shortest paths.

Returns each vertex's distance. An unreached vertex has -1, or inf for floating-point weights.

The method is delta-stepping. Vertices are queued by distance in buckets of width delta, and the
team relaxes the arcs of the lowest bucket together, as a push over (min, plus). With bucket fusion,
a thread that refills the current bucket with only a few vertices relaxes them without a barrier.

Meyer and Sanders, "Δ-stepping: a parallelizable shortest path algorithm", J. Algorithms 2003.
Zhang et al., "Optimizing Ordered Graph Algorithms with GraphIt", CGO 2020.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph, Rows, cache_per_graph
from reorderlab.kernels.frontier import (
    Search,
    create_search,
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
from reorderlab.kernels.radix_heap import (
    NO_BUCKET,
    Buckets,
    create_buckets,
    insert_vertex,
    peek_min_bucket,
    pop_block,
)
from reorderlab.runtime.intrinsics import prefetch, select
from reorderlab.runtime.loops import Operator, get_entry, prefetch_operands, push_rows
from reorderlab.runtime.operators import minimum, plus
from reorderlab.runtime.team import (
    Team,
    check_interrupt,
    fill_array,
    get_static_range,
    iter_dynamic_chunks,
    reduce_min,
    reduce_sum,
)
from reorderlab.runtime.templates import team_template, template

FUSION_THRESHOLD = 1000
MAX_INT64 = 2**63 - 1


class Paths(NamedTuple):
    weights: np.ndarray | None
    distances: np.ndarray
    infinity: Any
    """The initial distance. A path of this length or more reaches no vertex."""
    unreached: Any
    """What replaces `infinity` in the result."""


def run_sssp(graph: Graph, problem: Problem) -> np.ndarray:
    """Return the distances from `problem.source`. Integer distances are int32 if they fit."""
    integer_types = [np.int32, np.int64] if graph.max_weight < 2**31 else [np.int64]
    for dtype in [np.float64] if _has_float_weights(graph) else integer_types:
        distances = _compute_distances(graph, problem, dtype, min(graph.arcs, 4 * graph.vertices))
        if not _has_overflowed(graph, distances):
            return distances
    raise InputError(f"sssp: distances overflow {distances.dtype}; scale the weights down")


def _compute_distances(graph: Graph, problem: Problem, dtype: type, capacity: int) -> np.ndarray:
    """Run delta-stepping in `dtype`. It restarts if more than `capacity` entries are queued."""
    threads, is_float = choose_thread_count(graph), dtype is np.float64
    infinity, unreached = (math.inf, math.inf) if is_float else (np.iinfo(dtype).max, -1)
    paths = Paths(graph.weights, np.empty(graph.vertices, dtype), dtype(infinity), dtype(unreached))
    search = create_search(graph.out_rows, threads, np.float64 if is_float else np.int64)
    buckets = create_buckets(threads, max(problem.delta, 1e-300), capacity, dtype)
    scheduler, frontier = create_scheduler(threads), np.empty(buckets.vertices.size, np.int32)
    # Sums have 64 bits, so only int64 distances can wrap.
    add_weight = _add_saturating if dtype is np.int64 else plus
    _run_delta_stepping(
        threads, add_weight, search, scheduler, paths, buckets, problem.source, frontier
    )
    if buckets.requested_blocks[0] > len(buckets.next_blocks):
        return _compute_distances(graph, problem, dtype, 4 * buckets.vertices.size)
    return paths.distances


@team_template
def _run_delta_stepping(
    team: Team,
    add_weight: Operator,
    team_search: Search,
    scheduler: LevelScheduler,
    paths: Paths,
    buckets: Buckets,
    source: int,
    frontier: np.ndarray,
) -> None:
    """Fill `paths.distances`. A level is the current content of the lowest bucket."""
    search, heap, active_team = get_thread_view(team, team_search), buckets.heaps[team.rank], team
    fill_array(team, paths.distances, paths.infinity)
    if team.rank == 0:
        paths.distances[source] = 0
        insert_vertex(buckets, heap, source, 0)
    scheduler = calibrate_scheduler(team, scheduler)
    while True:
        next_level = _pop_level(active_team, team.size, search, paths, buckets, frontier)
        active_team, level = schedule_level(team, active_team, scheduler, next_level)
        if level.is_done:
            break
        for first, last in iter_level_chunks(active_team, 0, level.size):
            _relax_rows(add_weight, search, paths, buckets, heap, frontier[first:last])
        bucket = level.number
        while peek_min_bucket(heap)[0] == bucket and peek_min_bucket(heap)[1] < FUSION_THRESHOLD:
            check_interrupt()
            count = _drain_bucket(search, paths, buckets, heap, bucket, 0, frontier)
            for first, last in iter_level_chunks(Team(0, 1, team.state), 0, count):
                _relax_rows(add_weight, search, paths, buckets, heap, search.buffer[first:last])
    first, last = get_static_range(team, len(paths.distances))
    for vertex in range(first, last):
        distance = paths.distances[vertex]
        paths.distances[vertex] = select(distance == paths.infinity, paths.unreached, distance)


def _pop_level(
    active_team: Team,
    heap_count: int,
    search: Search,
    paths: Paths,
    buckets: Buckets,
    frontier: np.ndarray,
) -> Level:
    """Move the lowest bucket of all heaps to `frontier`. A thread that runs alone drains all."""
    ranks = range(active_team.rank, heap_count, active_team.size)
    bucket, buffered_count = NO_BUCKET, 0
    for rank in ranks:
        bucket = min(bucket, peek_min_bucket(buckets.heaps[rank])[0])
    bucket = reduce_min(active_team, bucket)
    for rank in ranks:
        buffered_count = _drain_bucket(
            search, paths, buckets, buckets.heaps[rank], bucket, buffered_count, frontier
        )
    size, arc_count = finish_frontier(active_team, search, buffered_count, frontier)
    return Level(bucket, size, arc_count, 0, bucket == NO_BUCKET)


def _drain_bucket(
    search: Search,
    paths: Paths,
    buckets: Buckets,
    heap: np.ndarray,
    bucket: int,
    buffered_count: int,
    frontier: np.ndarray,
) -> int:
    """Buffer the vertices of `bucket` in `heap`, except those whose distance has decreased."""
    while peek_min_bucket(heap)[0] == bucket != NO_BUCKET:
        block, count = pop_block(buckets, heap)
        for i in range(count):
            prefetch(paths.distances, buckets.vertices[block, i])
            prefetch(search.graph.offsets, buckets.vertices[block, i])
        for i in range(count):
            search.buffer[buffered_count] = vertex = buckets.vertices[block, i]
            buffered_count += int(paths.distances[vertex] == buckets.distances[block, i])
        buffered_count = flush_if_full(search, buffered_count, frontier)
    return buffered_count


def _relax_rows(
    add_weight: Operator,
    search: Search,
    paths: Paths,
    buckets: Buckets,
    heap: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Relax the arcs of `rows`, and insert each vertex whose distance decreased into `heap`."""
    (offsets, neighbors), columns, terms = search.graph, search.columns, search.terms
    weights, distances = paths.weights, paths.distances
    for count in push_rows(
        minimum, add_weight, rows, offsets, neighbors, weights, distances, distances, columns, terms
    ):
        for i in range(count):
            insert_vertex(buckets, heap, columns[i], terms[i])


def _add_saturating(distance: int, weight: int) -> int:
    return distance + min(weight, MAX_INT64 - distance)


def _has_float_weights(graph: Graph) -> bool:
    return graph.weights is not None and graph.weights.dtype.kind == "f"


def _has_overflowed(graph: Graph, distances: np.ndarray) -> bool:
    """Return True if an arc leads from a reached vertex to an unreached one in `distances`."""
    limit = math.inf if _has_float_weights(graph) else np.iinfo(distances.dtype).max
    if graph.vertices * graph.max_weight < limit / 2:
        return False
    is_reached = (distances >= 0) & (distances < limit)
    return _count_arcs_to_unreached(choose_thread_count(graph), graph.in_rows, is_reached) > 0


@team_template
def _count_arcs_to_unreached(team: Team, incoming: Rows, is_reached: np.ndarray) -> int:
    arc_count = 0
    for first, last in iter_dynamic_chunks(team, len(is_reached), 4096):
        for vertex in range(first, last):
            if not is_reached[vertex]:
                for arc in range(incoming.offsets[vertex], incoming.offsets[vertex + 1]):
                    arc_count += int(is_reached[incoming.neighbors[arc]])
    return reduce_sum(team, arc_count)


@cache_per_graph
def choose_delta(graph: Graph) -> float:
    """Return 32 mean weights over the squared mean degree of an arc's endpoint, as a power of two.

    Sparse, deep graphs need wide buckets for parallelism; around hubs, those repeat relaxations.
    """
    if not graph.arcs or not graph.max_weight:
        return 1
    degrees = graph.degrees()
    endpoint_degree = float(np.einsum("i,i", degrees, degrees, dtype=np.float64)) / graph.arcs
    width = _estimate_mean_weight(graph) * max(32 / endpoint_degree**2, 1 / 128)
    delta = 2 ** round(math.log2(min(max(width, 1e-300), 1e300)))
    return delta if _has_float_weights(graph) else max(1, delta)


def _estimate_mean_weight(graph: Graph) -> float:
    """Return the mean of a sample of positive weights. Outliers are clipped: paths avoid them."""
    if graph.weights is None:
        return 1
    sample = graph.weights[:: 1 + graph.arcs // 2**14].astype(np.float64)
    sample = np.sort(sample[sample > 0]).clip(max=1e300)
    return float(sample.clip(max=8 * sample[len(sample) // 4]).mean()) if len(sample) else 1


def _verify_distances(graph: Graph, problem: Problem, distances: np.ndarray) -> None:
    """Check that no arc can be relaxed, and that tight arcs lead to each reached vertex.

    An arc is *tight* if its weight is the difference between its endpoints' distances.
    """
    assert_result(distances[problem.source] == 0, "the source's distance is not 0")
    # Unsigned, -1 exceeds every distance, and no sum wraps.
    sentinel = np.array(math.inf if _has_float_weights(graph) else -1, distances.dtype)
    unreached = _as_unsigned(sentinel)[()]
    weights = None if graph.weights is None else _as_unsigned(graph.weights)
    paths = Paths(weights, _as_unsigned(distances), unreached, unreached)
    is_proven = paths.distances == unreached
    is_proven[problem.source] = True
    relaxable_count = _mark_tight_arcs(choose_thread_count(graph), graph.out_rows, paths, is_proven)
    if not relaxable_count and not is_proven.all():
        starts = np.flatnonzero(is_proven & (paths.distances != unreached))
        queue = np.resize(starts, graph.vertices)
        _traverse_zero_arcs(graph.out_rows, paths, is_proven, queue, len(starts))
    is_correct = not relaxable_count and is_proven.all()
    assert_result(is_correct, "a distance is not the length of a shortest path")


def _as_unsigned(array: np.ndarray) -> np.ndarray:
    return array.view(array.dtype.str.replace("i", "u"))


@team_template
def _mark_tight_arcs(team: Team, graph: Rows, paths: Paths, is_proven: np.ndarray) -> int:
    """Set `is_proven` at the head of each tight, nonzero arc. Return the relaxable arc count."""
    (offsets, neighbors), distances, relaxable_count = graph, paths.distances, 0
    for first, last in iter_dynamic_chunks(team, len(distances), 2048):
        for vertex in range(first, last):
            distance, end = distances[vertex], offsets[vertex + 1]
            if distance != paths.unreached:
                prefetch_operands(neighbors, end, distances)
                for arc in range(offsets[vertex], end):
                    head_distance = distances[neighbors[arc]]
                    path_length = distance + get_entry(paths.weights, arc)
                    if not head_distance < path_length:
                        relaxable_count += int(head_distance != path_length)
                        if head_distance > distance:
                            is_proven[neighbors[arc]] = True
    return reduce_sum(team, relaxable_count)


@template
def _traverse_zero_arcs(
    graph: Rows, paths: Paths, is_proven: np.ndarray, queue: np.ndarray, end: int
) -> None:
    """Set `is_proven` for what `queue[:end]` reaches by tight arcs that add 0 to a distance."""
    start, distances = 0, paths.distances
    while start < end:
        check_interrupt()
        distance = distances[queue[start]]
        for arc in range(graph.offsets[queue[start]], graph.offsets[queue[start] + 1]):
            head, path_length = graph.neighbors[arc], distance + get_entry(paths.weights, arc)
            if path_length == distance == distances[head] and not is_proven[head]:
                is_proven[head], queue[end] = True, head
                end += 1
        start += 1


SSSP = Kernel(
    run_sssp,
    check=_verify_distances,
    supports_directed=True,
    needs_source=True,
    needs_weights=True,
    needs_sorted_rows=False,
)
