"""The figure of the candidate's speedup as published and with each engine."""

import itertools

from matplotlib.figure import Figure

from reorderlab.evidence.attribution import BINARIES, BOUND, NATIVE, PUBLISHED, RATIOS, Gap, Step
from reorderlab.evidence.formatting import describe_graph_set, describe_threads
from reorderlab.figures.layout import (
    Line,
    create_line_figure,
    enumerate_items,
    plot_estimate,
    set_ratio_axis,
)
from reorderlab.figures.style import BLACK, BLUE, VERMILION, ArtistStyle

_MARKERS: dict[str, ArtistStyle] = {
    PUBLISHED: {"marker": "x", "color": BLACK},
    BINARIES: {"marker": "s", "color": VERMILION},
    BOUND: {"marker": "s", "color": VERMILION, "markerfacecolor": "white"},
    NATIVE: {"marker": "o", "color": BLUE},
}
_TEXT_BACKGROUND = {"facecolor": "white", "linewidth": 0, "pad": 0}


def plot_attribution(gap: Gap) -> Figure:
    """Plot each step of `gap` on a line, under the heading of its opponent."""
    lines: list[Line[Step]] = []
    for opponent, steps in itertools.groupby(gap.steps, key=lambda step: step.opponent):
        lines.append((f"Over {opponent}", None))
        lines += [(step.source.replace(", ", ",\n"), step) for step in steps]
    figure, panels = create_line_figure(lines, len(RATIOS), pitch=0.26, margin=0.9)
    for axes, (ratio, title) in zip(panels, RATIOS.items(), strict=True):
        axes.set_title(title)
        for y, step in enumerate_items(lines):
            value = step.estimates[ratio].value
            plot_estimate(axes, y, step.estimates[ratio], **_MARKERS[step.source])
            axes.text(value, y - 0.25, f"{value:.2f}", ha="center", size=6.5, bbox=_TEXT_BACKGROUND)
    set_ratio_axis(panels, lines, max_ticks=4)
    figure.supxlabel(
        "The candidate's speedup at reuse 1, with 95% interval\n"
        f"{describe_graph_set(gap.cohort, gap.subset, gap.coverage)}\n"
        f"{describe_threads(gap.setup.threads, gap.condition)}",
        fontsize=7,
    )
    return figure
