"""`reproduce`, `diff`, and the `reorderlab campaign` commands that the workflow's rules call."""

import json
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from reorderlab.cli.options import JsonFlag
from reorderlab.resources import get_project_path
lazy from reorderlab.campaign import reporting, snapshots, stages, status_tables, timing
lazy from reorderlab.campaign.catalogue import get_default_target
lazy from reorderlab.campaign.json_files import write_json
lazy from reorderlab.campaign.schedule import Batch
lazy from reorderlab.campaign.state import Campaign
lazy from reorderlab.evidence.diff import build_diff_table, diff_evidence
lazy from reorderlab.evidence.render import Table, render_text
lazy from reorderlab.evidence.store import read_evidence
lazy from reorderlab.evidence.tables import write_table
lazy from reorderlab.evidence.tables.study import build_audit_table
lazy from reorderlab.measure.warmup import warm_up
lazy from reorderlab.models.config import generate_config_schema, load_config
lazy from reorderlab.models.serialization import to_json_value

app = typer.Typer(help="The stages of the workflow. Its rules call these.", no_args_is_help=True)


def reproduce(context: typer.Context) -> None:
    """Run the workflow in the current directory. All arguments go to Snakemake.

    With no target it runs the demo. Try `reorderlab reproduce plan` before `study`.
    """
    snakemake = ["-m", "snakemake", "--snakefile", str(get_project_path("Snakefile"))]
    os.execv(sys.executable, [sys.executable, *snakemake, *context.args])


def diff(
    left: Annotated[Path, typer.Argument(metavar="A.json")],
    right: Annotated[Path, typer.Argument(metavar="B.json")],
    as_json: JsonFlag = False,
) -> None:
    """Say, graph by graph, whether two runs agree, differ, or ran under other conditions."""
    differences = diff_evidence(read_evidence(left).rows, read_evidence(right).rows)
    if as_json:
        print(json.dumps(to_json_value(differences), indent=2))
    else:
        _print_table(build_diff_table(differences))


@app.callback()
def load_settings(
    context: typer.Context,
    config: Annotated[str, typer.Option(help="The settings to override, as JSON.")] = "{}",
) -> None:
    """Load the config into `context`, and prefix log messages with the command's name."""
    context.obj = load_config(json.loads(config))
    logging.basicConfig(format=f"{context.invoked_subcommand}: %(message)s")
    logging.getLogger("reorderlab.campaign").setLevel(logging.INFO)


def _open_campaign(context: typer.Context, target: str | None = None) -> Campaign:
    return Campaign(context.obj, target or get_default_target(context.obj))


def _open_campaigns(context: typer.Context, target: str | None = None) -> list[Campaign]:
    """Return the campaign on each engine of the config."""
    return list(_open_campaign(context, target).by_engine.values())


def _print_table(table: Table) -> None:
    parts = table.title, render_text(table) if table.rows else "Nothing yet.", table.caption
    print("", *filter(None, parts), sep="\n")


@app.command("download")
def download_graph(context: typer.Context, campaign: str, graph: str) -> None:
    """Download a graph."""
    stages.download_graph(_open_campaign(context, campaign).graphs[graph])


@app.command("prepare")
def prepare_graph(context: typer.Context, campaign: str, graph: str) -> None:
    """Read, validate, shuffle and store a graph."""
    stages.prepare_graph(_open_campaign(context, campaign).graphs[graph])


@app.command("features")
def write_features(context: typer.Context, campaign: str, graph: str) -> None:
    """Write a stored graph's features and the frozen rule's decision."""
    stages.write_features(_open_campaign(context, campaign).graphs[graph])


@app.command("warm")
def compile_code(context: typer.Context, campaign: str, output: Path) -> None:
    """Compile all that a campaign runs, and write its setups to OUTPUT."""
    state = _open_campaign(context, campaign)
    print("warm: loading the kernels and orderings, or compiling them the first time", flush=True)
    warm_up(state.design.sweep[0], threads=2)
    write_json(list(state.setups.values()), output)


@app.command("measure")
def measure_batch(context: typer.Context, campaign: str, output: Path) -> None:
    """Measure the batch of graphs that the name of OUTPUT encodes."""
    timing.measure_batch(Batch.from_name(_open_campaign(context, campaign), output.stem), output)


@app.command("record")
def update_records(
    context: typer.Context,
    campaign: str,
    graph: str,
    batch: Annotated[Path | None, typer.Argument()] = None,
) -> None:
    """Save a graph's records from BATCH, or the reason why the graph is skipped."""
    stages.update_records(_open_campaign(context, campaign).graphs[graph], batch)


@app.command("evidence")
def write_evidence(context: typer.Context, campaign: str) -> None:
    """Build a campaign's evidence from its records."""
    reporting.write_campaign_evidence(_open_campaign(context, campaign))


@app.command("tables")
def write_tables(context: typer.Context, campaign: str) -> None:
    """Write a campaign's tables."""
    reporting.write_campaign_tables(_open_campaign(context, campaign))


@app.command("plots")
def write_figures(context: typer.Context, campaign: str) -> None:
    """Write a campaign's figures and report."""
    reporting.write_campaign_figures(_open_campaign(context, campaign))


@app.command("conclude")
def conclude_run(
    context: typer.Context,
    target: str,
    attempted: Annotated[list[str] | None, typer.Argument()] = None,
    defer_failure: Annotated[bool, typer.Option(help="Write a marker file and exit 0.")] = False,
) -> None:
    """Print the results of TARGET and the failures of the ATTEMPTED graphs, each ENGINE/GRAPH."""
    has_records = target not in ("fetch", "decide")
    campaigns = _open_campaigns(context, target) if has_records else [_open_campaign(context)]
    has_failed = False
    for campaign in campaigns:
        _print_results(campaign, target)
        prefix = f"{campaign.engine}/"
        graphs = [g for name, g in campaign.graphs.items() if prefix + name in (attempted or ())]
        if failures := reporting.collect_failures(graphs, target):
            print(f"\n{reporting.format_failures(campaign, failures, target)}")
        has_failed |= not all(reporting.is_expected_failure(*f, target) for f in failures.items())
    if has_failed and not defer_failure:
        raise typer.Exit(1)
    if has_failed:
        reporting.get_failure_marker_path(context.obj).touch()


def _print_results(campaign: Campaign, target: str) -> None:
    if target == "fetch":
        available = [graph.is_available_locally() for graph in campaign.select_graphs()]
        print(f"\n{sum(available)} of {len(available)} graphs are available locally.")
    elif target == "decide":
        table = status_tables.build_decision_table(campaign)
        write_table(table, campaign.directory, "decisions")
        _print_table(table)
    else:
        evidence = read_evidence(campaign.evidence_file)
        print(f"\n{reporting.format_campaign_summary(campaign, evidence)}")
        if comparison := snapshots.compare_with_snapshot(campaign, evidence):
            _print_table(comparison)


@app.command("plan")
def print_plan(context: typer.Context) -> None:
    """List what each graph has, and the download, memory and time that it needs."""
    for campaign in _open_campaigns(context):
        _print_table(status_tables.build_plan_table(campaign))


@app.command("status")
def print_status(context: typer.Context) -> None:
    """List each graph's state."""
    for campaign in _open_campaigns(context):
        _print_table(status_tables.build_status_table(campaign))


@app.command("usage")
def print_usage(context: typer.Context) -> None:
    """Compare the planned memory and time with the measured."""
    for campaign in _open_campaigns(context):
        _print_table(status_tables.build_usage_table(campaign))


@app.command("figures")
def render_snapshots() -> None:
    """Rebuild the figures and tables from the committed evidence."""
    for report in snapshots.render_snapshots():
        print(f"Wrote {report.parent}/; start with {report}")
    _print_omitted_snapshots()


@app.command("publish")
def publish_campaign(
    context: typer.Context, campaign: Annotated[str, typer.Argument()] = ""
) -> None:
    """Copy a campaign's results into evidence/ and figures/."""
    for path in snapshots.publish_campaign(context.obj, campaign):
        print(f"Published {path}, with its tables and figures")


@app.command("verify")
def verify_files(context: typer.Context) -> None:
    """Recompute every value in the evidence from its raw trials."""
    for file in snapshots.verify_evidence_files(context.obj):
        print(f"Verified {file}")
    _print_omitted_snapshots()


def _print_omitted_snapshots() -> None:
    if names := snapshots.list_omitted_snapshots():
        print(
            f"The installed package omits the evidence of {', '.join(names)}."
            " To include it, run this target in a clone of the repository."
        )


@app.command("audit")
def print_audit(context: typer.Context) -> None:
    """Recompute the study's claims from its published rows."""
    _print_table(build_audit_table(snapshots.build_unmeasured_evidence(context.obj)))


@app.command("schema")
def print_schema() -> None:
    """Print the JSON Schema of the config."""
    print(generate_config_schema(), end="")
