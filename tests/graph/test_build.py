import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from reorderlab.errors import InputError
from reorderlab.graph import build
from reorderlab.graph.build import from_edges
from reorderlab.graph.csr import Graph
from reorderlab.io.store import load_graph, save_graph
from reorderlab.jit import using_threads

VERTEX_IDS = st.integers(0, 11)


@given(
    st.lists(st.tuples(VERTEX_IDS, VERTEX_IDS, st.integers(0, 200)), max_size=80),
    st.sampled_from([1, 0.5]),
)
def test_from_edges_keeps_minimum_weight_of_duplicates(edges, scale):
    min_weights = {}
    for u, v, weight in edges:
        if u != v:
            min_weights[u, v] = min_weights[v, u] = min(
                weight * scale, min_weights.get((u, v), np.inf)
            )
    sources, targets, weights = np.array(edges, int).reshape(-1, 3).T
    graph = from_edges(sources, targets, 12, weights * scale)
    rows = np.repeat(np.arange(12), graph.degrees())
    assert list(zip(rows, graph.neighbors, strict=True)) == sorted(min_weights)
    assert graph.weights.tolist() == [min_weights[arc] for arc in sorted(min_weights)]


@pytest.mark.parametrize("threads", [1, 3])
def test_from_edges_matches_scipy_across_passes_and_blocks(threads, monkeypatch):
    monkeypatch.setattr(build, "MIN_PASS_ARCS", 1)
    monkeypatch.setattr(build, "BLOCK_EDGES", 70_000)
    sources, targets = (np.random.default_rng(0).random((2, 300_000)) ** 9 * 50_000).astype(int)
    is_not_loop = sources != targets
    matrix = sparse.csr_array((is_not_loop, (sources, targets)), shape=(50_010, 50_010))
    expected = (matrix + matrix.T).sorted_indices()
    with using_threads(threads):
        graph = from_edges(sources, targets, 50_010)
    assert np.array_equal(graph.offsets, expected.indptr)
    assert np.array_equal(graph.neighbors, expected.indices)


@pytest.mark.parametrize(
    ("weight", "dtype"),
    [(255, "uint8"), (256, "int32"), (2**62 + 1, "int64"), (0.1, "float64"), (True, "uint8")],
)
def test_from_edges_selects_narrowest_exact_weight_dtype(weight, dtype):
    weights = from_edges([0], [1], 2, [weight]).weights
    assert (weights.dtype, weights.tolist()) == (dtype, [weight, weight])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 5], [1, 1], 3), r"sources\[1\] is 5, outside 0 to 2"),
        (([0], [-1], 3), r"targets\[0\] is -1"),
        (([0], [2**32 + 1], 3), r"targets\[0\] is 4294967297"),
        (([0.5], [1], 3), "integers, not float64"),
        (([0, 1], [1], 3), "2 sources but 1 targets"),
        (([[0]], [[1]], 3), "one-dimensional"),
        (([[0], 1], [1, 1], 3), "ragged"),
        (([0], [1], 2**31), "vertices"),
        (([0], [1], 2, [-1]), r"weights\[0\] is -1"),
        (([0], [1], 2, [np.nan]), r"weights\[0\] is nan"),
        (([0], [1], 2, ["1"]), "must be numbers"),
    ],
)
def test_from_edges_rejects_malformed_arrays(arguments, message):
    with pytest.raises(InputError, match=message):
        from_edges(*arguments)


@pytest.mark.parametrize("edges", [([0, 1], [1, 2], 4, [0.5, 2.0]), ([], [], 4)])
def test_stored_graph_round_trips_and_rejects_truncation(tmp_path, edges):
    built = from_edges(*edges)
    graph = Graph(built.offsets, built.neighbors, built.weights, np.int32([2, 0, 3, 1]))
    path = tmp_path / "graph"
    save_graph(graph, path)
    loaded = load_graph(path)
    for name, array in vars(graph).items():
        np.testing.assert_array_equal(getattr(loaded, name), array, strict=True)
    assert type(loaded.neighbors) is np.ndarray
    (tmp_path / "truncated").write_bytes(path.read_bytes()[:4100])
    with pytest.raises(InputError, match="damaged"):
        load_graph(tmp_path / "truncated")
