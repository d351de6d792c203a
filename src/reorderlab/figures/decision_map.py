"""The figure of the frozen rule's regions, with every graph whose features are known."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from reorderlab.evidence.formatting import format_row_name
from reorderlab.evidence.queries import sort_rows_by_cohort
from reorderlab.figures import style
from reorderlab.figures.style import ArtistStyle
from reorderlab.models.evidence import Evidence, Row


class Region(NamedTuple):
    """A rectangle in which the rule takes the candidate, up to a mean degree of `max_degree`."""

    working_set: tuple[float, float]
    degree_cv: tuple[float, float]
    max_degree: float


REGIONS = (
    Region((0, 0.82), (0, 2.68), math.inf),
    Region((0.82, 3.2), (0, 2.68), 60),
    Region((0, 3.2), (8, math.inf), math.inf),
)
_FILL: ArtistStyle = {"facecolor": "#D9EAF5", "linewidth": 0}
_HATCH: ArtistStyle = _FILL | {"facecolor": "white", "edgecolor": "#9CC6E3", "hatch": "//////"}
_MARKERS: dict[str, ArtistStyle] = {
    "candidate": {"marker": "o", "color": style.BLUE, "linestyle": ""},
    "rabbit": {"marker": "s", "color": style.ORANGE, "linestyle": ""},
}
_MIN_DEGREE_CV = 0.02  # a regular graph's CV is 0, which a logarithmic axis cannot show
_KEY_LINE_HEIGHT, _MAP_HEIGHT, _TOP_MARGIN = 0.095, 2.3, 0.52  # inches


def plot_decision_map(evidence: Evidence) -> Figure:
    """Plot the graphs of `evidence` by their measured features, or else their published ones."""
    rows = [row for row in sort_rows_by_cohort(evidence) if row.decision or row.published]
    if not rows:
        return style.plot_placeholder("No graph's features are known.")
    points = np.array(list(map(_get_coordinates, rows)))
    names = [style.truncate_label(format_row_name(row)) for row in rows]
    column_count = 3 if max(map(len, names)) <= 18 else 2
    key_line_count = math.ceil(len(rows) / column_count)
    bottom_margin = 0.5 + key_line_count * _KEY_LINE_HEIGHT
    height = bottom_margin + _MAP_HEIGHT + _TOP_MARGIN
    figure = Figure(figsize=(style.COLUMN_WIDTH, height))
    axes = figure.add_axes((0.135, bottom_margin / height, 0.84, _MAP_HEIGHT / height))
    _plot_regions(axes, points)
    for index, row in enumerate(rows):
        if row.decision:
            axes.plot(*points[index], **_MARKERS[row.decision])
        elif row.published:
            axes.plot(*points[index], **_MARKERS[row.published.decision], markerfacecolor="white")
        column, line = divmod(index, key_line_count)
        x = 0.05 + 0.96 * column / column_count
        y = (key_line_count - line - 0.4) * _KEY_LINE_HEIGHT / height
        weight = "bold" if row.phase == "rule2_holdout" else "normal"
        figure.text(x, y, f"{index + 1} ", size=5.5, ha="right")
        figure.text(x, y, names[index], size=5.5, weight=weight)
    _annotate_points(axes, points)
    _add_legend(figure, has_published=not all(row.decision for row in rows))
    return figure


def _get_coordinates(row: Row) -> tuple[float, float]:
    """Return the working set ratio and the degree CV of `row`."""
    features = row.published if row.published and not row.decision else row.features
    return features.property_wsr_llc or 0, max(features.degree_cv or 0, _MIN_DEGREE_CV)


def _plot_regions(axes: Axes, points: np.ndarray) -> None:
    """Fill `REGIONS`, on logarithmic axes that span them and `points`."""
    low = np.minimum(points.min(axis=0) / (2, 1.4), (0.1, 0.5))
    high = np.maximum(points.max(axis=0) * (2, 1.4), (10, 16))
    axes.set(xscale="log", yscale="log", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    for region in REGIONS:
        axes.fill_between(
            np.clip(region.working_set, low[0], high[0]),
            *np.clip(region.degree_cv, low[1], high[1]),
            **(_FILL if region.max_degree == math.inf else _HATCH),
        )
    style.set_plain_log_ticks(axes.xaxis)
    style.set_plain_log_ticks(axes.yaxis, subs=(1, 2, 5))
    axes.set(
        xlabel="PageRank's working set / 22 MiB cache",
        ylabel="Sampled degree CV (shuffled, unless “as given”)",
    )


def _annotate_points(axes: Axes, points: np.ndarray) -> None:
    """Number each of `points`, on the side that is farthest from other points and numbers."""
    positions = axes.transData.transform(points) * 72 / axes.figure.dpi
    angles = np.radians([0, 180, 90, 270, 45, 135, 315, 225])
    offsets = np.column_stack([6.8 * np.cos(angles), 5.6 * np.sin(angles)])
    occupied = list(positions)
    for index, position in enumerate(positions):
        others = np.delete(occupied, index, axis=0)
        distances = np.linalg.norm((position + offsets)[:, None] - others, axis=2)
        offset = offsets[distances.min(axis=1, initial=11).argmax()]
        occupied.append(position + offset)
        axes.annotate(
            str(index + 1),
            points[index],
            offset,
            textcoords="offset points",
            ha="center",
            va="center_baseline",
            size=5.5,
        )


def _add_legend(figure: Figure, has_published: bool) -> None:
    handles = [
        Patch(label="Candidate's region", **_FILL),
        Patch(label="Only if mean degree ≤ 60", **_HATCH),
        Line2D([], [], label="Takes the candidate", **_MARKERS["candidate"]),
        Line2D([], [], label="Falls back", **_MARKERS["rabbit"]),
    ]
    if has_published:
        hollow: ArtistStyle = dict(
            _MARKERS["candidate"], color=style.BLACK, markerfacecolor="white"
        )
        handles.append(Line2D([], [], label="Hollow: published features", **hollow))
    figure.legend(handles=handles, loc="upper center", ncols=2, labelspacing=0.3)
