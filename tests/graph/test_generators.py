import csv

import networkx as nx
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from small_graphs import to_scipy

from reorderlab.errors import InputError
from reorderlab.graph.generators import KINDS, generate
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.resources import get_project_path
from reorderlab.selector.features import sample_features
from reorderlab.selector.rule import PUBLISHED_LLC_BYTES

CAMPAIGNS = yaml.safe_load(get_project_path("config/generated.yaml").read_text())


def compute_gap(graph):
    return np.log2(1 + abs(np.subtract(*to_scipy(graph).nonzero()))).mean()


def generate_small(kind, **settings):
    return generate(kind, 6000, 2.8 if kind == "road" else 12, **settings)


@given(st.sampled_from(list(KINDS)), st.integers(2, 300), st.floats(1, 4), st.integers(0, 99))
def test_generate_returns_simple_graph_of_requested_size(kind, vertices, degree, seed):
    graph = generate(kind, vertices, min(degree, vertices - 1), seed)
    adjacency = to_scipy(graph)
    assert graph.vertices == vertices and adjacency.has_canonical_format
    assert (adjacency != adjacency.T).nnz == 0 and adjacency.trace() == 0


@pytest.mark.parametrize("kind", KINDS)
def test_generate_is_deterministic_for_seed(kind):
    first, repeated, other = (
        generate_small(kind, seed=seed).compute_content_hash() for seed in (1, 1, 2)
    )
    assert first == repeated != other


@pytest.mark.parametrize(
    ("kind", "degree", "min_cv", "max_cv"),
    [
        ("road", 2.8, 0.3, 0.45),
        ("geometric", 12, 0.25, 0.35),
        ("kronecker", 12, 3, 6),
        ("social", 12, 1, 2.5),
        ("web", 12, 1.5, 4),
    ],
)
def test_generate_matches_degree_range_and_connectivity_of_kind(kind, degree, min_cv, max_cv):
    graph = generate_small(kind)
    degrees = graph.degrees()
    assert 0.8 * degree < degrees.mean() < 1.02 * degree
    assert min_cv < degrees.std() / degrees.mean() < max_cv
    largest_component = np.bincount(connected_components(to_scipy(graph))[1]).max()
    assert largest_component > 0.95 * np.count_nonzero(degrees)


@pytest.mark.parametrize("kind", ["road", "geometric", "social", "web"])
def test_generated_numbering_has_smaller_gap_than_shuffle(kind):
    assert (
        compute_gap(generate_small(kind)) < compute_gap(shuffle_graph(generate_small(kind), 0)) - 3
    )


def test_road_graph_is_planar():
    assert nx.is_planar(nx.Graph(to_scipy(generate("road", 900, 3.5))))


@pytest.mark.parametrize("kind", ["social", "web"])
def test_mixing_controls_modularity_and_cliques_control_clustering(kind):
    def generate_network(**shape):
        return nx.Graph(to_scipy(generate(kind, 2000, 6, **shape)))

    def compute_modularity(graph):
        return nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))

    assert (
        compute_modularity(generate_network(mixing=0.05, cliques=0))
        > compute_modularity(generate_network(mixing=1, cliques=0)) + 0.15
    )
    assert (
        nx.average_clustering(generate_network(cliques=0.9))
        > 0.5
        > nx.average_clustering(generate_network(cliques=0))
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "raod"}, "'raod'.*road"),
        ({"mixng": 0.1}, "'mixng'.*mixing"),
        ({"mixing": 2}, "mixing"),
        ({"vertices": 1}, "vertices"),
        ({"vertices": 1e3}, "vertices"),
        ({"avg_degree": "3"}, "avg_degree"),
        ({"avg_degree": float("nan")}, "avg_degree"),
        ({"kind": "road", "avg_degree": 9}, "avg_degree"),
        ({"seed": -1}, "seed"),
    ],
)
def test_generate_names_invalid_argument(arguments, message):
    with pytest.raises(InputError, match=message):
        generate(**{"kind": "web", "vertices": 100, "avg_degree": 3, **arguments})


def test_demo_graphs_are_small_and_select_both_orders():
    graphs = [shuffle_graph(generate(**entry), 0) for entry in CAMPAIGNS["demo"].values()]
    assert all(200_000 <= graph.arcs <= 1_000_000 for graph in graphs)
    orders = {sample_features(g).decide("pr", 1, PUBLISHED_LLC_BYTES).order for g in graphs}
    assert orders == {"candidate", "rabbit"}


def test_standins_have_holdout_sizes_and_distinct_names():
    catalogue = list(csv.DictReader(get_project_path("config/graphs.csv").read_text().splitlines()))
    holdouts = [int(row["vertices"]) for row in catalogue if row["phase"] == "rule2_holdout"]
    assert [entry["vertices"] for entry in CAMPAIGNS["standins"].values()] == holdouts
    for name in (name for campaign in CAMPAIGNS.values() for name in campaign):
        assert name.startswith("gen-") and not any(row["name"] in name for row in catalogue)


def test_small_standins_match_published_features_and_decisions():
    published = list(
        csv.DictReader(get_project_path("config/published.csv").read_text().splitlines())
    )
    for entry, row in zip(CAMPAIGNS["standins"].values(), published[-12:], strict=True):
        if entry["vertices"] * entry["avg_degree"] < 7e6:
            features = sample_features(shuffle_graph(generate(**entry), 0))
            assert features.decide("pr", 1, PUBLISHED_LLC_BYTES).order == row["decision"]
            for name in ("avg_degree", "degree_cv"):
                assert getattr(features, name) == pytest.approx(float(row[name]), rel=0.15)
