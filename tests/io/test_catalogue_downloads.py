"""Every catalogue entry, from a loopback server that has small files in the publishers' layouts."""

import csv
import gzip
import hashlib
import io
import itertools
import tarfile
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import numpy as np
import pytest
from loopback import make_response, run_server

from reorderlab.campaign.prepare import store_graph
from reorderlab.campaign.state import Campaign
from reorderlab.errors import InputError
from reorderlab.io.download import DownloadError
from reorderlab.io.store import load_graph
from reorderlab.models.config import load_config
from reorderlab.resources import get_project_path

CATALOGUE = {
    row["name"]: row
    for file in ("config/graphs.csv", "config/fresh.csv")
    for row in csv.DictReader(get_project_path(file).read_text().splitlines())
}
URL_COLUMNS = "snap_url", "url", "fallback_url"
ADDRESSES = [(name, key) for name, row in CATALOGUE.items() for key in URL_COLUMNS if row[key]]
VERTICES = 12
SNAP_IDS = {"keep": lambda v: v, "one_based": lambda v: v + 1, "compact": lambda v: 1000 + v * v}


def generate_arcs(row):
    """Return arcs with a self-loop, a reciprocal pair and, if the ids allow, an isolated vertex."""
    isolated = 0 if "konect" in row["url"] else None if row["snap_ids"] == "compact" else 4
    used = [vertex for vertex in range(VERTICES) if vertex != isolated]
    path = np.random.default_rng(list(row["name"].encode())).permutation(used).tolist()
    return [*itertools.pairwise(path), (path[1], path[0]), (path[2], path[2]), (path[0], path[5])]


def to_edge_set(arcs):
    return {frozenset(arc) for arc in arcs if arc[0] != arc[1]}


def build_tar(members, compression):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=f"w:{compression}") as tar:
        for name, text in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


def build_snap_file(row, arcs):
    label = SNAP_IDS[row["snap_ids"]]
    header = [
        f"# Directed graph: {row['name']}.txt ",
        f"# Nodes: {len({*sum(arcs, ())})} Edges: {len(arcs)}",
        "# FromNodeId\tToNodeId",
    ]
    lines = header + [f"{label(u)}\t{label(v)}" for u, v in arcs]
    return gzip.compress("".join(f"{line}\r\n" for line in lines).encode())


def format_matrix_market(arcs, size, field="pattern", symmetry="general"):
    if symmetry == "symmetric":
        arcs = sorted({(max(arc), min(arc)) for arc in arcs})
    value = "" if field == "pattern" else " 3"
    header = f"%%MatrixMarket matrix coordinate {field} {symmetry}\n%----\n% name: x\n%----\n"
    return f"{header}{size} {size} {len(arcs)}\n" + "".join(
        f"{u + 1} {v + 1}{value}\n" for u, v in arcs
    )


def build_suitesparse_file(row, arcs):
    stem = row["member"].removesuffix(".mtx")
    size = VERTICES + 3 * ("trailing isolated" in row["note"])
    field = "integer" if "kron" in stem or "GAP" in stem else "pattern"
    symmetry = "symmetric" if "DIMACS10" in row["url"] else "general"
    members = {
        f"{stem}_nodeid.mtx": "%%MatrixMarket matrix array real general\n2 1\n7\n8\n",
        f"{stem}_Communities_all.mtx": format_matrix_market([(0, 1)], VERTICES),
        row["member"]: format_matrix_market(arcs, size, field, symmetry),
        f"{stem}_pagenames.txt": "Main Page\n",
    }
    return build_tar(members, "gz")


def build_konect_file(row, arcs):
    directory = PurePosixPath(row["member"]).parent
    members = {
        f"{directory}/README.{directory}": "This directory contains the network.\n",
        f"{directory}/meta.{directory}": "name: Wikipedia links (en)\n",
        row["member"]: "% asym unweighted\n% 13 11 11\n" + "".join(f"{u}\t{v}\n" for u, v in arcs),
    }
    return build_tar(members, "bz2")


def build_dimacs_file(row, arcs):
    header = f"c 9th DIMACS Implementation Challenge\nc\np sp {VERTICES} {len(arcs)}\nc graph\nc\n"
    return gzip.compress((header + "".join(f"a {u + 1} {v + 1} 803\n" for u, v in arcs)).encode())


def build_mpi_file(row, arcs):
    """Return an MPI-SWS edge list, whose third column is a timestamp or `\\N`."""
    lines = (
        f"{u + 1}\t{v + 1}\t" + ("\\N" if i % 3 < 2 else "1217964960")
        for i, (u, v) in enumerate(arcs)
    )
    return gzip.compress("".join(f"{line}\n" for line in lines).encode())


def build_deezer_file(row, arcs):
    header = "node_1,node_2\n"
    members = {
        "deezer_clean_data/HU_edges.csv": f"{header}0,1\n",
        "deezer_clean_data/HR_genres.json": '{"0": ["Pop"]}',
        row["member"]: header + "".join(f"{u},{v}\n" for u, v in arcs),
    }
    return build_tar(members, "gz")


def build_published_file(row, key, arcs):
    if "deezer" in row[key]:
        return build_deezer_file(row, arcs)
    layouts = {
        "snap.": build_snap_file,
        "konect": build_konect_file,
        "uniroma1": build_dimacs_file,
        "mpi-": build_mpi_file,
    }
    host = urlsplit(row[key]).netloc
    return next((layouts[part] for part in layouts if part in host), build_suitesparse_file)(
        row, arcs
    )


@pytest.fixture
def serve_entry(tmp_path, monkeypatch):
    """A function that shrinks an entry and serves `files` by URL column; others get a 404."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "mirror").mkdir()

    def serve_entry(name, **files):
        row = dict(CATALOGUE[name], vertices=VERTICES)
        arcs = generate_arcs(row)
        row["edges"] = row["edges"] and len(to_edge_set(arcs))
        for key in filter(row.get, URL_COLUMNS):
            responses = [make_response(files[key])] if key in files else []
            row[key] = server.url(f"/{key}{urlsplit(row[key]).path}", *responses)
        with (tmp_path / "graphs.csv").open("w", newline="") as file:
            csv.writer(file).writerows([row, row.values()])
        paths = {"catalogue": "graphs.csv", "results": "results", "mirror": "mirror"}
        config = load_config(
            {key: str(tmp_path / relative_path) for key, relative_path in paths.items()}
        )
        return Campaign(config, "study").graphs[name]

    with run_server() as server:
        yield serve_entry


def load_stored_edges(state):
    graph = load_graph(state.stored_file)
    assert graph.vertices == VERTICES
    ids = graph.get_original_ids()
    return to_edge_set(
        zip(np.repeat(ids, graph.degrees()).tolist(), ids[graph.neighbors].tolist(), strict=True)
    )


def test_graph_without_url_has_note_and_is_in_manual():
    manual = get_project_path("docs/reproducing.md").read_text()
    names_without_url = CATALOGUE.keys() - {name for name, _ in ADDRESSES}
    assert {name for name in names_without_url if CATALOGUE[name]["phase"] != "fresh"} == {
        "Gong-gplus"
    }
    assert all(name in manual and CATALOGUE[name]["note"] for name in names_without_url)


def test_suitesparse_url_has_redirect_target_as_fallback():
    rows = [row for row in CATALOGUE.values() if urlsplit(row["url"]).netloc == "sparse.tamu.edu"]
    assert len(rows) == 30
    for row in rows:
        path = urlsplit(row["url"]).path
        assert row["fallback_url"] == f"http://sparse-files.engr.tamu.edu{path}"


def test_mirror_may_contain_archive_of_several_graphs(serve_entry, tmp_path):
    row = CATALOGUE["deezer-HR"]
    arcs = generate_arcs(row)
    (tmp_path / "mirror/deezer-HR.tar.gz").write_bytes(build_deezer_file(row, arcs))
    state = serve_entry(row["name"])
    store_graph(state)
    assert load_stored_edges(state) == to_edge_set(arcs)


@pytest.mark.parametrize(("name", "key"), ADDRESSES)
def test_each_url_gives_study_numbering(serve_entry, tmp_path, name, key):
    arcs = generate_arcs(CATALOGUE[name])
    content = build_published_file(CATALOGUE[name], key, arcs)
    state = serve_entry(name, **{key: content})
    metadata = store_graph(state)
    assert load_stored_edges(state) == to_edge_set(arcs)
    assert metadata.source.sha256 == hashlib.sha256(content).hexdigest()
    assert not list(tmp_path.rglob("*.mtx")) and not list(tmp_path.rglob("out.*"))


def test_graph_without_url_gets_instructions_and_loads_from_mirror(serve_entry, tmp_path):
    row = CATALOGUE["Gong-gplus"]
    state, arcs = serve_entry(row["name"]), generate_arcs(row)
    reason = state.find_skip_reason(())
    assert reason.status == "unavailable" and "by hand from https://" in reason.detail
    text = "".join(f"{u} {v} {(u + v) % 4}\n" for u, v in arcs)
    members = {"gplus/imc12/node_attri.txt": "0 -1 2\n", row["member"]: text}
    (tmp_path / "mirror/Gong-gplus.tar.gz").write_bytes(build_tar(members, "gz"))
    state = serve_entry(row["name"])
    assert state.find_skip_reason(()) is None
    store_graph(state)
    assert load_stored_edges(state) == to_edge_set(arcs)


@pytest.mark.parametrize("name", ["email-Enron", "cit-HepPh", "web-BerkStan"])
@pytest.mark.parametrize("fault", ["wrong graph", "truncated", "web page"])
def test_invalid_first_file_is_rejected_and_second_url_is_used(serve_entry, name, fault):
    row, arcs = CATALOGUE[name], generate_arcs(CATALOGUE[name])
    bad = {
        "wrong graph": build_snap_file(row, [*arcs, (3, VERTICES)]),
        "truncated": build_snap_file(row, arcs)[:-20],
        "web page": b"<html>Down for maintenance</html>",
    }[fault]
    state = serve_entry(name, snap_url=bad)
    with pytest.raises((InputError, DownloadError), match=r"(has 1\d|truncated|web page).*404"):
        store_graph(state)
    assert not state.stored_file.exists()
    store_graph(serve_entry(name, snap_url=bad, url=build_suitesparse_file(row, arcs)))
    assert load_stored_edges(state) == to_edge_set(arcs)


def test_changed_file_with_same_counts_is_rejected(serve_entry):
    row, arcs = CATALOGUE["cnr-2000"], generate_arcs(CATALOGUE["cnr-2000"])
    state = serve_entry(row["name"], url=build_suitesparse_file(row, arcs))
    store_graph(state)
    for path in [*state.list_local_files(), state.stored_file]:
        path.unlink()
    mirrored = [(VERTICES - 1 - u, VERTICES - 1 - v) for u, v in arcs]
    with pytest.raises(InputError, match="SHA-256"):
        store_graph(serve_entry(row["name"], url=build_suitesparse_file(row, mirrored)))
    assert not state.stored_file.exists()
