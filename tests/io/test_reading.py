"""The formats with a header, containers, and reading in pieces."""

import bz2
import errno
import gzip
import io
import json
import lzma
import struct
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
from compression import zstd
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import scipy.io
from scipy import sparse

from reorderlab.errors import InputError
from reorderlab.graph import build
from reorderlab.io import edge_stream
from reorderlab.io.formats import ReadOptions, read_edges, read_graph
from reorderlab.io.formats.lo import read_lo
from reorderlab.io.text import chunks
from reorderlab.jit import using_threads

BANNER = "%%MatrixMarket matrix coordinate "
PATH_MTX = (BANNER + "pattern general\n3 3 2\n1 2\n2 3\n").encode()
OTHER_MTX = (BANNER + "pattern general\n2 2 1\n1 2\n").encode()


def convert_to_matrix(edges):
    edges = edges.to_asymmetric()
    values = np.ones(len(edges.sources)) if edges.weights is None else edges.weights
    return sparse.coo_array((values, (edges.sources, edges.targets)), (edges.vertices,) * 2)


def assert_is_simple_form_of(graph, matrix):
    pattern = sparse.coo_array((matrix.row != matrix.col, matrix.coords), matrix.shape).tocsr()
    expected = (pattern + pattern.T).sorted_indices()
    assert np.array_equal(graph.offsets, expected.indptr)
    assert np.array_equal(graph.neighbors, expected.indices)


def make_tar(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return content.getvalue()


def make_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def make_npz(**arrays):
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


def make_sg(directed, arcs, vertices, offsets, *entries):
    layout = f"<Bqq{len(offsets)}q{len(entries)}i"
    return struct.pack(layout, directed, arcs, vertices, *offsets, *entries)


def write_file(directory, name, content):
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory / name


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("field", ["pattern", "integer", "real"])
def test_read_mtx_matches_scipy(tmp_path, field, symmetry):
    if (field, symmetry) == ("pattern", "skew-symmetric"):
        field = "integer"
    dense = np.random.default_rng(0).choice([0, 0, 1, 7, 2.5 if field == "real" else 2], (9, 9))
    dense[-1] = dense[:, -1] = 0
    dense = dense + {"general": 0, "symmetric": 1, "skew-symmetric": -1}[symmetry] * dense.T
    path = tmp_path / "g.mtx"
    scipy.io.mmwrite(path, sparse.coo_array(dense), field=field, symmetry=symmetry)
    expected, actual = scipy.io.mmread(path, spmatrix=False), convert_to_matrix(read_edges(path))
    # Equal counts show that the mirror image leaves the diagonal alone.
    assert actual.nnz == expected.nnz
    assert np.array_equal(actual.toarray(), expected.toarray())
    graph, labels = read_graph(path)[:2]
    assert_is_simple_form_of(graph, expected)
    assert labels.tolist() == list(range(1, 10))


WEIGHTED_PATH = [[0, 5, 0, 0], [5, 0, 0, 6], [0, 0, 0, 0], [0, 6, 0, 0]]
SAMPLES = {
    "g.mtx": BANNER + "integer symmetric\r\n% note\r\n\r\n4 4 2\r\n2 1 5\r\n4\t2\t6\r\n",
    "g.gr": "c roads\np sp 4 4\nc arcs\na 1 2 5\na 2 1 5\na 2 4 6\na 4 2 6\n",
    "g.graph": "% mesh\n4 2 001\n2 5\n% note\n 1 5  4 6 \r\n\n2 6",
    "sized.graph": "4 2 111 2\n1 8 9 2 5\n1 8 9 1 5 4 6\n1 8 9\n1 8 9 2 6\n\n",
    "g.wsg": make_sg(0, 4, 4, [0, 1, 3, 3, 4], 1, 5, 0, 5, 3, 6, 1, 6),
    "g.npz": make_npz(
        format="coo", shape=[4, 4], row=[0, 1, 1, 3], col=[1, 0, 3, 1], data=[5, 5, 6, 6]
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_weights_and_isolated_vertices_are_read(tmp_path, name):
    path = write_file(tmp_path, name, SAMPLES[name])
    assert convert_to_matrix(read_edges(path)).toarray().tolist() == WEIGHTED_PATH
    assert read_graph(path, weighted=True)[0].weights.tolist() == [5, 5, 6, 6]
    assert read_graph(path)[0].weights is None


CONTAINERS = {
    "g.mtx.gz": gzip.compress(PATH_MTX[:20], mtime=0) + gzip.compress(PATH_MTX[20:], mtime=0),
    "g.MTX.bz2": bz2.compress(PATH_MTX),
    "g.mtx.zst": zstd.compress(PATH_MTX[:20]) + zstd.compress(PATH_MTX[20:]),
    "nameless": lzma.compress(PATH_MTX),
    "suitesparse.tar.gz": gzip.compress(
        make_tar({"g/g_coord.mtx": OTHER_MTX, "g/g.mtx": PATH_MTX, "g/g_b.mtx": OTHER_MTX}), mtime=0
    ),
    "konect.tar.bz2": bz2.compress(
        make_tar({"g/meta.g": b"a: b\n", "g/README.g": b"G\n", "g/out.g_g": b"1 2\n2 3\n"})
    ),
    "inner.tar": make_tar(
        {"../README.txt": b"a b\n", "../g.el.gz": gzip.compress(b"1 2\n2 3\n", mtime=0)}
    ),
    "g.zip": make_zip({"readme.html": b"<p>", "__MACOSX/._g.mtx": b"\0", "g.mtx": PATH_MTX}),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_archive_member_is_read_without_extraction(tmp_path, name, monkeypatch):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")
    path = write_file(tmp_path / "in", name, CONTAINERS[name])
    assert read_graph(path)[0].degrees().tolist() == [1, 2, 1]
    assert set(tmp_path.rglob("*")) == {path, path.parent}


def test_member_option_matches_exact_path(tmp_path):
    path = write_file(
        tmp_path, "g.tar", make_tar({"g/g.mtx": PATH_MTX, "./g/other.mtx": OTHER_MTX})
    )
    assert read_graph(path, ReadOptions(member="g/other.mtx"))[0].vertices == 2
    with pytest.raises(InputError, match=r"no member 'other.mtx' \(it holds 'g/g.mtx'"):
        read_graph(path, ReadOptions(member="other.mtx"))


WRONG_CHECKSUM = gzip.compress(make_tar({"g/g.mtx": PATH_MTX, "g/rest": bytes(2**18)}))[
    :-8
] + bytes(8)
BAD = [
    ("g.mtx", PATH_MTX[:-4], "line 2: the header declares 2 entries, but the file has 1"),
    ("g.mtx", PATH_MTX + b"1 3\n", "line 2: the header declares 2 entries, but the file has 3"),
    ("g.mtx", PATH_MTX[:-2], "line 4: an id is missing"),
    ("g.mtx", PATH_MTX[:-2] + b"0\n", "line 4: id 0 is outside 1 to 3"),
    ("g.mtx", PATH_MTX[:-2] + b"4294967297\n", "line 4: id 4294967297 is outside 1 to 3"),
    ("g.mtx", BANNER + "pattern symmetric\n3 4 0\n", "line 2: the matrix is 3 by 4"),
    ("g.mtx", BANNER + f"pattern general\n{2**31} {2**31} 1\n", "line 2: the header claims"),
    ("g.mtx", BANNER + f"pattern general\n3 3 {10**15}\n", "line 2: .* GiB of memory"),
    ("g.mtx", BANNER + "pattern general\n", "line 1: the file ends before its header"),
    ("g.mtx", BANNER + "complex general\n2 2 1\n1 2 1 1\n", "line 1: complex"),
    ("g.mtx", "%%MatrixMarket matrix array real general\n", "line 1: this is a dense array"),
    ("g.mtx", "3 3 1\n1 2\n", "line 1: expected '%%MatrixMarket"),
    ("g.gr", "a 1 2 3\n", "line 1: expected the header 'p sp"),
    ("g.gr", "p sp 2 2\na 1 2 3\nv 1 2 3\n", "line 3: expected 'a' to open the line, not 'v'"),
    ("g.gr", "p sp 2 1\nc\na 1 2 -3\n", "line 3: the weight is '-3'"),
    ("g.graph", "3 2\n2\n1 3\n", "line 1: the header declares 2 edges"),
    ("g.graph", "2 1\n% note\n2\n3\n", "line 4: id 3 is outside 1 to 2"),
    ("g.graph", "2 1\n2\n\n1\n", "line 4: the header declares only 2 vertices"),
    ("g.graph", "3 1\n2\n\n1\n", "only one of its ends"),
    ("g.graph", "2 1 1\n2 5\n1\n", "line 3: a weight is missing"),
    ("g.sg", make_sg(0, 2, 2, [0, 1, 2], 1), "ends in its arcs, at byte 45"),
    ("g.sg", make_sg(0, 2, 2, [0, 1, 2], 1, 2), "arc 1 leads to 2"),
    ("g.sg", make_sg(0, 2, 2, [0, 3, 2], 1, 0), "offsets do not ascend"),
    ("g.sg", make_sg(0, 2, 2, [0, 1, 2], 1, 0, 1, 1), "not a permutation"),
    ("g.sg", make_sg(0, 2**60, 2, [0, 1, 2]), "GiB of memory"),
    ("g.wsg", make_sg(0, 2, 2, [0, 1, 2], 1, -4, 0, -4), "from 0 to 1 has the weight -4"),
    ("g.npz", make_npz(edges=[[0, 1]]), "not a sparse matrix"),
    (
        "g.npz",
        make_npz(format="csr", shape=[2, 2], indptr=[0, 9, 1], indices=[1], data=[1]),
        "not a",
    ),
    ("g.mtx.zst", zstd.compress(PATH_MTX)[:-4], "truncated or damaged"),
    ("g.mtx.gz", gzip.compress(PATH_MTX)[:-12], "truncated or damaged"),
    ("g.tar.gz", WRONG_CHECKSUM, r"\(g/g.mtx\): truncated or damaged"),
    (
        "g.tar",
        make_tar({"a.mtx": PATH_MTX, "b.mtx": PATH_MTX}),
        "name the member .*'a.mtx', 'b.mtx'",
    ),
    ("g.gml", "graph [\n", "not valid GML"),
    ("g.graphml", "<graphml><graph>", "not valid GraphML"),
    ("g.graphml", "<graphml><graph ></graph><graph ></graph></graphml>", "several graphs"),
    ("g.net", f"*Vertices {2**40}\n", "the header claims"),
    ("g.npy", b"\x93NUMPY\1", "not a plain array"),
    ("m.lo", "1\n0\n1\n", "line 3: '1' is listed twice"),
    ("m.lo", "1\n\n3\n", "line 3: '3' is not a vertex"),
    ("m.lo", "0 1\n1 0\n", "line 1: a mapping has one id on each line"),
]


def read_any(path):
    return (
        read_lo(path, np.arange(3)) if path.suffix == ".lo" else read_graph(path, weighted=True)[0]
    )


@pytest.mark.parametrize(("name", "content", "message"), BAD, ids=[case[2] for case in BAD])
def test_errors_name_file_location_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_any(write_file(tmp_path, name, content))


@pytest.mark.parametrize(
    ("name", "text", "degrees"),
    [
        ("sizes.graph", "3 1 100\n7 2\n7 1\n7\n", [1, 1, 0]),
        ("parallel.graph", "3 2 100\n2 2\n1 1\n\n", [1, 1, 0]),
        ("loop.graph", "2 2 100\n1 2\n1\n", [1, 1]),
        ("g.adjlist", "# made by NetworkX\n5 7 9\n7\n8\n", [2, 1, 0, 1]),
    ],
)
def test_adjacency_list_formats_give_expected_degrees(tmp_path, name, text, degrees):
    assert read_graph(write_file(tmp_path, name, text)).graph.degrees().tolist() == degrees


@pytest.mark.parametrize("shortage", [MemoryError(), OSError(errno.EDQUOT, "Disk quota exceeded")])
@pytest.mark.parametrize(
    ("name", "step"),
    [("g.mtx", "tempfile.TemporaryFile"), ("g.npz", "reorderlab.io.formats.files.from_blocks")],
)
def test_resource_exhaustion_is_error_cause(tmp_path, monkeypatch, shortage, name, step):
    def raise_error(*_):
        raise shortage

    monkeypatch.setattr(step, raise_error)
    with pytest.raises(InputError, match="memory") as caught:
        read_graph(write_file(tmp_path, name, SAMPLES[name]))
    assert caught.value.__cause__ is shortage


@pytest.mark.parametrize("name", ["g.mtx", "g.npz", "g.el"])
def test_memory_limit_rejection_has_memory_error_cause(tmp_path, monkeypatch, name):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10))
    with pytest.raises(InputError, match="memory") as caught:
        read_graph(write_file(tmp_path, name, SAMPLES.get(name, "1 2\n")), ReadOptions("keep"))
    assert isinstance(caught.value.__cause__, MemoryError)


def test_missing_file_raises_input_error(tmp_path):
    with pytest.raises(InputError, match=r"absent\.el: No such file"):
        read_graph(tmp_path / "absent.el")


SEEDS = (
    SAMPLES
    | CONTAINERS
    | {
        "g.wel": "# Nodes: 3 Edges: 3\n0 1 5\n1 20 6.5\n20 0 7\n",
        "g.csv": 'Title\nsource,target,weight\nann,"b ""o""",1\ncy,ann,2\n',
        "g.tsv": "#a\tb\t{'weight': 1}\nb\tc\t{}\n# note\n#d\tb\t{'weight': 2}\n",
        "m.lo": "2\n0\n1\n",
        "g.gml": 'graph [ node [ id 1 label "a" ] node [ id 2 ] edge [ source 1 target 2 w 3 ] ]',
        "g.net": '*Vertices 3\n1 "a"\n*Arcs\n1 2 3\n2 3 0.5\n',
        "g.graphml": '<graphml><graph><edge source="a" target="b"/></graph></graphml>',
    }
)
SPLICES = [
    b"",
    b"\n",
    b"\r",
    b" ",
    b"\t",
    b",",
    b'"',
    b"#",
    b"%",
    b"-",
    b"0",
    b"9" * 19,
    b"e",
    b"{",
]


@pytest.mark.parametrize("name", SEEDS)
def test_corrupted_file_gives_valid_graph_or_one_line_error(tmp_path, name):
    rng = np.random.default_rng(0)
    seed = write_file(tmp_path, name, SEEDS[name]).read_bytes()
    for _ in range(120):
        content = bytearray(seed)
        for _ in range(rng.integers(1, 4)):
            offset = rng.integers(min(len(content), 2048) + 1)
            splice = SPLICES[rng.integers(len(SPLICES))] if rng.random() < 0.7 else rng.bytes(1)
            content[offset : offset + rng.choice([0, 1, 1, 1, 5, 10**6])] = splice
        try:
            result = read_any(write_file(tmp_path, name, bytes(content)))
        except InputError as error:
            assert name in str(error) and "\n" not in str(error)
            continue
        if name == "m.lo":
            assert sorted(result) == list(range(len(result)))
        else:
            ones = np.ones(result.arcs)
            matrix = sparse.csr_array(
                (ones, result.neighbors, result.offsets), (result.vertices,) * 2
            )
            matrix.check_format(full_check=True)
            assert_is_simple_form_of(result, matrix.tocoo())


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2**15)
    monkeypatch.setattr(edge_stream, "MAX_BUFFERED_BYTES", 2**15)
    monkeypatch.setattr(build, "MIN_PASS_ARCS", 1)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("label", ["{}", "{}0", "{}000000000000", "v{}"])
def test_spilled_chunks_match_networkx(tmp_path, small_chunks, label, threads):
    triples = np.random.default_rng(1).integers(1, 900, (20_001, 3)).tolist()
    text = "".join(f"{label} {label} {{}}\n".format(*triple) for triple in triples)
    path = write_file(tmp_path, "g.wel", text + f"{label} {label} 0.5\n".format(1, 2))
    expected = nx.read_weighted_edgelist(
        path, create_using=nx.MultiGraph, nodetype=str if "v" in label else int
    )
    with using_threads(threads):
        graph, labels = read_graph(path, weighted=True)[:2]
    assert labels.tolist() == sorted(expected)
    endpoints = np.repeat(labels, graph.degrees()).tolist(), labels[graph.neighbors].tolist()
    assert dict(zip(zip(*endpoints, strict=True), graph.weights.tolist(), strict=True)) == {
        (u, v): min(edge["weight"] for edge in parallel.values())
        for u, row in expected.adjacency()
        for v, parallel in row.items()
        if u != v
    }


def test_first_error_line_is_reported_across_chunks(tmp_path, small_chunks):
    path = write_file(tmp_path, "g.el", "1 2\n# note\n" * 20_000 + "1 x\n" + "3 y\n" * 20_000)
    with using_threads(3), pytest.raises(InputError, match="line 40001: 'x'"):
        read_graph(path)


def test_read_graph_peak_memory_is_near_graph_size(tmp_path, small_chunks):
    path = tmp_path / "g.el"
    np.savetxt(path, np.random.default_rng(0).integers(0, 5000, (400_000, 2)), "%d")
    with using_threads(2):
        read_graph(path)
        tracemalloc.start()
        graph, _ = read_graph(path)[:2]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    # The parsed edges alone are as large as the graph, whose mapped pages tracemalloc omits.
    assert peak + len(graph.neighbors.base) < 1.6 * graph.neighbors.nbytes


def test_text_io_imports_neither_pandas_nor_scipy(tmp_path):
    script = (
        "import sys; from reorderlab.io.formats import *; "
        "write_edges(read_edges(sys.argv[1]), sys.argv[1] + '.csv'); "
        "print(*{'pandas', 'scipy.sparse'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", script, write_file(tmp_path, "g.txt", "a b 0.5\n")]
    assert subprocess.run(command, capture_output=True, check=True).stdout.strip() == b""


PUBLISHED_SAMPLES = {
    "Ragusa16.mtx": (24, 58),
    "chesapeake.mtx": (39, 170),
    "karate.graph": (34, 78),
    "lesmis.graph": (77, 254),
    "download.tsv.moreno_lesmis.tar.bz2": (77, 254),
    "out.subelj_euroroad_euroroad": (1174, 1417),
    "gap-4.gr": (14, 53),
    "gap-4.mtx": (14, 53),
    "gap-4.el": (13, 53),
    "gap-4.wel": (13, 53),
}


def test_real_files_have_published_counts(shared):
    expected = {f"formats/{name}": counts for name, counts in PUBLISHED_SAMPLES.items()}
    for answers in json.loads((shared / "study/expected.json").read_text()).values():
        expected[answers["file"]] = answers["vertices"], answers["edges"]
    actual = {}
    for path in (shared / "graphs" / name for name in expected):
        graph = read_graph(path)[0]
        vertex_count = graph.vertices
        if path.name.startswith("dblp-2010"):
            # The published count omits the isolated vertices after the last edge.
            assert vertex_count == 326_186
            vertex_count = np.flatnonzero(graph.degrees())[-1] + 1
        actual[f"{path.parent.name}/{path.name}"] = vertex_count, graph.edges
    assert actual == expected


def test_real_files_match_scipy_numpy_and_networkx(shared):
    path = shared / "graphs/study/cnr-2000.mtx.gz"
    assert_is_simple_form_of(read_graph(path)[0], scipy.io.mmread(path, spmatrix=False))
    path = shared / "graphs/study/cit-HepPh.txt.gz"
    edges = read_edges(path)
    assert np.array_equal(edges.labels[np.c_[edges.sources, edges.targets]], np.loadtxt(path))
    karate = convert_to_matrix(read_edges(shared / "graphs/formats/karate.graph")).toarray()
    assert np.array_equal(karate, nx.to_numpy_array(nx.karate_club_graph(), weight=None))
