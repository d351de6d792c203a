"""Resolves the policies `rule` and `auto` to the order that they select for a graph."""

from typing import NamedTuple

from reorderlab import machine
from reorderlab.graph.csr import Graph
from reorderlab.orderings.order import Order, OrderLike, parse_order
from reorderlab.runtime.kernel_cache import start_stopwatch
from reorderlab.selector.features import sample_features
lazy from reorderlab.adviser.advice import choose_auto_order


class Choice(NamedTuple):
    order: Order
    reason: str | None
    seconds: float
    """The time to decide."""


def choose_order(
    graph: Graph,
    order: OrderLike,
    kernel: str = "pr",
    reuse: float = 1,
    llc_bytes: int | None = None,
) -> Choice:
    """Return the order that the policy `order` selects, or `order` itself if it is no policy."""
    order = parse_order(order)
    if order.policy is None:
        return Choice(order, None, 0.0)
    name: str
    if order.policy == "rule":
        llc_bytes = llc_bytes or machine.require_llc_bytes()
        get_elapsed = start_stopwatch()
        name, reason = sample_features(graph).decide(kernel, order.reuse or reuse, llc_bytes)
        seconds = get_elapsed()
    else:
        name, reason, seconds = choose_auto_order(graph, kernel, reuse)
    return Choice(parse_order(name), reason, seconds)
