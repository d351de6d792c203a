import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest
from scaling import ORDERS, build_tables
from suite import label_rounds

from reorderlab.selector.rule import STUDY_KERNELS

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "scaling.py"


def test_scaling_measures_tiny_graph(tmp_path):
    nx.write_edgelist(nx.karate_club_graph(), tmp_path / "karate.el", data=False)
    options = ["--vertices", "80", "--rounds", "1", "--output", tmp_path]
    subprocess.run([sys.executable, SCRIPT, "karate.el", *options], check=True, cwd=tmp_path)
    stages = json.loads((tmp_path / "scaling.json").read_text())["graphs"]["karate"]["stages"]
    table = (tmp_path / "scaling-stages.md").read_text()
    assert {"rabbit", "candidate", "sssp", "relocation"} <= stages.keys()
    for name, stage in stages.items():
        assert stage["rounds"][0]["cores"] in ("steady", "near", "far", "mixed")
        assert f"| {name} |" in table


@pytest.mark.parametrize(
    ("latencies", "expected"),
    [((77, 83), {"Steady": 1.5}), ((26, 200), {"Near": 2, "Far": 1})],
)
def test_table_has_speedup_column_for_each_machine_state(latencies, expected):
    rounds = [
        {"one": 2, "all": seconds, "serial": 0, "latency_ns": [latency, latency]}
        for seconds, latency in zip((1, 2), latencies, strict=True)
    ]
    label_rounds(rounds)
    cell = {"rounds": rounds, "bytes_at_2": 1, "bytes_at_64": 1}
    stages = dict.fromkeys([*ORDERS, *STUDY_KERNELS, "relocation"], cell)
    results = {
        "setting": {"cpu": "CPU", "threads": 2},
        "graphs": {"g": {"arcs": 1, "stages": stages}},
        "awkward": {"path": dict.fromkeys(stages, 8)},
    }
    table = build_tables(results)["stages"]
    speedups = dict(zip(table.columns[1:-5], table.rows[0][1:-5], strict=True))
    assert speedups == pytest.approx(expected)
