import json
import math
from statistics import geometric_mean, median

import pytest
from evidence.synthetic import FIVE_GRAPHS, make_evidence, make_record, make_study_evidence
from hypothesis import given
from hypothesis import strategies as st

from reorderlab.evidence.build import build_evidence
from reorderlab.evidence.speedups import BEST, format_speedup_name
from reorderlab.models.serialization import to_json_value
from reorderlab.selector.rule import STUDY_KERNELS


def build_row(record):
    return make_evidence(record).rows[0]


def compute_seconds(record, arm, kernel, reuse):
    """Return the end-to-end seconds of `arm`, computed in plain Python."""
    draws = record.arms[arm].draws
    relocation = "weighted_relocation" if kernel == "sssp" else "relocation"
    costs = [sum(d.seconds[s] for s in ("mapping", "validation", relocation)) for d in draws]
    mapping = geometric_mean(costs) if any(costs) else 0
    return mapping + reuse * geometric_mean(median(d.trials[kernel]) for d in draws)


def compute_speedup(record, reuse, get_kernel_seconds):
    return geometric_mean(
        compute_seconds(record, "rabbit_boost", kernel, reuse) / get_kernel_seconds(kernel)
        for kernel in STUDY_KERNELS
    )


@given(seed=st.integers(0, 99), draws=st.integers(1, 4), trials=st.integers(1, 6))
def test_ratios_match_plain_arithmetic(seed, draws, trials):
    record = make_record(speedup=1.0, noise=0.4, seed=seed, draws=draws, trials=trials)
    row = build_row(record)
    for reuse in (1, 2):
        arms = {
            arm: {k: compute_seconds(record, arm, k, reuse) for k in STUDY_KERNELS}
            for arm in ("original", "rabbit_boost", "candidate")
        }
        best = {k: min(arm[k] for arm in arms.values()) for k in STUDY_KERNELS}
        candidate = compute_speedup(record, reuse, arms["candidate"].get)
        expected = {
            "candidate": candidate,
            "original": compute_speedup(record, reuse, arms["original"].get),
            "oracle": max(candidate, 1),
            "regret": max(candidate, 1) / candidate,
            "best_of_three": compute_speedup(record, reuse, best.get),
        }
        actual = {name: row.estimates[f"{name}_reuse{reuse}"].value for name in expected}
        assert actual == pytest.approx(expected)
        plain = geometric_mean(
            compute_seconds(record, "rabbit", k, reuse) / arms["candidate"][k]
            for k in STUDY_KERNELS
        )
        assert row.estimates[f"plain_candidate_reuse{reuse}"].value == pytest.approx(plain)
        assert getattr(row, f"boost_over_candidate_reuse{reuse}") == pytest.approx(candidate)


def test_ratio_direction_matches_name():
    row = build_row(make_record(speedup=2.0))
    assert row.candidate_over_boost_mapping == pytest.approx(0.5)
    assert row.boost_over_candidate_kernel == pytest.approx(2)
    assert row.selected_strategy_speedup_reuse1 == pytest.approx(2)


def test_fallback_is_one_as_published_and_below_one_as_deployed():
    row = build_row(make_record(degree_cv=4.0, noise=0.1))
    assert row.selected_strategy == "Rabbit Boost"
    assert row.selected_strategy_speedup_reuse1 == row.selected_strategy_speedup_reuse2 == 1
    assert 0.99 < row.deployed_speedup_reuse1 < row.deployed_speedup_reuse2 < 1


def test_deployed_rule_decides_by_kernel_with_configured_cache():
    record = make_record(noise=0.1)
    record.settings.llc_bytes = 1 << 20  # only SSSP's 4.4 MB exceed 3.2 times this
    row = build_row(record)
    assert row.decision == "candidate"
    assert [k for k, order in row.deployed_decisions.items() if order == "rabbit"] == ["sssp"]

    def compute_deployed_seconds(kernel):
        arm = "rabbit_boost" if kernel == "sssp" else "candidate"
        return compute_seconds(record, arm, kernel, 1) + geometric_mean(record.feature_seconds)

    assert row.deployed_speedup_reuse1 == pytest.approx(
        compute_speedup(record, 1, compute_deployed_seconds)
    )


def test_costs_are_equal_at_break_even():
    record = make_record(speedup=0.4, noise=0.02)  # the candidate's kernels never gain
    costs = build_row(record).costs
    assert set(costs["candidate"].break_even_reuse.values()) == {None}
    for kernel in STUDY_KERNELS:
        reuse = costs["rabbit"].break_even_reuse[kernel]
        assert compute_seconds(record, "rabbit", kernel, reuse) == pytest.approx(
            compute_seconds(record, "original", kernel, reuse)
        )


def test_extra_arm_does_not_shadow_policy():
    estimates = build_row(make_record(extra_arms=["oracle"])).estimates
    assert estimates["oracle_reuse1"].value == pytest.approx(1.5)
    assert estimates["extra:oracle_reuse1"].value > 2


def test_sensitivity_counts_flips_from_the_decision_taken():
    record = make_record(degree_cv=2.3)
    record.sensitivity.candidate_decisions, record.sensitivity.exact_degree_cv = 571, 5.0
    actual = build_row(record).sensitivity
    assert actual.flip_share == pytest.approx(0.429)
    assert actual.exact_decision == "rabbit"
    assert actual.candidate_kernels_by_cache[:2] == [6, 7]


def test_evidence_has_fields_of_study_evidence(shared):
    published = json.loads((shared / "study/allkernel-lowreuse-evidence.json").read_text())
    actual = to_json_value(make_study_evidence(noise=0.0))
    for field in published.keys() - {"schema", "records"}:
        assert actual[field] == published[field]
    for row, original in zip(actual["records"], published["records"], strict=True):
        assert {field: type(row[field]) for field in original} == {
            field: type(value) for field, value in original.items()
        }
        assert row["features"].keys() == original["features"].keys()
        for field in ("graph", "phase", "selected_strategy"):
            assert row[field] == original[field]
        for field in ("boost_over_candidate_reuse1", "selected_strategy_speedup_reuse1"):
            assert math.isclose(row[field], original[field])
        wsr = "property_wsr_llc"
        assert math.isclose(row["features"][wsr], original["features"][wsr])


def test_unmeasured_graph_has_row_with_nulls():
    evidence = to_json_value(make_study_evidence(FIVE_GRAPHS))
    rows = {row["graph"]: row for row in evidence["records"]}
    unmeasured = rows["amazon0601"]
    assert len(rows) == 30
    assert unmeasured.keys() == rows["cnr-2000"].keys()
    filled = {field for field, value in unmeasured.items() if value}
    assert filled == {"graph", "start", "phase", "origin", "status", "features", "published", "raw"}
    assert unmeasured["status"] == "not_run"
    assert set(unmeasured["features"].values()) == {None}


def test_any_arm_has_speedup_over_original_at_any_reuse():
    kernels = ("bfs", "sssp")
    record = make_record(arms=["mine"], kernels=kernels, noise=0.2)
    evidence = build_evidence("own", [record.identity], [record], reuses=[3, 50])
    row = evidence.rows[0]
    assert (evidence.claims, row.boost_over_candidate_reuse1) == ([], None)
    for reuse in (3, 50):
        expected = geometric_mean(
            compute_seconds(record, "original", k, reuse)
            / compute_seconds(record, "mine", k, reuse)
            for k in kernels
        )
        assert row.estimates[format_speedup_name("mine", reuse)].value == pytest.approx(expected)


def test_stored_mapping_has_only_kernel_times_without_given_seconds():
    record = make_record(extra_arms={"metis": (0, 0.5)}, without_cost=["metis"])
    row = build_row(record)
    assert [name for name in row.estimates if "metis" in name] == [
        format_speedup_name("metis", None)
    ]
    assert row.costs["metis"].mapping_s is row.costs["metis"].break_even_reuse is None
    record.arms["metis"].given_seconds = 1.25
    row = build_row(record)
    assert row.costs["metis"].mapping_s["pr"] == pytest.approx(1.25)
    assert row.estimates["extra:metis_reuse1"].value < 0.1


def test_policy_cost_includes_decision_time():
    record = make_record(arms=["rabbit"], kernels=["pr"], policies={"auto": "rabbit"})
    deciding = record.decisions["auto"][0]["pr"]["1"][1]
    paid = compute_seconds(record, "rabbit", "pr", 1) + deciding
    actual = build_row(record).estimates[format_speedup_name("auto", 1, BEST)].value
    assert actual == pytest.approx(compute_seconds(record, "original", "pr", 1) / paid)


def test_bare_rabbit_cost_is_timer_plus_relocation():
    record = make_record(engine="graphbrew", speedup=1.0)
    seconds, estimates = (
        record.arms["rabbit_boost"].draws[0].seconds,
        build_row(record).estimates,
    )
    total = seconds["mapping"] + seconds["validation"] + seconds["relocation"]
    bare = (seconds["own_timer"] + seconds["relocation"]) / total
    assert estimates["bare_mapping_speedup"].value == pytest.approx(bare)
    assert estimates["wrapper_share"].value == pytest.approx(1 - bare)
    assert bare < estimates["bare_candidate_reuse1"].value < 1
