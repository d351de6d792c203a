"""Each rejection names a remedy, and following that remedy gives the right graph."""

import io
import re
import tarfile
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import reorderlab
from reorderlab.errors import InputError
from reorderlab.io.formats import ReadOptions, read_edges, read_graph

INPUTS = Path(__file__).with_name("inputs")
KARATE = nx.Graph(nx.karate_club_graph().edges)
FRAME = pd.DataFrame(KARATE.edges)
MATRIX = nx.to_numpy_array(KARATE, range(34), int)
PATH = [(1, 2), (2, 3)]
WEIGHTED_PATH = [(1, 2, 4), (2, 3, 5)]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def list_edges(edges):
    """Return the sorted, distinct edges with the smaller id first, and any weights."""
    pairs = zip(
        *(edges.labels[ids].tolist() for ids in (edges.sources, edges.targets)), strict=True
    )
    weights = (
        [()] * len(edges.sources) if edges.weights is None else edges.weights[:, None].tolist()
    )
    return sorted({(*sorted(pair), *weight) for pair, weight in zip(pairs, weights, strict=True)})


def list_expected(graph):
    return sorted(tuple(sorted(edge)) for edge in graph.edges)


def get_error(path, **options):
    with pytest.raises(InputError) as caught:
        read_graph(path, ReadOptions(**options), weighted=True)
    return str(caught.value)


def parse_option(option):
    name, _, value = option.removeprefix("--").partition(" ")
    flags = {"no-header": {"header": False}, "undirected": {"directed": False}}
    return flags.get(name, {name: value or True})


def format_array(array):
    return "".join(" ".join(map(str, row)) + "\n" for row in array)


def format_indexed(frame, separator=","):
    return frame.to_csv(header=False, sep=separator)


EDGES = list_expected(KARATE)
LABELLED = pd.DataFrame(MATRIX)
OPTION_REMEDIES = {
    "index": (format_indexed(FRAME), "--columns 2,3", EDGES),
    "index, blanks": (format_indexed(FRAME, " "), "--columns 2,3", EDGES),
    "index, shuffled": (
        format_indexed(FRAME.sample(frac=1, random_state=0)),
        "--columns 2,3",
        EDGES,
    ),
    "index, gaps": (format_indexed(FRAME.set_axis(FRAME.index * 3 + 7)), "--columns 2,3", EDGES),
    "index from 1": (format_indexed(FRAME.set_axis(FRAME.index + 1)), "--columns 2,3", EDGES),
    "index, restarts": (
        format_indexed(pd.concat([pd.concat([FRAME] * 2, ignore_index=True)] * 2)),
        "--columns 2,3",
        EDGES,
    ),
    "index above a path": (
        "".join(f"{i},{i + 1},{i + 2}\n" for i in range(9)),
        "--columns 2,3",
        [(i + 1, i + 2) for i in range(9)],
    ),
    "sources that never repeat": (
        "".join(f"{i} {20 + i % 2} {i}\n" for i in range(9)),
        "--columns 1,2,3",
        [(i, 20 + i % 2, i) for i in range(9)],
    ),
    "matrix": (format_array(MATRIX), "--format matrix", EDGES),
    "matrix, both labels": (LABELLED.to_csv(), "--format matrix", EDGES),
    "matrix, header": (LABELLED.to_csv(index=False), "--format matrix", EDGES),
    "matrix, index": (LABELLED.to_csv(header=False), "--format matrix", EDGES),
    "matrix, from R": (
        "a b c d\na 0 1 0 0\nb 1 0 0 0\nc 0 0 0 1\nd 0 0 1 0\n",
        "--format matrix",
        [("a", "b"), ("c", "d")],
    ),
    "matrix, weights": ("0 2.5 0\n2.5 0 1\n0 1 0\n", "--format matrix", [(0, 1, 2.5), (1, 2, 1)]),
    "matrix, large": (
        format_array(np.eye(120, k=1, dtype=int)),
        "--format matrix",
        list_expected(nx.path_graph(120)),
    ),
    "edge index": (format_array(FRAME.to_numpy().T), "--format edge_index", EDGES),
    "neighbours": ("1 2\n2 1 3\n3 2\n", "--format adjlist", PATH),
    "size line": ("3\n1 2\n2 3\n", "--header", PATH),
    "size in words": ("nodes 3\n1 2\n2 3\n", "--header", PATH),
    "names": ("a,b\nc,d\n", "--no-header", [("a", "b"), ("c", "d")]),
    "type names": ("source,target\nint,int\na,b\n", "--header", [("a", "b"), ("int", "int")]),
    "late weight": ("source,target,kind,km\n1,2,x,4\n2,3,y,5\n", "--columns 1,2,4", WEIGHTED_PATH),
    "unclear direction": ("# From a directed crawl\n1 2\n2 3\n", "--undirected", PATH),
    "Pajek, mixed": ("*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n", "--undirected", PATH),
}


@pytest.mark.parametrize("case", OPTION_REMEDIES)
def test_option_named_in_error_gives_expected_edges(case):
    text, option, expected = OPTION_REMEDIES[case]
    Path("g.txt").write_text(text)
    assert option in get_error("g.txt")
    assert list_edges(read_edges("g.txt", ReadOptions(**parse_option(option)))) == expected


@pytest.mark.parametrize(
    "case", [name for name in OPTION_REMEDIES if re.match("matrix|edge", name)]
)
def test_matrix_is_not_referred_to_columns(case):
    Path("g.txt").write_text(OPTION_REMEDIES[case][0])
    assert "--columns" not in get_error("g.txt")


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "text", ["a b\n3\n1 2\n2 3\n", "u v\nx 3\n1 2\n2 3\n", "u v\n" + "1 2\n" * 200 + "x y\n"]
)
def test_header_is_not_advised_when_it_was_given(text, header):
    Path("g.txt").write_text(text)
    try:
        read_graph("g.txt", ReadOptions(header=header))
    except InputError as error:
        assert "--header" not in str(error)
    else:
        assert not header


@pytest.mark.parametrize("suffix", ["mtx", "gr", "graph", "net", "gml"])
def test_edge_list_with_foreign_suffix_is_read_with_format(suffix):
    Path(f"g.{suffix}").write_text("1 2\n2 3\n")
    assert "--format edgelist" in get_error(f"g.{suffix}")
    assert list_edges(read_edges(f"g.{suffix}", ReadOptions(format="edgelist"))) == PATH


@pytest.mark.parametrize(
    "heading", ["init node term node capacity free length\n", "NODES: 50\nEDGES\n"]
)
def test_ambiguous_heading_is_skipped_with_columns_or_comments(heading):
    rows = "".join(f"{i} {i + 1} 500 {i + 3}\n" for i in (1, 2, 1, 2, 1))
    Path("g.txt").write_text(heading + rows)
    assert re.search("line 1: .*start each with #, or .*--columns", get_error("g.txt"))
    edges = read_edges("g.txt", ReadOptions(columns="1,2,4"))
    assert list_edges(edges) == WEIGHTED_PATH
    assert [line.text for line in edges.summary.skipped_lines] == heading.splitlines()
    Path("g.txt").write_text(re.sub("(?m)^(?=.)", "# ", heading) + rows)
    assert list_edges(read_edges("g.txt", ReadOptions(columns="1,2,4"))) == WEIGHTED_PATH


@pytest.mark.parametrize("marker", ["NA", "NULL", "\\N"])
@pytest.mark.parametrize("separator", [",", " ", "\t", ";"])
@pytest.mark.parametrize("row_count", [2, 150])
def test_bare_missing_marker_among_quoted_names_is_rejected(marker, separator, row_count):
    text = '"from","to"\n'.replace(",", separator) + f'"a"{separator}"b"\n' * row_count
    Path("g.txt").write_text(f'{text}"c"{separator}{marker}\r\n')
    assert re.search(f"line {row_count + 2}: an id is missing.*delete the line", get_error("g.txt"))
    Path("g.txt").write_text(text)
    assert list_edges(read_edges("g.txt")) == [("a", "b")]


def test_frame_remedies_give_expected_edges():
    indexed = pd.read_csv(io.StringIO(format_indexed(FRAME)), header=None)
    units = INPUTS / "units-row.csv"
    for frame, remedy, followed, expected_count in [
        (indexed, "--columns 2,3", reorderlab.load(indexed, columns="2,3"), 78),
        (LABELLED, "csr_array", scipy.sparse.csr_array(LABELLED), 78),
        (FRAME.T, "tuple of its rows", tuple(FRAME.T.to_numpy()), 78),
        (pd.read_csv(units), r"skiprows=\[1\]", pd.read_csv(units, skiprows=[1]), 12),
        (pd.read_csv(io.StringIO(format_indexed(FRAME))), "header=None|--columns", FRAME, 78),
    ]:
        with pytest.raises(InputError, match=remedy):
            reorderlab.load(frame)
        assert reorderlab.load(followed).edges.to_graph().edges == expected_count


def test_archive_with_two_graphs_is_read_with_member():
    nx.write_gml(KARATE, "karate.gml")
    Path("karate.txt").write_text("The file karate.gml has\nthe network of friends\n")
    with tarfile.open("g.tar", "w") as archive:
        archive.add("karate.gml")
        archive.add("karate.txt")
    assert "--member" in get_error("g.tar")
    assert list_edges(read_edges("g.tar", ReadOptions(member="karate.gml"))) == EDGES


LEDA = "LEDA.GRAPH\nstring\nvoid\n-2\n3\n|{a}|\n|{b}|\n|{c}|\n2\n1 2 0 |{}|\n2 3 0 |{}|\n"
CONVERSIONS = {
    "g.gexf": ("GEXF", lambda path: nx.write_gexf(KARATE, path), (34, 78)),
    "g.g6": ("graph6", lambda path: nx.write_graph6(KARATE, path), (34, 78)),
    "g.s6": ("sparse6", lambda path: nx.write_sparse6(KARATE, path), (34, 78)),
    "g.gw": ("LEDA", lambda path: Path(path).write_text(LEDA), (3, 2)),
    "g.lgl": ("LGL", lambda path: Path(path).write_text("# a\nb\nc\n# c\nd\n"), (4, 3)),
    "dl.txt": (
        "UCINET",
        lambda path: Path(path).write_text((INPUTS / "ucinet.dl").read_text()),
        (5, 4),
    ),
    "g.jsonl": (
        "JSON Lines",
        lambda path: FRAME.set_axis(["src", "dst"], axis=1).to_json(
            path, orient="records", lines=True
        ),
        (34, 78),
    ),
    "g.mtx": ("dense", lambda path: scipy.io.mmwrite(path, MATRIX), (34, 78)),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("path", CONVERSIONS)
def test_conversion_quoted_in_error_gives_expected_graph(path):
    format_name, write_file, expected = CONVERSIONS[path]
    write_file(path)
    cause, _, code = get_error(path).partition("convert it with ")
    assert format_name in cause
    exec(code, {"PATH": path, "networkx": nx, "igraph": igraph, "pandas": pd, "scipy": scipy})
    graph = read_graph(re.search(r"'(graph\.\w+)'", code)[1]).graph
    assert (graph.vertices, graph.edges) == expected


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("g.txt", b"digraph G {\n a -> b;\n}\n", "Graphviz DOT"),
        ("g.txt", b'{"nodes": [], "links": []}', "JSON"),
        ("g.txt", b"nodedef>name VARCHAR\na\n", "GDF"),
        ("g.xlsx", b"PK\3\4", "a spreadsheet"),
        ("g.mat", b"MATLAB 5.0 MAT-file\0", "a MATLAB file"),
    ],
)
def test_unsupported_format_is_named(name, content, format_name):
    Path(name).write_bytes(content)
    assert f"this is {format_name}," in get_error(name)
