import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

from reorderlab import machine
from reorderlab.measure import latency, observation
from reorderlab.measure.latency import list_partner_ranks, measure_latency_ns
from reorderlab.measure.observation import Observer
from reorderlab.runtime.kernel_cache import require_compiled_code


@pytest.fixture
def clock(monkeypatch):
    """The observer's clock. This process is busy for all of its `seconds`."""
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(observation, "_read_process_seconds", lambda: clock.seconds)
    monkeypatch.setattr(observation, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    return clock


@pytest.mark.parametrize(
    ("busy_seconds", "steal_seconds", "disturbance"),
    [
        ({2: 10.2}, 0, None),
        ({2: 10, 1: 10, 4: 10}, 0, None),
        ({2: 14}, 0, "other processes took 20% of the cores"),
        ({2: 10, 5: 10}, 0, "other processes took 50% of the cores"),
        ({2: 10}, 3, "the virtual machine's host took 15% of the cores"),
    ],
    ids=["idle", "other cores", "same CPU", "SMT sibling", "steal"],
)
def test_only_load_on_own_cores_disturbs_draw(
    write_files, use_machine, clock, busy_seconds, steal_seconds, disturbance
):
    # CPUs 0 and 3 are offline. The thread runs on CPU 2, whose sibling 5 is outside the cpuset.
    siblings = {1: "1,4", 2: "2,5", 4: "1,4", 5: "2,5"}

    def write_proc_stat(busy, steal):
        lines = [
            f"cpu{i} {round(100 * busy.get(i, 0))} 0 0 999 0 0 0 {100 * steal * (i == 2)} 0 0"
            for i in siblings
        ]
        write_files({"proc/stat": "\n".join(["cpu  9 9 9 9 9 9 9 9 9 9", *lines])})

    path = "sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    use_machine(write_files({path.format(i): text for i, text in siblings.items()}), [2])
    write_proc_stat({}, 0)
    observer = Observer([2])
    clock.seconds = 10
    write_proc_stat(busy_seconds, steal_seconds)
    result = observer.finish()
    assert result.disturbance == disturbance
    assert result.condition == ("disturbed" if disturbance else "single")


def test_observer_detects_busy_process():
    cpu_ids = machine.select_cpus(1)
    with machine.restrict_affinity(cpu_ids):
        busy_process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        observer = Observer(cpu_ids)
        time.sleep(0.5)
        assert observer.finish().condition == "disturbed"
    finally:
        busy_process.kill()
        busy_process.wait()


def test_observer_stores_readings_at_interval_without_classifying(monkeypatch, clock):
    monkeypatch.setattr(machine, "read_cpu_seconds", lambda cpu_ids: (0, 0))
    monkeypatch.setattr(observation, "measure_latency_ns", lambda threads: 75 + 10 * clock.seconds)
    observer = Observer([0, 1])
    for tenths in range(1, 11):
        clock.seconds = tenths / 10
        observer.probe_if_due()
    result = observer.finish()
    assert (result.condition, result.latency_ns) == ("undisturbed", [75, 78, 81, 84])


@pytest.mark.parametrize(
    ("threads", "expected"),
    [(2, [1]), (3, [1, 2]), (16, [4, 8, 12, 15]), (128, [32, 64, 96, 127])],
)
def test_probe_pairs_span_the_team(threads, expected):
    assert list_partner_ranks(threads) == expected


@pytest.mark.parametrize("threads", [2, 16, 128])
def test_reading_is_latency_of_one_pair_at_any_thread_count(monkeypatch, threads):
    monkeypatch.setattr(latency, "_time_transfers", lambda size, line, count: 80 * count)
    assert measure_latency_ns(threads) == 80


@pytest.mark.parametrize("team_size", [1, 2, 4])
def test_probe_completes_every_transfer_at_any_team_size(team_size):
    line = np.zeros(2 * latency.LINE_WORDS, "int64")
    with require_compiled_code():
        assert latency._time_transfers(team_size, line, 10) > 0
    assert line[latency.LINE_WORDS] == 13
