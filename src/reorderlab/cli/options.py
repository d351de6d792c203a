"""The arguments that several commands share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from reorderlab.errors import InputError
from reorderlab.files import validate_output_paths
from reorderlab.progress import report_progress
lazy from reorderlab.api.calls import collect_input_paths
lazy from reorderlab.figures.style import get_figure_format
lazy from reorderlab.io.options import ReadOptions
lazy from reorderlab.io.user_graph import UserGraph
lazy from reorderlab.orderings.order import parse_order
lazy from reorderlab.runtime.pool import using_threads

Threads = Annotated[int | None, Option(metavar="N", help="By default, one for each usable core.")]
JsonFlag = Annotated[bool, Option("--json", help="Print one JSON object.")]
Kernel = Annotated[str, Option(metavar="NAME", help="pr, pr_spmv, bfs, cc, cc_sv, bc, sssp or tc.")]
Reuse = Annotated[float, Option(metavar="R", help="How many kernel runs one ordering serves.")]
Llc = Annotated[
    str | None,
    Option(metavar="SIZE", help="The last-level cache for the rule, as in 22MiB; else detected."),
]
Order = Annotated[
    str,
    Option(
        metavar="NAME",
        help="original, random, degree, hubsort, hubcluster, dbg, rcm, gorder, bisection, rabbit, "
        "rabbit_boost, candidate or sweep; rule or auto to have one chosen; FILE.py:NAME for a "
        "function of yours; 13:FILE for a stored mapping; or another of GraphBrew's strings.",
    ),
]
DropWeights = Annotated[bool, Option("--drop-weights", help="Write the graph without weights.")]


def validate_figure_path(path: Path | None) -> Path | None:
    """Reject a `path` with an unsupported suffix, before the graph is read."""
    if path:
        try:
            get_figure_format(path)
        except InputError as error:
            raise BadParameter(str(error)) from None
    return path


Plot = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        callback=validate_figure_path,
        help="Plot the adjacency matrix before and after.",
    ),
]


@dataclass(frozen=True)
class GraphArguments:
    """The arguments of every command that reads a graph."""

    graph: Annotated[
        Path,
        Argument(
            metavar="GRAPH",
            help="A table of edges, or a file such as .mtx, .gr, .graph, .sg, .npz or .parquet; it "
            "may be compressed.",
        ),
    ]
    ids: Annotated[
        str, Option(metavar="compact|keep|one_based", help="How a table's ids become vertices.")
    ] = "compact"
    member: Annotated[
        str | None, Option(metavar="NAME", help="The graph's file inside an archive.")
    ] = None
    columns: Annotated[
        str | None,
        Option(metavar="A,B[,W]", help="Source, target and weight: names, or positions from 1."),
    ] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether line 1 names the columns.")
    ] = None
    format: Annotated[
        str | None, Option(metavar="NAME", help="The file's format, if its name misleads.")
    ] = None
    directed: Annotated[
        bool | None,
        Option(
            "--directed/--undirected",
            help="Whether bfs, sssp, bc and pr follow the arcs; else as the file declares.",
        ),
    ] = None
    vertices: Annotated[
        int | None, Option(metavar="N", help="The vertex count, with isolated vertices.")
    ] = None
    bipartite: Annotated[
        bool | None,
        Option(
            "--bipartite/--no-bipartite",
            help="Whether the two endpoint columns name different vertices, as users and items do.",
        ),
    ] = None
    shuffle: Annotated[
        int | None, Option(metavar="SEED", help="Shuffle the graph first. The study's seed is 0.")
    ] = None
    threads: Threads = None
    as_json: JsonFlag = False

    @contextmanager
    def open_graph(self, *outputs: Path | None, orders: Sequence[str] = ()) -> Iterator[UserGraph]:
        """Validate `outputs` and `orders`, then yield the graph, which is read on first use.

        The block runs on `self.threads` threads, with progress reports.
        """
        with report_progress():
            values = {field.name: getattr(self, field.name) for field in fields(ReadOptions)}
            user_graph = UserGraph(self.graph, ReadOptions(**values), self.shuffle)
            input_paths = collect_input_paths(user_graph, map(parse_order, orders))
            validate_output_paths(outputs, input_paths)
            with using_threads(self.threads):
                yield user_graph


def add_graph_arguments(command: Callable[..., None]) -> Callable[..., None]:
    """Add the fields of `GraphArguments` to the signature of `command`, which Typer inspects.

    `command` receives them as one `GraphArguments`, in its first parameter.
    """
    graph, *shared = signature(GraphArguments).parameters.values()
    _, *specific = signature(command).parameters.values()

    @wraps(command)
    def call_command(**values: Any) -> None:
        arguments = GraphArguments(**{p.name: values.pop(p.name) for p in (graph, *shared)})
        command(arguments, **values)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (graph, *specific, *shared)]
    call_command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    call_command.__annotations__ = {p.name: p.annotation for p in parameters}
    return call_command
