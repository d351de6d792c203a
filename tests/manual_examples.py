"""Run the examples of docs/comparing.md in the current directory, with the installed reorderlab."""

import json
import re
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

import reorderlab
from reorderlab.graph.generators import generate

page = (Path(__file__).parents[1] / "docs/comparing.md").read_text()
# tests/campaign/ runs the last section, which needs a C compiler.
page = page.partition("## From a C program")[0]
blocks = {
    kind: re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL) for kind in ("python", "yaml", "sh")
}
ordering, *loops = blocks["python"]

graph = generate("social", 2000, avg_degree=8)
scipy.io.mmwrite(
    "graph.mtx", scipy.sparse.csr_array(([1] * graph.arcs, graph.neighbors, graph.offsets))
)
Path("mine.py").write_text(ordering)
Path("mine.yaml").write_text(blocks["yaml"][0] + "budget: 0\n")
for command in blocks["sh"]:
    _, *arguments = shlex.split(command)
    extra_arguments = ["--budget", "0"] if arguments[0] == "compare" else ["--quiet", "all"]
    subprocess.run([sys.executable, "-m", "reorderlab", *arguments, *extra_arguments], check=True)

rows = json.loads(Path("results/own/evidence.json").read_text())["records"]
assert [(row["start"], row["status"]) for row in rows] == [
    ("given", "measured"),
    ("shuffled", "measured"),
]
assert all(row["costs"]["hubs_then_bfs"]["mapping_s"]["pr"] > 0 for row in rows)
assert "hubs_then_bfs" in Path("results/own/figures/report.html").read_text()
assert any(
    r"hubs\_then\_bfs" in table.read_text() for table in Path("results/own/tables").glob("*.tex")
)

reorderlab.compare = partial(reorderlab.compare, budget=0)
namespace = {}
exec("\n".join(loops), namespace)
assert re.search(r"Reorder with|Don't reorder", namespace["comparison"].answer)
assert np.allclose(namespace["system"] @ namespace["x"], namespace["b"], atol=1e-6)
assert Path("reuse.png").exists() and Path("reuse.pdf").exists()
