"""Validation of kernel results outside the timed region, and their comparison across orderings."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from reorderlab.errors import WrongAnswerError
from reorderlab.graph.csr import Graph
from reorderlab.kernels.kernel import Problem, assert_result
from reorderlab.kernels.registry import KERNELS
from reorderlab.runtime.intrinsics import prefetch_for_write
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.team import Team, get_static_range
from reorderlab.runtime.templates import team_template


class ResultValidator:
    """Validates kernel results for one graph, under any of its numberings.

    The first result of a problem gets the kernel's full check. A later one is compared with it by
    the kernel's invariant. Without an invariant or `cache_invariants`, each gets the full check.
    """

    def __init__(self, cache_invariants: bool = True) -> None:
        self._cache_invariants = cache_invariants
        self._invariants: dict[tuple[str, int | None], np.ndarray] = {}

    def validate_result(
        self, name: str, graph: Graph, problem: Problem, result: np.ndarray
    ) -> None:
        """Raise WrongAnswerError unless `result` of the kernel `name` solves `problem`."""
        kernel = KERNELS[name]
        key = name, graph.get_original_id(problem.source) if kernel.needs_source else None
        with add_kernel_context(name):
            invariant = None if key in self._invariants else kernel.check(graph, problem, result)
            if self._cache_invariants and kernel.invariant:
                if invariant is None:
                    invariant = kernel.invariant(graph, problem, result)
                invariant = index_by_original_id(graph, invariant)
                expected = self._invariants.setdefault(key, invariant)
                is_equivalent = expected is invariant or kernel.is_equivalent(expected, invariant)
                assert_result(is_equivalent, "it differs from an earlier, checked answer")


@contextmanager
def add_kernel_context(kernel: str) -> Iterator[None]:
    """Prefix the message of a WrongAnswerError in the block with the name `kernel`."""
    try:
        yield
    except WrongAnswerError as error:
        raise WrongAnswerError(f"{kernel} gave a wrong answer: {error}") from None


def index_by_original_id(
    graph: Graph, values: np.ndarray, are_vertices: bool = False
) -> np.ndarray:
    """Return the per-vertex `values` of `graph`, indexed by original id.

    If `are_vertices` is set, the non-negative values become original ids too.
    """
    if graph.original_ids is None:
        return values
    values = np.ascontiguousarray(values)
    output = np.empty_like(values)
    _scatter_values(thread_count(len(values)), graph.original_ids, values, output, are_vertices)
    return output


@team_template
def _scatter_values(
    team: Team, ids: np.ndarray, values: np.ndarray, output: np.ndarray, are_vertices: bool
) -> None:
    first, last = get_static_range(team, len(ids))
    for vertex in range(first, last):
        prefetch_for_write(output, ids[min(vertex + 32, last - 1)])
        value = values[vertex]
        if are_vertices and value >= 0:
            output[ids[vertex]] = ids[int(value)]
        else:
            output[ids[vertex]] = value
