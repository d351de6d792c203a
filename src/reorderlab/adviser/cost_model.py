"""The adviser's cost model: a time is the graph's size times a log-linear function of its traits.

The coefficients in `cost_model.json` are frozen; `benchmarks/fit_adviser.py` generated them.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

CHOICES = ("original", "dbg", "sweep", "candidate", "rabbit")
# The calibration reads from tables of 2^bits four-byte entries.
TABLE_BITS = (14, 16, 18, 20, 22, 24, 26)
# A margin for prediction error: an ordering must cost less than this fraction of `original`.
MAX_COST_RATIO = 0.98
# Below this arc count, sampling the graph takes a noticeable part of a kernel's time.
MAX_SHORTCUT_ARCS = 10_000_000
# A graph's size, in arcs: a vertex costs about as much as 8, and starting a team as 100,000.
ARCS_PER_VERTEX, FIXED_ARCS = 8, 100_000

Calibration = tuple[float, ...]
"""Seconds for one random read, for each of TABLE_BITS."""
Model = dict[str, Any]


class GraphStatistics(NamedTuple):
    vertices: int
    arcs: int
    scatter: float
    """The fraction of arcs that access a cache line which nearby arcs do not: 1 when shuffled."""
    skew: float
    """From 0 for equal degrees to 1 if most arcs lead to hubs. Independent of the numbering."""


class Cost(NamedTuple):
    """The seconds for one mapping, and for one kernel trial."""

    mapping: float
    trial: float

    def get_total(self, reuse: float) -> float:
        return self.mapping + reuse * self.trial


@cache
def load_frozen_model() -> Model:
    return json.loads(Path(__file__).with_suffix(".json").read_text())


def predict_costs(
    model: Model, calibration: Calibration, statistics: GraphStatistics, kernel: str
) -> dict[str, Cost]:
    """Return the predicted cost of `kernel` under each order in CHOICES."""
    unit_seconds, regressors = compute_regressors(calibration, statistics)

    def predict_seconds(coefficients: list[float]) -> float:
        return unit_seconds * math.exp(math.sumprod(coefficients, regressors))

    # Only a kernel with weights has its own mapping costs.
    mappings = model["mapping"].get(kernel, model["mapping"]["pr"])
    return {
        order: Cost(
            0.0 if order == "original" else predict_seconds(mappings[order]),
            predict_seconds(model["trial"][kernel][order]),
        )
        for order in CHOICES
    }


def compute_regressors(
    calibration: Calibration, statistics: GraphStatistics
) -> tuple[float, list[float]]:
    """Return the graph's unit of time in seconds, and its regressors.

    Each regressor is bounded, so a graph larger than any in training gets the same time ratios as
    the largest that the calibration covers.
    """
    vertices, arcs, scatter, skew = statistics
    unit_seconds = calibration[0] * (FIXED_ARCS + ARCS_PER_VERTEX * vertices + arcs)
    # Short rows cost branch mispredictions, which an order that sorts by degree avoids.
    sparsity = math.tanh(4 * vertices / max(1, arcs)) / 2
    # An arc's target is a random read from the kernel's state, and a row one from the whole graph.
    target_penalty = _interpolate_miss_penalty(calibration, 2 * vertices)
    row_penalty = _interpolate_miss_penalty(calibration, arcs + 2 * vertices)
    # Squared, since an order with moderate scatter still hits the outer caches.
    disorder = scatter**2
    interactions = [(2 * disorder - 1) * penalty for penalty in (target_penalty, row_penalty)]
    return unit_seconds, [1, disorder, skew, sparsity, target_penalty, *interactions]


def _interpolate_miss_penalty(calibration: Calibration, entry_count: int) -> float:
    """Return log20 of the time of a random read from `entry_count` entries over a cached read's."""
    position = (math.log2(max(1, entry_count)) - TABLE_BITS[0]) / (TABLE_BITS[1] - TABLE_BITS[0])
    position = min(max(position, 0), len(TABLE_BITS) - 1)
    index = min(int(position), len(TABLE_BITS) - 2)
    low, high = calibration[index], calibration[index + 1]
    return math.log(max(1, (low + (position - index) * (high - low)) / calibration[0]), 20)


def get_min_reuse(model: Model, kernel: str, arc_count: int) -> float:
    """Return the reuse below which a graph of `arc_count` arcs keeps its order, unsampled."""
    return model["min_break_even"].get(kernel, 0) if arc_count < MAX_SHORTCUT_ARCS else 0


def select_cheapest_order(costs: dict[str, Cost], reuse: float) -> str:
    """Return the cheapest order at `reuse`, or `original` unless it is below MAX_COST_RATIO."""
    totals = {order: cost.get_total(reuse) for order, cost in costs.items()}
    order = min(totals, key=totals.__getitem__)
    return order if totals[order] < MAX_COST_RATIO * totals["original"] else "original"


def compute_break_even(original: Cost, reordered: Cost) -> float | None:
    """Return the reuse at which `reordered` costs as much as `original`; None if it never does."""
    saved_seconds = original.trial - reordered.trial
    return reordered.mapping / saved_seconds if saved_seconds > 0 else None
