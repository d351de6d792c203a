from functools import partial

import networkx as nx
import pytest
import suite
from small_graphs import from_networkx
from suite import find_hub, measure_interleaved, summarize_ratios

from reorderlab.evidence.sizes import get_size_class


@pytest.mark.parametrize(("first_index", "expected"), [(0, "abcbcacababc"), (5, "cababcbcacab")])
def test_measure_interleaved_rotates_first_contestant(first_index, expected):
    calls = []

    def record_call(name):
        calls.append(name)
        return len(calls) - 1

    results = measure_interleaved({n: partial(record_call, n) for n in "abc"}, 4, first_index)
    assert "".join(calls) == expected
    assert results == {n: [i for i, call in enumerate(expected) if call == n] for n in "abc"}


def test_summarize_ratios_pairs_values_by_round():
    assert summarize_ratios([2, 30, 400], [1, 3, 100]) == (4, 2, 10)


def test_find_hub_ignores_higher_degree_in_smaller_component():
    network = nx.disjoint_union(nx.star_graph(6), nx.path_graph(12))
    network.add_edge(10, 15)
    assert find_hub(from_networkx(network)) == 10


@pytest.mark.parametrize("names", [suite.LARGE_TUNING_GRAPHS, suite.LARGE_HELD_OUT_GRAPHS])
def test_large_graph_sets_have_every_kind_at_large_size(names):
    specs = [suite.GENERATED[name] for name in names]
    assert {spec[0] for spec in specs} == {"social", "web", "kronecker", "geometric"}
    for _, vertices, degree, *_ in specs:
        assert 10**6 <= vertices <= 16 * 10**6
        # Duplicate edges merge, so the nominal arc count needs a margin.
        assert get_size_class(0.8 * vertices * degree) == "large"
