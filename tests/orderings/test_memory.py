"""Rabbit's buffers are compacted and grown correctly, and bound the orderings' address space."""

import resource
from collections import Counter
from contextlib import contextmanager

import networkx as nx
import numpy as np
import psutil
import pytest
from small_graphs import from_networkx

from reorderlab import jit
from reorderlab.graph.build import from_edges
from reorderlab.graph.generators import generate
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.jit import using_threads
from reorderlab.orderings import rabbit
from reorderlab.orderings.rabbit import (
    FINAL,
    HEADER_WORDS,
    LENGTH,
    NEWEST_LIST,
    NO_LIST,
    OLDER_LIST,
    SIZE,
    USED_WORDS,
    build_merge_forest,
)
from reorderlab.orderings.registry import ORDERINGS
from reorderlab.orderings.weight_accumulator import Accumulator, get_target, get_weight, pack_edge


def generate_uniform_graph(vertex_count, degree):
    """Without communities, Rabbit stores each arc about four times: its worst known case."""
    endpoints = np.random.default_rng(0).integers(
        vertex_count, size=(2, vertex_count * degree // 2)
    )
    return from_edges(*endpoints, vertex_count)


@pytest.fixture(scope="module")
def large_graph():
    return generate_uniform_graph(100_000, 32)


@contextmanager
def limit_address_space(extra_bytes):
    limits = resource.getrlimit(resource.RLIMIT_AS)
    soft_limit = psutil.Process().memory_info().vms + extra_bytes
    resource.setrlimit(resource.RLIMIT_AS, (soft_limit, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.mark.parametrize("order", ["rabbit", "candidate"])
@pytest.mark.parametrize("thread_count", [2, 8])
def test_ordering_fits_documented_address_space(large_graph, order, thread_count):
    with using_threads(thread_count):
        ORDERINGS[order](large_graph)  # Loads the code and starts the threads.
        with limit_address_space(
            14 * large_graph.arcs + (60 + 40 * thread_count) * large_graph.vertices
        ):
            result = ORDERINGS[order](large_graph)
    assert np.array_equal(np.sort(result), np.arange(large_graph.vertices))


def test_rabbit_raises_memory_error_when_address_space_is_exhausted(large_graph):
    with limit_address_space(4 * large_graph.arcs), pytest.raises(MemoryError):
        build_merge_forest(large_graph)


def find_roots(forest):
    roots = np.where(forest.state < 0, ~forest.state, np.arange(len(forest.state)))
    while (roots[roots] != roots).any():
        roots = roots[roots]
    return roots


def compute_modularity(graph, forest):
    roots, degrees = find_roots(forest), graph.degrees()
    internal_fraction = np.mean(np.repeat(roots, degrees) == roots[graph.neighbors])
    return internal_fraction - np.square(np.bincount(roots, degrees) / graph.arcs).sum()


def assert_lists_match_graph(graph, forest, unvisited):
    """Check that each root's row and lists sum to its community's edges to the others."""
    roots = find_roots(forest)
    sources = np.repeat(np.arange(graph.vertices), graph.degrees())
    is_listed = np.isin(roots[sources], unvisited) & (roots[sources] != sources)
    pairs = np.column_stack([roots[sources], roots[graph.neighbors]])[is_listed]
    expected = Counter(map(tuple, pairs[pairs[:, 0] != pairs[:, 1]].tolist()))
    actual, words, roots = Counter(), forest.edge_lists.tolist(), roots.tolist()
    for root in unvisited.tolist():
        header = forest.tree[root, NEWEST_LIST]
        while header != NO_LIST:
            first = header + HEADER_WORDS
            for edge in words[first : first + words[header + LENGTH]]:
                if roots[get_target(edge)] != root:
                    actual[root, roots[get_target(edge)]] += get_weight(edge)
            header = words[header + OLDER_LIST]
    assert actual == expected


@pytest.mark.parametrize("words_per_arc", [0, rabbit.ARENA_WORDS_PER_ARC])
def test_rabbit_keeps_every_edge_across_overflows(words_per_arc, threads, monkeypatch):
    graph, compact_arena, live_counts = generate_uniform_graph(4000, 16), rabbit._compact_arena, []

    def compact_and_check(threads, forest, unvisited):
        live_counts.append(compact_arena(threads, forest, unvisited))
        assert_lists_match_graph(graph, forest, unvisited)
        return live_counts[-1]

    monkeypatch.setattr(rabbit, "_compact_arena", compact_and_check)
    monkeypatch.setattr(rabbit, "ARENA_WORDS_PER_ARC", words_per_arc)
    monkeypatch.setattr(rabbit, "BUFFER_WORDS_PER_ARC", 0)
    monkeypatch.setattr(rabbit, "MIN_BUFFER_WORDS", 1)
    forest = build_merge_forest(graph)[1]
    assert live_counts
    assert (forest.state[forest.state >= 0] & FINAL).all()
    assert forest.tree[forest.state >= 0, SIZE].sum() == graph.vertices


def test_rabbit_keeps_modularity_with_small_buffers(threads, monkeypatch):
    graph = shuffle_graph(generate("web", 40_000, 10), 0)
    expected = compute_modularity(graph, build_merge_forest(graph)[1])
    for name in "ARENA_WORDS_PER_ARC", "BUFFER_WORDS_PER_ARC", "MIN_BUFFER_WORDS":
        monkeypatch.setattr(rabbit, name, 0)
    actual = compute_modularity(graph, build_merge_forest(graph)[1])
    assert actual == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("order", ["rabbit", "candidate"])
def test_buffers_hold_hub_degree_and_dense_block(order, monkeypatch):
    """The interpreter checks bounds. The hub has more neighbours than there are communities."""
    network = nx.disjoint_union(nx.complete_graph(260), nx.caveman_graph(12, 8))
    network.add_edges_from((len(network) - 1, vertex) for vertex in range(260, len(network) - 1))
    graph = from_networkx(network)
    monkeypatch.setattr(rabbit, "MIN_BUFFER_WORDS", 0)
    with using_threads(1):
        expected = ORDERINGS[order](graph)
    jit.set_control("pause")
    try:
        assert np.array_equal(ORDERINGS[order](graph), expected)
    finally:
        jit.set_control("on")


def test_combine_edges_sums_weights_by_root():
    state = np.array([0, ~0, ~1, 0])  # 2 merged into 1, and 1 into 0.
    edges = np.array([pack_edge(*edge) for edge in [(2, 5), (3, 1), (0, 2), (1, 1), (3, 3)]])
    accumulator = Accumulator(np.zeros(8, np.int64), np.zeros(8, np.int32), 3, 1 << 29)
    count = rabbit._combine_edges(state, edges, accumulator, np.zeros(8, np.int64))
    assert edges[:count].tolist() == [pack_edge(0, 8), pack_edge(3, 4)]


@pytest.mark.parametrize(
    "steps", [[1], [1, 300], [1, 45, 2025], range(1, 9)], ids=["path", "grid", "cube", "band"]
)
def test_rabbit_stores_few_edges_on_unshuffled_lattice(steps, threads, monkeypatch):
    # Without compaction, USED_WORDS counts every list that was stored.
    monkeypatch.setattr(rabbit, "ARENA_WORDS_PER_ARC", 8)
    monkeypatch.setattr(rabbit, "_compact_arena", lambda *_: pytest.fail("the arena overflowed"))
    ids = np.arange(90_000)
    endpoints = [(ids[:-step], ids[step:]) for step in steps]
    graph = from_edges(*map(np.concatenate, zip(*endpoints, strict=True)), len(ids))
    unshuffled, shuffled = (build_merge_forest(g)[1] for g in (graph, shuffle_graph(graph, 0)))
    assert unshuffled.arena_state[USED_WORDS] < 3 * shuffled.arena_state[USED_WORDS]
