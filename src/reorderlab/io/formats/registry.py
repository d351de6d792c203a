"""The formats by name, and format detection. No other module imports a format's reader."""

import re
from collections.abc import Callable
from typing import IO, NamedTuple

from reorderlab.io.edge_stream import EdgeStream
from reorderlab.io.edges import EdgeList
from reorderlab.io.formats import (
    adjlist,
    arrow,
    dense,
    dimacs,
    edgelist,
    gap,
    ldbc,
    libraries,
    metis,
    mtx,
    npz,
)
from reorderlab.io.formats.unsupported import reject_unsupported_format
from reorderlab.io.options import ReadOptions
from reorderlab.io.text.streams import InputFile


class Format(NamedTuple):
    read: Callable[[InputFile, ReadOptions, bool], EdgeStream]
    """Its last argument says whether to parse weights."""
    suffixes: tuple[str, ...]
    magic_pattern: bytes | None = None
    """A pattern for first bytes that identify the format, regardless of the suffix."""
    write: Callable[[EdgeList, IO[bytes], str], None] | None = None
    """Its last argument is the suffix. It raises `InputError` if data would be lost."""
    binary: bool = False
    """Whether the reader takes the bytes without conversion to UTF-8."""
    tabular: bool = False
    auxiliary_suffixes: tuple[str, ...] = ()
    """Of files that accompany the one with the edges."""
    is_archive_member: bool = True
    """Whether its suffixes identify the graph in an archive."""


FORMATS = {
    "edgelist": Format(
        edgelist.read_edge_list,
        (".el", ".wel", ".txt", ".tsv", ".csv", ".edges", ".edgelist"),
        write=edgelist.write_edge_list,
        tabular=True,
    ),
    "mtx": Format(mtx.read_mtx, (".mtx",), rb"(?i)\s*%+\s*MatrixMarket", mtx.write_mtx),
    "dimacs": Format(
        dimacs.read_dimacs, (".gr", ".col"), rb"(c.*\n|\r?\n)*p [a-z]{2,5} +\d+ +\d+\s+[acen\d]"
    ),
    "metis": Format(metis.read_metis, (".graph", ".mgraph", ".metis")),
    "adjlist": Format(adjlist.read_adjacency_list, (".adjlist",)),
    "ldbc": Format(
        ldbc.read_ldbc, (".e", ".v"), tabular=True, auxiliary_suffixes=(".v", ".properties")
    ),
    "sg": Format(gap.read_sg, (".sg", ".wsg"), write=gap.write_edges_as_sg, binary=True),
    "npz": Format(npz.read_npz, (".npz",), write=npz.write_npz, binary=True),
    "parquet": Format(
        arrow.read_parquet, (".parquet", ".pq"), rb"PAR1\x15", binary=True, tabular=True
    ),
    "arrow": Format(
        arrow.read_arrow, (".arrow", ".feather"), rb"ARROW1\0", binary=True, tabular=True
    ),
    # An archive's .npy files are more often vertex features than edges.
    "npy": Format(
        dense.read_npy,
        (".npy",),
        dense.NPY_MAGIC,
        binary=True,
        tabular=True,
        is_archive_member=False,
    ),
    "edge_index": Format(dense.read_edge_index, (), binary=True),
    "matrix": Format(dense.read_matrix, (), binary=True),
    "gml": Format(libraries.read_gml, (".gml",), rb"((#|Creator|Version).*\n|\s)*+graph\s*\[\s"),
    "graphml": Format(libraries.read_graphml, (".graphml",), rb"(?s)\s*(<[?!].*?)?<graphml\b"),
    "pajek": Format(
        libraries.read_pajek, (".net", ".pajek"), rb"(?i)(%.*\n|\s)*+\*(network|vertices)\b"
    ),
}
MEMBER_SUFFIXES = frozenset(
    suffix
    for entry in FORMATS.values()
    for suffix in entry.suffixes
    if entry.is_archive_member and suffix not in entry.auxiliary_suffixes
)
"""The suffixes by which the graph is found in an archive."""


def get_suffix_format(suffix: str) -> str:
    """Return the name of the format that has `suffix`; `edgelist` if none has."""
    return next((name for name, entry in FORMATS.items() if suffix in entry.suffixes), "edgelist")


def detect_format(file: InputFile) -> str:
    """Return the name of the format of `file`, from its first bytes or else its suffix."""
    suffix_format = get_suffix_format(file.suffix)
    if FORMATS[suffix_format].binary:
        return suffix_format
    head = file.peek_head()
    for name, entry in FORMATS.items():
        if entry.magic_pattern and re.match(entry.magic_pattern, head):
            return name
    reject_unsupported_format(file)
    if re.match(rb"(?i)\s*<(!doctype|html|\?xml)", head):
        raise file.make_error("this is a web page or XML, not a graph in a known format", 1)
    if b"\0" in head:
        raise file.make_error(
            "not a graph in a known format; save text as UTF-8, or give a binary --format"
        )
    return suffix_format
