"""The figure of the time of one end-to-end run, by stage."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from reorderlab.evidence.design import describe_fallback, get_fallback_arm
from reorderlab.figures.layout import (
    create_line_figure,
    enumerate_items,
    format_footer,
    list_graph_lines,
)
from reorderlab.figures.style import (
    BLACK,
    BLUE,
    LIGHT_GREY,
    ORANGE,
    SKY,
    VERMILION,
    assign_arm_styles,
)
from reorderlab.models.evidence import Evidence, MeasuredRow

# The colour and the hatch of each stage.
_STAGE_FILLS = {
    "Features": (SKY, "xxxxxx"),
    "Wrapper": (VERMILION, "......"),
    "Generation": (BLUE, ""),
    "Check": (BLACK, ""),
    "Relocation": (ORANGE, "//////"),
    "Kernel": (LIGHT_GREY, ""),
}
_BAR_COUNT = 3


def plot_stages(evidence: Evidence) -> Figure:
    """Plot a stacked bar for each graph and study arm of `evidence`, relative to the fallback."""
    lines = list_graph_lines(evidence)
    bar_height = 1 / (_BAR_COUNT + 0.6)
    pitch = (0.092 if len(lines) < 20 else 0.072) / bar_height
    figure, (axes,) = create_line_figure(lines, pitch=pitch, margin=0.8)
    boxes: dict[str, list] = {stage: [] for stage in _STAGE_FILLS}
    for y, row in enumerate_items(lines):
        fallback = get_fallback_arm(row.record.settings)
        arm_styles = assign_arm_styles(["original", fallback, "candidate"])
        fallback_seconds = sum(_list_stage_seconds(row, fallback))
        for index, arm in enumerate(arm_styles):
            seconds = np.cumsum([0, *_list_stage_seconds(row, arm)])
            edges = seconds / fallback_seconds
            middle = y + (index - (_BAR_COUNT - 1) / 2) * bar_height
            top, bottom = middle - 0.44 * bar_height, middle + 0.44 * bar_height
            for stage, left, right in zip(_STAGE_FILLS, edges, edges[1:], strict=False):
                boxes[stage].append([(left, top), (right, top), (right, bottom), (left, bottom)])
            label = f"{arm_styles[arm].label}, {_format_duration(seconds[-1])}"
            transform = axes.get_yaxis_transform()
            axes.text(1.02, middle, label, va="center", size=5, transform=transform)
    for stage, (color, hatch) in _STAGE_FILLS.items():
        bars = PolyCollection(
            boxes[stage], label=stage, facecolor=color, hatch=hatch, edgecolor=BLACK, linewidth=0
        )
        axes.add_collection(bars)
    axes.axvline(1, color=LIGHT_GREY, linewidth=0.5, zorder=0)
    axes.set_xlim(0, axes.dataLim.x1)
    footer = format_footer([row for _, row in enumerate_items(lines)])
    reference = describe_fallback(evidence.setup)
    figure.supxlabel(f"Time at reuse 1, relative to {reference}\n{footer}", fontsize=7)
    figure.legend(loc="outside upper center", ncols=3, handlelength=1)
    return figure


def _list_stage_seconds(row: MeasuredRow, arm: str) -> list[float]:
    """Return the seconds of `arm` in each stage. Only the rule's choice pays for the features."""
    costs = row.costs[arm]
    choice = "candidate" if row.decision == "candidate" else get_fallback_arm(row.record.settings)
    feature_seconds = row.feature_time_s if arm == choice else None
    mapping, *others = (costs.stage_s[stage] for stage in ("mapping", "validation", "relocation"))
    generation = costs.stage_s.get("own_timer", mapping)
    return [
        feature_seconds or 0.0,
        mapping - generation,
        generation,
        *others,
        costs.kernel_s["mix"],
    ]


def _format_duration(seconds: float) -> str:
    return f"{1e3 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"
