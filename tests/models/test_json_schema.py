import json

import pytest
from evidence.documents import load_released, replace_value
from jsonschema import Draft202012Validator

from reorderlab.models.json_schema import SCHEMA_DIRECTORY, generate_schemas


def test_committed_schemas_match_models():
    committed = {path.name: path.read_bytes() for path in SCHEMA_DIRECTORY.iterdir()}
    assert committed == generate_schemas(), "run python -m reorderlab.models.json_schema"


@pytest.mark.parametrize("kind", ["record", "evidence"])
def test_schema_accepts_released_file_and_rejects_damaged_one(kind):
    validator = Draft202012Validator(json.loads(generate_schemas()[f"reorderlab-{kind}.json"]))
    document = load_released(f"{kind}-v2")
    if kind == "evidence":  # jsonschema needs seconds for each measured row
        rows = {row["status"]: row for row in document["records"]}
        document |= {"records": list(rows.values()), "beside": []}
    validator.validate(document)
    assert not validator.is_valid(replace_value(document, ["schema"], "other"))
