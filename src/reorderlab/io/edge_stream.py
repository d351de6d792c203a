"""The result of every reader: a stream of edge blocks with metadata, and a buffer to replay it."""

import itertools
import mmap
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import psutil

from reorderlab.errors import InputError
from reorderlab.graph.build import WEIGHT_REQUIREMENT, EdgeBlock, find_invalid_weights
from reorderlab.graph.csr import MAX_VERTICES
from reorderlab.io.options import ReadOptions
from reorderlab.io.read_summary import ReadSummary
from reorderlab.io.text.names import NameTable
from reorderlab.io.text.streams import InputFile

BYTES_PER_VERTEX = 32
BYTES_PER_ENTRY = 4

WeightErrors = list[tuple[int | None, str]]


class OutOfRangeIdMap(dict[int, int]):
    """Maps each integer label outside 0 to 2^63 - 1 to a negative placeholder id."""

    def __init__(self) -> None:
        self._numbers = itertools.count()

    def __missing__(self, label: int) -> int:
        # Both steps are atomic, so threads that insert one label concurrently get the same id.
        return self.setdefault(label, ~next(self._numbers))


@dataclass
class EdgeStream:
    """The edges of an input. The other fields are final only once `blocks` is exhausted."""

    blocks: Iterable[EdgeBlock] = ()
    vertices: int | None = None
    """The vertex count. If set, ids are int32 positions; if None, they are not yet compacted."""
    first_label: int = 0
    positional: bool = True
    """True if the format defines the ids as positions, False if the user chose them."""
    is_asymmetric: bool = True
    directed: bool = False
    """Whether the input declares that it is directed."""
    original_ids: np.ndarray | None = None
    out_of_range_ids: OutOfRangeIdMap = field(default_factory=OutOfRangeIdMap)
    names: NameTable | None = None
    """Set if the ids refer to names."""
    vertex_blocks: list[EdgeBlock] = field(default_factory=list)
    """Vertices that may be isolated, encoded as loops that are not edges."""
    labels: np.ndarray | None = None
    """If set, ids are indices in this array."""
    weighted: bool = False
    """Whether any edge has a weight. A column that is empty throughout holds none."""
    invalid_weights: WeightErrors = field(default_factory=list)
    """The line and cause of weights that shortest paths cannot use."""
    unparsed_weights: WeightErrors = field(default_factory=list)
    """The line and cause of weights that could not be parsed."""
    summary: ReadSummary | None = None
    is_bipartite: bool = False
    """Whether sources and targets are numbered separately. `vertices` then counts the sources."""
    column_count: int | None = None
    """The number of target vertices of a bipartite matrix."""
    side_labels: tuple[np.ndarray, np.ndarray] | None = None
    """Like `labels`, for the sources and the targets of a bipartite graph."""

    @classmethod
    def from_options(cls, options: ReadOptions) -> EdgeStream:
        """Create the stream of a table, whose ids follow `options.ids` and `options.vertices`."""
        first = int(options.ids == "one_based")
        return cls(
            vertices=options.vertex_count,
            first_label=first,
            positional=False,
            is_bipartite=bool(options.bipartite),
        )

    @classmethod
    def from_shape(
        cls, shape: tuple[int, int], options: ReadOptions, declares_bipartite: bool = False
    ) -> EdgeStream:
        """Create the stream of a matrix, which is bipartite if `shape` is not square."""
        row_count, column_count = shape
        is_bipartite = options.is_bipartite(declares_bipartite or row_count != column_count)
        if row_count != column_count and not is_bipartite:
            cause = f"the matrix is {row_count} by {column_count}, so it is bipartite"
            raise InputError(f"{cause}; omit --no-bipartite")
        return cls(vertices=row_count, is_bipartite=is_bipartite, column_count=column_count)

    def reject_weights(self, line: int | None, cause: str) -> None:
        """Record that the weights can be neither used nor written, because of `cause`."""
        self.weighted = True
        self.invalid_weights.append((line, cause))
        self.unparsed_weights.append((line, cause))

    def format_first_error(
        self, errors: WeightErrors, format_message: Callable[[str, int | None], str]
    ) -> str | None:
        """Return the earliest of `errors`, formatted by `format_message`; None if unweighted."""
        if not (errors and self.weighted):
            return None
        line, cause = min(errors, key=lambda error: error[0] or np.inf)
        return format_message(cause, line)

    def validate_weights(self, block: EdgeBlock) -> EdgeBlock:
        """Record the first invalid weight in `block`, and return `block`."""
        self.weighted |= block.weights is not None
        if block.weights is not None and (is_invalid := find_invalid_weights(block.weights)).any():
            index = np.argmax(is_invalid)
            edge = f"{block.sources[index]} to {block.targets[index]}"
            cause = (
                f"the edge from {edge} has the weight {block.weights[index]}; {WEIGHT_REQUIREMENT}"
            )
            self.invalid_weights.append((None, cause))
        return block


def get_max_vertex_count() -> int:
    """Return the largest vertex count that fits in the available memory."""
    return min(MAX_VERTICES, psutil.virtual_memory().available // BYTES_PER_VERTEX)


def validate_header_sizes(
    file: InputFile, vertices: int, entries: int, line: int | None = None
) -> None:
    """Raise `InputError` if `vertices` and `entries` exceed the limits or the available memory."""
    declaration = f"the header claims {vertices} vertices and {entries} entries"
    if not (0 <= vertices <= MAX_VERTICES and entries >= 0):
        raise file.make_error(f"{declaration}; a graph has 0 to {MAX_VERTICES} vertices", line)
    needed = vertices * BYTES_PER_VERTEX + entries * BYTES_PER_ENTRY
    if needed > (free := psutil.virtual_memory().available):
        memory = f"{needed / 2**30:.3g} GiB of memory or more, and {free / 2**30:.3g} GiB are free"
        raise file.make_error(f"{declaration}, which need {memory}", line) from MemoryError()


def validate_entry_count(
    file: InputFile, blocks: Iterable[EdgeBlock], line: int, declared: int, allow_more: bool = False
) -> Iterator[EdgeBlock]:
    """Yield `blocks`, then compare their entry count with the count `declared` at `line`."""
    entry_count = 0
    for block in blocks:
        entry_count += len(block.sources)
        yield block
    if entry_count < declared or (entry_count > declared and not allow_more):
        cause = f"the header declares {declared} entries, but the file has {entry_count}"
        remedy = "if the file is complete, correct the count on this line"
        question = "is it truncated? Otherwise correct the count on this line"
        raise file.make_error(f"{cause}; {question if entry_count < declared else remedy}", line)


MAX_BUFFERED_BYTES = 2**26


class SpillBuffer:
    """Re-iterable edge blocks: MAX_BUFFERED_BYTES in memory, and the rest in `file`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._buffered: list[EdgeBlock] = []
        self._buffered_bytes = 0
        self._written: list[tuple[int, int, list[np.dtype]]] = []

    def append(self, block: EdgeBlock) -> None:
        arrays = [array for array in block if array is not None]
        self._buffered_bytes += sum(array.nbytes for array in arrays)
        if self._buffered_bytes <= MAX_BUFFERED_BYTES or not len(block.sources):
            self._buffered.append(block)
            return
        start = self._file.seek(_round_up(self._file.tell(), mmap.ALLOCATIONGRANULARITY))
        for array in arrays:
            self._file.seek(_round_up(self._file.tell(), 16))
            self._file.write(np.ascontiguousarray(array).data)
        self._file.flush()
        self._written.append((start, len(block.sources), [array.dtype for array in arrays]))

    def __iter__(self) -> Iterator[EdgeBlock]:
        yield from self._buffered
        for start, length, dtypes in self._written:
            # Each block has its own mapping, so that its pages are released with it.
            starts = np.cumsum([0, *(_round_up(length * dtype.itemsize, 16) for dtype in dtypes)])
            size = starts[-2] + length * dtypes[-1].itemsize
            data = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=start)
            parts: Any = zip(dtypes, starts, strict=False)
            yield EdgeBlock(
                *(np.frombuffer(data, dtype, length, offset) for dtype, offset in parts)
            )

    def close(self) -> None:
        self._buffered.clear()
        self._file.close()


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@contextmanager
def spill_blocks(blocks: Iterable[EdgeBlock]) -> Iterator[SpillBuffer]:
    """Consume `blocks` into a `SpillBuffer` that is backed by an anonymous temporary file."""
    with tempfile.TemporaryFile() as file:
        spill = SpillBuffer(file)
        for block in blocks:
            spill.append(block)
        yield spill
