from pathlib import Path

import pytest
from evidence.synthetic import (
    FIVE_GRAPHS,
    list_study_identities,
    make_evidence,
    make_record,
    make_study_evidence,
    make_study_records,
)

from reorderlab.evidence import statistics, verdicts
from reorderlab.evidence.build import build_evidence
from reorderlab.evidence.published import HEADLINE, load_published_rows
from reorderlab.models.evidence import Estimate

YES, NO, UNCLEAR, NONE = "reproduced", "not reproduced", "inconclusive", "not measured"
HOLDOUTS = [name for name, row in load_published_rows().items() if row.phase == "rule2_holdout"]


def index_claims(evidence):
    claims = {claim.id: claim for claim in evidence.claims}
    assert len(claims) == len(evidence.claims)
    return claims


def make_estimate(value, low, high):
    return Estimate(value, interval=(low, high), bootstrap=(low, high))


@pytest.mark.parametrize(
    ("criterion", "limits", "published", "verdict"),
    [
        (verdicts.judge_magnitude, (1.6, 1.5, 1.65), 1.7, YES),
        (verdicts.judge_magnitude, (1.7, 0.9, 3.0), 1.7, UNCLEAR),
        (verdicts.judge_magnitude, (1.4, 1.1, 1.8), 1.7, UNCLEAR),
        (verdicts.judge_magnitude, (1.4, 1.3, 1.5), 1.7, NO),
        (verdicts.judge_magnitude, (2.4, 2.3, 2.5), 1.7, NO),
        (verdicts.judge_magnitude, (1.01, 0.9, 1.1), 0.99, YES),
        (verdicts.judge_lower_bound, (1.6, 1.4, 1.8), 1.5, YES),
        (verdicts.judge_lower_bound, (1.4, 1.2, 1.6), 1.5, UNCLEAR),
        (verdicts.judge_lower_bound, (1.2, 1.1, 1.3), 1.5, NO),
        (verdicts.judge_direction, (1.2, 1.1, 1.3), True, YES),
        (verdicts.judge_direction, (1.2, 1.1, 1.3), False, NO),
        (verdicts.judge_direction, (1.0, 1.0, 1.0), True, UNCLEAR),
    ],
)
def test_criterion_gives_expected_verdict(criterion, limits, published, verdict):
    assert criterion(make_estimate(*limits), published) == verdict


def test_manual_states_thresholds_in_use():
    manual = (Path(__file__).parents[2] / "docs/statistics.md").read_text()
    for phrase in (
        f"factor of {verdicts.TOLERANCE:.2f}",
        f"{statistics.MIN_GRAPHS} graphs",
        f"{statistics.MIN_DRAWS} draws",
        f"{statistics.GRAPH_REPLICATES:,} replicates",
        f"{statistics.POOLED_REPLICATES:,} replicates",
    ):
        assert phrase in manual


def test_audit_needs_no_graph():
    evidence = make_study_evidence(())
    claims, audit = index_claims(evidence), evidence.published.audit
    assert {c.verdict for c in claims.values() if c.topic != "audit"} == {NONE}
    assert claims["published_decisions"].recomputed == "30 of 30"
    assert claims["published_decisions"].verdict == YES
    assert claims["published_headline"].verdict == YES
    assert claims["published_headline"].recomputed == "within 0.8%"
    assert claims["published_rule_against_candidate"].verdict == NO
    assert len(audit.kernel_dependent) == 10
    recomputed = [claims[name].recomputed for name in HEADLINE]
    assert recomputed == pytest.approx([1.7033, 1.6548, 1.526, 1.483, 1.3643, 1.3415], abs=1e-3)
    for reuse, t_bound, always in ((1, 1.470, 1.411), (2, 1.430, 1.374)):
        ratio = f"candidate_reuse{reuse}"
        assert audit.selected.estimates[ratio].t[0] == pytest.approx(t_bound, abs=5e-4)
        assert audit.all.estimates[ratio].value == pytest.approx(always, abs=5e-4)


def test_published_speedups_reproduce_study():
    claims = index_claims(make_study_evidence(HOLDOUTS, noise=0.01))
    names = [*HEADLINE, "every_selected_wins", "cnr-2000:features", "cnr-2000:graph_reuse1"]
    names += [f"{graph}:rule_reuse1" for graph in ("web-BerkStan", "soc-Slashdot0811")]
    assert {claims[name].verdict for name in names} == {YES}
    assert claims["cc_sv_regresses"].verdict == NO
    assert claims["all_rule_against_original_reuse1_above_one"].verdict == NO


def test_slow_candidate_does_not_reproduce_study():
    claims = index_claims(make_study_evidence(HOLDOUTS, scale=0.55, noise=0.01))
    names = [*HEADLINE, "every_selected_wins", "web-BerkStan:rule_reuse1"]
    assert {claims[name].verdict for name in names} == {NO}
    assert claims["cc_sv_regresses"].verdict == YES


def test_incomplete_set_leaves_mean_inconclusive():
    claims = index_claims(make_study_evidence(set(HOLDOUTS) - {"in-2004"}, noise=0.01))
    assert {claims[name].verdict for name in [*HEADLINE, "every_selected_wins"]} == {UNCLEAR}
    assert claims["selected_reuse1"].coverage == "6 of 7"
    assert claims["selected_reuse1"].interval


def test_one_graph_refutes_universal_claim():
    (record,) = make_study_records(["cnr-2000"], scale=0.5)
    record.sensitivity.candidate_decisions = 571
    claims = index_claims(build_evidence("study", list_study_identities(), [record]))
    assert claims["every_selected_wins"].verdict == NO
    assert claims["label_independent"].verdict == NO
    assert claims["label_independent"].note == "cnr-2000: 42.9% of relabellings"


def test_other_sample_is_inconclusive_and_other_decision_is_not_reproduced():
    records = make_study_records(FIVE_GRAPHS)
    next(r for r in records if r.graph == "dblp-2010").features.degree_cv = 3.0
    claims = index_claims(build_evidence("study", list_study_identities(), records))
    assert claims["dblp-2010:features"].verdict == UNCLEAR
    assert claims["dblp-2010:decision"].verdict == NO
    assert claims["selected_reuse1"].coverage == "2 of 7"


def test_generated_graphs_never_claim_to_reproduce_the_study():
    evidence = make_evidence(*(make_record(f"g{i}", noise=0.02) for i in range(5)))
    assert evidence.published is None
    verdict_by_id = {name: claim.verdict for name, claim in index_claims(evidence).items()}
    assert verdict_by_id["every_selected_wins"] == "holds"
    assert verdict_by_id["all_rule_against_original_reuse1_above_one"] == "does not hold"
    assert not {YES, NO} & set(verdict_by_id.values())


@pytest.mark.parametrize(("scale", "verdict"), [(1.0, YES), (0.7, NO)])
def test_two_graphs_are_judged_against_their_own_published_rows(scale, verdict):
    claims = index_claims(make_study_evidence(FIVE_GRAPHS, scale=scale))
    same_graphs = claims["same_graphs_selected_reuse1"]
    assert same_graphs.published == pytest.approx((1.447 * 1.584) ** 0.5, abs=1e-3)
    assert (same_graphs.verdict, same_graphs.coverage, same_graphs.condition) == (
        verdict,
        "2 of 7",
        "far",
    )
    assert claims["same_graphs_portfolio_reuse1"].verdict == verdict
    assert claims["selected_reuse1"].verdict == UNCLEAR


def test_portfolio_of_only_fallbacks_is_not_measured():
    claims = index_claims(make_study_evidence(["soc-Slashdot0811"]))
    assert claims["same_graphs_portfolio_reuse1"].verdict == NONE


@pytest.mark.parametrize("scale", [1.0, 0.5])
def test_disturbed_draws_decide_no_claim_about_time(scale):
    evidence = make_study_evidence(HOLDOUTS, scale=scale, conditions="disturbed")
    untimed = (":features", ":decision", "label_independent")
    timed = [c for c in evidence.claims if c.topic != "audit"]
    assert {c.verdict for c in timed if not c.id.endswith(untimed)} == {UNCLEAR, NONE}
    assert index_claims(evidence)["selected_reuse1"].note == "the draws were disturbed"


def test_each_start_has_claims_of_its_own():
    as_given = make_record("g", "own", "own", start="given", speedup=0.5, noise=0.01)
    claims = index_claims(make_evidence(make_record("g", "own", "own", noise=0.01), as_given))
    assert claims["every_selected_wins"].verdict == "holds"
    assert claims["every_selected_wins_given"].verdict == "does not hold"
