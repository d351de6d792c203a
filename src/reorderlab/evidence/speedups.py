"""Every ratio that the project reports, derived from a record's seconds.

The functions work on the last axis, the kernels. The same code therefore serves a graph's value,
each of its draws, and each bootstrap replicate.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median, median_high
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import brentq

from reorderlab.evidence.design import (
    BASELINE_ARM,
    PLAIN_ARM,
    get_fallback_arm,
    has_plain_arm,
    has_study_design,
)
from reorderlab.models.evidence import ArmCosts, KernelRatios
from reorderlab.models.record import Arm, MeasuredRecord, PolicyDecisions, RecordedSettings
from reorderlab.selector.rule import CONTROL_ARM, STUDY_KERNELS, STUDY_REUSES

EXTRA_PREFIX = "extra:"  # keeps a user's arm names apart from the study's policy names
BEST = "(best)"  # no arm can have this name
MIX = "mix"  # the key of the mean kernel in `ArmCosts`
_REUSE_RANGE = 1e-9, 1e12
_UNWEIGHTED = STUDY_KERNELS.index("pr")  # a kernel that is charged the unweighted relocation

type NamedArrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Costs:
    """Seconds by arm, as arrays whose last axis follows the record's kernels."""

    mapping: NamedArrays
    """Only of the arms whose cost is known."""
    kernel: NamedArrays
    features: np.ndarray
    bare_mapping: NamedArrays
    """Mapping costs without the baseline's wrapper: Rabbit's own timer, and relocation."""

    def map_arrays(self, function: Callable[[np.ndarray], np.ndarray]) -> Costs:
        """Return the costs with `function` applied to each array."""

        def map_arms(by_arm: NamedArrays) -> NamedArrays:
            return {arm: function(seconds) for arm, seconds in by_arm.items()}

        mapping, kernel, bare = map(map_arms, (self.mapping, self.kernel, self.bare_mapping))
        return Costs(mapping, kernel, function(self.features), bare)

    def compute_total(self, arm: str, reuse: float) -> np.ndarray:
        """Return the end-to-end seconds of `arm`: one mapping and `reuse` kernel runs."""
        return self.mapping[arm] + reuse * self.kernel[arm]


class RuleDecisions(NamedTuple):
    """The frozen rule's choice: one for the graph as published, one a kernel as deployed."""

    published: str
    deployed: dict[str, str]


def compute_geomean(values: np.ndarray | list, axis: int = -1) -> np.ndarray:
    """Return the geometric mean of `values` along `axis`."""
    with np.errstate(divide="ignore"):  # not reordering costs 0 s, and so does its mean
        return np.exp(np.log(values).mean(axis=axis))


def _list_study_arms(settings: RecordedSettings) -> list[str]:
    """Return the names that are the study's in `settings`. Any other arm is a user's."""
    arms = ["original", PLAIN_ARM, "candidate", CONTROL_ARM]
    return arms + [BASELINE_ARM, "sweep"] * (get_fallback_arm(settings) == BASELINE_ARM)


def compute_draw_costs(record: MeasuredRecord) -> Costs:
    """Return each draw's mapping cost and median kernel time, as (draws, kernels) arrays."""
    kernels = record.settings.kernels
    relocations = ["weighted_relocation" if name == "sssp" else "relocation" for name in kernels]

    def sum_with_relocation(arm: Arm, *stages: str) -> np.ndarray:
        return np.array(
            [[sum(d.seconds[s] for s in (*stages, r)) for r in relocations] for d in arm.draws]
        )

    feature_seconds = record.feature_seconds or [0.0] * len(record.observations)
    costs = Costs({}, {}, np.array(feature_seconds)[:, None], {})
    for name, arm in record.arms.items():
        costs.kernel[name] = np.array([[median(d.trials[k]) for k in kernels] for d in arm.draws])
        if arm.has_cost or arm.given_seconds is not None:
            measured_seconds = sum_with_relocation(arm, "mapping", "validation")
            costs.mapping[name] = (arm.given_seconds or 0) + measured_seconds
        if "own_timer" in arm.draws[0].seconds:
            costs.bare_mapping[name] = sum_with_relocation(arm, "own_timer")
    return costs


def combine_draws(costs: Costs) -> Costs:
    """Return the geometric mean of `costs` over draws, in which a common slowdown cancels."""
    return costs.map_arrays(lambda seconds: compute_geomean(seconds, axis=-2))


def format_speedup_name(arm: str, reuse: float | None, over: str = "original") -> str:
    """Return the key of the speedup of `arm` over `over`. A `reuse` of None is kernels alone."""
    return f"{arm}/{over}:" + ("kernels" if reuse is None else f"reuse{reuse:g}")


def compute_totals(
    costs: Costs, reuse: float, decisions: dict[str, PolicyDecisions]
) -> NamedArrays:
    """Return the end-to-end seconds of each arm, of `BEST`, and of each policy in `decisions`."""
    totals = {arm: costs.compute_total(arm, reuse) for arm in costs.mapping}
    totals[BEST] = np.minimum.reduce([totals[arm] for arm in totals if arm != CONTROL_ARM])
    for policy, by_kernel in decisions.items():
        choices = [by_reuse[f"{reuse:g}"] for by_reuse in by_kernel.values()]
        columns = [totals[arm][..., k] + overhead for k, (arm, overhead) in enumerate(choices)]
        totals[policy] = np.stack(columns, axis=-1)
    return totals


def compute_arm_ratios(
    costs: Costs,
    reuses: Sequence[float],
    decisions: dict[str, PolicyDecisions],
    baseline: str = "original",
) -> NamedArrays:
    """Return all speedups over `original` and `baseline`, and each policy's over `BEST`."""
    ratios = {}
    for reuse in (None, *reuses):
        totals = costs.kernel if reuse is None else compute_totals(costs, reuse, decisions)
        pairs = [(policy, BEST) for policy in decisions if policy in totals]
        for over in dict.fromkeys(("original", baseline)):
            pairs += [(arm, over) for arm in totals if over in totals and arm != over]
        for arm, over in pairs:
            ratios[format_speedup_name(arm, reuse, over)] = compute_geomean(
                totals[over] / totals[arm]
            )
    return ratios


def _compute_policy_totals(
    costs: Costs, reuse: int, rule: RuleDecisions, settings: RecordedSettings
) -> NamedArrays:
    """Return the end-to-end seconds at `reuse` of each of the study's ways to choose an order."""
    arms = {arm: costs.compute_total(arm, reuse) for arm in costs.mapping}
    fallback, candidate = arms[get_fallback_arm(settings)], arms["candidate"]
    takes_candidate = np.array([rule.deployed[name] == "candidate" for name in STUDY_KERNELS])
    candidate_wins = (compute_geomean(fallback / candidate) > 1)[..., None]
    study_arms = _list_study_arms(settings)
    return {
        **{arm if arm in study_arms else EXTRA_PREFIX + arm: arms[arm] for arm in arms},
        "rule_published": candidate if rule.published == "candidate" else fallback,
        "rule_deployed": np.where(takes_candidate, candidate, fallback) + costs.features,
        "oracle": np.where(candidate_wins, candidate, fallback),
        "best_of_three": np.minimum.reduce([arms["original"], fallback, candidate]),
    }


def _compare_candidate(costs: Costs, mapping: np.ndarray, arm: str, prefix: str) -> NamedArrays:
    """Return the candidate's speedups over `arm` at the cost `mapping`, named with `prefix`."""
    ratios = {"mapping_speedup": (mapping / costs.mapping["candidate"])[..., _UNWEIGHTED]}
    for reuse in STUDY_REUSES:
        speedups = (mapping + reuse * costs.kernel[arm]) / costs.compute_total("candidate", reuse)
        ratios[f"candidate_reuse{reuse}"] = compute_geomean(speedups)
    return {prefix + name: ratio for name, ratio in ratios.items()}


def compute_study_ratios(
    costs: Costs, rule: RuleDecisions, settings: RecordedSettings
) -> NamedArrays:
    """Return the study's ratios. `POLICY_reuseR` is that policy's speedup over the fallback.

    The candidate's speedups `plain_*` are over Rabbit alone, as an arm of the same draws, and
    `bare_*` over the fallback when that is charged only Rabbit's own timer.
    """
    fallback = get_fallback_arm(settings)
    mapping = costs.mapping[fallback]
    kernel_speedups = costs.kernel[fallback] / costs.kernel["candidate"]
    ratios = {
        "mapping_speedup": (mapping / costs.mapping["candidate"])[..., _UNWEIGHTED],
        "kernel_speedup": compute_geomean(kernel_speedups),
        "cc_sv_speedup": kernel_speedups[..., STUDY_KERNELS.index("cc_sv")],
    }
    for reuse in STUDY_REUSES:
        totals = _compute_policy_totals(costs, reuse, rule, settings)
        quotients = {policy: (fallback, policy) for policy in totals if policy != fallback} | {
            "regret": ("rule_published", "oracle"),
            "rule_against_candidate": ("candidate", "rule_published"),
            "rule_against_original": ("original", "rule_published"),
        }
        for name, (dividend, divisor) in quotients.items():
            ratios[f"{name}_reuse{reuse}"] = compute_geomean(totals[dividend] / totals[divisor])
    if (bare := costs.bare_mapping.get(fallback)) is not None:
        ratios |= _compare_candidate(costs, bare, fallback, "bare_")
        ratios["wrapper_share"] = (1 - bare / mapping)[..., _UNWEIGHTED]
    if has_plain_arm(settings):
        ratios |= _compare_candidate(costs, costs.mapping[PLAIN_ARM], PLAIN_ARM, "plain_")
        ratios["wrapper_factor"] = (mapping / costs.mapping[PLAIN_ARM])[..., _UNWEIGHTED]
    return ratios


def compute_headline_ratios(record: MeasuredRecord) -> NamedArrays:
    """Return, for each draw of `record`, the ratios to which `precision` applies."""
    costs, headline, settings = compute_draw_costs(record), {}, record.settings
    arms = [arm for arm in record.arms if arm != "original"]
    if has_study_design(settings):
        fallback, candidate = (
            costs.compute_total(arm, 1) for arm in (get_fallback_arm(settings), "candidate")
        )
        headline["candidate_reuse1"] = compute_geomean(fallback / candidate)
        arms = [arm for arm in arms if arm not in _list_study_arms(settings)]
    ratios = compute_arm_ratios(costs, [1], {})
    names = [format_speedup_name(arm, reuse) for arm in arms for reuse in (1, None)]
    return headline | {name: ratios[name] for name in names if name in ratios}


def _index_by_kernel(
    values: np.ndarray, kernels: Sequence[str] = STUDY_KERNELS
) -> dict[str, float]:
    return dict(zip(kernels, values.tolist(), strict=True))


def compute_kernel_ratios(costs: Costs, fallback: str) -> KernelRatios:
    """Return the time of the arm `fallback` over the candidate's and the control's, by kernel."""
    reuse1, reuse2 = (
        costs.compute_total(fallback, reuse) / costs.compute_total("candidate", reuse)
        for reuse in STUDY_REUSES
    )
    seconds, control = costs.kernel[fallback], costs.kernel.get(CONTROL_ARM)
    return KernelRatios(
        kernel_only=_index_by_kernel(seconds / costs.kernel["candidate"]),
        reuse1=_index_by_kernel(reuse1),
        reuse2=_index_by_kernel(reuse2),
        same_against_same={} if control is None else _index_by_kernel(seconds / control),
    )


def compute_feature_share(costs: Costs, rule: RuleDecisions, settings: RecordedSettings) -> float:
    """Return the fraction of the deployed rule's time at reuse 1 that computes features."""
    deployed = _compute_policy_totals(costs, 1, rule, settings)["rule_deployed"]
    return float(compute_geomean(costs.features / deployed))


def summarize_arm_costs(
    record: MeasuredRecord, filtered: MeasuredRecord, costs: Costs, arm: str
) -> ArmCosts:
    """Return the seconds, locality and break-even reuse of `arm` in `record`.

    `filtered` has the draws of one condition, and `costs` is combined over them.
    """

    def index_with_mix(seconds: np.ndarray) -> dict[str, float]:
        return _index_by_kernel(seconds, record.settings.kernels) | {MIX: float(seconds.mean())}

    draws = filtered.arms[arm].draws
    gaps = [draw.mean_log2_gap for draw in draws if draw.mean_log2_gap is not None]
    bandwidths = [draw.bandwidth for draw in draws if draw.bandwidth is not None]
    bits = [draw.bits_per_edge for draw in draws if draw.bits_per_edge is not None]
    # Memory does not depend on the condition, and may be measured in one draw only.
    peaks = [draw.peak_bytes for draw in record.arms[arm].draws if draw.peak_bytes is not None]
    kernel, baseline = index_with_mix(costs.kernel[arm]), index_with_mix(costs.kernel["original"])
    mapping, break_even = None, None
    if arm in costs.mapping:
        mapping = index_with_mix(costs.mapping[arm])
        break_even = {
            name: mapping[name] / (baseline[name] - seconds) if seconds < baseline[name] else None
            for name, seconds in kernel.items()
        }
    return ArmCosts(
        stage_s={
            stage: float(compute_geomean([draw.seconds[stage] for draw in draws]))
            for stage in draws[0].seconds
        },
        mapping_s=mapping,
        kernel_s=kernel,
        break_even_reuse=break_even,
        mean_log2_gap=float(np.mean(gaps)) if gaps else None,
        miss_rate=record.arms[arm].miss_rate,
        bandwidth=median_high(bandwidths) if bandwidths else None,
        bits_per_edge=float(np.mean(bits)) if bits else None,
        peak_bytes=max(peaks, default=None),
        cost_source=record.arms[arm].cost_source,
    )


def compute_speedup(
    costs: ArmCosts, baseline: ArmCosts, reuse: float, kernels: Sequence[str] | None = None
) -> float:
    """Return the speedup of `costs` over `baseline` at any `reuse`, as the estimates define it.

    That is the geometric mean over `kernels`, by default all. An unknown mapping cost counts as 0.
    """
    kernels = kernels or [kernel for kernel in costs.kernel_s if kernel != MIX]

    def compute_seconds(arm: ArmCosts, kernel: str) -> float:
        mapping_seconds = arm.mapping_s[kernel] if arm.mapping_s else 0.0
        return mapping_seconds / reuse + arm.kernel_s[kernel]

    ratios = [compute_seconds(baseline, k) / compute_seconds(costs, k) for k in kernels]
    return float(compute_geomean(ratios))


def compute_break_even(
    costs: ArmCosts, baseline: ArmCosts, kernels: Sequence[str] | None = None
) -> float | None:
    """Return the reuse from which `compute_speedup` exceeds 1; None if never, or unknown."""
    get_speedup = partial(compute_speedup, costs, baseline, kernels=kernels)
    if not (costs.mapping_s and baseline.mapping_s) or get_speedup(_REUSE_RANGE[1]) <= 1:
        return None
    if get_speedup(_REUSE_RANGE[0]) >= 1:
        return 0.0
    return float(
        brentq(lambda reuse: get_speedup(reuse) - 1, *_REUSE_RANGE, xtol=1e-15, maxiter=500)
    )
