"""Compare this package's orderings, relocation, kernels and reader with a GraphBrew build's.

    python benchmarks/originals.py GRAPHBREW_DIRECTORY [GRAPH...] [--large] [--held-out GRAPH...]

A graph is a file, or a name such as gen-web-5M. Both sides get the same shuffled graph, cores,
source, weights and delta. In each round each side starts a fresh process, and they alternate in
going first. A latency probe before and after each process tells whether the cores shared a cache.

Small and large graphs are reported separately. `--large` adds the generated large graphs of
suite.py. Unless `--only` names them, hubsort, hubcluster and gorder run only on small graphs, and
read, memory and weighted_relocation only below 40 million arcs. The contest `rabbit` compares both
rabbit and rabbit_boost with the same runs of GraphBrew's 8:boost.

Results are written after each contest. `--resume` keeps those in the output directory, and measures
only the missing contests, or again those that `--only` names.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv
from suite import (
    LARGE_HELD_OUT_GRAPHS,
    LARGE_TUNING_GRAPHS,
    create_parser,
    find_hub,
    format_ratios,
    get_graph_name,
    label_rounds,
    load_shuffled_graph,
    measure_interleaved,
    probe_latency,
    summarize_ratios,
    write_results,
)

from reorderlab.evidence.render import Table
from reorderlab.evidence.sizes import LARGE_ARCS, get_size_class
from reorderlab.graph.locality import compute_mean_log2_gap
from reorderlab.graph.shuffle import attach_hash_weights
from reorderlab.io.formats.gap import write_sg
from reorderlab.io.formats.lo import write_lo
from reorderlab.io.store import save_graph
from reorderlab.kernels.sssp import choose_delta
from reorderlab.measure.graphbrew import (
    RABBIT_LABELS,
    STAGE_LABELS,
    GraphBrewBuild,
    build_kernel_options,
    parse_timings,
)
from reorderlab.measure.memory import GRAPHBREW_MAPPING_BYTES, prefault_memory
from reorderlab.measure.provenance import describe_environment
from reorderlab.orderings.registry import GRAPHBREW_STRINGS
from reorderlab.orderings.reorder import reorder
from reorderlab.runtime.pool import using_threads
from reorderlab.selector.rule import STUDY_KERNELS

WORKER = Path(__file__).resolve().with_name("originals_worker.py")
ARMS, BASELINES = ("rabbit", "candidate"), ("hubsort", "hubcluster", "gorder")
SECONDARY_CONTESTS, MAX_SECONDARY_ARCS = ("weighted_relocation", "read", "memory"), 40_000_000
CONTESTS = (*ARMS, *BASELINES, *STUDY_KERNELS, *SECONDARY_CONTESTS)
# Results can be resumed only if these fields of their setting are unchanged.
RESUME_FIELDS = ("cpu", "threads", "versions", "release", "graphbrew_sha256")
LAYOUTS = ("shuffled", "ordered")

# By title, the (contest, metric) pairs whose ratios are averaged.
HEADLINE = {
    "rabbit_boost: mapping cost": [("rabbit_boost", "all")],
    "rabbit: mapping cost, against 8:boost": [("rabbit", "all")],
    "rabbit: generation, against the RabbitOrder Map Time of 8:boost": [("rabbit", "own_timer")],
    **{f"{order}: mapping cost": [(order, "all")] for order in ("candidate", *BASELINES)},
    "Relocation, unweighted": [("rabbit", "relocation")],
    "Relocation, weighted": [("weighted_relocation", "all")],
    "Seven kernels": [(kernel, layout) for kernel in STUDY_KERNELS for layout in LAYOUTS],
    "Reading a text edge list into CSR": [("read", "all")],
    "Peak memory of rabbit and pr": [("memory", "bytes")],
}
DETAILS = {
    "Seven kernels, shuffled": [(kernel, "shuffled") for kernel in STUDY_KERNELS],
    "Seven kernels, in Rabbit's order": [(kernel, "ordered") for kernel in STUDY_KERNELS],
    **{kernel: [(kernel, layout) for layout in LAYOUTS] for kernel in STUDY_KERNELS},
    **{f"{order}: generation": [(order, "mapping")] for order in BASELINES},
}
GRAPH_COLUMNS = {
    "rabbit_boost": ("rabbit_boost", "all"),
    "rabbit": ("rabbit", "all"),
    "rabbit, generation": ("rabbit", "own_timer"),
    "candidate": ("candidate", "all"),
}

# A child inherits its parent's peak RSS, so a small intermediate process starts and measures it.
PEAK_RSS_SCRIPT = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print("Peak Bytes:", 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def write_inputs(graph, directory, contests):
    """Write the forms of `graph` that `contests` read to `directory`, but for shuffled.graph."""
    write_sg(graph, directory / "shuffled.sg")
    if {*STUDY_KERNELS, "weighted_relocation"}.intersection(contests):
        ordered = reorder(graph, "rabbit").graph
        write_sg(ordered, directory / "ordered.sg")
        save_graph(ordered, directory / "ordered.graph")
        if "weighted_relocation" in contests:
            write_lo(ordered.get_original_ids(), directory / "ordered.lo")
    if "read" in contests:
        write_edge_list(graph, directory / "edges.el")


def write_edge_list(graph, path):
    rows = np.repeat(np.arange(graph.vertices, dtype=np.int32), graph.degrees())
    is_upper = rows < graph.neighbors
    edges = pyarrow.table({"source": rows[is_upper], "target": graph.neighbors[is_upper]})
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    pyarrow.csv.write_csv(edges, path, options)


def run_worker(build, *task):
    command = [sys.executable, WORKER, json.dumps([list(build.cores), *task])]
    return json.loads(subprocess.check_output(command, cwd=build.scratch))


def time_graphbrew_order(build, order):
    options = "-o", GRAPHBREW_STRINGS[order], "-q", "theirs.lo"
    output = build.run("converter", "shuffled.sg", *options)
    seconds = {stage: parse_timings(output, label)[0] for stage, label in STAGE_LABELS.items()}
    seconds["all"] = sum(seconds.values())
    if order == "rabbit_boost":
        seconds["own_timer"] = parse_timings(output, RABBIT_LABELS["own_timer"])[0]
    return seconds


def time_graphbrew_kernel(build, kernel, source, delta, trials):
    options, seconds = build_kernel_options(kernel, [source] * trials, delta), {}
    for layout in LAYOUTS:
        output = build.run(kernel, f"{layout}.sg", *options)
        seconds[layout] = statistics.median(parse_timings(output, "Trial Time"))
    return seconds


def time_graphbrew_weighted_relocation(build, source, delta):
    options = *build_kernel_options("sssp", [source], delta), "-o", "13:ordered.lo"
    output = build.run("sssp", "shuffled.sg", *options)
    return {"all": parse_timings(output, STAGE_LABELS["relocation"])[0]}


def time_graphbrew_read(build):
    output = build.run("cc", "edges.el", "-n", "1")
    return {"all": parse_timings(output, "Read Time")[0] + parse_timings(output, "Build Time")[0]}


def measure_peak_rss(build, command, environment=None):
    wrapper = [sys.executable, "-S", "-c", PEAK_RSS_SCRIPT, *command]
    output = subprocess.check_output(wrapper, cwd=build.scratch, text=True, env=environment)
    return {"bytes": parse_timings(output, "Peak Bytes")[0]}


def build_contests(graph, build):
    """Return, by name, GraphBrew's call, and this package's calls by the name of their results."""
    delta = choose_delta(attach_hash_weights(graph))
    source = graph.get_original_id(graph.neighbors[graph.offsets[find_hub(graph)]])
    worker, contests = partial(run_worker, build), {}
    for name in ARMS + BASELINES:
        orders = ("rabbit_boost", "rabbit") if name == "rabbit" else (name,)
        contests[name] = (
            partial(time_graphbrew_order, build, orders[0]),
            {order: partial(worker, "order", order) for order in orders},
        )
    # The first trial has a cold allocator, so short kernels get more trials.
    pagerank_trials, other_trials = (1, 3) if get_size_class(graph.arcs) == "large" else (3, 5)
    for kernel in STUDY_KERNELS:
        trials = pagerank_trials if kernel.startswith("pr") else other_trials
        contests[kernel] = (
            partial(time_graphbrew_kernel, build, kernel, source, delta, trials),
            {kernel: partial(worker, "kernel", kernel, source, delta, trials)},
        )
    contests["weighted_relocation"] = (
        partial(time_graphbrew_weighted_relocation, build, source, delta),
        {"weighted_relocation": partial(worker, "weighted_relocation")},
    )
    contests["read"] = partial(time_graphbrew_read, build), {"read": partial(worker, "read")}
    arguments = "-m reorderlab run shuffled.sg --kernel pr --order rabbit --trials 1 --threads"
    native = [sys.executable, *arguments.split(), str(len(build.cores))]
    graphbrew = build.build_command(
        "pr", "shuffled.sg", "-o", "8:boost", "-n", "1", "-F", "-i", "1"
    )
    contests["memory"] = (
        partial(measure_peak_rss, build, graphbrew, build.build_environment()),
        {"memory": partial(measure_peak_rss, build, native)},
    )
    return contests


def list_default_contests(arc_count):
    # On a small graph, the interpreter dominates the peak memory.
    skipped = BASELINES if get_size_class(arc_count) == "large" else ("memory",)
    if arc_count >= MAX_SECONDARY_ARCS:
        skipped += SECONDARY_CONTESTS
    return [name for name in CONTESTS if name not in skipped]


def run_contest(graph, graphbrew_call, native_calls, cores, rounds, first_index):
    """Return `rounds` dictionaries for each of `native_calls`: both metrics, and the latencies."""

    def run_with_probes(call):
        latency_before = probe_latency(cores)
        prefault_memory(graph, *GRAPHBREW_MAPPING_BYTES)
        return call(), [latency_before, probe_latency(cores)]

    calls = native_calls | {"theirs": graphbrew_call}
    contestants = {name: partial(run_with_probes, call) for name, call in calls.items()}
    results = measure_interleaved(contestants, rounds, first_index)
    return {
        name: [
            {"ours": native, "theirs": graphbrew, "latency_ns": native_ns + graphbrew_ns}
            for (native, native_ns), (graphbrew, graphbrew_ns) in zip(
                results[name], results["theirs"], strict=True
            )
        ]
        for name in native_calls
    }


def measure_graph(argument, results, options, first_index):
    """Add the due contests of the graph `argument` to `results`, writing them after each one."""
    name, graph = get_graph_name(argument), load_shuffled_graph(argument, options.scratch)
    empty_result = {"vertices": graph.vertices, "arcs": graph.arcs, "contests": {}, "gaps": {}}
    result = results["graphs"].setdefault(name, empty_result)
    result["held_out"] = argument in options.held_out
    missing = [c for c in list_default_contests(graph.arcs) if c not in result["contests"]]
    if not (due := options.only or missing):
        return
    arm_rounds = options.large_rounds if get_size_class(graph.arcs) == "large" else options.rounds
    with tempfile.TemporaryDirectory(dir=options.scratch) as directory:
        build = GraphBrewBuild(options.graphbrew, Path(directory).resolve())
        (build.scratch / "shuffled.graph").symlink_to(f"../{name}.graph")
        write_inputs(graph, build.scratch, due)
        contests = build_contests(graph, build)
        for contest in due:
            print(name, contest, flush=True)
            round_count = arm_rounds if contest in ARMS else options.other_rounds
            measured = run_contest(graph, *contests[contest], build.cores, round_count, first_index)
            result["contests"] |= measured
            if contest in ARMS + BASELINES:
                reordered = reorder(graph, f"13:{build.scratch / 'theirs.lo'}").graph
                graphbrew_gap = compute_mean_log2_gap(reordered)
                del reordered
                for order, rounds in measured.items():
                    result["gaps"][order] = {
                        "ours": rounds[-1]["ours"]["gap"],
                        "theirs": graphbrew_gap,
                    }
            save_results(results, options.output)


def load_results(options):
    """Return empty results, or with `--resume` those stored, which must have the same setting."""
    digest = GraphBrewBuild(options.graphbrew).compute_digest()
    setting, path = (
        describe_environment() | {"graphbrew_sha256": digest},
        options.output / "originals.json",
    )
    if not (options.resume and path.exists()):
        return {"setting": setting, "graphs": {}}
    results = json.loads(path.read_text())
    for field in RESUME_FIELDS:
        if (stored := results["setting"].get(field)) != setting[field]:
            sys.exit(f"cannot resume {path}: its {field} is {stored!r}, not {setting[field]!r}")
    results.setdefault("resumed_settings", []).append(setting)
    return results


def save_results(results, directory):
    contests = [c for result in results["graphs"].values() for c in result["contests"].values()]
    label_rounds([entry for rounds in contests for entry in rounds])
    write_results(directory, "originals", results, build_tables(results))


def get_samples(rounds, metric):
    """Return GraphBrew's values of `metric` in `rounds`, and this package's."""
    return [[entry[side][metric] for entry in rounds] for side in ("theirs", "ours")]


def compute_geometric_mean(values):
    values = list(values)
    return statistics.geometric_mean(values) if values else None


def compute_graph_ratios(graphs, pairs, state=None):
    """Return each graph's geometric mean over `pairs` of the median ratio, in rounds of `state`."""
    ratios = {}
    for name, result in graphs.items():
        medians = []
        for contest, metric in pairs:
            rounds = [r for r in result["contests"].get(contest, []) if state in (None, r["cores"])]
            if rounds:
                medians.append(summarize_ratios(*get_samples(rounds, metric))[0])
        if medians:
            ratios[name] = compute_geometric_mean(medians)
    return ratios


def compute_mean_ratio(graphs, pairs, state=None):
    """Return the geometric mean of `compute_graph_ratios`, or None if no graph has such rounds."""
    return compute_geometric_mean(compute_graph_ratios(graphs, pairs, state).values())


def build_summary_row(graphs, title, size_class, pairs):
    ratios = compute_graph_ratios(graphs, pairs)
    worst = min(ratios, key=ratios.get)
    return [
        title,
        size_class,
        compute_geometric_mean(ratios.values()),
        compute_geometric_mean(ratios[name] for name in ratios if graphs[name]["held_out"]),
        *(compute_mean_ratio(graphs, pairs, state) for state in ("near", "far")),
        f"{ratios[worst]:.2f} {worst}",
    ]


def build_graph_row(graphs, name):
    result = graphs[name]
    row = [name + (" *" if result["held_out"] else ""), result["vertices"], result["arcs"]]
    for contest, metric in GRAPH_COLUMNS.values():
        rounds = result["contests"].get(contest)
        row.append(format_ratios(*get_samples(rounds, metric)) if rounds else None)
    row += [compute_graph_ratios(graphs, [(order, "all")]).get(name) for order in BASELINES]
    return [*row, compute_graph_ratios(graphs, HEADLINE["Seven kernels"]).get(name)]


def build_gap_row(graphs, order):
    gaps = {
        name: result["gaps"][order] for name, result in graphs.items() if order in result["gaps"]
    }
    ratios = {name: gap["ours"] / gap["theirs"] for name, gap in gaps.items()}
    worst = max(ratios, key=ratios.get)
    return [order, compute_geometric_mean(ratios.values()), f"{ratios[worst]:.3f} {worst}"]


def build_tables(results):
    graphs, classes = results["graphs"], {}
    for name in sorted(graphs, key=lambda name: graphs[name]["arcs"]):
        classes.setdefault(get_size_class(graphs[name]["arcs"]), {})[name] = graphs[name]
    headline_rows = [
        [title, *(compute_mean_ratio(members, pairs) for members in classes.values())]
        for title, pairs in HEADLINE.items()
        if compute_graph_ratios(graphs, pairs)
    ]
    summary_rows = [
        build_summary_row(members, title, size_class, pairs)
        for size_class, members in classes.items()
        for title, pairs in (HEADLINE | DETAILS).items()
        if compute_graph_ratios(members, pairs)
    ]
    orders = dict.fromkeys(order for result in graphs.values() for order in result["gaps"])
    counts = " and ".join(f"{len(members)} {name}" for name, members in classes.items())
    caption = (
        "GraphBrew's time or memory divided by ours, so above 1 ours is better: the geometric mean "
        f"over {counts} graphs (large is from {LARGE_ARCS:,} arcs) of each graph's median. Mapping "
        "cost is generation, permutation check and relocation. "
        + "{cpu}, {threads} threads.".format(**results["setting"])
    )
    return {
        "headline": Table(
            "Headline",
            caption,
            ["Stage", *(f"{name.capitalize()} graphs" for name in classes)],
            headline_rows,
        ),
        "summary": Table(
            "Beside GraphBrew",
            f"{caption} Near and far count only the rounds in which the cores did, or did not, "
            "share a cache throughout, so they may cover different graphs.",
            ["Stage", "Size", "All", "Not used in tuning", "Near", "Far", "Worst graph"],
            summary_rows,
        ),
        "graphs": Table(
            "Each graph",
            "Their time over ours: the median, and its range over the rounds. A star marks a graph "
            "that was held out of the tuning.",
            ["Graph", "Vertices", "Arcs", *GRAPH_COLUMNS, *BASELINES, "Kernels"],
            [build_graph_row(graphs, name) for members in classes.values() for name in members],
        ),
        "gaps": Table(
            "Locality",
            "Our mean log gap over theirs; lower is better.",
            ["Order", "Geometric mean", "Worst graph"],
            [build_gap_row(graphs, order) for order in orders],
        ),
    }


def main():
    parser = create_parser(__doc__)
    parser.add_argument("graphbrew", type=Path)
    parser.add_argument("graphs", nargs="*")
    parser.add_argument("--large", action="store_true", help="add the generated large graphs")
    parser.add_argument("--held-out", nargs="+", default=[], help="graphs not used in tuning")
    parser.add_argument("--large-rounds", type=int, default=1, help="--rounds for large graphs")
    parser.add_argument("--resume", action="store_true", help="add to the stored results")
    parser.add_argument("--other-rounds", type=int, default=1, help="for all but the study's arms")
    parser.add_argument(
        "--only", nargs="+", choices=CONTESTS, metavar="CONTEST", help="%(choices)s"
    )
    options = parser.parse_args()
    if options.large:
        options.graphs += LARGE_TUNING_GRAPHS
        options.held_out += LARGE_HELD_OUT_GRAPHS
    if not options.graphs + options.held_out:
        parser.error("name a graph, or give --large")
    options.scratch.mkdir(parents=True, exist_ok=True)
    with using_threads(options.threads):
        results = load_results(options)
        for index, argument in enumerate([*options.graphs, *options.held_out]):
            measure_graph(argument, results, options, index)


if __name__ == "__main__":
    main()
