"""The engine that runs the binaries of the user's GraphBrew build."""

import hashlib
import itertools
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reorderlab import machine
from reorderlab.errors import InputError, MeasurementError, WrongAnswerError
from reorderlab.graph.csr import Graph
from reorderlab.graph.shuffle import attach_hash_weights
from reorderlab.io.formats.gap import write_sg
from reorderlab.io.formats.lo import write_lo
from reorderlab.kernels.pr import MAX_ITERATIONS, TIMED_ITERATIONS
from reorderlab.kernels.registry import KERNELS
from reorderlab.kernels.sssp import choose_delta
from reorderlab.measure.engine import AppliedOrder
from reorderlab.measure.memory import GRAPHBREW_MAPPING_BYTES, prefault_memory
from reorderlab.orderings.order import Order
from reorderlab.orderings.reorder import reorder
from reorderlab.runtime.pool import thread_count
from reorderlab.selector.rule import STUDY_KERNELS

PROGRAMS = ("converter", *STUDY_KERNELS)
STAGE_LABELS = {
    "mapping": "Reorder Core Time",
    "validation": "Reorder Validation Time",
    "relocation": "Reorder Apply Time",
}
# Parts of the mapping stage under `8:boost`: Rabbit itself, and two steps of the wrapper around it.
RABBIT_LABELS = {
    "own_timer": "RabbitOrder Map Time",
    "degree_sort": "Sort Map Time",
    "relabelled_copy": "Relabel Map Time",
}
RULE_ORDER = "14:_:_:_:allkernel-lowreuse-rule:best-endtoend:1"
# GraphBrew prints five decimals, so a printed 0 means 0 to 5e-6 seconds. This is the midpoint.
ZERO_TIMING_SECONDS = 2.5e-6
PAGERANK_KERNELS = ("pr", "pr_spmv")


def parse_timings(output: str, label: str) -> list[float]:
    """Return the seconds on the lines `label: seconds` of `output`."""
    matches = re.findall(rf"^{re.escape(label)}: *(\d\S*)", output, re.MULTILINE)
    if not matches:
        raise MeasurementError(f"GraphBrew printed no line {label!r}")
    return [float(number) or ZERO_TIMING_SECONDS for number in matches]


def build_kernel_options(kernel: str, sources: Sequence[int], delta: float) -> list[str]:
    """Return the options that run the study's form of `kernel` once for each of `sources`."""
    options = ["-n", str(len(sources))]
    if KERNELS[kernel].needs_source:
        distinct = dict.fromkeys(sources)
        options += ["-r", ",".join(map(str, distinct)), "-R", str(len(sources) // len(distinct))]
    if kernel in PAGERANK_KERNELS:
        options += ["-F", "-i", str(TIMED_ITERATIONS)]
    return options + {"bc": ["-i", "1"], "sssp": ["-W", "hash", "-d", str(delta)]}.get(kernel, [])


@dataclass(frozen=True)
class GraphBrewBuild:
    """The programs in `directory`, a checkout or its `bench/bin`. They run in `scratch`."""

    directory: Path
    scratch: Path = Path()
    cores: Sequence[int] = field(default_factory=lambda: machine.select_cpus(thread_count()))
    """The CPU id of each OpenMP thread."""

    def find_program(self, name: str) -> Path:
        """Return the absolute path of the program `name`."""
        for directory in (self.directory / "bench" / "bin", self.directory):
            if (directory / name).is_file():
                return (directory / name).resolve()
        raise InputError(f"{self.directory}: no program {name!r} in it or in its bench/bin")

    def compute_digest(self) -> str:
        """Return the SHA-256 of all `PROGRAMS`."""
        binaries = b"".join(self.find_program(name).read_bytes() for name in PROGRAMS)
        return hashlib.sha256(binaries).hexdigest()

    def build_environment(self) -> dict[str, str]:
        """Return the environment variables that pin the programs' threads to `cores`."""
        variables = {
            "OMP_NUM_THREADS": str(len(self.cores)),
            "OMP_PLACES": ",".join(f"{{{core}}}" for core in self.cores),
            "OMP_PROC_BIND": "close",
            "GRAPHBREW_TOPOLOGY_ANALYSIS": "0",
        }
        return os.environ | variables

    def build_command(self, name: str, graph_file: str, *options: str) -> list[str]:
        """Return the command line of the program `name` on the symmetrised `graph_file`."""
        return [str(self.find_program(name)), "-f", graph_file, "-s", *options]

    def run(self, name: str, graph_file: str, *options: str) -> str:
        """Run the program `name` and return its stdout. Paths are relative to `scratch`."""
        with machine.restrict_affinity(self.cores):
            process = subprocess.run(
                self.build_command(name, graph_file, *options),
                cwd=self.scratch,
                env=self.build_environment(),
                capture_output=True,
                text=True,
                errors="replace",
            )
        if status := process.returncode:
            last_line = (process.stderr or process.stdout).strip().rpartition("\n")[2]
            raise MeasurementError(f"GraphBrew's {name} exited with {status}: {last_line}")
        return process.stdout


class GraphBrewEngine:
    """The engine of GraphBrew's programs. All times are those that they print."""

    # Each batch is a process that must first load and relocate the graph.
    trials_per_batch: int | None = None

    def __init__(self, graph: Graph, build: GraphBrewBuild, verify: bool = True) -> None:
        """With `verify`, GraphBrew's verifier runs once for each kernel and applied order."""
        self._graph, self._build, self._verify = graph, build, verify
        self.delta = choose_delta(attach_hash_weights(graph))
        self._mapping_indices = itertools.count()
        write_sg(graph, build.scratch / "graph.sg")

    def time_features(self) -> float:
        output = self._build.run("pr", "graph.sg", "-n", "1", "-i", "1", "-o", RULE_ORDER)
        return parse_timings(output, "Adaptive Feature Time")[0]

    def apply_order(self, order: Order) -> AppliedOrder:
        path = self._build.scratch / f"mapping{next(self._mapping_indices)}.lo"
        order_spec, seconds = "0", dict.fromkeys([*STAGE_LABELS, "weighted_relocation"], 0.0)
        if order.renumbers:
            order_spec, seconds = f"13:{path.name}", self._write_mapping(order, path)
        verified_kernels: set[str] = set()

        def run_trials(kernel: str, sources: Sequence[int]) -> list[float]:
            if self._verify and kernel not in verified_kernels:
                self._verify_kernel(kernel, order_spec, sources)
                verified_kernels.add(kernel)
            return parse_timings(self._run_kernel(kernel, order_spec, sources), "Trial Time")

        def get_graph() -> Graph:
            return reorder(self._graph, f"13:{path}" if order.renumbers else order).graph

        return AppliedOrder(seconds, run_trials, get_graph)

    def _write_mapping(self, order: Order, path: Path) -> dict[str, float]:
        """Write the mapping of `order` to the `.lo` file `path`. Return the seconds by stage."""
        order_spec, original_ids = str(order.graphbrew), self._graph.get_original_ids()
        if order.ordering and not order.has_cost:
            # The user's file lists the user's ids, which GraphBrew does not know.
            write_lo(original_ids[order.ordering(self._graph)], path)
            order_spec = f"13:{path.name}"
        prefault_memory(self._graph, *GRAPHBREW_MAPPING_BYTES)
        output = self._build.run("converter", "graph.sg", "-o", order_spec, "-q", path.name)
        labels = STAGE_LABELS | (RABBIT_LABELS if RABBIT_LABELS["own_timer"] in output else {})
        seconds = {stage: parse_timings(output, label)[0] for stage, label in labels.items()}
        # This takes the stored mapping: on a weighted graph the orderings would use the weights.
        source = int(original_ids[self._graph.neighbors[0]])
        output = self._run_kernel("sssp", f"13:{path.name}", [source])
        seconds["weighted_relocation"] = parse_timings(output, STAGE_LABELS["relocation"])[0]
        return seconds if order.has_cost else seconds | {"mapping": 0.0}

    def _run_kernel(self, name: str, order_spec: str, sources: Sequence[int], *options: str) -> str:
        arguments = build_kernel_options(name, sources, self.delta)
        return self._build.run(name, "graph.sg", "-o", order_spec, *arguments, *options)

    def _verify_kernel(self, name: str, order_spec: str, sources: Sequence[int]) -> None:
        """Run the verifier of the kernel `name` in its own process, apart from the timed trials."""
        if name in PAGERANK_KERNELS:
            options = "-o", order_spec, "-n", "1", "-i", str(MAX_ITERATIONS), "-v"
            output = self._build.run(name, "graph.sg", *options)
        else:
            output = self._run_kernel(name, order_spec, sources[:1], "-v")
        if not re.search(r"^Verification: *PASS", output, re.MULTILINE):
            raise WrongAnswerError(f"GraphBrew's {name} failed its own verification")
