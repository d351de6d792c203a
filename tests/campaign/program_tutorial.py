"""Run the C tutorial of docs/comparing.md in the current directory, with the installed package."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import scipy.io
import scipy.sparse

root = Path(__file__).parents[2]
section = (root / "docs/comparing.md").read_text().partition("## From a C program")[2]
compile_command, run_command = map(shlex.split, re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
(config,) = re.findall(r"```yaml\n(.*?)```", section, re.DOTALL)

shutil.copy(root / "examples/bfs_order.c", ".")
path = scipy.sparse.eye_array(30, k=1) + scipy.sparse.eye_array(30, k=-1)
scipy.io.mmwrite("graph.mtx", scipy.sparse.kronsum(path, path), symmetry="symmetric")  # a grid
Path("paper.yaml").write_text(config + "budget: 0\ndraws: 1\ntrials: 1\nmax_trials: 1\n")
subprocess.run(compile_command, check=True)
subprocess.run([sys.executable, "-m", *run_command, "--quiet", "all"], check=True)

results = Path("paper/own")
(row,) = json.loads((results / "evidence.json").read_text())["records"]
assert row["raw"]["arms"]["search(root=100)"]["cost_source"] == "reported"
assert row["estimates"]["search(root=0)/rabbit:reuse100"]["value"] > 0
files = re.findall(r"^\| `(\w+/\S+)` \|", section, re.MULTILINE)
assert files
for file in map(results.joinpath, files):
    assert file.stat().st_size
    assert file.suffix == ".pdf" or "search(root=100)" in file.read_text(), file
