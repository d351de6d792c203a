"""The adapter for NetworkX graphs, which works without importing NetworkX."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from reorderlab.graph.mapping import Mapping
from reorderlab.io.edges import EdgeList, EdgeListAdapter
from reorderlab.io.options import ReadOptions
from reorderlab.io.tables.objects import attach_weights


@dataclass(frozen=True)
class _Attributes:
    """Shallow copies of a graph's attribute dictionaries, as `networkx.Graph.copy` makes them."""

    graph_class: type
    graph: dict[Any, Any]
    nodes: list[dict[Any, Any]]
    edges: list[dict[Any, Any]]
    edge_keys: list[Any] | None
    """None unless it is a multigraph."""


def adapt_networkx(graph: Any, options: ReadOptions) -> EdgeListAdapter:
    """Return the adapter for a snapshot of `graph`."""
    attributes = _Attributes(
        graph_class=type(graph),
        graph=dict(graph.graph),
        nodes=[dict(data) for _, data in graph.nodes(data=True)],
        edges=[dict(data) for _, _, data in graph.edges(data=True)],
        edge_keys=[key for _, _, key in graph.edges(keys=True)] if graph.is_multigraph() else None,
    )
    positions = {node: index for index, node in enumerate(graph)}
    pairs = np.array([(positions[u], positions[v]) for u, v in graph.edges()], np.int32)
    sources, targets = pairs.reshape(-1, 2).T
    edges = EdgeList(
        sources,
        targets,
        labels=np.fromiter(graph, object, len(graph)),
        is_asymmetric=graph.is_directed(),
        directed=options.is_directed(graph.is_directed()),
    )
    if any("weight" in data for data in attributes.edges):
        edges = _attach_weight_attribute(
            edges, [data.get("weight", 1) for data in attributes.edges]
        )
    return EdgeListAdapter(edges, partial(_build_networkx_graph, edges, attributes))


def _attach_weight_attribute(edges: EdgeList, weights: list[Any]) -> EdgeList:
    """Return `edges` with `weights`. As in NetworkX, None hides an edge from shortest paths."""
    is_hidden = np.array([weight is None for weight in weights])
    values = np.fromiter(weights, object, len(weights))
    values[is_hidden] = 1
    edges = attach_weights(edges, values)
    if not is_hidden.any():
        return edges
    error = edges.unparsed_weight_error or f"weights[{is_hidden.argmax()}] is None"
    return replace(edges, is_hidden=is_hidden, unparsed_weight_error=error)


def _build_networkx_graph(edges: EdgeList, attributes: _Attributes, mapping: Mapping) -> Any:
    """Return a graph of the caller's class, with `attributes` and the new ids of `mapping`."""
    renumbered = edges.renumber(mapping)
    columns = [renumbered.sources.tolist(), renumbered.targets.tolist()]
    if attributes.edge_keys is not None:
        columns.append(attributes.edge_keys)
    result = attributes.graph_class()
    result.graph.update(attributes.graph)
    result.add_nodes_from(enumerate(attributes.nodes[index] for index in mapping.old_of_new))
    result.add_edges_from(zip(*columns, attributes.edges, strict=True))
    return result
