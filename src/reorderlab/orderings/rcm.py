"""Reverse Cuthill-McKee: returns an order that gives the adjacency matrix a small bandwidth.

Method. Search each component breadth first from a vertex of minimum degree, visiting neighbours by
ascending degree. Then reverse the result.

Cuthill and McKee, "Reducing the Bandwidth of Sparse Symmetric Matrices", ACM 1969.
"""

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph
from reorderlab.orderings.degrees import sort_by_degree
from reorderlab.runtime.loops import prefetch_rows
from reorderlab.runtime.team import check_interrupt
from reorderlab.runtime.templates import template

BATCH_ROWS = 64


def compute_rcm_order(graph: Graph) -> np.ndarray:
    # With ids in order of degree, a sorted row lists its neighbours by ascending degree.
    by_degree = sort_by_degree(graph, np.positive)
    rows = relocate_graph(Graph(*graph.out_rows), Mapping.from_old_of_new(by_degree)).out_rows
    queue = np.empty(graph.vertices + 1, np.int32)
    _search_components(rows, np.zeros(graph.vertices, np.bool_), queue)
    return by_degree[queue[:-1][::-1]]


@template
def _search_components(graph: Rows, visited: np.ndarray, queue: np.ndarray) -> None:
    """Append each component to `queue`, breadth first from its lowest id."""
    head = tail = 0
    for root in range(len(visited)):
        queue[tail] = root
        tail += int(not visited[root])
        visited[root] = True
        while head < tail:
            check_interrupt()
            batch_end = min(tail, head + BATCH_ROWS)
            prefetch_rows(queue, head, batch_end, graph.offsets, graph.neighbors)
            for vertex in queue[head:batch_end]:
                for arc in range(graph.offsets[vertex], graph.offsets[vertex + 1]):
                    queue[tail] = neighbor = graph.neighbors[arc]
                    tail += int(not visited[neighbor])
                    visited[neighbor] = True
            head = batch_end
