"""Recursive graph bisection: returns an order whose rows compress well under gap coding.

Method. Start from Rabbit's order. Split the vertices in two halves, and exchange vertices between
them while that lowers the estimated log-gap cost of the rows: a row with a entries among n vertices
costs a log2(n / (a + 1)) bits. Then recurse on both halves, in parallel. A row counts its own
vertex as an entry, since its first gap is taken from there. The estimate ignores which half comes
first, so a last pass reverses each range of the recursion if that shortens its gaps to the rest.

Dhulipala et al., "Compressing Graphs and Indexes with Recursive Graph Bisection", KDD 2016. The
median selection and the increasing threshold are from Mackenzie, Petri and Moffat, "Faster Index
Reordering with Bipartite Graph Partitioning", SIGIR 2021.
"""

from typing import NamedTuple

import numpy as np

from reorderlab.graph.csr import Graph, Rows
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph
from reorderlab.orderings.rabbit import compute_rabbit_order
from reorderlab.runtime.intrinsics import atomic_load, atomic_store, fetch_add, select
from reorderlab.runtime.loops import pull_row
from reorderlab.runtime.operators import plus, second
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.primitives import allocate_per_thread
from reorderlab.runtime.team import Team, back_off, check_interrupt, iter_dynamic_chunks
from reorderlab.runtime.templates import team_template

MAX_LEAF_SIZE = 4
MAX_ROUNDS = 20
# In round i, a vertex changes sides only for a gain above i times this many bits.
THRESHOLD_STEP = 0.5
LEFT, RIGHT = 0, 1


class TaskQueue(NamedTuple):
    """The ranges of positions to split. Splitting one appends its halves."""

    ranges: np.ndarray
    """`(first, last, first_entry)`: its positions, and where its part of `entries` starts."""
    heights: np.ndarray
    """The levels of recursion left for each range. It is 0 until the range has been written."""
    length: np.ndarray


class Workspace(NamedTuple):
    """Arrays that all threads share. Each range uses its own slice of them."""

    order: np.ndarray
    sides: np.ndarray
    scores: np.ndarray
    """How much each vertex prefers the right half to the left, in bits."""
    spare_scores: np.ndarray
    spare_order: np.ndarray
    entries: np.ndarray
    """For each vertex, the local ids of the rows that contain it (its own and its neighbours')."""
    entry_ends: np.ndarray


class RowTables(NamedTuple):
    """A thread's tables of the rows that have two or more entries in its current range."""

    local_ids: np.ndarray
    """By row. Zero between tasks."""
    counts: np.ndarray
    """`counts[2 * id + side]` is the number of the row's entries on that side."""
    gains: np.ndarray
    """`gains[side, id]` is the bits that the row saves if an entry leaves that side."""


def compute_bisection_order(graph: Graph) -> np.ndarray:
    # Exchanges find only a local minimum: from RCM's order, a road network takes twice the bits.
    return refine_order(graph, compute_rabbit_order(graph))


def refine_order(graph: Graph, order: np.ndarray) -> np.ndarray:
    """Return the bisection order from the start `order`. It is the same for any thread count."""
    if graph.vertices <= MAX_LEAF_SIZE:
        return order
    pattern = Graph(*graph.out_rows)
    order = order[_bisect_graph(relocate_graph(pattern, Mapping.from_old_of_new(order)))]
    return _orient_ranges(pattern, order)


def _bisect_graph(graph: Graph) -> np.ndarray:
    """Return the vertices of `graph` in the order of the leaves of the recursion."""
    size, threads = graph.vertices, thread_count(MAX_ROUNDS * graph.arcs)
    order = np.arange(size, dtype=np.int32)
    height = ((size - 1) // MAX_LEAF_SIZE).bit_length()
    task_count = 2**height - 1
    queue = TaskQueue(
        np.zeros((task_count, 3), np.int64), np.zeros(task_count, np.int32), np.ones(1, np.int64)
    )
    queue.ranges[0], queue.heights[0] = (0, size, 0), height
    workspace = Workspace(
        order,
        sides=np.empty(size, np.uint8),
        scores=np.empty(size, np.float32),
        spare_scores=np.empty(size, np.float32),
        spare_order=np.empty(size, np.int32),
        entries=np.empty(graph.arcs + size, np.int32),
        entry_ends=np.empty(size, np.int64),
    )
    tables = RowTables(
        allocate_per_thread(threads, size, np.int32),
        allocate_per_thread(threads, 2 * size, np.int32),
        allocate_per_thread(threads, (2, size), np.float32),
    )
    savings = _tabulate_savings(int(graph.degrees().max()) + 2)
    _run_tasks(threads, graph.out_rows, queue, workspace, tables, savings)
    return order


def _tabulate_savings(max_count: int) -> np.ndarray:
    """Return the bits that the k-th entry of a row in one half saves, for k up to `max_count`."""
    counts = np.arange(max_count + 1)
    return np.diff(counts * np.log2(counts + 1), prepend=0).astype(np.float32)


@team_template
def _run_tasks(
    team: Team,
    graph: Rows,
    queue: TaskQueue,
    work: Workspace,
    all_tables: RowTables,
    savings: np.ndarray,
) -> None:
    """Split every range of `queue`. Halves differ in their arcs, so no barrier separates levels."""
    rank = team.rank
    tables = RowTables(all_tables.local_ids[rank], all_tables.counts[rank], all_tables.gains[rank])
    for task, _ in iter_dynamic_chunks(team, len(queue.heights), 1):
        spin_count = 0
        while not atomic_load(queue.heights, task):
            spin_count = back_off(spin_count)
        first, last = queue.ranges[task, 0], queue.ranges[task, 1]
        first_entry, height = queue.ranges[task, 2], queue.heights[task]
        row_count = _build_subproblem(graph, work, tables, first, last, first_entry)
        for round_index in range(MAX_ROUNDS):
            _compute_gains(tables, row_count, savings)
            _compute_scores(work, tables, first, last, first_entry, round_index * THRESHOLD_STEP)
            if not _exchange_vertices(work, tables, first, last, first_entry):
                break
        left_entry_count = _partition_range(graph, work, first, last)
        if height > 1:
            middle = (first + last) // 2
            _append_task(queue, first, middle, first_entry, height - 1)
            _append_task(queue, middle, last, first_entry + left_entry_count, height - 1)


def _append_task(queue: TaskQueue, first: int, last: int, first_entry: int, height: int) -> None:
    task = fetch_add(queue.length, 0, 1)
    queue.ranges[task, 0], queue.ranges[task, 1], queue.ranges[task, 2] = first, last, first_entry
    atomic_store(queue.heights, task, height)


def _build_subproblem(
    graph: Rows, work: Workspace, tables: RowTables, first: int, last: int, first_entry: int
) -> int:
    """Split the range in the middle, and fill `work.entries` and `tables.counts` for it.

    Return the number of rows. Those with one entry in the range cost the same on either side and
    are left out, so that the rounds read only a small, dense part of the graph.
    """
    entries, local_ids, end = work.entries, tables.local_ids, first_entry
    for position in range(first, last):
        check_interrupt()
        vertex = work.order[position]
        entries[end] = vertex
        local_ids[vertex] += 1
        end += 1
        for arc in range(graph.offsets[vertex], graph.offsets[vertex + 1]):
            entries[end] = row = graph.neighbors[arc]
            local_ids[row] += 1
            end += 1
        work.entry_ends[position] = end

    # `local_ids` goes from a row's entry count to ~id. Until the rounds, `row_ids` has the inverse.
    row_ids = tables.gains[0].view(np.int32)
    row_count, start, end = 0, first_entry, first_entry
    for position in range(first, last):
        check_interrupt()
        work.sides[position] = side = int(position >= (first + last) // 2)
        for entry in range(start, work.entry_ends[position]):
            row = entries[entry]
            if local_ids[row] == 1:
                local_ids[row] = 0
                continue
            if local_ids[row] > 1:
                local_ids[row], row_ids[row_count] = ~row_count, row
                tables.counts[2 * row_count] = tables.counts[2 * row_count + 1] = 0
                row_count += 1
            entries[end] = local_id = ~local_ids[row]
            tables.counts[2 * local_id + side] += 1
            end += 1
        start, work.entry_ends[position] = work.entry_ends[position], end
    for i in range(row_count):
        local_ids[row_ids[i]] = 0
    return row_count


def _compute_gains(tables: RowTables, row_count: int, savings: np.ndarray) -> None:
    for row in range(row_count):
        left_count, right_count = tables.counts[2 * row + LEFT], tables.counts[2 * row + RIGHT]
        tables.gains[LEFT, row] = savings[right_count + 1] - savings[left_count]
        tables.gains[RIGHT, row] = savings[left_count + 1] - savings[right_count]


def _compute_scores(
    work: Workspace, tables: RowTables, first: int, last: int, first_entry: int, threshold: float
) -> None:
    """Score each vertex by its rows' gains less `threshold`, negated if it is on the right."""
    start = first_entry
    for position in range(first, last):
        check_interrupt()
        side, end = work.sides[position], work.entry_ends[position]
        gains, gain = tables.gains[side], np.float32(-threshold)
        gain = pull_row(plus, second, gain, start, end, work.entries, None, gains, None)
        work.scores[position] = work.spare_scores[position] = select(side == LEFT, gain, -gain)
        start = end


def _exchange_vertices(
    work: Workspace, tables: RowTables, first: int, last: int, first_entry: int
) -> bool:
    """Put the vertices with the lower half of the scores on the left. Return True if any moved."""
    median = _select_value(work.spare_scores, first, last, (first + last) // 2)
    # Vertices with exactly the median score move only to keep the halves' sizes.
    right_surplus = 0
    for position in range(first, last):
        score, side = work.scores[position], work.sides[position]
        right_surplus += int((side == LEFT) & (score > median))
        right_surplus -= int((side == RIGHT) & (score < median))
    has_moved, start = False, first_entry
    for position in range(first, last):
        score, side, end = work.scores[position], work.sides[position], work.entry_ends[position]
        direction = 1 - 2 * int(side)
        is_moving = direction * (score - median) > 0
        if score == median and direction * right_surplus < 0:
            is_moving = True
            right_surplus += direction
        if is_moving:
            check_interrupt()
            has_moved, work.sides[position] = True, side ^ 1
            for entry in range(start, end):
                tables.counts[2 * work.entries[entry] + LEFT] -= direction
                tables.counts[2 * work.entries[entry] + RIGHT] += direction
        start = end
    return has_moved


def _select_value(values: np.ndarray, first: int, last: int, target: int) -> float:
    """Return what `values[target]` would be if `values[first:last]` were sorted (quickselect)."""
    while True:
        low, middle, high = values[first], values[(first + last) // 2], values[last - 1]
        pivot = max(min(low, middle), min(max(low, middle), high))
        boundary = _partition_values(values, first, last, pivot, False)
        if target < boundary:
            last = boundary
        else:
            first = _partition_values(values, boundary, last, pivot, True)
            if target < first:
                return pivot


def _partition_values(
    values: np.ndarray, first: int, last: int, pivot: float, includes_equal: bool
) -> int:
    """Move the values below `pivot` to the front, without a branch. Return where they end."""
    check_interrupt()
    boundary = first
    for i in range(first, last):
        value = values[i]
        values[i], values[boundary] = values[boundary], value
        boundary += int((value < pivot) | (includes_equal & (value == pivot)))
    return boundary


def _partition_range(graph: Rows, work: Workspace, first: int, last: int) -> int:
    """Sort the range stably by side. Return the number of entries that its left half needs."""
    left_end, right_end, left_entry_count = first, (first + last) // 2, 0
    for position in range(first, last):
        vertex = work.order[position]
        if work.sides[position] == LEFT:
            work.spare_order[left_end] = vertex
            left_end += 1
            left_entry_count += 1 + graph.offsets[vertex + 1] - graph.offsets[vertex]
        else:
            work.spare_order[right_end] = vertex
            right_end += 1
    for position in range(first, last):
        work.order[position] = work.spare_order[position]
    return left_entry_count


def _orient_ranges(graph: Graph, order: np.ndarray) -> np.ndarray:
    """Reverse each range of the recursion, from the top down, if that lowers the log-gap cost."""
    threads, positions = thread_count(graph.arcs), np.arange(len(order))
    sizes, is_reversed = np.array([len(order)]), np.zeros(1, bool)
    while sizes.max() > 2:
        first_sizes = (sizes + is_reversed) // 2
        sizes = np.column_stack([first_sizes, sizes - first_sizes]).ravel()
        range_ids = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        # Reversal takes position p of a range to `mirrors[range] - p`.
        mirrors = 2 * np.cumsum(sizes) - sizes - 1
        rows = relocate_graph(graph, Mapping.from_old_of_new(order)).out_rows
        changes = np.zeros((threads, len(sizes)), np.int64)
        _sum_reversal_costs(threads, rows, range_ids, mirrors, changes)
        is_better = changes.sum(axis=0) < 0
        order = order[np.where(is_better[range_ids], mirrors[range_ids] - positions, positions)]
        is_reversed = np.repeat(is_reversed, 2) ^ is_better
    return order


@team_template
def _sum_reversal_costs(
    team: Team, rows: Rows, range_ids: np.ndarray, mirrors: np.ndarray, all_changes: np.ndarray
) -> None:
    """Add to `all_changes[rank, r]` the change in cost if only range r were reversed."""
    (offsets, neighbors), changes = rows, all_changes[team.rank]
    for first_row, last_row in iter_dynamic_chunks(team, len(range_ids), 256):
        for row in range(first_row, last_row):
            # A run is the row's entries in one range. Reversal keeps the gaps within it, and
            # exchanges its ends. The row's own position precedes the first run, as one of its own.
            previous_low = previous_high = row
            arc, end = np.int64(offsets[row]), np.int64(offsets[row + 1])
            while arc < end:
                low = neighbors[arc]
                current, previous = range_ids[low], range_ids[previous_high]
                while arc + 1 < end and range_ids[neighbors[arc + 1]] == current:
                    arc += 1
                high = neighbors[arc]
                cost = _estimate_gap_cost(low - previous_high)
                if current == previous:
                    changes[current] += _estimate_gap_cost(high - row) - cost
                else:
                    new_low, new_high = mirrors[current] - high, mirrors[previous] - previous_low
                    changes[current] += _estimate_gap_cost(new_low - previous_high) - cost
                    changes[previous] += _estimate_gap_cost(low - new_high) - cost
                previous_low, previous_high = low, high
                arc += 1


def _estimate_gap_cost(gap: int) -> int:
    """Return about 256 log2 |gap| plus a constant: the leading bits of the gap as a float64."""
    return int(np.float64(abs(gap)).view(np.int64)) >> 44
