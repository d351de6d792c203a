"""The interface between a draw and an implementation, and this package's implementation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from reorderlab.graph.csr import Graph
from reorderlab.graph.relocate import relocate_graph
from reorderlab.graph.shuffle import attach_hash_weights
from reorderlab.kernels.registry import KERNELS
from reorderlab.kernels.sssp import choose_delta
from reorderlab.measure.memory import get_mapping_bytes, prefault_memory
from reorderlab.measure.run import KernelRunner
from reorderlab.measure.validation import ResultValidator
from reorderlab.orderings.order import Order
from reorderlab.orderings.reorder import reorder
from reorderlab.orderings.substages import record_substages
from reorderlab.runtime.kernel_cache import time_call
from reorderlab.selector.features import sample_features

type TrialFunction = Callable[[str, Sequence[int]], list[float]]
"""Takes a kernel's name and sources (original ids); returns the seconds of a trial from each."""


class AppliedOrder(NamedTuple):
    """The result of one run of an ordering: `seconds` by stage, and access to the new graph."""

    seconds: dict[str, float]
    run_trials: TrialFunction
    get_graph: Callable[[], Graph]


class Engine(Protocol):
    """An implementation of the orderings and kernels, bound to one graph."""

    delta: float
    """The bucket width of `sssp`."""
    trials_per_batch: int | None
    """The trials that an arm runs before the next arm does. None means one for every source."""

    def time_features(self) -> float:
        """Return the seconds to sample the features of the frozen rule."""

    def apply_order(self, order: Order) -> AppliedOrder:
        """Compute a new mapping with `order`, and relocate the graph."""


class NativeEngine:
    """The engine of this package's orderings and kernels."""

    trials_per_batch: int | None = 1

    def __init__(self, graph: Graph, kernels: Sequence[str], hash_weights: bool = True) -> None:
        """Prepare `graph` for `kernels`. `hash_weights` replaces its weights with the study's."""
        self._unweighted, self._validator = replace(graph, weights=None), ResultValidator()
        self._needs_sorted_rows = any(KERNELS[name].needs_sorted_rows for name in kernels)
        self._graph, self.delta = self._unweighted, 1.0
        if any(KERNELS[name].needs_weights for name in kernels):
            self._graph = attach_hash_weights(graph) if hash_weights else graph
            self.delta = choose_delta(self._graph)

    def time_features(self) -> float:
        return time_call(sample_features, self._graph)[1]

    def apply_order(self, order: Order) -> AppliedOrder:
        if order.renumbers:
            prefault_memory(self._unweighted, *get_mapping_bytes(order.name))
        with record_substages() as substages:
            graph, mapping, seconds = reorder(self._unweighted, order, self._needs_sorted_rows)
        seconds |= substages
        seconds["weighted_relocation"] = seconds["relocation"]
        if self._graph is not self._unweighted:
            sort_rows, graph = graph.rows_sorted, self._graph
            if order.renumbers:
                graph, seconds["weighted_relocation"] = time_call(
                    relocate_graph, graph, mapping, sort_rows
                )
        runner = KernelRunner(graph, self.delta, self._validator)

        def run_trials(kernel: str, sources: Sequence[int]) -> list[float]:
            return [runner.run_trial(kernel, source)[0] for source in sources]

        return AppliedOrder(seconds, run_trials, lambda: graph)
