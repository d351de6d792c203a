"""No outdated record counts as current, and no record is lost to one of another setup."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from campaign.tiny_study import FINAL_STATUSES, GRAPHS, disturb_draws, find_row, format_edge_list
from evidence.synthetic import make_record
from msgspec.structs import asdict, replace

from reorderlab import machine
from reorderlab.campaign import keys, reporting, status_tables, timing
from reorderlab.campaign.records import RecordStore, read_record
from reorderlab.campaign.schedule import Batch
from reorderlab.measure import provenance
from reorderlab.measure.graphbrew import PROGRAMS
from reorderlab.models.record import RECORD_SCHEMA

needs_two_cores = pytest.mark.skipif(machine.count_usable_cpus() < 2, reason="needs two cores")


def get_case(study, graph, **settings):
    return study.open_campaign(**settings).graphs[graph].cases[0]


@pytest.mark.parametrize(
    "content", [format_edge_list(GRAPHS["caves"], lambda v: 119 - v), "broken"]
)
def test_changed_source_invalidates_row_while_another_graph_is_rerun(finished, content):
    (finished.mirror / "caves.txt").write_text(content)
    row = find_row(finished.run_stages(graphs="grid"), "caves")
    assert row.status == "not_run"
    assert "source" in row.detail
    (finished.mirror / "caves.txt").write_text(format_edge_list(GRAPHS["caves"]))
    assert finished.list_scheduled() == set()


def test_source_change_with_same_size_and_mtime_is_detected(finished, monkeypatch):
    monkeypatch.setattr(keys, "MIN_CACHED_AGE_NS", 0)
    source = finished.mirror / "caves.txt"
    assert finished.list_scheduled() == set()
    before = source.stat()
    source.write_text(source.read_text().replace("0\t2\n", "0\t9\n", 1))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert source.stat().st_size == before.st_size
    assert finished.list_scheduled() == {"caves"}


def test_graphbrew_rebuild_in_same_directory_is_detected(finished):
    for program in PROGRAMS:
        Path(program).write_text("first build")
    build = {"engine": "graphbrew", "graphbrew": "."}
    case = get_case(finished, "grid", **build)
    record, environment = get_case(finished, "grid").get_current_record(), asdict(case.setup)
    record.settings = environment.pop("settings")
    record.provenance = replace(record.provenance, **environment)
    case.graph.records.save(record)
    assert get_case(finished, "grid", **build).get_current_record()
    Path("sssp").write_text("later build")
    assert "versions.graphbrew" in get_case(finished, "grid", **build).get_row_record().detail


def test_plain_rerun_measures_again_after_library_upgrade(finished, monkeypatch):
    versions = provenance.get_library_versions() | {"scipy": "99.0"}
    monkeypatch.setattr(provenance, "get_library_versions", lambda: versions)
    assert "scipy" in find_row(finished.run_stages(graphs="grid"), "caves").detail
    assert finished.list_scheduled() == {"caves"}
    evidence = finished.run_stages()
    assert finished.read_statuses() == FINAL_STATUSES
    assert not any(row.not_pooled for row in evidence.rows)
    assert (evidence.setup.versions["scipy"], evidence.other_setups) == ("99.0", [])


def test_named_graph_alone_is_measured_again(finished):
    before = finished.read_records()
    finished.run_stages(graphs="grid")
    after = finished.read_records()
    assert after["grid"]["arms"] != before["grid"]["arms"]
    assert after | {"grid": None} == before | {"grid": None}
    assert finished.list_scheduled(graphs="grid") == {"grid"}


def test_plain_rerun_replaces_disturbed_record_even_if_it_is_the_only_one(study, monkeypatch):
    study.settings |= {"kernels": "bfs", "arms": "degree"}
    (study.mirror / "grid.txt").unlink()
    with monkeypatch.context() as patch:
        disturb_draws(patch)
        assert find_row(study.run_stages(), "caves").condition == "disturbed"
    assert study.list_scheduled() == {"caves"}
    assert find_row(study.run_stages(), "caves").draws == {"single": 1}
    assert study.list_scheduled() == set()
    assert len(get_case(study, "caves").graph.records.measurements) == 1


def test_disturbed_rerun_keeps_undisturbed_record(finished, monkeypatch, caplog):
    expected, files = get_case(finished, "caves").get_current_record(), finished.read_records()
    disturb_draws(monkeypatch)
    evidence = finished.run_stages(graphs="caves")
    assert (find_row(evidence, "caves").record, finished.read_records()) == (expected, files)
    assert "its earlier record stays" in caplog.text
    assert finished.list_scheduled() == set()
    assert not get_case(finished, "caves").checkpoint_file.exists()


def test_disturbed_run_under_new_library_keeps_outdated_record_on_disk(finished, monkeypatch):
    expected = get_case(finished, "caves").get_current_record()
    with monkeypatch.context() as patch:
        versions = provenance.get_library_versions() | {"scipy": "99.0"}
        patch.setattr(provenance, "get_library_versions", lambda: versions)
        disturb_draws(patch)
        assert find_row(finished.run_stages(graphs="caves"), "caves").condition == "disturbed"
    assert get_case(finished, "caves").get_current_record() == expected


def test_record_with_interval_is_not_replaced_by_one_without(study):
    store = RecordStore(Path("records"), "graph")
    complete = make_record(conditions=["single"] * 3)
    store.save(complete)
    store.save(make_record(conditions=["single", "disturbed", "disturbed"]))
    assert (store.measurements[0], read_record(store.latest_file)) == (complete, complete)
    longer = make_record(conditions=["single"] * 4)
    store.save(longer)
    assert store.measurements == [longer]


def test_record_survives_deleted_graph_and_later_failure(finished):
    for file in Path("results/study/graphs").iterdir():
        file.unlink()
    assert finished.list_scheduled(mirror=None) == set()
    before = get_case(finished, "grid").get_current_record()
    assert find_row(finished.run_stages(mirror=None, graphs="grid"), "grid").record == before
    detail = status_tables.build_status_table(finished.open_campaign()).rows[0][-1]
    assert "kept; a later try was unavailable" in detail


def test_timeout_becomes_status_and_is_retried(study):
    study.run_stages(graphs="grid", timeout=0.001)
    assert study.read_statuses() == {"grid": "timeout", "caves": "not_run", "absent": "not_run"}
    assert "grid" in study.list_scheduled()


@needs_two_cores
def test_each_thread_count_keeps_its_record(finished):
    def list_records(evidence):
        results = [evidence, *evidence.other_setups]
        return [(each.setup.threads, find_row(each, "grid").record) for each in results]

    serial = get_case(finished, "grid").get_current_record()
    sweep = list_records(finished.run_stages(threads=[1, 2]))
    assert [threads for threads, _ in sweep] == [2, 1]
    assert sweep[1] == (1, serial)
    rerun = list_records(finished.run_stages(threads=1, graphs="grid"))
    assert rerun[0][1] != serial
    assert rerun[1:] == sweep[:1]


def test_compute_node_records_are_current_on_login_node(study, monkeypatch):
    def measure_on_compute_node(_, output):
        with monkeypatch.context() as patch:
            patch.setattr(provenance, "get_cpu_model", lambda: "Compute")
            measure_batch(Batch.from_name(study.open_campaign(), output.stem), output)

    measure_batch = timing.measure_batch
    monkeypatch.setattr(timing, "measure_batch", measure_on_compute_node)
    assert study.run_stages(graphs="caves").setup.cpu == "Compute"
    assert study.list_scheduled() == {"grid"}


def raise_interrupt(*_):
    raise KeyboardInterrupt


def test_interrupted_run_resumes_from_checkpoint(study, monkeypatch):
    def stop_after_two_draws(record, *_):
        return not record or len(record.observations) < 2 or raise_interrupt()

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(timing, "needs_more_draws", stop_after_two_draws)
        study.run_stages(graphs="caves", draws=3)
    case = get_case(study, "caves", draws=3)
    first_draws = case.read_checkpoint().observations
    detail = status_tables.build_status_table(case.graph.campaign).rows[1][-1]
    assert detail == "running or interrupted: 2 draws"
    observations = find_row(study.run_stages(graphs="caves", draws=3), "caves").record.observations
    assert (observations[:2], len(observations)) == (first_draws, 3)
    assert not case.checkpoint_file.exists()


def test_resumed_run_does_not_repeat_named_graph_that_it_measured(finished, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(reporting, "write_campaign_evidence", raise_interrupt)
        finished.run_stages(graphs="caves")
    expected = finished.read_records()
    finished.run_stages(graphs="caves")
    assert finished.read_records() == expected


def test_version_1_results_directory_opens_without_loss(study):
    show = ["git", "-C", Path(__file__).parent, "show", "2ae84d2:evidence/standins/evidence.json"]
    committed = subprocess.run(show, capture_output=True)
    if committed.returncode:
        pytest.skip("needs the history")
    old = {row["graph"]: row["raw"] for row in json.loads(committed.stdout)["records"]}
    name, directory = next(iter(old)), Path("results/standins")
    files = {f"records/{graph}.json": json.dumps(record) for graph, record in old.items()}
    files |= {
        "evidence.json": committed.stdout.decode(),
        f"graphs/{name}.csr": "reorderlab-graph/v1",
    }
    for file, content in files.items():
        (directory / file).parent.mkdir(parents=True, exist_ok=True)
        (directory / file).write_text(content)
    recipes = {graph: {"kind": "road", "vertices": 400, "avg_degree": 3} for graph in old}
    for graph, record in old.items():
        recipes[graph] = record["usage"]["source"].get("recipe", recipes[graph])
    Path("small.yaml").write_text(json.dumps({"standins": recipes}))

    evidence = study.run_stages("standins", generated="small.yaml", graphs=name)
    assert find_row(evidence, name).record.schema == RECORD_SCHEMA
    (earlier,) = evidence.other_setups
    assert earlier.condition == "unknown"
    assert {row.graph: row.record.feature_seconds for row in earlier.rows} == {
        graph: record["feature_seconds"] for graph, record in old.items()
    }
    (archived,) = (directory / "records" / name).iterdir()
    assert json.loads(archived.read_bytes()) == old[name]
