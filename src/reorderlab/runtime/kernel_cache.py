"""The kernel cache: the in-memory table, then a bundle, the disk, and finally the compiler."""

import os
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

lazy from filelock import FileLock
lazy from numba.core.errors import NumbaError, UnsupportedBytecodeError

from reorderlab.errors import InputError, MeasurementError
from reorderlab.files import replace_atomically
from reorderlab.runtime import store
from reorderlab.runtime.keys import Request
lazy from reorderlab.runtime import compiler

CONTROLS = ("on", "load", "run", "pause", "off")
LEVELS = ("memory", "bundle", "disk", "compiled", "generic")

EntryPoint = Callable[..., Any]


class JitWarning(UserWarning):
    """A kernel runs in its slow, generic form."""


class _Overhead(threading.local):
    """The seconds that this thread has spent on compiling and loading code."""

    seconds = 0.0


_overhead = _Overhead()
_generic_forbidden = ContextVar("generic_forbidden", default=False)


def start_stopwatch() -> Callable[[], float]:
    """Return a function that gives the seconds from now, less this thread's JIT overhead."""
    start = time.perf_counter() - _overhead.seconds
    return lambda: time.perf_counter() - _overhead.seconds - start


def time_call[T](function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """Return `function(*arguments)` and its seconds, without compiling or loading code."""
    get_elapsed = start_stopwatch()
    return function(*arguments), get_elapsed()


@contextmanager
def exclude_from_timing() -> Iterator[None]:
    """Count the block as JIT overhead, which this thread's stopwatches subtract."""
    previous_seconds, start = _overhead.seconds, time.perf_counter()
    try:
        yield
    finally:
        _overhead.seconds = previous_seconds + time.perf_counter() - start


@contextmanager
def require_compiled_code() -> Iterator[None]:
    """Raise MeasurementError where the block would run a generic kernel, whose time is useless."""
    token = _generic_forbidden.set(True)
    try:
        yield
    finally:
        _generic_forbidden.reset(token)


class KernelCache:
    """The process's compiled kernels, and the control that says which levels may serve them."""

    def __init__(self) -> None:
        self.table: dict[Hashable, EntryPoint | None] = {}
        """Entry points by signature. None marks one whose operators cannot be compiled."""
        self.counters = Counter(dict.fromkeys(LEVELS, 0))
        self._reset_lock()
        os.register_at_fork(after_in_child=self._reset_lock)
        self.set_control(os.environ.get("REORDERLAB_JIT", "on"))

    def _reset_lock(self) -> None:
        self._lock = threading.RLock()

    def set_control(self, control: str) -> None:
        if control not in CONTROLS:
            raise InputError(f"JIT control {control!r} is not one of {', '.join(CONTROLS)}")
        self.control = control
        self.is_active = control not in ("pause", "off")
        if control == "off":
            self.table.clear()

    def lookup_kernel(self, signature: Hashable, request: Request) -> EntryPoint | None:
        """Return the entry point for `request`, or None if the generic kernel must run."""
        level, code = "generic", None
        if self.is_active:
            with exclude_from_timing(), self._lock:
                level, code = self._search_levels(signature, request)
        if code is None and _generic_forbidden.get():
            raise MeasurementError(
                f"no compiled code for {request.template.name} (JIT control: {self.control}); "
                "the generic kernel is never timed"
            )
        self.counters[level if code else "generic"] += 1
        return code

    def _search_levels(
        self, signature: Hashable, request: Request
    ) -> tuple[str, EntryPoint | None]:
        """Return `(level, entry point)`. A failure of the compiler becomes a JitWarning."""
        if signature in self.table:
            return "memory", self.table[signature]
        try:
            for fingerprint in (request.template, *request.operators):
                if fingerprint.unsupported_types:
                    raise _UncompilableError(
                        f"{fingerprint.name} uses a {fingerprint.unsupported_types[0]}"
                    )
            level, code = self._load_or_compile(request)
        except _UncompilableError as cause:
            _emit_warning(f"{request.template.name} runs as the generic kernel: {cause}")
            self.table[signature] = None
            return "generic", None
        except Exception as error:
            if self.control == "on":
                self.control = "load"
                _emit_warning(f"the compiler failed, so the JIT now only loads: {error!r}")
            return "generic", None
        if code:
            self.table[signature] = code
        return level, code

    def _load_or_compile(self, request: Request) -> tuple[str, EntryPoint | None]:
        """Return `(level, entry point)` from the first permitted level below the memory table."""
        name = f"{request.entry_name}.bin"
        if (bundle_directory := store.get_bundle_directory()) and (
            code := _load_entry(bundle_directory / name, request)
        ):
            return "bundle", code
        if self.control == "run":
            return "generic", None
        path = store.get_entries_directory() / name
        if (code := _load_entry(path, request)) or self.control == "load":
            return "disk", code
        with _lock_cache_entry(path):
            if code := _load_entry(path, request):
                return "disk", code
            return "compiled", _compile_entry(path, request)


class _UncompilableError(Exception):
    """A user's function, rather than the compiler, is the cause of a compilation failure."""


def _emit_warning(message: str) -> None:
    warnings.warn(message, JitWarning, stacklevel=2)


def _load_entry(path: Path, request: Request) -> EntryPoint | None:
    """Return the entry point stored at `path`, or None unless it is intact and has the same key."""
    entry = store.read_entry(path)
    return compiler.load_entry_point(entry.code) if entry and entry.key == request.key else None


@contextmanager
def _lock_cache_entry(path: Path) -> Iterator[None]:
    """Hold the inter-process lock of the entry at `path`, if the cache is writable.

    The operating system releases the lock of a killed process.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(path.parent / "locks" / path.stem))
        yield


def _compile_entry(path: Path, request: Request) -> EntryPoint:
    """Compile `request`, store it at `path` if that is writable, and return the entry point."""
    source, source_path = compiler.generate_source(request), path.with_suffix(".py")
    with suppress(OSError), replace_atomically(source_path) as temporary_path:
        temporary_path.write_text(source)
    try:
        code = compiler.compile_request(request, source, str(source_path))
    except (NumbaError, UnsupportedBytecodeError, RecursionError, NotImplementedError) as error:
        fingerprints = request.template, *request.operators
        user_functions = dict.fromkeys(
            name for fingerprint in fingerprints for name in fingerprint.user_functions
        )
        if not user_functions:
            raise
        raise _UncompilableError(
            f"Numba cannot compile it with {', '.join(user_functions)}"
        ) from error
    with suppress(OSError):
        store.write_entry(path, store.Entry(request.key, code))
    return compiler.load_entry_point(code)


kernel_cache = KernelCache()


def set_control(control: str) -> None:
    """Set the cache levels that may serve a kernel. `control` is on, load, run, pause or off."""
    kernel_cache.set_control(control)


def get_control() -> str:
    """Return the current control: on, load, run, pause or off."""
    return kernel_cache.control


def counters() -> dict[str, int]:
    """Return the number of this process's requests that each cache level has served."""
    return dict(kernel_cache.counters)
