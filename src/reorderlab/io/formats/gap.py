"""GAP's serialised graphs, `.sg` and with weights `.wsg`.

Little-endian and unpadded: a byte for `directed`, int64 arcs, int64 vertices, int64 offsets, and
for each arc an int32 neighbour (and weight). A directed graph repeats the last two for its incoming
arcs. GraphBrew then needs an int32 original id for each vertex, which GAP ignores.
"""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.build import BLOCK_EDGES, EdgeBlock
from reorderlab.graph.csr import Graph
from reorderlab.io.edge_stream import EdgeStream, validate_header_sizes
from reorderlab.io.edges import EdgeList
from reorderlab.io.options import ReadOptions
from reorderlab.io.text.streams import InputFile, get_format_suffix, open_output

HEADER = struct.Struct("<Bqq")

Adjacency = tuple[np.ndarray, np.ndarray, np.ndarray | None]


def read_sg(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    directed, arcs, vertices = HEADER.unpack(_read_array(file, "u1", HEADER.size, "header").data)
    if directed > 1:
        raise file.make_error(f"byte 0 is {directed}, but in a {file.suffix} file it is 0 or 1")
    validate_header_sizes(file, vertices, arcs)
    width = 2 if file.suffix == ".wsg" else 1
    edge_stream = EdgeStream(vertices=vertices, directed=bool(directed))

    def iter_blocks() -> Iterator[EdgeBlock]:
        for block in _read_arcs(file, vertices, arcs, width):
            yield edge_stream.validate_weights(block if weighted else block._replace(weights=None))
        if directed:
            for _ in _read_arcs(file, vertices, arcs, width):
                pass
        edge_stream.original_ids = _read_original_ids(file, vertices)

    edge_stream.blocks = iter_blocks()
    return edge_stream


def _read_array(file: InputFile, dtype: str, count: int, part: str) -> np.ndarray:
    size = count * np.dtype(dtype).itemsize
    if len(data := file.stream.read(size)) < size:
        raise file.make_error(f"truncated: it ends in its {part}, at byte {file.stream.tell()}")
    return np.frombuffer(data, dtype)


def _read_arcs(file: InputFile, vertices: int, arcs: int, width: int) -> Iterator[EdgeBlock]:
    offsets = _read_array(file, "<i8", vertices + 1, "offsets")
    if offsets[0] != 0 or offsets[-1] != arcs or (offsets[1:] < offsets[:-1]).any():
        raise file.make_error(f"the offsets do not ascend from 0 to the header's {arcs} arcs")
    for first in range(0, arcs, BLOCK_EDGES):
        last = min(first + BLOCK_EDGES, arcs)
        entries = _read_array(file, "<i4", (last - first) * width, "arcs")
        targets = entries[::width].astype(np.int32)
        if (outside := (targets < 0) | (targets >= vertices)).any():
            index = np.argmax(outside)
            raise file.make_error(
                f"arc {first + index} leads to {targets[index]}, of {vertices} vertices"
            )
        low, high = np.searchsorted(offsets, [first, last - 1], "right")
        lengths = np.diff(offsets[low - 1 : high + 1].clip(first, last))
        sources = np.repeat(np.arange(low - 1, high, dtype=np.int32), lengths)
        yield EdgeBlock(sources, targets, entries[1::2].copy() if width == 2 else None)


def _read_original_ids(file: InputFile, vertices: int) -> np.ndarray | None:
    if not file.peek_head():
        return None
    ids = _read_array(file, "<i4", vertices, "original ids")
    if file.peek_head():
        raise file.make_error(f"it is longer than its header says; is it a {file.suffix} file?")
    positions = np.arange(vertices, dtype=np.int32)
    if not np.array_equal(np.sort(ids), positions):
        raise file.make_error(f"its original ids are not a permutation of 0 to {vertices - 1}")
    return None if np.array_equal(ids, positions) else ids.astype(np.int32)


def write_sg(graph: Graph, path: str | Path) -> None:
    """Write `graph` with its original ids, and with its weights if `path` ends in `.wsg`."""
    weights = graph.weights if get_format_suffix(path) == ".wsg" else None
    with open_output(path) as sink:
        _check_weights(weights, get_format_suffix(path))
        _write_graph(sink, [(graph.offsets, graph.neighbors, weights)], graph.get_original_ids())


def _check_weights(weights: np.ndarray | None, suffix: str) -> None:
    if suffix != ".wsg":
        if weights is not None:
            raise InputError(f"{suffix} cannot hold the graph's weights; write .wsg, .mtx or .npz")
        return
    if weights is None:
        raise InputError("the graph has no weights; write a .sg file")
    if not ((weights >= -(2**31)) & (weights < 2**31) & (np.trunc(weights) == weights)).all():
        raise InputError(".wsg holds only 32-bit integer weights; write .mtx or .npz")


def write_edges_as_sg(edges: EdgeList, sink: IO[bytes], suffix: str) -> None:
    if edges.row_count is not None:
        raise InputError(f"{suffix} cannot hold a bipartite graph; write .mtx or .npz")
    _check_weights(edges.weights, suffix)
    edges = edges.to_asymmetric()
    outgoing = _build_adjacency(edges.sources, edges.targets, edges.weights, edges.vertices)
    incoming = _build_adjacency(edges.targets, edges.sources, edges.weights, edges.vertices)
    ids = np.arange(edges.vertices) if edges.original_ids is None else edges.original_ids
    if edges.directed:
        _write_graph(sink, [outgoing, incoming], ids)
    elif all(map(np.array_equal, outgoing, incoming, strict=True)):  # type: ignore[arg-type]
        _write_graph(sink, [outgoing], ids)
    else:
        _write_graph(sink, [_build_symmetric_adjacency(edges)], ids)


def _build_symmetric_adjacency(edges: EdgeList) -> Adjacency:
    """Return the adjacency of `edges` with both arcs of each, as the format requires."""
    sources, targets, weights = edges.sources, edges.targets, edges.weights
    keys, mirrored = (
        u.astype(np.int64) << 32 | v for u, v in ((sources, targets), (targets, sources))
    )
    is_unmirrored = ~np.isin(mirrored, keys, kind="sort") if weights is None else keys != mirrored
    weights = None if weights is None else np.r_[weights, weights[is_unmirrored]]
    return _build_adjacency(
        np.r_[sources, targets[is_unmirrored]],
        np.r_[targets, sources[is_unmirrored]],
        weights,
        edges.vertices,
    )


def _build_adjacency(
    rows: np.ndarray, columns: np.ndarray, weights: np.ndarray | None, vertices: int
) -> Adjacency:
    offsets = np.r_[0, np.cumsum(np.bincount(rows, minlength=vertices))]
    keys = rows.astype(np.int64) << 32 | columns
    if weights is None:
        return offsets, np.sort(keys).astype(np.int32), None
    order = np.lexsort((weights, keys))
    return offsets, columns[order], weights[order]


def _write_graph(sink: IO[bytes], directions: Sequence[Adjacency], ids: np.ndarray) -> None:
    sink.write(HEADER.pack(len(directions) - 1, len(directions[0][1]), len(ids)))
    for offsets, *columns in directions:
        sink.write(np.asarray(offsets, "<i8").data)
        for first in range(0, offsets[-1], BLOCK_EDGES):
            parts = [part[first : first + BLOCK_EDGES] for part in columns if part is not None]
            sink.write(np.column_stack(parts).astype("<i4", copy=False).data)
    sink.write(np.ascontiguousarray(ids, "<i4").data)
