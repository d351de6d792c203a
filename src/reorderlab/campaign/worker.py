"""The work of a draw's own process: from a stored graph to one draw of all its arms."""

import tempfile
from pathlib import Path

import numpy as np

from reorderlab import machine
from reorderlab.campaign.state import Case
from reorderlab.errors import InputError
from reorderlab.graph.build import symmetrize_graph
from reorderlab.graph.csr import Graph, Rows
from reorderlab.graph.mapping import Mapping, invert_permutation
from reorderlab.graph.relocate import relocate_graph
from reorderlab.io.store import load_graph, load_stored_ids
from reorderlab.kernels.registry import KERNELS
from reorderlab.measure.draw import Benchmark, Draw
from reorderlab.measure.engine import Engine, NativeEngine
from reorderlab.measure.graphbrew import GraphBrewBuild, GraphBrewEngine
from reorderlab.measure.warmup import warm_up
from reorderlab.progress import create_progress_reporter
from reorderlab.runtime.kernel_cache import require_compiled_code
from reorderlab.runtime.pool import using_threads


def take_draw(case: Case, draw_index: int) -> tuple[Draw, dict[str, str | None]]:
    """Load the graph of `case`, and time every arm and kernel on it once.

    Return the draw and, by arm, the key of the user's files that the arm loaded.
    """
    settings, orders = case.settings, case.graph.orders
    cpus = machine.select_cpus(settings.threads)
    for order in orders.values():
        # Unlike the supervisor's timeout, this one names the command that hangs.
        if order.command and order.command.timeout is None:
            order.command.timeout = case.graph.compute_timeout("measure") / 2
    if not all(order.has_cost for order in orders.values()):
        stored_ids = load_stored_ids(case.graph.stored_file)
        orders = {arm: order.bind_stored_ids(stored_ids) for arm, order in orders.items()}
    with (
        # The graph is loaded on these CPUs too, so that its pages are on their NUMA nodes.
        machine.restrict_affinity(cpus),
        using_threads(len(cpus)),
        require_compiled_code(),
        tempfile.TemporaryDirectory() as tmp,
    ):
        graph = _load_start_graph(case)
        warm_up(settings, len(cpus), graph.offsets.dtype.type)
        engine: Engine
        if settings.graphbrew and not settings.is_native:
            build = GraphBrewBuild(settings.graphbrew, Path(tmp), cpus)
            # The verifier never sees a timed trial, so a later draw would only repeat its run.
            engine = GraphBrewEngine(graph, build, verify=draw_index == 0)
        else:
            engine = NativeEngine(graph, settings.kernels)
        report = create_progress_reporter(case.graph.name)
        draw = Benchmark(graph, engine, orders, settings, report).take_draw(draw_index)
    return draw, {arm: order.compute_key() for arm, order in orders.items() if order.file}


def _load_start_graph(case: Case) -> Graph:
    """Return the stored graph in the order `case.start`, in anonymous memory."""
    stored = load_graph(case.graph.stored_file)
    if not stored.edges:
        raise InputError("a graph without edges cannot be measured")
    if not any(KERNELS[name].supports_directed for name in case.settings.kernels):
        stored = symmetrize_graph(stored)
    if stored.directed and not case.settings.is_native:
        raise InputError("engine=graphbrew takes no directed graph; give it `directed: false`")
    ids = stored.get_original_ids()
    if case.start == "given":
        return relocate_graph(stored, Mapping(invert_permutation(ids), ids))
    # The control needs huge pages like the other arms', which a mapped file does not get.
    offsets, neighbors = map(np.array, stored.out_rows)
    incoming = stored.incoming and Rows(*map(np.array, stored.incoming))
    return Graph(offsets, neighbors, original_ids=np.array(ids), incoming=incoming)
