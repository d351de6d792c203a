"""The templates of `mxv` and `vxm`.

One thread sums all the terms of an entry, in a fixed order. No atomic operation is needed, and the
result is bitwise identical on any number of threads.
"""

from typing import Any, NamedTuple

import numpy as np

from reorderlab.jit.matrices import Csr
from reorderlab.runtime.intrinsics import select
from reorderlab.runtime.loops import (
    Operator,
    get_entry,
    has_scattered_operands,
    prefetch_operands,
    pull_row,
)
from reorderlab.runtime.team import Team, check_interrupt, iter_dynamic_chunks
from reorderlab.runtime.templates import team_template
from reorderlab.runtime.values import convert_value, store_value

CHUNKS_PER_THREAD, MAX_CHUNK_SIZE = 64, 4096


class Dense(NamedTuple):
    """A value, or a row of values, for each index. If `present` is None, none is absent."""

    values: np.ndarray
    present: np.ndarray | None


class EntryList(NamedTuple):
    """The present entries of a vector. If `indices` is None, all are present."""

    indices: np.ndarray | None
    values: np.ndarray


def choose_chunk_size(team: Team, row_count: int) -> int:
    return min(row_count // (CHUNKS_PER_THREAD * team.size) + 1, MAX_CHUNK_SIZE)


def is_set(flags: np.ndarray | None, index: int) -> bool:
    """Return True if `flags[index]` is non-zero, or if `flags` is None."""
    if flags is None:
        return True
    return flags[index] != 0


def set_flag(flags: np.ndarray | None, index: int, value: bool) -> None:
    if flags is not None:
        flags[index] = value


def find_lower_bound(indices: np.ndarray, first: int, last: int, target: int) -> int:
    """Return the first position from `first` to `last` whose index is at least `target`."""
    position, length = np.int64(first), np.int64(last - first)
    while length > 0:
        half = length >> 1
        position = select(indices[position + half] < target, position + length - half, position)
        length = half
    return int(position)


def _pull_present_terms(
    add: Operator,
    multiply: Operator,
    total: Any,
    a: Csr,
    row: int,
    x: np.ndarray,
    present: np.ndarray | None,
    is_scattered: bool,
) -> tuple[Any, bool]:
    """Return `total` plus the terms of `row` at which `x` is `present`, and whether it has any."""
    first, last = a.offsets[row], a.offsets[row + 1]
    if present is None:
        if is_scattered:
            prefetch_operands(a.indices, last, x)
            total = pull_row(add, multiply, total, first, last, a.indices, a.values, x, None, True)
            return total, True
        return pull_row(add, multiply, total, first, last, a.indices, a.values, x, None), True
    has_term = False
    for position in range(first, last):
        if present[a.indices[position]]:
            total, has_term = (
                add(total, multiply(get_entry(a.values, position), x[a.indices[position]])),
                True,
            )
    return total, has_term


@team_template
def mxv(
    team: Team,
    add: Operator,
    multiply: Operator,
    identity: np.ndarray,
    order: np.ndarray,
    a: Csr,
    x: np.ndarray,
    x_present: np.ndarray | None,
    mask: np.ndarray | None,
    complement: bool,
    y: np.ndarray,
    y_present: np.ndarray | None,
) -> None:
    """Compute `y = a @ x`. Row i of `a` is row `order[i]` of the result; an empty `order` means i.

    The vectors are unpacked, as two more tuples would add a fifth to the time of a tiny product.
    """
    zero, rows = convert_value(identity[0], identity.dtype), len(y)
    for first, last in iter_dynamic_chunks(team, rows, choose_chunk_size(team, rows)):
        is_scattered = has_scattered_operands(a.indices, a.offsets[first], a.offsets[last], x)
        for stored_row in range(first, last):
            row = order[stored_row] if len(order) else stored_row
            total, has_term = zero, False
            if is_set(mask, row) != complement:
                total, has_term = _pull_present_terms(
                    add, multiply, zero, a, stored_row, x, x_present, is_scattered
                )
            store_value(y, row, total)
            set_flag(y_present, row, has_term)


def _get_row(rows: np.ndarray | None, index: int) -> int:
    if rows is None:
        return index
    return rows[index]


@team_template
def vxm(
    team: Team,
    add: Operator,
    multiply: Operator,
    identity: np.ndarray,
    a: Csr,
    x: EntryList,
    mask: np.ndarray | None,
    complement: bool,
    y: Dense,
    band_bounds: np.ndarray,
) -> None:
    """Accumulate `x @ a` into `y`, which must start as the identity or as absent.

    One thread owns each band of columns between consecutive `band_bounds`.
    """
    zero, indices = convert_value(identity[0], identity.dtype), a.indices
    for band, _ in iter_dynamic_chunks(team, len(band_bounds) - 1, 1):
        low, high = band_bounds[band], band_bounds[band + 1]
        for source in range(len(x.values)):
            check_interrupt()
            row = _get_row(x.indices, source)
            position: Any = np.int64(a.offsets[row])
            last = a.offsets[row + 1]
            if position == last or indices[last - 1] < low:
                continue
            if indices[position] < low:
                position = np.int64(find_lower_bound(indices, position, last, low))
            operand = x.values[source]
            while position < last and indices[position] < high:
                column = indices[position]
                if is_set(mask, column) != complement:
                    is_new = not is_set(y.present, column)
                    total = zero if is_new else convert_value(y.values[column], identity.dtype)
                    store_value(
                        y.values,
                        column,
                        add(total, multiply(get_entry(a.values, position), operand)),
                    )
                    set_flag(y.present, column, True)
                position += 1
