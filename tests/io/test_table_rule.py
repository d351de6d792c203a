"""One rule says which columns of a table are its edges, for text and for objects."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reorderlab.errors import InputError
from reorderlab.graph.mapping import Mapping
from reorderlab.io.formats import ReadOptions, read_edges, read_graph
from reorderlab.io.tables.objects import adapt_table
from reorderlab.io.text import chunks

MANY = "".join(f"{n},{n + 1},x\n" for n in range(300))
MANY_NAMES = "".join(f"n{n} n{n + 1}\n" for n in range(300))


def list_edges(edges):
    endpoints = (edges.labels[ids].tolist() for ids in (edges.sources, edges.targets))
    return list(
        zip(*endpoints, *([] if edges.weights is None else [edges.weights.tolist()]), strict=True)
    )


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, **options):
        (tmp_path / "g.txt").write_text(text)
        return read_edges(tmp_path / "g.txt", ReadOptions(**options))

    return read_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,a,b\n0,5,6\n1,6,7\n", [(5, 6), (6, 7)]),
        ("follower,followed,weight\n5,6,2\n", [(5, 6, 2)]),
        (":START_ID,role,:END_ID\n1,x,2\n", [(1, 2)]),
        ("head,relation,tail\na,r,b\n", [("a", "b")]),
        ("source,target,year\n1,2,2020\n", [(1, 2)]),
        ("Source,Target,Id,Weight\n1,2,0,\n", [(1, 2)]),
        ("# id,source,target\n0,5,6\n", [(5, 6)]),
        ("# my small graph\n1 2 3\n", [(1, 2, 3)]),
        ('"x" "y"\n"4" 5 7\n"9" 7 8\n', [(5, 7), (7, 8)]),
        ("Source,Target\nTarget,Walmart\n", [("Target", "Walmart")]),
        ("u1,i1,4.5\nu2,i1,3\n", [("u1", "i1", 4.5), ("u2", "i1", 3)]),
        ("a,b\n#\n# note\n#note\n#a,c\nb,c\n", [("a", "b"), ("b", "c")]),
        ("source,target\n#a,b\n#\n#note\nc,d\n", [("#a", "b"), ("c", "d")]),
        ("source,target,weight\nstring,string,float\na,b,1\n", [("a", "b", 1)]),
        ("source,target,weight\nname,name,km\na,b,1\n", [("a", "b", 1)]),
        ("source,target\ntext,text\ntext,b\n", [("text", "text"), ("text", "b")]),
        ("~ from to length\n1 2 4\n", [(1, 2, 4)]),
        ("# u v capacity length\n" + "1 2 500 4\n" * 5, [(1, 2, 4)] * 5),
        ("! weight from to\n4 1 2\n", [(1, 2, 4)]),
        ("Roads of 2024\n\n1 2\n", [(1, 2)]),
        ("source,target\nNA,US\n", [("NA", "US")]),
        ('"from","to"\n"US","NA"\n"x,NA,y","b"\n', [("US", "NA"), ("x,NA,y", "b")]),
        ('"from","to","note"\n"a","b",NA\n', [("a", "b")]),
        ("user,item,rating\n1,11,5\n", [(1, 11, 5)]),
        ("user,friend\n1,2\n2,3\n", [(1, 2), (2, 3)]),
        ("source,target,weight\nint64,int64,float\n1,2,0.5\n", [(1, 2, 0.5)]),
        ("source,target\ntext,string\na,b\n", [("text", "string"), ("a", "b")]),
        ("source,target,weight\ntext,text,3\na,b,1\n", [("text", "text", 3), ("a", "b", 1)]),
        ("0,1\n2,3\n3,4\n4,5\n", [(0, 1), (2, 3), (3, 4), (4, 5)]),
        ("C# Java # note\nJava C\n", [("C#", "Java"), ("Java", "C")]),
        ('1 2 {"weight": 3}\n', [(1, 2, 3)]),
        ("1 2 {'weight_kg': 3, 'x': 'a b'}\n", [(1, 2)]),
        ('source,target,note\r1,2,"a\nb"\r2,3,c\r3,4,d\r', [(1, 2), (2, 3), (3, 4)]),
    ],
)
def test_unambiguous_table_is_read(read_text, text, expected):
    edges = read_text(text)
    assert (list_edges(edges), edges.invalid_weight_error) == (expected, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nc,d\n", "line 1: 'a,b' may be a header.*--header or --no-header"),
        ("who whom\n" + MANY_NAMES, "line 1: 'who,whom' may be a header"),
        ("4 4\n0 1\n1 2\n2 3\n3 0\n", "line 1: '4,4' may count the vertices and edges.*--header"),
        ("0,1\n70,51\n51,33\n33,70\n", "line 1: '0,1' may .* number the columns.*--header"),
        ("1 1 2\n1 1 3\n1 2 3\n1 3 4\n1 3 5\n2 4 5\n2 5 1\n2 5 2\n", "--columns"),
        ("4\n0 1\n1 2\n", "line 1: .*--header"),
        ("id,follower,followed\n0,5,6\n1,6,7\n", "columns of 'id,follower,followed'.*--columns"),
        ("2020-01-01,1,2\n2020-01-02,2,3\n", "--columns"),
        ("1 pp 2\n2 pp 3\n", "--columns"),
        ("1: 2 3\n2: 1 3\n", "--columns"),
        ("target,weight\n1,2\n", "--columns"),
        ("0 1 1\n1 0 1\n1 1 0\n", "adjacency matrix"),
        ("node,a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", "adjacency matrix"),
        ("1 2 3\n2 1\n3 1 2\n", "line 2: 2 fields where most lines have 3.*--format"),
        (MANY + "5,6,x,7\n", "line 301: more fields"),
        (MANY.replace(",", " ") + "5 6\n", "line 301: fewer fields"),
        (MANY_NAMES + "New York Boston\n", "line 301: more fields"),
        ("source,target\na,b\nsource,target\nb,c\n", "line 3: the header occurs again"),
        ('a,b\nb,"c\nc,d\n', "line 2: .*quote"),
        ("Source,Target,Type\n1,2,Directed\n2,3,Undirected\n", "--directed or --undirected"),
    ],
    ids=lambda text: text[-30:],
)
def test_ambiguous_table_is_rejected(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


RNG = np.random.default_rng(0)
WEIGHTED_GRAPHS = {
    "path": [(i, i + 1, 1) for i in range(1, 300)],
    "cycle": [(i, (i + 1) % 300, i % 7) for i in range(300)],
    "tree": [(i, int(RNG.integers(i)), i % 7) for i in range(1, 300)],
    "random": [*map(tuple, RNG.integers(0, [20_000, 20_000, 255], (2000, 3)).tolist())],
    "sample": [*map(tuple, RNG.integers(0, [10**9, 10**9, 255], (50, 3)).tolist())],
}


@pytest.mark.parametrize("name", WEIGHTED_GRAPHS)
def test_distinct_sources_of_weighted_graph_are_not_a_row_index(read_text, name):
    rows = WEIGHTED_GRAPHS[name]
    assert list_edges(read_text("".join("{},{},{}\n".format(*row) for row in rows))) == rows
    assert list_edges(adapt_table(pd.DataFrame(rows), ReadOptions()).edges) == rows


@pytest.mark.parametrize("relation", ["pp", "9"])
def test_sif_endpoints_surround_relation(tmp_path, relation):
    (tmp_path / "g.sif").write_text(f"1 {relation} 2\n2 {relation} 3\n")
    assert list_edges(read_edges(tmp_path / "g.sif")) == [(1, 2), (2, 3)]


def test_late_recurring_name_makes_first_line_an_edge(read_text):
    assert len(read_text("ash birch\n" + MANY_NAMES + "n0 birch\n").sources) == 302


@pytest.mark.parametrize("columns", ["c,a,b", "3,1,2", (2, 0, 1), ["c", "1", 1]])
def test_columns_option_accepts_name_position_or_index(read_text, columns):
    text = "a,b,c\n1,2,3\n4,5,6\n"
    assert list_edges(read_text(text, columns=columns)) == [(3, 1, 2), (6, 4, 5)]
    frame = pd.read_csv(io.StringIO(text))
    assert list_edges(adapt_table(frame, ReadOptions(columns=columns)).edges) == [
        (3, 1, 2),
        (6, 4, 5),
    ]


@pytest.mark.parametrize("columns", ["a,z", "0,1", "1,1", "1,4", "a"])
def test_columns_option_rejects_invalid_selection(read_text, columns):
    with pytest.raises(InputError, match="columns"):
        read_text("a,b,c\n1,2,3\n", columns=columns)


@pytest.mark.parametrize("text", ["source,target,kind,km\na,b,x,3\n", "1,2,5 km\n2,3,4 km\n"])
def test_ambiguous_weights_block_sssp_and_writing(read_text, text):
    edges = read_text(text)
    assert edges.invalid_weight_error and edges.unparsed_weight_error
    assert read_text(text, columns="1,2").unparsed_weight_error is None


cells = st.text(' ab1,;"\né', min_size=1, max_size=4).map("n{}x".format)


@given(
    st.lists(st.tuples(cells, cells, st.integers(0, 9), cells), min_size=1, max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_text_and_frame_match_csv_writer_rows(tmp_path_factory, table, separator, quoting):
    path = tmp_path_factory.mktemp("quoted") / "g.csv"
    header = ["source", "target", "weight", "note"]
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([header, *table])
    expected = [row[:3] for row in table]
    assert list_edges(read_edges(path)) == expected
    assert (
        list_edges(adapt_table(pd.read_csv(path, sep=separator), ReadOptions()).edges) == expected
    )


def test_quoted_line_breaks_span_chunks(read_text, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 50)
    notes = ["x"] * 150 + ['"a\n7,8,b"', "y"] * 50
    text = "".join(f"{n},{n + 1},{note}\n" for n, note in enumerate(notes))
    assert list_edges(read_text(text)) == [(n, n + 1) for n in range(250)]


def test_frame_with_integer_and_name_columns_matches_file(read_text):
    text = "source,target\n1,a\n2,b\n3,1\n"
    assert list_edges(
        adapt_table(pd.read_csv(io.StringIO(text)), ReadOptions()).edges
    ) == list_edges(read_text(text))


INDEX = [[0, 1, 2, 5], [1, 2, 0, 0]]
REVERSAL = Mapping.from_old_of_new(np.arange(7, dtype=np.int32)[::-1].copy())


@pytest.mark.parametrize(
    ("data", "as_lists"),
    [
        (np.array(INDEX), np.ndarray.tolist),
        (tuple(map(tuple, INDEX)), lambda columns: [list(column) for column in columns]),
        (tuple(zip(*INDEX, strict=True)), lambda edges: np.transpose(edges).tolist()),
        (pa.table(INDEX, ["src", "dst"]), lambda table: list(table.to_pydict().values())),
    ],
)
def test_renumber_preserves_container_and_isolated_vertices(data, as_lists):
    adapter = adapt_table(data, ReadOptions(vertices=7))
    edges = adapter.edges
    assert (list_edges(edges), edges.vertices) == (list(zip(*INDEX, strict=True)), 7)
    result = adapter.renumber(REVERSAL)
    assert type(result) is type(data)
    assert as_lists(result) == (6 - np.array(INDEX)).tolist()


def test_id_beyond_vertex_count_is_rejected(read_text):
    with pytest.raises(InputError, match="edge 3 has the id 5, outside 0 to 4"):
        adapt_table(np.array(INDEX), ReadOptions(vertices=5))
    with pytest.raises(InputError, match="line 1: id 5 is outside 0 to 4"):
        read_text("0 5\n", vertices=5)
    assert read_text("0 5\n", vertices=9).vertices == 9


@pytest.mark.parametrize("filler", [b"\n", b"# words\n"])
@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("g.txt", b""),
        ("g.txt", b"1 2\n" * 200),
        ("g.mtx", b"%%MatrixMarket matrix coordinate pattern general\n"),
        ("g.gr", b"p sp 2 1\n"),
    ],
)
def test_endless_comments_are_rejected_early(tmp_path, monkeypatch, name, start, filler):
    monkeypatch.setattr(chunks, "MAX_EMPTY_BYTES", 2**20)
    # The damage at the end would be another error.
    content = gzip.compress(start) + gzip.compress(filler * (2**22 // len(filler)), 1) * 50 + b"?"
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="comments or blank"):
        read_graph(tmp_path / name)
