import itertools
import json

import pytest
from evidence.documents import load_released, read_document
from evidence.synthetic import LEGACY_ARMS, make_evidence, make_record, make_study_evidence

from reorderlab.errors import InputError
from reorderlab.evidence.build import build_evidence, list_record_groups
from reorderlab.evidence.caveats import list_warnings
from reorderlab.evidence.machines import list_machine_points, list_scaling_series
from reorderlab.evidence.merge import merge_evidence
from reorderlab.evidence.queries import list_views
from reorderlab.evidence.store import read_evidence, write_evidence
from reorderlab.evidence.tables import write_tables
from reorderlab.evidence.verify import verify_evidence
from reorderlab.models.record import GraphIdentity, create_unmeasured_record
from reorderlab.models.serialization import encode_canonically, to_json_value


def make_small_record(graph, year=2026, **options):
    options = {"arms": {"mine": (1, 1)}, "kernels": ["pr"], "noise": 0.01} | options
    record = make_record(graph, **options)
    record.provenance.measured_at = f"{year}-01-01T00:00:00+00:00"
    return record


def make_run(graphs, failures=(), **options):
    """Return evidence with a record for each letter of `graphs` and `failures`."""
    records = [make_small_record(graph, **options) for graph in graphs]
    for graph in failures:
        identity = GraphIdentity(graph, "shuffled", "demo", "generated")
        records.append(create_unmeasured_record(identity, "timeout", f"on {options.get('cpu')}"))
    return make_evidence(*records)


def collect_records(*documents):
    """Return the content of each record in `documents` that says more than `not_run`."""
    records = [r for each in documents for group in list_record_groups(each) for r in group]
    records += [record for each in documents for record in each.unmeasured]
    return {encode_canonically(r) for r in records if r.status != "not_run" or r.detail}


@pytest.fixture(scope="module")
def runs():
    return [
        make_run("abc", failures="d"),
        make_run("ad", failures="b", seed=1, year=2027),  # a rerun on the same machine
        make_run("ea", failures="c", cpu="Server", threads=16),
        make_run("", failures="f", cpu="Laptop"),
    ]


def test_merge_keeps_every_record_and_verifies(runs, tmp_path):
    merged = merge_evidence(runs)
    assert collect_records(merged) == collect_records(*runs)
    assert [(row.graph, row.status) for row in merged.rows] == [
        *((graph, "measured") for graph in "abcd"),
        *((graph, "not_run") for graph in "ef"),
    ]
    write_evidence(merged, tmp_path / "merged.json")
    assert read_evidence(tmp_path / "merged.json") == merged
    verify_evidence(merged)
    write_tables(merged, tmp_path)


def test_merge_is_independent_of_argument_order(runs):
    results = {json.dumps(to_json_value(merge_evidence(p))) for p in itertools.permutations(runs)}
    assert len(results) == 1


def test_merge_is_idempotent(runs):
    merged = merge_evidence(runs)
    for documents in ([merged], [merged, merged], [*runs, *runs], *([merged, r] for r in runs)):
        assert merge_evidence(documents) == merged
    for run in runs:
        assert merge_evidence([run, run]) == run


def test_merge_in_steps_equals_merge_at_once(runs):
    stepwise = merge_evidence([merge_evidence(runs[:2]), merge_evidence(runs[2:])])
    assert stepwise == merge_evidence(runs)


@pytest.mark.parametrize(
    ("options", "expected_year"),
    [
        ({}, "2027"),
        ({"conditions": ["disturbed"] * 6}, "2026"),
        ({"conditions": ["far"] * 2}, "2026"),
        ({"conditions": "near"}, "2026"),  # it would drop out of the mean
    ],
)
def test_rerun_replaces_row_only_if_not_worse(options, expected_year):
    old, rerun = make_run("abc"), make_run("a", year=2027, seed=1, **options)
    merged = merge_evidence([old, rerun])
    assert merged.rows[0].record.provenance.measured_at.startswith(expected_year)
    assert collect_records(merged) == collect_records(old, rerun)
    assert (len(list_views(merged)), list_warnings(merged)) == (1, [])


@pytest.mark.parametrize("relative_time", [0.1, 10])
@pytest.mark.parametrize(
    ("graphs", "options", "expected_cpu"),
    [
        ("a", {}, "Synthetic CPU"),
        ("abc", {}, "Server"),
        ("abc", {"conditions": "disturbed"}, "Synthetic CPU"),
        ("abc", {"draws": 1}, "Synthetic CPU"),
        ("ab", {}, "Server"),  # the newer of two equal ones
    ],
)
def test_primary_setup_follows_coverage_and_not_times(graphs, options, expected_cpu, relative_time):
    server = make_run(graphs, cpu="Server", year=2027, arms={"mine": (1, relative_time)}, **options)
    assert merge_evidence([make_run("ab"), server]).setup.cpu == expected_cpu


def test_selected_holdouts_outrank_other_graphs():
    holdout = make_study_evidence(["cnr-2000"])
    derivation = make_study_evidence(["cit-HepPh", "email-Enron"], cpu="Server")
    assert merge_evidence([holdout, derivation]).setup == holdout.setup


@pytest.mark.parametrize("engine", ["reorderlab", "graphbrew"])
@pytest.mark.parametrize(("conditions", "expected_cpu"), [("far", "New"), ("disturbed", "Old")])
def test_setup_with_baseline_arm_outranks_wider_one_without(engine, conditions, expected_cpu):
    old = make_study_evidence(["cnr-2000", "dblp-2010"], arms=LEGACY_ARMS, engine=engine, cpu="Old")
    new = make_study_evidence(["cnr-2000"], engine=engine, cpu="New", conditions=conditions)
    merged = merge_evidence([old, new])
    assert merged.setup.cpu == expected_cpu
    opponents = {point.cpu: point.opponent for point in list_machine_points(merged)}
    assert opponents["Old"] == ("Rabbit alone" if engine == "reorderlab" else "the baseline")


def test_warning_names_setup_of_disturbed_graph():
    merged = merge_evidence([make_run("ab"), make_run("a", cpu="Server", conditions="disturbed")])
    assert "figures of a on 2 threads of Server:" in list_warnings(merged)[0]


def test_merge_rejects_different_campaigns():
    record = make_small_record("a")
    with pytest.raises(InputError, match="`campaign` differs: demo, own"):
        merge_evidence([make_evidence(record), make_evidence(record, campaign="own")])


def test_merge_unites_reuses_unless_policy_lacks_choice():
    record = make_small_record("a")
    documents = [make_evidence(record, reuses=reuses) for reuses in ((1, 2), (1, 10))]
    assert merge_evidence(documents).reuses == [1, 2, 10]
    policy = make_evidence(make_small_record("b", policies={"auto": "mine"}))
    with pytest.raises(InputError, match=r"no choice at \[10\]"):
        merge_evidence([policy, documents[1]])


def test_released_evidence_merges_with_other_machine_and_both_stay_intact(tmp_path):
    document = load_released("evidence-v2")
    released = read_document(document, tmp_path)
    server = make_study_evidence(
        ["cnr-2000"], cpu="Server", threads=16, latencies=[[80] * 13] * 3, arms=LEGACY_ARMS
    )
    assert merge_evidence([released, released]) == released
    merged = merge_evidence([server, released])
    assert collect_records(merged) == collect_records(released, server)
    actual = to_json_value(merged)
    assert [row["raw"] for row in actual["records"]] == [row["raw"] for row in document["records"]]
    assert [claim.verdict for claim in merged.claims] == [c.verdict for c in released.claims]
    points = {
        (p.cpu, p.threads, p.condition): p.estimate.value for p in list_machine_points(merged)
    }
    assert points[released.setup.cpu, 2, "far"] == pytest.approx(0.78, abs=0.005)
    assert points["Server", 16, "steady"] == pytest.approx(
        server.rows[19].boost_over_candidate_reuse1
    )
    (series,) = list_scaling_series(merged)
    assert [point.threads for point in series.points] == [1, 2]


def test_scaling_series_uses_graphs_common_to_sweep():
    records = [make_record("a", speedup=2.0, threads=4), make_record("b", speedup=9.0, threads=4)]
    others = [make_record("a", speedup=1.2, threads=1), make_record("a", threads=8, cpu="Server")]
    evidence = build_evidence("demo", [record.identity for record in records], records, others)
    (series,) = list_scaling_series(evidence)
    assert (series.cpu, series.graphs) == ("Synthetic CPU", ["a"])
    speedups = {point.threads: point.estimate.value for point in series.points}
    assert speedups == pytest.approx({1: 1.2, 4: 2.0})
    seconds = series.points[1].mapping_seconds
    assert seconds.keys() == {"rabbit_boost", "candidate", "rabbit", "sweep"}
    assert seconds["rabbit_boost"] / seconds["candidate"] == pytest.approx(2)
