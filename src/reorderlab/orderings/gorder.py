"""Gorder: returns an order in which vertices with common neighbours are close together.

Method. Greedily append the vertex with the highest total score against the last WINDOW_SIZE
vertices. A pair scores 1 for each common neighbour, and 2 for an edge, which is an arc each way.
As in the authors' code, the input is first put in reverse Cuthill-McKee order, and common
neighbours of degree above sqrt(n) are ignored. Each choice depends on the last, so it is serial.

Wei, Yu, Lu and Lin, "Speedup Graph Processing by Graph Ordering", SIGMOD 2016.
"""

import math
from typing import NamedTuple

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph
from reorderlab.orderings.bucket_queue import (
    COLUMN_COUNT,
    KEY,
    initialize_queue,
    peek_max,
    remove_vertex,
    update_key,
)
from reorderlab.orderings.rcm import compute_rcm_order
from reorderlab.runtime.intrinsics import disable_unrolling, prefetch, select
from reorderlab.runtime.team import check_interrupt
from reorderlab.runtime.templates import template

WINDOW_SIZE = 5
EDGE_SCORE = 2
# The slack of a vertex that is already in the order: no score increase exceeds it.
PLACED = 2**30


def compute_gorder(graph: Graph) -> np.ndarray:
    rcm_order = compute_rcm_order(graph)
    if not graph.edges:
        return rcm_order
    rows = relocate_graph(Graph(*graph.out_rows), Mapping.from_old_of_new(rcm_order)).out_rows
    size, degrees = graph.vertices, np.diff(rows.offsets)
    hub = int(degrees.argmax())
    max_score = min(WINDOW_SIZE * (int(degrees[hub]) + EDGE_SCORE), graph.arcs + 1)
    scores = Scores(
        np.empty((size + max_score + 1, COLUMN_COUNT), np.int32),
        np.zeros(size, np.int32),
        np.empty(size + 1, np.int32),
    )
    unplaced = UnplacedNeighbors(
        rows.neighbors.copy(), rows.offsets[1:].copy(), np.zeros(size, np.uint8)
    )
    order = np.empty_like(rcm_order)
    _build_order(rows, unplaced, scores, math.isqrt(size), hub, order)
    return rcm_order[order]


class Scores(NamedTuple):
    """A lazy priority queue: a decrease reaches a vertex's key only when it is at the front."""

    queue: np.ndarray
    slack: np.ndarray
    """By vertex: its key in `queue` minus its score."""
    increased: np.ndarray
    """The vertices whose slack became negative in this step."""


class UnplacedNeighbors(NamedTuple):
    """A copy of the rows, in which a vertex's unplaced neighbours end at `end_offsets[vertex]`."""

    neighbors: np.ndarray
    end_offsets: np.ndarray
    needs_update: np.ndarray
    """By vertex: 1 if it is adjacent to the vertex that enters the window, not the one leaving."""


@template
def _build_order(
    graph: Rows,
    unplaced: UnplacedNeighbors,
    scores: Scores,
    max_degree: int,
    first_vertex: int,
    order: np.ndarray,
) -> None:
    """Fill `order` from `first_vertex`. Common neighbours above `max_degree` do not score."""
    queue, slack, increased = scores
    size, selected, max_key = len(order), first_vertex, 0
    initialize_queue(queue, size, len(queue) - size - 1)
    for step in range(size):
        check_interrupt()
        while step:
            selected, max_key = peek_max(queue, size, max_key)
            if slack[selected] == 0:
                break
            update_key(queue, size, selected, -slack[selected])
            slack[selected] = 0
        remove_vertex(queue, selected)
        order[step], slack[selected] = selected, PLACED
        for neighbor in graph.neighbors[graph.offsets[selected] : graph.offsets[selected + 1]]:
            unplaced.needs_update[neighbor] = 1
        if step >= WINDOW_SIZE:
            _remove_from_window(graph, unplaced, slack, max_degree, order[step - WINDOW_SIZE])
        increased_count = _add_to_window(graph, unplaced, scores, max_degree, selected)
        for vertex in increased[:increased_count]:
            update_key(queue, size, vertex, -slack[vertex])
            slack[vertex], max_key = 0, max(max_key, queue[vertex, KEY])


def _remove_from_window(
    graph: Rows, unplaced: UnplacedNeighbors, slack: np.ndarray, max_degree: int, vertex: int
) -> None:
    """Decrement the scores of the neighbours and siblings of `vertex`."""
    offsets, neighbors = graph
    for neighbor in neighbors[offsets[vertex] : offsets[vertex + 1]]:
        slack[neighbor] += EDGE_SCORE
        # If the entering vertex has this neighbour too, the two updates cancel.
        is_cancelled, unplaced.needs_update[neighbor] = unplaced.needs_update[neighbor], 0
        if not is_cancelled and offsets[neighbor + 1] - offsets[neighbor] <= max_degree:
            for arc in range(offsets[neighbor], unplaced.end_offsets[neighbor]):
                disable_unrolling()
                slack[unplaced.neighbors[arc]] += 1


def _add_to_window(
    graph: Rows, unplaced: UnplacedNeighbors, scores: Scores, max_degree: int, vertex: int
) -> int:
    """Increment the scores of the neighbours and siblings of `vertex`; count `scores.increased`."""
    offsets, neighbors = graph
    increased_count = 0
    for neighbor in neighbors[offsets[vertex] : offsets[vertex + 1]]:
        prefetch(unplaced.neighbors, offsets[neighbor])
        increased_count = _increment_score(scores, increased_count, neighbor, EDGE_SCORE)
    for neighbor in neighbors[offsets[vertex] : offsets[vertex + 1]]:
        needs_update, unplaced.needs_update[neighbor] = unplaced.needs_update[neighbor], 0
        if needs_update and offsets[neighbor + 1] - offsets[neighbor] <= max_degree:
            reverse_arc = last_arc = unplaced.end_offsets[neighbor] - 1
            for arc in range(offsets[neighbor], last_arc + 1):
                sibling = unplaced.neighbors[arc]
                increased_count = _increment_score(scores, increased_count, sibling, 1)
                reverse_arc = select(sibling == vertex, arc, reverse_arc)
            unplaced.neighbors[reverse_arc] = unplaced.neighbors[last_arc]
            unplaced.end_offsets[neighbor] = last_arc
    return increased_count


def _increment_score(scores: Scores, increased_count: int, vertex: int, amount: int) -> int:
    """Add `amount` to the score of `vertex`. Return the updated `increased_count`."""
    disable_unrolling()
    slack = scores.slack[vertex]
    scores.slack[vertex], scores.increased[increased_count] = slack - amount, vertex
    return increased_count + int((slack >= 0) & (slack < amount))
