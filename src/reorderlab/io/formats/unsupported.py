"""Formats that are recognized only to be rejected, since any text could pass for an edge list."""

import re
from typing import NamedTuple

from reorderlab.io.text.streams import InputFile


class UnsupportedFormat(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    magic_pattern: bytes | None
    remedy: str


def _describe_networkx_conversion(reader: str) -> str:
    return f"convert it with networkx.write_gml(networkx.{reader}, 'graph.gml', str)"


def _describe_igraph_conversion(reader: str) -> str:
    return f"convert it with igraph.Graph.{reader}.write_pajek('graph.net')"


_EXPORT = "export it as GraphML or CSV from the program that wrote it"

UNSUPPORTED_FORMATS = (
    UnsupportedFormat(
        "GEXF",
        (".gexf",),
        rb"(?s)\s*(<[?!].*?)?<gexf\b",
        _describe_networkx_conversion("read_gexf(PATH)"),
    ),
    UnsupportedFormat(
        "UCINET DL",
        (".dl",),
        rb"(?i)\s*dl[\s,]+(n|nr|nc|nm|format)\s*[= ]\s*(\d|edge|node|full)",
        _describe_igraph_conversion("Read_DL(PATH)"),
    ),
    UnsupportedFormat("LGL", (".lgl",), None, _describe_igraph_conversion("Read_Lgl(PATH)")),
    UnsupportedFormat(
        "LEDA", (), rb"(#.*\n|\s)*+LEDA\.GRAPH", _describe_networkx_conversion("read_leda(PATH)")
    ),
    UnsupportedFormat(
        "graph6", (".g6",), rb">>graph6<<", _describe_networkx_conversion("read_graph6(PATH)")
    ),
    UnsupportedFormat(
        "sparse6", (".s6",), rb">>sparse6<<", _describe_networkx_conversion("read_sparse6(PATH)")
    ),
    UnsupportedFormat(
        "Graphviz DOT",
        (".dot", ".gv"),
        rb"(?i)(//.*\n|\s)*+(strict\s+)?(di)?graph\b[^\n{,]{0,200}\s*\{(?!['\"}])",
        "convert it with Graphviz: gv2gml PATH > graph.gml",
    ),
    UnsupportedFormat(
        "JSON Lines",
        (".jsonl", ".ndjson"),
        rb'\{".*\}\s*\n\{"',
        "convert it with pandas.read_json(PATH, lines=True).to_csv('graph.csv', index=False)",
    ),
    UnsupportedFormat(
        "JSON",
        (".json", ".cyjs"),
        rb'\s*(\[\s*)?\{\s*"',
        "load it in Python, as with networkx.node_link_graph or pandas.read_json, and pass the "
        "result to reorderlab.load",
    ),
    UnsupportedFormat("GDF", (".gdf",), rb"(?i)\s*nodedef>", _EXPORT),
    UnsupportedFormat("Trivial Graph Format", (".tgf",), None, _EXPORT),
    UnsupportedFormat("Netdraw VNA", (".vna",), rb"(?i)\s*\*(node|tie) data", _EXPORT),
    UnsupportedFormat("Tulip", (".tlp",), rb"\s*\(tlp\b", _EXPORT),
    UnsupportedFormat("XGMML", (".xgmml",), None, _EXPORT),
    UnsupportedFormat("graph-tool's format", (".gt",), None, _EXPORT),
    UnsupportedFormat("R data", (".rds", ".rda", ".rdata"), None, _EXPORT),
    UnsupportedFormat(
        "a spreadsheet", (".xlsx", ".xls", ".ods"), None, "save the sheet of edges as CSV"
    ),
    UnsupportedFormat(
        "a MATLAB file",
        (),
        rb"MATLAB \d\.\d MAT-file",
        "load the matrix with scipy.io.loadmat, and save it with scipy.sparse.save_npz",
    ),
    UnsupportedFormat(
        "a Python pickle",
        (".pkl", ".pickle", ".gpickle", ".pt"),
        None,
        "if you trust it, load it in Python and pass the graph to reorderlab.load",
    ),
    UnsupportedFormat(
        "a mapping", (".lo",), None, "give the graph's file, and this one as --order 13:PATH"
    ),
)


def reject_unsupported_format(file: InputFile) -> None:
    """Raise `InputError` with a remedy if `file` is in one of UNSUPPORTED_FORMATS."""
    head = file.peek_head()
    for name, suffixes, magic_pattern, remedy in UNSUPPORTED_FORMATS:
        if file.suffix in suffixes or (magic_pattern and re.match(magic_pattern, head)):
            raise file.make_error(f"this is {name}, which no --format reads; {remedy}")
