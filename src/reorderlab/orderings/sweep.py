"""Sweep: returns a breadth-first order that is built for the lowest end-to-end time.

Method. Each thread grows its own region breadth first, and starts another when no unowned
neighbour is left. No barrier separates the levels, however deep or disconnected the graph is. A
search stops reading rows once few vertices are left to find; those start their own regions. Each
window of WINDOW_SIZE vertices is then sorted by degree, which keeps its locality and makes row
lengths predictable for the branch predictor.

This ordering is reorderlab's own; docs/advice.md describes it.
"""

from typing import NamedTuple

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.graph.gather import BATCH_ARCS, allocate_gather_buffers, copy_row
from reorderlab.orderings.degrees import find_max_degree
from reorderlab.runtime.intrinsics import prefetch, select
from reorderlab.runtime.loops import prefetch_rows
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.primitives import allocate_per_thread
from reorderlab.runtime.team import (
    Team,
    check_interrupt,
    fill_array,
    iter_dynamic_chunks,
    scan_sum,
)
from reorderlab.runtime.templates import team_template

BATCH_ROWS = 64
WINDOW_SIZE = 2048
DEGREE_CLASS_COUNT = 64
# A vertex's owner is one byte: a thread's rank plus 1, or UNOWNED.
UNOWNED, MAX_THREADS = 0, 255
LINE_BYTES = 64
# The search stops once its queues hold this many times the vertices that it has yet to find.
BACKLOG_RATIO = 4
SAMPLE_SIZE, SAMPLE_INTERVAL = 256, 8192


class Region(NamedTuple):
    """The work arrays of a thread's regions. Each has a row for every thread until it is split."""

    queue: np.ndarray
    classes: np.ndarray
    """The degree class of each entry of `queue`."""
    keys: np.ndarray
    cursors: np.ndarray


def compute_sweep_order(graph: Graph) -> np.ndarray:
    threads = min(MAX_THREADS, thread_count(graph.vertices + graph.arcs))
    regions = Region(
        allocate_per_thread(threads, graph.vertices + 1, np.int32),
        allocate_per_thread(threads, graph.vertices + 1, np.uint8),
        allocate_gather_buffers(threads, find_max_degree(graph))[0],
        np.empty((threads, 2 * DEGREE_CLASS_COUNT), np.int32),
    )
    owners = np.empty(graph.vertices + LINE_BYTES * (threads + 1), np.uint8)
    order = np.empty(graph.vertices, np.int32)
    _sweep_graph(threads, graph.out_rows, owners, regions, order)
    return order


@team_template
def _sweep_graph(
    team: Team, graph: Rows, owners: np.ndarray, regions: Region, order: np.ndarray
) -> None:
    """Fill `order`. Two threads may enqueue one vertex; the last to write `owners` keeps it."""
    rank, owner = team.rank, team.rank + 1
    queue, classes, _, cursors = region = Region(
        regions.queue[rank], regions.classes[rank], regions.keys[rank], regions.cursors[rank]
    )
    fill_array(team, owners, UNOWNED)
    tail = 0
    for first, last in iter_dynamic_chunks(team, len(order), 1024):
        for seed in range(first, last):
            if owners[seed] == UNOWNED:
                owners[seed], queue[tail] = owner, seed
                tail = _expand_region(graph, owners, owner, region, tail, team.size)
    owned_count = 0
    for i in range(tail):
        prefetch(owners, queue[min(i + 32, tail - 1)])
        queue[owned_count], classes[owned_count] = queue[i], classes[i]
        owned_count += int(owners[queue[i]] == owner)
    first_id, _ = scan_sum(team, owned_count)
    for first in range(0, owned_count, WINDOW_SIZE):
        window = queue[first : min(owned_count, first + WINDOW_SIZE)]
        _sort_by_class(window, classes[first:], order[first_id + first :], cursors)


def _expand_region(
    graph: Rows, owners: np.ndarray, owner: int, region: Region, head: int, team_size: int
) -> int:
    """Enqueue the unowned vertices that `region.queue[head]` reaches. Return the new tail."""
    (offsets, neighbors), (queue, classes, keys, _) = graph, region
    tail, dummy_index = head + 1, len(owners) - LINE_BYTES * owner
    next_sample = head + SAMPLE_INTERVAL
    while head < tail:
        check_interrupt()
        if head >= next_sample:
            next_sample = head + SAMPLE_INTERVAL
            if BACKLOG_RATIO * _estimate_unowned_count(offsets, owners) < team_size * (tail - head):
                break
        batch_end, count = min(tail, head + BATCH_ROWS), 0
        prefetch_rows(queue, head, batch_end, offsets, neighbors)
        while head < batch_end and count < BATCH_ARCS:
            end = copy_row(queue[head], offsets, neighbors, keys, count)
            classes[head] = min(end - count, DEGREE_CLASS_COUNT - 1)
            head, count = head + 1, end
        # Reading `owners` has a loop of its own, so that its cache misses overlap.
        for i in range(count):
            keys[i] = select(owners[keys[i]] == UNOWNED, keys[i], -1)
        unowned_count = 0
        for i in range(count):
            keys[unowned_count] = neighbor = keys[i]
            unowned_count += int(neighbor >= 0)
        for i in range(unowned_count):
            queue[tail] = neighbor = keys[i]
            is_unowned = owners[neighbor] == UNOWNED
            # A store to this thread's dummy entry is cheaper than a branch.
            owners[select(is_unowned, neighbor, dummy_index)] = owner
            tail += int(is_unowned)
            prefetch(offsets, neighbor)
    for i in range(head, tail):
        prefetch(offsets, queue[min(i + 32, tail - 1)])
        classes[i] = min(offsets[queue[i] + 1] - offsets[queue[i]], DEGREE_CLASS_COUNT - 1)
    return tail


def _estimate_unowned_count(offsets: np.ndarray, owners: np.ndarray) -> int:
    """Estimate how many vertices with a neighbour are unowned, from SAMPLE_SIZE of them."""
    stride, count = (len(offsets) - 1) // SAMPLE_SIZE, 0
    for i in range(SAMPLE_SIZE):
        vertex = i * stride
        count += int((owners[vertex] == UNOWNED) & (offsets[vertex + 1] > offsets[vertex]))
    return (count + 1) * stride


def _sort_by_class(
    vertices: np.ndarray, classes: np.ndarray, output: np.ndarray, cursors: np.ndarray
) -> None:
    """Write `vertices` to `output`, counting-sorted by their degree `classes`."""
    cursors[:] = 0
    for i in range(len(vertices)):
        cursors[classes[i] + 1] += 1
    for degree_class in range(DEGREE_CLASS_COUNT):
        cursors[degree_class + 1] += cursors[degree_class]
    for i in range(len(vertices)):
        output[cursors[classes[i]]] = vertices[i]
        cursors[classes[i]] += 1
