"""LDBC Graphalytics: edges in NAME.e, every vertex in NAME.v, direction in NAME.properties."""

import re
from dataclasses import replace

from reorderlab.graph.build import EdgeBlock
from reorderlab.io.edge_stream import EdgeStream
from reorderlab.io.formats.edgelist import read_edge_list
from reorderlab.io.options import ReadOptions
from reorderlab.io.text.chunks import Chunk, parse_chunks
from reorderlab.io.text.rows import Rows
from reorderlab.io.text.scanner import classify_bytes
from reorderlab.io.text.streams import InputFile


def read_ldbc(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    edges = file.open_sibling(".e") if file.suffix == ".v" else file
    if edges is None:
        raise file.make_error("lists only vertices, and there is no .e file beside it")
    edge_stream = read_edge_list(edges, replace(options, header=bool(options.header)), weighted)
    if properties := file.open_sibling(".properties"):
        declared = re.search(rb"(?im)^[^#\n]*\bdirected\s*[=:]\s*true", properties.peek_head())
        edge_stream.directed = declared is not None
    if vertices := file.open_sibling(".v"):
        if edge_stream.names:
            raise edges.make_error(
                "LDBC's ids are integers; for a table of names, give --format edgelist"
            )

        def parse_chunk(chunk: Chunk) -> EdgeBlock:
            ids = Rows.from_chunk(vertices, chunk, classify_bytes(), [0]).parse_ids(
                0, options, edge_stream
            )
            return EdgeBlock(ids, ids)

        edge_stream.vertex_blocks = list(parse_chunks(vertices, parse_chunk))
    return edge_stream
