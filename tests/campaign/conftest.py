import math
import shutil

import pytest
from campaign.tiny_study import TinyStudy

from reorderlab.measure import observation


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Return the tiny study before any run, in the working directory."""
    study = TinyStudy(tmp_path / "a directory")
    monkeypatch.chdir(study.directory)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(observation, "MAX_EXTERNAL_LOAD", math.inf)
    return study


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    """Return the tiny study after one complete run of Snakemake, and that run's output."""
    study = TinyStudy(tmp_path_factory.mktemp("first run"))
    return study, study.run_snakemake("study")


@pytest.fixture
def finished(study, first_run):
    """Return a copy of the finished study, for a test to change."""
    shutil.copytree(first_run[0].directory, study.directory, dirs_exist_ok=True)
    return study


@pytest.fixture
def skip_figures(monkeypatch):
    """Stub the figures in a workflow's jobs. They are its slowest stage on tiny graphs."""
    monkeypatch.setenv("REORDERLAB_TEST_SKIP_FIGURES", "1")
