"""The input and resource functions of the workflow's rules.

Snakemake reruns a job when its inputs are newer or its `params` have changed. It cannot see that
an output holds a failure, is damaged, or has a key that is out of date after `.snakemake/` is
deleted. The input functions check those cases, and force the jobs of such outputs.
"""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from snakemake.ioflags import before_update

from reorderlab import machine
from reorderlab.campaign import resource_model as model
from reorderlab.campaign.catalogue import get_default_target
from reorderlab.campaign.reporting import get_failure_marker_path, is_output_valid
from reorderlab.campaign.sampling import MAX_BUDGET_FACTOR
from reorderlab.campaign.schedule import (
    Batch,
    Schedule,
    create_schedule,
    list_invalid_inputs,
    list_pending_graphs,
    list_previous_batches,
)
from reorderlab.campaign.state import Campaign, GraphState
from reorderlab.errors import InputError, ReorderlabError
from reorderlab.models.config import load_config

# A cluster's scheduler must not end a job before the job has recorded its own timeout.
GRACE_MINUTES = 5
MB = 2**20  # as SLURM reads `mem_mb`


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Turn a ReorderlabError into a one-line exit, which Snakemake prints without a traceback."""
    try:
        yield
    except ReorderlabError as error:
        sys.exit(f"error: {error}")


class Project:
    """The campaigns under the config `overrides`, for Snakemake's `workflow` object."""

    @exit_on_error()
    def __init__(self, overrides: Mapping[str, Any], workflow: Any) -> None:
        self.config, self._workflow = load_config(overrides), workflow
        self.memory_mb = math.ceil(self.config.memory_limit / MB)
        self._open_campaign = cache(partial(Campaign, self.config))
        self._default_campaign = self._open_campaign(get_default_target(self.config))
        # An invalid setting is rejected here, and not by a job.
        _ = [(each.graphs, each.design) for each in self._default_campaign.by_engine.values()]
        self._targets: set[str] = set()
        self._schedules: dict[str, Schedule] = {}
        self._attempted: dict[str, list[GraphState]] = {}
        self._forced: set[Path] = set()
        self._lock = FileLock(Path(self.config.results, ".lock"), timeout=0)

    def _get_campaign(self, name: str) -> Campaign:
        """Return the campaign of the directory `name`. A lone `holdouts` narrows `study`."""
        target, _, engine = name.partition("-")
        is_narrowed = target == "study" and self._targets & {"holdouts", "study"} == {"holdouts"}
        campaign = self._open_campaign("holdouts" if is_narrowed else target)
        return campaign.by_engine[engine or campaign.engine]

    def _get_graph(self, wildcards: Any) -> GraphState:
        graphs = self._get_campaign(wildcards.campaign).graphs
        if wildcards.graph not in graphs:
            sys.exit(f"error: the campaign {wildcards.campaign} has no graph {wildcards.graph}")
        return graphs[wildcards.graph]

    def _list_job_graphs(self, wildcards: Any) -> list[GraphState]:
        if wildcards.get("graph"):
            return [self._get_graph(wildcards)]
        return Batch.from_name(self._get_campaign(wildcards.campaign), wildcards.batch).graphs

    def _force_outputs(self, *paths: Path) -> None:
        """Run the jobs of `paths` even if the files exist, as `--forcerun` does."""
        self._forced.update(paths)
        self._workflow.dag.forcefiles.update(map(str, paths))

    @exit_on_error()
    def _get_schedule(self, name: str) -> Schedule:
        """Return the schedule of the campaign in the directory `name`, and force its jobs once."""
        if name in self._schedules:
            return self._schedules[name]
        if "graphbrew" in self.config.engines and self.config.graphbrew is None:
            raise InputError("config: engine=graphbrew needs graphbrew=DIR, a build's directory")
        campaign, settings = self._get_campaign(name), self._workflow.dag_settings
        force = settings.forceall or "measure" in settings.forcerun
        schedule = self._schedules[name] = create_schedule(campaign, force)
        for graph_name, batch in schedule.batches.items():
            graph, setups_file = campaign.graphs[graph_name], batch.file.with_name("setups.json")
            self._force_outputs(*list_invalid_inputs(graph))
            self._force_outputs(setups_file, batch.file, graph.records.latest_file)
        for graph_name, reason in schedule.skipped.items():
            if (records := campaign.graphs[graph_name].records).failure != reason:
                self._force_outputs(records.latest_file)
        return schedule

    def _find_batch(self, graph: GraphState) -> Batch | None:
        """Return the batch that will measure `graph`, or for `--dag` and the like, the last one.

        A run omits the jobs behind a current record, so that no file's age can repeat them.
        """
        schedule = self._get_schedule(graph.campaign.directory.name)
        is_run = self._workflow.execution_settings is not None
        if is_run or schedule.batches or graph.name in schedule.skipped:
            return schedule.batches.get(graph.name)
        return list_previous_batches(graph.campaign).get(graph.name)

    @exit_on_error()
    def list_target_inputs(self, target: str, wildcards: Any) -> list[str]:
        """Return the inputs of the rule `target`."""
        self._targets.add(target)
        if target == "fetch":
            campaign = self._default_campaign
            due = campaign.select_graphs() if self.config.graphs else list_pending_graphs(campaign)
            graphs = [graph for graph in due if not graph.is_available_locally()]
            # Memory is not checked: a login node's says nothing about a compute node's.
            inputs = [graph.source_file for graph in graphs if not graph.find_skip_reason(())]
            self._force_outputs(*inputs)
        elif target == "decide":
            selected = self._default_campaign.select_graphs()
            available = filter(GraphState.is_available_locally, selected)
            graphs = [graph for graph in available if not graph.find_skip_reason(("prepare",))]
            inputs = [graph.features_file for graph in graphs]
            self._force_outputs(*(path for graph in graphs for path in list_invalid_inputs(graph)))
        else:
            campaigns = self._open_campaign(target).by_engine.values()
            return [str(d) for c in campaigns for d in (c.tables_directory, c.figures_directory)]
        self._attempted[target] = graphs
        return list(map(str, inputs))

    def list_attempted_graphs(self, target: str) -> list[str]:
        """Return the graphs whose failures the rule `target` reports, each as `ENGINE/GRAPH`."""
        graphs = self._attempted.get(target)
        if graphs is None:
            graphs = []
            for campaign in self._open_campaign(target).by_engine.values():
                batches, skipped = self._get_schedule(campaign.directory.name)
                graphs += [g for g in campaign.select_graphs() if g.name in {*batches, *skipped}]
        return [f"{graph.campaign.engine}/{graph.name}" for graph in graphs]

    def list_source_inputs(self, wildcards: Any) -> list[str]:
        """Return the input of `prepare`: the graph's download, if it has or needs one."""
        path = self._get_graph(wildcards).source_file
        return [str(path)] if path in self._forced or path.exists() else []

    def get_stored_graph_input(self, wildcards: Any) -> str:
        """Return the input of `features`. Without its source, no job may replace a stored graph."""
        graph = self._get_graph(wildcards)
        has_producer = graph.stored_file in self._forced or graph.has_local_source()
        return str(graph.stored_file) if has_producer else before_update(str(graph.stored_file))

    def list_feature_inputs(self, wildcards: Any) -> list[str]:
        """Return the inputs of `measure`: the features of the batch's graphs."""
        return sorted({str(graph.features_file) for graph in self._list_job_graphs(wildcards)})

    def list_batch_inputs(self, wildcards: Any) -> list[str]:
        """Return the input of `record`: the graph's batch, unless the graph is skipped."""
        batch = self._find_batch(self._get_graph(wildcards))
        return [str(batch.file)] if batch else []

    @exit_on_error()
    def list_record_inputs(self, wildcards: Any) -> list[str]:
        """Return the inputs of `evidence`. A record that no job produces is taken as it is."""
        campaign, inputs = self._get_campaign(wildcards.campaign), []
        for graph in campaign.graphs.values():
            path, batch = graph.records.latest_file, self._find_batch(graph)
            if path in self._forced or (batch and path.exists()):
                inputs.append(str(path))
            elif path.exists():
                inputs.append(before_update(str(path)))
        if not is_output_valid(campaign, campaign.evidence_file):
            self._force_outputs(campaign.evidence_file)
        return inputs

    def get_evidence_input(self, output_name: str, wildcards: Any) -> str:
        """Return the input of the rule that writes `output_name`, `tables` or `figures`."""
        campaign = self._get_campaign(wildcards.campaign)
        if not is_output_valid(campaign, campaign.directory / output_name):
            self._force_outputs(campaign.directory / output_name)
        return str(campaign.evidence_file)

    def request_memory(self, stage: str) -> Callable[[Any], int]:
        """Return the function for the `mem_mb` of `stage`. A job may use all of `config.memory`."""

        def compute_megabytes(wildcards: Any) -> int:
            graphs = self._list_job_graphs(wildcards)
            peak = max(graph.estimate_resources(stage).peak_bytes for graph in graphs)
            planned = math.ceil((model.MEMORY_HEADROOM * peak + model.COMPILER_BYTES) / MB)
            return self.memory_mb if self.config.memory else min(self.memory_mb, planned)

        return compute_megabytes

    def request_runtime(self, stage: str) -> Callable[[Any], int]:
        """Return the function for the `runtime` of `stage`, in minutes."""

        def compute_minutes(wildcards: Any) -> int:
            graphs = self._list_job_graphs(wildcards)
            planned = sum(graph.estimate_resources(stage).seconds for graph in graphs)
            timeout = max(graph.compute_timeout(stage) for graph in graphs)
            return math.ceil(((MAX_BUDGET_FACTOR + 1) * planned + timeout) / 60) + GRACE_MINUTES

        return compute_minutes

    @exit_on_error()
    def start_run(self) -> None:
        """Check that this machine has the cores to measure, and lock `config.results`."""
        if self._workflow.local_exec and any(each.batches for each in self._schedules.values()):
            machine.select_cpus(self.config.thread_counts[0])
        try:
            # `status` and the other targets without outputs may run beside another run.
            if any(job.output for job in self._workflow.dag.needrun_jobs()):
                self._lock.acquire()
        except Timeout:
            raise InputError(f"another run is working in {self.config.results}/") from None
        if self._targets:
            get_failure_marker_path(self.config).unlink(missing_ok=True)

    def finish_run(self) -> None:
        """Exit with status 1 if the last job deferred a failure."""
        marker = get_failure_marker_path(self.config)
        if self._targets and marker.exists():
            marker.unlink()
            sys.exit(1)
