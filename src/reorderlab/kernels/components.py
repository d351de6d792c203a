"""What the two connected-components kernels share: path compression, invariant and checker."""

from collections.abc import Callable

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.kernels.kernel import Kernel, Problem, assert_result, choose_thread_count
from reorderlab.runtime.intrinsics import compare_and_swap, prefetch
from reorderlab.runtime.loops import has_scattered_operands
from reorderlab.runtime.team import Team, iter_dynamic_chunks, iter_work_stealing_chunks, reduce_sum
from reorderlab.runtime.templates import team_template, template


def create_components_kernel(run: Callable[[Graph, Problem], np.ndarray]) -> Kernel:
    return Kernel(
        run,
        check=_verify_labels,
        invariant=_canonicalize_labels,
        needs_sorted_rows=False,
        values_are_vertices=True,
    )


def compress_paths(team: Team, labels: np.ndarray) -> None:
    """Set each label to its root. Parents have lower ids, so most are compressed already."""
    for first, last in iter_work_stealing_chunks(team, len(labels), 4096):
        is_scattered = has_scattered_operands(labels, first, last, labels)
        for vertex in range(first, last):
            if is_scattered:
                prefetch(labels, labels[min(vertex + 32, last - 1)])
                prefetch(labels, labels[labels[min(vertex + 16, last - 1)]])
            root = labels[labels[labels[vertex]]]
            while labels[root] != root:
                root = labels[root]
            labels[vertex] = root


def _canonicalize_labels(graph: Graph, problem: Problem, labels: np.ndarray) -> np.ndarray:
    """Return, for each vertex, the minimum original id among the vertices with its label."""
    _verify_label_range(labels)
    min_ids = np.full(graph.vertices, graph.vertices, np.int32)
    _find_min_ids(labels, graph.get_original_ids(), min_ids)
    return min_ids.take(labels)


@template
def _find_min_ids(labels: np.ndarray, ids: np.ndarray, min_ids: np.ndarray) -> None:
    for vertex in range(len(labels)):
        if ids[vertex] < min_ids[labels[vertex]]:
            min_ids[labels[vertex]] = ids[vertex]


def _verify_labels(graph: Graph, problem: Problem, labels: np.ndarray) -> None:
    """Check that `labels` gives the same partition as an independent union-find."""
    _verify_label_range(labels)
    hub = int(graph.neighbors[graph.arcs // 2]) if graph.arcs else 0
    threads, parents = choose_thread_count(graph), np.empty(graph.vertices, np.int32)
    mismatch_count = _count_mismatches(threads, graph.out_rows, labels, hub, parents)
    assert_result(not mismatch_count, "the labels are not the connected components")


def _verify_label_range(labels: np.ndarray) -> None:
    is_in_range = labels.min(initial=0) >= 0 and labels.max(initial=-1) < len(labels)
    assert_result(is_in_range, f"a label is outside the vertex ids 0 to {len(labels) - 1}")


@team_template
def _count_mismatches(
    team: Team, graph: Rows, labels: np.ndarray, hub: int, parents: np.ndarray
) -> int:
    """Build a union-find in `parents`, and return the count of `labels` that contradict it.

    A vertex in the set of `hub` skips its edges, which their other endpoints also have.
    """
    offsets, neighbors = graph
    for first, last in iter_dynamic_chunks(team, len(labels), 4096):
        for vertex in range(first, last):
            prefetch(neighbors, offsets[min(vertex + 32, last)])
            has_edge = offsets[vertex] < offsets[vertex + 1]
            parents[vertex] = min(vertex, neighbors[offsets[vertex]]) if has_edge else vertex
    for first, last in iter_work_stealing_chunks(team, len(labels), 4096):
        for vertex in range(first, last):
            prefetch(parents, parents[min(vertex + 16, last - 1)])
            for arc in range(offsets[vertex], offsets[vertex + 1]):
                if _find_root(parents, vertex) == _find_root(parents, hub):
                    break
                _union_sets(parents, vertex, neighbors[arc])
    mismatch_count = 0
    for first, last in iter_dynamic_chunks(team, len(labels), 4096):
        for vertex in range(first, last):
            root = _find_root(parents, vertex)
            label = labels[root]
            mismatch_count += int(labels[vertex] != label or _find_root(parents, label) != root)
    return reduce_sum(team, mismatch_count)


def _find_root(parents: np.ndarray, vertex: int) -> int:
    ancestor = parents[parents[vertex]]
    while parents[ancestor] != ancestor:
        parents[vertex] = parents[ancestor]
        vertex, ancestor = ancestor, parents[parents[ancestor]]
    return ancestor


def _union_sets(parents: np.ndarray, a: int, b: int) -> None:
    while True:
        a, b = _find_root(parents, a), _find_root(parents, b)
        if a == b or compare_and_swap(parents, max(a, b), max(a, b), min(a, b)):
            return
