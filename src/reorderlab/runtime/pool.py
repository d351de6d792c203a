"""The thread pool. Its workers stay in compiled code, so a job starts in about a microsecond."""

import _thread
import ctypes
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from reorderlab.errors import InputError, ReorderlabError
from reorderlab.machine import count_usable_cpus
from reorderlab.runtime.intrinsics import (
    atomic_load,
    atomic_store,
    compare_and_swap,
    fetch_add,
    get_thread_id,
    run_job,
)
from reorderlab.runtime.state import (
    BARRIER,
    BUSY,
    CAUSE_EXCEPTION,
    CAUSE_SIGNAL,
    FAILURE,
    JOB_FRAME,
    JOB_FUNCTION,
    LAST_FAILURE,
    LINE_WORDS,
    LOCK,
    MAIN_THREAD,
    NEXT_INDEX,
    POOL_STATE,
    SIGNAL_CHECK_DUE,
    THREAD_ID,
    THREAD_SLOTS,
    create_serial_state,
)
from reorderlab.runtime.state import MAX_THREADS as MAX_THREADS
from reorderlab.runtime.synchronization import (
    POLL_TIMEOUT_US,
    SPIN_LIMIT,
    poll_signals,
    sleep_while,
    spin_once,
    wake_threads,
)

THREADING_LAYER = "reorderlab team (POSIX threads)"
# The minimum work, in arcs or vertices, that justifies waking another thread.
WORK_PER_THREAD = 8192
TICK_SECONDS = 0.2

_requested_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count(work: int | None = None) -> int:
    """Return the number of threads to use, limited by `work` (arcs or vertices) if it is given."""
    if work is not None and work < 2 * WORK_PER_THREAD:
        return 1
    max_threads = _requested_threads.get() or min(count_usable_cpus(), MAX_THREADS)
    return max_threads if work is None else min(max_threads, work // WORK_PER_THREAD)


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Use `count` threads for calls from this thread within the block.

    None keeps the current setting, which is initially every core.
    """
    if count is not None and not (
        isinstance(count, int | np.integer) and 1 <= count <= MAX_THREADS
    ):
        raise InputError(f"threads must be an integer from 1 to {MAX_THREADS}, not {count!r}")
    token = _requested_threads.set(_requested_threads.get() if count is None else int(count))
    try:
        yield
    finally:
        _requested_threads.reset(token)


def run_worker_loop(state: np.ndarray, rank: int) -> None:
    """Run the jobs of the worker `rank` forever. Between jobs, spin briefly and then sleep."""
    slot = THREAD_SLOTS + rank * LINE_WORDS
    # Ctrl-C between the start of a worker and its registration leads to a duplicate, which exits.
    is_first = compare_and_swap(state, slot + THREAD_ID, 0, get_thread_id())
    while is_first:
        spin_count = 0
        while not atomic_load(state, slot + BUSY):
            if spin_count < SPIN_LIMIT:
                spin_count = spin_once(spin_count)
            else:
                sleep_while(rank, slot + BUSY, 0, -1)
        run_job(state[slot + JOB_FUNCTION], state[slot + JOB_FRAME], rank)
        fetch_add(state, slot + BUSY, -1)
        wake_threads(0, 1)


def dispatch_job(state: np.ndarray, size: int, function: int, frame: int) -> int:
    """Run `function(frame, rank)` on `size` threads, of which the caller is rank 0, and wait.

    Return CAUSE_EXCEPTION or CAUSE_SIGNAL if the job failed, and otherwise 0.
    """
    if state[THREAD_SLOTS + THREAD_ID] != get_thread_id():
        state[THREAD_SLOTS + THREAD_ID] = get_thread_id()
    for rank in range(1, size):
        slot = THREAD_SLOTS + rank * LINE_WORDS
        state[slot + JOB_FUNCTION], state[slot + JOB_FRAME] = function, frame
        fetch_add(state, slot + BUSY, 1)
    wake_threads(1, size)
    run_job(function, frame, 0)
    # The job's frame is on this thread's stack, so not even a signal may end this wait.
    for rank in range(1, size):
        spin_count, busy_index = 0, THREAD_SLOTS + rank * LINE_WORDS + BUSY
        while atomic_load(state, busy_index):
            if spin_count < SPIN_LIMIT:
                spin_count = spin_once(spin_count)
            else:
                sleep_while(0, busy_index, 1, POLL_TIMEOUT_US)
            if atomic_load(state, FAILURE) != CAUSE_SIGNAL and poll_signals():
                atomic_store(state, FAILURE, CAUSE_SIGNAL)
    failure = state[FAILURE]
    if failure:
        state[LAST_FAILURE] = failure
        state[FAILURE] = state[BARRIER] = state[NEXT_INDEX] = 0
    return failure


def _run_ticker() -> None:
    """Request a check for pending signals every TICK_SECONDS."""
    while True:
        time.sleep(TICK_SECONDS)
        POOL_STATE[SIGNAL_CHECK_DUE] = 1


def _create_acquired_lock() -> int:
    """Return the address of a new, acquired `PyThread` lock, on which a thread can sleep."""
    allocate_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
    lock = allocate_lock()
    ctypes.pythonapi.PyThread_acquire_lock(ctypes.c_void_p(lock), 1)
    return lock


class ThreadPool:
    """The process's worker threads. Concurrent callers run their jobs one after another."""

    def __init__(self) -> None:
        self._is_ticker_requested = self._is_ticker_deferred = False
        self._reset_state()
        os.register_at_fork(after_in_child=self._reset_state)

    def _reset_state(self) -> None:
        POOL_STATE[:] = 0
        POOL_STATE[MAIN_THREAD] = threading.main_thread().ident or 0
        POOL_STATE[THREAD_SLOTS + LOCK] = _create_acquired_lock()
        self._job_lock, self._is_running = threading.RLock(), False
        self._workers: list[threading.Thread] = []
        self._resume_ticker()

    def _resume_ticker(self) -> None:
        was_requested = self._is_ticker_requested
        self._is_ticker_requested = self._is_ticker_deferred = False
        if was_requested:
            self.start_ticker()

    @contextmanager
    def defer_ticker(self) -> Iterator[None]:
        """Start the ticker thread only in forked children, so that the parent can fork safely."""
        self._is_ticker_deferred = not self._is_ticker_requested
        try:
            yield
        finally:
            if self._is_ticker_deferred:
                self._resume_ticker()

    def start_ticker(self) -> None:
        """Start the thread that makes compiled code on the main thread run signal handlers."""
        if not self._is_ticker_requested:
            self._is_ticker_requested = True
            if not self._is_ticker_deferred:
                _thread.start_new_thread(_run_ticker, ())

    def start_workers(self, size: int, worker_loop: Callable[[np.ndarray, int], None]) -> None:
        """Start threads that run the compiled `worker_loop` until a team of `size` is possible."""
        with self._job_lock:
            while not self.has_capacity(size):
                rank = len(self._workers) + 1
                if not POOL_STATE[lock := THREAD_SLOTS + rank * LINE_WORDS + LOCK]:
                    POOL_STATE[lock] = _create_acquired_lock()
                arguments = POOL_STATE, rank
                worker = threading.Thread(target=worker_loop, args=arguments, daemon=True)
                worker.start()
                self._workers.append(worker)

    def get_native_ids(self) -> list[int]:
        """Return the operating system's thread ids by rank. The caller has rank 0."""
        return [threading.get_native_id(), *(worker.native_id or 0 for worker in self._workers)]

    def has_capacity(self, size: int) -> bool:
        return size <= len(self._workers) + 1

    def run(self, entry_point: Callable[..., Any], size: int, arguments: tuple[Any, ...]) -> Any:
        """Run the team template `entry_point` on `size` threads, and return rank 0's result."""
        if size > 1:
            with self._job_lock:
                # A reentrant call, from a signal handler during a job, runs serially.
                if not self._is_running:
                    try:
                        self._is_running = True
                        return _call_entry_point(entry_point, POOL_STATE, size, arguments)
                    finally:
                        self._is_running = False
        return _call_entry_point(entry_point, create_serial_state(), 1, arguments)


def _call_entry_point(
    entry_point: Callable[..., Any], state: np.ndarray, size: int, arguments: tuple
) -> Any:
    """Call `entry_point`, and wrap an exception of compiled code in a ReorderlabError."""
    try:
        return entry_point(state, size, *arguments)
    except Exception as error:
        failure, state[LAST_FAILURE] = state[LAST_FAILURE], 0
        if failure != CAUSE_EXCEPTION:
            raise
        raise ReorderlabError(
            f"an operator raised an exception in compiled code: {error!r}"
        ) from error
