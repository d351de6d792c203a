"""The CPU topology in Linux's sysfs, and the selection of CPUs for a number of threads.

A *CPU* is a hardware thread, as Linux numbers them. A *core* is a physical core.
"""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from reorderlab.cpu_models import parse_cpu_models

# A larger step in maximum frequency separates two core types. The favoured cores of one type
# boost a few percent higher than the others.
MAX_FREQUENCY_STEP = 1.15
_CORE_TYPE_NAMES = {0: "performance", 1: "efficiency", 2: "low-power"}


class Cpu(NamedTuple):
    """An online CPU. Where sysfs is silent, it is a core of its own in the only cache and node."""

    id: int
    core: frozenset[int]
    """The online CPUs of its core: itself and its SMT siblings."""
    core_type: int
    """The rank of its core's type; 0 is the fastest."""
    core_type_name: str
    """Empty unless the machine has several types."""
    llc: int
    """The lowest id of the CPUs that share its last-level cache."""
    llc_bytes: int | None
    node: int | None
    has_local_memory: bool
    package: str
    model: str


class _Cache(NamedTuple):
    level: int
    size_bytes: int
    first_cpu_id: int


class _Performance(NamedTuple):
    """What the kernel reports about the speed of a CPU; 0 where it reports nothing."""

    capacity: int
    max_frequency: int


type _Level = Callable[[Cpu], Hashable]


def read_optional_text(*paths: Path) -> str:
    """Return the joined text of those `paths` that this system has."""
    return "\n".join(path.read_text() for path in paths if os.access(path, os.R_OK))


def read_topology(root: Path) -> list[Cpu]:
    """Return the online CPUs, by id, from `root/sys` and `root/proc`."""
    cpu_root, node_root = root / "sys/devices/system/cpu", root / "sys/devices/system/node"
    online_ids = _find_online_cpus(cpu_root) or frozenset(range(os.cpu_count() or 1))
    directories = {cpu_id: cpu_root / f"cpu{cpu_id}" for cpu_id in sorted(online_ids)}
    models = defaultdict(str, parse_cpu_models(read_optional_text(root / "proc/cpuinfo")))
    caches = {cpu_id: _read_caches(directory) for cpu_id, directory in directories.items()}
    nodes = {
        cpu_id: int(directory.name.removeprefix("node"))
        for directory in node_root.glob("node[0-9]*")
        for cpu_id in _read_id_list(directory / "cpulist")
    }
    memory_nodes = _read_id_list(node_root / "has_memory")

    def get_microarchitecture(cpu_id: int) -> Hashable:
        # The last level belongs to the chiplet, and may differ between equal cores.
        return models[cpu_id], *(cache.size_bytes for cache in caches[cpu_id][:-1])

    performance = {cpu_id: _read_performance(path) for cpu_id, path in directories.items()}
    core_types = _rank_core_types(_group_by(directories, get_microarchitecture), performance)
    type_names = _name_core_types({rank: models[cpu_id] for cpu_id, rank in core_types.items()})
    return [
        Cpu(
            id=cpu_id,
            core=_read_id_list(directory / "topology/thread_siblings_list") & online_ids | {cpu_id},
            core_type=core_types[cpu_id],
            core_type_name=type_names[core_types[cpu_id]],
            llc=caches[cpu_id][-1].first_cpu_id if caches[cpu_id] else 0,
            llc_bytes=max((cache.size_bytes for cache in caches[cpu_id]), default=0) or None,
            node=nodes.get(cpu_id),
            has_local_memory=nodes.get(cpu_id) in memory_nodes,
            package=read_optional_text(directory / "topology/physical_package_id").strip(),
            model=models[cpu_id],
        )
        for cpu_id, directory in directories.items()
    ]


def place_threads(allowed_cpus: Sequence[Cpu], thread_count: int) -> list[Cpu]:
    """Return the CPU of each of `thread_count` threads, which must not exceed `allowed_cpus`.

    Threads get a core each, of the fastest type that has enough cores, in the fewest packages,
    NUMA nodes and last-level caches. If no type has enough, they fill the types from the fastest
    down, and then the SMT siblings.
    """
    allowed_ids = {cpu.id for cpu in allowed_cpus}

    def get_tier(cpu: Cpu) -> tuple[int, int]:
        return sorted(cpu.core & allowed_ids).index(cpu.id), cpu.core_type

    tiers = _group_by(sorted(allowed_cpus, key=get_tier), get_tier)
    # A node may hold several caches (chiplets), or a cache several nodes (sub-NUMA clustering).
    levels: list[_Level] = [attrgetter("package"), attrgetter("node"), attrgetter("llc")]
    levels.sort(key=lambda level: len(set(map(level, allowed_cpus))))
    for tier in tiers:
        smt_index, _ = get_tier(tier[0])
        if smt_index == 0 and len(tier) >= thread_count:
            return _select_compact(tier, thread_count, levels)
    selected: list[Cpu] = []
    for tier in tiers:
        if count := min(len(tier), thread_count - len(selected)):
            selected += _select_compact(tier, count, levels)
    return selected


def _group_by[T](items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Return `items` in groups of equal `key`, in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _select_compact(cpus: list[Cpu], count: int, levels: Sequence[_Level]) -> list[Cpu]:
    """Return `count` of `cpus` in few groups of each of `levels`, which go from coarse to fine."""
    if not levels:
        return cpus[:count]

    def compute_cost(selection: list[Cpu]) -> tuple[int, ...]:
        group_counts = [len(set(map(level, selection))) for level in levels]
        first = selection[0]
        return *group_counts, not first.has_local_memory, -(first.llc_bytes or 0), first.id

    groups = _group_by(cpus, levels[0])
    selected: list[Cpu] = []
    while missing_count := count - len(selected):
        step = min(missing_count, max(map(len, groups)))
        options = [_select_compact(g, step, levels[1:]) for g in groups if len(g) >= step]
        best = min(options, key=compute_cost)
        groups = [group for group in groups if best[0] not in group]
        selected += best
    return selected


def _rank_core_types(
    microarchitectures: list[list[int]], performance: dict[int, _Performance]
) -> dict[int, int]:
    """Return the type rank of each CPU id. A type is one microarchitecture at one frequency."""
    core_types: list[list[int]] = []
    for cpu_ids in microarchitectures:
        ordered = sorted(cpu_ids, key=lambda cpu_id: performance[cpu_id].max_frequency)
        core_types.append(ordered[:1])
        for slower, faster in pairwise(ordered):
            # A CPU without a frequency is no evidence of a second type.
            limit = MAX_FREQUENCY_STEP * (performance[slower].max_frequency or math.inf)
            if performance[faster].max_frequency > limit:
                core_types.append([])
            core_types[-1].append(faster)
    core_types.sort(key=lambda cpu_ids: max(map(performance.__getitem__, cpu_ids)), reverse=True)
    return {cpu_id: rank for rank, cpu_ids in enumerate(core_types) for cpu_id in cpu_ids}


def _name_core_types(models: dict[int, str]) -> dict[int, str]:
    """Return the name of each type rank in `models`: its model, if that tells the types apart."""
    if len(models) == 1:
        return {0: ""}
    if len(set(models.values())) == len(models):
        return models
    return {rank: _CORE_TYPE_NAMES.get(rank, f"type {rank}") for rank in models}


def _find_online_cpus(cpu_root: Path) -> frozenset[int]:
    """Return the ids of the online CPUs. A container may renumber the list in `cpu_root/online`."""
    return frozenset(
        int(topology.parent.name.removeprefix("cpu"))
        for topology in cpu_root.glob("cpu[0-9]*/topology")
        if read_optional_text(topology.parent / "online").strip() != "0"
    )


def _read_caches(cpu_directory: Path) -> list[_Cache]:
    """Return the caches of one CPU, from the first level to the last."""
    caches = (
        _Cache(
            _read_integer(directory / "level"),
            1024 * _read_integer(directory / "size"),
            _read_integer(directory / "shared_cpu_list"),
        )
        for directory in sorted(cpu_directory.glob("cache/index*"))
    )
    return sorted(caches, key=attrgetter("level"))


def _read_performance(cpu_directory: Path) -> _Performance:
    return _Performance(
        _read_integer(cpu_directory / "cpu_capacity"),
        _read_integer(cpu_directory / "cpufreq/cpuinfo_max_freq"),
    )


def _read_id_list(path: Path) -> frozenset[int]:
    """Return the ids in the file `path`, a list in the kernel's format, such as `0-3,8`."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?", read_optional_text(path))
    return frozenset(i for first, last in ranges for i in range(int(first), int(last or first) + 1))


def _read_integer(path: Path) -> int:
    """Return the leading digits of the file `path` (48 for `48K`), or 0 if it has none."""
    match = re.match(r"\d+", read_optional_text(path))
    return int(match[0]) if match else 0
