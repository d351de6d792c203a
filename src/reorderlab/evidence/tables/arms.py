"""Tables that compare every arm with the baseline, and give its costs. Any campaign has them."""

import math
from collections.abc import Callable, Sequence

from reorderlab.evidence.formatting import (
    ENGINE_NAMES,
    KERNEL_NAMES,
    add_interval_headings,
    describe_cohort,
    fits_simulated_cache,
    format_arm_name,
    format_size,
    join_words,
    to_cells,
)
from reorderlab.evidence.queries import (
    View,
    find_best_arm,
    list_contenders,
    list_measured_rows,
    list_views,
    select_measured_aggregates,
)
from reorderlab.evidence.render import Cell, Table
from reorderlab.evidence.speedups import MIX, compute_break_even, format_speedup_name
from reorderlab.models.evidence import Aggregate, ArmCosts, Estimates, Evidence, MeasuredRow, Row

ROW_COLUMNS = ("Graph", "Start", "Condition")
VIEW_COLUMNS = ("Set", "Start", "Engine", "Setup", "Placement", "Condition", "Graphs")
_NO_PLACEMENT = "not recorded"
_COST_SOURCES = {"reported": "its own report", "wall": "wall time"}


def get_row_cells(row: Row) -> list[Cell]:
    """Return the cells of `row` under `ROW_COLUMNS`."""
    return [row.graph, row.start, row.condition]


def get_view_cells(view: View, cohort: str, aggregate: Aggregate) -> list[Cell]:
    """Return the cells under `VIEW_COLUMNS` of the `aggregate` of `cohort` in `view`."""
    setup = ENGINE_NAMES[view.engine], view.label, str(view.setup.placement or _NO_PLACEMENT)
    return [*describe_cohort(cohort), *setup, view.condition, aggregate.coverage]


def drop_unrecorded_placement(table: Table) -> Table:
    """Return `table`, which has `VIEW_COLUMNS`, without the placement if no setup has one."""
    is_recorded = any(cell != _NO_PLACEMENT for (cell,) in table.select_columns("Placement").rows)
    return table if is_recorded else table.drop_columns("Placement")


def _describe_speedups(evidence: Evidence) -> str:
    baseline = "not reordering" if evidence.baseline == "original" else evidence.baseline
    caption = f"Speedup over {baseline}, end to end, as the geometric mean over kernels."
    if any(not c.mapping_s for row in list_measured_rows(evidence) for c in row.costs.values()):
        caption += " An order of unknown cost has kernel times only."
    sources = {
        f"{arm} is {_COST_SOURCES[costs.cost_source]}": None
        for row in list_measured_rows(evidence)
        for arm, costs in row.costs.items()
        if costs.cost_source
    }
    return f"{caption} The cost of {join_words(sources)}." if sources else caption


def _get_speedup_columns(evidence: Evidence) -> list[str]:
    reuses = [f"Reuse {reuse:g}" for reuse in evidence.reuses]
    return ["Order", *add_interval_headings([*reuses, "Kernels only"])]


def _get_speedup_cells(evidence: Evidence, estimates: Estimates, arm: str) -> list[Cell]:
    names = [
        format_speedup_name(arm, reuse, evidence.baseline) for reuse in (*evidence.reuses, None)
    ]
    return [
        format_arm_name(arm),
        *(cell for name in names for cell in to_cells(estimates.get(name))),
    ]


def _tabulate_means(evidence: Evidence, title: str, views: Sequence[View]) -> Table:
    rows = [
        get_view_cells(view, cohort, aggregate)
        + _get_speedup_cells(evidence, aggregate.these_graphs, arm)
        for view in views
        for cohort, aggregate in select_measured_aggregates(view.aggregates).items()
        for arm in list_contenders(view.setup.settings, evidence.baseline)
    ]
    caption = f"{_describe_speedups(evidence)} The intervals apply to these graphs only."
    columns = [*VIEW_COLUMNS, *_get_speedup_columns(evidence)]
    return drop_unrecorded_placement(Table(title, caption, columns, rows))


def build_means_table(evidence: Evidence) -> Table:
    """Return each arm's mean speedup in the primary view of `evidence`."""
    return _tabulate_means(evidence, "Each order, over all graphs", list_views(evidence)[:1])


def build_setups_table(evidence: Evidence) -> Table:
    """Return each arm's mean speedup in every view of `evidence`."""
    return _tabulate_means(evidence, "Results by setup and condition", list_views(evidence))


def build_speedups_table(evidence: Evidence) -> Table:
    """Return each arm's speedup on each graph of `evidence`."""
    rows = [
        get_row_cells(row) + _get_speedup_cells(evidence, row.estimates, arm)
        for row in list_measured_rows(evidence)
        for arm in list_contenders(row.record.settings, evidence.baseline)
    ]
    columns = [*ROW_COLUMNS, *_get_speedup_columns(evidence)]
    return Table("Each order on each graph", _describe_speedups(evidence), columns, rows)


def build_best_table(evidence: Evidence) -> Table:
    """Return the fastest arm for each graph and reuse of `evidence`."""
    rows = []
    for row in list_measured_rows(evidence):
        for reuse in evidence.reuses:
            arm, estimate, tied_arms = find_best_arm(row.estimates, row.costs, reuse)
            speedup = to_cells(None if arm == "original" else estimate)
            ties = ", ".join(map(format_arm_name, tied_arms))
            rows.append([*get_row_cells(row), f"{reuse:g}", format_arm_name(arm), *speedup, ties])
    columns = [*ROW_COLUMNS, "Reuse", "Fastest", "Speedup", "Speedup interval", "Tied with"]
    caption = (
        "The speedup is over not reordering. Two orders are tied if their 95% intervals overlap."
    )
    return Table("The fastest order for each graph", caption, columns, rows)


type CellsGetter = Callable[[MeasuredRow, ArmCosts], list[Cell]]


def _tabulate_arms(
    evidence: Evidence, get_cells: Callable[[MeasuredRow, ArmCosts], list[Cell]]
) -> list[list[Cell]]:
    return [
        [*get_row_cells(row), format_arm_name(arm), *get_cells(row, costs)]
        for row in list_measured_rows(evidence)
        for arm, costs in row.costs.items()
    ]


def _format_break_even(costs: ArmCosts, reuse: float | None) -> Cell:
    if not (costs.mapping_s and costs.mapping_s[MIX]):
        return None
    return "never" if reuse is None else math.ceil(reuse)


def _fits_cache(row: MeasuredRow) -> bool:
    return fits_simulated_cache(row.vertices, row.record.settings.simulated_cache_bytes or 0)


def build_costs_table(evidence: Evidence) -> Table:
    """Return the mapping cost, memory, run time and locality of each arm on each graph."""

    def get_cells(row: MeasuredRow, costs: ArmCosts) -> list[Cell]:
        return [
            1e3 * costs.mapping_s[MIX] if costs.mapping_s else None,
            costs.cost_source and _COST_SOURCES[costs.cost_source],
            None if costs.peak_bytes is None else costs.peak_bytes / 2**20,
            1e3 * costs.kernel_s[MIX],
            _format_break_even(costs, compute_break_even(costs, row.costs["original"])),
            *(costs.mean_log2_gap, costs.bandwidth, costs.bits_per_edge),
            None if costs.miss_rate is None or _fits_cache(row) else 100.0 * costs.miss_rate,
        ]

    caption = (
        "Mapping includes its check and the relocation; a run is of the mean kernel. At the"
        " break-even reuse, the speedup over not reordering reaches 1. The gap is the distance"
        " between the ids at the two ends of an edge, and the bandwidth is the largest gap. Bits"
        " per edge are those of Elias gamma codes of the gaps between a vertex's neighbours."
    )
    if evidence.setup and (cache_bytes := evidence.setup.settings.simulated_cache_bytes):
        cache = format_size(cache_bytes)
        caption += f" Misses are those of a pull pass in a simulated LRU cache of {cache}."
    if graphs := {row.graph: None for row in list_measured_rows(evidence) if _fits_cache(row)}:
        caption += (
            f" The vertex data of {join_words(graphs)} fits that cache, so the miss rate does"
            " not depend on the order, and is omitted."
        )
    columns = [*ROW_COLUMNS, "Order", "Mapping (ms)", "Timed by", "Peak memory (MiB)", "Run (ms)"]
    columns += ["Break-even reuse", "Mean log2 gap", "Bandwidth", "Bits per edge", "Misses (%)"]
    table = Table("Cost and locality", caption, columns, _tabulate_arms(evidence, get_cells))
    # Only a command is timed by something else, and only version 3 records the other three.
    optional = {"Timed by", "Peak memory (MiB)", "Bandwidth", "Bits per edge"}
    return table.drop_columns(*optional - set(table.drop_empty_columns().columns))


def _tabulate_kernels(
    evidence: Evidence, title: str, caption: str, get_cell: Callable[[ArmCosts, str], Cell]
) -> Table:
    kernels = evidence.setup.settings.kernels if evidence.setup else []
    rows = _tabulate_arms(
        evidence,
        lambda _, costs: [get_cell(costs, k) if k in costs.kernel_s else None for k in kernels],
    )
    columns = [*ROW_COLUMNS, "Order", *(KERNEL_NAMES.get(kernel, kernel) for kernel in kernels)]
    return Table(title, caption, columns, [row for row in rows if any(row[-len(kernels) :])])


def build_kernel_times_table(evidence: Evidence) -> Table:
    """Return the time of each kernel after each arm on each graph of `evidence`."""
    return _tabulate_kernels(
        evidence, "Kernel times", "Milliseconds.", lambda costs, k: 1e3 * costs.kernel_s[k]
    )


def build_break_even_table(evidence: Evidence) -> Table:
    """Return the break-even reuse of each arm, for each kernel and graph of `evidence`."""

    def get_cell(costs: ArmCosts, kernel: str) -> Cell:
        return _format_break_even(costs, (costs.break_even_reuse or {}).get(kernel))

    caption = "Kernel runs after which an ordering has paid for itself."
    return _tabulate_kernels(evidence, "Break-even reuse", caption, get_cell)
