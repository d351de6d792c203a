"""Tables about the study's question, over sets of graphs."""

from collections.abc import Collection, Sequence

from reorderlab.evidence import verdicts
from reorderlab.evidence.attribution import BOUND, RATIOS, attribute_gap
from reorderlab.evidence.caveats import describe_graphs, describe_plain_fallback
from reorderlab.evidence.design import (
    BASELINE_NAME,
    PLAIN_NAME,
    describe_fallback,
    get_fallback_arm,
    has_published_baseline,
    has_study_design,
)
from reorderlab.evidence.formatting import (
    add_interval_headings,
    describe_cohort,
    format_count,
    to_cells,
)
from reorderlab.evidence.queries import list_views, select_measured_aggregates
from reorderlab.evidence.render import Cell, Table
from reorderlab.evidence.rows import filter_pooled
from reorderlab.evidence.statistics import MIN_GRAPHS
from reorderlab.evidence.tables.arms import (
    ROW_COLUMNS,
    VIEW_COLUMNS,
    drop_unrecorded_placement,
    get_row_cells,
    get_view_cells,
)
from reorderlab.models.evidence import Evidence, PublishedResults
from reorderlab.models.record import STAGES
from reorderlab.selector.rule import CONTROL_ARM, STUDY_REUSES

POLICY_NAMES = {
    "original": "No reordering",
    "candidate": "Always the candidate",
    "rule_published": "Rule, as published",
    "rule_deployed": "Rule, as deployed",
    "oracle": "Best decision in hindsight",
    "best_of_three": "Best decision or no reordering, by kernel",
    "rabbit": PLAIN_NAME,
    "sweep": "Always sweep",
    CONTROL_ARM: "The same ordering again (noise)",
}
_STAGE_NAMES = {"own_timer": "Rabbit itself"}
_CLAIM_HEADINGS = {
    "claim": "Claim",
    "verdict": "Verdict",
    "published": "Published",
    "recomputed": "From published rows",
    "measured": "Measured",
    "interval": "95% interval",
    "coverage": "Graphs",
    "note": "Note",
    "start": "Start",
    "condition": "Condition",
}


def drop_unpublished_columns(table: Table, evidence: Evidence) -> Table:
    """Return `table` without its columns of published values, if `evidence` has none."""
    if evidence.published:
        return table
    return table.drop_columns(*(name for name in table.columns if "published" in name.lower()))


def build_claims_table(evidence: Evidence, topics: Collection[str] = ()) -> Table:
    """Return the claims of `evidence` on `topics`, or all of them."""
    rows = [
        [getattr(claim, field) for field in _CLAIM_HEADINGS]
        for claim in evidence.claims
        if not topics or claim.topic in topics
    ]
    caption = (
        f"Figures are speedups over {describe_fallback(evidence.setup)}, unless the claim names"
        " another: above 1, the candidate or the rule is faster."
    )
    caption = " ".join([caption, *describe_plain_fallback(evidence)])
    table = Table("Claims", caption, list(_CLAIM_HEADINGS.values()), rows)
    return drop_unpublished_columns(table, evidence)


def build_verdicts_table(evidence: Evidence) -> Table:
    """Return the headline claims of `evidence`."""
    table = build_claims_table(evidence, ["headline"]).drop_columns("From published rows", "Note")
    return table._replace(title="Headline verdicts")


def build_findings_table(evidence: Evidence) -> Table:
    """Return the claims of `evidence` about the rule, the controls and the audit."""
    table = build_claims_table(evidence, ["rule", "control", "audit"])
    caption = f"Speedups are over {describe_fallback(evidence.setup)} unless stated otherwise."
    return table._replace(title="The rule, the controls and the audit", caption=caption)


def build_replication_table(campaigns: Sequence[Evidence]) -> Table:
    """Return the candidate's speedups in those `campaigns` whose graphs are outside the study."""
    external = [evidence for evidence in campaigns if evidence.claims and not evidence.published]
    rows: list[list[Cell]] = []
    caption = (
        "The candidate's speedup on those selected graphs that all engines measured under one"
        " condition. The claim holds on them if both intervals are above 1."
    )
    for name in dict.fromkeys(evidence.campaign for evidence in external):
        evidence, *others = (each for each in external if each.campaign == name)
        if not (gap := attribute_gap(evidence, others)):
            continue
        graph_set, start = describe_cohort(gap.cohort)
        context = start, format_count(gap.setup.threads, "thread"), gap.condition
        for step in (step for step in gap.steps if step.source != BOUND):
            means = [step.estimates[f"candidate_reuse{reuse}"] for reuse in STUDY_REUSES]
            verdict = verdicts.combine_all([verdicts.judge_direction(mean) for mean in means])
            verdict = verdicts.EXTERNAL_VERDICTS.get(verdict, verdict)
            cells = [cell for mean in means for cell in to_cells(mean)]
            rows.append([graph_set, *step[:2], verdict, *cells, gap.coverage, *context])
        caption += "".join(f" {graph_set.capitalize()}: {t}" for t in describe_graphs(evidence))
    columns = ["Set", "Over", "Engine", "Verdict"]
    columns += add_interval_headings(f"Reuse {reuse}" for reuse in STUDY_REUSES)
    columns += ["Graphs", "Start", "Setup", "Condition"]
    return Table("On graphs outside the study", caption, columns, rows)


def build_gap_table(evidence: Evidence, others: Sequence[Evidence] = ()) -> Table:
    """Return the candidate's speedup as published, in `evidence` and with the other engine."""
    title = "The candidate's speedup by source"
    columns = [
        "Over",
        "Source",
        *add_interval_headings(RATIOS.values()),
        "Start",
        "Setup",
        "Condition",
    ]
    if not (gap := attribute_gap(evidence, others)):
        return Table(title, "", columns, [])
    context = (
        describe_cohort(gap.cohort)[1],
        format_count(gap.setup.threads, "thread"),
        gap.condition,
    )
    rows = [
        [*step[:2], *(cell for name in RATIOS for cell in to_cells(step.estimates[name])), *context]
        for step in gap.steps
    ]
    return Table(title, gap.describe(), columns, rows)


def build_wrapper_table(evidence: Evidence) -> Table:
    """Return the share of each stage in the baseline's mapping time, on each pooled graph."""
    rows: list[list[Cell]] = []
    parts: list[str] = []
    for row in filter_pooled(evidence.rows):
        seconds = row.costs[get_fallback_arm(row.record.settings)].stage_s
        if parts := parts or [stage for stage in seconds if stage not in STAGES]:
            shares = [f"{seconds[stage] / seconds['mapping']:.0%}" for stage in parts]
            rows.append([*get_row_cells(row), 1e3 * seconds["mapping"], *shares])
    names = [_STAGE_NAMES.get(stage) or stage.replace("_", " ").capitalize() for stage in parts]
    caption = (
        "The time that the baseline takes to compute its mapping, and the share of each timed"
        " stage. All but Rabbit itself is the wrapper."
    )
    columns = [*ROW_COLUMNS, "Mapping (ms)", *names]
    return Table("The baseline's time by stage", caption, columns, rows)


def build_setups_table(evidence: Evidence, others: Sequence[Evidence] = ()) -> Table:
    """Return the headline speedup in every view of `evidence` and `others`, grouped by cohort."""
    rows = []
    for view in list_views(evidence, *others):
        if not has_study_design(view.setup.settings):
            continue
        for cohort, aggregate in select_measured_aggregates(view.aggregates, "selected").items():
            means = aggregate.these_graphs
            speedups = [None, means["candidate_reuse1"]]
            if has_published_baseline(view.setup.settings):
                speedups = [means["candidate_reuse1"], means.get("plain_candidate_reuse1")]
            rows.append(
                [
                    *get_view_cells(view, cohort, aggregate),
                    aggregate.published.get("candidate_reuse1") if speedups[0] else None,
                    *(cell for speedup in speedups for cell in to_cells(speedup)),
                ]
            )
    cohorts = [row[:2] for row in rows]
    rows.sort(key=lambda row: cohorts.index(row[:2]))
    opponents = add_interval_headings(f"Over {name}" for name in (BASELINE_NAME, PLAIN_NAME))
    columns = [*VIEW_COLUMNS, "Published, same graphs", *opponents]
    caption = (
        "The candidate's speedup at reuse 1 on the selected graphs, with 95% intervals for those"
        " graphs only. Two rows are comparable only if they have the same machine, threads,"
        " condition and graphs."
    )
    table = Table("Results by setup and condition", caption, columns, rows)
    return drop_unpublished_columns(drop_unrecorded_placement(table), evidence)


def build_speedups_table(evidence: Evidence) -> Table:
    """Return the rule's mean speedups in `evidence`, as published and as deployed."""
    rows: list[list[Cell]] = []
    for cohort, by_subset in evidence.aggregates.items():
        for aggregate, accounting, policy in (
            (by_subset["selected"], "selected", "candidate"),
            (by_subset["all"], "portfolio", "rule_published"),
            (by_subset["all"], "as deployed", "rule_deployed"),
        ):
            for reuse in STUDY_REUSES if aggregate.measured else ():
                ratio = f"{policy}_reuse{reuse}"
                rows.append(
                    [
                        *(*describe_cohort(cohort), evidence.condition, accounting, reuse),
                        aggregate.coverage,
                        *to_cells(aggregate.these_graphs[ratio]),
                        aggregate.estimates[ratio].bootstrap_lower_bound,
                        aggregate.published.get(ratio),
                    ]
                )
    columns = ["Set", "Start", "Condition", "Mean", "Reuse", "Graphs"]
    columns += ["Speedup", "Speedup interval", "Lower 95%", "Published"]
    caption = (
        f"End-to-end speedup over {describe_fallback(evidence.setup)}. The interval and the"
        " published figure apply to the measured graphs only. The lower bound is from a bootstrap"
        f" over graphs, and needs {MIN_GRAPHS} of them. As deployed, the rule decides for each"
        " kernel and pays for its features."
    )
    caption = " ".join([caption, *describe_plain_fallback(evidence)])
    return drop_unpublished_columns(Table("Speedups of the rule", caption, columns, rows), evidence)


def build_controls_table(evidence: Evidence) -> Table:
    """Return the mean speedup over the fallback in `evidence` of each of `POLICY_NAMES`."""
    rows = []
    for cohort, aggregate in select_measured_aggregates(evidence.aggregates).items():
        for policy, name in POLICY_NAMES.items():
            if f"{policy}_reuse1" not in aggregate.these_graphs:
                continue
            means = [aggregate.these_graphs[f"{policy}_reuse{reuse}"] for reuse in STUDY_REUSES]
            context = [*describe_cohort(cohort), evidence.condition, name, aggregate.coverage]
            rows.append([*context, *(cell for mean in means for cell in to_cells(mean))])
    columns = ["Set", "Start", "Condition", "Policy", "Graphs"]
    columns += add_interval_headings(f"Reuse {reuse}" for reuse in STUDY_REUSES)
    caption = (
        f"End-to-end speedup over {describe_fallback(evidence.setup)}. The best decisions are"
        " chosen in hindsight, so noise inflates their speedups."
    )
    return Table("Alternatives to the rule", caption, columns, rows)


def build_audit_table(evidence: Evidence) -> Table:
    """Return the study's headline values next to those that its own rows give."""
    rows = _tabulate_audit(evidence.published) if evidence.published else []
    columns = ["Figure", "Reuse", "Graphs", "Published", "From published rows"]
    columns += ["Published lower 95%", "Bootstrap lower 95%", "t lower 95%"]
    caption = "The study's speedups over its baseline, and those that its own rows give."
    return Table("Audit of the published rows", caption, columns, rows)


def _tabulate_audit(study: PublishedResults) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for name, aggregate, policy, key in (
        ("Selected holdouts", study.audit.selected, "candidate", "selected"),
        ("Portfolio", study.audit.all, "rule_published", "portfolio"),
        (POLICY_NAMES["candidate"], study.audit.all, "candidate", None),
        (POLICY_NAMES["oracle"], study.audit.all, "oracle", None),
    ):
        for reuse in STUDY_REUSES:
            estimate = aggregate.estimates[f"{policy}_reuse{reuse}"]
            values = study.headline.get(f"{key}_reuse{reuse}"), estimate.value
            published_bound = study.headline.get(f"{key}_lower_reuse{reuse}")
            bounds = published_bound, estimate.bootstrap_lower_bound, estimate.t and estimate.t[0]
            rows.append([name, reuse, aggregate.graphs, *values, *bounds])
    return rows
