"""The time of a random read on this machine, by table size. It is measured once and cached."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from reorderlab import machine
from reorderlab.adviser.cost_model import TABLE_BITS, Calibration
from reorderlab.files import write_atomically
from reorderlab.runtime.kernel_cache import exclude_from_timing, kernel_cache, time_call
from reorderlab.runtime.store import get_cache_directory
from reorderlab.runtime.team import Team, fill_array, get_static_range, reduce_sum
from reorderlab.runtime.templates import team_template

READ_COUNT = 2**21
REPEAT_COUNT = 5
# One thread's read from the largest table on the Zen 5 whose times campaign/resource_model.py
# holds. The cost model stores its own machine's calibration.
REFERENCE_READ_SECONDS = 2 * 2.443e-9


@cache
def get_calibration(threads: int) -> Calibration:
    """Return the calibration for `threads`, from the cache directory or by measuring it."""
    with exclude_from_timing():
        with suppress(OSError, ValueError):
            return tuple(json.loads(_get_calibration_path(threads).read_text()))
        return refresh_calibration(threads)


def refresh_calibration(threads: int) -> Calibration:
    """Measure the calibration for `threads`, and replace that in the cache directory."""
    calibration = _measure_calibration(threads)
    if _is_compiling():
        with suppress(OSError):
            write_atomically(_get_calibration_path(threads), json.dumps(calibration))
    return calibration


def _get_calibration_path(threads: int) -> Path:
    key = json.dumps([machine.get_cpu_model(), threads, TABLE_BITS])
    digest = hashlib.sha256(key.encode()).hexdigest()
    return get_cache_directory() / "calibration" / f"{digest}.json"


def estimate_time_scale() -> float:
    """Return this machine's time for a cache miss over the reference machine's; 1 if unknown."""
    return get_calibration(1)[-1] / REFERENCE_READ_SECONDS if _is_compiling() else 1.0


def _is_compiling() -> bool:
    """Return False if templates may be interpreted, so that timings do not describe the CPU."""
    return kernel_cache.control == "on"


def _measure_calibration(threads: int) -> Calibration:
    table = np.empty(2 ** TABLE_BITS[-1], np.int32)
    _fill_table(threads, table)
    # The interpreter would take minutes for READ_COUNT reads.
    read_count = READ_COUNT if _is_compiling() else READ_COUNT // 256
    indices = np.random.default_rng(0).integers(len(table), size=read_count, dtype=np.int32)

    def time_reads(bits: int) -> float:
        return time_call(_read_entries, threads, table[: 2**bits], indices)[1] / read_count

    return tuple(min(time_reads(bits) for _ in range(REPEAT_COUNT)) for bits in TABLE_BITS)


@team_template
def _fill_table(team: Team, table: np.ndarray) -> None:
    fill_array(team, table, 1)


@team_template
def _read_entries(team: Team, table: np.ndarray, indices: np.ndarray) -> int:
    """Read `table` at `indices`, modulo its length. Return a checksum, so no read is dead code."""
    first, last = get_static_range(team, len(indices))
    checksum, mask = 0, len(table) - 1
    for i in range(first, last):
        checksum += int(table[indices[i] & mask] > 0) * i
    return reduce_sum(team, checksum)
