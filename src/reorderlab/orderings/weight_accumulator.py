"""A per-thread hash table that sums edge weights by target community, for one vertex at a time.

The table is sized for the current vertex, so it stays in the L1 cache, and many threads use little
more memory than a few.
"""

from typing import NamedTuple

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph
from reorderlab.runtime.intrinsics import disable_unrolling
from reorderlab.runtime.primitives import allocate_per_thread, get_bit_length
from reorderlab.runtime.team import Team

TARGET_BITS = 31
TARGET_MASK = 2**TARGET_BITS - 1
MIN_SLOT_BITS = 12
FIBONACCI_MULTIPLIER = 0x9E3779B1


def pack_edge(target: int, weight: int) -> int:
    """Return one int64 that holds `weight` and `target`, a vertex or community."""
    return int(target) | int(weight) << TARGET_BITS


def get_target(packed_edge: int) -> int:
    return packed_edge & TARGET_MASK


def get_weight(packed_edge: int) -> int:
    return packed_edge >> TARGET_BITS


class Accumulator(NamedTuple):
    slots: np.ndarray
    """A packed edge, or 0 for an empty slot."""
    used_slots: np.ndarray
    """The indices of the occupied slots, in insertion order. `add_edge` returns their count."""
    slot_bits: int
    multiplier: int
    """A target hashes to the top `slot_bits` of its 32-bit product with this."""


class AccumulatorBuffers(NamedTuple):
    """The arrays of `Accumulator`, with a row for each thread."""

    slots: np.ndarray
    used_slots: np.ndarray


def validate_edge_count(graph: Graph) -> None:
    """Raise InputError if a sum of edge weights in `graph` could overflow a packed edge."""
    if graph.edges >= 2**31:
        raise InputError(f"community orderings need fewer than 2^31 edges, got {graph.edges}")


def allocate_accumulators(
    threads: int, target_count: int, max_edge_count: int
) -> AccumulatorBuffers:
    """Return buffers for sums of up to `max_edge_count` edges, to `target_count` targets."""
    slot_count = min(target_count + 1, 1 << _get_slot_bits(max_edge_count))
    return AccumulatorBuffers(
        allocate_per_thread(threads, slot_count, np.int64),
        allocate_per_thread(threads, min(target_count, max_edge_count) + 1, np.int32),
    )


def _get_slot_bits(edge_count: int) -> int:
    """Return log2 of the size of a hash table that `edge_count` edges fill at most halfway."""
    return MIN_SLOT_BITS if edge_count < 1 << MIN_SLOT_BITS - 1 else get_bit_length(edge_count) + 1


def get_thread_accumulator(
    team: Team, buffers: AccumulatorBuffers, target_count: int
) -> Accumulator:
    """Return this thread's accumulator, from which `fit_accumulator` takes a part to use."""
    bits = get_bit_length(target_count)
    slots, used_slots = buffers.slots[team.rank], buffers.used_slots[team.rank]
    return Accumulator(slots, used_slots, bits, 1 << 32 - bits)


def fit_accumulator(accumulator: Accumulator, edge_count: int) -> Accumulator:
    """Return the part of the empty `accumulator` to use for `edge_count` edges."""
    bits = _get_slot_bits(edge_count)
    if bits >= accumulator.slot_bits:
        return accumulator
    return Accumulator(accumulator.slots, accumulator.used_slots, bits, FIBONACCI_MULTIPLIER)


def add_edge(accumulator: Accumulator, used_count: int, packed_edge: int) -> int:
    """Add the weight of `packed_edge` to its target's total. Return the updated `used_count`."""
    disable_unrolling()
    slots, slot_bits = accumulator.slots, accumulator.slot_bits
    slot = (get_target(packed_edge) * accumulator.multiplier & 2**32 - 1) >> 32 - slot_bits
    # "Occupied" and "by another target" are one branch, because only the pair is predictable.
    while min(slots[slot], get_target(slots[slot] ^ packed_edge)) > 0:
        slot = slot + 1 & (1 << slot_bits) - 1
    previous_total = slots[slot]
    slots[slot] = (previous_total & ~TARGET_MASK) + packed_edge
    accumulator.used_slots[used_count] = slot
    return used_count + int(previous_total == 0)


def pop_edge(accumulator: Accumulator, index: int) -> int:
    """Remove and return the total of the target that was inserted at `index`, as a packed edge."""
    disable_unrolling()
    packed_edge = accumulator.slots[accumulator.used_slots[index]]
    accumulator.slots[accumulator.used_slots[index]] = 0
    return packed_edge
