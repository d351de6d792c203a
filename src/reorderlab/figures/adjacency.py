"""Figures of adjacency matrices before and after ordering, as arc counts on a coarse grid."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from reorderlab.evidence.queries import list_measured_rows
from reorderlab.figures import style
from reorderlab.models.evidence import Evidence

_PADDING, _TITLE_HEIGHT, _HEADER_HEIGHT = 0.05, 0.16, 0.16  # inches


def plot_adjacency(evidence: Evidence) -> Figure:
    """Plot the matrix of each measured row of `evidence` under each of its arms."""
    graphs = [
        (
            f"{style.truncate_label(row.graph)}, {row.start}",
            {arm: density for arm in row.costs if (density := row.record.arms[arm].density)},
        )
        for row in list_measured_rows(evidence)
    ]
    labels = {arm: style.truncate_label(arm, 12) for _, matrices in graphs for arm in matrices}
    return _plot_matrix_grid(graphs, labels | {"original": "start"})


@style.apply_style()
def plot_before_and_after(before: ArrayLike, after: ArrayLike) -> Figure:
    """Plot `before` and `after`, two square matrices of arc counts, side by side."""
    matrices = {"Before": before, "After": after}
    title = "Arcs in each cell; darker is more, on a logarithmic scale"
    return _plot_matrix_grid([(title, matrices)], {name: name for name in matrices})


def _plot_matrix_grid(
    graphs: Sequence[tuple[str, Mapping[str, ArrayLike]]], labels: Mapping[str, str]
) -> Figure:
    """Plot a titled strip for each of `graphs`, with a matrix for each key of `labels`."""
    strips_per_line, width = 1, style.COLUMN_WIDTH
    if len(graphs) > style.MAX_COLUMN_PANELS or len(labels) > 5:
        matrices_per_line = 12 if len(graphs) <= 20 else 15  # so that the height fits a page
        strips_per_line = min(max(1, matrices_per_line // len(labels)), 3, len(graphs))
        width = style.PAGE_WIDTH
    strip_width = (width - _PADDING) / strips_per_line
    side = (strip_width - 2 * _PADDING * (strips_per_line > 1)) / len(labels) - _PADDING
    line_height = side + _TITLE_HEIGHT
    height = _HEADER_HEIGHT + math.ceil(len(graphs) / strips_per_line) * line_height + _PADDING
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1))
    for graph_index, (title, matrices) in enumerate(graphs):
        line, strip = divmod(graph_index, strips_per_line)
        strip_left = _PADDING + strip * strip_width
        top = _HEADER_HEIGHT + _TITLE_HEIGHT + line * line_height
        axes.text(strip_left, top - 0.035, title, size=6.5)
        # A graph's matrices share one scale, so that they can be compared.
        max_log_count = max(1.0, *(np.log1p(matrix).max() for matrix in matrices.values()))
        for column, (key, label) in enumerate(labels.items()):
            left = strip_left + column * (side + _PADDING)
            if line == 0:
                middle, size = left + side / 2, min(7, 9 * side)
                axes.text(middle, 0.04, label, ha="center", va="top", size=size, weight="bold")
            if key in matrices:
                axes.imshow(
                    np.log1p(matrices[key]) / max_log_count,
                    extent=(left, left + side, top + side, top),
                    cmap="Greys",
                    clim=(0, 1),
                    interpolation="none",
                )
                frame = Rectangle((left, top), side, side, fill=False, lw=0.4, ec=style.GREY)
                axes.add_patch(frame)
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure
