"""Assigning ids to vertex names in order of first occurrence, with a hash table over spans.

Arrow's `dictionary_encode` takes about four times as long.
"""

from typing import NamedTuple

import numpy as np
lazy import pyarrow.compute as pc

from reorderlab.errors import InputError
from reorderlab.io.text.scanner import LENGTH_BITS, view_as_strings
from reorderlab.runtime.intrinsics import prefetch
from reorderlab.runtime.templates import template

FORMULA = r"'*([=+@\t\r]|-(\d*\D|$))"
"""The start of a cell that a spreadsheet evaluates. A leading apostrophe keeps it text."""
MAX_POOL_BYTES = 2**32
LENGTH_MASK = 2**LENGTH_BITS - 1


class Names(NamedTuple):
    """A batch of names: their spans in `text`, and their hashes."""

    spans: np.ndarray
    hashes: np.ndarray
    text: np.ndarray

    @classmethod
    def from_spans(cls, text: bytes, spans: np.ndarray) -> Names:
        names = cls(spans.ravel(), np.empty(spans.size, np.int64), np.frombuffer(text, np.uint8))
        _hash_names(*names)
        return names


class NameTable:
    """An open-addressing hash table from names to consecutive ids."""

    def __init__(self) -> None:
        self._count = 0
        self._allocate_tables(0, 0)

    def _allocate_tables(self, name_count: int, byte_count: int) -> None:
        self._slots = np.zeros((4 << name_count.bit_length() - 1 if name_count else 1, 2), np.int64)
        self._spans = np.full(len(self._slots) // 2 + 1, -1)
        self._pool = np.empty(min(2 * byte_count, MAX_POOL_BYTES), np.uint8)

    def _get_pool_size(self) -> int:
        return int(~self._spans[self._count] >> LENGTH_BITS)

    def assign_ids(self, names: Names) -> np.ndarray:
        """Return the id of each of `names`, inserting those that are new."""
        count, size = self._count + len(names.spans), self._get_pool_size() + len(names.text)
        if size > MAX_POOL_BYTES:
            raise InputError(f"the vertices' names take more than {MAX_POOL_BYTES >> 30} GiB")
        if count >= len(self._spans) or size > len(self._pool):
            stored_names = Names.from_spans(
                self._pool[: self._get_pool_size()].tobytes(), self._spans[: self._count]
            )
            self._count = 0
            self._allocate_tables(count, size)
            self.assign_ids(stored_names)
        numbers = np.empty(len(names.spans), np.int32)
        self._count = _assign_ids(
            *names, self._slots, self._spans, self._pool, self._count, numbers
        )
        return numbers

    def sort_names(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted names, and for each id the index of its name among them."""
        names = view_as_strings(self._pool, self._spans[: self._count]).drop_null()
        if pc.any(pc.starts_with(names, "'")).as_py():
            formulas = pc.match_substring_regex(names, f"^{FORMULA}")
            # The writer escapes every such name, so an unescaped one means another producer.
            if pc.all(pc.starts_with(names.filter(formulas), "'")).as_py():
                names = pc.if_else(formulas, pc.utf8_slice_codeunits(names, 1), names)
        order = pc.sort_indices(names)
        positions = np.empty(len(names), np.int32)
        positions[np.from_dlpack(order).astype(np.intp)] = np.arange(len(names))
        return np.fromiter(names.take(order).to_pylist(), object, len(names)), positions


@template
def _hash_names(spans: np.ndarray, hashes: np.ndarray, text: np.ndarray) -> None:
    """Write a 31-bit hash of each of `spans` to `hashes`."""
    for i in range(len(spans)):
        start, value = ~spans[i] >> LENGTH_BITS, np.uint64(0xCBF29CE484222325)
        for byte in range(start, start + (~spans[i] & LENGTH_MASK)):
            value = (value ^ np.uint64(text[byte])) * np.uint64(0x9E3779B97F4A7C15)
        hashes[i] = value >> np.uint64(33)


@template
def _assign_ids(
    spans: np.ndarray,
    hashes: np.ndarray,
    text: np.ndarray,
    slots: np.ndarray,
    pool_spans: np.ndarray,
    pool: np.ndarray,
    count: int,
    numbers: np.ndarray,
) -> int:
    """Write the id of each of `spans` to `numbers`, and return the new name count.

    `slots[i]` holds a name's hash and id, then its span in `pool`.
    """
    mask, last = len(slots) - 1, len(spans) - 1
    for i in range(len(spans)):
        prefetch(slots, hashes[min(i + 16, last)] & mask)
        prefetch(pool, ~slots[hashes[min(i + 8, last)] & mask, 1] >> LENGTH_BITS)
        start, length = ~spans[i] >> LENGTH_BITS, ~spans[i] & LENGTH_MASK
        slot = hashes[i] & mask
        while slots[slot, 1]:
            if slots[slot, 0] >> 32 == hashes[i] and ~slots[slot, 1] & LENGTH_MASK == length:
                pool_start, matched_count = ~slots[slot, 1] >> LENGTH_BITS, 0
                while (
                    matched_count < length
                    and pool[pool_start + matched_count] == text[start + matched_count]
                ):
                    matched_count += 1
                if matched_count == length:
                    break
            slot = (slot + 1) & mask
        else:
            end = ~pool_spans[count] >> LENGTH_BITS
            for byte in range(length):
                pool[end + byte] = text[start + byte]
            pool_spans[count], pool_spans[count + 1] = (
                pool_spans[count] - length,
                ~(end + length << LENGTH_BITS),
            )
            slots[slot, 0], slots[slot, 1] = hashes[i] << 32 | count, pool_spans[count]
            count += 1
        numbers[i] = slots[slot, 0] & LENGTH_MASK
    return count
