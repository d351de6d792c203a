import pytest
from evidence.synthetic import make_evidence, make_record

from reorderlab.evidence.conditions import rank_reliability, select_primary_condition

RATIO = "candidate_reuse1"
SPEEDUPS = {"near": 0.7, "far": 1.1, "mixed": 0.9, "disturbed": 0.4}


def make_record_with_draws(graph="g", **draws):
    conditions = [condition for condition, count in draws.items() for _ in range(count)]
    return make_record(graph, speedup=SPEEDUPS, conditions=conditions)


def test_draws_under_other_condition_get_separate_estimates():
    evidence = make_evidence(
        make_record_with_draws("a", far=3, near=5, disturbed=9),
        make_record_with_draws("b", near=4, far=3),
    )
    for row in evidence.rows:
        assert row.condition == evidence.condition == "near"
        assert row.estimates[RATIO].interval == pytest.approx([0.7, 0.7])
        assert row.other_conditions["far"][RATIO].value == pytest.approx(1.1)
    assert evidence.rows[0].draws == {"far": 3, "near": 5, "disturbed": 9}
    assert evidence.aggregates["demo"]["all"].estimates[RATIO].value == pytest.approx(0.7)
    (other,) = evidence.other_conditions.values()
    assert other["demo"]["all"].estimates[RATIO].value == pytest.approx(1.1)


@pytest.mark.parametrize(
    ("draws", "expected"),
    [
        ([{"near": 4, "far": 4}], "far"),
        ([{"near": 3, "mixed": 9}], "near"),
        ([{"near": 2, "mixed": 3}], "mixed"),
        ([{"near": 1, "disturbed": 9}], "near"),
        ([{"disturbed": 3}], "disturbed"),
        ([{"near": 30, "far": 3}, {"far": 3}], "far"),
    ],
)
def test_primary_condition_follows_from_draw_counts(draws, expected):
    assert (
        select_primary_condition([make_record_with_draws(**counts) for counts in draws]) == expected
    )


def test_graph_without_primary_condition_is_not_pooled():
    evidence = make_evidence(
        make_record_with_draws("a", far=4),
        make_record_with_draws("b", far=4),
        make_record_with_draws("c", near=5, far=1),
    )
    row = evidence.rows[2]
    assert (row.condition, row.not_pooled) == ("near", ["condition is near, not far"])
    assert evidence.aggregates["demo"]["all"].graphs == ["a", "b"]


@pytest.mark.parametrize(
    ("draws", "expected"),
    [({"disturbed": 6}, 0), ({"disturbed": 6, "far": 2}, 1), ({"near": 1, "far": 2}, 2)],
)
def test_reliability_counts_undisturbed_draws(draws, expected):
    assert rank_reliability(make_record_with_draws(**draws)) == expected
