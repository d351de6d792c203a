import json
import math
import subprocess
import sys

import pytest
from evidence.documents import read_document, replace_value
from evidence.synthetic import (
    FIVE_GRAPHS,
    list_study_identities,
    make_evidence,
    make_record,
    make_study_evidence,
    make_study_records,
)
from msgspec.structs import replace

from reorderlab.errors import InputError
from reorderlab.evidence.build import build_evidence
from reorderlab.evidence.store import read_evidence, write_evidence
from reorderlab.evidence.verify import verify_evidence
from reorderlab.models.record import convert_record
from reorderlab.models.serialization import to_json_value

CNR = 19  # the index of the row of cnr-2000


@pytest.fixture(scope="module")
def evidence():
    return make_study_evidence(FIVE_GRAPHS)


def test_aggregates_separate_cohorts_and_state_coverage(evidence):
    holdouts, derivation = evidence.aggregates["holdouts"], evidence.aggregates["derivation"]
    assert holdouts["selected"].graphs == ["cnr-2000", "dblp-2010"]
    assert [aggregate.coverage for aggregate in holdouts.values()] == ["2 of 7", "3 of 12"]
    assert derivation["all"].graphs == ["cit-HepPh", "email-Enron"]
    product = math.prod(evidence.rows[i].boost_over_candidate_reuse1 for i in (CNR, 22))
    portfolio = holdouts["all"].estimates["rule_published_reuse1"]
    assert portfolio.value == pytest.approx(product ** (1 / 3))
    assert portfolio.absent == "a bound needs 5 graphs"


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("provenance", "cpu"), "Another CPU"),
        (("provenance", "code_hash"), "edited"),
        (("provenance", "versions", "python"), "3.13"),
        (("settings", "engine"), "graphbrew"),
        (("provenance", "threads"), 16),
    ],
)
def test_record_of_other_setup_is_not_pooled_and_names_difference(path, value):
    records = make_study_records(FIVE_GRAPHS)
    records[2] = convert_record(replace_value(to_json_value(records[2]), path, value), "record")
    evidence = build_evidence("study", list_study_identities(), records)
    assert evidence.aggregates["holdouts"]["selected"].graphs == ["dblp-2010"]
    assert evidence.rows[CNR].boost_over_candidate_reuse1 > 1
    assert f"{path[-1]} is {value}, not" in evidence.rows[CNR].not_pooled[0]


def test_other_setups_get_their_own_aggregates(evidence):
    other_records = make_study_records(["cnr-2000"], threads=1, scale=2)
    other_records += make_study_records(FIVE_GRAPHS, threads=4)
    sweep = make_study_evidence(FIVE_GRAPHS, other_records)
    verify_evidence(sweep)
    assert sweep.aggregates == evidence.aggregates
    four_threads, one_thread = sweep.other_setups
    assert (four_threads.setup.threads, len(four_threads.rows)) == (4, 5)
    assert one_thread.aggregates["holdouts"]["selected"].coverage == "1 of 7"


def test_rerun_of_one_graph_pools_and_changes_no_other_row(evidence):
    records = make_study_records(FIVE_GRAPHS)
    (records[2],) = make_study_records(["cnr-2000"], seed=1)
    circumstances = {"commit": "later", "affinity": [2, 3], "measured_at": "2027"}
    records[2].provenance = replace(records[2].provenance, **circumstances)
    rerun = build_evidence("study", list_study_identities(), records[::-1])
    assert rerun.aggregates["holdouts"]["selected"].coverage == "2 of 7"
    assert [i for i in range(30) if rerun.rows[i] != evidence.rows[i]] == [CNR]


def test_newer_of_two_equally_common_setups_pools():
    old, new = make_record("old"), make_record("new")
    new.provenance.code_hash, new.provenance.measured_at = "new", "2030-01-01T00:00:00+00:00"
    assert make_evidence(old, new).aggregates["demo"]["all"].graphs == ["new"]


def test_cohort_rejects_mix_of_generated_and_real_graphs():
    with pytest.raises(InputError, match=r"a \(real\) and b \(generated\)"):
        make_evidence(make_record("a", "rule2_holdout", "real"), make_record("b", "rule2_holdout"))


def test_own_graph_with_study_name_gets_no_published_values():
    evidence = make_evidence(make_record("cnr-2000", "own", "own"))
    assert evidence.rows[0].published is evidence.published is None


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("phase", "own", "phase is own, not demo"), ("graph", "other", "no such graph")],
)
def test_build_rejects_record_of_other_row(field, value, message):
    record = make_record()
    with pytest.raises(InputError, match=message):
        build_evidence("demo", [record.identity], [replace(record, **{field: value})])


@pytest.mark.parametrize(
    ("seconds", "message"), [(-1.0, "> 0.0"), (math.nan, "> 0.0"), (math.inf, "not finite")]
)
def test_build_rejects_invalid_time(seconds, message):
    record = make_record()
    record.arms["rabbit"].draws[0].trials["pr"][0] = seconds
    with pytest.raises(InputError, match=f"record of g: .*{message}"):
        make_evidence(record)


def test_build_rejects_two_records_of_one_graph():
    with pytest.raises(InputError, match="g has 2 records"):
        build_evidence("demo", [make_record().identity], [make_record(), make_record()])


def test_evidence_file_round_trips_verifies_and_is_compact(evidence, tmp_path):
    path = tmp_path / "new" / "evidence.json"
    write_evidence(evidence, path)
    assert read_evidence(path) == evidence
    verify_evidence(read_evidence(path))
    trials = evidence.rows[CNR].record.arms["rabbit"].draws[0].trials["pr"]
    assert json.dumps(trials) in path.read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ('{"schema": ', "not JSON"),
        ("[]", "its schema is None"),
        ('{"schema": "reorderlab-evidence/v2"}', "missing required field"),
        ('{"schema": "reorderlab-evidence/v1"}', "'campaign' is missing"),
    ],
)
def test_read_evidence_names_file_and_cause(tmp_path, text, message):
    path = tmp_path / "evidence.json"
    if text:
        path.write_text(text)
    with pytest.raises(InputError, match=f"evidence.json: .*{message}"):
        read_evidence(path)


@pytest.mark.parametrize(
    ("path", "value", "location"),
    [
        (("records", CNR, "boost_over_candidate_reuse1"), 1.7, "boost_over_candidate_reuse1"),
        (("records", CNR, "raw", "feature_seconds", 0), 0.5, r"records\[cnr-2000\]"),
        (("records", 0, "boost_over_candidate_reuse1"), 0.62, "0.62, but the trials give None"),
        (("records", 0, "published", "degree_cv"), 1.0, "published.degree_cv"),
        (("aggregates", "holdouts", "all", "coverage"), "12 of 12", "holdouts.all.coverage"),
        (("claims", 8, "verdict"), "reproduced", r"claims\[selected_reuse1\].verdict"),
        (("published", "headline", "selected_reuse1"), 1.2, "headline.selected_reuse1"),
    ],
)
def test_verify_names_edited_value(evidence, tmp_path, path, value, location):
    edited = read_document(replace_value(to_json_value(evidence), path, value), tmp_path)
    with pytest.raises(InputError, match=location):
        verify_evidence(edited)


def test_evidence_and_figures_do_not_import_numba():
    modules = "reorderlab.evidence.verify, reorderlab.evidence.store, reorderlab.figures.report"
    code = f"import sys, {modules}; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
