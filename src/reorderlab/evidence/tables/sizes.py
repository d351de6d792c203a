"""Tables by size class: the fastest order, every order, and the policies that choose one."""

from collections.abc import Iterator

from reorderlab.evidence.formatting import (
    KERNEL_NAMES,
    add_interval_headings,
    describe_cohort,
    format_arm_name,
    to_cells,
)
from reorderlab.evidence.queries import find_best_arm, list_policies
from reorderlab.evidence.render import Cell, Table
from reorderlab.evidence.rows import find_worst_kernel
from reorderlab.evidence.sizes import (
    SIZE_DESCRIPTIONS,
    SizeGroup,
    list_kernel_scopes,
    list_size_groups,
)
from reorderlab.evidence.speedups import BEST, format_speedup_name
from reorderlab.models.evidence import Estimates, Evidence

_GROUP_COLUMNS = ("Set", "Start", "Condition", "Size", "Graphs")
_SIZE_CAPTION = f"A large graph has {SIZE_DESCRIPTIONS['large']}."


def _get_group_cells(evidence: Evidence, group: SizeGroup) -> list[Cell]:
    return [*describe_cohort(group.cohort), evidence.condition, group.size, len(group.rows)]


def _get_reuse_columns(evidence: Evidence) -> list[str]:
    return add_interval_headings(f"Reuse {reuse:g}" for reuse in evidence.reuses)


def _iter_means(evidence: Evidence) -> Iterator[tuple[list[Cell], list[str], Estimates]]:
    """Yield the leading cells, the arms and the means of each size group and kernel scope."""
    for group in list_size_groups(evidence):
        for label, kernel in list_kernel_scopes(evidence).items():
            cells = [*_get_group_cells(evidence, group), label]
            yield cells, list(group.rows[0].costs), group.estimate_means(evidence.reuses, kernel)


def build_choices_table(evidence: Evidence) -> Table:
    """Return the fastest arm of `evidence` by cohort, size class and reuse."""
    rows = []
    for cells, arms, means in _iter_means(evidence):
        for reuse in evidence.reuses:
            arm, estimate, tied_arms = find_best_arm(means, arms, reuse)
            text, mark = format_arm_name(arm), " †" * bool(tied_arms)
            if arm == "original":
                cells += [text + mark, None]
            else:
                cells += [f"{text} {estimate.value:.2f}{mark}", estimate.interval]
        rows.append(cells)
    caption = (
        "The fastest choice and its speedup over not reordering, with the time to reorder"
        f" included. {_SIZE_CAPTION} †: the 95% intervals do not separate it from another choice."
    )
    columns = [*_GROUP_COLUMNS, "Kernels", *_get_reuse_columns(evidence)]
    return Table("The fastest choice by graph size and reuse", caption, columns, rows)


def build_sizes_table(evidence: Evidence) -> Table:
    """Return the speedup of each arm of `evidence` by cohort, size class and reuse."""
    rows = []
    for cells, arms, means in _iter_means(evidence):
        for arm in (arm for arm in arms if arm != "original"):
            estimates = [means.get(format_speedup_name(arm, reuse)) for reuse in evidence.reuses]
            rows.append([*cells, arm, *(cell for each in estimates for cell in to_cells(each))])
    caption = f"End-to-end speedup over not reordering. {_SIZE_CAPTION}"
    columns = [*_GROUP_COLUMNS, "Kernels", "Order", *_get_reuse_columns(evidence)]
    return Table("Each order by graph size and reuse", caption, columns, rows)


def build_policies_table(evidence: Evidence) -> Table:
    """Return each policy's mean and worst speedup over the best arm, by size class."""
    rows: list[list[Cell]] = []
    for policy in list_policies(evidence):
        for group in list_size_groups(evidence):
            means, cells = group.estimate_means(evidence.reuses), _get_group_cells(evidence, group)
            for reuse in evidence.reuses:
                cells += to_cells(means[format_speedup_name(policy, reuse, BEST)])
            worst, kernel, graph, reuse = min(
                (*find_worst_kernel(row, policy, reuse), row.graph, reuse)
                for row in group.rows
                for reuse in evidence.reuses
            )
            location = f"{KERNEL_NAMES.get(kernel, kernel)} on {graph} at reuse {reuse:g}"
            rows.append([policy, *cells, worst, location])
    columns = ["Policy", *_GROUP_COLUMNS, *_get_reuse_columns(evidence), "Worst case", "Where"]
    caption = (
        "A policy's speedup over the best order in hindsight for each graph and kernel: 1 is"
        " perfect. The time to decide is included, and noise favours the choice in hindsight."
        f" {_SIZE_CAPTION}"
    )
    return Table("Policies against the best order", caption, columns, rows)
