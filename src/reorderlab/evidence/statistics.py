"""Seeded 95% intervals over graphs, draws and trials. See docs/statistics.md."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from reorderlab.evidence.speedups import (
    Costs,
    NamedArrays,
    combine_draws,
    compute_draw_costs,
    compute_geomean,
)
from reorderlab.models.evidence import Estimate
from reorderlab.models.record import MeasuredRecord

SEED = 0
TAIL_PROBABILITY = 0.025
GRAPH_REPLICATES = 2000
POOLED_REPLICATES = 20000
MIN_DRAWS = 3
MIN_GRAPHS = 5
# Consecutive draws are correlated, so the means of this many batches give a second margin.
BATCH_COUNT = 4
_NO_GRAPH = "no graph measured"


class Sample(NamedTuple):
    """One ratio of one graph: its value, its value in each draw, and its bootstrap replicates."""

    value: float
    by_draw: np.ndarray
    replicates: np.ndarray


class _Resampler:
    """Random indices from PCG64's raw stream, which NumPy keeps fixed between its versions."""

    def __init__(self, name: str) -> None:
        self._generator = np.random.PCG64([SEED, zlib.crc32(name.encode())])

    def sample_indices(self, limit: int, *shape: int) -> np.ndarray:
        """Return an array of `shape` with indices below `limit`."""
        return (self._generator.random_raw(shape) % np.uint64(limit)).astype(np.intp)


def _resample_medians(record: MeasuredRecord, resampler: _Resampler) -> NamedArrays:
    """Return each arm's medians of trials resampled in pairs, as (replicates, draws, kernels)."""
    kernels = record.settings.kernels
    arms = [arm.draws for arm in record.arms.values()]
    medians = np.empty((len(arms), GRAPH_REPLICATES, len(arms[0]), len(kernels)))
    for draw, column in np.ndindex(medians.shape[2:]):
        trials = np.array([arm[draw].trials[kernels[column]] for arm in arms])
        count = trials.shape[1]
        indices = resampler.sample_indices(count, GRAPH_REPLICATES, count)
        # Sorting short rows is several times faster than np.median's selection.
        ranked = np.sort(trials.take(indices, axis=1))
        medians[:, :, draw, column] = (ranked[..., (count - 1) // 2] + ranked[..., count // 2]) / 2
    return dict(zip(record.arms, medians, strict=True))


def resample_costs(record: MeasuredRecord) -> Costs:
    """Return (replicates, kernels) costs of `record`, resampling draws and then their trials."""
    resampler, costs = _Resampler(record.graph), compute_draw_costs(record)
    draw_count = len(record.observations)
    draws = resampler.sample_indices(draw_count, GRAPH_REPLICATES, draw_count)
    trial_sets = resampler.sample_indices(GRAPH_REPLICATES, GRAPH_REPLICATES, draw_count)
    medians = _resample_medians(record, resampler)
    resampled = costs.map_arrays(lambda seconds: seconds[draws])
    kernel = {arm: seconds[trial_sets, draws] for arm, seconds in medians.items()}
    return combine_draws(replace(resampled, kernel=kernel))


def compute_t_margin(logs: np.ndarray) -> float:
    """Return the half-width of the t interval for the mean of `logs`."""
    quantile = stdtrit(len(logs) - 1, 1 - TAIL_PROBABILITY)
    return float(quantile * logs.std(ddof=1) / np.sqrt(len(logs)))


def _create_estimate(value: float, margin: float, replicates: np.ndarray) -> Estimate:
    """Return `value` with the t interval of `margin` and the percentiles of `replicates`."""
    low, high = np.quantile(replicates, [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY]).tolist()
    t = value / math.exp(margin), value * math.exp(margin)
    return Estimate(value, interval=(min(low, t[0]), max(high, t[1])), bootstrap=(low, high), t=t)


def estimate_graph(sample: Sample) -> Estimate:
    """Return one graph's ratio, with intervals over the draws and trials of `sample`."""
    if len(sample.by_draw) < MIN_DRAWS:
        return Estimate(sample.value, absent=f"a bound needs {MIN_DRAWS} draws")
    logs = np.log(sample.by_draw)
    margin = compute_t_margin(logs)
    if len(logs) >= 2 * BATCH_COUNT:
        batch_means = np.array([batch.mean() for batch in np.array_split(logs, BATCH_COUNT)])
        margin = max(margin, compute_t_margin(batch_means))
    return _create_estimate(sample.value, margin, sample.replicates)


def estimate_fixed_set(estimates: Sequence[Estimate]) -> Estimate:
    """Return the geometric mean of `estimates`, whose only error is that of measuring them.

    Its limits are the means of their limits, which holds even if their errors are correlated.
    """
    if not estimates:
        return Estimate(None, absent=_NO_GRAPH)
    value = float(compute_geomean([estimate.value for estimate in estimates]))
    for estimate in estimates:
        if estimate.absent:
            return Estimate(value, absent=estimate.absent)
    limits = compute_geomean([(e.interval, e.bootstrap, e.t) for e in estimates], axis=0)
    interval, bootstrap, t = ((low, high) for low, high in limits.tolist())
    return Estimate(value, interval, bootstrap, t)


def estimate_population(samples: Sequence[Sample]) -> Estimate:
    """Return the geometric mean of `samples`, with intervals over graphs, draws and trials."""
    if not samples:
        return Estimate(None, absent=_NO_GRAPH)
    values = np.array([sample.value for sample in samples])
    value, graph_count = float(compute_geomean(values)), len(samples)
    if graph_count < MIN_GRAPHS:
        return Estimate(value, absent=f"a bound needs {MIN_GRAPHS} graphs")
    resampler = _Resampler("graphs")
    by_graph = np.array([sample.replicates for sample in samples])
    graphs = resampler.sample_indices(graph_count, POOLED_REPLICATES, graph_count)
    columns = resampler.sample_indices(by_graph.shape[1], POOLED_REPLICATES, graph_count)
    replicates = compute_geomean(by_graph[graphs, columns])
    return _create_estimate(value, compute_t_margin(np.log(values)), replicates)


def estimate_from_values(values: Sequence[float]) -> Estimate:
    """Return `estimate_population` of graphs of which only `values` are known."""
    return estimate_population([Sample(v, np.array([v]), np.array([v])) for v in values])
