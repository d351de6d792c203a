"""The simple graph, in compressed sparse rows, that orderings and kernels work on."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

MAX_VERTICES = 2**31 - 2


def select_index_dtype(max_value: int) -> type[np.int32] | type[np.int64]:
    """Return the narrowest index type for `max_value`: narrow arrays stay in cache longer."""
    return np.int32 if max_value < 2**31 else np.int64


class Rows(NamedTuple):
    """The CSR arrays of one direction of a graph's arcs, in the form that a template takes."""

    offsets: np.ndarray
    neighbors: np.ndarray


@dataclass(frozen=True, eq=False)
class Graph:
    """Compressed sparse rows, without self-loops or duplicates. An undirected edge is two arcs.

    Compiled code does not validate these arrays, so build a graph from outside data with
    `from_edges`.
    """

    offsets: np.ndarray
    """Row v is `neighbors[offsets[v]:offsets[v + 1]]`. Its dtype is `select_index_dtype(arcs)`."""
    neighbors: np.ndarray
    """int32."""
    weights: np.ndarray | None = None
    """One for each arc, and symmetric if undirected: uint8, int32, int64 or float64."""
    original_ids: np.ndarray | None = None
    """int32: each vertex's id before any renumbering. None if it was never renumbered."""
    rows_sorted: bool = True
    """False only for the output of `sweep`, for a kernel with `needs_sorted_rows=False`."""
    incoming: Rows | None = None
    """None if undirected. Row v lists the tails of the arcs into v."""

    @property
    def directed(self) -> bool:
        return self.incoming is not None

    @property
    def out_rows(self) -> Rows:
        return Rows(self.offsets, self.neighbors)

    @property
    def in_rows(self) -> Rows:
        return self.incoming or self.out_rows

    @property
    def vertices(self) -> int:
        return len(self.offsets) - 1

    @property
    def arcs(self) -> int:
        return len(self.neighbors)

    @property
    def edges(self) -> int:
        return self.arcs if self.directed else self.arcs // 2

    @cached_property
    def max_weight(self) -> float:
        return 1 if self.weights is None else self.weights.max(initial=0).item()

    def degrees(self) -> np.ndarray:
        """Return each vertex's out-degree."""
        return np.diff(self.offsets)

    def get_original_ids(self) -> np.ndarray:
        """Return `original_ids`, or the identity if the graph was never renumbered."""
        if self.original_ids is None:
            return np.arange(self.vertices, dtype=np.int32)
        return self.original_ids

    def get_original_id(self, vertex: int) -> int:
        return vertex if self.original_ids is None else int(self.original_ids[vertex])

    def find_current_id(self, original_id: int) -> int:
        """Return the vertex that has `original_id`, by a linear search."""
        if self.original_ids is None:
            return original_id
        return int(np.argmax(self.original_ids == original_id))

    def compute_content_hash(self) -> str:
        """Return the SHA-256 of `offsets` and `neighbors`, independent of the offsets' dtype."""
        digest = hashlib.sha256(self.offsets.astype("<i8").data)
        digest.update(self.neighbors.astype("<i4", copy=False).data)
        return digest.hexdigest()


def cache_per_graph[T](function: Callable[[Graph], T]) -> Callable[[Graph], T]:
    """Memoise `function` for the lifetime of each graph. It must not return its argument."""
    results: WeakKeyDictionary[Graph, T] = WeakKeyDictionary()

    @wraps(function)
    def get_result(graph: Graph) -> T:
        if graph not in results:
            results[graph] = function(graph)
        return results[graph]

    return get_result
