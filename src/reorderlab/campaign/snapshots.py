"""The committed evidence: publishing it, verifying it, and rendering its tables and figures."""

import tempfile
from itertools import filterfalse
from pathlib import Path

from reorderlab.campaign.reporting import write_figures_and_report
from reorderlab.campaign.state import Campaign
from reorderlab.errors import InputError
from reorderlab.evidence.build import (
    Analysis,
    assemble_evidence,
    build_evidence,
    list_record_groups,
)
from reorderlab.evidence.conditions import rank_reliability
from reorderlab.evidence.diff import build_diff_table, diff_evidence
from reorderlab.evidence.merge import merge_evidence
from reorderlab.evidence.render import Table
from reorderlab.evidence.rows import filter_measured
from reorderlab.evidence.store import read_evidence, write_evidence
from reorderlab.evidence.tables import write_tables
from reorderlab.evidence.verify import verify_evidence
from reorderlab.models.config import Config
from reorderlab.models.evidence import Evidence
from reorderlab.models.record import MeasuredRecord, Record
from reorderlab.resources import PACKAGE_DIRECTORY, get_project_path

EVIDENCE_DIRECTORY, FIGURES_DIRECTORY = Path("evidence"), Path("figures")
STUDY = ""
# The subdirectory of each snapshot, by campaign and engine.
SNAPSHOTS = {
    ("study", "reorderlab"): STUDY,
    ("study", "graphbrew"): "graphbrew",
    ("fresh", "reorderlab"): "fresh",
    ("fresh", "graphbrew"): "fresh/graphbrew",
    ("standins", "reorderlab"): "standins",
    ("advice", "reorderlab"): "advice",
    ("training", "reorderlab"): "advice/training",
}
# By snapshot, the others that its report also shows.
RELATED_SNAPSHOTS = {
    STUDY: ("graphbrew", "fresh", "fresh/graphbrew", "standins", "advice"),
    "fresh": ("fresh/graphbrew",),
}


def find_snapshot_files() -> dict[str, Path]:
    """Return the working directory's snapshots by name, or the project's if it has none."""
    for root in (EVIDENCE_DIRECTORY, get_project_path("evidence")):
        files = {name: root / name / "evidence.json" for name in SNAPSHOTS.values()}
        if existing := {name: file for name, file in files.items() if file.exists()}:
            return existing
    return {}


def list_omitted_snapshots() -> list[str]:
    """Return the snapshots that are missing because those of a wheel are in use."""
    files = find_snapshot_files()
    is_packaged = any(file.is_relative_to(PACKAGE_DIRECTORY) for file in files.values())
    return [name for name in SNAPSHOTS.values() if is_packaged and name not in files]


def _read_related_snapshots(name: str) -> list[Evidence]:
    files = find_snapshot_files()
    related = RELATED_SNAPSHOTS.get(name, ())
    return [read_evidence(files[other]) for other in related if other in files]


def render_snapshots(*names: str) -> list[Path]:
    """Rebuild the tables and figures of the snapshots `names`, or of all. Return the reports."""
    if not (files := find_snapshot_files()):
        path = EVIDENCE_DIRECTORY / "evidence.json"
        raise InputError(f"{path}: no such file; run `study`, then `publish`")
    selected = [name for name in files if name in (names or files)]
    for name in selected:
        evidence, related = read_evidence(files[name]), _read_related_snapshots(name)
        write_tables(evidence, EVIDENCE_DIRECTORY / name / "tables", related)
        write_figures_and_report(evidence, FIGURES_DIRECTORY / name, related)
    return [FIGURES_DIRECTORY / name / "report.html" for name in selected]


def publish_campaign(config: Config, target: str = "") -> list[Path]:
    """Merge each engine's verified evidence of `target` into its snapshot. Return their paths."""
    campaigns = Campaign(config, target or config.campaign or "study").by_engine.values()
    # No snapshot is written until every engine's evidence is verified and merged.
    merged = dict(map(_merge_into_snapshot, campaigns))
    paths = [EVIDENCE_DIRECTORY / name / "evidence.json" for name in merged]
    for evidence, path in zip(merged.values(), paths, strict=True):
        write_evidence(evidence, path)
    dependents = [name for name, related in RELATED_SNAPSHOTS.items() if merged.keys() & related]
    render_snapshots(*merged, *dependents)
    return paths


def _merge_into_snapshot(campaign: Campaign) -> tuple[str, Evidence]:
    """Return the name of the snapshot of `campaign`, and its evidence with the campaign's added."""
    name = SNAPSHOTS.get((campaign.name, campaign.engine))
    if name is None:
        raise InputError(
            f"{campaign.directory}: this campaign has no snapshot in {EVIDENCE_DIRECTORY}/"
        )
    if not campaign.evidence_file.exists():
        raise InputError(f"{campaign.evidence_file}: no such file; run `{campaign.name}` first")
    evidence = _read_verified_evidence(campaign.evidence_file)
    path = EVIDENCE_DIRECTORY / name / "evidence.json"
    if not path.exists():
        return name, evidence
    snapshot = _read_verified_evidence(path)
    if campaign.config.force:
        snapshot = _drop_superseded_records(snapshot, evidence)
    return name, merge_evidence([snapshot, evidence])


def _drop_superseded_records(snapshot: Evidence, evidence: Evidence) -> Evidence:
    """Return `snapshot` without the records that `evidence` repeats on their CPU, as reliably."""
    ranks = {
        (row.identity, row.record.provenance.cpu): rank_reliability(row.record)
        for row in filter_measured(evidence.rows)
    }

    def is_superseded(record: Record) -> bool:
        if not isinstance(record, MeasuredRecord):
            return False
        return ranks.get((record.identity, record.provenance.cpu), -1) >= rank_reliability(record)

    rows, *others = (list(filterfalse(is_superseded, g)) for g in list_record_groups(snapshot))
    analysis = Analysis(snapshot.campaign, snapshot.reuses, snapshot.baseline)
    return assemble_evidence(analysis, [rows, *filter(None, others)], snapshot.unmeasured)


def compare_with_snapshot(campaign: Campaign, evidence: Evidence) -> Table | None:
    """Return the rows of `config.graphs` in `evidence` beside their committed rows, if any."""
    name, graphs = SNAPSHOTS.get((campaign.name, campaign.engine)), campaign.config.graphs
    file = None if name is None else find_snapshot_files().get(name)
    if not (file and graphs):
        return None
    committed, current = (
        [row for row in each.rows if row.graph in graphs]
        for each in (read_evidence(file), evidence)
    )
    table = build_diff_table(diff_evidence(committed, current), ("Committed", "This run"))
    return table._replace(title="Against the committed evidence") if table.rows else None


def build_unmeasured_evidence(config: Config) -> Evidence:
    """Return the study's evidence with only the published values."""
    graphs = Campaign(config, "study").graphs.values()
    return build_evidence("study", [graph.get_identity("shuffled") for graph in graphs], [])


def verify_evidence_files(config: Config) -> list[Path]:
    """Verify the snapshots and every campaign's results, with their tables. Return the files."""
    names = {file: name for name, file in find_snapshot_files().items()}
    files = [*names, *sorted(Path(config.results).glob("*/evidence.json"))]
    if not files:
        raise InputError(
            f"there is no evidence in {EVIDENCE_DIRECTORY}/ or {config.results}/ to verify"
        )
    for file in files:
        related = _read_related_snapshots(names[file]) if file in names else []
        _check_tables(_read_verified_evidence(file), related, file.with_name("tables"))
    return files


def _read_verified_evidence(file: Path) -> Evidence:
    evidence = read_evidence(file)
    try:
        verify_evidence(evidence)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    return evidence


def _check_tables(evidence: Evidence, related: list[Evidence], directory: Path) -> None:
    """Raise InputError if a table in `directory` differs from the one that `evidence` gives."""
    with tempfile.TemporaryDirectory() as scratch:
        write_tables(evidence, scratch, related)
        for expected in sorted(Path(scratch).iterdir()):
            table = directory / expected.name
            if table.exists() and table.read_bytes() != expected.read_bytes():
                raise InputError(
                    f"{table}: differs from the table that the evidence gives; run `figures`"
                )
