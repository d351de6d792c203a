"""The types that matrices and vectors hold, and the types that operators see."""

import keyword

import numpy as np
from numpy.typing import DTypeLike

from reorderlab.errors import InputError

NUMERIC_DTYPES = frozenset(
    map(np.dtype, ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"))
)


def validate_dtype(dtype_like: DTypeLike, description: str) -> np.dtype:
    """Return `dtype_like` as a dtype. Raise InputError unless it is numeric or a flat record."""
    try:
        dtype: np.dtype = dtype_like if isinstance(dtype_like, np.dtype) else np.dtype(dtype_like)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the type of {description}, {dtype_like!r}, is not a NumPy dtype"
        ) from error
    if dtype in NUMERIC_DTYPES:
        return dtype
    if not (dtype.names and all(dtype[name] in NUMERIC_DTYPES for name in dtype.names)):
        raise InputError(
            f"{description} has the type {dtype}; use bool, an integer, float32, float64 "
            "or a flat record of those"
        )
    for name in dtype.names:
        if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
            raise InputError(
                f"{description} has the field {name!r}, which is not a public Python name"
            )
    return dtype


def widen_dtype(dtype: np.dtype) -> np.dtype:
    """Return float64 for a float `dtype`, uint64 for uint64, and int64 for the others.

    A record is widened field by field.
    """
    if dtype.names:
        return np.dtype([(name, widen_dtype(dtype[name])) for name in dtype.names])
    if dtype.kind == "f":
        return np.dtype(np.float64)
    return np.dtype(np.uint64 if dtype == np.uint64 else np.int64)


def get_operand_dtypes(left: np.dtype, right: np.dtype) -> tuple[np.dtype, np.dtype]:
    """Return the dtypes that `multiply` receives for operands of `left` and `right`.

    If either is uint64, which mixes with no other type, both take their common type.
    """
    if left.names or right.names or np.uint64 not in (left, right):
        return widen_dtype(left), widen_dtype(right)
    common = np.result_type(left, right)
    return common, common
