"""The semiring loops over one row, which `mxv`, `vxm` and the graph kernels all inline."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from reorderlab.runtime.intrinsics import (
    atomic_load,
    compare_and_swap,
    disable_unrolling,
    prefetch,
    prefetch_for_write,
    prefetch_once,
    select,
)

Operator = Callable[[Any, Any], Any]
PUSH_BATCH_SIZE = 512
PREFETCH_DISTANCE, STREAM_DISTANCE = 64, 512
# Operands this many entries apart are unlikely to be in one core's own cache together.
NEAR_ENTRY_COUNT = 2**17
SCATTER_SAMPLE_COUNT = 32


def get_entry(values: np.ndarray | None, position: int | np.int64) -> Any:
    """Return `values[position]`, or 1 if `values` is None, as for a pattern-only matrix."""
    if values is None:
        return np.uint8(1)
    return values[position]


def pull_row(
    add: Operator,
    multiply: Operator,
    total: Any,
    first: int,
    last: int,
    indices: np.ndarray,
    values: np.ndarray | None,
    x: np.ndarray,
    neutral_column: int | None,
    is_scattered: bool = False,
) -> Any:
    """Return `total` plus `multiply(entry, x[column])` over the entries from `first` to `last`.

    `neutral_column` is a column whose term changes no total, or None. The row is padded with it to
    a multiple of four, which saves a mispredicted branch on each short row. If `is_scattered`, the
    operands of later entries are prefetched, which helps only a traversal of consecutive rows.
    """
    position = np.int64(first)
    while position + 4 < last:
        if is_scattered:
            prefetch_operands(indices, position + 4, x)
        columns = (
            indices[position],
            indices[position + 1],
            indices[position + 2],
            indices[position + 3],
        )
        total = add(total, _sum_four_terms(add, multiply, values, position, x, columns))
        position += 4
    if neutral_column is not None:  # noqa: SIM102 - Numba prunes only a bare `is None` test
        if position + 4 <= len(indices):
            padded_columns = (
                select(position < last, indices[position], neutral_column),
                select(position + 1 < last, indices[position + 1], neutral_column),
                select(position + 2 < last, indices[position + 2], neutral_column),
                select(position + 3 < last, indices[position + 3], neutral_column),
            )
            return add(total, _sum_four_terms(add, multiply, values, position, x, padded_columns))
    while position < last:
        total = add(total, multiply(get_entry(values, position), x[indices[position]]))
        position += 1
    return total


def _sum_four_terms(
    add: Operator,
    multiply: Operator,
    values: np.ndarray | None,
    position: Any,
    x: np.ndarray,
    columns: tuple[int, int, int, int],
) -> Any:
    """Return the sum of four terms from `position`, as a tree, to shorten the dependency chain."""
    a = multiply(get_entry(values, position), x[columns[0]])
    b = multiply(get_entry(values, position + 1), x[columns[1]])
    c = multiply(get_entry(values, position + 2), x[columns[2]])
    d = multiply(get_entry(values, position + 3), x[columns[3]])
    return add(add(a, b), add(c, d))


def has_scattered_operands(indices: np.ndarray, first: int, last: int, x: np.ndarray) -> bool:
    """Return True if `indices[first:last]` often jump further in `x` than a core's cache reaches.

    Prefetching each operand then overlaps its miss; otherwise it only adds instructions.
    """
    stride, far_count = (last - first - 16) // SCATTER_SAMPLE_COUNT, 0
    if len(x) >= 4 * NEAR_ENTRY_COUNT and stride > 0:
        for sample in range(SCATTER_SAMPLE_COUNT):
            position = first + sample * stride
            far_count += int(abs(indices[position] - indices[position + 15]) > NEAR_ENTRY_COUNT)
    return far_count > SCATTER_SAMPLE_COUNT // 8


def prefetch_operands(indices: np.ndarray, position: int | np.int64, x: np.ndarray) -> None:
    """Prefetch the entries of `x` that are needed PREFETCH_DISTANCE arcs after `position`.

    Call it at the end of each of consecutive rows. `pull_row` covers the rest of a scattered row.
    """
    # The indices are read once, and would else evict `x` from the cache.
    prefetch_once(indices, position + STREAM_DISTANCE)
    if position + PREFETCH_DISTANCE + 4 <= len(indices):
        for step in range(4):
            prefetch(x, indices[position + PREFETCH_DISTANCE + step])


def push_term(add: Operator, y: np.ndarray, column: int, term: Any) -> bool:
    """Atomically set `y[column]` to `add(y[column], term)`. Return True if it changed."""
    while True:
        current = atomic_load(y, column)
        updated = add(current, term)
        if updated == current:
            return False
        if compare_and_swap(y, column, current, updated):
            return True


def find_in_bitmap(first: int, last: int, indices: np.ndarray, bitmap: np.ndarray) -> int:
    """Return the first of `indices[first:last]` whose bit is set in `bitmap`, or -1.

    This is a pull over the semiring (any, index).
    """
    position, match = int(np.int64(first)), -1
    while position + 4 < last and not (
        _get_bit(bitmap, indices[position])
        | _get_bit(bitmap, indices[position + 1])
        | _get_bit(bitmap, indices[position + 2])
        | _get_bit(bitmap, indices[position + 3])
    ):
        position += 4
    if position < last:
        for step in range(3, -1, -1):
            column = indices[min(position + step, last - 1)]
            match = select(_get_bit(bitmap, column) != 0, column, match)
    return match


def _get_bit(bitmap: np.ndarray, index: int) -> int:
    return bitmap[np.int64(index) >> 6] >> (np.int64(index) & 63) & 1


def prefetch_rows(
    rows: np.ndarray, first: int, last: int, offsets: np.ndarray, indices: np.ndarray | None
) -> None:
    """Prefetch both ends of each of `rows[first:last]`, so that their cache misses overlap."""
    if indices is not None:
        for i in range(first, last):
            prefetch(indices, offsets[rows[i]])
            prefetch(indices, offsets[rows[i] + 1] - 1)


def prefetch_row_operands(
    rows: np.ndarray, first: int, last: int, offsets: np.ndarray, indices: np.ndarray, x: np.ndarray
) -> None:
    """Prefetch `rows[first:last]`, then the entries of `x` at the first four indices of each.

    `indices` must not be empty.
    """
    prefetch_rows(rows, first, last, offsets, indices)
    for i in range(first, last):
        for step in range(4):
            prefetch(x, indices[min(offsets[rows[i]] + step, len(indices) - 1)])


def allocate_push_buffers(thread_count: int, dtype: DTypeLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the buffers `columns` and `terms` of `push_rows`, with a row for each thread."""
    shape = thread_count, 2 * PUSH_BATCH_SIZE
    return np.empty(shape, np.int32), np.empty(shape, dtype)


def push_rows(
    add: Operator,
    multiply: Operator,
    rows: np.ndarray,
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray | None,
    x: np.ndarray | None,
    y: np.ndarray,
    columns: np.ndarray,
    terms: np.ndarray,
) -> Iterator[int]:
    """Add `multiply(x[row], entry)` to `y[column]` for each entry of `rows`, in batches.

    If `x` is None, the operand is the row's index. After each batch it yields `count`: then
    `columns[:count]` are the entries of `y` that changed, and `terms[:count]` their terms. A
    batch is buffered before `y` is read, so that its cache misses overlap.
    """
    prefetch_rows(rows, 0, len(rows), offsets, indices)
    prefetch_rows(rows, 0, len(rows), offsets, values)
    pending_count = 0
    for i in range(len(rows)):
        row = rows[i]
        operand = _get_operand(x, row)
        position, last = np.int64(offsets[row]), np.int64(offsets[row + 1])
        while position < last:
            stop = min(last, position + PUSH_BATCH_SIZE)
            while position < stop:
                disable_unrolling()
                columns[pending_count] = column = indices[position]
                terms[pending_count] = multiply(operand, get_entry(values, position))
                prefetch(y, column)
                pending_count += 1
                position += 1
            if pending_count >= PUSH_BATCH_SIZE:
                yield _commit_terms(add, y, columns, terms, pending_count)
                pending_count = 0
    yield _commit_terms(add, y, columns, terms, pending_count)


def _get_operand(x: np.ndarray | None, row: int) -> Any:
    if x is None:
        return row
    return x[row]


def _commit_terms(
    add: Operator, y: np.ndarray, columns: np.ndarray, terms: np.ndarray, count: int
) -> int:
    """Apply `count` buffered terms to `y`. Compact those that changed it; return their number."""
    # Terms that would change nothing are dropped without a branch or an atomic operation.
    kept_count = 0
    for i in range(count):
        column, term = columns[i], terms[i]
        current = y[column]
        columns[kept_count], terms[kept_count] = column, term
        kept_count += int(add(current, term) != current)
    for i in range(kept_count):
        prefetch_for_write(y, columns[i])
    changed_count = 0
    for i in range(kept_count):
        column, term = columns[i], terms[i]
        columns[changed_count], terms[changed_count] = column, term
        changed_count += int(push_term(add, y, column, term))
    return changed_count
