import errno
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from reorderlab.campaign import supervisor
from reorderlab.campaign.supervisor import supervise
from reorderlab.errors import InputError, WrongAnswerError
from reorderlab.io.download import DownloadError

NO_MEMORY_LIMIT = 2**50


def test_supervise_returns_value_and_usage():
    value, usage = supervise(lambda: {"size": len(b"x" * 10**8)}, 60, NO_MEMORY_LIMIT)
    assert value == {"size": 10**8}
    assert usage.peak_bytes > 10**8


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (InputError("g.txt: line 3"), "failed", "g.txt: line 3"),
        (WrongAnswerError("bfs"), "failed", "WRONG ANSWER: bfs"),
        (OSError(errno.ENOSPC, "No space left"), "failed", "No space left"),
        (KeyError("bug"), "failed", "KeyError"),
        (DownloadError("HTTP 404"), "unavailable", "HTTP 404"),
        (MemoryError(), "too_large", "memory"),
    ],
)
def test_exception_becomes_failure_status(error, status, words):
    def raise_error():
        raise error

    failure = supervise(raise_error, 60, NO_MEMORY_LIMIT)
    assert failure.status == status
    assert words in failure.detail


@pytest.mark.parametrize(
    ("signal_number", "status"), [(signal.SIGKILL, "too_large"), (signal.SIGTERM, "failed")]
)
def test_fatal_signal_becomes_failure_status(signal_number, status):
    assert (
        supervise(lambda: os.kill(os.getpid(), signal_number), 60, NO_MEMORY_LIMIT).status == status
    )


@pytest.mark.parametrize(
    ("timeout", "memory", "status"), [(0.1, NO_MEMORY_LIMIT, "timeout"), (60, 1000, "too_large")]
)
def test_child_is_killed_at_timeout_or_memory_limit(timeout, memory, status):
    children = psutil.Process().children()
    assert supervise(lambda: time.sleep(600), timeout, memory).status == status
    assert psutil.Process().children() == children


def test_memory_of_subprocess_counts_towards_limit():
    def run_program(seconds):
        program = f"import time; data = b'x' * 400_000_000; time.sleep({seconds})"
        return {"status": subprocess.run([sys.executable, "-c", program]).returncode}

    # A forked process holds less than its parent, until it touches the files that are mapped.
    forked = supervise(
        lambda: {"rss": psutil.Process().memory_info().rss}, 60, NO_MEMORY_LIMIT
    ).value
    assert supervise(lambda: run_program(30), 300, forked["rss"] + 3 * 10**8).status == "too_large"
    alone = supervise(dict, 60, NO_MEMORY_LIMIT).usage.peak_bytes
    assert (
        supervise(lambda: run_program(0), 300, NO_MEMORY_LIMIT).usage.peak_bytes > alone + 3 * 10**8
    )


def test_orphaned_job_exits_even_if_draws_are_short(monkeypatch):
    monkeypatch.setattr(supervisor, "WORKFLOW_PID", os.getppid() + 1)
    with pytest.raises(SystemExit, match="killed"):
        supervise(dict, 60, NO_MEMORY_LIMIT)
