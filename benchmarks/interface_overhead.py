"""Measure the wall time of API calls, from a SciPy matrix or a loaded graph to the result.

Writes interfaces.json, a summary, and a table each for `reorder`, `run` and `compare`. Besides
SciPy, igraph and NetworKit are timed if installed. A large graph gets one round, and only SciPy.
"""

import time
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean, median

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from suite import (
    KINDS,
    create_parser,
    get_graph_name,
    measure_interleaved,
    summarize_ratios,
    write_results,
)
lazy import igraph
lazy import networkit as nk

import reorderlab
from reorderlab.evidence.render import Table
from reorderlab.evidence.sizes import LARGE_ARCS, get_size_class
from reorderlab.graph.generators import generate
from reorderlab.graph.shuffle import attach_hash_weights, shuffle_graph
from reorderlab.jit import using_threads
from reorderlab.machine import get_cpu_model

KERNELS = ("bfs", "sssp", "cc", "pr", "bc")
DAMPING = 0.85
# An L1 change below this leaves PageRank within 1e-6 of its limit, which is this package's bound.
TOLERANCE = 1e-6 * (1 - DAMPING)
SCIPY_REORDER_NOTE = (
    "SciPy is given the mapping, so it only permutes the matrix and sorts its rows."
)


def iter_matrices(argument):
    """Yield a file or KIND:ENTRIES as a symmetric float64 CSR array, in its order and shuffled."""
    kind, _, entries = argument.partition(":")
    if kind in KINDS:
        degree = KINDS[kind][0]
        name, graph = kind, generate(kind, int(float(entries) / degree), degree)
    else:
        name, graph = get_graph_name(argument), reorderlab.load(argument).get_simple_graph()
    graph = attach_hash_weights(graph)
    for start, variant in (("own", graph), ("shuffled", shuffle_graph(graph, 0))):
        arrays = variant.weights.astype(float), variant.neighbors, variant.offsets
        yield name, start, sparse.csr_array(arrays, shape=(variant.vertices,) * 2)


def iter_forms(matrix):
    """Yield the canonical `matrix`, then variants that need conversion before an ordering."""
    yield "canonical", matrix
    with_diagonal = sparse.csr_array(matrix + sparse.eye_array(matrix.shape[0]))
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(with_diagonal.indptr))
    reversed_indices = (
        with_diagonal.indptr[rows]
        + with_diagonal.indptr[rows + 1]
        - 1
        - np.arange(with_diagonal.nnz)
    )
    arrays = (
        with_diagonal.data[reversed_indices],
        with_diagonal.indices[reversed_indices],
        with_diagonal.indptr,
    )
    yield "unsorted with a diagonal", sparse.csr_array(arrays, shape=matrix.shape)
    yield "asymmetric", sparse.triu(matrix, format="csr")


def time_wall(name, call):
    """Return `{name: seconds}` for `call`, and its result. JIT overhead counts, as for a caller."""
    start = time.perf_counter()
    result = call()
    return {name: time.perf_counter() - start}, result


def time_peer(name, call):
    return time_wall(name, call)[0]


def time_reorder(matrix, order):
    def reorder_matrix():
        result = reorderlab.reorder(matrix, order)
        return result, result.graph

    seconds, (result, _) = time_wall("waited", reorder_matrix)
    return seconds | {"reported": sum(result.seconds.values()), **result.seconds}


def time_run(name, graph, kernel, source, check):
    def run_kernel():
        result = reorderlab.run(graph, kernel, source=source, check=check)
        return result, result.values

    seconds, (result, _) = time_wall(name, run_kernel)
    return seconds | {f"{name} kernel": result.trial_seconds[0]}


def collect_samples(calls, rounds):
    """Interleave `calls`, which each return seconds by name, and return a list for each name."""
    results = measure_interleaved(dict(enumerate(calls)), rounds).values()
    return {name: [entry[name] for entry in entries] for entries in results for name in entries[0]}


def prepare_scipy(matrix, source, threads):
    pattern, degrees = matrix.astype(bool).astype(float), np.diff(matrix.indptr)

    def run_pagerank():
        scores, step = np.full(len(degrees), 1 / len(degrees)), 1
        while step > TOLERANCE:
            next_scores = DAMPING * (pattern @ (scores / np.maximum(degrees, 1)))
            next_scores += (1 - next_scores.sum()) / len(degrees)
            scores, step = next_scores, np.abs(next_scores - scores).sum()

    return {
        "bfs": lambda: csgraph.breadth_first_order(matrix, source),
        "sssp": lambda: csgraph.dijkstra(matrix, indices=source),
        "cc": lambda: csgraph.connected_components(matrix, directed=False),
        "pr": run_pagerank,
    }


def prepare_igraph(matrix, source, threads):
    upper = sparse.triu(matrix)
    graph = igraph.Graph(matrix.shape[0], np.column_stack(upper.coords))
    graph.es["weight"] = upper.data.tolist()
    return {
        "bfs": lambda: graph.bfs(source),
        "sssp": lambda: graph.distances(source, weights="weight"),
        "cc": graph.connected_components,
        "pr": graph.pagerank,
    }


def prepare_networkit(matrix, source, threads):
    nk.setNumberOfThreads(threads)
    upper, graph = sparse.triu(matrix), nk.Graph(matrix.shape[0], weighted=True)
    graph.addEdges((upper.data, tuple(ids.astype(np.uint64) for ids in upper.coords)))
    unweighted = nk.graphtools.toUnweighted(graph)

    def run_pagerank():
        ranking = nk.centrality.PageRank(unweighted, DAMPING, TOLERANCE)
        ranking.norm = nk.centrality.Norm.L1_NORM
        ranking.run()

    return {
        "bfs": lambda: nk.distance.BFS(unweighted, source, storePaths=False).run(),
        "sssp": lambda: nk.distance.Dijkstra(graph, source, storePaths=False).run(),
        "cc": lambda: nk.components.ParallelConnectedComponents(unweighted).run(),
        "pr": run_pagerank,
    }


PEERS = {"SciPy": prepare_scipy, "igraph": prepare_igraph, "NetworKit": prepare_networkit}


def permute_with_scipy(matrix, old_of_new):
    matrix[old_of_new][:, old_of_new].sort_indices()


def measure_reorder(matrix, rounds):
    for form, variant in iter_forms(matrix):
        for order in ("sweep", "rabbit") if form == "canonical" else ("sweep",):
            permute = partial(
                permute_with_scipy, variant, reorderlab.reorder(variant, order).old_of_new
            )
            calls = partial(time_reorder, variant, order), partial(time_peer, "SciPy", permute)
            yield {"form": form, "order": order, "seconds": collect_samples(calls, rounds)}


def measure_run(matrix, rounds, peers, threads):
    graph, source = reorderlab.load(matrix), int(np.diff(matrix.indptr).argmax())
    peer_calls = {name: PEERS[name](matrix, source, threads) for name in peers}
    for kernel in KERNELS:
        # A loaded graph builds each of its representations at the first call that needs it.
        kernel_source = source if kernel in ("bfs", "bc", "sssp") else None
        reorderlab.run(graph, kernel, source=kernel_source, check=False)
        calls = [
            partial(time_run, "checked", graph, kernel, kernel_source, True),
            partial(time_run, "unchecked", graph, kernel, kernel_source, False),
        ]
        if kernel == "cc":
            calls.append(partial(time_run, "from the matrix", matrix, kernel, kernel_source, True))
        for name, kernels in peer_calls.items():
            if kernel in kernels:
                calls.append(partial(time_peer, name, kernels[kernel]))
        yield {"kernel": kernel, "seconds": collect_samples(calls, rounds)}


def measure_compare(matrix):
    """Return the wall time of `compare` with its default orders, kernel and budget."""
    seconds, comparison = time_wall("seconds", partial(reorderlab.compare, matrix))
    return seconds | {"draws": comparison.draws}


def compute_ratio(seconds, numerator, denominator):
    """Return the median ratio of two entries of `seconds`, or None if it lacks either."""
    if numerator not in seconds or denominator not in seconds:
        return None
    return summarize_ratios(seconds[numerator], seconds[denominator])[0]


def find_fastest_peer(seconds):
    peers = [name for name in PEERS if name in seconds]
    return min(peers, key=lambda name: median(seconds[name]), default=None)


def build_summary_table(results, note):
    """Return the mean speedup of each call over its fastest peer, by size class."""
    speedups, size_classes = {}, {}
    for record in results["reorder"] + results["run"]:
        seconds, size_class = record["seconds"], get_size_class(record["entries"])
        if peer := find_fastest_peer(seconds):
            is_run = "kernel" in record
            call = ("run: {kernel}" if is_run else "reorder: {order}, {form}").format(**record)
            speedup = compute_ratio(seconds, peer, "unchecked" if is_run else "waited")
            speedups.setdefault(call, []).append(speedup)
            size_classes.setdefault(size_class, {}).setdefault(call, []).append(speedup)
    rows = [
        [call, *(geometric_mean(by_call[call]) for by_call in size_classes.values()), min(values)]
        for call, values in speedups.items()
    ]
    caption = (
        "Our speedup in wall time over the fastest peer, as a geometric mean over the graphs. "
        f"reorder takes a SciPy matrix; {SCIPY_REORDER_NOTE} run takes a loaded graph, with "
        "check=False."
    )
    columns = ["Call", *(f"{name.capitalize()} graphs" for name in size_classes), "Worst graph"]
    return Table("API calls", f"{caption} {note}", columns, rows)


def build_reorder_table(records, note):
    rows = [
        [
            *(record[key] for key in ("graph", "entries", "start", "form", "order")),
            1000 * median(record["seconds"]["waited"]),
            compute_ratio(record["seconds"], "waited", "reported"),
            compute_ratio(record["seconds"], "validation", "waited"),
            compute_ratio(record["seconds"], "SciPy", "waited"),
        ]
        for record in records
    ]
    columns = ["Graph", "Entries", "Start", "Matrix", "Order", "Wall time, ms"]
    columns += ["Wall time / reported time", "Validation / wall time", "Speedup over SciPy"]
    caption = f"reorder, from a SciPy matrix to the reordered one. {SCIPY_REORDER_NOTE}"
    return Table("Reordering a matrix", f"{caption} {note}", columns, rows)


def build_run_table(records, note):
    rows = []
    for record in records:
        seconds = record["seconds"]
        best = find_fastest_peer(seconds)
        rows.append(
            [
                *(record[key] for key in ("graph", "entries", "start", "kernel")),
                1000 * median(seconds["unchecked kernel"]),
                compute_ratio(seconds, "checked", "checked kernel"),
                compute_ratio(seconds, "unchecked", "unchecked kernel"),
                best,
                compute_ratio(seconds, best, "unchecked"),
                compute_ratio(seconds, "SciPy", "from the matrix"),
            ]
        )
    columns = ["Graph", "Entries", "Start", "Kernel", "Trial, ms", "Wall time / trial"]
    columns += ["Wall time / trial, check=False", "Fastest peer", "Speedup over it, check=False"]
    columns += ["Speedup over SciPy, from a SciPy matrix"]
    caption = (
        "run, from a loaded graph to the values. A trial of pr is 20 iterations, while its wall "
        "time includes iterating to convergence."
    )
    return Table("Running a kernel", f"{caption} {note}", columns, rows)


def build_compare_table(records):
    rows = [[record[key] for key in ("graph", "entries", "draws", "seconds")] for record in records]
    caption = "One call of compare with its defaults, on a shuffled matrix."
    return Table("Comparing orders", caption, ["Graph", "Entries", "Draws", "Seconds"], rows)


def measure_graphs(graphs, rounds, peers, threads):
    results = {"threads": threads, "peers": peers, "reorder": [], "run": [], "compare": []}
    for argument in graphs:
        for name, start, matrix in iter_matrices(argument):
            metadata = {"graph": name, "entries": matrix.nnz, "start": start}
            count, names = (1, peers[:1]) if matrix.nnz >= LARGE_ARCS else (rounds, peers)
            results["reorder"] += [metadata | record for record in measure_reorder(matrix, count)]
            results["run"] += [
                metadata | record for record in measure_run(matrix, count, names, threads)
            ]
            if matrix.nnz >= LARGE_ARCS and start == "shuffled":
                results["compare"].append(metadata | measure_compare(matrix))
    return results


def main():
    parser = create_parser(__doc__)
    default = [f"{kind}:{entries}" for entries in ("2e5", "2.5e6") for kind in ("social", "road")]
    parser.add_argument("graphs", nargs="*", default=default, help="files, or KIND:ENTRIES")
    options = parser.parse_args()
    peers = [name for name in PEERS if find_spec(name.lower())]
    with using_threads(options.threads):
        # Compiles or loads the code, on a graph that is large enough for a second thread.
        measure_graphs(["social:6e4"], 1, peers, options.threads)
        results = measure_graphs(options.graphs, options.rounds, peers, options.threads)
    note = (
        f"Medians of {options.rounds} interleaved rounds. Peers: {', '.join(peers)}. A large graph "
        f"gets one round, and only SciPy. {get_cpu_model()}, {options.threads} threads."
    )
    tables = {
        "summary": build_summary_table(results, note),
        "reorder": build_reorder_table(results["reorder"], note),
        "run": build_run_table(results["run"], note),
        "compare": build_compare_table(results["compare"]),
    }
    write_results(options.output, "interfaces", results, tables)


if __name__ == "__main__":
    main()
