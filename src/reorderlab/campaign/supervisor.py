"""Running work in a child process, so that a crash or an exceeded limit becomes a `Failure`."""

import contextlib
import logging
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import NamedTuple

import psutil

from reorderlab.campaign.json_files import Failure
from reorderlab.errors import ReorderlabError, WrongAnswerError
from reorderlab.io.download import DownloadError
from reorderlab.models.record import ResourceUsage
from reorderlab.progress import create_progress_reporter

POLL_SECONDS = 0.5
HEARTBEAT_SECONDS = 60
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
# Read once: an orphan gets a new parent, which a later draw would mistake for the workflow.
WORKFLOW_PID = os.getppid()

log = logging.getLogger(__name__)


class ProcessResult[T](NamedTuple):
    """The return value of a child process's work, and the resources that it used."""

    value: T
    usage: ResourceUsage


def supervise[T](
    work: Callable[[], T], timeout: float, memory_limit: int
) -> ProcessResult[T] | Failure:
    """Run `work` in a child process, within `timeout` seconds and `memory_limit` bytes.

    If our parent dies, kill the child and raise SystemExit.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_run_child, args=(work, sender))
    start = time.monotonic()
    child.start()
    sender.close()
    process = psutil.Process(child.pid)
    try:
        message = _monitor_child(process, receiver, timeout, memory_limit) or receiver.recv()
    except EOFError:
        child.join()
        message = _classify_exit_code(child.exitcode or 0)
    finally:
        _kill_process_tree(process)
        child.join()
    if isinstance(message, Failure):
        return message
    value, peak_bytes = message
    return ProcessResult(value, ResourceUsage(peak_bytes, time.monotonic() - start))


def _monitor_child(
    child: psutil.Process, pipe: Connection, timeout: float, memory_limit: int
) -> Failure | None:
    """Wait until `pipe` is readable or closed. Return a failure if `child` exceeds a limit."""
    start, report = time.monotonic(), create_progress_reporter(interval_seconds=HEARTBEAT_SECONDS)
    while os.getppid() == WORKFLOW_PID:
        if pipe.poll(min(POLL_SECONDS, timeout)):
            return None
        if time.monotonic() - start > timeout:
            return Failure("timeout", f"exceeded the `timeout` of {timeout:g} s")
        if (rss := _get_total_rss(child)) > memory_limit:
            detail = f"exceeded the `memory` limit of {memory_limit / 1e9:.3g} GB"
            return Failure("too_large", detail)
        report(f"still running, with {rss / 1e9:.2g} GB resident")
    # An orphan would disturb the timings of the next run.
    raise SystemExit("the workflow was killed")


def _get_total_rss(process: psutil.Process) -> int:
    """Return the resident set size of `process` and its descendants, in bytes."""
    total = 0
    for each in _list_process_tree(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += each.memory_info().rss
    return total


def _run_child(work: Callable[[], object], pipe: Connection) -> None:
    """Send a `Failure`, or else the result of `work` and the peak memory, through `pipe`."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        value = work()
    except Exception as error:
        pipe.send(_classify_error(error))
        return
    scopes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    pipe.send((value, sum(resource.getrusage(scope).ru_maxrss for scope in scopes) * MAXRSS_UNIT))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    _kill_process_tree(psutil.Process())


def _classify_error(error: Exception) -> Failure:
    match error:
        case MemoryError():
            return Failure("too_large", f"ran out of memory. {error}".strip())
        case DownloadError():
            return Failure("unavailable", str(error))
        case WrongAnswerError():
            return Failure("failed", f"WRONG ANSWER: {error}")
        case ReorderlabError() | OSError():
            return Failure("failed", str(error))
    log.error("unexpected error", exc_info=error)
    return Failure("failed", f"{type(error).__name__}: {error}")


def _classify_exit_code(exit_code: int) -> Failure:
    if exit_code == -signal.SIGKILL:
        return Failure("too_large", "was killed, as the system does when memory runs out")
    cause = signal.Signals(-exit_code).name if exit_code < 0 else f"exit status {exit_code}"
    return Failure("failed", f"ended with {cause}")


def _list_process_tree(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [*process.children(recursive=True), process]
    except psutil.NoSuchProcess:
        return []


def _kill_process_tree(process: psutil.Process) -> None:
    for each in _list_process_tree(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            each.kill()
