"""Warm-up: compiling or loading all code of a measurement before anything is timed."""

from dataclasses import replace

import numpy as np

from reorderlab.adviser.graph_statistics import sample_graph_statistics
from reorderlab.graph.build import from_edges
from reorderlab.graph.csr import Graph
from reorderlab.graph.locality import (
    compute_bandwidth,
    compute_bits_per_edge,
    compute_density_grid,
    compute_mean_log2_gap,
    simulate_miss_rate,
)
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.measure.engine import NativeEngine
from reorderlab.measure.latency import measure_latency_ns
from reorderlab.measure.settings import Settings
from reorderlab.orderings.order import parse_order
from reorderlab.runtime.pool import WORK_PER_THREAD, using_threads


def _build_warmup_graph() -> Graph:
    """Return a graph that starts a second thread. Random edges make Rabbit compact its arena."""
    vertex_count = WORK_PER_THREAD // 2
    sources, targets = np.random.default_rng(0).integers(vertex_count, size=(2, 8 * vertex_count))
    return from_edges(sources, targets, vertex_count)


def warm_up(settings: Settings, threads: int, offsets_dtype: type = np.int32) -> None:
    """Run the orders and kernels of `settings` on a small graph with `offsets_dtype`.

    Cache keys hold no sizes, so this loads the code that a large graph needs.
    """
    with using_threads(threads):
        graph = _build_warmup_graph()
        graph = shuffle_graph(replace(graph, offsets=graph.offsets.astype(offsets_dtype)), 0)
        measure_latency_ns(min(threads, 2))
        compute_bandwidth(graph)
        compute_bits_per_edge(graph)
        compute_density_grid(graph)
        compute_mean_log2_gap(graph)
        simulate_miss_rate(graph, 1)
        sample_graph_statistics(graph)
        engine = NativeEngine(graph, settings.kernels)
        for order in map(parse_order, settings.arms.values() if settings.is_native else ()):
            # A user's file may be meant for one graph only.
            if order.ordering and not order.file:
                applied_order = engine.apply_order(order)
                compute_bandwidth(applied_order.get_graph())  # This sorts any unsorted rows.
                for kernel in settings.kernels:
                    applied_order.run_trials(kernel, [0])
