"""Tables without a header: a row index is never read as the sources, and weights are not ids."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import reorderlab

GRAPHS = {
    "karate": nx.karate_club_graph(),
    "tree": nx.random_labeled_tree(60, seed=1),
    "grid": nx.convert_node_labels_to_integers(nx.grid_2d_graph(9, 9)),
    "sparse": nx.gnm_random_graph(300, 400, 1),
    "parents": nx.DiGraph((i, (i - 1) // 2) for i in range(1, 60)),
}
EDITS = {
    "default": lambda frame: frame,
    "from 1": lambda frame: frame.set_axis(frame.index + 1),
    "filtered": lambda frame: frame[frame.index % 3 > 0],
    "sorted": lambda frame: frame.sort_values(1, ascending=False),
    "sampled": lambda frame: frame.sample(frac=0.3, random_state=1),
    "concatenated": lambda frame: pd.concat([frame, frame[::-1].reset_index(drop=True)]),
}


def list_edges(path, **options):
    edges = reorderlab.load(path, **options).edges
    return edges.labels[np.c_[edges.sources, edges.targets]].tolist()


@pytest.mark.parametrize("first_id", [0, 1])
@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("name", GRAPHS)
def test_row_index_is_rejected_with_working_remedy(tmp_path, name, edit, first_id):
    frame = EDITS[edit](pd.DataFrame(list(GRAPHS[name].edges)) + first_id)
    frame.to_csv(path := tmp_path / "g.csv", header=False)
    with pytest.raises(reorderlab.InputError, match="--columns 2,3"):
        reorderlab.load(path)
    assert list_edges(path, columns="2,3") == frame.to_numpy().tolist()


@pytest.mark.parametrize("first_id", [0, 1])
@pytest.mark.parametrize("row_count", [3, 5, 7])
@pytest.mark.parametrize("graph", [nx.karate_club_graph(), nx.path_graph(9), nx.cycle_graph(9)])
def test_row_index_of_small_table_is_rejected(tmp_path, graph, row_count, first_id):
    frame = pd.DataFrame(list(graph.edges)).head(row_count) + first_id
    frame.to_csv(path := tmp_path / "g.csv", header=False)
    with pytest.raises(reorderlab.InputError, match="--columns 2,3"):
        reorderlab.load(path)


@pytest.mark.parametrize(
    "edges",
    [
        [[i, i // 20 * 20 + i % 20 // 3] for i in range(60) if i % 20],
        [[2 * i, 2 * i + 1] for i in range(20)],
        [[i, (i + 1 + i * i % 49) % 50] for i in range(50)],
        [[0, 1], [1, 2], [2, 0]],
    ],
    ids=["forest", "matching", "nearest neighbors", "triangle"],
)
def test_weighted_edges_with_distinct_sources_are_read(tmp_path, edges):
    weights = np.random.default_rng(0).integers(1, 10, len(edges))
    np.savetxt(path := tmp_path / "g.csv", np.c_[edges, weights], "%d", ",")
    assert list_edges(path) == edges


def test_long_path_with_distinct_weights_is_read(tmp_path):
    rows = np.c_[np.arange(1000), np.arange(1, 1001), (np.arange(1000) + 50) % 100]
    np.savetxt(path := tmp_path / "g.csv", rows, "%d", ",")
    assert list_edges(path) == rows[:, :2].tolist()
