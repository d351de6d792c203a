"""GML, GraphML, Pajek, `.npy` and `.npz`, compared with the objects that were written."""

import gzip

import igraph
import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from reorderlab.errors import InputError
from reorderlab.io.formats import ReadOptions, libraries, read_edges

WRITERS = {"gml": nx.write_gml, "graphml": nx.write_graphml, "net": nx.write_pajek}
ROWS = np.array([[10, 20], [20, 30], [10, 40], [40, 30]])


def list_edges(edges):
    endpoints = (edges.labels[ids].tolist() for ids in (edges.sources, edges.targets))
    weights = [] if edges.weights is None else [edges.weights.tolist()]
    return list(zip(*endpoints, *weights, strict=True))


@pytest.mark.parametrize("graph_class", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("names", [[7, 3, 10, 5], ["José", "b & c", "a", "lone"]])
@pytest.mark.parametrize("suffix", WRITERS)
def test_networkx_file_keeps_vertices_direction_and_weights(tmp_path, suffix, names, graph_class):
    graph = graph_class()
    graph.add_nodes_from(names)
    graph.add_weighted_edges_from([(*names[:2], 4), (*names[1:3], 0.5), (*names[:2], 6)])
    graph.add_edge(names[0], names[2])
    WRITERS[suffix](graph, tmp_path / f"g.{suffix}")
    (tmp_path / "unnamed.gz").write_bytes(gzip.compress((tmp_path / f"g.{suffix}").read_bytes()))
    for name in (f"g.{suffix}", "unnamed.gz"):
        edges = read_edges(tmp_path / name)
        assert (edges.labels.tolist(), edges.directed) == (names, graph.is_directed())
        assert sorted(list_edges(edges)) == sorted(graph.edges(data="weight", default=1))
        assert edges.summary.weight_column == "weight"


@pytest.mark.parametrize("suffix", ["gml", "graphml"])
def test_igraph_file_keeps_vertex_names(tmp_path, suffix):
    rows = [("cy", "a & b", 4), ("a & b", "di", 0.5)]
    igraph.Graph.TupleList(rows, directed=True, weights=True).write(str(tmp_path / f"g.{suffix}"))
    assert list_edges(read_edges(tmp_path / f"g.{suffix}")) == rows


def test_gml_with_repeated_labels_and_edges_uses_ids(tmp_path):
    nodes = 'node [ id 5 label "a" ] node [ id 9 label "a" ]'
    edge = "edge [ source 5 target 9 value 2 ]"
    (tmp_path / "g.gml").write_text(f'Creator "x"\ngraph\n[\n{nodes} {edge} {edge} ]')
    edges = read_edges(tmp_path / "g.gml")
    assert (list_edges(edges), edges.weights.dtype) == ([(5, 9, 2)] * 2, np.int64)


def test_pajek_without_vertex_lines_counts_from_one(tmp_path):
    (tmp_path / "g.net").write_text("% note\r\n*Vertices 4\r\n\r\n*Arcs\r\n2 1\r\n\r\n2 3\r\n")
    edges = read_edges(tmp_path / "g.net")
    assert (list_edges(edges), edges.vertices, edges.directed) == ([(2, 1), (2, 3)], 4, True)


def test_missing_library_names_the_extra(tmp_path, monkeypatch):
    def raise_import_error(*_):
        raise ModuleNotFoundError("igraph")

    monkeypatch.setattr(libraries, "_load_with_igraph", raise_import_error)
    (tmp_path / "g.gml").write_text("graph [ ]")
    with pytest.raises(InputError, match="pip install igraph networkx"):
        read_edges(tmp_path / "g.gml")


@pytest.mark.parametrize("array", [ROWS, ROWS.T, ROWS.astype(">i2"), ROWS.astype(np.float32)])
def test_npy_rows_and_edge_index_give_same_edges(tmp_path, array):
    np.save(tmp_path / "g.npy", array)
    assert list_edges(read_edges(tmp_path / "g.npy")) == [*map(tuple, ROWS.tolist())]


@pytest.mark.parametrize(
    ("array", "remedy", "options", "expected"),
    [
        (ROWS[:3].T, "--format edge_index", {"format": "edge_index"}, ROWS[:3].tolist()),
        (ROWS[:2], "--columns", {"columns": "1,2"}, ROWS[:2].tolist()),
        (np.eye(4, k=2), "--format matrix", {"format": "matrix"}, [[0, 2], [1, 3]]),
        (np.eye(4, k=2) > 0, "--format matrix", {"format": "matrix"}, [[0, 2], [1, 3]]),
    ],
)
def test_ambiguous_npy_is_read_with_named_option(tmp_path, array, remedy, options, expected):
    np.save(tmp_path / "g.npy", array)
    with pytest.raises(InputError, match=remedy):
        read_edges(tmp_path / "g.npy")
    edges = read_edges(tmp_path / "g.npy", ReadOptions(**options))
    assert list_edges(edges) == [*map(tuple, expected)]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (ROWS.astype(object), "not a plain array"),
        (ROWS.ravel(), "expected an array of shape"),
        (ROWS - 11, "an id is -1"),
    ],
)
def test_invalid_npy_is_rejected(tmp_path, array, message):
    np.save(tmp_path / "g.npy", array)
    with pytest.raises(InputError, match=message):
        read_edges(tmp_path / "g.npy")


def test_npz_block_padding_is_not_edges(tmp_path):
    matrix = sparse.csr_array(3 * np.eye(4, k=1))
    sparse.save_npz(tmp_path / "g.npz", matrix.tobsr((2, 2)))
    assert list_edges(read_edges(tmp_path / "g.npz")) == [(0, 1, 3), (1, 2, 3), (2, 3, 3)]
