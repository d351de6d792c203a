"""The study's baseline, GraphBrew's `8:boost`: Rabbit Order inside GraphBrew's wrapper.

Its substages, each of which is timed:

1. `degree_sort`: sort the vertices by descending degree.
2. `relabelled_copy`: write the graph in that order, with sorted rows.
3. `list_conversion`: convert that to adjacency lists of (int32 neighbour, float32 weight).
4. `list_copy`: copy the lists. GraphBrew must, since its Rabbit consumes its input.
5. `own_timer`: run Rabbit's aggregation and numbering on the copy.
6. `modularity`: compute the modularity over the original lists, and count the communities.
7. `composition`: compose the orders of substages 1 and 5.

All run in parallel, although GraphBrew's copy and count are serial. The lists share one array.
"""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph
from reorderlab.orderings.baselines import compute_degree_order
from reorderlab.orderings.rabbit import (
    FLAG_BITS,
    build_merge_forest,
    find_root,
    number_merge_forest,
)
from reorderlab.orderings.substages import run_substage
from reorderlab.orderings.weight_accumulator import get_target, pack_edge
from reorderlab.runtime.intrinsics import prefetch, select
from reorderlab.runtime.operators import plus
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.team import (
    Team,
    get_static_range,
    iter_dynamic_chunks,
    reduce_floats,
    reduce_sum,
)
from reorderlab.runtime.templates import team_template

log = logging.getLogger(__name__)

# A list entry is an int64: the neighbour in its low half, and the float32 weight in its high half.
WEIGHT_SHIFT = 32
UNIT_WEIGHT = int(np.float32(1).view(np.int32)) << WEIGHT_SHIFT
COPY_CHUNK_SIZE = 2**18
PREFETCH_DISTANCE = 32


class Diagnostic(NamedTuple):
    modularity: float
    community_count: int


def compute_rabbit_boost_order(graph: Graph) -> np.ndarray:
    order, diagnostic = run_rabbit_boost(graph)
    log.debug("rabbit_boost: modularity %.6f, %d communities", *diagnostic)
    return order


def run_rabbit_boost(graph: Graph) -> tuple[np.ndarray, Diagnostic]:
    """Return the order of the undirected `graph`, and the diagnostic of its communities."""
    degree_order = run_substage("degree_sort", compute_degree_order, graph)
    relabelled = run_substage("relabelled_copy", _relabel_graph, graph, degree_order)
    lists = run_substage("list_conversion", _copy_rows, relabelled.out_rows, UNIT_WEIGHT)
    del relabelled
    copied_lists = run_substage("list_copy", _copy_rows, lists, 0)
    rabbit_order, state = run_substage("own_timer", _run_rabbit, copied_lists)
    del copied_lists
    diagnostic = run_substage("modularity", _compute_diagnostic, lists, state)
    return run_substage("composition", _compose_orders, degree_order, rabbit_order), diagnostic


def _relabel_graph(graph: Graph, order: np.ndarray) -> Graph:
    return relocate_graph(replace(graph, weights=None), Mapping.from_old_of_new(order))


def _copy_rows(rows: Rows, weight_bits: int) -> Rows:
    """Return a copy of `rows` as int64 list entries, with `weight_bits` set in each."""
    entries = np.empty(len(rows.neighbors), np.int64)
    _copy_entries(thread_count(len(entries)), rows.neighbors, weight_bits, entries)
    return Rows(rows.offsets, entries)


@team_template
def _copy_entries(team: Team, source: np.ndarray, weight_bits: int, entries: np.ndarray) -> None:
    for first, last in iter_dynamic_chunks(team, len(entries), COPY_CHUNK_SIZE):
        # Indices from 0 need no wraparound check, so the loop is vectorized.
        source_chunk, chunk = source[first:last], entries[first:last]
        for i in range(len(chunk)):
            chunk[i] = np.int64(source_chunk[i]) | weight_bits


def _get_entry_weight(entry: int) -> float:
    return float(np.int32(entry >> WEIGHT_SHIFT).view(np.float32))


def _pack_list_entry(entry: int) -> int:
    return pack_edge(get_target(entry), int(_get_entry_weight(entry)))


def _run_rabbit(lists: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Return Rabbit's order of `lists`, and its `Forest.state`."""
    visit_order, forest = build_merge_forest(Graph(*lists), _pack_list_entry)
    return number_merge_forest(visit_order, forest), forest.state


def _compute_diagnostic(lists: Rows, state: np.ndarray) -> Diagnostic:
    threads, roots = thread_count(len(state) + len(lists.neighbors)), np.empty(len(state), np.int32)
    community_count = _find_roots(threads, state, roots)
    return Diagnostic(_compute_modularity(threads, lists, state, roots), int(community_count))


@team_template
def _find_roots(team: Team, state: np.ndarray, roots: np.ndarray) -> int:
    """Write each vertex's root to `roots`. Return the number of distinct roots."""
    root_count = 0
    for first, last in iter_dynamic_chunks(team, len(state), 1024):
        for vertex in range(first, last):
            prefetch(state, ~state[min(vertex + PREFETCH_DISTANCE, last - 1)])
            roots[vertex] = find_root(state, vertex) if state[vertex] < 0 else vertex
            root_count += int(roots[vertex] == vertex)
    return reduce_sum(team, root_count)


@team_template
def _compute_modularity(team: Team, lists: Rows, state: np.ndarray, roots: np.ndarray) -> float:
    """Return the modularity of the partition `roots` of `lists`; 0 if there is no edge."""
    offsets, entries = lists
    total_weight, modularity = max(1, len(entries)), 0.0
    for first, last in iter_dynamic_chunks(team, len(roots), 256):
        internal_weight, expected_weight = 0, 0.0
        for vertex in range(first, last):
            root = roots[vertex]
            for arc in range(offsets[vertex], offsets[vertex + 1]):
                prefetch(roots, get_target(entries[min(arc + PREFETCH_DISTANCE, len(entries) - 1)]))
                is_internal = roots[get_target(entries[arc])] == root
                internal_weight += select(is_internal, int(_get_entry_weight(entries[arc])), 0)
            total_degree = float(max(0, state[vertex]) >> FLAG_BITS)
            expected_weight += total_degree * total_degree
        modularity += (internal_weight - expected_weight / total_weight) / total_weight
    return reduce_floats(team, plus, modularity)


def _compose_orders(first_order: np.ndarray, second_order: np.ndarray) -> np.ndarray:
    """Return the order that applying `first_order` and then `second_order` gives."""
    order = np.empty_like(first_order)
    _gather_vertices(thread_count(len(order)), first_order, second_order, order)
    return order


@team_template
def _gather_vertices(
    team: Team, vertices: np.ndarray, indices: np.ndarray, output: np.ndarray
) -> None:
    first, last = get_static_range(team, len(output))
    for i in range(first, last):
        output[i] = vertices[indices[i]]
