"""Machine states from latency readings: simulated machines, and our own recorded one."""

import numpy as np
import pytest
from evidence.documents import load_released
from evidence.synthetic import list_study_identities, make_evidence, make_record, make_study_records

from reorderlab.evidence.attribution import attribute_gap
from reorderlab.evidence.build import build_evidence
from reorderlab.evidence.caveats import list_caveats
from reorderlab.evidence.diff import diff_evidence
from reorderlab.evidence.published import load_published_rows
from reorderlab.evidence.rows import filter_row_draws
from reorderlab.evidence.states import classify_readings, find_state_boundary
from reorderlab.evidence.tables import build_tables
from reorderlab.evidence.verify import verify_evidence

SELECTED_HOLDOUTS = [
    name
    for name, row in load_published_rows().items()
    if (row.phase, row.decision) == ("rule2_holdout", "candidate")
]
NEAR, FAR, MIXED = [26] * 13, [200] * 13, [26] * 5 + [200] * 8
SPEEDUPS = {"near": 0.7, "far": 1.1, "mixed": 0.9}


def simulate_readings(random, latency_ns, draw_count, noise=0.08, spike_rate=0.03):
    """Return 13 readings a draw, with noise by draw and by reading, and spikes from interrupts."""
    shape = draw_count, 13
    logs = random.normal(0, noise, shape) + random.normal(0, noise / 2, (draw_count, 1))
    spikes = np.where(random.random(shape) < spike_rate, random.uniform(2, 50, shape), 1)
    return np.round(latency_ns * np.exp(logs) * spikes).astype(int).tolist()


@pytest.mark.parametrize("latency_ns", [20, 40, 60, 77, 80, 82, 83, 120, 200, 300])
@pytest.mark.parametrize("noise", [0, 0.02, 0.08, 0.2])
def test_steady_machine_has_one_state(latency_ns, noise):
    random = np.random.default_rng(latency_ns)
    for draw_count in [3, 21, 56] * 7:
        assert find_state_boundary(simulate_readings(random, latency_ns, draw_count, noise)) is None


@pytest.mark.parametrize("draws", [[], [[]], [[80]], [[0, 0, 1]], [[20, 21] * 6, [21] * 13]])
def test_degenerate_readings_have_one_state(draws):
    assert find_state_boundary(draws) is None


def test_slow_drift_has_one_state():
    assert find_state_boundary(np.geomspace(60, 120, 260).reshape(20, 13).tolist()) is None


@pytest.mark.parametrize(("near_ns", "far_ns"), [(26, 200), (20, 45), (40, 77), (130, 300)])
@pytest.mark.parametrize("near_count", [1, 20, 39])
def test_two_states_are_separated_at_any_latency(near_ns, far_ns, near_count):
    random = np.random.default_rng(0)
    near = simulate_readings(random, near_ns, near_count, spike_rate=0)
    far = simulate_readings(random, far_ns, 40 - near_count, spike_rate=0)
    boundary = find_state_boundary(near + far)
    conditions = [classify_readings(readings, boundary) for readings in near + far]
    assert conditions == ["near"] * len(near) + ["far"] * len(far)


def test_three_states_are_not_taken_for_one():
    random = np.random.default_rng(0)
    draws = [draw for ns in (25, 80, 200) for draw in simulate_readings(random, ns, 10)]
    assert find_state_boundary(draws)


def test_recorded_states_of_our_machine_stay_apart():
    rows = load_released("evidence-v2")["records"]
    draws = [draw for row in rows for draw in row["raw"].get("observations", ())]
    boundary = find_state_boundary(draw["latency_ns"] for draw in draws)
    pairs = {(d["condition"], classify_readings(d["latency_ns"], boundary)) for d in draws}
    assert {("near", "near"), ("far", "far"), ("mixed", "mixed")} <= pairs
    assert {derived for stored, derived in pairs if stored == "near"} == {"near"}
    assert {derived for stored, derived in pairs if stored == "far"} == {"far"}


@pytest.mark.parametrize("latency_ns", [20, 82, 300])
def test_steady_machine_gives_full_headline_under_one_condition(latency_ns):
    random = np.random.default_rng(latency_ns)
    records = [
        record
        for name in SELECTED_HOLDOUTS
        for record in make_study_records([name], latencies=simulate_readings(random, latency_ns, 3))
    ]
    evidence = build_evidence("study", list_study_identities(), records)
    assert (evidence.condition, evidence.other_conditions) == ("steady", {})
    headline = next(claim for claim in evidence.claims if claim.id == "selected_reuse1")
    assert (headline.coverage, headline.verdict) == ("7 of 7", "reproduced")


def make_observed_record(graph, *conditions):
    latencies = [{"near": NEAR, "far": FAR, "mixed": MIXED}[name] for name in conditions]
    return make_record(graph, speedup=SPEEDUPS, conditions=conditions, latencies=latencies)


def test_states_are_derived_across_records_and_stored_in_rows():
    records = [
        make_observed_record("a", *["far"] * 4, "near"),
        make_observed_record("b", *["far"] * 3),
    ]
    evidence = make_evidence(*records)
    verify_evidence(evidence)
    assert [row.record for row in evidence.rows] == records
    assert [row.draws for row in evidence.rows] == [{"far": 4, "near": 1}, {"far": 3}]
    assert len(filter_row_draws(evidence.rows[0]).observations) == 4
    mean = evidence.aggregates["demo"]["all"].these_graphs["candidate_reuse1"]
    assert mean.value == pytest.approx(1.1)


@pytest.mark.parametrize("other_draws", [(), ("far",), ("near",) * 4])
def test_graph_whose_draws_outlast_states_stays_in_mean(other_draws):
    long = make_observed_record("long", *["mixed"] * 3, *other_draws)
    short = [make_observed_record(name, *["far"] * 3) for name in "ab"]
    evidence = make_evidence(*short, long)
    aggregate, row = evidence.aggregates["demo"]["all"], evidence.rows[2]
    assert (evidence.condition, aggregate.coverage) == ("far", "3 of 3")
    assert (row.condition, row.not_pooled) == ("mixed", [])
    expected = (1.1 * 1.1 * 0.9) ** (1 / 3)
    assert aggregate.these_graphs["candidate_reuse1"].value == pytest.approx(expected)
    assert attribute_gap(evidence).steps[0].estimates["candidate_reuse1"].value == pytest.approx(
        expected
    )
    assert any("include the mixed draws of long" in text for text in list_caveats(evidence))
    assert build_tables(evidence)["noise"].rows


def test_mixed_record_of_version_2_stays_out_of_mean():
    records = [make_record("short"), make_record("long", conditions="mixed")]
    for record in records:
        record.schema = "reorderlab-record/v2"
    assert make_evidence(*records).aggregates["demo"]["all"].graphs == ["short"]


@pytest.mark.parametrize(
    ("latency_ns", "verdict", "differences"),
    [
        (83, "agree", []),
        (200, "other_conditions", ["the latency between cores is 200 ns, not 77 ns"]),
    ],
)
def test_diff_compares_latencies_of_two_steady_runs(latency_ns, verdict, differences):
    a, b = (make_evidence(make_record(latencies=[[ns] * 13] * 3)) for ns in (77, latency_ns))
    (row_diff,) = diff_evidence(a.rows, b.rows).graphs
    assert (row_diff.verdict, row_diff.differences) == (verdict, differences)
