"""Which files say that they are directed, and that what we write keeps it."""

import tarfile
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from reorderlab.errors import InputError
from reorderlab.io.edges import EdgeList
from reorderlab.io.formats import ReadOptions, read_edges, read_graph, write_edges

BANNER = "%%MatrixMarket matrix coordinate pattern "
PATH = "1 2\n2 3\n"
FILES = [
    ("g.txt", PATH, False),
    (
        "g.txt",
        "# Directed graph (each unordered pair of nodes is saved once): g.txt\n" + PATH,
        True,
    ),
    ("g.txt", "# Undirected graph: g.txt\n" + PATH, False),
    ("g.txt", "# Directed, weighted\n" + PATH, True),
    ("g.txt", "% This is a weighted, directed network\n" + PATH, True),
    ("g.txt", "# is_directed: true\n" + PATH, True),
    ("g.txt", "# directed = False\n" + PATH, False),
    ("g.txt", "# Not directed\n" + PATH, False),
    ("g.txt", "# Films directed by Ann\n" + PATH, False),
    ("g.txt", "# Undirected copy of a directed graph\n" + PATH, False),
    ("g.net", "*Vertices 3\n*Arcs\n" + PATH + "*Edges\n", True),
    ("g.net", "*Vertices 3\n*Arcs\n*Edges\n" + PATH, False),
    ("out.g", "% asym unweighted\n" + PATH, True),
    ("out.g", "% sym unweighted\n" + PATH, False),
    ("g.csv", "Source,Target,Type\n1,2,Directed\n2,3,Directed\n", True),
    ("g.csv", "Source,Target,Type\n1,2,Undirected\n2,3,Undirected\n", False),
    ("g.mtx", BANNER + "general\n3 3 2\n" + PATH, True),
    ("g.mtx", BANNER + "symmetric\n3 3 2\n2 1\n3 2\n", False),
    ("g.gr", "p sp 3 2\na 1 2 1\na 2 3 1\n", True),
    ("g.gr", "p tw 3 2\n" + PATH, False),
    ("g.col", "p edge 3 2\ne 1 2\ne 2 3\n", False),
]


@pytest.mark.parametrize(("name", "text", "directed"), FILES)
def test_read_graph_follows_declared_direction(tmp_path, name, text, directed):
    (path := tmp_path / name).write_text(text)
    result = read_graph(path, follow_arcs=True)
    assert result.directed is read_edges(path).directed is directed
    assert result.graph.degrees().tolist() == ([1, 1, 0] if directed else [1, 2, 1])
    assert read_graph(path).graph.degrees().tolist() == [1, 2, 1]
    assert read_graph(path, ReadOptions(directed=not directed)).directed is not directed


@pytest.mark.parametrize(("back", "directed"), [(5, False), (4, True)])
def test_read_npz_infers_direction_and_sums_duplicates(tmp_path, back, directed):
    sparse.save_npz(tmp_path / "g.npz", sparse.coo_array(([2, 3, back], ([0, 0, 1], [1, 1, 0]))))
    edges = read_edges(tmp_path / "g.npz")
    assert (edges.directed, edges.weights.tolist()) == (directed, [5, back])


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("suffix", ["el", "wel", "txt", "tsv", "csv", "mtx", "sg", "wsg", "npz"])
def test_write_edges_preserves_direction(tmp_path, suffix, directed):
    edges = EdgeList(
        np.int32([0, 1, 2, 2]), np.int32([1, 2, 1, 3]), np.arange(4), directed=directed
    )
    if suffix not in ("el", "sg"):
        edges = replace(edges, weights=np.array([4, 5, 6, 7]))
    write_edges(edges, tmp_path / f"g.{suffix}")
    result = read_graph(tmp_path / f"g.{suffix}", weighted=True, follow_arcs=True)
    assert result.directed is directed
    assert result.graph.neighbors.tolist() == ([1, 2, 1, 3] if directed else [1, 0, 2, 1, 3, 2])
    if edges.weights is not None:
        assert result.graph.weights.tolist() == ([4, 5, 6, 7] if directed else [4, 4, 5, 5, 7, 7])


@pytest.mark.parametrize("input_name", ["g.e", "g.v", "g.tar.gz"])
def test_read_ldbc_uses_sibling_files(tmp_path, input_name):
    files = {"g.v": "1\n5\n9\n", "g.e": "9 1 0.5\n", "g.properties": "graph.g.directed = true\n"}
    with tarfile.open(tmp_path / "g.tar.gz", "w:gz") as archive:
        for name, text in files.items():
            (tmp_path / name).write_text(text)
            archive.add(tmp_path / name, f"g/{name}")
    result = read_graph(tmp_path / input_name, weighted=True, follow_arcs=True)
    assert (result.labels.tolist(), result.graph.degrees().tolist()) == ([1, 5, 9], [0, 0, 1])
    assert (result.format, result.graph.weights.tolist()) == ("ldbc", [0.5])


def test_read_ldbc_rejects_vertex_file_alone(tmp_path):
    (tmp_path / "g.v").write_text("1\n2\n")
    with pytest.raises(InputError, match=r"no \.e file"):
        read_graph(tmp_path / "g.v")
