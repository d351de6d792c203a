"""The engine that times a user's function on the user's type of graph object."""

from collections.abc import Callable, Sequence

from reorderlab import machine
from reorderlab.graph.csr import Graph
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph
from reorderlab.measure.engine import AppliedOrder
from reorderlab.measure.memory import get_mapping_bytes, prefault_memory
from reorderlab.orderings.order import Order
from reorderlab.orderings.reorder import compute_mapping
from reorderlab.runtime.kernel_cache import time_call
from reorderlab.runtime.pool import thread_count
from reorderlab.selector.features import sample_features

WORKLOAD = "workload"


class WorkloadEngine:
    """Times a user's function on renumbered copies of their objects, as the kernel `WORKLOAD`."""

    delta = 1.0
    trials_per_batch: int | None = 1

    def __init__(
        self,
        graph: Graph,
        bind_workload: Callable[[Mapping], Callable[[], object]],
        conversion_seconds: float,
    ) -> None:
        """`bind_workload` renumbers the user's objects by a mapping of `graph`, for one run.

        Every order but `original` is charged for that, and for the `conversion_seconds` from the
        user's object to `graph`.
        """
        self._graph, self._bind_workload = graph, bind_workload
        self._conversion_seconds = conversion_seconds
        self._cpu_ids = machine.select_cpus(thread_count())

    def time_features(self) -> float:
        return time_call(sample_features, self._graph)[1]

    def apply_order(self, order: Order) -> AppliedOrder:
        prefault_memory(self._graph, *get_mapping_bytes(order.name))
        mapping, mapping_seconds, validation_seconds = compute_mapping(self._graph, order)
        run_workload, relocation_seconds = time_call(self._bind_workload, mapping)
        seconds = {
            "mapping": mapping_seconds if order.has_cost else 0.0,
            "validation": validation_seconds + self._conversion_seconds,
            "relocation": relocation_seconds,
            "weighted_relocation": relocation_seconds,
        }
        if not order.renumbers:
            seconds = dict.fromkeys(seconds, 0.0)

        def run_trials(kernel: str, sources: Sequence[int]) -> list[float]:
            with machine.restrict_affinity(self._cpu_ids):
                return [time_call(run_workload)[1] for _ in sources]

        return AppliedOrder(seconds, run_trials, lambda: relocate_graph(self._graph, mapping))
