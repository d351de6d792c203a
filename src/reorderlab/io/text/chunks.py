"""Splitting a text file into chunks of complete lines, and processing them on all threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from reorderlab.io.text.scanner import NEWLINE
from reorderlab.io.text.streams import InputFile
from reorderlab.runtime.pool import thread_count


def map_in_order[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function(item)` for each of `items` in order, computed on all threads.

    Each thread fetches its own item, so reading overlaps with computing.
    """
    items, threads = iter(items), thread_count()
    if threads == 1:
        yield from map(function, items)
        return
    # The first call loads compiled code, which only the calling thread can exclude from timing.
    yield from map(function, islice(items, 1))
    if not length_hint(items, 1):
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, items, buffersize=2 * threads)


CHUNK_BYTES = 2**21
MAX_EMPTY_BYTES = 2**25
MAX_QUOTED_LINES = 1000


class Chunk(NamedTuple):
    """Complete lines of text. `first_line` is a line number, and `lines` a count."""

    text: bytes
    first_line: int
    lines: int

    @classmethod
    def from_text(cls, text: bytes, first_line: int) -> Chunk:
        text += b"" if text.endswith(b"\n") else b"\n"
        return cls(text, first_line, int(np.count_nonzero(np.frombuffer(text, "u1") == NEWLINE)))


def _read_chunks(file: InputFile, unread: Sequence[bytes] = ()) -> Iterator[Chunk]:
    """Yield the rest of `file`, preceded by `unread`: the last lines that were read from it."""
    before, line = b"".join(unread), file.line - len(unread) + 1
    while text := b"".join((before, file.stream.read(CHUNK_BYTES), file.read_line(True))):
        chunk = Chunk.from_text(b"".join([text, *read_to_closing_quote(file, text)]), line)
        before, line = b"", line + chunk.lines
        yield chunk


def parse_chunks[T: tuple[Any, ...]](
    file: InputFile, parse_chunk: Callable[[Chunk], T], unread: Sequence[bytes] = ()
) -> Iterator[T]:
    """Yield `parse_chunk(chunk)` for the rest of `file`. A result's first item holds its rows."""
    empty_bytes = 0
    for size, result in map_in_order(
        lambda c: (len(c.text), parse_chunk(c)), _read_chunks(file, unread)
    ):
        empty_bytes = 0 if len(result[0]) else empty_bytes + size
        if empty_bytes > MAX_EMPTY_BYTES:
            raise file.make_error(
                f"over {MAX_EMPTY_BYTES >> 20} MiB in a row are comments or blank lines"
            )
        yield result


def read_to_closing_quote(file: InputFile, text: bytes) -> list[bytes]:
    """Read and return the lines of `file` that complete a quoted cell left open by `text`."""
    lines: list[bytes] = []
    is_open = b'"' in text and text.count(b'"') % 2
    while is_open and len(lines) < MAX_QUOTED_LINES and (line := file.read_line(True)):
        lines.append(line)
        is_open ^= line.count(b'"') % 2
    return lines
