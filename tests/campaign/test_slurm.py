"""The commands that the SLURM plugins build from the profile. `slurm.sh` runs a real cluster."""

import re
import shlex
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import pytest
import yaml
from snakemake.cli import parse_set_resources

from reorderlab.resources import get_project_path

jobstep = pytest.importorskip("snakemake_executor_plugin_slurm_jobstep")
submit_string = pytest.importorskip("snakemake_executor_plugin_slurm.submit_string")

PROFILE = yaml.safe_load(get_project_path("profiles/slurm/profile.yaml").read_text())
SUBMIT_PARAMETERS = dict.fromkeys(
    ["run_uuid", "slurm_logfile", "comment_str", "account", "partition", "workdir"], ""
)


def create_job(rule):
    resources = PROFILE["default-resources"] | PROFILE["set-resources"].get(rule, {})
    return SimpleNamespace(threads=4, resources=resources, is_group=lambda: False)


def list_sbatch_options(job):
    class Resources(dict):
        __getattr__ = dict.__getitem__

    job = SimpleNamespace(threads=job.threads, resources=Resources(job.resources))
    return shlex.split(submit_string.get_submit_command(job, SUBMIT_PARAMETERS))


def get_step_command(job):
    """Return the command that runs `PAYLOAD` inside the allocation of `job`."""
    executor = MagicMock(job_array_task=False, format_job_exec=lambda job: "PAYLOAD")
    executor.workflow.executor_settings.pass_command_as_script = False
    with patch.object(jobstep.subprocess, "Popen") as popen:
        jobstep.Executor.run_job(executor, MagicMock(**vars(job)))
    return popen.call_args.args[0]


def test_snakemake_accepts_profile_resources():
    overrides = PROFILE["set-resources"]
    arguments = [
        f"{rule}:{key}={value}" for rule in overrides for key, value in overrides[rule].items()
    ]
    assert parse_set_resources(arguments).keys() == overrides.keys()


@pytest.mark.parametrize("rule", ["measure", "jit_cost"])
def test_timing_job_gets_entire_node(rule):
    assert {"--exclusive", "--ntasks=1"} <= set(list_sbatch_options(create_job(rule)))
    assert get_step_command(create_job(rule)) == "PAYLOAD"


def test_untimed_job_gets_only_its_threads():
    assert "--exclusive" not in list_sbatch_options(create_job("prepare"))
    assert re.match(r"srun .*--cpus-per-task=4 ", get_step_command(create_job("prepare")))


def test_cores_option_does_not_cap_cpu_request(tmp_path):
    options = ["demo", "-n", "-c2", "--snakefile", get_project_path("Snakefile")]
    command = [sys.executable, "-m", "snakemake", *options, "--config", "threads=16"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "cpus_per_task=16" in result.stdout + result.stderr
