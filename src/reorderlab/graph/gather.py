"""Reading scattered rows in batches, so that no branch separates their cache misses."""

import numpy as np

from reorderlab.runtime.intrinsics import LANES, copy_lanes
from reorderlab.runtime.loops import prefetch_rows

BATCH_ROWS = 256
BATCH_ARCS = 2048


def allocate_gather_buffers(threads: int, max_degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `keys` and `bounds` for `gather_rows`, with a row for each of `threads`."""
    keys = np.empty((threads, BATCH_ARCS + max_degree + LANES), np.int32)
    return keys, np.zeros((threads, 2 * BATCH_ROWS), np.int64)


def gather_rows(
    rows: np.ndarray,
    offsets: np.ndarray,
    neighbors: np.ndarray,
    labels: np.ndarray,
    keys: np.ndarray,
    bounds: np.ndarray,
) -> int:
    """Gather a batch from the start of `rows`, and return its row count.

    `keys[bounds[i]:bounds[i + 1]]` is then `labels[neighbor]` for each neighbour of `rows[i]`.
    """
    max_rows = min(len(rows), BATCH_ROWS)
    prefetch_rows(rows, 0, max_rows, offsets, neighbors)
    row_count = 0
    while row_count < max_rows and bounds[row_count] < BATCH_ARCS:
        bounds[row_count + 1] = copy_row(
            rows[row_count], offsets, neighbors, keys, bounds[row_count]
        )
        row_count += 1
    for i in range(bounds[row_count]):
        keys[i] = labels[keys[i]]
    return row_count


def copy_row(
    row: int, offsets: np.ndarray, source: np.ndarray, target: np.ndarray, start: int
) -> int:
    """Copy `row` of `source` to `target[start:]`, and return the end index of the copy.

    The LANES entries after that may be overwritten.
    """
    first, last = offsets[row], offsets[row + 1]
    copy_lanes(source, first, last, target, start)
    for arc in range(first + LANES, last, LANES):
        copy_lanes(source, arc, last, target, start + arc - first)
    return start + last - first
