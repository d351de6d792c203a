"""Templates: Python functions that are compiled for the types of their arguments.

- Arrays, numbers and named tuples of those are run-time values. Only their types enter the key.
- `None`, `True`, `False` and functions are compile-time constants; functions are inlined.
- Python functions that a template calls are compiled with it, and are part of its key.
- A template allocates nothing and uses no negative index; its caller passes NumPy buffers.
- A long loop calls `check_interrupt()`, so that Ctrl-C stops it: see `team.py`.
- It returns a number, a tuple of numbers or nothing.

The generic kernel is the same function, run by the interpreter on one thread.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate

import numpy as np

from reorderlab.runtime import pool
from reorderlab.runtime.fingerprints import get_fingerprint, is_package_function
from reorderlab.runtime.kernel_cache import EntryPoint, exclude_from_timing, kernel_cache
from reorderlab.runtime.keys import Request, get_signature
from reorderlab.runtime.state import create_serial_state
from reorderlab.runtime.team import Team

_pool = pool.ThreadPool()
defer_ticker = _pool.defer_ticker


def _create_lookup(
    function: Callable[..., Any], dispatcher: Callable[..., Any] | None
) -> Callable[[tuple[Any, ...]], EntryPoint | None]:
    """Return a function from arguments to the entry point of `function`, or None if it has none."""
    is_in_package = is_package_function(function)

    def lookup_kernel(arguments: tuple[Any, ...]) -> EntryPoint | None:
        # A user may rebind a constant or helper of their template between two calls.
        version = is_in_package or get_fingerprint(function).digest
        signature = lookup_kernel, version, get_signature(arguments)
        if kernel_cache.is_active and (entry_point := kernel_cache.table.get(signature)):
            kernel_cache.counters["memory"] += 1
            return entry_point
        with exclude_from_timing():
            _pool.start_ticker()
            request = Request(get_fingerprint(function), dispatcher, arguments)
            return kernel_cache.lookup_kernel(signature, request)

    return lookup_kernel


def _run_generic_kernel(function: Callable[..., Any], *arguments: Any) -> Any:
    with np.errstate(all="ignore"):
        return function(*arguments)


def template[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make `function` a template that runs on the calling thread. Arguments are positional."""
    lookup_kernel = _create_lookup(function, None)

    @wraps(function)
    def call_template(*arguments: Any) -> Any:
        entry_point = lookup_kernel(arguments)
        return entry_point(*arguments) if entry_point else _run_generic_kernel(function, *arguments)

    return call_template  # type: ignore[return-value]


def team_template[**P, R](
    function: Callable[Concatenate[Team, P], R],
) -> Callable[Concatenate[int, P], R]:
    """Make `function` a template that every thread of a team runs.

    The caller passes the number of threads where `function` takes its `Team`, and gets the result
    of rank 0.
    """
    lookup_kernel = _create_lookup(function, pool.dispatch_job)

    @wraps(function)
    def call_template(threads: int, *arguments: Any) -> Any:
        entry_point = lookup_kernel(arguments)
        if entry_point is None:
            return _run_generic_kernel(function, Team(0, 1, create_serial_state()), *arguments)
        size = threads if _pool.has_capacity(threads) else _start_workers(threads)
        return _pool.run(entry_point, size, arguments)

    return call_template  # type: ignore[return-value]


_lookup_worker_loop = _create_lookup(pool.run_worker_loop, None)


def _start_workers(threads: int) -> int:
    """Grow the pool to `threads` and return that, or return 1 if workers cannot be compiled."""
    with exclude_from_timing():
        worker_loop = _lookup_worker_loop((create_serial_state(), 0))
        if worker_loop is None:
            return 1
        _pool.start_workers(threads, worker_loop)
    return threads


@contextmanager
def pin_threads(cores: Sequence[int]) -> Iterator[None]:
    """Within the block, use `len(cores)` threads and bind rank i of every team to `cores[i]`."""
    _start_workers(len(cores))
    previous_affinities = {
        native_id: os.sched_getaffinity(native_id) for native_id in _pool.get_native_ids()
    }
    try:
        for native_id, core in zip(previous_affinities, cores, strict=False):
            os.sched_setaffinity(native_id, {core})
        with pool.using_threads(len(cores)):
            yield
    finally:
        for native_id, affinity in previous_affinities.items():
            os.sched_setaffinity(native_id, affinity)
