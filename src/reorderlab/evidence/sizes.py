"""Results by size class. Reordering pays far sooner on a graph whose data exceeds the cache."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from reorderlab.evidence.conditions import DISTURBED
from reorderlab.evidence.pooling import group_by_cohort
from reorderlab.evidence.rows import compute_samples, filter_pooled, filter_row_draws
from reorderlab.evidence.statistics import MIN_DRAWS, estimate_fixed_set, estimate_graph
from reorderlab.models.evidence import Estimates, Evidence, MeasuredRow

LARGE_ARCS = 25_000_000
SIZE_DESCRIPTIONS = {
    "small": f"under {LARGE_ARCS // 10**6} million arcs",
    "large": f"{LARGE_ARCS // 10**6} million arcs or more",
}


def get_size_class(arcs: int) -> str:
    """Return `large` if a graph has at least `LARGE_ARCS` `arcs`, and else `small`."""
    return "large" if arcs >= LARGE_ARCS else "small"


class SizeGroup(NamedTuple):
    """The pooled `rows` of one cohort and size class, smallest first."""

    cohort: str
    size: str
    rows: list[MeasuredRow]

    def estimate_means(self, reuses: Sequence[float], kernel: str | None = None) -> Estimates:
        """Return the mean of each ratio over `rows`, for `kernel` alone or for all kernels."""
        graphs = [
            _estimate_kernel(row, reuses, kernel) if kernel else row.estimates for row in self.rows
        ]
        names = [name for name in graphs[0] if all(name in graph for graph in graphs)]
        return {name: estimate_fixed_set([graph[name] for graph in graphs]) for name in names}


def _estimate_kernel(row: MeasuredRow, reuses: Sequence[float], kernel: str) -> Estimates:
    record = filter_row_draws(row)
    record = replace(record, settings=replace(record.settings, kernels=[kernel]), decisions={})
    return {name: estimate_graph(each) for name, each in compute_samples(record, reuses).items()}


def list_size_groups(evidence: Evidence) -> list[SizeGroup]:
    """Return the pooled rows of `evidence` by cohort and size class."""
    pooled_rows = sorted(filter_pooled(evidence.rows), key=lambda row: row.edges)
    return [
        SizeGroup(cohort, size, members)
        for cohort, rows in group_by_cohort(pooled_rows).items()
        for size in SIZE_DESCRIPTIONS
        if (members := [row for row in rows if get_size_class(2 * row.edges) == size])
    ]


def list_kernel_scopes(evidence: Evidence) -> dict[str, str | None]:
    """Return, by label, the `kernel` arguments of `estimate_means` that `evidence` reports.

    PageRank is reported apart because it runs longest, and so repays a reordering first.
    """
    kernels = evidence.setup.settings.kernels if evidence.setup else []
    return {"all": None} | ({"PageRank": "pr"} if "pr" in kernels and kernels[1:] else {})


def select_size_source(evidence: Evidence, others: Sequence[Evidence] = ()) -> Evidence:
    """Return which of `evidence` and `others` compares orders on the most large graphs.

    Only a group whose mean has an interval counts. One of `others` must have undisturbed
    measurements of our code with `sweep` as an arm.
    """

    def count_large_rows(each: Evidence) -> int:
        return sum(
            len(group.rows)
            for group in list_size_groups(each)
            if group.size == "large"
            and all(row.draws[row.condition] >= MIN_DRAWS for row in group.rows)
        )

    eligible = [
        other
        for other in others
        if other.setup and other.condition != DISTURBED and "sweep" in other.setup.settings.arms
        if other.setup.settings.engine != "graphbrew"
    ]
    return max([evidence, *eligible], key=count_large_rows)
