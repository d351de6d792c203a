"""The result of `run`: a kernel's times, and its answer in the caller's ids."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
lazy import pandas as pd

from reorderlab.api.reordering import Reordering
from reorderlab.io.formats import write_csv
from reorderlab.io.read_summary import ReadSummary
from reorderlab.io.vertex_ids import VertexIds


@dataclass(frozen=True, eq=False)
class Run:
    """A kernel's times and answer."""

    kernel: str
    reuse: float
    trial_seconds: list[float]
    source: Any
    """The caller's id of the vertex where a search started."""
    delta: float | None
    """The bucket width of `sssp`."""
    verified: bool
    """Whether the answer was checked."""
    reordering: Reordering
    _ids: VertexIds = field(repr=False)
    _values: np.ndarray = field(repr=False)

    @property
    def directed(self) -> bool:
        """Whether the graph is directed. If so, `bfs`, `sssp`, `bc` and `pr` followed the arcs."""
        return self.reordering.directed

    @property
    def read_summary(self) -> ReadSummary | None:
        """How the file or frame was read: columns, header and skipped lines. Else None."""
        return self.reordering.read_summary

    @property
    def end_to_end_seconds(self) -> float | None:
        """Deciding, reordering, and `reuse` times the median trial; None for a stored mapping."""
        stages = [self.reordering.decision_seconds, *self.reordering.seconds.values()]
        if None in stages:
            return None
        return sum(filter(None, stages)) + self.reuse * median(self.trial_seconds)

    @cached_property
    def values(self) -> pd.Series:
        """The answer for each vertex, indexed by the caller's id."""
        return self._ids.to_series(self._values, "value")

    def write_values(self, path: str | Path) -> None:
        """Write to `path` a CSV file with the columns `vertex` and `value`."""
        columns = {"vertex": self._ids.labels, "value": self._values}
        write_csv(self.reordering._prepare_output(path), columns)
