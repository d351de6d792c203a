"""Adjacency lists, as NetworkX and LDBC write them: a vertex's id, then its neighbours'."""

import numpy as np

from reorderlab.graph.build import EdgeBlock
from reorderlab.io.edge_stream import EdgeStream
from reorderlab.io.options import ReadOptions
from reorderlab.io.text.chunks import Chunk, parse_chunks
from reorderlab.io.text.rows import split_words
from reorderlab.io.text.streams import InputFile

NAMES_HINT = "; if the ids are names, pass networkx.read_adjlist(PATH) to reorderlab.load"


def read_adjacency_list(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    edge_stream = EdgeStream.from_options(options)

    def parse_chunk(chunk: Chunk) -> tuple[np.ndarray, EdgeBlock]:
        words, word_indices, _ = split_words(file, chunk)
        ids = words.parse_ids(0, options, edge_stream, NAMES_HINT)
        heads, others = ids[word_indices == 0], np.flatnonzero(word_indices)
        edge_stream.vertex_blocks.append(EdgeBlock(heads, heads))
        return ids, EdgeBlock(ids[others - word_indices[others]], ids[others])

    edge_stream.blocks = (block for _, block in parse_chunks(file, parse_chunk))
    return edge_stream
