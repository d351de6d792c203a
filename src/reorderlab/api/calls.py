"""These calls are also behind the commands of the same names.

A `graph` is a path, what `load` returns, a SciPy sparse matrix, an array or data frame of edges,
a NetworkX or igraph graph, or our own `Graph`. It is never changed, and results are in its ids.
`threads` is by default one for each usable core.
"""

import copy
import logging
import math
from collections.abc import Collection, Iterable, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from reorderlab import machine
from reorderlab.adviser.advice import Advice, compute_advice, describe_advice_scope
from reorderlab.adviser.choice import Choice, choose_order
from reorderlab.api.info import Info
from reorderlab.api.kernel_run import Run
from reorderlab.api.reordering import Reordering
from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph
from reorderlab.graph.relocate import relocate_graph
from reorderlab.graph.shuffle import attach_hash_weights
from reorderlab.io.adapters import is_sparse, is_used_in_place
from reorderlab.io.options import ReadOptions
from reorderlab.io.user_graph import UserGraph
from reorderlab.kernels.registry import KERNELS
from reorderlab.measure.run import run_kernel, validate_run_options
from reorderlab.orderings.order import Order, OrderLike, parse_order
from reorderlab.orderings.reorder import STAGES, compute_mapping
from reorderlab.runtime.kernel_cache import start_stopwatch, time_call
from reorderlab.runtime.pool import using_threads
from reorderlab.selector.features import sample_features

log = logging.getLogger(__name__)


def load(
    graph: Any,
    *,
    ids: str = "compact",
    shuffle: int | None = None,
    member: str | None = None,
    columns: str | Sequence[str | int] | None = None,
    header: bool | None = None,
    format: str | None = None,
    directed: bool | None = None,
    vertices: int | Collection[Any] | None = None,
    bipartite: bool | None = None,
) -> UserGraph:
    """Read `graph` once, for any number of calls. Later changes to it do not affect the result.

    An option that is None is inferred.

    - `ids`: how an edge list's ids become vertices: `compact`, `keep` or `one_based`.
    - `shuffle`: a seed. The work then starts from the study's shuffle of the graph.
    - `member`: the graph's file inside an archive.
    - `columns`: a table's source, target and optional weight, by name or by index from 0.
    - `header`: whether a file's first line names its columns.
    - `format`: a file's format, if its name and first lines do not give it.
    - `directed`: whether `bfs`, `sssp`, `bc` and `pr` follow the arcs.
    - `vertices`: the vertex count, or all ids in the order of your data's rows, so that
      isolated vertices are kept. If `bipartite`, a pair of such lists: sources, then targets.
    - `bipartite`: whether sources and targets, or rows and columns, are different vertices.
      A rectangular matrix always is.
    """
    options = ReadOptions(ids, member, columns, header, format, directed, vertices, bipartite)
    return UserGraph(_copy_if_shared(graph), options, shuffle).materialize()


def info(
    graph: Any,
    kernel: str = "pr",
    reuse: float = 1,
    *,
    llc: int | str | None = None,
    threads: int | None = None,
) -> Info:
    """Return the sampled features, and the frozen rule's decision for `reuse` runs of `kernel`.

    `llc` is the size of the last-level cache, in bytes or as in `"22MiB"`; else it is detected.
    """
    _validate_workload(kernel, reuse)
    llc_bytes = _parse_llc(llc) or machine.require_llc_bytes()
    with using_threads(threads):
        user_graph = as_user_graph(graph)
        simple_graph, directed = user_graph.get_simple_graph(), user_graph.directed
    features, seconds = time_call(sample_features, simple_graph)
    decision, reason = features.decide(kernel, reuse, llc_bytes)
    return Info(
        vertices=simple_graph.vertices,
        edges=simple_graph.edges,
        directed=directed,
        avg_degree=features.avg_degree,
        degree_cv=features.degree_cv,
        hub_concentration=features.hub_concentration,
        property_wsr_llc=features.compute_working_set_ratio(kernel, llc_bytes),
        llc_bytes=llc_bytes,
        feature_seconds=seconds,
        decision=decision,
        reason=reason,
        read_summary=user_graph.read_summary,
    )


def advise(
    graph: Any, kernel: str = "pr", reuse: float = 1, *, threads: int | None = None
) -> Advice:
    """Predict the cheapest order for `reuse` runs of our `kernel`, which may be `original`.

    It predicts nothing about your own code: `compare` measures that.
    """
    _validate_workload(kernel, reuse)
    with using_threads(threads):
        simple_graph = as_user_graph(graph).get_simple_graph()
        log.info("predicting costs")
        return compute_advice(simple_graph, kernel, reuse)


def reorder(
    graph: Any,
    order: OrderLike,
    *,
    kernel: str = "pr",
    reuse: float = 1,
    llc: int | str | None = None,
    threads: int | None = None,
) -> Reordering:
    """Renumber `graph` by `order`, and time each stage.

    `order` is one of:

    - a name, such as `rabbit`, or GraphBrew's string for it;
    - `rule` or `auto`, which choose for `reuse` runs of our `kernel`;
    - a function, or `"FILE.py:NAME"` for one. It takes the undirected simple graph as a SciPy CSR
      array, and entry i of its result is the row that gets id i;
    - an array of your ids in their new order, or `"13:FILE"` for a `.lo` file of them.
    """
    _validate_workload(kernel, reuse)
    llc_bytes, order = _parse_llc(llc), parse_order(order)
    graph = _copy_if_shared(graph)
    with using_threads(threads):
        get_elapsed_seconds = start_stopwatch()
        # The result may need a file's edges, so they are read now and not in a second pass.
        user_graph = graph if isinstance(graph, UserGraph) else UserGraph(graph).materialize()
        simple_graph = user_graph.get_simple_graph()
        conversion_seconds = get_elapsed_seconds()
        choice = _resolve_order(user_graph, order, kernel, reuse, llc_bytes)
        if order.policy == "auto":
            choice = choice._replace(reason=f"{choice.reason}; {describe_advice_scope(kernel)}")
        result = _create_reordering(user_graph, simple_graph, choice)
        if not (mapping := result._computed_mapping):
            return result
        if user_graph.is_compressed:
            _, result.seconds["relocation"] = time_call(lambda: result.graph)
        else:
            _, result.seconds["relocation"] = time_call(relocate_graph, simple_graph, mapping)
    if is_sparse(graph):
        # Only the reordering needs the matrix as a graph, so the conversion is part of its cost.
        result.seconds["validation"] = conversion_seconds + (result.seconds["validation"] or 0)
    return result


def run(
    graph: Any,
    kernel: str,
    order: OrderLike = "original",
    *,
    reuse: float = 1,
    trials: int = 1,
    source: Any = None,
    weights: str | None = None,
    delta: float | None = None,
    check: bool = True,
    llc: int | str | None = None,
    threads: int | None = None,
) -> Run:
    """Reorder as `reorder` does, then time `kernel` `trials` times.

    - `kernel`: `pr`, `pr_spmv`, `bfs`, `cc`, `cc_sv`, `bc`, `sssp` or `tc`.
    - `source`: your id of the vertex where `bfs`, `bc` and `sssp` start; else a seeded random one.
    - `weights`: for `sssp`, the graph's `own` (the default), `unit`, or the study's `hash`.
    - `delta`: the bucket width for `sssp`; else it is chosen.
    - `check`: whether to check the answer. A wrong one raises `errors.WrongAnswerError`.

    An option that `kernel` does not use raises `InputError`.
    """
    _validate_workload(kernel, reuse, trials, delta)
    llc_bytes, order = _parse_llc(llc), parse_order(order)
    _validate_kernel_options(kernel, source, weights, delta)
    spec = KERNELS[kernel]
    with using_threads(threads):
        user_graph = as_user_graph(_copy_if_shared(graph))
        weighted = spec.needs_weights and weights in (None, "own")
        simple_graph = user_graph.get_simple_graph(weighted, spec.supports_directed)
        ids = user_graph.ids
        source_id = None if source is None else ids.find_vertex(source)
        if weights == "hash":
            simple_graph = attach_hash_weights(simple_graph)
        choice = _resolve_order(user_graph, order, kernel, reuse, llc_bytes)
        reordering = _create_reordering(user_graph, simple_graph, choice)
        if mapping := reordering._computed_mapping:
            sort_rows = spec.needs_sorted_rows or not choice.order.may_leave_rows_unsorted
            simple_graph, reordering.seconds["relocation"] = time_call(
                relocate_graph, simple_graph, mapping, sort_rows
            )
        log.info("running %s", kernel)
        result = run_kernel(simple_graph, kernel, trials, source_id, delta, check)
        values = ids.get_labels(result.values) if spec.values_are_vertices else result.values
    return Run(
        kernel=kernel,
        reuse=reuse,
        trial_seconds=result.trial_seconds,
        source=None if result.source is None else ids.labels.item(result.source),
        delta=result.delta,
        verified=bool(check),
        reordering=reordering,
        _ids=ids,
        _values=values,
    )


def as_user_graph(graph: Any) -> UserGraph:
    """Return `graph` if it is loaded, else wrap it with the default read options."""
    return graph if isinstance(graph, UserGraph) else UserGraph(graph)


def _copy_if_shared(graph: Any) -> Any:
    """Return a copy of `graph` if a result would otherwise refer to the caller's arrays."""
    return copy.deepcopy(graph) if is_used_in_place(graph) else graph


def bind_order_ids(user_graph: UserGraph, order: Order) -> Order:
    """Bind an array `order` to the graph's labels, or a `.lo` file to its stored ids."""
    if order.has_cost:
        return order
    ids = user_graph.ids
    return order.bind_stored_ids(ids.stored_ids if order.file else ids.labels)


def collect_input_paths(user_graph: UserGraph, orders: Iterable[Order]) -> list[Path]:
    """Return the absolute paths of the files that `user_graph` and `orders` are read from."""
    order_paths = [path.absolute() for order in orders for path in order.list_input_paths()]
    return user_graph.input_paths + order_paths


def _resolve_order(
    user_graph: UserGraph, order: Order, kernel: str, reuse: float, llc_bytes: int | None
) -> Choice:
    """Return the order to apply: `order` itself, or its choice if it is `rule` or `auto`."""
    if order.policy:
        return choose_order(user_graph.get_simple_graph(), order, kernel, reuse, llc_bytes)
    return Choice(bind_order_ids(user_graph, order), None, 0.0)


def _create_reordering(user_graph: UserGraph, simple_graph: Graph, choice: Choice) -> Reordering:
    """Compute and time the mapping of `choice.order`. The caller fills in the relocation time."""
    order, mapping = choice.order, None
    seconds: dict[str, float | None] = dict.fromkeys(STAGES, 0.0)
    if order.renumbers:
        log.info("reordering by %s", order.name)
        mapping, mapping_seconds, seconds["validation"] = compute_mapping(simple_graph, order)
        seconds["mapping"] = mapping_seconds if order.has_cost else None
    return Reordering(
        order=order.name,
        reason=choice.reason,
        decision_seconds=choice.seconds,
        seconds=seconds,
        _user_graph=user_graph,
        _simple_graph=simple_graph,
        _computed_mapping=mapping,
        _input_paths=collect_input_paths(user_graph, [order]),
    )


def _parse_llc(llc: int | str | None) -> int | None:
    return None if llc is None else machine.parse_size(llc)


def _validate_workload(
    kernel: str, reuse: float, trials: int = 1, delta: float | None = None
) -> None:
    """Raise `InputError` for an invalid argument, before the graph is read."""
    validate_run_options(kernel, trials, delta)
    if not (isinstance(reuse, Real) and 0 < float(reuse) < math.inf):
        raise InputError(f"reuse must be a positive number, not {reuse!r}")


def _validate_kernel_options(
    kernel: str, source: Any, weights: str | None, delta: float | None
) -> None:
    """Raise `InputError` for invalid `weights`, or for an option that `kernel` would ignore."""
    if weights not in (None, "own", "unit", "hash"):
        raise InputError(f"weights must be own, unit or hash, not {weights!r}")
    source_kernels = [name for name, spec in KERNELS.items() if spec.needs_source]
    weighted_kernels = [name for name, spec in KERNELS.items() if spec.needs_weights]
    for option, value, kernels in [
        ("source", source, source_kernels),
        # Unit weights are what an unweighted kernel uses.
        ("weights", None if weights == "unit" else weights, weighted_kernels),
        ("delta", delta, weighted_kernels),
    ]:
        if value is not None and kernel not in kernels:
            raise InputError(
                f"kernel {kernel!r} does not use {option}={value!r}; "
                f"{option} applies only to {', '.join(kernels)}"
            )
