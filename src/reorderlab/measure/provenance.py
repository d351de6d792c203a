"""The provenance of a measurement: the machine, the code and the libraries."""

import platform
import subprocess
from collections import Counter
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from msgspec.structs import asdict

from reorderlab.machine import detect_llc_bytes, get_affinity, get_cpu_model, list_allowed_cpus
from reorderlab.measure.graphbrew import GraphBrewBuild
from reorderlab.measure.settings import Settings
from reorderlab.models.placement import Placement
from reorderlab.models.record import (
    RECORD_SCHEMA,
    GraphIdentity,
    MeasuredRecord,
    Provenance,
    Setup,
    Usage,
)
from reorderlab.models.serialization import Model, to_json_value
from reorderlab.resources import PACKAGE_DIRECTORY
from reorderlab.runtime.pool import THREADING_LAYER, thread_count
from reorderlab.topology import Cpu, place_threads

LIBRARIES = ("numba", "llvmlite", "numpy", "scipy")


class Machine(Model):
    """All that a setup takes from a machine, so that a cluster's login node can build a node's."""

    cpu: str
    llc_bytes: int | None
    allowed_cpus: list[Cpu]


def describe_machine() -> Machine:
    """Return the description of the machine that this process runs on."""
    return Machine(get_cpu_model(), detect_llc_bytes(), list_allowed_cpus())


def compute_placement(machine: Machine, threads: int) -> Placement | None:
    """Return the placement of `threads` threads on `machine`, or None if it has too few CPUs."""
    if threads > len(machine.allowed_cpus):
        return None
    cpus = place_threads(machine.allowed_cpus, threads)
    threads_by_core = Counter(cpu.core for cpu in cpus)
    type_names = {cpu.core: cpu.core_type_name for cpu in cpus if cpu.core_type_name}
    return Placement(
        cores=len(threads_by_core),
        threads_per_core=max(threads_by_core.values()),
        caches=len({cpu.llc for cpu in cpus}),
        nodes=len({cpu.node for cpu in cpus}),
        packages=len({cpu.package for cpu in cpus}),
        core_types=dict(Counter(type_names.values())),
    )


def format_placement(machine: Machine, threads: int) -> str:
    """Return one line that says where `threads` threads run on `machine`."""
    subject = f"{threads} thread{'s' * (threads > 1)}"
    if not (placement := compute_placement(machine, threads)):
        return f"{subject}: no placement, as only {len(machine.allowed_cpus)} CPUs may be used here"
    cpu_ids = ",".join(str(cpu.id) for cpu in place_threads(machine.allowed_cpus, threads))
    return f"{subject} on {placement}: CPU{'s' * (threads > 1)} {cpu_ids}"


def build_setup(settings: Settings, machine: Machine, code_hash: str | None = None) -> Setup:
    """Return the setup of a measurement with `settings` on `machine`, under these libraries."""
    versions = dict(get_library_versions())
    if settings.graphbrew and not settings.is_native:
        versions["graphbrew"] = GraphBrewBuild(settings.graphbrew, cores=()).compute_digest()
    return Setup(
        cpu=machine.cpu,
        llc_bytes=machine.llc_bytes,
        threads=settings.threads,
        threading_layer=THREADING_LAYER if settings.is_native else "OpenMP",
        code_hash=code_hash,
        versions=versions,
        placement=compute_placement(machine, settings.threads),
        settings=settings.to_recorded(),
    )


def create_record(
    identity: GraphIdentity, setup: Setup, graph_hash: str | None = None, usage: Usage | None = None
) -> MeasuredRecord:
    """Return a record of `identity` under `setup`, dated now, for `append_draw` to fill."""
    environment = asdict(setup)
    settings = environment.pop("settings")
    return MeasuredRecord(
        schema=RECORD_SCHEMA,
        **identity._asdict(),
        detail=None,
        usage=usage,
        settings=settings,
        provenance=Provenance(**environment, **_get_run_metadata(), graph_hash=graph_hash),
        vertices=0,
        edges=0,
        observations=[],
        decisions={},
        arms={},
    )


def describe_environment() -> dict[str, Any]:
    """Return the provenance of a benchmark's result, as a JSON object."""
    setup = to_json_value(build_setup(Settings(threads=thread_count()), describe_machine()))
    names = ("cpu", "llc_bytes", "threads", "placement", "versions")
    return {name: setup.get(name) for name in names} | _get_run_metadata()


@cache
def get_library_versions() -> dict[str, str]:
    """Return the versions of Python and `LIBRARIES`."""
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def _get_run_metadata() -> dict[str, Any]:
    """Return the fields of `Provenance` in which pooled records may differ."""
    return {
        "release": version("reorderlab"),
        "commit": _read_commit(),
        "affinity": get_affinity(),
        "measured_at": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def _read_commit() -> str | None:
    """Return the commit of the built package or the checkout, with `-dirty` if `src/` differs."""
    if (commit_file := PACKAGE_DIRECTORY / "project" / "COMMIT").exists():
        return commit_file.read_text().strip()
    root = PACKAGE_DIRECTORY.parents[1]
    if not (root / ".git").exists():
        return None

    def run_git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=root, text=True).strip()

    try:
        return run_git("rev-parse", "HEAD") + ("-dirty" if run_git("status", "-s", "src") else "")
    except OSError, subprocess.CalledProcessError:
        return None
