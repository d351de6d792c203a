"""Machine operations for templates.

The bodies here define their meaning, and are what the generic kernel runs, on one thread. The
compiler replaces each by the function of the same name in `native.py` or `native_threads.py`.
"""

from typing import Any

import numpy as np

from reorderlab.runtime import state

LANES = 16


def atomic_load(array: np.ndarray, index: int) -> Any:
    """Return `array[index]`, with acquire ordering."""
    return array[index]


def atomic_store(array: np.ndarray, index: int, value: Any) -> None:
    """Set `array[index]` to `value`, with release ordering."""
    array[index] = value


def compare_and_swap(array: np.ndarray, index: int, expected: Any, desired: Any) -> bool:
    """Atomically set `array[index]` to `desired` if it equals `expected`; return True if so."""
    if array[index] != expected:
        return False
    array[index] = desired
    return True


def fetch_add(array: np.ndarray, index: int, amount: int) -> int:
    """Atomically add `amount` to the integer `array[index]`, and return its previous value."""
    previous = int(array[index])
    array[index] += amount
    return previous


def prefetch(array: np.ndarray, index: int | tuple[int, int]) -> None:
    """Start loading the entry or row `array[index]` into the cache. `index` may be out of range."""


def prefetch_for_write(array: np.ndarray, index: int) -> None:
    """Prefetch `array[index]` in exclusive state, which an atomic operation on it requires."""


def prefetch_once(array: np.ndarray, index: int | np.int64) -> None:
    """Prefetch `array[index]` for a single use, so that it displaces little from the cache."""


def disable_unrolling() -> None:
    """Prevent unrolling of the enclosing loop, which adds mispredicted branches to short rows."""


def pause_cpu() -> None:
    """Hint to the CPU that the enclosing loop is a spin-wait."""


def disable_inlining() -> None:
    """Prevent inlining of the enclosing function, to keep a cold path out of a hot loop."""


def yield_cpu() -> None:
    """Let the scheduler run another thread on this CPU."""


def sleep_briefly() -> None:
    """Sleep for the shortest interval that the operating system supports."""


def get_monotonic_ns() -> int:
    """Return the monotonic clock in nanoseconds. The generic kernel never waits, and gets 0."""
    return 0


def get_thread_id() -> int:
    """Return `threading.get_ident()`. The generic kernel belongs to no team, and gets -1."""
    return -1


def get_pool_state() -> np.ndarray:
    """Return the state array that all threads of the pool share."""
    return state.POOL_STATE


def run_signal_handlers() -> bool:
    """Run Python's pending signal handlers, and return True if one raised an exception.

    The interpreter runs them automatically, so the generic kernel has nothing to do.
    """
    return False


def raise_pending_exception() -> None:
    """Raise the exception that `run_signal_handlers` has left pending."""


def select[T](condition: bool | np.bool_, if_true: T, if_false: T) -> T:
    """Return `if_true if condition else if_false` without a branch that could be mispredicted."""
    return if_true if condition else if_false


def count_trailing_zeros(word: int) -> int:
    """Return the index of the lowest set bit of the non-zero `word`."""
    return (int(word) & -int(word)).bit_length() - 1


def copy_lanes(
    source: np.ndarray, first: int, last: int, target: np.ndarray, target_index: int
) -> None:
    """Copy at most LANES entries of `source[first:last]` to `target`, from `target_index` on.

    All LANES entries from `target_index` may be overwritten.
    """
    block = source[first:last][:LANES]
    target[target_index : target_index + len(block)] = block


def count_smaller(keys: np.ndarray, length: int, start: int, counts: np.ndarray) -> None:
    """Set `counts[i]` to the rank of `keys[i]` in `keys[:length]`, for LANES `i` from `start`."""
    block = keys[start : start + LANES]
    counts[start : start + LANES] = (keys[:length, None] < block).sum(axis=0)


def acquire_lock(address: int, timeout_us: int) -> bool:
    """Acquire the `PyThread` lock at `address` without the GIL; return False after `timeout_us`."""
    raise NotImplementedError("only compiled code runs on more than one thread")


def release_lock(address: int) -> None:
    """Release the `PyThread` lock at `address`."""
    raise NotImplementedError("only compiled code runs on more than one thread")


def run_job(function: int, frame: int, rank: int) -> None:
    """Call `function(frame, rank)`, a job that `native_threads.launch_job` has packed."""
    raise NotImplementedError("only compiled code runs on more than one thread")
