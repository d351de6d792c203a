"""Reading and writing graph files in any registered format."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.build import EdgeBlock, find_invalid_weights, from_blocks
from reorderlab.graph.csr import Graph
from reorderlab.io.edge_stream import EdgeStream, spill_blocks
from reorderlab.io.edges import EdgeList
from reorderlab.io.formats.registry import (
    FORMATS,
    MEMBER_SUFFIXES,
    detect_format,
    get_suffix_format,
)
from reorderlab.io.numbering import build_edge_list, number_vertices
from reorderlab.io.options import DEFAULT_READ_OPTIONS, ReadOptions
from reorderlab.io.read_summary import ReadSummary
from reorderlab.io.text.streams import (
    COMPRESSION_SUFFIXES,
    InputFile,
    get_format_suffix,
    open_input,
    open_output,
    replace_format_suffix,
)
from reorderlab.io.text.writer import write_table


class FileGraph(NamedTuple):
    graph: Graph
    labels: np.ndarray
    """The file's id or name for each original id."""
    stored_ids: np.ndarray
    """What a `.lo` file calls each vertex: its label, counted from 0 if it is a position."""
    directed: bool
    format: str
    summary: ReadSummary | None
    row_count: int | None
    """As in `EdgeList`."""


def read_graph(
    path: str | Path,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    weighted: bool = False,
    follow_arcs: bool = False,
) -> FileGraph:
    """Stream the file at `path` into a simple graph, symmetrized unless `follow_arcs` is set.

    With `weighted`, the graph has the file's weights, if any; they must be valid for shortest
    paths.
    """
    with (
        _open_edge_stream(path, options, weighted) as (file, name, edge_stream),
        ExitStack() as stack,
    ):
        blocks = _iter_valid_blocks(file, edge_stream) if weighted else edge_stream.blocks
        spill = stack.enter_context(spill_blocks(blocks))
        with file.add_error_context():
            labels, row_count, numbered_blocks = number_vertices(edge_stream, spill, options)
        if numbered_blocks is not spill:
            spill, parsed = stack.enter_context(spill_blocks(numbered_blocks)), spill
            parsed.close()
        directed = options.is_directed(edge_stream.directed)
        graph = from_blocks(
            spill, len(labels), follow_arcs and directed and edge_stream.is_asymmetric
        )
    graph = replace(graph, original_ids=edge_stream.original_ids)
    stored_ids = labels - 1 if edge_stream.first_label and edge_stream.positional else labels
    return FileGraph(graph, labels, stored_ids, directed, name, edge_stream.summary, row_count)


def read_edges(path: str | Path, options: ReadOptions = DEFAULT_READ_OPTIONS) -> EdgeList:
    """Return every edge of the file at `path`, with its loops, duplicates and weights."""
    with _open_edge_stream(path, options, True) as (file, _, edge_stream):
        edge_stream.blocks = list(edge_stream.blocks)
        with file.add_error_context():
            return build_edge_list(edge_stream, options, file.format_message)


def list_input_paths(path: str | Path, format: str | None = None) -> list[Path]:
    """Return `path` and the sibling files that the reader of `format` or its suffix opens."""
    entry = FORMATS.get(format or "") or FORMATS[get_suffix_format(get_format_suffix(path))]
    suffixes = entry.suffixes + entry.auxiliary_suffixes if entry.auxiliary_suffixes else ()
    siblings = (Path(replace_format_suffix(path, suffix)) for suffix in suffixes)
    return list(dict.fromkeys([Path(path), *siblings]))


@contextmanager
def _open_edge_stream(
    path: str | Path, options: ReadOptions, weighted: bool
) -> Iterator[tuple[InputFile, str, EdgeStream]]:
    if options.format not in (None, *FORMATS):
        raise InputError(f"format must be one of {', '.join(FORMATS)}, not {options.format!r}")
    with open_input(path, options.member, MEMBER_SUFFIXES) as file:
        if not FORMATS[options.format or get_suffix_format(file.suffix)].binary:
            file.decode_text()
        name = options.format or detect_format(file)
        if options.columns and not FORMATS[name].tabular:
            raise file.make_error(
                f"{name} has no columns to choose; omit --columns, or give --format edgelist"
            )
        edge_stream = FORMATS[name].read(file, options, weighted)
        if options.bipartite and not edge_stream.is_bipartite:
            raise file.make_error(f"{name} has one set of vertices; omit --bipartite")
        edge_stream.summary = replace(edge_stream.summary or ReadSummary(name), format=name)
        yield file, name, edge_stream


def _iter_valid_blocks(file: InputFile, edge_stream: EdgeStream) -> Iterator[EdgeBlock]:
    """Yield the blocks of `edge_stream`, and raise `InputError` at the first invalid weight."""
    for block in edge_stream.blocks:
        if block.weights is not None and find_invalid_weights(block.weights).any():
            if edge_stream.weighted:
                break
            block = block._replace(weights=None)
        if len(block.sources):
            yield block
    if error := edge_stream.format_first_error(edge_stream.invalid_weights, file.format_message):
        raise InputError(error)


def write_edges(edges: EdgeList, path: str | Path) -> None:
    """Write `edges` in the format that `path` names. Raise `InputError` if data would be lost."""
    writers = {s: entry.write for entry in FORMATS.values() if entry.write for s in entry.suffixes}
    with open_output(path) as sink:
        if (suffix := get_format_suffix(path)) not in writers:
            endings, compressions = ", ".join(writers), ", ".join(COMPRESSION_SUFFIXES)
            raise InputError(
                f"the name must end in one of {endings}, and then may add {compressions}"
            )
        if edges.unparsed_weight_error:
            raise InputError(f"a weight would be lost ({edges.unparsed_weight_error})")
        writers[suffix](edges, sink, suffix)


def write_csv(path: str | Path, columns: dict[str, np.ndarray]) -> None:
    """Write `columns` under their names. None or a masked entry becomes an empty cell."""
    with open_output(path) as sink:
        sink.write(f"{','.join(columns)}\n".encode())
        write_table(sink, ",", list(columns.values()))
