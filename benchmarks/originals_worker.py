"""Run this package's side of one contest of originals.py, and print its seconds as JSON.

The only argument is the JSON list `[cores, task, *arguments]`. Inputs are in the working directory.
"""

import json
import statistics
import sys
from pathlib import Path

from suite import load_into_memory, time_function

from reorderlab.runtime.kernel_cache import require_compiled_code
from reorderlab.runtime.templates import pin_threads
lazy from reorderlab.graph.locality import compute_mean_log2_gap
lazy from reorderlab.graph.shuffle import attach_hash_weights
lazy from reorderlab.io.formats import ReadOptions, read_graph
lazy from reorderlab.kernels.kernel import Problem
lazy from reorderlab.kernels.registry import KERNELS
lazy from reorderlab.orderings.reorder import reorder
lazy from reorderlab.orderings.substages import record_substages


def time_order(order):
    with record_substages() as substages:
        graph, _, seconds = reorder(load_into_memory("shuffled.graph"), order)
    metrics = {"all": sum(seconds.values()), "gap": compute_mean_log2_gap(graph)}
    return seconds | metrics | {"own_timer": seconds["mapping"]} | substages


def time_kernel(name, source, delta, trials):
    kernel, seconds = KERNELS[name], {}
    for layout in ("shuffled", "ordered"):
        graph = load_into_memory(f"{layout}.graph")
        if kernel.needs_weights:
            graph = attach_hash_weights(graph)
        _ = graph.max_weight  # Cached, so that no trial computes it.
        problem = Problem(graph.find_current_id(source), delta)
        samples = [time_function(kernel.run, graph, problem) for _ in range(trials)]
        seconds[layout] = statistics.median(samples)
    return seconds


def time_weighted_relocation():
    graph = attach_hash_weights(load_into_memory("shuffled.graph"))
    return {"all": reorder(graph, "13:ordered.lo").seconds["relocation"]}


def time_read():
    return {"all": time_function(read_graph, Path("edges.el"), ReadOptions(ids="keep"))}


TASKS = {
    "order": time_order,
    "kernel": time_kernel,
    "weighted_relocation": time_weighted_relocation,
    "read": time_read,
}

if __name__ == "__main__":
    cores, task, *arguments = json.loads(sys.argv[1])
    with pin_threads(cores), require_compiled_code():
        print(json.dumps(TASKS[task](*arguments)))
