"""The files under released/ are committed evidence: v1 of release 0.1.0, v2 of commit 9c27738."""

import json

import pytest
from evidence.documents import load_released, read_document
from evidence.synthetic import LEGACY_ARMS, make_study_evidence

from reorderlab.errors import InputError
from reorderlab.evidence.build import rebuild_evidence
from reorderlab.evidence.merge import merge_evidence
from reorderlab.evidence.rows import filter_measured
from reorderlab.evidence.speedups import BEST, compute_geomean, format_speedup_name
from reorderlab.evidence.store import read_evidence, write_evidence
from reorderlab.evidence.verify import verify_evidence
from reorderlab.models.record import decode_record, encode_record
from reorderlab.models.serialization import to_json_value


def assert_contained(old, new):
    if isinstance(old, dict):
        for key in old.keys() - {"schema", "arcs"}:  # The catalogue has since got exact counts.
            assert_contained(old[key], new[key])
    elif isinstance(old, list) and old and isinstance(old[0], dict):
        for pair in zip(old, new, strict=True):
            assert_contained(*pair)
    elif isinstance(old, list) and old and isinstance(old[0], float):
        assert new == pytest.approx(old)
    else:
        assert new == old


def find_measured_row(document):
    return next(row for row in document["records"] if row["status"] == "measured")


def test_evidence_v1_opens_complete_with_unknown_condition(tmp_path):
    old = load_released("evidence-v1")
    evidence = read_document(old, tmp_path)
    new = to_json_value(evidence)
    for key in ("records", "aggregates", "setup"):
        assert_contained(old[key], new[key])
    assert [row.condition for row in filter_measured(evidence.rows)] == ["unknown"] * 5
    verify_evidence(evidence)
    write_evidence(evidence, tmp_path / "new.json")
    assert read_evidence(tmp_path / "new.json") == evidence


def test_evidence_v1_keeps_every_verdict_when_opened_rewritten_and_merged(tmp_path):
    old = load_released("evidence-v1")
    expected = {claim["id"]: claim["verdict"] for claim in old["claims"]}
    assert expected["published_headline"] == "not reproduced"  # today's criterion accepts it
    write_evidence(read_document(old, tmp_path), tmp_path / "new.json")
    evidence = read_evidence(tmp_path / "new.json")
    server = make_study_evidence(["cit-HepPh"], cpu="Server", arms=LEGACY_ARMS)
    for each in (evidence, rebuild_evidence(evidence), merge_evidence([evidence, server])):
        assert expected.items() <= {claim.id: claim.verdict for claim in each.claims}.items()


def test_verify_detects_edited_verdict_in_evidence_v1(tmp_path):
    old = load_released("evidence-v1")
    old["claims"][0]["verdict"] = "reproduced"
    with pytest.raises(InputError, match=r"claims\[selected_reuse1\].verdict"):
        verify_evidence(read_document(old, tmp_path))


def test_verify_detects_edited_value_in_evidence_v1(tmp_path):
    old = load_released("evidence-v1")
    find_measured_row(old)["deployed_speedup_reuse1"] *= 2
    with pytest.raises(InputError, match="deployed_speedup_reuse1"):
        verify_evidence(read_document(old, tmp_path))


@pytest.mark.parametrize("key", ["settings", "provenance", "feature_seconds", "arms"])
def test_evidence_v1_without_required_key_raises_input_error(tmp_path, key):
    old = load_released("evidence-v1")
    del find_measured_row(old)["raw"][key]
    with pytest.raises(InputError, match=rf"old\.json: .*{key}"):
        read_document(old, tmp_path)


def test_advice_v1_opens_as_campaign_with_same_values(tmp_path):
    old = load_released("advice-v1")
    rows = read_document(old, tmp_path).rows
    for case, row in zip(old["cases"], rows, strict=True):
        assert to_json_value(row.record.traits) == case["traits"]
        for index, draw in enumerate(case["draws"]):
            for name, arm in row.record.arms.items():
                assert arm.draws[index].seconds == draw["seconds"][name]
                trials = {kernel: each["trials"][name] for kernel, each in draw["kernels"].items()}
                assert arm.draws[index].trials == trials
    for reuse, expected in {1: 1.014, 2: 1.050, 10: 1.060, 100: 1.057}.items():
        over_best = [row.estimates[format_speedup_name("auto", reuse, BEST)].value for row in rows]
        assert 1 / compute_geomean(over_best) == pytest.approx(expected, abs=1e-3)


def test_evidence_v2_round_trips_unchanged_and_verifies(tmp_path):
    old = load_released("evidence-v2")
    evidence = read_document(old, tmp_path)
    verify_evidence(evidence)
    write_evidence(evidence, tmp_path / "new.json")
    new = json.loads((tmp_path / "new.json").read_text())
    assert json.dumps(new, sort_keys=True) == json.dumps(old, sort_keys=True)


def test_record_v1_opens_complete():
    old = find_measured_row(load_released("evidence-v1"))["raw"]
    assert_contained(old, to_json_value(decode_record(json.dumps(old), "record")))


def test_record_v2_round_trips_unchanged():
    old = load_released("record-v2")
    new = json.loads(encode_record(decode_record(json.dumps(old), "record")))
    assert json.dumps(new, sort_keys=True) == json.dumps(old, sort_keys=True)
