"""The study's claims about single graphs."""

import math

from reorderlab.evidence import verdicts
from reorderlab.models.evidence import (
    Claim,
    Estimate,
    MeasuredRow,
    PublishedRow,
    Row,
    RowFeatures,
    Topic,
)
from reorderlab.selector.rule import STUDY_REUSES

_RULE_FEATURES = ("avg_degree", "degree_cv", "property_wsr_llc")


def get_admissible_estimate(row: MeasuredRow, ratio: str) -> Estimate:
    """Return the estimate of `ratio` in `row`, as a verdict may use it."""
    return verdicts.drop_disturbed_intervals(row.estimates[ratio], row.condition)


def set_measurement(claim: Claim, estimate: Estimate, condition: str | None) -> None:
    """Copy `estimate`, which was measured under `condition`, into `claim`."""
    claim.measured, claim.interval = estimate.value, estimate.interval
    claim.note, claim.condition = estimate.absent or "", condition


def judge_candidate_wins(row: MeasuredRow, wins: bool = True) -> str:
    """Return the verdict on the candidate winning, or else losing, in `row` at both reuses."""
    estimates = [get_admissible_estimate(row, f"candidate_reuse{reuse}") for reuse in STUDY_REUSES]
    return verdicts.combine_all([verdicts.judge_direction(e, wins) for e in estimates])


def build_graph_claims(row: Row, published: PublishedRow) -> list[Claim]:
    """Return the claims that `row` has the `published` features, decision and two speedups."""
    speedups = [
        _build_speedup_claim(row, published, r, "graph", f"{row.graph}: speedup at reuse {r}")
        for r in STUDY_REUSES
    ]
    return [_build_features_claim(row, published), _build_decision_claim(row, published), *speedups]


def build_fallback_claim(row: Row, published: PublishedRow, wins: bool) -> Claim:
    """Return the claim that Rabbit is chosen in `row`, where the candidate `wins` or loses."""
    outcome = "misses a win" if wins else "avoids a loss"
    claim = _build_speedup_claim(row, published, 1, "rule", f"The rule {outcome} on {row.graph}")
    if isinstance(row, MeasuredRow):
        falls_back = verdicts.judge_fact(row.decision == "rabbit")
        claim.verdict = verdicts.combine_all([falls_back, judge_candidate_wins(row, wins)])
        claim.note = claim.note or f"at reuse 1; the rule takes {row.decision}"
    return claim


def _format_features(features: RowFeatures | PublishedRow) -> str:
    return f"{features.avg_degree:.2f}, {features.degree_cv:.2f}"


def _build_features_claim(row: Row, published: PublishedRow) -> Claim:
    text = f"{row.graph}: mean degree, CV"
    claim = Claim(f"{row.graph}:features", "graph", text, _format_features(published))
    if isinstance(row, MeasuredRow):
        matches = {
            name: math.isclose(getattr(row.features, name), getattr(published, name))
            for name in _RULE_FEATURES
        }
        claim.measured, claim.coverage = _format_features(row.features), "1 of 1"
        if all(matches.values()):
            claim.verdict = verdicts.REPRODUCED
        elif matches["property_wsr_llc"]:
            claim.verdict = verdicts.INCONCLUSIVE
            claim.note = "same size, another sample, as when a file numbers vertices otherwise"
        else:
            claim.verdict, claim.note = verdicts.NOT_REPRODUCED, "the vertex count differs"
    return claim


def _build_decision_claim(row: Row, published: PublishedRow) -> Claim:
    claim = Claim(f"{row.graph}:decision", "graph", f"{row.graph}: decision", published.decision)
    if isinstance(row, MeasuredRow):
        claim.measured, claim.coverage = row.decision, "1 of 1"
        claim.verdict = verdicts.judge_fact(row.decision == published.decision)
    return claim


def _build_speedup_claim(
    row: Row, published: PublishedRow, reuse: int, topic: Topic, text: str
) -> Claim:
    speedup = published.get_speedup(reuse)
    claim = Claim(f"{row.graph}:{topic}_reuse{reuse}", topic, text, speedup)
    if isinstance(row, MeasuredRow):
        estimate = get_admissible_estimate(row, f"candidate_reuse{reuse}")
        set_measurement(claim, estimate, row.condition)
        claim.coverage, claim.verdict = "1 of 1", verdicts.judge_magnitude(estimate, speedup)
    return claim
