"""The interface between a kernel and the harness that times and checks it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reorderlab.errors import WrongAnswerError
from reorderlab.graph.csr import Graph
from reorderlab.runtime.pool import thread_count


@dataclass(frozen=True)
class Problem:
    """A kernel's parameters, besides the graph."""

    source: int = 0
    """The source vertex of a search, in the graph's current numbering."""
    delta: float = 1
    """The bucket width of `sssp`."""


class Postprocess(NamedTuple):
    """An untimed step from the timed result to the reported one, and the checker of that."""

    run: Callable[[Graph, np.ndarray], np.ndarray]
    check: Callable[[Graph, np.ndarray], None]


def _get_result(graph: Graph, problem: Problem, result: np.ndarray) -> np.ndarray:
    return result


@dataclass(frozen=True)
class Kernel:
    """A graph algorithm, its checker and its preconditions."""

    run: Callable[[Graph, Problem], np.ndarray]
    """One timed invocation, allocation included. Returns a value for each vertex."""
    check: Callable[[Graph, Problem, np.ndarray], np.ndarray | None]
    """Raises WrongAnswerError. It shares no logic with `run`, and may return the invariant."""
    invariant: Callable[[Graph, Problem, np.ndarray], np.ndarray] | None = _get_result
    """Returns a value for each vertex that is independent of numbering and schedule, if any is."""
    is_equivalent: Callable[[np.ndarray, np.ndarray], bool] = np.array_equal
    """Compares two invariants."""
    postprocess: Postprocess | None = None
    supports_directed: bool = False
    """If False, the kernel receives the symmetrised graph."""
    needs_source: bool = False
    needs_weights: bool = False
    needs_sorted_rows: bool = True
    values_are_vertices: bool = False


def choose_thread_count(graph: Graph) -> int:
    """Return the team size for a pass over all vertices and arcs of `graph`."""
    return thread_count(graph.vertices + graph.arcs)


def assert_result(condition: bool | np.bool_, message: str) -> None:
    """Raise `WrongAnswerError(message)` unless `condition` is true."""
    if not condition:
        raise WrongAnswerError(message)
