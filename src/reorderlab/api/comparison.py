"""`compare` and its result: a campaign's measurement of one graph and one workload, in process."""

import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

lazy import pandas as pd

from reorderlab import machine
from reorderlab.api.calls import as_user_graph, bind_order_ids, collect_input_paths
from reorderlab.api.workload import UserWorkload
from reorderlab.campaign.sampling import needs_more_draws
from reorderlab.errors import InputError
from reorderlab.evidence.conditions import (
    CONDITION_DESCRIPTIONS,
    DISTURBED,
    classify_draws,
    select_primary_condition,
)
from reorderlab.evidence.formatting import fits_simulated_cache
from reorderlab.evidence.rows import build_measured_row
from reorderlab.evidence.speedups import format_speedup_name
from reorderlab.evidence.statistics import MIN_DRAWS
from reorderlab.files import validate_output_paths
from reorderlab.graph.csr import Graph
from reorderlab.io.user_graph import UserGraph
from reorderlab.kernels.registry import KERNELS
from reorderlab.measure.draw import Benchmark, append_draw
from reorderlab.measure.engine import Engine, NativeEngine
from reorderlab.measure.provenance import build_setup, create_record, describe_machine
from reorderlab.measure.run import sample_sources
from reorderlab.measure.settings import Settings
from reorderlab.measure.workload import WORKLOAD, WorkloadEngine
from reorderlab.models.evidence import Estimate, MeasuredRow
from reorderlab.models.record import GraphIdentity, MeasuredRecord, ResourceUsage, Usage
from reorderlab.models.serialization import to_json_value
from reorderlab.orderings.order import Order, OrderLike, parse_order
from reorderlab.runtime.kernel_cache import require_compiled_code, start_stopwatch
from reorderlab.runtime.pool import thread_count, using_threads
from reorderlab.text import align_columns
lazy from reorderlab.figures.comparison import plot_time_against_reuse
lazy from reorderlab.figures.style import save_figure

log = logging.getLogger(__name__)

DEFAULT_ORDERS = ("sweep", "dbg", "rcm", "rabbit", "candidate")
BUDGET_SECONDS = 15
# An order's trials in one draw are limited to about this time, but there is at least one.
MAX_TRIAL_SECONDS = 0.5
# Locality rarely costs more. A solver whose preconditioner was not permuted does, and may still
# converge to the right result.
MIN_PLAUSIBLE_SPEEDUP = 0.1
_IDENTITY = GraphIdentity(graph="graph", start="given", phase="own", origin="own")
_NO_SPEEDUP = Estimate(1.0, interval=(1.0, 1.0))


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` measured. Printing it gives the answer and the table."""

    workload: str
    condition: str
    """The state of the machine that the values describe, such as `steady` or `disturbed`."""
    draws: int
    """The number of draws under that condition."""
    _row: MeasuredRow = field(repr=False)
    _input_paths: Sequence[Path] = field(repr=False)

    @cached_property
    def row(self) -> dict[str, Any]:
        """All results, as a row of a campaign's evidence JSON. Every trial is under `raw`."""
        return to_json_value(self._row)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each order, indexed by its name.

        `speedup` is that of one run over `original`, and `low` and `high` are its 95% interval.
        `break_even` is the number of runs that repay `mapping_seconds`, or infinite. Both are NaN
        where the cost is not known. `mean_log2_gap`, `bits_per_edge`, `bandwidth` and `miss_rate`
        measure locality, and `peak_bytes` is the ordering's peak memory.
        """
        rows = {order: self._summarize_order(order) for order in self._row.costs}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("order")

    def _summarize_order(self, order: str) -> dict[str, float | None]:
        """Return the row of `order` in `table`."""
        costs = self._row.costs[order]
        speedup = self._row.estimates.get(format_speedup_name(order, None), _NO_SPEEDUP)
        low, high = speedup.interval or (math.nan, math.nan)
        mapping_seconds = break_even = math.nan
        if costs.mapping_s and costs.break_even_reuse:
            mapping_seconds = costs.mapping_s["mix"]
            break_even = 0.0 if order == "original" else costs.break_even_reuse["mix"] or math.inf
        return {
            "mapping_seconds": mapping_seconds,
            "run_seconds": costs.kernel_s["mix"],
            "speedup": speedup.value,
            "low": low,
            "high": high,
            "break_even": break_even,
            "mean_log2_gap": costs.mean_log2_gap,
            "bits_per_edge": costs.bits_per_edge,
            "bandwidth": costs.bandwidth,
            "miss_rate": costs.miss_rate,
            "peak_bytes": costs.peak_bytes,
        }

    def _select_contenders(self) -> pd.DataFrame:
        """Return the rows of `original` and of the significantly faster orders of known cost."""
        table = self.table
        is_faster = (table["low"] > 1) & table["mapping_seconds"].notna()
        return table[is_faster | (table.index == "original")]

    def best(self, reuse: float) -> str:
        """Return the cheapest order for `reuse` runs, of `original` and those clearly faster."""
        orders = self._select_contenders()
        if reuse == math.inf:
            return str(orders["run_seconds"].idxmin())
        return str((orders["mapping_seconds"] + reuse * orders["run_seconds"]).idxmin())

    @property
    def best_from(self) -> dict[str, int]:
        """Each order that is the best at some reuse, and the number of runs from which it is."""
        orders = self._select_contenders()
        mapping, run = orders["mapping_seconds"], orders["run_seconds"]
        crossovers = {
            math.floor((mapping[faster] - mapping[slower]) / (run[slower] - run[faster])) + 1
            for faster in orders.index
            for slower in orders.index[run > run[faster]]
        }
        min_reuses: dict[str, int] = {}
        for reuse in sorted({1, *(reuse for reuse in crossovers if reuse > 1)}):
            min_reuses.setdefault(self.best(reuse), reuse)
        return min_reuses

    @property
    def answer(self) -> str:
        """In a sentence: with which order to reorder, and after how many runs; or not to."""
        clauses = [
            f"with {order} from {reuse:,} run{'s' * (reuse > 1)}"
            for order, reuse in self.best_from.items()
            if order != "original"
        ]
        text = f"Reorder {', and '.join(clauses)}."
        if not clauses:
            text = f"Don't reorder: no order of known cost makes {self.workload} clearly faster."
        speedups = self.table["speedup"]
        if self.workload not in KERNELS and speedups.min() < MIN_PLAUSIBLE_SPEEDUP:
            text += (
                f" It is {1 / speedups.min():.0f} times slower under {speedups.idxmin()}, which"
                " suggests that an array of yours is missing from vertex_data."
            )
        if self.condition == DISTURBED:
            return f"Other work disturbed every draw, so do not rely on this. {text}"
        if self.draws < MIN_DRAWS:
            return f"Too few draws shared one condition, so do not rely on this. {text}"
        return text

    def __str__(self) -> str:
        rows = [["order", *self.table.columns]]
        for order, *values in self.table.itertuples():
            rows.append([order, *("-" if pd.isna(value) else f"{value:.3g}" for value in values)])
        table = align_columns(rows, [False, *(True for _ in self.table.columns)])
        record = self._row.record
        notes = (
            f"Of {self.workload}, with 95% intervals from {self.draws} draws on "
            f"{record.settings.threads} threads; {CONDITION_DESCRIPTIONS[self.condition]}."
        )
        if fits_simulated_cache(record.vertices, record.settings.simulated_cache_bytes or 0):
            notes += (
                " The graph fits the simulated cache, so miss_rate does not depend on the order."
            )
        return f"{self.answer}\n\n{table}\n\n{notes}"

    def plot(self, path: str | Path) -> None:
        """Plot each order's end-to-end time against reuse, as PNG, PDF or SVG."""
        validate_output_paths([Path(path)], self._input_paths)
        save_figure(plot_time_against_reuse(self._row), Path(path))


def compare(
    graph: Any,
    orders: Iterable[OrderLike] | Mapping[str, OrderLike] = DEFAULT_ORDERS,
    workload: str | Callable[..., object] = "pr",
    *,
    vertex_data: Mapping[str, Any] | None = None,
    check: bool = True,
    costs: Mapping[str, float] | None = None,
    budget: float = BUDGET_SECONDS,
    threads: int | None = None,
) -> Comparison:
    """Measure what each order costs and saves, against not reordering.

    - `orders`: each as `reorder` takes it, except `rule` and `auto`. A dictionary names them.
    - `workload`: one of our kernels, or your function of the reordered object, which is one run.
      Making that object counts as part of the mapping.
    - `vertex_data`: by name, arrays or frames with a row for each vertex. They are permuted with
      the graph, as part of the mapping, and passed to your function as keyword arguments.
    - `check`: whether your function's result under each order, mapped back, must agree with that
      under `original`. If it does not, `InputError` is raised.
    - `costs`: by name, the seconds that an array or a stored mapping took to make.
    - `budget`: the seconds within which it stops, even if the intervals are wider than 4%.
      It takes three draws in any case.
    """
    named_orders, costs = _parse_orders(orders), costs or {}
    if not (callable(workload) or workload in list(KERNELS)):
        raise InputError(f"workload {workload!r} is neither a function nor in {', '.join(KERNELS)}")
    if not (vertex_data is None or isinstance(vertex_data, Mapping)):
        raise InputError(f"vertex_data must be a dict of arrays, not {type(vertex_data).__name__}")
    if vertex_data and not callable(workload):
        raise InputError(f"vertex_data is for a function; the kernel {workload!r} does not use it")
    _validate_seconds("budget", budget)
    for name, seconds in costs.items():
        _validate_seconds(f"costs[{name!r}]", seconds)
        if name not in named_orders or named_orders[name].has_cost:
            raise InputError(f"costs: {name!r} is not an array or a stored mapping in `orders`")
    with using_threads(threads):
        settings = Settings(
            threads=len(machine.select_cpus(thread_count())),
            arms={name: order.name for name, order in named_orders.items()},
            kernels=(WORKLOAD if callable(workload) else workload,),
            budget=budget,
        )
        user_graph, simple_graph, conversion_seconds = _convert_graph(graph, workload)
        if not simple_graph.arcs:
            raise InputError("a graph without edges cannot be measured")
        arms = {name: bind_order_ids(user_graph, order) for name, order in named_orders.items()}
        get_elapsed_seconds = start_stopwatch()
        engine: Engine
        if callable(workload):
            user_workload = UserWorkload(workload, user_graph, dict(vertex_data or {}))
            if check:
                user_workload.verify_results(arms)
            engine = WorkloadEngine(simple_graph, user_workload.bind_arguments, conversion_seconds)
        else:
            engine = NativeEngine(simple_graph, [workload], hash_weights=False)
        settings = replace(settings, trials=_choose_trial_count(engine, simple_graph, settings))
        benchmark = Benchmark(simple_graph, engine, arms, settings, log.info)
        record = _measure_draws(benchmark, get_elapsed_seconds)
    for name, seconds in costs.items():
        record.arms[name].given_seconds = float(seconds)
    condition = str(select_primary_condition([record]))
    row, _ = build_measured_row(record, condition, [1])
    label = getattr(workload, "__name__", WORKLOAD) if callable(workload) else workload
    input_paths = collect_input_paths(user_graph, named_orders.values())
    return Comparison(label, condition, row.draws[condition], row, input_paths)


def _parse_orders(orders: Any) -> dict[str, Order]:
    """Return `original` and the `orders` argument of `compare`, by name."""
    if isinstance(orders, str):
        orders = orders.split(",")
    elif callable(orders):
        orders = [orders]
    items = orders.items() if isinstance(orders, Mapping) else [(None, spec) for spec in orders]
    named_orders = {"original": parse_order("original")}
    for key, spec in items:
        order = parse_order(spec)
        name = str(key or order.name)
        if order.policy:
            raise InputError(f"order {order.name!r} only chooses among others; compare those")
        if order.renumbers and named_orders.setdefault(name, order) is not order:
            raise InputError(f"two orders are named {name!r}; name them in a dict")
    if len(named_orders) < 2:
        raise InputError("`orders` needs at least one order besides original")
    return named_orders


def _validate_seconds(name: str, seconds: float) -> None:
    if not (isinstance(seconds, Real) and 0 <= float(seconds) < math.inf):
        raise InputError(f"{name} must be a non-negative number of seconds, not {seconds!r}")


def _convert_graph(
    graph: Any, workload: str | Callable[..., object]
) -> tuple[UserGraph, Graph, float]:
    """Return `graph` loaded, its simple graph for `workload`, and the seconds charged for that."""
    get_elapsed_seconds = start_stopwatch()
    user_graph = as_user_graph(graph)
    if not callable(workload):
        spec = KERNELS[workload]
        return (
            user_graph,
            user_graph.get_simple_graph(spec.needs_weights, spec.supports_directed),
            0,
        )
    simple_graph = user_graph.materialize().get_simple_graph()
    # Only an ordering needs the caller's object as a graph, so the conversion is part of its cost.
    is_converted = not (user_graph is graph or user_graph.path)
    return user_graph, simple_graph, get_elapsed_seconds() if is_converted else 0


def _choose_trial_count(engine: Engine, graph: Graph, settings: Settings) -> int:
    """Return how many of `settings.trials` fit MAX_TRIAL_SECONDS, by one run in the given order."""
    with require_compiled_code():
        run_trials = engine.apply_order(parse_order("original")).run_trials
        (seconds,) = run_trials(settings.kernels[0], sample_sources(graph, 1, settings.seed))
    return max(1, min(settings.trials, int(MAX_TRIAL_SECONDS / max(seconds, 1e-9))))


def _measure_draws(
    benchmark: Benchmark, get_elapsed_seconds: Callable[[], float]
) -> MeasuredRecord:
    """Take draws until the stopping rule is met, in this process: a workload may be unpicklable."""
    settings, usage = benchmark.settings, ResourceUsage()
    setup = build_setup(settings, describe_machine())
    record = create_record(_IDENTITY, setup, usage=Usage(measure=usage))
    while True:
        append_draw(record, benchmark.take_draw(len(record.observations)))
        usage.seconds = get_elapsed_seconds()
        (classified,) = classify_draws([record])
        draw_count = len(record.observations)
        # A campaign extends its budget while draws are disturbed. An interactive call must not.
        next_end_seconds = usage.seconds * (draw_count + 1) / draw_count
        if draw_count >= settings.draws and next_end_seconds > settings.budget:
            return classified
        condition = select_primary_condition([classified])
        if not needs_more_draws(classified, settings, condition, usage.seconds):
            return classified
