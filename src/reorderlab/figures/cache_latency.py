"""The latency of each level of the kernel cache, and generic against specialised kernels."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from reorderlab.figures.style import (
    BLUE,
    LIGHT_GREY,
    ORANGE,
    PAGE_WIDTH,
    apply_style,
    set_plain_log_ticks,
)

LEVELS = {
    "memory": "Process's table",
    "generic": "Generic kernel",
    "bundle": "Bundle",
    "disk": "Disk",
    "compiled": "Compile",
    "disk_first": "Disk, with Numba's start",
    "compiled_first": "Compile, with Numba's start",
}


def _plot_ranges(
    axes: Axes, summaries: list[dict[str, float]], color: str, marker: str, label: str = ""
) -> None:
    """Plot each of `summaries` as a marker at its median, on a line from its min to its max."""
    positions = range(len(summaries))
    axes.hlines(
        positions,
        [summary["min"] for summary in summaries],
        [summary["max"] for summary in summaries],
        color=color,
    )
    axes.plot(
        [summary["median"] for summary in summaries], positions, marker, color=color, label=label
    )


def _format_axes(axes: Axes, names: list[str], title: str) -> None:
    axes.set(xscale="log", xlabel=title, ylim=(len(names) - 0.5, -0.5))
    axes.set_yticks(range(len(names)), names)
    set_plain_log_ticks(axes.xaxis)
    axes.xaxis.set_major_formatter(EngFormatter("s"))
    axes.grid(color=LIGHT_GREY, linewidth=0.4)


@apply_style()
def plot_cache_latency(costs: dict[str, Any]) -> Figure:
    """Return the figure of `costs`, the output of `reorderlab jit cost`."""
    figure = Figure(figsize=(PAGE_WIDTH, 2.5), layout="constrained")
    levels, kernels = figure.subplots(1, 2)
    _plot_ranges(levels, [costs["seconds_per_call"][level] for level in LEVELS], BLUE, "o")
    _format_axes(levels, list(LEVELS.values()), "A complete mxv on a 2 by 2 matrix")
    per_entry = costs["seconds_per_entry"]
    for kind, color, marker in ("specialised", BLUE, "o"), ("generic", ORANGE, "s"):
        _plot_ranges(
            kernels, [cost[kind] for cost in per_entry.values()], color, marker, kind.title()
        )
    _format_axes(kernels, list(per_entry), "For each matrix entry, on one thread")
    kernels.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    levels.set_title(f"Median and range of {costs['rounds']} rounds")
    return figure
