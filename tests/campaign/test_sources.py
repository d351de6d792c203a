"""Valid files are accepted, invalid ones rejected, and only an invalid download is renamed."""

import csv
import errno
import gzip
import io
import lzma
import tarfile
from pathlib import Path

import networkx as nx
import pytest
from campaign.tiny_study import GRAPHS, HEADER, format_edge_list, make_inputs
from loopback import make_range_response, make_response, run_server

from reorderlab.campaign import reporting, stages, status_tables
from reorderlab.campaign.sources import load_source
from reorderlab.errors import InputError
from reorderlab.io import edge_stream
from reorderlab.io.download import DownloadError
from reorderlab.resources import get_project_path

GRID = GRAPHS["grid"]
GZIPPED_GRID = gzip.compress(format_edge_list(GRID).encode())
# Like in-2004: its last vertex has only a self-loop. And vertex 3 has nothing.
LOOPED = nx.Graph([(0, 1), (1, 2), (2, 4), (1, 4), (5, 5)])


def list_edges(graph):
    rows = [graph.neighbors[graph.offsets[v] : graph.offsets[v + 1]] for v in range(graph.vertices)]
    return {(u, int(v)) for u, row in enumerate(rows) for v in row if u < v}


def format_matrix(graph, size):
    head = f"%%MatrixMarket matrix coordinate pattern general\n{size} {size} {graph.size()}\n"
    return head + format_edge_list(graph, lambda v: v + 1)


def load_grid(study, **settings):
    return load_source(study.open_campaign(**settings).graphs["grid"])


@pytest.mark.parametrize("get_id", [int, lambda v: v + 1, lambda v: 7 * v + 3, "v{:04}".format])
def test_mirror_file_may_use_any_id_rule(study, get_id):
    (study.mirror / "grid.txt").write_text(format_edge_list(GRID, get_id))
    graph, ids, _ = load_grid(study)
    assert graph.vertices == len(GRID)
    edges = {frozenset((ids[u], ids[v])) for u, v in list_edges(graph)}
    assert edges == {frozenset(map(get_id, edge)) for edge in GRID.edges}
    assert ids.dtype == object or list_edges(graph) == set(GRID.edges)


COPIES = {
    "as published": ("mtx", format_matrix(LOOPED, 6)),
    "more isolated vertices": ("mtx", format_matrix(LOOPED, 9)),
    "fewer isolated vertices": ("txt", "0 1\n1 2\n2 4\n1 4\n"),
    "ids from 0": ("txt", format_edge_list(LOOPED)),
    "ids from 1": ("txt", format_edge_list(LOOPED, lambda v: v + 1)),
}


@pytest.mark.parametrize("copy", COPIES)
def test_copies_with_trailing_self_loop_get_study_numbering(study, copy):
    Path("graphs.csv").write_text(f"{HEADER}\nlooped,derivation,6,4,,,,,\n")
    suffix, text = COPIES[copy]
    (study.mirror / f"looped.{suffix}").write_text(text)
    graph, ids, _ = load_source(study.open_campaign().graphs["looped"])
    assert (graph.vertices, len(ids)) == (6, 6)
    assert list_edges(graph) == {(0, 1), (1, 2), (2, 4), (1, 4)}


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (GRAPHS["caves"], "has 300 edges, but grid has 2,380"),
        (nx.path_graph(2381), "has 2,381 vertices, but grid has 1,225"),
    ],
)
def test_wrong_graph_is_rejected_and_not_pinned(study, wrong, cause):
    (study.mirror / "grid.txt").write_text(format_edge_list(wrong))
    with pytest.raises(InputError, match=rf"^mirror/grid\.txt: {cause}$"):
        load_grid(study)
    (study.mirror / "grid.txt").write_text(format_edge_list(GRID))
    assert load_grid(study).graph.edges == 2380


def test_pinned_file_may_be_recompressed_but_not_changed(study):
    (study.mirror / "grid.txt").unlink()
    file, hashes = study.mirror / "grid.txt.xz", set()
    for preset in (0, 3):
        file.write_bytes(lzma.compress(format_edge_list(GRID).encode(), preset=preset))
        hashes.add(load_grid(study).source.sha256)
    assert len(hashes) == 2
    file.write_bytes(lzma.compress(format_edge_list(GRID, lambda v: (v + 1) % len(GRID)).encode()))
    with pytest.raises(InputError, match=r"SHA-256.*delete .*grid\.txt\.xz\.sha256"):
        load_grid(study)


@pytest.fixture
def server(study):
    """The study's publisher. The study has no mirror."""
    with run_server() as server:
        study.write_catalogue(server.url(""))
        study.settings |= {"mirror": None, "offline": False}
        yield server


def build_archive():
    """Three trailing isolated vertices, behind another matrix of the archive."""
    members = {
        "grid/grid_more.mtx": format_matrix(LOOPED, 6),
        "grid/grid.mtx": format_matrix(GRID, 1228),
    }
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


@pytest.mark.parametrize(
    ("first", "file"), [("grid", "grid.txt.gz"), ("caves", "grid.tar.gz"), (None, "grid.tar.gz")]
)
def test_second_url_is_used_if_first_is_missing_or_wrong(study, server, first, file):
    server.url("/grid.tar.gz", make_response(build_archive()))
    if first:
        server.url(
            "/grid.txt.gz", make_response(gzip.compress(format_edge_list(GRAPHS[first]).encode()))
        )
    graph, _, source = load_grid(study)
    assert (list_edges(graph), graph.vertices, source.file) == (set(GRID.edges), len(GRID), file)
    assert Path("results/study/downloads/rejected-grid.txt.gz").exists() == (first == "caves")
    server.requests.clear()
    assert load_grid(study).source == source
    assert not server.requests


def test_download_error_names_every_url(study, server):
    with pytest.raises(DownloadError, match=r"grid\.txt\.gz: HTTP 404.*grid\.tar\.gz: HTTP 404"):
        load_grid(study)


def test_next_run_resumes_download(study, server):
    body = gzip.compress(format_edge_list(GRID).encode() * 8, compresslevel=0)
    truncated, complete = (
        make_range_response(body, 2**17, ETag='"1"'),
        make_range_response(body, ETag='"1"'),
    )
    server.url("/grid.txt.gz", truncated, make_response(b"", 403), complete)
    for status in ("unavailable", "not_run"):
        graph = study.open_campaign().graphs["grid"]
        stages.download_graph(graph)
        reporting.collect_failures([graph], "fetch")
        assert graph.cases[0].get_row_record().status == status
    assert server.starts == [0, 2**17]
    assert load_grid(study, offline=True).graph.edges == 2380


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (MemoryError(), "too_large", "memory"),
        (OSError(errno.EDQUOT, "Disk quota exceeded"), "failed", "TMPDIR"),
    ],
)
def test_download_is_kept_after_local_resource_error(
    study, server, monkeypatch, error, status, words
):
    def raise_error(*_):
        raise error

    server.url("/grid.txt.gz", make_response(GZIPPED_GRID))
    with monkeypatch.context() as patch:
        patch.setattr(edge_stream.SpillBuffer, "append", raise_error)
        study.run_stages(graphs="grid")
    assert study.read_records()["grid"]["status"] == status
    assert words in study.read_records()["grid"]["detail"]
    assert load_grid(study).graph.edges == 2380
    assert server.requests == {"/grid.txt.gz": 1}


def test_decide_reproduces_published_features_of_in_2004(shared, study):
    settings = {"catalogue": None, "mirror": str(shared / "graphs/study"), "graphs": "in-2004"}
    make_inputs(study.open_campaign(**settings).graphs["in-2004"])
    table = status_tables.build_decision_table(study.open_campaign(**settings))
    actual = dict(zip(table.columns, *table.rows, strict=True))
    with get_project_path("config/published.csv").open() as file:
        expected = next(row for row in csv.DictReader(file) if row["name"] == "in-2004")
    assert (actual["Vertices"], actual["Decision"]) == (1_382_908, "candidate")
    assert [
        actual["Mean degree"],
        actual["Degree CV"],
        actual["Working set / cache"],
    ] == pytest.approx(
        [float(expected[name]) for name in ("avg_degree", "degree_cv", "property_wsr_llc")],
        rel=1e-12,
    )
