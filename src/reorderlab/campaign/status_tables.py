"""The tables of the targets `plan`, `status`, `usage` and `decide`."""

from typing import Any

from reorderlab.adviser.calibration import estimate_time_scale
from reorderlab.campaign import resource_model as model
from reorderlab.campaign.json_files import read_json, write_json
from reorderlab.campaign.records import read_record
from reorderlab.campaign.sampling import MAX_BUDGET_FACTOR
from reorderlab.campaign.schedule import Schedule, classify_case_records, create_schedule
from reorderlab.campaign.state import Campaign, Case, GraphState
from reorderlab.evidence.conditions import count_draws_by_condition
from reorderlab.evidence.published import load_published_rows
from reorderlab.evidence.render import Table
from reorderlab.measure.provenance import format_placement
from reorderlab.models.record import MeasuredRecord, Record


def build_plan_table(campaign: Campaign) -> Table:
    """Return what each selected graph has, and the resources that a run would use on it."""
    if not read_json(campaign.calibration_file, float):
        write_json(estimate_time_scale(), campaign.calibration_file)
    schedule, config = create_schedule(campaign), campaign.config
    rows = [_build_plan_row(graph, schedule) for graph in campaign.select_graphs()]
    resources = [row[3:] for row in rows if row[2] == "run"] or [[0.0] * 4]
    download, disk, memory, minutes = zip(*resources, strict=True)
    rows.append(["All that will run", "", "", sum(download), sum(disk), max(memory), sum(minutes)])
    columns = ["Graph", "Has", "Will", "Download GB", "Disk GB", "Memory GB", "Minutes"]
    threads = ", ".join(map(str, config.thread_counts))
    limits = f"{threads} threads and {config.memory_limit / 1e9:.3g} GB of memory"
    title = f"Plan for {campaign.target} in {campaign.directory}, with {limits}"
    lines = [format_placement(campaign.machine, threads) for threads in config.thread_counts]
    lines.append(
        f"If the machine's condition keeps changing, a graph can take {MAX_BUDGET_FACTOR}x as long."
    )
    return Table(title, "\n".join(lines), columns, rows)


def _build_plan_row(graph: GraphState, schedule: Schedule) -> list[Any]:
    skip_reason = schedule.skipped.get(graph.name)
    if not skip_reason and graph.name not in schedule.batches:
        return [graph.name, "record", "keep", 0.0, 0.0, 0.0, 0.0]
    size, is_stored = graph.estimate_size(), bool(graph.read_metadata())
    needs_download = graph.entry.download_sources and not graph.is_available_locally()
    download = model.DOWNLOAD_BYTES.evaluate(size) if needs_download else 0.0
    disk = download + (0 if is_stored else model.STORED_BYTES.evaluate(size))
    stages = ["measure"] if is_stored else ["prepare", "measure"]
    peaks, durations = zip(*map(graph.estimate_resources, stages), strict=True)
    seconds = sum(durations) + download / model.DOWNLOAD_BYTES_PER_SECOND
    state = "stored graph" if is_stored else "source file" if graph.list_local_files() else None
    action = f"skip: {skip_reason.status}" if skip_reason else "run"
    return [graph.name, state, action, download / 1e9, disk / 1e9, max(peaks) / 1e9, seconds / 60]


def build_status_table(campaign: Campaign) -> Table:
    """Return the status of each case of the selected graphs."""
    rows: list[list[Any]] = []
    classified: dict[Case, MeasuredRecord] = {}
    for settings in campaign.design.sweep:
        cases = campaign.iter_cases(settings)
        classified |= classify_case_records({case: case.get_current_record() for case in cases})
    for graph in campaign.select_graphs():
        for case in graph.cases:
            record = classified.get(case) or case.get_row_record()
            cells = [record.status, case.start, case.settings.threads]
            rows.append([graph.name, graph.entry.phase, *cells, _describe_case(case, record)])
    columns = ["Graph", "Phase", "Status", "Start", "Threads", "Detail"]
    return Table(f"Status of {campaign.directory}", "", columns, rows)


def _describe_case(case: Case, record: Record) -> str | None:
    store = case.graph.records
    checkpoint = read_record(case.checkpoint_file)
    if isinstance(checkpoint, MeasuredRecord):
        record_mtime = store.latest_file.stat().st_mtime if store.latest_file.exists() else 0
        if case.checkpoint_file.stat().st_mtime > record_mtime:
            return f"running or interrupted: {len(checkpoint.observations)} draws"
    if not isinstance(record, MeasuredRecord):
        return record.detail
    if failure := store.failure:
        return f"kept; a later try was {failure.status}: {failure.detail}"
    counts = count_draws_by_condition(record).most_common()
    return "draws: " + ", ".join(f"{count} {condition}" for condition, count in counts)


def build_usage_table(campaign: Campaign) -> Table:
    """Return the estimated and the measured memory and time of each current record."""
    rows: list[list[Any]] = []
    time_scale = campaign.time_scale
    for case in (case for graph in campaign.select_graphs() for case in graph.cases):
        if not (record := case.get_current_record()) or not record.usage:
            continue
        size = model.GraphSize(record.vertices, 2 * record.edges)
        prepare = model.estimate_prepare(case.graph.entry, size, time_scale), record.usage.prepare
        measure = model.estimate_measure(case.settings, size, time_scale), record.usage.measure
        for stage, (estimate, usage) in ("prepare", prepare), ("measure", measure):
            if usage and usage.seconds:
                memory = _compare_values(estimate.peak_bytes / 1e6, usage.peak_bytes / 1e6)
                seconds = _compare_values(estimate.seconds, usage.seconds)
                rows.append([case.graph.name, stage, *size, *memory, *seconds])
    columns = ["Graph", "Stage", "Vertices", "Arcs", "Planned MB", "Peak MB", "Ratio"]
    title = f"Planned and measured use in {campaign.directory} (calibration {time_scale:.2f})"
    return Table(title, "", [*columns, "Planned s", "Wall s", "Ratio"], rows)


def _compare_values(planned: float, measured: float) -> list[float]:
    return [planned, measured, planned / measured]


def build_decision_table(campaign: Campaign) -> Table:
    """Return the features and the decision of each stored graph, beside the published ones."""
    published_rows = load_published_rows() if campaign.name == "study" else {}
    graphs = campaign.select_graphs()
    rows: list[list[Any]] = []
    for graph in graphs:
        if result := graph.read_features():
            features, published = result.features, published_rows.get(graph.name)
            cells: list[Any] = [graph.name, features.vertices, features.arcs // 2]
            cells += [features.avg_degree, published and published.avg_degree]
            cells += [features.degree_cv, published and published.degree_cv]
            cells += [features.compute_working_set_ratio(), result.decision]
            rows.append([*cells, published and published.decision, result.reason])
    columns = ["Graph", "Vertices", "Edges", "Mean degree", "Published mean degree", "Degree CV"]
    columns += ["Published degree CV", "Working set / cache", "Decision", "Published", "Reason"]
    caption = (
        f"{len(rows)} of {len(graphs)} graphs are available locally. The decision is as"
        " published: PageRank's working set, and a cache of 22 MiB. The features are sampled, so"
        " a copy that numbers its vertices otherwise gives others."
    )
    table = Table("Features and decisions", caption, columns, rows)
    return table.drop_empty_columns() if rows else table
