"""Runs that are killed or find the disk full, and files that are damaged."""

import contextlib
import errno
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from campaign.tiny_study import (
    EVIDENCE,
    FINAL_STATUSES,
    build_environment,
    count_jobs,
    find_forced_outputs,
)

KILL_COUNT = int(os.environ.get("REORDERLAB_TEST_KILLS", "2"))
RESULTS = Path("results/study")
CORRUPTIONS = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "tail zeroed": lambda content: content[:-5000].ljust(len(content), b"\0"),
    "head zeroed": lambda content: content[:30] + bytes(60) + content[90:],
}
RECORD_CORRUPTIONS = CORRUPTIONS | {
    "key renamed": lambda content: content.replace(b'"provenance"', b'"provenancd"'),
    "nested key renamed": lambda content: content.replace(b'"graph_hash"', b'"graph_hasg"'),
}


def start_workflow(study, **settings):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = study.build_command(EVIDENCE, **settings)
    return psutil.Popen(command, env=build_environment(), **quiet)


def wait_until(condition, workflow):
    while workflow.poll() is None and not condition():
        time.sleep(0.02)


def count_logs(since_ns):
    count = 0
    for log in RESULTS.rglob("*.log"):
        with contextlib.suppress(FileNotFoundError):
            count += log.stat().st_mtime_ns > since_ns
    return count


def test_same_command_resumes_after_kill_at_any_point(study, first_run):
    rng, seed = random.Random(0), 0
    for _ in range(KILL_COUNT):
        before, start = study.read_records(), time.time_ns()
        workflow = start_workflow(study, seed=seed)
        # Kill some time after one of the next jobs starts, however fast the machine is.
        count = rng.randint(2, 7)
        wait_until(lambda count=count, start=start: count_logs(start) >= count, workflow)
        time.sleep(rng.uniform(0, 1))
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in [workflow, *workflow.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        assert workflow.wait() in (0, -signal.SIGKILL)
        for file in RESULTS.rglob("[!.]*.json"):
            assert json.loads(file.read_bytes())
        statuses = {name: record["status"] for name, record in study.read_records().items()}
        assert statuses.items() <= FINAL_STATUSES.items()
        assert before.keys() <= statuses.keys()
        seed += workflow.returncode == 0  # Start over, so that the next kill interrupts a job.

    def collect_draws():
        cases = (graph.cases[0] for graph in study.open_campaign(seed=seed).graphs.values())
        records = (case.get_current_record() or case.read_checkpoint() for case in cases)
        return {record.graph: record.arms for record in records if record}

    before = collect_draws()
    study.run_snakemake(EVIDENCE, seed=seed)
    assert study.read_statuses() == FINAL_STATUSES
    assert before.items() <= collect_draws().items()
    assert not list((RESULTS / "graphs").glob(".partial-*"))


def test_run_resumes_with_all_inputs_ready_and_no_record(finished):
    Path(EVIDENCE).unlink()
    (RESULTS / "records/grid.json").unlink()
    expected = {"warm_up": 1, "measure": 1, "record": 1, "evidence": 1}
    assert count_jobs(finished.run_snakemake(EVIDENCE, "-n")) == expected


def test_job_exits_when_workflow_is_killed(finished):
    workflow = start_workflow(finished, graphs="caves", draws=10**6)
    wait_until(lambda: any(RESULTS.glob("draws/caves*")), workflow)
    jobs = workflow.children(recursive=True)
    workflow.kill()
    workflow.wait()

    def list_running_jobs():
        running = [job for job in jobs if job.is_running()]
        with contextlib.suppress(psutil.NoSuchProcess):
            return [job for job in running if job.status() != psutil.STATUS_ZOMBIE]
        return list_running_jobs()

    deadline = time.monotonic() + 60
    while list_running_jobs() and time.monotonic() < deadline:
        time.sleep(0.1)
    orphans = list_running_jobs()
    for job in orphans:
        job.kill()
    assert jobs
    assert not orphans


def test_full_disk_keeps_records_and_next_run_recovers(finished, monkeypatch):
    def fail_large_writes(descriptor):
        if os.fstat(descriptor).st_size > 10_000 and os.getpid() != test_pid:
            raise OSError(errno.ENOSPC, "No space left on device")

    before, test_pid = finished.read_records()["grid"], os.getpid()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_large_writes)
        assert "No space" in finished.run_stages(graphs="grid", seed=1).rows[0].detail
    assert finished.read_records()["grid"] == before
    assert not list((RESULTS / "graphs").glob(".partial-*"))
    assert finished.run_stages(graphs="grid", seed=1).rows[0].status == "measured"


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_damaged_stored_graph_is_rebuilt(finished, corruption):
    stored = RESULTS / "graphs/grid.csr"
    expected = stored.read_bytes()
    stored.write_bytes(CORRUPTIONS[corruption](expected))
    assert str(stored) in find_forced_outputs(finished.settings | {"graphs": "grid"})
    finished.run_stages(graphs="grid")
    assert stored.read_bytes() == expected
    assert finished.read_records()["grid"]["status"] == "measured"
    assert not finished.open_campaign().graphs["grid"].records.failure


@pytest.mark.parametrize("corruption", RECORD_CORRUPTIONS)
def test_damaged_record_is_measured_again(finished, corruption):
    record = RESULTS / "records/caves.json"
    record.write_bytes(RECORD_CORRUPTIONS[corruption](record.read_bytes()))
    assert finished.list_scheduled() == {"caves"}


@pytest.mark.parametrize("pattern", ["evidence.json", "tables/*.md", "figures/report.html"])
def test_damaged_derived_file_forces_only_its_rule(finished, pattern):
    assert find_forced_outputs(finished.settings) == set()
    path = next(RESULTS.glob(pattern))
    path.write_bytes(CORRUPTIONS["truncated"](path.read_bytes()))
    assert find_forced_outputs(finished.settings) == {str(RESULTS / pattern.partition("/")[0])}


def test_plain_rerun_repairs_damaged_files_without_measuring(finished):
    before = finished.read_records()["grid"]
    files = [Path(EVIDENCE), *RESULTS.glob("tables/*.md")]
    expected = [file.read_bytes() for file in files]
    others = ("machine.json", "hashes/*", "batches/*/*", "features/*")
    for file in [*files, *(file for pattern in others for file in RESULTS.glob(pattern))]:
        file.write_bytes(file.read_bytes()[:20])
    finished.run_snakemake(str(RESULTS / "tables"))
    assert [file.read_bytes() for file in files] == expected
    assert finished.read_records()["grid"] == before
