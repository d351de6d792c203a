import json

import pytest
from evidence.documents import load_released, replace_value

from reorderlab.errors import InputError
from reorderlab.models.record import (
    GraphIdentity,
    Usage,
    create_unmeasured_record,
    decode_record,
    encode_record,
)
from reorderlab.models.serialization import Difference, iter_differences

RECORD = load_released("record-v2")
for arm in RECORD["arms"].values():
    del arm["density"]


def iter_key_paths(value, path=()):
    """Yield the path of every key in `value`, entering only the first item of a list."""
    if isinstance(value, list) and value:
        yield from iter_key_paths(value[0], (*path, 0))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (*path, key)
            yield from iter_key_paths(item, (*path, key))


def test_decode_record_rejects_every_damaged_key():
    free_form = {"versions", "repeats"}  # no result depends on the keys of these
    paths = [path for path in iter_key_paths(RECORD) if free_form.isdisjoint(path[:-1])]
    assert len(paths) > 100
    for *parents, key in paths:
        parent = damaged = json.loads(json.dumps(RECORD))
        for step in parents:
            parent = parent[step]
        parent[f"{key}X"] = parent.pop(key)
        with pytest.raises(InputError, match=r"^g\.json: "):
            decode_record(json.dumps(damaged), "g.json")


@pytest.mark.parametrize("key", ["provenance", "settings", "observations", "arms", "graph"])
def test_decode_record_names_missing_key(key):
    with pytest.raises(InputError, match=f"missing required field `{key}`"):
        decode_record(json.dumps({k: v for k, v in RECORD.items() if k != key}), "g.json")


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("schema",), "reorderlab-record/v99", "this version reads"),
        (("schema",), ["reorderlab-record/v2"], "this version reads"),
        (("status",), "done", r"\$.status"),
        (("start",), "sorted", r"\$.start"),
        (("observations", 0, "condition"), "warm", r"observations\[0\].condition"),
        (("feature_seconds",), [0.1], "`feature_seconds` and `decisions` need"),
        (("sensitivity",), None, "`features` requires"),
        (("arms", "rabbit", "draws", 0, "trials", "pr", 0), -1.0, r"> 0.0 .*draws\[0\].trials"),
        (("arms", "candidate", "draws", 1, "trials", "bc"), [1.0], "arm candidate has other"),
    ],
)
def test_decode_record_names_invalid_value(path, value, message):
    with pytest.raises(InputError, match=message):
        decode_record(json.dumps(replace_value(RECORD, path, value)), "g.json")


@pytest.mark.parametrize("content", [b"", b'{"schema": ', b"\xff\xfe", b"[]", b"null"])
def test_decode_record_rejects_other_content(content):
    with pytest.raises(InputError, match=r"^g\.json: "):
        decode_record(content, "g.json")


@pytest.mark.parametrize("status", ["unavailable", "not_run", "too_large", "timeout", "failed"])
def test_unmeasured_record_round_trips(status):
    identity = GraphIdentity("g", "given", "own", "own")
    record = create_unmeasured_record(identity, status, "why", Usage(run=3))
    assert (record.status, record.identity) == (status, identity)
    assert json.loads(encode_record(record))["usage"] == {"run": 3}
    assert decode_record(encode_record(record), "g.json") == record


def test_iter_differences_yields_innermost_paths():
    left = {"same": 1, "rows": [{"x": 1}, {"x": 2}], "pair": [1, 2], "only_left": 0}
    right = {"same": 1, "rows": [{"x": 1}, {"x": 3}], "pair": [1, 3]}
    assert list(iter_differences(left, right)) == [
        Difference(("rows", 1, "x"), 2, 3),
        Difference(("pair",), [1, 2], [1, 3]),
        Difference(("only_left",), 0, None),
    ]
