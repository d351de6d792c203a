"""The candidate's step 4: give each community a block of consecutive ids, and order each block.

Blocks go by descending size, with isolated vertices last. A block of up to MAX_UNORDERED_SIZE
members keeps id order. One of up to `max_gorder_size` gets Gorder, and a larger one a
breadth-first order.
"""

from typing import NamedTuple

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.graph.gather import allocate_gather_buffers
from reorderlab.orderings.candidate.block import Block
from reorderlab.orderings.candidate.breadth_first import (
    Search,
    allocate_searches,
    apply_bfs_order,
    get_thread_search,
)
from reorderlab.orderings.candidate.gorder import (
    Subgraph,
    allocate_subgraphs,
    apply_gorder,
    get_thread_subgraph,
)
from reorderlab.orderings.candidate.partition import Partition
from reorderlab.orderings.degrees import find_max_degree
from reorderlab.runtime.loops import prefetch_row_operands
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.primitives import allocate_per_thread, compute_prefix_sums, sort_by_key
from reorderlab.runtime.state import create_serial_state
from reorderlab.runtime.team import Team, get_static_range, iter_dynamic_chunks, reduce_max
from reorderlab.runtime.templates import team_template

MAX_UNORDERED_SIZE = 3
PREFETCHED_ROW_COUNT = 64
# Up to this block size, the square of the size is a small enough bound on the arcs.
MAX_UNCOUNTED_SIZE = 256


def build_layout(
    graph: Graph,
    partition: Partition,
    *,
    sort_by_size: bool,
    window_size: int,
    max_gorder_size: int,
) -> np.ndarray:
    """Return the order for `partition`. Without `sort_by_size`, blocks go by community id."""
    threads = thread_count(graph.vertices + graph.arcs)
    keys = np.empty(partition.community_count, np.int32)
    max_size = _compute_sort_keys(threads, graph.offsets, partition, int(sort_by_size), keys)
    sorted_communities, _ = sort_by_key(keys, max_size * sort_by_size + 1)
    order, positions = np.empty(graph.vertices, np.int32), np.empty(graph.vertices, np.int32)
    layout = Layout(order, positions, np.empty(len(keys) + 1, np.int32))
    layout.bounds[0] = 0
    _fill_blocks(threads, partition, sorted_communities, layout)
    subgraph_size = min(max_size, max_gorder_size)
    subgraph_arcs = _bound_subgraph_arcs(threads, graph.offsets, partition, subgraph_size)
    _reorder_blocks(
        threads,
        graph.out_rows,
        layout,
        window_size,
        max(max_gorder_size, MAX_UNORDERED_SIZE),
        allocate_subgraphs(threads, subgraph_size, subgraph_arcs),
        allocate_searches(threads, max_size),
        allocate_per_thread(threads, len(create_serial_state()), np.int64),
        *allocate_gather_buffers(threads, find_max_degree(graph)),
    )
    return order


class Layout(NamedTuple):
    order: np.ndarray
    positions: np.ndarray
    """By vertex: its index in `order` before the blocks are reordered."""
    bounds: np.ndarray
    """Block i is `order[bounds[i]:bounds[i + 1]]`."""


@team_template
def _compute_sort_keys(
    team: Team, offsets: np.ndarray, partition: Partition, size_weight: int, keys: np.ndarray
) -> int:
    """Fill `keys`, ignoring sizes if `size_weight` is 0. Return the maximum community size."""
    members, starts, _ = partition
    first, last = get_static_range(team, len(keys))
    max_size = 0
    for community in range(first, last):
        max_size = max(max_size, starts[community + 1] - starts[community])
    max_size = reduce_max(team, max_size)
    for community in range(first, last):
        size, member = starts[community + 1] - starts[community], members[starts[community]]
        is_isolated = size == 1 and offsets[member] == offsets[member + 1]
        keys[community] = max_size * size_weight + (1 if is_isolated else -size * size_weight)
    return max_size


@team_template
def _fill_blocks(
    team: Team, partition: Partition, sorted_communities: np.ndarray, layout: Layout
) -> None:
    """Fill `layout` with the members of `sorted_communities`, each block in id order."""
    (members, starts, _), (order, positions, bounds) = partition, layout
    first, last = get_static_range(team, len(sorted_communities))
    for index in range(first, last):
        community = sorted_communities[index]
        bounds[index + 1] = starts[community + 1] - starts[community]
    compute_prefix_sums(team, bounds[1:])
    for first, last in iter_dynamic_chunks(team, len(order), 8192):
        index = _find_block(bounds, first)
        for position in range(first, last):
            index += int(position == bounds[index + 1])
            member = members[starts[sorted_communities[index]] + position - bounds[index]]
            order[position], positions[member] = member, position


@team_template
def _bound_subgraph_arcs(
    team: Team, offsets: np.ndarray, partition: Partition, max_size: int
) -> int:
    """Return an upper bound on the arcs inside any community of up to `max_size` members."""
    members, starts, _ = partition
    max_arcs = MAX_UNCOUNTED_SIZE * MAX_UNCOUNTED_SIZE
    first, last = get_static_range(team, len(starts) - 1)
    for community in range(first, last):
        size, total_degree = int(starts[community + 1] - starts[community]), 0
        if MAX_UNCOUNTED_SIZE < size <= max_size:
            for member in members[starts[community] : starts[community + 1]]:
                total_degree += int(offsets[member + 1] - offsets[member])
            max_arcs = max(max_arcs, min(total_degree, size * size))
    return reduce_max(team, max_arcs)


@team_template
def _reorder_blocks(
    team: Team,
    graph: Rows,
    layout: Layout,
    window_size: int,
    max_gorder_size: int,
    subgraphs: Subgraph,
    searches: Search,
    serial_states: np.ndarray,
    all_keys: np.ndarray,
    all_bounds: np.ndarray,
) -> None:
    """Reorder each block of `layout` in place."""
    order, positions, bounds = layout
    keys, key_bounds = all_keys[team.rank], all_bounds[team.rank]

    # All threads search each block that is too large for one thread to balance the load.
    max_serial_size = max(max_gorder_size, len(order) // (2 * team.size))
    position = 0
    while position < len(order):
        index = _find_block(bounds, position)
        start, end = int(bounds[index]), int(bounds[index + 1])
        if end - start > max_serial_size:
            block = Block(order[start:end], start, positions, graph, keys, key_bounds)
            apply_bfs_order(team, block, get_thread_search(searches, 0, team.rank))
        position = max(end, position + max_serial_size)

    # Each other block goes to the thread whose chunk contains its start.
    serial_team = Team(0, 1, serial_states[team.rank])
    subgraph = get_thread_subgraph(team, subgraphs)
    chunk_size = min(4096, 1 + len(order) // (64 * team.size))
    for first, last in iter_dynamic_chunks(team, len(order), chunk_size):
        index, prefetched = _find_block(bounds, first), first
        index += int(bounds[index] < first)
        while bounds[index] < last:
            start, end = int(bounds[index]), int(bounds[index + 1])
            block = Block(order[start:end], start, positions, graph, keys, key_bounds)
            if MAX_UNORDERED_SIZE < end - start <= max_gorder_size:
                prefetched = _prefetch_blocks(graph, layout, max(prefetched, start), end, last)
                apply_gorder(block, window_size, subgraph)
            elif max_gorder_size < end - start <= max_serial_size:
                search = get_thread_search(searches, team.rank, team.rank)
                apply_bfs_order(serial_team, block, search)
            index += 1


def _find_block(bounds: np.ndarray, position: int) -> int:
    """Return the index of the block that contains `position`, by binary search."""
    low, high = 0, len(bounds) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if bounds[middle] <= position else (low, middle)
    return low


def _prefetch_blocks(graph: Rows, layout: Layout, first: int, block_end: int, limit: int) -> int:
    """Prefetch rows from position `first`, if that is before `block_end`. Return the new `first`.

    This runs past `block_end`, up to `limit`: a small block has too few cache misses to overlap.
    """
    if first >= block_end:
        return first
    last = min(first + PREFETCHED_ROW_COUNT, limit)
    prefetch_row_operands(
        layout.order, first, last, graph.offsets, graph.neighbors, layout.positions
    )
    return last
