"""The figure of the fastest order on each graph, by graph size and reuse."""

import itertools

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from reorderlab.evidence.formatting import describe_cohort
from reorderlab.evidence.rows import filter_pooled
from reorderlab.evidence.sizes import list_kernel_scopes, list_size_groups
from reorderlab.evidence.speedups import compute_speedup
from reorderlab.figures.layout import Line, create_line_figure, enumerate_items, format_footer
from reorderlab.figures.style import LIGHT_GREY, ArtistStyle, assign_arm_styles, truncate_label
from reorderlab.models.evidence import Evidence, MeasuredRow

_DECADES, _STEPS_PER_DECADE = 3, 20
_HATCHES = ("//////", "......", "\\\\\\\\\\\\", "xxxxxx", "||||||", "------")


def plot_choices(evidence: Evidence) -> Figure:
    """Plot a bar for each pooled row of `evidence`, filled by the fastest arm at each reuse."""
    lines: list[Line[MeasuredRow]] = []
    for group in list_size_groups(evidence):
        name, start = describe_cohort(group.cohort)
        heading = f"{group.size.capitalize()}, {name.split()[0]}" + ", given" * (start == "given")
        lines.append((heading, None))
        for row in group.rows:
            lines.append((f"{truncate_label(row.graph, 18)}, {2 * row.edges / 1e6:.3g}M", row))
    scopes, rows = list_kernel_scopes(evidence), filter_pooled(evidence.rows)
    figure, panels = create_line_figure(lines, len(scopes), pitch=0.125, margin=1.2)
    fills, winners = _assign_fills(rows[0]), set()
    for axes, (label, kernel) in zip(panels, scopes.items(), strict=True):
        boxes: dict[str, list] = {arm: [] for arm in fills}
        for y, row in enumerate_items(lines):
            top, bottom = y - 0.42, y + 0.42
            for arm, left, right in _list_winning_ranges(row, kernel):
                boxes[arm].append([(left, top), (right, top), (right, bottom), (left, bottom)])
                winners.add(arm)
        for arm, fill in fills.items():
            axes.add_collection(PolyCollection(boxes[arm], **fill), autolim=False)
        axes.set(title=label if kernel else "All kernels", xlim=(0, _DECADES))
        axes.set_xticks(range(_DECADES + 1), [f"{10**d}" for d in range(_DECADES + 1)], size=5.5)
    figure.supxlabel(
        f"Reuse. Each graph is listed with its arcs, in millions.\n{format_footer(rows)}",
        fontsize=7,
    )
    handles = [Patch(**fill) for arm, fill in fills.items() if arm in winners]
    figure.legend(handles=handles, loc="outside upper center", ncols=3, handlelength=1.4)
    return figure


def _assign_fills(row: MeasuredRow) -> dict[str, ArtistStyle]:
    """Return the fill of each arm of `row`. A hatch repeats each colour's meaning."""
    fills: dict[str, ArtistStyle] = {}
    hatches = itertools.cycle(_HATCHES)
    for arm, style in assign_arm_styles(row.costs).items():
        color, hatch = (LIGHT_GREY, "") if arm == "original" else (style.color, next(hatches))
        fills[arm] = {"facecolor": color, "hatch": hatch, "label": style.label}
        fills[arm] |= {"edgecolor": "white", "linewidth": 0}
    return fills


def _list_winning_ranges(row: MeasuredRow, kernel: str | None) -> list[tuple[str, float, float]]:
    """Return each fastest arm of `row` for `kernel`, or for all, with its range of log10(reuse)."""
    arms = {arm: costs for arm, costs in row.costs.items() if costs.mapping_s}
    kernels = [kernel] if kernel else None

    def find_winner(log_reuse: float) -> str:
        reuse, original = 10**log_reuse, arms["original"]
        return max(arms, key=lambda arm: compute_speedup(arms[arm], original, reuse, kernels))

    ranges = []
    log_reuses = np.arange(_DECADES * _STEPS_PER_DECADE) / _STEPS_PER_DECADE
    for arm, group in itertools.groupby(log_reuses.tolist(), find_winner):
        starts = list(group)
        ranges.append((arm, starts[0], starts[-1] + 1 / _STEPS_PER_DECADE))
    return ranges
