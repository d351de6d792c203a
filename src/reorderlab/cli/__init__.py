"""The `reorderlab` command. Each subcommand imports what it needs only when it runs."""

import sys
from typing import Annotated, NoReturn
lazy from importlib.metadata import version

import typer

from reorderlab.cli import campaign, graphs
from reorderlab.cli.compare import compare
from reorderlab.cli.jit import app as jit_app
from reorderlab.cli.merge import merge
from reorderlab.errors import ReorderlabError

app = typer.Typer(
    help="Reorder graphs, time kernels on them, and reproduce GraphBrew's low-reuse study.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (graphs.info, graphs.advise, graphs.reorder, graphs.run, compare, graphs.convert):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    campaign.reproduce
)
app.command()(campaign.diff)
app.command()(merge)
app.add_typer(jit_app, name="jit")
app.add_typer(campaign.app, name="campaign")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print("reorderlab", version("reorderlab"))
        raise typer.Exit()


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run the command line `arguments`. An expected error prints one line, without a traceback."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        sys.exit(app(arguments or ["--help"], prog_name="reorderlab", standalone_mode=False) or 0)
    except typer.TyperException as error:
        # A group that was given no command raises its help text.
        if error.format_message().startswith("Usage:"):
            print(error.format_message(), file=sys.stderr)
            sys.exit(error.exit_code)
        _exit_with_error(error.format_message(), error.exit_code)
    except ReorderlabError as error:
        _exit_with_error(str(error))
    except OSError as error:
        _exit_with_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError as error:
        _exit_with_error(f"out of memory. {error}")


def _exit_with_error(message: str, exit_code: int = 1) -> NoReturn:
    print("reorderlab: error:", *message.splitlines(), file=sys.stderr)
    sys.exit(exit_code)
