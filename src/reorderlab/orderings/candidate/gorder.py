"""Gorder inside a block: append the member with the most neighbours among the last few appended.

As in the study, only direct neighbours score; `orderings/gorder.py` has the published algorithm.
Among equal scores, the member whose score changed last is appended first.
"""

from typing import NamedTuple

import numpy as np

from reorderlab.orderings.bucket_queue import (
    COLUMN_COUNT,
    KEY,
    initialize_queue,
    peek_max,
    remove_vertex,
    update_key,
)
from reorderlab.orderings.candidate.block import Block, contains_index, gather_positions
from reorderlab.runtime.intrinsics import disable_unrolling, select
from reorderlab.runtime.primitives import allocate_per_thread
from reorderlab.runtime.team import Team, check_interrupt

# The key of a member that is already in the order.
PLACED = -1


def apply_gorder(block: Block, window_size: int, subgraph: Subgraph) -> None:
    """Reorder `block.members` in place. `subgraph` is scratch space."""
    members, queue, order = block.members, subgraph.queue, subgraph.order
    size, max_score = len(members), min(window_size + 1, len(members))
    selected, score_bound = _extract_subgraph(block, subgraph), 0
    initialize_queue(queue, size, max_score)
    for step in range(size):
        check_interrupt()
        if step:
            selected, score_bound = peek_max(queue, size, score_bound)
        remove_vertex(queue, selected)
        order[step], queue[selected, KEY] = selected, PLACED
        _update_neighbor_scores(subgraph, size, selected, 1)
        score_bound = min(score_bound + 1, max_score)
        if step >= window_size:
            _update_neighbor_scores(subgraph, size, order[step - window_size], -1)
    for step in range(size):
        order[step] = members[order[step]]
    for step in range(size):
        members[step] = order[step]


class Subgraph(NamedTuple):
    """The subgraph induced by a block, numbered from 0 so that it fits the cache."""

    spans: np.ndarray
    """Member i has the neighbours `neighbors[spans[i, 0]:spans[i, 1]]`."""
    neighbors: np.ndarray
    queue: np.ndarray
    """The unplaced members by score; see `bucket_queue`."""
    order: np.ndarray


def _extract_subgraph(block: Block, subgraph: Subgraph) -> int:
    """Fill `subgraph`. Return the root: the first member of maximum degree in the entire graph."""
    keys, bounds, spans = block.keys, block.bounds, subgraph.spans
    first_row = arc_count = root = max_degree = 0
    while first_row < len(block.members):
        row_count, first_arc = gather_positions(block, block.members[first_row:]), arc_count
        # Each key is replaced by the count of internal arcs before it, which gives the spans.
        for i in range(bounds[row_count]):
            subgraph.neighbors[arc_count] = neighbor = keys[i] - block.start
            keys[i] = arc_count - first_arc
            arc_count += int(contains_index(block, neighbor))
        keys[bounds[row_count]] = arc_count - first_arc
        for i in range(row_count):
            member, start, end = first_row + i, bounds[i], bounds[i + 1]
            spans[member, 0], spans[member, 1] = first_arc + keys[start], first_arc + keys[end]
            root = select(end - start > max_degree, member, root)
            max_degree = max(max_degree, end - start)
        first_row += row_count
    return root


def _update_neighbor_scores(subgraph: Subgraph, size: int, member: int, increment: int) -> None:
    """Add `increment` to the scores of the unplaced neighbours of `member`; drop the others."""
    spans, neighbors, queue, _ = subgraph
    first = end = spans[member, 0]
    for arc in range(first, spans[member, 1]):
        disable_unrolling()
        neighbors[end] = neighbor = neighbors[arc]
        end += int(queue[neighbor, KEY] != PLACED)
    spans[member, 1] = end
    for arc in range(first, end):
        disable_unrolling()
        update_key(queue, size, neighbors[arc], increment)


def allocate_subgraphs(threads: int, max_size: int, max_arcs: int) -> Subgraph:
    """Return a row for each thread, for blocks of up to `max_size` members and `max_arcs` arcs."""
    return Subgraph(
        allocate_per_thread(threads, (max_size, 2), np.int64),
        allocate_per_thread(threads, max_arcs + 1, np.int32),
        allocate_per_thread(threads, (2 * max_size + 2, COLUMN_COUNT), np.int32),
        allocate_per_thread(threads, max_size, np.int32),
    )


def get_thread_subgraph(team: Team, subgraphs: Subgraph) -> Subgraph:
    spans, neighbors, queue, order = subgraphs
    return Subgraph(spans[team.rank], neighbors[team.rank], queue[team.rank], order[team.rank])
