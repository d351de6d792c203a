"""The figure of the candidate's speedups over the fallback, beside the published ones."""

from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reorderlab.evidence.design import describe_fallback
from reorderlab.evidence.pooling import group_by_cohort
from reorderlab.evidence.published import compute_published_ratios
from reorderlab.evidence.rows import filter_measured
from reorderlab.figures.layout import (
    Line,
    create_heading,
    create_line_figure,
    enumerate_items,
    format_coverage,
    format_footer,
    format_graph_label,
    plot_estimate,
    set_ratio_axis,
)
from reorderlab.figures.style import BLACK, BLUE, GREY, ORANGE, ArtistStyle
from reorderlab.models.evidence import Estimates, Evidence, Subset
from reorderlab.selector.rule import STUDY_REUSES

_MARKERS: dict[str | None, ArtistStyle] = {
    "candidate": {"marker": "o", "color": BLUE, "label": "Rule takes the candidate"},
    "rabbit": {"marker": "s", "color": ORANGE, "label": "Rule falls back"},
    "mean": {"marker": "D", "color": BLACK, "label": "Mean of those measured"},
    "published": {"marker": "x", "color": GREY, "label": "Published, same graphs"},
}
# The label and the policy of each subset's mean.
_MEANS: dict[Subset, tuple[str, str]] = {
    "selected": ("Selected", "candidate"),
    "all": ("Portfolio", "rule_published"),
}


class _Speedups(NamedTuple):
    """The ratios of one graph or mean. `marker` is a key of `_MARKERS` if it was measured."""

    marker: str | None
    estimates: Estimates | None
    published: dict[str, float]
    policy: str = "candidate"


def plot_speedups(evidence: Evidence) -> Figure:
    """Plot the speedup of each graph and mean of `evidence`, in one panel for each reuse."""
    lines = _list_speedup_lines(evidence)
    figure, panels = create_line_figure(lines, len(STUDY_REUSES), pitch=0.14, margin=1.1)
    used_markers = set()
    for axes, reuse in zip(panels, STUDY_REUSES, strict=True):
        axes.set_title(f"Reuse {reuse}")
        for y, item in enumerate_items(lines):
            ratio = f"{item.policy}_reuse{reuse}"
            if item.estimates:
                plot_estimate(axes, y, item.estimates[ratio], **_MARKERS[item.marker])
                used_markers.add(item.marker)
            if item.published:
                axes.plot(item.published[ratio], y, **_MARKERS["published"])
                used_markers.add("published")
    labels = panels[0].get_yticklabels()
    for y, item in enumerate_items(lines):
        labels[y].set_color("black" if item.estimates else GREY)
        labels[y].set_fontstyle("italic" if item.marker == "mean" else "normal")
    set_ratio_axis(panels, lines, max_ticks=4)
    footer = format_footer(filter_measured(evidence.rows))
    quantity = f"Speedup over {describe_fallback(evidence.setup)}"
    figure.supxlabel(f"{quantity}, with 95% interval\n{footer}", fontsize=7)
    handles = [Line2D([], [], linestyle="", **_MARKERS[m]) for m in _MARKERS if m in used_markers]
    figure.legend(handles=handles, loc="outside upper center", ncols=2)
    return figure


def _list_speedup_lines(evidence: Evidence) -> list[Line[_Speedups]]:
    lines: list[Line[_Speedups]] = []
    for cohort, members in group_by_cohort(evidence.rows).items():
        # The holdouts are the study's test set, so the unmeasured ones are listed too.
        rows = members if cohort == "holdouts" else filter_measured(members)
        if rows:
            lines.append(create_heading(cohort, format_coverage(members)))
        for row in rows:
            published = compute_published_ratios(row.published) if row.published else {}
            item = _Speedups(row.decision, row.estimates, published)
            lines.append((format_graph_label(row), item))
        for subset, (label, policy) in _MEANS.items():
            aggregate = evidence.aggregates[cohort][subset]
            if aggregate.measured:
                item = _Speedups("mean", aggregate.these_graphs, aggregate.published, policy)
                lines.append((f"{label}, {aggregate.coverage}", item))
    return lines
