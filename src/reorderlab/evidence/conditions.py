"""The condition, or machine state, that an estimate describes, and which one is primary.

Every choice depends only on latency readings and on draw counts, never on the arms' times.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress

from msgspec.structs import replace

from reorderlab.evidence.states import (
    FAR,
    MIXED,
    NEAR,
    STEADY,
    classify_readings,
    find_state_boundary,
)
from reorderlab.evidence.statistics import MIN_DRAWS
from reorderlab.models.migration import RECORD_V2
from reorderlab.models.record import MeasuredRecord, Observation

DISTURBED, UNDISTURBED, SINGLE = "disturbed", "undisturbed", "single"
# Of two conditions with equal draw counts, the earlier is primary.
CONDITION_DESCRIPTIONS = {
    STEADY: "the latency between the threads' cores did not change",
    FAR: "the threads' cores shared no cache",
    NEAR: "the threads' cores shared a cache",
    SINGLE: "there was one thread",
    "unknown": "the machine was not observed",
    UNDISTURBED: "no other work took a share of the cores",
    MIXED: "the cores moved between near and far during each draw",
    DISTURBED: "other work took a share of the cores",
}


def classify_draws(records: Iterable[MeasuredRecord]) -> list[MeasuredRecord]:
    """Return copies of `records`, which share a setup, with a state for each `undisturbed` draw.

    The readings of all `records` decide together. A condition that a draw already has is kept.
    """
    records = list(records)
    draws = [draw for record in records for draw in record.observations]
    boundary = find_state_boundary(d.latency_ns or () for d in draws if d.condition == UNDISTURBED)

    def classify_draw(draw: Observation) -> str:
        if draw.condition != UNDISTURBED:
            return draw.condition
        return classify_readings(draw.latency_ns or (), boundary)

    return [replace_conditions(r, map(classify_draw, r.observations)) for r in records]


def replace_conditions(record: MeasuredRecord, conditions: Iterable[str]) -> MeasuredRecord:
    """Return a copy of `record` whose draws have `conditions`."""
    pairs = zip(record.observations, conditions, strict=True)
    return replace(record, observations=[replace(draw, condition=name) for draw, name in pairs])


def count_draws_by_condition(record: MeasuredRecord) -> Counter[str]:
    """Return the number of draws that `record` has under each condition."""
    return Counter(observation.condition for observation in record.observations)


def rank_reliability(record: MeasuredRecord) -> int:
    """Return 2 if the undisturbed draws of `record` give an interval, 1 if it has any, else 0.

    A record never replaces one of a higher rank.
    """
    count = len(record.observations) - count_draws_by_condition(record)[DISTURBED]
    return (count > 0) + (count >= MIN_DRAWS)


def select_primary_condition(records: Iterable[MeasuredRecord]) -> str | None:
    """Return the condition under which most `records` have `MIN_DRAWS` draws, then most draws.

    A stable condition with such a record precedes `mixed`, and both precede `disturbed`.
    """
    counts = [count_draws_by_condition(record) for record in records]

    def rank_condition(condition: str) -> tuple[bool, bool, int, int]:
        record_count = sum(count[condition] >= MIN_DRAWS for count in counts)
        draw_count = sum(count[condition] for count in counts)
        is_stable = condition != MIXED and record_count > 0
        return condition != DISTURBED, is_stable, record_count, draw_count

    observed = [name for name in CONDITION_DESCRIPTIONS if any(count[name] for count in counts)]
    return max(observed, key=rank_condition, default=None)


def _list_poolable_conditions(record: MeasuredRecord, primary_condition: str) -> Sequence[str]:
    """Return the conditions that may represent `record` in the primary means, best first."""
    # A draw that outlasts the machine's states is always mixed, and its graph must not drop out.
    # Version 2 did drop it, and its evidence keeps that meaning.
    if primary_condition in (NEAR, FAR) and record.schema != RECORD_V2:
        return primary_condition, MIXED
    return (primary_condition,)


def select_record_condition(record: MeasuredRecord, primary_condition: str | None) -> str:
    """Return the condition of the row of `record`: a poolable one, unless that lacks draws."""
    best, counts = str(select_primary_condition([record])), count_draws_by_condition(record)
    for condition in _list_poolable_conditions(record, primary_condition or best):
        if counts[condition] >= min(MIN_DRAWS, counts[best]):
            return condition
    return best


def is_pooled(record: MeasuredRecord, primary_condition: str | None) -> bool:
    """Return True if the draws of `record` put it in the means of `primary_condition`."""
    condition = select_record_condition(record, primary_condition)
    return condition in _list_poolable_conditions(record, str(primary_condition))


def filter_by_condition(record: MeasuredRecord, condition: str) -> MeasuredRecord:
    """Return a copy of `record` that has only its draws under `condition`."""
    mask = [observation.condition == condition for observation in record.observations]

    def filter_draws[T](by_draw: list[T]) -> list[T]:
        return list(compress(by_draw, mask))

    return replace(
        record,
        observations=filter_draws(record.observations),
        feature_seconds=record.feature_seconds and filter_draws(record.feature_seconds),
        decisions={policy: filter_draws(draws) for policy, draws in record.decisions.items()},
        arms={name: replace(a, draws=filter_draws(a.draws)) for name, a in record.arms.items()},
    )
