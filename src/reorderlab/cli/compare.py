"""`reorderlab compare`: what each order costs and saves on one graph."""

import json
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

import reorderlab
from reorderlab.cli import options as opt
lazy from reorderlab.api.comparison import DEFAULT_ORDERS


@opt.add_graph_arguments
def compare(
    arguments: opt.GraphArguments,
    orders: Annotated[
        str, Option(metavar="A,B", help="As `reorder --order` takes them; else five usual ones.")
    ] = "",
    kernel: opt.Kernel = "pr",
    cost: Annotated[
        list[str] | None,
        Option(metavar="ORDER=SECONDS", help="What a stored mapping took to make."),
    ] = None,
    budget: Annotated[float, Option(metavar="SECONDS", help="When to stop, precise or not.")] = 15,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", callback=opt.validate_figure_path, help="Plot time against reuse."),
    ] = None,
) -> None:
    """Measure which order is best for any number of kernel runs, if reordering pays at all."""
    names = [name.strip() for name in orders.split(",") if name.strip()] or DEFAULT_ORDERS
    try:
        costs = {name: float(time) for name, _, time in (c.rpartition("=") for c in cost or ())}
    except ValueError:
        raise BadParameter("--cost takes ORDER=SECONDS, as in 13:metis.lo=1.2") from None
    with arguments.open_graph(plot, orders=names) as user_graph:
        result = reorderlab.compare(user_graph, names, kernel, costs=costs, budget=budget)
        if plot:
            result.plot(plot)
    fields = {name: getattr(result, name) for name in ("answer", "best_from", "condition", "draws")}
    # JSON has no infinity, so an infinite break-even is null.
    table = json.loads(result.table.to_json(orient="index", double_precision=15))
    print(json.dumps(fields | {"table": table}, indent=2) if arguments.as_json else result)
