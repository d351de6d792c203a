"""A campaign of the user's own graphs, arms, kernels, reuse counts and starts."""

import os
from pathlib import Path

import networkx as nx
import pytest
from campaign.tiny_study import GRAPHS, find_forced_outputs, find_row, format_edge_list

from reorderlab.campaign import worker
from reorderlab.cli import main

CAVES = GRAPHS["caves"]
USER_CODE = """import numpy as np

def by_degree(matrix):
    return np.argsort(np.diff(matrix.indptr), kind="stable")
"""


@pytest.fixture
def own(study):
    graphs = {"a": "mirror/caves.txt", "b": "mirror/grid.txt"}
    study.settings |= {"own_graphs": graphs, "arms": "degree", "kernels": "bfs", "starts": "given"}
    return study


def test_config_selects_arms_kernels_reuses_and_starts(own):
    settings = {"arms": "dbg,rcm", "kernels": "tc,bfs", "reuses": "1,50", "starts": None}
    evidence = own.run_stages("own", graphs="a", **settings)
    given, shuffled = (row.record for row in evidence.rows if row.graph == "a")
    assert (given.start, shuffled.start, evidence.reuses) == ("given", "shuffled", [1, 50])
    assert list(given.arms) == ["original", "dbg", "rcm"]
    controls = [record.arms["original"].draws[0] for record in (given, shuffled)]
    assert controls[0].trials.keys() == {"bfs", "tc"}
    assert controls[0].mean_log2_gap < controls[1].mean_log2_gap - 2


def test_edit_to_user_function_schedules_graphs_that_used_it(own):
    own.settings["arms"] = "{graph}.py:by_degree"
    Path("helper.py").write_text(USER_CODE)
    Path("a.py").write_text(USER_CODE)
    Path("b.py").write_text("from helper import by_degree\n")
    arm = find_row(own.run_stages("own"), "b").record.arms["by_degree"]
    assert arm.has_cost and arm.draws[0].seconds["mapping"] > 0
    Path("a.py").write_text(f'"""A docstring."""\n# A comment.\n{USER_CODE}')
    assert own.list_scheduled("own") == set()
    Path("helper.py").write_text(USER_CODE.replace("(np.diff", "(-np.diff"))
    assert own.list_scheduled("own") == {"b"}
    Path("a.py").write_text(USER_CODE.replace("(np.diff", "(-np.diff"))
    assert own.list_scheduled("own") == {"a", "b"}


@pytest.mark.parametrize(
    "source",
    [
        "from .helper import by_degree\n",
        "def by_degree(matrix):\n    return __import__('helper').by_degree(matrix)\n",
    ],
)
def test_each_user_file_is_keyed_on_the_helper_that_it_loaded(own, source):
    descending = USER_CODE.replace("(np.diff", "(-np.diff")
    for version, code in ("v1", USER_CODE), ("v2", descending):
        Path(version).mkdir()
        Path(version, "mine.py").write_text(source)
        Path(version, "helper.py").write_text(code)
    arms = {version: f"{version}/mine.py:by_degree" for version in ("v1", "v2")}
    own.settings |= {"own_graphs": {"a": "mirror/grid.txt"}, "arms": arms}
    measured = find_row(own.run_stages("own"), "a").record.arms
    assert measured["v1"].draws[0].fingerprint != measured["v2"].draws[0].fingerprint
    assert own.list_scheduled("own") == set()
    Path("v1/helper.py").write_text(descending)
    case = own.open_campaign("own").graphs["a"].cases[0]
    assert case.get_row_record().detail.endswith("out of date: the file of v1 has changed")


def test_own_path_changed_to_missing_file_makes_row_unavailable(own):
    own.settings["own_graphs"] = {"a": "mirror/caves.txt"}
    own.run_stages("own", trials=2)
    expected = find_row(own.run_stages("own"), "a").record
    evidence = own.run_stages("own", own_graphs={"a": "elsewhere/caves.txt"})
    (row,) = evidence.rows
    assert (row.status, row.detail) == ("unavailable", "elsewhere/caves.txt: no such file")
    assert evidence.other_setups == []
    Path("mirror/caves.txt").rename("moved.txt")
    assert find_row(own.run_stages("own", own_graphs={"a": "moved.txt"}), "a").record == expected


@pytest.mark.parametrize(
    ("options", "kernels", "is_directed"),
    [({}, "bfs,cc", True), ({"directed": "false"}, "bfs", False), ({}, "cc", False)],
)
def test_own_graph_keeps_its_direction(own, options, kernels, is_directed):
    expected = nx.gnm_random_graph(40, 200, seed=0, directed=True)
    header = "%%MatrixMarket matrix coordinate pattern general\n40 40 200\n"
    Path("a.mtx").write_text(header + format_edge_list(expected, lambda v: v + 1))
    own.settings |= {"own_graphs": {"a": {"path": "a.mtx", **options}}, "kernels": kernels}
    own.settings["starts"] = "given,shuffled"
    expected = expected if is_directed else expected.to_undirected()
    assert [row.edges for row in own.run_stages("own").rows] == [expected.size()] * 2
    for case in own.open_campaign("own").graphs["a"].cases:
        graph = worker._load_start_graph(case)
        ids = graph.get_original_ids()
        arcs = zip(ids.repeat(graph.degrees()), ids[graph.neighbors], strict=True)
        assert set(arcs) == set(expected.to_directed().edges)


def test_record_of_edited_function_is_left_out_of_other_setups(own):
    own.settings |= {"arms": "mine.py:by_degree", "graphs": "a"}
    Path("mine.py").write_text(USER_CODE)
    own.run_stages("own", trials=2)
    assert len(own.run_stages("own").other_setups) == 1
    Path("mine.py").write_text(USER_CODE.replace("(np.diff", "(-np.diff"))
    assert own.run_stages("own").other_setups == []


def test_syntax_error_in_user_file_exits_with_one_line(own):
    Path("mine.py").write_text(USER_CODE.replace("):", ")"))
    with pytest.raises(SystemExit, match=r"^error: mine\.py, line 3: [^\n]+$"):
        find_forced_outputs(own.settings | {"arms": "mine.py:by_degree"}, "own")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "mine.py: no such file"),
        ("x = 1", "defines no function 'by_degree'"),
        (USER_CODE.replace("indptr", "intptr"), "AttributeError at line 4"),
    ],
)
def test_broken_user_function_becomes_one_line_detail(own, source, cause):
    if source:
        Path("mine.py").write_text(source)
    record = find_row(own.run_stages("own", graphs="a", arms="mine.py:by_degree"), "a").record
    assert record.status == "failed"
    assert cause in record.detail and "\n" not in record.detail


def write_mapping(graph_file, order="rcm"):
    with pytest.raises(SystemExit, match="0"):
        main(["reorder", graph_file, "--order", order, "--mapping", "a.lo"])


@pytest.mark.parametrize("get_id", [int, lambda v: 1000 + 7 * v, "città{}".format])
def test_mapping_from_command_line_works_as_arm(own, get_id):
    Path("a.txt").write_text(format_edge_list(CAVES, get_id))
    write_mapping("a.txt")
    own.settings |= {"own_graphs": {"a": "a.txt"}, "arms": "rcm", "starts": "given,shuffled"}
    evidence = own.run_stages("own", extra_arms={"stored": "13:{graph}.lo"})
    given, shuffled = (row.record.arms for row in evidence.rows)
    assert given["stored"].draws[0].fingerprint == given["rcm"].draws[0].fingerprint
    gaps = [arms["stored"].draws[0].mean_log2_gap for arms in (given, shuffled)]
    assert gaps[0] == pytest.approx(gaps[1])


def test_stored_mapping_has_cost_only_with_seconds(own):
    def measure_ratios(arm):
        row = find_row(own.run_stages("own", extra_arms={"stored": arm}), "a")
        ratios = {name: each.value for name, each in row.estimates.items() if "stored" in name}
        return row.record.observations, ratios

    own.settings["own_graphs"] = {"a": "mirror/caves.txt"}
    write_mapping("mirror/caves.txt")
    draws, kernel_only = measure_ratios("13:a.lo")
    assert kernel_only and not any("reuse" in name for name in kernel_only)
    for seconds in ("100", {"a": 100}):
        same_draws, with_cost = measure_ratios({"order": "13:a.lo", "seconds": seconds})
        end_to_end = [value for name, value in with_cost.items() if name.endswith("reuse1")]
        assert same_draws == draws
        assert end_to_end and max(end_to_end) < 0.1
    write_mapping("mirror/caves.txt", "degree")
    assert own.list_scheduled("own", extra_arms={"stored": "13:a.lo"}) == {"a"}


@pytest.mark.skipif("GRAPHBREW" not in os.environ, reason="set GRAPHBREW to a build's directory")
def test_graphbrew_engine_accepts_any_order_string(own):
    write_mapping("mirror/caves.txt")
    arms = {"gorder": "9", "corder": "10", "stored": "13:a.lo"}
    build = {"engine": "graphbrew", "graphbrew": os.environ["GRAPHBREW"]}
    record = find_row(own.run_stages("own", graphs="a", extra_arms=arms, **build), "a").record
    assert record.status == "measured", record.detail
    gaps = {name: arm.draws[0].mean_log2_gap for name, arm in record.arms.items()}
    assert gaps["stored"] < 3 and gaps["gorder"] < 3
