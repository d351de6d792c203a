"""Connected components by Shiloach-Vishkin.

Returns each vertex's label, which is a vertex of its component.

Each round pulls the minimum label of a vertex's neighbours, over (min, second), hooks the vertex's
root under it, and compresses the paths. The checker is in `components.py`.

Shiloach and Vishkin, "An O(log n) Parallel Connectivity Algorithm", J. Algorithms 1982.
"""

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.kernels.components import compress_paths, create_components_kernel
from reorderlab.kernels.kernel import Problem, choose_thread_count
from reorderlab.runtime.loops import has_scattered_operands, prefetch_operands, pull_row
from reorderlab.runtime.operators import minimum, second
from reorderlab.runtime.team import Team, get_static_range, iter_work_stealing_chunks, reduce_sum
from reorderlab.runtime.templates import team_template


def run_shiloach_vishkin(graph: Graph, problem: Problem) -> np.ndarray:
    """Return the component labels of the undirected `graph`."""
    labels = np.empty(graph.vertices, np.int32)
    _link_until_stable(choose_thread_count(graph), graph.out_rows, labels)
    return labels


@team_template
def _link_until_stable(team: Team, graph: Rows, labels: np.ndarray) -> None:
    offsets, neighbors = graph
    first, last = get_static_range(team, len(labels))
    for vertex in range(first, last):
        labels[vertex] = vertex
    while True:
        hook_count = 0
        for first, last in iter_work_stealing_chunks(team, len(labels), 1024):
            # Each call is inlined with its constant, so neither loop tests the flag.
            if has_scattered_operands(neighbors, offsets[first], offsets[last], labels):
                hook_count += _hook_roots(graph, labels, first, last, True)
            else:
                hook_count += _hook_roots(graph, labels, first, last, False)
        if reduce_sum(team, hook_count) == 0:
            return
        compress_paths(team, labels)


def _hook_roots(graph: Rows, labels: np.ndarray, first: int, last: int, is_scattered: bool) -> int:
    """Hook the roots of the vertices from `first` to `last`, and return the count of hooks."""
    (offsets, neighbors), hook_count = graph, 0
    for vertex in range(first, last):
        root, start, end = labels[vertex], offsets[vertex], offsets[vertex + 1]
        if is_scattered:
            prefetch_operands(neighbors, end, labels)
        min_label = pull_row(
            minimum, second, root, start, end, neighbors, None, labels, vertex, is_scattered
        )
        # A hook that another thread overwrites is repeated in the next round.
        if min_label < root and min_label < labels[root]:
            labels[root] = min_label
            hook_count += 1
    return hook_count


CC_SV = create_components_kernel(run_shiloach_vishkin)
