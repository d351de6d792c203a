"""`reorderlab jit`: maintenance of the kernel cache."""

import json
from pathlib import Path
from typing import Annotated

import typer

from reorderlab.cli.display import format_duration, print_result
from reorderlab.cli.options import JsonFlag
from reorderlab.errors import InputError
from reorderlab.progress import report_progress
lazy from reorderlab.figures.cache_latency import plot_cache_latency
lazy from reorderlab.figures.style import get_figure_format, save_figure
lazy from reorderlab.files import replace_atomically
lazy from reorderlab.measure.cache_latency import measure_costs
lazy from reorderlab.measure.settings import Settings
lazy from reorderlab.measure.warmup import warm_up
lazy from reorderlab.runtime import cache_maintenance
lazy from reorderlab.runtime.cache_maintenance import list_entries
lazy from reorderlab.runtime.kernel_cache import counters, require_compiled_code
lazy from reorderlab.runtime.store import get_entries_directory

app = typer.Typer(help="Fill, list, clear or harvest the kernel cache.", no_args_is_help=True)


@app.command("warm")
def warm_cache(as_json: JsonFlag = False) -> None:
    """Compile every kernel that a campaign needs."""
    before = counters()
    with report_progress(), require_compiled_code():
        warm_up(Settings(threads=2), threads=2)
    request_counts = {level: count - before[level] for level, count in counters().items()}
    fields = {
        "cache": str(get_entries_directory()),
        "compiled": request_counts["compiled"],
        "loaded": request_counts["disk"] + request_counts["bundle"],
    }
    print_result(as_json, fields, [[name, str(value)] for name, value in fields.items()])


@app.command("list")
def list_cache(as_json: JsonFlag = False) -> None:
    """List the cache's entries."""
    entries = list_entries()
    rows = [
        [
            entry["name"][:-24],
            entry["state"],
            f"{entry['bytes'] / 1024:.0f} KiB",
            " ".join(description.partition(" #")[0] for description in entry["arguments"].values()),
        ]
        for entry in entries
    ]
    total = [f"{len(entries)} entries in {get_entries_directory()}"]
    print_result(
        as_json, {"cache": str(get_entries_directory()), "entries": entries}, [*rows, total]
    )


@app.command("clear")
def clear_cache(as_json: JsonFlag = False) -> None:
    """Remove the JIT's files from the cache, and no others."""
    removed = cache_maintenance.clear_cache()
    print_result(as_json, {"removed": removed}, [[f"removed {removed} entries"]])


@app.command("harvest")
def export_bundle(
    bundle: Annotated[Path, typer.Argument(metavar="DIR")], as_json: JsonFlag = False
) -> None:
    """Copy the cache's entries into a bundle, for REORDERLAB_BUNDLE."""
    copied, directory = cache_maintenance.export_bundle(bundle), str(bundle.resolve())
    message = f"copied {copied} entries; to use them, set REORDERLAB_BUNDLE to {directory}"
    print_result(as_json, {"bundle": directory, "harvested": copied}, [[message]])


@app.command("cost")
def measure_latency(
    output: Annotated[Path, typer.Argument(metavar="OUT.json")],
    rounds: Annotated[int, typer.Option(min=1, metavar="N", help="Timings of each cost.")] = 5,
    as_json: JsonFlag = False,
) -> None:
    """Time each level of the cache, and generic against specialised kernels."""
    with replace_atomically(output) as temporary_path:
        costs = measure_costs(rounds)
        temporary_path.write_text(json.dumps(costs, indent=1) + "\n")
    rows = [
        [level, format_duration(summary["median"])]
        for level, summary in costs["seconds_per_call"].items()
    ]
    print_result(as_json, costs, rows)


@app.command("plot")
def plot_latency(
    costs: Annotated[Path, typer.Argument(metavar="COSTS.json")],
    figures: Annotated[list[Path], typer.Argument(metavar="FIGURE...")],
    as_json: JsonFlag = False,
) -> None:
    """Plot the output of `cost`."""
    for figure in figures:
        get_figure_format(figure)
    try:
        plot = plot_cache_latency(json.loads(costs.read_text()))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{costs}: not an output of `reorderlab jit cost`: {error!r}") from error
    for figure in figures:
        save_figure(plot, figure)
    names = list(map(str, figures))
    print_result(as_json, {"figures": names}, [["wrote", name] for name in names])
