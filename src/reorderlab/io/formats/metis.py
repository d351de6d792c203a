"""METIS: line i after the header lists the neighbours of vertex i, so blank lines count."""

import re
from collections.abc import Iterator

import numpy as np

from reorderlab.graph.build import EdgeBlock
from reorderlab.io.edge_stream import EdgeStream, validate_header_sizes
from reorderlab.io.options import ReadOptions
from reorderlab.io.text.chunks import Chunk, parse_chunks
from reorderlab.io.text.rows import Rows, parse_header_sizes, read_header_words, split_words
from reorderlab.io.text.streams import InputFile

HEADER = "VERTICES EDGES [FORMAT [VERTEX_WEIGHTS]]"
FORMAT_HINT = "; if it is an edge list, give --format edgelist"


def read_metis(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    sizes = parse_header_sizes(file, read_header_words(file, b"#", HEADER), range(2, 5), HEADER)
    vertices, edges, code, vertex_weights = [*sizes, 0, 0][:4]
    header_line = file.line
    if not re.fullmatch("[01]{1,3}", str(code)) or vertex_weights >= 2**31:
        raise file.make_error(f"{code} {vertex_weights} is no METIS format", header_line)
    validate_header_sizes(file, vertices, 2 * edges, header_line)
    leading = code // 100 + code // 10 % 10 * max(vertex_weights, 1)
    stride = 1 + code % 10
    edge_stream = EdgeStream(vertices=vertices, first_label=1)

    def parse_chunk(chunk: Chunk) -> tuple[Rows, EdgeBlock, int, EdgeBlock]:
        words, word_indices, is_vertex = split_words(file, chunk)
        assert words.offsets is not None
        word_indices, line_of_word = word_indices - leading, words.offsets
        lengths = np.bincount(line_of_word, minlength=chunk.lines)
        if (
            is_incomplete := (lengths > 0)
            & ((lengths < leading) | ((lengths - leading) % stride > 0))
        ).any():
            line = chunk.first_line + int(np.argmax(is_incomplete))
            raise file.make_error(f"a weight is missing for the format {code}", line)
        is_neighbor = (word_indices >= 0) & (word_indices % stride == 0)
        neighbors, weights = words.select_rows(is_neighbor), None
        if weighted and stride == 2:
            weights = words.select_rows((word_indices >= 0) & ~is_neighbor).parse_weights(
                0, edge_stream
            )
        rows = (np.cumsum(is_vertex) - 1)[line_of_word]
        block = EdgeBlock(
            rows[is_neighbor], neighbors.parse_positions(0, 1, vertices, FORMAT_HINT), weights
        )
        is_head = (word_indices < 0) & (code == 100)
        return (
            neighbors,
            block,
            int(is_vertex.sum()),
            EdgeBlock(rows[is_head], words.fields[0, is_head] - 1),
        )

    def iter_row_blocks() -> Iterator[EdgeBlock]:
        first, arcs, heads = 0, 0, []
        for neighbors, (rows, targets, weights), lines, head in parse_chunks(file, parse_chunk):
            if (is_excess := rows + first >= vertices).any():
                cause = f"the header declares only {vertices} vertices (a blank line is one too)"
                cause += FORMAT_HINT
                raise neighbors.make_error(np.argmax(is_excess), cause)
            yield EdgeBlock((rows + first).astype(np.int32), targets, weights)
            heads.append(np.stack([head.sources + first, head.targets]))
            first, arcs = first + lines, arcs + len(rows)
        # Under format 100, METIS opens each line with the vertex's size. DIMACS10 means parallel
        # edges by it, and opens the line with a neighbour. Only the count tells them apart.
        if arcs != 2 * edges and heads and (endpoints := np.hstack(heads)).size:
            if not 0 <= endpoints.min() <= endpoints.max() < vertices:
                raise file.make_error(f"some line opens with an id outside 1 to {vertices}")
            yield EdgeBlock(*endpoints.astype(np.int32))

    def iter_checked_blocks() -> Iterator[EdgeBlock]:
        arcs = loops = imbalance = 0
        for sources, targets, weights in iter_row_blocks():
            arcs += len(sources)
            loops += int(np.count_nonzero(sources == targets))
            imbalance += int(sources.sum()) - int(targets.sum())
            yield EdgeBlock(sources, targets, weights)
        if 2 * edges not in (arcs, arcs + loops) and not (code == 100 and arcs == edges):
            cause = f"the header declares {edges} edges, each listed twice, but there are {arcs}"
            raise file.make_error(f"{cause} entries{FORMAT_HINT}", header_line)
        if imbalance:
            raise file.make_error(
                "some edge is listed at only one of its ends; is a line misplaced?"
            )

    edge_stream.blocks = iter_checked_blocks()
    return edge_stream
