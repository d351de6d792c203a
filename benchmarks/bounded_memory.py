"""Print, as JSON, the peak memory of reading a large text edge list, and the size of its CSR.

    python benchmarks/bounded_memory.py --scratch DIRECTORY

The file lists every edge in both directions, as SNAP's undirected graphs often do. That is the
harder case: half of what is parsed is dropped as duplicates. The default needs 13 GB of disk.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from reorderlab.io.formats import read_graph
from reorderlab.io.text.writer import write_table
from reorderlab.jit import thread_count, using_threads
from reorderlab.machine import get_cpu_model


def write_ring(path: Path, vertices: int, degree: int) -> None:
    """Write a ring with random labels to `path`. Each vertex has its `degree` nearest."""
    labels = np.random.default_rng(0).permutation(vertices)
    with path.open("wb") as file:
        for step in range(1, degree // 2 + 1):
            neighbors = np.roll(labels, step)
            write_table(file, " ", [labels, neighbors])
            write_table(file, " ", [neighbors, labels])


def get_peak_rss() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def read_ring(path: Path, degree: int, threads: int | None) -> dict[str, Any]:
    tempfile.tempdir = str(path.parent)
    small = path.with_name("small.el")
    small.write_text("0 1\n")
    with using_threads(threads):
        read_graph(small)
        idle_bytes, start = get_peak_rss(), time.perf_counter()
        graph = read_graph(path).graph
        seconds, peak = time.perf_counter() - start, get_peak_rss()
        threads = thread_count()
    if (graph.degrees() != degree).any():
        raise SystemExit("the graph that was read is not the one that was written")
    csr_bytes = graph.offsets.nbytes + graph.neighbors.nbytes
    return {
        "vertices": graph.vertices,
        "arcs": graph.arcs,
        "offset_type": str(graph.offsets.dtype),
        "file_bytes": path.stat().st_size,
        "csr_bytes": csr_bytes,
        "idle_bytes": idle_bytes,
        "peak_bytes": peak,
        "peak_over_csr": peak / csr_bytes,
        "read_seconds": seconds,
        "threads": threads,
        "cpu": get_cpu_model(),
    }


def run_in_subprocess(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return `function(*arguments)` from a fresh process, whose peak RSS is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arcs", type=int, default=500_000_000)
    parser.add_argument("--degree", type=int, default=32, help="an even number")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--scratch", type=Path, help="a directory on disk; by default TMPDIR")
    options = parser.parse_args()
    if options.degree < 2 or options.degree % 2 or options.arcs // options.degree <= options.degree:
        parser.error("--degree must be even, positive, and below the number of vertices")
    with tempfile.TemporaryDirectory(dir=options.scratch) as directory:
        path = Path(directory) / "ring.el"
        run_in_subprocess(write_ring, path, options.arcs // options.degree, options.degree)
        print(
            json.dumps(
                run_in_subprocess(read_ring, path, options.degree, options.threads), indent=1
            )
        )


if __name__ == "__main__":
    main()
