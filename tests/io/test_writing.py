import csv
import struct
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from reorderlab.errors import InputError
from reorderlab.graph.mapping import Mapping
from reorderlab.io.edges import EdgeList
from reorderlab.io.formats import gap, read_edges, read_graph, write_csv, write_edges
from reorderlab.io.formats.lo import read_lo, write_lo

# One way, both ways, a duplicate and a loop.
SOURCES, TARGETS = np.int32([0, 1, 2, 2, 2, 3]), np.int32([1, 2, 1, 3, 3, 3])
PLAIN = EdgeList(SOURCES, TARGETS, np.arange(4))
INTEGER = replace(PLAIN, weights=np.array([5, 0, -2, 7, 8, 2**31 - 1]))
REAL = replace(PLAIN, weights=np.array([0.1 + 0.2, 1e-300, -2, 7, 1e22, 1 / 3]))


def count_arcs(edges):
    weights = [1] * len(edges.sources) if edges.weights is None else edges.weights.tolist()
    endpoints = (edges.labels[ids].tolist() for ids in (edges.sources, edges.targets))
    triples = list(zip(*endpoints, weights, strict=True))
    return Counter(
        triples + [(v, u, w) for u, v, w in triples if u != v and not edges.is_asymmetric]
    )


def read_arcs_independently(path):
    """The vertex count, if the format has one, and the arcs, without our readers."""
    if ".mtx" in path.name or path.suffix == ".npz":
        matrix = (
            sparse.load_npz(path)
            if path.suffix == ".npz"
            else scipy.io.mmread(path, spmatrix=False)
        )
        entries = (part.tolist() for part in (matrix.row, matrix.col, matrix.data))
        return matrix.shape[0], Counter(zip(*entries, strict=True))
    if path.suffix in (".sg", ".wsg"):
        data, width = path.read_bytes(), 1 + (path.suffix == ".wsg")
        directed, count, n = struct.unpack_from("<?qq", data)
        assert len(data) == 17 + (1 + directed) * (8 * n + 8 + 4 * width * count) + 4 * n
        rows = np.repeat(np.arange(n), np.diff(np.frombuffer(data, "<i8", n + 1, 17))).tolist()
        entries = np.frombuffer(data, "<i4", count * width, 25 + 8 * n).reshape(-1, width).tolist()
        return n, Counter((u, *entry, 1)[:3] for u, entry in zip(rows, entries, strict=True))
    if path.suffix == ".csv":
        graph = nx.from_pandas_edgelist(
            pd.read_csv(path, float_precision="round_trip").assign(one=1),
            edge_attr=True,
            create_using=nx.MultiDiGraph,
        )
    else:
        graph = nx.read_weighted_edgelist(path, nodetype=int, create_using=nx.MultiDiGraph)
    return None, Counter(graph.edges(data="weight", default=1))


CASES = [
    *((PLAIN, suffix) for suffix in ("el", "txt.gz", "csv", "mtx", "sg", "npz")),
    *((INTEGER, suffix) for suffix in ("wel", "mtx.bz2", "wsg", "npz")),
    *((REAL, suffix) for suffix in ("wel", "tsv", "csv", "mtx", "npz")),
]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("edges", "suffix"), CASES)
def test_write_edges_round_trips(tmp_path, edges, suffix, directed, monkeypatch):
    monkeypatch.setattr(gap, "BLOCK_EDGES", 4)
    sized = suffix.startswith(("mtx", "npz", "sg", "wsg"))
    edges = replace(
        edges, is_asymmetric=directed, directed=directed, labels=np.arange(4 + 2 * sized)
    )
    path = tmp_path / f"g.{suffix}"
    write_edges(edges, path)
    assert read_arcs_independently(path) == (6 if sized else None, count_arcs(edges))
    reloaded = read_edges(path)
    assert (reloaded.vertices, reloaded.weights is None) == (edges.vertices, edges.weights is None)
    assert count_arcs(replace(reloaded, labels=reloaded.labels - reloaded.first_id)) == count_arcs(
        edges
    )


@pytest.mark.parametrize("suffix", ["mtx.xz", "mtx.zst", "sg", "npz.gz"])
def test_edgeless_graph_round_trips(tmp_path, suffix):
    write_edges(EdgeList(SOURCES[:0], TARGETS[:0], np.arange(3)), tmp_path / f"g.{suffix}")
    assert read_graph(tmp_path / f"g.{suffix}")[0].degrees().tolist() == [0, 0, 0]
    assert read_edges(tmp_path / f"g.{suffix}").vertices == 3


names = st.sampled_from(["source", "target", "7", "1.5", "u", "NA"]) | st.text(
    " ab1#%,;|{\"\té=-@'", min_size=1
)


@given(st.lists(names, min_size=4, max_size=4, unique=True), st.sampled_from(["csv", "tsv", "txt"]))
def test_arbitrary_names_round_trip(tmp_path_factory, labels, suffix):
    path = tmp_path_factory.mktemp("names") / f"g.{suffix}"
    edges = replace(REAL, labels=np.array(labels, object))
    write_edges(edges, path)
    assert count_arcs(read_edges(path)) == count_arcs(edges)


def test_uint64_ids_round_trip(tmp_path):
    edges = replace(PLAIN, labels=np.array([0, 2**53 + 1, 2**63, 2**64 - 1], np.uint64))
    write_edges(edges, tmp_path / "g.txt")
    assert count_arcs(read_edges(tmp_path / "g.txt")) == count_arcs(edges)


@pytest.mark.parametrize(
    ("edges", "suffix", "message"),
    [
        (replace(PLAIN, labels=np.arange(5)), "el", r"isolated vertices \(1\); write .mtx"),
        (INTEGER, "el", "weights; write .wel"),
        (INTEGER, "sg", "weights; write .wsg"),
        (REAL, "wsg", "32-bit integer weights; write .mtx"),
        (PLAIN, "wsg", "no weights; write a .sg"),
        (PLAIN, "wel", "no weights; write a .el"),
        (replace(PLAIN, labels=np.array([*"abcd"], object)), "el", "write .csv"),
        (replace(PLAIN, labels=np.array([1, "1", 2, 3], object)), "csv", "alike as text"),
        (
            replace(REAL, unparsed_weight_error="g.txt, line 2: ..."),
            "mtx",
            "would be lost .g.txt, line 2",
        ),
        (PLAIN, "graph", "must end in one of"),
    ],
)
def test_lossy_format_is_rejected(tmp_path, edges, suffix, message):
    path = tmp_path / f"g.{suffix}"
    path.write_text("before")
    with pytest.raises(InputError, match=f"g.{suffix}: .*{message}"):
        write_edges(edges, path)
    assert ([*tmp_path.iterdir()], path.read_text()) == ([path], "before")


def test_renumber_direction_and_sg_original_ids(tmp_path):
    old_of_new = np.int32([1, 2, 3, 0])
    renumbered = replace(INTEGER, weights=abs(INTEGER.weights)).renumber(
        Mapping.from_old_of_new(old_of_new)
    )
    assert renumbered.sources.tolist() == [3, 0, 1, 1, 1, 2]
    graph = renumbered.to_graph(weighted=True)
    gap.write_sg(graph, tmp_path / "g.wsg")
    reloaded = read_graph(tmp_path / "g.wsg", weighted=True)[0]
    assert reloaded.compute_content_hash() == graph.compute_content_hash()
    assert np.array_equal(reloaded.weights, graph.weights)
    assert np.array_equal(reloaded.original_ids, old_of_new)


def test_write_lo_writes_one_id_per_line(tmp_path):
    write_lo(np.int32([2, 0, 1]), tmp_path / "m.lo")
    assert (tmp_path / "m.lo").read_text() == "2\n0\n1\n"
    assert read_lo(tmp_path / "m.lo", np.arange(3)).tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    "ids", [np.array([70, -3, 2**40]), np.array(["b c", "#a", "=1"], object), np.int32([1, 2, 3])]
)
def test_lo_round_trips_graph_ids(tmp_path, ids):
    write_lo(ids[[1, 2, 0]], tmp_path / "m.lo")
    assert read_lo(tmp_path / "m.lo", ids).tolist() == [1, 2, 0]
    write_lo(ids[[1, 2]], tmp_path / "m.lo")
    with pytest.raises(InputError, match="lists 2 vertices, but the graph has 3"):
        read_lo(tmp_path / "m.lo", ids)
    with pytest.raises(InputError, match=r"line 2: .* is not a vertex"):
        read_lo(tmp_path / "m.lo", ids[:2])


def test_formula_names_are_escaped_and_round_trip(tmp_path):
    labels = np.array(["=1+1", "@SUM(A1)", "'=x", "-2+3"], object)
    write_edges(replace(PLAIN, labels=labels), tmp_path / "g.csv")
    assert count_arcs(read_edges(tmp_path / "g.csv")) == count_arcs(replace(PLAIN, labels=labels))
    parents = np.array(["+a", None, -1, "b"], object)
    write_csv(tmp_path / "a.csv", {"vertex": labels, "value": parents})
    assert list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))[1:] == [
        ["'=1+1", "'+a"],
        ["'@SUM(A1)", ""],
        ["''=x", "-1"],
        ["'-2+3", "b"],
    ]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt"])
@pytest.mark.parametrize(
    "names", [["=x", "'=x", "'tis", "@x"], ["+1", "-3", "'-3", "'+1"], ["'", "-", "-1.5", "''"]]
)
def test_formula_and_numeric_names_round_trip(tmp_path, suffix, names):
    edges = replace(PLAIN, labels=np.array(names, object))
    write_edges(edges, tmp_path / f"g.{suffix}")
    assert count_arcs(read_edges(tmp_path / f"g.{suffix}")) == count_arcs(edges)


def test_unescaped_formula_keeps_apostrophes(tmp_path):
    (tmp_path / "g.csv").write_text("source,target\n'=x,=y\n'tis,=y\n")
    assert read_edges(tmp_path / "g.csv").labels.tolist() == ["'=x", "'tis", "=y"]


def test_formatted_numbers_round_trip(tmp_path):
    rng, count = np.random.default_rng(0), 20_000
    tens = np.array([float(f"1e{exponent}") for exponent in range(-8, 18)])
    edges = [tens, np.nextafter(tens, 0), 2.0 ** np.arange(-30, 60), [np.nan, -np.inf, 5e-324]]
    drawn = [rng.random(count), -(10 ** rng.uniform(-9, 18, count)), rng.random(count).round(3)]
    reals = np.concatenate(edges + drawn)
    integers = rng.integers(1 - 2**63, 2**63, len(reals)) >> rng.integers(0, 64, len(reals))
    write_csv(tmp_path / "a.csv", {"whole": integers, "real": reals})
    _, *lines = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert [line[0] for line in lines] == [str(number) for number in integers.tolist()]
    assert np.array_equal([float(line[1]) for line in lines], reals, equal_nan=True)
    assert max(len(line[1]) for line in lines[-count:]) == len("0.123")
