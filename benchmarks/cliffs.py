"""Find the worst slowdown of each ordering and kernel, on regular graphs and on loaded cores.

    python benchmarks/cliffs.py [FILE...]

Each runs on regular shapes and on the files, in their own order and shuffled, on 1, 2 and 16
threads, idle and beside busy processes. Its baseline is its time on the shuffled graph, idle, on
no more threads than there are cores.
"""

import os
import statistics
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from suite import create_parser, get_graph_name, time_function, write_results

from reorderlab.evidence.render import Table
from reorderlab.graph.build import from_edges
from reorderlab.graph.shuffle import attach_hash_weights, shuffle_graph
from reorderlab.io.formats import read_graph
from reorderlab.kernels.kernel import Problem
from reorderlab.kernels.registry import KERNELS
from reorderlab.kernels.sssp import choose_delta
from reorderlab.machine import count_usable_cpus
from reorderlab.measure.provenance import describe_environment
from reorderlab.orderings.registry import ORDERINGS
from reorderlab.runtime.kernel_cache import require_compiled_code
from reorderlab.runtime.pool import using_threads

THREADS = (1, 2, 16)
HUGE_WEIGHT = "sssp, one weight of 1e9"
# One time slice lost to another process must not count as a slowdown.
MIN_BASELINE_SECONDS = 0.003
MAX_SAMPLING_SECONDS = 0.1
BUSY_LOOP = "import os\nwhile os.getppid() == {parent}: sum(range(10_000))"


def iter_shapes(vertices):
    """Yield `(name, graph)` for each shape, which joins a vertex to the listed lower ids."""
    ids, side = np.arange(vertices), round(vertices**0.5)
    lower_neighbors = {
        "path": [ids - 1],
        "lattice": [np.where(ids % side, ids - 1, -1), ids - side],
        "tree": [(ids - 1) // 2],
        "band": [ids - step for step in range(1, 5)],
        "comb": [np.where(ids % side, ids - 1, ids - side)],
    }
    for name, lists in lower_neighbors.items():
        tails, heads = np.tile(ids, len(lists)), np.concatenate(lists)
        yield name, from_edges(tails[heads >= 0], heads[heads >= 0], vertices)


def build_stages(graph, source):
    """Return a call for each ordering and kernel, by name. `source` is an original id."""

    def bind_kernel(name, weighted):
        problem = Problem(weighted.find_current_id(source), choose_delta(weighted))
        return partial(KERNELS[name].run, weighted, problem)

    weighted = attach_hash_weights(graph)
    # The first edge of the source, in both directions.
    tail = graph.find_current_id(source)
    head = graph.neighbors[graph.offsets[tail]]
    reverse_arc = graph.offsets[head] + np.argmax(graph.neighbors[graph.offsets[head] :] == tail)
    weights = weighted.weights.astype(np.int32)
    weights[[graph.offsets[tail], reverse_arc]] = 10**9
    return {
        **{name: partial(ordering, graph) for name, ordering in ORDERINGS.items()},
        **{name: bind_kernel(name, weighted) for name in KERNELS},
        HUGE_WEIGHT: bind_kernel("sssp", replace(weighted, weights=weights)),
    }


@contextmanager
def run_busy_processes(count):
    with ExitStack() as stack:
        for _ in range(count):
            command = [sys.executable, "-S", "-c", BUSY_LOOP.format(parent=os.getpid())]
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        yield


def measure_median_seconds(call, threads, rounds):
    seconds = []
    with using_threads(threads):
        while len(seconds) < rounds and sum(seconds) < MAX_SAMPLING_SECONDS:
            seconds.append(time_function(call))
    return statistics.median(seconds)


def measure_graph(name, graph, rounds):
    cores, source = count_usable_cpus(), int(graph.get_original_ids()[graph.degrees().argmax()])
    orders = {
        "own": build_stages(graph, source),
        "shuffled": build_stages(shuffle_graph(graph, 0), source),
    }
    baselines = {
        (stage, threads): measure_median_seconds(call, threads, rounds)
        for stage, call in orders["shuffled"].items()
        for threads in {min(threads, cores) for threads in THREADS}
    }
    for busy in (0, max(1, cores // 2)):
        with run_busy_processes(busy):
            for order, threads, stage in product(orders, THREADS, orders["own"]):
                used_cores = min(threads, cores)
                baseline = baselines["sssp" if stage == HUGE_WEIGHT else stage, used_cores]
                seconds = measure_median_seconds(orders[order][stage], threads, rounds)
                core_share = min(1, max(0.5, cores - busy) / used_cores)
                case = {"graph": name, "order": order, "threads": threads, "busy": busy}
                slowdown = seconds * core_share / max(baseline, MIN_BASELINE_SECONDS)
                yield {"stage": stage, **case, "seconds": seconds, "slowdown": slowdown}


def build_table(results):
    rows = []
    for stage in dict.fromkeys(case["stage"] for case in results["cases"]):
        rows.append([stage])
        for is_loaded in (False, True):
            cases = [
                c for c in results["cases"] if c["stage"] == stage and bool(c["busy"]) == is_loaded
            ]
            worst = max(cases, key=lambda case: case["slowdown"])
            description = "{graph}, {order} order, threads={threads}".format(**worst)
            rows[-1] += [f"{worst['slowdown']:.1f}", description]
    caption = (
        "A slowdown is a stage's time divided by its time on the shuffled graph and an idle "
        f"machine (at least {MIN_BASELINE_SECONDS * 1000:.0f} ms), scaled to the same share of the "
        f"cores. Under load, half the cores run a busy process. {results['setting']['cpu']}."
    )
    columns = ["Stage", "Worst slowdown, idle", "Case", "Worst slowdown, under load", "Case"]
    return Table("Worst slowdowns", caption, columns, rows)


def main():
    parser = create_parser(__doc__)
    parser.add_argument("files", nargs="*", help="graphs, taken in their own order")
    parser.add_argument("--vertices", type=int, default=250_000, help="of each regular shape")
    options = parser.parse_args()
    files = ((get_graph_name(file), read_graph(file).graph) for file in options.files)
    with require_compiled_code():
        results = {"setting": describe_environment(), "cases": []}
        for name, graph in [*iter_shapes(options.vertices), *files]:
            print(name, flush=True)
            results["cases"] += measure_graph(name, graph, options.rounds)
    write_results(options.output, "cliffs", results, {"worst": build_table(results)})


if __name__ == "__main__":
    main()
