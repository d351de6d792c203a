"""The candidate, FastLeiden-Gorder8: returns an order with a contiguous block for each community.

Method, with the module of each step:

1. Move each vertex to the adjacent community with the highest modularity gain (`vertex_moves`).
2. Contract the communities to nodes, and move the nodes into groups (`community_merges`).
3. Repeat step 1, starting from those groups.
4. Sort the communities by size, and order each by Gorder or breadth first (`layout`).

This is the algorithm that the study measured. Despite the name it has no Leiden refinement, and
the score in step 2 is not the modularity gain.

GraphBrew (UVA-LavaLab/GraphBrew at e1e83bd), wiki page "All Kernel Low Reuse Selector".
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from reorderlab.graph.csr import Graph
from reorderlab.orderings.candidate.community_merges import merge_communities
from reorderlab.orderings.candidate.layout import build_layout
from reorderlab.orderings.candidate.options import FROZEN_OPTIONS, CandidateOptions, parse_options
from reorderlab.orderings.candidate.partition import Partition, partition_by_label
from reorderlab.orderings.candidate.vertex_moves import Communities, move_vertices
from reorderlab.orderings.weight_accumulator import validate_edge_count
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.team import Team, get_static_range, reduce_sum
from reorderlab.runtime.templates import team_template


def compute_candidate_order(graph: Graph, options: CandidateOptions = FROZEN_OPTIONS) -> np.ndarray:
    return build_layout(
        graph,
        find_communities(graph, options),
        sort_by_size=options.sort_by_size,
        window_size=options.window_size,
        max_gorder_size=options.max_gorder_size if options.use_gorder else 0,
    )


def configure_candidate(order_string: str) -> Callable[[Graph], np.ndarray]:
    """Return the ordering that GraphBrew's `order_string`, `12:...`, specifies."""
    return partial(compute_candidate_order, options=parse_options(order_string))


def find_communities(graph: Graph, options: CandidateOptions) -> Partition:
    """Run steps 1 to 3. Each pass after the first is one step 2 and one step 3."""
    validate_edge_count(graph)
    threads = thread_count(graph.vertices + graph.arcs) if options.is_parallel else 1
    communities = Communities(np.empty(graph.vertices, np.int32), np.empty_like(graph.offsets[1:]))
    squared_degree_sum = _initialize_singletons(threads, graph.offsets, communities)
    if graph.edges:
        resolution, tolerance = _compute_resolution(graph, squared_degree_sum), 0.01
        move_vertices(graph, communities, resolution, options.max_sweeps, tolerance, threads)
        for _ in range(options.max_passes - 1):
            previous_count = communities.label_count
            communities = merge_communities(
                graph, communities, resolution, options.batch_size, threads
            )
            if not 1 < communities.label_count < 0.8 * previous_count:
                break
            tolerance /= 10
            move_vertices(graph, communities, resolution, options.max_sweeps, tolerance, threads)
    return partition_by_label(communities.labels, communities.label_count)


@team_template
def _initialize_singletons(team: Team, offsets: np.ndarray, communities: Communities) -> int:
    """Put each vertex in its own community. Return the sum of the squared degrees."""
    first, last = get_static_range(team, len(communities.labels))
    squared_degree_sum = 0
    for vertex in range(first, last):
        degree = int(offsets[vertex + 1] - offsets[vertex])
        communities.labels[vertex], communities.total_degrees[vertex] = vertex, degree
        squared_degree_sum += degree * degree
    return reduce_sum(team, squared_degree_sum)


def _compute_resolution(graph: Graph, squared_degree_sum: int) -> float:
    """Return the modularity resolution: higher for a dense `graph`, lower for skewed degrees."""
    density = graph.edges / graph.vertices
    resolution = min(1.2, 0.5 + 0.25 * math.log10(density + 1))
    # The study takes the deviation around `density`, which is half the mean degree.
    deviation = math.sqrt(squared_degree_sum / graph.vertices - 3 * density**2) / density
    return max(0.5, 2 * resolution / math.sqrt(deviation)) if deviation > 4 else resolution
