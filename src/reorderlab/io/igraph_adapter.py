"""The adapter for igraph graphs, which works without importing igraph."""

from functools import partial
from typing import Any

import numpy as np

from reorderlab.graph.mapping import Mapping
from reorderlab.io.edges import EdgeList, EdgeListAdapter
from reorderlab.io.options import ReadOptions
from reorderlab.io.tables.objects import attach_weights


def adapt_igraph(graph: Any, options: ReadOptions) -> EdgeListAdapter:
    """Return the adapter for a copy of `graph`. Its labels are unique `name`s, or its indices."""
    graph = graph.copy()
    labels = np.arange(graph.vcount())
    if "name" in graph.vertex_attributes():
        names = graph.vs["name"]
        if None not in names and len(set(names)) == len(names):
            labels = np.fromiter(names, object, len(names))
    sources, targets = np.array(graph.get_edgelist(), np.int32).reshape(-1, 2).T
    edges = EdgeList(
        sources,
        targets,
        labels,
        is_asymmetric=graph.is_directed(),
        directed=options.is_directed(graph.is_directed()),
    )
    if graph.is_weighted():
        edges = attach_weights(edges, np.fromiter(graph.es["weight"], object, graph.ecount()))
    return EdgeListAdapter(edges, partial(_build_igraph, edges, graph))


def _build_igraph(edges: EdgeList, graph: Any, mapping: Mapping) -> Any:
    """Return a copy of `graph` with the new ids of `mapping`, and its edges in the same order."""
    renumbered = edges.renumber(mapping)
    vertices = graph.vs.select(mapping.old_of_new.tolist())
    return type(graph)(
        n=graph.vcount(),
        edges=list(zip(renumbered.sources.tolist(), renumbered.targets.tolist(), strict=True)),
        directed=graph.is_directed(),
        graph_attrs={name: graph[name] for name in graph.attributes()},
        vertex_attrs={name: vertices[name] for name in graph.vertex_attributes()},
        edge_attrs={name: graph.es[name] for name in graph.edge_attributes()},
    )
