"""Write a campaign's tables, and summarize it for the terminal."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from reorderlab.evidence import caveats, latex, render
from reorderlab.evidence.answer import compose_answer
from reorderlab.evidence.formatting import add_interval_headings, fold_constant_columns
from reorderlab.evidence.queries import (
    has_study_results,
    is_study_campaign,
    list_policies,
    list_views,
)
from reorderlab.evidence.render import Table
from reorderlab.evidence.sizes import select_size_source
from reorderlab.evidence.tables import arms, graphs, measurement, sizes, study
from reorderlab.files import write_atomically
from reorderlab.models.evidence import Evidence

ONE_COLUMN_TABLES = ("verdicts", "gap", "speedups")
# In Markdown these are too wide with a column for each interval.
_INLINE_INTERVAL_TABLES = ("choices", "sizes", "policies")
_TERMINAL_WIDTH = 100


def build_tables(evidence: Evidence, others: Sequence[Evidence] = ()) -> dict[str, Table]:
    """Return the tables of `evidence` that have rows, by name. A few also show `others`."""
    return {name: t for name, t in _build_all_tables(evidence, others).items() if t.rows}


def _build_all_tables(evidence: Evidence, others: Sequence[Evidence]) -> dict[str, Table]:
    tables = {}
    if has_study_results(evidence):
        tables = {
            "verdicts": study.build_verdicts_table(evidence),
            "gap": study.build_gap_table(evidence, others),
            "wrapper": study.build_wrapper_table(evidence),
            "speedups": study.build_speedups_table(evidence),
            "findings": study.build_findings_table(evidence),
            "replication": study.build_replication_table(others),
            "claims": study.build_claims_table(evidence),
            "controls": study.build_controls_table(evidence),
            "audit": study.build_audit_table(evidence),
            "graphs": graphs.build_graphs_table(evidence),
            "measured": graphs.build_measured_table(evidence),
            "parts": graphs.build_parts_table(evidence),
            "features": graphs.build_features_table(evidence),
            "sensitivity": graphs.build_sensitivity_table(evidence),
            "cache": graphs.build_cache_table(evidence),
            "noise": graphs.build_noise_table(evidence),
        }
    if is_study_campaign(evidence):
        setups = study.build_setups_table(evidence, others)
    else:
        setups = arms.build_setups_table(evidence)
    size_source = select_size_source(evidence, others)
    return tables | {
        "choices": sizes.build_choices_table(size_source),
        "sizes": sizes.build_sizes_table(size_source),
        "orders": arms.build_means_table(evidence),
        "best": arms.build_best_table(evidence),
        "policies": sizes.build_policies_table(evidence),
        "arms": arms.build_speedups_table(evidence),
        "costs": arms.build_costs_table(evidence),
        "kernel_times": arms.build_kernel_times_table(evidence),
        "break_even": arms.build_break_even_table(evidence),
        "setups": setups,
        "draws": measurement.build_draws_table(evidence),
        "missing": measurement.build_missing_table(evidence),
        "setup": measurement.build_setup_table(evidence),
        "provenance": measurement.build_provenance_table(evidence),
    }


def write_table(table: Table, directory: Path, name: str) -> None:
    """Write `table` as `name`.md, .csv and .tex. The CSV has no caption, so it folds no column."""
    folded = fold_constant_columns(table)
    frame = latex.COLUMN if name in ONE_COLUMN_TABLES else latex.PAGE
    markdown_table = folded.merge_intervals() if name in _INLINE_INTERVAL_TABLES else folded
    write_atomically(directory / f"{name}.md", render.render_markdown(markdown_table))
    write_atomically(directory / f"{name}.csv", render.render_csv(table))
    write_atomically(directory / f"{name}.tex", latex.render_latex(folded, name, frame))


def write_tables(
    evidence: Evidence, directory: Path | str, others: Sequence[Evidence] = ()
) -> None:
    """Write each table that has rows to `directory`, with all.tex, answer.md and caveats.md."""
    directory, written_names = Path(directory), []
    for name, table in _build_all_tables(evidence, others).items():
        if table.rows:
            write_table(table, directory, name)
            written_names.append(name)
        else:  # an earlier run's files would be stale
            for suffix in ("md", "csv", "tex"):
                (directory / f"{name}.{suffix}").unlink(missing_ok=True)
    write_atomically(directory / "all.tex", latex.render_document(written_names))
    paragraphs = list(map(render.escape_markdown, caveats.list_contention_warnings(evidence)))
    for question, summary, details in compose_answer(evidence, others):
        paragraphs.append(f"**{question}** " * bool(question) + render.escape_markdown(summary))
        paragraphs += [_format_markdown_list(details)] * bool(details)
    write_atomically(directory / "answer.md", "\n\n".join(paragraphs) + "\n")
    sentences = caveats.list_warnings(evidence) + caveats.list_caveats(evidence)
    write_atomically(directory / "caveats.md", _format_markdown_list(sentences) + "\n")


def _format_markdown_list(items: Sequence[str]) -> str:
    return "\n".join(f"- {render.escape_markdown(item)}" for item in items)


def _build_terminal_tables(evidence: Evidence) -> list[Table]:
    """Return the main tables of `evidence`, narrowed to fit a terminal."""
    has_other_views = len(list_views(evidence)) > 1
    if is_study_campaign(evidence):
        by_graph = graphs.build_measured_table(evidence)
        reuse2_columns = [name for name in by_graph.columns if "reuse 2" in name.lower()]
        tables = [
            by_graph.drop_columns("Set", *reuse2_columns),
            study.build_speedups_table(evidence),
        ]
        return tables + [study.build_setups_table(evidence)] * has_other_views
    build_means = arms.build_setups_table if has_other_views else arms.build_means_table
    build_detail = sizes.build_policies_table if list_policies(evidence) else arms.build_best_table
    middle_columns = add_interval_headings(f"Reuse {reuse:g}" for reuse in evidence.reuses[1:-1])
    return [build(evidence).drop_columns(*middle_columns) for build in (build_means, build_detail)]


def format_summary(evidence: Evidence) -> str:
    """Return the warnings, the main tables and the answer of `evidence`, as plain text."""

    def wrap_text(*sentences: str, indent: str = "") -> str:
        text = " ".join(sentences).strip()
        return textwrap.fill(
            text, _TERMINAL_WIDTH, break_on_hyphens=False, subsequent_indent=indent
        )

    sections = [wrap_text("WARNING:", warning) for warning in caveats.list_warnings(evidence)]
    sections.append(wrap_text(f"Campaign {evidence.campaign}:", caveats.describe_setup(evidence)))
    if evidence.setup:
        sections += map(wrap_text, caveats.describe_mixed_rows(evidence))
        sections += map(wrap_text, caveats.describe_unpooled_rows(evidence))
        sections += map(wrap_text, caveats.describe_assumed_cache(evidence))
        for table in map(fold_constant_columns, _build_terminal_tables(evidence)):
            if table.rows:
                table = table.drop_columns("Placement")  # too wide; it is in the written tables
                text = render.render_text(table.drop_empty_columns().merge_intervals())
                sections.append(f"{table.title}\n{text}\n{wrap_text(table.caption)}")
        for question, summary, details in compose_answer(evidence):
            items = [wrap_text("-", detail, indent="  ") for detail in details]
            sections.append("\n".join([wrap_text(question, summary), *items]))
    return "\n\n".join(sections)
