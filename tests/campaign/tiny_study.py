"""A study of three small graphs, two of them in its mirror, and ways to run the workflow on it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
from snakemake.iocontainers import Wildcards

from reorderlab.campaign import reporting, stages, timing, worker
from reorderlab.campaign.schedule import create_schedule, list_invalid_inputs
from reorderlab.campaign.state import Campaign
from reorderlab.campaign.workflow import Project
from reorderlab.evidence.store import read_evidence
from reorderlab.models.config import load_config
from reorderlab.resources import get_project_path

GRAPHS = {
    "grid": nx.convert_node_labels_to_integers(nx.grid_2d_graph(35, 35)),
    "caves": nx.connected_caveman_graph(20, 6),
    "absent": nx.cycle_graph(50),
}
PHASES = {"grid": "rule2_holdout", "caves": "derivation", "absent": "rule2_holdout"}
FINAL_STATUSES = {"grid": "measured", "caves": "measured", "absent": "unavailable"}
HEADER = "name,phase,vertices,edges,url,member,snap_url,snap_ids,note"
EVIDENCE = "results/study/evidence.json"
FAST_SETTINGS = {"threads": 1, "budget": 0, "draws": 1, "trials": 1, "max_trials": 1}
SNAKEMAKE = [sys.executable, "-m", "snakemake"]


def format_edge_list(graph, get_id=lambda vertex: vertex):
    return "".join(f"{get_id(u)}\t{get_id(v)}\n" for u, v in graph.edges)


class TinyStudy:
    """`run_snakemake` starts a process. The other methods run in this one, in `directory`."""

    def __init__(self, directory: Path):
        self.directory, self.mirror = directory, directory / "mirror"
        self.mirror.mkdir(parents=True, exist_ok=True)
        for name in ("grid", "caves"):
            (self.mirror / f"{name}.txt").write_text(format_edge_list(GRAPHS[name]))
        self.write_catalogue("nowhere:")
        self.settings = {"catalogue": "graphs.csv", "mirror": "mirror", "offline": "true"}
        self.settings |= FAST_SETTINGS

    def write_catalogue(self, base_url):
        rows = [
            f"{name},{PHASES[name]},{len(graph)},{graph.size()},{base_url}/{name}.tar.gz,"
            f"{name}/{name}.mtx,{base_url}/{name}.txt.gz,keep,"
            for name, graph in GRAPHS.items()
        ]
        (self.directory / "graphs.csv").write_text("\n".join([HEADER, *rows]) + "\n")

    def build_command(self, *arguments, **settings):
        config = [f"{key}={value}" for key, value in (self.settings | settings).items()]
        paths = ["-s", str(get_project_path("Snakefile")), "-d", str(self.directory)]
        return [*SNAKEMAKE, *paths, "-c2", *arguments, "--config", *config]

    def run_snakemake(self, *arguments, status=0, **settings):
        return run_command(self.build_command(*arguments, **settings), status)

    def open_campaign(self, target="study", **settings):
        """Return the campaign as a new process would see it."""
        return Campaign(load_config(self.settings | settings), target)

    def list_scheduled(self, target="study", **settings):
        """Return the names of the graphs that a run would measure."""
        return set(create_schedule(self.open_campaign(target, **settings)).batches)

    def run_stages(self, target="study", **settings):
        """Run the jobs of `target` up to its evidence, and return that."""
        campaign = self.open_campaign(target, **settings)
        batch_files, batches = {}, {}
        for each in campaign.by_engine.values():
            schedule = create_schedule(each)
            batch_files |= {each.graphs[name]: None for name in schedule.skipped}
            for name, batch in schedule.batches.items():
                make_inputs(each.graphs[name])
                batch_files[each.graphs[name]], batches[batch.file] = batch.file, batch
        for file, batch in batches.items():
            timing.measure_batch(batch, file)
        for graph, file in batch_files.items():
            stages.update_records(graph, file)
        for each in self.open_campaign(target, **settings).by_engine.values():
            reporting.write_campaign_evidence(each)
        return read_evidence(campaign.evidence_file)

    def read_records(self):
        files = (self.directory / "results/study/records").glob("[!.]*.json")
        return {file.stem: json.loads(file.read_bytes()) for file in files}

    def read_statuses(self, evidence=EVIDENCE):
        rows = json.loads((self.directory / evidence).read_bytes())["records"]
        return {row["graph"]: row["status"] for row in rows}


def make_inputs(graph):
    """Run the stages before `measure` that `graph` needs."""
    stage_by_output = {
        graph.source_file: stages.download_graph,
        graph.stored_file: stages.prepare_graph,
        graph.features_file: stages.write_features,
    }
    for output in list_invalid_inputs(graph):
        stage_by_output[output](graph)


def find_forced_outputs(settings, campaign="study"):
    """Return the files that the input functions force for `campaign`, without Snakemake."""
    workflow = SimpleNamespace(
        dag=SimpleNamespace(forcefiles=set()),
        execution_settings=SimpleNamespace(),
        dag_settings=SimpleNamespace(forceall=False, forcerun=()),
    )
    project, wildcards = Project(settings, workflow), Wildcards(fromdict={"campaign": campaign})
    project.list_record_inputs(wildcards)
    for output_name in ("tables", "figures"):
        project.get_evidence_input(output_name, wildcards)
    return workflow.dag.forcefiles


def disturb_draws(monkeypatch):
    """Make every draw from now on count as disturbed."""

    def take_disturbed_draw(*arguments):
        draw, arm_keys = worker.take_draw(*arguments)
        draw.observation.condition, draw.observation.disturbance = "disturbed", "a test says so"
        return draw, arm_keys

    monkeypatch.setattr(timing, "take_draw", take_disturbed_draw)


def find_row(evidence, graph):
    return next(row for row in evidence.rows if row.graph == graph)


def count_jobs(output):
    """Return the job count of each rule that Snakemake announced in `output`."""
    table = output.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE)}


def build_environment():
    """Return an environment with the venv off the PATH, and a machine that appears idle."""
    paths = filter(None, [str(Path(__file__).with_name("site")), os.environ.get("PYTHONPATH")])
    return os.environ | {"PATH": os.defpath, "PYTHONPATH": os.pathsep.join(paths)}


def run_command(command, status=0, **options):
    """Run `command`, check its exit `status`, and return its stdout and stderr."""
    result = subprocess.run(
        command,
        env=build_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
        **options,
    )
    assert result.returncode == status, result.stdout
    return result.stdout
