"""The machine's resources, read from a synthetic sysfs."""

import pytest

from reorderlab import machine
from reorderlab.errors import InputError
from reorderlab.models.config import load_config

GIB = 2**30


CGROUP_TREES = {
    "v2": {
        "proc/self/cgroup": "0::/",
        "sys/fs/cgroup/cpu.max": "150000 100000",
        "sys/fs/cgroup/memory.max": GIB,
    },
    "v2, limits above": {
        "proc/self/cgroup": "0::/a job/step",
        "sys/fs/cgroup/a job/cpu.max": "100000 100000",
        "sys/fs/cgroup/a job/memory.max": GIB,
        "sys/fs/cgroup/a job/step/cpu.max": "max 100000",
        "sys/fs/cgroup/a job/step/memory.max": "max",
    },
    "v1": {
        "proc/self/cgroup": "5:memory:/job\n4:cpu,cpuacct:/job\n3:cpuset:/\n0::/",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": -1,
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
        "sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us": 50000,
        "sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us": 100000,
        "sys/fs/cgroup/memory/memory.limit_in_bytes": 2**63 - 4096,
        "sys/fs/cgroup/memory/job/memory.limit_in_bytes": GIB,
    },
    "v1, in a container": {
        "proc/self/cgroup": "5:memory:/docker/1f\n4:cpu:/docker/1f",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": 100000,
        "sys/fs/cgroup/cpu/cpu.cfs_period_us": 100000,
        "sys/fs/cgroup/memory/memory.limit_in_bytes": GIB,
    },
}


@pytest.mark.parametrize("kind", CGROUP_TREES)
def test_defaults_follow_cgroup_limits(write_files, use_machine, kind):
    use_machine(write_files(CGROUP_TREES[kind]), range(8))
    config = load_config({})
    assert (list(config.thread_counts), config.memory_limit) == ([1], int(0.9 * GIB))
    with pytest.raises(InputError, match="only 1 of"):
        machine.select_cpus(2)


@pytest.mark.parametrize(
    ("sizes", "expected"), [([], None), (["0K"], None), (["48K", "32768K", "1024K"], 2**25)]
)
def test_llc_size_is_largest_cache(write_files, use_machine, sizes, expected):
    path = "sys/devices/system/cpu/cpu0/cache/index{}/size"
    use_machine(write_files({path.format(i): size for i, size in enumerate(sizes)}), [0])
    assert machine.detect_llc_bytes() == expected
