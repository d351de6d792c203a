import networkx as nx
import numpy as np
import pytest
from small_graphs import from_networkx, shuffle_nodes

from reorderlab import jit
from reorderlab.graph.shuffle import attach_hash_weights
from reorderlab.orderings import rabbit_boost
from reorderlab.orderings.order import parse_order
from reorderlab.orderings.rabbit import build_merge_forest, compute_rabbit_order
from reorderlab.orderings.rabbit_boost import compute_rabbit_boost_order, run_rabbit_boost
from reorderlab.orderings.reorder import reorder
from reorderlab.orderings.substages import record_substages


def build_network(vertex_count):
    clustered = nx.powerlaw_cluster_graph(vertex_count, 4, 0.6, 0)
    return shuffle_nodes(nx.disjoint_union(clustered, nx.empty_graph(5)))


def test_diagnostic_matches_networkx(team_size, monkeypatch):
    network, states = build_network(3000), []

    def build_and_capture(*arguments):
        visit_order, forest = build_merge_forest(*arguments)
        states.append(forest.state.tolist())
        return visit_order, forest

    monkeypatch.setattr(rabbit_boost, "build_merge_forest", build_and_capture)
    diagnostic = run_rabbit_boost(from_networkx(network))[1]
    by_degree = sorted(network, key=lambda vertex: (-network.degree(vertex), vertex))
    merges = nx.empty_graph(len(network))
    merges.add_edges_from((by_degree[i], by_degree[~s]) for i, s in enumerate(states[0]) if s < 0)
    communities = list(nx.connected_components(merges))
    assert diagnostic.community_count == len(communities)
    assert diagnostic.modularity == pytest.approx(nx.community.modularity(network, communities))


@pytest.mark.parametrize("control", ["on", "pause"])
def test_order_equals_rabbit_after_degree_sort(control):
    graph = attach_hash_weights(from_networkx(build_network(200)))
    with jit.using_threads(1):
        relabelled = reorder(graph, "degree").graph
        expected = relabelled.get_original_ids()[compute_rabbit_order(relabelled)]
        jit.set_control(control)
        try:
            assert np.array_equal(compute_rabbit_boost_order(graph), expected)
        finally:
            jit.set_control("on")


def test_diagnostic_of_graph_without_edges():
    assert run_rabbit_boost(from_networkx(nx.empty_graph(3)))[1] == (0, 3)


def test_substages_are_timed_within_mapping_stage():
    graph = from_networkx(build_network(200))
    with record_substages() as substages:
        reorder(graph, "rabbit")
        assert not substages
        seconds = reorder(graph, "8:boost").seconds
    assert list(substages) == [
        "degree_sort",
        "relabelled_copy",
        "list_conversion",
        "list_copy",
        "own_timer",
        "modularity",
        "composition",
    ]
    assert min(substages.values()) > 0
    assert sum(substages.values()) <= seconds["mapping"]


@pytest.mark.parametrize(("name", "string"), [("rabbit", "8:csr"), ("rabbit_boost", "8:boost")])
def test_graphbrew_string_selects_rabbit_variant(name, string):
    assert parse_order(string).ordering is parse_order(name).ordering
    assert parse_order(name).graphbrew == string
