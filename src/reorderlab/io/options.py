"""The options that control how a file or table is read."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reorderlab.errors import InputError

ID_RULES = ("compact", "keep", "one_based")
_NOT_NAME_LISTS = (str, bytes, set, frozenset)


@dataclass(frozen=True)
class ReadOptions:
    """An option that is None is inferred from the input."""

    ids: str = "compact"
    member: str | None = None
    """The graph's path in an archive."""
    columns: Sequence[str | int] | None = None
    """Source, target and perhaps weight: names, indices, or one text like `"A,B,W"` or `"1,3"`."""
    header: bool | None = None
    format: str | None = None
    directed: bool | None = None
    vertices: int | Collection[Any] | None = None
    """The vertex count if the ids are positions, or every vertex's name, in the order to keep.
    If `bipartite`, a pair of lists of names: the sources' and the targets'."""
    bipartite: bool | None = None
    """Whether sources and targets are different vertices, even where their ids are equal."""

    def __post_init__(self) -> None:
        if self.ids not in ID_RULES:
            raise InputError(f"ids must be one of {', '.join(ID_RULES)}, not {self.ids!r}")
        for name in ("header", "directed", "bipartite"):
            if not isinstance(value := getattr(self, name), bool | np.bool_ | None):
                raise InputError(f"{name} must be True, False or None, not {value!r}")
        if self.vertices is not None:
            self._normalize_vertices()
        if (columns := self.columns) is not None:
            columns = columns.split(",") if isinstance(columns, str) else columns
            if not np.iterable(columns) or len(columns) not in (2, 3):
                raise InputError(f"columns must be SOURCE,TARGET[,WEIGHT], not {self.columns!r}")
            object.__setattr__(self, "columns", tuple(columns))

    def _normalize_vertices(self) -> None:
        vertices: Any = self.vertices
        if self.bipartite:
            is_pair = isinstance(vertices, tuple | list) and len(vertices) == 2
            if not (is_pair and all(map(np.iterable, vertices))):
                raise InputError(
                    "a bipartite graph has two sets of vertices; in Python, pass a list of each, "
                    "as in vertices=(user_ids, item_ids) or vertices=(range(10), range(20))"
                )
            object.__setattr__(self, "vertices", tuple(map(self._parse_names, vertices)))
        elif isinstance(vertices, int | np.integer) and vertices >= 0:
            object.__setattr__(self, "ids", "keep" if self.ids == "compact" else self.ids)
        else:
            object.__setattr__(self, "vertices", self._parse_names(vertices))

    def _parse_names(self, vertices: Any) -> tuple[Any, ...]:
        is_ordered = isinstance(vertices, Collection) and not isinstance(vertices, _NOT_NAME_LISTS)
        if not is_ordered or getattr(vertices, "ndim", 1) != 1:
            expected = "a whole number from 0 or a list of names"
            raise InputError(f"vertices must be {expected}, not {vertices!r:.60}")
        if self.ids != "compact":
            raise InputError(f"vertices as names cannot be combined with ids={self.ids!r}")
        names = tuple(vertices.tolist() if hasattr(vertices, "tolist") else vertices)
        try:
            repeated = [name for name, count in Counter(names).items() if count > 1]
        except TypeError as error:
            raise InputError(f"the names in vertices must be hashable: {error}") from error
        if repeated:
            raise InputError(f"vertices lists {repeated[0]!r} more than once")
        return names

    @property
    def vertex_count(self) -> int | None:
        """`vertices`, if it is a count."""
        return int(self.vertices) if isinstance(self.vertices, int | np.integer) else None

    @property
    def vertex_names(self) -> tuple[Any, ...] | None:
        """`vertices`, if it lists names; if `bipartite`, those of both sides."""
        if not isinstance(self.vertices, tuple):
            return None
        return sum(self.vertices, ()) if self.bipartite else self.vertices

    @property
    def side_names(self) -> tuple[tuple[Any, ...], ...] | None:
        """`vertices`, if it lists the names of each side of a bipartite graph."""
        return self.vertices if self.bipartite and isinstance(self.vertices, tuple) else None

    def is_bipartite(self, declared: bool) -> bool:
        """Return the option `bipartite` if it is set, else what the input `declared`."""
        return bool(declared if self.bipartite is None else self.bipartite)

    def is_directed(self, declared: bool) -> bool:
        """Return the option `directed` if it is set, else what the input `declared`."""
        return bool(declared if self.directed is None else self.directed)


DEFAULT_READ_OPTIONS = ReadOptions()
