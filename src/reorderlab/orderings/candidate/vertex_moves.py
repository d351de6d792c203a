"""The candidate's steps 1 and 3: move each vertex to its best adjacent community.

A vertex of degree k scores w(c) - resolution * k * s(c) / A in community c, where w(c) counts its
edges into c, s(c) is the total degree of the other members, and A is the arc count. The difference
between two scores is the modularity gain, times A / 2.
"""

from typing import NamedTuple

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.orderings.degrees import find_max_degree
from reorderlab.orderings.weight_accumulator import (
    Accumulator,
    AccumulatorBuffers,
    add_edge,
    allocate_accumulators,
    fit_accumulator,
    get_target,
    get_thread_accumulator,
    get_weight,
    pack_edge,
    pop_edge,
)
from reorderlab.runtime.intrinsics import (
    disable_unrolling,
    fetch_add,
    prefetch,
    prefetch_for_write,
    select,
)
from reorderlab.runtime.operators import plus
from reorderlab.runtime.team import Team, get_static_range, iter_dynamic_chunks, reduce_floats
from reorderlab.runtime.templates import team_template

MAX_CHUNK_SIZE = 4096
MOVE_BUFFER_SIZE = 32
# Columns of the move buffer.
SOURCE, TARGET, DEGREE = 0, 1, 2
# During the sweeps, a label's sign bit is set if its vertex moved at its last visit.
MOVED_FLAG, LABEL_MASK = -(2**31), 2**31 - 1
LABEL_PREFETCH_DISTANCE, DEGREE_PREFETCH_DISTANCE = 96, 48


class Communities(NamedTuple):
    labels: np.ndarray
    """By vertex."""
    total_degrees: np.ndarray
    """By label: the sum of the members' degrees."""

    @property
    def label_count(self) -> int:
        return len(self.total_degrees)


def move_vertices(
    graph: Graph,
    communities: Communities,
    resolution: float,
    max_sweeps: int,
    tolerance: float,
    threads: int,
) -> None:
    """Update `communities` in place, until a sweep's modularity gain is at most `tolerance`."""
    # Not `label_count`: `_find_best_move` lists a label for each neighbour in `used_slots`.
    accumulators = allocate_accumulators(threads, graph.vertices, find_max_degree(graph))
    moves = np.empty((threads, MOVE_BUFFER_SIZE + 8, 4), np.int32)
    _run_sweeps(
        threads, graph.out_rows, communities, resolution, max_sweeps, tolerance, accumulators, moves
    )


@team_template
def _run_sweeps(
    team: Team,
    graph: Rows,
    communities: Communities,
    resolution: float,
    max_sweeps: int,
    tolerance: float,
    accumulators: AccumulatorBuffers,
    all_moves: np.ndarray,
) -> None:
    labels, total_degrees = communities
    accumulator = get_thread_accumulator(team, accumulators, len(total_degrees))
    # A single thread applies each move immediately, which gives the study's exact result.
    moves, max_move_count = all_moves[team.rank], 1 if team.size == 1 else MOVE_BUFFER_SIZE
    chunk_size = min(MAX_CHUNK_SIZE, 16 + len(labels) // (16 * team.size))
    for sweep in range(max_sweeps):
        total_gain = 0.0
        for first, last in iter_dynamic_chunks(team, len(labels), chunk_size):
            move_count = 0
            for vertex in range(first, last):
                labels[vertex] = source = labels[vertex] & LABEL_MASK
                target, gain = _find_best_move(
                    graph, communities, resolution, vertex, sweep == 0, accumulator
                )
                if gain > 0:
                    total_gain += gain * 2 / len(graph.neighbors)
                    labels[vertex] = target | MOVED_FLAG
                    moves[move_count, SOURCE], moves[move_count, TARGET] = source, target
                    moves[move_count, DEGREE] = graph.offsets[vertex + 1] - graph.offsets[vertex]
                    move_count += 1
                    if move_count == max_move_count:
                        _apply_degree_updates(total_degrees, moves[:move_count])
                        move_count = 0
            _apply_degree_updates(total_degrees, moves[:move_count])
        if reduce_floats(team, plus, total_gain) <= tolerance:
            break
    first, last = get_static_range(team, len(labels))
    for vertex in range(first, last):
        labels[vertex] &= LABEL_MASK


def _find_best_move(
    graph: Rows,
    communities: Communities,
    resolution: float,
    vertex: int,
    is_active: bool,
    accumulator: Accumulator,
) -> tuple[int, float]:
    """Return `(community, score_gain)`. `vertex` should move only if `score_gain` is positive.

    Unless `is_active`, it may move only if a neighbour has moved since its last visit.
    """
    labels, total_degrees = communities
    start, end, current = graph.offsets[vertex], graph.offsets[vertex + 1], labels[vertex]
    # `add_edge` writes `used_slots[i]` only after label i was read, so they can share an array.
    external_labels, external_count = accumulator.used_slots, 0
    flags = MOVED_FLAG if is_active else 0
    can_prefetch = int(end < len(graph.neighbors) - LABEL_PREFETCH_DISTANCE)
    for arc in range(start, end):
        disable_unrolling()
        _prefetch_ahead(graph.neighbors, communities, arc, can_prefetch)
        flagged_label = labels[graph.neighbors[arc]]
        external_labels[external_count] = flagged_label & LABEL_MASK
        external_count += int(flagged_label & LABEL_MASK != current)
        flags |= flagged_label
    degree = end - start
    degree_penalty = resolution * degree / len(graph.neighbors)
    current_score = degree - external_count - degree_penalty * (total_degrees[current] - degree)
    # Either no neighbour has MOVED_FLAG, or all external edges together cannot exceed the score.
    if (flags >= 0) | (external_count <= current_score):
        return current, 0.0
    totals, used_count = fit_accumulator(accumulator, external_count), 0
    for i in range(external_count):
        used_count = add_edge(totals, used_count, pack_edge(external_labels[i], 1))
    best, score = select_community(totals, 0, used_count, current, total_degrees, degree_penalty)
    return best, score - current_score


def select_community(
    totals: Accumulator,
    first: int,
    last: int,
    default: int,
    total_degrees: np.ndarray,
    degree_penalty: float,
) -> tuple[int, float]:
    """Pop entries `first` to `last` of `totals`; return the best `(community, score)` among them.

    The score is `weight - degree_penalty * total_degree`, and the lowest label wins a tie. With no
    entries, the result is `(default, -inf)`.
    """
    best, max_score = default, -np.inf
    for i in range(first, last):
        edge = pop_edge(totals, i)
        community = get_target(edge)
        score = get_weight(edge) - degree_penalty * total_degrees[community]
        tie_winner = select(score == max_score, min(best, community), best)
        best = select(score > max_score, community, tie_winner)
        max_score = select(score > max_score, score, max_score)
    return best, max_score


def _apply_degree_updates(total_degrees: np.ndarray, moves: np.ndarray) -> None:
    """Apply `moves` to `total_degrees` as a batch, so that the atomics' cache misses overlap."""
    for i in range(len(moves)):
        prefetch_for_write(total_degrees, moves[i, SOURCE])
        prefetch_for_write(total_degrees, moves[i, TARGET])
    for i in range(len(moves)):
        fetch_add(total_degrees, moves[i, SOURCE], -moves[i, DEGREE])
        fetch_add(total_degrees, moves[i, TARGET], moves[i, DEGREE])


def _prefetch_ahead(
    neighbors: np.ndarray, communities: Communities, arc: int, can_prefetch: int
) -> None:
    """Prefetch for the arcs after `arc`. `can_prefetch` is 1, or 0 near the end of `neighbors`."""
    labels, total_degrees = communities
    prefetch(labels, neighbors[arc + LABEL_PREFETCH_DISTANCE * can_prefetch])
    label = labels[neighbors[arc + DEGREE_PREFETCH_DISTANCE * can_prefetch]] & LABEL_MASK
    prefetch(total_degrees, label)
