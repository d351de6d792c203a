"""The list of a campaign's figures, and their export to files."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from reorderlab.evidence.attribution import attribute_gap
from reorderlab.evidence.machines import list_machine_points, list_scaling_series
from reorderlab.evidence.queries import has_study_results, select_main_ratio
from reorderlab.evidence.rows import filter_measured
from reorderlab.evidence.sizes import select_size_source
from reorderlab.figures import style
from reorderlab.figures.adjacency import plot_adjacency
from reorderlab.figures.attribution import plot_attribution
from reorderlab.figures.choices import plot_choices
from reorderlab.figures.comparison import plot_orders, plot_reuse_curves
from reorderlab.figures.decision_map import plot_decision_map
from reorderlab.figures.heatmap import plot_arms_by_kernel, plot_kernel_heatmap
from reorderlab.figures.machines import plot_machines, plot_scaling
from reorderlab.figures.speedups import plot_speedups
from reorderlab.figures.stages import plot_stages
from reorderlab.models.evidence import Evidence


class Plot(NamedTuple):
    """A figure that is not yet plotted. Call `create_figure` inside `style.apply_style()`."""

    create_figure: Callable[[], Figure]
    caption: str


def list_plots(evidence: Evidence, others: Sequence[Evidence] = ()) -> dict[str, Plot]:
    """Return the plots of `evidence` by name. The campaigns `others` add to the comparisons."""
    rows = filter_measured(evidence.rows)

    def bind_plot(
        plot: Callable[[Evidence], Figure], caption: str, source: Evidence = evidence
    ) -> Plot:
        placeholder = partial(style.plot_placeholder, "No graph was measured.")
        return Plot(partial(plot, source) if source.setup else placeholder, caption)

    plots = {
        "choices": bind_plot(
            plot_choices,
            "The fastest choice for each graph, with the time to reorder included. It is computed"
            " from the mean times, so a boundary between two close choices is uncertain.",
            select_size_source(evidence, others),
        ),
        "orders": bind_plot(
            plot_orders, "Each order's mean over the graphs. Above 1, reordering saves time."
        ),
        "reuse": bind_plot(
            plot_reuse_curves,
            "The geometric mean over the kernels of the end-to-end speedup, as in the tables. A"
            " triangle at the edge is an order of unknown cost, by kernel time alone.",
        ),
        "by_kernel": bind_plot(
            plot_arms_by_kernel,
            "Each order's geometric mean over the graphs, for each kernel. An order of unknown"
            " cost has no end-to-end speedup.",
        ),
    }
    if all(row.record.arms["original"].density for row in rows):
        caption = "Arcs in each cell of the adjacency matrix. Darker is more, on a log scale."
        plots["adjacency"] = bind_plot(plot_adjacency, caption)
    plots |= _list_setup_plots(evidence, others)
    if not has_study_results(evidence):
        return plots
    if (gap := attribute_gap(evidence, others)) and len(gap.steps) > 1:
        plots["gap"] = Plot(partial(plot_attribution, gap), gap.describe())
    return plots | {
        "speedups": bind_plot(
            plot_speedups,
            "The candidate's end-to-end speedup on each graph, whatever the rule decides. The"
            " portfolio counts a graph on which the rule falls back as 1. A graph in grey was not"
            " measured. The published figures are over the study's baseline.",
        ),
        "decision_map": Plot(
            partial(plot_decision_map, evidence),
            "The frozen rule as published. The final holdouts are bold in the key.",
        ),
        "stages": bind_plot(
            plot_stages,
            "The kernel time is the arithmetic mean over the kernels, so the bars differ from the"
            " speedups, which are geometric means. The rule's choice also pays for the features.",
        ),
        "kernels": bind_plot(
            plot_kernel_heatmap, "Above 1, the kernel runs faster after the candidate."
        ),
    }


def _list_setup_plots(evidence: Evidence, others: Sequence[Evidence]) -> dict[str, Plot]:
    """Return the plots that compare setups, if `evidence` has several machines or thread counts."""
    plots, (_, description) = {}, select_main_ratio(evidence)
    points = list_machine_points(evidence, others)
    if len({(point.cpu, point.label) for point in points}) > 1:
        plots["machines"] = Plot(
            partial(plot_machines, points, description),
            "The result by machine, thread count and condition. Each line is the mean of the graphs"
            " that its setup covers, so compare only lines of equal coverage and condition.",
        )
    if sweeps := list_scaling_series(evidence):
        plots["scaling"] = Plot(
            partial(plot_scaling, sweeps, description),
            "Geometric means over the kernels, and over the graphs that every thread count covers."
            " A thread count may run on another type of core: see its placement in the setups.",
        )
    return plots


def write_figures(
    evidence: Evidence, directory: Path | str, others: Sequence[Evidence] = ()
) -> None:
    """Write NAME.pdf and NAME.png into `directory` for each plot of `evidence`."""
    with style.apply_style():
        for name, plot in list_plots(evidence, others).items():
            figure = plot.create_figure()
            for file_format in ("pdf", "png"):
                style.save_figure(figure, Path(directory) / f"{name}.{file_format}")
