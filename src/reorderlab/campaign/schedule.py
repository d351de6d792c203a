"""Which graphs a run measures, and in which batches."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from reorderlab.campaign.json_files import Failure
from reorderlab.campaign.state import Campaign, Case, GraphState
from reorderlab.evidence.conditions import (
    DISTURBED,
    classify_draws,
    count_draws_by_condition,
    is_pooled,
    select_primary_condition,
)
from reorderlab.evidence.statistics import MIN_DRAWS
from reorderlab.models.record import MeasuredRecord

MAX_BATCH_SECONDS = 1800
BATCH_PATTERN = "[0-9a-f]+(?:-repeat)?"

type CaseRecords = dict[Case, MeasuredRecord | None]


@dataclass(frozen=True)
class Batch:
    """The `graphs` of one timing job. They draw in round-robin order, so each spans its duration.

    A graph is listed once for each engine that measures it. With `is_repeat`, cases that have a
    current record are measured again.
    """

    campaign: Campaign
    graphs: list[GraphState]
    is_repeat: bool

    @property
    def file(self) -> Path:
        """The job's output. A bit mask in its name tells a compute node which graphs to measure."""
        graphs = self.campaign.graphs_of_all_engines
        mask = sum(1 << index for index, graph in enumerate(graphs) if graph in self.graphs)
        suffix = "-repeat" if self.is_repeat else ""
        return self.campaign.batches_directory / f"{mask:x}{suffix}.json"

    @classmethod
    def from_name(cls, campaign: Campaign, name: str) -> Self:
        """Return the batch whose `file` has the stem `name`."""
        digits, _, suffix = name.partition("-")
        mask = int(digits, 16)
        graphs = [g for index, g in enumerate(campaign.graphs_of_all_engines) if mask >> index & 1]
        return cls(campaign, graphs, is_repeat=bool(suffix))


class Schedule(NamedTuple):
    """By graph name, the batch that will measure it, or the reason why none can."""

    batches: dict[str, Batch]
    skipped: dict[str, Failure]


def create_schedule(campaign: Campaign, force: bool = False) -> Schedule:
    """Schedule the selected graphs that are pending; with `force` or `config.graphs`, all.

    The batches also hold the pending graphs of the other engines.
    """
    is_repeat = force or bool(campaign.config.graphs)
    skip_reasons = {
        graph: graph.find_skip_reason()
        for each in campaign.by_engine.values()
        for graph in (each.select_graphs() if is_repeat else list_pending_graphs(each))
    }
    batches: dict[str, Batch] = {}
    for group in _group_by_duration([g for g, reason in skip_reasons.items() if not reason]):
        batch = Batch(campaign, group, is_repeat)
        batches |= {graph.name: batch for graph in group if graph.campaign is campaign}
    skipped = {g.name: r for g, r in skip_reasons.items() if r and g.campaign is campaign}
    return Schedule(batches, skipped)


def list_pending_cases(campaign: Campaign) -> list[Case]:
    """Return the cases that lack a current record, or whose record would be in no mean."""
    pending = []
    for settings in campaign.design.sweep:
        records = {case: case.get_current_record() for case in campaign.iter_cases(settings)}
        classified = classify_case_records(records)
        primary = select_primary_condition(classified.values())
        for case in records:
            record = classified.get(case)
            if (
                not record
                or _is_disturbed(record, settings.draws)
                or not is_pooled(record, primary)
            ):
                pending.append(case)
    return pending


def classify_case_records(records: CaseRecords) -> dict[Case, MeasuredRecord]:
    """Return copies of the existing `records`, with the conditions that they give together."""
    existing = {case: record for case, record in records.items() if record}
    return dict(zip(existing, classify_draws(list(existing.values())), strict=True))


def _is_disturbed(record: MeasuredRecord, min_draws: int) -> bool:
    """Return True if disturbances left `record` too few draws for `min_draws` or an interval."""
    counts = count_draws_by_condition(record)
    return counts.total() - counts[DISTURBED] < min(min_draws, MIN_DRAWS)


def list_pending_graphs(campaign: Campaign) -> list[GraphState]:
    """Return the selected graphs that have a pending case."""
    pending = {case.graph for case in list_pending_cases(campaign)}
    return [graph for graph in campaign.select_graphs() if graph in pending]


def list_previous_batches(campaign: Campaign) -> dict[str, Batch]:
    """Return, by graph name, the last batch that included the graph under the current setups."""
    batches: dict[str, Batch] = {}
    files = campaign.batches_directory.glob("[0-9a-f]*.json")
    for file in sorted(files, key=lambda file: file.stat().st_mtime_ns):
        batch = Batch.from_name(campaign, file.stem)
        batches |= {graph.name: batch for graph in batch.graphs if graph.campaign is campaign}
    return batches


def list_invalid_inputs(graph: GraphState) -> list[Path]:
    """Return the outputs of the stages before `measure` that must be made for `graph`, in order."""
    if graph.has_valid_stored_graph():
        return [] if graph.read_features() else [graph.features_file]
    downloads = [] if graph.has_local_source() else [graph.source_file]
    return [*downloads, graph.stored_file, graph.features_file]


def _group_by_duration(graphs: list[GraphState]) -> list[list[GraphState]]:
    """Split `graphs`, fastest first, into groups of at most `MAX_BATCH_SECONDS` or one name."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for graph in graphs:
        seconds[graph.name] += graph.estimate_resources("measure").seconds
    groups: list[list[str]] = []
    for name in sorted(seconds, key=seconds.__getitem__):
        if not groups or sum(seconds[each] for each in (*groups[-1], name)) > MAX_BATCH_SECONDS:
            groups.append([])
        groups[-1].append(name)
    return [[graph for graph in graphs if graph.name in names] for names in groups]
