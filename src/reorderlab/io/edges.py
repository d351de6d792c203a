"""The caller's edges, unmodified: what a reordered file or array must preserve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.build import from_edges
from reorderlab.graph.csr import Graph
from reorderlab.io.read_summary import ReadSummary
lazy from reorderlab.graph.mapping import Mapping


@dataclass(frozen=True, eq=False)
class EdgeList:
    """Edges with their directions, weights, loops and duplicates, and every vertex."""

    sources: np.ndarray
    """Indices into `labels`, like `targets`."""
    targets: np.ndarray
    labels: np.ndarray
    """The caller's id of each vertex: integers, or objects for names."""
    weights: np.ndarray | None = None
    """As given, so they may be negative or NaN."""
    is_asymmetric: bool = True
    """False if each entry stands for both directions."""
    directed: bool = False
    """Whether the graph is directed, as the input declared or the caller chose."""
    first_id: int = 0
    """1 if the labels are only the positions of a format that counts from 1."""
    original_ids: np.ndarray | None = None
    """As in `Graph`."""
    invalid_weight_error: str | None = None
    """The error message for the first weight that shortest paths cannot use."""
    unparsed_weight_error: str | None = None
    """The error message for the first weight that `weights` cannot represent."""
    is_hidden: np.ndarray | None = None
    """A mask of the edges that the weighted graph omits: those with NetworkX's weight None."""
    summary: ReadSummary | None = None
    """How the file or frame was read."""
    row_count: int | None = None
    """If bipartite, the number of source vertices. They come first, and labels may recur after."""

    @property
    def matrix_shape(self) -> tuple[int, int]:
        """The shape of the adjacency matrix, or if bipartite of the biadjacency matrix."""
        if self.row_count is None:
            return self.vertices, self.vertices
        return self.row_count, self.vertices - self.row_count

    @property
    def vertices(self) -> int:
        return len(self.labels)

    @property
    def stored_ids(self) -> np.ndarray:
        """Each vertex's id in `.lo` files: its label, counted from 0 if it is a position."""
        return self.labels - 1 if self.first_id else self.labels

    def to_graph(self, weighted: bool = False, follow_arcs: bool = False) -> Graph:
        """Return the simple graph: weighted only if `weighted`, directed only if `follow_arcs`."""
        if weighted and self.invalid_weight_error:
            raise InputError(self.invalid_weight_error)
        sources, targets, weights = self.sources, self.targets, self.weights if weighted else None
        if weights is not None and self.is_hidden is not None:
            sources, targets, weights = (c[~self.is_hidden] for c in (sources, targets, weights))
        directed = follow_arcs and self.directed and self.is_asymmetric
        graph = from_edges(sources, targets, self.vertices, weights, directed)
        return replace(graph, original_ids=self.original_ids)

    def renumber(self, mapping: Mapping) -> EdgeList:
        """Return the edges in the same order, with the new ids of `mapping` as labels.

        In a bipartite graph, `mapping` must keep rows before columns. Each side counts from 0.
        """
        new_of_old, old_of_new = mapping.new_of_old, mapping.old_of_new
        if len(new_of_old) != self.vertices:
            raise InputError(
                f"the mapping has {len(new_of_old)} vertices, but the graph has {self.vertices}"
            )
        labels = np.arange(self.vertices)
        labels[self.row_count :] -= self.row_count or 0
        return replace(
            self,
            sources=new_of_old[self.sources],
            targets=new_of_old[self.targets],
            labels=labels,
            first_id=0,
            original_ids=old_of_new if self.original_ids is None else self.original_ids[old_of_new],
        )

    def to_asymmetric(self) -> EdgeList:
        """Return the same graph with one entry for each direction of an undirected edge."""
        if self.is_asymmetric:
            return self
        is_non_loop, weights = self.sources != self.targets, self.weights
        return replace(
            self,
            sources=np.concatenate([self.sources, self.targets[is_non_loop]]),
            targets=np.concatenate([self.targets, self.sources[is_non_loop]]),
            weights=None if weights is None else np.concatenate([weights, weights[is_non_loop]]),
            is_asymmetric=True,
        )


class EdgeListAdapter:
    """The adapter for an edge list. `renumber` returns the caller's object with new ids."""

    def __init__(self, edges: EdgeList, renumber: Callable[[Mapping], Any]) -> None:
        self.edges, self.renumber, self.to_graph = edges, renumber, edges.to_graph
        self.labels, self.stored_ids = edges.labels, edges.stored_ids
        self.directed, self.original_ids = edges.directed, edges.original_ids
        self.row_count = edges.row_count
