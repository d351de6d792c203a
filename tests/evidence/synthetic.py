"""Seeded records whose true ratios are known."""

import zlib

import numpy as np

from reorderlab.evidence.build import build_evidence
from reorderlab.evidence.published import load_published_rows
from reorderlab.models.record import (
    RECORD_SCHEMA,
    Arm,
    ArmDraw,
    GraphIdentity,
    MeasuredRecord,
    Observation,
    Provenance,
    RecordedSettings,
    SampledFeatures,
    SampledSensitivity,
)
from reorderlab.selector.rule import STUDY_KERNELS

# The study's arms, and those of release 0.2.0.
ARMS = ("original", "rabbit_boost", "candidate", "rabbit", "sweep")
LEGACY_ARMS = ("original", "rabbit", "candidate", "rabbit_again")
WRAPPER_FACTOR = 2.5  # the baseline's mapping cost over that of Rabbit alone

FIVE_GRAPHS = ("cit-HepPh", "email-Enron", "cnr-2000", "dblp-2010", "soc-Slashdot0811")
KERNEL_SECONDS = dict(zip(STUDY_KERNELS, (0.04, 0.05, 0.002, 0.003, 0.01, 0.02, 0.03), strict=True))
STAGE_SECONDS = {
    "mapping": 0.12,
    "validation": 0.002,
    "relocation": 0.028,
    "weighted_relocation": 0.04,
}
OWN_TIMER_SHARE = 0.5  # of the mapping stage of the baseline
DECISION_SECONDS = 1e-4
DISTURBANCE = "other processes took 50% of the cores"


def make_record(
    graph="g",
    phase="demo",
    origin="generated",
    *,
    start="shuffled",
    speedup=1.5,
    noise=0.0,
    draws=3,
    conditions="far",
    latencies=None,
    trials=5,
    threads=2,
    cpu="Synthetic CPU",
    engine="reorderlab",
    vertices=100_000,
    avg_degree=10.0,
    degree_cv=1.0,
    arms=ARMS,
    extra_arms=(),
    without_cost=(),
    kernels=STUDY_KERNELS,
    policies=None,
    reuses=(1, 2),
    seed=0,
):
    """Return a record whose candidate is `speedup` times as fast as the fallback in every part.

    `conditions` is one for all draws, or one for each; `speedup` may be a dict by condition.
    `latencies` has each draw's readings, from which its condition must then be derived.
    `arms` and `extra_arms` are names, or map them to (mapping, kernel) times over the fallback's.
    `policies` gives each the arm that it chooses: a name, or a function of kernel and reuse.
    """
    random = np.random.default_rng([seed, zlib.crc32(graph.encode())])
    size, policies = vertices * avg_degree / 5e6, policies or {}
    conditions = [conditions] * draws if isinstance(conditions, str) else list(conditions)
    relative_times = {"original": None}
    for group in (arms, extra_arms):
        relative_times |= group if isinstance(group, dict) else dict.fromkeys(group)
    fallback = "rabbit_boost" if "rabbit_boost" in relative_times else "rabbit"
    known_orders = {arm: arm for arm in ARMS} | {"rabbit_again": fallback}
    orders = {name: known_orders.get(name, "degree") for name in relative_times}

    def sample_noise(count=None):
        return np.exp(random.normal(0, noise, count))

    def get_relative_times(name, condition):
        gain = speedup[condition] if isinstance(speedup, dict) else speedup
        defaults = {"original": (0, 2), "rabbit": (1 / WRAPPER_FACTOR, 1), fallback: (1, 1)}
        defaults |= {"candidate": (1 / gain, 1 / gain), "sweep": (0.2, 1.3)}
        return relative_times[name] or defaults.get(orders[name], (0.3, 1.6))

    def make_draw(name, condition, spread):
        (mapping, kernel), factor = get_relative_times(name, condition), sample_noise()
        seconds = {stage: float(t * size * mapping * factor) for stage, t in STAGE_SECONDS.items()}
        if orders[name] == fallback and (engine == "graphbrew" or fallback == "rabbit_boost"):
            seconds["own_timer"] = OWN_TIMER_SHARE * seconds["mapping"]
        means = {k: KERNEL_SECONDS.get(k, 0.05) * size * kernel for k in kernels}
        return ArmDraw(
            fingerprint=f"{random.integers(2**60):016x}",
            mean_log2_gap=spread / 4,
            seconds=seconds,
            trials={k: (means[k] * sample_noise() * sample_noise(trials)).tolist() for k in means},
            noisy=[kernels[0]] if noise and random.random() < 0.2 else [],
        )

    def make_arm(name):
        spread = {"original": 60, "rabbit": 1, "candidate": 2}.get(orders[name], 9)
        distance = abs(np.subtract.outer(range(48), range(48)))
        return Arm(
            has_cost=name not in without_cost,
            miss_rate=spread / 100,
            density=random.poisson(2000 / spread * np.exp(-distance / spread) + 0.5).tolist(),
            draws=[make_draw(name, condition, spread) for condition in conditions],
        )

    def make_decisions(choice):
        choose = choice if callable(choice) else lambda kernel, reuse: choice
        return {k: {f"{r:g}": (choose(k, r), DECISION_SECONDS) for r in reuses} for k in kernels}

    observations = [Observation(c, DISTURBANCE if c == "disturbed" else None) for c in conditions]
    if latencies is not None:
        observations = [Observation("undisturbed", latency_ns=readings) for readings in latencies]
    return MeasuredRecord(
        schema=RECORD_SCHEMA,
        **GraphIdentity(graph, start, phase, origin)._asdict(),
        detail=None,
        vertices=vertices,
        edges=int(vertices * avg_degree / 2),
        settings=RecordedSettings(
            engine=engine,
            threads=threads,
            arms=orders | {policy: policy for policy in policies},
            kernels=list(kernels),
            policy_reuses=list(reuses) if policies else [],
            draws=draws,
            trials=trials,
            max_trials=25,
            precision=0.04,
            budget=45,
            seed=0,
            llc_bytes=32 << 20,
            simulated_cache_bytes=1 << 18,
        ),
        provenance=Provenance(
            commit="c" * 40,
            code_hash="a" * 64,
            graph_hash="b" * 64,
            cpu=cpu,
            llc_bytes=32 << 20,
            threads=threads,
            affinity=list(range(threads)),
            threading_layer="omp",
            versions={"python": "3.15"},
            measured_at="2026-01-01T00:00:00+00:00",
        ),
        observations=observations,
        features=SampledFeatures(float(np.log10(vertices + 1)), avg_degree, degree_cv, 0.3),
        feature_seconds=(1e-4 * sample_noise(len(conditions))).tolist(),
        sensitivity=SampledSensitivity(
            relabellings=1000,
            candidate_decisions=0 if 2.68 < degree_cv <= 8 else 1000,
            exact_avg_degree=avg_degree,
            exact_degree_cv=degree_cv,
            exact_seconds=1e-3,
        ),
        sources=[1, 2, 3],
        delta=4,
        decisions={
            policy: [make_decisions(choice) for _ in conditions]
            for policy, choice in policies.items()
        },
        arms={name: make_arm(name) for name in relative_times},
    )


def list_study_identities():
    rows = load_published_rows()
    return [GraphIdentity(name, "shuffled", row.phase, "real") for name, row in rows.items()]


def make_study_records(names=None, *, scale=1.0, noise=0.02, **options):
    """Return records of study graphs, with the published features and `scale` times the speedup."""
    return [
        make_record(
            name,
            row.phase,
            "real",
            speedup=scale * row.rabbit_over_candidate_reuse1,
            noise=noise,
            vertices=row.vertices,
            avg_degree=row.avg_degree,
            degree_cv=row.degree_cv,
            **options,
        )
        for name, row in load_published_rows().items()
        if names is None or name in names
    ]


def make_study_evidence(names=None, other_records=(), **options):
    records = make_study_records(names, **options)
    return build_evidence("study", list_study_identities(), records, other_records)


def make_evidence(*records, campaign="demo", other_records=(), reuses=(1, 2)):
    identities = [record.identity for record in records]
    return build_evidence(campaign, identities, records, other_records, reuses)


def make_twelve_arm_evidence():
    """Return an own graph from both starts, without the study's arms. Costlier arms are faster."""
    options = {
        "arms": {f"ordering_{i}": (0.03 * 1.6**i, 1.9 - 0.09 * i) for i in range(12)},
        "without_cost": ["ordering_11"],
        "kernels": ["pr", "tc"],
        "noise": 0.01,
    }
    records = [make_record("g", "own", "own", start=s, **options) for s in ("given", "shuffled")]
    return make_evidence(*records, campaign="own", reuses=(1, 2, 10, 100))
