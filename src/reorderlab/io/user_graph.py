"""The caller's graph: its edges and ids, and the simple graphs derived from them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph
from reorderlab.graph.mapping import Mapping, invert_permutation
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.io.adapters import GraphAdapter, create_adapter, reject_table_options, strip_graph
from reorderlab.io.edges import EdgeList, EdgeListAdapter
from reorderlab.io.formats import FileGraph, list_input_paths, read_edges, read_graph, write_edges
from reorderlab.io.options import DEFAULT_READ_OPTIONS, ReadOptions
from reorderlab.io.read_summary import ReadSummary
from reorderlab.io.vertex_data import VertexPermutation
from reorderlab.io.vertex_ids import BipartiteVertexIds, VertexIds

log = logging.getLogger(__name__)


class _GraphFile:
    """A graph's file, which may be read again later, after a `chdir` or in another process."""

    def __init__(self, path: Path, format_name: str | None) -> None:
        self.path, self._absolute_path = path, path.absolute()
        self.input_paths = list_input_paths(self._absolute_path, format_name)
        self._version = self._get_version()

    def _get_version(self) -> list[tuple[int, int]]:
        statuses = (path.stat() for path in self.input_paths if path.is_file())
        return [(status.st_size, status.st_mtime_ns) for status in statuses]

    def prepare_read(self) -> Path:
        """Return the path to read. Raise `InputError` if the file has changed since `__init__`."""
        if self._get_version() != self._version:
            raise InputError(f"{self.path}: was modified or removed after it was first read")
        log.info("reading %s", self.path)
        # Error messages name the file as the caller did, while that name is valid.
        return self.path if self.path.absolute() == self._absolute_path else self._absolute_path


class UserGraph:
    """What `load` returns. Each form of the graph is built on first use, and cached."""

    def __init__(
        self,
        data: Any,
        options: ReadOptions = DEFAULT_READ_OPTIONS,
        seed: int | None = None,
        input_paths: Sequence[Path] = (),
    ) -> None:
        """`data` is a path or a graph object. With a `seed`, the simple graphs are shuffled."""
        if not (seed is None or isinstance(seed, int | np.integer)):
            raise InputError(f"shuffle must be an integer seed, not {seed!r}")
        self._options, self._seed = options, seed
        self._file = (
            _GraphFile(Path(data), options.format) if isinstance(data, str | PathLike) else None
        )
        self._streamed: FileGraph | None = None
        self._simple_graphs: dict[tuple[bool, bool], Graph] = {}
        self.input_paths = list(input_paths)
        """The absolute paths of the graph's source files, which no output may replace."""
        if self._file:
            self.input_paths += self._file.input_paths
        elif isinstance(data, UserGraph):
            reject_table_options(options, "a graph that is already loaded")
            self.input_paths += data.input_paths
            directed = options.is_directed(data.directed)
            self._adapter = self._adapt_edges(replace(data.edges, directed=directed))
        elif isinstance(data, EdgeList):
            self._adapter = self._adapt_edges(data)
        else:
            self._adapter = create_adapter(data, options)
            if isinstance(data, np.memmap) and data.filename:
                self.input_paths.append(Path(data.filename))

    @cached_property
    def _adapter(self) -> GraphAdapter:
        """For a file, created on first use. `__init__` assigns it for any other input."""
        assert self._file
        return self._adapt_edges(read_edges(self._file.prepare_read(), self._options))

    def _adapt_edges(self, edges: EdgeList) -> EdgeListAdapter:
        return EdgeListAdapter(edges, partial(_renumber_edges, edges, self.input_paths))

    @property
    def _edge_list(self) -> EdgeList | None:
        """The edges, if they are in memory as a list."""
        adapter = vars(self).get("_adapter")
        return adapter.edges if isinstance(adapter, EdgeListAdapter) else None

    @property
    def path(self) -> Path | None:
        """The graph's file, as the caller named it."""
        return self._file.path if self._file else None

    @property
    def read_summary(self) -> ReadSummary | None:
        """How the file or frame was read. None for other inputs, and before a file is read."""
        source = self._edge_list or self._streamed
        return source.summary if source else None

    def materialize(self) -> Self:
        """Load all edges into memory. Otherwise a file is streamed once for each simple graph."""
        _ = self._adapter
        return self

    @property
    def edges(self) -> EdgeList:
        """Every edge as the caller gave it."""
        return self._adapter.edges

    @property
    def is_compressed(self) -> bool:
        """Whether the caller's object is a matrix or a `Graph`, as opposed to an edge list."""
        return not (self._file or self._edge_list)

    @property
    def directed(self) -> bool:
        """Whether the graph is directed, as the input declared or the caller chose."""
        return (self._streamed or self._adapter).directed

    @cached_property
    def ids(self) -> VertexIds:
        source, name = self._streamed or self._adapter, str(self.path or "the graph")
        if source.row_count is not None:
            return BipartiteVertexIds(source.labels, source.row_count, name)
        return VertexIds(source.labels, source.stored_ids, name)

    def get_simple_graph(self, weighted: bool = False, follow_arcs: bool = False) -> Graph:
        """Return the graph without loops and duplicate edges, shuffled if there is a seed.

        It has weights only if `weighted`, and is symmetrized unless `follow_arcs`.
        """
        key = weighted, follow_arcs
        if key not in self._simple_graphs:
            self._simple_graphs[key] = self._build_simple_graph(*key)
        return self._simple_graphs[key]

    def _build_simple_graph(self, weighted: bool, follow_arcs: bool) -> Graph:
        has_hidden_edges = self._edge_list is not None and self._edge_list.is_hidden is not None
        for (has_weights, has_arcs), cached in list(self._simple_graphs.items()):
            has_edges = has_weights == weighted or (has_weights and not has_hidden_edges)
            if has_edges and (has_arcs >= follow_arcs or not self.directed):
                return strip_graph(cached, weighted, follow_arcs)
        if self._file and not self._edge_list:
            streamed = read_graph(self._file.prepare_read(), self._options, weighted, follow_arcs)
            self._streamed = streamed._replace(graph=self._apply_shuffle(streamed.graph))
            return self._streamed.graph
        return self._apply_shuffle(self._adapter.to_graph(weighted, follow_arcs))

    def _apply_shuffle(self, graph: Graph) -> Graph:
        return graph if self._seed is None else shuffle_graph(graph, int(self._seed))

    def _build_mapping(self, original_ids: np.ndarray) -> Mapping:
        """Return the mapping of the caller's object that puts `original_ids[i]` at position i."""
        original_ids = self.ids.group_by_side(original_ids)
        if (object_ids := self._adapter.original_ids) is not None:
            original_ids = invert_permutation(object_ids)[original_ids]
        return Mapping.from_old_of_new(original_ids)

    def get_permutation(self, simple_graph: Graph, mapping: Mapping) -> VertexPermutation:
        """Return the order of the caller's vertices under a `mapping` of `simple_graph`."""
        original_ids = simple_graph.get_original_ids()[mapping.old_of_new]
        is_listed = isinstance(self._options.vertices, tuple)
        return VertexPermutation(self.ids, self.ids.group_by_side(original_ids), is_listed)

    def renumber(self, mapping: Mapping) -> Any:
        """Return a copy of the caller's object, renumbered by a `mapping` of the simple graph."""
        if self._seed is not None or self._adapter.row_count is not None:
            original_ids = self.get_simple_graph().get_original_ids()
            mapping = self._build_mapping(original_ids[mapping.old_of_new])
        return self._adapter.renumber(mapping)

    def write_graph(self, path: Path, original_ids: np.ndarray | None, drop_weights: bool) -> None:
        """Write the edges to `path`. Vertex `original_ids[i]` gets id i; None keeps the labels."""
        edges = self.edges
        if original_ids is not None:
            edges = edges.renumber(self._build_mapping(original_ids))
        if drop_weights:
            edges = replace(edges, weights=None, unparsed_weight_error=None)
        write_edges(edges, path)


def _renumber_edges(edges: EdgeList, input_paths: list[Path], mapping: Mapping) -> UserGraph:
    # Without original ids, the results on the copy are in the new ids.
    renumbered = replace(edges.renumber(mapping), original_ids=None, summary=None)
    return UserGraph(renumbered, input_paths=input_paths)
