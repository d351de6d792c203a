"""Selects the order with the lowest predicted time for the mapping and `reuse` kernel runs."""

from dataclasses import dataclass

from reorderlab.adviser.calibration import get_calibration
from reorderlab.adviser.cost_model import (
    Cost,
    GraphStatistics,
    compute_break_even,
    get_min_reuse,
    load_frozen_model,
    predict_costs,
    select_cheapest_order,
)
from reorderlab.adviser.graph_statistics import sample_graph_statistics
from reorderlab.graph.csr import Graph
from reorderlab.runtime.kernel_cache import exclude_from_timing, start_stopwatch
from reorderlab.runtime.pool import thread_count

# Below this scatter, a graph is about as local as an ordering would make it.
MAX_WELL_ORDERED_SCATTER = 0.5
# A kernel that the model was not fitted on gets the costs of this one, a full pass over the arcs.
PROXY_KERNEL = "cc_sv"


@dataclass(frozen=True)
class Advice:
    """The order that should be cheapest for one of our kernels."""

    order: str
    reason: str
    scope: str
    """What the advice holds for, and what it does not."""
    predicted_seconds: dict[str, float]
    """By order, for the mapping and all the runs."""
    break_even_reuse: dict[str, float | None]
    """By order. None if it is not predicted ever to pay."""
    seconds: float
    """The time to decide, without the machine's one-off calibration."""


def compute_advice(graph: Graph, kernel: str, reuse: float) -> Advice:
    with exclude_from_timing():
        model, calibration = load_frozen_model(), get_calibration(thread_count())
    get_elapsed = start_stopwatch()
    statistics, is_modelled = sample_graph_statistics(graph), kernel in model["trial"]
    costs = predict_costs(model, calibration, statistics, kernel if is_modelled else PROXY_KERNEL)
    reason = _check_min_reuse(graph, kernel, reuse)
    order = "original" if reason else select_cheapest_order(costs, reuse)
    reason = reason or _format_reason(order, costs, reuse, statistics)
    if not is_modelled:
        reason += f"; {kernel} is not modelled, so the costs are {PROXY_KERNEL}'s"
    return Advice(
        order,
        reason,
        describe_advice_scope(kernel),
        {name: cost.get_total(reuse) for name, cost in costs.items()},
        {name: compute_break_even(costs["original"], cost) for name, cost in costs.items()},
        get_elapsed(),
    )


def choose_auto_order(graph: Graph, kernel: str, reuse: float) -> tuple[str, str, float]:
    """Return the advice's `(order, reason, seconds)`. At a low `reuse` it may skip the sampling."""
    load_frozen_model()  # Reading the file is not timed.
    get_elapsed = start_stopwatch()
    if reason := _check_min_reuse(graph, kernel, reuse):
        return "original", reason, get_elapsed()
    advice = compute_advice(graph, kernel, reuse)
    return advice.order, advice.reason, advice.seconds


def describe_advice_scope(kernel: str) -> str:
    return (
        f"this holds for reorderlab's own {kernel} kernel, not for your own loop, which it may "
        "slow down; reorderlab.compare and `reorderlab compare` measure orders instead"
    )


def _check_min_reuse(graph: Graph, kernel: str, reuse: float) -> str | None:
    """Return a reason not to reorder if `reuse` is below every break-even reuse at this size."""
    min_reuse = get_min_reuse(load_frozen_model(), kernel, graph.arcs)
    if reuse < min_reuse:
        return (
            f"on no small training graph did an order pay for {kernel} below reuse {min_reuse:.1f}"
        )
    return None


def _format_reason(
    order: str, costs: dict[str, Cost], reuse: float, statistics: GraphStatistics
) -> str:
    scatter, skew = statistics.scatter, statistics.skew
    locality = "already well ordered" if scatter < MAX_WELL_ORDERED_SCATTER else "scattered"
    summary = f"the graph is {locality} (scatter {scatter:.2f}, skew {skew:.2f})"
    if order == "original":
        return f"{summary}, and no ordering should clearly repay its cost"
    speedup = costs["original"].get_total(reuse) / costs[order].get_total(reuse)
    return f"{summary}, and {order} should be {speedup:.2f} times as fast as not reordering"
