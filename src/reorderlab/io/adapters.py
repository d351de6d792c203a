"""One interface to every kind of graph object that the API accepts."""

import sys
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.build import symmetrize_graph
from reorderlab.graph.csr import Graph
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph
from reorderlab.io.edges import EdgeList, EdgeListAdapter
from reorderlab.io.igraph_adapter import adapt_igraph
from reorderlab.io.networkx_adapter import adapt_networkx
from reorderlab.io.options import ReadOptions
from reorderlab.io.sparse import (
    COMPRESSED_FORMATS,
    BipartiteMatrixAdapter,
    SparseMatrixAdapter,
    adapt_matrix,
)
from reorderlab.io.tables.objects import adapt_table

type GraphAdapter = (
    EdgeListAdapter | NativeGraphAdapter | SparseMatrixAdapter | BipartiteMatrixAdapter
)
"""Each has the attributes `edges`, `labels`, `stored_ids`, `original_ids`, `row_count` and
`directed`, as `EdgeList` defines them, and two methods. `to_graph(weighted, follow_arcs)` returns
the simple graph, and `renumber(mapping)` a renumbered copy of the caller's object."""


def create_adapter(data: Any, options: ReadOptions) -> GraphAdapter:
    """Return the adapter for the in-memory graph `data`.

    The adapter copies what it needs from `data`, unless `is_used_in_place(data)`.
    """
    is_frame = hasattr(data, "columns") and hasattr(data, "__arrow_c_stream__")
    if is_frame or isinstance(data, np.ndarray | tuple | list):
        return adapt_table(data, options)
    input_kind = f"a {type(data).__name__}"
    if is_sparse(data):
        reject_table_options(replace(options, bipartite=None), input_kind)
        return adapt_matrix(data, options)
    reject_table_options(options, input_kind)
    if isinstance(data, Graph):
        return NativeGraphAdapter(data, options)
    if _is_instance(data, "networkx", "Graph"):
        return adapt_networkx(data, options)
    if _is_instance(data, "igraph", "Graph"):
        return adapt_igraph(data, options)
    raise InputError(
        f"{input_kind} is not a graph; give a path, a SciPy sparse matrix, "
        "an array or data frame of edges, or a NetworkX or igraph graph"
    )


def reject_table_options(options: ReadOptions, input_kind: str) -> None:
    """Raise `InputError` if `options` sets an option that only files and tables have."""
    for name in ("columns", "header", "format", "vertices"):
        if getattr(options, name) is not None:
            raise InputError(f"{name} is for files and tables of edges, not for {input_kind}")
    if options.bipartite:
        raise InputError(f"bipartite is for files, tables and matrices, not for {input_kind}")
    if options.ids == "one_based":
        raise InputError(f"ids='one_based' is for files and tables of edges, not for {input_kind}")


def is_used_in_place(data: Any) -> bool:
    """Return True if kernels run directly on the arrays of `data`."""
    return isinstance(data, Graph) or (is_sparse(data) and data.format in COMPRESSED_FORMATS)


def is_sparse(data: Any) -> bool:
    """Return True if `data` is a SciPy sparse array or matrix."""
    return any(_is_instance(data, "scipy.sparse", name) for name in ("sparray", "spmatrix"))


def _is_instance(data: Any, module_name: str, class_name: str) -> bool:
    """Test the class of `data` without an import: a module that is not loaded has no instances."""
    return isinstance(data, getattr(sys.modules.get(module_name), class_name, ()))


def strip_graph(graph: Graph, weighted: bool, follow_arcs: bool) -> Graph:
    """Return `graph` without weights unless `weighted`, and symmetrized unless `follow_arcs`."""
    graph = graph if weighted else replace(graph, weights=None)
    return graph if follow_arcs else symmetrize_graph(graph)


class NativeGraphAdapter:
    """The adapter for a `Graph`, as from the generators. Its labels are its original ids."""

    row_count = None

    def __init__(self, graph: Graph, options: ReadOptions) -> None:
        self._graph, self.original_ids = graph, graph.original_ids
        self.labels = self.stored_ids = np.arange(graph.vertices)
        self.directed = options.is_directed(graph.directed)

    @cached_property
    def edges(self) -> EdgeList:
        graph = self._graph
        sources = np.repeat(self.labels.astype(np.int32), np.diff(graph.offsets))
        edges = EdgeList(sources, graph.neighbors, self.labels, graph.weights)
        return replace(edges, directed=self.directed, original_ids=self.original_ids)

    def to_graph(self, weighted: bool, follow_arcs: bool) -> Graph:
        return strip_graph(self._graph, weighted, follow_arcs and self.directed)

    def renumber(self, mapping: Mapping) -> Graph:
        return relocate_graph(self._graph, mapping)
