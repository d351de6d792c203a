"""The candidate's speedup as published and with each engine, on the same graphs.

Two engines are compared only on one machine and under one condition. Each evidence file derives
its conditions from its own latency readings, so the comparison derives them again from both.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reorderlab.evidence.conditions import (
    SINGLE,
    classify_draws,
    count_draws_by_condition,
    filter_by_condition,
)
from reorderlab.evidence.design import (
    BASELINE_NAME,
    PLAIN_NAME,
    describe_fallback,
    get_fallback_arm,
    has_study_design,
)
from reorderlab.evidence.formatting import ENGINE_NAMES, describe_threads, join_words
from reorderlab.evidence.pooling import aggregate_rows, filter_selected, group_by_cohort
from reorderlab.evidence.queries import View, list_views, select_headline_set
from reorderlab.evidence.rows import compute_samples, filter_pooled, filter_row_draws
from reorderlab.evidence.setups import get_setup
from reorderlab.evidence.states import FAR, MIXED, NEAR, STEADY
from reorderlab.evidence.statistics import MIN_DRAWS
from reorderlab.evidence.verdicts import drop_disturbed_intervals
from reorderlab.models.evidence import Aggregate, Estimate, Estimates, Evidence, Row, Subset
from reorderlab.models.record import GraphIdentity, MeasuredRecord, Setup
from reorderlab.selector.rule import STUDY_REUSES

PUBLISHED, BINARIES, NATIVE = "published", ENGINE_NAMES["graphbrew"], ENGINE_NAMES["reorderlab"]
BOUND = f"{BINARIES}, lower bound"
RATIOS = {"candidate_reuse1": "End to end", "mapping_speedup": "Reordering only"}


class Step(NamedTuple):
    """The candidate's speedups over `opponent` according to `source`, such as `BINARIES`."""

    opponent: str
    source: str
    estimates: Estimates


class Gap(NamedTuple):
    """The `steps` over the same `graphs`, which are `coverage` of `subset` of `cohort`."""

    cohort: str
    subset: Subset
    graphs: list[str]
    coverage: str
    setup: Setup
    condition: str
    mixed_graphs: list[str]
    """The graphs whose draws are mixed instead, with every engine."""
    steps: list[Step]

    def find_estimates(self, opponent: str, source: str) -> Estimates:
        """Return the estimates of the step with `opponent` and `source`; none if it is missing."""
        return next((s.estimates for s in self.steps if s[:2] == (opponent, source)), {})

    def describe_machine(self) -> str:
        """Return the CPU, the threads and the condition of the measured steps."""
        text = f"{self.setup.cpu} with {describe_threads(self.setup.threads, self.condition)}"
        if self.mixed_graphs:
            text += f" (on {join_words(self.mixed_graphs)}, the cache sharing varied)"
        return text

    def describe(self) -> str:
        """Return a caption that names the graphs, and explains the bound if there is one."""
        caption = f"The candidate's speedup at reuse 1 on {join_words(self.graphs)}."
        if self.find_estimates(PLAIN_NAME, BOUND):
            caption += (
                " The lower bound subtracts the whole wrapper from the baseline's time, although"
                " Rabbit needs part of its conversion."
            )
        return caption


class _Pairing(NamedTuple):
    """Two engines' `views` of one machine, and the graphs that both have under `condition`."""

    views: tuple[View, View]
    condition: str
    records: dict[GraphIdentity, list[MeasuredRecord]]
    """For each view, the record with only its draws under `condition`, or else its mixed ones."""

    def list_mixed_graphs(self) -> list[str]:
        """Return the graphs that are represented by mixed draws instead of `condition`."""
        return [
            identity.graph
            for identity, (record, _) in self.records.items()
            if record.observations[0].condition != self.condition
        ]

    def rank_coverage(self) -> tuple[int, bool, int, bool, int]:
        """Return the priority of the pairing, which no measured time affects."""
        exact_count = len(self.records) - len(self.list_mixed_graphs())
        is_stable = self.condition != MIXED and exact_count > 0
        is_primary = self.condition == self.views[0].condition
        return len(self.records), is_stable, self.views[0].setup.threads, is_primary, exact_count


def attribute_gap(evidence: Evidence, others: Sequence[Evidence] = ()) -> Gap | None:
    """Return the steps on the headline graphs of `evidence`, or None if it has measured none.

    If one of `others` has them with the other engine on the same machine, the steps are those of
    both engines, at the thread count and condition that they share on the most graphs.
    """
    graph_set, setup = select_headline_set(evidence), evidence.setup
    if not (graph_set and setup and has_study_design(setup.settings)):
        return None
    cohort, subset = graph_set
    rows = group_by_cohort(evidence.rows)[cohort]
    rows = filter_selected(rows) if subset == "selected" else rows
    pairings = _iter_pairings(evidence, others, rows)
    if pairing := max(pairings, key=_Pairing.rank_coverage, default=None):
        setups = [view.setup for view in pairing.views]
        aggregates = [_aggregate_paired_draws(pairing, i, rows, cohort, subset) for i in (0, 1)]
        condition, mixed_graphs = pairing.condition, pairing.list_mixed_graphs()
    else:
        setups, aggregates = [setup], [evidence.aggregates[cohort][subset]]
        condition = str(evidence.condition)
        mixed_graphs = [row.graph for row in filter_pooled(rows) if row.condition != condition]
    published = {name: Estimate(value) for name, value in aggregates[0].published.items()}
    steps = [Step(BASELINE_NAME, PUBLISHED, published)] if published else []
    for each, aggregate in zip(setups, aggregates, strict=True):
        steps += _list_measured_steps(each, aggregate, condition)
    steps.sort(key=lambda s: (s.opponent == PLAIN_NAME, s.source != PUBLISHED, s.source == NATIVE))
    graphs, coverage = aggregates[0].graphs, aggregates[0].coverage
    return Gap(cohort, subset, graphs, coverage, setups[0], condition, mixed_graphs, steps)


def list_other_machine_gaps(gap: Gap, campaigns: Sequence[Evidence]) -> list[Gap]:
    """Return the graphs of `gap` on each other CPU and engine, at the most threads it had."""
    gaps = {}
    for view in sorted(list_views(*campaigns), key=lambda view: view.setup.threads):
        setup, aggregate = view.setup, view.aggregates.get(gap.cohort, {}).get(gap.subset)
        is_eligible = view.is_primary and has_study_design(setup.settings)
        if (
            is_eligible
            and setup.cpu != gap.setup.cpu
            and aggregate
            and aggregate.graphs == gap.graphs
        ):
            steps = _list_measured_steps(setup, aggregate, view.condition)
            gaps[setup.cpu, view.engine] = gap._replace(
                setup=setup, condition=view.condition, mixed_graphs=[], steps=steps
            )
    return list(gaps.values())


def _iter_pairings(
    evidence: Evidence, others: Sequence[Evidence], rows: Sequence[Row]
) -> Iterator[_Pairing]:
    """Yield the pairings of each thread count of the primary setup of `evidence` with `others`."""

    def get_code(setup: Setup) -> tuple[object, ...]:
        return setup.cpu, setup.code_hash, setup.settings.engine, get_fallback_arm(setup.settings)

    def get_machine(setup: Setup) -> tuple[object, ...]:
        return setup.cpu, setup.threads, setup.placement

    def list_setups(*campaigns: Evidence) -> list[View]:
        views = list_views(*campaigns)
        return [view for view in views if view.is_primary and has_study_design(view.setup.settings)]

    views, other_views = list_setups(evidence), list_setups(*others)
    for view in (view for view in views if get_code(view.setup) == get_code(views[0].setup)):
        for other in other_views:
            if other.engine != view.engine and get_machine(other.setup) == get_machine(view.setup):
                yield from _pair_views((view, other), rows)


def _pair_views(views: tuple[View, View], rows: Sequence[Row]) -> Iterator[_Pairing]:
    """Yield a pairing for each condition under which both `views` have enough draws of `rows`."""
    records = [r.record for view in views for r in view.rows if get_setup(r.record) == view.setup]
    classified = {(r.settings.engine, r.identity): r for r in classify_draws(records)}
    for condition in (STEADY, FAR, NEAR, SINGLE, MIXED):
        by_graph = {}
        for row in rows:
            keys = [(view.engine, row.identity) for view in views]
            pair = [classified[key] for key in keys if key in classified]
            for name in (condition, MIXED) if condition in (NEAR, FAR) else (condition,):
                if sum(count_draws_by_condition(each)[name] >= MIN_DRAWS for each in pair) == 2:
                    by_graph[row.identity] = [filter_by_condition(each, name) for each in pair]
                    break
        if by_graph:
            yield _Pairing(views, condition, by_graph)


def _aggregate_paired_draws(
    pairing: _Pairing, view_index: int, rows: Sequence[Row], cohort: str, subset: Subset
) -> Aggregate:
    """Return the means over the draws that `pairing` selects from its view `view_index`."""
    view = pairing.views[view_index]
    records = {identity: pair[view_index] for identity, pair in pairing.records.items()}
    stored = {row.identity: filter_row_draws(row).arms for row in view.list_rows(cohort, subset)}
    if stored == {identity: record.arms for identity, record in records.items()}:
        return view.aggregates[cohort][subset]  # the same draws, so the bootstrap is not repeated
    pool = {identity: compute_samples(record, STUDY_REUSES) for identity, record in records.items()}
    return aggregate_rows(rows, pool)


def _list_measured_steps(setup: Setup, aggregate: Aggregate, condition: str) -> list[Step]:
    """Return the steps of `aggregate`: over the fallback of `setup`, and without the wrapper."""
    # As in the claims: other graphs than the study's are a sample, if there are enough of them.
    is_sample = not (aggregate.published or aggregate.estimates["candidate_reuse1"].absent)
    estimates = {
        name: drop_disturbed_intervals(estimate, condition)
        for name, estimate in (aggregate.estimates if is_sample else aggregate.these_graphs).items()
    }
    source = ENGINE_NAMES[setup.settings.engine]
    prefix, plain_source = ("plain_", NATIVE) if source == NATIVE else ("bare_", BOUND)
    plain = {n.removeprefix(prefix): e for n, e in estimates.items() if n.startswith(prefix)}
    steps = [
        Step(describe_fallback(setup), source, estimates),
        Step(PLAIN_NAME, plain_source, plain),
    ]
    return [step for step in steps if step.estimates]
