"""Parsing lines of text into columns of ids and weights, with errors that name the line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.build import WEIGHT_REQUIREMENT, find_invalid_weights
from reorderlab.graph.csr import MAX_VERTICES
from reorderlab.io.edge_stream import EdgeStream
from reorderlab.io.options import ReadOptions
from reorderlab.io.text.chunks import Chunk
from reorderlab.io.text.names import Names
from reorderlab.io.text.number_parsing import (
    MISSING_MARKER,
    extract_weight_token,
    parse_integer,
    parse_plain_numbers,
    parse_weight,
)
from reorderlab.io.text.scanner import (
    LENGTH_BITS,
    NEWLINE,
    NO_ROW,
    classify_bytes,
    decode_spans,
    scan_lines,
    view_as_strings,
)
from reorderlab.io.text.streams import InputFile

MISSING_ID = "an id is missing (empty, or NA without quotes); complete or delete the line"
_MISSING_MARKER = re.compile(MISSING_MARKER.encode())
_BLANKS_TO_NEWLINES = bytes.maketrans(b" \t\r", b"\n\n\n")


def quote_token(token: bytes) -> str:
    """Return `token` quoted and truncated for an error message."""
    return repr(token[:40].decode(errors="replace") + "..." * (len(token) > 40))


class Line(NamedTuple):
    """A line that is split into cells."""

    number: int
    cells: list[str]
    quoted: bool = False
    """Whether the line starts with a quote."""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass
class Rows:
    """Selected columns of a chunk's data lines. `fields[slot, row]` is a scanner field."""

    file: InputFile
    text: bytes
    fields: np.ndarray
    first_line: int
    offsets: np.ndarray | None = None
    """Each row's line number minus `first_line`. None if every line is a row."""
    plain: bool = True
    """False if the lines have quoting that the scanner does not read."""

    @classmethod
    def from_chunk(
        cls, file: InputFile, chunk: Chunk, classes: np.ndarray, columns: Sequence[int]
    ) -> Rows:
        """Scan `chunk` with the byte `classes`, and store `columns[slot]` in `fields[slot]`."""
        slots = np.full(max(columns) + 1, -1)
        slots[list(columns)] = range(len(columns))
        fields = np.empty((len(columns), chunk.lines), np.int64)
        plain = scan_lines(np.frombuffer(chunk.text, np.uint8), classes, slots, fields)
        rows = cls(file, chunk.text, fields, chunk.first_line, plain=bool(plain))
        return rows.select_rows(fields[0] != NO_ROW) if fields[0].min() == NO_ROW else rows

    @classmethod
    def from_lines(
        cls, file: InputFile, lines: list[Line], columns: list[int], named: bool
    ) -> Rows:
        """Encode `columns` of `lines`, which are already split, as the scanner would."""
        cells = [row[c] if c < len(row) else "" for c in columns for _, row, _ in lines]
        encoded = [cell.encode(errors="surrogateescape") for cell in cells]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        fields = ~((np.cumsum(lengths) - lengths) << LENGTH_BITS | lengths)
        for index, cell in enumerate([] if named else encoded):
            if cell.isdigit() and len(cell) < 19:
                fields[index] = int(cell)
        numbers = np.array([line.number for line in lines], np.int64)
        return cls(file, b"".join(encoded), fields.reshape(len(columns), -1), 0, numbers)

    def __len__(self) -> int:
        return self.fields.shape[1]

    def select_rows(self, mask: np.ndarray) -> Rows:
        offsets = np.flatnonzero(mask) if self.offsets is None else self.offsets[mask]
        return replace(self, fields=self.fields.compress(mask, axis=1), offsets=offsets)

    def get_line_number(self, row: int | np.integer) -> int:
        return self.first_line + int(row if self.offsets is None else self.offsets[row])

    def make_error(self, row: int | np.integer, cause: str) -> InputError:
        return self.file.make_error(cause, self.get_line_number(row))

    def get_tokens(self, fields: np.ndarray) -> list[bytes]:
        starts, stops = decode_spans(fields)
        parts = zip(fields.tolist(), starts.tolist(), stops.tolist(), strict=True)
        return [
            self.text[start:stop] if field < 0 else b"%d" % field for field, start, stop in parts
        ]

    def is_filled(self, slot: int) -> np.ndarray:
        """Return for each row whether its cell in `slot` is non-empty."""
        fields = self.fields[slot]
        return (fields >= 0) | (~fields & (2**LENGTH_BITS - 1) > 0)

    def list_distinct_texts(self, slot: int) -> list[str]:
        """Return the distinct cells in `slot` that are not plain digits."""
        strings = view_as_strings(self.text, self.fields[slot][self.fields[slot] < 0]).drop_null()
        return [
            t.decode(errors="replace") for t in strings.view("large_binary").unique().to_pylist()
        ]

    def hash_names(self) -> Names:
        """Validate and hash the names in slots 0 and 1: all sources, then all targets."""
        if not (filled := self.is_filled(0) & self.is_filled(1)).all():
            raise self.make_error(filled.argmin(), MISSING_ID)
        try:
            self.text.decode()
        except UnicodeDecodeError:
            for index, token in enumerate(self.get_tokens(self.fields[:2].T.ravel())):
                if token.decode(errors="ignore").encode() != token:
                    cause = f"{quote_token(token)} is not UTF-8; save the file as UTF-8"
                    raise self.make_error(index // 2, cause) from None
        return Names.from_spans(self.text, self.fields[:2])

    def parse_ids(
        self, slot: int, options: ReadOptions, edge_stream: EdgeStream, hint: str = ""
    ) -> np.ndarray:
        """Return the integer ids in `slot`, interpreted by the rule `options.ids`."""
        if options.vertex_count is not None:
            return self.parse_positions(slot, edge_stream.first_label, options.vertex_count)
        if options.ids != "compact":
            return self.parse_positions(
                slot, edge_stream.first_label, MAX_VERTICES, "; give --ids compact"
            )
        ids = self.fields[slot]
        for row, token in self.iter_text_ids(slot):
            label = self._parse_id(row, token, hint)
            ids[row] = label if 0 <= label < 2**63 else edge_stream.out_of_range_ids[label]
        return ids.astype(np.int32 if ids.max(initial=0) < 2**31 else np.int64)

    def iter_text_ids(self, slot: int) -> Iterator[tuple[int, bytes]]:
        """Yield the row index and token of each id in `slot` that is not plain digits."""
        fields = self.fields[slot]
        if fields.min(initial=0) < 0:
            rows = np.flatnonzero(fields < 0)
            for row, token in zip(rows.tolist(), self.get_tokens(fields[rows]), strict=True):
                if not token or _MISSING_MARKER.fullmatch(token):
                    raise self.make_error(row, MISSING_ID)
                yield row, token

    def _parse_id(self, row: int, token: bytes, hint: str = "") -> int:
        if (value := parse_integer(token)) is None:
            raise self.make_error(
                row, f"{quote_token(token)} is not an integer id in plain digits{hint}"
            )
        return value

    def parse_positions(self, slot: int, first: int, count: int, hint: str = "") -> np.ndarray:
        """Return the ids in `slot` minus `first`, as int32. Each must then be below `count`."""
        ids, last = self.fields[slot], first + count - 1
        outside = f"is outside {first} to {last}{hint}"
        for row, token in self.iter_text_ids(slot):
            if not first <= (value := self._parse_id(row, token)) <= last:
                raise self.make_error(row, f"id {value} {outside}")
            ids[row] = value
        if len(ids) and not first <= ids.min() <= ids.max() <= last:
            index = np.argmax((ids < first) | (ids > last))
            raise self.make_error(index, f"id {ids[index]} {outside}")
        positions = ids.astype(np.int32)
        positions -= first
        return positions

    def parse_weights(
        self, slot: int, edge_stream: EdgeStream, decimal_comma: bool = False
    ) -> np.ndarray:
        """Return the weights in `slot`, NaN if missing. Errors are recorded in `edge_stream`."""
        fields = self.fields[slot]
        if fields.min(initial=0) >= 0:
            if len(fields):
                edge_stream.weighted = True
            return fields.copy()
        text_rows = np.flatnonzero(fields < 0)
        numbers = parse_plain_numbers(self.text, fields[text_rows])
        if numbers is None:
            tokens = self.get_tokens(fields[text_rows])
            weight_by_token = {token: parse_weight(token, decimal_comma) for token in set(tokens)}
            numbers = np.array([weight_by_token[token] for token in tokens], np.float64)
            if None in weight_by_token.values():
                index = next(
                    index for index, token in enumerate(tokens) if weight_by_token[token] is None
                )
                cause = f"the weight {quote_token(tokens[index])} is not a plain number"
                edge_stream.unparsed_weights.append((self.get_line_number(text_rows[index]), cause))
        if not np.isnan(numbers).all() or any(
            map(extract_weight_token, set(self.get_tokens(fields)))
        ):
            edge_stream.weighted = True
        weights = fields.astype(numbers.dtype)
        weights[text_rows] = numbers
        if (is_invalid := find_invalid_weights(weights)).any():
            row = np.argmax(is_invalid)
            token = self.get_tokens(fields[row : row + 1])[0]
            cause = (
                f"the weight is {quote_token(token) if token else 'missing'}; {WEIGHT_REQUIREMENT}"
            )
            edge_stream.invalid_weights.append((self.get_line_number(row), cause))
        return weights


def split_words(file: InputFile, chunk: Chunk) -> tuple[Rows, np.ndarray, np.ndarray]:
    """Return each word of `chunk` as a row, its index in its line, and the non-comment mask."""
    text, is_data_line = chunk.text, np.ones(chunk.lines, bool)
    if b"%" in text or b"#" in text:
        is_data_line[:] = [line.lstrip()[:1] not in (b"%", b"#") for line in text.split(b"\n")[:-1]]
        text = re.sub(rb"[%#].*", b"", text)
    flat = text.translate(_BLANKS_TO_NEWLINES)
    ends_line = np.frombuffer(text, np.uint8)[np.frombuffer(flat, np.uint8) == NEWLINE] == NEWLINE
    words = Rows.from_chunk(
        file, Chunk(flat, chunk.first_line, len(ends_line)), classify_bytes(), [0]
    )
    line_of_word = np.cumsum(ends_line) - ends_line
    words.offsets = line_of_word if words.offsets is None else line_of_word[words.offsets]
    lengths = np.bincount(words.offsets, minlength=chunk.lines)
    return (
        words,
        np.arange(len(words)) - (np.cumsum(lengths) - lengths)[words.offsets],
        is_data_line,
    )


def read_header_words(file: InputFile, comments: bytes, expected: str) -> list[bytes]:
    """Return the words of the next line that is not blank and starts with none of `comments`."""
    while text := file.read_line():
        words = text.partition(b"%")[0].split()
        if words and words[0][0] not in comments:
            return words
    raise file.make_error(f"the file ends before its header, '{expected}'", max(file.line, 1))


def parse_header_sizes(
    file: InputFile, words: list[bytes], counts: range, expected: str
) -> list[int]:
    """Convert `words` to integers. Their number must be in `counts`."""
    if len(words) not in counts or not all(word.isdigit() and len(word) < 30 for word in words):
        cause = f"expected the header '{expected}', but found {quote_token(b' '.join(words))}"
        raise file.make_error(f"{cause}; if it is an edge list, give --format edgelist", file.line)
    return [int(word) for word in words]
