"""The stopping rule: when a graph has enough draws. See docs/statistics.md."""

import math

import numpy as np

from reorderlab.evidence.conditions import (
    DISTURBED,
    count_draws_by_condition,
    filter_by_condition,
    select_record_condition,
)
from reorderlab.evidence.rows import compute_samples
from reorderlab.evidence.speedups import compute_geomean, compute_headline_ratios
from reorderlab.evidence.states import MIXED
from reorderlab.evidence.statistics import Sample, compute_t_margin, estimate_graph
from reorderlab.measure.settings import Settings
from reorderlab.models.record import MeasuredRecord

PILOT_DRAWS = 8
MAX_DRAWS = 40
# Without the primary condition, a graph may use this multiple of `budget` and `draws`.
MAX_BUDGET_FACTOR = 4


def needs_more_draws(
    record: MeasuredRecord | None,
    settings: Settings,
    primary_condition: str | None,
    elapsed_seconds: float,
) -> bool:
    """Return True if `record` has reached neither `settings.precision` nor `settings.budget`.

    The limits are extended while it has fewer than `settings.draws` under `primary_condition`.
    `record` comes from `classify_draws`. `elapsed_seconds` is the time since the first draw,
    including other graphs' draws.
    """
    if record is None:
        return True
    counts = count_draws_by_condition(record)
    seconds = _get_measured_seconds(record)
    if counts.total() >= max(MAX_DRAWS, MAX_BUDGET_FACTOR * settings.draws):
        return False
    condition = select_record_condition(record, primary_condition)
    is_primary = condition == primary_condition and condition not in (MIXED, DISTURBED)
    if not is_primary or counts[condition] < settings.draws:
        # Without one stable draw so far, more are unlikely to be stable.
        has_no_stable_draw = counts[MIXED] + counts[DISTURBED] == counts.total()
        factor = MAX_BUDGET_FACTOR // 2 if has_no_stable_draw else MAX_BUDGET_FACTOR
        # Draws that all outlast the machine's states will continue to.
        min_draws = settings.draws * (1 if counts[MIXED] == counts.total() else factor)
        return counts.total() < min_draws or seconds < factor * settings.budget
    if seconds >= settings.budget:
        return False
    # Draws within a few seconds would all share one state of the machine.
    if elapsed_seconds < settings.budget / 2:
        return True
    return not _is_precise(filter_by_condition(record, condition), settings)


def is_draw_within_limit(
    record: MeasuredRecord | None, settings: Settings, remaining_seconds: float
) -> bool:
    """Return True if `record` lacks `settings.draws`, or its mean draw fits `remaining_seconds`."""
    if record is None or len(record.observations) < settings.draws:
        return True
    return _get_measured_seconds(record) / len(record.observations) <= remaining_seconds


def _get_measured_seconds(record: MeasuredRecord) -> float:
    return record.usage.measure.seconds if record.usage and record.usage.measure else 0.0


def compute_required_draws(pilot: np.ndarray, precision: float) -> int:
    """Return the draw count for `precision` by Stein's two-stage rule, from the log ratios `pilot`.

    This is a minimum that later draws cannot lower: stopping as soon as they agree would make
    the interval too narrow.
    """
    required = len(pilot) * (compute_t_margin(pilot) / math.log1p(precision)) ** 2
    return max(len(pilot), math.ceil(required))


def has_reached_precision(sample: Sample, settings: Settings) -> bool:
    """Return True if `sample` has Stein's draw count, and its reported interval the precision."""
    pilot_count, precision = max(PILOT_DRAWS, settings.draws), settings.precision
    pilot = np.log(sample.by_draw[:pilot_count])
    if len(pilot) < pilot_count or len(sample.by_draw) < compute_required_draws(pilot, precision):
        return False
    low, high = estimate_graph(sample).interval or (0, math.inf)
    return sample.value <= low * (1 + precision) and high <= sample.value * (1 + precision)


def _is_precise(record: MeasuredRecord, settings: Settings) -> bool:
    """Return True if every headline ratio of `record` has reached `settings.precision`."""
    headline = compute_headline_ratios(record)
    # The bootstrap is slow and only widens an interval, so it waits until the t intervals pass.
    for by_draw in headline.values():
        value = compute_geomean(by_draw)
        if not has_reached_precision(Sample(float(value), by_draw, value[None]), settings):
            return False
    samples = compute_samples(record, [1])
    return all(has_reached_precision(samples[name], settings) for name in headline)
