"""Recompute all of the evidence from the trials inside it, and compare."""

import math
import reprlib
from typing import Any

from reorderlab.errors import InputError
from reorderlab.evidence.build import rebuild_evidence
from reorderlab.models.evidence import Evidence
from reorderlab.models.serialization import JsonPath, iter_differences, to_json_value


def verify_evidence(evidence: Evidence) -> None:
    """Raise InputError unless every value and verdict in `evidence` follows from its records."""
    stored, derived = to_json_value(evidence), to_json_value(rebuild_evidence(evidence))
    differences = [d for d in iter_differences(stored, derived) if not _is_close(d.left, d.right)]
    if differences:
        # An edited trial shows in its own row, which is a better hint than an aggregate.
        path, stored_value, derived_value = min(differences, key=lambda d: d.path[0] != "records")
        raise InputError(
            f"evidence of {evidence.campaign}: {_format_path(derived, path)} is"
            f" {reprlib.repr(stored_value)}, but the trials give {reprlib.repr(derived_value)}"
            f" (differences in all: {len(differences)})"
        )


def _is_close(left: Any, right: Any) -> bool:
    """Return True if floats, or lists of them, differ only as two CPUs' logarithms do."""
    if isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        return all(map(_is_close, left, right, strict=True))
    return isinstance(left, float) and isinstance(right, float) and math.isclose(left, right)


def _format_path(document: Any, path: JsonPath) -> str:
    """Return `path` in `document` as text, with a row's graph or a claim's id for its index."""
    text = ""
    for key in path:
        if isinstance(key, str):
            document, text = document.get(key), f"{text}.{key}"
        else:
            document = document[key]
            names = document if isinstance(document, dict) else {}
            text += f"[{names.get('graph', names.get('id', key))}]"
    return text.removeprefix(".")
