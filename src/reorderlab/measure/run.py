"""Timed and validated runs of one kernel on one numbering of a graph."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.build import symmetrize_graph
from reorderlab.graph.csr import Graph, cache_per_graph
from reorderlab.kernels.kernel import Problem
from reorderlab.kernels.registry import KERNELS
from reorderlab.kernels.sssp import choose_delta
from reorderlab.measure.validation import ResultValidator, add_kernel_context, index_by_original_id
from reorderlab.runtime.kernel_cache import time_call


class KernelRun(NamedTuple):
    """The result of `run_kernel`. `source` and `delta` are None if the kernel takes none."""

    trial_seconds: list[float]
    values: np.ndarray
    """Indexed by original id. Values that are vertices are original ids too."""
    source: int | None
    delta: float | None


def run_kernel(
    graph: Graph,
    kernel: str,
    trials: int = 1,
    source: int | None = None,
    delta: float | None = None,
    check: bool = True,
) -> KernelRun:
    """Time `kernel` on `graph` `trials` times, and validate each result if `check` is set.

    `source` is an original id. It is sampled if None, and `delta` is chosen from the weights.
    """
    validate_run_options(kernel, trials, delta)
    definition = KERNELS[kernel]
    if not definition.needs_source:
        source = None
    elif not graph.vertices:
        raise InputError(f"{kernel} needs a source, but the graph has no vertices")
    elif source is None:
        source = _get_default_source(graph)
    elif not 0 <= source < graph.vertices:
        raise InputError(f"source {source} is not a vertex of the graph")
    delta = (delta or choose_delta(graph)) if definition.needs_weights else None

    validator = ResultValidator(cache_invariants=trials > 1) if check else None
    runner = KernelRunner(graph, delta or 1, validator)
    trial_seconds = []
    for _ in range(trials):
        seconds, values = runner.run_trial(kernel, source or 0)
        trial_seconds.append(seconds)
    if definition.postprocess:
        input_graph = graph if definition.supports_directed else symmetrize_graph(graph)
        values = definition.postprocess.run(input_graph, values)
        if check:
            with add_kernel_context(kernel):
                definition.postprocess.check(input_graph, values)
    values = index_by_original_id(graph, values, definition.values_are_vertices)
    return KernelRun(trial_seconds, values, source, delta)


def validate_run_options(kernel: str, trials: int = 1, delta: float | None = None) -> None:
    """Raise InputError unless `kernel` is registered and `trials` and `delta` are positive."""
    if not (isinstance(kernel, str) and kernel in KERNELS):
        raise InputError(f"kernel {kernel!r} is not one of {', '.join(KERNELS)}")
    if not (isinstance(trials, Integral) and trials >= 1):
        raise InputError(f"trials must be a positive integer, not {trials!r}")
    if delta is not None and not (isinstance(delta, Real) and 0 < float(delta) < math.inf):
        raise InputError(f"delta must be a positive number, not {delta!r}")


@dataclass
class KernelRunner:
    """Times kernels on `graph`. A time is returned only once `validator` accepts the result."""

    graph: Graph
    delta: float
    validator: ResultValidator | None
    """None skips validation."""

    def run_trial(self, name: str, source: int) -> tuple[float, np.ndarray]:
        """Return the seconds and the result of the kernel `name` from the original id `source`."""
        kernel = KERNELS[name]
        graph = self.graph if kernel.supports_directed else symmetrize_graph(self.graph)
        problem = Problem(graph.find_current_id(source) if kernel.needs_source else 0, self.delta)
        if kernel.needs_weights:
            # Fill this cached property now: its pass over the weights is no part of a trial.
            _ = graph.max_weight
        result, seconds = time_call(kernel.run, graph, problem)
        if self.validator:
            self.validator.validate_result(name, graph, problem, result)
        return seconds, result


def sample_sources(graph: Graph, count: int, seed: int = 0) -> list[int]:
    """Return `count` original ids of vertices with an out-arc, the same under every numbering.

    If `graph` has no arcs, all are 0.
    """
    eligible = np.flatnonzero(index_by_original_id(graph, graph.degrees()))
    if not len(eligible):
        return [0] * count
    indices = np.random.default_rng(seed).permutation(len(eligible))[:count]
    return np.resize(eligible[indices], count).tolist()


@cache_per_graph
def _get_default_source(graph: Graph) -> int:
    return sample_sources(graph, 1)[0]
