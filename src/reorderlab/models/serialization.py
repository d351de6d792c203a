"""Conversion between models and JSON values, and the comparison of JSON values."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from reorderlab.errors import InputError

type Count = Annotated[int, Meta(ge=0)]
type PositiveCount = Annotated[int, Meta(gt=0)]
type NonNegative = Annotated[float, Meta(ge=0)]
type Positive = Annotated[float, Meta(gt=0)]
type JsonPath = tuple[str | int, ...]


class Model(msgspec.Struct, forbid_unknown_fields=True):
    """The base of all stored types. An unknown key is an error, so that none is ever dropped."""


class Difference(NamedTuple):
    """The two values at `path`. That of a missing key is None."""

    path: JsonPath
    left: Any
    right: Any


def parse_json(content: bytes | str, label: str) -> Any:
    """Return the JSON value in `content`. An InputError starts with `label`."""
    try:
        return msgspec.json.decode(content)
    except ValueError as error:
        raise InputError(f"{label}: not JSON: {error}") from error


def to_json_value(model: object) -> Any:
    """Return `model` as the dictionaries, lists and scalars that its JSON text holds."""
    return msgspec.json.decode(msgspec.json.encode(model))


def encode_canonically(model: object) -> bytes:
    """Return the JSON text of `model` with sorted keys, to compare or order it by content."""
    return msgspec.json.encode(model, order="sorted")


def from_json_value(value: object, model_type: object, label: str) -> Any:
    """Validate `value` and return it as a `model_type`. An InputError starts with `label`."""
    try:
        return msgspec.convert(value, model_type)
    except msgspec.ValidationError as error:
        raise InputError(f"{label}: {error}") from error


def iter_differences(left: Any, right: Any, path: JsonPath = ()) -> Iterator[Difference]:
    """Yield the innermost differences of two JSON values. A list of scalars is one value."""
    if left == right:
        return
    match left, right:
        case dict(), dict():
            for key in left | right:
                yield from iter_differences(left.get(key), right.get(key), (*path, key))
        case [dict() | list(), *_], list() if len(left) == len(right):
            for index, pair in enumerate(zip(left, right, strict=True)):
                yield from iter_differences(*pair, path=(*path, index))
        case _:
            yield Difference(path, left, right)
