"""The evidence file: JSON with each list of numbers on one line, so that it diffs well."""

import json
from pathlib import Path
from typing import Any

from reorderlab.errors import InputError
from reorderlab.evidence.build import Analysis, assemble_evidence
from reorderlab.files import write_atomically
from reorderlab.models import migration
from reorderlab.models.evidence import Evidence, convert_evidence
from reorderlab.models.record import convert_record
from reorderlab.models.serialization import parse_json, to_json_value
from reorderlab.selector.rule import STUDY_REUSES

_MAX_INLINE_LENGTH = 200


def _format_json(value: object, indent: str = "") -> str:
    """Return the JSON text of `value`, with long objects and nested lists over several lines."""
    inline, inner = json.dumps(value, allow_nan=False), indent + " "
    match value if len(inline) > _MAX_INLINE_LENGTH else None:
        case dict(items):
            lines = [f"{json.dumps(key)}: {_format_json(items[key], inner)}" for key in items]
        case [dict() | list(), *_] as items:
            lines = [_format_json(item, inner) for item in items]
        case _:
            return inline
    body = ",\n".join(inner + line for line in lines)
    return f"{inline[0]}\n{body}\n{indent}{inline[-1]}"


def write_json(value: object, path: Path | str) -> None:
    """Write the JSON `value` to `path` atomically, in the layout of an evidence file."""
    write_atomically(path, _format_json(value) + "\n")


def write_evidence(evidence: Evidence, path: Path | str) -> None:
    """Write `evidence` to `path` atomically."""
    write_json(to_json_value(evidence), path)


def read_evidence(path: Path | str) -> Evidence:
    """Return the evidence of any version in `path`. If it is damaged, raise InputError."""
    try:
        document = parse_json(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if migration.get_schema(document) in (migration.EVIDENCE_V1, migration.ADVICE_V1):
        document = _rebuild_legacy_document(document, str(path))
    return convert_evidence(document, str(path))


def _rebuild_legacy_document(document: Any, label: str) -> Any:
    """Return the current JSON of `document`, which is evidence or advice of version 1."""
    is_advice = migration.get_schema(document) == migration.ADVICE_V1
    with migration.report_malformed(label):
        campaign = "advice" if is_advice else document["campaign"]
        values = migration.extract_legacy_records(document)
    records = [convert_record(value, label) for value in values]
    reuses = migration.ADVICE_V1_REUSES if is_advice else STUDY_REUSES
    analysis = Analysis(campaign, reuses, "original", criteria=1)
    rebuilt = to_json_value(assemble_evidence(analysis, [records]))
    with migration.report_malformed(label):
        migration.restore_stored_values(rebuilt, document)
    return rebuilt
