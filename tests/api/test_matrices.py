import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import reorderlab
from reorderlab import InputError
from reorderlab.graph.generators import generate

SIZE = 9
ENTRIES = st.lists(
    st.tuples(st.integers(0, SIZE - 1), st.integers(0, SIZE - 1), st.integers(0, 5)), max_size=40
)


def make_uncanonical_matrix(entries, kind=sparse.csr_array, dtype=float, index=np.int32, size=SIZE):
    """Compressed, but with each row's entries as they come: unsorted, and perhaps repeated."""
    major, minor, values = np.array(entries, int).reshape(-1, 3).T
    order = np.argsort(major, kind="stable")
    matrix = kind((size, size), dtype=dtype)
    matrix.indptr = np.searchsorted(major[order], np.arange(size + 1)).astype(index)
    matrix.indices, matrix.data = minor[order].astype(index), values[order].astype(dtype)
    return matrix


def get_stored_entries(matrix):
    """Each stored entry, zeros included, with repeats added up."""
    entries = matrix.copy().tocoo()
    entries.sum_duplicates()
    return dict(zip(zip(*entries.coords, strict=True), entries.data, strict=True))


def compute_distances(matrix, source, directed=True):
    summed = matrix.astype(float).tocsr()
    summed.sum_duplicates()
    return sparse.csgraph.dijkstra(summed, directed, source)


@given(
    ENTRIES,
    st.sampled_from([sparse.csr_array, sparse.csc_array, sparse.csr_matrix]),
    st.sampled_from([bool, np.int8, np.uint16, np.float32, float, complex, np.longdouble]),
    st.sampled_from([np.int32, np.int64]),
    st.permutations(range(SIZE)),
    st.none() | st.integers(0, 3),
)
def test_reorder_preserves_entries_and_dtypes(entries, kind, dtype, index, old_ids, seed):
    matrix = make_uncanonical_matrix(entries, kind, dtype, index)
    arrays = [array.copy() for array in (matrix.indptr, matrix.indices, matrix.data)]
    graph = matrix if seed is None else reorderlab.load(matrix, shuffle=seed)
    result, new_ids = reorderlab.reorder(graph, old_ids).graph, np.argsort(old_ids)
    assert get_stored_entries(result) == {
        (new_ids[i], new_ids[j]): value for (i, j), value in get_stored_entries(matrix).items()
    }
    assert type(result) is kind and result.dtype == dtype
    assert kind((result.data, result.indices, result.indptr), result.shape).has_canonical_format
    assert all(
        map(np.array_equal, arrays, (matrix.indptr, matrix.indices, matrix.data), strict=True)
    )
    if matrix.nnz == result.nnz:
        assert result.indices.dtype == result.indptr.dtype == index


@given(
    ENTRIES,
    st.sampled_from([sparse.csr_array, sparse.csc_array]),
    st.sampled_from(["as drawn", "pattern mirrored", "mirrored"]),
    st.sampled_from([None, True, False]),
)
def test_distances_and_direction_match_scipy(entries, kind, shape, directed):
    if shape != "as drawn":
        entries = entries + [(j, i, w + (shape != "mirrored")) for i, j, w in entries]
    matrix = make_uncanonical_matrix(entries, kind)
    asymmetric = get_stored_entries(matrix) != get_stored_entries(matrix.T)
    graph = reorderlab.load(matrix, directed=directed)
    assert reorderlab.info(graph).edges == len({frozenset(e[:2]) for e in entries if e[0] != e[1]})
    result = reorderlab.run(graph, "sssp", "degree", source=0)
    assert result.directed == (asymmetric if directed is None else directed)
    assert np.array_equal(result.values, compute_distances(matrix, 0, result.directed))


@pytest.mark.parametrize("kind", ["csr", "csc", "coo"])
def test_duplicate_entries_are_summed(kind):
    entries = [(0, 1, 2), (0, 1, 3), (1, 2, -1), (1, 2, 2), (2, 2, 1), (2, 2, 1)]
    matrix = make_uncanonical_matrix(entries, size=3)
    matrix = {"csr": matrix, "csc": matrix.tocsc(), "coo": matrix.tocoo()}[kind]
    assert matrix.nnz == 6
    assert list(reorderlab.run(matrix, "sssp", source=0).values) == [0, 5, 6]
    reversed_matrix = reorderlab.reorder(matrix, [2, 1, 0]).graph
    assert np.array_equal(reversed_matrix.toarray(), matrix.toarray()[::-1, ::-1])


@pytest.mark.parametrize("flaw", ["none", "one entry", "one value", "one repeat"])
def test_long_unsorted_rows_are_canonicalized_in_parallel(threads, flaw):
    graph, rng = generate("social", 6000, 12), np.random.default_rng(0)
    assert graph.degrees().max() > 200
    rows = np.repeat(np.arange(6000), graph.degrees())
    entries = np.c_[rows, graph.neighbors, (rows + graph.neighbors) % 7]
    entries = np.r_[entries, [(v, v, 3) for v in range(0, 6000, 2)]]
    hub = graph.offsets[graph.degrees().argmax()]
    entries[hub, 2] += flaw == "one value"
    if flaw == "one entry":
        entries = np.delete(entries, hub, 0)
    if flaw == "one repeat":
        entries = np.r_[entries, [(*entries[hub, :2], 1)]]
    matrix = make_uncanonical_matrix(rng.permutation(entries), size=6000)
    answer = reorderlab.run(matrix, "sssp", "sweep", source=rows[hub])
    assert answer.directed == (flaw != "none")
    assert np.array_equal(answer.values, compute_distances(matrix, rows[hub]))
    result = reorderlab.reorder(matrix, "sweep")
    assert (result.graph != matrix[result.old_of_new][:, result.old_of_new]).nnz == 0
    assert result.graph.nnz == len(entries) - (flaw == "one repeat")


def test_reorder_relocates_matrix_exactly_once(monkeypatch):
    from reorderlab.graph import relocate

    calls, write_rows = [], relocate._write_rows
    monkeypatch.setattr(relocate, "_write_rows", lambda *a: calls.append(a) or write_rows(*a))
    result = reorderlab.reorder(sparse.csr_array(np.ones((4, 4))), "random")
    assert len(calls) == 1 and result.seconds["relocation"] > 0
    assert result.graph.nnz == 16 and len(calls) == 1


def test_load_copies_matrix():
    matrix = sparse.csr_array([[0, 1.0, 0], [1, 0, 2], [0, 2, 0]])
    graph = reorderlab.load(matrix)
    matrix.data[:2] = 0
    matrix.eliminate_zeros()
    assert list(reorderlab.run(graph, "sssp", source=0).values) == [0, 1, 3]


@pytest.mark.parametrize("index", [-1, 3, 2**32 + 1, -(2**32) + 1])
def test_load_rejects_int64_index_that_would_wrap_into_range(index):
    with pytest.raises(InputError, match=r"malformed.*index 1"):
        reorderlab.load(make_uncanonical_matrix([(0, 1, 1), (1, index, 1)], index=np.int64, size=3))


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, 1j])
def test_invalid_matrix_value_fails_only_sssp(weight):
    matrix = sparse.csr_array(np.array([[0, weight], [weight, 0]]))
    with pytest.raises(InputError, match="weights"):
        reorderlab.run(matrix, "sssp")
    assert list(reorderlab.run(matrix, "bfs", source=1).values) == [1, 1]


@pytest.mark.parametrize("values", [[-1, -(2**52) + 1], [np.nan, -0.0]])
def test_reorder_preserves_value_bits(values):
    matrix = sparse.csr_array((np.array(values), [1, 0], [0, 1, 2]))
    assert reorderlab.reorder(matrix, [1, 0]).graph.data.tobytes() == matrix.data[::-1].tobytes()


@pytest.mark.parametrize(("value", "name"), [(2.5, "o.el"), (1j, "o.mtx")])
def test_write_graph_drops_values_only_with_drop_weights(tmp_path, value, name):
    result = reorderlab.reorder(sparse.csr_array([[0, value], [0, 0]]), "degree")
    with pytest.raises(InputError, match="weight"):
        result.write_graph(tmp_path / name)
    result.write_graph(tmp_path / name, drop_weights=True)
    assert reorderlab.info(tmp_path / name).edges == 1


def test_load_rejects_table_option_for_matrix():
    with pytest.raises(InputError, match=r"vertices .* csr_array"):
        reorderlab.load(sparse.csr_array((3, 3)), vertices=5)
