"""The frozen rule applied to a record's features: as published, as deployed, and under changes."""

from dataclasses import replace

from reorderlab.evidence.speedups import RuleDecisions
from reorderlab.models.evidence import DecisionSensitivity
from reorderlab.models.record import MeasuredRecord
from reorderlab.selector.features import Features
from reorderlab.selector.rule import PUBLISHED_LLC_BYTES

CACHE_SIZES_MIB = (1, 2, 4, 8, 16, 22, 32, 64, 128, 256)


def get_features(record: MeasuredRecord) -> Features:
    """Return the input of the frozen rule from `record`, which must have `features`."""
    sampled = record.features
    assert sampled
    statistics = sampled.avg_degree, sampled.degree_cv, sampled.hub_concentration
    return Features(record.vertices, 2 * record.edges, *statistics)


def apply_rule(record: MeasuredRecord) -> RuleDecisions:
    """Return the rule's decisions for `record`. An unknown cache size is the study's."""
    features = get_features(record)
    llc_bytes = record.settings.llc_bytes or record.provenance.llc_bytes or PUBLISHED_LLC_BYTES
    return RuleDecisions(features.decide().order, features.decide_by_kernel(llc_bytes))


def count_candidate_kernels(features: Features) -> list[int]:
    """Return how many kernels get the candidate at each of `CACHE_SIZES_MIB`."""
    decisions = (features.decide_by_kernel(size << 20) for size in CACHE_SIZES_MIB)
    return [list(by_kernel.values()).count("candidate") for by_kernel in decisions]


def compute_sensitivity(record: MeasuredRecord) -> DecisionSensitivity:
    """Return how the decision for `record` responds to labels, exact statistics and caches."""
    features, sampled = get_features(record), record.sensitivity
    assert sampled
    exact = replace(
        features, avg_degree=sampled.exact_avg_degree, degree_cv=sampled.exact_degree_cv
    )
    candidate_share = sampled.candidate_decisions / sampled.relabellings
    takes_candidate = features.decide().order == "candidate"
    return DecisionSensitivity(
        candidate_share=candidate_share,
        flip_share=1 - candidate_share if takes_candidate else candidate_share,
        exact_decision=exact.decide().order,
        candidate_kernels_by_cache=count_candidate_kernels(features),
    )
