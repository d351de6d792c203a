"""Scheduling the levels of a level-synchronous search.

A level with few arcs takes less time than its barriers. So each level has an *active team*: all
threads, or thread 0 alone while the others wait in `schedule_level`. Every thread runs:

    scheduler = calibrate_scheduler(team, scheduler)
    active_team, level = schedule_level(team, team, scheduler, first_level)
    while not level.is_done:
        for first, last in iter_level_chunks(active_team, 0, level.size):
            ...
        active_team, level = schedule_level(team, active_team, scheduler, next_level)

The loop's body must contain a barrier of `active_team`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from reorderlab.runtime import pool
from reorderlab.runtime.intrinsics import get_monotonic_ns
from reorderlab.runtime.state import create_serial_state
from reorderlab.runtime.team import Team, barrier, claim_chunk, get_static_range, reduce_min

# Enough rows to overlap their cache misses.
CHUNK_ROWS = 64
MAX_STATIC_ROWS_PER_THREAD = 4096
PROBE_COUNT, BARRIERS_PER_PROBE = 3, 8
# A barrier under one shared cache takes less than the first; the second bounds a preempted probe.
FAST_BARRIER_NS, MAX_BARRIER_NS = 130, 2000


class Level(NamedTuple):
    """All that a waiting thread needs to rejoin a search."""

    number: int
    size: int
    """The vertex count of the frontier."""
    arc_count: int
    """The arcs that the level may visit."""
    progress: int
    """A running total over the earlier levels, whose meaning the kernel defines."""
    is_done: bool


class LevelScheduler(NamedTuple):
    min_parallel_arcs: int
    """Thread 0 runs a level with fewer arcs alone."""
    arcs_per_ns: int
    """What each nanosecond of a barrier beyond FAST_BARRIER_NS adds to `min_parallel_arcs`."""
    serial_state: np.ndarray
    broadcast_buffer: np.ndarray


def create_scheduler(threads: int) -> LevelScheduler:
    # A barrier costs more with each thread, but far less than starting a job.
    min_parallel_arcs = 1 + (threads - 1) * pool.WORK_PER_THREAD // 16
    buffer = np.empty(len(Level._fields), np.int64)
    arcs_per_ns = pool.WORK_PER_THREAD // 64
    return LevelScheduler(min_parallel_arcs, arcs_per_ns, create_serial_state(), buffer)


def calibrate_scheduler(team: Team, scheduler: LevelScheduler) -> LevelScheduler:
    """Return `scheduler` with a limit for the present latency between the cores of `team`.

    Cores that share no cache pay that latency at every barrier and for every line that both write.
    """
    barrier_ns = MAX_BARRIER_NS
    for _ in range(PROBE_COUNT):
        start_ns = get_monotonic_ns()
        for _ in range(BARRIERS_PER_PROBE):
            barrier(team)
        barrier_ns = min(barrier_ns, (get_monotonic_ns() - start_ns) // BARRIERS_PER_PROBE)
    min_arcs, arcs_per_ns, serial_state, buffer = scheduler
    min_arcs += arcs_per_ns * max(0, reduce_min(team, barrier_ns) - FAST_BARRIER_NS)
    return LevelScheduler(min_arcs, arcs_per_ns, serial_state, buffer)


def schedule_level(
    team: Team, active_team: Team, scheduler: LevelScheduler, next_level: Level
) -> tuple[Team, Level]:
    """Return the next level that the calling thread works on, and that level's active team.

    `active_team` ran the previous level. If `next_level` is small, only thread 0 returns; the
    others return when it reaches a large level or the end, with that level.
    """
    number, size, arc_count, progress, is_done = next_level
    level = _create_level(number, size, arc_count, progress, is_done)
    is_serial = arc_count < scheduler.min_parallel_arcs and not is_done
    if is_serial and team.rank == 0:
        return Team(0, 1, scheduler.serial_state), level
    if is_serial or active_team.size < team.size:
        level = _broadcast_level(team, scheduler.broadcast_buffer, level)
    return team, level


def _broadcast_level(team: Team, buffer: np.ndarray, level: Level) -> Level:
    """Wait for thread 0, and return its `level`."""
    if team.rank == 0:
        buffer[0], buffer[1], buffer[2], buffer[3], buffer[4] = level
    barrier(team)
    return _create_level(buffer[0], buffer[1], buffer[2], buffer[3], buffer[4])


def _create_level(number: Any, size: Any, arc_count: Any, progress: Any, is_done: Any) -> Level:
    """Return a `Level` of 64-bit integers: Numba cannot unify named tuples of different widths."""
    return Level(
        int(np.int64(number)),
        int(np.int64(size)),
        int(np.int64(arc_count)),
        int(np.int64(progress)),
        bool(is_done),
    )


def iter_level_chunks(active_team: Team, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield this thread's `(first, last)` chunks of `range(start, end)`. A barrier must follow.

    A small frontier is scheduled statically, so each thread gets the vertices that it discovered
    and still has in its cache. A large one is scheduled dynamically, to balance its hubs.
    """
    first, last = get_static_range(active_team, end - start)
    is_static = end - start <= MAX_STATIC_ROWS_PER_THREAD * active_team.size
    if not is_static:
        first, last = claim_chunk(active_team, CHUNK_ROWS), end - start
    while first < last:
        yield start + first, start + min(last, first + CHUNK_ROWS)
        first = first + CHUNK_ROWS if is_static else claim_chunk(active_team, CHUNK_ROWS)
