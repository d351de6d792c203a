"""The bucket queue of delta-stepping: a radix heap for each thread.

The buckets near a heap's `BASE` have a slot each. Farther ones share a slot for each bit in which
they may first differ from it, so a huge weight needs neither more slots nor wider buckets. A slot
is a linked list of blocks from a shared pool.

Ahuja, Mehlhorn, Orlin and Tarjan, "Faster Algorithms for the Shortest Path Problem", JACM 1990.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from reorderlab.runtime.intrinsics import fetch_add
from reorderlab.runtime.primitives import get_bit_length

BLOCK_SIZE = 32
NEAR_BITS = 10
NEAR_SLOTS = 1 << NEAR_BITS
SLOT_COUNT = NEAR_SLOTS + 64
NO_BUCKET = 2**62
# A heap is a table with a row for each slot, which has these columns.
SIZE, HEAD_BLOCK, MIN_BUCKET = 0, 1, 2
# The row after them has these. All slots before FIRST_SLOT are empty.
HEADER = SLOT_COUNT
FIRST_SLOT, FREE_BLOCK, BASE = 0, 1, 2


class Buckets(NamedTuple):
    """The heaps of all threads, and their pool of blocks."""

    inverse_delta: float
    heaps: np.ndarray
    vertices: np.ndarray
    distances: np.ndarray
    """Each entry's distance at the time of its insertion."""
    next_blocks: np.ndarray
    """Block 0 ends a list."""
    requested_blocks: np.ndarray
    """A counter. If it exceeds `len(next_blocks)`, insertions were dropped."""


def create_buckets(threads: int, delta: float, capacity: int, dtype: DTypeLike) -> Buckets:
    """Return empty buckets of width `delta` for at least `capacity` distances of `dtype`."""
    block_count = capacity // BLOCK_SIZE + threads * SLOT_COUNT
    return Buckets(
        inverse_delta=1 / delta,
        # The padding rows keep the threads' heaps on different cache lines.
        heaps=np.zeros((threads, SLOT_COUNT + 8, 3), np.int64),
        vertices=np.empty((block_count, BLOCK_SIZE), np.int32),
        distances=np.empty((block_count, BLOCK_SIZE), dtype),
        next_blocks=np.empty(block_count, np.int32),
        requested_blocks=np.ones(1, int),
    )


def insert_vertex(buckets: Buckets, heap: np.ndarray, vertex: int, distance: Any) -> None:
    """Add `vertex` to the bucket of `distance` in `heap`, unless the pool is exhausted."""
    bucket = int(min(distance * buckets.inverse_delta, NO_BUCKET / 2))
    slot, far_bits = bucket & (NEAR_SLOTS - 1), (bucket ^ heap[HEADER, BASE]) >> NEAR_BITS
    if far_bits:
        slot = NEAR_SLOTS + get_bit_length(far_bits)
    size = heap[slot, SIZE]
    if not size & (BLOCK_SIZE - 1) and not _add_block(buckets, heap, slot):
        return
    block, index = heap[slot, HEAD_BLOCK], size & (BLOCK_SIZE - 1)
    buckets.vertices[block, index], buckets.distances[block, index] = vertex, distance
    heap[slot, SIZE], heap[slot, MIN_BUCKET] = size + 1, min(heap[slot, MIN_BUCKET], bucket)


def _add_block(buckets: Buckets, heap: np.ndarray, slot: int) -> bool:
    """Prepend an empty block to `slot`. Return False if the pool is exhausted."""
    block = heap[HEADER, FREE_BLOCK]
    if block:
        heap[HEADER, FREE_BLOCK] = buckets.next_blocks[block]
    else:
        block = fetch_add(buckets.requested_blocks, 0, 1)
        if block >= len(buckets.next_blocks):
            return False
    if not heap[slot, SIZE]:
        heap[slot, MIN_BUCKET] = NO_BUCKET
        heap[HEADER, FIRST_SLOT] = min(heap[HEADER, FIRST_SLOT], slot)
    buckets.next_blocks[block], heap[slot, HEAD_BLOCK] = heap[slot, HEAD_BLOCK], block
    return True


def peek_min_bucket(heap: np.ndarray) -> tuple[int, int]:
    """Return the lowest non-empty bucket of `heap`, or NO_BUCKET, and a bound on its size."""
    for slot in range(heap[HEADER, FIRST_SLOT], SLOT_COUNT):
        if heap[slot, SIZE]:
            heap[HEADER, FIRST_SLOT] = slot
            return heap[slot, MIN_BUCKET], heap[slot, SIZE]
    heap[HEADER, FIRST_SLOT] = SLOT_COUNT
    return NO_BUCKET, 0


def pop_block(buckets: Buckets, heap: np.ndarray) -> tuple[int, int]:
    """Remove a block of the bucket that `peek_min_bucket` has just returned.

    Returns `(block, entry_count)`. The entries are valid until the next insertion into `heap`.
    """
    slot = heap[HEADER, FIRST_SLOT]
    if slot >= NEAR_SLOTS:
        heap[HEADER, BASE] = heap[slot, MIN_BUCKET]
        while heap[slot, SIZE]:
            block, count = _release_head_block(buckets, heap, slot)
            # `insert_vertex` may reuse this block, but never writes ahead of this loop.
            for i in range(count):
                vertex, distance = buckets.vertices[block, i], buckets.distances[block, i]
                insert_vertex(buckets, heap, vertex, distance)
        slot = heap[HEADER, BASE] & (NEAR_SLOTS - 1)
    return _release_head_block(buckets, heap, slot) if heap[slot, SIZE] else (0, 0)


def _release_head_block(buckets: Buckets, heap: np.ndarray, slot: int) -> tuple[int, int]:
    """Move the first block of `slot` to the free list, and return `(block, entry_count)`."""
    block, count = heap[slot, HEAD_BLOCK], (heap[slot, SIZE] - 1) % BLOCK_SIZE + 1
    heap[slot, SIZE], heap[slot, HEAD_BLOCK] = heap[slot, SIZE] - count, buckets.next_blocks[block]
    buckets.next_blocks[block], heap[HEADER, FREE_BLOCK] = heap[HEADER, FREE_BLOCK], block
    return block, count
