"""The stored graph: a `Graph`'s arrays in a memory-mappable file, with its ids and metadata.

The file has a magic line, a JSON header line, and then the arrays, each aligned to a page.
"""

import json
import mmap
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from reorderlab.errors import InputError
from reorderlab.files import replace_atomically
from reorderlab.graph.csr import Graph, Rows

MAGIC = b"reorderlab-graph/v2\n"
PAGE_BYTES = 4096
MAX_HEADER_BYTES = 16 * PAGE_BYTES
_GRAPH_FIELDS = ("offsets", "neighbors", "weights", "original_ids")


def save_graph(
    graph: Graph, path: Path, stored_ids: np.ndarray | None = None, metadata: Any = None
) -> None:
    """Write `graph` to `path` atomically, with its `stored_ids` and JSON-compatible `metadata`."""
    assert graph.rows_sorted
    arrays: dict[str, Any] = {name: getattr(graph, name) for name in _GRAPH_FIELDS}
    if graph.incoming:
        arrays["in_offsets"], arrays["in_neighbors"] = graph.incoming
    if stored_ids is not None and stored_ids.dtype == object:
        arrays["names"] = np.frombuffer(json.dumps(stored_ids.tolist()).encode(), np.uint8)
    else:
        arrays["stored_ids"] = stored_ids
    arrays = {name: array for name, array in arrays.items() if array is not None}
    layout = {name: (a.dtype.str, len(a), zlib.crc32(a.data)) for name, a in arrays.items()}
    header = MAGIC + json.dumps({"note": metadata, "arrays": layout}).encode() + b"\n"
    with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        for section in (memoryview(header), *(array.data for array in arrays.values())):
            file.write(section)
            file.write(bytes(_round_to_page(section.nbytes) - section.nbytes))


def load_graph(path: Path) -> Graph:
    """Return the graph stored at `path`, backed by a read-only memory map."""
    arrays: dict[str, Any] = _map_arrays(path)
    fields = {name: arrays[name] for name in _GRAPH_FIELDS if name in arrays}
    if "in_offsets" in arrays:
        fields["incoming"] = Rows(arrays["in_offsets"], arrays["in_neighbors"])
    return Graph(**fields)


def load_stored_ids(path: Path) -> np.ndarray:
    """Return each vertex's id in `.lo` files, indexed by original id."""
    arrays = _map_arrays(path)
    if "names" in arrays:
        return np.array(json.loads(arrays["names"].tobytes()), object)
    return arrays["stored_ids"]


def read_metadata(path: Path) -> dict[str, Any]:
    """Return the metadata stored at `path`, or {} if it is unreadable. Arrays are not verified."""
    try:
        return _read_header(path)[0]["note"] or {}
    except FileNotFoundError, ValueError, KeyError:
        return {}


def _round_to_page(byte_count: int) -> int:
    return -(-byte_count // PAGE_BYTES) * PAGE_BYTES


def _read_header(path: Path) -> tuple[dict[str, Any], int]:
    """Return the JSON header and the byte offset of the first array."""
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError("not a stored graph")
        return json.loads(file.readline(MAX_HEADER_BYTES)), _round_to_page(file.tell())


def _map_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return the arrays by name. Checksums are verified, as compiled code has no bounds checks."""
    arrays = {}
    try:
        header, byte_offset = _read_header(path)
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        for name, (dtype, length, checksum) in header["arrays"].items():
            arrays[name] = np.frombuffer(content, dtype, length, byte_offset)
            byte_offset += _round_to_page(arrays[name].nbytes)
            if zlib.crc32(arrays[name].data) != checksum:
                raise ValueError(f"checksum mismatch in {name}")
    except FileNotFoundError, ValueError, KeyError, TypeError:
        cause = "the stored graph is missing or damaged; a rerun rebuilds it"
        raise InputError(f"{path}: {cause}") from None
    return arrays
