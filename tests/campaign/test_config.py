"""The config's validation, and the schedule and resources that it gives for the real catalogue."""

import re

import jsonschema
import pytest
from campaign.tiny_study import find_forced_outputs
from snakemake.iocontainers import Wildcards

from reorderlab.campaign import status_tables
from reorderlab.campaign.catalogue import get_default_target
from reorderlab.campaign.schedule import MAX_BATCH_SECONDS, Batch, create_schedule
from reorderlab.campaign.state import Campaign
from reorderlab.campaign.workflow import Project
from reorderlab.models.config import ArmSpec, Config, generate_config_schema, load_config, read_yaml
from reorderlab.resources import get_project_path

SCHEMA_FILE = get_project_path("workflow/schemas/config.schema.yaml")


@pytest.fixture
def base(tmp_path):
    """Return settings for the real catalogue. No job runs on them, so nothing is downloaded."""
    return {"results": str(tmp_path)}


def test_schema_file_matches_model():
    assert SCHEMA_FILE.read_text() == generate_config_schema(), "run `reorderlab campaign schema`"


def test_defaults_cover_model_and_satisfy_schema():
    defaults = read_yaml(get_project_path("config/config.yaml"))
    assert set(defaults) == set(Config.__struct_fields__)
    jsonschema.validate(defaults, read_yaml(SCHEMA_FILE))


def test_load_config_parses_command_line_text():
    config = load_config({"offline": "true", "graphs": "a, b", "llc": "22MiB", "trials": 40})
    assert (config.offline, config.graphs, config.llc) == (True, ["a", "b"], 22 * 2**20)
    assert config.max_trials == 40
    assert load_config({"offline": "false"}).offline is False
    for sweep in ("1,2", ["1", "2"], [2, 1, 2]):
        assert load_config({"threads": sweep}).thread_counts == [2, 1]
    assert load_config({"reuses": "1,2.5"}).reuses == [1, 2.5]
    assert load_config({"seed": 2**64 - 1}).seed == 2**64 - 1


def test_load_config_parses_nested_text():
    graph = {"path": "g.txt", "header": "false", "member": "null"}
    arm = {"order": "13:g.lo", "seconds": {"g": "2"}}
    config = load_config({"own_graphs": {"g": graph}, "extra_arms": {"mine": arm}})
    assert (config.own_graphs["g"].header, config.own_graphs["g"].member) == (False, None)
    assert config.extra_arms == {"mine": ArmSpec("13:g.lo", seconds={"g": 2})}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"trails": 3}, ["'trails'", "'trials'"]),
        ({"graphs": "amazon601"}, ["'amazon601'", "'amazon0601'"]),
        ({"graphs": "gen-web-40k"}, ["'gen-web-40k'", "'study'"]),
        ({"engine": "graphbrw"}, ["engine", "'graphbrew'"]),
        ({"engine": "graphbrew"}, ["graphbrew=DIR"]),
        ({"offline": "ture"}, ["offline", "'true'"]),
        ({"trials": 0}, ["trials", ">= 1"]),
        ({"threads": "many"}, ["threads", "'many'", "int"]),
        ({"threads": {"a": 1}}, ["threads"]),
        ({"seed": 2**64}, ["seed", "maximum"]),
        ({"llc": "big"}, ["llc", "'big'"]),
        ({"mirror": "no/such/directory"}, ["mirror", "no/such/directory"]),
        ({"own_graphs": {"cnr-2000": "g.txt"}}, ["'cnr-2000'"]),
        ({"own_graphs": {"../up": "g.txt"}}, ["own_graphs", "'../up'"]),
        ({"own_graphs": {"g": {"path": "g.txt", "ids": "kept"}}}, ["g: ids", "'keep'"]),
        ({"own_graphs": {"g": {"path": "g.txt", "colums": "a,b"}}}, ["g: ", "colums"]),
        ({"extra_arms": {"rabbit": "rcm"}}, ["extra_arms", "'rabbit'"]),
        ({"extra_arms": {"mine": "rcmm"}}, ["extra_arms", "rcmm"]),
        ({"extra_arms": {"mine": {"order": "rcm", "seconds": "2"}}}, ["mine", "stored mapping"]),
        ({"arms": "a.py:order,b.py:order"}, ["'a.py:order'", "'b.py:order'", "NAME: ORDER"]),
        ({"arms": {"original": "rcm"}}, ["'original'", "another"]),
        ({"extra_arms": {"mine": {"parameters": {"a": 1}}}}, ["mine", "`order` or `command`"]),
        ({"extra_arms": {"mine": {"command": ["x", "{input}"]}}}, ["mine", "{output}"]),
        ({"extra_arms": {"mine": {"command": "x {input}"}}}, ["mine: command", "array"]),
        ({"extra_arms": {"m": {"order": "rcm", "parameters": {"a": 1}}}}, ["no parameters"]),
        ({"extra_arms": {"m": {"order": "a.py:f", "format": "el"}}}, ["m: ", "format"]),
        ({"extra_arms": {"m": {"order": "a.py:f", "parameters": {"a": []}}}}, ["no values"]),
        ({"extra_arms": {"m": {"order": "a.py:f", "parameters": {"a": [1, 1]}}}}, ["'m(a=1)'"]),
        ({"baseline": "rcm"}, ["baseline", "'rcm'", "rabbit"]),
        ({"kernels": "pr,bsf"}, ["kernels", "'bsf'"]),
        ({"reuses": "0"}, ["reuses", "'0'"]),
        ({"starts": "shufled"}, ["starts", "'shuffled'"]),
    ],
)
def test_invalid_setting_exits_with_one_line_that_names_it(base, settings, words):
    with pytest.raises(SystemExit) as exit_info:
        find_forced_outputs(base | settings)
    message = str(exit_info.value)
    assert "\n" not in message
    assert all(word in message for word in words), message


def test_targets_select_expected_graph_counts(base):
    expected = {"study": 30, "holdouts": 12, "fresh": 13, "standins": 12, "advice": 18}
    config = load_config(base)
    assert {name: len(Campaign(config, name).select_graphs()) for name in expected} == expected


def test_offline_schedule_skips_every_graph(base):
    schedule = create_schedule(Campaign(load_config(base | {"offline": True}), "study"))
    assert (schedule.batches, len(schedule.skipped)) == ({}, 30)


def test_batch_names_identify_their_graphs_and_batches_fit_time_limit(base):
    campaign = Campaign(load_config(base | {"memory": "1000GiB"}), "study")
    batches = create_schedule(campaign).batches
    assert len({batch.file for batch in batches.values()}) > 1
    for name, batch in batches.items():
        graphs = Batch.from_name(campaign, batch.file.stem).graphs
        assert campaign.graphs[name] in graphs and set(graphs) == set(batch.graphs)
        seconds = sum(graph.estimate_resources("measure").seconds for graph in graphs)
        assert len(graphs) == 1 or seconds <= MAX_BATCH_SECONDS


def test_graph_over_memory_limit_is_downloaded_only_by_fetch(base):
    settings = base | {"memory": "8GiB"}
    campaign = Campaign(load_config(settings), "study")
    large, small = (campaign.graphs[name] for name in ("twitter7", "wiki-topcats"))
    assert create_schedule(campaign).skipped["twitter7"].status == "too_large"
    forced = find_forced_outputs(settings)
    assert str(small.source_file) in forced and str(large.source_file) not in forced
    assert large.find_skip_reason(stages=()) is None


def test_memory_setting_becomes_the_memory_request(base):
    def request_megabytes(**settings):
        wildcards = Wildcards(fromdict={"campaign": "study", "graph": "cnr-2000"})
        return Project(base | settings, workflow=None).request_memory("prepare")(wildcards)

    # SLURM counts in MiB, and rejects a job that requests more than a node has.
    assert request_megabytes() < request_megabytes(memory="4GiB") == 4096
    assert request_megabytes(memory="250GiB") == 256_000


def test_memory_estimate_includes_graphbrew_process(base):
    campaign = Campaign(load_config(base | {"arms": "rabbit", "engine": "graphbrew"}), "study")
    peak = campaign.graphs["com-Orkut"].estimate_resources("measure").peak_bytes
    # Beside our copy of the graph, it has the input and the relocated graph, with weights.
    assert peak > (4 + 8 + 8) * 2 * 117_185_083


@pytest.mark.parametrize(
    ("settings", "title", "graph_count"),
    [
        ({}, "study", 30),
        ({"campaign": "holdouts"}, "holdouts", 12),
        ({"campaign": "fresh"}, "fresh", 13),
        ({"graphs": "gen-web-40k"}, "demo", 1),
        ({"own_graphs": {"mine": "mine.txt"}}, "own", 1),
    ],
)
def test_plan_lists_the_default_target(base, settings, title, graph_count, monkeypatch):
    monkeypatch.setattr(status_tables, "estimate_time_scale", lambda: 1.1)
    config = load_config(base | settings)
    table = status_tables.build_plan_table(Campaign(config, get_default_target(config)))
    assert table.title.startswith(f"Plan for {title} ")
    assert len(table.rows) == graph_count + 1
    assert re.match(r"\d threads? on .*: CPUs? \d", table.caption)
