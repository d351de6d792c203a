"""The workflow, run as a user runs it."""

import gzip
import json
import os
import re
import shutil
from pathlib import Path

from campaign.tiny_study import (
    EVIDENCE,
    FAST_SETTINGS,
    FINAL_STATUSES,
    GRAPHS,
    SNAKEMAKE,
    count_jobs,
    format_edge_list,
    run_command,
)
from filelock import FileLock
from loopback import make_response, run_server

from reorderlab.campaign import status_tables
from reorderlab.resources import get_project_path

REPORT_JOBS = {"evidence": 1, "tables": 1, "plots": 1}
ALL_JOBS = {"prepare": 2, "features": 2, "warm_up": 1, "measure": 1, "record": 3} | REPORT_JOBS


def read_rules():
    text = "".join(file.read_text() for file in get_project_path("workflow/rules").glob("*.smk"))
    return dict(re.findall(r"^rule (\w+):\n((?: .*\n)+)", text, re.MULTILINE))


def test_offline_run_measures_local_graphs_and_reports_the_others(first_run):
    study, output = first_run
    assert study.read_statuses() == FINAL_STATUSES
    assert count_jobs(output) == ALL_JOBS | {"study": 1}
    assert "unavailable: absent" in output
    assert "results/study/figures/report.html" in output
    assert str(study.directory) not in (study.directory / EVIDENCE).read_text()
    files = study.directory.glob("results/study/**/[!.]*")
    assert [file for file in files if file.suffix != ".log" and not file.stat().st_size] == []
    assert not list(study.directory.glob("results/study/draws/*"))


def test_second_run_schedules_no_stage(first_run):
    assert count_jobs(first_run[0].run_snakemake("study", "-n", timeout=99)) == {"study": 1}


def test_rule_graph_of_finished_campaign_shows_every_stage(first_run):
    output = first_run[0].run_snakemake("study", "--rulegraph")
    assert set(re.findall(r'label = "(\w+)"', output)) == {*ALL_JOBS, "study"}


def test_measure_job_runs_alone(first_run):
    running = {}
    events = re.findall(
        r"rule (\w+):\n(?: .*\n)*? +jobid: (\d+)|Finished jobid: (\d+)", first_run[1]
    )
    for rule, started, ended in events:
        if ended:
            del running[ended]
        else:
            running[started] = rule
            assert len(running) == 1 or "measure" not in running.values()
    assert "measure" in [rule for rule, _, _ in events]


def test_every_rule_claims_the_machine_resource():
    assert [name for name, text in read_rules().items() if "machine=" not in text] == []


def test_cluster_receives_only_heavy_rules():
    submitted = {name for name, text in read_rules().items() if "localrule: True" not in text}
    assert submitted == {"prepare", "features", "warm_up", "measure", "jit_cost"}


def test_make_run_is_quiet_and_needs_no_cache_sizes(study, monkeypatch):
    monkeypatch.setenv("REORDERLAB_TEST_SYSFS", str(study.mirror))
    quiet = re.search(r"--quiet [\w ]+\w", get_project_path("Makefile").read_text())[0].split()
    output = study.run_snakemake(*quiet, generated=Path(__file__).with_name("tiny.yaml"))
    evidence = json.loads(Path("results/demo/evidence.json").read_bytes())
    assert [row["status"] for row in evidence["records"]] == ["measured"] * 2
    assert evidence["setup"]["llc_bytes"] is None
    assert output.strip().endswith("Evidence: results/demo/evidence.json")
    assert not re.search("jobid|Select jobs|Touching", output)


def test_fetch_removes_need_for_network_and_decide_measures_nothing(study):
    study.settings |= {"mirror": "null", "offline": "false"}
    with run_server() as server:
        study.write_catalogue(server.url(""))
        for name, graph in GRAPHS.items():
            body = gzip.compress(format_edge_list(graph).encode())
            server.url(f"/{name}.txt.gz", make_response(body))
        output = study.run_snakemake("fetch")
        assert count_jobs(output) == {"download": 3, "fetch": 1}
        assert "3 of 3 graphs are available locally" in output
        server.requests.clear()

        output = study.run_snakemake("decide")
        assert count_jobs(output) == {"prepare": 3, "features": 3, "decide": 1}
        assert re.search(r"grid +1,?225 +2,?380 .* candidate", output)
        assert re.search(r"caves +120 +300 .* rabbit", output)
        assert study.read_records() == {}
        study.run_stages()
        assert set(study.read_statuses().values()) == {"measured"}
        assert not server.requests


def test_forceall_measures_every_graph_again(finished):
    output = finished.run_snakemake("study", "-n", "--forceall")
    assert count_jobs(output) == ALL_JOBS | {"record": 2, "study": 1}
    assert "-repeat.json" in output


def test_deleting_intermediate_files_schedules_no_stage(finished):
    for name in ("graphs", "features", "logs"):
        shutil.rmtree(f"results/study/{name}")
    (finished.mirror / "caves.txt").unlink()
    assert count_jobs(finished.run_snakemake("study", "-n")) == {"study": 1}
    for path in (".snakemake", "results/study/batches"):
        shutil.rmtree(path)
    assert count_jobs(finished.run_snakemake("study", "-n")) == {"study": 1}


def test_failed_graph_ends_run_with_one_explanation(finished, skip_figures):
    before = finished.read_records()
    (finished.mirror / "absent.txt").write_text("0 1\n1 2\n")
    Path("results/study/records/caves.json").unlink()  # It is not a holdout.
    output = finished.run_snakemake("holdouts", status=1)
    assert finished.read_statuses() == {"grid": "measured", "caves": "not_run", "absent": "failed"}
    assert finished.read_records()["grid"] == before["grid"]
    assert output.count("has 2 edges, but absent has 50") == 1
    assert "failed: absent" in "".join(output.splitlines()[-10:])
    assert not re.search("Error|Traceback|-m reorderlab", output)
    assert finished.list_scheduled("holdouts") == {"absent"}


def test_named_graph_is_compared_with_committed_row(finished, skip_figures):
    Path("evidence").mkdir()
    shutil.copy(EVIDENCE, "evidence")
    before = finished.read_records()
    output = finished.run_snakemake("study", "--quiet", "all", graphs="grid")
    comparison = output.partition("Against the committed evidence")[2]
    assert "grid" in comparison and "caves" not in comparison
    assert "Report:" not in comparison
    assert finished.read_records()["grid"] != before["grid"]
    assert count_jobs(finished.run_snakemake("study", "-n")) == {"study": 1}


def test_more_threads_than_cores_is_rejected_before_any_job(study):
    one_core = {min(os.sched_getaffinity(0))}
    command = study.build_command("study", threads=2)
    output = run_command(command, 1, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert "threads is 2, but only 1" in output.strip().splitlines()[-1]
    assert not Path("results/study").exists()


def test_plan_status_and_usage_work_while_results_are_locked(finished):
    plan = status_tables.build_plan_table(finished.open_campaign(trials=2)).rows
    assert [row[:3] for row in (plan[0], plan[2])] == [
        ["grid", "stored graph", "run"],
        ["absent", None, "skip: unavailable"],
    ]
    with FileLock("results/.lock"):
        output = finished.run_snakemake("plan", "status", "usage")
    assert re.search(r"grid +record +keep", output)
    assert re.search(r"grid +rule2_holdout +measured", output)
    assert re.search(r"caves +measure +120 +600 ", output)


def test_second_run_is_rejected_while_results_are_locked(study):
    with FileLock("results/.lock"):
        assert "another run" in study.run_snakemake("study", status=1)
    assert study.read_records() == {}


def test_invalid_setting_prints_no_traceback(study):
    lines = study.run_snakemake("plan", status=1, kernels="bsf").strip().splitlines()
    assert "'bsf'" in lines[-1]
    assert len(lines) <= 3


def test_module_import_measures_own_graphs_and_arms(study, skip_figures):
    Path("a.lo").write_text("".join(f"{v}\n" for v in reversed(range(120))))
    config = FAST_SETTINGS | {
        "results": "results/lab",
        "kernels": "bfs",
        "own_graphs": {"a": "mirror/caves.txt", "lost": "lost.txt"},
        "extra_arms": {"rcm": "rcm", "stored": "13:{graph}.lo"},
    }
    snakefile = str(get_project_path("Snakefile"))
    Path("Snakefile").write_text(
        f"module lab:\n    snakefile: {snakefile!r}\n    config: {config!r}\n"
        "use rule * from lab as lab_*\n"
        "rule mine:\n    input: 'results/lab/own/evidence.json'\n    output: 'copy.json'\n"
        "    shell: 'cp {input} {output}'\n"
    )
    output = run_command([*SNAKEMAKE, "-c2", "--keep-going", "mine", "lab_own"], status=1)
    assert "lost.txt: no such file" in output
    row = json.loads(Path("copy.json").read_bytes())["records"][0]
    assert row["status"] == "measured", row["raw"]
    assert {"rcm", "stored", "rabbit"} <= row["raw"]["arms"].keys()
    assert "Nothing to be done" in run_command([*SNAKEMAKE, "-n", "mine"])


def test_snakemake_report_works_while_a_graph_is_scheduled(finished):
    finished.run_snakemake("study", "--report", "report.html", graphs="grid")
    assert "evidence.json" in Path("report.html").read_text()
