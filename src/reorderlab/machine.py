"""The resources of this machine: CPUs, memory and cache."""

import math
import os
import platform
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from reorderlab.errors import InputError
from reorderlab.topology import Cpu, place_threads, read_optional_text, read_topology

# The directory that holds `sys` and `proc`.
ROOT = Path("/")

_SIZE_PATTERN = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([KMGT])(i?B)?|B)?", re.IGNORECASE)


def parse_size(text: str | int) -> int:
    """Return the bytes in `text`, such as `22MiB` or `32M`. Only `KB`, `MB`, ... are decimal."""
    match = _SIZE_PATTERN.fullmatch(str(text).strip())
    if match:
        number, prefix, unit = match.groups(default="")
        base = 1000 if unit.upper() == "B" else 1024
        if size := int(float(number) * base ** " KMGT".index(prefix.upper() or " ")):
            return size
    raise InputError(f"{text!r} is not a positive size; write it like 22MiB")


def get_affinity() -> list[int]:
    """Return the ids of the CPUs that the calling thread may run on."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


@contextmanager
def restrict_affinity(cpu_ids: Iterable[int]) -> Iterator[None]:
    """Restrict the calling thread, and the threads and processes that it starts, to `cpu_ids`."""
    previous_ids = get_affinity()
    os.sched_setaffinity(0, cpu_ids)
    try:
        yield
    finally:
        os.sched_setaffinity(0, previous_ids)


def count_usable_cpus() -> int:
    """Return the number of CPUs that the affinity mask and the cgroup's CPU quota allow."""
    return max(1, int(min(len(get_affinity()), _read_cpu_quota())))


def list_allowed_cpus() -> list[Cpu]:
    """Return the topology of the CPUs that the calling thread may run on."""
    allowed_ids = set(get_affinity())
    return [cpu for cpu in _read_online_cpus() if cpu.id in allowed_ids]


def select_cpus(thread_count: int) -> list[int]:
    """Return the CPU id of each of `thread_count` threads, as `topology.place_threads` chooses."""
    allowed_cpus = list_allowed_cpus()
    if thread_count > (usable_count := min(count_usable_cpus(), len(allowed_cpus))):
        raise InputError(
            f"threads is {thread_count}, but only {usable_count} of this machine's CPUs may"
            " be used, and oversubscribed timings are invalid; lower `threads`"
        )
    return [cpu.id for cpu in place_threads(allowed_cpus, thread_count)]


def add_smt_siblings(cpu_ids: Collection[int]) -> set[int]:
    """Return `cpu_ids` and the CPUs that share a core with them, allowed or not."""
    return set(cpu_ids).union(*(cpu.core for cpu in _read_online_cpus() if cpu.id in cpu_ids))


def read_cpu_seconds(cpu_ids: Collection[int]) -> tuple[float, float]:
    """Return the seconds since boot that `cpu_ids` were busy, and that a hypervisor stole."""
    busy_ticks = steal_ticks = 0
    # Offline CPUs have no line, so only its label identifies a line's CPU.
    lines = re.findall(r"^cpu(\d+) (.*)", read_optional_text(ROOT / "proc/stat"), re.MULTILINE)
    for cpu_id, counters in lines:
        if int(cpu_id) in cpu_ids:
            user, nice, system, _idle, _iowait, irq, softirq, steal, *_ = map(int, counters.split())
            busy_ticks += user + nice + system + irq + softirq
            steal_ticks += steal
    ticks_per_second = os.sysconf("SC_CLK_TCK")
    return busy_ticks / ticks_per_second, steal_ticks / ticks_per_second


@cache
def detect_llc_bytes() -> int | None:
    """Return the last-level cache size of the preferred core. `sysconf` gives a whole socket's."""
    return next((cpu.llc_bytes for cpu in place_threads(list_allowed_cpus(), 1)), None)


def require_llc_bytes() -> int:
    """Return `detect_llc_bytes()`, or raise InputError if the size is unknown."""
    if size := detect_llc_bytes():
        return size
    raise InputError("cannot detect the last-level cache; give its size, as in --llc 32MiB")


def get_cpu_model() -> str:
    """Return the CPU's model name. If its cores have several, they are joined, fastest first."""
    cpus = sorted(_read_online_cpus(), key=lambda cpu: cpu.core_type)
    return " + ".join(dict.fromkeys(cpu.model for cpu in cpus if cpu.model)) or platform.machine()


def get_memory_limit() -> int:
    """Return the bytes that this process may use: physical memory, or a lower cgroup limit."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for directory in _iter_cgroup_directories("memory"):
        text = read_optional_text(directory / "memory.max", directory / "memory.limit_in_bytes")
        limits += [int(field) for field in text.split() if field.isdigit()]
    return min(limits)


@cache
def _read_online_cpus() -> list[Cpu]:
    return read_topology(ROOT)


@cache
def _read_cpu_quota() -> float:
    """Return the lowest CPU quota of this process's cgroups, in CPUs, or infinity."""
    quotas = [math.inf]
    for directory in _iter_cgroup_directories("cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        fields = read_optional_text(*(directory / name for name in names)).split()
        if fields and fields[0].isdigit():
            quotas.append(int(fields[0]) / int(fields[1]))
    return min(quotas)


def _iter_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield this process's cgroup for `controller` and its ancestors, in cgroups v1 or v2."""
    membership = read_optional_text(ROOT / "proc/self/cgroup")
    for controllers, cgroup in re.findall(r"\d+:(.*?):(.*)", membership):
        if not controllers or controller in controllers.split(","):
            leaf = Path(cgroup.lstrip("/"))
            mount = ROOT / "sys/fs/cgroup" / controllers
            yield from (mount / path for path in (leaf, *leaf.parents))
