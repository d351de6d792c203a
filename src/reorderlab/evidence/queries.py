"""Queries on evidence for the tables, sentences and figures that present it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from reorderlab.evidence.design import describe_fallback, has_study_design
from reorderlab.evidence.formatting import format_count
from reorderlab.evidence.pooling import get_cohort, group_by_cohort
from reorderlab.evidence.rows import filter_measured
from reorderlab.evidence.speedups import BEST, format_speedup_name
from reorderlab.models.evidence import (
    Aggregate,
    Aggregates,
    Estimate,
    Estimates,
    Evidence,
    MeasuredRow,
    Row,
    Subset,
)
from reorderlab.models.record import RecordedSettings, Setup
from reorderlab.selector.rule import CONTROL_ARM

_NON_STUDY_PHASES = ("own", "advice_real", "advice_generated")


class View(NamedTuple):
    """The results of one setup under one condition. Nothing is averaged across two views."""

    setup: Setup
    label: str
    condition: str
    aggregates: Aggregates
    rows: list[MeasuredRow]
    is_primary: bool
    """True if `condition` is the primary one of `setup`."""

    @property
    def engine(self) -> str:
        return self.setup.settings.engine

    def list_rows(self, cohort: str, subset: Subset) -> list[MeasuredRow]:
        """Return the rows of the graphs in the aggregate of `cohort` and `subset`."""
        graphs = self.aggregates[cohort][subset].graphs if cohort in self.aggregates else ()
        return [row for row in self.rows if get_cohort(row) == cohort and row.graph in graphs]


def get_estimates_by_condition(row: MeasuredRow) -> dict[str, Estimates]:
    """Return the estimates of `row` under each condition, its own first."""
    return {row.condition: row.estimates, **row.other_conditions}


def list_views(*campaigns: Evidence) -> list[View]:
    """Return the views of `campaigns`. Each campaign's primary view precedes its others.

    The records that better ones of the same setup supersede are in no view.
    """
    views: list[View] = []
    for evidence in campaigns:
        label_counts, setups = Counter[tuple[str, str]](), []
        for results in (evidence, *evidence.other_setups):
            if not (setup := results.setup) or setup in setups:
                continue
            setups.append(setup)
            label = format_count(setup.threads, "thread")
            if views and setup.cpu != views[0].setup.cpu:
                label += f" of {setup.cpu}"
            label_counts[setup.settings.engine, label] += 1
            if (count := label_counts[setup.settings.engine, label]) > 1:
                label += f" (setup {count})"
            rows = filter_measured(results.rows)
            views.append(View(setup, label, str(results.condition), results.aggregates, rows, True))
            views += [
                View(setup, label, *each, rows, False) for each in results.other_conditions.items()
            ]
    return views


def has_study_results(evidence: Evidence) -> bool:
    """Return True if `evidence` can fill the study's tables, or could once a graph is measured."""
    return not evidence.setup or has_study_design(evidence.setup.settings)


def is_study_campaign(evidence: Evidence) -> bool:
    """Return True if `evidence` tests the study, and False if it looks for the best order."""
    phases = {row.phase for row in evidence.rows}
    return has_study_results(evidence) and phases.isdisjoint(_NON_STUDY_PHASES)


def sort_rows_by_cohort(evidence: Evidence) -> list[Row]:
    """Return the rows of `evidence` in the order of their cohorts, holdouts first."""
    return [row for members in group_by_cohort(evidence.rows).values() for row in members]


def list_measured_rows(evidence: Evidence) -> list[MeasuredRow]:
    """Return the measured rows of `evidence` in the order of their cohorts."""
    return filter_measured(sort_rows_by_cohort(evidence))


def select_measured_aggregates(
    aggregates: Aggregates, subset: Subset = "all"
) -> dict[str, Aggregate]:
    """Return, by cohort, the aggregates of `subset` that have a measured graph."""
    return {cohort: both[subset] for cohort, both in aggregates.items() if both[subset].measured}


def select_headline_set(evidence: Evidence) -> tuple[str, Subset] | None:
    """Return the measured cohort and subset of `evidence` nearest to the study's headline."""
    subset: Subset
    for subset in ("selected", "all"):
        for cohort in select_measured_aggregates(evidence.aggregates, subset):
            return cohort, subset
    return None


def select_main_ratio(evidence: Evidence) -> tuple[str, str]:
    """Return the name and a description of the one ratio that sums up `evidence`."""
    if is_study_campaign(evidence):
        return (
            "candidate_reuse1",
            f"the candidate's over {describe_fallback(evidence.setup)} at reuse 1",
        )
    reuse = evidence.reuses[-1]
    description = f"the best order's over not reordering at reuse {reuse:g}"
    return format_speedup_name(BEST, reuse), description


def list_contenders(settings: RecordedSettings, baseline: str = "original") -> list[str]:
    """Return all that has a speedup over `baseline`: the other arms, policies and `BEST`."""
    return [*(arm for arm in settings.arms if arm not in (baseline, CONTROL_ARM)), BEST]


def list_policies(evidence: Evidence) -> list[str]:
    """Return the arms of `evidence` that choose among other arms, such as `auto`."""
    rows = filter_measured(evidence.rows)
    return list(dict.fromkeys(policy for row in rows for policy in row.record.decisions))


class BestArm(NamedTuple):
    arm: str
    estimate: Estimate
    tied_arms: list[str]
    """The arms whose intervals do not separate them from `arm`."""


def find_best_arm(estimates: Estimates, arms: Iterable[str], reuse: float) -> BestArm:
    """Return the fastest at `reuse` of `original` and those `arms` whose cost is known."""
    speedups = {"original": Estimate(1.0, interval=(1.0, 1.0))}
    for arm in arms:
        if estimate := estimates.get(format_speedup_name(arm, reuse)):
            speedups[arm] = estimate
    best_arm = max(speedups, key=lambda arm: speedups[arm].value)
    best = speedups.pop(best_arm)
    tied_arms = [
        arm
        for arm, other in speedups.items()
        if not (best.interval and other.interval) or other.interval[1] >= best.interval[0]
    ]
    return BestArm(best_arm, best, tied_arms)
