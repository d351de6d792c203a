import pytest

from reorderlab import jit


@pytest.fixture(autouse=True)
def reset_control():
    jit.set_control("on")
    yield
    jit.set_control("on")


@pytest.fixture
def run_generic():
    """A function that runs a call with the JIT paused, so in the generic kernel."""

    def run_paused(call, *arguments, **options):
        jit.set_control("pause")
        try:
            return call(*arguments, **options)
        finally:
            jit.set_control("on")

    return run_paused


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    """The entries' directory of an empty disk cache. The in-memory table is emptied too."""
    monkeypatch.setenv("REORDERLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("REORDERLAB_BUNDLE", raising=False)
    jit.set_control("off")
    jit.set_control("on")
    return tmp_path / "cache" / "jit"


@pytest.fixture
def poll_counters():
    """A function that returns the requests that each level has served since its last call."""
    previous = jit.counters()

    def poll_changes():
        current = jit.counters()
        changes = {
            level: current[level] - previous[level]
            for level in current
            if current[level] != previous[level]
        }
        previous.update(current)
        return changes

    return poll_changes
