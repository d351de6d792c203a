"""The latency of a cache line's transfer between the cores of two threads."""

import math
import statistics

import numpy as np

from reorderlab.runtime.intrinsics import atomic_load, atomic_store, get_monotonic_ns
from reorderlab.runtime.team import LINE_WORDS, Team, back_off
from reorderlab.runtime.templates import team_template

TRANSFER_COUNT = 1000
REPEAT_COUNT = 3
MAX_PAIR_COUNT = 4
# The first round trip waits for the partner to wake, so it is not timed.
_UNTIMED_TRANSFERS = 2


def measure_latency_ns(threads: int) -> float:
    """Return the mean nanoseconds of a transfer between thread 0 and a few others of `threads`.

    Only one pair touches the line at a time, so the reading does not grow with `threads`. The
    pairs are fixed, so it changes only if the cores move.
    """
    return statistics.mean(map(_measure_pair_ns, list_partner_ranks(threads)))


def list_partner_ranks(threads: int) -> list[int]:
    """Return up to `MAX_PAIR_COUNT` evenly spaced ranks of `threads`, ending with the last."""
    steps = range(1, MAX_PAIR_COUNT + 1)
    return sorted({math.ceil((threads - 1) * step / MAX_PAIR_COUNT) for step in steps})


def _measure_pair_ns(partner_rank: int) -> float:
    lines = np.zeros((REPEAT_COUNT, 2 * LINE_WORDS), np.int64)
    totals = [_time_transfers(partner_rank + 1, line, TRANSFER_COUNT) for line in lines]
    return statistics.median(totals) / TRANSFER_COUNT


@team_template
def _time_transfers(team: Team, line: np.ndarray, transfer_count: int) -> int:
    """Return the nanoseconds of `transfer_count` transfers between the first and last thread.

    They increment a counter in `line` alternately, so each step waits for the other's store.
    """
    if 0 < team.rank < team.size - 1:
        return 0
    start_ns, last_count = 0, _UNTIMED_TRANSFERS + transfer_count
    for count in range(min(team.rank, 1), last_count + 1, min(team.size, 2)):
        spins = 0
        while atomic_load(line, LINE_WORDS) != count:
            spins = back_off(spins)
        if count == _UNTIMED_TRANSFERS:
            start_ns = get_monotonic_ns()
        atomic_store(line, LINE_WORDS, count + 1)
    return get_monotonic_ns() - start_ns
