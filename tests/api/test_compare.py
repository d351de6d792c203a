import json
import math
import pickle
import re
import time
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from evidence.synthetic import make_record

import reorderlab
from reorderlab.api.comparison import Comparison
from reorderlab.cli import main
from reorderlab.evidence.rows import build_measured_row
from reorderlab.measure.draw import Benchmark

MATRIX = nx.to_scipy_sparse_array(nx.karate_club_graph())
COLUMNS = ["mapping_seconds", "run_seconds", "speedup", "low", "high", "break_even"]


def make_comparison(condition="far", **arms):
    """Each of `arms` is a mapping and a kernel time over Rabbit's. `original` has kernel time 2."""
    record = make_record(arms=arms, kernels=["pr"], conditions=condition, noise=0.001)
    return Comparison("pr", condition, 3, build_measured_row(record, condition, [1])[0], [])


def test_best_returns_cheapest_order_at_each_reuse():
    comparison = make_comparison(
        cheap=(0.5, 1.5), costly=(9, 0.5), neither=(9, 1.5), slower=(0.1, 3)
    )
    table, min_reuses = comparison.table, comparison.best_from
    assert list(min_reuses) == ["original", "cheap", "costly"]
    for reuse in range(1, 100):
        cheapest = (table["mapping_seconds"] + reuse * table["run_seconds"]).idxmin()
        assert (
            comparison.best(reuse)
            == cheapest
            == [o for o in min_reuses if min_reuses[o] <= reuse][-1]
        )
    assert min_reuses["cheap"] == math.ceil(table.loc["cheap", "break_even"])
    assert table.loc["slower", "break_even"] == math.inf
    assert comparison.answer == "Reorder with cheap from 4 runs, and with costly from 32 runs."


def test_best_ignores_insignificant_speedup():
    comparison = make_comparison(same=(0.001, 1.9999))
    assert comparison.best(10**9) == "original"
    assert comparison.answer.startswith("Don't reorder")


def test_printed_table_has_row_for_each_order():
    comparison = make_comparison(cheap=(0.5, 1.5))
    header, *lines = str(comparison).split("\n\n")[1].splitlines()
    assert header.split() == ["order", *comparison.table.columns]
    assert [line.split()[0] for line in lines] == list(comparison.table.index)
    assert {len(line) for line in lines} == {len(header)}
    assert comparison.row["raw"]["settings"]["kernels"] == ["pr"]


def test_answer_suggests_vertex_data_for_implausible_slowdown():
    comparison = replace(make_comparison(broken=(0.5, 100)), workload="solve")
    assert re.search(r"50 times slower under broken.*vertex_data", comparison.answer)


def test_disturbed_comparison_prints_warning_first():
    assert str(make_comparison("disturbed", cheap=(0.5, 1.5))).startswith("Other work disturbed")


@pytest.mark.parametrize(("budget", "expected_draws"), [(0, 3), (5.5, 5)])
def test_compare_stops_within_budget_when_every_draw_is_disturbed(
    monkeypatch, budget, expected_draws
):
    take_draw, draw_indices = Benchmark.take_draw, []

    def take_disturbed_draw(benchmark, draw_index):
        draw_indices.append(draw_index)
        draw = take_draw(benchmark, draw_index)
        draw.observation.condition = "disturbed"
        return draw

    monkeypatch.setattr(Benchmark, "take_draw", take_disturbed_draw)
    # On this clock, each draw takes one second.
    monkeypatch.setattr("reorderlab.api.comparison.start_stopwatch", lambda: draw_indices.__len__)
    comparison = reorderlab.compare(MATRIX, ["degree"], lambda matrix: None, budget=budget)
    assert (comparison.condition, comparison.draws) == ("disturbed", expected_draws)
    assert pickle.loads(pickle.dumps(comparison)).table.equals(comparison.table)


@pytest.mark.parametrize(("max_seconds", "expected_trials"), [(1e-4, 1), (60, 5)])
def test_compare_repeats_only_short_trials(monkeypatch, max_seconds, expected_trials):
    monkeypatch.setattr("reorderlab.api.comparison.MAX_TRIAL_SECONDS", max_seconds)
    comparison = reorderlab.compare(MATRIX, ["degree"], lambda matrix: time.sleep(0.001), budget=0)
    assert comparison.row["raw"]["settings"]["trials"] == expected_trials


def test_table_reports_locality_of_each_order():
    path = nx.to_scipy_sparse_array(nx.path_graph(4))
    table = reorderlab.compare(path, {"split": [0, 2, 1, 3]}, lambda matrix: None, budget=0).table
    assert table["bandwidth"].to_dict() == {"original": 1, "split": 2}
    assert 1 <= table.loc["original", "bits_per_edge"] < table.loc["split", "bits_per_edge"]


def test_workload_receives_reordered_matrix_for_each_order(tmp_path):
    received, reversed_ids = set(), np.arange(34)[::-1]

    def rotate_slowly(matrix):
        time.sleep(0.002)
        return np.roll(np.arange(34), 1)

    def record_matrix(matrix):
        assert type(matrix) is type(MATRIX)
        received.add(matrix.toarray().tobytes())

    orders = {"slow": rotate_slowly, "unknown": reversed_ids, "known": reversed_ids}
    comparison = reorderlab.compare(MATRIX, orders, record_matrix, costs={"known": 5}, budget=0)
    expected = [np.arange(34), rotate_slowly(None), reversed_ids]
    assert received == {MATRIX[order][:, order].toarray().tobytes() for order in expected}
    assert list(comparison.table.index) == ["original", *orders]
    assert list(comparison.table.columns[:6]) == COLUMNS
    original, slow_cost, unknown, known = comparison.table["mapping_seconds"]
    assert original == 0 and slow_cost >= 0.002 and math.isnan(unknown) and known >= 5
    with pytest.raises(reorderlab.InputError, match="must end in"):
        comparison.plot(tmp_path / "reuse.doc")
    comparison.plot(tmp_path / "reuse.png")
    assert (tmp_path / "reuse.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"orders": ["auto"]}, "only chooses"),
        ({"orders": [np.arange(34), np.arange(34)]}, "two orders are named 'array'"),
        ({"orders": ["original"]}, "at least one"),
        ({"workload": "pagerank"}, "'pagerank'"),
        ({"costs": {"rabbit": 1}}, "not an array or a stored mapping"),
        ({"budget": -1}, "budget"),
    ],
)
def test_compare_rejects_invalid_argument(arguments, message):
    with pytest.raises(reorderlab.InputError, match=message):
        reorderlab.compare(MATRIX, **arguments)


def test_compare_command_measures_directed_graph(tmp_path, capsys):
    path = tmp_path / "g.txt"
    path.write_text("10 20 3\n20 30 1\n10 40 2\n")
    options = ["--orders", "dbg,rabbit", "--kernel", "sssp", "--budget", "0", "--directed"]
    with pytest.raises(SystemExit, match="0"):
        main(["compare", str(path), *options, "--json"])
    table = json.loads(capsys.readouterr().out)["table"]
    assert list(table) == ["original", "dbg", "rabbit"]
    assert table["rabbit"]["mapping_seconds"] > 0
