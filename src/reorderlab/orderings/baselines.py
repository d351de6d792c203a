"""The baseline orderings: identity, random, and four that put high-degree vertices first.

A hub is a vertex whose degree is above the mean. Ties always keep id order.
"""

import numpy as np

from reorderlab.graph.csr import Graph
from reorderlab.graph.mapping import invert_permutation
from reorderlab.graph.shuffle import compute_shuffled_ids
from reorderlab.orderings.degrees import sort_by_degree
from reorderlab.runtime.intrinsics import select
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.team import Team, get_static_range, scan_sum
from reorderlab.runtime.templates import team_template

# Differs from the study's seed, so that a shuffled graph does not get the same permutation again.
RANDOM_SEED = 1
DBG_GROUP_COUNT = 8


def compute_original_order(graph: Graph) -> np.ndarray:
    return np.arange(graph.vertices, dtype=np.int32)


def compute_random_order(graph: Graph) -> np.ndarray:
    return invert_permutation(compute_shuffled_ids(graph.vertices, RANDOM_SEED))


def compute_degree_order(graph: Graph) -> np.ndarray:
    """Return the vertices by descending degree."""
    return sort_by_degree(graph, np.negative)


def compute_dbg_order(graph: Graph) -> np.ndarray:
    """Return the vertices by descending degree group; group bounds double from half the mean.

    Degree-based grouping: Faldu, Diamond and Grot, IISWC 2019.
    """
    bounds = _get_mean_degree(graph) * 2.0 ** np.arange(-1, DBG_GROUP_COUNT - 2)
    return sort_by_degree(graph, lambda degrees: -np.searchsorted(bounds, degrees))


def compute_hubsort_order(graph: Graph) -> np.ndarray:
    """Return the hubs by descending degree, then the rest. Zhang et al., IEEE BigData 2017."""
    return sort_by_degree(graph, lambda degrees: -np.maximum(degrees, int(_get_mean_degree(graph))))


def compute_hubcluster_order(graph: Graph) -> np.ndarray:
    """Return the hubs, then the rest. Balaji and Lucia, IISWC 2018."""
    order = np.empty(graph.vertices, np.int32)
    _partition_hubs(thread_count(len(order)), graph.offsets, int(_get_mean_degree(graph)), order)
    return order


@team_template
def _partition_hubs(team: Team, offsets: np.ndarray, mean_degree: int, order: np.ndarray) -> None:
    first, last = get_static_range(team, len(order))
    local_hub_count = 0
    for vertex in range(first, last):
        local_hub_count += int(offsets[vertex + 1] - offsets[vertex] > mean_degree)
    hubs_before, hub_count = scan_sum(team, local_hub_count)
    for vertex in range(first, last):
        is_hub = offsets[vertex + 1] - offsets[vertex] > mean_degree
        order[select(is_hub, hubs_before, hub_count + vertex - hubs_before)] = vertex
        hubs_before += int(is_hub)


def _get_mean_degree(graph: Graph) -> float:
    return graph.arcs / max(1, graph.vertices)
