from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from small_graphs import SHAPES, from_networkx

from reorderlab.runtime import pool

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The optional directory of real graphs and reference results, next to the checkout."""
    directory = Path(__file__).parents[2] / "shared"
    if not (directory / "graphs").is_dir():
        pytest.skip("needs the real graphs in ../shared")
    return directory


@pytest.fixture(scope="session", params=SHAPES)
def shape(request):
    """Each edge-case graph in SHAPES."""
    return from_networkx(SHAPES[request.param]())


@pytest.fixture(params=[1, 2])
def threads(request):
    with pool.using_threads(request.param):
        yield request.param


@pytest.fixture(params=[1, 2, 3, 16])
def team_size(request, monkeypatch):
    """Like `threads`, but with no serial cutoff, so that small graphs expose data races."""
    monkeypatch.setattr(pool, "WORK_PER_THREAD", 1)
    with pool.using_threads(request.param):
        yield request.param
