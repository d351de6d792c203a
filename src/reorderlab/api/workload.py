"""The caller's workload for `compare`: its arguments under each order, and the check of results."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from reorderlab.api.captured_data import count_call_events, find_captured_data
from reorderlab.api.workload_check import compute_id_maps, is_same_result, snapshot_result
from reorderlab.errors import InputError
from reorderlab.graph.mapping import Mapping
from reorderlab.io.user_graph import UserGraph
from reorderlab.io.vertex_data import VertexPermutation
from reorderlab.orderings.order import Order
from reorderlab.orderings.reorder import compute_mapping

log = logging.getLogger(__name__)

# Rounding adds an iteration or two to a solver. A wrong preconditioner adds many.
MAX_WORK_RATIO = 1.25
# A library may take a slightly longer code path for a permuted input.
MIN_EXTRA_CALL_EVENTS = 200


@dataclass(frozen=True)
class UserWorkload:
    """`function(graph, **vertex_data)`, with the graph and the data in any order."""

    function: Callable[..., object]
    user_graph: UserGraph
    vertex_data: dict[str, Any]

    def bind_arguments(self, mapping: Mapping) -> Callable[[], object]:
        """Return `function` bound to the graph and the vertex data, renumbered by `mapping`."""
        arguments = {}
        for name, data in self.vertex_data.items():
            side = None
            if isinstance(data, dict) and len(data) == 1:
                ((side, data),) = data.items()
            permutation = self._get_permutation(mapping)
            arguments[name] = permutation.permute_rows(data, side, f"vertex_data[{name!r}]")
        return partial(self.function, self.user_graph.renumber(mapping), **arguments)

    def verify_results(self, orders: dict[str, Order]) -> None:
        """Raise `InputError` unless all `orders` give the result of `original`, mapped back."""
        simple_graph = self.user_graph.get_simple_graph()
        identity = Mapping.from_old_of_new(np.arange(simple_graph.vertices))
        expected = snapshot_result(self.bind_arguments(identity)())

        def is_reproduced(mapping: Mapping) -> bool:
            actual = snapshot_result(self.bind_arguments(mapping)())
            id_maps = compute_id_maps(*map(self._get_permutation, (mapping, identity)))
            return is_same_result(actual, expected, id_maps)

        sizes = [stop - start for start, stop in self.user_graph.ids.side_ranges.values()]
        captured_names = find_captured_data([self.function], sizes)
        expected_work = count_call_events(self.bind_arguments(identity)) if captured_names else 0
        for name, order in orders.items():
            if not order.renumbers or (expected is None and not captured_names):
                continue
            log.info("checking the workload's result under %s", name)
            mapping = compute_mapping(simple_graph, order)[0]
            if is_reproduced(mapping):
                if captured_names:
                    self._verify_work(name, mapping, expected_work, captured_names)
                continue
            if not is_reproduced(identity):
                raise InputError(
                    "the workload's result differs between two runs on the same graph and "
                    "vertex_data; seed its random numbers, or pass check=False"
                )
            raise InputError(
                f"the workload's result under the order {name!r}, mapped back, differs from that "
                "under 'original'. Pass every array that has a row for each vertex in vertex_data, "
                "so that it is permuted with the graph, and a start vertex as a boolean mask. If "
                "the result is meant to depend on the order, as a search tree does, pass "
                "check=False"
            )

    def _verify_work(
        self, name: str, mapping: Mapping, expected_work: int, captured_names: list[str]
    ) -> None:
        """Raise `InputError` if data that is not permuted delays convergence under `mapping`."""
        work = count_call_events(self.bind_arguments(mapping))
        ratio = work / expected_work
        if ratio > MAX_WORK_RATIO and work - expected_work >= MIN_EXTRA_CALL_EVENTS:
            raise InputError(
                f"the workload makes {ratio:.1f} times as many calls under the order {name!r} as "
                f"under 'original', and reads data that is not permuted: "
                f"{', '.join(captured_names)}. Pass that in vertex_data, or derive it from the "
                "graph argument. If it does not depend on the order, pass check=False"
            )

    def _get_permutation(self, mapping: Mapping) -> VertexPermutation:
        return self.user_graph.get_permutation(self.user_graph.get_simple_graph(), mapping)
