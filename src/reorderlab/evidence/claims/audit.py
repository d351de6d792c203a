"""Claims that the published rows decide by themselves."""

from reorderlab.evidence import verdicts
from reorderlab.evidence.published import HEADLINE
from reorderlab.models.evidence import Audit, Claim, Criteria
from reorderlab.selector.rule import STUDY_REUSES


def _create_claim(name: str, text: str, value: float | str, is_true: bool, note: str = "") -> Claim:
    verdict = verdicts.judge_fact(is_true)
    return Claim(
        name, "audit", text, recomputed=value, coverage="published", verdict=verdict, note=note
    )


def build_audit_claims(audit: Audit, criteria: Criteria) -> list[Claim]:
    """Return the claims about the consistency of the published rows, as `audit` found it."""
    means = {
        f"{key}_reuse{reuse}": aggregate.estimates[f"rule_published_reuse{reuse}"].value
        for key, aggregate in (("selected", audit.selected), ("portfolio", audit.all))
        for reuse in STUDY_REUSES
    }
    max_error = max(abs(mean / HEADLINE[name] - 1) for name, mean in means.items())
    summary, note = f"within {max_error:.1%}", ""
    matches = [verdicts.is_within_tolerance(mean, HEADLINE[name]) for name, mean in means.items()]
    if criteria == 1:
        matches = [round(mean, 3) == HEADLINE[name] for name, mean in means.items()]
        summary = f"{sum(matches)} of {len(matches)}"
        note = f"to three decimals; the largest gap is {max_error:.1%}"
    portfolio = {name: estimate.value for name, estimate in audit.all.estimates.items()}
    rule, candidate = portfolio["rule_published_reuse1"], portfolio["candidate_reuse1"]
    return [
        _create_claim(
            "published_decisions",
            "The rule gives the published decisions",
            f"{audit.decisions_matched} of {audit.graphs}",
            audit.decisions_matched == audit.graphs,
        ),
        _create_claim(
            "published_headline",
            "The published rows give the headline means",
            summary,
            all(matches),
            note,
        ),
        _create_claim(
            "published_rule_against_candidate",
            "In the published rows the rule beats always the candidate",
            rule / candidate,
            all(portfolio[f"rule_against_candidate_reuse{reuse}"] > 1 for reuse in STUDY_REUSES),
            f"{rule:.3f} against {candidate:.3f} at reuse 1",
        ),
        _create_claim(
            "published_one_decision",
            "A graph's published decision holds for all seven kernels",
            f"{audit.graphs - len(audit.kernel_dependent)} of {audit.graphs}",
            not audit.kernel_dependent,
            "the binary decides for each kernel, the evidence for each graph",
        ),
    ]
