"""Edge lists as text: SNAP, GAP, KONECT, CSV and other delimited tables."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.build import EdgeBlock
from reorderlab.graph.csr import MAX_VERTICES
from reorderlab.io.edge_stream import EdgeStream, validate_entry_count
from reorderlab.io.edges import EdgeList
from reorderlab.io.options import ReadOptions
from reorderlab.io.tables.columns import BIPARTITE_HEADER, parse_direction
from reorderlab.io.tables.dialect import COMMENT, split_lines
from reorderlab.io.tables.layout import (
    NAMES_COMMENT,
    Layout,
    describe_ragged_row,
    detect_layout,
    read_sample,
)
from reorderlab.io.tables.validation import validate_endpoints, validate_first_row
from reorderlab.io.text.chunks import Chunk, parse_chunks
from reorderlab.io.text.names import NameTable
from reorderlab.io.text.number_parsing import MISSING_MARKER, NUMBER
from reorderlab.io.text.rows import Rows, quote_token
from reorderlab.io.text.scanner import classify_bytes
from reorderlab.io.text.streams import InputFile
from reorderlab.io.text.writer import Lookup, write_table

DIRECTED = b"# Directed graph"

_ERROR_CELL = re.compile(rb"\n(#N/A|#[A-Z/0]+[!?])[,;\t]")
_SNAP_SIZES = re.compile(rb"#\s*Nodes:\s*\d+\s+Edges:\s*(\d{1,20})\s*")
_KONECT_KIND = re.compile(rb"%\s*(sym|asym|bip)\s+\w+\s*")
_KONECT_SIZES = re.compile(rb"%\s*(\d{1,20})\s+\d+\s+\d+\s*")
_DIRECTED = re.compile(rb'(?im)^"?#[ \t]*Directed (\w+ )?(graph|network)')
_BODY_COMMENT = re.compile(rb'(?m)^[ \t,;|]*"?[#%/]')
_DIRECTION = re.compile(
    r"(?i)(?<![a-z])(?P<negation>un|non-?|not )?directed\b(?! (by|to|at|towards?)\b)"
    r"(?P<false>\W*[:=?]\W*(false|no|0)\b)?"
)
# The words that may precede "directed" in a comment that declares the direction.
_DECLARATION_PREFIX = re.compile(
    r"(?i)([\W_]|(this|is|an?|the|graph|network|type|edges|are|and|simple|(un)?weighted)(?![a-z]))*"
)


def read_edge_list(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    """Detect the layout of `file` from its first lines, and stream its edges."""
    sample = read_sample(file)
    _reject_error_cells(file, b"".join(sample), 1)
    is_konect = bool(sample and _KONECT_KIND.fullmatch(sample[0]))
    layout = detect_layout(file, sample, options, is_konect or file.suffix == ".wel")
    # GAP's .el has no size line.
    layout.is_first_row_edge |= file.suffix == ".el" and not layout.has_names
    first_line = layout.rows[0].number
    if layout.has_names and options.ids != "compact":
        cause = f"the ids are names, so they cannot be read as {options.ids}"
        raise file.make_error(f"{cause}; give --ids compact, without --vertices", first_line)

    edge_stream = EdgeStream.from_options(options)
    edge_stream.names = NameTable() if layout.has_names else None
    if layout.columns.weight_ambiguity:
        edge_stream.reject_weights(first_line, layout.columns.weight_ambiguity)
    preamble = {
        number: text
        for number, text in enumerate(sample[: first_line - 1], 1)
        if number != layout.summary.header_line
    }
    comment_count = sum(bool(COMMENT.match(text.decode("latin-1"))) for text in preamble.values())
    edge_stream.summary = replace(layout.summary, comment_line_count=comment_count)

    parser = _BodyParser(file, sample, layout, options, edge_stream, weighted)
    edge_stream.blocks = validate_endpoints(
        parser.iter_blocks(), layout.columns, options, file.make_error
    )
    if not layout.is_first_row_edge:
        edge_stream.blocks = validate_first_row(file, edge_stream.blocks, layout)
    if not is_konect and options.directed is None:
        edge_stream.directed = _parse_declared_direction(file, preamble)
    _apply_comments(file, preamble, edge_stream)
    edge_stream.is_bipartite = options.is_bipartite(
        edge_stream.is_bipartite or layout.columns.declares_bipartite
    )
    return edge_stream


class _BodyParser:
    """Parses the rows of a table with a known `layout` into the blocks of `edge_stream`."""

    def __init__(
        self,
        file: InputFile,
        sample: list[bytes],
        layout: Layout,
        options: ReadOptions,
        edge_stream: EdgeStream,
        weighted: bool,
    ) -> None:
        self.file, self.layout, self.options, self.edge_stream = file, layout, options, edge_stream
        self.unread_lines = sample[layout.rows[0].number - 1 :]
        header = layout.header
        self.header_text = sample[header.number - 1] if header and layout.has_names else None
        self.classes = _classify_layout_bytes(layout)
        self.weight = layout.columns.weight if weighted else None
        # Between blanks and without a header, a short row cannot show which cell it lacks.
        width = layout.max_width or 0
        self.last_column = width - 1 if width > 2 and not (layout.separator or header) else None
        used = (self.weight, layout.columns.direction, self.last_column, layout.max_width)
        columns = dict.fromkeys([*layout.columns.endpoints, *(c for c in used if c is not None)])
        self.slots = {column: slot for slot, column in enumerate(columns)}
        self.id_hint = _describe_id_remedies(layout, options)
        self.direction_cells: set[str] = set()
        self.comment_counts: list[int] = []

    def iter_blocks(self) -> Iterator[EdgeBlock]:
        """Yield the blocks, and then complete the direction and summary of the edge stream."""
        edge_stream = self.edge_stream
        for _, ids, weights in parse_chunks(self.file, self._parse_chunk, self.unread_lines):
            if edge_stream.names:
                with self.file.add_error_context():
                    ids = np.split(edge_stream.names.assign_ids(ids), 2)
            yield EdgeBlock(ids[0], ids[1], weights)
        if self.direction_cells:
            with self.file.add_error_context():
                edge_stream.directed = parse_direction(self.direction_cells, self.options.directed)
        if summary := edge_stream.summary:
            comment_count = summary.comment_line_count + sum(self.comment_counts)
            edge_stream.summary = replace(summary, comment_line_count=comment_count)

    def _parse_chunk(self, chunk: Chunk) -> tuple[np.ndarray, Any, np.ndarray | None]:
        """Return the raw sources, the ids or hashed names, and the weights. Runs on any thread."""
        if self.header_text and (offset := chunk.text.find(b"\n" + self.header_text)) >= 0:
            line = chunk.first_line + chunk.text.count(b"\n", 0, offset + 1)
            raise self.file.make_error("the header occurs again; delete the repetition", line)
        rows = self._split_rows(chunk)
        if b"#" in chunk.text:
            _reject_error_cells(self.file, chunk.text, chunk.first_line)
        if len(rows) < chunk.lines:
            self._process_comments(chunk)
        ids: Any
        if self.layout.has_names:
            ids = rows.hash_names()
        else:
            ids = [rows.parse_ids(s, self.options, self.edge_stream, self.id_hint) for s in (0, 1)]
        self._check_widths(rows)
        if (direction := self.layout.columns.direction) is not None:
            self.direction_cells.update(rows.list_distinct_texts(self.slots[direction]))
        weights = None
        if self.weight is not None:
            decimal_comma = self.layout.separator == ";"
            weights = rows.parse_weights(self.slots[self.weight], self.edge_stream, decimal_comma)
        return rows.fields[0], ids, weights

    def _split_rows(self, chunk: Chunk) -> Rows:
        """Split `chunk` with the scanner, or with `csv` if its quoting is not plain."""
        layout, columns = self.layout, list(self.slots)
        if layout.quotes_names:
            chunk = chunk._replace(text=_clear_missing_markers(chunk.text, layout.separator))
        text = chunk.text
        if layout.has_names and any(m[:1] in text and m in text for m in (b"#", b"%", b"//")):
            trailing = b"" if layout.separator else rb"|[ \t]#[ \t].*"
            text = re.sub(rb"(?m)^%s.*%s" % (layout.comment.pattern.encode(), trailing), b"", text)
        rows = Rows.from_chunk(self.file, chunk._replace(text=text), self.classes, columns)
        if rows.plain:
            return rows
        lines = split_lines(
            self.file, chunk.text, chunk.first_line, layout.separator, layout.comment
        )
        return Rows.from_lines(self.file, list(lines), columns, layout.has_names)

    def _process_comments(self, chunk: Chunk) -> None:
        """Count the comment lines of `chunk`, and apply a trailing declaration of direction."""
        if DIRECTED in chunk.text and _DIRECTED.search(chunk.text):
            self.edge_stream.directed = True
        pattern = _BODY_COMMENT
        if self.layout.has_names:
            pattern = re.compile(b"(?m)^" + self.layout.comment.pattern.encode())
        if any(marker in chunk.text for marker in (b"#", b"%", b"/")):
            self.comment_counts.append(len(pattern.findall(chunk.text)))

    def _check_widths(self, rows: Rows) -> None:
        if (width := self.layout.max_width) is None:
            return
        if (is_too_wide := rows.is_filled(self.slots[width])).any():
            raise rows.make_error(is_too_wide.argmax(), describe_ragged_row("more", width))
        if self.last_column and not (is_full := rows.is_filled(self.slots[self.last_column])).all():
            raise rows.make_error(is_full.argmin(), describe_ragged_row("fewer", width))


def _describe_id_remedies(layout: Layout, options: ReadOptions) -> str:
    """Return the remedies for an id that is not an integer, as the end of an error message."""
    is_header_possible = not layout.header and options.header is None
    if is_header_possible and not all(map(NUMBER.fullmatch, layout.summary.first_edge or ())):
        remedy = "if the line is a header, give --header"
    else:
        remedy = "if the line is not an edge, start it with #"
    return f"; {remedy}; if the ids are names, start the file with the line '{NAMES_COMMENT}'"


def _clear_missing_markers(text: bytes, separator: str) -> bytes:
    """Return `text` with each unquoted cell like `NA` replaced by an empty one."""
    gap, padding = (separator, " *") if separator else (r" \t", "")
    marker = rf"(?:{MISSING_MARKER}){padding}(?![^{gap}\r\n])"
    if not re.search(marker.encode(), text):
        return text
    pattern = rf'("[^"\n]*")|(?<![^{gap}\n]){padding}{marker}'
    return re.sub(pattern.encode(), lambda match: match[1] or b'""', text)


def _classify_layout_bytes(layout: Layout) -> np.ndarray:
    """Return the scanner's byte classes for `layout`."""
    separator = layout.separator.encode()
    if layout.has_names:
        return classify_bytes(separator, b"", b"" if separator else b" \t\r", named=True)
    # Among numbers alone, a blank or a comment can be no part of a cell.
    bare = not separator or all(NUMBER.fullmatch(cell) for row in layout.rows for cell in row.cells)
    return classify_bytes(separator, b"#%/", b"#" * bare + b" \t\r" * (bare and separator in b"\t"))


def _reject_error_cells(file: InputFile, text: bytes, first_line: int) -> None:
    """Raise `InputError` if a line of `text` starts with `#N/A`, which resembles a comment."""
    if match := _ERROR_CELL.search(b"\n" + text):
        line = first_line + text.count(b"\n", 0, match.start())
        cause = f"{quote_token(match[1])} is a spreadsheet's error, not an id"
        raise file.make_error(f"{cause}; correct or delete the line", line)


def _parse_declared_direction(file: InputFile, preamble: dict[int, bytes]) -> bool:
    """Return True if `preamble`, the lines above the edges by number, declares a directed graph.

    Raise `InputError` if it uses the word `directed` but has no clear declaration.
    """
    unclear_lines = []
    for number, raw_text in preamble.items():
        text = raw_text.decode(errors="replace")
        for match in _DIRECTION.finditer(text):
            is_directed = bool(match["negation"]) == bool(match["false"])
            if _DECLARATION_PREFIX.fullmatch(text, 0, match.start()):
                return is_directed
            if is_directed:
                unclear_lines.append(number)
    if unclear_lines:
        cause = f"{quote_token(preamble[unclear_lines[0]].strip())} may declare a directed graph"
        raise file.make_error(f"{cause}; give --directed or --undirected", unclear_lines[0])
    return False


def _apply_comments(file: InputFile, preamble: dict[int, bytes], edge_stream: EdgeStream) -> None:
    """Apply KONECT's kind of graph, and its or SNAP's edge count, from `preamble`."""
    kind = None
    for line, text in preamble.items():
        if match := _KONECT_KIND.fullmatch(text):
            kind = match[1]
            edge_stream.is_bipartite, edge_stream.directed = kind == b"bip", kind == b"asym"
            edge_stream.is_asymmetric = kind != b"sym"
        if match := (_KONECT_SIZES if kind else _SNAP_SIZES).fullmatch(text):
            # Some files count an undirected edge once and list it twice, or leave loops uncounted.
            edge_stream.blocks = validate_entry_count(
                file, edge_stream.blocks, line, int(match[1]), allow_more=True
            )


def write_edge_list(edges: EdgeList, sink: IO[bytes], suffix: str) -> None:
    if loss := _describe_loss(edges, suffix):
        raise InputError(loss)
    edges = edges.to_asymmetric()
    separator = {".csv": ",", ".tsv": "\t"}.get(suffix, " ")
    labels: Any
    labels, named = edges.stored_ids, edges.labels.dtype.kind not in "iu"
    if named:
        names = [label for label in labels.tolist() if not isinstance(label, int)]
        if names and (len(names) < len(labels) or any(NUMBER.fullmatch(str(n)) for n in names)):
            sink.write(f"{NAMES_COMMENT}\n".encode())
    if not named and np.array_equal(labels, np.arange(len(labels))):
        labels = range(len(labels))
    is_bipartite = edges.row_count is not None
    source_name, target_name = BIPARTITE_HEADER if is_bipartite else ("source", "target")
    columns: dict[str, np.ndarray | Lookup] = {
        source_name: Lookup(labels, edges.sources),
        target_name: Lookup(labels, edges.targets),
    }
    if edges.weights is not None:
        columns["weight"] = edges.weights
    if edges.directed and suffix == ".csv":
        columns["type"] = Lookup(np.array(["Directed"]), np.broadcast_to(0, len(edges.sources)))
    declaration = (DIRECTED + b"\n") * edges.directed
    sink.write(declaration * (suffix not in (".csv", ".el", ".wel")))
    if named or is_bipartite or suffix == ".csv":
        sink.write(f"{separator.join(columns)}\n".encode())
    write_table(sink, separator, list(columns.values()))
    # GAP stops reading at a comment.
    sink.write(declaration * (suffix in (".el", ".wel")))


def _describe_loss(edges: EdgeList, suffix: str) -> str | None:
    """Return what an edge list with `suffix` would lose of `edges`, or None."""
    isolated = np.ones(edges.vertices, bool)
    for endpoints in (edges.sources, edges.targets):
        for first in range(0, len(endpoints), step := max(edges.vertices, 2**16)):
            if isolated.any():
                isolated[endpoints[first : first + step]] = False
    if isolated.any():
        return f"an edge list cannot hold isolated vertices ({isolated.sum()}); write .mtx or .npz"
    if edges.row_count is not None and suffix in (".el", ".wel"):
        return f"{suffix} cannot hold a bipartite graph; write .csv, .mtx or .npz"
    if suffix == ".el" and edges.weights is not None:
        return ".el cannot hold the graph's weights; write .wel, .mtx or .npz"
    if suffix == ".wel" and edges.weights is None:
        return "the graph has no weights; write a .el file"
    labels = edges.labels
    if labels.dtype.kind not in "iu":
        row_count = edges.row_count or 0
        names = {(index < row_count, str(label)) for index, label in enumerate(labels.tolist())}
        if len(names) < len(labels) or not all(re.fullmatch("[^\n\r\0]+", n) for _, n in names):
            return "some names are alike as text, empty or on several lines; write .mtx or .npz"
    if suffix in (".el", ".wel") and not (
        labels.dtype.kind in "iu" and ((labels >= 0) & (labels <= MAX_VERTICES)).all()
    ):
        return f"{suffix} holds only 32-bit ids from 0; write .csv to keep the ids, or .mtx"
    return None
