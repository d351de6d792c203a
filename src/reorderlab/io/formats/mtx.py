"""Matrix Market's coordinate format. SciPy's reader holds the whole matrix; this one streams."""

import re
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from reorderlab.graph.build import EdgeBlock
from reorderlab.io.edge_stream import (
    EdgeStream,
    validate_entry_count,
    validate_header_sizes,
)
from reorderlab.io.edges import EdgeList
from reorderlab.io.options import ReadOptions
from reorderlab.io.text.chunks import Chunk, parse_chunks
from reorderlab.io.text.rows import Rows, parse_header_sizes, quote_token, read_header_words
from reorderlab.io.text.scanner import classify_bytes
from reorderlab.io.text.streams import InputFile
from reorderlab.io.text.writer import Lookup, write_table

FIELDS = (b"pattern", b"integer", b"unsigned-integer", b"real", b"double", b"complex")
SYMMETRIES = (b"general", b"symmetric", b"skew-symmetric", b"hermitian")
SIZES = "ROWS COLUMNS ENTRIES"
UNDIRECTED = "% Undirected graph\n"
"""The comment that marks a `general` matrix whose entries are undirected edges."""
BIPARTITE = "% Bipartite graph\n"
DIRECTED_BIPARTITE = "% Directed bipartite graph\n"

# Network Repository has files whose sizes are their last comment.
_COMMENTED_SIZES = re.compile(
    rb"(?:%.*\n)*%+ *(\d+) +\1 +\d+ *\r?\n(?=\d.*\n)(?!(\d+)\s+\2[ \t]+\d+\s)"
)


def read_mtx(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    field, symmetry = _read_banner(file)
    banner_line = file.line
    note = file.peek_head().partition(b"\n")[0].decode("latin-1").rstrip() + "\n"
    if commented := _COMMENTED_SIZES.match(file.peek_head()):
        words = (
            [file.read_line() for _ in range(commented[0].count(b"\n"))][-1].lstrip(b"%").split()
        )
    else:
        words = read_header_words(file, b"#", SIZES)
    row_count, column_count, entries = parse_header_sizes(file, words, range(3, 4), SIZES)
    if row_count != column_count and symmetry != b"general":
        cause = f"the matrix is {row_count} by {column_count}, so it cannot be {symmetry.decode()}"
        raise file.make_error(cause, file.line)
    with file.add_error_context(file.line):
        declares_bipartite = note in (BIPARTITE, DIRECTED_BIPARTITE)
        edge_stream = EdgeStream.from_shape((row_count, column_count), options, declares_bipartite)
    is_bipartite = edge_stream.is_bipartite
    validate_header_sizes(file, row_count + column_count * is_bipartite, entries, file.line)
    edge_stream.first_label = 1
    edge_stream.is_asymmetric = is_bipartite or symmetry in (b"general", b"skew-symmetric")
    if is_bipartite:
        edge_stream.directed = note == DIRECTED_BIPARTITE
    else:
        edge_stream.directed = edge_stream.is_asymmetric and note != UNDIRECTED
    if field == b"complex":
        edge_stream.reject_weights(banner_line, "complex values cannot be weights")
    weighted &= field not in (b"pattern", b"complex")

    def parse_chunk(chunk: Chunk) -> EdgeBlock:
        rows = Rows.from_chunk(file, chunk, classify_bytes(), range(2 + weighted))
        weights = rows.parse_weights(2, edge_stream) if weighted else None
        if weights is not None and not field.endswith(b"integer"):
            weights = weights.astype(np.float64, copy=False)
        return EdgeBlock(
            rows.parse_positions(0, 1, row_count), rows.parse_positions(1, 1, column_count), weights
        )

    edge_stream.blocks = validate_entry_count(
        file, parse_chunks(file, parse_chunk), file.line, entries
    )
    if edge_stream.is_asymmetric and symmetry != b"general":
        sign = -1 if symmetry == b"skew-symmetric" else 1
        edge_stream.blocks = _add_mirror(edge_stream.blocks, edge_stream, sign)
    return edge_stream


def _read_banner(file: InputFile) -> tuple[bytes, bytes]:
    while (text := file.read_line()) and not text.strip():
        pass
    match text.lower().lstrip().lstrip(b"%").split():
        case [b"matrixmarket", b"matrix", b"coordinate", field, symmetry, *_] if (
            field in FIELDS and symmetry in SYMMETRIES
        ):
            return field, symmetry
        case [b"matrixmarket", b"matrix", b"array", *_]:
            cause = (
                "this is a dense array; convert it with "
                "scipy.io.mmwrite('graph.mtx', scipy.sparse.coo_array(scipy.io.mmread(PATH)))"
            )
        case _:
            expected = "%%MatrixMarket matrix coordinate FIELD SYMMETRY"
            cause = f"expected '{expected}', but found {quote_token(text.strip())}"
            cause += "; add that line, or give --format edgelist if the file has only edges"
    raise file.make_error(cause, max(file.line, 1))


def _add_mirror(
    blocks: Iterable[EdgeBlock], edge_stream: EdgeStream, sign: int
) -> Iterator[EdgeBlock]:
    """Yield `blocks`, and their transposed off-diagonal entries with the weights times `sign`."""
    for sources, targets, weights in blocks:
        yield EdgeBlock(sources, targets, weights)
        mask = sources != targets
        mirrored = None if weights is None else sign * weights[mask]
        yield edge_stream.validate_weights(EdgeBlock(targets[mask], sources[mask], mirrored))


def write_mtx(edges: EdgeList, sink: IO[bytes], suffix: str) -> None:
    rows, columns, weights = edges.sources, edges.targets, edges.weights
    if not edges.is_asymmetric:
        rows, columns = np.maximum(rows, columns), np.minimum(rows, columns)
    field = "pattern" if weights is None else "real" if weights.dtype.kind == "f" else "integer"
    symmetry = "general" if edges.is_asymmetric else "symmetric"
    row_count, column_count = edges.matrix_shape
    if edges.row_count is None:
        note = UNDIRECTED * (edges.is_asymmetric and not edges.directed)
    else:
        note = DIRECTED_BIPARTITE if edges.directed else BIPARTITE
    sizes = f"{row_count} {column_count} {len(rows)}"
    sink.write(f"%%MatrixMarket matrix coordinate {field} {symmetry}\n{note}{sizes}\n".encode())
    endpoints = [
        Lookup(range(1, row_count + 1), rows),
        Lookup(range(1 - (edges.row_count or 0), column_count + 1), columns),
    ]
    write_table(sink, " ", [*endpoints, *([] if weights is None else [weights])])
