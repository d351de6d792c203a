"""Bipartite tables and rectangular matrices, and `vertices` as a list of names."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from reorderlab.errors import InputError
from reorderlab.io import edge_stream
from reorderlab.io.formats import ReadOptions, read_edges, read_graph, write_edges
from reorderlab.io.tables.objects import adapt_table
from reorderlab.io.text import chunks

BIPARTITE = ReadOptions(bipartite=True)
MATRIX = np.array([[5, 3, 0, 0], [0, 4, 0, 0], [0, 0, 1, 0]])


def list_edges(edges):
    endpoints = (edges.labels[ids].tolist() for ids in (edges.sources, edges.targets))
    weights = [] if edges.weights is None else [edges.weights.tolist()]
    return list(zip(*endpoints, *weights, strict=True))


def convert_to_dense(edges):
    coordinates = edges.sources, edges.targets - edges.row_count
    return sparse.coo_array((edges.weights, coordinates), edges.matrix_shape).toarray()


@pytest.fixture(params=["csv", "parquet", "frame"])
def read_table(request, tmp_path):
    def read_table(frame, options):
        if request.param == "frame":
            return adapt_table(frame, options).edges
        path = tmp_path / f"g.{request.param}"
        getattr(frame, f"to_{request.param}")(path, index=False)
        edges, streamed = read_edges(path, options), read_graph(path, options)
        assert streamed.labels.tolist() == edges.labels.tolist()
        assert streamed.row_count == edges.row_count
        assert streamed.graph.compute_content_hash() == edges.to_graph().compute_content_hash()
        return edges

    return read_table


@pytest.mark.parametrize(
    ("users", "items"),
    [
        ([1, 2, 3], [1, 2, 3]),
        ([-4, 2, 10], [2, 2**40, 2**63 + 1]),
        (["a", "b", "c"], ["a", "b", "z"]),
        ([2, 10, 100], ["10", "x", "y"]),
    ],
)
def test_bipartite_table_numbers_each_column_separately(read_table, users, items):
    rows = [(users[u], items[i], w) for u, i, w in [(2, 2, 1), (0, 0, 5), (0, 1, 3), (1, 1, 4)]]
    edges = read_table(pd.DataFrame(rows, columns=["user", "item", "rating"]), BIPARTITE)
    assert (edges.labels.tolist(), edges.row_count) == (users + items, 3)
    assert list_edges(edges) == rows
    assert np.array_equal(convert_to_dense(edges), MATRIX[:, :3])
    assert edges.summary.is_bipartite and not edges.directed


@pytest.mark.parametrize("columns", [None, "1,2,3"])
@pytest.mark.parametrize("header", ["user,item,rating", "userId,movieId,rating"])
def test_user_item_table_with_shared_ids_needs_bipartite_option(read_table, header, columns):
    frame = pd.DataFrame([(1, 1, 5), (1, 2, 3), (2, 2, 4), (3, 3, 1)], columns=header.split(","))
    options = ReadOptions(columns=columns)
    with pytest.raises(InputError, match=r"--bipartite .* --no-bipartite"):
        read_table(frame, options)
    assert read_table(frame, replace(options, bipartite=True)).vertices == 6
    assert read_table(frame, replace(options, bipartite=False)).vertices == 3


def test_shared_id_is_found_under_comment_header_and_across_spilled_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2**10)
    monkeypatch.setattr(edge_stream, "MAX_BUFFERED_BYTES", 2**10)
    rows = "".join(f"{i} {i + 1000} 5\n" for i in range(300) for _ in range(2))
    (path := tmp_path / "g.txt").write_text(f"# user item rating\n{rows}1000 1001 5\n")
    with pytest.raises(InputError, match="--bipartite"):
        read_graph(path)
    result = read_graph(path, BIPARTITE)
    assert (result.row_count, result.graph.vertices, result.graph.edges) == (301, 601, 301)


def test_kept_ids_give_each_side_its_own_range(read_table):
    frame = pd.DataFrame({"source": [1, 3], "target": [2, 1]})
    edges = read_table(frame, ReadOptions("one_based", bipartite=True))
    assert (edges.labels.tolist(), list_edges(edges)) == ([1, 2, 3, 1, 2], [(1, 2), (3, 1)])


def test_konect_bip_is_bipartite(tmp_path):
    (tmp_path / "out.g").write_text("% bip unweighted\n1 1\n2 1\n")
    result = read_graph(tmp_path / "out.g")
    assert (result.row_count, result.graph.degrees().tolist()) == (2, [1, 1, 2])


LABELLED = pd.DataFrame(MATRIX, [*"abc"], [*"abyz"])
MATRIX_WRITERS = {
    "g.mtx": (lambda path: scipy.io.mmwrite(path, sparse.coo_array(MATRIX)), None, [1, 2, 3, 1]),
    "g.npz": (lambda path: sparse.save_npz(path, sparse.csr_array(MATRIX)), None, [0, 1, 2, 0]),
    "g.npy": (lambda path: np.save(path, MATRIX), "matrix", [0, 1, 2, 0]),
    "g.txt": (lambda path: np.savetxt(path, MATRIX), "matrix", [0, 1, 2, 0]),
    "g.csv": (LABELLED.to_csv, "matrix", [*"abca"]),
}


@pytest.mark.parametrize("name", MATRIX_WRITERS)
def test_rectangular_matrix_is_bipartite(tmp_path, name):
    write_matrix, format_name, first_labels = MATRIX_WRITERS[name]
    write_matrix(path := tmp_path / name)
    options = ReadOptions(format=format_name)
    if path.suffix in (".txt", ".csv"):
        with pytest.raises(InputError, match="--bipartite"):
            read_edges(path, options)
        options = replace(options, bipartite=True)
    edges = read_edges(path, options)
    assert np.array_equal(convert_to_dense(edges), MATRIX)
    assert (edges.labels[:4].tolist(), edges.directed) == (first_labels, False)
    assert read_graph(path, options).graph.degrees().tolist() == [2, 1, 1, 1, 2, 1, 0]
    with pytest.raises(InputError, match="bipartite"):
        read_edges(path, replace(options, bipartite=False))


def test_symmetric_mtx_as_bipartite_has_both_triangles(tmp_path):
    matrix = np.array([[7, 2], [2, 0]])
    scipy.io.mmwrite(tmp_path / "g.mtx", sparse.coo_array(matrix), symmetry="symmetric")
    assert np.array_equal(convert_to_dense(read_edges(tmp_path / "g.mtx", BIPARTITE)), matrix)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("items", [[1, 2, 2, 3], [*"abbc"]])
@pytest.mark.parametrize("suffix", ["mtx", "npz", "csv", "txt"])
def test_written_bipartite_graph_reads_back_without_options(tmp_path, suffix, items, directed):
    columns = ([1, 1, 2, 3], items, [5, 3, 4, 1])
    edges = adapt_table(columns, replace(BIPARTITE, directed=directed)).edges
    write_edges(edges, tmp_path / f"g.{suffix}")
    reloaded = read_edges(tmp_path / f"g.{suffix}")
    assert np.array_equal(convert_to_dense(reloaded), MATRIX[:, :3])
    assert reloaded.directed is directed
    if suffix == "mtx":
        expected = scipy.io.mmread(tmp_path / "g.mtx", spmatrix=False)
        assert np.array_equal(expected.toarray(), MATRIX[:, :3])
    elif suffix != "npz":
        assert list_edges(reloaded) == list_edges(edges)


@pytest.mark.parametrize("suffix", ["el", "sg"])
def test_unipartite_output_format_is_rejected(tmp_path, suffix):
    with pytest.raises(InputError, match="cannot hold a bipartite graph"):
        write_edges(adapt_table([(1, 1)], BIPARTITE).edges, tmp_path / f"g.{suffix}")


def test_unipartite_input_format_rejects_bipartite(tmp_path):
    (tmp_path / "g.gr").write_text("p sp 2 1\na 1 2 3\n")
    with pytest.raises(InputError, match="omit --bipartite"):
        read_graph(tmp_path / "g.gr", BIPARTITE)


@pytest.mark.parametrize("container", [list, np.array, pd.Index])
@pytest.mark.parametrize(
    "names", [["c", "lone", "a", "b"], [30, 5, 10, 20], ["03", "x", "1", "01"]]
)
def test_vertex_names_keep_order_and_isolated_vertices(read_table, names, container):
    rows = [(names[2], names[3]), (names[3], names[0])]
    frame = pd.DataFrame(rows, columns=["source", "target"])
    edges = read_table(frame, ReadOptions(vertices=container(names)))
    assert (edges.labels.tolist(), list_edges(edges)) == (names, rows)
    assert edges.to_graph().degrees().tolist() == [1, 0, 1, 2]


def test_edge_outside_vertex_names_is_rejected(read_table):
    frame = pd.DataFrame({"source": ["a"], "target": ["b"]})
    with pytest.raises(InputError, match="'b' is not in vertices"):
        read_table(frame, ReadOptions(vertices=["a", "c"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vertices": ["a", "a"]}, "'a' more than once"),
        ({"vertices": {"a", "b"}}, "list of names"),
        ({"vertices": "ab"}, "list of names"),
        ({"vertices": -1}, "number from 0"),
        ({"vertices": [[1]]}, "hashable"),
        ({"vertices": [1], "ids": "keep"}, "cannot be combined"),
        ({"vertices": 3, "bipartite": True}, "two sets"),
    ],
)
def test_invalid_vertices_option_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        ReadOptions(**options)
