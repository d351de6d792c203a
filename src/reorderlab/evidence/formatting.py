"""The names and phrases that tables, figures and sentences share."""

import re
from collections.abc import Iterable, Mapping

from reorderlab.evidence.conditions import SINGLE
from reorderlab.evidence.pooling import COHORT_NAMES
from reorderlab.evidence.render import Cell, Table
from reorderlab.evidence.speedups import BEST
from reorderlab.evidence.states import FAR, MIXED, NEAR, STEADY
from reorderlab.graph.locality import VALUE_BYTES
from reorderlab.models.evidence import Estimate, Subset
from reorderlab.models.record import GraphEntry
from reorderlab.selector.rule import STUDY_KERNELS

ENGINE_NAMES = {"reorderlab": "our code", "graphbrew": "GraphBrew's binaries"}
START_DESCRIPTIONS = {
    "shuffled": "the vertices were numbered at random",
    "given": "the vertices kept their numbers",
}
KERNEL_NAMES = dict(
    zip(STUDY_KERNELS, ("PR", "PR-SpMV", "BFS", "CC", "CC-SV", "BC", "SSSP"), strict=True)
)
_ARM_NAMES = {"original": "no reordering", BEST: "best in hindsight"}
_CONDITION_LABELS = {
    NEAR: "near (shared cache)",
    FAR: "far (separate caches)",
    MIXED: "mixed (near and far)",
    STEADY: "steady latency",
    SINGLE: "one thread",
    "unknown": "not observed",
}
_THREAD_QUALIFIERS = {
    NEAR: " on cores that share a cache",
    FAR: " on cores that share no cache",
    MIXED: " on cores that shared a cache part of the time",
    "disturbed": " on cores that other work also used",
}
# The columns that say what a table is about.
_CONTEXT_COLUMNS = ("Set", "Engine", "Setup", "Placement", "Start", "Condition")


def format_arm_name(arm: str) -> str:
    """Return the name under which `arm` is shown."""
    return _ARM_NAMES.get(arm, arm)


def format_condition(condition: str) -> str:
    """Return the label under which `condition` is shown."""
    return _CONDITION_LABELS.get(condition, condition)


def format_setup_label(setup_label: str, condition: str) -> str:
    """Return `setup_label`, such as "2 threads", with `condition` if that adds anything."""
    return setup_label if condition == SINGLE else f"{setup_label}, {condition}"


def describe_threads(threads: int, condition: str) -> str:
    """Return the count `threads` and their `condition`, as part of a sentence."""
    return format_count(threads, "thread") + _THREAD_QUALIFIERS.get(condition, "")


def describe_graph_set(cohort: str, subset: Subset, coverage: str) -> str:
    """Return a phrase such as "3 of 7 selected holdouts" for `coverage` of `subset` of `cohort`."""
    return f"{coverage} {'selected ' * (subset == 'selected')}{COHORT_NAMES[cohort]}"


def format_row_name(row: GraphEntry) -> str:
    """Return the graph of `row`, marked if it kept its own vertex order."""
    return row.graph + " as given" * (row.start == "given")


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_size(byte_count: int) -> str:
    """Return `byte_count` in MiB, or in KiB if it is less than one."""
    return f"{byte_count / 2**20:g} MiB" if byte_count >= 2**20 else f"{byte_count / 2**10:g} KiB"


def format_estimate(estimate: Estimate, unit: str = "") -> str:
    """Return the value of `estimate`, then `unit`, then its 95% interval in parentheses."""
    interval = estimate.interval
    text = "{:.2f} to {:.2f}".format(*interval) if interval else "no interval"
    return f"{estimate.value:.2f}{unit} ({text})"


def fits_simulated_cache(vertices: int, cache_bytes: int) -> bool:
    """Return True if a value for each of `vertices` fits, so that no order changes the misses."""
    return vertices * VALUE_BYTES <= cache_bytes


def join_words(words: Iterable[str]) -> str:
    """Return `words`, of which there is at least one, as "a, b and c"."""
    *first_words, last_word = words
    return f"{', '.join(first_words)} and {last_word}" if first_words else last_word


def truncate_hashes(text: str) -> str:
    """Return `text` with each hexadecimal hash cut to 12 digits."""
    return re.sub(r"\b([0-9a-f]{12})[0-9a-f]{20,}\b", r"\1", text)


def describe_cohort(cohort: str) -> tuple[str, str]:
    """Return the name of the graph set of `cohort`, and its start."""
    graph_set = cohort.removesuffix("_given")
    return COHORT_NAMES[graph_set], "shuffled" if cohort == graph_set else "given"


def to_cells(estimate: Estimate | None) -> list[Cell]:
    """Return the value and the interval of `estimate`, as two cells of a table."""
    return [estimate.stored_value, estimate.interval] if estimate else [None, None]


def add_interval_headings(names: Iterable[str]) -> list[str]:
    """Return each of `names`, followed by its interval's heading, to go above `to_cells`."""
    return [heading for name in names for heading in (name, f"{name} interval")]


def _label_conditions(table: Table) -> Table:
    """Return `table` with a label for each condition. One thread needs none beside its setup."""
    if "Condition" not in table.columns:
        return table
    index, has_setup = table.columns.index("Condition"), "Setup" in table.columns

    def get_label(cell: Cell) -> Cell:
        return None if not cell or (has_setup and cell == SINGLE) else format_condition(str(cell))

    return table._replace(
        rows=[[*r[:index], get_label(r[index]), *r[index + 1 :]] for r in table.rows]
    )


def fold_constant_columns(table: Table, known: Mapping[str, str] | None = None) -> Table:
    """Return `table` with each context column that has one value moved into the caption.

    The caption omits a value that the reader already has: that in `known` under its column's name.
    """
    table = _label_conditions(table)
    for name in (name for name in _CONTEXT_COLUMNS if name in table.columns):
        cells = [cell for (cell,) in table.select_columns(name).rows]
        values = {str(cell) for cell in cells if cell}
        # A condition does not apply to the setups with one thread, so it stays in its rows.
        is_partial = name == "Condition" and "Setup" in table.columns and not all(cells)
        if len(values) > 1 or (values and is_partial):
            continue
        if values and values != {(known or {}).get(name)}:
            table = table._replace(caption=f"{table.caption} {name}: {values.pop()}.".strip())
        table = table.drop_columns(name)
    return table
