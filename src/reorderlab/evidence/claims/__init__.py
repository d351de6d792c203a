"""The claims table: what the study says, what its rows give, what we measure, and the verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from reorderlab.evidence import verdicts
from reorderlab.evidence.claims.audit import build_audit_claims
from reorderlab.evidence.claims.graphs import (
    build_fallback_claim,
    build_graph_claims,
    get_admissible_estimate,
    judge_candidate_wins,
    set_measurement,
)
from reorderlab.evidence.design import BASELINE_ARM, BASELINE_NAME, PLAIN_NAME, get_fallback_arm
from reorderlab.evidence.pooling import COHORT_NAMES, filter_selected, group_by_cohort
from reorderlab.evidence.published import AVOIDED_LOSSES, HEADLINE, MISSED_WINS
from reorderlab.evidence.rows import filter_measured, filter_pooled, find_fastest_study_arm
from reorderlab.models.evidence import (
    Aggregate,
    Audit,
    Claim,
    Criteria,
    Estimate,
    MeasuredRow,
    Row,
    SetupResults,
    Subset,
    Topic,
)
from reorderlab.selector.rule import STUDY_REUSES


@dataclass
class _Cohort:
    noun: str
    rows: list[Row]
    aggregates: dict[Subset, Aggregate]
    condition: str | None
    audit: Audit | None  # the published rows cover only the holdouts
    has_baseline_arm: bool
    """False in evidence up to release 0.2.0, which keeps its claims and their wording."""

    @property
    def fallback_name(self) -> str:
        return BASELINE_NAME if self.has_baseline_arm else "Rabbit"

    def list_plain_reuses(self) -> Sequence[int]:
        """Return the reuses at which the selected graphs have a speedup over Rabbit alone."""
        estimates = self.aggregates["selected"].estimates
        return [reuse for reuse in STUDY_REUSES if f"plain_candidate_reuse{reuse}" in estimates]

    def get_estimate(self, subset: Subset, ratio: str) -> Estimate:
        """Return the mean of `ratio` over `subset`, as a verdict may use it."""
        estimate = self.aggregates[subset].estimates[ratio]
        return verdicts.drop_disturbed_intervals(estimate, self.condition)

    def judge_mean(
        self, claim: Claim, subset: Subset, ratio: str, judge: Callable[[Estimate], str]
    ) -> Claim:
        """Fill in `claim` about the mean of `ratio`, which only all of `subset` can decide."""
        aggregate = self.aggregates[subset]
        claim.coverage = aggregate.coverage
        if self.audit and (recomputed := self.audit.get_aggregate(subset).estimates.get(ratio)):
            claim.recomputed = recomputed.value
        if aggregate.measured:
            estimate = self.get_estimate(subset, ratio)
            set_measurement(claim, estimate, self.condition)
            if aggregate.measured == aggregate.total:
                claim.verdict = judge(estimate)
            else:
                claim.verdict = verdicts.INCONCLUSIVE
                claim.note = f"needs all {aggregate.total} graphs"
                if same_graphs := aggregate.published.get(ratio):
                    claim.note += f"; published for those measured: {same_graphs:.3f}"
        return claim

    def build_above_one_claim(self, topic: Topic, text: str, subset: Subset, ratio: str) -> Claim:
        """Return the claim that the mean of `ratio` over `subset` exceeds 1."""
        claim = Claim(f"{subset}_{ratio}_above_one", topic, text)
        return self.judge_mean(claim, subset, ratio, verdicts.judge_direction)


def build_claims(results: SetupResults, audit: Audit | None, criteria: Criteria) -> list[Claim]:
    """Return every claim that `results` bear on. `audit` is None without a graph of the study."""
    claims, setup = [], results.setup
    has_baseline_arm = bool(setup and get_fallback_arm(setup.settings) == BASELINE_ARM)
    study_rows = [row for row in results.rows if row.published]
    for name, rows in group_by_cohort(results.rows).items():
        cohort = _Cohort(
            COHORT_NAMES[name],
            rows,
            results.aggregates[name],
            results.condition,
            None,
            has_baseline_arm,
        )
        if not any(row.published for row in rows):
            claims += _build_external_claims(cohort)
        elif name == "holdouts":
            cohort.audit = audit
            claims += _build_study_claims(cohort, study_rows)
    if audit:
        claims += build_audit_claims(audit, criteria)
    for row in results.rows:
        if row.published:
            claims += build_graph_claims(row, row.published)
    return claims


def _build_study_claims(holdouts: _Cohort, study_rows: Sequence[Row]) -> list[Claim]:
    """Return the study's claims about `holdouts`, and about the rule on all `study_rows`."""
    return [
        *_build_direction_claims(holdouts),
        *(claim for reuse in STUDY_REUSES for claim in _build_same_graphs_claims(holdouts, reuse)),
        *(claim for reuse in STUDY_REUSES for claim in _build_headline_claims(holdouts, reuse)),
        _build_every_win_claim(holdouts),
        *(
            build_fallback_claim(row, row.published, wins=row.graph in MISSED_WINS)
            for row in study_rows
            if row.published and row.graph in AVOIDED_LOSSES + MISSED_WINS
        ),
        _build_cc_sv_claim(holdouts),
        _build_label_claim(study_rows),
        *_build_control_claims(holdouts),
    ]


def _build_external_claims(cohort: _Cohort) -> list[Claim]:
    """Return the study's qualitative claims, applied to a `cohort` that it did not use."""
    noun, fallback = cohort.noun, cohort.fallback_name
    headlines: list[tuple[str, Subset, str]] = [
        (f"The candidate beats {fallback} on the selected {noun}", "selected", "candidate"),
        (f"The rule beats always {fallback} on all {noun}", "all", "rule_published"),
    ]
    if cohort.list_plain_reuses():
        text = f"The candidate beats {PLAIN_NAME} on the selected {noun}"
        headlines.append((text, "selected", "plain_candidate"))
    claims = [
        cohort.build_above_one_claim("headline", f"{text}, reuse {r}", subset, f"{policy}_reuse{r}")
        for text, subset, policy in headlines
        for r in STUDY_REUSES
    ]
    claims += [_build_every_win_claim(cohort), _build_cc_sv_claim(cohort)]
    claims += [_build_label_claim(cohort.rows), *_build_control_claims(cohort)]
    for claim in claims:
        claim.verdict = verdicts.EXTERNAL_VERDICTS.get(claim.verdict, claim.verdict)
        claim.start = cohort.rows[0].start
        claim.id += "_given" * (claim.start == "given")
    return claims


def _build_headline_claims(holdouts: _Cohort, reuse: int) -> list[Claim]:
    """Return the three published headline values at `reuse`, judged on `holdouts`."""

    def build_claim(key: str, text: str, subset: Subset, policy: str, judge: Callable) -> Claim:
        name = f"{key}_reuse{reuse}"
        claim = Claim(name, "headline", f"{text}, reuse {reuse}", HEADLINE[name])
        judge = partial(judge, published=HEADLINE[name])
        return holdouts.judge_mean(claim, subset, f"{policy}_reuse{reuse}", judge)

    magnitude, lower_bound = verdicts.judge_magnitude, verdicts.judge_lower_bound
    speedup = build_claim("selected", "All selected holdouts", "selected", "candidate", magnitude)
    portfolio = build_claim("portfolio", "Whole portfolio", "all", "rule_published", magnitude)
    bound = build_claim(
        "selected_lower", "Lower 95% bound of that", "selected", "candidate", lower_bound
    )
    assert holdouts.audit
    ratio = f"candidate_reuse{reuse}"
    estimate = holdouts.get_estimate("selected", ratio)
    bound.recomputed = holdouts.audit.selected.estimates[ratio].bootstrap_lower_bound
    bound.measured, bound.interval = estimate.bootstrap_lower_bound, None
    bound.note = estimate.absent or bound.note.partition(";")[0]
    return [speedup, bound, portfolio]


def _build_direction_claims(holdouts: _Cohort) -> list[Claim]:
    """Return the claims that the candidate is faster, by any amount, on the measured `holdouts`."""
    if not holdouts.has_baseline_arm:
        return []
    selected, claims = holdouts.aggregates["selected"], []
    for key, opponent, prefix, reuses in (
        ("direction", BASELINE_NAME, "", STUDY_REUSES),
        ("plain", PLAIN_NAME, "plain_", holdouts.list_plain_reuses()),
    ):
        for reuse in reuses:
            text = f"The candidate beats {opponent} on the selected holdouts measured here"
            claim = Claim(f"same_graphs_{key}_reuse{reuse}", "headline", f"{text}, reuse {reuse}")
            claim.coverage, claim.published = selected.coverage, "above 1"
            if prefix:
                claim.topic, claim.published = "control", "no claim"
            if selected.measured:
                estimate = selected.these_graphs[f"{prefix}candidate_reuse{reuse}"]
                estimate = verdicts.drop_disturbed_intervals(estimate, holdouts.condition)
                set_measurement(claim, estimate, holdouts.condition)
                claim.verdict = verdicts.judge_direction(estimate)
            claims.append(claim)
    return claims


def _build_same_graphs_claims(holdouts: _Cohort, reuse: int) -> list[Claim]:
    """Return the claims that compare the measured `holdouts` with their own published rows."""
    selected, claims = holdouts.aggregates["selected"], []
    for key, text, aggregate, policy in (
        ("selected", "Selected holdouts measured here", selected, "candidate"),
        ("portfolio", "Portfolio measured here", holdouts.aggregates["all"], "rule_published"),
    ):
        claim = Claim(f"same_graphs_{key}_reuse{reuse}", "headline", f"{text}, reuse {reuse}")
        claim.coverage = aggregate.coverage
        # Without a selected graph, the portfolio is 1 by definition on both sides.
        if selected.measured:
            ratio, condition = f"{policy}_reuse{reuse}", holdouts.condition
            estimate = verdicts.drop_disturbed_intervals(aggregate.these_graphs[ratio], condition)
            set_measurement(claim, estimate, condition)
            claim.published = aggregate.published[ratio]
            claim.verdict = verdicts.judge_magnitude(estimate, claim.published)
        claims.append(claim)
    return claims


def _judge_rows(rows: Sequence[Row], judge: Callable[[MeasuredRow], str]) -> tuple[list[str], str]:
    """Return the verdict of `judge` on each of `rows`, and the coverage."""
    judged = [judge(row) for row in filter_pooled(rows)]
    missing = [verdicts.NOT_MEASURED] * (len(rows) - len(judged))
    return judged + missing, f"{len(judged)} of {len(rows)}"


def _build_every_win_claim(cohort: _Cohort) -> Claim:
    """Return the claim that the candidate wins on every selected graph of `cohort`."""
    by_graph, coverage = _judge_rows(filter_selected(cohort.rows), judge_candidate_wins)
    text = f"All selected {cohort.noun} win at reuse 1 and 2"
    claim = Claim("every_selected_wins", "headline", text, coverage=coverage)
    claim.verdict = verdicts.combine_all(by_graph)
    if cohort.audit:
        claim.published = f"{cohort.audit.selected.graphs} win"
        claim.recomputed = f"{cohort.audit.selected_wins} win"
    if claim.verdict != verdicts.NOT_MEASURED:
        outcomes = verdicts.REPRODUCED, verdicts.NOT_REPRODUCED, verdicts.INCONCLUSIVE
        claim.measured = "{} win, {} lose, {} unclear".format(*map(by_graph.count, outcomes))
    return claim


def _build_cc_sv_claim(cohort: _Cohort) -> Claim:
    """Return the claim that CC-SV is slower after the candidate on some graph of `cohort`."""
    rows = filter_selected(cohort.rows)
    get_speedup = partial(get_admissible_estimate, ratio="cc_sv_speedup")
    by_graph, coverage = _judge_rows(
        rows, lambda row: verdicts.judge_direction(get_speedup(row), above_one=False)
    )
    text = "CC-SV can run slower after the candidate"
    claim = Claim("cc_sv_regresses", "rule", text, coverage=coverage)
    claim.verdict = verdicts.combine_any(by_graph)
    if pooled_rows := filter_pooled(rows):
        # The lowest upper limit comes nearest to proving the claim.
        worst = min(
            pooled_rows, key=lambda r: max(get_speedup(r).interval or [get_speedup(r).value])
        )
        set_measurement(claim, get_speedup(worst), worst.condition)
        claim.note = f"in kernel time, on {worst.graph}"
    return claim


def _build_control_claims(cohort: _Cohort) -> list[Claim]:
    """Return the claim about mapping cost, and the controls, which the study does not assert."""
    text = f"The candidate's mapping is cheaper on the selected {cohort.noun}"
    claims = [cohort.build_above_one_claim("rule", text, "selected", "mapping_speedup")]
    for ratio, text in (
        ("rule_deployed", f"As deployed, the rule beats always {cohort.fallback_name}"),
        ("rule_against_candidate", "The rule beats always the candidate"),
        ("rule_against_original", "The rule beats not reordering"),
    ):
        for reuse in STUDY_REUSES:
            claim = cohort.build_above_one_claim(
                "control", f"{text}, reuse {reuse}", "all", f"{ratio}_reuse{reuse}"
            )
            claim.published = "no claim" if cohort.audit else None
            if ratio == "rule_against_original" and (rows := filter_pooled(cohort.rows)):
                wins = sum(find_fastest_study_arm(row, reuse) == "original" for row in rows)
                claim.note = f"not reordering beats both arms on {wins} of {len(rows)} measured"
            claims.append(claim)
    return claims


def _build_label_claim(rows: Sequence[Row]) -> Claim:
    """Return the claim that labels change no decision. It is untimed, so unpooled `rows` count."""
    flips = {r.graph: r.sensitivity.flip_share for r in filter_measured(rows) if r.sensitivity}
    by_graph = [verdicts.judge_fact(share == 0) for share in flips.values()]
    missing = [verdicts.NOT_MEASURED] * (len(rows) - len(flips))
    claim = Claim("label_independent", "rule", "The decision is independent of vertex labels")
    claim.coverage = f"{len(flips)} of {len(rows)}"
    claim.verdict = verdicts.combine_all(by_graph + missing)
    if flips:
        worst = max(flips, key=flips.__getitem__)
        claim.measured = f"flips on {by_graph.count(verdicts.NOT_REPRODUCED)}"
        claim.note = f"{worst}: {flips[worst]:.1%} of relabellings" if flips[worst] else ""
    return claim
