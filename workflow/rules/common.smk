# What the rules share. Each calls one command and claims the resource `machine`. A job that times
# anything claims all MACHINE units, so that it runs alone; any other claims 1.
import json
import shlex
import sys
from functools import partial
from pathlib import Path

from reorderlab.campaign.catalogue import CAMPAIGNS
from reorderlab.campaign.keys import hash_modules
from reorderlab.campaign.schedule import BATCH_PATTERN
from reorderlab.campaign.state import format_output_name
from reorderlab.campaign.workflow import Project
from reorderlab.resources import get_project_path

project = Project(config, workflow)

RESULTS = str(Path(project.config.results))
# The engines share a campaign's inputs, in `study/` for example, and each has its own outputs, in
# `study/` or `study-graphbrew/`. The wildcard `campaign` is the name of that directory.
INPUTS = OUTPUTS = str(Path(RESULTS, "{campaign}"))
INPUT_NAMES = "|".join(CAMPAIGNS)
OUTPUT_NAMES = "|".join(
    format_output_name(name, engine) for name in CAMPAIGNS for engine in project.config.engines
)

TARGETS = {
    "demo": "Measure small generated graphs, with no network.",
    "study": "Measure the study's 30 graphs.",
    "holdouts": "Measure the study's final 12, which give its headline.",
    "fresh": "Measure 13 real graphs that the study never saw.",
    "standins": "Measure generated graphs that resemble the holdouts.",
    "own": "Measure the graphs under own_graphs.",
    "advice": "Compare the adviser and sweep with the frozen rule and with not reordering.",
    "training": "Measure the graphs that the adviser is fitted to.",
    "fetch": "Download the graphs that are not available locally, and do no more.",
    "decide": "List the features and the rule's decision for each local graph. Times nothing.",
}

# Jobs use the Python that runs Snakemake, on the PATH or not, so `--use-conda` is never needed.
ENVIRONMENT = str(get_project_path("environment.yml"))
REORDERLAB = shlex.join([sys.executable, "-m", "reorderlab"])

MACHINE = 1000
workflow.register_resource("machine", MACHINE)
if "mem_mb" not in workflow.global_resources:
    workflow.register_resource("mem_mb", project.memory_mb)


wildcard_constraints:
    campaign=OUTPUT_NAMES,
    graph=r"[\w.+-]+",
    setup="[0-9a-f]+",
    batch=BATCH_PATTERN,


def build_command(wildcards, output):
    """Return the `reorderlab campaign` command with this run's config.

    Snakemake does not track a parameter that takes `output`, so a new `mirror` or `timeout` reruns
    nothing. The settings that affect a result are in its key.
    """
    return f"{REORDERLAB} campaign --config {shlex.quote(json.dumps(config, default=str))}"


def describe_last_rule(description):
    """Set the docstring of the last rule, since a rule in a loop cannot have its own."""
    list(workflow.rules)[-1].docstring = description
