import networkx as nx
import numpy as np
import pytest

from reorderlab import jit
from reorderlab.errors import WrongAnswerError
from reorderlab.graph.build import from_edges
from reorderlab.kernels.kernel import Problem
from reorderlab.kernels.registry import KERNELS
from reorderlab.selector.rule import STUDY_KERNELS, apply_frozen_rule

TC = KERNELS["tc"]


def build_graph(graph):
    endpoints = np.array(graph.edges, np.int64).reshape(-1, 2).T
    return from_edges(*endpoints, len(graph))


@pytest.mark.parametrize(
    "graph",
    [
        nx.empty_graph(3),
        nx.complete_graph(12),
        nx.wheel_graph(400),
        nx.complete_bipartite_graph(5, 7),
        nx.powerlaw_cluster_graph(3000, 8, 0.5, seed=1),
    ],
)
@pytest.mark.parametrize("threads", [1, 3])
def test_tc_matches_networkx(graph, threads):
    with jit.using_threads(threads):
        triangles = TC.run(build_graph(graph), Problem())
        TC.check(build_graph(graph), Problem(), triangles)
    assert dict(enumerate(triangles)) == nx.triangles(graph)


def test_tc_checker_rejects_triangle_moved_to_other_vertex():
    graph = build_graph(nx.karate_club_graph())
    triangles = TC.run(graph, Problem())
    triangles[:2] += 1, -1
    with pytest.raises(WrongAnswerError):
        TC.check(graph, Problem(), triangles)


def test_frozen_rule_selects_rabbit_for_tc():
    features = {"vertices": 10**5, "avg_degree": 10, "degree_cv": 1, "property_wsr_llc": 0.1}
    assert apply_frozen_rule(kernel="pr", reuse=1, **features).order == "candidate"
    order, reason = apply_frozen_rule(kernel="tc", reuse=1, **features)
    assert order == "rabbit" and "unsupported" in reason and "tc" not in STUDY_KERNELS
