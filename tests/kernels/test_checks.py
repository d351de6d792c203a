"""The kernels' checkers reject wrong results."""

from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from small_graphs import from_networkx, networks

from reorderlab.errors import WrongAnswerError
from reorderlab.graph.build import from_edges
from reorderlab.graph.shuffle import attach_hash_weights, shuffle_graph
from reorderlab.kernels.kernel import Problem
from reorderlab.kernels.pr import compute_pagerank
from reorderlab.kernels.registry import KERNELS
from reorderlab.measure.run import KernelRunner, run_kernel
from reorderlab.measure.validation import ResultValidator
from reorderlab.selector.rule import STUDY_KERNELS


def is_accepted(name, graph, result):
    try:
        KERNELS[name].check(graph, Problem(), result)
    except WrongAnswerError:
        return False
    return True


@pytest.mark.parametrize("name", STUDY_KERNELS)
def test_checker_rejects_any_single_wrong_entry(name, team_size):
    graph = attach_hash_weights(from_networkx(nx.path_graph(12)))
    result = KERNELS[name].run(graph, Problem())
    assert is_accepted(name, graph, result)
    for error in np.eye(12, dtype=result.dtype):
        assert not is_accepted(name, graph, result + error)


@pytest.mark.parametrize("name", ["bfs", "sssp", "bc", "pr"])
def test_checker_rejects_result_that_ignores_direction(name):
    ring = nx.cycle_graph(9, nx.DiGraph)
    ring.add_edges_from([(0, 4), (0, 6)])
    result = KERNELS[name].run(from_networkx(ring.to_undirected()), Problem())
    assert not is_accepted(name, from_networkx(ring), result)


@given(networks(max_vertices=9, directed=True))
def test_bfs_checker_accepts_exactly_breadth_first_trees(network):
    graph, depths = from_networkx(network), nx.single_source_shortest_path_length(network, 0)
    correct = KERNELS["bfs"].run(graph, Problem())
    for vertex in range(1, len(network)):
        for parent in range(-2, len(network) + 1):
            parents = correct.copy()
            parents[vertex] = parent
            is_valid = (parent, vertex) in network.edges and depths.get(
                parent, -9
            ) + 1 == depths.get(vertex)
            assert is_accepted("bfs", graph, parents) == (is_valid or parent == correct[vertex])


@given(networks(max_vertices=9))
def test_cc_checker_accepts_exactly_the_components(network):
    graph = from_networkx(network)
    correct = KERNELS["cc"].run(graph, Problem())
    for a, b in pairwise(correct):
        assert is_accepted("cc", graph, np.where(correct == a, b, correct)) == (a == b)
    for vertex in network:
        split = correct.copy()
        split[vertex] = vertex
        assert is_accepted("cc", graph, split) == (correct[vertex] == vertex)


def test_sssp_checker_rejects_distances_tight_only_on_zero_weight_cycle():
    graph = from_edges([0, 1], [1, 2], 3, [5, 0])
    assert is_accepted("sssp", graph, np.int32([0, 5, 5]))
    assert not is_accepted("sssp", graph, np.int32([0, 3, 3]))


def reset_last_scores(graph, scores):
    scores[-5:] = 1 / len(scores)
    return scores


WRONG_PAGERANKS = {
    "one iteration": lambda graph, _: compute_pagerank(
        graph, in_place=True, iterations=1, tolerance=0
    ),
    "other damping": lambda graph, _: compute_pagerank(
        graph, in_place=True, iterations=20, tolerance=0, damping=0.7
    ),
    "other order": lambda _, scores: scores[::-1].copy(),
    "five vertices skipped": reset_last_scores,
    "not a number": lambda _, scores: scores * np.float32("nan"),
}


@pytest.mark.parametrize("fault", WRONG_PAGERANKS)
@pytest.mark.parametrize("name", ["pr", "pr_spmv"])
def test_trial_rejects_wrong_pagerank_after_correct_one(name, fault, monkeypatch):
    graph, correct = from_networkx(nx.barabasi_albert_graph(2000, 2, 0)), KERNELS[name]
    runner = KernelRunner(graph, 1, ResultValidator())
    runner.run_trial(name, 0)
    wrong = WRONG_PAGERANKS[fault](graph, correct.run(graph, Problem()))
    monkeypatch.setitem(KERNELS, name, replace(correct, run=lambda *_: wrong))
    with pytest.raises(WrongAnswerError, match=name):
        runner.run_trial(name, 0)


def test_pagerank_checker_rejects_error_above_stated_bound():
    graph = from_networkx(nx.path_graph(5, nx.DiGraph))
    scores = run_kernel(graph, "pr").values
    with pytest.raises(WrongAnswerError, match="residual"):
        KERNELS["pr"].postprocess.check(graph, scores + np.array([6e-7, 0, 0, -6e-7, 0]))


def test_validator_rejects_correct_result_of_different_graph():
    validator, graph = ResultValidator(), from_networkx(nx.path_graph(9))
    KernelRunner(graph, 1, validator).run_trial("bfs", 0)
    KernelRunner(shuffle_graph(graph, 1), 1, validator).run_trial("bfs", 0)
    with pytest.raises(WrongAnswerError, match="differs"):
        KernelRunner(from_networkx(nx.cycle_graph(9)), 1, validator).run_trial("bfs", 0)


def test_run_kernel_skips_checker_when_check_is_false(monkeypatch):
    graph = from_networkx(nx.path_graph(3))
    monkeypatch.setitem(KERNELS, "cc", replace(KERNELS["cc"], run=lambda *_: np.int32([0, 1, 2])))
    assert run_kernel(graph, "cc", check=False).values.tolist() == [0, 1, 2]
    with pytest.raises(WrongAnswerError):
        run_kernel(graph, "cc")
