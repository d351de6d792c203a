"""Merge evidence files of one campaign, without losing a record. See docs/statistics.md."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from reorderlab.errors import InputError
from reorderlab.evidence.build import Analysis, assemble_evidence, list_record_groups
from reorderlab.evidence.conditions import (
    classify_draws,
    is_pooled,
    rank_reliability,
    select_primary_condition,
)
from reorderlab.evidence.design import BASELINE_ARM, get_fallback_arm, has_study_design
from reorderlab.evidence.published import load_published_rows
from reorderlab.evidence.setups import get_setup, group_by_setup
from reorderlab.models.evidence import CRITERIA, Evidence
from reorderlab.models.record import (
    GraphIdentity,
    MeasuredRecord,
    NotRunRecord,
    Record,
    create_unmeasured_record,
)
from reorderlab.models.serialization import encode_canonically

type Group = list[MeasuredRecord]
"""Records of one setup, at most one for each graph and start."""


def merge_evidence(documents: Sequence[Evidence]) -> Evidence:
    """Return evidence with every record of `documents`. Their order and repeats have no effect.

    Of several records of one graph and setup, the most reliable is the row, and the rest follow
    in `other_setups`. The primary setup has the arm `rabbit_boost`, and then the best coverage.
    """
    documents = sorted(documents, key=encode_canonically)
    analysis = _merge_analyses(documents)
    records = _deduplicate_records(record for each in documents for record in _list_records(each))
    measured = [record for record in records if isinstance(record, MeasuredRecord)]
    by_setup = [_separate_reruns(group) for group in group_by_setup(measured)]
    by_setup.sort(key=lambda groups: _rank_setup(groups[0], documents), reverse=True)
    primary, *others = [groups[0] for groups in by_setup] or [[]]
    others += [rerun for groups in by_setup for rerun in groups[1:]]
    rows = _fill_missing_rows(primary, documents)
    unmeasured = [
        record
        for record in records
        if not (isinstance(record, MeasuredRecord) or _is_placeholder(record) or record in rows)
    ]
    for document in documents:
        # An input that already is the result is returned as it is, in its own version.
        primary_records, *other_groups = list_record_groups(document)
        is_same = primary_records == rows and _sort_groups(other_groups) == _sort_groups(others)
        if is_same and document.unmeasured == unmeasured and document.reuses == analysis.reuses:
            return document
    # The claims are those of the primary setup, so they keep the criteria that it was judged by.
    stated = [
        each.criteria for each in documents if primary and each.setup == get_setup(primary[0])
    ]
    analysis = analysis._replace(criteria=max(stated, default=CRITERIA))
    return assemble_evidence(analysis, [rows, *others], unmeasured)


def _merge_analyses(documents: Sequence[Evidence]) -> Analysis:
    """Return the campaign and baseline that `documents` must share, with all their reuses."""
    if not documents:
        raise InputError("merging needs at least one evidence file")
    for field in ("campaign", "baseline"):
        if len(values := sorted({getattr(each, field) for each in documents})) > 1:
            raise InputError(f"cannot merge evidence whose `{field}` differs: {', '.join(values)}")
    reuses = sorted({reuse for each in documents for reuse in each.reuses})
    for each in documents:
        has_policy = any(isinstance(r, MeasuredRecord) and r.decisions for r in _list_records(each))
        if has_policy and (missing := sorted(set(reuses) - set(each.reuses))):
            raise InputError(
                f"cannot merge evidence whose `reuses` differ: a policy has no choice at {missing}"
            )
    return Analysis(documents[0].campaign, reuses, documents[0].baseline)


def _list_records(evidence: Evidence) -> list[Record]:
    return [*(r for group in list_record_groups(evidence) for r in group), *evidence.unmeasured]


def _deduplicate_records(records: Iterable[Record]) -> list[Record]:
    """Return the distinct `records`, in an order that depends only on their content."""
    by_content = {encode_canonically(record): record for record in records}
    return [by_content[content] for content in sorted(by_content)]


def _sort_groups(groups: Iterable[Sequence[Record]]) -> list[list[bytes]]:
    return sorted(sorted(map(encode_canonically, group)) for group in groups)


def _is_placeholder(record: Record) -> bool:
    """Return True if `record` says only that its graph belongs to the campaign."""
    return isinstance(record, NotRunRecord) and not record.detail


def _rank_records(records: Sequence[MeasuredRecord]) -> list[tuple[int, bool]]:
    """Return the reliability of each of `records`, of one setup, and whether it is pooled."""
    classified = classify_draws(records)
    condition = select_primary_condition(classified)
    return [(rank_reliability(record), is_pooled(record, condition)) for record in classified]


def _separate_reruns(records: Sequence[MeasuredRecord]) -> list[Group]:
    """Split `records` of one setup into each graph's best record, its second best, and so on."""
    ranked = sorted(
        zip(_rank_records(records), records, strict=True),
        key=lambda pair: (pair[0], pair[1].provenance.measured_at),
        reverse=True,
    )
    by_graph = defaultdict(list)
    for _, record in ranked:
        by_graph[record.graph, record.start].append(record)
    runs = [by_graph[key] for key in sorted(by_graph)]
    return [[record for record in group if record] for group in zip_longest(*runs)]


def _rank_setup(group: Group, documents: Sequence[Evidence]) -> tuple[object, ...]:
    """Return the priority of the setup of `group` as the primary one. No time has a part in it."""
    setup, ranks = get_setup(group[0]), _rank_records(group)
    covered = [record for record, rank in zip(group, ranks, strict=True) if rank == (2, True)]
    headline_graphs = {
        GraphIdentity(name, "shuffled", row.phase, "real")
        for name, row in load_published_rows().items()
        if (row.phase, row.decision) == ("rule2_holdout", "candidate")
    }
    headline_count = sum(record.identity in headline_graphs for record in covered)
    undisturbed_count = sum(reliability > 0 for reliability, _ in ranks)
    is_study = has_study_design(setup.settings)
    return (
        is_study and undisturbed_count > 0 and get_fallback_arm(setup.settings) == BASELINE_ARM,
        headline_count * is_study,
        len(covered),
        undisturbed_count,
        any(document.setup == setup for document in documents),
        max(record.provenance.measured_at for record in group),
        encode_canonically(setup),
    )


def _fill_missing_rows(primary: Group, documents: Sequence[Evidence]) -> list[Record]:
    """Return a record for every graph of `documents`: that of `primary`, or why it has none.

    Only a document of the same setup can give the reason.
    """
    setup = get_setup(primary[0]) if primary else None
    stated = [row.record for each in documents if each.setup == setup for row in each.rows]
    reasons = _deduplicate_records(r for r in stated if not isinstance(r, MeasuredRecord))
    reasons.sort(key=_is_placeholder, reverse=True)
    by_identity = {record.identity: record for record in (*reasons, *primary)}
    # The longest list of rows comes first, so that merging again keeps the order.
    row_lists = sorted(
        ([row.identity for row in d.rows] for d in documents), key=lambda r: (-len(r), r)
    )
    identities = dict.fromkeys(identity for rows in row_lists for identity in rows)
    identities |= dict.fromkeys(record.identity for record in primary)
    return [
        by_identity.get(each) or create_unmeasured_record(each, "not_run") for each in identities
    ]
