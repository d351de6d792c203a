"""Applying an order to a graph, with the time of each stage."""

from typing import NamedTuple

from reorderlab.errors import InputError
from reorderlab.graph.build import symmetrize_graph
from reorderlab.graph.csr import Graph
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph
from reorderlab.orderings.order import Order, OrderLike, parse_order
from reorderlab.runtime.kernel_cache import start_stopwatch, time_call

STAGES = ("mapping", "validation", "relocation")


class Reordered(NamedTuple):
    graph: Graph
    mapping: Mapping
    seconds: dict[str, float]
    """By stage. All are 0 for `original`, and `mapping` is 0 for a stored mapping."""


def reorder(graph: Graph, order: OrderLike, needs_sorted_rows: bool = True) -> Reordered:
    """Compute, validate and apply the mapping of `order` for `graph`."""
    order = parse_order(order)
    mapping, mapping_seconds, validation_seconds = compute_mapping(graph, order)
    if not order.renumbers:
        return Reordered(graph, mapping, dict.fromkeys(STAGES, 0.0))
    sort_rows = needs_sorted_rows or not order.may_leave_rows_unsorted
    relocated, relocation_seconds = time_call(relocate_graph, graph, mapping, sort_rows)
    seconds = mapping_seconds if order.has_cost else 0.0, validation_seconds, relocation_seconds
    return Reordered(relocated, mapping, dict(zip(STAGES, seconds, strict=True)))


def compute_mapping(graph: Graph, order: Order) -> tuple[Mapping, float, float]:
    """Return `(mapping, mapping_seconds, validation_seconds)` for `order` on `graph`.

    A directed `graph` is symmetrized first, and `mapping_seconds` includes that.
    """
    if order.ordering is None:
        raise InputError(f"order {order.name!r} is a policy; resolve it with choose_order first")
    get_elapsed = start_stopwatch()
    needs_edges = order.renumbers and order.has_cost
    old_of_new = order.ordering(symmetrize_graph(graph) if needs_edges else graph)
    mapping_seconds = get_elapsed() + (order.command.seconds if order.command else 0)
    if old_of_new.shape != (graph.vertices,):
        actual = (
            f"an array of shape {old_of_new.shape}"
            if old_of_new.ndim
            else type(old_of_new.item()).__name__
        )
        raise InputError(f"order {order.name!r} must list {graph.vertices} vertices, not {actual}")
    try:
        mapping, validation_seconds = time_call(Mapping.from_old_of_new, old_of_new)
    except InputError as error:
        raise InputError(f"order {order.name!r}: {error}") from None
    return mapping, mapping_seconds, validation_seconds
