import json
import subprocess
import sys
from pathlib import Path

import pytest
from interface_overhead import build_summary_table

from reorderlab.evidence.sizes import LARGE_ARCS

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "interface_overhead.py"


def test_interface_overhead_measures_tiny_graph(tmp_path):
    command = [sys.executable, SCRIPT, "road:500", "--rounds", "2", "--output", tmp_path]
    subprocess.run(command, check=True, cwd=tmp_path)
    results = json.loads((tmp_path / "interfaces.json").read_text())
    assert {record["start"] for record in results["run"]} == {"own", "shuffled"}
    for record in results["reorder"]:
        seconds = record["seconds"]
        assert len(seconds["SciPy"]) == 2 and 0 < seconds["reported"][0] <= seconds["waited"][0]
    for table, records in (("reorder", results["reorder"]), ("run", results["run"])):
        assert (tmp_path / f"interfaces-{table}.md").read_text().count("| road |") == len(records)


def test_summary_averages_speedup_over_fastest_peer_by_size_class():
    records = [
        {
            "kernel": "bfs",
            "entries": entries,
            "seconds": {"unchecked": [1], "SciPy": [scipy_seconds], "igraph": [8]},
        }
        for entries, scipy_seconds in ((10, 2), (20, 50), (LARGE_ARCS, 3))
    ]
    table = build_summary_table({"reorder": [], "run": records}, "")
    assert table.columns == ["Call", "Small graphs", "Large graphs", "Worst graph"]
    assert table.rows == [["run: bfs", pytest.approx(4), pytest.approx(3), 2]]
