"""Both engines in one run, on a mock of GraphBrew's programs."""

import sys
from pathlib import Path

import pytest
from campaign.tiny_study import count_jobs, find_row

from reorderlab.campaign import snapshots
from reorderlab.errors import InputError
from reorderlab.evidence.store import read_evidence
from reorderlab.measure.graphbrew import PROGRAMS

GRAPHBREW_EVIDENCE = "results/study-graphbrew/evidence.json"
MOCK_PROGRAM = f"""#!{sys.executable} -IS
import sys
options = dict(zip(sys.argv, sys.argv[1:]))
if "-q" in options:
    print(*range(120), sep="\\n", file=open(options["-q"], "w"))
for label in "Reorder Core", "Reorder Validation", "Reorder Apply", "Adaptive Feature":
    print(label, "Time: 1")
print("Trial Time: 0.25\\n" * int(options.get("-n", 0)) + "Verification: PASS")
"""


@pytest.fixture
def both(study):
    for name in PROGRAMS:
        Path(name).write_text(MOCK_PROGRAM)
        Path(name).chmod(0o755)
    (study.mirror / "grid.txt").unlink()
    study.settings |= {"engine": "graphbrew,reorderlab", "graphbrew": "."}
    return study


def list_arms(study, **settings):
    campaigns = study.open_campaign(**settings).by_engine
    return {engine: list(each.design.sweep[0].arms) for engine, each in campaigns.items()}


def test_each_engine_runs_the_arms_that_it_has(both):
    shared = ["original", "rabbit_boost", "candidate"]
    assert list_arms(both) == {"reorderlab": [*shared, "rabbit", "sweep"], "graphbrew": shared}
    assert list_arms(both, engine="graphbrew") == {"graphbrew": shared}
    assert list_arms(both, extra_arms={"sweep": "sweep"}) == list_arms(both)
    expected = {"reorderlab": ["original", "sweep"], "graphbrew": ["original", "10"]}
    assert list_arms(both, arms="sweep,10") == expected
    with pytest.raises(InputError, match="GraphBrew has no order 'sweep'"):
        list_arms(both, engine="graphbrew", arms="sweep")


def test_engines_draw_in_turn_and_are_published_together(both, monkeypatch):
    both.settings |= {"draws": 2, "arms": "rabbit", "kernels": "cc"}
    evidence = [both.run_stages(), read_evidence(GRAPHBREW_EVIDENCE)]
    records = [find_row(each, "caves").record for each in evidence]
    draws = sorted((d.started_at, r.settings.engine) for r in records for d in r.observations)
    assert [engine for _, engine in draws] == ["reorderlab", "graphbrew"] * 2
    for engine in ("reorderlab", "graphbrew"):
        assert both.list_scheduled(engine=engine) == set()

    monkeypatch.setattr(snapshots, "write_figures_and_report", lambda *_: None)
    paths = snapshots.publish_campaign(both.open_campaign().config)
    assert paths == [Path("evidence/evidence.json"), Path("evidence/graphbrew/evidence.json")]
    assert [find_row(read_evidence(path), "caves").record for path in paths] == records


def test_one_timing_job_serves_both_engines(both):
    jobs = count_jobs(both.run_snakemake("study", "-n"))
    shared = dict.fromkeys(("prepare", "features", "warm_up", "measure", "study"), 1)
    assert jobs == shared | {"record": 6, "evidence": 2, "tables": 2, "plots": 2}


def test_failure_of_one_engine_keeps_record_of_the_other(both):
    Path("cc").write_text("#!/bin/sh\nexit 3\n")
    both.settings |= {"arms": "rabbit", "kernels": "cc"}
    expected = find_row(both.run_stages(), "caves").record
    assert expected.status == "measured"
    assert "exited with 3" in find_row(read_evidence(GRAPHBREW_EVIDENCE), "caves").detail
    Path("cc").write_text(MOCK_PROGRAM)
    assert find_row(both.run_stages(), "caves").record == expected
    assert both.read_statuses(GRAPHBREW_EVIDENCE)["caves"] == "measured"


def test_time_limit_leaves_the_minimum_draws_and_outdates_no_record(both):
    both.settings |= {"engine": "reorderlab", "arms": "degree", "draws": 2, "budget": 1000}
    assert find_row(both.run_stages(time_limit=0), "caves").draws == {"single": 2}
    assert both.list_scheduled() == set()
