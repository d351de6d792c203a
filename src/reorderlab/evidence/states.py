"""Find the states of a machine in its core-to-core latency readings.

No latency is near or far by itself. A machine has two states only if its own readings form two
groups with a wide gap between them.
"""

from collections.abc import Iterable, Sequence

import numpy as np

STEADY, NEAR, FAR, MIXED = "steady", "near", "far", "mixed"
# The fraction of readings that represents a draw or a state; the rest may be outliers.
MIN_AGREEMENT = 0.9
# Far readings exceed near ones by this factor. A change of clock frequency gives less.
MIN_STATE_RATIO = 1.4


def find_state_boundary(readings_by_draw: Iterable[Sequence[float]]) -> float | None:
    """Return the latency that separates two states in `readings_by_draw`, or None for one state."""
    draws = [_remove_spikes(readings) for readings in readings_by_draw if len(readings)]
    logs = np.sort(np.log(np.concatenate([[], *draws])))
    if len(logs) < 2:
        return None
    near, far = np.split(logs, [_find_otsu_split(logs)])
    near_limit, far_limit = np.quantile(near, MIN_AGREEMENT), np.quantile(far, 1 - MIN_AGREEMENT)
    if far_limit - near_limit < np.log(MIN_STATE_RATIO):
        return None
    boundary = float(np.exp((near_limit + far_limit) / 2))
    # Interrupts only inflate readings, so it is the far state that must prove to be a lasting one.
    fills_a_draw = any(_classify_filtered(draw, boundary) == FAR for draw in draws)
    return boundary if fills_a_draw or len(far) > (1 - MIN_AGREEMENT) * len(logs) else None


def classify_readings(readings: Sequence[float], boundary: float | None) -> str:
    """Return the condition of a draw with `readings`, given `find_state_boundary`'s result."""
    if boundary is None:
        return STEADY
    return _classify_filtered(_remove_spikes(readings), boundary) if len(readings) else MIXED


def _classify_filtered(readings: np.ndarray, boundary: float) -> str:
    if np.mean(readings < boundary) >= MIN_AGREEMENT:
        return NEAR
    return FAR if np.mean(readings >= boundary) >= MIN_AGREEMENT else MIXED


def _remove_spikes(readings: Sequence[float]) -> np.ndarray:
    """Return the running median of three `readings`, since an interrupt inflates a single one."""
    padded = np.pad(np.maximum(readings, 1.0), 1, mode="reflect")
    return np.sort([padded[:-2], padded[1:-1], padded[2:]], axis=0)[1]


def _find_otsu_split(values: np.ndarray) -> int:
    """Return the index that splits the sorted `values` with the most variance between the parts."""
    low_counts = np.arange(1, len(values))
    low_sums = np.cumsum(values - values.mean())[:-1]
    return 1 + int(np.argmax(low_sums**2 / (low_counts * (len(values) - low_counts))))
