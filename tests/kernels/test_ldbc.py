"""LDBC Graphalytics' reference answers, read without our readers."""

import networkx as nx
import numpy as np
import pytest
from small_graphs import from_networkx

from reorderlab.kernels.bfs import verify_bfs_tree
from reorderlab.kernels.kernel import Problem
from reorderlab.measure.run import run_kernel
from reorderlab.orderings.registry import ORDERINGS
from reorderlab.orderings.reorder import reorder


def read_case(directory, task, direction, example):
    """Return the network, relabelled from 0, and the reference values in that order."""
    name = f"example/example-{direction}ected" if example else f"{task}/{direction}"
    kind = nx.DiGraph if direction == "dir" else nx.Graph
    if example or task == "sssp":
        path = directory / (f"{name}.e" if example else f"{name}-input.e")
        network = nx.read_weighted_edgelist(path, create_using=kind, nodetype=int)
    else:
        network = nx.read_adjlist(directory / f"{name}-input", create_using=kind, nodetype=int)
    answers = np.loadtxt(directory / f"{name}-{task.upper() if example else 'output'}")
    ids, values = answers[answers[:, 0].argsort()].T
    network.add_nodes_from(ids.astype(int).tolist())
    # Each search starts at the lowest id.
    return nx.convert_node_labels_to_integers(network, ordering="sorted"), values


@pytest.mark.parametrize("order", ORDERINGS)
@pytest.mark.parametrize("example", [False, True])
@pytest.mark.parametrize("direction", ["dir", "undir"])
def test_kernels_match_ldbc_under_every_ordering(shared, direction, example, order):
    def run_case(task, kernel):
        network, expected = read_case(shared / "graphs/ldbc", task, direction, example)
        graph = from_networkx(network, np.float64 if task == "sssp" else None)
        return graph, run_kernel(reorder(graph, order).graph, kernel, source=0).values, expected

    graph, parents, depths = run_case("bfs", "bfs")
    assert np.array_equal(
        verify_bfs_tree(graph, Problem(0), parents), np.where(depths > 1e18, -1, depths)
    )
    _, distances, expected = run_case("sssp", "sssp")
    assert distances == pytest.approx(expected)
    for kernel in ("cc", "cc_sv"):
        _, labels, expected = run_case("wcc", kernel)
        assert np.array_equal(labels[:, None] == labels, expected[:, None] == expected)
    # The examples' PageRank stops after two iterations, far from the converged one.
    for kernel in () if example else ("pr", "pr_spmv"):
        _, scores, expected = run_case("pr", kernel)
        assert scores == pytest.approx(expected, rel=1e-4)
