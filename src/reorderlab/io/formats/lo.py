"""GraphBrew's stored mappings: line i has the original id of the vertex that gets id i."""

from pathlib import Path

import numpy as np

from reorderlab.errors import InputError
from reorderlab.io.text.chunks import Chunk, parse_chunks
from reorderlab.io.text.number_parsing import parse_integer
from reorderlab.io.text.rows import Rows, quote_token
from reorderlab.io.text.scanner import classify_bytes
from reorderlab.io.text.streams import InputFile, open_input, open_output
from reorderlab.io.text.writer import write_table


def read_lo(path: str | Path, stored_ids: np.ndarray) -> np.ndarray:
    """Return the index in `stored_ids` of each line's id or name. Each must occur exactly once."""
    named = stored_ids.dtype.kind != "i"
    sorted_ids = np.array([str(id_).strip() for id_ in stored_ids], object) if named else stored_ids
    order = np.argsort(sorted_ids, kind="stable")
    sorted_ids = sorted_ids[order]
    are_positions = not named and np.array_equal(sorted_ids, np.arange(len(sorted_ids)))

    def parse_chunk(chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        ids, lines = _parse_names(chunk) if named else _parse_integer_ids(file, chunk)
        indices = ids if are_positions else np.searchsorted(sorted_ids, ids)
        absent = (
            sorted_ids.take(indices, mode="clip") != ids
            if len(sorted_ids)
            else np.ones(len(ids), bool)
        )
        if absent.any():
            cause = f"{quote_token(str(ids[absent][0]).encode())} is not a vertex"
            raise file.make_error(cause, lines[absent][0])
        return order[indices], lines

    with open_input(path, member_suffixes=(".lo", ".txt")) as file:
        file.decode_text()
        if (sorted_ids[1:] == sorted_ids[:-1]).any():
            raise file.make_error("cannot tell the graph's vertices apart by their names as text")
        parts = [np.empty((2, 0), int)]
        for part in parse_chunks(file, parse_chunk):
            parts.append(np.stack(part))
            if sum(kept.shape[1] for kept in parts) > len(stored_ids):
                break
    listed, lines = np.concatenate(parts, axis=1)
    if np.bincount(listed).max(initial=0) > 1:
        repeats = np.ones(len(listed), bool)
        repeats[np.unique(listed, return_index=True)[1]] = False
        index = repeats.argmax()
        raise file.make_error(f"{str(stored_ids[listed[index]])!r} is listed twice", lines[index])
    if len(listed) != len(stored_ids):
        raise file.make_error(f"lists {len(listed)} vertices, but the graph has {len(stored_ids)}")
    return listed.astype(np.int32)


def _parse_integer_ids(file: InputFile, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
    rows = Rows.from_chunk(file, chunk, classify_bytes(terminators=b" \t\r#"), [0, 1])
    if (extra := rows.is_filled(1)).any():
        raise rows.make_error(np.argmax(extra), "a mapping has one id on each line")
    for row, token in rows.iter_text_ids(0):
        if (value := parse_integer(token)) is None or not -(2**63) <= value < 2**63:
            raise rows.make_error(row, f"{quote_token(token)} is not a vertex")
        rows.fields[0, row] = value
    offsets = np.arange(len(rows)) if rows.offsets is None else rows.offsets
    return rows.fields[0], rows.first_line + offsets


def _parse_names(chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
    names = np.array([line.strip() for line in chunk.text.decode().split("\n")], object)
    filled = np.flatnonzero(names)
    return names[filled], chunk.first_line + filled


def write_lo(ids: np.ndarray, path: str | Path) -> None:
    """Write one of `ids`, an integer or a name, on each line."""
    with open_output(path) as sink:
        if ids.dtype.kind in "iu":
            return write_table(sink, " ", [ids])
        names = [str(name) for name in ids.tolist()]
        if any("\n" in name or not name.strip() for name in names):
            raise InputError("cannot hold a vertex whose name is blank or has several lines")
        sink.write("".join(f"{name}\n" for name in names).encode())
