"""The layout of figures that list one item per line, such as graphs under cohort headings."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from reorderlab.evidence.formatting import describe_cohort, format_condition
from reorderlab.evidence.pooling import group_by_cohort
from reorderlab.evidence.rows import filter_measured
from reorderlab.figures.style import COLUMN_WIDTH, GREY, truncate_label
from reorderlab.models.evidence import Estimate, Evidence, MeasuredRow, Row

type Line[T] = tuple[str, T | None]
"""A label and the item to plot beside it. A heading has no item."""


def format_graph_label(row: Row, max_length: int = 24) -> str:
    """Return the graph of `row`, with a dagger if it is not pooled into the means."""
    return truncate_label(row.graph, max_length) + " †" * bool(row.not_pooled)


def format_footer(rows: Sequence[MeasuredRow]) -> str:
    """Return the start and the condition of `rows`."""
    starts = {row.start for row in rows}
    start = "shuffled or given" if len(starts) > 1 else min(starts)
    primary_condition = min(rows, key=lambda row: bool(row.not_pooled)).condition
    note = "\n† In no mean" if len(rows) > 1 and any(row.not_pooled for row in rows) else ""
    return f"Start: {start}; condition: {format_condition(primary_condition)}{note}"


def format_speedup_label(baseline: str) -> str:
    """Return the axis label of a speedup over the arm `baseline`."""
    name = "not reordering" if baseline == "original" else truncate_label(baseline)
    return f"Speedup over {name}"


def format_coverage(rows: Sequence[Row]) -> str:
    """Return how many of `rows` are measured, as "5 of 7"."""
    return f"{len(filter_measured(rows))} of {len(rows)}"


def create_heading(cohort: str, coverage: str) -> tuple[str, None]:
    """Return the heading line of `cohort`."""
    name, start = describe_cohort(cohort)
    return f"{name.split()[0].capitalize()}{', given' * (start == 'given')}, {coverage}", None


def list_graph_lines(evidence: Evidence) -> list[Line[MeasuredRow]]:
    """Return a line for each measured row of `evidence`, under its cohort's heading."""
    lines: list[Line[MeasuredRow]] = []
    for cohort, members in group_by_cohort(evidence.rows).items():
        if rows := filter_measured(members):
            lines.append(create_heading(cohort, format_coverage(members)))
            lines += [(format_graph_label(row), row) for row in rows]
    return lines


def enumerate_items[T](lines: Sequence[Line[T]]) -> list[tuple[int, T]]:
    """Return the y coordinate and the item of each of `lines` that is not a heading."""
    return [(y, item) for y, (_, item) in enumerate(lines) if item is not None]


def create_line_figure(
    lines: Sequence[Line[object]],
    panel_count: int = 1,
    pitch: float = 0.15,
    margin: float = 0.9,
    width: float = COLUMN_WIDTH,
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its panels, with `lines[i]` at y = i. All lengths are inches."""
    figure = Figure(figsize=(width, margin + pitch * len(lines)), layout="constrained")
    panels = list(figure.subplots(1, panel_count, squeeze=False)[0])
    for axes in panels:
        axes.set(ylim=(len(lines) - 0.4, -0.6), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
    panels[0].set_yticks(range(len(lines)), [label for label, _ in lines])
    for text, (_, item) in zip(panels[0].get_yticklabels(), lines, strict=True):
        text.set_fontweight("bold" if item is None else "normal")
    return figure, panels


def plot_estimate(axes: Axes, y: float, estimate: Estimate, **marker_style: Any) -> None:
    """Plot `estimate` at height `y`, as a marker on a bar that spans its interval."""
    if estimate.interval:
        color = marker_style["color"]
        axes.plot(estimate.interval, [y, y], color=color, linewidth=0.8, solid_capstyle="butt")
    axes.plot(estimate.value, y, linestyle="", **marker_style)


def set_ratio_axis(panels: Sequence[Axes], lines: Sequence[Line[object]], max_ticks: int) -> None:
    """Give `panels` one logarithmic x axis that spans their data, with a line at 1."""
    low = min(1 / 1.15, *(axes.dataLim.x0 for axes in panels)) / 1.08
    high = max(1.15, *(axes.dataLim.x1 for axes in panels)) * 1.08
    powers = [2.0**k for k in range(math.ceil(math.log2(low)), math.floor(math.log2(high)) + 1)]
    step = math.ceil(len(powers) / max_ticks)
    ticks = powers[powers.index(1) % step :: step]
    if len(ticks) < 3 and step == 1:
        finer = [0.6, 0.8, 1, 1.2, 1.5, 2] if high / low < 2.2 else [0.5, 0.7, 1, 1.5, 2, 3]
        ticks = [tick for tick in finer if low <= tick <= high]
    guide_heights = [y for y, _ in enumerate_items(lines)]
    for axes in panels:
        axes.set(xscale="log", xlim=(low, high))
        axes.set_xticks(ticks, [f"{tick:.2g}" if tick < 10 else f"{tick:.0f}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.hlines(guide_heights, low, high, "#E8E8E8", linewidth=0.4, zorder=0)
        axes.axvline(1, color=GREY, linewidth=0.6, zorder=1)
