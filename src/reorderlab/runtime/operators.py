"""The operators of the built-in semirings and of the graph kernels, named as in GraphBLAS."""

from typing import Any


def plus(x: Any, y: Any) -> Any:
    return x + y


def minimum(x: Any, y: Any) -> Any:
    return y if y < x else x


def first(x: Any, y: Any) -> Any:
    return x


def second(x: Any, y: Any) -> Any:
    return y


def times(x: Any, y: Any) -> Any:
    return x * y


def maximum(x: Any, y: Any) -> Any:
    return y if y > x else x


def pair(x: Any, y: Any) -> int:
    return 1


def logical_or(x: Any, y: Any) -> bool:
    return (x != 0) | (y != 0)


def logical_and(x: Any, y: Any) -> bool:
    return (x != 0) & (y != 0)


def index(x: Any, y: Any) -> Any:
    """Return `y`, for which the caller substitutes the k of the term `A[i, k] * x[k]`."""
    return y
