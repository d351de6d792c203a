"""Parquet and Arrow IPC (Feather) files, which are loaded into memory and read as data frames."""

from collections.abc import Callable
from typing import Any

lazy import pyarrow as pa
lazy from pyarrow import feather, parquet

from reorderlab.io.edge_stream import EdgeStream
from reorderlab.io.options import ReadOptions
from reorderlab.io.tables.frames import choose_frame_columns, convert_to_frame, read_frame
from reorderlab.io.text.streams import InputFile


def read_parquet(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    return _read_table(file, options, lambda content: parquet.ParquetFile(content).read())


def read_arrow(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    return _read_table(file, options, feather.read_table)


def _read_table(file: InputFile, options: ReadOptions, load: Callable[[Any], Any]) -> EdgeStream:
    try:
        table = load(pa.BufferReader(file.stream.read()))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise file.make_error(f"truncated or damaged ({' '.join(str(error).split())})") from None
    with file.add_error_context():
        frame = convert_to_frame(table)
        return read_frame(frame, choose_frame_columns(frame, options), options)
