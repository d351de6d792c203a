"""The result of `reorder`: a renumbered graph, in the caller's ids and types."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from reorderlab.files import validate_output_paths
from reorderlab.graph.csr import Graph
from reorderlab.graph.locality import compute_density_grid
from reorderlab.graph.mapping import Mapping, invert_permutation
from reorderlab.graph.relocate import relocate_graph
from reorderlab.io.formats.lo import write_lo
from reorderlab.io.read_summary import ReadSummary
from reorderlab.io.user_graph import UserGraph
from reorderlab.io.vertex_data import VertexPermutation
lazy from reorderlab.figures.adjacency import plot_before_and_after
lazy from reorderlab.figures.style import save_figure

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Reordering:
    """A new numbering of a graph, and what it cost."""

    order: str
    """The order applied: for `rule` and `auto`, the one that they chose."""
    reason: str | None
    """Why they chose it."""
    decision_seconds: float
    """The time to choose."""
    seconds: dict[str, float | None]
    """For `mapping`, `validation` and `relocation`. A stored mapping or an array has None for the
    first, since its cost is unknown."""
    _user_graph: UserGraph = field(repr=False)
    _simple_graph: Graph = field(repr=False)
    _computed_mapping: Mapping | None = field(repr=False)
    """None for the order `original`."""
    _input_paths: list[Path] = field(repr=False)

    @cached_property
    def _mapping(self) -> Mapping:
        if self._computed_mapping:
            return self._computed_mapping
        return Mapping.from_old_of_new(np.arange(self.vertices, dtype=np.int32))

    @cached_property
    def _permutation(self) -> VertexPermutation:
        return self._user_graph.get_permutation(self._simple_graph, self._mapping)

    @property
    def vertices(self) -> int:
        return self._simple_graph.vertices

    @property
    def edges(self) -> int:
        """Without loops and duplicates: arcs if `arcs_followed`, else undirected edges."""
        return self._simple_graph.edges

    @property
    def arcs_followed(self) -> bool:
        """Whether the graph was reordered for a kernel that followed its arcs."""
        return self._simple_graph.directed

    @property
    def directed(self) -> bool:
        """Whether the graph is directed. Orderings read its arcs as edges."""
        return self._user_graph.directed

    @property
    def read_summary(self) -> ReadSummary | None:
        """How the file or frame was read: columns, header and skipped lines. Else None."""
        return self._user_graph.read_summary

    @cached_property
    def graph(self) -> Any:
        """The caller's graph, of the same type, with vertices 0 to n - 1 and no other change."""
        return self._user_graph.renumber(self._mapping)

    @cached_property
    def old_of_new(self) -> np.ndarray:
        """Entry i is the caller's id of the vertex that gets id i. It serves as an `order`."""
        return self._user_graph.ids.labels[self._permutation.original_ids]

    @cached_property
    def new_of_old(self) -> pd.Series:
        """The id that each vertex gets, indexed by the caller's id."""
        ids = self._user_graph.ids
        new_ids = invert_permutation(self._permutation.original_ids)
        first_column, _ = ids.side_ranges.get("column", (0, 0))
        new_ids[first_column:] -= first_column
        return ids.to_series(new_ids, "new_id")

    def permute(self, data: Any, side: str | None = None) -> Any:
        """Return a copy of `data`, an array or frame with a row for each vertex, in the new order.

        On a bipartite graph it may have the rows of one `side`, `row` or `column`, which its
        length gives unless both sides have that size.
        """
        return self._permutation.permute_rows(data, side, "data")

    def restore(self, data: Any, side: str | None = None) -> Any:
        """Return a copy of `data`, whose rows are in the new order, in the caller's order."""
        return self._permutation.restore_rows(data, side, "data")

    def write_graph(self, path: str | Path, *, drop_weights: bool = False) -> None:
        """Write the renumbered graph in the format of `path`'s suffix. A lossy one is refused."""
        self._user_graph.write_graph(
            self._prepare_output(path), self._permutation.original_ids, drop_weights
        )

    def write_mapping(self, path: str | Path) -> None:
        """Write a `.lo` file, which the order `13:PATH` reads back."""
        write_lo(
            self._user_graph.ids.stored_ids[self._permutation.original_ids],
            self._prepare_output(path),
        )

    def plot(self, path: str | Path) -> None:
        """Plot the adjacency matrix before and after reordering, as PNG, PDF or SVG."""
        relocated = relocate_graph(self._simple_graph, self._mapping, sort_rows=False)
        grids = compute_density_grid(self._simple_graph), compute_density_grid(relocated)
        save_figure(plot_before_and_after(*grids), self._prepare_output(path))

    def _prepare_output(self, path: str | Path) -> Path:
        """Return `path`, after checking that it is not one of the input files."""
        validate_output_paths([Path(path)], self._input_paths)
        log.info("writing %s", path)
        return Path(path)
