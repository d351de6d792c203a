"""Files in the shapes that other tools write, with the right answers in inputs/*cases.csv."""

import csv
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from reorderlab.errors import InputError
from reorderlab.io.formats import ReadOptions, read_edges, read_graph
from reorderlab.io.tables.objects import adapt_table

INPUTS = Path(__file__).with_name("inputs")
CASES = {
    case["file"]: case
    for name in ("cases.csv", "more-cases.csv")
    for case in csv.DictReader((INPUTS / name).read_text().splitlines())
}
REFUSED = {
    "own-header.csv": ("--header", ReadOptions(header=True)),
    "adjacency-labelled.csv": ("--format matrix", ReadOptions(format="matrix")),
    "adjacency.txt": ("--format adjlist", ReadOptions(format="adjlist")),
    "edge_index.txt": ("--format edge_index", ReadOptions(format="edge_index")),
    "size-line.txt": ("--header", ReadOptions(header=True)),
    "printed.txt": ("--columns", None),
    "genes.csv": ("--no-header", ReadOptions(header=False)),
    "names-then-numbers.txt": ("--no-header", ReadOptions(header=False)),
    "index-counting.csv": ("--columns 2,3", ReadOptions(columns="2,3")),
    "index-shuffled.csv": ("--columns 2,3", ReadOptions(columns="2,3")),
    "loop-like-types.csv": ("--header", ReadOptions(header=True)),
    "ratings.csv": ("--bipartite", ReadOptions(bipartite=True)),
    # No option resolves these two. test_remedies.py follows their remedies.
    "ucinet.dl": ("UCINET DL", None),
    "r-missing.csv": ("is missing", None),
}
# A frame has no suffix to say that it is SIF.
REFUSED_AS_FRAME = REFUSED | {
    "network.sif": ("--columns", ReadOptions(columns="1,3")),
    "adjacency-labelled.csv": ("scipy.sparse.csr_array", None),
    "edge_index.txt": ("a tuple of its rows", None),
    "units-row.csv": (r"skiprows=\[1\]", None),
}
AS_FRAME = {
    **{name: {} for name in CASES if name.endswith(".csv")},
    "biogrid.tab3.txt": {"sep": "\t"},
    "reddit.tsv": {"sep": "\t"},
    "knows-bi.csv": {"sep": "|"},
    "r-write-table.txt": {"sep": " "},
    "network.sif": {"sep": "\t", "header": None},
    "edge_index.txt": {"sep": " ", "header": None},
    "tuples-bar.edgelist": {"sep": "|", "header": None},
    "names-then-numbers.txt": {"sep": " ", "header": None},
    "attrs-comma.csv": {"header": None},
    "genes.csv": {"header": None},
    "index-counting.csv": {"header": None},
    "index-shuffled.csv": {"header": None},
    "roads.tntp": {"sep": "\t", "skiprows": 4, "usecols": range(1, 6)},
    "directed-comment.edges": {"sep": " ", "header": None, "comment": "#"},
}


def assert_matches_case(edges, name):
    case = CASES[name]
    graph = edges.to_graph()
    assert (graph.vertices, graph.edges) == (int(case["vertices"]), int(case["edges"]))
    if expected := [*map(float, case["distances_from_1"].split())]:
        weights = [1] * len(edges.sources) if edges.weights is None else edges.weights
        oracle = nx.DiGraph() if edges.directed else nx.Graph()
        oracle.add_weighted_edges_from(
            zip(edges.labels[edges.sources], edges.labels[edges.targets], weights, strict=True)
        )
        distances = nx.single_source_dijkstra_path_length(oracle, 1)
        assert [distances[vertex] for vertex in sorted(distances)] == expected
        assert edges.invalid_weight_error is None


@pytest.mark.parametrize("name", CASES)
def test_shared_case_as_file_is_correct_or_rejected_with_remedy(name):
    remedy, options = REFUSED.get(name, (None, ReadOptions()))
    if remedy:
        assert CASES[name]["may_refuse"] == "yes"
        with pytest.raises(InputError, match=remedy):
            read_graph(INPUTS / name)
    if options:
        edges = read_edges(INPUTS / name, options)
        assert_matches_case(edges, name)
        streamed = read_graph(INPUTS / name, options).graph
        assert streamed.compute_content_hash() == edges.to_graph().compute_content_hash()


@pytest.mark.parametrize("form", ["frame", "parquet"])
@pytest.mark.parametrize("name", AS_FRAME)
def test_shared_case_as_frame_and_parquet_matches_file(tmp_path, name, form):
    frame = pd.read_csv(INPUTS / name, **AS_FRAME[name])
    frame.rename(columns=str).to_parquet(tmp_path / "g.parquet")

    def read_table(options):
        # A frame has lost the comment that declares the direction.
        options = replace(options, directed=name == "directed-comment.edges")
        if form == "frame":
            return adapt_table(frame, options).edges
        return read_edges(tmp_path / "g.parquet", options)

    remedy, options = REFUSED_AS_FRAME.get(name, ("header", ReadOptions()))
    if "header" in remedy:
        assert_matches_case(read_table(ReadOptions()), name)
        return
    with pytest.raises(InputError, match=remedy):
        read_table(ReadOptions())
    if options:
        assert_matches_case(read_table(options), name)
