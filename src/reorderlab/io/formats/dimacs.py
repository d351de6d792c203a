"""DIMACS: `p sp VERTICES ARCS` and a line `a U V WEIGHT` an arc, or `p edge` and `e U V`.

PACE's problems, such as `p tw`, have bare lines `U V`.
"""

import numpy as np

from reorderlab.graph.build import EdgeBlock
from reorderlab.io.edge_stream import EdgeStream, validate_entry_count, validate_header_sizes
from reorderlab.io.options import ReadOptions
from reorderlab.io.text.chunks import Chunk, parse_chunks
from reorderlab.io.text.rows import Rows, parse_header_sizes, quote_token, read_header_words
from reorderlab.io.text.scanner import classify_bytes, decode_spans
from reorderlab.io.text.streams import InputFile

HEADER = "p sp VERTICES ARCS"
COMMENTS = b"c#%"
SKIPPED = COMMENTS + b"n"
"""An `n` line describes a vertex."""


def read_dimacs(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    words = read_header_words(file, COMMENTS, HEADER)
    sizes = words[2:] if words[0] == b"p" else [b" ".join(words)]
    vertices, entries = parse_header_sizes(file, sizes, range(2, 3), HEADER)
    validate_header_sizes(file, vertices, entries, file.line)
    directed = words[1] in (b"sp", b"max", b"min", b"asn")
    edge_stream = EdgeStream(
        vertices=vertices, first_label=1, is_asymmetric=directed, directed=directed
    )
    marker = "a" if directed else "e" if words[1].startswith((b"edge", b"col", b"clq")) else ""
    first = len(marker)
    if words[1] == b"min":
        edge_stream.reject_weights(file.line, "an arc has bounds and a cost, and no one weight")

    def parse_chunk(chunk: Chunk) -> EdgeBlock:
        rows = Rows.from_chunk(
            file, chunk, classify_bytes(comments=SKIPPED), range(first + 2 + weighted)
        )
        if marker:
            starts, stops = decode_spans(np.minimum(rows.fields[0], -1))
            is_mismatch = (stops - starts != 1) | (
                np.frombuffer(rows.text, np.uint8)[starts] != ord(marker)
            )
            if is_mismatch.any():
                token = quote_token(rows.get_tokens(rows.fields[0][is_mismatch][:1])[0])
                raise rows.make_error(
                    is_mismatch.argmax(), f"expected '{marker}' to open the line, not {token}"
                )
        weights = rows.parse_weights(first + 2, edge_stream) if weighted else None
        sources, targets = (rows.parse_positions(first + end, 1, vertices) for end in (0, 1))
        return EdgeBlock(sources, targets, weights)

    edge_stream.blocks = validate_entry_count(
        file, parse_chunks(file, parse_chunk), file.line, entries
    )
    return edge_stream
