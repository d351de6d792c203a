"""Breadth-first order inside a block, identical to that of a serial search on any thread count.

While the queue is long, the team expands all of it at once, so that one very large community keeps
every thread busy. A member's parent is then the lowest queue position that is adjacent to it.
"""

from typing import NamedTuple

import numpy as np

from reorderlab.graph.gather import BATCH_ARCS
from reorderlab.orderings.candidate.block import Block, contains_index, gather_positions
from reorderlab.runtime.intrinsics import disable_unrolling, prefetch_for_write, select
from reorderlab.runtime.loops import push_term
from reorderlab.runtime.operators import minimum
from reorderlab.runtime.primitives import allocate_per_thread, compute_prefix_sums
from reorderlab.runtime.team import (
    Team,
    barrier,
    check_interrupt,
    fill_array,
    get_static_range,
    iter_dynamic_chunks,
    reduce_max,
    scan_sum,
)

VISITED, UNVISITED = -1, 2**31 - 1
CHUNK_SIZE = 64
# With fewer rows for each thread, the barriers cost more than the parallelism saves.
MIN_ROWS_PER_THREAD = 256
# Columns of `Search.claims`.
MEMBER, PARENT_POSITION = 0, 1


def apply_bfs_order(team: Team, block: Block, search: Search) -> None:
    """Reorder `block.members` in place: breadth first from the root, then the unvisited by id."""
    fill_array(team, search.parent_positions[: len(block.members)], UNVISITED)
    root, head, tail = _find_root(team, block), 0, 1
    min_parallel_rows = MIN_ROWS_PER_THREAD * team.size if team.size > 1 else len(block.members)
    if team.rank == 0:
        search.queue[0], search.parent_positions[root] = block.members[root], VISITED
    while head < tail:
        if tail - head >= min_parallel_rows:
            head, tail = tail, _expand_in_parallel(team, block, search, root, head, tail)
            continue
        while team.rank == 0 and 0 < tail - head < min_parallel_rows:
            head, tail = _expand_serially(block, search, root, head, tail)
        head, tail = reduce_max(team, head), reduce_max(team, tail)
    _write_members(team, block, search, tail)


class Search(NamedTuple):
    queue: np.ndarray
    """Vertices, in order of discovery."""
    parent_positions: np.ndarray
    """By member: UNVISITED, VISITED, or the lowest position in `queue` that has claimed it."""
    chunk_counts: np.ndarray
    """By chunk of the queue: how many members it discovered."""
    claims: np.ndarray
    """This thread's (MEMBER, PARENT_POSITION) rows. A lower parent position invalidates a row."""


def _find_root(team: Team, block: Block) -> int:
    """Return the index of the first member of maximum degree in the entire graph."""
    offsets, size, max_key = block.graph.offsets, len(block.members), 0
    first, last = get_static_range(team, size)
    for index in range(first, last):
        degree = offsets[block.members[index] + 1] - offsets[block.members[index]]
        max_key = max(max_key, int(degree) * size + size - 1 - index)
    return size - 1 - reduce_max(team, max_key) % size


def _expand_serially(
    block: Block, search: Search, root: int, head: int, tail: int
) -> tuple[int, int]:
    """Expand one batch from the head of the queue. Return the new `(head, tail)`."""
    check_interrupt()
    row_count = gather_positions(block, search.queue[head:tail])
    previous_tail = tail
    for arc in range(block.bounds[row_count]):
        search.queue[tail] = member = _get_neighbor_index(block, arc, root)
        tail += int(search.parent_positions[member] == UNVISITED)
        search.parent_positions[member] = VISITED
    for position in range(previous_tail, tail):
        search.queue[position] = block.members[search.queue[position]]
    return head + row_count, tail


def _expand_in_parallel(
    team: Team, block: Block, search: Search, root: int, head: int, tail: int
) -> int:
    """Expand all of `search.queue[head:tail]`. Return the new tail."""
    claims, chunk_counts, claim_count = search.claims, search.chunk_counts, 0
    # A thread's chunks have ascending positions, so it claims no member twice.
    for first, last in iter_dynamic_chunks(team, tail - head, CHUNK_SIZE):
        chunk_counts[first // CHUNK_SIZE + 1], position = 0, head + first
        while position < head + last:
            row_count = gather_positions(block, search.queue[position : head + last])
            claim_count = _claim_neighbors(block, search, root, position, row_count, claim_count)
            position += row_count

    valid_count = 0
    for i in range(claim_count):
        member, parent_position = claims[i, MEMBER], claims[i, PARENT_POSITION]
        claims[valid_count, MEMBER], claims[valid_count, PARENT_POSITION] = member, parent_position
        is_valid = int(search.parent_positions[member] == parent_position)
        chunk_counts[(parent_position - head) // CHUNK_SIZE + 1] += is_valid
        valid_count += is_valid
    barrier(team)
    total_count = compute_prefix_sums(team, chunk_counts[1 : (tail - head - 1) // CHUNK_SIZE + 2])

    previous_chunk = position = -1
    for i in range(valid_count):
        chunk = (claims[i, PARENT_POSITION] - head) // CHUNK_SIZE
        position = select(chunk == previous_chunk, position + 1, tail + chunk_counts[chunk])
        search.queue[position], previous_chunk = block.members[claims[i, MEMBER]], chunk
    barrier(team)
    return tail + total_count


def _claim_neighbors(
    block: Block, search: Search, root: int, position: int, row_count: int, claim_count: int
) -> int:
    """Claim the neighbours of the rows gathered from `position`. Return the new `claim_count`."""
    claims, parent_positions, end = search.claims, search.parent_positions, claim_count
    for row in range(row_count):
        for arc in range(block.bounds[row], block.bounds[row + 1]):
            disable_unrolling()
            member = _get_neighbor_index(block, arc, root)
            claims[end, MEMBER], claims[end, PARENT_POSITION] = member, position + row
            end += int(parent_positions[member] > position + row)
    for i in range(claim_count, end):
        prefetch_for_write(parent_positions, claims[i, MEMBER])
    for i in range(claim_count, end):
        member, parent_position = claims[i, MEMBER], claims[i, PARENT_POSITION]
        claims[claim_count, MEMBER], claims[claim_count, PARENT_POSITION] = member, parent_position
        claim_count += int(push_term(minimum, parent_positions, member, parent_position))
    return claim_count


def _get_neighbor_index(block: Block, arc: int, root: int) -> int:
    """Return the member that the gathered `arc` leads to; for a non-member, the visited `root`."""
    index = block.keys[arc] - block.start
    return select(contains_index(block, index), index, root)


def _write_members(team: Team, block: Block, search: Search, tail: int) -> None:
    """Append the unvisited members to the queue, and copy the queue to `block.members`."""
    first, last = get_static_range(team, len(block.members))
    unvisited_count = 0
    for index in range(first, last):
        unvisited_count += int(search.parent_positions[index] == UNVISITED)
    tail += scan_sum(team, unvisited_count)[0]
    for index in range(first, last):
        if search.parent_positions[index] == UNVISITED:
            search.queue[tail] = block.members[index]
            tail += 1
    barrier(team)
    for index in range(first, last):
        block.members[index] = search.queue[index]
    barrier(team)


def allocate_searches(threads: int, max_size: int) -> Search:
    """Return arrays with a row for each thread, for blocks of up to `max_size` members."""
    return Search(
        allocate_per_thread(threads, max_size + 1, np.int32),
        allocate_per_thread(threads, max_size, np.int32),
        allocate_per_thread(threads, max_size // CHUNK_SIZE + 2, np.int32),
        allocate_per_thread(threads, (2 * max_size + BATCH_ARCS, 2), np.int32),
    )


def get_thread_search(searches: Search, primary_rank: int, rank: int) -> Search:
    """Return the claims of thread `rank`, with the other arrays of thread `primary_rank`."""
    queue, parent_positions, chunk_counts, claims = searches
    return Search(
        queue[primary_rank],
        parent_positions[primary_rank],
        chunk_counts[primary_rank],
        claims[rank],
    )
