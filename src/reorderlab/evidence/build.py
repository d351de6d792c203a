"""Build evidence from records. The result depends on nothing else, so it can be verified."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import asdict, replace

from reorderlab.errors import InputError
from reorderlab.evidence import published
from reorderlab.evidence.claims import build_claims
from reorderlab.evidence.conditions import (
    DISTURBED,
    classify_draws,
    is_pooled,
    select_primary_condition,
    select_record_condition,
)
from reorderlab.evidence.design import has_study_design
from reorderlab.evidence.pooling import Pool, aggregate_cohorts
from reorderlab.evidence.rows import build_measured_row, build_unmeasured_row, filter_measured
from reorderlab.evidence.setups import describe_differences, get_setup, group_by_setup
from reorderlab.models.evidence import (
    CRITERIA,
    EVIDENCE_SCHEMA,
    Criteria,
    Evidence,
    Row,
    SetupResults,
)
from reorderlab.models.record import (
    GraphIdentity,
    MeasuredRecord,
    Record,
    UnmeasuredRecord,
    create_unmeasured_record,
    validate_record,
)
from reorderlab.orderings.candidate.options import CANDIDATE_STRING
from reorderlab.selector.rule import STUDY_REUSES


class Analysis(NamedTuple):
    """All that evidence depends on besides its records."""

    campaign: str
    reuses: Sequence[float]
    baseline: str
    criteria: Criteria = CRITERIA


def build_evidence(
    campaign: str,
    identities: Sequence[GraphIdentity],
    records: Sequence[Record],
    other_records: Sequence[MeasuredRecord] = (),
    reuses: Sequence[float] = STUDY_REUSES,
    baseline: str = "original",
) -> Evidence:
    """Return evidence with a row for each of `identities`; one without a record is `not_run`.

    `other_records` are of other setups. Each of those gets its own rows and aggregates.
    """
    analysis, rows = Analysis(campaign, reuses, baseline), _align_records(identities, records)
    return assemble_evidence(analysis, [rows, *group_by_setup(other_records)])


def assemble_evidence(
    analysis: Analysis,
    groups: Sequence[Sequence[Record]],
    unmeasured: Sequence[UnmeasuredRecord] = (),
) -> Evidence:
    """Return evidence whose rows are the first of `groups`, and whose other setups the rest."""
    identities = [record.identity for record in groups[0]]
    primary = _build_setup_results(identities, groups[0], analysis)
    other_setups = []
    for group in groups[1:]:
        # Coverage counts every graph of the campaign, but only the measured ones keep a row.
        by_key = {each[:2]: each for each in (*identities, *(record.identity for record in group))}
        results = _build_setup_results(list(by_key.values()), group, analysis)
        results.rows = [*filter_measured(results.rows)]
        other_setups.append(results)
    is_study = not primary.setup or has_study_design(primary.setup.settings)
    has_published_rows = is_study and any(row.published for row in primary.rows)
    study = published.audit_published_rows() if has_published_rows else None
    audit = study.audit if study else None
    return Evidence(
        schema=EVIDENCE_SCHEMA,
        campaign=analysis.campaign,
        candidate=CANDIDATE_STRING,
        fallback=published.FALLBACK_STRING,
        predicate=published.PREDICATE,
        maximum_reuse=max(STUDY_REUSES),
        reuses=list(analysis.reuses),
        claims=build_claims(primary, audit, analysis.criteria) if is_study else [],
        published=study,
        other_setups=other_setups,
        baseline=analysis.baseline,
        unmeasured=list(unmeasured),
        criteria=analysis.criteria,
        **asdict(primary),
    )


def list_record_groups(evidence: Evidence) -> list[list[Record]]:
    """Return the `groups` from which `assemble_evidence` built `evidence`."""
    return [[row.record for row in each.rows] for each in (evidence, *evidence.other_setups)]


def rebuild_evidence(evidence: Evidence) -> Evidence:
    """Return `evidence` as it follows from the records inside it, under its own schema."""
    analysis = Analysis(evidence.campaign, evidence.reuses, evidence.baseline, evidence.criteria)
    rebuilt = assemble_evidence(analysis, list_record_groups(evidence), evidence.unmeasured)
    return replace(rebuilt, schema=evidence.schema)


def _align_records(identities: Sequence[GraphIdentity], records: Sequence[Record]) -> list[Record]:
    """Return one of `records`, or a `not_run` one, for each of `identities`."""
    for kind, items in (("row", identities), ("record", [record.identity for record in records])):
        for (graph, _), count in Counter(identity[:2] for identity in items).items():
            if count > 1:
                raise InputError(f"graph {graph} has {count} {kind}s; it can have only one")
    unmatched = {record.identity[:2]: record for record in records}
    aligned = []
    for identity in identities:
        record = unmatched.pop(identity[:2], None) or create_unmeasured_record(identity, "not_run")
        if differences := describe_differences(record.identity._asdict(), identity._asdict()):
            raise InputError(f"record of {identity.graph}: {'; '.join(differences)}")
        aligned.append(record)
    if unmatched:
        names = ", ".join(graph for graph, _ in unmatched)
        raise InputError(f"record of {names}: no such graph in this campaign")
    return aligned


def _build_setup_results(
    identities: Sequence[GraphIdentity], records: Sequence[Record], analysis: Analysis
) -> SetupResults:
    """Return the rows of `identities`, and the aggregates of the commonest setup in `records`."""
    records = _align_records(identities, records)
    for record in records:
        validate_record(record)
    measured = [record for record in records if isinstance(record, MeasuredRecord)]
    groups = [classify_draws(group) for group in group_by_setup(measured)]
    classified = {record.identity: record for group in groups for record in group}
    setup = get_setup(groups[0][0]) if groups else None
    primary_condition = select_primary_condition(groups[0] if groups else ())
    rows: list[Row] = []
    pools = defaultdict[str, Pool](dict)
    for stored in records:
        if not isinstance(stored, MeasuredRecord):
            rows.append(build_unmeasured_row(stored))
            continue
        record = classified[stored.identity]
        condition = select_record_condition(record, primary_condition)
        row, samples = build_measured_row(record, condition, analysis.reuses, analysis.baseline)
        if record.observations != stored.observations:
            # A state depends on the other records, so it belongs to the row and not the record.
            row.record, row.draw_conditions = stored, [d.condition for d in record.observations]
        row.not_pooled = describe_differences(get_setup(record), setup)
        if not row.not_pooled:
            for name in samples:
                # Draws that are too few for an interval do not represent a graph that has one.
                if select_record_condition(record, name) == name:
                    pools[name][record.identity] = samples[name]
            if is_pooled(record, primary_condition):
                pools[str(primary_condition)][record.identity] = samples[condition]
        if not is_pooled(record, primary_condition):
            row.not_pooled.append(f"condition is {condition}, not {primary_condition}")
        rows.append(row)
    _attach_published_rows(rows)
    return SetupResults(
        setup=setup,
        condition=primary_condition,
        aggregates=aggregate_cohorts(rows, pools.pop(str(primary_condition), {})),
        other_conditions={
            name: aggregate_cohorts(rows, pool) for name, pool in pools.items() if name != DISTURBED
        },
        rows=rows,
    )


def _attach_published_rows(rows: Sequence[Row]) -> None:
    """Set `published` in each of `rows` that is a graph of the study, measured as it was there."""
    by_identity = {
        GraphIdentity(name, "shuffled", row.phase, "real"): row
        for name, row in published.load_published_rows().items()
    }
    for row in rows:
        row.published = by_identity.get(row.identity)
