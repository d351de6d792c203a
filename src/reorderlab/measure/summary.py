"""The untimed properties of a graph, which a record takes from its first draw."""

import msgspec
import numpy as np

from reorderlab.adviser.graph_statistics import sample_graph_statistics
from reorderlab.graph.csr import Graph
from reorderlab.models.record import RecordedTraits, SampledFeatures, SampledSensitivity
from reorderlab.models.serialization import Model
from reorderlab.runtime.kernel_cache import time_call
from reorderlab.selector.features import (
    compute_degree_statistics,
    compute_features,
    get_sample_size,
    sample_features,
)

RELABELLING_COUNT = 1000


class GraphSummary(Model):
    """The fields of a `MeasuredRecord` that describe its graph, under the same names."""

    vertices: int
    edges: int
    features: SampledFeatures
    sensitivity: SampledSensitivity
    traits: RecordedTraits
    sources: list[int]
    delta: int | float


def summarize_graph(graph: Graph, sources: list[int], delta: float, seed: int) -> GraphSummary:
    """Return the summary of `graph`, whose trials use `sources` and `delta`."""
    return GraphSummary(
        vertices=graph.vertices,
        edges=graph.edges,
        features=msgspec.convert(sample_features(graph), SampledFeatures, from_attributes=True),
        sensitivity=_sample_sensitivity(graph, seed),
        traits=RecordedTraits(*sample_graph_statistics(graph)),
        sources=sources,
        delta=delta,
    )


def _sample_sensitivity(graph: Graph, seed: int) -> SampledSensitivity:
    """Return how often the rule chooses the candidate under random relabellings of `graph`."""
    # Under a random relabelling, the rule's sample is uniform without replacement.
    rng, size = np.random.default_rng(seed), get_sample_size(graph.vertices)
    samples = (rng.choice(graph.vertices, size, replace=False) for _ in range(RELABELLING_COUNT))
    orders = [compute_features(graph, sample).decide().order for sample in samples]
    (mean_degree, degree_cv), seconds = time_call(compute_degree_statistics, graph)
    return SampledSensitivity(
        relabellings=RELABELLING_COUNT,
        candidate_decisions=orders.count("candidate"),
        exact_avg_degree=mean_degree,
        exact_degree_cv=degree_cv,
        exact_seconds=seconds,
    )
