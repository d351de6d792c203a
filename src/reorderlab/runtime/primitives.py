"""Parallel primitives for templates: prefix sums, sorts and arena allocation."""

import math
import mmap
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

from reorderlab.runtime.intrinsics import LANES, count_smaller, fetch_add
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.team import Team, barrier, get_static_range, scan_sum
from reorderlab.runtime.templates import team_template

DIGIT_BITS = 11
RADIX_BUCKET_COUNT = 1 << DIGIT_BITS
# Rank sort is quadratic, but with vector instructions it beats radix sort up to this length.
MAX_RANK_SORT_LENGTH = 160
ARENA_BLOCK_SIZE = 8192
MAP_NORESERVE = 0x4000


def map_pages(byte_count: int, advice: int) -> mmap.mmap:
    """Return `byte_count` zero bytes, of which only the pages that are written take memory."""
    try:
        pages = mmap.mmap(-1, max(1, byte_count), mmap.MAP_PRIVATE | MAP_NORESERVE)
    except OSError as error:
        raise MemoryError(f"cannot map {byte_count:,} bytes: {error.strerror}") from error
    with suppress(OSError):  # A kernel without huge pages rejects advice about them.
        pages.madvise(advice)
    return pages


def allocate_per_thread(threads: int, shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return zeros of shape `(threads, *shape)`, of which only written pages take memory.

    NumPy's allocator would request huge pages, and every thread would touch one.
    """
    shape = (threads, *shape) if isinstance(shape, tuple) else (threads, shape)
    pages = map_pages(math.prod(shape) * np.dtype(dtype).itemsize, mmap.MADV_NOHUGEPAGE)
    return np.ndarray(shape, dtype, pages)


def compute_prefix_sums(team: Team, counts: np.ndarray) -> int:
    """Replace `counts` by its inclusive prefix sums, and return the total. Ends with a barrier.

    Each thread starts on its static range at once, so writes by others need a barrier first.
    """
    first, last = get_static_range(team, len(counts))
    local_sum = 0
    for index in range(first, last):
        local_sum += int(counts[index])
    running_sum, total = scan_sum(team, local_sum)
    for index in range(first, last):
        running_sum += int(counts[index])
        counts[index] = running_sum
    barrier(team)
    return total


def get_bit_length(value: int) -> int:
    """Return `value.bit_length()`, which Numba lacks, for a non-negative `value`."""
    bit_count = 0
    while value >> bit_count:
        bit_count += 1
    return bit_count


def _scatter_by_digit(
    keys: np.ndarray,
    payload: np.ndarray | None,
    output_keys: np.ndarray,
    output_payload: np.ndarray | None,
    length: int,
    min_key: int,
    shift: int,
    mask: int,
    counts: np.ndarray,
) -> None:
    """Stably sort `length` keys into `output_keys` by `(key - min_key) >> shift & mask`."""
    for digit in range(mask + 1):
        counts[digit] = 0
    for i in range(length):
        counts[(keys[i] - min_key) >> shift & mask] += 1
    running_sum = 0
    for digit in range(mask + 1):
        counts[digit], running_sum = running_sum, running_sum + counts[digit]
    for i in range(length):
        digit = (keys[i] - min_key) >> shift & mask
        position = counts[digit]
        counts[digit] = position + 1
        output_keys[position] = keys[i]
        copy_optional_entry(payload, i, output_payload, position)


def copy_optional_entry(
    source: np.ndarray | None, source_index: int, target: np.ndarray | None, target_index: int
) -> None:
    """Set `target[target_index] = source[source_index]`, unless either array is None."""
    if source is not None:  # noqa: SIM102 - Numba prunes only a bare `is None` test
        if target is not None:
            target[target_index] = source[source_index]


def slice_optional(array: np.ndarray | None, start: int) -> np.ndarray | None:
    """Return `array[start:]`, or None if `array` is None."""
    if array is None:
        return None
    return array[start:]


def sort_row(
    keys: np.ndarray,
    payload: np.ndarray | None,
    output_keys: np.ndarray,
    output_payload: np.ndarray | None,
    length: int,
    counts: np.ndarray,
) -> None:
    """Sort `length` int32 `keys`, with their `payload`, into `output_keys` and `output_payload`.

    In a short row, equal keys are written to one position, and the positions after it are left
    unchanged. The inputs are overwritten. `keys` needs LANES entries of padding, and `counts` needs
    RADIX_BUCKET_COUNT entries.
    """
    if length > MAX_RANK_SORT_LENGTH:
        radix_sort_row(keys, payload, output_keys, output_payload, length, counts)
        return
    for start in range(0, length, LANES):
        count_smaller(keys, length, start, counts)
    for start in range(0, length, 4):
        for step in range(4):
            i = min(start + step, length - 1)
            position = counts[i]
            output_keys[position] = keys[i]
            copy_optional_entry(payload, i, output_payload, position)


def radix_sort_row(
    keys: np.ndarray,
    payload: np.ndarray | None,
    output_keys: np.ndarray,
    output_payload: np.ndarray | None,
    length: int,
    counts: np.ndarray,
) -> None:
    """Sort like `sort_row`, but stably and keeping equal keys. `length` must be positive."""
    min_key = max_key = keys[0]
    for i in range(length):
        min_key, max_key = min(min_key, keys[i]), max(max_key, keys[i])
    bit_count = max(1, get_bit_length(max_key - min_key))
    pass_count = -(-bit_count // min(DIGIT_BITS, get_bit_length(length) + 1))
    digit_bits = -(-bit_count // pass_count)
    mask = (1 << digit_bits) - 1
    for pass_index in range(pass_count):
        shift = pass_index * digit_bits
        if pass_index % 2 == 0:
            _scatter_by_digit(
                keys, payload, output_keys, output_payload, length, min_key, shift, mask, counts
            )
        else:
            _scatter_by_digit(
                output_keys, output_payload, keys, payload, length, min_key, shift, mask, counts
            )
    if pass_count % 2 == 0:
        for i in range(length):
            output_keys[i] = keys[i]
            copy_optional_entry(payload, i, output_payload, i)


@team_template
def _sort_by_digit(
    team: Team,
    keys: np.ndarray,
    items: np.ndarray,
    output_keys: np.ndarray,
    output_items: np.ndarray,
    shift: int,
    mask: int,
    counts: np.ndarray,
    cursors: np.ndarray,
) -> None:
    """Stably sort `keys` and `items` by `key >> shift & mask`. Empty `items` means the indices."""
    first, last = get_static_range(team, len(keys))
    local_counts, cursor = counts[team.rank], cursors[team.rank]
    for i in range(first, last):
        local_counts[keys[i] >> shift & mask] += 1
    barrier(team)
    running_sum = 0
    for digit in range(mask + 1):
        for rank in range(team.size):
            if rank == team.rank:
                cursor[digit] = running_sum
            running_sum += counts[rank, digit]
    for i in range(first, last):
        digit = keys[i] >> shift & mask
        position = cursor[digit]
        cursor[digit] = position + 1
        output_keys[position] = keys[i]
        output_items[position] = items[i] if len(items) else i


def sort_by_key(
    keys: np.ndarray, max_key: int, items: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return `(items, keys)`, both int32, stably sorted by `keys`, which are from 0 to `max_key`.

    `items` defaults to the indices of `keys`.
    """
    threads = thread_count(len(keys))
    bit_count = max(1, int(max_key).bit_length())
    digit_bits = -(-bit_count // -(-bit_count // DIGIT_BITS))
    keys = keys.astype(np.int32, copy=False)
    items = keys[:0] if items is None else items
    for shift in range(0, bit_count, digit_bits):
        output_keys, output_items = np.empty_like(keys), np.empty_like(keys)
        counts, cursors = np.zeros((2, threads, RADIX_BUCKET_COUNT), np.int32)
        mask = (1 << digit_bits) - 1
        _sort_by_digit(
            threads, keys, items, output_keys, output_items, shift, mask, counts, cursors
        )
        keys, items = output_keys, output_items
    return items, keys


def allocate_from_arena(
    used_count: np.ndarray, block: tuple[int, int], size: int
) -> tuple[int, tuple[int, int]]:
    """Allocate `size` entries of a shared array, and return `(start, block)`.

    `used_count[0]` is the number of entries allocated by all threads. Small requests are served
    from the thread-local `block`: pass `(0, 0)` at first, then the one last returned.
    """
    if size > ARENA_BLOCK_SIZE // 16:
        return fetch_add(used_count, 0, size), block
    start, end = block
    if start + size > end:
        start = fetch_add(used_count, 0, ARENA_BLOCK_SIZE)
        end = start + ARENA_BLOCK_SIZE
    return start, (start + size, end)


def compute_arena_size(entry_count: int, threads: int) -> int:
    """Return the length of an arena from which `threads` threads can allocate `entry_count`."""
    return entry_count + entry_count // 14 + threads * ARENA_BLOCK_SIZE
