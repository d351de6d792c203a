"""Parallel passes over the vertex degrees, which several orderings use."""

from collections.abc import Callable

import numpy as np

from reorderlab.graph.csr import Graph
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.primitives import sort_by_key
from reorderlab.runtime.team import Team, get_static_range, reduce_max
from reorderlab.runtime.templates import team_template


def sort_by_degree(graph: Graph, compute_keys: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Return the vertices, sorted stably by the integers `compute_keys(degrees)`."""
    key_by_degree = compute_keys(np.arange(find_max_degree(graph) + 1)).astype(np.int32)
    key_by_degree -= key_by_degree.min()
    keys = np.empty(graph.vertices, np.int32)
    _gather_keys(thread_count(len(keys)), graph.offsets, key_by_degree, keys)
    return sort_by_key(keys, int(key_by_degree.max()))[0]


@team_template
def _gather_keys(
    team: Team, offsets: np.ndarray, key_by_degree: np.ndarray, keys: np.ndarray
) -> None:
    first, last = get_static_range(team, len(keys))
    for vertex in range(first, last):
        keys[vertex] = key_by_degree[offsets[vertex + 1] - offsets[vertex]]


def find_max_degree(graph: Graph) -> int:
    return int(_reduce_max_degree(thread_count(graph.vertices), graph.offsets))


@team_template
def _reduce_max_degree(team: Team, offsets: np.ndarray) -> int:
    first, last = get_static_range(team, len(offsets) - 1)
    max_degree = 0
    for vertex in range(first, last):
        max_degree = max(max_degree, offsets[vertex + 1] - offsets[vertex])
    return reduce_max(team, max_degree)
