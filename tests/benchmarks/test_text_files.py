import json
import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def run_script(script, *arguments):
    command = [sys.executable, BENCHMARKS / script, *arguments]
    return subprocess.run(command, check=True, capture_output=True).stdout


def test_text_files_times_reading_and_writing(tmp_path):
    directories = "--output", tmp_path, "--scratch", tmp_path
    run_script("text_files.py", *directories, "--edges", "200", "--rounds", "1")
    results = json.loads((tmp_path / "text_files.json").read_text())
    assert [row["weights"] for row in results["writing"]] == ["none", "real"]
    assert min(results["reading"].values()) > 0


def test_bounded_memory_reports_arcs_and_cleans_up(tmp_path):
    results = json.loads(run_script("bounded_memory.py", "--scratch", tmp_path, "--arcs", "4000"))
    assert results["arcs"] == 4000 and not list(tmp_path.iterdir())
