"""Heatmaps by kernel: the candidate against the fallback on each graph, and each arm's mean."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from reorderlab.evidence.design import describe_fallback, get_fallback_arm
from reorderlab.evidence.formatting import KERNEL_NAMES, format_arm_name
from reorderlab.evidence.pooling import group_by_cohort
from reorderlab.evidence.rows import filter_pooled, filter_row_draws
from reorderlab.evidence.speedups import compute_geomean, compute_speedup
from reorderlab.figures.layout import (
    Line,
    create_heading,
    create_line_figure,
    enumerate_items,
    format_footer,
    format_speedup_label,
    list_graph_lines,
)
from reorderlab.figures.style import BLACK, COLUMN_WIDTH, PAGE_WIDTH, truncate_label
from reorderlab.models.evidence import Evidence, MeasuredRow


def plot_kernel_heatmap(evidence: Evidence) -> Figure:
    """Plot the candidate's kernel-only speedups in `evidence`, with an asterisk on noisy cells."""
    lines, kernels = list_graph_lines(evidence), list(KERNEL_NAMES)
    figure, (axes,) = create_line_figure(lines, pitch=0.17, margin=1.1)
    values, noisy_cells = np.full((len(lines), len(kernels)), np.nan), set()
    for y, row in enumerate_items(lines):
        assert row.by_kernel, "a row of the study's design has ratios by kernel"
        values[y] = [row.by_kernel.kernel_only[kernel] for kernel in kernels]
        noisy_cells |= {(y, kernels.index(kernel)) for kernel in _find_noisy_kernels(row)}
    _add_colorbar(figure, _plot_cells(axes, values, kernels, noisy_cells), [axes])
    footer = format_footer([row for _, row in enumerate_items(lines)])
    quantity = f"The candidate's kernel speedup over {describe_fallback(evidence.setup)}"
    figure.supxlabel(f"{quantity} (* noisy)\n{footer}", fontsize=7)
    return figure


def plot_arms_by_kernel(evidence: Evidence) -> Figure:
    """Plot each arm's speedup over `evidence.baseline` by kernel, as a mean over each cohort."""
    pooled_rows = filter_pooled(evidence.rows)
    lines: list[Line[tuple[str, list[MeasuredRow]]]] = []
    for cohort, rows in group_by_cohort(pooled_rows).items():
        lines.append(create_heading(cohort, evidence.aggregates[cohort]["all"].coverage))
        arms = [arm for arm in rows[0].costs if arm != evidence.baseline]
        lines += [(truncate_label(format_arm_name(arm)), (arm, rows)) for arm in arms]
    kernels = pooled_rows[0].record.settings.kernels
    columns = {kernel: [kernel] for kernel in kernels}
    if len(kernels) > 1:
        columns["Mean"] = kernels
    width = COLUMN_WIDTH if len(columns) <= 3 else PAGE_WIDTH
    figure, panels = create_line_figure(lines, 2, pitch=0.17, margin=1.3, width=width)
    reuses = {f"Reuse {evidence.reuses[0]:g}": evidence.reuses[0], "Kernels only": math.inf}
    for axes, (title, reuse) in zip(panels, reuses.items(), strict=True):
        values = np.full((len(lines), len(columns)), np.nan)
        for y, (arm, rows) in enumerate_items(lines):
            pairs = [(row.costs[arm], row.costs[evidence.baseline]) for row in rows]
            if reuse == math.inf or all(costs.mapping_s for pair in pairs for costs in pair):
                values[y] = [
                    compute_geomean([compute_speedup(*pair, reuse, column) for pair in pairs])
                    for column in columns.values()
                ]
        axes.set_title(title)
        mesh = _plot_cells(axes, values, list(columns))
    _add_colorbar(figure, mesh, panels)
    quantity = format_speedup_label(evidence.baseline)
    figure.supxlabel(f"{quantity}\n{format_footer(pooled_rows)}", fontsize=7)
    return figure


def _plot_cells(
    axes: Axes,
    speedups: np.ndarray,
    kernels: Sequence[str],
    noisy_cells: Collection[tuple[int, int]] = (),
) -> QuadMesh:
    """Plot `speedups` (lines by `kernels`) as labelled cells. A NaN leaves its cell empty."""
    for y, x in np.argwhere(~np.isnan(speedups)).tolist():
        value = speedups[y, x]
        axes.text(
            x,
            y,
            f"{value:.2f}" + "*" * ((y, x) in noisy_cells),
            ha="center",
            va="center_baseline",
            fontsize=5.5,
            color=BLACK if 0.67 < value < 1.45 else "white",
            in_layout=False,
        )
    labels = [KERNEL_NAMES.get(kernel, kernel).replace("PR-", "") for kernel in kernels]
    axes.set_xticks(range(len(kernels)), labels, size=6)
    axes.tick_params(axis="x", length=0)
    axes.spines["bottom"].set_visible(False)
    y_edges, x_edges = (np.arange(size + 1) - 0.5 for size in speedups.shape)
    return axes.pcolormesh(
        x_edges,
        y_edges,
        np.log2(speedups),
        cmap="PuOr",
        vmin=-1,
        vmax=1,
        edgecolor="white",
        linewidth=0.5,
    )


def _add_colorbar(figure: Figure, mesh: QuadMesh, panels: Sequence[Axes]) -> None:
    padding = 0.1 / figure.get_figheight()
    bar = figure.colorbar(
        mesh, ax=panels, location="bottom", aspect=30, fraction=0.1, pad=padding, extend="both"
    )
    bar.set_ticks([-1, -0.5, 0, 0.5, 1], labels=["0.5", "0.71", "1", "1.41", "2"])


def _find_noisy_kernels(row: MeasuredRow) -> set[str]:
    """Return the kernels that were noisy for the fallback or the candidate in a draw of `row`."""
    arms = filter_row_draws(row).arms
    draws = arms[get_fallback_arm(row.record.settings)].draws + arms["candidate"].draws
    return {kernel for draw in draws for kernel in draw.noisy}
