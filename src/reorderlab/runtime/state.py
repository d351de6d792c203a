"""The layout of a team's shared state: an int64 array, padded to prevent false sharing."""

import numpy as np

MAX_THREADS = 1024
# Two cache lines, which CPUs fetch as a pair.
LINE_WORDS = 16

# The word BARRIER is the arrivals at the current barrier, plus GENERATION for each one passed.
BARRIER, SLEEPER_COUNT = 0, 1
GENERATION = 2 * MAX_THREADS
FAILURE, LAST_FAILURE, SIGNAL_CHECK_DUE, MAIN_THREAD, YIELD_DISABLED_UNTIL = range(
    LINE_WORDS, LINE_WORDS + 5
)
# The first index of a dynamic loop that no thread has claimed.
NEXT_INDEX = 2 * LINE_WORDS
# The slot of a thread starts at THREAD_SLOTS + rank * LINE_WORDS. Its words 0 and 1 serve
# reductions; these are the offsets of the others.
THREAD_SLOTS = 3 * LINE_WORDS
CURSOR, BUSY, JOB_FUNCTION, JOB_FRAME, LOCK, ASLEEP, THREAD_ID = 2, 8, 9, 10, 11, 12, 13

# The values of FAILURE. The greater one takes precedence.
CAUSE_EXCEPTION, CAUSE_SIGNAL = 1, 2


def create_serial_state() -> np.ndarray:
    """Return the state for a team of one thread, which does not use the pool."""
    return np.zeros(THREAD_SLOTS + LINE_WORDS, np.int64)


_unaligned = np.zeros(THREAD_SLOTS + (MAX_THREADS + 1) * LINE_WORDS, np.int64)
POOL_STATE = _unaligned[-_unaligned.ctypes.data // 8 % LINE_WORDS :]
"""The state of every team of two or more. Compiled code finds it by its fixed address."""
