"""`reorderlab jit`."""

import json

import pytest

from reorderlab import jit
from reorderlab.cli import main
from reorderlab.kernels.registry import KERNELS


@jit.template
def negate(x):
    return -x


@pytest.fixture
def run_command(capsys):
    def invoke_cli(*arguments, status=0):
        with pytest.raises(SystemExit) as exit_info:
            main(["jit", *map(str, arguments)])
        captured = capsys.readouterr()
        assert exit_info.value.code == status, captured.err
        return json.loads(captured.out) if "--json" in arguments else captured.out + captured.err

    return invoke_cli


def test_second_warm_compiles_nothing(run_command):
    run_command("warm")
    jit.set_control("off")
    jit.set_control("load")
    again = run_command("warm", "--json")
    assert again["compiled"] == 0 < again["loaded"]


def test_warm_fails_under_control_load(run_command, cache_directory):
    jit.set_control("load")
    assert "JIT control: load" in run_command("warm", status=1)


def test_list_harvest_and_clear_touch_only_jit_files(run_command, cache_directory, tmp_path):
    assert run_command("list", "--json")["entries"] == []
    assert "holds no entry" in run_command("harvest", tmp_path / "bundle", status=1)
    negate(1.5)
    (entry,) = run_command("list", "--json")["entries"]
    assert entry.items() >= {"template": "negate", "arguments": {"x": "float"}}.items()
    assert "usable" in run_command("list")
    assert run_command("harvest", tmp_path / "bundle", "--json")["harvested"] == 1

    unrelated_files = {
        cache_directory / "notes.py",
        cache_directory / "model.bin",
        cache_directory / "locks" / "door",
        cache_directory.parent / "a",
    }
    for path in unrelated_files:
        path.write_text("not the JIT's")
    assert run_command("clear", "--json") == {"removed": 1}
    assert {path for path in cache_directory.parent.rglob("*") if path.is_file()} == unrelated_files
    assert [path.stem for path in (tmp_path / "bundle").iterdir()] == [entry["name"]]


def test_cost_output_can_be_plotted(run_command, tmp_path):
    file, figure = tmp_path / "cost.json", tmp_path / "cost.svg"
    costs = run_command("cost", file, "--rounds", 1, "--json")
    assert costs["seconds_per_call"].keys() >= jit.counters().keys()
    assert costs["seconds_per_entry"].keys() > KERNELS.keys()
    run_command("plot", file, figure)
    assert "Bundle" in figure.read_text()
    names = tmp_path / "first.png", tmp_path / "cost.doc"
    assert "must end in" in run_command("plot", file, *names, status=1)
    assert not names[0].exists()
    assert "not an output" in run_command("plot", figure, figure, status=1)
