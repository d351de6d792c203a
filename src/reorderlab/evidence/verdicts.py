"""The criteria by which a claim gets its verdict. docs/statistics.md states them."""

from collections.abc import Sequence

from reorderlab.evidence.conditions import DISTURBED
from reorderlab.models.evidence import Estimate

REPRODUCED = "reproduced"
NOT_REPRODUCED = "not reproduced"
INCONCLUSIVE = "inconclusive"
NOT_MEASURED = "not measured"
# Graphs outside the study can neither reproduce it nor fail to.
EXTERNAL_VERDICTS = {REPRODUCED: "holds", NOT_REPRODUCED: "does not hold"}

TOLERANCE = 1.10


def drop_disturbed_intervals(estimate: Estimate, condition: str | None) -> Estimate:
    """Return `estimate`, without intervals if `condition` is `disturbed`, so it decides nothing."""
    if condition == DISTURBED:
        return Estimate(estimate.stored_value, absent="the draws were disturbed")
    return estimate


def is_within_tolerance(left: float, right: float) -> bool:
    """Return True if `left` and `right` differ by at most the factor `TOLERANCE`."""
    return 1 / TOLERANCE <= left / right <= TOLERANCE


def judge_fact(is_true: bool) -> str:
    """Return the verdict on a claim that involves no uncertainty."""
    return REPRODUCED if is_true else NOT_REPRODUCED


def judge_direction(estimate: Estimate, above_one: bool = True) -> str:
    """Return the verdict on the claim that `estimate` is above 1, or else below 1."""
    interval = estimate.interval
    if interval is None or interval[0] <= 1 <= interval[1]:
        return INCONCLUSIVE
    return judge_fact((interval[0] > 1) == above_one)


def judge_magnitude(estimate: Estimate, published: float) -> str:
    """Return the verdict on the claim that `estimate` has the `published` value."""
    interval = estimate.interval
    if interval is None:
        return INCONCLUSIVE
    if not is_within_tolerance(estimate.value, published):
        return INCONCLUSIVE if interval[0] <= published <= interval[1] else NOT_REPRODUCED
    if is_within_tolerance(published, 1) or judge_direction(estimate, published > 1) == REPRODUCED:
        return REPRODUCED
    return INCONCLUSIVE


def judge_lower_bound(estimate: Estimate, published: float) -> str:
    """Return the verdict on the claim that `estimate` is at least the `published` bound."""
    if not (estimate.interval and estimate.bootstrap):
        return INCONCLUSIVE
    if estimate.bootstrap[0] >= published / TOLERANCE:
        return REPRODUCED
    return NOT_REPRODUCED if estimate.interval[1] < published else INCONCLUSIVE


def combine_all(verdicts: Sequence[str]) -> str:
    """Return the verdict on the conjunction of `verdicts`, which one counterexample refutes."""
    if set(verdicts) <= {NOT_MEASURED}:
        return NOT_MEASURED
    if NOT_REPRODUCED in verdicts:
        return NOT_REPRODUCED
    return REPRODUCED if set(verdicts) == {REPRODUCED} else INCONCLUSIVE


def combine_any(verdicts: Sequence[str]) -> str:
    """Return the verdict on the disjunction of `verdicts`, which one example proves."""
    if set(verdicts) <= {NOT_MEASURED}:
        return NOT_MEASURED
    if REPRODUCED in verdicts:
        return REPRODUCED
    return NOT_REPRODUCED if set(verdicts) == {NOT_REPRODUCED} else INCONCLUSIVE
