from collections import OrderedDict
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_graphs import from_networkx, networks

from reorderlab.graph.build import from_edges
from reorderlab.graph.locality import compute_bandwidth, compute_bits_per_edge, simulate_miss_rate
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph


def count_lru_misses(addresses, lines):
    cache, misses = OrderedDict(), 0
    for line in (address // 64 for address in addresses):
        misses += line not in cache
        cache[line] = None
        cache.move_to_end(line)
        if len(cache) > lines:
            cache.popitem(last=False)
    return misses


@given(vertices=st.integers(2, 400), lines=st.integers(1, 60), seed=st.integers(0, 99))
def test_miss_rate_matches_reference_lru_cache(vertices, lines, seed):
    graph = from_edges(*np.random.default_rng(seed).integers(vertices, size=(2, 600)), vertices)
    misses = count_lru_misses((8 * graph.neighbors).tolist(), lines)
    assert simulate_miss_rate(graph, 64 * lines) == misses / graph.arcs


def encode_rows(network):
    """Return the gamma-coded gaps of `network` as a string of bits."""
    gaps = []
    for vertex in network:
        row = sorted(network[vertex])
        gaps += [2 * (v - vertex) if v > vertex else 2 * (vertex - v) - 1 for v in row[:1]]
        gaps += [b - a for a, b in pairwise(row)]
    return "".join("0" * (gap.bit_length() - 1) + f"{gap:b}" for gap in gaps)


@pytest.mark.parametrize("sort_rows", [True, False])
@given(st.booleans(), st.data())
def test_bandwidth_and_bits_match_reference_encoder(team_size, sort_rows, directed, data):
    network = data.draw(networks(directed=directed))
    mapping = Mapping.from_old_of_new(data.draw(st.permutations(range(len(network)))))
    graph = relocate_graph(from_networkx(network), mapping, sort_rows)
    network = nx.relabel_nodes(network, dict(enumerate(mapping.new_of_old.tolist())))
    assert compute_bandwidth(graph) == max((abs(u - v) for u, v in network.edges), default=0)
    assert compute_bits_per_edge(graph) == len(encode_rows(network)) / max(1, graph.arcs)


@pytest.mark.parametrize(("target", "bits"), [(1, 2), (2**20 - 1, 41), (2**20, 42)])
def test_single_edge_has_expected_bandwidth_and_bits(target, bits):
    graph = from_edges([0], [target], target + 1)
    assert (compute_bandwidth(graph), compute_bits_per_edge(graph)) == (target, bits)


def test_empty_graph_has_zero_bandwidth_and_bits():
    graph = from_edges([], [], 0)
    assert (compute_bandwidth(graph), compute_bits_per_edge(graph)) == (0, 0)
