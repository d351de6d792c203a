import logging
import re
import time
from types import SimpleNamespace

from reorderlab import progress


def test_reporter_writes_at_most_one_line_per_interval(monkeypatch, capsys):
    times = iter([100, 109, 110, 119, 125])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(times)))
    report_message = progress.create_progress_reporter("road", interval_seconds=10)
    for message in "abcd":
        report_message(message)
    assert capsys.readouterr() == ("", "[10 s] road: b\n[25 s] road: d\n")


def test_report_progress_prints_last_logged_message(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(progress, "POLL_INTERVAL_SECONDS", 0.001)
    stderr = ""
    with progress.report_progress():
        logging.getLogger("reorderlab.api.calls").info("reading %s", "big.txt")
        for _ in range(5000):
            stderr += capsys.readouterr().err
            if "big.txt" in stderr:
                break
            time.sleep(0.002)
    assert re.search(r"^\[\d+ s\] reading big.txt$", stderr, re.MULTILINE)
