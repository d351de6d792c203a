"""The JSON Schemas of the stored formats. Running this module rewrites those in schemas/."""

from pathlib import Path

import msgspec

from reorderlab.models.evidence import Evidence
from reorderlab.models.record import Record

SCHEMA_DIRECTORY = Path(__file__).with_name("schemas")


def generate_schemas() -> dict[str, bytes]:
    """Return the text of each JSON Schema, by file name."""
    models = {"reorderlab-record.json": Record, "reorderlab-evidence.json": Evidence}
    texts = {name: msgspec.json.encode(msgspec.json.schema(models[name])) for name in models}
    return {name: msgspec.json.format(text, indent=1) + b"\n" for name, text in texts.items()}


if __name__ == "__main__":
    for file_name, content in generate_schemas().items():
        (SCHEMA_DIRECTORY / file_name).write_bytes(content)
