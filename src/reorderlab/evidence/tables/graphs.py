"""Tables about the study's question, with a row for each graph."""

import math

from msgspec.structs import replace

from reorderlab.evidence.decisions import CACHE_SIZES_MIB
from reorderlab.evidence.design import PLAIN_NAME, describe_fallback
from reorderlab.evidence.formatting import KERNEL_NAMES, add_interval_headings, to_cells
from reorderlab.evidence.pooling import COHORT_BY_PHASE
from reorderlab.evidence.published import compute_published_ratios
from reorderlab.evidence.queries import list_measured_rows, sort_rows_by_cohort
from reorderlab.evidence.render import Cell, Table
from reorderlab.evidence.rows import filter_measured, filter_row_draws
from reorderlab.evidence.tables.arms import ROW_COLUMNS, get_row_cells
from reorderlab.evidence.tables.study import drop_unpublished_columns
from reorderlab.models.evidence import Evidence, Row
from reorderlab.selector.rule import CONTROL_ARM, STUDY_REUSES


def _compare_with_published(row: Row, ratios: list[str]) -> list[Cell]:
    """Return the value, the interval and the published value of each of `ratios` in `row`."""
    published = compute_published_ratios(row.published) if row.published else {}
    estimates = row.estimates or {}
    return [cell for r in ratios for cell in (*to_cells(estimates.get(r)), published.get(r))]


def build_graphs_table(evidence: Evidence) -> Table:
    """Return the status, decision and speedups of every graph of `evidence`."""
    ratios = [f"candidate_reuse{reuse}" for reuse in STUDY_REUSES]
    rows = [
        [
            *(*get_row_cells(row), COHORT_BY_PHASE[row.phase], row.status, row.decision),
            *_compare_with_published(row, ratios),
        ]
        for row in sort_rows_by_cohort(evidence)
    ]
    columns = [*ROW_COLUMNS, "Set", "Status", "Decision"]
    for reuse in STUDY_REUSES:
        columns += [*add_interval_headings([f"Reuse {reuse}"]), f"Published reuse {reuse}"]
    opponent = describe_fallback(evidence.setup)
    caption = f"The candidate's speedup over {opponent}, whatever the rule decides."
    caption += " The published ones are over the study's baseline." * bool(
        evidence.published and opponent == PLAIN_NAME
    )
    return drop_unpublished_columns(Table("All graphs", caption, columns, rows), evidence)


def build_measured_table(evidence: Evidence) -> Table:
    """Return the measured rows of `build_graphs_table`."""
    table = build_graphs_table(replace(evidence, rows=[*filter_measured(evidence.rows)]))
    return table.drop_columns("Status")._replace(title="The measured graphs")


def build_parts_table(evidence: Evidence) -> Table:
    """Return the speedups of mapping and of kernels on each graph of `evidence`."""
    rows = [
        [
            *get_row_cells(row),
            *_compare_with_published(row, ["mapping_speedup", "kernel_speedup"]),
            row.feature_share and 100 * row.feature_share,
        ]
        for row in list_measured_rows(evidence)
    ]
    columns = [*ROW_COLUMNS, "Mapping", "Mapping interval", "Published mapping"]
    columns += ["Kernels", "Kernels interval", "Published kernels", "Features (%)"]
    caption = (
        f"The candidate's speedup over {describe_fallback(evidence.setup)} in each part. Features"
        " are a percentage of the deployed rule's end-to-end time at reuse 1."
    )
    table = Table("Mapping, kernels, features", caption, columns, rows)
    return drop_unpublished_columns(table, evidence)


def build_features_table(evidence: Evidence) -> Table:
    """Return the size, features and decision of each graph of `evidence`."""
    rows: list[list[Cell]] = []
    for row in list_measured_rows(evidence):
        features = row.features.avg_degree, row.features.degree_cv, row.features.property_wsr_llc
        rows.append([row.graph, row.start, row.vertices, row.edges, *features, row.decision])
    columns = ["Graph", "Start", "Vertices", "Edges", "Mean degree", "Degree CV"]
    columns += ["Working set / cache", "Decision"]
    caption = "Sampled features and the decision as published: PageRank's working set, 22 MiB."
    return Table("Features and decisions", caption, columns, rows)


def build_sensitivity_table(evidence: Evidence) -> Table:
    """Return how each decision in `evidence` depends on labels, sampling and kernel."""
    rows: list[list[Cell]] = []
    for row in list_measured_rows(evidence):
        derived, sampled = row.sensitivity, row.record.sensitivity
        if not (derived and sampled and row.deployed_decisions and row.feature_time_s):
            continue
        kernels = [k for k, order in row.deployed_decisions.items() if order != row.decision]
        rows.append(
            [
                *(row.graph, row.start, row.decision, f"{derived.flip_share:.1%}"),
                *(row.features.degree_cv, sampled.exact_degree_cv, derived.exact_decision),
                *(1e3 * row.feature_time_s, 1e3 * sampled.exact_seconds),
                ", ".join(KERNEL_NAMES[kernel] for kernel in kernels) or "none",
            ]
        )
    columns = ["Graph", "Start", "Decision", "Flips", "Sampled CV", "Exact CV"]
    columns += ["Exact decision", "Sampled (ms)", "Exact (ms)", "Differs as deployed"]
    caption = (
        "How the decision changes with the labels (the share of relabellings that flip it), with"
        " exact degree statistics, and by kernel."
    )
    return Table("Sensitivity of the decision", caption, columns, rows)


def build_cache_table(evidence: Evidence) -> Table:
    """Return how each decision in `evidence` depends on the size of the last-level cache."""
    rows: list[list[Cell]] = []
    for row in sort_rows_by_cohort(evidence):
        if row.sensitivity:
            counts = row.sensitivity.candidate_kernels_by_cache
            rows.append([row.graph, row.start, "measured", *counts])
        elif row.published and evidence.published:
            counts = evidence.published.audit.candidate_kernels_by_cache[row.graph]
            rows.append([row.graph, row.start, "published", *counts])
    columns = ["Graph", "Start", "Features", *(f"{size} MiB" for size in CACHE_SIZES_MIB)]
    caption = "How many of the seven kernels get the candidate at each size of last-level cache."
    return Table("Decisions by cache size", caption, columns, rows)


def build_noise_table(evidence: Evidence) -> Table:
    """Return the trial counts of each graph of `evidence`, and its control arm's ratios if any."""
    rows = []
    for row in list_measured_rows(evidence):
        control: list[Cell] = [None] * 4
        if by_kernel := row.by_kernel and row.by_kernel.same_against_same:
            worst = max(by_kernel, key=lambda kernel: abs(math.log(by_kernel[kernel])))
            end_to_end = to_cells(row.estimates[f"{CONTROL_ARM}_reuse1"])
            control = [*end_to_end, KERNEL_NAMES[worst], by_kernel[worst]]
        draws = [draw for arm in filter_row_draws(row).arms.values() for draw in arm.draws]
        counts = [len(trials) for draw in draws for trials in draw.trials.values()]
        trials = f"{min(counts)} to {max(counts)}", f"{row.noisy_cells} of {len(counts)}"
        rows.append([*get_row_cells(row), *control, *trials])
    control_columns = ["End to end, reuse 1", "95% interval", "Worst kernel", "Its ratio"]
    columns = [*ROW_COLUMNS, *control_columns, "Trials per cell", "Noisy cells"]
    caption = (
        "A cell is one kernel in one draw of one arm. It is noisy if its trials still varied too"
        " much at the maximum trial count."
    )
    table = Table("Noise", caption, columns, rows)
    if not any(row[len(ROW_COLUMNS)] for row in rows):
        return table.drop_columns(*control_columns)
    control_caption = "The ratios compare two arms of the same ordering, so the true value is 1."
    return table._replace(caption=f"{control_caption} {caption}")
