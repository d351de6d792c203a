"""Connected components by Afforest.

Returns each vertex's label, which is a vertex of its component.

Linking every vertex to its first two neighbours nearly completes the largest component. A sample
identifies that component, and only the vertices outside it link their remaining edges. The checker
is in `components.py`.

Sutton, Ben-Nun and Barak, "Optimizing Parallel Graph Connectivity Computation via Subgraph
Sampling", IPDPS 2018.
"""

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.kernels.components import compress_paths, create_components_kernel
from reorderlab.kernels.kernel import Problem
from reorderlab.runtime.intrinsics import compare_and_swap, prefetch
from reorderlab.runtime.loops import has_scattered_operands
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.team import Team, iter_work_stealing_chunks
from reorderlab.runtime.templates import team_template

NEIGHBOR_ROUNDS = 2
SAMPLE_SIZE = 1024
CHUNK_SIZE = 2048
# Golden-ratio steps cover the ids evenly, and do not alias with a periodic numbering.
SAMPLE_POINTS = np.arange(SAMPLE_SIZE) * (5**0.5 - 1) / 2 % 1


def run_afforest(graph: Graph, problem: Problem) -> np.ndarray:
    """Return the component labels of the undirected `graph`."""
    threads = thread_count(graph.vertices)
    labels = np.empty(graph.vertices, np.int32)
    if graph.vertices:
        is_pending = np.empty(graph.vertices, bool)
        edge_buffers = np.empty((threads, 2, CHUNK_SIZE), np.int32)
        _link_first_neighbors(threads, graph.out_rows, labels, is_pending, edge_buffers)
        _link_remaining_edges(threads, graph.out_rows, labels, _sample_frequent_label(labels))
    return labels


@team_template
def _link_first_neighbors(
    team: Team, graph: Rows, labels: np.ndarray, is_pending: np.ndarray, edge_buffers: np.ndarray
) -> None:
    """Initialise `labels` to the components of each vertex's first NEIGHBOR_ROUNDS edges."""
    offsets, neighbors = graph
    # While all vertices are roots, one with a lower first neighbour links without an atomic.
    for first, last in iter_work_stealing_chunks(team, len(labels), CHUNK_SIZE):
        for vertex in range(first, last):
            prefetch(neighbors, offsets[min(vertex + 32, last)])
            neighbor = _get_neighbor(graph, vertex, 0)
            labels[vertex], is_pending[vertex] = min(vertex, neighbor), neighbor > vertex
    sources, targets = edge_buffers[team.rank, 0], edge_buffers[team.rank, 1]
    is_scattered = has_scattered_operands(neighbors, 0, len(neighbors), labels)
    for round_index in range(NEIGHBOR_ROUNDS):
        for first, last in iter_work_stealing_chunks(team, len(labels), CHUNK_SIZE):
            # Edges that are linked already are filtered out without a branch.
            count = 0
            for vertex in range(first, last):
                if round_index:
                    prefetch(neighbors, offsets[min(vertex + 32, last)] + round_index)
                    if is_scattered:
                        ahead = min(vertex + 16, last - 1)
                        prefetch(labels, _get_neighbor(graph, ahead, round_index))
                    sources[count] = labels[vertex]
                    targets[count] = labels[_get_neighbor(graph, vertex, round_index)]
                    count += int(sources[count] != targets[count])
                else:
                    sources[count] = vertex
                    count += int(is_pending[vertex])
            if not round_index:
                for i in range(count):
                    targets[i] = _get_neighbor(graph, sources[i], 0)
            for i in range(count):
                far, near = min(i + 16, count - 1), min(i + 8, count - 1)
                prefetch(labels, sources[far])
                prefetch(labels, targets[far])
                if is_scattered:
                    prefetch(labels, labels[sources[near]])
                    prefetch(labels, labels[targets[near]])
                _link_trees(labels, sources[i], targets[i])
        compress_paths(team, labels)


def _sample_frequent_label(labels: np.ndarray) -> int:
    """Return the most frequent of SAMPLE_SIZE entries of `labels`."""
    sample = labels[(SAMPLE_POINTS * len(labels)).astype(np.intp)]
    unique_labels, counts = np.unique(sample, return_counts=True)
    return int(unique_labels[counts.argmax()])


@team_template
def _link_remaining_edges(team: Team, graph: Rows, labels: np.ndarray, skipped_label: int) -> None:
    offsets, neighbors = graph
    for first, last in iter_work_stealing_chunks(team, len(labels), CHUNK_SIZE):
        for vertex in range(first, last):
            if labels[vertex] != skipped_label:
                for arc in range(offsets[vertex] + NEIGHBOR_ROUNDS, offsets[vertex + 1]):
                    _link_trees(labels, vertex, neighbors[arc])
    compress_paths(team, labels)


def _get_neighbor(graph: Rows, vertex: int, index: int) -> int:
    """Return neighbour number `index` of `vertex`, or `vertex` if its row is too short."""
    arc = graph.offsets[vertex] + index
    return graph.neighbors[arc] if arc < graph.offsets[vertex + 1] else vertex


def _link_trees(labels: np.ndarray, a: int, b: int) -> None:
    """Join the trees of `a` and `b`: the higher root gets a lower parent, atomically."""
    a, b = labels[a], labels[b]
    while a != b:
        high, low = max(a, b), min(a, b)
        parent = labels[high]
        if parent == low or (parent == high and compare_and_swap(labels, high, high, low)):
            return
        a, b = labels[labels[high]], labels[low]


CC = create_components_kernel(run_afforest)
