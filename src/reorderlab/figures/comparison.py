"""Figures of every arm's speedup: as reuse grows, and as means with intervals."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reorderlab.evidence.formatting import format_arm_name, format_count
from reorderlab.evidence.queries import (
    list_contenders,
    list_measured_rows,
    select_measured_aggregates,
)
from reorderlab.evidence.rows import filter_pooled
from reorderlab.evidence.speedups import compute_break_even, compute_speedup, format_speedup_name
from reorderlab.figures.layout import (
    Line,
    create_heading,
    create_line_figure,
    enumerate_items,
    format_footer,
    format_graph_label,
    format_speedup_label,
    plot_estimate,
    set_ratio_axis,
)
from reorderlab.figures.style import (
    BLACK,
    COLUMN_WIDTH,
    GREY,
    MAX_COLUMN_PANELS,
    PAGE_WIDTH,
    ArmStyle,
    ArtistStyle,
    apply_style,
    assign_arm_styles,
    truncate_label,
)
from reorderlab.models.evidence import ArmCosts, Estimates, Evidence, MeasuredRow

# The range of the reuse axis, in powers of ten.
_MIN_DECADES, _MAX_DECADES = 3, 6
_MIN_SPEEDUP = 1 / 16
_BREAK_EVEN_MARKER: ArtistStyle = {
    "marker": "o",
    "markeredgecolor": BLACK,
    "markersize": 3.5,
    "linestyle": "",
}
_KERNEL_ONLY_MARKER: ArtistStyle = {"marker": "<", "linestyle": "", "clip_on": False}


@apply_style()
def plot_time_against_reuse(row: MeasuredRow) -> Figure:
    """Plot the speedup of each arm of `row` against reuse, and mark its break-even."""
    styles = assign_arm_styles(row.costs)
    max_break_even = max(_compute_break_even(row, arm) or 1 for arm in row.costs)
    decades = min(max(_MIN_DECADES, math.ceil(math.log10(max_break_even))), _MAX_DECADES)
    handles = []
    for arm in sorted(row.costs, key=lambda arm: -_compute_speedup(row, arm, 10**decades)):
        note = "" if arm == "original" else f": {_format_break_even(row, arm)}"
        handles.append(_create_legend_handle(styles[arm], row.costs[arm], note))
    column_count = 2 if max(len(str(handle.get_label())) for handle in handles) <= 32 else 1
    height = 2.4 + 0.12 * math.ceil(len(handles) / column_count)
    figure = Figure(figsize=(COLUMN_WIDTH, height), layout="constrained")
    axes = figure.subplots()
    _plot_curves(axes, row, styles, decades)
    axes.set_title(f"{truncate_label(row.graph)}\n{format_footer([row])}")
    axes.set(xlabel="Reuse: runs after one reordering", ylabel="Speedup over not reordering")
    figure.legend(handles=handles, loc="outside lower center", ncols=column_count, fontsize=5.5)
    return figure


def plot_reuse_curves(evidence: Evidence) -> Figure:
    """Plot a panel of speedup against reuse for each measured row of `evidence`."""
    rows = list_measured_rows(evidence)
    costs = {arm: arm_costs for row in rows for arm, arm_costs in row.costs.items()}
    styles = assign_arm_styles(costs)
    width, column_count = PAGE_WIDTH, 5
    if len(rows) <= MAX_COLUMN_PANELS:
        width, column_count = COLUMN_WIDTH, min(2, len(rows))
    handles = [_create_legend_handle(styles[arm], costs[arm]) for arm in costs]
    handles.append(Line2D([], [], color="white", label="break-even", **_BREAK_EVEN_MARKER))
    legend_columns = int(width / (0.4 + 0.055 * max(len(each.label) for each in styles.values())))

    top_margin, bottom_margin = 0.28 + 0.145 * math.ceil(len(handles) / legend_columns), 0.48
    row_count, panel_height = math.ceil(len(rows) / column_count), 0.9 if len(costs) <= 5 else 1.3
    height = top_margin + bottom_margin + (panel_height + 0.35) * row_count - 0.35
    figure = Figure(figsize=(width, height))
    grid = figure.add_gridspec(row_count, column_count, hspace=0.35 / panel_height, wspace=0.36)
    grid.update(left=0.5 / width, right=1 - 0.2 / width)
    grid.update(bottom=bottom_margin / height, top=1 - top_margin / height)
    for index, row in enumerate(rows):
        axes = figure.add_subplot(grid[index])
        _plot_curves(axes, row, styles, _MIN_DECADES)
        title = format_graph_label(row, 18) + ", given" * (row.start == "given")
        axes.set_title(title, size=6, y=1, pad=3)
    figure.supxlabel(f"Reuse\n{format_footer(rows)}", size=7, y=0.04 / height)
    figure.supylabel("Speedup over not reordering", size=7, x=0.03 / width)
    figure.legend(handles=handles, loc="upper center", ncols=legend_columns, handlelength=2.2)
    return figure


def plot_orders(evidence: Evidence) -> Figure:
    """Plot each arm's mean speedup over the graphs of each cohort of `evidence`, at each reuse."""
    assert evidence.setup, "evidence with a measured row has a setup"
    lines: list[Line[tuple[str, Estimates]]] = []
    for cohort, aggregate in select_measured_aggregates(evidence.aggregates).items():
        lines.append(create_heading(cohort, aggregate.coverage))
        for arm in list_contenders(evidence.setup.settings, evidence.baseline):
            lines.append((truncate_label(format_arm_name(arm)), (arm, aggregate.these_graphs)))
    colors = colormaps["viridis"](np.linspace(0.8, 0, len(evidence.reuses)))
    markers: dict[float | None, ArtistStyle] = {
        reuse: {"marker": "os^Dv"[i % 5], "color": colors[i], "label": f"Reuse {reuse:g}"}
        for i, reuse in enumerate(evidence.reuses)
    }
    markers[None] = {"marker": "x", "color": GREY, "label": "Kernels only"}
    figure, (axes,) = create_line_figure(lines, pitch=0.19, margin=1.0)
    for y, (arm, estimates) in enumerate_items(lines):
        for offset, reuse in zip(np.linspace(-0.16, 0.16, len(markers)), markers, strict=True):
            if estimate := estimates.get(format_speedup_name(arm, reuse, evidence.baseline)):
                plot_estimate(axes, y + offset, estimate, markersize=3, **markers[reuse])
    set_ratio_axis([axes], lines, max_ticks=6)
    footer = format_footer(filter_pooled(evidence.rows))
    quantity = format_speedup_label(evidence.baseline)
    figure.supxlabel(f"{quantity}, with 95% interval\n{footer}", fontsize=7)
    handles = [Line2D([], [], linestyle="", **marker) for marker in markers.values()]
    figure.legend(handles=handles, loc="outside upper center", ncols=3)
    return figure


def _plot_curves(axes: Axes, row: MeasuredRow, styles: dict[str, ArmStyle], decades: int) -> None:
    """Plot the speedup of each arm of `row` for reuses from 1 to `10**decades`."""
    # Logarithms on linear axes render several times faster than logarithmic axes.
    reuses = np.logspace(0, decades, 40)
    for arm, costs in row.costs.items():
        color = styles[arm].color
        log_speedups = np.log2([_compute_speedup(row, arm, reuse) for reuse in reuses])
        if not costs.mapping_s:
            axes.plot(decades, log_speedups[-1], color=color, **_KERNEL_ONLY_MARKER)
            continue
        axes.plot(np.log10(reuses), log_speedups, color=color, linestyle=styles[arm].dashes)
        if 1 <= (break_even := _compute_break_even(row, arm) or 0) <= reuses[-1]:
            axes.plot(math.log10(break_even), 0, color=color, zorder=3, **_BREAK_EVEN_MARKER)
    low = max(min(axes.dataLim.y0, -0.5), math.log2(_MIN_SPEEDUP))
    high = max(axes.dataLim.y1, 0.5) + 0.15
    powers = np.arange(math.floor(low), high, 1.0 if high - low > 2.2 else 0.5)
    axes.set_yticks(powers, [f"{2**p:.2g}" if p < 6 else f"{2**p:.0f}" for p in powers], size=5.5)
    axes.set_xticks(range(decades + 1), [f"{10**d}" for d in range(decades + 1)], size=5.5)
    axes.set(xlim=(0, decades), ylim=(low, high))
    axes.tick_params(pad=1)


def _compute_speedup(row: MeasuredRow, arm: str, reuse: float) -> float:
    return compute_speedup(row.costs[arm], row.costs["original"], reuse)


def _compute_break_even(row: MeasuredRow, arm: str) -> float | None:
    return compute_break_even(row.costs[arm], row.costs["original"])


def _format_break_even(row: MeasuredRow, arm: str) -> str:
    if not row.costs[arm].mapping_s:
        return "kernel time only"
    if (break_even := _compute_break_even(row, arm)) is None:
        return "never pays"
    return f"pays after {format_count(math.ceil(break_even) or 1, 'run')}"


def _create_legend_handle(style: ArmStyle, costs: ArmCosts, note: str = "") -> Line2D:
    shape = {"linestyle": style.dashes} if costs.mapping_s else _KERNEL_ONLY_MARKER
    return Line2D([], [], color=style.color, label=style.label + note, **shape)
