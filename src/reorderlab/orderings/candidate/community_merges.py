"""The candidate's step 2: contract each community to a node, and move the nodes into groups."""

from typing import NamedTuple

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.graph.gather import allocate_gather_buffers, gather_rows
from reorderlab.orderings.candidate.partition import Partition, partition_by_label
from reorderlab.orderings.candidate.vertex_moves import Communities, select_community
from reorderlab.orderings.degrees import find_max_degree
from reorderlab.orderings.weight_accumulator import (
    Accumulator,
    AccumulatorBuffers,
    add_edge,
    allocate_accumulators,
    fit_accumulator,
    get_target,
    get_thread_accumulator,
    get_weight,
    pack_edge,
    pop_edge,
)
from reorderlab.runtime.intrinsics import fetch_add, prefetch, prefetch_for_write, select
from reorderlab.runtime.loops import push_term
from reorderlab.runtime.operators import minimum
from reorderlab.runtime.primitives import allocate_from_arena, compute_arena_size, sort_by_key
from reorderlab.runtime.team import (
    Team,
    barrier,
    fill_array,
    get_static_range,
    iter_dynamic_chunks,
    reduce_sum,
)
from reorderlab.runtime.templates import team_template

SWEEP_COUNT = 2
NODE_CHUNK_SIZE = 128
PREFETCHED_EDGE_COUNT = 4


def merge_communities(
    graph: Graph,
    communities: Communities,
    resolution: float,
    batch_size: int,
    threads: int,
) -> Communities:
    """Return the groups of `communities`, numbered by first appearance in vertex order."""
    partition = partition_by_label(communities.labels, communities.label_count)
    max_edge_count = int(communities.total_degrees.max()) + 1
    accumulators = allocate_accumulators(threads, partition.community_count, max_edge_count)
    nodes = _contract_graph(graph, communities, partition, accumulators)
    groups = Communities(np.empty(len(nodes.weights), np.int32), np.empty_like(nodes.weights))
    proposals = np.empty(min(batch_size, len(nodes.weights)), np.int32)
    batch_threads = max(1, min(threads, len(proposals) // NODE_CHUNK_SIZE))
    _move_nodes(batch_threads, nodes, resolution / graph.edges, groups, proposals, accumulators)
    return _expand_groups(threads, partition, groups)


class ContractedGraph(NamedTuple):
    """A node for each community. Node i has the packed edges `edges[spans[i, 0]:spans[i, 1]]`."""

    spans: np.ndarray
    edges: np.ndarray
    weights: np.ndarray
    """By node: the community's total degree."""


def _contract_graph(
    graph: Graph, communities: Communities, partition: Partition, accumulators: AccumulatorBuffers
) -> ContractedGraph:
    threads, node_count = len(accumulators.slots), partition.community_count
    nodes = ContractedGraph(
        np.empty((node_count, 2), np.int64),
        np.empty(compute_arena_size(graph.arcs, threads) + PREFETCHED_EDGE_COUNT, np.int64),
        np.empty(node_count, communities.total_degrees.dtype),
    )
    arena_state = np.zeros(1, np.int64)
    buffers = allocate_gather_buffers(threads, find_max_degree(graph))
    _aggregate_node_edges(
        threads, graph.out_rows, communities, partition, nodes, arena_state, accumulators, *buffers
    )
    return nodes


@team_template
def _aggregate_node_edges(
    team: Team,
    graph: Rows,
    communities: Communities,
    partition: Partition,
    nodes: ContractedGraph,
    arena_state: np.ndarray,
    accumulators: AccumulatorBuffers,
    all_keys: np.ndarray,
    all_bounds: np.ndarray,
) -> None:
    """Fill `nodes`: sum the arcs of each community's members by target community."""
    (offsets, neighbors), (members, starts, node_ids), arena_block = graph, partition, (0, 0)
    keys, bounds = all_keys[team.rank], all_bounds[team.rank]
    accumulator = get_thread_accumulator(team, accumulators, len(nodes.spans))
    for first, last in iter_dynamic_chunks(team, len(nodes.spans), 256):
        for node in range(first, last):
            label = communities.labels[members[starts[node]]]
            nodes.weights[node] = communities.total_degrees[label]
        # These index `members`. A gathered batch of rows may span several nodes.
        cursor = batch_start = batch_end = np.int64(starts[first])
        for node in range(first, last):
            totals, used_count = fit_accumulator(accumulator, nodes.weights[node]), 0
            while cursor < starts[node + 1]:
                if cursor == batch_end:
                    batch_start, rows = cursor, members[cursor : starts[last]]
                    batch_end += gather_rows(rows, offsets, neighbors, node_ids, keys, bounds)
                stop = min(batch_end, starts[node + 1])
                for i in range(bounds[cursor - batch_start], bounds[stop - batch_start]):
                    used_count = add_edge(totals, used_count, pack_edge(keys[i], 1))
                cursor = stop
            end, arena_block = allocate_from_arena(arena_state, arena_block, used_count)
            nodes.spans[node, 0] = end
            for i in range(used_count):
                nodes.edges[end] = edge = pop_edge(totals, i)
                end += int(get_target(edge) != node)
            nodes.spans[node, 1] = end


@team_template
def _move_nodes(
    team: Team,
    nodes: ContractedGraph,
    penalty_per_weight: float,
    groups: Communities,
    proposals: np.ndarray,
    accumulators: AccumulatorBuffers,
) -> None:
    """Fill `groups`. Each batch of `proposals` is computed against one state, then applied."""
    labels, total_degrees = groups
    accumulator = get_thread_accumulator(team, accumulators, len(nodes.spans))
    first, last = get_static_range(team, len(labels))
    for node in range(first, last):
        labels[node], total_degrees[node] = node, nodes.weights[node]
    barrier(team)
    for _ in range(SWEEP_COUNT):
        for base in range(0, len(labels), len(proposals)):
            size = min(len(proposals), len(labels) - base)
            for first, last in iter_dynamic_chunks(team, size, NODE_CHUNK_SIZE):
                _prefetch_groups(nodes, base + first, base + last, groups)
                for i in range(first, last):
                    proposals[i] = _select_group(
                        nodes, penalty_per_weight, groups, base + i, accumulator
                    )
            first, last = get_static_range(team, size)
            for i in range(first, last):
                prefetch_for_write(total_degrees, proposals[i])
            for node in range(base + first, base + last):
                if proposals[node - base] != labels[node]:
                    fetch_add(total_degrees, labels[node], -nodes.weights[node])
                    labels[node] = proposals[node - base]
                    fetch_add(total_degrees, labels[node], nodes.weights[node])
            barrier(team)


def _select_group(
    nodes: ContractedGraph,
    penalty_per_weight: float,
    groups: Communities,
    node: int,
    accumulator: Accumulator,
) -> int:
    """Return the group that `node` proposes to join, which may be its current one."""
    current, weight = groups.labels[node], nodes.weights[node]
    first, last = nodes.spans[node, 0], nodes.spans[node, 1]
    totals = fit_accumulator(accumulator, last - first + 1)
    # A dummy edge of weight 1 makes the current group entry 0.
    used_count = add_edge(totals, 0, pack_edge(current, 1))
    for i in range(first, last):
        edge = nodes.edges[i]
        group = groups.labels[get_target(edge)]
        used_count = add_edge(totals, used_count, pack_edge(group, get_weight(edge)))
    penalty, internal_weight = penalty_per_weight * weight, get_weight(pop_edge(totals, 0)) - 1
    base_score = internal_weight - penalty * (groups.total_degrees[current] - weight)
    best, score = select_community(totals, 1, used_count, current, groups.total_degrees, penalty)
    # The study adds `base_score` where the modularity gain would subtract it.
    best_score, current_score = score + base_score, 2 * base_score if internal_weight else -np.inf
    is_better = best_score > current_score or (best_score == current_score and best < current)
    return best if is_better and best_score > 0 else current


def _prefetch_groups(nodes: ContractedGraph, first: int, last: int, groups: Communities) -> None:
    """Prefetch the target groups of the first few edges of nodes `first` to `last`."""
    for node in range(first, last):
        for i in range(nodes.spans[node, 0], nodes.spans[node, 0] + PREFETCHED_EDGE_COUNT):
            target = select(i < nodes.spans[node, 1], get_target(nodes.edges[i]), node)
            prefetch(groups.total_degrees, groups.labels[target])


def _expand_groups(threads: int, partition: Partition, groups: Communities) -> Communities:
    """Return `groups` as communities of vertices. Overwrites `partition.community_ids`."""
    first_members = np.empty(groups.label_count, np.int32)
    group_count = _find_first_members(threads, partition, groups.labels, first_members)
    sorted_groups = sort_by_key(first_members, len(partition.members))[0][:group_count]
    merged = Communities(partition.community_ids, np.empty(group_count, groups.total_degrees.dtype))
    _relabel_vertices(threads, sorted_groups, groups, merged, first_members)
    return merged


@team_template
def _find_first_members(
    team: Team, partition: Partition, group_labels: np.ndarray, first_members: np.ndarray
) -> int:
    """Write each group's lowest vertex id (n if it is empty). Return the nonempty group count."""
    members, starts, _ = partition
    fill_array(team, first_members, len(members))
    for first, last in iter_dynamic_chunks(team, len(group_labels), 4096):
        for node in range(first, last):
            prefetch_for_write(first_members, group_labels[min(node + 32, last - 1)])
            push_term(minimum, first_members, group_labels[node], members[starts[node]])
    first, last = get_static_range(team, len(first_members))
    group_count = 0
    for group in range(first, last):
        group_count += int(first_members[group] < len(members))
    return reduce_sum(team, group_count)


@team_template
def _relabel_vertices(
    team: Team,
    sorted_groups: np.ndarray,
    groups: Communities,
    merged: Communities,
    ranks: np.ndarray,
) -> None:
    """Replace each node id in `merged.labels` with the index of its group in `sorted_groups`."""
    for first, last in iter_dynamic_chunks(team, len(sorted_groups), 4096):
        for rank in range(first, last):
            group = sorted_groups[rank]
            ranks[group], merged.total_degrees[rank] = rank, groups.total_degrees[group]
    for first, last in iter_dynamic_chunks(team, len(groups.labels), 4096):
        for node in range(first, last):
            groups.labels[node] = ranks[groups.labels[node]]
    for first, last in iter_dynamic_chunks(team, len(merged.labels), 4096):
        for vertex in range(first, last):
            merged.labels[vertex] = groups.labels[merged.labels[vertex]]
