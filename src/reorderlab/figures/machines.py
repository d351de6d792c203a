"""Figures that compare setups: the result by machine and thread count, and thread scaling."""

import itertools
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from reorderlab.evidence.conditions import SINGLE
from reorderlab.evidence.design import PLAIN_NAME
from reorderlab.evidence.formatting import ENGINE_NAMES, format_count, format_setup_label
from reorderlab.evidence.machines import MachinePoint, ScalingSeries
from reorderlab.figures.layout import (
    Line,
    create_line_figure,
    enumerate_items,
    plot_estimate,
    set_ratio_axis,
)
from reorderlab.figures.style import (
    BLACK,
    BLUE,
    GREY,
    LIGHT_GREY,
    ORANGE,
    PAGE_WIDTH,
    VERMILION,
    ArmStyle,
    ArtistStyle,
    assign_arm_styles,
    truncate_label,
)

_MARKERS: dict[str, ArtistStyle] = {
    "reorderlab": {"marker": "o", "color": BLUE, "label": "Our code"},
    "graphbrew": {"marker": "s", "color": VERMILION, "label": "GraphBrew's binaries"},
    "plain": {"marker": "^", "color": ORANGE, "label": f"Our code, over {PLAIN_NAME}"},
    "published": {"marker": "x", "color": GREY, "label": "Published, same graphs"},
}
_TEXT_BACKGROUND = {"facecolor": "white", "linewidth": 0, "pad": 1}


def plot_machines(points: Sequence[MachinePoint], description: str) -> Figure:
    """Plot each of `points` on a line under its CPU. `description` says which speedup they are."""
    lines: list[Line[MachinePoint]] = []
    headings = {}
    for cpu, cpu_points in itertools.groupby(points, key=lambda point: point.cpu):
        headings[len(lines)] = truncate_label(cpu, 62)
        lines.append(("", None))
        for point in cpu_points:
            setup = point.label.replace(f" of {cpu}", "")
            lines.append((f"{format_setup_label(setup, point.condition)}, {point.coverage}", point))
    figure, (axes,) = create_line_figure(lines, pitch=0.17, margin=1.0)
    for y, cpu in headings.items():
        # A CPU's name is too long for a tick label, so it runs across the panel.
        axes.annotate(
            cpu,
            (0.01, y),
            xycoords=("figure fraction", "data"),
            va="center",
            size=6,
            weight="bold",
            bbox=_TEXT_BACKGROUND,
            in_layout=False,
        )
    used_markers = set()
    for y, point in enumerate_items(lines):
        marker = "plain" if point.opponent == PLAIN_NAME else point.engine
        plot_estimate(axes, y, point.estimate, **_MARKERS[marker])
        used_markers.add(marker)
        value = f"{point.estimate.value:.2f}"
        axes.text(1.02, y, value, va="center", size=6, transform=axes.get_yaxis_transform())
        if point.published:
            axes.plot(point.published, y, **_MARKERS["published"])
            used_markers.add("published")
    set_ratio_axis([axes], lines, max_ticks=5)
    if len({point.opponent for point in points}) > 1:
        description = "the candidate's at reuse 1; over the baseline unless marked"
    figure.supxlabel(f"Speedup, with 95% interval:\n{description}", fontsize=7)
    handles = [Line2D([], [], linestyle="", **_MARKERS[m]) for m in _MARKERS if m in used_markers]
    figure.legend(handles=handles, loc="outside upper center", ncols=2)
    return figure


def plot_scaling(sweeps: Sequence[ScalingSeries], description: str) -> Figure:
    """Plot a row of panels against threads for each of `sweeps`.

    The panels are the parallel speedup of each arm's mapping and kernels, and the speedup that
    `description` names.
    """
    styles = assign_arm_styles(arm for sweep in sweeps for arm in sweep.points[0].kernel_seconds)
    handles = [Line2D([], [], color=s.color, ls=s.dashes, label=s.label) for s in styles.values()]
    handles.append(Line2D([], [], color=LIGHT_GREY, linewidth=2, label="linear scaling"))
    figure = Figure(figsize=(PAGE_WIDTH, 0.4 + 2.2 * len(sweeps)), layout="constrained")
    for row, sweep in zip(figure.subfigures(len(sweeps), squeeze=False).flat, sweeps, strict=True):
        subject = f"{ENGINE_NAMES[sweep.engine]}, {format_count(len(sweep.graphs), 'graph')}"
        row.suptitle(f"{truncate_label(sweep.cpu, 70)}; {subject}", size=7, weight="bold")
        mapping_axes, kernel_axes, result_axes = panels = row.subplots(1, 3)
        threads = [point.threads for point in sweep.points]
        _plot_parallel_speedups(
            mapping_axes, threads, [point.mapping_seconds for point in sweep.points], styles
        )
        _plot_parallel_speedups(
            kernel_axes, threads, [point.kernel_seconds for point in sweep.points], styles
        )
        _plot_estimates(result_axes, sweep)
        mapping_axes.set_title("Mapping")
        kernel_axes.set_title("Kernels")
        result_axes.set_title("End to end" + f", over {sweep.opponent}" * bool(sweep.opponent))
        result_axes.set_ylabel("Speedup, with 95% interval")
        labels = []
        for condition, points in itertools.groupby(sweep.points, key=lambda p: p.condition):
            first, *others = (str(point.threads) for point in points)
            labels += [first if condition == SINGLE else f"{first}\n{condition}", *others]
        for axes in panels:
            axes.set(xscale="log", xlabel="Threads and condition")
            axes.set_xticks(threads, labels, size=5.5)
            axes.xaxis.set_minor_locator(NullLocator())
    if sweeps[0].opponent:  # which may differ between the sweeps
        description = "the candidate's at reuse 1"
    figure.supxlabel(f"The end-to-end speedup is {description}", fontsize=7)
    figure.legend(handles=handles, loc="outside upper center", ncols=min(5, len(handles)))
    return figure


def _plot_parallel_speedups(
    axes: Axes, threads: list[int], seconds: list[dict[str, float]], styles: dict[str, ArmStyle]
) -> None:
    """Plot each arm's `seconds`, one dictionary for each of `threads`, as a ratio to the first."""
    linear = [count / threads[0] for count in threads]
    axes.plot(threads, linear, color=LIGHT_GREY, linewidth=2)
    for arm, first_seconds in seconds[0].items():
        speedups, style = [first_seconds / by_arm[arm] for by_arm in seconds], styles[arm]
        axes.plot(threads, speedups, color=style.color, linestyle=style.dashes, marker=".")
    axes.set_yscale("log", base=2)
    axes.set_ylabel(f"Speedup over {format_count(threads[0], 'thread')}")
    axes.yaxis.set_major_locator(LogLocator(2, subs=(1,) if linear[-1] > 4 else (1, 1.5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())


def _plot_estimates(axes: Axes, sweep: ScalingSeries) -> None:
    values = [point.estimate.value for point in sweep.points]
    axes.plot([point.threads for point in sweep.points], values, color=BLACK, marker="D")
    for point in sweep.points:
        if point.estimate.interval:
            axes.vlines(point.threads, *point.estimate.interval, color=BLACK, linewidth=0.8)
    axes.axhline(1, color=GREY, linewidth=0.6)
    axes.set_ylim(top=max(1.02, axes.get_ylim()[1]), bottom=min(0.98, axes.get_ylim()[0]))
