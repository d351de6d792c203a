"""Each level of the kernel cache and each failure of one, observed through the counters."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from reorderlab import jit
from reorderlab.errors import MeasurementError
from reorderlab.runtime import cache_maintenance, compiler, store
from reorderlab.runtime.kernel_cache import kernel_cache, require_compiled_code

DOUBLE = """
@jit.template
def double(x):
    return 2 * x

assert double(21) == 42
"""
PRODUCT = """
size = 50_000
identity = jit.Matrix.from_csr(np.arange(size + 1), np.arange(size), None, (size, size))
with jit.using_threads({threads}):
    assert jit.mxv(identity, np.arange(size), jit.Semiring(max, min, -np.inf)).sum() == size - 1
"""


def start_script(script, **environment):
    script = f"import json, numpy as np\nfrom reorderlab import jit\n{script}\n"
    script += "print(json.dumps({level: n for level, n in jit.counters().items() if n}))"
    command = [sys.executable, "-c", script]
    return subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE)


def wait_for_counters(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    return json.loads(output)


def get_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*")}


def clear_table(control="on"):
    jit.set_control("off")
    jit.set_control(control)


@jit.template
def triple_value(x):
    return 3 * x


def test_second_process_compiles_nothing_and_adds_no_file(cache_directory):
    assert wait_for_counters(start_script(PRODUCT.format(threads=1))) == {"compiled": 1}
    # The product is loaded from disk; only the worker loop is new at two threads.
    assert wait_for_counters(start_script(PRODUCT.format(threads=2))) == {"disk": 1, "compiled": 1}
    before = get_modification_times(cache_directory)
    assert wait_for_counters(start_script(PRODUCT.format(threads=3))) == {"disk": 2}
    assert get_modification_times(cache_directory) == before


def test_other_cpu_misses_cache(cache_directory):
    assert wait_for_counters(start_script(DOUBLE)) == {"compiled": 1}
    assert wait_for_counters(start_script(DOUBLE, NUMBA_CPU_NAME="generic")) == {"compiled": 1}
    assert sorted(row["state"] for row in cache_maintenance.list_entries()) == ["foreign", "usable"]


def test_eight_cold_processes_compile_once(cache_directory, tmp_path):
    barrier_script = f"""
import os, pathlib, time
from reorderlab.runtime import compiler
gate = pathlib.Path({str(tmp_path)!r})
(gate / f"ready-{{os.getpid()}}").touch()
while len(list(gate.glob("ready-*"))) < 8:
    time.sleep(0.02)
"""
    levels = [
        wait_for_counters(process)
        for process in [start_script(barrier_script + DOUBLE) for _ in range(8)]
    ]
    assert (levels.count({"compiled": 1}), levels.count({"disk": 1})) == (1, 7)


def test_eight_threads_compile_once(cache_directory, poll_counters):
    start_barrier = threading.Barrier(8)

    def compute_product(x):
        start_barrier.wait()
        return jit.mxv(np.ones((1, 2)), np.array([x, 1.0])).item()

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(compute_product, range(8))) == list(range(1, 9))
    assert poll_counters() == {"compiled": 1, "memory": 7}


def test_memory_hit_takes_no_lock(cache_directory):
    triple_value(1)
    with ThreadPoolExecutor(1) as other, kernel_cache._lock:
        assert other.submit(triple_value, 2).result(timeout=60) == 6


def test_killed_writer_leaves_no_entry_or_lock(cache_directory):
    kill_during_write = """
import os, pathlib
def write_half(path, content):
    with path.open("wb") as file:
        file.write(content[: len(content) // 2])
    os.kill(os.getpid(), 9)
pathlib.Path.write_bytes = write_half
"""
    writer = start_script(kill_during_write + DOUBLE)
    writer.communicate(timeout=300)
    assert writer.returncode == -signal.SIGKILL
    assert (
        len(list(cache_directory.glob(".partial-*.bin"))),
        cache_maintenance.list_entries(),
    ) == (1, [])
    assert wait_for_counters(start_script(DOUBLE)) == {"compiled": 1}
    assert cache_maintenance.clear_cache() == 1
    assert not any(path.is_file() for path in cache_directory.rglob("*"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + b"?" + data[-8:],
    ],
)
def test_damaged_entry_is_recompiled(damage, cache_directory, poll_counters):
    triple_value(1)
    (entry,) = cache_directory.glob("*.bin")
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache_maintenance.list_entries()[0]["state"] == "damaged"
    for level in {"compiled": 2}, {"disk": 1}:
        clear_table()
        assert (triple_value(2), poll_counters()) == (6, level)


def test_compilation_succeeds_without_cache_directory(cache_directory, poll_counters):
    cache_directory.parent.write_text("a file, so that not even root can write below it")
    assert [triple_value(1), triple_value(2)] == [3, 6]
    assert (poll_counters(), jit.get_control()) == ({"compiled": 1, "memory": 1}, "on")


def test_read_only_cache_loads_existing_entries(cache_directory, poll_counters, monkeypatch):
    triple_value(1)
    clear_table()
    before = get_modification_times(cache_directory)

    def raise_permission_error(path, *arguments, **options):
        raise PermissionError(13, "Read-only file system", str(path))

    # File modes would not stop root.
    for writer in "os.open", "pathlib.Path.write_text", "pathlib.Path.write_bytes":
        monkeypatch.setattr(writer, raise_permission_error)
    assert [triple_value(2), triple_value(0.5)] == [6, 1.5]
    assert (poll_counters(), jit.get_control()) == ({"compiled": 2, "disk": 1}, "on")
    assert get_modification_times(cache_directory) == before


def test_bundle_entry_loads_only_if_key_matches(
    cache_directory, poll_counters, tmp_path, monkeypatch
):
    triple_value(1)
    triple_value(0.5)
    bundle = tmp_path / "bundle"
    assert (
        cache_maintenance.export_bundle(bundle),
        cache_maintenance.clear_cache(),
        poll_counters(),
    ) == (
        2,
        2,
        {"compiled": 2},
    )
    monkeypatch.setenv("REORDERLAB_BUNDLE", str(bundle))
    clear_table("run")
    assert ([triple_value(1), triple_value(0.5)], poll_counters()) == ([3, 1.5], {"bundle": 2})

    # Intact entries under valid names, each with the other's key and code.
    one, other = bundle.iterdir()
    entries = store.read_entry(one), store.read_entry(other)
    store.write_entry(one, entries[1])
    store.write_entry(other, entries[0])
    clear_table()
    assert ([triple_value(1), triple_value(0.5)], poll_counters()) == ([3, 1.5], {"compiled": 2})


def test_compiler_failure_switches_control_to_load(cache_directory, poll_counters, monkeypatch):
    triple_value(1)
    clear_table()
    attempts = []

    def fail_compilation(*arguments):
        attempts.append(arguments)
        raise RuntimeError("simulated LLVM failure")

    monkeypatch.setattr(compiler, "compile_request", fail_compilation)
    with pytest.warns(jit.JitWarning, match="only loads") as caught:
        assert [jit.mxv(np.ones((1, 2)), [x, 1.0]).item() for x in (1.0, 2.0)] == [2, 3]
        assert [triple_value(0.5), triple_value(2)] == [1.5, 6]
    assert (len(attempts), len(caught), jit.get_control()) == (1, 1, "load")
    assert poll_counters() == {"compiled": 1, "generic": 3, "disk": 1}


@pytest.mark.parametrize(
    ("control", "levels", "level_after_resume"),
    [
        ("on", ["memory", "disk", "compiled"], "memory"),
        ("load", ["memory", "disk", "generic"], "memory"),
        ("run", ["memory", "generic", "generic"], "memory"),
        ("pause", ["generic"] * 3, "memory"),
        ("off", ["generic"] * 3, "disk"),
    ],
)
def test_control_selects_cache_levels(
    control, levels, level_after_resume, cache_directory, poll_counters
):
    in_memory, on_disk, uncached = 1, 1.0, np.float32(1)
    triple_value(on_disk)
    clear_table()
    triple_value(in_memory)
    poll_counters()
    jit.set_control(control)
    for x, level in zip((in_memory, on_disk, uncached), levels, strict=True):
        assert (triple_value(x), poll_counters()) == (3, {level: 1})
    jit.set_control("on")
    assert (triple_value(in_memory), poll_counters()) == (3, {level_after_resume: 1})


def test_require_compiled_code_rejects_generic_kernel():
    jit.set_control("pause")
    with require_compiled_code(), pytest.raises(MeasurementError, match="never timed"):
        triple_value(1)
