from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from small_graphs import from_networkx, to_scipy

from reorderlab.errors import InputError
from reorderlab.graph.locality import compute_density_grid, compute_mean_log2_gap
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph
from reorderlab.graph.shuffle import attach_hash_weights, compute_shuffled_ids, shuffle_graph
from reorderlab.runtime.primitives import sort_by_key

GOLDEN_GAMMA = 0x9E3779B97F4A7C15


def mix_reference(z):
    z %= 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def assert_relocates_like_scipy(graph):
    order = np.random.default_rng(1).permutation(graph.vertices)
    relocated = relocate_graph(graph, Mapping.from_old_of_new(order))
    expected = to_scipy(graph)[order][:, order].sorted_indices()
    assert np.array_equal(relocated.offsets, expected.indptr)
    assert np.array_equal(relocated.neighbors, expected.indices)
    assert np.array_equal(to_scipy(relocated).data, expected.data)
    assert np.array_equal(relocated.get_original_ids(), order)
    unsorted = to_scipy(relocate_graph(graph, Mapping.from_old_of_new(order), sort_rows=False))
    assert np.array_equal(unsorted.indptr, expected.indptr)
    assert (unsorted != expected).nnz == 0


def test_relocation_matches_scipy(shape, threads):
    assert_relocates_like_scipy(shape)
    assert_relocates_like_scipy(attach_hash_weights(shape))


def test_relocation_sorts_rows_of_every_length():
    staircase = nx.Graph((a, b) for a in range(420) for b in range(a) if a + b >= 419)
    assert_relocates_like_scipy(attach_hash_weights(from_networkx(staircase)))


def test_relocation_accepts_int64_offsets():
    graph = from_networkx(nx.karate_club_graph())
    assert_relocates_like_scipy(replace(graph, offsets=graph.offsets.astype(np.int64)))


@pytest.mark.parametrize(
    "old_of_new", [[0, 0, 1], [0, 1, 3], [-1, 0, 1], [2**32, 1, 2], [0.0, 1.0], [[0]]]
)
def test_mapping_rejects_non_permutation(old_of_new):
    with pytest.raises(InputError, match="mapping"):
        Mapping.from_old_of_new(old_of_new)


def test_mapping_has_inverse_fingerprint_and_size():
    mapping = Mapping.from_old_of_new([2, 0, 1])
    assert mapping.new_of_old.tolist() == [1, 2, 0]
    assert mapping.compute_fingerprint() != Mapping.from_old_of_new([1, 2, 0]).compute_fingerprint()
    with pytest.raises(InputError, match="3 vertices"):
        relocate_graph(from_networkx(nx.path_graph(4)), mapping)


@pytest.mark.parametrize("seed", [0, 7, 2**64 - 1])
def test_shuffle_matches_splitmix_fisher_yates(seed):
    ids = list(range(100))
    for step, bound in enumerate(range(100, 1, -1), 1):
        other = mix_reference(seed + step * GOLDEN_GAMMA) % bound
        ids[bound - 1], ids[other] = ids[other], ids[bound - 1]
    assert compute_shuffled_ids(100, seed).tolist() == ids


def test_hash_weights_depend_on_original_ids():
    graph = attach_hash_weights(shuffle_graph(from_networkx(nx.karate_club_graph()), 3))
    arcs, ids = to_scipy(graph).tocoo(), graph.get_original_ids().tolist()
    for row, column, weight in zip(arcs.row, arcs.col, arcs.data, strict=True):
        a, b = sorted((ids[row], ids[column]))
        assert weight == 1 + mix_reference((a << 32 ^ b ^ 0x27491095) + GOLDEN_GAMMA) % 255


@pytest.mark.parametrize("max_key", [0, 5, 2047, 2048, 2**31 - 1])
def test_sort_by_key_is_stable(max_key, threads):
    keys = np.random.default_rng(0).integers(max_key, size=20000, endpoint=True)
    order, sorted_keys = sort_by_key(keys, max_key)
    assert np.array_equal(order, np.argsort(keys, kind="stable"))
    assert np.array_equal(sorted_keys, keys[order])


def test_gap_and_density_match_numpy():
    graph = from_networkx(nx.gnm_random_graph(500, 9000, 1))
    arcs = to_scipy(graph).tocoo()
    assert compute_mean_log2_gap(graph) == pytest.approx(
        np.log2(1 + abs(arcs.row - arcs.col)).mean()
    )
    cells = np.histogram2d(arcs.row, arcs.col, 7, [(0, 500)] * 2)[0]
    assert np.array_equal(compute_density_grid(graph, 7), cells)
