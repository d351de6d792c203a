"""Recursive graph bisection, against costs that are computed from their definitions."""

import networkx as nx
import numpy as np
import pytest
from small_graphs import from_networkx

from reorderlab import jit
from reorderlab.graph.generators import generate
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.orderings import bisection
from reorderlab.orderings.registry import ORDERINGS
from reorderlab.runtime.pool import using_threads


def list_gaps(graph, order):
    """Return the gaps of all rows in `order`. A row's first is its distance from the diagonal."""
    new_ids, gaps = np.argsort(order), []
    for vertex, row in enumerate(np.split(graph.neighbors, graph.offsets[1:-1])):
        gaps.append(np.abs(np.diff(np.sort(new_ids[row]), prepend=new_ids[vertex])))
    return np.concatenate(gaps)


def compute_log_gap_cost(graph, order):
    return np.log2(list_gaps(graph, order)).sum()


def make_identity(graph):
    return np.arange(graph.vertices, dtype=np.int32)


def test_refinement_separates_interleaved_cliques():
    graph = shuffle_graph(from_networkx(nx.caveman_graph(2, 50)), 1)
    cliques = graph.get_original_ids()[bisection.refine_order(graph, make_identity(graph))] // 50
    assert np.count_nonzero(np.diff(cliques)) == 1


@pytest.mark.parametrize("kind", ["geometric", "social", "web", "kronecker"])
def test_bisection_has_lower_log_gap_cost_than_other_orderings(kind):
    graph = shuffle_graph(generate(kind, 2048, 12, 0), 0)
    with using_threads(1):
        cost = compute_log_gap_cost(graph, bisection.compute_bisection_order(graph))
        for name in "rabbit", "candidate", "gorder", "rcm":
            assert cost < compute_log_gap_cost(graph, ORDERINGS[name](graph)), name


def test_refinement_is_identical_for_all_thread_counts():
    graph, orders = shuffle_graph(generate("social", 3001, 12, 0), 0), []
    for thread_count in 1, 2, 7:
        with using_threads(thread_count):
            orders.append(bisection.refine_order(graph, make_identity(graph)).tolist())
    assert orders[0] == orders[1] == orders[2]
    assert sorted(orders[0]) == list(range(graph.vertices))


@pytest.mark.parametrize(
    "build_network", [nx.empty_graph, nx.complete_graph, nx.star_graph, nx.path_graph]
)
def test_refinement_returns_permutation_when_scores_tie(build_network):
    for size in range(1, 40):
        graph = from_networkx(build_network(size))
        order = bisection.refine_order(graph, make_identity(graph))
        assert sorted(order) == list(range(graph.vertices))


def test_quickselect_matches_sort():
    rng = np.random.default_rng(0)
    for _ in range(200):
        values = rng.integers(-4, 5, rng.integers(3, 30)).astype(np.float32)
        target = rng.integers(1, len(values) - 1)
        expected = np.sort(values[1:-1])[target - 1]
        assert bisection._select_value(values, 1, len(values) - 1, target) == expected


@pytest.mark.parametrize("seed", range(3))
def test_reversal_costs_match_recomputed_costs(seed):
    def compute_cost(order):
        return sum(map(bisection._estimate_gap_cost, list_gaps(graph, order)))

    graph, sizes = from_networkx(nx.gnm_random_graph(40, 90, seed)), np.array([7, 1, 12, 2, 18])
    ends, changes = np.cumsum(sizes), np.zeros((1, len(sizes)), np.int64)
    range_ids = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    bisection._sum_reversal_costs(1, graph.out_rows, range_ids, 2 * ends - sizes - 1, changes)
    for first, last, change in zip(ends - sizes, ends, changes[0], strict=True):
        order = make_identity(graph)
        order[first:last] = order[first:last][::-1]
        assert change == compute_cost(order) - compute_cost(make_identity(graph))


def test_generic_kernel_matches_compiled_code():
    graph = shuffle_graph(from_networkx(nx.powerlaw_cluster_graph(70, 3, 0.6, 0)), 1)
    expected = bisection.refine_order(graph, make_identity(graph))
    jit.set_control("pause")
    try:
        assert np.array_equal(bisection.refine_order(graph, make_identity(graph)), expected)
    finally:
        jit.set_control("on")
