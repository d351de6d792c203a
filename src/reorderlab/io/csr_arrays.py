"""Validating, canonicalizing and permuting the CSR arrays of another library's matrix.

Unlike those of a `Graph`, they may have unsorted rows, diagonal entries, and any index or value
dtype.
"""

import secrets
from typing import NamedTuple

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph, select_index_dtype
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph
from reorderlab.graph.shuffle import mix_bits
from reorderlab.runtime.intrinsics import LANES, select
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.primitives import (
    RADIX_BUCKET_COUNT,
    compute_prefix_sums,
    copy_optional_entry,
    slice_optional,
    sort_row,
)
from reorderlab.runtime.team import Team, get_static_range, iter_dynamic_chunks, reduce_sum
from reorderlab.runtime.templates import team_template

BATCH_SIZE = 2048
ROWS_PER_CHUNK = 1024
# Values are relocated as the weight dtype of their item size, which needs no extra compilation.
_WEIGHT_DTYPES_BY_SIZE = {1: np.uint8, 4: np.int32, 8: np.float64}


class CsrProperties(NamedTuple):
    has_loop: np.ndarray
    """For each row, whether it has a diagonal entry."""
    loop_count: int
    has_sorted_indices: bool
    """Whether the indices of each row are strictly ascending."""
    is_symmetric: bool
    """Valid only if the matrix has no duplicate entries."""


def inspect_csr(
    offsets: np.ndarray, indices: np.ndarray, values: np.ndarray | None = None
) -> CsrProperties:
    """Validate the int32 `indices` of a square matrix and return its properties, in one pass.

    Symmetry includes `values` if they are given. It is tested by an XOR of salted hashes, in which
    entry (i, j) cancels entry (j, i); the probability of a false positive is 2^-64.
    """
    size, threads = len(offsets) - 1, thread_count(len(indices))
    has_loop, digests = np.zeros(size, bool), np.zeros(threads, np.uint64)
    batch_starts = np.arange(0, len(indices), BATCH_SIZE, dtype=offsets.dtype)
    invalid_count, loop_count, descent_count = _scan_entries(
        threads,
        offsets,
        indices,
        None if values is None else values.view(f"u{values.itemsize}"),
        np.uint64(secrets.randbits(64)),
        offsets.searchsorted(batch_starts, "right") - 1,
        np.empty((threads, 2 * BATCH_SIZE), np.int32),
        has_loop,
        digests,
    )
    if invalid_count:
        position = np.argmax((indices < 0) | (indices >= size))
        raise InputError(f"index {position} is outside 0 to {size - 1}")
    is_symmetric = not np.bitwise_xor.reduce(digests)
    return CsrProperties(has_loop, loop_count, not descent_count, is_symmetric)


@team_template
def _scan_entries(
    team: Team,
    offsets: np.ndarray,
    indices: np.ndarray,
    value_bits: np.ndarray | None,
    salt: np.uint64,
    batch_first_rows: np.ndarray,
    row_buffers: np.ndarray,
    has_loop: np.ndarray,
    digests: np.ndarray,
) -> tuple[int, int, int]:
    """Fill `has_loop` and `digests`. Count out-of-range indices, loops, and descents in a row."""
    invalid_count = loop_count = descent_count = 0
    rows, digest, size = row_buffers[team.rank], np.uint64(0), np.uint32(len(has_loop))
    for start, stop in iter_dynamic_chunks(team, len(indices), 8 * BATCH_SIZE):
        for first in range(start, stop, BATCH_SIZE):
            # Batches overlap by one entry, to detect a descent at their boundary.
            columns, previous_loop_count = indices[first : first + BATCH_SIZE + 1], loop_count
            first_row = batch_first_rows[first // BATCH_SIZE]
            _expand_offsets(offsets, first_row, first, first + len(columns), rows)
            for i in range(len(columns) - 1):
                descent_count += int((rows[i] == rows[i + 1]) & (columns[i] >= columns[i + 1]))
            for i in range(min(BATCH_SIZE, len(columns))):
                low, high = min(rows[i], columns[i]), max(rows[i], columns[i])
                invalid_count += int(np.uint32(columns[i]) >= size)
                loop_count += int(low == high)
                pair = mix_bits((np.uint64(low) << np.uint64(32) | np.uint64(high)) ^ salt)
                digest ^= select(
                    low == high, np.uint64(0), _hash_value(pair, value_bits, first + i)
                )
            for i in range(len(columns) if loop_count > previous_loop_count else 0):
                if rows[i] == columns[i]:
                    has_loop[rows[i]] = True
    digests[team.rank] = digest
    return (
        reduce_sum(team, invalid_count),
        reduce_sum(team, loop_count),
        reduce_sum(team, descent_count),
    )


def _expand_offsets(offsets: np.ndarray, row: int, first: int, last: int, rows: np.ndarray) -> None:
    """Store in `rows` the row index of the entries `first` to `last`. Entry `first` is in `row`."""
    # A prefix sum over the row starts avoids a mispredicted branch at the end of each row.
    for i in range(last - first):
        rows[i] = 0
    next_row = row + 1
    while offsets[next_row] < last:
        rows[offsets[next_row] - first] += 1
        next_row += 1
    for i in range(last - first):
        rows[i] = row = row + rows[i]


def _hash_value(digest: np.uint64, value_bits: np.ndarray | None, index: int) -> np.uint64:
    """Return `digest` combined with `value_bits[index]`, or unchanged if there are no values."""
    if value_bits is None:
        return digest
    return mix_bits(digest ^ np.uint64(value_bits[index]))


def canonicalize_rows(
    offsets: np.ndarray, indices: np.ndarray, values: np.ndarray | None, properties: CsrProperties
) -> Graph | None:
    """Return the rows sorted and without the diagonal, or None if there is a duplicate entry.

    Arrays that are already in that form are not copied.
    """
    if properties.has_sorted_indices and not properties.loop_count:
        return Graph(offsets, indices, values)
    if properties.loop_count > np.count_nonzero(properties.has_loop):
        return None
    arc_count = len(indices) - properties.loop_count
    threads = thread_count(len(offsets) + len(indices))
    degrees = np.diff(offsets) - properties.has_loop
    new_offsets = np.concatenate([[0], degrees], dtype=select_index_dtype(arc_count))
    neighbors = np.empty(arc_count, np.int32)
    key_buffers = np.empty((threads, int(degrees.max()) + 2 * LANES), np.int32)
    weights = payload_buffers = None
    if values is not None:
        weights = np.empty(arc_count, values.dtype)
        payload_buffers = np.empty(key_buffers.size, values.dtype)
    has_duplicates = _write_canonical_rows(
        threads,
        offsets,
        indices,
        values,
        new_offsets,
        neighbors,
        weights,
        key_buffers,
        payload_buffers,
        np.empty((threads, RADIX_BUCKET_COUNT), np.int32),
        not properties.has_sorted_indices,
    )
    return None if has_duplicates else Graph(new_offsets, neighbors, weights)


@team_template
def _write_canonical_rows(
    team: Team,
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray | None,
    new_offsets: np.ndarray,
    neighbors: np.ndarray,
    weights: np.ndarray | None,
    key_buffers: np.ndarray,
    payload_buffers: np.ndarray | None,
    count_buffers: np.ndarray,
    sort_rows: bool,
) -> int:
    """Fill `neighbors` and `weights`, and return a non-zero count if a row has a duplicate.

    `new_offsets` contains 0 and the degrees on entry, and their prefix sums on return.
    """
    keys, counts = key_buffers[team.rank], count_buffers[team.rank]
    payload = slice_optional(payload_buffers, team.rank * len(keys))
    compute_prefix_sums(team, new_offsets)
    descent_count = 0
    for first, last in iter_dynamic_chunks(team, len(offsets) - 1, ROWS_PER_CHUNK):
        if sort_rows:
            # Sorting duplicates can leave entries unwritten; -1 makes those count as descents.
            neighbors[new_offsets[first] : new_offsets[last]] = -1
        for row in range(first, last):
            start, degree = new_offsets[row], new_offsets[row + 1] - new_offsets[row]
            row_neighbors, row_weights = neighbors[start:], slice_optional(weights, start)
            if sort_rows:
                _copy_off_diagonal(row, offsets, indices, values, keys, payload)
                sort_row(keys, payload, row_neighbors, row_weights, degree, counts)
                for i in range(1, degree):
                    descent_count += int(row_neighbors[i] <= row_neighbors[i - 1])
            else:
                _copy_off_diagonal(row, offsets, indices, values, row_neighbors, row_weights)
    return reduce_sum(team, descent_count)


def _copy_off_diagonal(
    row: int,
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray | None,
    output_indices: np.ndarray,
    output_values: np.ndarray | None,
) -> None:
    """Copy the off-diagonal entries of `row` to the start of the output arrays."""
    count = 0
    for i in range(offsets[row], offsets[row + 1]):
        if indices[i] != row:
            output_indices[count] = indices[i]
            copy_optional_entry(values, i, output_values, count)
            count += 1


def cast_indices(indices: np.ndarray, dtype: type | np.dtype) -> np.ndarray:
    """Return `indices` as `dtype`. The cast saturates, so an invalid index remains invalid."""
    if indices.dtype == dtype:
        return indices
    result: np.ndarray = np.empty(len(indices), dtype)
    _copy_saturated(thread_count(len(indices)), indices, result, int(np.iinfo(result.dtype).max))
    return result


@team_template
def _copy_saturated(team: Team, source: np.ndarray, target: np.ndarray, max_value: int) -> None:
    first, last = get_static_range(team, len(source))
    for i in range(first, last):
        target[i] = max(-1, min(source[i], max_value))


def permute_csr(
    offsets: np.ndarray, indices: np.ndarray, values: np.ndarray, mapping: Mapping
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the three arrays with rows and columns permuted by `mapping`, and rows sorted.

    The matrix must have no duplicate entries.
    """
    weight_dtype = _WEIGHT_DTYPES_BY_SIZE.get(values.itemsize)
    if weight_dtype is None:
        positions = np.arange(len(values), dtype=offsets.dtype)
        offsets, indices, positions = permute_csr(offsets, indices, positions, mapping)
        return offsets, indices, values[positions]
    relocated = relocate_graph(Graph(offsets, indices, values.view(weight_dtype)), mapping)
    assert relocated.weights is not None
    return relocated.offsets, relocated.neighbors, relocated.weights.view(values.dtype)
