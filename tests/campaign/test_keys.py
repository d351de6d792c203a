"""A record's key depends on exactly the code and settings that it ran."""

import shutil

import pytest
from campaign.tiny_study import FINAL_STATUSES

from reorderlab.campaign import keys
from reorderlab.campaign.code_hash import hash_measured_code
from reorderlab.kernels.registry import KERNELS
from reorderlab.orderings.registry import ORDERINGS

BOTH = {"grid", "caves"}


@pytest.fixture
def append_to_source(tmp_path, monkeypatch):
    """Return a function that appends to a file in a copy of the source, which the keys now hash."""
    copy = tmp_path / "reorderlab"
    shutil.copytree(keys.PACKAGE_DIRECTORY, copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(keys, "PACKAGE_DIRECTORY", copy)

    def append_to_source(file, addition="EDITED = 1\n", is_new=False):
        assert (copy / file).exists() != is_new
        with (copy / file).open("a") as source:
            source.write(addition)
        keys.hash_modules.cache_clear()
        keys._parse_module.cache_clear()

    yield append_to_source
    keys.hash_modules.cache_clear()


def test_edit_to_unused_module_schedules_nothing(finished, append_to_source, monkeypatch):
    unused = """io/formats/metis.py jit/binding.py kernels/tc.py orderings/gorder.py io/download.py
        graph/generators.py measure/graphbrew.py adviser/cost_model.py campaign/resource_model.py
        evidence/build.py figures/plots.py api/calls.py models/record.py progress.py"""
    for file in unused.split():
        append_to_source(file)
    for file in ("kernels/bfs.py", "graph/shuffle.py"):
        append_to_source(file, '\n# A comment.\n"""And a docstring."""\n')
    for directory, name in ("orderings", "leaves_first"), ("kernels", "two_hops"):
        append_to_source(f"{directory}/{name}.py", is_new=True)
        append_to_source(
            f"{directory}/registry.py", f"from reorderlab.{directory}.{name} import EDITED\n"
        )
    monkeypatch.setitem(ORDERINGS, "leaves_first", ORDERINGS["degree"])
    monkeypatch.setitem(KERNELS, "two_hops", KERNELS["tc"])
    assert finished.list_scheduled() == set()


@pytest.mark.parametrize(
    "file",
    [
        "kernels/bfs.py",
        "kernels/frontier.py",
        "orderings/rabbit.py",
        "orderings/candidate/ordering.py",
        "graph/relocate.py",
        "runtime/team.py",
        "measure/trials.py",
        "campaign/worker.py",
    ],
)
def test_edit_to_measured_module_invalidates_records(finished, append_to_source, file):
    append_to_source(file)
    record = finished.open_campaign().graphs["grid"].cases[0].get_row_record()
    assert record.status == "not_run"
    assert "code_hash" in record.detail


def test_rebinding_ordering_name_changes_code_hash(study, monkeypatch):
    settings = study.open_campaign(arms="degree").design.sweep[0]
    before = hash_measured_code(settings)
    monkeypatch.setitem(ORDERINGS, "degree", ORDERINGS["random"])
    assert hash_measured_code(settings) != before


def test_edited_reader_rereads_graph_and_keeps_record(finished, append_to_source):
    before = finished.read_records()
    append_to_source("io/formats/edgelist.py")
    assert finished.list_scheduled() == BOTH
    finished.run_stages()
    assert finished.read_statuses() == FINAL_STATUSES
    assert all(finished.read_records()[name] == before[name] for name in BOTH)
    assert finished.list_scheduled() == set()


@pytest.mark.parametrize("names", [(("graph.gone",), ()), (("graph.csr",), ("graph.gone",))])
def test_hash_modules_rejects_missing_module(names):
    with pytest.raises(LookupError, match=r"graph\.gone"):
        keys.hash_modules(*names[0], skip=names[1])


def test_only_settings_that_affect_results_schedule_graphs(finished):
    assert finished.list_scheduled(timeout=5, memory="4GiB", mirror=None, reuses="1,2,50") == set()
    for setting in ({"trials": 2}, {"seed": 1}, {"kernels": "pr"}, {"llc": "1MiB"}):
        assert finished.list_scheduled(**setting) == BOTH
