"""Measure how each stage scales: with threads, on degenerate shapes, and past 2^31 arcs.

    python benchmarks/scaling.py [FILE...]
    python benchmarks/scaling.py --wide

The default graphs are five generated ones. Each round is labelled by whether the cores shared a
cache. `--wide` needs 20 GB of memory and two minutes.
"""

import ctypes
import re
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from suite import (
    KINDS,
    create_parser,
    find_hub,
    get_graph_name,
    label_rounds,
    load_shuffled_graph,
    measure_interleaved,
    time_function,
    write_results,
)

from reorderlab.evidence.render import Table
from reorderlab.graph.build import from_edges
from reorderlab.graph.csr import Graph
from reorderlab.graph.relocate import relocate_graph
from reorderlab.graph.shuffle import attach_hash_weights, shuffle_graph
from reorderlab.jit import using_threads
from reorderlab.kernels.kernel import Problem
from reorderlab.kernels.registry import KERNELS
from reorderlab.kernels.sssp import choose_delta
from reorderlab.measure.latency import measure_latency_ns
from reorderlab.measure.provenance import describe_environment
from reorderlab.measure.run import run_kernel
from reorderlab.orderings.registry import ORDERINGS
from reorderlab.orderings.reorder import reorder
from reorderlab.runtime.kernel_cache import require_compiled_code, time_call
from reorderlab.runtime.pool import ThreadPool
from reorderlab.selector.rule import STUDY_KERNELS

ORDERS = ("rabbit", "candidate")
DEGENERATE_SHAPES = ("star", "path", "tiny components")


def build_stages(graph):
    """Return a call for each stage, by name. All run on `graph` in its current numbering."""
    mapping, weighted = reorder(graph, "rabbit").mapping, attach_hash_weights(graph)
    problem = Problem(find_hub(graph), choose_delta(weighted))
    return {
        **{order: partial(ORDERINGS[order], graph) for order in ORDERS},
        **{kernel: partial(KERNELS[kernel].run, weighted, problem) for kernel in STUDY_KERNELS},
        "relocation": partial(relocate_graph, graph, mapping),
    }


def measure_serial_fraction(call):
    """Return the seconds of `call`, and the fraction of them outside parallel regions."""
    run_team, parallel_seconds = ThreadPool.run, []

    def run_timed_team(self, entry, size, arguments):
        result, seconds = time_call(run_team, self, entry, size, arguments)
        parallel_seconds.append(seconds if size > 1 else 0)
        return result

    with patch.object(ThreadPool, "run", run_timed_team):
        seconds = time_function(call)
    return seconds, 1 - sum(parallel_seconds) / seconds


def read_peak_rss():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure_rss_increase(call, threads):
    """Return the bytes by which `call` raises the resident set size. Needs Linux and glibc."""
    with using_threads(threads):
        call()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        baseline = read_peak_rss()
        call()
        return read_peak_rss() - baseline


def measure_round(call):
    """Time `call` on one thread and then on all, with a latency probe around the second run."""
    with using_threads(1):
        serial_seconds = time_function(call)
    latency_before = measure_latency_ns(2)
    seconds, serial_fraction = measure_serial_fraction(call)
    latencies = [latency_before, measure_latency_ns(2)]
    return {
        "one": serial_seconds,
        "all": seconds,
        "serial": serial_fraction,
        "latency_ns": latencies,
    }


def measure_graphs(graphs, rounds):
    """Time every stage of every graph in each round, so that all see each machine state."""
    results = {name: {"arcs": graph.arcs, "stages": {}} for name, graph in graphs.items()}
    contestants = {}
    for name, graph in graphs.items():
        for stage, call in build_stages(graph).items():
            memory = {f"bytes_at_{n}": measure_rss_increase(call, n) for n in (2, 64)}
            results[name]["stages"][stage] = memory
            contestants[name, stage] = partial(measure_round, call)
    samples = measure_interleaved(contestants, rounds)
    label_rounds([entry for entries in samples.values() for entry in entries])
    for (name, stage), entries in samples.items():
        results[name]["stages"][stage]["rounds"] = entries
    return results


def build_degenerate_graph(shape, vertices):
    ids = np.arange(1, vertices)
    targets = {"star": ids * 0, "path": ids - 1, "tiny components": ids - ids % 4}[shape]
    return from_edges(ids, targets, vertices)


def measure_growth(shape, vertices):
    """Return each stage's time on `vertices` over that on an eighth, in the worse of two orders."""
    growth = {}
    graphs = [build_degenerate_graph(shape, count) for count in (vertices // 8, vertices)]
    for small, large in graphs, [shuffle_graph(graph, 0) for graph in graphs]:
        small_stages, large_stages = build_stages(small), build_stages(large)
        for name in small_stages:
            small_seconds = min(time_function(small_stages[name]) for _ in range(3))
            large_seconds = min(time_function(large_stages[name]) for _ in range(3))
            growth[name] = max(large_seconds / small_seconds, growth.get(name, 0))
    return growth


def measure_wide():
    """Run and check each stage on disjoint cliques of 2048 vertices, with over 2^31 arcs."""
    size, cliques = 2048, 520
    clique = np.tile(np.arange(size, dtype=np.int32), size)[~np.eye(size, dtype=bool).ravel()]
    neighbors = (np.arange(cliques, dtype=np.int32)[:, None] * size + clique).ravel()
    graph = Graph(np.arange(size * cliques + 1) * (size - 1), neighbors)
    seconds = {}
    for order in ORDERS:
        old_of_new, seconds[order] = time_call(ORDERINGS[order], graph)
        assert np.array_equal(np.sort(old_of_new), np.arange(graph.vertices))
    relocated, _, costs = reorder(graph, "random")
    clique_ids = relocated.get_original_ids() // size
    assert (clique_ids[relocated.neighbors[1 - size :]] == clique_ids[-1]).all()
    seconds["relocation"] = costs["relocation"]
    del relocated
    for kernel in STUDY_KERNELS:
        seconds[kernel] = run_kernel(graph, kernel, source=graph.vertices - 1).trial_seconds[0]
    return {"arcs": graph.arcs, "seconds": seconds}


def measure_start_up(scratch, rounds):
    """Return the median seconds of two commands that do almost no work."""

    def time_command(*arguments):
        command = [sys.executable, "-m", "reorderlab", *arguments]
        return time_function(subprocess.check_output, command)

    path = scratch / "triangle.el"
    path.write_text("0 1\n1 2\n2 0\n")
    commands = {
        "help": partial(time_command, "--help"),
        "info": partial(time_command, "info", path),
    }
    samples = measure_interleaved(commands, rounds)
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def compute_speedup(cells, state):
    """Return the geometric mean of each cell's median speedup, over its rounds in `state`."""
    ratios = [
        [r["one"] / r["all"] for r in cell["rounds"] if r["cores"] == state] for cell in cells
    ]
    medians = [statistics.median(cell_ratios) for cell_ratios in ratios if cell_ratios]
    return statistics.geometric_mean(medians) if medians else None


def compute_median(cell, field):
    return statistics.median(entry[field] for entry in cell["rounds"])


def build_tables(results):
    graphs, rows = results["graphs"].values(), []
    arcs = sum(graph["arcs"] for graph in graphs)
    tags = [r["cores"] for graph in graphs for c in graph["stages"].values() for r in c["rounds"]]
    states = ["steady"] if "steady" in tags else ["near", "far"]

    def compute_speedups(names):
        cells = [graph["stages"][name] for graph in graphs for name in names]
        return [compute_speedup(cells, state) for state in states]

    for name in (*ORDERS, *STUDY_KERNELS, "relocation"):
        cells = [graph["stages"][name] for graph in graphs]
        rows.append(
            [
                name,
                *compute_speedups([name]),
                f"{max(compute_median(cell, 'serial') for cell in cells):.1%}",
                f"{1e9 * sum(compute_median(cell, 'all') for cell in cells) / arcs:.1f}",
                *(f"{sum(cell[f'bytes_at_{n}'] for cell in cells) / arcs:.1f}" for n in (2, 64)),
                f"{max(growth[name] for growth in results['awkward'].values()):.0f}",
            ]
        )
    rows.append(["Orderings and kernels", *compute_speedups(ORDERS + STUDY_KERNELS), *[None] * 5])
    state_counts = " and ".join(f"{state} in {tags.count(state)} rounds" for state in states)
    caption = (
        "{states}: the speedup of {threads} threads over one, as a geometric mean over {count} "
        "shuffled graphs; the cores were {state_counts}. Serial fraction: the largest share of the "
        "time outside parallel regions on any graph. Bytes/arc: the increase in resident memory. "
        "Growth: the largest increase in time for eight times the vertices on a star, a path or "
        "tiny components, where linear is 8 and quadratic 64. {cpu}."
    ).format(
        states=" and ".join(states).capitalize(),
        count=len(graphs),
        state_counts=state_counts,
        **results["setting"],
    )
    columns = ["Stage", *map(str.capitalize, states), "Serial fraction", "ns/arc"]
    columns += ["Bytes/arc, 2 threads", "Bytes/arc, 64 threads", "Growth"]
    return {"stages": Table("Scaling", caption, columns, rows)}


def main():
    parser = create_parser(__doc__)
    parser.set_defaults(rounds=9)
    parser.add_argument("graphs", nargs="*", default=[f"gen-{kind}-5M" for kind in KINDS])
    parser.add_argument("--vertices", type=int, default=1_000_000, help="of each degenerate shape")
    parser.add_argument("--wide", action="store_true", help="run just a graph of 2.2 billion arcs")
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    with using_threads(options.threads), require_compiled_code():
        if options.wide:
            write_results(options.output, "wide", describe_environment() | measure_wide(), {})
            return
        graphs = {
            get_graph_name(graph): load_shuffled_graph(graph, options.scratch)
            for graph in options.graphs
        }
        results = {
            "setting": describe_environment(),
            "graphs": measure_graphs(graphs, options.rounds),
        }
        results["start_up"] = measure_start_up(options.scratch, options.rounds)
        results["awkward"] = {
            shape: measure_growth(shape, options.vertices) for shape in DEGENERATE_SHAPES
        }
        write_results(options.output, "scaling", results, build_tables(results))


if __name__ == "__main__":
    main()
