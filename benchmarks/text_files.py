"""Time the reading and writing of graphs as text, and compare with SciPy's `mmwrite`.

    python benchmarks/text_files.py

The calls of each task are interleaved, and each value is a median. This package's writers fsync the
file, so `mmwrite` is timed both without and with an fsync.
"""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import mmwrite
from suite import create_parser, measure_interleaved, time_function, write_results

from reorderlab.evidence.render import Table
from reorderlab.io.edges import EdgeList
from reorderlab.io.formats import read_graph, write_edges
from reorderlab.jit import using_threads
from reorderlab.measure.provenance import describe_environment


def generate_edges(count: int, weighted: bool, name_format: str | None = None) -> EdgeList:
    """Return `count` random edges, ten for each vertex. `name_format` turns ids into names."""
    rng, vertices = np.random.default_rng(0), max(count // 10, 2)
    sources = rng.permutation(np.arange(count, dtype=np.int32) % vertices)
    labels = np.arange(vertices)
    if name_format:
        labels = np.array([name_format.format(label) for label in labels.tolist()], object)
    weights = rng.random(count) if weighted else None
    return EdgeList(sources, rng.permutation(sources), labels, weights)


def measure_medians(calls: dict[str, Callable[[], Any]], rounds: int) -> dict[str, float]:
    """Return the median seconds of each of `calls` over `rounds`, after one warm-up round."""
    contestants = {name: partial(time_function, call) for name, call in calls.items()}
    samples = measure_interleaved(contestants, rounds + 1)
    return {name: float(np.median(seconds[1:])) for name, seconds in samples.items()}


def time_writing(directory: Path, count: int, weighted: bool, rounds: int) -> dict[str, Any]:
    edges = generate_edges(count, weighted)
    values = edges.weights if weighted else np.ones(count)
    matrix = sparse.coo_array((values, (edges.sources, edges.targets)), (edges.vertices,) * 2)

    def write_with_scipy(name: str, fsync: bool) -> None:
        mmwrite(
            directory / name, matrix, field="real" if weighted else "pattern", symmetry="general"
        )
        if fsync:
            with (directory / name).open("rb") as file:
                os.fsync(file.fileno())

    calls = {
        "mmwrite_synced": partial(write_with_scipy, "synced.mtx", True),
        "mtx": partial(write_edges, edges, directory / "g.mtx"),
        "edge_list": partial(write_edges, edges, directory / "g.txt"),
        "mmwrite": partial(write_with_scipy, "scipy.mtx", False),
    }
    return {
        "edges": count,
        "weights": "real" if weighted else "none",
        **measure_medians(calls, rounds),
    }


def time_reading(directory: Path, count: int, rounds: int) -> dict[str, Any]:
    calls = {}
    for kind, name_format in {
        "numbers": None,
        "names": "user_{}",
        "quoted_names": "User {}",
    }.items():
        write_edges(generate_edges(count, False, name_format), directory / f"{kind}.csv")
        calls[kind] = partial(read_graph, directory / f"{kind}.csv")
    return {"edges": count, **measure_medians(calls, rounds)}


def build_writing_table(results: dict[str, Any]) -> Table:
    rows = [
        [row["edges"], row["weights"], 1e3 * row["mtx"]]
        + [row[key] / row["mtx"] for key in ("mmwrite", "mmwrite_synced")]
        for row in results["writing"]
    ]
    columns = ["Edges", "Weights", "Our time, ms", "Speedup over mmwrite", "Over mmwrite and fsync"]
    caption = (
        "Writing a Matrix Market file, against SciPy's mmwrite. Our time always includes fsync. "
        "Medians; {cpu}, {threads} threads."
    ).format(**results["setting"])
    return Table("Writing text", caption, columns, rows)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--edges", type=int, nargs="+", default=[10_000, 300_000, 5_000_000])
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    with (
        using_threads(options.threads),
        tempfile.TemporaryDirectory(dir=options.scratch) as scratch,
    ):
        write_rows = [
            time_writing(Path(scratch), count, weighted, options.rounds)
            for count in options.edges
            for weighted in (False, True)
        ]
        read_row = time_reading(Path(scratch), max(options.edges), options.rounds)
        results = {"setting": describe_environment(), "writing": write_rows, "reading": read_row}
    write_results(options.output, "text_files", results, {"writing": build_writing_table(results)})


if __name__ == "__main__":
    main()
