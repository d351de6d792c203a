"""PageRank.

Returns each vertex's score.

Each iteration pulls the contributions of a vertex's in-neighbours. `pr` updates in place
(Gauss-Seidel); `pr_spmv` computes one matrix-vector product an iteration (Jacobi). The timed run is
the GAP Benchmark Suite's: 20 iterations in float32, in which a sink contributes nothing. The
reported scores continue from there to convergence in float64. Scaled to sum to 1, they are the
PageRank in which a sink contributes to all vertices equally.

Beamer, Asanović and Patterson, "The GAP Benchmark Suite", arXiv:1508.03619.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.kernels.kernel import (
    Kernel,
    Postprocess,
    Problem,
    assert_result,
    choose_thread_count,
)
from reorderlab.kernels.replicas import allocate_replicas, iter_replica_ranges
from reorderlab.runtime.loops import has_scattered_operands, prefetch_operands, pull_row
from reorderlab.runtime.operators import plus, second
from reorderlab.runtime.team import (
    Team,
    barrier,
    get_static_range,
    iter_dynamic_chunks,
    iter_work_stealing_chunks,
    reduce_floats,
)
from reorderlab.runtime.templates import team_template

DAMPING = 0.85
TIMED_ITERATIONS = 20
# The study's limit on a run to convergence.
MAX_ITERATIONS = 100
# The bound on the L1 error of the reported scores.
MAX_ERROR = 1e-6
OVER_RELAXATION = 1.35


class SolverOptions(NamedTuple):
    damping: float
    iterations: int
    tolerance: float
    """The solver stops when the L1 norm of an iteration's change is below this."""
    relaxation: float
    """The factor on each change. It is reset to 1 if convergence is slower than without it."""


class Contributions(NamedTuple):
    """Each score divided by the out-degree. One more entry, a zero, pads short rows."""

    replicas: np.ndarray
    latest: np.ndarray


class _Chunk(NamedTuple):
    """The vertices from `first` to `last`, and the constants of one iteration."""

    first: int
    last: int
    base: float
    damping: float
    relaxation: float
    writes_scores: np.bool_


def run_pagerank(graph: Graph, problem: Problem, in_place: bool) -> np.ndarray:
    """Return the scores after TIMED_ITERATIONS, by Gauss-Seidel if `in_place` and else Jacobi."""
    return compute_pagerank(graph, in_place=in_place, iterations=TIMED_ITERATIONS, tolerance=0)


def compute_pagerank(
    graph: Graph, *, in_place: bool, iterations: int, tolerance: float, damping: float = DAMPING
) -> np.ndarray:
    """Return GAP's scores after `iterations`, or once their L1 change is below `tolerance`."""
    threads, scores = choose_thread_count(graph), np.empty(graph.vertices, np.float32)
    replicas = allocate_replicas(graph, graph.vertices + 1, np.float32)
    latest = replicas[0] if in_place and len(replicas) == 1 else np.empty_like(replicas[0])
    contributions = Contributions(replicas, latest)
    options = SolverOptions(float(damping), iterations, float(tolerance), 1.0)
    _iterate_scores(
        threads, graph.in_rows, graph.offsets, scores, contributions, options, in_place, True
    )
    return scores


def _converge_scores(graph: Graph, timed_scores: np.ndarray) -> np.ndarray:
    """Return scores that sum to 1 and are within MAX_ERROR, iterating from `timed_scores`."""
    threads, scores = choose_thread_count(graph), timed_scores.astype(np.float64)
    # Over-relaxation needs the latest values, so all threads read one replica.
    replicas = np.empty((1, graph.vertices + 1))
    contributions = Contributions(replicas, replicas[0])
    # The residual is at most 1.5 times the last change, and scaling at most doubles it.
    tolerance = MAX_ERROR * (1 - DAMPING) / 4 * float(scores.sum())
    options = SolverOptions(DAMPING, 2 * MAX_ITERATIONS, tolerance, OVER_RELAXATION)
    _iterate_scores(
        threads, graph.in_rows, graph.offsets, scores, contributions, options, True, False
    )
    scores /= scores.sum()
    return scores


@team_template
def _iterate_scores(
    team: Team,
    incoming: Rows,
    out_offsets: np.ndarray,
    scores: np.ndarray,
    team_contributions: Contributions,
    options: SolverOptions,
    in_place: bool,
    start_uniform: bool,
) -> None:
    """Update `scores`, starting from 1 / n if `start_uniform`, and else from their values."""
    (offsets, neighbors), (replicas, latest), vertices = incoming, team_contributions, len(scores)
    damping, iterations, tolerance, relaxation = options
    contributions = replicas[team.rank % len(replicas)]
    first, last = get_static_range(team, vertices)
    for vertex in range(first, last):
        if start_uniform:
            scores[vertex] = 1 / vertices
        latest[vertex] = scores[vertex] / (out_offsets[vertex + 1] - out_offsets[vertex])
    contributions[vertices] = latest[vertices] = 0
    if len(replicas) > 1:
        barrier(team)
    base, max_change = (1 - damping) / max(1, vertices), np.inf
    chunk_size = max(64, min(4096, vertices // (32 * team.size)))
    for iteration in range(iterations):
        if len(replicas) > 1:
            for _, first, last in iter_replica_ranges(team, replicas, vertices + 1):
                for vertex in range(first, last):
                    contributions[vertex] = latest[vertex]
        else:
            contributions, latest = latest, contributions
        # The next iteration reads only the contributions, so most need not write `scores`.
        local_change, writes_scores = 0.0, tolerance > 0 or iteration == iterations - 1
        for first, last in iter_work_stealing_chunks(team, vertices, chunk_size):
            rows = _Chunk(first, last, base, damping, relaxation, np.bool_(writes_scores))
            arrays = incoming, out_offsets, scores, contributions, latest
            # Each call is inlined with its constant, so neither loop tests the flag.
            if has_scattered_operands(neighbors, offsets[first], offsets[last], scores):
                local_change += _update_scores(rows, *arrays, in_place, True)
            else:
                local_change += _update_scores(rows, *arrays, in_place, False)
        if tolerance > 0:
            change = reduce_floats(team, plus, local_change)
            if change < tolerance:
                break
            if change > max_change:
                relaxation = 1.0
            max_change = min(damping * max_change, 2 * change)


def _update_scores(
    rows: _Chunk,
    incoming: Rows,
    out_offsets: np.ndarray,
    scores: np.ndarray,
    contributions: np.ndarray,
    latest: np.ndarray,
    in_place: bool,
    is_scattered: bool,
) -> float:
    """Pull one chunk's new contributions. Return the L1 norm of its change to `scores`."""
    (offsets, neighbors), (first, last, base, damping, relaxation, writes_scores) = incoming, rows
    # A float32 sum would lose the small contributions of a hub's many neighbours.
    zero, padding, change = np.float64(0), len(scores), 0.0
    for vertex in range(first, last):
        start, end = offsets[vertex], offsets[vertex + 1]
        if is_scattered:
            prefetch_operands(neighbors, end, contributions)
        total = pull_row(
            plus, second, zero, start, end, neighbors, None, contributions, padding, is_scattered
        )
        # The next vertex may depend on this one, so the division is off the critical path.
        inverse_degree = 1 / (out_offsets[vertex + 1] - out_offsets[vertex])
        contribution = base * inverse_degree + damping * inverse_degree * total
        if writes_scores:
            score = base + damping * total
            change += abs(score - scores[vertex])
            scores[vertex] = score = score + (relaxation - 1) * (score - scores[vertex])
            contribution = score * inverse_degree
        latest[vertex] = contribution
        if in_place:
            contributions[vertex] = contribution
    return change


def _verify_timed_scores(graph: Graph, problem: Problem, scores: np.ndarray) -> None:
    """Check two bounds on the residuals of `scores` that hold in any order and on any schedule.

    Moving a score by x removes x from its own residual and adds at most DAMPING x to the others'.
    So an iteration, which zeroes each residual once, leaves at most DAMPING times their L1 norm.
    In an undirected graph, each new contribution is also DAMPING times a mean of contributions,
    plus a constant. So their largest error, at first under 1 / n, shrinks at the same rate.
    """
    residuals, decay, rounding = _compute_residuals(graph, scores), DAMPING**TIMED_ITERATIONS, 1e-5
    initial_scores = np.full_like(scores, 1 / max(1, graph.vertices))
    norm, bound = (
        residuals.sum(),
        decay * _compute_residuals(graph, initial_scores).sum() + rounding,
    )
    assert_result(norm <= bound, f"the timed scores' L1 residual is {norm:.3g}, above {bound:.3g}")
    if not graph.directed:
        bound_per_arc = (1 + DAMPING) * decay / max(1, graph.vertices)
        is_bounded = residuals <= bound_per_arc * graph.degrees() + rounding * scores
        assert_result(is_bounded.all(), "a timed score's residual exceeds the bound for its degree")


def _verify_converged_scores(graph: Graph, scores: np.ndarray) -> None:
    norm = _compute_residuals(graph, scores, scores[graph.degrees() == 0].sum()).sum()
    bound = MAX_ERROR * (1 - DAMPING)
    assert_result(norm <= bound, f"the scores' L1 residual is {norm:.3g}, above {bound:.3g}")


def _compute_residuals(graph: Graph, scores: np.ndarray, sink_score: float = 0) -> np.ndarray:
    """Return how far a Jacobi iteration would move `scores`. All vertices share `sink_score`."""
    contributions = np.divide(scores, np.maximum(1, graph.degrees()), dtype=scores.dtype)
    base = (1 - DAMPING + DAMPING * sink_score) / max(1, graph.vertices)
    residuals = np.empty(graph.vertices)
    threads = choose_thread_count(graph)
    _fill_residuals(threads, graph.in_rows, contributions, scores, float(base), residuals)
    return residuals


@team_template
def _fill_residuals(
    team: Team,
    incoming: Rows,
    contributions: np.ndarray,
    scores: np.ndarray,
    base: float,
    residuals: np.ndarray,
) -> None:
    offsets, neighbors = incoming
    for first, last in iter_dynamic_chunks(team, len(scores), 1024):
        for vertex in range(first, last):
            total = 0.0
            for arc in range(offsets[vertex], offsets[vertex + 1]):
                total += contributions[neighbors[arc]]
            residuals[vertex] = abs(base + DAMPING * total - scores[vertex])


def _is_close(scores: np.ndarray, other_scores: np.ndarray) -> bool:
    return bool((np.abs(scores - other_scores) <= 1e-4 * scores).all())


_create_kernel = partial(
    Kernel,
    check=_verify_timed_scores,
    postprocess=Postprocess(_converge_scores, _verify_converged_scores),
    supports_directed=True,
    needs_sorted_rows=False,
)
PR = _create_kernel(partial(run_pagerank, in_place=True), invariant=None)
PR_SPMV = _create_kernel(partial(run_pagerank, in_place=False), is_equivalent=_is_close)
