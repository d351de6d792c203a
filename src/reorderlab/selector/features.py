"""The study's features: degree statistics of a small, evenly spaced sample of vertices."""

import math
from dataclasses import dataclass

import numpy as np

from reorderlab.graph.csr import Graph
from reorderlab.selector.rule import (
    PUBLISHED_LLC_BYTES,
    STUDY_KERNELS,
    Decision,
    apply_frozen_rule,
    compute_property_bytes,
)


@dataclass(frozen=True)
class Features:
    """The rule's inputs for one graph. The methods' defaults give the published decision."""

    vertices: int
    arcs: int
    avg_degree: float
    degree_cv: float
    hub_concentration: float

    @property
    def log10_nodes(self) -> float:
        return math.log10(self.vertices + 1)

    def compute_working_set_ratio(
        self, kernel: str = "pr", llc_bytes: int = PUBLISHED_LLC_BYTES
    ) -> float:
        return compute_property_bytes(kernel, self.vertices, self.arcs) / llc_bytes

    def decide(
        self, kernel: str = "pr", reuse: float = 1, llc_bytes: int = PUBLISHED_LLC_BYTES
    ) -> Decision:
        return apply_frozen_rule(
            kernel=kernel,
            reuse=reuse,
            vertices=self.vertices,
            avg_degree=self.avg_degree,
            degree_cv=self.degree_cv,
            property_wsr_llc=self.compute_working_set_ratio(kernel, llc_bytes),
        )

    def decide_by_kernel(self, llc_bytes: int) -> dict[str, str]:
        """Return the order for each study kernel at reuse 1, which is also that at reuse 2."""
        return {kernel: self.decide(kernel, 1, llc_bytes).order for kernel in STUDY_KERNELS}


def sample_features(graph: Graph) -> Features:
    """Return the features of the study's evenly spaced sample of `graph`."""
    size = get_sample_size(graph.vertices)
    return compute_features(graph, np.arange(1, 2 * size, 2) * graph.vertices // max(1, 2 * size))


def get_sample_size(vertex_count: int) -> int:
    return min(vertex_count, max(1024, min(math.isqrt(vertex_count), 8192)))


def compute_features(graph: Graph, sample: np.ndarray) -> Features:
    """Return the features of `graph`, estimated from the vertex ids in `sample`."""
    degrees = (graph.offsets[sample + 1] - graph.offsets[sample]).astype(np.float64)
    size, degree_sum = len(degrees), degrees.sum()
    mean = cv = hub_concentration = 0.0
    if degree_sum:
        mean = degree_sum / size
        cv = math.sqrt(np.square(degrees - mean).sum() / max(1, size - 1)) / mean
        first_hub = size - max(1, size // 10)
        hub_concentration = np.partition(degrees, first_hub)[first_hub:].sum() / degree_sum
    return Features(graph.vertices, graph.arcs, float(mean), float(cv), float(hub_concentration))


def compute_degree_statistics(graph: Graph) -> tuple[float, float]:
    """Return the exact mean and CV of all degrees, which do not depend on the numbering."""
    if not graph.arcs:
        return 0.0, 0.0
    degrees, mean = graph.degrees(), graph.arcs / graph.vertices
    square_sum = int(np.einsum("i,i", degrees, degrees, dtype=np.int64))
    return mean, math.sqrt(max(0, square_sum - graph.arcs * mean) / (graph.vertices - 1)) / mean
