"""The evidence: a campaign's records, and every ratio, interval and verdict derived from them."""

import math
from typing import Literal

from msgspec import UNSET, UnsetType, field

from reorderlab.models.migration import EVIDENCE_V2, check_schema
from reorderlab.models.record import (
    Condition,
    CostSource,
    GraphEntry,
    MeasuredRecord,
    Record,
    Setup,
    Start,
    UnmeasuredRecord,
    validate_draws,
)
from reorderlab.models.serialization import Count, Model, NonNegative, Positive, from_json_value

# Version 3 only adds fields and values, so evidence of version 2 opens as it is.
type EvidenceSchema = Literal["reorderlab-evidence/v2", "reorderlab-evidence/v3"]
EVIDENCE_SCHEMA: EvidenceSchema = "reorderlab-evidence/v3"

# The version of the verdicts' criteria. Evidence is always judged by those that it states.
type Criteria = Literal[1, 2]
CRITERIA: Criteria = 2

type Interval = tuple[float, float]
type Subset = Literal["selected", "all"]
type Topic = Literal["headline", "rule", "control", "audit", "graph"]


class Estimate(Model):
    """A ratio with its 95% intervals. Without intervals, `absent` gives the reason."""

    stored_value: Positive | None = field(name="value")
    interval: Interval | None = None
    """The outer limits of `bootstrap` and `t`, which tables and verdicts use."""
    bootstrap: Interval | None = None
    t: Interval | None = None
    absent: str | None = None

    @property
    def value(self) -> float:
        """The ratio. It is NaN only in an aggregate without a measured graph."""
        return math.nan if self.stored_value is None else self.stored_value

    @property
    def bootstrap_lower_bound(self) -> float | None:
        """The lower limit of `bootstrap`, which is the study's "lower 95% bound"."""
        return self.bootstrap[0] if self.bootstrap else None


type Estimates = dict[str, Estimate]
"""By ratio. `POLICY_reuseR` is over the fallback, `plain_*` over Rabbit alone, and
`ARM/original:reuseR` over not reordering."""


class PublishedRow(Model):
    """The study's published values for one graph."""

    avg_degree: float
    degree_cv: float
    property_wsr_llc: float
    decision: str
    candidate_over_rabbit_mapping: float
    rabbit_over_candidate_kernel: float
    rabbit_over_candidate_reuse1: float
    rabbit_over_candidate_reuse2: float
    phase: str
    vertices: Count
    arcs: Count

    def get_speedup(self, reuse: int) -> float:
        """Return the candidate's end-to-end speedup over Rabbit at `reuse` 1 or 2."""
        return {1: self.rabbit_over_candidate_reuse1, 2: self.rabbit_over_candidate_reuse2}[reuse]


class RowFeatures(Model):
    """The features of the frozen rule, as published. All are None if none was sampled."""

    log10_nodes: NonNegative | None = None
    avg_degree: NonNegative | None = None
    degree_cv: NonNegative | None = None
    hub_concentration: NonNegative | None = None
    property_wsr_llc: NonNegative | None = None


class KernelRatios(Model):
    """By kernel, the fallback's time over the candidate's, and over the control arm's if any."""

    kernel_only: dict[str, float]
    reuse1: dict[str, float]
    reuse2: dict[str, float]
    same_against_same: dict[str, float]


class ArmCosts(Model, omit_defaults=True):
    """An arm's seconds, by stage and by kernel. The kernel `mix` is the mean of all kernels.

    `mapping_s` and `break_even_reuse` are None if the cost of the mapping is unknown.
    """

    stage_s: dict[str, float]
    mapping_s: dict[str, float] | None
    kernel_s: dict[str, float]
    break_even_reuse: dict[str, float | None] | None
    """The reuse from which the arm beats not reordering, or None if it never does.

    For `mix`, that is where the speedup over all kernels reaches 1.
    """
    mean_log2_gap: float | None
    miss_rate: float | None
    bandwidth: Count | None = None
    bits_per_edge: float | None = None
    peak_bytes: Count | None = None
    cost_source: CostSource | None = None


class DecisionSensitivity(Model):
    """How the rule's decision responds to other labels, exact statistics and other caches."""

    candidate_share: float
    flip_share: float
    exact_decision: str
    candidate_kernels_by_cache: list[Count]


class _Row(GraphEntry, kw_only=True):
    """A graph's results, under the field names of the study's evidence.

    `boost` is the fallback: the study's baseline, which is the arm `rabbit_boost`. In a record
    without that arm it is the arm `rabbit`, which for our code is Rabbit alone.
    """

    condition: Condition | None = None
    draws: dict[str, Count] | None = None
    draw_conditions: list[Condition] | UnsetType = UNSET
    """The condition of each draw, if the record leaves some to be derived from its readings."""
    vertices: Count | None = None
    edges: Count | None = None
    selected_strategy: str | None = None
    selection_reason: str | None = None
    features: RowFeatures = field(default_factory=RowFeatures)
    candidate_over_boost_mapping: Positive | None = None
    boost_over_candidate_kernel: Positive | None = None
    boost_over_candidate_reuse1: Positive | None = None
    boost_over_candidate_reuse2: Positive | None = None
    selected_strategy_speedup_reuse1: Positive | None = None
    selected_strategy_speedup_reuse2: Positive | None = None
    deployed_speedup_reuse1: Positive | None = None
    deployed_speedup_reuse2: Positive | None = None
    feature_time_s: Positive | None = None
    feature_share: Positive | None = None
    decision: str | None = None
    """As published: one for the graph, with the study's cache."""
    deployed_decisions: dict[str, str] | None = None
    """As deployed: by kernel, with the measuring machine's cache."""
    estimates: Estimates | None = None
    other_conditions: dict[str, Estimates] | None = None
    by_kernel: KernelRatios | None = None
    costs: dict[str, ArmCosts] | None = None
    sensitivity: DecisionSensitivity | None = None
    noisy_cells: Count | None = None
    not_pooled: list[str] = field(default_factory=list)
    """The reasons why the row is in no aggregate of the primary condition."""
    published: PublishedRow | None = None
    record: Record = field(name="raw")


class MeasuredRow(_Row, kw_only=True, tag="measured"):
    """The results of a measured graph under `condition`. `draws` counts draws by condition."""

    condition: Condition
    draws: dict[str, Count]
    vertices: Count
    edges: Count
    estimates: Estimates
    other_conditions: dict[str, Estimates]
    costs: dict[str, ArmCosts]
    noisy_cells: Count
    record: MeasuredRecord = field(name="raw")


class UnavailableRow(_Row, tag="unavailable"):
    """The graph's source could not be obtained."""


class NotRunRow(_Row, tag="not_run"):
    """No run has measured the graph under this setup."""


class TooLargeRow(_Row, tag="too_large"):
    """The graph exceeds the memory limit."""


class TimeoutRow(_Row, tag="timeout"):
    """A stage exceeded its timeout."""


class FailedRow(_Row, tag="failed"):
    """A stage raised an error."""


type UnmeasuredRow = UnavailableRow | NotRunRow | TooLargeRow | TimeoutRow | FailedRow
type Row = MeasuredRow | UnmeasuredRow


class Aggregate(Model):
    """The geometric means over the `measured` of a set of `total` graphs."""

    coverage: str
    measured: Count
    total: Count
    graphs: list[str]
    estimates: Estimates
    """With intervals for graphs of this kind."""
    these_graphs: Estimates
    """With intervals for exactly these graphs."""
    published: dict[str, float]
    """The means of the published rows of the same graphs."""


type Aggregates = dict[str, dict[Subset, Aggregate]]
"""By cohort, then by subset: the graphs that get the candidate, or all."""


class Claim(Model):
    """A statement of the study, with the published and measured values and the verdict."""

    id: str
    topic: Topic
    claim: str
    published: float | str | None = None
    recomputed: float | str | None = None
    """The value that the published rows give."""
    measured: float | str | None = None
    interval: Interval | None = None
    coverage: str = "0 of 1"
    verdict: str = "not measured"
    note: str = ""
    start: Start = "shuffled"
    condition: Condition | None = None


class AuditAggregate(Model):
    """The geometric means over some published rows."""

    graphs: Count
    estimates: Estimates


class Audit(Model):
    """What the published rows give by themselves. `selected` and `all` are of the holdouts."""

    graphs: Count
    decisions_matched: Count
    kernel_dependent: list[str]
    selected_wins: Count
    candidate_kernels_by_cache: dict[str, list[Count]]
    selected: AuditAggregate
    all: AuditAggregate

    def get_aggregate(self, subset: Subset) -> AuditAggregate:
        """Return the field that `subset` names."""
        return self.selected if subset == "selected" else self.all


class PublishedResults(Model):
    """The study's headline values, and their audit."""

    source: str
    headline: dict[str, float]
    audit: Audit


class SetupResults(Model, kw_only=True):
    """The rows and aggregates of one setup. `aggregates` are under the primary `condition`."""

    setup: Setup | None
    condition: Condition | None
    aggregates: Aggregates
    other_conditions: dict[str, Aggregates]
    rows: list[Row] = field(name="records")


class Evidence(SetupResults, omit_defaults=True):
    """A campaign's evidence: the results of its primary setup, and those of `other_setups`."""

    schema: EvidenceSchema
    campaign: str
    # The next four head the study's own evidence file, and its readers expect them.
    candidate: str
    fallback: str
    predicate: str
    maximum_reuse: int
    reuses: list[int | float]
    claims: list[Claim]
    published: PublishedResults | None
    other_setups: list[SetupResults] = field(name="beside")
    """After a merge, a setup appears again for the records that better ones supersede."""
    baseline: str = "original"
    """The arm that the tables take speedups over."""
    unmeasured: list[UnmeasuredRecord] = field(default_factory=list)
    """After a merge, the failures and missing graphs of its inputs that no row shows."""
    criteria: Criteria = CRITERIA
    """1 in evidence of release 0.1.0, where `published_headline` needs three equal decimals."""


def convert_evidence(value: object, label: str) -> Evidence:
    """Return the JSON `value` as validated evidence. An InputError starts with `label`."""
    check_schema(value, [EVIDENCE_V2, EVIDENCE_SCHEMA], label)
    evidence = from_json_value(value, Evidence, label)
    for results in (evidence, *evidence.other_setups):
        for row in results.rows:
            if isinstance(row.record, MeasuredRecord):
                validate_draws(row.record, f"{label}: record of {row.graph}")
    return evidence
