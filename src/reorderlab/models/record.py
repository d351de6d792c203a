"""The record: every measurement of one graph, from one starting order, under one setup.

An *arm* is one ordering under test. A *draw* is one repetition of the whole experiment: new
mappings for all arms, then their interleaved trials. A field that defaults to None is left out
of the JSON while it is None.
"""

import math
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

from reorderlab.errors import InputError
from reorderlab.models.migration import RECORD_V2, check_schema, migrate_record
from reorderlab.models.placement import Placement
from reorderlab.models.serialization import (
    Count,
    Model,
    NonNegative,
    Positive,
    PositiveCount,
    from_json_value,
    parse_json,
)

# Version 3 only adds fields and values, so a record of version 2 opens as it is.
type RecordSchema = Literal["reorderlab-record/v2", "reorderlab-record/v3"]
RECORD_SCHEMA: RecordSchema = "reorderlab-record/v3"
STAGES = ("mapping", "validation", "relocation", "weighted_relocation")

type Start = Annotated[str, Meta(pattern="^(shuffled|given)$")]
type Origin = Annotated[str, Meta(pattern="^(real|generated|own)$")]
type Phase = Annotated[
    str,
    Meta(pattern="^(derivation|rule[12]_holdout|fresh|demo|standin|own|advice_(real|generated))$"),
]
type Condition = Annotated[
    str, Meta(pattern="^(steady|near|far|mixed|single|unknown|(un)?disturbed)$")
]
type CostSource = Annotated[str, Meta(pattern="^(reported|wall)$")]
"""The cost of a command is the time that it reports, or else its wall time."""
type Timings = Annotated[list[Positive], Meta(min_length=1)]
type PolicyDecisions = dict[str, dict[str, tuple[str, NonNegative]]]
"""By kernel, then by reuse as `f"{reuse:g}"`: the order chosen, and the seconds to choose it."""


class RecordedSettings(Model, kw_only=True, omit_defaults=True):
    """The settings of a measurement, as config/config.yaml explains them.

    Only records of release 0.1.0 lack the optional fields, or have `extra_arms`.
    """

    threads: PositiveCount
    engine: Annotated[str, Meta(pattern="^(reorderlab|graphbrew)$")]
    arms: dict[str, str]
    kernels: Annotated[list[str], Meta(min_length=1)]
    policy_reuses: list[int | float] | None = None
    draws: PositiveCount | None = None
    trials: PositiveCount | None = None
    max_trials: PositiveCount | None = None
    precision: int | float | None = None
    budget: int | float | None = None
    seed: int | None = None
    llc_bytes: PositiveCount | None
    simulated_cache_bytes: PositiveCount | None = None
    extra_arms: dict[str, str] | None = None


class Environment(Model, kw_only=True, omit_defaults=True):
    """The machine, code and libraries of a measurement."""

    cpu: str
    llc_bytes: PositiveCount | None
    threads: PositiveCount
    threading_layer: str | None
    code_hash: str | None
    versions: dict[str, str]
    placement: Placement | None = None


class Setup(Environment, kw_only=True):
    """All that records must share to be pooled."""

    settings: RecordedSettings


class Provenance(Environment, kw_only=True):
    """A record's environment, and the circumstances in which pooled records may differ."""

    release: str | None = None
    commit: str | None
    affinity: list[Count] | None = None
    measured_at: str  # ISO 8601
    graph_hash: str | None
    calibration: list[float] | None = None  # only in the adviser's comparison of release 0.1.0


class GraphSource(Model, omit_defaults=True):
    """The file that a graph was read from, or the `recipe` that generated it."""

    file: str | None = None
    sha256: str | None = None
    format: str | None = None
    recipe: dict[str, str | int | float | bool | None] | None = None
    modified_ns: int | None = None  # release 0.1.0


class ResourceUsage(Model):
    """The peak resident memory and the wall time of a stage. Both are 0 if unknown."""

    peak_bytes: Count = 0
    seconds: NonNegative = 0.0


class Usage(Model, omit_defaults=True):
    """A campaign's bookkeeping: the inputs of a record, and the resources that it used."""

    key: str | None = None
    source: GraphSource | None = None
    arm_files: dict[str, str | None] | None = None
    prepare: ResourceUsage | None = None
    measure: ResourceUsage | None = None
    run: Count | None = None
    measure_key: str | None = None  # release 0.1.0
    attempt: str | None = None  # release 0.1.0


class SampledFeatures(Model):
    """The features of the frozen rule, from its sample of vertices."""

    log10_nodes: NonNegative
    avg_degree: NonNegative
    degree_cv: NonNegative
    hub_concentration: NonNegative


class SampledSensitivity(Model):
    """How many `relabellings` choose the candidate, and the exact degree statistics."""

    relabellings: PositiveCount
    candidate_decisions: Count
    exact_avg_degree: NonNegative
    exact_degree_cv: NonNegative
    exact_seconds: NonNegative


class RecordedTraits(Model):
    """The graph statistics that the adviser's cost model takes."""

    vertices: Count
    arcs: Count
    scatter: float
    skew: float


class Observation(Model, omit_defaults=True):
    """The state of the machine during one draw. `disturbance` is the cause of `disturbed`.

    The evidence derives the state of an `undisturbed` draw from `latency_ns`. A record of
    version 2 has the state here instead, from a threshold of 80 ns.
    """

    condition: Condition
    disturbance: str | msgspec.UnsetType | None = msgspec.UNSET
    started_at: str | None = None
    seconds: NonNegative | None = None
    cores: list[Count] | None = None
    latency_ns: list[Count] | None = None
    other_load: NonNegative | None = None
    steal: NonNegative | None = None


class ArmDraw(Model, kw_only=True, omit_defaults=True):
    """The timings of one arm in one draw."""

    fingerprint: str | None = None
    fingerprint_seconds: NonNegative | None = None  # release 0.1.0
    mean_log2_gap: NonNegative | None = None
    bandwidth: Count | None = None
    bits_per_edge: NonNegative | None = None
    peak_bytes: Count | None = None
    """The peak memory that the ordering itself needed."""
    seconds: dict[str, NonNegative]
    """By stage, the median of `repeats`. It has all of `STAGES`; others are parts of `mapping`."""
    repeats: dict[str, list[NonNegative]] | None = None
    trials: dict[str, Timings]
    """Seconds by kernel, paired by index with the other arms' trials of this draw."""
    noisy: list[str]
    """The kernels that were still noisy at `max_trials`."""


class Arm(Model, omit_defaults=True):
    """One ordering's draws. A stored mapping has no measured cost, but may have a stated one."""

    draws: list[ArmDraw]
    has_cost: bool
    miss_rate: Annotated[float, Meta(ge=0, le=1)] | None = None
    density: list[list[Count]] | None = None
    """The arc count in each cell of the first draw's adjacency matrix."""
    given_seconds: Count | NonNegative | None = None
    cost_source: CostSource | None = None


class GraphIdentity(NamedTuple):
    """The fields that identify a row of a campaign."""

    graph: str
    start: str
    phase: str
    origin: str


class GraphEntry(Model, kw_only=True, tag_field="status"):
    """The base of records and rows. Each `status` is a subclass, and its tag in the JSON."""

    graph: Annotated[str, Meta(min_length=1)]
    start: Start
    phase: Phase
    origin: Origin
    detail: str | None
    """Why the graph was not measured."""

    @property
    def status(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def identity(self) -> GraphIdentity:
        return GraphIdentity(self.graph, self.start, self.phase, self.origin)


class _Record(GraphEntry, kw_only=True, omit_defaults=True):
    schema: RecordSchema
    usage: Usage | None = None


class MeasuredRecord(_Record, kw_only=True, tag="measured"):
    """A graph's draws. Each list that has an item for each draw is in the same order."""

    settings: RecordedSettings
    provenance: Provenance
    vertices: Count
    edges: Count
    features: SampledFeatures | None = None
    sensitivity: SampledSensitivity | None = None
    traits: RecordedTraits | None = None
    sources: list[Count] | None = None
    """Original ids. Trial t starts from `sources[t % len(sources)]`."""
    delta: Count | NonNegative | None = None
    observations: Annotated[list[Observation], Meta(min_length=1)]
    feature_seconds: Timings | None = None
    decisions: dict[str, list[PolicyDecisions]]
    """By policy, such as `auto`, then by draw."""
    arms: dict[str, Arm]


class UnavailableRecord(_Record, tag="unavailable"):
    """The graph's source could not be obtained."""


class NotRunRecord(_Record, tag="not_run"):
    """No run has measured the graph under the current setup."""


class TooLargeRecord(_Record, tag="too_large"):
    """The graph exceeds the memory limit."""


class TimeoutRecord(_Record, tag="timeout"):
    """A stage exceeded its timeout."""


class FailedRecord(_Record, tag="failed"):
    """A stage raised an error."""


type UnmeasuredRecord = (
    UnavailableRecord | NotRunRecord | TooLargeRecord | TimeoutRecord | FailedRecord
)
type Record = MeasuredRecord | UnmeasuredRecord


def create_unmeasured_record(
    identity: GraphIdentity, status: str, detail: str | None = None, usage: Usage | None = None
) -> UnmeasuredRecord:
    """Return the record of a graph that has `status`, such as `timeout`, because of `detail`."""
    fields = {"schema": RECORD_SCHEMA, "status": status, "detail": detail, "usage": usage}
    return from_json_value(identity._asdict() | fields, UnmeasuredRecord, identity.graph)


def validate_draws(record: MeasuredRecord, label: str) -> None:
    """Raise InputError unless the draws of `record` are complete, paired and finite."""
    draw_count, kernels = len(record.observations), record.settings.kernels
    if "original" not in record.arms:
        raise InputError(f"{label}: the arm 'original' is missing")
    if missing := record.settings.arms.keys() - record.arms.keys() - record.decisions.keys():
        raise InputError(f"{label}: the arm {min(missing)!r} of settings.arms has no draws")
    if record.features and not (record.feature_seconds and record.sensitivity):
        raise InputError(f"{label}: `features` requires `feature_seconds` and `sensitivity`")
    by_draw = [record.feature_seconds or record.observations, *record.decisions.values()]
    if any(len(items) != draw_count for items in by_draw):
        raise InputError(f"{label}: `feature_seconds` and `decisions` need {draw_count} items")
    if any(set(kernels) - draw.keys() for draws in record.decisions.values() for draw in draws):
        raise InputError(f"{label}: `decisions` lacks a kernel of settings.kernels")

    def count_trials(arm: Arm) -> list[dict[str, int]]:
        return [{kernel: len(times) for kernel, times in d.trials.items()} for d in arm.draws]

    total_seconds = sum(record.feature_seconds or ())
    for name, arm in record.arms.items():
        for draw in arm.draws:
            if missing := {*STAGES} - draw.seconds.keys() | {*kernels} - draw.trials.keys():
                raise InputError(f"{label}: a draw of arm {name} has no time for {min(missing)}")
            total_seconds += sum(draw.seconds.values()) + sum(map(sum, draw.trials.values()))
    trial_counts = count_trials(record.arms["original"])
    for name, arm in record.arms.items():
        if len(arm.draws) != draw_count or count_trials(arm) != trial_counts:
            raise InputError(f"{label}: arm {name} has other draws or trials than its partners")
    if not math.isfinite(total_seconds):
        raise InputError(f"{label}: a time is not finite")


def convert_record(value: object, label: str) -> Record:
    """Return the JSON `value`, a record of any version, as a validated model."""
    value = migrate_record(value, label)
    check_schema(value, [RECORD_V2, RECORD_SCHEMA], label)
    record = from_json_value(value, Record, label)
    if isinstance(record, MeasuredRecord):
        validate_draws(record, label)
    return record


def validate_record(record: Record) -> None:
    """Raise InputError unless `record`, which was built in memory, would decode again."""
    convert_record(msgspec.to_builtins(record), f"record of {record.graph}")


def decode_record(content: bytes | str, label: str) -> Record:
    """Return the record in the JSON text `content`. If it is damaged, raise InputError."""
    return convert_record(parse_json(content, label), label)


def encode_record(record: Record) -> bytes:
    """Return `record` as one line of JSON."""
    return msgspec.json.encode(record) + b"\n"
