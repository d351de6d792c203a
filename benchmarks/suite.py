"""What the benchmarks share: generated graphs, options, the timing loop and the output files."""

import argparse
import json
import statistics
from pathlib import Path

import numpy as np

from reorderlab.files import write_atomically
from reorderlab.graph.csr import Graph
from reorderlab.io.store import load_graph, save_graph
from reorderlab.runtime.kernel_cache import time_call
from reorderlab.runtime.templates import pin_threads
lazy from reorderlab.evidence.render import render_markdown
lazy from reorderlab.evidence.states import classify_readings, find_state_boundary
lazy from reorderlab.graph.generators import generate
lazy from reorderlab.graph.shuffle import shuffle_graph
lazy from reorderlab.io.formats import read_graph
lazy from reorderlab.kernels.cc import run_afforest
lazy from reorderlab.kernels.kernel import Problem
lazy from reorderlab.measure.latency import measure_latency_ns

# For each kind, `avg_degree` and the vertex count that give a little over 5 million arcs.
KINDS = {
    "road": (2.8, 1_800_000),
    "geometric": (13, 390_000),
    "kronecker": (42, 131_072),
    "social": (20, 270_000),
    "web": (24, 270_000),
}
# The arguments of `generate`. A name ends with the approximate arc count.
GENERATED = {
    **{
        f"gen-{kind}-{5 * scale}M": (kind, vertices * scale, degree)
        for scale in (1, 10)
        for kind, (degree, vertices) in KINDS.items()
    },
    "gen-social-120M": ("social", 8_000_000, 15),
    "gen-web-150M": ("web", 12_000_000, 12.5),
    "gen-social-30M": ("social", 1_000_000, 32, 1),
    "gen-web-80M": ("web", 5_000_000, 16, 1),
    "gen-kronecker-100M": ("kronecker", 2**22, 24, 1),
    "gen-geometric-130M": ("geometric", 16_000_000, 8, 1),
}
LARGE_TUNING_GRAPHS = (
    "gen-kronecker-50M",
    "gen-social-50M",
    "gen-geometric-50M",
    "gen-social-120M",
    "gen-web-150M",
)
# Never profile or tune on these.
LARGE_HELD_OUT_GRAPHS = (
    "gen-social-30M",
    "gen-web-80M",
    "gen-kronecker-100M",
    "gen-geometric-130M",
)


def get_graph_name(argument):
    return Path(argument).name.partition(".")[0]


def load_shuffled_graph(argument, scratch):
    """Return the file or GENERATED graph `argument`, shuffled. It is cached in `scratch`."""
    path = scratch / f"{get_graph_name(argument)}.graph"
    if not path.exists():
        spec = GENERATED.get(argument)
        save_graph(shuffle_graph(generate(*spec) if spec else read_graph(argument).graph, 0), path)
    return load_into_memory(path)


def load_into_memory(path):
    """Return a copy of the stored graph at `path`, so that no timing includes its page faults."""
    mapped = load_graph(Path(path))
    ids = np.array(mapped.get_original_ids())
    return Graph(np.array(mapped.offsets), np.array(mapped.neighbors), original_ids=ids)


def find_hub(graph):
    """Return the vertex of highest degree in the largest component of the undirected `graph`."""
    labels = run_afforest(graph, Problem())
    return int(np.where(labels == np.bincount(labels).argmax(), graph.degrees(), -1).argmax())


def create_parser(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scratch", type=Path, default=Path("results/benchmarks"))
    parser.add_argument("--output", type=Path, default=Path("evidence/benchmarks"))
    return parser


def measure_interleaved(contestants, rounds, first_index=0):
    """Call each of `contestants` once in each of `rounds`, and return each one's list of results.

    A drift in the machine's speed then affects all alike. The first round starts at the contestant
    at `first_index`, and each later round at the next one.
    """
    names, results = list(contestants), {name: [] for name in contestants}
    for round_index in range(rounds):
        start = (first_index + round_index) % len(names)
        for name in names[start:] + names[:start]:
            results[name].append(contestants[name]())
    return results


def time_function(function, *arguments):
    """Return the seconds of `function(*arguments)`, without compiling or loading code."""
    return time_call(function, *arguments)[1]


def probe_latency(cores):
    """Return the latency between `cores` in nanoseconds, or 0 for a single core."""
    with pin_threads(cores):
        return measure_latency_ns(len(cores)) if len(cores) > 1 else 0.0


def label_rounds(rounds):
    """Set "cores" in each of `rounds` to the machine state that its "latency_ns" readings show."""
    boundary = find_state_boundary(entry["latency_ns"] for entry in rounds)
    for entry in rounds:
        entry["cores"] = classify_readings(entry["latency_ns"], boundary)


def summarize_ratios(numerators, denominators):
    """Return the median, minimum and maximum of the ratios within each round."""
    ratios = [a / b for a, b in zip(numerators, denominators, strict=True)]
    return statistics.median(ratios), min(ratios), max(ratios)


def format_ratios(numerators, denominators):
    return "{:.2f} ({:.2f} to {:.2f})".format(*summarize_ratios(numerators, denominators))


def write_results(directory, name, results, tables):
    """Write `results` to NAME.json in `directory`, and each of `tables` to NAME-KEY.md."""
    write_atomically(directory / f"{name}.json", json.dumps(results, indent=1) + "\n")
    for key, table in tables.items():
        write_atomically(directory / f"{name}-{key}.md", render_markdown(table))
