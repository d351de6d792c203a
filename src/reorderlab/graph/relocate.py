"""Writing a graph's CSR under new ids.

Each new row is gathered, relabelled and sorted independently, so threads share nothing and the
output is written once, sequentially.
"""

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph
from reorderlab.graph.gather import BATCH_ROWS, allocate_gather_buffers, copy_row, gather_rows
from reorderlab.graph.mapping import Mapping
from reorderlab.runtime.intrinsics import prefetch
from reorderlab.runtime.loops import prefetch_rows
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.primitives import (
    RADIX_BUCKET_COUNT,
    compute_prefix_sums,
    copy_optional_entry,
    slice_optional,
    sort_row,
)
from reorderlab.runtime.team import Team, get_static_range, iter_dynamic_chunks, reduce_max
from reorderlab.runtime.templates import team_template


def relocate_graph(graph: Graph, mapping: Mapping, sort_rows: bool = True) -> Graph:
    """Return `graph` with each vertex v renumbered to `mapping.new_of_old[v]`."""
    if len(mapping.old_of_new) != graph.vertices:
        raise InputError(
            f"the mapping has {len(mapping.old_of_new)} vertices, the graph {graph.vertices}"
        )
    threads = thread_count(graph.vertices + graph.arcs)
    offsets, ids = np.empty_like(graph.offsets), np.empty(graph.vertices, np.int32)
    offsets[0] = 0
    max_degree = _compute_offsets(
        threads, graph.offsets, graph.get_original_ids(), mapping.old_of_new, offsets, ids
    )

    # The longest row bounds the speedup, and each thread needs a buffer of its length.
    threads = max(1, min(threads, 2 * graph.arcs // max(1, max_degree)))
    neighbors = np.empty_like(graph.neighbors)
    keys, bounds = allocate_gather_buffers(threads, int(max_degree))
    weights = payload = None
    if graph.weights is not None:
        weights, payload = np.empty_like(graph.weights), np.empty(keys.size, graph.weights.dtype)
    _write_rows(
        threads,
        graph.offsets,
        graph.neighbors,
        graph.weights,
        mapping.old_of_new,
        mapping.new_of_old,
        offsets,
        neighbors,
        weights,
        keys,
        bounds,
        payload,
        np.empty((threads, RADIX_BUCKET_COUNT), np.int32),
        sort_rows,
    )
    incoming = None
    if graph.incoming is not None:
        incoming = relocate_graph(Graph(*graph.incoming), mapping, sort_rows).out_rows
    return Graph(offsets, neighbors, weights, ids, sort_rows, incoming)


@team_template
def _compute_offsets(
    team: Team,
    offsets: np.ndarray,
    ids: np.ndarray,
    old_of_new: np.ndarray,
    new_offsets: np.ndarray,
    new_ids: np.ndarray,
) -> int:
    """Fill `new_offsets` and `new_ids`, and return the maximum degree."""
    first, last = get_static_range(team, len(old_of_new))
    max_degree = 0
    for new in range(first, last):
        prefetch_vertex = old_of_new[min(new + 32, last - 1)]
        prefetch(offsets, prefetch_vertex)
        prefetch(ids, prefetch_vertex)
        old = old_of_new[new]
        new_offsets[new + 1] = degree = offsets[old + 1] - offsets[old]
        new_ids[new] = ids[old]
        max_degree = max(max_degree, degree)
    compute_prefix_sums(team, new_offsets[1:])
    return reduce_max(team, max_degree)


@team_template
def _write_rows(
    team: Team,
    offsets: np.ndarray,
    neighbors: np.ndarray,
    weights: np.ndarray | None,
    old_of_new: np.ndarray,
    new_of_old: np.ndarray,
    new_offsets: np.ndarray,
    new_neighbors: np.ndarray,
    new_weights: np.ndarray | None,
    team_keys: np.ndarray,
    team_bounds: np.ndarray,
    team_payload: np.ndarray | None,
    team_counts: np.ndarray,
    sort_rows: bool,
) -> None:
    """Fill `new_neighbors` and `new_weights`. The `team_` arrays have a buffer for each thread."""
    keys, bounds, counts = team_keys[team.rank], team_bounds[team.rank], team_counts[team.rank]
    payload = slice_optional(team_payload, team.rank * len(keys))
    for first, last in iter_dynamic_chunks(team, len(old_of_new), 4 * BATCH_ROWS):
        while first < last:
            rows = old_of_new[first:last]
            prefetch_rows(rows, 0, min(len(rows), BATCH_ROWS), offsets, weights)
            row_count = gather_rows(rows, offsets, neighbors, new_of_old, keys, bounds)
            for i in range(row_count):
                start, new_start = bounds[i], new_offsets[first + i]
                _copy_weights(rows[i], offsets, weights, payload, start)
                if sort_rows:
                    sort_row(
                        keys[start:],
                        slice_optional(payload, start),
                        new_neighbors[new_start:],
                        slice_optional(new_weights, new_start),
                        bounds[i + 1] - start,
                        counts,
                    )
            if not sort_rows:
                new_start = new_offsets[first]
                for i in range(bounds[row_count]):
                    new_neighbors[new_start + i] = keys[i]
                    copy_optional_entry(payload, i, new_weights, new_start + i)
            first += row_count


def _copy_weights(
    row: int, offsets: np.ndarray, weights: np.ndarray | None, target: np.ndarray | None, start: int
) -> None:
    if weights is not None:  # noqa: SIM102 - Numba prunes a branch only on a single `is None` test
        if target is not None:
            copy_row(row, offsets, weights, target, start)
