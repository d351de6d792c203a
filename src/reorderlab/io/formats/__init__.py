"""Graph files. Each format's module produces an `EdgeStream`; `files.py` builds the graph."""

from reorderlab.io.formats.files import (
    FileGraph,
    list_input_paths,
    read_edges,
    read_graph,
    write_csv,
    write_edges,
)
from reorderlab.io.options import ID_RULES, ReadOptions

__all__ = [
    "ID_RULES",
    "FileGraph",
    "ReadOptions",
    "list_input_paths",
    "read_edges",
    "read_graph",
    "write_csv",
    "write_edges",
]
