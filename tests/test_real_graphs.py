"""Nine real graphs against GraphBrew's and SciPy's answers."""

import csv
import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest

from reorderlab.graph.locality import compute_mean_log2_gap
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph
from reorderlab.graph.shuffle import attach_hash_weights, shuffle_graph
from reorderlab.io.formats import read_graph
from reorderlab.jit import using_threads
from reorderlab.kernels.bfs import verify_bfs_tree
from reorderlab.kernels.kernel import Problem
from reorderlab.measure.run import run_kernel
from reorderlab.orderings.rabbit import build_merge_forest
from reorderlab.orderings.rabbit_boost import run_rabbit_boost
from reorderlab.orderings.reorder import reorder
from reorderlab.resources import get_project_path
from reorderlab.selector.features import compute_degree_statistics, sample_features
from reorderlab.selector.rule import PUBLISHED_LLC_BYTES

STUDY_GRAPHS = ["email-Enron", "cit-HepPh", "cnr-2000"]
OTHER_GRAPHS = [
    "soc-Slashdot0811",
    "dblp-2010",
    "USA-road-NE",
    "soc-Epinions1",
    "loc-gowalla",
    "wave",
]


class RealGraph:
    def __init__(self, shared, name):
        self.name = name
        self.expected = json.loads((shared / "study/expected.json").read_text())[name]
        graph = read_graph(shared / "graphs" / self.expected["file"]).graph
        # GraphBrew's reader drops the isolated vertices after the last one that has an edge.
        vertex_count = graph.offsets.searchsorted(graph.arcs)
        self.unshuffled = replace(graph, offsets=graph.offsets[: vertex_count + 1])
        self.graph = shuffle_graph(self.unshuffled, 0)


@pytest.fixture(scope="module", params=STUDY_GRAPHS + OTHER_GRAPHS)
def real(request, shared):
    return RealGraph(shared, request.param)


def hash_original_ids(graph):
    return hashlib.sha256(graph.get_original_ids().astype("<i4").tobytes()).hexdigest()


def test_counts_shuffle_and_features_match_graphbrew(real):
    graph, expected = real.graph, real.expected
    assert (graph.vertices, graph.edges) == (expected["vertices"], expected["edges"])
    assert hash_original_ids(graph) == expected["shuffle_sha256"]
    assert compute_mean_log2_gap(graph) == pytest.approx(
        expected["mean_log2_gap"]["shuffled"], abs=1e-3
    )
    features = sample_features(graph)
    assert features.avg_degree == pytest.approx(expected["avg_degree"], abs=1e-12)
    assert features.degree_cv == pytest.approx(expected["degree_cv"], abs=1e-12)
    exact_cv = compute_degree_statistics(graph)[1]
    assert exact_cv == pytest.approx(expected["exact_degree_cv"], rel=1e-4)


@pytest.mark.parametrize("name", STUDY_GRAPHS)
def test_features_and_decision_match_published_rows(shared, name):
    features = sample_features(RealGraph(shared, name).graph)
    study = json.loads((shared / "study/allkernel-lowreuse-evidence.json").read_text())
    published = next(row["features"] for row in study["records"] if row["graph"] == name)
    actual = vars(features) | {
        "log10_nodes": features.log10_nodes,
        "property_wsr_llc": features.compute_working_set_ratio("pr", PUBLISHED_LLC_BYTES),
    }
    assert {key: actual[key] for key in published} == pytest.approx(published, abs=1e-12)
    with get_project_path("config/published.csv").open() as rows:
        decision = next(row["decision"] for row in csv.DictReader(rows) if row["name"] == name)
    assert features.decide("pr", 1, PUBLISHED_LLC_BYTES).order == decision


def test_candidate_mapping_matches_graphbrew_exactly(real):
    with using_threads(1):
        ordered = reorder(real.graph, "candidate").graph
    assert hash_original_ids(ordered) == real.expected["candidate_sha256"]


def test_rabbit_gap_and_modularity_match_graphbrew(real, threads):
    graph, expected = real.graph, real.expected
    gap = compute_mean_log2_gap(reorder(graph, "rabbit").graph)
    assert gap <= 1.05 * expected["mean_log2_gap"]["rabbit"]

    state = build_merge_forest(graph)[1].state
    roots = np.where(state < 0, ~state, np.arange(graph.vertices))
    while (roots[roots] != roots).any():
        roots = roots[roots]
    internal_fraction = np.mean(np.repeat(roots, graph.degrees()) == roots[graph.neighbors])
    modularity = (
        internal_fraction - np.square(np.bincount(roots, graph.degrees()) / graph.arcs).sum()
    )
    assert modularity >= expected["rabbit_modularity"] - 0.02


def test_rabbit_boost_gap_and_modularity_match_graphbrew(real):
    order, diagnostic = run_rabbit_boost(real.graph)
    gap = compute_mean_log2_gap(relocate_graph(real.graph, Mapping.from_old_of_new(order)))
    assert gap <= 1.05 * real.expected["mean_log2_gap"]["rabbit"]
    assert diagnostic.modularity == pytest.approx(real.expected["rabbit_modularity"], abs=0.02)


def test_kernel_results_match_scipy(real):
    expected, source = real.expected, real.expected["source"]
    graph = reorder(attach_hash_weights(real.graph), "candidate").graph
    for kernel in ("cc", "cc_sv"):
        assert len(np.unique(run_kernel(graph, kernel).values)) == expected["components"]
    parents = run_kernel(graph, "bfs", source=source).values.astype(np.int32)
    depths = verify_bfs_tree(real.unshuffled, Problem(source), parents)
    assert (depths >= 0).sum() == expected["reached"]
    assert depths[depths >= 0].sum() == expected["bfs_depth_sum"]
    distances = run_kernel(graph, "sssp", source=source).values
    assert distances[distances >= 0].sum() == expected["sssp_distance_sum"]
    assert run_kernel(graph, "tc").values.sum() == 3 * expected["triangles"]
    assert run_kernel(graph, "bc", source=source).values.max() == 1
