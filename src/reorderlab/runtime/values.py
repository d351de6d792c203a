"""Conversions that give the same result in compiled code and in the generic kernel.

As with `intrinsics.py`, the bodies here are what the generic kernel runs. The compiler replaces
them by the functions of the same names in `native_values.py`.
"""

from collections import namedtuple
from functools import cache
from typing import Any

import numpy as np


@cache
def get_record_class(names: tuple[str, ...]) -> Any:
    """Return the tuple class with the fields `names`, readable as `x.name` and as `x["name"]`."""

    def get_field(self: tuple[Any, ...], key: Any) -> Any:
        return tuple.__getitem__(self, names.index(key) if isinstance(key, str) else key)

    base = namedtuple("Record", names)  # type: ignore[misc]
    return type(f"Record_{'_'.join(names)}", (base,), {"__getitem__": get_field, "__slots__": ()})


def convert_value(value: Any, dtype: np.dtype) -> Any:
    """Cast `value` to `dtype` as GraphBLAS does: integers wrap, floats saturate, NaN gives 0."""
    if dtype.names:
        fields = zip(value, dtype.names, strict=True)
        return get_record_class(dtype.names)(
            *(convert_value(field, dtype[name]) for field, name in fields)
        )
    if type(value) is dtype.type:
        return value
    if dtype.kind == "b":
        return np.bool_(bool(value))
    if dtype.kind == "f":
        return dtype.type(value if isinstance(value, np.generic) else float(value))
    if isinstance(value, float | np.floating):
        limits = np.iinfo(dtype)
        return dtype.type(min(max(float(value), limits.min), limits.max) if value == value else 0)
    return np.uint64(int(value) % 2**64).astype(dtype)


def store_value(array: np.ndarray, index: int, value: Any) -> None:
    """Set `array[index]` to `value`, which `convert_value` has cast to the array's dtype."""
    array[index] = value
