"""Rectangular matrices and two-mode tables, whose rows and columns are permuted separately."""

import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import reorderlab
from reorderlab import InputError

RATINGS = pd.DataFrame({"user": [1, 1, 2, 3], "item": [1, 2, 2, 3], "weight": [5, 3, 4, 1]})


def make_dense_matrix(shape):
    rng = np.random.default_rng(0)
    return rng.integers(1, 9, shape) * (rng.random(shape) < 0.25)


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array", "lil_array"])
@pytest.mark.parametrize("shape", [(7, 12), (12, 7), (9, 9)])
@pytest.mark.parametrize("seed", [None, 2])
def test_reorder_permutes_rows_and_columns_separately(kind, shape, seed):
    dense = make_dense_matrix(shape)
    matrix = getattr(sparse, kind)(dense)
    graph = reorderlab.load(matrix, shuffle=seed, bipartite=shape == (9, 9) or None)
    result = pickle.loads(pickle.dumps(reorderlab.reorder(graph, "rcm")))
    rows = result.permute(np.arange(shape[0]), "row")
    columns = result.permute(np.arange(shape[1]), "column")
    assert type(result.graph) is type(matrix) and (np.diff(rows) < 0).any()
    assert np.array_equal(result.graph.toarray(), dense[rows][:, columns])
    assert np.array_equal(result.new_of_old["column"], np.argsort(columns))
    assert np.array_equal(result.restore(columns, "column"), np.arange(shape[1]))
    order = [tuple(label) for label in result.old_of_new]
    assert (reorderlab.reorder(graph, order).graph != result.graph).nnz == 0


def test_distances_on_rectangular_matrix_match_networkx():
    matrix = sparse.csr_array(make_dense_matrix((7, 12)))
    lengths = nx.single_source_dijkstra_path_length(nx.bipartite.from_biadjacency_matrix(matrix), 0)
    values = reorderlab.run(matrix, "sssp", "rabbit", source=("row", 0)).values
    assert len(lengths) > 5 and values.tolist() == [lengths.get(v, -1) for v in range(19)]
    assert list(values["column"].index) == list(range(12))


def test_negative_column_index_is_rejected():
    matrix = sparse.csr_array(np.ones((2, 3)))
    matrix.indices[0] = -1
    with pytest.raises(InputError, match="malformed"):
        reorderlab.load(matrix)


def test_two_mode_table_keeps_equal_ids_apart():
    graph = reorderlab.load(RATINGS, bipartite=True)
    assert reorderlab.run(graph, "cc").values.value_counts().tolist() == [4, 2]
    with pytest.raises(InputError, match="both a row and a column"):
        reorderlab.run(graph, "bfs", source=1)
    result = reorderlab.reorder(graph, "degree")
    users, items = result.permute([1, 2, 3], "row"), result.permute([1, 2, 3], "column")
    assert (users[0], items[0]) == (1, 2)
    rows = [[users[user], items[item], w] for user, item, w in result.graph.to_numpy()]
    assert rows == RATINGS.to_numpy().tolist()


def test_commands_name_vertices_by_side(command):
    RATINGS.to_csv("r.csv", index=False)
    command("run r.csv --bipartite --kernel bfs --source row:2 -o a.csv")
    parents = pd.read_csv("a.csv", index_col="vertex")["value"].dropna().to_dict()
    assert parents == {
        "row:2": "row:2",
        "column:2": "row:2",
        "row:1": "column:2",
        "column:1": "row:1",
    }
    command("reorder r.csv --bipartite --shuffle 1 --order degree --mapping m.lo -o o.mtx")
    labels = [line.split(":") for line in Path("m.lo").read_text().split()]
    assert [side for side, _ in labels] == ["row"] * 3 + ["column"] * 3
    users, items = np.split(np.array([int(label) - 1 for _, label in labels]), 2)
    expected = np.array([[5, 3, 0], [0, 4, 0], [0, 0, 1]])[users][:, items]
    assert np.array_equal(scipy.io.mmread("o.mtx", spmatrix=False).toarray(), expected)
    command("reorder r.csv --bipartite --order 13:m.lo -o again.mtx")
    assert Path("again.mtx").read_text() == Path("o.mtx").read_text()


def test_load_rejects_bipartite_for_networkx_graph():
    with pytest.raises(InputError, match="bipartite is for"):
        reorderlab.load(nx.path_graph(3), bipartite=True)
