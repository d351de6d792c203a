"""Printing a command's result on standard output."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from reorderlab.io.read_summary import ReadSummary
from reorderlab.text import align_columns

type Row = tuple[str, ...]


def print_result(as_json: bool, fields: dict[str, Any], rows: Sequence[Sequence[str]]) -> None:
    """Print `fields` as a JSON object if `as_json`, else `rows` in aligned columns."""
    print(json.dumps(fields, indent=2) if as_json else align_columns(rows))


def describe_read_summary(summary: ReadSummary | None) -> tuple[dict[str, Any], list[Row]]:
    """Return the JSON fields and the text rows that say how the input was read."""
    if summary is None:
        return {"read_summary": None}, []
    return {"read_summary": asdict(summary)}, [("Read", summary.describe())]


def format_duration(seconds: float) -> str:
    """Return `seconds` with a unit: ms if it rounds to less than 1 s, else s."""
    if seconds >= 0.9995:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1000:.3g} ms"
