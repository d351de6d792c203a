import json
import shutil
from pathlib import Path

import pytest
from campaign.tiny_study import EVIDENCE, disturb_draws, find_row

from reorderlab.campaign import catalogue, reporting, snapshots
from reorderlab.errors import InputError
from reorderlab.evidence.build import list_record_groups
from reorderlab.evidence.store import read_evidence
from reorderlab.measure import provenance

SNAPSHOT = "evidence/evidence.json"


def test_figures_target_needs_only_the_snapshot(finished):
    Path("evidence").mkdir()
    before = Path(shutil.copy(EVIDENCE, SNAPSHOT)).read_bytes()
    shutil.rmtree("results")
    assert "1.703" in finished.run_snakemake("figures", "audit", "--forceall", catalogue="null")
    assert Path("figures/report.html").exists()
    assert list(Path("evidence/tables").glob("*.md"))
    assert Path(SNAPSHOT).read_bytes() == before
    assert not Path("results/study").exists()


@pytest.fixture
def published(finished, monkeypatch):
    monkeypatch.setattr(
        snapshots, "write_figures_and_report", lambda *_, **__: None
    )  # slow, and tested above
    snapshots.publish_campaign(finished.open_campaign().config)
    return finished


def list_published_records():
    groups = list_record_groups(read_evidence(SNAPSHOT))
    return [record for group in groups for record in group if record.status == "measured"]


@pytest.mark.parametrize("force", [False, True])
def test_publish_keeps_rows_that_new_run_lacks_or_has_disturbed(published, monkeypatch, force):
    expected = list_published_records()
    shutil.rmtree("results/study/records")
    disturb_draws(monkeypatch)
    published.run_stages(graphs="caves")
    snapshots.publish_campaign(published.open_campaign(force=force).config)
    assert [row.record for row in read_evidence(SNAPSHOT).rows[:2]] == expected
    assert len(list_published_records()) == 3


def test_publish_keeps_superseded_record_unless_forced(published):
    grid, caves = list_published_records()
    rerun = find_row(published.run_stages(graphs="caves"), "caves").record
    for force, expected in (False, [grid, caves, rerun]), (True, [grid, rerun]):
        snapshots.publish_campaign(published.open_campaign(force=force).config)
        actual = list_published_records()
        assert len(actual) == len(expected) and all(record in actual for record in expected)


@pytest.mark.parametrize("force", [False, True])
def test_publish_adds_other_machine_and_keeps_primary_setup(published, monkeypatch, force):
    expected = list_published_records()
    shutil.rmtree("results/study/records")
    monkeypatch.setattr(provenance, "get_cpu_model", lambda: "Another CPU")
    expected.append(find_row(published.run_stages(graphs="caves"), "caves").record)
    reporting.write_campaign_tables(published.open_campaign())
    snapshots.publish_campaign(published.open_campaign(force=force).config)
    assert list_published_records() == expected
    assert [other.setup.cpu for other in read_evidence(SNAPSHOT).other_setups] == ["Another CPU"]
    assert len(snapshots.verify_evidence_files(published.open_campaign().config)) == 2


def test_publish_writes_graphbrew_engine_to_own_snapshot(published):
    shutil.copytree("results/study", "results/study-graphbrew")
    (target,) = snapshots.publish_campaign(published.open_campaign(engine="graphbrew").config)
    assert str(target) == "evidence/graphbrew/evidence.json"
    assert list(target.parent.glob("tables/*.md"))


def test_verify_detects_changed_table(published):
    table = next(Path("evidence/tables").glob("*.md"))
    table.write_text("9.99\n")
    with pytest.raises(InputError, match=table.name):
        snapshots.verify_evidence_files(published.open_campaign().config)


def test_changed_value_fails_verify_and_publish(published):
    evidence = json.loads(Path(EVIDENCE).read_bytes())
    evidence["records"][0]["deployed_speedup_reuse1"] *= 2
    Path(EVIDENCE).write_text(json.dumps(evidence))
    for step in (snapshots.verify_evidence_files, snapshots.publish_campaign):
        with pytest.raises(InputError, match="deployed_speedup_reuse1"):
            step(published.open_campaign().config)


@pytest.mark.parametrize(("target", "graph"), [("advice", "wave"), ("fresh", "blogcatalog")])
def test_publish_writes_other_campaign_to_own_snapshot(
    study, monkeypatch, skip_figures, target, graph
):
    def parse_small_row(row, campaign):
        return parse_row(row | {"vertices": "120", "edges": "300"}, campaign)

    parse_row = catalogue._parse_catalogue_row
    monkeypatch.setattr(catalogue, "_parse_catalogue_row", parse_small_row)
    (study.mirror / "deeper").mkdir()
    (study.mirror / "caves.txt").rename(study.mirror / f"deeper/{graph}.txt")
    study.run_stages(target, graphs=graph, kernels="bfs")
    if target == "advice":
        study.run_snakemake("publish_advice")
    else:
        snapshots.publish_campaign(study.open_campaign(campaign=target).config)
    assert study.read_statuses(f"evidence/{target}/evidence.json")[graph] == "measured"
    assert Path(f"figures/{target}/report.html").exists()
    assert not Path(SNAPSHOT).exists()
