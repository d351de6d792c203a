import json
import shlex

import pytest

from reorderlab.cli import main


@pytest.fixture
def attempt(tmp_path, monkeypatch, capsys):
    """Return a function that runs a command in `tmp_path`, for (exit code, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def run_command(line):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        return stop.value.code, *capsys.readouterr()

    return run_command


@pytest.fixture
def command(attempt):
    """Return a function that runs a command with --json, which must succeed, for its output."""

    def run_json_command(line):
        status, output, errors = attempt(f"{line} --json")
        assert status == 0, errors
        return json.loads(output)

    return run_json_command
