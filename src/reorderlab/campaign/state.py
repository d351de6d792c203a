"""A campaign on disk: each graph's records, whether they are current, and its resource needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from reorderlab.campaign import resource_model as model
from reorderlab.campaign.catalogue import FINAL_HOLDOUTS, Entry, load_entries
from reorderlab.campaign.code_hash import hash_measured_code
from reorderlab.campaign.design import Design, load_design
from reorderlab.campaign.inputs import GraphInput
from reorderlab.campaign.json_files import Failure, read_json
from reorderlab.campaign.keys import compute_key
from reorderlab.campaign.records import RecordStore, compute_case_key, read_record
from reorderlab.errors import InputError
from reorderlab.evidence.setups import describe_differences, get_setup
from reorderlab.measure.provenance import Machine, build_setup, describe_machine
from reorderlab.measure.settings import Settings, parse_engine_order
from reorderlab.models.config import Config
from reorderlab.models.record import (
    GraphIdentity,
    MeasuredRecord,
    Record,
    Setup,
    create_unmeasured_record,
)
from reorderlab.models.serialization import Model
from reorderlab.orderings.order import Order
from reorderlab.orderings.user_modules import hash_source_file


class Machines(Model):
    """The machine that started the last timing job, and the one that ran it."""

    launched_from: Machine
    ran_on: Machine


def format_output_name(campaign: str, engine: str) -> str:
    """Return the name of the directory in which `engine` stores its results of `campaign`."""
    return campaign if engine == "reorderlab" else f"{campaign}-{engine}"


class Campaign:
    """A campaign's graphs on one engine, by default the first of `config.engines`.

    `target` may name the engine, as in `study-graphbrew`. `holdouts` selects the final holdouts of
    `study`.
    """

    def __init__(self, config: Config, target: str) -> None:
        self.target, _, engine = target.partition("-")
        self.config, self.engine = config, engine or config.engines[0]
        self.name = "study" if self.target == "holdouts" else self.target
        self.directory = Path(config.results, format_output_name(self.name, self.engine))
        self.evidence_file = self.directory / "evidence.json"
        self.tables_directory = self.directory / "tables"
        self.figures_directory = self.directory / "figures"
        self.machine_file = self.directory / "machine.json"
        self.calibration_file = Path(config.results, "calibration.json")

    @cached_property
    def by_engine(self) -> dict[str, Campaign]:
        """This campaign on each of `config.engines`. They share their inputs and timing jobs."""
        campaigns = {e: Campaign(self.config, f"{self.target}-{e}") for e in self.config.engines}
        campaigns[self.engine] = self
        for campaign in campaigns.values():
            campaign.by_engine = campaigns
        return campaigns

    @cached_property
    def graphs_of_all_engines(self) -> list[GraphState]:
        """Each graph on each engine, with the engines of one graph adjacent."""
        return [each.graphs[name] for name in self.graphs for each in self.by_engine.values()]

    @cached_property
    def graphs(self) -> dict[str, GraphState]:
        """All graphs of the campaign, by name."""
        entries = [entry for entry in load_entries(self.config) if entry.campaign == self.name]
        return {entry.name: GraphState(self, entry) for entry in entries}

    @cached_property
    def design(self) -> Design:
        return load_design(self.config, self.name, self.engine)

    @cached_property
    def machine(self) -> Machine:
        """The machine that measures. On a cluster, it is the node of the last job from here."""
        local, last = describe_machine(), read_json(self.machine_file, Machines)
        return last.ran_on if last and last.launched_from == local else local

    @cached_property
    def setups(self) -> dict[int, Setup]:
        """The current setup, by thread count."""
        return {
            settings.threads: build_setup(settings, self.machine, hash_measured_code(settings))
            for settings in self.design.sweep
        }

    @cached_property
    def batches_directory(self) -> Path:
        """The directory of the timing jobs' outputs under the current setups and graphs."""
        campaigns = list(self.by_engine.values())
        key = compute_key([list(each.setups.values()) for each in campaigns], list(self.graphs))
        return campaigns[0].directory / "batches" / key

    @cached_property
    def time_scale(self) -> float:
        """This machine's time over the reference machine's; 1 until `plan` has calibrated it."""
        return read_json(self.calibration_file, float) or 1.0

    def select_graphs(self) -> list[GraphState]:
        """Return the graphs of the target, or those of them that `config.graphs` names."""
        graphs = {
            name: graph
            for name, graph in self.graphs.items()
            if self.target != "holdouts" or graph.entry.phase == FINAL_HOLDOUTS
        }
        if not graphs:
            raise InputError(f"config: the campaign {self.name!r} has no graphs; see own_graphs")
        for name in set(self.config.graphs or ()) - graphs.keys():
            raise InputError(f"config: graphs: {name!r} is not in the target {self.target!r}")
        return [graph for name, graph in graphs.items() if name in (self.config.graphs or graphs)]

    def iter_cases(self, settings: Settings) -> Iterator[Case]:
        """Yield the cases of all graphs under `settings`, which is one of `design.sweep`."""
        for graph in self.graphs.values():
            yield from (case for case in graph.cases if case.settings is settings)


class GraphState(GraphInput):
    """A graph's inputs, together with its records under the campaign's engine."""

    def __init__(self, campaign: Campaign, entry: Entry) -> None:
        super().__init__(campaign.config, entry)
        self.campaign = campaign
        self.records = RecordStore(campaign.directory / "records", entry.name)
        self._is_edited = cache(self._check_arm_edited)  # A stored mapping can be gigabytes.

    @cached_property
    def cases(self) -> list[Case]:
        design = self.campaign.design
        return [Case(self, start, settings) for settings in design.sweep for start in design.starts]

    @cached_property
    def orders(self) -> dict[str, Order]:
        """Each arm's order, with this graph's name in place of `{graph}`."""
        return {
            arm: parse_engine_order(self.campaign.engine, spec.replace("{graph}", self.name))
            for arm, spec in self.campaign.design.sweep[0].arms.items()
        }

    def list_edited_arms(self, record: MeasuredRecord) -> list[str]:
        """Return the arms whose files have changed since `record`. A deleted file has not."""
        keys = (record.usage and record.usage.arm_files) or {}
        # A record of other settings may use an arm's name for another order.
        arms = self.campaign.design.sweep[0].arms.items() & record.settings.arms.items()
        return [
            arm for arm, _ in sorted(arms) if (key := keys.get(arm)) and self._is_edited(arm, key)
        ]

    def _check_arm_edited(self, arm: str, key: str) -> bool:
        order = self.orders[arm]
        return bool(order.file and order.file.is_file()) and not order.is_key_current(key)

    def create_failure_record(self, failure: Failure, start: str | None = None) -> Record:
        """Return `failure` as this graph's record for `start`, by default the primary one."""
        identity = self.get_identity(start or self.campaign.design.starts[-1])
        return create_unmeasured_record(identity, failure.status, failure.detail)

    def get_identity(self, start: str) -> GraphIdentity:
        """Return the fields that identify this graph's row for `start`."""
        return GraphIdentity(self.name, start, self.entry.phase, self.entry.origin)

    def estimate_size(self) -> model.GraphSize:
        """Return the size of the stored graph, or an estimate if there is none."""
        if metadata := self.read_metadata():
            return model.GraphSize(metadata.vertices, 2 * metadata.edges)
        return model.estimate_size(self.entry, self.list_local_files())

    def estimate_resources(self, stage: str) -> model.ResourceEstimate:
        """Return the memory and time of `stage`: `prepare`, or `measure` with all its cases."""
        size, time_scale = self.estimate_size(), self.campaign.time_scale
        if stage == "prepare":
            return model.estimate_prepare(self.entry, size, time_scale)
        estimates = [model.estimate_measure(case.settings, size, time_scale) for case in self.cases]
        peaks, seconds = zip(*estimates, strict=True)
        return model.ResourceEstimate(max(peaks), sum(seconds))

    def compute_timeout(self, stage: str) -> float:
        """Return `config.timeout`, or else a multiple of the estimated seconds of `stage`."""
        scaled = model.TIMEOUT_FACTOR * self.estimate_resources(stage).seconds
        return self.config.timeout or max(model.MIN_TIMEOUT_SECONDS, scaled)

    def find_skip_reason(self, stages: tuple[str, ...] = ("prepare", "measure")) -> Failure | None:
        """Return why obtaining this graph and running `stages` on it must fail, if it must."""
        entry, limit = self.entry, self.config.memory_limit
        if not self.is_available_locally():
            if entry.path:
                return Failure("unavailable", f"{entry.path}: no such file")
            if not entry.download_sources:
                hint = f"Save it in the mirror directory as {self.name}.txt, or in another format"
                return Failure("unavailable", ". ".join(filter(None, [entry.note, hint])))
            if self.config.offline:
                return Failure("unavailable", "offline, and neither downloaded nor in a mirror")
        for order in self.orders.values() if "measure" in stages else ():
            if order.file and not order.file.is_file():
                return Failure("failed", f"{order.file}: no such file")
            if order.file and order.kind == "function":
                hash_source_file(order.file)  # A syntax error ends the run before any job.
        peak = max((self.estimate_resources(stage).peak_bytes for stage in stages), default=0)
        if peak > limit:
            detail = f"needs about {peak / 1e9:.3g} GB; `memory` allows {limit / 1e9:.3g} GB"
            return Failure("too_large", detail)
        return None


@dataclass(frozen=True, eq=False)
class Case:
    """A graph from one starting order at one thread count, which is what a record measures."""

    graph: GraphState
    start: str
    settings: Settings

    @property
    def setup(self) -> Setup:
        return self.graph.campaign.setups[self.settings.threads]

    @property
    def checkpoint_file(self) -> Path:
        """The record of the draws so far, which is rewritten after each draw."""
        name = f"{self.graph.name}-{self.start}-{self.settings.threads}.json"
        return self.graph.campaign.directory / "draws" / name

    def read_checkpoint(self) -> MeasuredRecord | None:
        """Return the draws that an interrupted job left, if they are still current."""
        record = read_record(self.checkpoint_file)
        if isinstance(record, MeasuredRecord) and not self.list_changes(record):
            return record
        return None

    def list_records(self) -> list[MeasuredRecord]:
        """Return the measurements with this machine and these settings, even if out of date."""
        return self.graph.records.list_measurements(compute_case_key(self.start, self.setup))

    def get_current_record(self) -> MeasuredRecord | None:
        """Return the most reliable measurement under the current setup and inputs, if any."""
        return next((r for r in self.list_records() if not self.list_changes(r)), None)

    def list_changes(self, record: MeasuredRecord) -> list[str]:
        """Return a description of each change that makes `record` out of date."""
        changes = describe_differences(get_setup(record), self.setup)
        if not self.graph.matches_record(record):
            changes.append("the graph's source, or the code that reads it, has changed")
        edited_arms = self.graph.list_edited_arms(record)
        return changes + [f"the file of {arm} has changed" for arm in edited_arms]

    def get_row_record(self) -> Record:
        """Return the record for the evidence: the current one, or else why there is none."""
        if record := self.get_current_record():
            return self._add_stated_costs(record)
        graph, failure = self.graph, self.graph.records.failure
        if not failure or (failure.status == "unavailable" and graph.list_local_files()):
            detail = None
            if records := self.list_records():
                detail = f"its record is out of date: {'; '.join(self.list_changes(records[0]))}"
            failure = Failure("not_run", detail)
        return graph.create_failure_record(failure, self.start)

    def _add_stated_costs(self, record: MeasuredRecord) -> MeasuredRecord:
        arms = dict(record.arms)
        for arm, stated in self.graph.campaign.design.mapping_seconds.items():
            seconds = stated.get(self.graph.name) if isinstance(stated, dict) else stated
            arms[arm] = replace(arms[arm], given_seconds=seconds)
        return replace(record, arms=arms)
