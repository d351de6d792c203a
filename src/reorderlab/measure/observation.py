"""Observation of the machine during a draw, by probes that are independent of the arms' times."""

import resource
import time
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from reorderlab import machine
from reorderlab.measure.latency import measure_latency_ns
from reorderlab.models.record import Observation

# A draw is disturbed if external load exceeds both this many CPUs and this fraction of its CPUs.
MAX_EXTERNAL_LOAD = 0.1
MAX_EXTERNAL_FRACTION = 0.01
# The resolution of the kernel's CPU time counters.
TICK_SECONDS = 0.01
# A long step of a draw is probed at this interval, since the cores may move within seconds.
PROBE_INTERVAL_SECONDS = 0.25


class Observer:
    """Observes the CPUs `cpu_ids`, to which the threads are pinned, from creation to `finish`.

    Load on their SMT siblings counts too, since it takes a share of the same cores.
    """

    def __init__(self, cpu_ids: Sequence[int]) -> None:
        self._cpu_ids, self._watched_ids = cpu_ids, machine.add_smt_siblings(cpu_ids)
        self._latencies_ns: list[int] = []
        self._started_at, self._start_time = datetime.now(UTC), time.monotonic()
        self._start_counters = _read_external_seconds(self._watched_ids)
        self.probe_latency()

    def probe_latency(self) -> None:
        """Record one reading of the latency between the threads, if there are several."""
        if len(self._cpu_ids) > 1:
            self._latencies_ns.append(round(measure_latency_ns(len(self._cpu_ids))))
        self._probe_time = time.monotonic()

    def probe_if_due(self) -> None:
        """Record a reading if the last one is older than `PROBE_INTERVAL_SECONDS`."""
        if time.monotonic() - self._probe_time >= PROBE_INTERVAL_SECONDS:
            self.probe_latency()

    def finish(self, disturbance: str | None = None) -> Observation:
        """Return the observation. `disturbance` is a cause of disturbance that the caller found."""
        seconds, cpu_count = time.monotonic() - self._start_time, len(self._watched_ids)
        counters = zip(self._start_counters, _read_external_seconds(self._watched_ids), strict=True)
        load, steal = (max(0, end - start) / seconds for start, end in counters)
        max_load = max(MAX_EXTERNAL_LOAD, MAX_EXTERNAL_FRACTION * cpu_count)
        if load + steal > max_load + 2 * TICK_SECONDS * cpu_count / seconds:
            source = "other processes" if load > steal else "the virtual machine's host"
            disturbance = f"{source} took {(load + steal) / cpu_count:.0%} of the cores"
        # Only the readings of many draws show whether the machine has several states.
        condition = "undisturbed" if self._latencies_ns else "single"
        return Observation(
            condition="disturbed" if disturbance else condition,
            disturbance=disturbance,
            started_at=self._started_at.isoformat(timespec="milliseconds"),
            seconds=round(seconds, 3),
            cores=list(self._cpu_ids),
            latency_ns=self._latencies_ns,
            other_load=round(load, 3),
            steal=round(steal, 3),
        )


def _read_external_seconds(cpu_ids: Collection[int]) -> tuple[float, float]:
    """Return the cumulative seconds that other processes, and a hypervisor, took of `cpu_ids`."""
    busy_seconds, steal_seconds = machine.read_cpu_seconds(cpu_ids)
    return busy_seconds - _read_process_seconds(), steal_seconds


def _read_process_seconds() -> float:
    """Return the CPU seconds of this process and its terminated children."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)
