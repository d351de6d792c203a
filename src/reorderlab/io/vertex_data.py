"""Permuting arrays and frames that have a row for each vertex, along with their graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd

from reorderlab.errors import InputError
from reorderlab.graph.mapping import invert_permutation
from reorderlab.io.adapters import is_sparse
from reorderlab.io.vertex_ids import VertexIds


@dataclass(frozen=True, eq=False)
class VertexPermutation:
    """A new order of the caller's vertices. `side` is a key of `ids.side_ranges`, or None."""

    ids: VertexIds
    original_ids: np.ndarray
    """Entry i is the original id of the vertex that gets id i, grouped by side."""
    has_listed_vertices: bool
    """Whether the caller gave `vertices` as names, and so fixed the order of a frame's rows."""

    def get_order(self, side: str | None) -> np.ndarray:
        """Return the new order of the vertices of `side`, as indices within that side."""
        start, stop = self.ids.side_ranges[side]
        return self.original_ids[start:stop] - start

    def permute_rows(self, data: Any, side: str | None, name: str) -> Any:
        """Return a copy of `data` with its rows in the new order. Errors call it `name`."""
        side = self._resolve_side(data, side, name)
        rows = self.get_order(side)
        if not _is_pandas(data):
            return _take_rows(data, rows)
        # A frame's index identifies its rows if it has the caller's ids.
        labels = pd.Index(self.ids.get_side_labels(side), tupleize_cols=False)
        is_numbered = _is_permutation(data.index)
        label_rows = np.full(len(labels), -1)
        if data.index.is_unique and not self._is_positional(data.index):
            label_rows = data.index.get_indexer(labels)
        if (label_rows >= 0).all():
            rows = label_rows[rows]
        elif not is_numbered:
            missing_label = labels[label_rows < 0].tolist()[0]
            raise InputError(
                f"{name} has no unique row for the vertex {missing_label!r}; index it "
                "by vertex id, or use reset_index(drop=True) if its rows are in vertex order"
            )
        return data.take(rows).reset_index(drop=True) if is_numbered else data.take(rows)

    def restore_rows(self, data: Any, side: str | None, name: str) -> Any:
        """Return a copy of `data`, whose rows are in the new order, in the caller's order."""
        side = self._resolve_side(data, side, name)
        rows = invert_permutation(self.get_order(side))
        if not (_is_pandas(data) and _is_permutation(data.index)):
            return _take_rows(data, rows)
        labels = pd.Index(self.ids.get_side_labels(side), tupleize_cols=False)
        if _is_permutation(labels) and not self._is_positional(data.index.sort_values()):
            rows = rows[labels.argsort()]
        return data.sort_index().take(rows).reset_index(drop=True)

    def _is_positional(self, index: pd.Index) -> bool:
        """Return True if `index` is pandas's default, over rows in the order of `vertices`."""
        is_default = index.name is None and index.equals(pd.RangeIndex(len(index)))
        return self.has_listed_vertices and is_default

    def _resolve_side(self, data: Any, side: str | None, name: str) -> str | None:
        """Return `side`, or the one whose size is the row count of `data`."""
        shape: Any = getattr(data, "shape", (len(data),) if isinstance(data, list | tuple) else ())
        if not len(shape):
            raise InputError(f"{name} must be an array or a frame, not {type(data).__name__}")
        sizes = {key: stop - start for key, (start, stop) in self.ids.side_ranges.items()}
        if side not in sizes:
            raise InputError(f"{name}: side must be {' or '.join(map(repr, sizes))}, not {side!r}")
        matches = [key for key, size in sizes.items() if size == shape[0] and side in (None, key)]
        if matches == ["row", "column"]:
            raise InputError(
                f"{name} fits both sides of the graph; pass side='row' or side='column', "
                "or in vertex_data wrap it as {'row': data} or {'column': data}"
            )
        if not matches:
            counts = ", ".join(f"{size} {key or 'vertice'}s" for key, size in sizes.items())
            raise InputError(
                f"{name} has {shape[0]} rows, but the graph has {counts}; "
                "a table of edges keeps vertices without edges only with load(vertices=...)"
            )
        return matches[0]


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def _is_permutation(index: pd.Index) -> bool:
    """Return True if `index` has each of the integers from 0 to its length - 1."""
    if index.inferred_type != "integer":
        return False
    return bool(index.is_unique and index.min() == 0 and index.max() == len(index) - 1)


def _take_rows(data: Any, rows: np.ndarray) -> Any:
    """Return the `rows` of `data`, in an object of the same type."""
    if isinstance(data, list | tuple):
        return type(data)(data[row] for row in rows.tolist())
    if is_sparse(data):
        return data.tocsr()[rows].asformat("csr" if data.format == "dia" else data.format)
    if isinstance(data, np.ndarray):
        return data.take(rows, axis=0)
    # pandas and Arrow select rows with `take`; Polars and tensors with an index array.
    return data.take(rows) if _is_pandas(data) or hasattr(data, "to_pylist") else data[rows]
