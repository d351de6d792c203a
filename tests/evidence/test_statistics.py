import re
from pathlib import Path

import numpy as np
import pytest
from evidence.synthetic import make_record
from scipy import stats

from reorderlab.evidence import statistics
from reorderlab.evidence.rows import compute_samples

RATIO = "candidate_reuse1"


def compute_sample(record):
    return compute_samples(record, [1])[RATIO]


def test_both_intervals_agree_with_scipy():
    values = [1.1, 1.9, 1.4, 2.3, 1.6, 1.3, 1.75]
    estimate = statistics.estimate_from_values(values)
    t = stats.ttest_1samp(np.log(values), 0).confidence_interval()
    bootstrap = stats.bootstrap((values,), stats.gmean, method="percentile", rng=0)
    assert estimate.value == pytest.approx(stats.gmean(values))
    assert estimate.t == pytest.approx(np.exp(t))
    assert estimate.bootstrap == pytest.approx(bootstrap.confidence_interval, rel=0.01)
    assert estimate == statistics.estimate_from_values(values)


@pytest.mark.parametrize(
    ("values", "reason"), [([], "no graph measured"), ([1.2] * 4, "a bound needs 5 graphs")]
)
def test_too_few_graphs_give_reason_instead_of_bound(values, reason):
    estimate = statistics.estimate_from_values(values)
    assert (estimate.bootstrap, estimate.t, estimate.absent) == (None, None, reason)


def test_too_few_draws_give_no_bound():
    estimate = statistics.estimate_graph(compute_sample(make_record(draws=2, noise=0.1)))
    assert (estimate.t, estimate.absent) == (None, "a bound needs 3 draws")


def test_slowdown_of_all_arms_does_not_widen_interval():
    record = make_record()
    for arm in record.arms.values():
        slow = arm.draws[0]
        slow.seconds = {stage: 2 * seconds for stage, seconds in slow.seconds.items()}
        slow.trials = {kernel: [2 * t for t in ts] for kernel, ts in slow.trials.items()}
    estimate = statistics.estimate_graph(compute_sample(record))
    assert estimate.interval == pytest.approx([1.5, 1.5])


def test_trials_are_resampled_in_pairs():
    record = make_record()
    for arm in record.arms.values():
        for draw in arm.draws:
            for kernel, trials in draw.trials.items():
                draw.trials[kernel] = [t * (1 + i) for i, t in enumerate(trials)]
    assert np.ptp(compute_sample(record).replicates) < 1e-12
    for draw in record.arms["candidate"].draws:
        draw.trials["pr"].reverse()
    assert np.ptp(compute_sample(record).replicates) > 0.01


def test_noise_within_graphs_widens_pooled_bootstrap():
    same_graph = [compute_sample(make_record(noise=0.2))] * 7
    low, high = statistics.estimate_population(same_graph).bootstrap
    assert high / low > 1.02


def test_drift_widens_interval():
    drifting = np.exp(np.repeat([-0.03, -0.01, 0.01, 0.03], 6))
    widths = [
        np.ptp(statistics.estimate_graph(statistics.Sample(1.0, draws, np.ones(9))).interval)
        for draws in (drifting, drifting.reshape(4, 6).T.ravel())
    ]
    assert widths[0] > 3 * widths[1]


def test_fixed_set_has_interval_with_two_graphs():
    graphs = [statistics.estimate_graph(compute_sample(make_record(n, noise=0.1))) for n in "ab"]
    estimate = statistics.estimate_fixed_set(graphs)
    assert estimate.interval == pytest.approx(stats.gmean([each.interval for each in graphs]))


def compute_coverage(estimates, truths):
    """The percentage of each kind of interval that holds the truth."""
    kinds = (lambda e: e.bootstrap, lambda e: e.t, lambda e: e.interval)
    return [
        round(
            100 * np.mean([k(e)[0] <= t <= k(e)[1] for e, t in zip(estimates, truths, strict=True)])
        )
        for k in kinds
    ]


def test_simulated_coverage_matches_manual():
    """Graphs spread as the selected holdouts do, with 10% noise in each draw, cell and trial."""
    population, truth = 200, 1.7
    speedups = truth * np.exp(0.16 * stats.norm.ppf((np.arange(population) + 0.5) / population))
    graphs = [
        compute_sample(make_record(f"g{i}", speedup=speedup, noise=0.1))
        for i, speedup in enumerate(speedups)
    ]
    campaigns = np.random.default_rng(0).integers(population, size=(1000, 7))
    pooled = [statistics.estimate_population([graphs[i] for i in chosen]) for chosen in campaigns]
    over_graphs = compute_coverage(pooled, [truth] * len(pooled))
    one_graph = compute_coverage([statistics.estimate_graph(graph) for graph in graphs], speedups)

    assert 86 <= over_graphs[0] <= 94
    for _, t, outer in (over_graphs, one_graph):
        assert 92 <= t <= outer <= 98
    manual = (Path(__file__).parents[2] / "docs/statistics.md").read_text()
    stated = re.search(r"\| Seven graphs \| (\d+)% \| (\d+)% \| (\d+)% \|", manual).groups()
    assert over_graphs == pytest.approx([int(share) for share in stated], abs=1)
