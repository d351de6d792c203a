"""Thread placement: on real machines' sysfs trees against hwloc, and on synthetic ones."""

import os
import shutil
import subprocess
import tarfile
from functools import cache
from xml.etree import ElementTree

import msgspec
import pytest

from reorderlab import machine
from reorderlab.cpu_models import parse_cpu_models
from reorderlab.errors import InputError
from reorderlab.measure.provenance import (
    Machine,
    build_setup,
    compute_placement,
    describe_machine,
    format_placement,
)
from reorderlab.measure.settings import Settings

X925, A725 = "ARM Cortex-X925", "ARM Cortex-A725"
# By thread count, the expected (cores, threads per core, caches, NUMA nodes, packages). The last
# count is that of all allowed CPUs. None means that the machine has too few.
EXPECTED_PLACEMENTS = {
    "arm-2-sockets-128-cores": {
        2: (2, 1, 1, 1, 1), 16: (16, 1, 1, 1, 1), 64: (64, 1, 2, 2, 1), 128: (128, 1, 4, 4, 2),
    },
    "arm-gb10-hybrid": {
        2: (2, 1, 1, 1, 1), 8: (8, 1, 2, 1, 1), 16: (16, 1, 2, 1, 1), 20: (20, 1, 2, 1, 1),
    },
    "core-i7-1370p-hybrid": {
        2: (2, 1, 1, 1, 1), 14: (14, 1, 1, 1, 1), 16: (14, 2, 1, 1, 1), 20: (14, 2, 1, 1, 1),
    },
    "opteron-6134-cgroup2-cpuset": {2: (2, 1, 1, 1, 1), 16: None, 6: (6, 1, 2, 2, 1)},
    "xeon-e5-2680-offline-cpus": {2: (2, 1, 1, 1, 1), 16: (16, 1, 2, 2, 2), 17: (17, 1, 2, 2, 2)},
    "xeon-gold-6230-2-sockets-4-nodes": {
        2: (2, 1, 1, 1, 1), 16: (16, 1, 1, 2, 1), 40: (40, 1, 2, 4, 2), 80: (40, 2, 2, 4, 2),
    },
    "xeon-silver-4108-2-sockets": {
        2: (2, 1, 1, 1, 1), 16: (16, 1, 2, 2, 2), 32: (16, 2, 2, 2, 2),
    },
}  # fmt: skip


@pytest.fixture(scope="module")
def load_real_machine(shared, tmp_path_factory):
    """A function from a machine's name to its unpacked root and hwloc's XML of it."""
    if not shutil.which("lstopo-no-graphics"):
        pytest.skip("needs hwloc's lstopo-no-graphics")

    @cache
    def unpack_machine(name):
        directory = tmp_path_factory.mktemp(name)
        with tarfile.open(shared / f"topologies/{name}.tar.bz2") as archive:
            archive.extractall(directory, filter="tar")
        (root,) = directory.iterdir()
        variables = {"HWLOC_FSROOT": str(root), "HWLOC_COMPONENTS": "linux,stop"}
        command = ["lstopo-no-graphics", "--no-io", "--of", "xml"]
        xml = subprocess.check_output(command, env=os.environ | variables)
        return root, ElementTree.fromstring(xml)

    return unpack_machine


def parse_cpuset(element):
    """Return the CPU ids of an hwloc object, whose `cpuset` is a list of 32-bit words."""
    words = reversed(element.get("cpuset").split(","))
    mask = sum(int(word or "0", 16) << 32 * index for index, word in enumerate(words))
    return {cpu_id for cpu_id in range(mask.bit_length()) if mask >> cpu_id & 1}


def list_cpusets(xml, object_type):
    return [parse_cpuset(element) for element in xml.iterfind(f".//object[@type='{object_type}']")]


def count_occupancy(xml, object_type, cpu_ids):
    """Return the number of `cpu_ids` in each occupied object. Those in none count as one more."""
    counts = [len(cpuset & cpu_ids) for cpuset in list_cpusets(xml, object_type)]
    return [count for count in [*counts, len(cpu_ids) - sum(counts)] if count]


@pytest.mark.parametrize("name", EXPECTED_PLACEMENTS)
def test_placement_on_real_machine_matches_hwloc(load_real_machine, use_machine, name):
    root, xml = load_real_machine(name)
    # The kernel derives the affinity from the cpuset and the online CPUs, as hwloc does.
    allowed_ids = set().union(*list_cpusets(xml, "PU"))
    assert len(allowed_ids) == list(EXPECTED_PLACEMENTS[name])[-1]
    use_machine(root, allowed_ids)
    for threads, expected in EXPECTED_PLACEMENTS[name].items():
        placement = compute_placement(describe_machine(), threads)
        if expected is None:
            assert placement is None
            with pytest.raises(InputError, match=f"only {len(allowed_ids)} of"):
                machine.select_cpus(threads)
            continue
        cpu_ids = set(machine.select_cpus(threads))
        assert len(cpu_ids) == threads
        assert cpu_ids <= allowed_ids
        cores, *domains = (
            count_occupancy(xml, object_type, cpu_ids)
            for object_type in ("Core", "L3Cache", "NUMANode", "Package")
        )
        assert (len(cores), max(cores), *map(len, domains)) == expected
        assert msgspec.structs.astuple(placement)[:5] == expected
        siblings = [core for core in list_cpusets(xml, "Core") if core & cpu_ids]
        assert machine.add_smt_siblings(cpu_ids) == set().union(*siblings)


@pytest.mark.parametrize(
    ("name", "threads", "core_types"),
    [
        ("core-i7-1370p-hybrid", 2, {"performance": 2}),
        ("core-i7-1370p-hybrid", 6, {"performance": 6}),
        ("core-i7-1370p-hybrid", 8, {"efficiency": 8}),
        ("core-i7-1370p-hybrid", 16, {"performance": 6, "efficiency": 8}),
        ("arm-gb10-hybrid", 2, {X925: 2}),
        ("arm-gb10-hybrid", 10, {X925: 10}),
        ("arm-gb10-hybrid", 16, {X925: 10, A725: 6}),
    ],
)
def test_hybrid_core_types_match_hwloc(load_real_machine, use_machine, name, threads, core_types):
    root, xml = load_real_machine(name)
    use_machine(root, range(20))
    assert compute_placement(describe_machine(), threads).core_types == core_types
    cpu_ids, cores_by_frequency = set(machine.select_cpus(threads)), {}
    for kind in xml.iterfind("cpukind"):
        frequency = int(kind.find("info[@name='FrequencyMaxMHz']").get("value"))
        used_ids = parse_cpuset(kind) & cpu_ids
        count = len(count_occupancy(xml, "Core", used_ids))
        cores_by_frequency[frequency] = cores_by_frequency.get(frequency, 0) + count
    slow_count, fast_count = (count for _, count in sorted(cores_by_frequency.items()))
    assert fast_count == core_types.get("performance", core_types.get(X925, 0))
    assert slow_count == core_types.get("efficiency", core_types.get(A725, 0))


@pytest.mark.parametrize(
    ("name", "model", "llc_mib"),
    [
        ("arm-2-sockets-128-cores", "HiSilicon Kunpeng-920", 32),
        ("arm-gb10-hybrid", f"{X925} + {A725}", 16),
        (
            "xeon-silver-4108-2-sockets",
            "Intel(R) Xeon(R) Silver 4108 CPU @ 1.80GHz (family 6, model 85)",
            11,
        ),
    ],
)
def test_real_machine_has_model_name_and_llc(load_real_machine, use_machine, name, model, llc_mib):
    use_machine(load_real_machine(name)[0], range(20))
    assert (machine.get_cpu_model(), machine.detect_llc_bytes()) == (model, llc_mib << 20)


def build_sysfs(cpu_count, **attributes):
    """Return the files of `cpu_count` CPUs. Each of `attributes` is a function of the CPU id."""
    defaults = {"core": lambda i: i, "frequency": lambda i: 3000, "online": lambda i: 1}
    defaults |= {"l2_kib": lambda i: 512, "l3_kib": lambda i: 8192}
    get = defaults | dict.fromkeys(["package", "llc", "node"], lambda i: 0) | attributes

    def list_peers(name, cpu_id):
        return ",".join(str(i) for i in range(cpu_count) if get[name](i) == get[name](cpu_id))

    files = {}
    for i in range(cpu_count):
        cpu_files = {
            "online": get["online"](i),
            "topology/thread_siblings_list": list_peers("core", i),
            "topology/physical_package_id": get["package"](i),
            "cpufreq/cpuinfo_max_freq": 1000 * get["frequency"](i),
            "cache/index0/level": 2,
            "cache/index0/size": f"{get['l2_kib'](i)}K",
            "cache/index1/level": 3,
            "cache/index1/size": f"{get['l3_kib'](i)}K",
            "cache/index1/shared_cpu_list": list_peers("llc", i),
        }
        files |= {f"cpu/cpu{i}/{name}": text for name, text in cpu_files.items()}
        files[f"node/node{get['node'](i)}/cpulist"] = list_peers("node", i)
    return {f"sys/devices/system/{name}": text for name, text in files.items()}


ALTERNATING_SOCKETS = dict.fromkeys(["package", "llc", "node"], lambda i: i % 2)
ADJACENT_SIBLINGS = {"core": lambda i: i // 2}
CHIPLETS = {"llc": lambda i: i // 4}
ALL_CPUS = range(8)
SYNTHETIC_CASES = {
    "alternating sockets": (ALTERNATING_SOCKETS, ALL_CPUS, [0, 2]),
    "second socket only when full": (ALTERNATING_SOCKETS, ALL_CPUS, [0, 2, 4, 6, 1]),
    "siblings last": (ADJACENT_SIBLINGS, ALL_CPUS, [0, 2, 4, 6, 1]),
    "cpuset of second siblings": (ADJACENT_SIBLINGS, [1, 3, 4, 5], [1, 3, 4]),
    "cpuset across chiplets": (CHIPLETS, [3, 4, 5], [4, 5]),
    "offline CPU": (CHIPLETS | {"online": lambda i: int(i != 1)}, ALL_CPUS, [4, 5, 6, 7]),
    "nodes within one cache": ({"node": lambda i: i % 2}, ALL_CPUS, [0, 2, 4]),
    "node with fewest caches": (
        {"node": lambda i: i // 4, "llc": lambda i: min(i, 4)},
        ALL_CPUS,
        [4, 5, 6],
    ),
    "larger cache": (CHIPLETS | {"l3_kib": lambda i: 8192 << i // 4}, ALL_CPUS, [4, 5]),
    "fast cores": ({"frequency": lambda i: 5100 if i > 5 else 3300}, ALL_CPUS, [6, 7]),
    "too few fast cores": ({"frequency": lambda i: 5100 if i > 5 else 3300}, ALL_CPUS, [0, 1, 2]),
    "favoured cores are no type": (
        CHIPLETS | {"frequency": lambda i: 5200 if i in (3, 4) else 5000},
        ALL_CPUS,
        [0, 1],
    ),
    "types of similar frequency": (
        {"frequency": lambda i: 4900 if i > 5 else 4400, "l2_kib": lambda i: 3072 + (i <= 5)},
        ALL_CPUS,
        [6, 7],
    ),
}


@pytest.mark.parametrize("case", SYNTHETIC_CASES)
def test_select_cpus_on_synthetic_machine(write_files, use_machine, case):
    attributes, allowed_ids, expected = SYNTHETIC_CASES[case]
    root = write_files(build_sysfs(8, **attributes))
    use_machine(root, allowed_ids)
    assert machine.select_cpus(len(expected)) == expected
    # A worker restricts itself to its CPUs, and then selects again.
    use_machine(root, expected)
    assert machine.select_cpus(len(expected)) == expected


def test_setups_differ_only_between_unlike_placements(write_files, use_machine):
    root = write_files(build_sysfs(8, **ADJACENT_SIBLINGS, **CHIPLETS))

    def build_cpuset_setup(*allowed_ids):
        use_machine(root, allowed_ids)
        # A login node knows a compute node only by this JSON.
        node = msgspec.json.decode(msgspec.json.encode(describe_machine()), type=Machine)
        return build_setup(Settings(threads=2), node)

    one_cache = build_cpuset_setup(0, 2)
    assert one_cache == build_cpuset_setup(5, 7)
    assert one_cache != build_cpuset_setup(0, 1)
    assert one_cache != build_cpuset_setup(0, 4)


def test_format_placement_names_smt_and_core_types(write_files, use_machine):
    sysfs = build_sysfs(
        8, core=lambda i: i // 2 if i < 4 else i, frequency=lambda i: 5000 >> i // 4
    )
    use_machine(write_files(sysfs), [0, 1, 4])
    assert [format_placement(describe_machine(), threads) for threads in (1, 3, 4)] == [
        "1 thread on 1 physical core (1 performance), 1 last-level cache, 1 NUMA node, 1 socket:"
        " CPU 0",
        "3 threads on 2 physical cores (1 performance, 1 efficiency) shared by up to 2 threads each"
        " (SMT), 1 last-level cache, 1 NUMA node, 1 socket: CPUs 0,4,1",
        "4 threads: no placement, as only 3 CPUs may be used here",
    ]


def test_machine_without_sysfs_has_one_core_per_cpu(tmp_path, use_machine, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 4)
    use_machine(tmp_path, [1, 2, 3])
    assert machine.select_cpus(2) == [1, 2]
    assert compute_placement(describe_machine(), 2).cores == 2
    assert machine.detect_llc_bytes() is None


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("CPU implementer\t: 0x41\nCPU part\t: 0xd40", "ARM Neoverse-V1"),
        ("CPU implementer\t: 0x41\nCPU part\t: 0xfff", "ARM part 0xfff"),
        ("CPU implementer\t: 0x01\nCPU part\t: 0xd40", "Arm implementer 0x01 part 0xd40"),
        ("cpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC", "AMD EPYC (family 25, model 1)"),
        ("cpu\t\t: POWER9, altivec supported", "POWER9, altivec supported"),
    ],
)
def test_parse_cpu_models_tells_models_apart(fields, expected):
    assert parse_cpu_models(f"processor\t: 3\n{fields}\n\nHardware\t: board\n") == {3: expected}
