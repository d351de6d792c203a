import json
import subprocess
import sys
from pathlib import Path

import networkx as nx

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "semirings.py"


def test_benchmark_writes_results_for_tiny_graph(tmp_path):
    nx.write_edgelist(nx.karate_club_graph(), tmp_path / "karate.el", data=False)
    command = [sys.executable, SCRIPT, "karate.el", "--rounds", "1", "--output", tmp_path]
    subprocess.run(command, check=True, cwd=tmp_path)
    graphs = json.loads((tmp_path / "jit.json").read_text())["graphs"]
    assert list(graphs) == ["karate", "karate, shuffled"]
    assert graphs["karate"]["128 columns"]["rival"] == "scipy"
    assert "| karate, shuffled |" in (tmp_path / "jit-graphs.md").read_text()
