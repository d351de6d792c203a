"""Progress messages on standard error, for the commands and the campaign's jobs."""

import logging
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_INTERVAL_SECONDS = 10.0
POLL_INTERVAL_SECONDS = 1.0
CLEAR_LINE = "\r\x1b[K"


def _print_line(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _overwrite_line(line: str) -> None:
    max_length = shutil.get_terminal_size().columns - 1
    print(CLEAR_LINE + line[:max_length], end="", file=sys.stderr, flush=True)


def create_progress_reporter(
    label: str = "",
    interval_seconds: float = LOG_INTERVAL_SECONDS,
    write_line: Callable[[str], None] = _print_line,
) -> Callable[[str], None]:
    """Return a function that writes `[12 s] label: message`, at most once per `interval_seconds`.

    It writes nothing during the first interval, so a short step is silent. It starts no thread.
    """
    start_time = last_write_time = time.monotonic()
    prefix = f"{label}: " if label else ""

    def report_message(message: str) -> None:
        nonlocal last_write_time
        now = time.monotonic()
        if now - last_write_time >= interval_seconds:
            last_write_time = now
            write_line(f"[{now - start_time:.0f} s] {prefix}{message}")

    return report_message


class _LastMessageHandler(logging.Handler):
    """Stores the last INFO message. Warnings and errors are printed immediately."""

    last_message = "starting"

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno > logging.INFO:
            _print_line(record.getMessage())
        else:
            self.last_message = record.getMessage()


@contextmanager
def report_progress() -> Iterator[None]:
    """Report the package's last INFO message from a background thread while the block runs.

    A terminal gets one status line, which is erased at the end. A log gets a line per interval.
    """
    handler, finished = _LastMessageHandler(), threading.Event()
    is_terminal = sys.stderr.isatty()
    if is_terminal:
        report_message = create_progress_reporter(interval_seconds=0, write_line=_overwrite_line)
    else:
        report_message = create_progress_reporter(interval_seconds=LOG_INTERVAL_SECONDS)

    def poll_last_message() -> None:
        while not finished.wait(POLL_INTERVAL_SECONDS):
            report_message(handler.last_message)

    logger = logging.getLogger("reorderlab")
    previous_level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    thread = threading.Thread(target=poll_last_message, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
        if is_terminal:
            _overwrite_line("")
