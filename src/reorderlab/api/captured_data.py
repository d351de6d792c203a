"""Finding vertex data that a workload reads without `vertex_data`, and measuring its effect."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from types import CodeType
from typing import Any

import numpy as np

MAX_DEPTH = 4
MAX_CONTAINER_LENGTH = 32


def find_captured_data(value: Any, sizes: Collection[int], depth: int = MAX_DEPTH) -> list[str]:
    """Return the names by which `value` reaches data whose row count is in `sizes`.

    Constant arrays are left out, since they are the same in every order.
    """
    names = []
    for name, item in _iter_references(value):
        shape = None if inspect.isclass(item) or inspect.ismodule(item) else _get_shape(item)
        if shape is None:
            names += find_captured_data(item, sizes, depth - 1) if depth else []
        elif shape and shape[0] in sizes:
            is_constant = isinstance(item, np.ndarray) and (item == item[:1]).all()
            names += [] if is_constant else [name]
    return list(dict.fromkeys(names))


def _get_shape(value: Any) -> tuple[int, ...] | None:
    shape = getattr(value, "shape", None)
    return shape if isinstance(shape, tuple) else None


def _iter_references(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each global, cell, default, attribute or item of `value`."""
    if inspect.isfunction(value):
        code = value.__code__
        yield from ((n, value.__globals__[n]) for n in _list_names(code) if n in value.__globals__)
        for name, cell in zip(code.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is not assigned yet.
                yield name, cell.cell_contents
        parameters = reversed(code.co_varnames[: code.co_argcount])
        yield from zip(parameters, reversed(value.__defaults__ or ()), strict=False)
        yield from (value.__kwdefaults__ or {}).items()
    elif inspect.ismethod(value):
        yield from [("self", value.__self__), ("function", value.__func__)]
    elif isinstance(value, partial):
        yield from [("function", value.func), ("args", value.args), *value.keywords.items()]
    elif isinstance(value, dict | list | tuple):
        if len(value) <= MAX_CONTAINER_LENGTH:
            items = value.items() if isinstance(value, dict) else enumerate(value)
            yield from ((f"[{key!r}]", item) for key, item in items)
    elif not (inspect.isclass(value) or inspect.ismodule(value)):
        yield from getattr(value, "__dict__", {}).items()


def _list_names(code: CodeType) -> list[str]:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for inner in nested for name in _list_names(inner))]


def count_call_events(function: Callable[[], object]) -> int:
    """Run `function`, and return its number of calls and returns: a noise-free measure of work."""
    counter, previous_profiler = count(), sys.getprofile()
    sys.setprofile(lambda *_: next(counter))
    try:
        function()
    finally:
        sys.setprofile(previous_profiler)
    return next(counter)
