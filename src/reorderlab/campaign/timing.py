"""The stage `measure`: round-robin draws for a batch of graphs, each draw in a new process."""

import logging
import time
from functools import partial
from pathlib import Path

from reorderlab.campaign.json_files import Failure, read_failure, read_json, write_json
from reorderlab.campaign.sampling import is_draw_within_limit, needs_more_draws
from reorderlab.campaign.schedule import (
    Batch,
    CaseRecords,
    classify_case_records,
    list_pending_cases,
)
from reorderlab.campaign.state import Case, GraphState
from reorderlab.campaign.supervisor import supervise
from reorderlab.evidence.conditions import select_primary_condition
from reorderlab.measure.draw import append_draw
from reorderlab.measure.provenance import Machine, create_record, describe_machine
from reorderlab.models.record import MeasuredRecord, Record, ResourceUsage, Usage
from reorderlab.models.serialization import Model
from reorderlab.progress import create_progress_reporter
lazy from reorderlab.campaign.worker import take_draw
lazy from reorderlab.measure.warmup import warm_up

log = logging.getLogger(__name__)

SOURCE_CHANGED = Failure("failed", "its source or reader changed during the run")

type Failures = dict[GraphState, Failure]


class BatchResult(Model):
    """The output of a timing job: its machine, and each graph's records and then any failure."""

    machine: Machine
    records: dict[str, dict[str, list[Record]]]
    """By engine, then by graph."""


def measure_batch(batch: Batch, output: Path) -> None:
    """Measure the pending cases of `batch`, and write a `BatchResult` to `output`."""
    campaigns, machine = batch.campaign.by_engine, describe_machine()
    pending: set[Case] = set()
    for campaign in campaigns.values():
        campaign.machine = machine
        # This hashes the code first, so that an edit during the job cannot pass for what ran.
        pending.update(list_pending_cases(campaign))
    failures = {graph: failure for graph in batch.graphs if (failure := _check_inputs(graph))}
    records: dict[GraphState, list[Record]] = {graph: [] for graph in batch.graphs}
    thread_counts = batch.campaign.config.thread_counts
    for threads in thread_counts:
        current = {
            case: case.get_current_record()
            for graph in batch.campaign.graphs_of_all_engines
            for case in graph.cases
            if case.settings.threads == threads
        }
        cases = [case for case in current if case.graph in batch.graphs]
        due = [c for c in cases if c.graph not in failures and (batch.is_repeat or c in pending)]
        for settings in {case.settings.engine: case.settings for case in due}.values():
            # Forked processes inherit the loaded code. One thread starts no pool before the fork.
            warm_up(settings, threads=1)
        time_limit = batch.campaign.design.time_limit / len(thread_counts)
        current |= _sample_round_robin(due, current, failures, time_limit)
        for case in cases:
            if case.graph not in failures and (record := current[case]):
                records[case.graph].append(record)
    for graph, failure in failures.items():
        records[graph].append(graph.create_failure_record(failure))
    by_engine = {
        engine: {graph.name: records[graph] for graph in records if graph.campaign is campaign}
        for engine, campaign in campaigns.items()
    }
    write_json(BatchResult(machine, by_engine), output)


def _check_inputs(graph: GraphState) -> Failure | None:
    """Return the failure of an earlier stage, or one for a stored graph that is out of date."""
    if failure := read_failure(graph.features_file):
        return failure
    return None if graph.read_metadata() else SOURCE_CHANGED


def _sample_round_robin(
    cases: list[Case], current_records: CaseRecords, failures: Failures, time_limit: float
) -> CaseRecords:
    """Take one draw of each case per round, until none needs more. Return their records.

    Other cases' `current_records` count towards the primary condition. A graph that fails is added
    to `failures`. Draws beyond a case's minimum must end within `time_limit` seconds.
    """
    records = {case: case.read_checkpoint() for case in cases}
    # A checkpoint that is also a stored record is complete: its run was killed in a later job.
    incomplete = [c for c in cases if records[c] not in c.graph.records.measurements]
    start, report = time.monotonic(), create_progress_reporter("measure", interval_seconds=15)

    def can_draw(case: Case) -> bool:
        remaining_seconds = start + time_limit - time.monotonic()
        has_time = is_draw_within_limit(records[case], case.settings, remaining_seconds)
        return has_time and case.graph not in failures

    while True:
        unfinished = _find_unfinished_cases(
            list(filter(can_draw, incomplete)), current_records | records, time.monotonic() - start
        )
        if not unfinished:
            return records
        report(f"{len(unfinished)} of {len(cases)} cases need more draws")
        for case in filter(can_draw, unfinished):
            result = _add_draw(case, records[case])
            if isinstance(result, Failure):
                log.info("%s: %s", case.graph.name, result.status)
                failures[case.graph] = Failure(result.status, f"measure: {result.detail}")
                records[case] = None
            else:
                records[case] = result


def _find_unfinished_cases(
    cases: list[Case], records: CaseRecords, elapsed_seconds: float
) -> list[Case]:
    """Return the `cases` that need more draws, by their engine's `records` or by all.

    An engine's evidence takes its primary condition from its own records, and a comparison of
    engines from those of both.
    """
    engines = [frozenset([case.settings.engine]) for case in cases]
    unfinished: set[Case] = set()
    for group in {*engines, frozenset(case.settings.engine for case in records)}:
        members = {c: record for c, record in records.items() if c.settings.engine in group}
        classified = classify_case_records(members)
        primary = select_primary_condition(classified.values())
        unfinished |= {
            case
            for case in members.keys() & set(cases) - unfinished
            if needs_more_draws(classified.get(case), case.settings, primary, elapsed_seconds)
        }
    return [case for case in cases if case in unfinished]


def _add_draw(case: Case, record: MeasuredRecord | None) -> MeasuredRecord | Failure:
    """Return `record` with one more draw, after writing it to the checkpoint of `case`."""
    graph = case.graph
    record = record or _create_empty_record(case)
    if record is None:
        return SOURCE_CHANGED
    work = partial(take_draw, case, len(record.observations))
    result = supervise(work, graph.compute_timeout("measure"), graph.config.memory_limit)
    if isinstance(result, Failure):
        return result
    draw, arm_keys = result.value
    append_draw(record, draw)
    assert record.usage and record.usage.measure
    # The first draw's keys stay, so an edit between draws leaves the record out of date.
    record.usage.arm_files = record.usage.arm_files or arm_keys
    total = record.usage.measure
    total.peak_bytes = max(total.peak_bytes, result.usage.peak_bytes)
    total.seconds += result.usage.seconds
    write_json(record, case.checkpoint_file)
    *earlier, disturbance = (observation.disturbance for observation in record.observations)
    if disturbance and not any(earlier):
        log.warning("%s: a draw was disturbed, as %s", graph.name, disturbance)
    return record


def _create_empty_record(case: Case) -> MeasuredRecord | None:
    """Return a record of `case` without draws, or None if its stored graph is out of date."""
    graph = case.graph
    if not (metadata := graph.read_metadata()):
        return None
    usage = Usage(
        key=metadata.key,
        source=metadata.source,
        prepare=read_json(graph.usage_file, ResourceUsage),
        measure=ResourceUsage(),
    )
    return create_record(graph.get_identity(case.start), case.setup, metadata.graph_hash, usage)
