"""The answer to the third question: which order is fastest, by graph size and reuse."""

import itertools
import math
from collections.abc import Iterable, Sequence

from reorderlab.evidence.answer.claim import UNDECIDED
from reorderlab.evidence.conditions import DISTURBED
from reorderlab.evidence.formatting import (
    ENGINE_NAMES,
    describe_cohort,
    describe_graph_set,
    describe_threads,
    format_arm_name,
    format_count,
    format_estimate,
    join_words,
)
from reorderlab.evidence.queries import BestArm, find_best_arm, list_views, select_headline_set
from reorderlab.evidence.sizes import (
    SIZE_DESCRIPTIONS,
    SizeGroup,
    list_kernel_scopes,
    list_size_groups,
    select_size_source,
)
from reorderlab.evidence.speedups import compute_break_even, format_speedup_name
from reorderlab.models.evidence import Evidence

type Winners = dict[float, BestArm]
"""By reuse."""


def describe_choice(evidence: Evidence, others: Sequence[Evidence]) -> tuple[str, list[str]]:
    """Return the fastest orders in `evidence` or `others`, and the figures of each size class."""
    source = select_size_source(evidence, others)
    groups = list_size_groups(source)
    if source.condition == DISTURBED or not (source.setup and groups):
        return UNDECIDED, []
    start = describe_cohort(groups[0].cohort)[1]
    groups = [group for group in groups if describe_cohort(group.cohort)[1] == start]
    winners = [_find_winners(group, source.reuses) for group in groups]

    def name_winners(reuse: float) -> str:
        arms = dict.fromkeys(format_arm_name(each[reuse].arm) for each in winners)
        return " or ".join(arms) + ", depending on the graphs," * (len(arms) > 1)

    clauses = [
        f"{names} at {_format_reuses(reuses)}"
        for names, reuses in itertools.groupby(source.reuses, name_winners)
    ]
    summary = (
        f"Averaged over the kernels, the fastest choice is {'; '.join(clauses)}. The figures are"
        f" speedups over not reordering, from {'a random' if start == 'shuffled' else 'the given'}"
        f" vertex order, with {_describe_engine(source)}"
        + f" of {source.setup.cpu}" * (source.setup.cpu != (evidence.setup or source.setup).cpu)
        + "."
    )
    details = []
    for size, description in SIZE_DESCRIPTIONS.items():
        if members := [pair for pair in zip(groups, winners, strict=True) if pair[0].size == size]:
            details.append(_describe_group(source, *max(members, key=lambda p: len(p[0].rows))))
        else:
            details.append(f"No {size} graph ({description}) is included.")
    return summary, details + _describe_headline_graphs(evidence, source)


def _describe_engine(evidence: Evidence) -> str:
    view = list_views(evidence)[0]
    return f"{ENGINE_NAMES[view.engine]} on {describe_threads(view.setup.threads, view.condition)}"


def _format_reuses(reuses: Iterable[float]) -> str:
    return f"reuse {join_words(f'{reuse:g}' for reuse in reuses)}"


def _find_winners(group: SizeGroup, reuses: Sequence[float], kernel: str | None = None) -> Winners:
    means = group.estimate_means(reuses, kernel)
    return {reuse: find_best_arm(means, group.rows[0].costs, reuse) for reuse in reuses}


def _describe_winners(winners: Winners) -> str:
    """Return each of `winners` with its speedups, and the arms that it does not clearly beat."""
    clauses = []
    for arm, group in itertools.groupby(winners, lambda reuse: winners[reuse].arm):
        reuses = list(group)
        clause = f"{format_arm_name(arm)} at {_format_reuses(reuses)}"
        if arm != "original":
            clause += f", with {join_words(format_estimate(winners[r].estimate) for r in reuses)}"
        if tied_reuses := [reuse for reuse in reuses if winners[reuse].tied_arms]:
            location = f" at {_format_reuses(tied_reuses)}" * (tied_reuses != reuses)
            clause += f", but not by a clear margin{location}"
        clauses.append(clause)
    return "; ".join(clauses)


def _describe_group(source: Evidence, group: SizeGroup, winners: Winners) -> str:
    """Return the `winners` of `group`, and that of each single kernel at the lowest reuse."""
    noun = describe_cohort(group.cohort)[0]
    graphs = f"{len(group.rows)} {noun}" if group.rows[1:] else group.rows[0].graph
    text = (
        f"{group.size.capitalize()} graphs ({SIZE_DESCRIPTIONS[group.size]}; {graphs}):"
        f" {_describe_winners(winners)}."
    )
    for label, kernel in list_kernel_scopes(source).items():
        if kernel:
            by_reuse = _find_winners(group, source.reuses[:1], kernel)
            text += f" For {label} alone: {_describe_winners(by_reuse)}."
    return text


def _describe_headline_graphs(evidence: Evidence, source: Evidence) -> list[str]:
    """Return how the candidate and `sweep` compare with not reordering on the headline graphs."""
    graph_set = select_headline_set(evidence)
    if not graph_set or evidence.condition == DISTURBED:
        return []
    aggregate, reuse = evidence.aggregates[graph_set[0]][graph_set[1]], evidence.reuses[0]
    speedups = [
        f"{format_estimate(estimate)} for {name}"
        for arm, name in (("candidate", "the candidate"), ("sweep", "sweep"))
        if (estimate := aggregate.these_graphs.get(format_speedup_name(arm, reuse)))
    ]
    break_evens = [
        compute_break_even(row.costs["candidate"], row.costs["original"])
        for row in list_views(evidence)[0].list_rows(*graph_set)
    ]
    runs = sorted({math.ceil(each) or 1 for each in break_evens if each is not None})
    outcome = "never pays for itself"
    if runs:
        span = f"{runs[0]:,} to " * (len(runs) > 1) + format_count(runs[-1], "kernel run")
        outcome = f"pays for itself after {span}"
        if never_count := break_evens.count(None):
            outcome += f" (never, on {never_count} of the graphs)"
    graphs = describe_graph_set(*graph_set, aggregate.coverage)
    if (engine := _describe_engine(evidence)) != _describe_engine(source):
        graphs += f" ({engine})"
    speedup = f"the speedup at reuse {reuse:g} is {join_words(speedups)}"
    return [f"On {graphs}, {speedup}. The candidate {outcome}."]
