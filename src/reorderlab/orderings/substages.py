"""The times of the parts of a mapping stage, for an ordering that reports them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from reorderlab.runtime.kernel_cache import time_call

_recorded_seconds: ContextVar[dict[str, float]] = ContextVar("recorded_seconds")


@contextmanager
def record_substages() -> Iterator[dict[str, float]]:
    """Yield a dictionary that receives the seconds of each substage that runs in the block."""
    seconds: dict[str, float] = {}
    with _recorded_seconds.set(seconds):
        yield seconds


def run_substage[T](name: str, function: Callable[..., T], *arguments: Any) -> T:
    """Return `function(*arguments)`, and record its seconds under `name`."""
    result, _recorded_seconds.get({})[name] = time_call(function, *arguments)
    return result
