"""The stages after the records: a campaign's evidence, tables and figures, and its summary."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from reorderlab.campaign.json_files import Failure, read_failure, read_json, write_json
from reorderlab.campaign.keys import compute_key, hash_file
from reorderlab.campaign.records import compute_case_key, compute_record_key, read_record
from reorderlab.campaign.state import Campaign, GraphState
from reorderlab.models.config import Config
from reorderlab.models.evidence import Evidence
from reorderlab.models.record import MeasuredRecord, Record
lazy from reorderlab.evidence.build import build_evidence
lazy from reorderlab.evidence.store import read_evidence, write_evidence
lazy from reorderlab.evidence.tables import format_summary, write_tables
lazy from reorderlab.figures.plots import write_figures
lazy from reorderlab.figures.report import write_report


def write_campaign_evidence(campaign: Campaign) -> None:
    """Build `campaign.evidence_file` from the records, and delete the checkpoints among them."""
    rows, others = _collect_records(campaign)
    identities = [record.identity for record in rows]
    reuses, baseline = campaign.design.reuses, campaign.config.baseline
    evidence = build_evidence(campaign.name, identities, rows, others, reuses, baseline)
    write_evidence(evidence, campaign.evidence_file)
    _write_stamp(campaign, campaign.evidence_file)
    for graph in campaign.graphs.values():
        for case in graph.cases:
            if read_record(case.checkpoint_file) in graph.records.measurements:
                case.checkpoint_file.unlink()


def write_campaign_tables(campaign: Campaign) -> None:
    """Write `campaign.tables_directory` from the evidence."""
    write_tables(read_evidence(campaign.evidence_file), campaign.tables_directory)
    _write_stamp(campaign, campaign.tables_directory)


def write_campaign_figures(campaign: Campaign) -> None:
    """Write `campaign.figures_directory` from the evidence."""
    write_figures_and_report(read_evidence(campaign.evidence_file), campaign.figures_directory)
    _write_stamp(campaign, campaign.figures_directory)


def write_figures_and_report(
    evidence: Evidence, directory: Path, related: Sequence[Evidence] = ()
) -> None:
    """Write the figures and report.html of `evidence`, which also show `related` campaigns."""
    write_figures(evidence, directory, related)
    write_report(evidence, directory / "report.html", related)


def _collect_records(campaign: Campaign) -> tuple[list[Record], list[MeasuredRecord]]:
    """Return a record for each row, and the valid measurements under all other setups."""
    rows, others = [], []
    setups = campaign.setups.values()
    case_keys = {compute_case_key(start, s) for s in setups for start in ("given", "shuffled")}
    for graph in campaign.graphs.values():
        for case in graph.cases:
            record = case.get_row_record()
            if case.settings is campaign.design.sweep[0]:
                rows.append(record)
            elif isinstance(record, MeasuredRecord):
                others.append(record)
        included_keys = set(case_keys)
        for record in graph.records.measurements:
            key = compute_record_key(record)
            if key not in included_keys and _has_same_inputs(graph, record):
                included_keys.add(key)
                others.append(record)
    return rows, others


def _has_same_inputs(graph: GraphState, record: MeasuredRecord) -> bool:
    """Return True if `record` used the current source and arm files, under whichever seed."""
    source = record.usage.source if record.usage else None
    # Only its file identifies a user's graph; the catalogue's counts identify the others.
    is_identified = graph.entry.path is None or graph.has_local_source()
    is_same_source = source is not None and is_identified and not graph.has_source_changed(source)
    return (is_same_source or graph.matches_record(record)) and not graph.list_edited_arms(record)


def is_output_valid(campaign: Campaign, output: Path) -> bool:
    """Return True if `output` is undamaged and, if it is the evidence, has the current records."""
    return read_json(_get_stamp_path(output), str) == _compute_stamp(campaign, output)


def _get_stamp_path(output: Path) -> Path:
    return output.with_name(f".{output.stem}.json")


def _write_stamp(campaign: Campaign, output: Path) -> None:
    write_json(_compute_stamp(campaign, output), _get_stamp_path(output))


def _compute_stamp(campaign: Campaign, output: Path) -> str:
    files = [output, *sorted(output.glob("[!.]*"))]
    hashes = [hash_file(file) for file in files if file.is_file()]
    if output == campaign.evidence_file:
        analysis = campaign.design.reuses, campaign.config.baseline
        return compute_key(hashes, _collect_records(campaign), analysis)
    return compute_key(hashes)


def format_campaign_summary(campaign: Campaign, evidence: Evidence) -> str:
    """Return the results in `evidence` as text, with the paths of the campaign's outputs."""
    return (
        f"{format_summary(evidence)}\n\n"
        f"Report:   {campaign.figures_directory / 'report.html'}\n"
        f"Tables:   {campaign.tables_directory}\n"
        f"Evidence: {campaign.evidence_file}"
    )


def collect_failures(graphs: list[GraphState], target: str) -> dict[GraphState, Failure]:
    """Return the failures of the `graphs` that a run of `target` attempted.

    `fetch` and `decide` end before the rule `record`, so their failures are saved here.
    """
    failures = {}
    for graph in graphs:
        if target == "fetch":
            failure = graph.find_skip_reason(stages=()) or read_failure(graph.source_file)
        elif target == "decide":
            failure = read_failure(graph.features_file)
        else:
            failure = graph.records.failure
        if failure:
            failures[graph] = failure
            if failure != graph.records.failure:
                graph.records.save(graph.create_failure_record(failure))
    return failures


def format_failures(campaign: Campaign, failures: dict[GraphState, Failure], target: str) -> str:
    """Return the `failures` of a run of `target` as text, with the graphs grouped by cause."""
    names_by_failure = defaultdict(list)
    for graph, failure in failures.items():
        has_record = any(case.get_current_record() for case in graph.cases)
        suffix = " (its earlier record is kept)" if has_record else ""
        names_by_failure[failure].append(graph.name + suffix)
    lines = [
        f"{failure.status}: {', '.join(names)}\n  {failure.detail}"
        for failure, names in names_by_failure.items()
    ]
    verb = {"fetch": "fetched", "decide": "read"}.get(target, "measured")
    count = f"{len(failures)} of {len(campaign.select_graphs())} graphs"
    return "\n".join([*lines, f"{count} were not {verb}. A rerun tries them again."])


def is_expected_failure(graph: GraphState, failure: Failure, target: str) -> bool:
    """Return True for a real graph that the run did not name and could not have downloaded."""
    is_optional = graph.campaign.name != "study" or target == "fetch"
    is_unreachable = graph.config.offline or (is_optional and not graph.entry.download_sources)
    is_implicit = graph.entry.origin == "real" and not graph.config.graphs
    return failure.status == "unavailable" and is_unreachable and is_implicit


def get_failure_marker_path(config: Config) -> Path:
    """Return the file through which a run's last job makes the run exit with status 1.

    If the job itself failed, Snakemake's error messages would follow, and hide, its summary.
    """
    return Path(config.results, "missing.txt")
