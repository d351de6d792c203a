"""A graph's row of the evidence, derived from its record."""

from collections.abc import Iterable, Sequence
from statistics import median

from msgspec.structs import asdict

from reorderlab.evidence import decisions, speedups
from reorderlab.evidence.conditions import (
    count_draws_by_condition,
    filter_by_condition,
    replace_conditions,
)
from reorderlab.evidence.design import get_fallback_arm, has_study_design
from reorderlab.evidence.speedups import Costs, NamedArrays
from reorderlab.evidence.statistics import Sample, estimate_graph, resample_costs
from reorderlab.models.evidence import MeasuredRow, Row, RowFeatures, UnmeasuredRow
from reorderlab.models.migration import RECORD_V2
from reorderlab.models.record import MeasuredRecord, PolicyDecisions, UnmeasuredRecord
from reorderlab.models.serialization import from_json_value
from reorderlab.selector.rule import CONTROL_ARM

STRATEGY_NAMES = {"candidate": "FastLeiden-Gorder8", "rabbit": "Rabbit Boost"}

type Samples = dict[str, Sample]
"""A graph's ratios under one condition, by name."""


def build_unmeasured_row(record: UnmeasuredRecord) -> UnmeasuredRow:
    """Return the row of `record`, with its status and nulls."""
    fields = {"status": record.status, "detail": record.detail, "raw": record}
    return from_json_value(record.identity._asdict() | fields, UnmeasuredRow, record.graph)


def build_measured_row(
    record: MeasuredRecord, condition: str, reuses: Sequence[float], baseline: str = "original"
) -> tuple[MeasuredRow, dict[str, Samples]]:
    """Return the row of `record` under `condition`, and its samples under each condition."""
    draw_counts = count_draws_by_condition(record)
    samples = {
        name: compute_samples(filter_by_condition(record, name), reuses, baseline)
        for name in draw_counts
    }
    estimates = {
        name: {ratio: estimate_graph(sample) for ratio, sample in samples[name].items()}
        for name in draw_counts
    }
    filtered = filter_by_condition(record, condition)
    costs = speedups.combine_draws(speedups.compute_draw_costs(filtered))
    row = MeasuredRow(
        **record.identity._asdict(),
        detail=record.detail,
        condition=condition,
        draws=dict(draw_counts),
        vertices=record.vertices,
        edges=record.edges,
        estimates=estimates.pop(condition),
        other_conditions=estimates,
        costs={
            arm: speedups.summarize_arm_costs(record, filtered, costs, arm)
            for arm in record.settings.arms
            if arm in record.arms and arm != CONTROL_ARM
        },
        noisy_cells=sum(len(draw.noisy) for arm in filtered.arms.values() for draw in arm.draws),
        record=record,
    )
    if record.schema != RECORD_V2:  # which has the break-even of the mean kernel
        for arm_costs in row.costs.values():
            if arm_costs.break_even_reuse:
                break_even = speedups.compute_break_even(arm_costs, row.costs["original"])
                arm_costs.break_even_reuse[speedups.MIX] = break_even
    _set_decision_fields(row, costs)
    if has_study_design(record.settings):
        _set_study_fields(row, costs)
    return row, samples


def compute_samples(
    record: MeasuredRecord, reuses: Sequence[float], baseline: str = "original"
) -> Samples:
    """Return every ratio at `reuses` from all draws of `record`, which must share a condition."""
    policy_decisions = _combine_decisions(record)
    rule = decisions.apply_rule(record) if has_study_design(record.settings) else None

    def compute_ratios(costs: Costs) -> NamedArrays:
        study_ratios = speedups.compute_study_ratios(costs, rule, record.settings) if rule else {}
        return study_ratios | speedups.compute_arm_ratios(costs, reuses, policy_decisions, baseline)

    draw_costs = speedups.compute_draw_costs(record)
    values, by_draw = compute_ratios(speedups.combine_draws(draw_costs)), compute_ratios(draw_costs)
    replicates = compute_ratios(resample_costs(record))
    return {name: Sample(float(values[name]), by_draw[name], replicates[name]) for name in values}


def _combine_decisions(record: MeasuredRecord) -> dict[str, PolicyDecisions]:
    """Return each policy's choices, which all draws share, with their median seconds."""
    return {
        policy: {
            kernel: {
                reuse: (order, median(draw[kernel][reuse][1] for draw in draws))
                for reuse, (order, _) in draws[0][kernel].items()
            }
            for kernel in record.settings.kernels
        }
        for policy, draws in record.decisions.items()
    }


def _set_decision_fields(row: MeasuredRow, costs: Costs) -> None:
    """Set the features and the frozen rule's decisions in `row`, if its record has features."""
    if not row.record.features:
        return
    features = decisions.get_features(row.record)
    working_set_ratio = features.compute_working_set_ratio()
    row.features = RowFeatures(**asdict(row.record.features), property_wsr_llc=working_set_ratio)
    row.decision, row.selection_reason = features.decide()
    row.selected_strategy = STRATEGY_NAMES[row.decision]
    row.deployed_decisions = decisions.apply_rule(row.record).deployed
    row.sensitivity = decisions.compute_sensitivity(row.record)
    row.feature_time_s = costs.features.item()


def _set_study_fields(row: MeasuredRow, costs: Costs) -> None:
    """Set the ratios in `row` that the study's evidence file has, and those as deployed."""
    values = {name: estimate.value for name, estimate in row.estimates.items()}
    row.candidate_over_boost_mapping = 1 / values["mapping_speedup"]
    row.boost_over_candidate_kernel = values["kernel_speedup"]
    row.boost_over_candidate_reuse1 = values["candidate_reuse1"]
    row.boost_over_candidate_reuse2 = values["candidate_reuse2"]
    row.selected_strategy_speedup_reuse1 = values["rule_published_reuse1"]
    row.selected_strategy_speedup_reuse2 = values["rule_published_reuse2"]
    row.deployed_speedup_reuse1 = values["rule_deployed_reuse1"]
    row.deployed_speedup_reuse2 = values["rule_deployed_reuse2"]
    rule, settings = decisions.apply_rule(row.record), row.record.settings
    row.feature_share = speedups.compute_feature_share(costs, rule, settings)
    row.by_kernel = speedups.compute_kernel_ratios(costs, get_fallback_arm(settings))


def filter_row_draws(row: MeasuredRow) -> MeasuredRecord:
    """Return the record of `row` with only the draws from which its estimates derive."""
    conditions = row.draw_conditions or [draw.condition for draw in row.record.observations]
    return filter_by_condition(replace_conditions(row.record, conditions), row.condition)


def find_worst_kernel(row: MeasuredRow, policy: str, reuse: float) -> tuple[float, str]:
    """Return the minimum speedup of `policy` over the best order at `reuse`, and its kernel."""
    record = filter_row_draws(row)
    costs = speedups.combine_draws(speedups.compute_draw_costs(record))
    totals = speedups.compute_totals(costs, reuse, _combine_decisions(record))
    by_kernel = (totals[speedups.BEST] / totals[policy]).tolist()
    return min(zip(by_kernel, record.settings.kernels, strict=True))


def find_fastest_study_arm(row: MeasuredRow, reuse: int) -> str:
    """Return which of the fallback, `candidate` and `original` is fastest end to end at `reuse`."""
    over_fallback = {get_fallback_arm(row.record.settings): 1.0} | {
        arm: row.estimates[f"{arm}_reuse{reuse}"].value for arm in ("candidate", "original")
    }
    return max(over_fallback, key=over_fallback.__getitem__)


def filter_measured(rows: Iterable[Row]) -> list[MeasuredRow]:
    """Return the `rows` whose status is `measured`."""
    return [row for row in rows if isinstance(row, MeasuredRow)]


def filter_pooled(rows: Iterable[Row]) -> list[MeasuredRow]:
    """Return the `rows` that enter the aggregates of the primary condition."""
    return [row for row in filter_measured(rows) if not row.not_pooled]
