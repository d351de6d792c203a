"""The answers to the first two questions: whether the study's claim holds, and why."""

from collections.abc import Sequence

from reorderlab.evidence import verdicts
from reorderlab.evidence.attribution import BINARIES, BOUND, NATIVE, PUBLISHED, Gap
from reorderlab.evidence.conditions import DISTURBED
from reorderlab.evidence.design import BASELINE_NAME, PLAIN_NAME
from reorderlab.evidence.formatting import describe_graph_set, format_estimate
from reorderlab.evidence.verdicts import INCONCLUSIVE, NOT_REPRODUCED, REPRODUCED
from reorderlab.models.evidence import Estimate, Estimates

UNDECIDED = "This run was disturbed, and decides nothing."
_HEADLINE_RATIO = "candidate_reuse1"
_TIMES = " times as fast"
_SOURCE_NAMES = {BINARIES: "the authors' code", NATIVE: "our code"}
_SHORT_ANSWERS = {REPRODUCED: "yes", NOT_REPRODUCED: "no", INCONCLUSIVE: "undecided"}
_DIRECTIONS = {
    REPRODUCED: "the direction holds",
    NOT_REPRODUCED: "the direction is reversed",
    INCONCLUSIVE: "the direction is undecided",
}


def _collect_baseline_estimates(gap: Gap) -> dict[str, Estimates]:
    """Return the estimates over the study's baseline in `gap`, by the name of their source."""
    by_name = {name: gap.find_estimates(BASELINE_NAME, key) for key, name in _SOURCE_NAMES.items()}
    return {name: estimates for name, estimates in by_name.items() if estimates}


def _summarize_verdicts(by_source: dict[str, str]) -> str:
    """Return the short answer that all of `by_source` give, or else that of each source."""
    answers = {source: _SHORT_ANSWERS[verdict] for source, verdict in by_source.items()}
    if len(set(answers.values())) == 1:
        return min(answers.values())
    return " and ".join(f"{answer} with {source}" for source, answer in answers.items())


def _describe_magnitude(estimate: Estimate, published: float) -> str:
    side = "below" if estimate.value < published else "above"
    return {
        REPRODUCED: f"the size is within {verdicts.TOLERANCE - 1:.0%} of the published one",
        NOT_REPRODUCED: f"the size is {side} the published one",
        INCONCLUSIVE: "the size is undecided",
    }[verdicts.judge_magnitude(estimate, published)]


def describe_verdict(gap: Gap, other_gaps: Sequence[Gap]) -> tuple[str, list[str]]:
    """Return the verdicts of `gap`, and a sentence for each engine here and in `other_gaps`."""
    measured = {name: e[_HEADLINE_RATIO] for name, e in _collect_baseline_estimates(gap).items()}
    published = gap.find_estimates(BASELINE_NAME, PUBLISHED).get(_HEADLINE_RATIO)
    directions = {name: verdicts.judge_direction(estimate) for name, estimate in measured.items()}
    verdict = f"{_summarize_verdicts(directions).capitalize()}."
    if published:
        sizes = {name: verdicts.judge_magnitude(e, published.value) for name, e in measured.items()}
        verdict = (
            f"In direction, {_summarize_verdicts(directions)}."
            f" In size, {_summarize_verdicts(sizes)}."
        )
    if not measured:
        verdict = f"Not tested: these measurements have {PLAIN_NAME}, and not that baseline."
    graphs = describe_graph_set(gap.cohort, gap.subset, gap.coverage)
    summary = (
        f"{UNDECIDED if gap.condition == DISTURBED else verdict} The figures are means over"
        f" {graphs} at reuse 1, with the time to reorder included and 95% intervals in"
        f" parentheses. They were measured on {gap.describe_machine()}."
    )
    details = []
    if published:
        details.append(
            f"The study reports that the candidate is {published.value:.2f}{_TIMES} as its"
            " baseline on these graphs."
        )
    for name, estimate in measured.items():
        judgement = _DIRECTIONS[directions[name]]
        if published:
            judgement += f", and {_describe_magnitude(estimate, published.value)}"
        speedup = format_estimate(estimate, f"{_TIMES} as the baseline")
        details.append(f"With {name}, the candidate is {speedup}: {judgement}.")
    if published and len(measured) == 1:
        (missing,) = set(_SOURCE_NAMES.values()) - measured.keys()
        details.append(f"No comparable run against the baseline with {missing} is included.")
    for other in other_gaps:
        for name, estimates in _collect_baseline_estimates(other).items():
            estimate = estimates[_HEADLINE_RATIO]
            details.append(
                f"On another machine, {other.describe_machine()}, {name} gives"
                f" {format_estimate(estimate)}: {_DIRECTIONS[verdicts.judge_direction(estimate)]}."
            )
    return summary, details


def _describe_cause(by_source: dict[str, Estimates]) -> list[str]:
    """Return a sentence on the part in which the candidate gains, if all of `by_source` agree."""

    def is_always(ratio: str, verdict: str) -> bool:
        return {verdicts.judge_direction(each[ratio]) for each in by_source.values()} == {verdict}

    def dominates(part: str, other_part: str, sign: int) -> bool:
        return all(sign * (e[part].value - e[other_part].value) > 0 for e in by_source.values())

    for verdict, noun, sign in ((REPRODUCED, "gain", 1), (NOT_REPRODUCED, "loss", -1)):
        for part, other_part, cause in (
            ("mapping_speedup", "kernel_speedup", "the time to reorder"),
            ("kernel_speedup", "mapping_speedup", "the kernels' run time"),
        ):
            if is_always(_HEADLINE_RATIO, verdict) and is_always(part, verdict):
                # The other part must not contribute, or else must have the smaller ratio.
                if all(sign * (e[other_part].value - 1) <= 0 for e in by_source.values()):
                    return [f"The candidate's {noun} is in {cause}."]
                if dominates(part, other_part, sign):
                    return [f"The candidate's relative {noun} is largest in {cause}."]
    return []


def _describe_remainder(gap: Gap) -> str:
    """Return the verdict of `gap` on the candidate against Rabbit alone."""
    if plain := gap.find_estimates(PLAIN_NAME, NATIVE):
        return {
            REPRODUCED: f"Against {PLAIN_NAME}, the candidate is faster.",
            NOT_REPRODUCED: f"Against {PLAIN_NAME}, no gain is left: the candidate is slower.",
            INCONCLUSIVE: f"Against {PLAIN_NAME}, neither is clearly faster.",
        }[verdicts.judge_direction(plain[_HEADLINE_RATIO])]
    return f"{PLAIN_NAME} was not measured as an ordering of its own."


def describe_reason(gap: Gap) -> tuple[str, list[str]]:
    """Return where the speedup in `gap` arises and what is left of it, with the figures."""
    by_source, details = _collect_baseline_estimates(gap), []
    for name, estimates in by_source.items():
        mapping, kernels = (estimates[f"{part}_speedup"] for part in ("mapping", "kernel"))
        details.append(
            f"With {name}, the candidate reorders {format_estimate(mapping, _TIMES)} as the"
            f" baseline, and the kernels then run {format_estimate(kernels, _TIMES)}."
        )
    if plain := gap.find_estimates(PLAIN_NAME, NATIVE):
        speedup = format_estimate(plain[_HEADLINE_RATIO], f"{_TIMES} as {PLAIN_NAME}")
        sentence = f"With our code, the candidate is {speedup}."
        if factor := gap.find_estimates(BASELINE_NAME, NATIVE).get("wrapper_factor"):
            cost = format_estimate(factor, f" times as long as {PLAIN_NAME}")
            sentence = f"{sentence} The baseline's reordering takes {cost}."
        details.append(sentence)
    if bound := gap.find_estimates(PLAIN_NAME, BOUND):
        details.append(
            "With the authors' code, subtracting the wrapper's time leaves a speedup of"
            f" {format_estimate(bound[_HEADLINE_RATIO])}. That is a lower bound, since Rabbit"
            " needs part of the conversion."
        )
    wrapper = (
        "The baseline is Rabbit inside a wrapper, which also sorts, copies and converts the graph"
        " and computes a diagnostic."
    )
    sentences = [*_describe_cause(by_source), wrapper, _describe_remainder(gap)]
    return " ".join(
        [*sentences, f"The figures are of the same draws, on {gap.setup.cpu}."]
    ), details
