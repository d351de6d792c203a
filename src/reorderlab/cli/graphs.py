"""The commands that work on one graph file. Each calls the API and prints the result."""

from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Annotated, Any

from typer import Argument, Option

import reorderlab
from reorderlab.cli import options as opt
from reorderlab.cli.display import Row, describe_read_summary, format_duration, print_result
lazy from reorderlab.api.info import Info
lazy from reorderlab.api.kernel_run import Run
lazy from reorderlab.api.reordering import Reordering

UNKNOWN_COST = "not known, since the mapping was made elsewhere"


@opt.add_graph_arguments
def info(
    arguments: opt.GraphArguments,
    kernel: opt.Kernel = "pr",
    reuse: opt.Reuse = 1,
    llc: opt.Llc = None,
) -> None:
    """Show a graph's features and the frozen rule's decision."""
    with arguments.open_graph() as user_graph:
        result = reorderlab.info(user_graph, kernel, reuse, llc=llc)
    cache = f"{result.llc_bytes / 2**20:g} MiB"
    rows = [
        *_describe_graph(result),
        ("Mean degree", f"{result.avg_degree:.2f} (sampled)"),
        ("Degree CV", f"{result.degree_cv:.2f} (sampled)"),
        ("Working set", f"{result.property_wsr_llc:.3g} of the {cache} cache"),
        ("Decision", f"{result.decision}, for {kernel} at reuse {reuse:g}"),
        ("Reason", result.reason),
    ]
    print_result(arguments.as_json, asdict(result), rows)


@opt.add_graph_arguments
def advise(
    arguments: opt.GraphArguments,
    kernel: opt.Kernel = "pr",
    reuse: opt.Reuse = 1,
) -> None:
    """Predict which order is cheapest, if reordering pays at all."""
    with arguments.open_graph() as user_graph:
        advice = reorderlab.advise(user_graph, kernel, reuse)
    read_fields, read_rows = describe_read_summary(user_graph.read_summary)
    rows: list[Row] = [
        *read_rows,
        ("Advice", f"{advice.order}, for {kernel} at reuse {reuse:g}"),
        ("Reason", advice.reason),
        ("Scope", advice.scope),
        (),
        ("Order", "Predicted", "Pays from reuse"),
    ]
    for order, seconds in sorted(advice.predicted_seconds.items(), key=lambda item: item[1]):
        break_even = advice.break_even_reuse.get(order)
        reuse_text = "never" if break_even is None else f"{break_even:,.1f}"
        rows.append((order, format_duration(seconds), "" if order == "original" else reuse_text))
    fields = asdict(advice) | read_fields
    fields["decision_seconds"] = fields.pop("seconds")
    print_result(arguments.as_json, fields, rows)


@opt.add_graph_arguments
def reorder(
    arguments: opt.GraphArguments,
    order: opt.Order,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the renumbered graph.")
    ] = None,
    mapping: Annotated[
        Path | None,
        Option(metavar="FILE.lo", help="Write on line i the id of the vertex that gets id i."),
    ] = None,
    plot: opt.Plot = None,
    drop_weights: opt.DropWeights = False,
    kernel: opt.Kernel = "pr",
    reuse: opt.Reuse = 1,
    llc: opt.Llc = None,
) -> None:
    """Renumber a graph's vertices, and time each stage."""
    with arguments.open_graph(output, mapping, plot, orders=[order]) as user_graph:
        if output:
            user_graph.materialize()
        result = reorderlab.reorder(user_graph, order, kernel=kernel, reuse=reuse, llc=llc)
        if output:
            result.write_graph(output, drop_weights=drop_weights)
        if mapping:
            result.write_mapping(mapping)
        if plot:
            result.plot(plot)
    fields, rows = _describe_reordering(result)
    print_result(arguments.as_json, fields, rows + _describe_outputs(output, mapping, plot))


@opt.add_graph_arguments
def run(
    arguments: opt.GraphArguments,
    kernel: opt.Kernel,
    order: opt.Order = "original",
    reuse: opt.Reuse = 1,
    trials: Annotated[int, Option(metavar="N", help="How often to time the kernel.")] = 1,
    source: Annotated[
        str | None, Option(metavar="ID", help="Where bfs, bc and sssp start; else a random vertex.")
    ] = None,
    weights: Annotated[
        str | None,
        Option(
            metavar="own|unit|hash", help="For sssp: the file's (default), ones, or the study's."
        ),
    ] = None,
    delta: Annotated[
        float | None, Option(metavar="D", help="The bucket width for sssp; else it is chosen.")
    ] = None,
    check: Annotated[bool, Option(help="Whether to check the answer.")] = True,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.csv", help="Write vertex,value rows.")
    ] = None,
    plot: opt.Plot = None,
    llc: opt.Llc = None,
) -> None:
    """Time a kernel under an order, and check its answer."""
    settings: dict[str, Any] = {"source": source, "weights": weights, "delta": delta, "llc": llc}
    with arguments.open_graph(output, plot, orders=[order]) as user_graph:
        result = reorderlab.run(
            user_graph, kernel, order, reuse=reuse, trials=trials, check=check, **settings
        )
        if output:
            result.write_values(output)
        if plot:
            result.reordering.plot(plot)
    fields, rows = _describe_run(result)
    print_result(arguments.as_json, fields, rows + _describe_outputs(output, plot))


@opt.add_graph_arguments
def convert(
    arguments: opt.GraphArguments,
    output: Annotated[
        Path, Argument(help="A .el, .wel, .txt, .tsv, .csv, .mtx, .sg, .wsg or .npz file.")
    ],
    drop_weights: opt.DropWeights = False,
) -> None:
    """Write a graph in another format, without loss."""
    with arguments.open_graph(output) as user_graph:
        edges, original_ids = user_graph.edges, None
        if arguments.shuffle is not None:
            original_ids = user_graph.get_simple_graph().get_original_ids()
        user_graph.write_graph(output, original_ids, drop_weights)
    read_fields, read_rows = describe_read_summary(edges.summary)
    fields = {"vertices": edges.vertices, "entries": len(edges.sources), "directed": edges.directed}
    rows = [
        ("Graph", f"{edges.vertices:,} vertices, {len(edges.sources):,} entries"),
        ("Direction", "directed" if edges.directed else "undirected"),
        *read_rows,
        *_describe_outputs(output),
    ]
    print_result(arguments.as_json, fields | read_fields | {"output": str(output)}, rows)


def _describe_run(result: Run) -> tuple[dict[str, Any], list[Row]]:
    """Return the JSON fields and the text rows for `result`."""
    fields, rows = _describe_reordering(result.reordering)
    names = ("kernel", "source", "delta", "reuse", "trial_seconds", "end_to_end_seconds")
    fields |= {name: getattr(result, name) for name in (*names, "verified")}
    options = [f"{name} {fields[name]}" for name in ("source", "delta") if fields[name] is not None]
    rows.append(("Kernel", ", ".join([result.kernel, *options])))
    times = result.trial_seconds
    trial_text = format_duration(median(times))
    if len(times) > 1:
        fastest, slowest = format_duration(min(times)), format_duration(max(times))
        trial_text += f" (median of {len(times)}; {fastest} to {slowest})"
    rows.append(("Trial", trial_text))
    if (total_seconds := result.end_to_end_seconds) is not None:
        rows.append(("End to end", f"{format_duration(total_seconds)} at reuse {result.reuse:g}"))
    rows.append(("Answer", "verified" if result.verified else "not checked"))
    return fields, rows


def _describe_reordering(result: Reordering) -> tuple[dict[str, Any], list[Row]]:
    """Return the JSON fields and the text rows for `result`."""
    names = ("vertices", "edges", "directed", "order", "reason", "decision_seconds", "seconds")
    rows = [*_describe_graph(result, result.arcs_followed), ("Order", result.order)]
    if result.reason:
        rows += [("Reason", result.reason), ("Decision", format_duration(result.decision_seconds))]
    for stage, seconds in result.seconds.items():
        if seconds != 0:
            rows.append(
                (stage.title(), UNKNOWN_COST if seconds is None else format_duration(seconds))
            )
    read_fields, _ = describe_read_summary(result.read_summary)
    return {name: getattr(result, name) for name in names} | read_fields, rows


def _describe_graph(graph: Info | Reordering, arcs_followed: bool = False) -> list[Row]:
    if not graph.directed:
        unit, direction = "undirected edges", "undirected"
    elif arcs_followed:
        unit, direction = "arcs", "directed; the kernel follows the arcs"
    else:
        unit, direction = "undirected edges", "directed; here each arc counts as an edge"
    size = f"{graph.vertices:,} vertices, {graph.edges:,} {unit}"
    _, read_rows = describe_read_summary(graph.read_summary)
    return [("Graph", size), ("Direction", direction), *read_rows]


def _describe_outputs(*paths: Path | None) -> list[Row]:
    return [("Wrote", str(path)) for path in paths if path]
