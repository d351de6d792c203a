"""Measurement of the latency of each kernel cache level, and of the gain from compiling."""

import math
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from reorderlab import jit
from reorderlab.errors import MeasurementError
from reorderlab.graph.csr import Graph
from reorderlab.graph.generators import generate
from reorderlab.graph.shuffle import attach_hash_weights
from reorderlab.kernels.kernel import Problem
from reorderlab.kernels.registry import KERNELS
from reorderlab.machine import get_cpu_model
from reorderlab.runtime.kernel_cache import require_compiled_code

TINY_CALLS = 200
# The generic kernels take thousands of times as long, so the graph is small.
VERTICES = 600


def summarize_samples(samples: list[float]) -> dict[str, Any]:
    return {"median": statistics.median(samples), "min": min(samples), "max": max(samples)}


def _time_level(level: str, call: Callable[[], Any], call_count: int = 1) -> float:
    """Return the mean seconds of `call`. Raise unless only the cache level `level` served it."""
    before, start = jit.counters(), time.perf_counter()
    for _ in range(call_count):
        call()
    seconds = (time.perf_counter() - start) / call_count
    serving_levels = [name for name, count in jit.counters().items() if count != before[name]]
    if serving_levels != [level]:
        raise MeasurementError(
            f"expected the cache level {level!r} to serve the call, got {serving_levels}"
        )
    return seconds


@contextmanager
def _pause_jit() -> Iterator[None]:
    control = jit.get_control()
    jit.set_control("pause")
    try:
        yield
    finally:
        jit.set_control(control)


def _measure_in_new_process(level: str, cache: Path, bundle: Path | str) -> dict[str, float]:
    """Return the seconds of a call by level. The first request also imports and starts Numba."""
    os.environ.update(REORDERLAB_CACHE=str(cache), REORDERLAB_BUNDLE=str(bundle))
    jit.set_control("on")
    product = partial(jit.mxv, jit.Matrix(np.ones((2, 2))), np.ones(2))
    first, later = (partial(product, s) for s in (jit.semiring.plus_times, jit.semiring.min_plus))
    with _pause_jit():
        later()
        seconds = {"generic": _time_level("generic", first, TINY_CALLS)}
    seconds[f"{level}_first"] = _time_level(level, first)
    seconds[level] = _time_level(level, later)
    seconds["memory"] = _time_level("memory", later, TINY_CALLS)
    return seconds


def measure_levels(rounds: int) -> dict[str, dict[str, Any]]:
    """Return the seconds of a complete `mxv` on a 2 by 2 matrix, by the level that serves it."""
    samples: dict[str, list[float]] = {}
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as executor:
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as directory:
                cache = Path(directory)
                for level, bundle in ("compiled", ""), ("disk", ""), ("bundle", cache / "jit"):
                    for name, seconds in (
                        executor.submit(_measure_in_new_process, level, cache, bundle)
                        .result()
                        .items()
                    ):
                        samples.setdefault(name, []).append(seconds)
    return {name: summarize_samples(seconds) for name, seconds in samples.items()}


def _select_larger(x: float, y: float) -> float:
    return x if x > y else y


def _build_calls(graph: Graph) -> dict[str, Callable[[], Any]]:
    x = np.linspace(1, 2, graph.vertices)
    user_semiring = jit.Semiring(_select_larger, min, -math.inf)
    problem = Problem(source=int(graph.degrees().argmax()), delta=16)
    products: dict[str, Callable[[], Any]] = {
        "mxv plus_times": partial(jit.mxv, graph, x),
        "mxv min_plus": partial(jit.mxv, graph, x, jit.semiring.min_plus),
        "mxv, a user's": partial(jit.mxv, graph, x, user_semiring),
        "vxm plus_times": partial(jit.vxm, x, graph),
        "mxm plus_pair": partial(jit.mxm, graph, graph, jit.semiring.plus_pair, mask=graph),
    }
    return products | {
        name: partial(kernel.run, graph, problem) for name, kernel in KERNELS.items()
    }


def measure_kernels(graph: Graph, rounds: int) -> dict[str, dict[str, Any]]:
    """Return each kernel's seconds per arc of `graph` on one thread, generic and specialised."""
    costs = {}
    for name, call in _build_calls(graph).items():
        generic, specialised = [], []
        with jit.using_threads(1):
            for _ in range(rounds):
                with _pause_jit():
                    generic.append(_time_level("generic", call) / graph.arcs)
                with require_compiled_code():
                    call()
                    specialised.append(_time_level("memory", call, 5) / graph.arcs)
        costs[name] = {
            "generic": summarize_samples(generic),
            "specialised": summarize_samples(specialised),
        }
    return costs


def measure_costs(rounds: int) -> dict[str, Any]:
    """Return the output of `reorderlab jit cost`, from `rounds` timings of each cost."""
    graph = attach_hash_weights(generate("geometric", VERTICES, avg_degree=10))
    return {
        "cpu": get_cpu_model(),
        "rounds": rounds,
        "graph": {"kind": "geometric", "vertices": graph.vertices, "entries": graph.arcs},
        "seconds_per_call": measure_levels(rounds),
        "seconds_per_entry": measure_kernels(graph, rounds),
    }
