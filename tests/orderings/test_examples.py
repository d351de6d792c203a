from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from small_graphs import from_networkx

from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.orderings.reorder import reorder

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(params=[("metis", "pymetis"), ("leiden", "igraph")], ids=lambda pair: pair[0])
def example(request):
    name, package = request.param
    pytest.importorskip(package)
    return f"{EXAMPLES / name}.py:{name}"


def test_example_keeps_clique_members_close(example):
    graph = shuffle_graph(from_networkx(nx.caveman_graph(1024, 8)), 0)
    result = reorder(graph, example)
    positions = np.argsort(result.graph.get_original_ids()).reshape(-1, 8)
    assert np.mean(np.ptp(positions, axis=1) < 2100) > 0.99
    assert result.seconds["mapping"] > 0


@pytest.mark.parametrize("vertices", [1, 5000])
def test_example_returns_permutation_for_edgeless_graph(example, vertices):
    order = reorder(from_networkx(nx.empty_graph(vertices)), example).graph.get_original_ids()
    assert sorted(order) == list(range(vertices))
