import itertools

import numpy as np
import pytest
from evidence.synthetic import make_evidence, make_record

from reorderlab.campaign.sampling import (
    MAX_DRAWS,
    PILOT_DRAWS,
    has_reached_precision,
    needs_more_draws,
)
from reorderlab.evidence.conditions import filter_by_condition, replace_conditions
from reorderlab.evidence.statistics import Sample, estimate_graph
from reorderlab.measure.settings import Settings
from reorderlab.models.record import ResourceUsage, Usage

SETTINGS = Settings(threads=2, draws=3, budget=40, precision=0.04)


@pytest.mark.parametrize(
    ("draws", "noise", "seconds", "elapsed_seconds", "expected"),
    [
        ({"far": 2}, 0, 500, 500, True),  # `draws` is a minimum, whatever the budget
        ({"far": 3}, 0.3, 41, 41, False),
        ({"far": 7}, 0, 10, 30, True),  # the pilot is not complete
        ({"far": 8}, 0.001, 10, 30, False),
        ({"far": 8}, 0.001, 10, 10, True),  # precise, but all within a few seconds
        ({"far": 8}, 0.3, 10, 30, True),
        ({"far": MAX_DRAWS}, 0.3, 10, 30, False),
        ({"far": 2, "disturbed": 3}, 0, 60, 60, True),  # a disturbed draw is repeated
        ({"disturbed": 6}, 0, 81, 81, False),  # but not indefinitely
        ({"mixed": 3}, 0, 81, 81, False),
        ({"mixed": 3, "far": 1}, 0, 81, 81, True),
        ({"near": 9}, 0, 41, 41, True),  # it lacks the primary condition
    ],
)
def test_needs_more_draws(draws, noise, seconds, elapsed_seconds, expected):
    conditions = [condition for condition, count in draws.items() for _ in range(count)]
    record = make_record(conditions=conditions, noise=noise)
    record.usage = Usage(measure=ResourceUsage(seconds=seconds))
    assert needs_more_draws(record, SETTINGS, "far", elapsed_seconds) == expected


@pytest.mark.parametrize("noise", [0.04, 0.06, 0.08])
def test_stopping_rule_reaches_precision_and_keeps_coverage(noise):
    is_covered, precise_count = [], 0
    for logs in np.random.default_rng(0).normal(0, noise, (600, MAX_DRAWS)):
        for count in range(PILOT_DRAWS, MAX_DRAWS + 1):
            value = np.exp(logs[:count].mean())
            sample = Sample(value, np.exp(logs[:count]), np.array([value]))
            if is_precise := has_reached_precision(sample, SETTINGS):
                break
        low, high = estimate_graph(sample).interval
        assert not is_precise or max(value / low, high / value) <= 1.04
        is_covered.append(low <= 1 <= high)
        precise_count += is_precise
    assert np.mean(is_covered) >= 0.945
    assert precise_count > 0.7 * len(is_covered)


@pytest.mark.parametrize("seed", range(4))
def test_record_that_stops_as_precise_reports_interval_within_precision(seed):
    options = {"arms": {"mine": (0.01, 1)}, "kernels": ["pr"], "noise": 0.03, "seed": seed}
    complete = make_record(draws=MAX_DRAWS, **options)
    for count in itertools.count(1):
        conditions = ["far"] * count + ["near"] * (MAX_DRAWS - count)
        record = filter_by_condition(replace_conditions(complete, conditions), "far")
        if not needs_more_draws(record, SETTINGS, "far", elapsed_seconds=100):
            break
    assert PILOT_DRAWS <= count < MAX_DRAWS
    estimates = make_evidence(record).rows[0].estimates
    for estimate in (estimates["mine/original:reuse1"], estimates["mine/original:kernels"]):
        assert estimate.value / 1.04 <= estimate.interval[0] < estimate.interval[1]
        assert estimate.interval[1] <= estimate.value * 1.04
