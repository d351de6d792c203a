"""The loops that prefetch each operand, which only a large graph without locality reaches."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from reorderlab import jit
from reorderlab.graph.generators import generate
from reorderlab.graph.locality import compute_mean_log2_gap
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.kernels import replicas
from reorderlab.kernels.kernel import Problem
from reorderlab.kernels.registry import KERNELS
from reorderlab.orderings.reorder import reorder
from reorderlab.orderings.sweep import compute_sweep_order
from reorderlab.runtime.loops import NEAR_ENTRY_COUNT, has_scattered_operands

VERTEX_COUNT = 4 * NEAR_ENTRY_COUNT


@pytest.fixture(scope="module")
def ordered():
    return generate("road", VERTEX_COUNT, 3.6)


@pytest.fixture(scope="module")
def shuffled(ordered):
    return shuffle_graph(ordered, 0)


@pytest.fixture(scope="module")
def matrix(shuffled):
    return sp.csr_array((np.ones(shuffled.arcs), shuffled.neighbors, shuffled.offsets))


def test_only_shuffled_graph_is_scattered(ordered, shuffled):
    operands = np.empty(VERTEX_COUNT, np.int32)
    assert has_scattered_operands(shuffled.neighbors, 0, shuffled.arcs, operands)
    assert not has_scattered_operands(ordered.neighbors, 0, ordered.arcs, operands)
    assert not has_scattered_operands(shuffled.neighbors, shuffled.arcs, shuffled.arcs, operands)


def test_mxv_matches_scipy(matrix, threads):
    x = np.random.default_rng(0).random(VERTEX_COUNT)
    np.testing.assert_allclose(jit.mxv(matrix, x), matrix @ x)


@pytest.mark.parametrize("kernel", ["cc", "cc_sv"])
def test_components_match_scipy(shuffled, matrix, kernel, threads):
    count, expected = connected_components(matrix, directed=False)
    labels = KERNELS[kernel].run(shuffled, Problem())
    assert len(np.unique(labels)) == count
    np.testing.assert_array_equal(expected[labels], expected)


def test_pr_spmv_matches_power_iteration(shuffled, matrix, threads):
    expected, degrees = np.full(VERTEX_COUNT, 1 / VERTEX_COUNT), shuffled.degrees().clip(1)
    for _ in range(20):
        expected = 0.15 / VERTEX_COUNT + 0.85 * (matrix @ (expected / degrees))
    np.testing.assert_allclose(KERNELS["pr_spmv"].run(shuffled, Problem()), expected, rtol=1e-4)


def test_vertex_state_beyond_cache_has_one_replica(monkeypatch):
    graph = generate("geometric", 5000, 20)
    monkeypatch.setattr(replicas, "_get_max_replica_bytes", lambda: 4 * 5000)
    with jit.using_threads(2):
        assert len(replicas.allocate_replicas(graph, 5000, np.float32)) == 2
        assert len(replicas.allocate_replicas(graph, 5000, np.float64)) == 1


def test_sweep_that_stops_early_lists_each_vertex_once(threads):
    graph = shuffle_graph(generate("social", 60_000, 20), 0)
    np.testing.assert_array_equal(np.sort(compute_sweep_order(graph)), np.arange(graph.vertices))


def test_sweep_keeps_searching_while_its_queue_is_short(shuffled):
    with jit.using_threads(1):
        swept = reorder(shuffled, "sweep").graph
    assert compute_mean_log2_gap(swept) < 0.65 * compute_mean_log2_gap(shuffled)
