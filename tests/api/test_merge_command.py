import json
from pathlib import Path

import pytest
from evidence.synthetic import make_evidence, make_record

from reorderlab.evidence.store import write_evidence


@pytest.fixture(autouse=True)
def evidence_files(attempt):
    write_evidence(make_evidence(make_record("g", cpu="Laptop")), "a.json")
    server_records = [make_record(graph, cpu="Server", threads=16) for graph in "gh"]
    write_evidence(make_evidence(*server_records), "b.json")


def test_merge_keeps_every_record_and_is_idempotent(command):
    assert command("merge a.json b.json -o ab.json")["setups"] == [
        {"cpu": "Server", "threads": 16, "records": 2},
        {"cpu": "Laptop", "threads": 2, "records": 1},
    ]
    command("merge b.json ab.json a.json -o again.json")
    assert Path("again.json").read_bytes() == Path("ab.json").read_bytes()


def test_merge_rejects_output_that_is_an_input(attempt):
    content = Path("a.json").read_bytes()
    exit_code, _, stderr = attempt("merge a.json b.json -o a.json")
    assert exit_code == 1 and "overwrite the input" in stderr
    assert Path("a.json").read_bytes() == content


def test_merge_names_input_with_edited_value(attempt):
    document = json.loads(Path("b.json").read_text())
    document["records"][0]["boost_over_candidate_kernel"] *= 2
    Path("b.json").write_text(json.dumps(document))
    exit_code, _, stderr = attempt("merge a.json b.json -o ab.json")
    assert exit_code == 1 and "b.json: " in stderr and not Path("ab.json").exists()
