"""Data with a row for each vertex: `permute`, `restore`, and the workloads of `compare`."""

import itertools
import re
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
from scipy import sparse
from scipy.sparse.linalg import cg

import reorderlab
from reorderlab import InputError
from reorderlab.measure.draw import Benchmark

KARATE = nx.to_scipy_sparse_array(nx.karate_club_graph(), dtype=float)
FEATURES = np.random.default_rng(0).random((34, 3))
NAMED_EDGES = pd.DataFrame({"source": ["b", "c", "c"], "target": ["c", "a", "d"]})


class CheckPassed(Exception):
    pass


@pytest.fixture
def run_check(monkeypatch):
    """Return a function that runs `compare` up to its first draw."""

    def raise_check_passed(*_):
        raise CheckPassed

    def run_until_first_draw(graph, workload, **options):
        with pytest.raises(CheckPassed):
            reorderlab.compare(graph, ["random", "degree"], workload, **options)

    monkeypatch.setattr(Benchmark, "take_draw", raise_check_passed)
    return run_until_first_draw


@pytest.mark.parametrize("seed", [None, 1])
def test_product_with_permuted_features_restores_to_original_product(seed):
    result = reorderlab.reorder(reorderlab.load(KARATE, shuffle=seed), "rcm")
    assert np.array_equal(result.permute(FEATURES), FEATURES[result.old_of_new])
    assert np.allclose(result.restore(result.graph @ result.permute(FEATURES)), KARATE @ FEATURES)


@pytest.mark.parametrize(
    ("convert", "to_array"),
    [
        (np.ndarray.tolist, np.array),
        (pd.DataFrame, np.array),
        (sparse.coo_array, sparse.coo_array.toarray),
        (lambda rows: pa.table(list(rows.T), list("abc")), lambda t: t.to_pandas().to_numpy()),
    ],
)
def test_permute_and_restore_preserve_type(convert, to_array):
    result, data = reorderlab.reorder(KARATE, "rcm"), convert(FEATURES)
    permuted = result.permute(data)
    assert type(permuted) is type(data)
    assert np.array_equal(to_array(permuted), FEATURES[result.old_of_new])
    assert np.array_equal(to_array(result.restore(permuted)), FEATURES)


def test_permute_aligns_frame_by_vertex_id():
    result = reorderlab.reorder(NAMED_EDGES, ["c", "d", "a", "b"])
    ages = pd.Series({"d": 4, "b": 2, "a": 1, "c": 3})
    assert list(result.permute(ages).items()) == [("c", 3), ("d", 4), ("a", 1), ("b", 2)]
    assert result.restore(result.permute(ages)).equals(ages.sort_index())
    for wrong_label in "z", "b":
        with pytest.raises(InputError, match="no unique row for the vertex 'a'"):
            result.permute(ages.rename({"a": wrong_label}))


def test_permute_aligns_default_index_with_unsorted_integer_nodes():
    result = reorderlab.reorder(nx.Graph([(2, 0), (0, 1)]), [1, 2, 0])
    frame = pd.DataFrame({"node": [0, 1, 2]})
    assert result.permute(frame)["node"].to_dict() == {0: 1, 1: 2, 2: 0}
    pd.testing.assert_frame_equal(result.restore(result.permute(frame)), frame)


def test_vertex_without_edges_keeps_its_row_when_listed():
    names = ["d", "isolated", "c", "b", "a"]
    with pytest.raises(InputError, match=r"5 rows.*4 vertices.*vertices="):
        reorderlab.reorder(NAMED_EDGES, "degree").permute(names)
    result = reorderlab.reorder(reorderlab.load(NAMED_EDGES, vertices=names), "degree")
    new_names = result.permute(np.array(names))
    assert new_names[0] == "c" and new_names[-1] == "isolated"
    assert new_names[result.graph.to_numpy()].tolist() == NAMED_EDGES.to_numpy().tolist()


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("names", [None, list("dcbae")])
def test_igraph_input_matches_igraph_and_keeps_attributes(directed, names):
    graph = igraph.Graph(5, [(0, 1), (1, 2), (3, 1), (1, 2), (2, 2)], directed, {"title": "t"})
    graph.es["weight"], graph.vs["position"] = [1.5, 4, 1, 2, 7], range(5)
    if names:
        graph.vs["name"] = names
    labels, loaded = names or list(range(5)), reorderlab.load(graph)
    expected = graph.distances(0, weights="weight")[0]
    graph.delete_edges([0])
    values = reorderlab.run(loaded, "sssp", "degree", source=labels[0]).values
    assert values.to_dict() == dict(zip(labels, expected, strict=True))
    result = reorderlab.reorder(loaded, "degree")
    positions = result.graph.vs["position"]
    assert positions == result.permute(list(range(5))) and result.graph["title"] == "t"
    assert (
        result.restore(result.graph.distances(positions.index(0), weights="weight")[0]) == expected
    )


WORKLOADS = {
    "rows": lambda a, x: a @ x,
    "float32": lambda a, x: a.astype(np.float32) @ x.astype(np.float32),
    "last axis": lambda a, x: (a @ x).T,
    "scalar": lambda a, x: (a @ x).sum(),
    "both axes": lambda a, x: a @ sparse.diags_array(x[:, 0]) @ a,
    "sorted": lambda a, x: np.sort(a @ x[:, 0]),
    "nested": lambda a, x: {"y": (a @ x, 0), "name": "z"},
    "dict": lambda a, x: dict(enumerate(a @ x[:, 0])),
    "list": lambda a, x: (a @ x).tolist(),
    "frame": lambda a, x: pd.DataFrame(a @ x),
    "subset": lambda a, x: pd.Series(a @ x[:, 0]).nlargest(5),
}


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("name", WORKLOADS)
def test_check_passes_only_if_features_are_in_vertex_data(run_check, name, seed):
    graph, workload = reorderlab.load(KARATE, shuffle=seed), WORKLOADS[name]
    run_check(graph, workload, vertex_data={"x": FEATURES})
    with pytest.raises(InputError, match=r"'random'.*vertex_data"):
        run_check(graph, lambda a: workload(a, FEATURES))
    run_check(graph, lambda a: workload(a, FEATURES), check=False)


def test_check_detects_unpermuted_preconditioner(run_check):
    scale = sparse.diags_array(10 ** np.random.default_rng(0).uniform(-2, 2, 34))
    system = (scale @ (sparse.csgraph.laplacian(KARATE) + sparse.eye_array(34)) @ scale).tocsr()

    def solve_system(matrix, b, diagonal=system.diagonal()):  # noqa: B008
        return cg(matrix, b, M=sparse.diags_array(1 / diagonal), maxiter=60)

    run_check(
        system, solve_system, vertex_data={"b": FEATURES[:, 0], "diagonal": system.diagonal()}
    )
    with pytest.raises(InputError, match="vertex_data"):
        run_check(system, solve_system, vertex_data={"b": FEATURES[:, 0]})


def test_check_handles_reused_output_buffer(run_check):
    output = np.empty(34)
    with pytest.raises(InputError, match="vertex_data"):
        run_check(KARATE, lambda a: np.dot(a.toarray(), FEATURES[:, 0], out=output).view())
    run_check(KARATE, lambda a: np.dot(a.toarray(), np.ones(34), out=output))


def test_check_reports_nondeterministic_workload(run_check):
    counter = itertools.count()
    with pytest.raises(InputError, match=r"two runs.*check=False"):
        run_check(KARATE, lambda _: next(counter))


def test_check_maps_both_sides_of_bipartite_result(run_check):
    matrix = KARATE[:20]
    run_check(matrix, lambda a, x: (a @ x, a.T @ (a @ x), a), vertex_data={"x": FEATURES})
    with pytest.raises(InputError, match="vertex_data"):
        run_check(matrix, lambda a: a @ FEATURES)
    square = reorderlab.load(sparse.triu(KARATE), bipartite=True)
    run_check(square, lambda a, x: a @ x, vertex_data={"x": {"column": FEATURES}})
    with pytest.raises(InputError, match="both sides"):
        run_check(square, lambda a, x: a @ x, vertex_data={"x": FEATURES})


@pytest.mark.parametrize(
    ("workload", "vertex_data", "message"),
    [
        ("pr", {"x": FEATURES}, "kernel 'pr' does not use"),
        (print, FEATURES, "must be a dict"),
        (print, {"x": FEATURES[:5]}, r"vertex_data\['x'\] has 5 rows"),
        (print, {"x": 3}, "array or a frame, not int"),
    ],
)
def test_compare_rejects_invalid_vertex_data(workload, vertex_data, message):
    with pytest.raises(InputError, match=message):
        reorderlab.compare(KARATE, ["degree"], workload, vertex_data=vertex_data)


def test_comparing_page_loop_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/comparing.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page.partition("## Your loop")[2], re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(reorderlab.compare.__kwdefaults__, "budget", 0)
    scipy.io.mmwrite("graph.mtx", KARATE)
    namespace = {}
    exec("\n".join(blocks), namespace)
    assert np.allclose(namespace["system"] @ namespace["x"], namespace["b"], atol=1e-6)


def test_check_detects_unpermuted_preconditioner_that_converges(run_check):
    scale = sparse.diags_array(10 ** np.random.default_rng(0).uniform(-0.5, 0.5, 34))
    system = (scale @ (sparse.csgraph.laplacian(KARATE) + sparse.eye_array(34)) @ scale).tocsr()
    jacobi, data = sparse.diags_array(1 / system.diagonal()), {"b": FEATURES[:, 0]}
    with pytest.raises(InputError, match=r"not permuted: jacobi.*vertex_data"):
        run_check(system, lambda a, b: cg(a, b, M=jacobi, rtol=1e-10), vertex_data=data)

    def solve_system(a, b):
        preconditioner = sparse.eye_array(system.shape[0]) / a.diagonal()
        x, _ = cg(a, b, M=preconditioner, rtol=1e-10)
        return x, np.linalg.norm(a @ x - b)

    run_check(system, solve_system, vertex_data=data)


COMPONENTS = nx.disjoint_union_all([nx.path_graph(4), nx.star_graph(5), nx.cycle_graph(3)])


@pytest.mark.parametrize(
    "workload",
    [
        lambda graph: sparse.csgraph.connected_components(
            nx.to_scipy_sparse_array(graph, range(13))
        ),
        lambda graph: list(nx.connected_components(graph)),
        lambda graph: max(graph, key=graph.degree),
        lambda graph: pd.Series({v: d for v, d in sorted(graph.degree) if d > 1}),
    ],
    ids=["labels", "sets", "vertex id", "series"],
)
def test_check_accepts_labels_and_vertex_ids(run_check, workload):
    run_check(COMPONENTS, workload)


@pytest.mark.parametrize(
    "workload",
    [lambda a: (a @ FEATURES).argmax(axis=1), lambda a: (a @ FEATURES).argmax(axis=0)],
    ids=["labels", "vertex ids"],
)
def test_check_rejects_wrong_labels_and_vertex_ids(run_check, workload):
    with pytest.raises(InputError, match="vertex_data"):
        run_check(KARATE, workload)


def test_default_index_follows_listed_vertices():
    nodes = pd.DataFrame({"id": [1, 2, 0]})
    result = reorderlab.reorder(reorderlab.load([(2, 0)], vertices=nodes["id"]), [2, 0, 1])
    assert result.permute(nodes)["id"].tolist() == [2, 0, 1]
    pd.testing.assert_frame_equal(result.restore(result.permute(nodes)), nodes)


@pytest.mark.parametrize("items", [[9, 7, 1, 2], list("dcab")])
@pytest.mark.parametrize("is_file", [False, True])
def test_bipartite_vertices_keep_rows_of_both_sides(tmp_path, is_file, items):
    users = [5, 3, 1]
    ratings = pd.DataFrame({"user": [1, 1, 5], "item": [items[2], items[1], items[1]]})
    ratings.to_csv(path := tmp_path / "ratings.csv", index=False)
    graph = reorderlab.load(path if is_file else ratings, bipartite=True, vertices=(users, items))
    result = reorderlab.reorder(graph, "degree")
    result.write_graph(tmp_path / "ratings.mtx")
    matrix = scipy.io.mmread(tmp_path / "ratings.mtx", spmatrix=False)
    scores = result.restore(matrix @ result.permute(np.array([1, 10, 100, 1000])))
    assert scores.tolist() == [10, 0, 110]


@pytest.mark.parametrize("names", [("User-ID", "anime_id"), ("doc", "word"), ("uid", "mid")])
def test_rating_table_with_shared_ids_needs_bipartite(names):
    with pytest.raises(InputError, match="--bipartite"):
        reorderlab.load(pd.DataFrame([(1, 1, 4.5), (2, 3, 3)], columns=[*names, "rating"]))


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_results_ignore_later_changes_to_matrix(tmp_path, layout):
    matrix = KARATE.asformat(layout).copy()
    results = [reorderlab.reorder(matrix, "rcm"), reorderlab.run(matrix, "cc", "rcm").reordering]
    matrix.data[:], matrix.indices[:] = 0, 0
    for result in results:
        expected = KARATE.toarray()[np.ix_(result.old_of_new, result.old_of_new)]
        result.write_graph(tmp_path / "g.mtx")
        assert np.array_equal(
            scipy.io.mmread(tmp_path / "g.mtx", spmatrix=False).toarray(), expected
        )
        assert np.array_equal(result.graph.toarray(), expected)
