"""The templates of `mxm`. As in `products.py`, one thread sums an entry, in a fixed order."""

from typing import Any, NamedTuple

import numpy as np

from reorderlab.jit.matrices import Csr
from reorderlab.jit.products import Dense, choose_chunk_size, find_lower_bound, is_set, set_flag
from reorderlab.runtime.intrinsics import disable_unrolling, prefetch, select
from reorderlab.runtime.loops import Operator, get_entry
from reorderlab.runtime.team import (
    Team,
    check_interrupt,
    iter_dynamic_chunks,
    iter_work_stealing_chunks,
)
from reorderlab.runtime.templates import team_template
from reorderlab.runtime.values import convert_value, store_value

# A row that is this many times as long as the mask's is binary-searched instead of scanned.
SEARCH_RATIO = 16
# The start of a dense row is prefetched this many entries ahead; the CPU prefetches the rest.
PREFETCH_DISTANCE, PREFETCH_COLUMNS = 40, 128


class Scratch(NamedTuple):
    """Work arrays with a row for each thread."""

    flags: np.ndarray
    """For each column: 1 if it is in the mask's current row, and 3 once it also has a term."""
    totals: np.ndarray
    positions: np.ndarray


def _intersect_row(
    indices: np.ndarray,
    first: int,
    last: int,
    mask_columns: np.ndarray,
    mask_flags: np.ndarray,
    positions: np.ndarray,
) -> int:
    """Write to `positions` those from `first` to `last` whose index is in `mask_columns`.

    Return their number. `mask_flags` is odd at exactly the `mask_columns`.
    """
    count = 0
    if last - first > SEARCH_RATIO * len(mask_columns):
        cursor: Any = np.int64(first)
        for k in range(len(mask_columns)):
            cursor = np.int64(find_lower_bound(indices, cursor, last - 1, mask_columns[k]))
            positions[count] = cursor
            count += int(indices[cursor] == mask_columns[k])
    else:
        # Branchless, since membership in the mask is unpredictable.
        for position in range(first, last):
            positions[count] = position
            count += int(mask_flags[indices[position]]) & 1
    return count


@team_template
def compute_masked_mxm(
    team: Team,
    add: Operator,
    multiply: Operator,
    identity: np.ndarray,
    a: Csr,
    b: Csr,
    mask: Csr,
    c: Csr,
    scratch: Scratch,
) -> None:
    """Compute `c = a @ b` within `mask`, by Gustavson's method.

    Each row of `c` starts at the mask's offset, and `c.offsets[row + 1]` receives its length.
    """
    zero, row_count = convert_value(identity[0], identity.dtype), len(c.offsets) - 1
    flags, totals = scratch.flags[team.rank], scratch.totals[team.rank]
    positions = scratch.positions[team.rank]
    for first_row, last_row in iter_dynamic_chunks(
        team, row_count, choose_chunk_size(team, row_count) // 4 + 1
    ):
        for row in range(first_row, last_row):
            check_interrupt()
            start = mask.offsets[row]
            mask_columns = mask.indices[start : mask.offsets[row + 1]]
            if len(mask_columns) == 0:
                continue
            for k in range(len(mask_columns)):
                flags[mask_columns[k]] = 1
                store_value(totals, mask_columns[k], zero)
            for a_position in range(a.offsets[row], a.offsets[row + 1]):
                left, inner = get_entry(a.values, a_position), a.indices[a_position]
                first, last = b.offsets[inner], b.offsets[inner + 1]
                for k in range(
                    _intersect_row(b.indices, first, last, mask_columns, flags, positions)
                ):
                    column = b.indices[positions[k]]
                    term = multiply(left, get_entry(b.values, positions[k]))
                    store_value(totals, column, add(totals[column], term))
                    flags[column] = 3
            end: Any = np.int64(start)
            for k in range(len(mask_columns)):
                column = mask_columns[k]
                c.indices[end] = column
                store_value(c.values, end, convert_value(totals[column], identity.dtype))
                end += flags[column] >> 1
                flags[column] = 0
            c.offsets[row + 1] = end - start


@team_template
def pack_rows(team: Team, starts: np.ndarray, padded: Csr, c: Csr) -> None:
    """Copy the rows of `padded`, which begin at `starts`, to their offsets in `c`."""
    row_count = len(c.offsets) - 1
    for first_row, last_row in iter_dynamic_chunks(
        team, row_count, choose_chunk_size(team, row_count)
    ):
        for row in range(first_row, last_row):
            shift = starts[row] - c.offsets[row]
            for position in range(c.offsets[row], c.offsets[row + 1]):
                c.indices[position] = padded.indices[position + shift]
                store_value(
                    c.values,
                    position,
                    convert_value(padded.values[position + shift], c.values.dtype),
                )


def _find_next_term(
    indices: np.ndarray, position: Any, last: Any, has_row: np.ndarray | None
) -> int:
    """Return the first position from `position` whose index has a row; at least `last` if none."""
    while position < last and not is_set(has_row, indices[position]):
        position += 1
    return position


def _get_operand_row(a: Csr, position: int, b: np.ndarray) -> int:
    """Return the row of `b` that entry `position` of `a` multiplies, and prefetch a later one."""
    prefetch_row = a.indices[min(position + PREFETCH_DISTANCE, len(a.indices) - 1)]
    for column in range(0, min(b.shape[1], PREFETCH_COLUMNS) + 1, 8):
        disable_unrolling()
        prefetch(b, (prefetch_row, column))
    return a.indices[position]


@team_template
def compute_dense_mxm(
    team: Team,
    add: Operator,
    multiply: Operator,
    identity: np.ndarray,
    a: Csr,
    b: Dense,
    c: Dense,
    absent_value: np.ndarray,
) -> None:
    """Compute `c = a @ b`, where each row of `b` and `c` is full or absent.

    One vectorised pass adds up to four rows. An absent row of `c` is filled with `absent_value`.
    """
    zero, (row_count, column_count) = convert_value(identity[0], identity.dtype), c.values.shape
    dense_values = b.values
    # Threads on adjacent chunks would each fault in the same new huge page.
    for first_row, last_row in iter_work_stealing_chunks(
        team, row_count, choose_chunk_size(team, row_count)
    ):
        for row in range(first_row, last_row):
            check_interrupt()
            totals, last = c.values[row], np.int64(a.offsets[row + 1])
            first = next0 = _find_next_term(a.indices, np.int64(a.offsets[row]), last, b.present)
            set_flag(c.present, row, bool(first < last))
            if first >= last:
                for j in range(column_count):
                    store_value(totals, j, convert_value(absent_value[0], absent_value.dtype))
            while next0 < last:
                next1 = _find_next_term(a.indices, next0 + 1, last, b.present)
                next2 = _find_next_term(a.indices, next1 + 1, last, b.present)
                next3 = _find_next_term(a.indices, next2 + 1, last, b.present)
                # In a pass with fewer than four terms, the first replaces the missing ones.
                p1, p2 = select(next1 < last, next1, next0), select(next2 < last, next2, next0)
                p3 = select(next3 < last, next3, next0)
                a0, k0 = get_entry(a.values, next0), _get_operand_row(a, next0, dense_values)
                a1, k1 = get_entry(a.values, p1), _get_operand_row(a, p1, dense_values)
                a2, k2 = get_entry(a.values, p2), _get_operand_row(a, p2, dense_values)
                a3, k3 = get_entry(a.values, p3), _get_operand_row(a, p3, dense_values)
                for j in range(column_count):
                    total = zero if next0 == first else convert_value(totals[j], identity.dtype)
                    total = add(total, multiply(a0, dense_values[k0, j]))
                    if next1 < last:
                        total = add(total, multiply(a1, dense_values[k1, j]))
                    if next2 < last:
                        total = add(total, multiply(a2, dense_values[k2, j]))
                    if next3 < last:
                        total = add(total, multiply(a3, dense_values[k3, j]))
                    store_value(totals, j, total)
                next0 = _find_next_term(a.indices, next3 + 1, last, b.present)
