"""Edge lists as people save them."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from reorderlab.errors import InputError
from reorderlab.io.formats import ReadOptions, read_edges, read_graph

EDGES = [(10, 2, 1.5), (2, 300, 4.0), (300, 10, 0.0), (0, 2, 7.0)]
NAMED = [("Ann", "Bo", 1.0), ("Bo", "José María", 2.5), ("Cy", "Ann", 3.0)]


def format_lines(pattern, edges=EDGES):
    return "".join(pattern.format(*edge) for edge in edges)


def capture_bytes(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


@pytest.fixture
def file(tmp_path):
    def write_content(content):
        path = tmp_path / "g.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


def list_edges(path, **options):
    edges = read_edges(path, ReadOptions(**options))
    weights = [] if edges.weights is None else [edges.weights.tolist()]
    endpoints = (edges.labels[ids].tolist() for ids in (edges.sources, edges.targets))
    return list(zip(*endpoints, *weights, strict=True))


FRAME = pd.DataFrame(EDGES)
WEIGHTED = {
    "blanks": format_lines("  {}   {} {} \n"),
    "no last newline": format_lines("{} {} {}\n").rstrip(),
    "snap": "# Directed graph\r\n# Nodes: 4 Edges: 4\r\n# From\tTo\r\n"
    + format_lines("{}\t{}\t{}\r\n"),
    "carriage returns": format_lines("{} {} {}\r"),
    "comments everywhere": format_lines("% a\n{} {} {} # b, c\n\n// d\n"),
    "long preamble": "# words, words\n" * 9000 + format_lines("{},{},{}\n"),
    "byte-order mark": "\ufeff" + format_lines("{},{},{}\n"),
    "utf-16": ("from\tto\tcost\r\n" + format_lines("{}\t{}\t{}\r\n")).encode("utf-16"),
    "title and header": "Links from A to B, 2024\n\nu v w\n" + format_lines("{} {} {}\n"),
    "spreadsheet": ";My graph;;\n;;;\n;a;b;c\n"
    + format_lines(";{};{};{}\n").replace(".", ",")
    + ";;;\n",
    "quoted": '"a", "b", "c"\n' + format_lines('"{}", "{}", "{}"\n'),
    "extra columns": format_lines("{},{},{},two words,2020-01-01\n"),
    "named columns": "Id,Label,Target,Source,Weight\n" + format_lines("9,a b,{1},{0},{2}\n"),
    "text before the weight": "source\ttarget\tnote\tweight\n" + format_lines("{}\t{}\ta 1\t{}\n"),
    "tabs and blanks": format_lines("{}\t{}\t{}\n", EDGES[1:]).join(["10 2 1.5\n", ""]),
    "aligned with tabs": format_lines("{}\t\t{}\t\t{}\n"),
    "padded ids": format_lines("{:04} {:+} {}\n"),
    "pandas with its index": FRAME.to_csv(),
    "numpy": capture_bytes(lambda out: np.savetxt(out, EDGES)),
    "networkx": format_lines("{} {} {{'weight': {}, 'x': 1}}\n"),
}


@pytest.mark.parametrize("form", WEIGHTED)
def test_saved_variant_matches_clean_file(file, form):
    assert list_edges(file(WEIGHTED[form])) == EDGES


@pytest.mark.parametrize(
    "text",
    [
        "Edge list\nsrc dst\n" + format_lines("{} {}\n"),
        "Edge list\nA B\n" + format_lines("{} {}\n"),
        format_lines("{} {} friend\n"),
        "source,target,timestamp\n" + format_lines("{},{},1700000000\n"),
        format_lines("{} {} {{}}\n"),
        format_lines("{}|{}|\n"),
    ],
)
def test_non_weight_columns_are_ignored(file, text):
    assert list_edges(file(text)) == [edge[:2] for edge in EDGES]


@pytest.mark.parametrize(
    "text",
    [
        format_lines("{},{},{}\n", NAMED),
        format_lines('"{}" "{}" {}\n', NAMED),
        "Who knows whom\nSource\tTarget\tWeight\n" + format_lines("{}\t{}\t{}\n", NAMED),
        "person;friend;years\n" + format_lines(" {} ; {} ; {}\r\n", NAMED),
        "protein1,protein2\n" + format_lines("{},{},{}\n", NAMED),
    ],
)
def test_names_are_read_as_ids(file, text):
    assert list_edges(file(text)) == NAMED


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("10 9\n9 100\n", [9, 10, 100]),
        (f"{2**63 - 1} 5\n{2**40} 5\n", [5, 2**40, 2**63 - 1]),
        (f"{2**64 - 1} 5\n{2**64 - 2} 5\n", [5, 2**64 - 2, 2**64 - 1]),
        (f"{2**70} -3\n-20 1\n", [-20, -3, 1, 2**70]),
        ("b a\n7 007\na 7\n", ["007", "7", "a", "b"]),
        ("# ids: names\n1 2\n2 10\n10 x\n", ["1", "10", "2", "x"]),
        ("start end\nend stop\n", ["end", "start", "stop"]),
        ("n1 n2\nn3 n4\n", ["n1", "n2", "n3", "n4"]),
        ("ann,#cats\n#dogs,ann\n", ["#cats", "#dogs", "ann"]),
        ("1 1\n2 3\n", [1, 2, 3]),
    ],
)
def test_compact_ids_are_sorted(file, text, labels):
    graph, actual_labels = read_graph(file(text))[:2]
    assert actual_labels.tolist() == labels
    assert graph.vertices == len(labels)


@pytest.mark.parametrize(
    ("ids", "labels", "degrees"),
    [("keep", [0, 1, 2, 3], [0, 1, 0, 1]), ("one_based", [1, 2, 3], [1, 0, 1])],
)
def test_keep_and_one_based_preserve_ids(file, ids, labels, degrees):
    graph, actual_labels = read_graph(file("3 1\n"), ReadOptions(ids))[:2]
    assert (actual_labels.tolist(), graph.degrees().tolist()) == (labels, degrees)


def test_edge_orientation_matches_networkx(file):
    graph = nx.gnp_random_graph(30, 0.1, seed=0, directed=True)
    assert list_edges(file(capture_bytes(lambda out: nx.write_edgelist(graph, out)))) == list(
        graph.edges
    )


@pytest.mark.parametrize(
    ("text", "ids", "message"),
    [
        ("0 1\n1 2\n2", "compact", "line 3: an id is missing"),
        ("0 1\n\n1 x\n", "compact", "line 3: 'x' is not an integer"),
        ("0 x\n1 2\n2 3\n", "compact", "line 1: 'x' is not an integer"),
        ("from,to\n-,-\n1,2\n", "compact", "line 2: '-' is not an integer"),
        ("\t1\t3\n1\t2\t3\n2\t3\t4\n", "compact", "line 1: an id is missing"),
        ("0 1\n1 2.5\n", "compact", "line 2: '2.5' is not an integer"),
        ("0;1\n1;1.000\n", "compact", "line 2: '1.000' is not an integer"),
        ("0;1\n1;1 000\n", "compact", "line 2: '1 000' is not an integer"),
        ("0,1\n1,1.23457E+11\n", "compact", "line 2: '1.23457E.11' is not an integer"),
        ("0,1\n" * 200 + "#N/A,2\n", "compact", "line 201: '#N/A' is a spreadsheet's error"),
        ("a b\nNew York Boston\nb c\n", "compact", "line 2: 3 fields where most lines have 2"),
        (b"a b\nb Jos\xe9\n", "compact", "line 2: .* is not UTF-8"),
        ("# Nodes: 3 Edges: 3\n0 1\n1 2\n", "compact", "line 1: .* 3 entries, but the file has 2"),
        ("% sym unweighted\n% 4 3 3\n1 2\n2 3\n1 3\n", "compact", "line 2: .* the file has 3"),
        ("1 2\n0 1\n", "one_based", "line 2: id 0 is outside 1 to"),
        ("1 2\n-1 1\n", "keep", "line 2: id -1 is outside 0 to"),
        (f"1 2\n1 {2**40}\n", "keep", f"line 2: id {2**40} is outside .* compact"),
        ("a b\n", "keep", "line 1: the ids are names"),
        ("", "compact", "no edges"),
        ("source,target,weight\n", "compact", "no edges"),
        ("<!DOCTYPE html>\n<p>Not found</p>\n", "compact", "line 1: this is a web page"),
        (b"\x89PNG\r\n\0\0", "compact", "not a graph in a known format"),
    ],
)
def test_errors_name_file_line_and_cause(file, text, ids, message):
    for read in (read_graph, read_edges):
        with pytest.raises(InputError, match=rf"g\.txt(, |: .*){message}"):
            read(file(text), ReadOptions(ids))


@pytest.mark.parametrize("weight", ["-1", "-0.5", "nan", "inf", "heavy", "1,234", "NA"])
def test_invalid_weight_blocks_only_sssp(file, weight):
    path = file(f"0 1 2\n# note\n1 2 {weight}\n2 3 0\n")
    assert read_graph(path)[0].edges == read_edges(path).to_graph().edges == 3
    message = rf"g\.txt, line 3: the weight is '?{weight}"
    with pytest.raises(InputError, match=message):
        read_graph(path, weighted=True)
    with pytest.raises(InputError, match=message):
        read_edges(path).to_graph(weighted=True)


@pytest.mark.parametrize("weight", [0, 2**53 + 1, 0.1 + 0.2, 5e-324, 1e300])
def test_weights_are_exact(file, weight):
    graph, _ = read_graph(file(f"0 1 {weight}\n"), weighted=True)[:2]
    assert graph.weights.tolist() == [weight, weight]
