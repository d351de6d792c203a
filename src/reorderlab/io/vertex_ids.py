"""Translation between the caller's vertex ids (labels) and original ids, which count from 0."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from reorderlab.errors import InputError
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.team import Team, get_static_range
from reorderlab.runtime.templates import team_template


class VertexIds:
    """`labels` has the caller's id for each original id, and `stored_ids` its id in `.lo` files."""

    def __init__(self, labels: np.ndarray, stored_ids: np.ndarray, graph_name: str) -> None:
        self.labels, self.stored_ids, self._graph_name = labels, stored_ids, graph_name
        self.side_ranges: dict[str | None, tuple[int, int]] = {None: (0, len(labels))}
        """The range of original ids on each side of a bipartite graph. None is the whole graph."""

    @cached_property
    def _is_non_negative(self) -> bool:
        return self.labels.dtype.kind == "i" and self.labels.min(initial=0) >= 0

    @cached_property
    def _is_identity(self) -> bool:
        labels = self.labels
        is_dense = self._is_non_negative and len(labels) and labels[-1] == len(labels) - 1
        return bool(is_dense and (labels[1:] > labels[:-1]).all())

    @cached_property
    def _index(self) -> pd.Index:
        labels = self.labels
        return pd.Index(labels, labels.dtype, copy=False, name="vertex", tupleize_cols=False)

    def find_vertex(self, label: Any) -> int:
        """Return the original id of `label`, which may also be given as its string form."""
        labels = self.labels
        if labels.dtype == object:
            matches = [i for i, other in enumerate(labels) if other == label]
            matches = matches or [i for i, other in enumerate(labels) if str(other) == label]
        elif not str(label).removeprefix("-").isdecimal():
            matches = []
        elif self._is_identity and 0 <= int(label) < len(labels):
            matches = [int(label)]
        else:
            matches = np.flatnonzero(labels == int(label)).tolist()
        if not matches:
            raise InputError(f"{self._graph_name}: has no vertex {label!r} to use as the source")
        return matches[0]

    def get_labels(self, vertices: np.ndarray) -> np.ndarray:
        """Return the label of each original id in `vertices`.

        -1 means no vertex. It becomes None unless all labels are non-negative integers.
        """
        if self._is_identity:
            return vertices
        if not self._is_non_negative:
            return np.concatenate([self.labels, np.array([None])])[vertices]
        labels = np.ascontiguousarray(self.labels)
        result = np.empty(len(vertices), labels.dtype)
        _gather_labels(thread_count(len(vertices)), labels, vertices, result)
        return result

    def get_side_labels(self, side: str | None) -> np.ndarray:
        """Return the caller's ids of the vertices of `side`."""
        return self.labels

    def group_by_side(self, original_ids: np.ndarray) -> np.ndarray:
        """Return `original_ids` with a bipartite graph's rows moved before its columns."""
        return original_ids

    def to_series(self, values: np.ndarray, name: str) -> pd.Series:
        """Return `values`, given by original id, as a series indexed by label."""
        return pd.Series(values, self._index.view(), values.dtype, name, copy=False)


class SideLabel(NamedTuple):
    """A vertex of a bipartite graph. In files and on the command line it is `row:ID`."""

    side: str
    id: Any

    def __str__(self) -> str:
        return f"{self.side}:{self.id}"


class BipartiteVertexIds(VertexIds):
    """The first `row_count` of `side_labels` are rows, the rest columns. The two may share ids."""

    def __init__(self, side_labels: np.ndarray, row_count: int, graph_name: str) -> None:
        self._side_labels, self._row_count, self._graph_name = side_labels, row_count, graph_name
        size = len(side_labels)
        self.side_ranges = {None: (0, size), "row": (0, row_count), "column": (row_count, size)}

    @cached_property
    def labels(self) -> np.ndarray:  # type: ignore[override]
        """A `SideLabel` for each vertex, built on first use: reordering a matrix needs none."""
        labels = map(SideLabel, self._list_sides(), self._side_labels.tolist(), strict=True)
        return np.fromiter(labels, object, len(self._side_labels))

    @property
    def stored_ids(self) -> np.ndarray:  # type: ignore[override]
        return self.labels

    @cached_property
    def _index(self) -> pd.Index:
        levels = [self._list_sides(), self._side_labels]
        return pd.MultiIndex.from_arrays(levels, names=["side", "vertex"])

    def _list_sides(self) -> list[str]:
        return ["row"] * self._row_count + ["column"] * (len(self._side_labels) - self._row_count)

    def find_vertex(self, label: Any) -> int:
        """Also accept an id without its side, if only one side has it."""
        matches = np.flatnonzero(self._side_labels.astype(str) == str(label))
        if len(matches) > 1:
            raise InputError(
                f"{self._graph_name}: source={label!r} is both a row and a column; "
                f"give 'row:{label}' or 'column:{label}'"
            )
        return int(matches[0]) if len(matches) else super().find_vertex(label)

    def get_side_labels(self, side: str | None) -> np.ndarray:
        return self._side_labels[slice(*self.side_ranges[side])] if side else self.labels

    def group_by_side(self, original_ids: np.ndarray) -> np.ndarray:
        is_row = original_ids < self._row_count
        return np.concatenate([original_ids[is_row], original_ids[~is_row]])


@team_template
def _gather_labels(
    team: Team, labels: np.ndarray, vertices: np.ndarray, result: np.ndarray
) -> None:
    """Set `result[i]` to `labels[vertices[i]]`, or to -1 where `vertices[i]` is negative."""
    first, last = get_static_range(team, len(vertices))
    for i in range(first, last):
        result[i] = labels[max(vertices[i], 0)] | -int(vertices[i] < 0)
