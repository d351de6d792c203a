"""A campaign's answer in plain sentences, generated from its evidence."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from reorderlab.evidence.answer.choice import describe_choice
from reorderlab.evidence.answer.claim import UNDECIDED, describe_reason, describe_verdict
from reorderlab.evidence.attribution import attribute_gap, list_other_machine_gaps
from reorderlab.evidence.conditions import DISTURBED
from reorderlab.evidence.formatting import (
    ENGINE_NAMES,
    describe_cohort,
    format_arm_name,
    format_estimate,
    join_words,
)
from reorderlab.evidence.queries import (
    find_best_arm,
    is_study_campaign,
    list_measured_rows,
    list_policies,
    select_headline_set,
    select_measured_aggregates,
)
from reorderlab.evidence.speedups import BEST, format_speedup_name
from reorderlab.models.evidence import Aggregate, ArmCosts, Evidence

_TIMES = " times as fast"


class Answer(NamedTuple):
    """The `summary` that answers `question`, and the `details` that support it.

    `question` is empty if it is the title.
    """

    question: str
    summary: str
    details: Sequence[str] = ()


def get_title(evidence: Evidence) -> str:
    """Return the question that `evidence` answers."""
    if is_study_campaign(evidence):
        return "Does GraphBrew's low-reuse selector hold up?"
    return "Which order is best, and at what reuse?"


def describe_subject(evidence: Evidence) -> str:
    """Return the graphs and the engine of `evidence`, which tell it from other campaigns."""
    graph_sets = dict.fromkeys(describe_cohort(cohort)[0] for cohort in evidence.aggregates)
    text = "the study's graphs" if evidence.published else join_words(graph_sets or ["no graphs"])
    if evidence.setup:
        text += f", with {ENGINE_NAMES[evidence.setup.settings.engine]}"
    return text[0].upper() + text[1:]


def compose_answer(evidence: Evidence, others: Sequence[Evidence] = ()) -> list[Answer]:
    """Return the answers to `get_title`, with what the campaigns `others` add.

    For the study there are three: whether its claim holds, why, and what to do instead.
    """
    if not select_headline_set(evidence):
        return [Answer("", "No graph was measured.")]
    if not (is_study_campaign(evidence) and (gap := attribute_gap(evidence, others))):
        sentences = [UNDECIDED] if evidence.condition == DISTURBED else _describe_orders(evidence)
        return [Answer("", sentence) for sentence in sentences]
    question = "Is the candidate faster than the study's baseline on these graphs?"
    if evidence.aggregates[gap.cohort][gap.subset].published:
        question = "Does the claim hold against the study's baseline?"
    return [
        Answer(question, *describe_verdict(gap, list_other_machine_gaps(gap, [evidence, *others]))),
        Answer("Why, and what is left against Rabbit alone?", *describe_reason(gap)),
        Answer("What should one do instead?", *describe_choice(evidence, others)),
    ]


def _collect_arm_costs(evidence: Evidence) -> dict[str, ArmCosts]:
    return {arm: costs for row in list_measured_rows(evidence) for arm, costs in row.costs.items()}


def _describe_orders(evidence: Evidence) -> list[str]:
    """Return a sentence on the best orders of each cohort, and one on each policy."""
    aggregates = select_measured_aggregates(evidence.aggregates)
    sentences = [_describe_best_orders(evidence, *item) for item in aggregates.items()]
    if evidence.baseline != "original":
        sentences += [_describe_baseline(evidence, *item) for item in aggregates.items()]
    for policy in list_policies(evidence):
        speedups = [
            aggregate.these_graphs[format_speedup_name(policy, reuse, BEST)].value
            for aggregate in aggregates.values()
            for reuse in evidence.reuses
        ]
        sentences.append(
            f"Choosing by {policy} is {min(speedups):.2f} to {max(speedups):.2f}{_TIMES} as the"
            " best order in hindsight, depending on the set and the reuse."
        )
    if unknown := [arm for arm, cost in _collect_arm_costs(evidence).items() if not cost.mapping_s]:
        sentences.append(
            f"The cost of {join_words(unknown)} is unknown, so only kernel times are shown."
        )
    return sentences


def _describe_baseline(evidence: Evidence, cohort: str, aggregate: Aggregate) -> str:
    """Return the speedup of each other ordering over `evidence.baseline`, in kernel time."""
    speedups = [
        f"{format_estimate(estimate)} for {format_arm_name(arm)}"
        for arm in _collect_arm_costs(evidence)
        if (
            estimate := aggregate.these_graphs.get(
                format_speedup_name(arm, None, evidence.baseline)
            )
        )
    ]
    name, start = describe_cohort(cohort)
    return (
        f"Over {evidence.baseline}, on the {name} from the {start} order, the kernels' speedup"
        f" (with its 95% interval) is {join_words(speedups or ['unknown'])}."
    )


def _describe_best_orders(evidence: Evidence, cohort: str, aggregate: Aggregate) -> str:
    """Return the fastest order at each reuse over the graphs of `aggregate`."""
    arms, estimates = _collect_arm_costs(evidence), aggregate.these_graphs
    best = {reuse: find_best_arm(estimates, arms, reuse) for reuse in evidence.reuses}
    has_intervals, clauses = all(estimate.interval for estimate in estimates.values()), []
    for arm, group in itertools.groupby(best, key=lambda reuse: best[reuse].arm):
        reuses = list(group)
        clause = f"{format_arm_name(arm)} at reuse {join_words(f'{r:g}' for r in reuses)}"
        speedups = join_words(f"{best[reuse].estimate.value:.2f}" for reuse in reuses)
        remarks = [f"{speedups}{_TIMES} as not reordering"] * (arm != "original")
        if has_intervals and any(best[reuse].tied_arms for reuse in reuses):
            remarks.append("not by a clear margin")
        clauses.append(f"{clause} ({', '.join(remarks)})" if remarks else clause)
    if not has_intervals:
        clauses.append("the draws are too few for an interval")
    set_name, start = describe_cohort(cohort)
    graphs = aggregate.graphs[0] if aggregate.measured == 1 else f"{aggregate.measured} {set_name}"
    return f"On {graphs}, from the {start} order, the fastest is {'; '.join(clauses)}."
