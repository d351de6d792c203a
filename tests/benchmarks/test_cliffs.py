import json
import subprocess
import sys
from pathlib import Path

import networkx as nx

from reorderlab.kernels.registry import KERNELS
from reorderlab.orderings.registry import ORDERINGS

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "cliffs.py"


def test_cliffs_covers_every_ordering_and_kernel(tmp_path):
    nx.write_edgelist(nx.karate_club_graph(), tmp_path / "karate.el", data=False)
    options = ["--vertices", "36", "--rounds", "1", "--output", tmp_path]
    subprocess.run([sys.executable, SCRIPT, "karate.el", *options], check=True, cwd=tmp_path)
    cases = json.loads((tmp_path / "cliffs.json").read_text())["cases"]
    assert {"path", "lattice", "tree", "band", "karate"} <= {case["graph"] for case in cases}
    assert {case["threads"] for case in cases} == {1, 2, 16}
    table = (tmp_path / "cliffs-worst.md").read_text()
    assert all(f"| {name} |" in table for name in (*ORDERINGS, *KERNELS))
