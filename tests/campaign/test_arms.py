"""Arms with parameters, arms that run a program, and the baseline."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from campaign.tiny_study import find_forced_outputs, find_row

from reorderlab.resources import get_project_path

USER_CODE = """import numpy as np

def rotate(matrix, shift, scale=1.0):
    assert type(shift) is int and type(scale) is float
    return np.roll(np.arange(matrix.shape[0]), shift)
"""
PLACEHOLDERS = ["{input}", "{output}"]


@pytest.fixture
def own(study):
    study.settings |= {"own_graphs": {"a": "mirror/caves.txt"}, "arms": "degree"}
    study.settings |= {"kernels": "bfs", "starts": "given"}
    return study


def test_parameter_lists_expand_to_every_combination(own):
    parameters = {"shift": [1, 2], "mode": ["a/b", [3, 4]], "scale": "1e-3"}
    arms = {"mine": {"order": "mine.py:rotate", "parameters": parameters}}
    orders = own.open_campaign("own", arms=arms).graphs["a"].orders
    assert {name: order.parameters for name, order in orders.items()} == {
        "original": {},
        "mine(shift=1,mode=a_b)": {"shift": 1, "mode": "a/b", "scale": 0.001},
        "mine(shift=1,mode=_3_4_)": {"shift": 1, "mode": [3, 4], "scale": 0.001},
        "mine(shift=2,mode=a_b)": {"shift": 2, "mode": "a/b", "scale": 0.001},
        "mine(shift=2,mode=_3_4_)": {"shift": 2, "mode": [3, 4], "scale": 0.001},
    }


def test_ablation_is_measured_and_baseline_changes_only_the_evidence(own):
    Path("mine.py").write_text(USER_CODE)
    parameters = {"shift": ["0", "60"], "scale": "0.5"}
    own.settings["arms"] = {"mine": {"order": "mine.py:rotate", "parameters": parameters}}
    before = find_row(own.run_stages("own"), "a")
    hashes = {name: arm.draws[0].fingerprint for name, arm in before.record.arms.items()}
    assert hashes["original"] == hashes["mine(shift=0)"] != hashes["mine(shift=60)"]

    own.settings["baseline"] = "mine(shift=0)"
    assert "results/own/evidence.json" in find_forced_outputs(own.settings, "own")
    after = find_row(own.run_stages("own"), "a")
    assert after.record == before.record
    over_original = [before.estimates[f"mine(shift={s})/original:reuse1"].value for s in (60, 0)]
    actual = after.estimates["mine(shift=60)/mine(shift=0):reuse1"].value
    assert actual == pytest.approx(over_original[0] / over_original[1])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_rebuilt_program_invalidates_its_record(own):
    def compile_program(option):
        source = get_project_path("examples/bfs_order.c")
        subprocess.run(["cc", option, "-o", "bfs_order", source], check=True)

    command = {"command": ["./bfs_order", *PLACEHOLDERS], "seconds_pattern": r"seconds: (\S+)"}
    own.settings["arms"] = {"bfs": command}
    assert own.run_stages("own").rows[0].detail == "bfs_order: no such file"
    compile_program("-O1")
    arms = find_row(own.run_stages("own"), "a").record.arms
    assert arms["bfs"].draws[0].fingerprint != arms["original"].draws[0].fingerprint
    assert own.list_scheduled("own") == set()
    compile_program("-O0")
    assert own.list_scheduled("own") == {"a"}


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import time; time.sleep(600)", "did not finish within timeout=3 s"),
        ("import os; os.abort()", "killed by signal 6"),
        ("import sys; open(sys.argv[2], 'w').write('0\\n0\\n')", "ids 0 to 119"),
    ],
)
def test_broken_program_fails_only_its_graph(own, code, cause):
    reverse = "import sys; print(*range(int(sys.argv[3]))[::-1], file=open(sys.argv[2], 'w'))"
    Path("a.py").write_text(code)
    Path("b.py").write_text(reverse)
    command = [sys.executable, "-S", "{graph}.py", *PLACEHOLDERS, "{vertices}"]
    own.settings["own_graphs"] = dict.fromkeys("ab", "mirror/caves.txt")
    broken, working = own.run_stages("own", arms={"mine": {"command": command, "timeout": 3}}).rows
    assert (broken.status, working.status) == ("failed", "measured")
    assert cause in broken.detail and "\n" not in broken.detail
