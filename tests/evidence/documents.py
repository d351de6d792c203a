"""The JSON documents that the tests read and damage."""

import copy
import json
import lzma
from pathlib import Path

from reorderlab.evidence.store import read_evidence


def load_released(name):
    """Return the JSON in released/`name`.json.xz, which an earlier release wrote."""
    path = Path(__file__).parent / "released" / f"{name}.json.xz"
    return json.loads(lzma.decompress(path.read_bytes()))


def read_document(document, directory):
    """Return the JSON `document` as `read_evidence` reads it from a file in `directory`."""
    (directory / "old.json").write_text(json.dumps(document))
    return read_evidence(directory / "old.json")


def replace_value(document, path, value):
    """Return a copy of the JSON `document` with `value` at `path`."""
    document = parent = copy.deepcopy(document)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return document
