import csv
import hashlib
import itertools
import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import scipy.io

from reorderlab.kernels.registry import KERNELS
from reorderlab.orderings.registry import ORDERINGS

PAIRS = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 3), (4, 4), (5, 6), (2, 7)]
MANUAL = Path(__file__).parents[2] / "docs" / "own-graphs.md"

mmread = partial(scipy.io.mmread, spmatrix=False)


def format_edge_list(label, separator=" "):
    return "".join(f"{label(u)}{separator}{label(v)}\n" for u, v in PAIRS)


def to_one_based(vertex):
    return vertex + 1


def to_name(vertex):
    return f"Zoë no. {vertex}"


def to_sparse_id(vertex):
    return 2**40 + 7 * vertex


# File name: its text, the options to read it, its id for a vertex, and that id in a .lo file.
FILES = {
    "dense.el": (format_edge_list(int), "", int, int),
    "sparse.txt": (format_edge_list(to_sparse_id), "", to_sparse_id, to_sparse_id),
    "from1.txt": (format_edge_list(to_one_based), "--ids one_based", to_one_based, to_one_based),
    "names.csv": ("source,target\n" + format_edge_list(to_name, ","), "", to_name, to_name),
    "g.mtx": (
        "%%MatrixMarket matrix coordinate pattern general\n8 8 9\n"
        + format_edge_list(to_one_based),
        "--undirected",
        to_one_based,
        int,
    ),
}


@pytest.fixture(autouse=True)
def input_files(attempt):
    for name, (text, *_) in FILES.items():
        Path(name).write_text(text)


def read_values(path="a.csv"):
    header, *rows = csv.reader(Path(path).read_text().splitlines())
    assert header == ["vertex", "value"]
    return dict(rows)


def read_lines(path):
    return Path(path).read_text().splitlines()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("shuffle", ["", "--shuffle 5"])
def test_mapping_file_uses_input_ids_and_round_trips(command, name, shuffle):
    _, options, _, to_stored_id = FILES[name]
    result = command(f"reorder {name} {options} {shuffle} --order degree -o o.el --mapping m.lo")
    assert list(result["seconds"]) == ["mapping", "validation", "relocation"]
    new_ids = {label: index for index, label in enumerate(read_lines("m.lo"))}
    assert new_ids[str(to_stored_id(2))] == 0 and len(new_ids) == 8
    assert read_lines("o.el") == [
        f"{new_ids[str(to_stored_id(u))]} {new_ids[str(to_stored_id(v))]}" for u, v in PAIRS
    ]
    for other in ("", "--shuffle 6"):
        command(f"reorder {name} {options} {other} --order 13:m.lo --mapping again.lo")
        assert read_lines("again.lo") == read_lines("m.lo")
    assert command(f"run {name} {options} --kernel cc --order 13:m.lo")["verified"] is True


@pytest.mark.parametrize("name", FILES)
def test_run_writes_values_with_input_ids(command, name):
    _, options, label, _ = FILES[name]
    line = f"run {name} {options} --shuffle 1 --order rabbit --source '{label(4)}' -o a.csv"
    result = command(f"{line} --kernel bfs --trials 3")
    assert len(result["trial_seconds"]) == 3 and result["source"] == label(4)
    parents = {str(label(v)): str(label(p)) for v, p in enumerate([2, 2, 3, 4, 4, 0, 0, 2])}
    unreached = "" if label is to_name else "-1"
    assert read_values() == parents | {str(label(5)): unreached, str(label(6)): unreached}

    def mix_bits(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    command(f"{line} --kernel sssp --weights hash --delta 8")
    weight = 1 + mix_bits((3 << 32 ^ 4 ^ 0x27491095) + 0x9E3779B97F4A7C15) % 255
    assert read_values()[str(label(3))] == str(weight)


def test_written_graph_preserves_direction_weights_loops_and_isolated_vertices(command):
    header = "%%MatrixMarket matrix coordinate real general\n6 6 5\n"
    Path("w.mtx").write_text(header + "1 2 0.1\n2 1 -7\n3 3 1e300\n4 2 0\n2 5 2.5\n")
    command("reorder w.mtx --order rcm --shuffle 2 -o o.mtx --mapping m.lo")
    old_ids = np.loadtxt("m.lo", int)
    assert np.array_equal(mmread("o.mtx").toarray(), mmread("w.mtx").toarray()[old_ids][:, old_ids])
    command("convert w.mtx w.npz")
    command("convert w.npz back.mtx")
    assert (mmread("back.mtx") != mmread("w.mtx")).nnz == 0 and mmread("back.mtx").nnz == 5
    assert command("convert w.mtx plain.sg --drop-weights")["vertices"] == 6


def test_sg_file_stores_original_ids(command):
    command("convert dense.el shuffled.sg --shuffle 4 --directed")
    command("reorder dense.el --shuffle 4 --order original --mapping shuffle.lo")
    trailer = np.frombuffer(Path("shuffled.sg").read_bytes()[-32:], "<i4")
    assert trailer.tolist() == list(map(int, read_lines("shuffle.lo"))) != list(range(8))
    command("reorder shuffled.sg --order degree --shuffle 1 -o o.el --mapping m.lo")
    new_ids = np.argsort(np.loadtxt("m.lo", int))
    written = Counter(map(tuple, np.loadtxt("o.el", int).tolist()))
    assert written == Counter((new_ids[u], new_ids[v]) for u, v in PAIRS)


def test_run_prints_text_and_writes_plot(attempt):
    status, output, errors = attempt(
        "run dense.el --kernel pr --order rule --trials 2 --plot p.png"
    )
    assert (status, errors) == (0, "")
    assert re.search(r"^Graph +8 vertices, 7 undirected edges\nDirection +undirected\n", output)
    assert re.search(r"\nOrder +rabbit\nReason +fewer", output)
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    assert re.search(
        r"Decision +rabbit, for bc at reuse 2\n", attempt("info g.mtx --kernel bc --reuse 2")[1]
    )


def test_advise_reports_cost_of_each_order(command, attempt):
    advice = command("advise g.mtx --kernel pr --reuse 2")
    assert {"original", "rabbit", advice["order"]} <= advice["predicted_seconds"].keys()
    text = attempt("advise g.mtx --kernel pr --reuse 2")[1]
    assert advice["reason"] in text and advice["scope"] in text
    assert re.search("own pr kernel, not .* your own loop.*reorderlab compare", advice["scope"])
    assert advice["scope"] in command("reorder g.mtx --order auto")["reason"]


def test_run_without_check_is_not_reported_as_verified(command, attempt, monkeypatch):
    assert command("run dense.el --kernel cc")["verified"] is True
    monkeypatch.setitem(KERNELS, "cc", replace(KERNELS["cc"], check=lambda *_: 1 / 0))
    assert command("run dense.el --kernel cc --no-check")["verified"] is False
    assert "verified" not in attempt("run dense.el --kernel cc --no-check")[1]


@pytest.mark.parametrize("line", ["info", "advise", "reorder --order dbg", "run --kernel cc"])
def test_every_graph_command_accepts_read_options(command, line):
    Path("t.mtx").write_text("id,a,b\n7,0,1\n8,1,2\n")
    options = "t.mtx --format edgelist --header --columns a,b --vertices 5 --directed"
    result = command(f"{line} {options}")
    assert line == "advise" or (result["vertices"], result["edges"], result["directed"]) == (
        5,
        2,
        True,
    )
    assert command(f"convert {options} o.mtx")["vertices"] == 5


@pytest.mark.parametrize(
    "line", ["info", "advise", "reorder --order dbg", "run --kernel cc", "run --kernel sssp"]
)
def test_command_reports_how_file_was_read(command, attempt, line):
    Path("t.csv").write_text("# roads\nweight,source,target\n7,0,1\n8,1,2\n")
    summary = command(f"{line} t.csv")["read_summary"]
    columns = [summary[f"{role}_column"] for role in ("source", "target", "weight")]
    assert columns == ["source", "target", "weight"] and summary["header_line"] == 2
    assert re.search(r"^Read +.*'source'.*'target'.*'weight'", attempt(f"{line} t.csv")[1], re.M)


def test_info_states_that_first_row_is_an_edge(attempt):
    Path("t.csv").write_text("0,1\n5,6\n")
    assert "no header, so the first row '0,1' is an edge" in attempt("info t.csv")[1]


def test_run_escapes_formula_like_names_in_csv(command):
    names = ["=1+1", "@cmd", 'a "b", c', "007"]
    with Path("n.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("source", "target"), *itertools.pairwise(names)])
    command("run n.csv --kernel bfs --source 007 -o a.csv")
    safe = ["'=1+1", "'@cmd", *names[2:]]
    assert read_values() == dict(zip(safe, [*safe[1:], "007"], strict=True))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("info absent.txt", "absent.txt: No such file"),
        ("info .", "directory"),
        ("info cut.mtx", "cut.mtx.*truncated"),
        ("info dense.el --ids one_based", "dense.el.*1"),
        ("info dense.el --ids sparse", "'sparse'"),
        ("info dense.el --llc lots", "'lots'"),
        ("info dense.el --kernel pagerank", "'pagerank'"),
        ("info dense.el --threads 0", "threads"),
        ("info dense.el --reuse many", "--reuse"),
        ("info dense.el --shufle 0", "--shuffle"),
        ("reorder dense.el", "--order"),
        ("reorder absent.txt --order 12:leiden:hrab", "'hrab'"),
        ("reorder dense.el --order dbg -o dense.el", "overwrite the input"),
        ("reorder dense.el --order dbg -o link.el", "overwrite the input"),
        ("reorder dense.el --order dbg --mapping sub/../dense.el", "overwrite the input"),
        ("reorder dense.el --order 13:twice.lo --mapping twice.lo", "overwrite the input"),
        ("reorder dense.el --order dbg -o o.el --mapping o.el", "another output"),
        ("reorder dense.el --order dbg -o o.gml --mapping m.lo", "o.gml.*must end in"),
        ("reorder dense.el --order dbg -o o.el --plot p.doc", "p.doc.*must end in"),
        ("reorder dense.el --order dbg -o .", "directory"),
        ("reorder dense.el --order dbg -o g.mtx/o.el", "g.mtx"),
        ("reorder from1.txt --order 13:twice.lo", "twice.lo.*3.*'1' is listed twice"),
        ("reorder from1.txt --order 13:short.lo", "short.lo.*2 vertices"),
        ("reorder sparse.txt --order 13:short.lo", "short.lo.*'1' is not a vertex"),
        ("run g.mtx --kernel bfs --source 0", "g.mtx.*no vertex '0'"),
        ("run g.mtx --kernel bfs --source 99999999999999999999999", "no vertex"),
        ("run negative.wel --kernel sssp -o a.csv", "negative.wel.*2"),
        ("run dense.el --kernel cc -o dense.el", "overwrite the input"),
        ("run pair.v --kernel cc -o pair.e", "overwrite the input"),
        ("reorder pair.e --order dbg --mapping pair.v", "overwrite the input"),
        ("reorder pair.e --order dbg --mapping pair.properties", "overwrite the input"),
        ("run dense.el --kernel pr --source 0", "'pr' does not use source='0'"),
        ("convert dense.el dense.el", "overwrite the input"),
        ("convert negative.wel o.el", "weights"),
    ],
)
def test_error_prints_one_line_and_modifies_no_file(attempt, tmp_path, line, cause):
    Path("cut.mtx").write_text(FILES["g.mtx"][0][:-8])
    Path("negative.wel").write_text("0 1 5\n1 2 -5\n")
    Path("twice.lo").write_text("1\n2\n1\n")
    Path("short.lo").write_text("1\n2\n")
    Path("pair.e").write_text("1 2\n")
    Path("pair.v").write_text("1\n2\n3\n")
    Path("link.el").symlink_to("dense.el")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, output, errors = attempt(line)
    assert status != 0 and output == ""
    assert re.fullmatch(f"reorderlab: error: .*{cause}.*\n", errors)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_lists_every_order_and_kernel(attempt):
    assert {*ORDERINGS, *KERNELS} <= set(re.findall(r"\w+", attempt("run --help")[1]))
    assert "reproduce" in attempt("")[1] and "warm" in attempt("jit")[2]


def test_module_entry_point_returns_exit_code(tmp_path):
    line = [sys.executable, "-m", "reorderlab", "info", "absent.el"]
    process = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert process.returncode == 1 and process.stderr.count("\n") == 1


def test_own_graphs_page_examples_run(attempt):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", MANUAL.read_text(), re.DOTALL | re.MULTILINE)
    scope = {}
    for code in (code for language, code in blocks if language == "python"):
        exec(code, scope)
    commands = [line for language, code in blocks if language == "sh" for line in code.splitlines()]
    assert scope and commands
    for line in commands:
        status, _, errors = attempt(line.removeprefix("reorderlab "))
        assert status == 0, errors


@pytest.mark.parametrize("name", ["email-Enron", "cit-HepPh"])
def test_commands_match_reference_results_on_real_graphs(command, shared, name):
    expected = json.loads((shared / "study/expected.json").read_text())[name]
    path = shared / "graphs" / expected["file"]
    labels, graph = np.unique(np.loadtxt(path, np.int64)), f"{path} --shuffle 0 --undirected"
    result = command(f"info {graph} --llc 22MiB")
    for key in ("vertices", "edges", "avg_degree", "degree_cv"):
        assert result[key] == pytest.approx(expected[key], rel=1e-12)
    for order, key in (("original", "shuffle_sha256"), ("candidate", "candidate_sha256")):
        command(f"reorder {graph} --order {order} --threads 1 --mapping m.lo")
        positions = np.searchsorted(labels, np.loadtxt("m.lo", np.int64)).astype("<i4")
        assert hashlib.sha256(positions).hexdigest() == expected[key]
    source = labels[expected["source"]]
    command(f"run {graph} --kernel sssp --order rule --weights hash --source {source} -o a.csv")
    reached = [distance for distance in map(int, read_values().values()) if distance >= 0]
    assert (len(reached), sum(reached)) == (expected["reached"], expected["sssp_distance_sum"])
