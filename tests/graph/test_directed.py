import networkx as nx
import numpy as np
from hypothesis import given
from small_graphs import from_networkx, networks

from reorderlab.graph import build
from reorderlab.graph.build import from_edges, symmetrize_graph
from reorderlab.graph.shuffle import attach_hash_weights, compute_shuffled_ids, shuffle_graph


def list_arrays(graph):
    weights = [] if graph.weights is None else graph.weights
    return graph.directed, [list(array) for array in (*graph.out_rows, *graph.in_rows, weights)]


@given(networks(directed=True))
def test_directed_graph_keeps_direction_through_build_and_shuffle(team_size, monkeypatch, network):
    monkeypatch.setattr(build, "BLOCK_EDGES", 7)
    tails, heads = np.array([*network.edges, *network.edges, (0, 0)]).T
    graph = from_edges(tails, heads, len(network), directed=True)
    assert list_arrays(graph) == list_arrays(from_networkx(network))
    assert graph.edges == len(network.edges)
    assert list_arrays(symmetrize_graph(graph)) == list_arrays(
        from_networkx(network.to_undirected())
    )
    relabeled = nx.relabel_nodes(
        network, dict(enumerate(compute_shuffled_ids(len(network), 1).tolist()))
    )
    assert list_arrays(shuffle_graph(graph, 1)) == list_arrays(from_networkx(relabeled))
    assert list_arrays(shuffle_graph(attach_hash_weights(graph), 1)) == list_arrays(
        attach_hash_weights(shuffle_graph(graph, 1))
    )


def test_symmetrize_graph_takes_minimum_of_opposite_weights():
    graph = from_edges([0, 1, 0, 1], [1, 0, 1, 2], 3, [5, 2, 4, 9], directed=True)
    assert graph.weights.tolist() == [4, 2, 9]
    assert symmetrize_graph(graph).weights.tolist() == [2, 2, 9, 9]
