"""Waiting for other threads in compiled code, and interrupting that code.

A waiting thread spins, then yields its CPU, then sleeps. Yielding to a thread of the team is the
cheapest context switch, but another busy process keeps the CPU for a whole time slice. After such a
slow yield, waiting threads sleep without yielding.

Python runs signal handlers only on request. A ticker thread therefore sets SIGNAL_CHECK_DUE
periodically, and the main thread runs the handlers when it reads that word. If a handler or a
thread raises an exception, every thread unwinds from its next `check_interrupt`.
"""

from reorderlab.runtime.intrinsics import (
    acquire_lock,
    atomic_load,
    atomic_store,
    compare_and_swap,
    disable_inlining,
    fetch_add,
    get_monotonic_ns,
    get_pool_state,
    get_thread_id,
    pause_cpu,
    raise_pending_exception,
    release_lock,
    run_signal_handlers,
    sleep_briefly,
    yield_cpu,
)
from reorderlab.runtime.state import (
    ASLEEP,
    FAILURE,
    LINE_WORDS,
    LOCK,
    MAIN_THREAD,
    MAX_THREADS,
    SIGNAL_CHECK_DUE,
    THREAD_ID,
    THREAD_SLOTS,
    YIELD_DISABLED_UNTIL,
)

# About two microseconds of pause instructions, then about a millisecond of yielding.
PAUSE_LIMIT, SPIN_LIMIT = 128, 4096
# A yield that takes longer than SLOW_YIELD_NS disables yielding for a multiple of its duration.
SLOW_YIELD_NS, YIELD_BACKOFF_FACTOR, MAX_YIELD_BACKOFF_NS = 500_000, 16, 100_000_000
# A thread that sleeps during a job polls for a signal or a failure at this interval.
POLL_TIMEOUT_US = 50_000


def check_interrupt() -> None:
    """Raise if a signal handler or another thread of the team has. It costs two cached loads."""
    state = get_pool_state()
    if atomic_load(state, SIGNAL_CHECK_DUE) | atomic_load(state, FAILURE):
        _raise_if_interrupted()


def _raise_if_interrupted() -> None:
    disable_inlining()
    if poll_signals():
        raise_pending_exception()
    state, thread_id = get_pool_state(), get_thread_id()
    if atomic_load(state, FAILURE):
        for rank in range(MAX_THREADS):
            if state[THREAD_SLOTS + rank * LINE_WORDS + THREAD_ID] == thread_id:
                raise RuntimeError("another thread of the team has failed")


def poll_signals() -> bool:
    """Run the signal handlers if a check is due. Return True if one left an exception pending."""
    state = get_pool_state()
    if not atomic_load(state, SIGNAL_CHECK_DUE) or state[MAIN_THREAD] != get_thread_id():
        return False
    atomic_store(state, SIGNAL_CHECK_DUE, 0)
    return run_signal_handlers()


def spin_once(spin_count: int) -> int:
    """Pause or yield once; return the new `spin_count`. At SPIN_LIMIT the caller should sleep."""
    if spin_count < PAUSE_LIMIT:
        pause_cpu()
        return spin_count + 1
    return spin_count + 1 if _try_yield() else SPIN_LIMIT


def _try_yield() -> bool:
    """Yield the CPU and return True, unless a recent slow yield has disabled yielding."""
    disable_inlining()
    state, start_ns = get_pool_state(), get_monotonic_ns()
    if start_ns < atomic_load(state, YIELD_DISABLED_UNTIL):
        return False
    yield_cpu()
    duration_ns = get_monotonic_ns() - start_ns
    if duration_ns > SLOW_YIELD_NS:
        state[YIELD_DISABLED_UNTIL] = (
            start_ns + duration_ns + min(duration_ns * YIELD_BACKOFF_FACTOR, MAX_YIELD_BACKOFF_NS)
        )
    return True


def back_off(spin_count: int) -> int:
    """Wait for one iteration of a polling loop. `spin_count` is 0, then the last value returned."""
    check_interrupt()
    if spin_count < SPIN_LIMIT:
        return spin_once(spin_count)
    sleep_briefly()
    return spin_count


def sleep_while(rank: int, word_index: int, value: int, timeout_us: int) -> None:
    """Sleep if the pool's word `word_index` equals `value`, until woken or for `timeout_us`.

    `rank` is the caller's. A `timeout_us` of -1 means no timeout.
    """
    disable_inlining()
    state, slot = get_pool_state(), THREAD_SLOTS + rank * LINE_WORDS
    fetch_add(state, slot + ASLEEP, 1)
    is_signalled = atomic_load(state, word_index) == value and acquire_lock(
        state[slot + LOCK], timeout_us
    )
    if not is_signalled and not compare_and_swap(state, slot + ASLEEP, 1, 0):
        acquire_lock(state[slot + LOCK], -1)


def wake_threads(first_rank: int, last_rank: int) -> None:
    """Wake the sleeping threads of `range(first_rank, last_rank)`.

    First change the word that they wait on by `fetch_add`: a plain store may become visible too
    late.
    """
    disable_inlining()
    state = get_pool_state()
    for rank in range(first_rank, last_rank):
        slot = THREAD_SLOTS + rank * LINE_WORDS
        if atomic_load(state, slot + ASLEEP) and compare_and_swap(state, slot + ASLEEP, 1, 0):
            release_lock(state[slot + LOCK])
