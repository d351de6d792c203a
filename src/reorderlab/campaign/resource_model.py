"""The model of a graph's memory and time, behind the plan, the rules' resources and the limits.

`snakemake usage` lists its estimates beside the measured values, for refitting the constants.
"""

from pathlib import Path
from typing import NamedTuple

from reorderlab.campaign.catalogue import Entry
from reorderlab.campaign.sampling import MAX_DRAWS
from reorderlab.measure import memory
from reorderlab.measure.draw import get_mapping_repeat_count
from reorderlab.measure.settings import Settings


class GraphSize(NamedTuple):
    vertices: float
    arcs: float


class LinearModel(NamedTuple):
    fixed: float
    per_vertex: float
    per_arc: float

    def evaluate(self, size: GraphSize) -> float:
        """Return the model's value for a graph of `size`."""
        return self.fixed + self.per_vertex * size.vertices + self.per_arc * size.arcs


class ResourceEstimate(NamedTuple):
    peak_bytes: float
    seconds: float


# Bytes
DOWNLOAD_BYTES = LinearModel(0, 0, 2.5)
STORED_BYTES = LinearModel(0, 12, 4)
READ_PEAK = LinearModel(180e6, 30, 10)
GENERATE_PEAK = LinearModel(175e6, 70, 9.5)
MEASURE_PEAK = LinearModel(180e6, 80, 6)  # the input, an ordering's scratch and the checkers
ARM_PEAK = LinearModel(0, 16, 5)  # one relocated graph for each arm, all resident at once
THREAD_PEAK = LinearModel(0, 8, 0)  # an ordering's accumulator
PREFAULT_PEAK = LinearModel(0, 35, 5)  # see measure/memory.py
GRAPHBREW_PEAK = LinearModel(20e6, *memory.GRAPHBREW_MAPPING_BYTES)  # its process, beside ours

# Seconds on the reference machine. A mapping and a trial are for one arm, on one thread.
READ_SECONDS = LinearModel(0.3, 0.07e-6, 0.06e-6)
GENERATE_SECONDS = LinearModel(0.3, 0.15e-6, 0.05e-6)
DRAW_SECONDS = LinearModel(0.3, 0.3e-6, 0.02e-6)  # process start, graph statistics and validation
MAPPING_SECONDS = LinearModel(0.002, 0.2e-6, 0.015e-6)
TRIAL_SECONDS = LinearModel(0.0015, 0.035e-6, 0.006e-6)
GRAPHBREW_TIME_FACTOR = 4  # each of its invocations loads and relocates the graph again
THREAD_SCALING = 0.85  # time falls as threads to this power
DOWNLOAD_BYTES_PER_SECOND = 10e6

# Until a user's graph has been read, its size is estimated from its file's.
ARCS_PER_COMPRESSED_BYTE = {".gz": 0.5, ".bz2": 0.6, ".xz": 0.7}
ARCS_PER_PLAIN_BYTE = 0.2
ASSUMED_DEGREE = 16

MEMORY_HEADROOM = 1.5
COMPILER_BYTES = 500e6  # a job may find the JIT cache cold
TIMEOUT_FACTOR = 10
MIN_TIMEOUT_SECONDS = 1800


def estimate_size(entry: Entry, files: list[Path]) -> GraphSize:
    """Return the size that `entry` states, or else the one that the first of `files` suggests."""
    if entry.recipe:
        vertices = entry.recipe["vertices"]
        return GraphSize(vertices, vertices * entry.recipe["avg_degree"])
    if entry.vertices:
        return GraphSize(entry.vertices, 2 * (entry.edges or entry.vertices * ASSUMED_DEGREE))
    if not files:
        return GraphSize(0, 0)
    arcs_per_byte = ARCS_PER_COMPRESSED_BYTE.get(files[0].suffix, ARCS_PER_PLAIN_BYTE)
    arcs = files[0].stat().st_size * arcs_per_byte
    return GraphSize(arcs / ASSUMED_DEGREE, arcs)


def estimate_prepare(entry: Entry, size: GraphSize, time_scale: float) -> ResourceEstimate:
    """Return the resources for reading or generating a graph of `size`.

    `time_scale` is this machine's time over the reference machine's.
    """
    peak, seconds = (GENERATE_PEAK, GENERATE_SECONDS) if entry.recipe else (READ_PEAK, READ_SECONDS)
    return ResourceEstimate(peak.evaluate(size), time_scale * seconds.evaluate(size))


def estimate_measure(settings: Settings, size: GraphSize, time_scale: float) -> ResourceEstimate:
    """Return the resources for a graph of `size` that uses all of `settings.budget`."""
    arm_count, trial_count = len(settings.arms), settings.trials * len(settings.kernels)
    # The first draw has one more mapping, for its peak memory.
    mapping_count = get_mapping_repeat_count(settings) + 1 / settings.draws
    work = arm_count * mapping_count * MAPPING_SECONDS.evaluate(size)
    work += arm_count * trial_count * TRIAL_SECONDS.evaluate(size)
    peak = MEASURE_PEAK.evaluate(size)
    if settings.is_native:
        peak += arm_count * ARM_PEAK.evaluate(size) + settings.threads * THREAD_PEAK.evaluate(size)
        peak += min(PREFAULT_PEAK.evaluate(size), memory.MAX_PREFAULT_BYTES)
        # The other constants include the scratch memory of an ordinary ordering.
        largest = max(map(memory.get_mapping_bytes, settings.arms.values()))
        peak += LinearModel(0, *largest).evaluate(size)
        peak -= LinearModel(0, *memory.NATIVE_MAPPING_BYTES).evaluate(size)
    else:
        peak += GRAPHBREW_PEAK.evaluate(size)
        work *= GRAPHBREW_TIME_FACTOR
    draw = time_scale * (DRAW_SECONDS.evaluate(size) + work / settings.threads**THREAD_SCALING)
    budgeted = min(settings.budget + draw / 2, MAX_DRAWS * draw)
    return ResourceEstimate(peak, max(settings.draws * draw, budgeted))
