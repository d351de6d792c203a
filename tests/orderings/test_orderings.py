import hashlib
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from plain_candidate import compute_reference_order
from small_graphs import from_networkx, networks, shuffle_nodes

from reorderlab.graph.build import from_edges
from reorderlab.graph.locality import compute_mean_log2_gap
from reorderlab.graph.shuffle import compute_shuffled_ids, shuffle_graph
from reorderlab.jit import using_threads
from reorderlab.orderings.candidate.layout import build_layout
from reorderlab.orderings.candidate.options import FROZEN_OPTIONS
from reorderlab.orderings.candidate.ordering import compute_candidate_order, find_communities
from reorderlab.orderings.rabbit import (
    FLAG_BITS,
    build_merge_forest,
    compute_rabbit_order,
)
from reorderlab.orderings.registry import ORDERINGS
from reorderlab.orderings.reorder import reorder


@pytest.mark.parametrize("order", ORDERINGS)
def test_ordering_returns_permutation(shape, threads, order):
    assert np.array_equal(np.sort(ORDERINGS[order](shape)), np.arange(shape.vertices))


@given(networks())
def test_reorder_preserves_edges(team_size, network):
    graph = from_networkx(network)
    for order in ORDERINGS:
        reordered = reorder(graph, order).graph
        ids = reordered.get_original_ids()
        arcs = zip(np.repeat(ids, reordered.degrees()), ids[reordered.neighbors], strict=True)
        assert sorted(arcs) == sorted(network.to_directed().edges)


@pytest.mark.parametrize("order", ["rabbit", "rabbit_boost", "candidate"])
def test_shuffled_cliques_become_contiguous(order, threads):
    graph = shuffle_graph(from_networkx(nx.caveman_graph(400, 9)), 5)
    cliques = reorder(graph, order).graph.get_original_ids() // 9
    assert np.count_nonzero(np.diff(cliques)) == 399


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"window_size": 2, "batch_size": 7},
        {"max_gorder_size": 20, "sort_by_size": False},
        {"use_gorder": False, "max_sweeps": 5, "batch_size": 1},
        {"max_passes": 1, "window_size": 1000},
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_candidate_matches_reference_implementation(changes, seed):
    parts = nx.powerlaw_cluster_graph(300, 3, 0.6, seed), nx.gnm_random_graph(200, 230, seed)
    network, options = (
        shuffle_nodes(nx.disjoint_union(*parts), seed),
        replace(FROZEN_OPTIONS, **changes),
    )
    order = compute_candidate_order(from_networkx(network), options)
    assert order.tolist() == compute_reference_order(network, options)


@pytest.fixture(scope="module")
def mixed_graph():
    """Hubs, a lattice and isolated vertices, generated only from the study's shuffle.

    The candidate merges its communities in seven batches, and ends with thousands of small ones,
    one of 6,444 members and one of 19,916.
    """
    vertices = 60_000
    core, lattice = np.arange(30_000), np.arange(30_000, 59_000)
    samples = [compute_shuffled_ids(vertices, seed)[core].astype(np.int64) for seed in range(3)]
    hub_edges = [(core, (sample**3 // vertices**2) ** 2 // vertices // 2) for sample in samples]
    lattice_edges = [(lattice, lattice + step) for step in (1, 170)]
    sources, targets = map(np.concatenate, zip(*hub_edges, *lattice_edges, strict=True))
    return shuffle_graph(from_edges(sources, targets, vertices), 0)


def test_candidate_matches_graphbrew_hash(mixed_graph):
    """The hash is that of the `.lo` file from GraphBrew's converter, at e1e83bd on one thread."""
    assert mixed_graph.compute_content_hash().startswith("b6b166cca1e8e31c")
    with using_threads(1):
        order = compute_candidate_order(mixed_graph).astype("<i4")
    assert (
        hashlib.sha256(order).hexdigest()
        == "d47e3d50c499ee7deea25114cd18d5398b08c29f60139673e51e1276c288fed7"
    )


@pytest.mark.parametrize("max_gorder_size", [0, 5000])
def test_layout_is_independent_of_thread_count(mixed_graph, max_gorder_size):
    graph = mixed_graph
    partition, orders = find_communities(graph, FROZEN_OPTIONS), []
    for count in (1, 2, 16):
        with using_threads(count):
            orders.append(
                build_layout(
                    graph,
                    partition,
                    sort_by_size=True,
                    window_size=8,
                    max_gorder_size=max_gorder_size,
                )
            )
    assert np.array_equal(orders[0], orders[1])
    assert np.array_equal(orders[0], orders[2])


def test_rabbit_keeps_locality_when_oversubscribed():
    graph = from_networkx(shuffle_nodes(nx.barabasi_albert_graph(8000, 5, 0)))
    with using_threads(1):
        serial_gap = compute_mean_log2_gap(reorder(graph, "rabbit").graph)
    with using_threads(8):
        assert compute_mean_log2_gap(reorder(graph, "rabbit").graph) < 1.03 * serial_gap


@given(networks())
def test_rabbit_communities_are_connected_with_correct_degree_totals(team_size, network):
    graph = from_networkx(network)
    state = build_merge_forest(graph)[1].state
    roots = np.where(state < 0, ~state, np.arange(graph.vertices))
    while (roots[roots] != roots).any():
        roots = roots[roots]
    totals = np.bincount(roots, graph.degrees(), graph.vertices)
    assert np.array_equal(state[state >= 0] >> FLAG_BITS, totals[state >= 0])
    for root in np.unique(roots):
        assert nx.is_connected(network.subgraph(np.flatnonzero(roots == root)))


def test_rabbit_numbers_vertex_next_to_its_first_child():
    # 3 merges into 2 first, then that pair and 0 into 1's group; 4 to 9 only add to the total.
    network = nx.disjoint_union(nx.Graph([(0, 1), (1, 2), (2, 3)]), nx.complete_graph(6))
    assert compute_rabbit_order(from_networkx(network))[:4].tolist() == [2, 3, 1, 0]


def test_degree_orderings_match_numpy_sort(team_size):
    graph = from_networkx(nx.barabasi_albert_graph(3000, 2, 0))
    degrees = graph.degrees()
    assert np.array_equal(ORDERINGS["degree"](graph), np.argsort(-degrees, kind="stable"))
    bands = np.clip(np.ceil(np.log2(degrees / degrees.mean())) + 1, 0, 7)
    assert np.array_equal(ORDERINGS["dbg"](graph), np.argsort(-bands, kind="stable"))
    hub_ids, others = (np.flatnonzero(side) for side in (bands > 1, bands <= 1))
    assert ORDERINGS["hubcluster"](graph).tolist() == [*hub_ids, *others]
    assert ORDERINGS["hubsort"](graph).tolist() == [
        *sorted(hub_ids, key=lambda v: -degrees[v]),
        *others,
    ]


@given(networks())
def test_rcm_matches_reversed_bfs_by_ascending_degree(network):
    def sort_by_degree(vertices):
        return sorted(vertices, key=lambda vertex: (network.degree(vertex), vertex))

    expected = []
    for root in sort_by_degree(network):
        if root not in expected:
            expected += nx.bfs_tree(network, root, sort_neighbors=sort_by_degree)
    assert ORDERINGS["rcm"](from_networkx(network)).tolist() == expected[::-1]


@given(networks(max_vertices=80))
def test_gorder_appends_vertex_of_maximum_score(network):
    adjacent = nx.to_numpy_array(network)
    is_low_degree = adjacent.sum(axis=0) ** 2 <= len(network)
    scores = 2 * adjacent + adjacent[:, is_low_degree] @ adjacent[is_low_degree]
    order = ORDERINGS["gorder"](from_networkx(network))
    for step in range(1, len(order)):
        window_scores = scores[order[max(0, step - 5) : step]].sum(axis=0)
        assert window_scores[order[step]] == window_scores[order[step:]].max()
