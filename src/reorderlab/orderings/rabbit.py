"""Rabbit Order: returns an order in which every community and subcommunity is contiguous.

Method. Visit each vertex once, by ascending degree, and merge it into the adjacent community with
the highest modularity gain. Then number each tree of the resulting forest depth first.

A thread visits a batch of vertices, one step at a time, so that their cache misses overlap. It
takes no lock until it merges, and retries a vertex if it or its merge target has changed.

Arai, Shiokawa, Yamamuro, Onizuka and Iwamura, "Rabbit Order: Just-in-Time Parallel Reordering for
Fast Graph Analysis", IPDPS 2016.
"""

import mmap
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reorderlab.graph.csr import Graph, Rows, select_index_dtype
from reorderlab.graph.shuffle import compute_shuffled_ids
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
    validate_edge_count,
)
from reorderlab.runtime.intrinsics import (
    LANES,
    atomic_load,
    atomic_store,
    compare_and_swap,
    copy_lanes,
    disable_inlining,
    disable_unrolling,
    prefetch,
    prefetch_for_write,
    select,
)
from reorderlab.runtime.loops import prefetch_rows
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.primitives import (
    allocate_from_arena,
    allocate_per_thread,
    compute_arena_size,
    map_pages,
    sort_by_key,
)
from reorderlab.runtime.team import (
    LINE_WORDS,
    Team,
    back_off,
    barrier,
    check_interrupt,
    claim_chunk,
    get_static_range,
    iter_dynamic_chunks,
    reduce_max,
    scan_sum,
)
from reorderlab.runtime.templates import team_template, template

# Flags in a root's state. A FINAL root was visited and had no merge with a positive gain.
LOCKED, FINAL, FLAG_BITS = 1, 2, 2
# Columns of `Forest.tree`: a root's vertex count and newest edge list; a merged vertex's parent,
# and its offset in the parent's range of ids.
SIZE, NEWEST_LIST, PARENT, OFFSET = 0, 1, 2, 3
# The header of an edge list. Its packed edges follow.
OLDER_LIST, LENGTH, HEADER_WORDS = 0, 1, 2
NO_LIST, NONE = 0, -1
# Entries of `Forest.arena_state`, on separate cache lines.
USED_WORDS, OVERFLOW_FLAG = 0, LINE_WORDS
# Values of OVERFLOW_FLAG.
ARENA_FULL, BUFFER_FULL = 1, 2

MAX_BATCH_SIZE = 64
# The batches of all threads together hold at most 1 / MIN_BATCH_COUNT of the unvisited vertices.
MIN_BATCH_COUNT = 128
SHUFFLE_RUN_LENGTH = 64
RESOLVE_CHUNK_SIZE = 1024
# Live edge lists hold each arc at most once, and most graphs store 0.6 to 1.4 words an arc in all.
ARENA_WORDS_PER_ARC = 1.4
# The initial edge buffers of all threads together, beyond MIN_BUFFER_WORDS each.
BUFFER_WORDS_PER_ARC = 1 / 32
MIN_BUFFER_WORDS = 2**14
# Up to this size malloc reuses freed pages, which saves their page faults.
MAX_MALLOC_BYTES = 2**25


def compute_rabbit_order(graph: Graph) -> np.ndarray:
    return number_merge_forest(*build_merge_forest(graph))


def compute_modularity_gain(edge_weight: int, degree_fraction: float, target_degree: int) -> float:
    """Return w(u, v) - s(u) s(v) / A: the modularity gain of merging u into v, times A / 2.

    `edge_weight` is w(u, v), `degree_fraction` is s(u) / A and `target_degree` is s(v), where s is
    a community's total degree and A is the graph's arc count.
    """
    return edge_weight - degree_fraction * target_degree


class Forest(NamedTuple):
    """The communities found so far, each a tree of merges."""

    state: np.ndarray
    """For a root, `total_degree << FLAG_BITS | flags`. For a merged vertex, `~ancestor`."""
    tree: np.ndarray
    edge_lists: np.ndarray
    """An arena. A merged vertex adds its community's outgoing edges to its parent's list chain."""
    arena_state: np.ndarray


class Batch(NamedTuple):
    """One thread's work arrays. The first five have an entry for each vertex of its batch."""

    observed_states: np.ndarray
    """The vertex's state when its visit began."""
    newest_lists: np.ndarray
    end_offsets: np.ndarray
    """The end of the vertex's range in `edges`."""
    merge_targets: np.ndarray
    """The root to merge into, or NONE."""
    stored_lists: np.ndarray
    """The edge list to pass to that root, or NO_LIST."""
    edges: np.ndarray
    scratch: np.ndarray


def _pack_neighbor(neighbor: int) -> int:
    return pack_edge(neighbor, 1)


def build_merge_forest(
    graph: Graph, pack_entry: Callable[[int], int] = _pack_neighbor
) -> tuple[np.ndarray, Forest]:
    """Run steps 1 and 2, resuming step 2 after each overflow. Return `(visit_order, forest)`.

    `pack_entry` converts an entry of `graph.neighbors` to a packed edge, whose weight must be 1.
    """
    validate_edge_count(graph)
    threads = thread_count(graph.vertices + graph.arcs)
    forest = _allocate_forest(threads, graph)
    visit_order, max_degree = _start_forest(threads, graph, forest)
    buffer_words = max(max_degree, int(BUFFER_WORDS_PER_ARC * graph.arcs / threads))
    unvisited, buffer_words = visit_order, buffer_words + MIN_BUFFER_WORDS
    while overflow := _merge_until_overflow(
        threads, graph, pack_entry, forest, unvisited, buffer_words
    ):
        states = forest.state[unvisited]
        is_unvisited = (states >= 0) & (states & FINAL == 0)
        unvisited = unvisited[is_unvisited]
        if overflow == BUFFER_FULL:
            buffer_words *= 2
        if forest.arena_state[USED_WORDS] > len(forest.edge_lists):
            live_fraction = _compact_arena(threads, forest, unvisited) / len(forest.edge_lists)
            if live_fraction > 0.75 or is_unvisited.all():
                forest = _grow_arena(forest)
    return visit_order, forest


# Step 1: make each vertex a root, and sort the vertices by degree.


def _allocate_forest(threads: int, graph: Graph) -> Forest:
    arena_size = compute_arena_size(int(ARENA_WORDS_PER_ARC * graph.arcs) + HEADER_WORDS, threads)
    forest = Forest(
        np.empty(graph.vertices, select_index_dtype(graph.arcs + 1 << FLAG_BITS)),
        np.empty((graph.vertices, 4), select_index_dtype(arena_size)),
        _allocate_arena(arena_size),
        np.zeros(OVERFLOW_FLAG + 1, np.int64),
    )
    forest.edge_lists[:HEADER_WORDS], forest.arena_state[USED_WORDS] = NO_LIST, HEADER_WORDS
    return forest


def _start_forest(threads: int, graph: Graph, forest: Forest) -> tuple[np.ndarray, int]:
    """Initialize `forest`. Return the vertices by ascending degree, and the maximum degree.

    Ties are shuffled. If a lattice were visited in id order, one community would absorb it vertex
    by vertex, and each visit would aggregate that community's entire boundary again.
    """
    run_order = compute_shuffled_ids(graph.vertices // SHUFFLE_RUN_LENGTH, 0)
    order_in_run = compute_shuffled_ids(SHUFFLE_RUN_LENGTH, 0)
    vertices, degrees = np.empty((2, graph.vertices), np.int32)
    max_degree = _initialize_roots(
        threads, graph.offsets, forest, run_order, order_in_run, vertices, degrees
    )
    return sort_by_key(degrees, max_degree, vertices)[0], int(max_degree)


@team_template
def _initialize_roots(
    team: Team,
    offsets: np.ndarray,
    forest: Forest,
    run_order: np.ndarray,
    order_in_run: np.ndarray,
    vertices: np.ndarray,
    degrees: np.ndarray,
) -> int:
    """Initialize `forest`, write the shuffled `vertices` and `degrees`; return the top degree."""
    first, last = get_static_range(team, len(vertices))
    max_degree = 0
    for i in range(first, last):
        forest.state[i] = np.int64(offsets[i + 1] - offsets[i]) << FLAG_BITS
        forest.tree[i, SIZE], forest.tree[i, NEWEST_LIST] = 1, NO_LIST
        run, vertex = i // SHUFFLE_RUN_LENGTH, i
        if run < len(run_order):
            vertex = run_order[run] * SHUFFLE_RUN_LENGTH + order_in_run[i % SHUFFLE_RUN_LENGTH]
        vertices[i], degrees[i] = vertex, offsets[vertex + 1] - offsets[vertex]
        max_degree = max(max_degree, degrees[i])
    return reduce_max(team, max_degree)


# Step 2: merge each vertex into its best adjacent community.


def _merge_until_overflow(
    threads: int,
    graph: Graph,
    pack_entry: Callable[[int], int],
    forest: Forest,
    visit_order: np.ndarray,
    buffer_words: int,
) -> int:
    """Visit the vertices of `visit_order`. Return 0 if all were visited, else the overflow flag."""
    forest.arena_state[OVERFLOW_FLAG] = 0
    _merge_vertices(
        threads,
        graph.out_rows,
        pack_entry,
        forest,
        visit_order,
        allocate_accumulators(threads, graph.vertices, buffer_words),
        np.empty((threads, 6, MAX_BATCH_SIZE), np.int64),
        allocate_per_thread(threads, buffer_words, np.int64),
        np.empty((threads, RESOLVE_CHUNK_SIZE + LANES), np.int64),
    )
    return int(forest.arena_state[OVERFLOW_FLAG])


@team_template
def _merge_vertices(
    team: Team,
    graph: Rows,
    pack_entry: Callable[[int], int],
    forest: Forest,
    visit_order: np.ndarray,
    accumulators: AccumulatorBuffers,
    all_fields: np.ndarray,
    all_edges: np.ndarray,
    all_scratch: np.ndarray,
) -> None:
    accumulator = get_thread_accumulator(team, accumulators, len(forest.state))
    fields, edges, scratch = all_fields[team.rank], all_edges[team.rank], all_scratch[team.rank]
    batch = Batch(fields[0], fields[1], fields[2], fields[3], fields[4], edges, scratch)
    arc_count, arena_block = len(graph.neighbors), (0, 0)
    last = spin_count = 0
    while last < len(visit_order) and not forest.arena_state[OVERFLOW_FLAG]:
        size = (len(visit_order) - last) // (MIN_BATCH_COUNT * team.size)
        size = max(1, min(MAX_BATCH_SIZE, size))
        first = claim_chunk(team, size)
        last = min(first + size, len(visit_order))
        while first < last:
            vertices = visit_order[first : first + size]
            if not _gather_edges(graph, pack_entry, forest, vertices, batch, accumulator):
                forest.arena_state[OVERFLOW_FLAG] = BUFFER_FULL
                break
            edge_count = batch.end_offsets[len(vertices) - 1]
            _resolve_edge_roots(forest.state, edges[:edge_count], scratch)
            arena_block = _plan_merges(forest, arc_count, vertices, batch, accumulator, arena_block)
            if forest.arena_state[OVERFLOW_FLAG]:
                break
            commit_count = _commit_merges(forest, vertices, batch)
            spin_count = 0 if commit_count else back_off(spin_count)
            # Retry the others one at a time: as a batch they could conflict again.
            first, size = first + commit_count, 1
    barrier(team)


def _gather_edges(
    graph: Rows,
    pack_entry: Callable[[int], int],
    forest: Forest,
    vertices: np.ndarray,
    batch: Batch,
    accumulator: Accumulator,
) -> bool:
    """Copy each vertex's row and its children's lists to `batch.edges`; False on overflow."""
    edge_lists, end = forest.edge_lists, 0
    _prefetch_vertices(graph, forest, vertices)
    for i, vertex in enumerate(vertices):
        # The state is read first, so that a child that merges in between invalidates it.
        batch.observed_states[i] = atomic_load(forest.state, vertex) & ~LOCKED
        batch.newest_lists[i] = atomic_load(forest.tree[vertex], NEWEST_LIST)
    _prefetch_edge_lists(edge_lists, batch.newest_lists[: len(vertices)], batch.scratch)
    for i, vertex in enumerate(vertices):
        first, last = graph.offsets[vertex], graph.offsets[vertex + 1]
        if end + last - first > len(batch.edges):
            return False
        for arc in range(first, last):
            batch.edges[end + arc - first] = pack_entry(graph.neighbors[arc])
        start, end, header = end, end + last - first, batch.newest_lists[i]
        while header != NO_LIST:
            first, length = header + HEADER_WORDS, edge_lists[header + LENGTH]
            if end + length + LANES > len(batch.edges):
                gathered = batch.edges[start:end]
                end = start + _combine_edges(forest.state, gathered, accumulator, batch.scratch)
                # Unless that frees half the buffer, it would soon be needed again.
                if 2 * (end + length + LANES) > len(batch.edges):
                    return False
            for offset in range(0, length, LANES):
                copy_lanes(edge_lists, first + offset, first + length, batch.edges, end + offset)
            end, header = end + length, edge_lists[header + OLDER_LIST]
        batch.end_offsets[i] = end
    return True


def _combine_edges(
    state: np.ndarray, edges: np.ndarray, accumulator: Accumulator, scratch: np.ndarray
) -> int:
    """Replace `edges` with one edge for each target root, in place. Return their count."""
    disable_inlining()
    _resolve_edge_roots(state, edges, scratch)
    totals, root_count = _aggregate_edges(accumulator, edges, 0, len(edges))
    for i in range(root_count):
        edges[i] = pop_edge(totals, i)
    return root_count


def _resolve_edge_roots(state: np.ndarray, edges: np.ndarray, deferred_indices: np.ndarray) -> None:
    """Replace the target of each packed edge in `edges` with its union-find root, in place."""
    for first in range(0, len(edges), RESOLVE_CHUNK_SIZE):
        last, deferred_count = min(first + RESOLVE_CHUNK_SIZE, len(edges)), 0
        for i in range(first, last):
            prefetch(state, get_target(edges[i]))
        # Depths 0 and 1 are resolved without a branch; deeper targets go to `deferred_indices`.
        for i in range(first, last):
            target = get_target(edges[i])
            ancestor = select(state[target] < 0, ~state[target], target)
            is_root = state[ancestor] >= 0
            edges[i] += select(is_root, ancestor - target, 0)
            deferred_indices[deferred_count] = i
            deferred_count += int(not is_root)
        for i in deferred_indices[:deferred_count]:
            prefetch_for_write(state, get_target(edges[i]))
        for i in deferred_indices[:deferred_count]:
            edges[i] += find_root(state, get_target(edges[i])) - get_target(edges[i])


def find_root(state: np.ndarray, vertex: int) -> int:
    """Return the root of the merged `vertex`, and point `state[vertex]` directly to it."""
    root, root_state = vertex, atomic_load(state, vertex)
    while root_state < 0:
        root = ~root_state
        root_state = atomic_load(state, root)
    state[vertex] = ~root
    return root


def _plan_merges(
    forest: Forest,
    arc_count: int,
    vertices: np.ndarray,
    batch: Batch,
    accumulator: Accumulator,
    arena_block: tuple[int, int],
) -> tuple[int, int]:
    """Set `batch.merge_targets` and `batch.stored_lists`. Return the updated `arena_block`."""
    state, edges, start = forest.state, batch.edges, 0
    for i, vertex in enumerate(vertices):
        totals, root_count = _aggregate_edges(accumulator, edges, start, batch.end_offsets[i])
        degree_fraction = (batch.observed_states[i] >> FLAG_BITS) / max(1, arc_count)
        best_index, end = _select_merge_edge(
            state, vertex, degree_fraction, totals, root_count, edges, start
        )
        batch.merge_targets[i], batch.stored_lists[i] = NONE, NO_LIST
        if best_index != NONE:
            batch.merge_targets[i] = root = get_target(edges[best_index])
            # The edge to `root` becomes internal, so the last edge replaces it.
            edges[best_index], length = edges[end - 1], end - 1 - start
            # A FINAL root is not visited again, so it needs no list.
            if length and not (state[root] >= 0 and state[root] & FINAL):
                header, arena_block = _store_edge_list(forest, edges, start, length, arena_block)
                batch.stored_lists[i] = header
        start = batch.end_offsets[i]
    return arena_block


def _aggregate_edges(
    accumulator: Accumulator, edges: np.ndarray, start: int, end: int
) -> tuple[Accumulator, int]:
    """Sum the weights of `edges[start:end]` by target. Return the totals and their count."""
    totals, target_count = fit_accumulator(accumulator, end - start), 0
    for i in range(start, end):
        target_count = add_edge(totals, target_count, edges[i])
    return totals, target_count


def _select_merge_edge(
    state: np.ndarray,
    vertex: int,
    degree_fraction: float,
    totals: Accumulator,
    root_count: int,
    edges: np.ndarray,
    start: int,
) -> tuple[int, int]:
    """Drain `totals` to `edges[start:end]`, without the self-loop. Return `(best_index, end)`.

    `edges[best_index]` has the highest modularity gain. `best_index` is NONE if none is positive.
    """
    best_index, max_gain, end = NONE, 0.0, start
    for i in range(root_count):
        edges[end] = edge = pop_edge(totals, i)
        root = get_target(edge)
        root_degree = max(0, state[root]) >> FLAG_BITS
        gain = compute_modularity_gain(get_weight(edge), degree_fraction, root_degree)
        gain = select(root == vertex, 0.0, gain)
        best_index = select(gain > max_gain, end, best_index)
        max_gain = select(gain > max_gain, gain, max_gain)
        end += int(root != vertex)
    return best_index, end


def _store_edge_list(
    forest: Forest, edges: np.ndarray, start: int, length: int, arena_block: tuple[int, int]
) -> tuple[int, tuple[int, int]]:
    """Copy `length` edges from `edges[start]` to the arena. Return `(header, arena_block)`.

    If the arena is full, set OVERFLOW_FLAG and return NO_LIST as `header`.
    """
    edge_lists, word_count = forest.edge_lists, HEADER_WORDS + length
    header, arena_block = allocate_from_arena(forest.arena_state, arena_block, word_count)
    if header + word_count > len(edge_lists):
        forest.arena_state[OVERFLOW_FLAG] = ARENA_FULL
        return NO_LIST, arena_block
    edge_lists[header + LENGTH] = length
    for i in range(length):
        disable_unrolling()
        edge_lists[header + HEADER_WORDS + i] = edges[start + i]
    return header, arena_block


def _commit_merges(forest: Forest, vertices: np.ndarray, batch: Batch) -> int:
    """Apply the plans that are still valid, move their `vertices` to the front, and count them."""
    _prefetch_merges(forest, vertices, batch)
    commit_count = 0
    for i in range(len(vertices)):
        vertex, observed_state, root = vertices[i], batch.observed_states[i], batch.merge_targets[i]
        if root == NONE:
            is_done = compare_and_swap(forest.state, vertex, observed_state, observed_state | FINAL)
        else:
            is_done = _try_merge(forest, vertex, observed_state, root, batch.stored_lists[i])
        if is_done:
            vertices[i], vertices[commit_count] = vertices[commit_count], vertex
            commit_count += 1
    return commit_count


def _try_merge(forest: Forest, vertex: int, observed_state: int, root: int, header: int) -> bool:
    """Merge `vertex`, with its edge list at `header`, into `root`. Return False on a conflict.

    No thread waits for a lock, so two vertices that select each other cannot deadlock.
    """
    state, tree = forest.state, forest.tree
    if not compare_and_swap(state, vertex, observed_state, observed_state | LOCKED):
        return False
    root_state = atomic_load(state, root) & ~LOCKED
    if root_state < 0 or not compare_and_swap(state, root, root_state, root_state | LOCKED):
        atomic_store(state, vertex, observed_state)
        return False
    tree[vertex, PARENT], tree[vertex, OFFSET] = root, tree[root, SIZE]
    tree[root, SIZE] += tree[vertex, SIZE]
    if header != NO_LIST:
        forest.edge_lists[header + OLDER_LIST] = tree[root, NEWEST_LIST]
        atomic_store(tree[root], NEWEST_LIST, header)
    atomic_store(state, vertex, ~root)
    atomic_store(state, root, root_state + observed_state)
    return True


def _prefetch_vertices(graph: Rows, forest: Forest, vertices: np.ndarray) -> None:
    for vertex in vertices:
        prefetch(forest.state, vertex)
        prefetch_for_write(forest.tree, vertex)
    prefetch_rows(vertices, 0, len(vertices), graph.offsets, graph.neighbors)


def _prefetch_edge_lists(edge_lists: np.ndarray, headers: np.ndarray, cursors: np.ndarray) -> None:
    """Prefetch the list chains that start at `headers`, in lockstep, until only one is left."""
    chain_count = len(headers)
    for i in range(chain_count):
        cursors[i] = headers[i]
        prefetch(edge_lists, headers[i])
    while chain_count > 1:
        previous_count, chain_count = chain_count, 0
        for i in range(previous_count):
            header = cursors[i]
            prefetch(edge_lists, header + HEADER_WORDS + min(8, edge_lists[header + LENGTH]))
            cursors[chain_count] = older_header = edge_lists[header + OLDER_LIST]
            prefetch(edge_lists, older_header)
            chain_count += int(older_header != NO_LIST)


def _prefetch_merges(forest: Forest, vertices: np.ndarray, batch: Batch) -> None:
    for i, vertex in enumerate(vertices):
        root = select(batch.merge_targets[i] == NONE, vertex, batch.merge_targets[i])
        prefetch_for_write(forest.state, vertex)
        prefetch_for_write(forest.state, root)
        prefetch_for_write(forest.tree, root)


# Step 3: number each tree depth first.


def number_merge_forest(visit_order: np.ndarray, forest: Forest) -> np.ndarray:
    order, new_ids = np.empty_like(visit_order), np.empty_like(visit_order)
    _assign_dfs_ids(thread_count(len(order)), visit_order, forest, new_ids, order)
    return order


@team_template
def _assign_dfs_ids(
    team: Team, visit_order: np.ndarray, forest: Forest, new_ids: np.ndarray, order: np.ndarray
) -> None:
    """Write `order` and its inverse `new_ids`. A vertex precedes its children, oldest first."""
    state, tree = forest.state, forest.tree
    first, last = get_static_range(team, len(state))
    id_count = 0
    for vertex in range(first, last):
        if state[vertex] >= 0:
            id_count += int(tree[vertex, SIZE])
    next_id, _ = scan_sum(team, id_count)
    for vertex in range(first, last):
        new_ids[vertex] = NONE
        if state[vertex] >= 0:
            new_ids[vertex], order[next_id] = next_id, vertex
            next_id += int(tree[vertex, SIZE])
    barrier(team)
    # Most parents were visited after their children, so in reverse they already have an id.
    for first, last in iter_dynamic_chunks(team, len(visit_order), 512):
        low, high = len(visit_order) - last, len(visit_order) - first
        for i in range(low, high):
            prefetch(tree, visit_order[min(i + 16, high - 1)])
            prefetch(new_ids, tree[visit_order[i], PARENT])
        for i in range(high - 1, low - 1, -1):
            vertex = ancestor = visit_order[i]
            offset = 0
            while new_ids[ancestor] == NONE:
                offset += tree[ancestor, OFFSET]
                ancestor = tree[ancestor, PARENT]
            new_ids[vertex] = new_ids[ancestor] + offset
            order[new_ids[vertex]] = vertex


# The arena of edge lists. A list is live until the root that holds it has been visited.


def _allocate_arena(word_count: int) -> np.ndarray:
    if 8 * word_count <= MAX_MALLOC_BYTES:
        return np.empty(word_count, np.int64)
    # Unlike malloc, this may exceed physical memory if only a part is written.
    return np.ndarray(word_count, np.int64, map_pages(8 * word_count, mmap.MADV_HUGEPAGE))


def _grow_arena(forest: Forest) -> Forest:
    """Return `forest` with a copy of its compacted arena that is 1.5 times as large."""
    edge_lists = _allocate_arena(len(forest.edge_lists) * 3 // 2)
    used_words = forest.arena_state[USED_WORDS]
    edge_lists[:used_words] = forest.edge_lists[:used_words]
    tree = forest.tree.astype(select_index_dtype(len(edge_lists)), copy=False)
    return forest._replace(tree=tree, edge_lists=edge_lists)


def _compact_arena(threads: int, forest: Forest, unvisited: np.ndarray) -> int:
    """Move the lists of the `unvisited` roots to the start of the arena. Return their words."""
    merged_count = len(forest.state) - len(unvisited)
    headers = np.zeros(compute_arena_size(merged_count, threads), forest.tree.dtype)
    header_count = np.zeros(1, np.int64)
    _unlink_edge_lists(threads, forest, unvisited, headers, header_count)
    headers = headers[: header_count[0]]
    headers.sort()
    forest.arena_state[USED_WORDS] = used_words = _move_edge_lists(forest, headers)
    return used_words


@team_template
def _unlink_edge_lists(
    team: Team, forest: Forest, roots: np.ndarray, headers: np.ndarray, header_count: np.ndarray
) -> None:
    """Collect the lists of `roots` in `headers`, and store each list's root as its OLDER_LIST."""
    edge_lists, tree, block = forest.edge_lists, forest.tree, (0, 0)
    for first, last in iter_dynamic_chunks(team, len(roots), 256):
        for root in roots[first:last]:
            prefetch(edge_lists, tree[root, NEWEST_LIST])
        for root in roots[first:last]:
            header, tree[root, NEWEST_LIST] = tree[root, NEWEST_LIST], NO_LIST
            while header != NO_LIST:
                index, block = allocate_from_arena(header_count, block, 1)
                headers[index], older_header = header, edge_lists[header + OLDER_LIST]
                edge_lists[header + OLDER_LIST], header = root, older_header


@template
def _move_edge_lists(forest: Forest, sorted_headers: np.ndarray) -> int:
    """Close the gaps between the unlinked lists, and link them again. Return the used words."""
    edge_lists, tree, end = forest.edge_lists, forest.tree, HEADER_WORDS
    for i, header in enumerate(sorted_headers):
        check_interrupt()
        prefetch(edge_lists, sorted_headers[min(i + 16, len(sorted_headers) - 1)])
        if header != NO_LIST:
            root, length = edge_lists[header + OLDER_LIST], edge_lists[header + LENGTH]
            for offset in range(HEADER_WORDS + length):
                disable_unrolling()
                edge_lists[end + offset] = edge_lists[header + offset]
            edge_lists[end + OLDER_LIST], tree[root, NEWEST_LIST] = tree[root, NEWEST_LIST], end
            end += HEADER_WORDS + length
    return end
