"""Semirings, and their operators bound to types."""

import itertools
import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from reorderlab.errors import InputError
from reorderlab.jit.dtypes import get_operand_dtypes, validate_dtype, widen_dtype
from reorderlab.runtime import operators
from reorderlab.runtime.fingerprints import Fingerprint, get_fingerprint
from reorderlab.runtime.loops import Operator
from reorderlab.runtime.values import convert_value

DEFAULT_SAMPLES = (0, 1, -1, 2, 7, 0.5, -100, 100)
_BOOL, _INT64, _FLOAT64 = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
_SCALARS = (Real, Decimal, np.bool_)
# Overflow changes an integer by a multiple of 2**64, and rounding to a float by far less.
_OVERFLOW_THRESHOLD = 2.0**62
_SELECTORS = (operators.first, operators.second, operators.index)


class BoundSemiring(NamedTuple):
    """A semiring as a template takes it. Both operators return the dtype of `identity`."""

    add: Operator
    multiply: Operator
    identity: np.ndarray
    """An array of length 1."""
    fingerprints: tuple[Fingerprint, ...]
    """Of the user's operators, taken when the identity and the types were validated."""


class Semiring:
    """An associative, commutative `add` with its `identity`, and a `multiply`.

    `dtype` is the type of results; by default it follows the operands. An infinite identity stands
    for the extreme value of an integer type. The identity is validated against `samples`: pass your
    own if `add` is defined for only some values.
    """

    def __init__(
        self,
        add: Operator,
        multiply: Operator,
        identity: Any,
        dtype: DTypeLike | None = None,
        *,
        samples: Iterable[Any] | None = None,
    ) -> None:
        if not (callable(add) and callable(multiply)):
            raise InputError("a semiring's add and multiply must be functions of two values")
        if dtype is None and isinstance(identity, np.void):
            dtype = identity.dtype
        self._add, self._multiply, self._identity = add, multiply, identity
        self._dtype = None if dtype is None else validate_dtype(dtype, "the semiring")
        self._samples = None if samples is None else list(samples)
        self._bound: dict[tuple[Any, ...], BoundSemiring] = {}
        self.is_positional = multiply is operators.index
        if self._dtype is not None:
            self._bind_monoid(self._dtype)
        elif not isinstance(identity, _SCALARS):
            raise InputError(f"the identity {identity!r} is not a number; records need a dtype")

    def __repr__(self) -> str:
        add, multiply = map(_get_operator_name, (self._add, self._multiply))
        return f"Semiring({add}, {multiply}, {self._identity!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Return the state without the bound operators: closures cannot be pickled."""
        return vars(self) | {"_bound": {}}

    def bind(
        self, left: np.dtype | None, right: np.dtype | None, swap: bool, dtype: DTypeLike | None
    ) -> BoundSemiring:
        """Return the operators for the operand dtypes `left` and `right` and the result `dtype`.

        A pattern-only operand has the dtype None. `swap` exchanges the operands of `multiply`.
        """
        # `np.dtype(float) == None`, but their hashes differ.
        key = left, right, swap, dtype if dtype is None else validate_dtype(dtype, "the result")
        bound = self._bound.get(key)
        if bound is None or (
            bound.fingerprints and not all(map(Fingerprint.is_current, bound.fingerprints))
        ):
            bound = self._bound[key] = self._create_binding(*key)
        return bound

    def _create_binding(
        self, left: np.dtype | None, right: np.dtype | None, swap: bool, dtype: np.dtype | None
    ) -> BoundSemiring:
        value_dtypes = [
            validate_dtype(operand_dtype, "an operand")
            for operand_dtype in (left, right)
            if operand_dtype is not None
        ]
        dtypes = [
            _BOOL if operand_dtype is None else operand_dtype for operand_dtype in (left, right)
        ]
        if swap := swap and not self.is_positional:
            dtypes.reverse()
        is_selector = self._multiply in _SELECTORS
        operand_dtypes = (
            (widen_dtype(dtypes[0]), widen_dtype(dtypes[1]))
            if is_selector
            else get_operand_dtypes(*dtypes)
        )
        product = _call_operator(
            self._multiply,
            "multiply",
            *(_create_sample(operand_dtype, 1) for operand_dtype in operand_dtypes),
        )
        if dtype is None:
            dtype = self._dtype
        if dtype is None:
            if is_selector:
                selected_dtype = (left, right)[(self._multiply is operators.first) == swap]
                value_dtypes = [] if selected_dtype is None else [selected_dtype]
            dtype = _infer_result_dtype(value_dtypes, product)
        _validate_structure(product, dtype, "multiply's result")
        add, identity = self._bind_monoid(dtype)
        multiply = _add_saturation(self._multiply, self._identity, *operand_dtypes, dtype)
        multiply = _add_casts(multiply, *operand_dtypes, dtype, swap)
        fingerprints = map(get_fingerprint, (self._add, self._multiply))
        user_fingerprints = tuple(each for each in fingerprints if each.user_functions)
        return BoundSemiring(add, multiply, identity, user_fingerprints)

    def _bind_monoid(self, dtype: np.dtype) -> tuple[Operator, np.ndarray]:
        """Return `add` on `dtype` and its identity, after testing both on the samples."""
        zero, name = _convert_exactly(self._identity, dtype), _get_operator_name(self._add)
        typed_add = _add_casts(self._add, widen_dtype(dtype), widen_dtype(dtype), dtype, False)
        if self._samples is None:
            samples = [_create_sample(dtype, sample) for sample in DEFAULT_SAMPLES]
        else:
            samples = [_convert_exactly(sample, dtype, "the sample") for sample in self._samples]
        widened = convert_value(zero, widen_dtype(dtype))
        _validate_structure(
            _call_operator(self._add, "add", widened, widened), dtype, "add's result"
        )

        def apply_add(x: Any, y: Any) -> Any:
            return _call_operator(typed_add, "add", x, y)

        for sample in samples:
            for x, y in (zero, sample), (sample, zero):
                if not _is_close(total := apply_add(x, y), sample):
                    raise InputError(
                        f"{_format_value(zero)} is not the identity of {name} on {dtype}: "
                        f"{name}({_format_value(x)}, {_format_value(y)}) is {_format_value(total)}"
                    )
        for x, y, z in itertools.combinations(samples[:5], 3):
            if not _is_close(apply_add(apply_add(x, y), z), apply_add(x, apply_add(y, z))):
                raise InputError(f"{name} is not associative on {_format_value((x, y, z))}")
        return typed_add, np.array([zero], dtype)


def _add_casts(
    operator: Operator, left: np.dtype, right: np.dtype, result: np.dtype, swap: bool
) -> Operator:
    """Return `operator` with its operands cast to `left` and `right`, and its value to `result`.

    NumPy and Numba promote narrow types differently, so an operator must never receive one.
    """

    def apply_operator(x: Any, y: Any) -> Any:
        return convert_value(operator(convert_value(x, left), convert_value(y, right)), result)

    def apply_swapped(x: Any, y: Any) -> Any:
        return convert_value(operator(convert_value(y, left), convert_value(x, right)), result)

    typed = apply_swapped if swap else apply_operator
    typed.__name__ = _get_operator_name(operator) + "_flipped" * swap
    return typed


def _add_saturation(
    multiply: Operator, identity: Any, left: np.dtype, right: np.dtype, result: np.dtype
) -> Operator:
    """Return `multiply`, made to saturate if an integer `identity` represents infinity.

    That is the case for `min_plus`, for example.
    """
    if result.kind not in "iu" or left.names or right.names:
        return multiply
    low, high = float(np.iinfo(result).min), float(np.iinfo(result).max)
    infinity = np.float64(math.copysign(math.inf, identity))
    if identity == 0 or low < float(identity) < high or not _is_absorbing(multiply, infinity):
        return multiply
    zero = convert_value(convert_value(infinity, result), widen_dtype(result))
    tolerance = (high - low) / 4
    # An unsigned type represents -inf by 0, which must remain an ordinary operand.
    left_has_infinity, right_has_infinity = (
        bool(zero) and dtype == widen_dtype(result) for dtype in (left, right)
    )

    def multiply_saturating(x: Any, y: Any) -> Any:
        if (left_has_infinity and x == zero) or (right_has_infinity and y == zero):
            return convert_value(zero, result)
        exact, approximate = (
            multiply(x, y),
            multiply(convert_value(x, _FLOAT64), convert_value(y, _FLOAT64)),
        )
        narrowed = convert_value(exact, result)
        if abs(approximate - convert_value(narrowed, _FLOAT64)) < tolerance:
            return narrowed
        return convert_value(
            approximate
            if abs(approximate - exact) > _OVERFLOW_THRESHOLD
            else convert_value(exact, _FLOAT64),
            result,
        )

    multiply_saturating.__name__ = _get_operator_name(multiply)
    return multiply_saturating


def _is_absorbing(multiply: Operator, infinity: np.float64) -> bool:
    """Return True if `multiply` returns `infinity` whenever that is one of its sample operands."""
    pairs = (pair for x in np.r_[1.0, 7.0, 1e9] for pair in itertools.permutations((infinity, x)))
    try:
        return all(_call_operator(multiply, "multiply", *pair) == infinity for pair in pairs)
    except InputError:
        return False


def _infer_result_dtype(operands: list[np.dtype], product: Any) -> np.dtype:
    """Return the common dtype of `operands`, or float64 if that would truncate `product`."""
    numeric_dtypes = [dtype for dtype in operands if not dtype.names]
    common = (
        np.result_type(*numeric_dtypes) if numeric_dtypes and numeric_dtypes == operands else _INT64
    )
    return _FLOAT64 if isinstance(product, float | np.floating) and common.kind != "f" else common


def _create_sample(dtype: np.dtype, number: float) -> Any:
    """Return `number` as a `dtype`; every field of a record gets it."""
    return convert_value([number] * len(dtype.names) if dtype.names else number, dtype)


def _validate_structure(value: Any, dtype: np.dtype, description: str) -> None:
    """Raise InputError unless `value` is a number, or a record with the field count of `dtype`."""
    is_record = isinstance(value, tuple | np.void)
    fields = list(value) if is_record else [value]
    matches = len(fields) == len(dtype.names or ()) if is_record else not dtype.names
    if not (matches and all(isinstance(field, _SCALARS) for field in fields)):
        raise InputError(f"{description}, {_format_value(value)}, does not fit the type {dtype}")


def _convert_exactly(value: Any, dtype: np.dtype, description: str = "the identity") -> Any:
    """Return `value` as a `dtype`. Raise InputError if an integer type cannot represent it."""
    _validate_structure(value, dtype, description)
    if dtype.names:
        return convert_value(
            [_convert_exactly(part, dtype[i], description) for i, part in enumerate(value)], dtype
        )
    if value in (math.inf, -math.inf):
        return convert_value(value > 0 if dtype.kind == "b" else value, dtype)
    converted = convert_value(value, dtype)
    if dtype.kind != "f" and converted.item() != value:
        raise InputError(f"{description}, {value}, does not fit the type {dtype}")
    return converted


def _call_operator(operator: Callable[..., Any], role: str, x: Any, y: Any) -> Any:
    """Return `operator(x, y)`. Its exception becomes an InputError that names `role`."""
    try:
        with np.errstate(all="ignore"):
            return operator(x, y)
    except Exception as error:
        raise InputError(
            f"{role} fails on {_format_value(x)} and {_format_value(y)}: {error!r}"
        ) from error


def _is_close(x: Any, y: Any) -> bool:
    if isinstance(x, tuple):
        return all(map(_is_close, x, y, strict=True))
    is_within_tolerance = isinstance(x, np.floating) and math.isclose(
        x, y, rel_tol=1e-5, abs_tol=1e-12
    )
    return bool(x == y or is_within_tolerance or (x != x and y != y))


def _format_value(value: Any) -> str:
    return f"({', '.join(map(_format_value, value))})" if isinstance(value, tuple) else str(value)


def _get_operator_name(operator: Operator) -> str:
    return getattr(operator, "__name__", type(operator).__name__).strip("<>")
