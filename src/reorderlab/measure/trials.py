"""Interleaved trials of one kernel across the arms, repeated until their medians are stable."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reorderlab.measure.engine import TrialFunction

# An arm is noisy while the relative standard error of its median exceeds this.
MAX_MEDIAN_ERROR = 0.05
# Rounds are added while the trials of any arm total less than this.
MIN_ARM_SECONDS = 0.02
# No round is added once the trials of all arms total more than this: another draw tells more.
MAX_KERNEL_SECONDS = 0.1
# The standard deviation of a normal distribution, over its median absolute deviation.
_MAD_SCALE = 1.4826


class KernelTimings(NamedTuple):
    """The trial `seconds` of each arm, and the arms that were still noisy at the limit."""

    seconds: dict[str, list[float]]
    noisy_arms: list[str]


def interleave_trials(
    arms: Mapping[str, TrialFunction],
    kernel: str,
    sources: Sequence[int],
    batch_size: int | None,
    max_trials: int,
    before_batch: Callable[[], None] = lambda: None,
) -> KernelTimings:
    """Run `kernel` in rounds of one trial for each of `arms` and `sources`, up to `max_trials`.

    The arms alternate after every `batch_size` trials, or after all `sources` if that is None.
    `before_batch` is called before the first arm of each such batch.
    """
    seconds: dict[str, list[float]] = {name: [] for name in arms}
    batch_size, batch_index = batch_size or len(sources), 0
    while True:
        for first in range(0, len(sources), batch_size):
            before_batch()
            for name in rotate_items(list(arms), batch_index):
                seconds[name] += arms[name](kernel, sources[first : first + batch_size])
            batch_index += 1
        table = np.array(list(seconds.values()))
        errors = zip(arms, estimate_median_errors(table), strict=True)
        noisy_arms = [name for name, error in errors if error > MAX_MEDIAN_ERROR]
        is_stable = not noisy_arms and table.sum(axis=1).min() >= MIN_ARM_SECONDS
        is_at_limit = table.shape[1] + len(sources) > max_trials or table.sum() > MAX_KERNEL_SECONDS
        if is_stable or is_at_limit:
            return KernelTimings(seconds, noisy_arms)


def rotate_items[T](items: Sequence[T], offset: int) -> list[T]:
    """Return `items` rotated left by `offset`, so that no arm always meets a cold or warm cache."""
    start = offset % len(items)
    return [*items[start:], *items[:start]]


def estimate_median_errors(seconds: np.ndarray) -> np.ndarray:
    """Return the relative standard error of each row's median in `seconds` (arms by trials).

    An effect that a trial has on all arms, such as its source's, cancels in a ratio and is removed.
    """
    arm_count, trial_count = seconds.shape
    logs = np.log(np.maximum(seconds, 1e-9))
    logs -= np.median(logs, axis=1, keepdims=True)
    residuals = logs - logs.mean(axis=0)
    deviations = np.abs(residuals - np.median(residuals, axis=1, keepdims=True))
    sigma = _MAD_SCALE * np.median(deviations, axis=1) * np.sqrt(arm_count / max(1, arm_count - 1))
    return np.sqrt(np.pi / 2) * sigma / np.sqrt(trial_count)
