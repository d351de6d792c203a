"""Collective operations inside a team template, whose threads all run the same function.

A team is OpenMP's `parallel` region. Numba's `prange` has no barrier, no dynamic schedule and no
guarantee of concurrency, and a search with thousands of levels needs all three. Every thread must
reach each barrier, chunk loop and reduction, in the same order.

Ctrl-C, or an exception in one thread, unwinds all threads from their next barrier, chunk or
`back_off`. A loop that can run for a tenth of a second without any of these, in a team or in a
plain template, must call `check_interrupt()`; once a row or a vertex is cheap enough.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from reorderlab.runtime.intrinsics import (
    atomic_load,
    atomic_store,
    disable_inlining,
    fetch_add,
    get_pool_state,
)
from reorderlab.runtime.state import (
    BARRIER,
    CURSOR,
    GENERATION,
    NEXT_INDEX,
    SLEEPER_COUNT,
    THREAD_SLOTS,
)
from reorderlab.runtime.state import LINE_WORDS as LINE_WORDS
from reorderlab.runtime.synchronization import (
    POLL_TIMEOUT_US,
    SPIN_LIMIT,
    sleep_while,
    spin_once,
    wake_threads,
)
from reorderlab.runtime.synchronization import back_off as back_off
from reorderlab.runtime.synchronization import check_interrupt as check_interrupt


class Team(NamedTuple):
    """One thread's view of its team: its `rank` among `size` threads, and their shared `state`."""

    rank: int
    size: int
    state: np.ndarray


def barrier(team: Team) -> None:
    """Wait until every thread of `team` has arrived. Their earlier writes are then visible."""
    check_interrupt()
    if team.size == 1:
        team.state[NEXT_INDEX] = 0
        return
    state = get_pool_state()
    arrival_word = fetch_add(state, BARRIER, 1) + 1
    release_word = (arrival_word | GENERATION - 1) + 1
    if arrival_word % GENERATION < team.size:
        _wait_for_release(team.rank, team.size, release_word)
        return
    if state[NEXT_INDEX]:
        state[NEXT_INDEX] = 0
    sleeper_count = atomic_load(state, SLEEPER_COUNT)
    atomic_store(state, BARRIER, release_word)
    if sleeper_count:
        wake_threads(0, team.size)


def _wait_for_release(rank: int, size: int, release_word: int) -> None:
    """Spin, then sleep, until the word BARRIER reaches `release_word`."""
    disable_inlining()
    state, spin_count = get_pool_state(), 0
    while True:
        barrier_word = atomic_load(state, BARRIER)
        if barrier_word >= release_word:
            return
        if spin_count < SPIN_LIMIT:
            spin_count = spin_once(spin_count)
        # Once all threads have arrived, the last one may already have read SLEEPER_COUNT.
        elif barrier_word % GENERATION < size:
            fetch_add(state, SLEEPER_COUNT, 1)
            sleep_while(rank, BARRIER, barrier_word, POLL_TIMEOUT_US)
            fetch_add(state, SLEEPER_COUNT, -1)
        check_interrupt()


def claim_chunk(team: Team, chunk_size: int) -> int:
    """Claim `chunk_size` indices and return the first. Indices restart from 0 at each barrier."""
    check_interrupt()
    return fetch_add(team.state, NEXT_INDEX, chunk_size)


def iter_dynamic_chunks(team: Team, count: int, chunk_size: int) -> Iterator[tuple[int, int]]:
    """Yield this thread's ascending `(first, last)` chunks of `range(count)`, then run a barrier.

    This is OpenMP's dynamic schedule. The loop must not exit early or contain another barrier.
    """
    first = claim_chunk(team, chunk_size)
    while first < count:
        yield first, min(first + chunk_size, count)
        first = claim_chunk(team, chunk_size)
    barrier(team)


def iter_work_stealing_chunks(team: Team, count: int, chunk_size: int) -> Iterator[tuple[int, int]]:
    """Yield `(first, last)` chunks of this thread's static range, then steal from the others'.

    It starts and ends with a barrier. In a repeated loop, each thread then works mostly on the data
    in its own cache.
    """
    team.state[THREAD_SLOTS + team.rank * LINE_WORDS + CURSOR] = get_static_range(team, count)[0]
    barrier(team)
    for step in range(team.size):
        victim_rank = (team.rank + step) % team.size
        cursor, end = (
            THREAD_SLOTS + victim_rank * LINE_WORDS + CURSOR,
            _get_range_start(team, count, victim_rank + 1),
        )
        first = fetch_add(team.state, cursor, chunk_size)
        while first < end:
            yield first, min(first + chunk_size, end)
            check_interrupt()
            first = fetch_add(team.state, cursor, chunk_size)
    barrier(team)


def get_static_range(team: Team, count: int) -> tuple[int, int]:
    """Return this thread's equal part of `range(count)`, as `(first, last)`."""
    return _get_range_start(team, count, team.rank), _get_range_start(team, count, team.rank + 1)


def _get_range_start(team: Team, count: int, rank: int) -> int:
    return int(count) * rank // team.size


def _publish_value(team: Team, value: int) -> int:
    """Store `value` in this thread's slot and run a barrier. Return the index of rank 0's value."""
    # Two words alternate, since a fast thread may publish again while a slow one still reads.
    slot = THREAD_SLOTS + atomic_load(team.state, BARRIER) // GENERATION % 2
    team.state[slot + team.rank * LINE_WORDS] = value
    barrier(team)
    return slot


def scan_sum(team: Team, value: int) -> tuple[int, int]:
    """Return the sums of the integer `value` over the lower ranks and over all. It is a barrier."""
    slot = _publish_value(team, value)
    exclusive_sum = total = 0
    for rank in range(team.size):
        if rank == team.rank:
            exclusive_sum = total
        total += int(team.state[slot + rank * LINE_WORDS])
    return exclusive_sum, total


def reduce_sum(team: Team, value: int) -> int:
    """Return the sum of the integer `value` over all threads. It is a barrier."""
    return scan_sum(team, value)[1]


def reduce_min(team: Team, value: int) -> int:
    """Return the minimum of the integer `value` over all threads. It is a barrier."""
    slot = _publish_value(team, value)
    minimum = team.state[slot]
    for rank in range(1, team.size):
        minimum = min(minimum, team.state[slot + rank * LINE_WORDS])
    return int(minimum)


def reduce_max(team: Team, value: int) -> int:
    """Return the maximum of the integer `value` over all threads. It is a barrier."""
    return -reduce_min(team, -value)


def reduce_floats(team: Team, combine: Callable[[float, float], float], value: float) -> float:
    """Return every thread's `value` reduced by `combine`, in rank order. It is a barrier."""
    slot = _publish_value(team, int(np.float64(value).view(np.int64)))
    total = float(np.int64(team.state[slot]).view(np.float64))
    for rank in range(1, team.size):
        total = combine(
            total, float(np.int64(team.state[slot + rank * LINE_WORDS]).view(np.float64))
        )
    return total


def fill_array(team: Team, array: np.ndarray, value: float) -> None:
    """Set every entry of `array` to `value` in parallel, then run a barrier."""
    first, last = get_static_range(team, len(array))
    for index in range(first, last):
        array[index] = value
    barrier(team)
