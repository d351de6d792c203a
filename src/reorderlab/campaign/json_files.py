"""The JSON files that pass from one stage to the next."""

from pathlib import Path

import msgspec

from reorderlab.files import write_atomically

MAX_FAILURE_BYTES = 2**20


class Failure(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Why a graph has no result. `status` is a record's, such as `timeout`.

    A stage that fails writes this as its output. The next stages pass it on, until it becomes the
    graph's record, so one graph's failure stops no other.
    """

    status: str
    detail: str | None


def read_json[T](path: Path, model_type: type[T]) -> T | None:
    """Return the `model_type` in the file at `path`, or None if it is missing or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=model_type)
    except FileNotFoundError, ValueError:
        return None


def write_json(model: object, path: Path) -> None:
    """Write `model` to `path` atomically."""
    write_atomically(path, msgspec.json.encode(model) + b"\n")


def read_failure(path: Path) -> Failure | None:
    """Return the failure that a stage wrote to its output `path`, which may be a large graph."""
    is_small = path.exists() and path.stat().st_size <= MAX_FAILURE_BYTES
    return read_json(path, Failure) if is_small else None
