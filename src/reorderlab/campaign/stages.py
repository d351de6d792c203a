"""The stages that run on one graph: download, prepare, features and record."""

import glob
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from reorderlab.campaign.inputs import GraphFeatures
from reorderlab.campaign.json_files import Failure, read_failure, read_json, write_json
from reorderlab.campaign.state import GraphState, Machines
from reorderlab.campaign.supervisor import ProcessResult, supervise
from reorderlab.campaign.timing import BatchResult
from reorderlab.graph.build import symmetrize_graph
from reorderlab.io.store import load_graph
from reorderlab.measure.provenance import describe_machine
from reorderlab.models.record import MeasuredRecord
from reorderlab.selector.features import sample_features
lazy from reorderlab.campaign import prepare, sources

log = logging.getLogger(__name__)


def download_graph(graph: GraphState) -> None:
    """Download the graph, and write the file's name and hash to `graph.source_file`."""
    # A stalled download times out by itself, and a slow one may continue.
    work = partial(sources.download_source, graph)
    if result := _run_stage("download", graph, work, graph.source_file, float("inf")):
        write_json(result.value, graph.source_file)


def prepare_graph(graph: GraphState) -> None:
    """Read, validate and shuffle the graph into `graph.stored_file`."""
    output = graph.stored_file
    if not graph.has_local_source() and (failure := read_failure(graph.source_file)):
        write_json(failure, output)
        return
    # A killed writer leaves its temporary file behind, which can be gigabytes.
    for temporary in output.parent.glob(f".partial-{'?' * 12}-{glob.escape(output.name)}"):
        temporary.unlink()
    work = partial(prepare.store_graph, graph)
    if result := _run_stage("prepare", graph, work, output, graph.compute_timeout("prepare")):
        write_json(result.usage, graph.usage_file)
        log.info("%s: %s edges", graph.name, f"{result.value.edges:,}")


def write_features(graph: GraphState) -> None:
    """Write the stored graph's features and the frozen rule's decision to `graph.features_file`."""
    output = graph.features_file
    if failure := read_failure(graph.stored_file):
        write_json(failure, output)
        return
    work = partial(_compute_features, graph)
    if result := _run_stage("features", graph, work, output, graph.compute_timeout("prepare")):
        write_json(result.value, output)


def _compute_features(graph: GraphState) -> GraphFeatures:
    stored = load_graph(graph.stored_file)
    features = sample_features(symmetrize_graph(stored))
    return GraphFeatures(stored.compute_content_hash(), features, *features.decide())


def _run_stage[T](
    stage: str, graph: GraphState, work: Callable[[], T], output: Path, timeout: float
) -> ProcessResult[T] | None:
    """Return the result of `work` under supervision. If it fails, write the failure to `output`."""
    result = supervise(work, timeout, graph.config.memory_limit)
    if isinstance(result, Failure):
        log.info("%s: %s", graph.name, result.status)
        write_json(Failure(result.status, f"{stage}: {result.detail}"), output)
        return None
    return result


def update_records(graph: GraphState, batch_file: Path | None) -> None:
    """Save the graph's records from `batch_file`; without one, the reason why it is skipped."""
    campaign = graph.campaign
    if batch_file is None:
        if reason := graph.find_skip_reason():
            graph.records.save(graph.create_failure_record(reason))
    elif result := read_json(batch_file, BatchResult):
        write_json(Machines(describe_machine(), result.machine), campaign.machine_file)
        primary = campaign.design.starts[-1], campaign.design.sweep[0].threads
        for record in result.records[campaign.engine].get(graph.name, ()):
            case = isinstance(record, MeasuredRecord) and (record.start, record.settings.threads)
            graph.records.save(record, is_primary=case == primary)
            if isinstance(record, MeasuredRecord) and graph.records.has_better_repeat(record):
                log.warning(
                    "%s: too many draws were disturbed; its earlier record stays", graph.name
                )
