from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph
from small_graphs import from_networkx, networks, shuffle_nodes, to_scipy

from reorderlab import jit
from reorderlab.errors import InputError
from reorderlab.graph.build import from_edges
from reorderlab.graph.relocate import relocate_graph
from reorderlab.graph.shuffle import attach_hash_weights
from reorderlab.kernels import sssp
from reorderlab.kernels.kernel import Problem
from reorderlab.kernels.pr import compute_pagerank
from reorderlab.kernels.registry import KERNELS
from reorderlab.measure.run import run_kernel
from reorderlab.orderings.registry import ORDERINGS
from reorderlab.orderings.reorder import reorder
from reorderlab.runtime import pool
from reorderlab.selector.rule import STUDY_KERNELS


def compute_jacobi_scores(matrix, iterations):
    n = matrix.shape[0]
    scores, degrees = np.full(n, 1 / n), np.maximum(1, matrix.sum(axis=1))
    for _ in range(iterations):
        scores = 0.15 / n + 0.85 * matrix @ (scores / degrees)
    return scores


def compute_networkx_betweenness(network, source):
    scores = nx.betweenness_centrality_subset(network, [source], list(network))
    scores = np.array([scores[vertex] for vertex in range(len(network))])
    return scores / (scores.max() or 1)


def assert_kernels_correct(original, order, source):
    """Compare each kernel's result under `order` with SciPy's or NetworkX's on `original`."""
    weighted, pattern = attach_hash_weights(original), to_scipy(original)
    network = nx.from_scipy_sparse_array(pattern, create_using=nx.DiGraph)
    graph = reorder(weighted, order, needs_sorted_rows=False).graph
    assert graph.rows_sorted == (order != "sweep")

    def compute_values(kernel):
        return run_kernel(graph, kernel, source=source).values

    ranks = list(nx.pagerank(network, tol=1e-9 / len(network), max_iter=500).values())
    for kernel in ("pr", "pr_spmv"):
        scores = compute_values(kernel)
        assert np.abs(scores - ranks).sum() < 1e-6
        assert scores.sum() == pytest.approx(1, abs=1e-12)
    count, components = csgraph.connected_components(pattern)
    for kernel in ("cc", "cc_sv"):
        labels = compute_values(kernel)
        assert len(set(labels)) == count
        assert np.array_equal(components[labels], components)
    depths, parents = csgraph.dijkstra(pattern, indices=source), compute_values("bfs")
    assert np.array_equal(parents >= 0, np.isfinite(depths))
    inner = np.flatnonzero((parents >= 0) & (depths > 0))
    assert np.array_equal(depths[parents[inner]], depths[inner] - 1)
    distances = csgraph.dijkstra(to_scipy(weighted), indices=source)
    assert np.array_equal(compute_values("sssp"), np.nan_to_num(distances, posinf=-1))
    expected = compute_networkx_betweenness(network, source)
    assert np.abs(compute_values("bc") - expected).max() < 1e-5


def test_kernels_match_oracles_on_edge_case_shapes(shape, threads):
    if shape.vertices:
        assert_kernels_correct(shape, "original", int(shape.degrees().argmax()))
    else:
        assert [len(run_kernel(shape, k).values) for k in ("pr", "cc", "cc_sv")] == [0, 0, 0]
        with pytest.raises(InputError, match="no vertices"):
            run_kernel(shape, "bfs")


@pytest.mark.parametrize("directed", [False, True])
@given(st.sampled_from(list(ORDERINGS)), st.data())
def test_kernels_match_oracles_on_random_graphs_under_every_ordering(
    team_size, directed, order, data
):
    network = data.draw(networks(directed=directed))
    assert_kernels_correct(
        from_networkx(network), order, data.draw(st.integers(0, len(network) - 1))
    )


def test_kernels_handle_directed_graph_with_sinks_and_sources(threads):
    """The graph is large enough for BFS to pull, and to fill a thread's frontier buffer."""
    rng = np.random.default_rng(0)
    endpoints = rng.integers(0, 16000, 90000), rng.integers(2000, 20000, 90000)
    network = nx.empty_graph(20000, nx.DiGraph)
    network.add_edges_from((a, b) for a, b in np.transpose(endpoints).tolist() if a != b)
    assert_kernels_correct(from_networkx(network), "original", 0)


def test_searches_handle_alternating_serial_and_parallel_levels(team_size, monkeypatch):
    """Cliques joined by paths make the levels alternate between parallel and serial."""
    monkeypatch.setattr(pool, "WORK_PER_THREAD", 64)
    network = nx.disjoint_union_all([nx.lollipop_graph(12, 9)] * 20)
    network.add_edges_from((first - 1, first) for first in range(21, len(network), 21))
    assert_kernels_correct(from_networkx(shuffle_nodes(network)), "original", 0)


def test_kernels_handle_more_threads_than_cores():
    with jit.using_threads(6):
        assert_kernels_correct(from_networkx(nx.barabasi_albert_graph(50000, 2, 0)), "rabbit", 0)


def test_kernels_handle_unsorted_rows(shape, threads):
    if shape.vertices:
        assert_kernels_correct(shape, "sweep", int(shape.degrees().argmax()))


@pytest.mark.parametrize("order", ["rabbit", "candidate", "sweep"])
def test_interpreter_matches_compiled_code(order):
    graph = from_networkx(shuffle_nodes(nx.powerlaw_cluster_graph(200, 3, 0.5, 0)))
    compiled = ORDERINGS[order](graph)
    jit.set_control("pause")
    try:
        assert np.array_equal(ORDERINGS[order](graph), compiled)
        assert_kernels_correct(graph, order, 0)
    finally:
        jit.set_control("on")


def test_timed_pagerank_runs_exactly_twenty_iterations(team_size):
    graph = from_networkx(nx.star_graph(30))
    scores = KERNELS["pr_spmv"].run(graph, Problem())
    assert scores == pytest.approx(compute_jacobi_scores(to_scipy(graph), 20), rel=1e-5)
    assert scores != pytest.approx(compute_jacobi_scores(to_scipy(graph), 19), rel=1e-3)


def test_pagerank_replicas_receive_every_update(team_size):
    graph = from_networkx(nx.complete_bipartite_graph(9, 200))
    scores = KERNELS["pr_spmv"].run(graph, Problem())
    assert scores == pytest.approx(compute_jacobi_scores(to_scipy(graph), 20), rel=1e-5)
    KERNELS["pr"].check(graph, Problem(), KERNELS["pr"].run(graph, Problem()))


def test_pagerank_converges_when_over_relaxation_diverges():
    backward_cycle = nx.cycle_graph(7, nx.DiGraph).reverse()
    backward_cycle.add_edge(7, 0)
    assert_kernels_correct(from_networkx(backward_cycle), "original", 0)


def test_in_place_pagerank_reads_latest_scores():
    scores = compute_pagerank(
        from_networkx(nx.path_graph(3)), in_place=True, iterations=1, tolerance=0
    )
    first = 0.05 + 0.85 / 6
    middle = 0.05 + 0.85 * (first + 1 / 3)
    assert scores == pytest.approx([first, middle, 0.05 + 0.85 * middle / 2])


@pytest.mark.parametrize("delta", [None, 1e-9, 0.3, 1e30])
@pytest.mark.parametrize(
    ("dtype", "weights"),
    [(np.int32, [0, 1, 2**31 - 1]), (np.int32, [0]), (np.float64, [0, 1e-7, 0.37, 1e9])],
)
def test_sssp_matches_dijkstra_with_extreme_weights(dtype, weights, delta):
    network, rng = nx.gnm_random_graph(300, 500, 0), np.random.default_rng(0)
    nx.set_edge_attributes(
        network, {e: rng.choice(weights).item() for e in network.edges}, "weight"
    )
    distances = run_kernel(from_networkx(network, dtype), "sssp", source=0, delta=delta).values
    reached = {v: d for v, d in enumerate(distances.tolist()) if 0 <= d < np.inf}
    assert reached == nx.single_source_dijkstra_path_length(network, 0)


@pytest.mark.parametrize("weight", [1e308, 2**62])
def test_sssp_rejects_overflowing_distances(weight):
    graph = from_networkx(nx.path_graph(4))
    with pytest.raises(InputError, match="overflow"):
        run_kernel(replace(graph, weights=np.full(6, weight)), "sssp", source=0)


@pytest.mark.parametrize(("huge", "unit"), [(2**31 - 1, 1), (2**63 - 1, 1), (1.7e308, 1e307)])
def test_sssp_does_not_overflow_on_unused_huge_weight(huge, unit):
    graph = from_edges([0, 1, 2, 0, 4], [1, 2, 3, 3, 5], 6, np.array([unit] * 3 + [huge] * 2))
    distances = run_kernel(graph, "sssp", source=0).values
    assert distances[:4].tolist() == [0, unit, 2 * unit, 3 * unit]
    assert distances.dtype == graph.weights.dtype


def test_choose_delta_ignores_single_huge_weight():
    graph = attach_hash_weights(from_networkx(nx.cycle_graph(3000)))
    weights = graph.weights.astype(np.int32)
    weights[[0, 2]] = 10**9
    assert sssp.choose_delta(replace(graph, weights=weights)) == sssp.choose_delta(graph)


@pytest.mark.parametrize("seed", range(3))
def test_sssp_matches_dijkstra_with_weights_of_every_magnitude(seed, team_size):
    network, rng = nx.gnm_random_graph(300, 900, seed, True), np.random.default_rng(seed)
    for arc in network.edges:
        network.edges[arc]["weight"] = int(2 ** rng.uniform(-3, 31))
    distances = run_kernel(from_networkx(network, np.int32), "sssp", source=0, delta=1).values
    reached = {v: d for v, d in enumerate(distances.tolist()) if d >= 0}
    assert reached == nx.single_source_dijkstra_path_length(network, 0)


def test_sssp_restarts_when_block_pool_is_exhausted():
    graph = attach_hash_weights(from_networkx(nx.star_graph(30000)))
    distances = sssp._compute_distances(graph, Problem(0, 256), np.int32, capacity=0)
    assert np.array_equal(distances[1:], graph.weights[:30000])


def test_bc_matches_networkx_on_grid():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(50, 50))
    scores = run_kernel(from_networkx(grid), "bc", source=0).values
    assert scores == pytest.approx(compute_networkx_betweenness(grid, 0), abs=1e-5)


def build_layered_network(depth):
    """Return vertex 0 followed by `depth` layers of four, each fully connected to the next."""
    network = nx.star_graph(4)
    for first in range(1, 4 * depth - 3, 4):
        network.add_edges_from((first + a, first + 4 + b) for a in range(4) for b in range(4))
    return network


def test_bc_rescales_path_counts_beyond_float64():
    scores = run_kernel(from_networkx(build_layered_network(2000)), "bc", source=0).values
    assert scores[1:] == pytest.approx(np.repeat(np.arange(1999, -1, -1), 4) / 1999, abs=1e-5)


def test_bc_rejects_path_counts_wider_than_float64_range():
    network = build_layered_network(1200)
    nx.add_path(network, [0, *range(len(network), len(network) + 1200)])
    with pytest.raises(InputError, match="path counts"):
        run_kernel(from_networkx(network), "bc", source=0)


@pytest.mark.parametrize("seed", range(3))
def test_kernels_handle_unsorted_rows_across_many_chunks(seed, threads):
    """The graph is sparse, so most edges are bridges, and skipping one changes the result."""
    graph = from_networkx(nx.gnm_random_graph(12000, 12000, seed))
    mapping = reorder(graph, "random").mapping
    unsorted = relocate_graph(attach_hash_weights(graph), mapping, sort_rows=False)
    count, _ = csgraph.connected_components(to_scipy(graph))
    assert len(set(run_kernel(unsorted, "cc").values)) == count
    for kernel in STUDY_KERNELS:
        run_kernel(unsorted, kernel, source=int(graph.degrees().argmax()))
