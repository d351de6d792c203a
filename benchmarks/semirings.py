"""Our semiring products beside SuiteSparse:GraphBLAS's, SciPy's and MKL's, on the same graphs.

    python benchmarks/semirings.py GRAPH... [--threads 2] [--rounds 5]

Each graph is taken in its own order and shuffled. Each round times every contender once, in turn,
and a ratio is taken within a round. MKL takes part if sparse-dot-mkl is installed. Writes jit.json,
jit-summary.md and jit-graphs.md.
"""

import statistics
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import graphblas_peer as peer
import numpy as np
import scipy.sparse as sp
from suite import (
    create_parser,
    format_ratios,
    get_graph_name,
    measure_interleaved,
    summarize_ratios,
    write_results,
)
lazy import sparse_dot_mkl

from reorderlab import jit
from reorderlab.evidence.render import Table, render_markdown
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.io.formats import read_graph
from reorderlab.machine import get_cpu_model
from reorderlab.runtime.kernel_cache import require_compiled_code

# The minimum duration of one timing, and the pause before it, as idle OpenMP threads spin.
BATCH_SECONDS, PAUSE_SECONDS = 0.02, 0.02
# The column counts of dense operands, and the maximum number of entries of one.
WIDTHS, MAX_DENSE_ENTRIES = (16, 128), 2**26
HAS_MKL = find_spec("sparse_dot_mkl") is not None


def add_values(x, y):
    return x + y


def multiply_values(x, y):
    return x * y


def time_calls(call, call_count):
    """Return the mean seconds of `call_count` consecutive calls of `call`."""
    start = time.perf_counter()
    for _ in range(call_count):
        call()
    return (time.perf_counter() - start) / call_count


def time_after_pause(call, call_count):
    time.sleep(PAUSE_SECONDS)
    return time_calls(call, call_count)


def compare_calls(jit_call, rivals, rounds):
    """Return the seconds of each call in each round, and the name of the fastest of `rivals`."""
    contestants = {}
    for name, call in {"ours": jit_call, **rivals}.items():
        call()
        call_count = 1 + int(BATCH_SECONDS / time_calls(call, 1))
        contestants[name] = partial(time_after_pause, call, call_count)
    samples = measure_interleaved(contestants, rounds)
    fastest = min(rivals, key=lambda name: statistics.median(samples[name]))
    return {"rival": fastest, "seconds": samples}


def get_timings(contest):
    """Return the seconds of the fastest rival and of the JIT, by round."""
    return contest["seconds"][contest["rival"]], contest["seconds"]["ours"]


def prepare_vector_product(family, matrix, x, jit_semiring, peer_semiring, wrap=jit.Matrix):
    """Return the JIT's call and its rivals for `family` (mxv or vxm), after comparing results."""
    operands = peer.convert_sparse_matrix(matrix), peer.convert_dense_vector(x)
    if family == "mxv":
        jit_call = partial(jit.mxv, wrap(matrix), x, jit_semiring)
        peer_call = partial(peer.multiply_vector, peer.MXV, *operands, peer_semiring, len(x))
    else:
        jit_call = partial(jit.vxm, x, wrap(matrix), jit_semiring)
        peer_call = partial(peer.multiply_vector, peer.VXM, *operands[::-1], peer_semiring, len(x))
    indices, values = peer.extract_vector_entries(peer_call(), np.float64)
    np.testing.assert_allclose(jit_call()[indices], values)
    return jit_call, {"graphblas": peer_call}


def prepare_masked_product(matrix):
    """Return the calls for C<L> = L L. GraphBLAS gets both methods, and a prebuilt transpose."""
    lower = sp.tril(matrix, format="csr").astype(bool)
    jit_matrix, peer_matrix = jit.Matrix(lower).with_values(None), peer.convert_sparse_matrix(lower)
    jit_call = partial(
        jit.mxm, jit_matrix, jit_matrix, jit.semiring.plus_pair, mask=jit_matrix, structural=True
    )
    options = peer.get_semiring("plus_pair", np.int64), np.int64, lower.shape, peer_matrix
    saxpy = partial(peer.mxm, peer_matrix, peer_matrix, *options, "S")
    dot = partial(peer.mxm, peer_matrix, peer.transpose_matrix(peer_matrix, bool), *options, "ST1")
    for peer_call in saxpy, dot:
        values = peer.extract_matrix_entries(peer_call(), np.int64)[2]
        np.testing.assert_array_equal(jit_call().values, values)
    return jit_call, {"saxpy": saxpy, "dot": dot}


def prepare_dense_product(matrix, width):
    """Return the calls for `matrix` times `width` dense columns, from and to NumPy arrays."""
    table = np.random.default_rng(0).random((matrix.shape[1], width))

    def multiply_dense():
        return jit.mxm(matrix, table).to_numpy()

    np.testing.assert_allclose(multiply_dense()[::97], matrix[::97] @ table)
    return multiply_dense, {"scipy": lambda: matrix @ table}


def prepare_mkl_product(matrix, width):
    """Return the calls for `matrix` times a vector, or `width` columns. Both start from SciPy."""
    operand = np.random.default_rng(0).random((matrix.shape[1], *filter(None, [width])))
    mkl_call = partial(sparse_dot_mkl.dot_product_mkl, matrix, operand)

    def multiply():
        return jit.mxm(matrix, operand).to_numpy() if width else jit.mxv(matrix, operand)

    np.testing.assert_allclose(multiply(), mkl_call())
    return multiply, {"mkl": mkl_call}


def compute_bfs_levels(matrix, source):
    levels = np.zeros(matrix.shape[0], np.int32)
    frontier, level = jit.Sparse([source], [True], len(levels)), 0
    while len(frontier.indices):
        levels[frontier.indices] = level = level + 1
        frontier = jit.vxm(frontier, matrix, jit.semiring.any_pair, mask=levels, complement=True)
    return levels


def prepare_search(matrix):
    """Return the calls for a BFS from the vertex of maximum degree. Only the peer's is prebuilt."""
    source, peer_matrix = (
        int(np.diff(matrix.indptr).argmax()),
        peer.convert_sparse_matrix(matrix != 0),
    )
    jit_call = partial(compute_bfs_levels, matrix, source)
    peer_call = partial(peer.compute_bfs_levels, peer_matrix, source)
    reached, levels = peer.extract_vector_entries(peer_call(), np.int32)
    expected = np.zeros(matrix.shape[0], np.int32)
    expected[reached] = levels
    np.testing.assert_array_equal(jit_call(), expected)
    return jit_call, {"graphblas": peer_call}


def measure_graph(graph, user_semirings, rounds):
    rng = np.random.default_rng(0)
    arrays = rng.random(graph.arcs), graph.neighbors, graph.offsets
    matrix, x = sp.csr_array(arrays, (graph.vertices,) * 2), rng.random(graph.vertices)
    plus_times = jit.semiring.plus_times, peer.get_semiring("plus_times", np.float64)
    min_plus = jit.semiring.min_plus, peer.get_semiring("min_plus", np.float64)
    product = partial(jit.mxv, jit.Matrix(matrix), x)
    contests = {
        "mxv plus_times": lambda: prepare_vector_product("mxv", matrix, x, *plus_times),
        "mxv min_plus": lambda: prepare_vector_product("mxv", matrix, x, *min_plus),
        "mxv user's": lambda: prepare_vector_product("mxv", matrix, x, *user_semirings),
        "mxv on SciPy": lambda: prepare_vector_product(
            "mxv", matrix, x, *plus_times, wrap=sp.csr_array
        ),
        "vxm plus_times": lambda: prepare_vector_product("vxm", matrix, x, *plus_times),
        "masked mxm": lambda: prepare_masked_product(matrix),
        "user's over built-in": lambda: (
            partial(product, user_semirings[0]),
            {"built-in": product},
        ),
        "search": lambda: prepare_search(matrix),
    }
    if HAS_MKL:
        contests["mxv, MKL"] = partial(prepare_mkl_product, matrix, None)
        contests["16 columns, MKL"] = partial(prepare_mkl_product, matrix, 16)
    for width in WIDTHS:
        if width * graph.vertices <= MAX_DENSE_ENTRIES:
            contests[f"{width} columns"] = partial(prepare_dense_product, matrix, width)
    return {name: compare_calls(*contest(), rounds) for name, contest in contests.items()}


def measure_tiny(rounds):
    """Return the timings of complete calls on a 2 by 2 matrix."""
    matrix, x = sp.csr_array([[1.0, 2.0], [0.0, 3.0]]), np.ones(2)
    semirings = jit.semiring.plus_times, peer.get_semiring("plus_times", np.float64)
    rivals = prepare_vector_product("mxv", matrix, x, *semirings)[1]
    operands = {"Matrix": jit.Matrix(matrix), "SciPy": matrix}
    return {
        name: compare_calls(partial(jit.mxv, a, x), rivals, rounds) for name, a in operands.items()
    }


def build_summary_table(result):
    def compute_mean_ratio(*names):
        contests = [graph[n] for graph in result["graphs"].values() for n in names if n in graph]
        return statistics.geometric_mean(
            summarize_ratios(*get_timings(contest))[0] for contest in contests
        )

    tiny = {
        name: summarize_ratios(*get_timings(contest))[0] for name, contest in result["tiny"].items()
    }
    rows = [
        ["mxv, built-in semirings", compute_mean_ratio("mxv plus_times", "mxv min_plus")],
        ["mxv, user-defined semiring", compute_mean_ratio("mxv user's")],
        ["mxv, SciPy matrix validated at each call", compute_mean_ratio("mxv on SciPy")],
        ["vxm", compute_mean_ratio("vxm plus_times")],
        ["Breadth-first search by masked vxm", compute_mean_ratio("search")],
        ["Masked mxm", compute_mean_ratio("masked mxm")],
        ["mxv, 2 by 2 jit.Matrix", tiny["Matrix"]],
        ["mxv, 2 by 2 SciPy matrix", tiny["SciPy"]],
        [
            "mxv, user-defined against our built-in semiring",
            compute_mean_ratio("user's over built-in"),
        ],
        *(
            [f"mxm by {n} dense columns, against SciPy", compute_mean_ratio(f"{n} columns")]
            for n in WIDTHS
        ),
    ]
    if "mxv, MKL" in next(iter(result["graphs"].values())):
        rows.append(["mxv on a SciPy matrix, against MKL", compute_mean_ratio("mxv, MKL")])
        rows.append(["mxm by 16 dense columns, against MKL", compute_mean_ratio("16 columns, MKL")])
    note = (
        "Our speedup over GraphBLAS, unless the row names another baseline: the geometric mean "
        "over the graphs of each one's median. "
        "{cpu}, {threads} threads, {rounds} interleaved rounds, "
        "SuiteSparse:GraphBLAS {suitesparse} with its JIT set to {their_jit}.".format(**result)
    )
    return Table("Semiring products beside GraphBLAS", note, ["Product", "Speedup"], rows)


def build_detail_table(graphs):
    def format_cell(contest):
        rival_seconds, jit_seconds = get_timings(contest)
        milliseconds = 1e3 * statistics.median(jit_seconds)
        return f"{format_ratios(rival_seconds, jit_seconds)}; {milliseconds:.3g} ms"

    names = list(max(graphs.values(), key=len))
    return Table(
        "Each graph",
        "Our median speedup, its range, and our time. Each side holds its own prepared matrix "
        "(ours a jit.Matrix), but we get the SciPy matrix itself in the SciPy, search and dense "
        "columns. Values are float64. The user's semiring is (plus, times) written in Python. "
        "Masked mxm is the lower triangle times itself within its own pattern, over (plus, pair), "
        "against the faster of their saxpy and dot methods. The dense products are against "
        "SciPy's A @ X, which has one thread.",
        ["Graph", *names],
        [
            [graph, *(row.get(n) and format_cell(row[n]) for n in names)]
            for graph, row in graphs.items()
        ],
    )


def main():
    parser = create_parser(__doc__)
    parser.add_argument("graphs", nargs="+", type=Path)
    parser.set_defaults(rounds=5)
    options = parser.parse_args()

    peer.set_thread_count(options.threads)
    if HAS_MKL:
        sparse_dot_mkl.mkl_set_num_threads(options.threads)
    peer_user_semiring = peer.UserSemiring((add_values, "x + y"), (multiply_values, "x * y"), 0)
    user_semirings = jit.Semiring(add_values, multiply_values, 0), peer_user_semiring.handle
    result = {
        "cpu": get_cpu_model(),
        "threads": options.threads,
        "rounds": options.rounds,
        "suitesparse": peer.VERSION,
        "graphs": {},
    }
    with jit.using_threads(options.threads), require_compiled_code():
        for path in options.graphs:
            graph = read_graph(path)[0]
            for name, ordered in ("", graph), (", shuffled", shuffle_graph(graph, 0)):
                contests = measure_graph(ordered, user_semirings, options.rounds)
                result["graphs"][get_graph_name(path) + name] = contests
        result["tiny"] = measure_tiny(options.rounds)
    result["their_jit"] = peer.get_jit_control()
    tables = {
        "summary": build_summary_table(result),
        "graphs": build_detail_table(result["graphs"]),
    }
    write_results(options.output, "jit", result, tables)
    print(render_markdown(tables["summary"]))


if __name__ == "__main__":
    main()
