"""GML, Pajek and GraphML, through the libraries of the optional extra `formats`.

igraph reads GML and Pajek: NetworkX rejects GML with repeated edges or labels, and Pajek without
vertex lines. NetworkX reads GraphML: igraph rejects an attribute that has two types.
"""

import html
import io
import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import igraph
lazy import networkx as nx

from reorderlab.graph.build import EdgeBlock
from reorderlab.io.edge_stream import EdgeStream, validate_header_sizes
from reorderlab.io.numbering import parse_labels
from reorderlab.io.options import ReadOptions
from reorderlab.io.read_summary import ReadSummary
from reorderlab.io.tables.columns import find_weight_name
from reorderlab.io.tables.frames import parse_weights
from reorderlab.io.text.streams import InputFile

_PAJEK_VERTICES = re.compile(rb"(?im)^\*vertices[ \t]+(\d{1,30})")
_PAJEK_SECTION = re.compile(rb"(?im)^\*(arcs|edges)")
_PAJEK_EMPTY_SECTION = re.compile(rb"(?im)^\*(arcs|edges).*+(?=(\s|%.*)*+(\*|\Z))")


def read_gml(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    """Read GML. Vertices are called by their `label` or `name` if all are distinct, else `id`."""
    content = file.stream.read()
    with _translate_errors(file, "GML"):
        graph = _load_with_igraph(content, "gml")
        # igraph leaves numeric character references undecoded.
        choices = (_list_vertex_texts(graph, key) for key in ("label", "name", "id"))
        return _convert_igraph(graph, content, *([*map(html.unescape, c)] for c in choices))


def read_pajek(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    """Read Pajek. Vertices are called by their names if all are distinct, else from 1."""
    # igraph takes the direction from the last section even if that is empty, and stops reading
    # at a blank line. Both become comments, which keeps the line numbers.
    content = _PAJEK_EMPTY_SECTION.sub(rb"%\g<0>", file.stream.read())
    content = re.sub(rb"(?m)^[ \t\r]*\n", b"%\n", content)
    if declaration := _PAJEK_VERTICES.search(content):
        validate_header_sizes(file, int(declaration[1]), 0)
    sections = {name.lower() for name in _PAJEK_SECTION.findall(content)}
    if len(sections) > 1 and options.directed is not False:
        raise file.make_error("it has both *Arcs and *Edges; give --undirected")
    with _translate_errors(file, "Pajek"):
        graph = _load_with_igraph(content, "pajek")
        return _convert_igraph(graph, content, _list_vertex_texts(graph, "name"))


def read_graphml(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    """Read GraphML. Vertices are called by their `id`, or by `name` if igraph wrote them."""
    content = file.stream.read()
    # NetworkX ignores all graphs but the first, except those nested by yEd.
    if len(re.findall(rb"<graph[\s>]", content)) > 1 + content.count(b'foldertype="group"'):
        raise file.make_error("it holds several graphs; save each in its own file")
    with _translate_errors(file, "GraphML"):
        graph = nx.read_graphml(io.BytesIO(content), force_multigraph=True)
    index_by_node = {node: index for index, node in enumerate(graph)}
    names = [str(name) for _, name in graph.nodes(data="name", default="")]
    has_generated_ids = all(node == f"n{index}" for node, index in index_by_node.items())
    has_names = has_generated_ids and len({*names} - {""}) == len(names)
    defaults = graph.graph.get("edge_default", {})
    edges = list(graph.edges(data=True))
    weight_name = find_weight_name({name: None for *_, data in edges for name in data} | defaults)
    return _build_edge_stream(
        names if has_names else list(index_by_node),
        [(index_by_node[source], index_by_node[target]) for source, target, _ in edges],
        graph.is_directed(),
        weight_name,
        [data.get(weight_name, defaults.get(weight_name, 1)) for *_, data in edges],
    )


@contextmanager
def _translate_errors(file: InputFile, format_name: str) -> Iterator[None]:
    """Convert a library's exceptions to `InputError`, and hide its warnings about attributes."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ImportError as error:
        remedy = "install them with: pip install igraph networkx"
        raise file.make_error(f"{format_name} needs igraph and NetworkX; {remedy}") from error
    except UnicodeDecodeError as error:
        raise file.make_error("a label is not UTF-8; save the file as UTF-8") from error
    except MemoryError:
        raise
    except Exception as error:
        cause = re.sub(r"^Error at \S+ | -- .*", "", " ".join(str(error).split()))
        remedy = "if it is an edge list, give --format edgelist"
        raise file.make_error(f"not valid {format_name} ({cause}); {remedy}") from error


def _load_with_igraph(content: bytes, format_name: str) -> Any:
    # igraph reads only from a file descriptor, and the input may be compressed or in an archive.
    with tempfile.TemporaryFile() as copy:
        copy.write(content)
        copy.seek(0)
        return igraph.Graph.Read(copy, format_name)


def _list_vertex_texts(graph: Any, attribute: str) -> list[str]:
    """Return each vertex's `attribute` as text, empty if it is missing."""
    values = graph.vs[attribute] if attribute in graph.vertex_attributes() else []
    # igraph stores every number as a float, and a missing one as NaN.
    return [v if isinstance(v, str) else "" if np.isnan(v) else f"{v:.17g}" for v in values]


def _convert_igraph(graph: Any, content: bytes, *label_choices: list[str]) -> EdgeStream:
    """Convert `graph`, labelled by the first of `label_choices` that identifies every vertex."""
    positions = [str(position) for position in range(1, graph.vcount() + 1)]
    labels = next((c for c in label_choices if len({*c} - {""}) == graph.vcount()), positions)
    weight_name = find_weight_name(graph.edge_attributes())
    weights = np.array(graph.es[weight_name] if weight_name else [])
    if weights.dtype.kind == "f":
        if not re.search(rb"(?i)\s[-+]?nan\s", content):
            weights[np.isnan(weights)] = 1
        if ((weights == np.trunc(weights)) & (abs(weights) < 2**53)).all():
            weights = weights.astype(np.int64)
    edges = graph.get_edgelist()
    return _build_edge_stream(labels, edges, graph.is_directed(), weight_name, weights.tolist())


def _build_edge_stream(
    labels: list[str],
    edges: Sequence[tuple[int, int]],
    directed: bool,
    weight_name: str | None,
    weights: Sequence[Any],
) -> EdgeStream:
    """Return the stream of `edges`, which are pairs of indices in `labels`."""
    edge_stream = EdgeStream(
        labels=parse_labels(labels), positional=False, is_asymmetric=directed, directed=directed
    )
    edge_stream.summary = ReadSummary("", weight_column=weight_name)
    sources, targets = np.array(edges, np.int32).reshape(-1, 2).T.copy()
    numbers = parse_weights(np.array(weights, object), edge_stream) if weight_name else None
    edge_stream.blocks = [edge_stream.validate_weights(EdgeBlock(sources, targets, numbers))]
    return edge_stream
