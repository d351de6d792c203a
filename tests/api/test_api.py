import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import reorderlab
from reorderlab import InputError
from reorderlab.graph.generators import generate
from reorderlab.graph.shuffle import shuffle_graph

# A loop, a repeat, a pair in both directions, a second component, and ids that are sparse.
ROWS = [
    (70, 10, 4),
    (10, 2**40, 1),
    (2**40, 70, 2),
    (70, 70, 9),
    (70, 10, 7),
    (10, 70, 5),
    (70, 30, 0),
    (55, 56, 3),
]
DISTANCES = {10: 0, 2**40: 1, 70: 3, 30: 3, 55: -1, 56: -1}
TABLES = {
    "array": lambda: np.array(ROWS),
    "real array": lambda: np.array(ROWS, float),
    "unsigned array": lambda: np.array(ROWS, np.uint64),
    "list": lambda: list(ROWS),
    "rows": lambda: tuple(ROWS),
    "columns": lambda: tuple(np.array(ROWS).T),
    "frame": lambda: pd.DataFrame(ROWS, columns=["from", "to", "km"]),
}


def list_rows(table, form):
    array = np.array(table)
    return [tuple(row) for row in (array.T if form == "columns" else array).tolist()]


def test_cli_import_loads_no_numerical_library():
    code = "import sys, reorderlab.cli; print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert all(callable(getattr(reorderlab, name)) for name in reorderlab.__all__)
    assert not hasattr(reorderlab, "rerder")


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("seed", [None, 3])
def test_reorder_edge_table_changes_only_ids(form, seed):
    table = TABLES[form]()
    graph = reorderlab.load(table, shuffle=seed)
    result = reorderlab.reorder(graph, "degree")
    new_ids = result.new_of_old
    assert result.old_of_new[0] == 70 and list(new_ids[result.old_of_new]) == list(range(6))
    assert type(result.graph) is type(table) and list_rows(table, form) == ROWS
    assert list_rows(result.graph, form) == [(new_ids[u], new_ids[v], w) for u, v, w in ROWS]
    distances = reorderlab.run(graph, "sssp", "degree", source=10).values
    assert distances.replace(np.inf, -1).to_dict() == DISTANCES


def test_reorder_frame_preserves_names_index_and_other_columns():
    frame = pd.DataFrame(
        {"year": [1, 2, 3], "target": ["b", "c", "y"], "source": ["a", "b", "x"]}, index=[7, 8, 9]
    )
    result = reorderlab.reorder(frame, "degree")
    expected = frame.assign(**{c: frame[c].map(result.new_of_old) for c in ("source", "target")})
    pd.testing.assert_frame_equal(result.graph, expected)
    parents = reorderlab.run(frame, "bfs", source="c").values.to_dict()
    assert parents == {"a": "b", "b": "c", "c": "c", "x": None, "y": None}
    assert reorderlab.run(frame, "sssp", source="a").values["c"] == 2


@pytest.mark.parametrize(("ids", "labels"), [("compact", [1, 3]), ("keep", [0, 1, 2, 3])])
def test_load_ids_option_determines_vertex_labels(ids, labels):
    assert list(reorderlab.run(reorderlab.load([(1, 3)], ids=ids), "cc").values.index) == labels
    one_based = reorderlab.run(reorderlab.load([(1, 3)], ids="one_based"), "bfs", source=3)
    assert one_based.values.to_dict() == {1: 3, 2: -1, 3: 3}


@pytest.mark.parametrize(
    "kind", ["csr_array", "csc_matrix", "coo_array", "lil_matrix", "dia_array"]
)
@pytest.mark.parametrize("dtype", [bool, np.int16, np.float32, complex])
def test_reorder_sparse_matrix_permutes_rows_and_columns(kind, dtype):
    rng = np.random.default_rng(0)
    dense = (rng.integers(-9, 9, (30, 30)) * (rng.random((30, 30)) < 0.08)).astype(dtype)
    dense[-1] = dense[:, -1] = 0
    matrix = getattr(sparse, kind)(dense)
    result = reorderlab.reorder(matrix, "rcm")
    old_ids = result.old_of_new
    assert not np.array_equal(old_ids[old_ids], np.arange(30)), "must differ from its inverse"
    assert np.array_equal(result.graph.toarray(), dense[old_ids][:, old_ids])
    assert type(result.graph) is (sparse.csr_array if kind == "dia_array" else type(matrix))
    assert result.graph.dtype == dtype and np.array_equal(matrix.toarray(), dense)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
def test_reorder_networkx_graph_preserves_attributes(kind):
    graph = kind(title="mixed")
    graph.add_nodes_from([("alone", {"colour": "red"}), ((0, 1), {"colour": "blue"})])
    graph.add_edge((0, 1), -1, weight=0.5, road="A1")
    graph.add_edges_from([(-1, "z"), (-1, "z", {"road": "B2"}), ("z", "z"), (7, -1)])
    result = reorderlab.reorder(graph, "degree")
    assert list(result.graph) == list(range(5)) and type(result.graph) is kind
    assert nx.utils.graphs_equal(result.graph, nx.relabel_nodes(graph, result.new_of_old.to_dict()))
    answer = reorderlab.run(graph, "sssp", "degree", source=(0, 1))
    assert answer.source == (0, 1)
    upstream = np.inf if graph.is_directed() else 1.5
    assert answer.values.to_dict() == {"alone": np.inf, (0, 1): 0, -1: 0.5, "z": 1.5, 7: upstream}


def test_native_graph_results_use_original_ids():
    graph = generate("social", 500, 6)
    result = reorderlab.reorder(shuffle_graph(graph, 1), "degree")
    assert np.array_equal(result.graph.degrees(), graph.degrees()[result.old_of_new])
    assert np.all(np.diff(result.graph.degrees()) <= 0)
    assert reorderlab.run(result.graph, "tc").values.equals(reorderlab.run(graph, "tc").values)


@given(
    st.lists(st.tuples(*[st.sampled_from(range(5, 200, 13))] * 2), min_size=1, max_size=30),
    st.sampled_from(["original", "random", "rabbit", "candidate", "rule"]),
    st.none() | st.integers(0, 9),
)
def test_run_matches_networkx_under_any_order(edges, order, seed):
    oracle, graph, source = nx.Graph(edges), reorderlab.load(edges, shuffle=seed), edges[0][0]
    labels = reorderlab.run(graph, "cc", order).values
    parts = {frozenset(part.index) for _, part in labels.groupby(labels)}
    assert parts == set(map(frozenset, nx.connected_components(oracle)))
    assert all(labels[label] == label for label in labels)
    depths = nx.shortest_path_length(oracle, source)
    for vertex, parent in reorderlab.run(graph, "bfs", order, source=source).values.items():
        if vertex == source or vertex not in depths:
            assert parent == (source if vertex == source else -1)
        else:
            assert oracle.has_edge(vertex, parent) and depths[parent] == depths[vertex] - 1


@pytest.mark.parametrize("empty", [[], np.empty((0, 2), int), nx.Graph(), sparse.csr_array((3, 3))])
def test_api_accepts_graph_without_edges(empty):
    assert reorderlab.info(empty).edges == 0
    result = reorderlab.reorder(empty, "rabbit")
    assert type(result.graph) is type(empty)
    assert len(reorderlab.run(empty, "cc").values) == len(result.old_of_new)


def test_reorder_file_returns_graph_with_new_ids(tmp_path):
    path = tmp_path / "g.txt"
    path.write_text("".join(f"{u} {v} {w}\n" for u, v, w in ROWS))
    result = reorderlab.reorder(path, "degree")
    new_ids = result.new_of_old
    distances = reorderlab.run(result.graph, "sssp", source=new_ids[10]).values
    assert distances.to_dict() == {
        new_ids[vertex]: distance for vertex, distance in DISTANCES.items()
    }
    for write in (result.write_graph, result.write_mapping):
        with pytest.raises(InputError, match="overwrite the input"):
            write(path)
    result.write_graph(tmp_path / "new.txt")
    written = Counter(map(tuple, np.loadtxt(tmp_path / "new.txt", int).tolist()))
    assert written == Counter((new_ids[u], new_ids[v], w) for u, v, w in ROWS)


def test_reorder_by_rule_reports_decision_of_info():
    road = generate("road", 2000, 2.8)
    assert reorderlab.info(road, llc="22MiB").property_wsr_llc == 8 * 2000 / (22 * 2**20)
    for settings, order in [({}, "candidate"), ({"reuse": 3}, "rabbit"), ({"llc": 64}, "rabbit")]:
        actual = reorderlab.info(road, **settings)
        result = reorderlab.reorder(road, "rule", **settings)
        assert (result.order, result.reason) == (actual.decision, actual.reason)
        assert result.order == order


def test_concurrent_runs_on_one_loaded_graph_match_scipy():
    generated = generate("geometric", 20_000, 8)
    matrix = sparse.csr_array(
        (np.ones(generated.arcs, bool), generated.neighbors, generated.offsets)
    )
    graph = reorderlab.load(matrix, shuffle=0)

    def compute_distances(job):
        order = ("rabbit", "candidate", "dbg")[job % 3]
        return reorderlab.run(graph, "sssp", order, source=job, threads=1 + job % 2).values

    with ThreadPoolExecutor(6) as pool:
        actual = np.array(list(pool.map(compute_distances, range(12))))
    expected = sparse.csgraph.shortest_path(matrix, unweighted=True, indices=range(12))
    assert np.array_equal(actual, np.where(np.isinf(expected), -1, expected))


def make_corrupt_matrix(kind, attribute, index, value):
    matrix = kind(np.ones((3, 3)))
    getattr(matrix, attribute)[index] = value
    return matrix


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "NoneType is not a graph"),
        (np.arange(4), r"shape \(4,\)"),
        (np.zeros((9, 9), int), r"shape \(9, 9\)"),
        ([(0, 1), (2,)], "rows of source, target"),
        (([0, 1], [2]), "one length"),
        (([0, 1],), "one length"),
        ([(0, 1), (2, -1)], r"targets\[1\] is -1"),
        ([(0, 1), (None, 1)], r"sources\[1\] is missing"),
        ([("a", {})], "hashable"),
        (np.array([[0, 1.5]]), r"targets\[0\] is 1.5"),
        (np.array([[np.nan, 1]]), r"sources\[0\] is nan"),
        (np.array([[0, 2.0**60]]), "exact integer"),
        (np.ones((4, 2), bool), "not bool"),
        (pd.DataFrame({"a": [1]}), "two or more columns"),
        (pd.DataFrame({"a": [1, 2], "b": pd.array([1, None])}), r"targets\[1\]"),
        (sparse.coo_array(np.ones(3)), "two dimensions"),
        (make_corrupt_matrix(sparse.csr_array, "indices", 2, 99), "malformed"),
        (make_corrupt_matrix(sparse.csr_array, "indptr", 1, 10**6), "malformed"),
        (make_corrupt_matrix(sparse.coo_array, "row", 0, -5), "malformed"),
        (sparse.coo_array((2**40, 2**40)), "fit in memory"),
    ],
)
def test_run_rejects_malformed_graph(data, cause):
    with pytest.raises(InputError, match=cause):
        reorderlab.run(data, "cc")


@pytest.mark.parametrize(
    ("edges", "ids", "cause"),
    [
        ([(0, 1)], "one_based", "edge 0 has the id 0"),
        ([(0, 2**50)], "keep", "fit in memory"),
        ([("a", "b")], "keep", "names"),
        ([(0, 1)], "dense", "'dense'"),
    ],
)
def test_load_rejects_ids_that_violate_ids_option(edges, ids, cause):
    with pytest.raises(InputError, match=cause):
        reorderlab.load(edges, ids=ids)


@pytest.mark.parametrize("weight", [-1, np.nan, "heavy"])
def test_invalid_weight_fails_only_weighted_sssp(weight):
    edges = [(0, 1, 2), (1, 2, weight)]
    with pytest.raises(InputError, match="weights"):
        reorderlab.run(edges, "sssp")
    assert list(reorderlab.run(edges, "sssp", source=0, weights="unit").values) == [0, 1, 2]
    assert reorderlab.reorder(edges, "degree").graph[1][2] is weight


@pytest.mark.parametrize(
    "setting",
    [
        {"kernel": "pagerank"},
        {"order": "rabit"},
        {"source": 9},
        {"source": 0.5},
        {"trials": 0},
        {"reuse": float("nan")},
        {"delta": -2},
        {"weights": "random"},
        {"llc": "big"},
        {"threads": 0},
    ],
)
def test_run_error_names_invalid_option_value(setting):
    with pytest.raises(InputError, match=str(*setting.values())):
        reorderlab.run([(0, 1)], **{"kernel": "sssp", **setting})


def test_write_mapping_rejects_multiline_label(tmp_path):
    with pytest.raises(InputError, match="several lines"):
        reorderlab.reorder([("a\nb", "c")], "degree").write_mapping(tmp_path / "m.lo")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kernel", ["pr", "tc"])
def test_sweep_sorts_rows_for_returned_graph_and_triangle_counting(kernel):
    graph = generate("social", 2000, 12)
    result = reorderlab.run(graph, kernel, "sweep")
    returned = result.reordering.graph
    rows = np.split(returned.neighbors, returned.offsets[1:-1])
    assert all((np.diff(row) > 0).all() for row in rows)
    assert np.allclose(result.values, reorderlab.run(graph, kernel).values, atol=1e-5)
