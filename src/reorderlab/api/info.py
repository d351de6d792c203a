"""The result of `info`."""

from dataclasses import dataclass

from reorderlab.io.read_summary import ReadSummary


@dataclass(frozen=True)
class Info:
    """A graph's features, and the frozen rule's decision."""

    vertices: int
    edges: int
    """Of the undirected simple graph, as are the features."""
    directed: bool
    """Whether `bfs`, `sssp`, `bc` and `pr` would follow the arcs."""
    avg_degree: float
    """Of the sampled vertices, like the next two."""
    degree_cv: float
    """The degrees' standard deviation over their mean."""
    hub_concentration: float
    property_wsr_llc: float
    """The kernel's working set over `llc_bytes`."""
    llc_bytes: int
    """The size of the last-level cache."""
    feature_seconds: float
    decision: str
    """`candidate` or `rabbit`."""
    reason: str
    read_summary: ReadSummary | None
    """How the file or frame was read: columns, header and skipped lines. Else None."""
