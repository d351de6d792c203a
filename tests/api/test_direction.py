"""Directed graphs, from the caller's object or file to the answer."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reorderlab
from reorderlab.orderings.registry import ORDERINGS

ORDERS = [*ORDERINGS, "rule"]


def group_components(labels):
    return {frozenset(part.index) for _, part in labels.groupby(labels)}


def compute_depths(parents, source):
    tree = nx.DiGraph((parent, vertex) for vertex, parent in parents.dropna().items())
    return nx.shortest_path_length(tree, source)


def filter_reached(distances):
    return distances[(distances >= 0) & np.isfinite(distances)].to_dict()


def assert_pagerank(values, oracle):
    expected = pd.Series(nx.pagerank(oracle, weight=None, tol=1e-14, max_iter=1000))
    assert (values - expected).abs().sum(skipna=False) < 1e-6


def make_digraph_with_sinks(seed):
    rng = np.random.default_rng(seed)
    graph = nx.empty_graph(40, nx.DiGraph)
    arcs = zip(rng.integers(30, size=70), rng.integers(38, size=70), strict=True)
    graph.add_edges_from((int(u), int(v), {"weight": int(rng.integers(9))}) for u, v in arcs)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


FORMS = {
    "networkx": lambda graph: (graph, {}),
    "csr": lambda graph: (nx.to_scipy_sparse_array(graph), {}),
    "csc": lambda graph: (nx.to_scipy_sparse_array(graph, format="csc"), {}),
    "frame": lambda graph: (nx.to_pandas_edgelist(graph), {"directed": True, "vertices": 40}),
}


@pytest.mark.parametrize("form", FORMS)
@given(st.integers(0, 999), st.sampled_from(ORDERS), st.none() | st.integers(0, 9))
def test_run_on_digraph_with_sinks_matches_networkx(form, seed, order, shuffle):
    oracle = make_digraph_with_sinks(seed)
    data, settings = FORMS[form](oracle)
    graph = reorderlab.load(data, shuffle=shuffle, **settings)
    source = max(oracle, key=oracle.out_degree)

    def run_kernel(kernel):
        options = {"source": source} if kernel in ("bfs", "sssp", "bc") else {}
        result = reorderlab.run(graph, kernel, order, **options)
        assert result.directed and result.verified
        return result.values

    assert group_components(run_kernel("cc")) == set(
        map(frozenset, nx.weakly_connected_components(oracle))
    )
    parents = run_kernel("bfs")
    assert compute_depths(parents, source) == nx.shortest_path_length(oracle, source)
    assert filter_reached(run_kernel("sssp")) == nx.single_source_dijkstra_path_length(
        oracle, source
    )
    assert_pagerank(run_kernel("pr"), oracle)
    betweenness = pd.Series(nx.betweenness_centrality_subset(oracle, [source], list(oracle)))
    actual = run_kernel("bc").drop(source)
    betweenness = betweenness.drop(source)
    assert np.allclose(actual * betweenness.max(), betweenness * actual.max(), atol=1e-5)
    assert (actual.max() > 0) == (betweenness.max() > 0)
    assert run_kernel("tc").to_dict() == nx.triangles(oracle.to_undirected())


@pytest.mark.parametrize("form", FORMS)
def test_directed_option_affects_kernels_but_not_features_or_orderings(form):
    oracle = make_digraph_with_sinks(0)
    data, settings = FORMS[form](oracle)
    directed = reorderlab.load(data, **settings)
    undirected = reorderlab.load(data, **settings | {"directed": False})
    hops = reorderlab.run(undirected, "sssp", source=0, weights="unit")
    assert filter_reached(hops.values) == nx.shortest_path_length(oracle.to_undirected(), 0)
    assert not hops.directed
    directed_info, undirected_info = reorderlab.info(directed), reorderlab.info(undirected)
    assert (directed_info.edges, directed_info.degree_cv) == (
        undirected_info.edges,
        undirected_info.degree_cv,
    ) and directed_info.directed
    orders = [reorderlab.run(g, "bfs", "rcm").reordering.old_of_new for g in (directed, undirected)]
    assert np.array_equal(*orders)


def read_values():
    return pd.read_csv("a.csv", index_col="vertex")["value"]


CHAINS = {
    "bare.txt": ("1 2\n2 3\n", False),
    "snap.txt": ("# Directed graph (each unordered pair of nodes is saved once)\n1 2\n2 3\n", True),
    "out.konect": ("% asym unweighted\n1 2\n2 3\n", True),
    "gephi.csv": ("Source,Target,Type\n1,2,Directed\n2,3,Directed\n", True),
    "arcs.gr": ("p sp 3 2\na 1 2 1\na 2 3 1\n", True),
    "general.mtx": ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n2 3\n", True),
    "half.mtx": ("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n", False),
}


@pytest.mark.parametrize("name", CHAINS)
def test_declared_direction_is_followed_and_reported(command, attempt, name):
    text, declared = CHAINS[name]
    Path(name).write_text(text)
    line = f"run {name} --kernel sssp --source 2 -o a.csv"
    assert command(line)["directed"] == command(f"info {name}")["directed"] == declared
    assert filter_reached(read_values()) == ({2: 0, 3: 1} if declared else {1: 1, 2: 0, 3: 1})
    assert ("follows the arcs" in attempt(line)[1]) == declared
    assert (
        not command(f"{line} --undirected")["directed"] and len(filter_reached(read_values())) == 3
    )


@pytest.mark.parametrize("suffix", ["txt", "csv", "mtx", "npz", "wsg"])
@pytest.mark.parametrize("direction", ["--directed", "--undirected"])
def test_convert_preserves_distances(command, suffix, direction):
    Path("g.txt").write_text("0 1 5\n1 2 7\n3 1 2\n")
    command(f"run g.txt {direction} --kernel sssp --source 0 -o a.csv")
    expected = sorted(read_values())
    command(f"convert g.txt {direction} o.{suffix}")
    command(f"run o.{suffix} --kernel sssp --source {int(suffix == 'mtx')} -o a.csv")
    assert sorted(read_values()) == expected


def read_ldbc_values(path):
    return pd.read_csv(path, sep=" ", names=["vertex", "value"], index_col="vertex")["value"]


def read_ldbc_adjacency(path, directed):
    return nx.read_adjlist(path, nodetype=int, create_using=nx.DiGraph if directed else nx.Graph)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("kind", ["dir", "undir"])
def test_run_matches_ldbc_reference_outputs(shared, command, order, kind):
    directory, directed = shared / "graphs/ldbc", kind == "dir"
    example = directory / f"example/example-{kind}ected"

    def iter_cases(task):
        """The adjacency list, the stem of the .v and .e files, the answer and the source."""
        stem = directory / task / f"{kind}-input"
        yield stem, stem, read_ldbc_values(directory / task / f"{kind}-output"), 1
        yield (
            f"{example}-input",
            example,
            read_ldbc_values(f"{example}-{task.upper()}"),
            2 - directed,
        )

    for adjacency_path, _, expected, source in iter_cases("bfs"):
        actual = reorderlab.run(
            read_ldbc_adjacency(adjacency_path, directed), "bfs", order, source=source
        ).values
        assert compute_depths(actual, source) == expected[expected < 2**62].to_dict()
    for adjacency_path, _, expected, _ in iter_cases("wcc"):
        actual = reorderlab.run(read_ldbc_adjacency(adjacency_path, directed), "cc", order).values
        assert group_components(actual) == group_components(expected)
    for _, stem, expected, source in iter_cases("sssp"):
        options = f"--{kind}ected --order {order} --source {source}"
        command(f"run {stem}.e --kernel sssp {options} -o a.csv")
        assert read_values().to_dict() == pytest.approx(expected.to_dict())
    # The examples' scores are those after two iterations, far from converged.
    adjacency_path, _, expected, _ = next(iter_cases("pr"))
    actual = reorderlab.run(read_ldbc_adjacency(adjacency_path, directed), "pr", order).values
    assert actual.to_dict() == pytest.approx(expected.to_dict(), rel=1e-4)


def test_run_on_citation_graph_follows_arcs(shared, command):
    path = shared / "graphs/study/cit-HepPh.txt.gz"
    oracle = nx.read_edgelist(path, nodetype=int, create_using=nx.DiGraph)
    oracle.remove_edges_from(list(nx.selfloop_edges(oracle)))
    source = max(oracle, key=oracle.out_degree)
    assert command(f"run {path} --kernel sssp --order rabbit --source {source} -o a.csv")[
        "directed"
    ]
    assert filter_reached(read_values()) == nx.shortest_path_length(oracle, source)
    assert_pagerank(reorderlab.run(path, "pr", "sweep").values, oracle)
