"""Estimates a graph's scatter and skew from a few short runs of consecutive arcs.

A sample of arcs reaches each hub in proportion to its degree, so a reshuffle changes it little.
"""

import math

import numpy as np

from reorderlab.adviser.cost_model import GraphStatistics
from reorderlab.graph.csr import Graph
from reorderlab.runtime.intrinsics import prefetch
from reorderlab.runtime.templates import template

RUN_COUNT, RUN_LENGTH = 64, 96
IDS_PER_LINE_BITS = 4
DEGREES_PER_RUN = 12


def sample_graph_statistics(graph: Graph) -> GraphStatistics:
    if not graph.arcs:
        return GraphStatistics(graph.vertices, 0, 0.0, 0.0)
    scatter, mean_log_degree = _sample_runs(graph.offsets, graph.neighbors, np.zeros(512, np.int64))
    skew = math.tanh(max(0, mean_log_degree - math.log(graph.arcs / graph.vertices)))
    return GraphStatistics(graph.vertices, graph.arcs, scatter, skew)


@template
def _sample_runs(
    offsets: np.ndarray, neighbors: np.ndarray, cache_tags: np.ndarray
) -> tuple[float, float]:
    """Return the runs' miss rate in a direct-mapped cache, and their targets' mean log degree."""
    length = min(RUN_LENGTH, len(neighbors))
    stride = (len(neighbors) - length) // (RUN_COUNT - 1)
    for run in range(RUN_COUNT):
        for offset in range(0, length, 16):
            prefetch(neighbors, run * stride + offset)
    miss_count, log_degree_sum = 0, 0.0
    for run in range(RUN_COUNT):
        for arc in range(run * stride, run * stride + length):
            line = np.int64(neighbors[arc]) >> IDS_PER_LINE_BITS
            # The tag includes `run`, so each run starts with an empty cache.
            slot, tag = line & (len(cache_tags) - 1), line * RUN_COUNT + run + 1
            miss_count += int(cache_tags[slot] != tag)
            cache_tags[slot] = tag
        degree_product = 1.0
        for i in range(DEGREES_PER_RUN):
            target = neighbors[run * stride + (2 * i + 1) * length // (2 * DEGREES_PER_RUN)]
            degree_product *= offsets[target + 1] - offsets[target]
        log_degree_sum += math.log(degree_product)
    return miss_count / (RUN_COUNT * length), log_degree_sum / (RUN_COUNT * DEGREES_PER_RUN)
