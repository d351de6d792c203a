"""An executable as an ordering: it reads the graph from a file, and writes a `.lo` mapping."""

import hashlib
import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
lazy import psutil

from reorderlab.errors import InputError
from reorderlab.graph.csr import Graph
from reorderlab.orderings.external import find_permutation_indices
from reorderlab.runtime.kernel_cache import exclude_from_timing
from reorderlab.runtime.pool import thread_count
lazy from reorderlab.io.edges import EdgeList
lazy from reorderlab.io.formats import write_edges
lazy from reorderlab.io.formats.registry import FORMATS

_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")
# A campaign replaces {graph} before the command runs.
_BUILTIN_PLACEHOLDERS = {"input", "output", "threads", "vertices", "graph"}
# Linux counts a parent's resident memory in its child's peak, so a small process is the parent.
_LAUNCHER = """
import os, sys, time
from _signal import SIGPIPE, SIGXFSZ
start = time.perf_counter()
try:
    pid = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, setsigdef=[SIGPIPE, SIGXFSZ])
except OSError as error:
    sys.exit(error.strerror)
_, status, usage = os.wait4(pid, 0)
report = [time.perf_counter() - start, os.waitstatus_to_exitcode(status), 1024 * usage.ru_maxrss]
with open(sys.argv[1], "w") as file:
    print(report, file=file)
"""


@dataclass(eq=False)
class Command:
    """A command line with placeholders. Calling it runs the program, without a shell."""

    arguments: list[str]
    parameters: Mapping[str, Any]
    format: str = "el"
    """The suffix of the input file."""
    seconds_pattern: str | None = None
    timeout: float | None = None
    seconds: float = field(default=0.0, init=False)
    """Of the last run: the reported time with a `seconds_pattern`, else the wall time."""
    peak_bytes: int = field(default=0, init=False)
    """The peak resident memory of the last run."""
    _file_hashes: dict[str, str | None] | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        placeholders = {name for text in self.arguments for name in _PLACEHOLDER.findall(text)}
        problems = {
            "has no placeholder": ({"input", "output"} | self.parameters.keys()) - placeholders,
            "has no parameter for": placeholders - _BUILTIN_PLACEHOLDERS - self.parameters.keys(),
            "cannot take a parameter for": _BUILTIN_PLACEHOLDERS & self.parameters.keys(),
        }
        for problem, names in problems.items():
            if names:
                raise InputError(f"command {self.arguments} {problem} {{{min(names)}}}")
        if self.format not in (formats := _list_input_formats()):
            raise self._make_error(f"has format={self.format!r}; choose from {', '.join(formats)}")
        try:
            if self.seconds_pattern is not None and re.compile(self.seconds_pattern).groups != 1:
                raise re.PatternError("it needs exactly one group, for the seconds")
        except re.PatternError as error:
            raise self._make_error(
                f"has seconds_pattern={self.seconds_pattern!r}: {error}"
            ) from None

    @property
    def executable(self) -> Path:
        """The program's file, from PATH if its name has no slash."""
        program = self._fill_placeholders({})[0]
        return Path(shutil.which(program) or program)

    def __call__(self, graph: Graph) -> np.ndarray:
        """Return the program's order. No stopwatch counts the call: its cost is `seconds`."""
        with exclude_from_timing(), tempfile.TemporaryDirectory() as name:
            input_path, output_path = Path(name, f"graph.{self.format}"), Path(name, "order.lo")
            vertices = _write_input(graph, input_path)
            threads = thread_count()
            values = {"input": input_path, "output": output_path, "threads": threads}
            arguments = self._fill_placeholders(values | {"vertices": len(vertices)})
            previous_hashes = self._hash_files() if self._file_hashes is None else None
            output = self._run_program(arguments, threads, Path(name))
            if previous_hashes:
                # An argument whose file changed during the run is an output, such as a log.
                unchanged = dict(sorted(previous_hashes.items() & self._hash_files().items()))
                self._file_hashes = unchanged | {"0": previous_hashes["0"]}
            if self.seconds_pattern is not None:
                self.seconds = self._parse_seconds(self.seconds_pattern, output)
            order = vertices[self._read_mapping(output_path, len(vertices))]
            return np.r_[order, np.setdiff1d(np.arange(graph.vertices), vertices, True)]

    def list_input_paths(self) -> list[Path]:
        return list(self._find_files().values())

    def compute_key(self) -> str:
        """Return the hashes of the input files, as they were before the first run."""
        return json.dumps(self._file_hashes or self._hash_files())

    def is_key_current(self, key: str) -> bool:
        """Return True if the files in `key`, from `compute_key`, are unchanged."""
        with suppress(ValueError, TypeError):
            hashes = dict(json.loads(key))
            return "0" in hashes and hashes.items() <= self._hash_files().items()
        return False

    def _find_files(self) -> dict[int, Path]:
        """Return the executable and each argument that is a file, such as a script, by index."""
        paths = enumerate(map(Path, self._fill_placeholders({})))
        return {index: path for index, path in paths if path.is_file()} | {0: self.executable}

    def _hash_files(self) -> dict[str, str | None]:
        return {str(index): hash_file(path) for index, path in self._find_files().items()}

    def _fill_placeholders(self, values: dict[str, Any]) -> list[str]:
        values = {**self.parameters, **values}
        return [
            _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)
            for text in self.arguments
        ]

    def _run_program(self, arguments: list[str], threads: int, directory: Path) -> str:
        """Run `arguments`, set `seconds` and `peak_bytes`, and return stdout with stderr."""
        report_path, log_path = directory / "report.json", directory / "log.txt"
        with log_path.open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _LAUNCHER, report_path, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"OMP_NUM_THREADS": str(threads)},
            )
        try:
            process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            raise self._make_error(f"did not finish within timeout={self.timeout:g} s") from None
        finally:
            _kill_process_tree(process)
        output = log_path.read_text(errors="replace")
        last_line = "".join(f": {line[-200:]}" for line in output.strip().splitlines()[-1:])
        if process.returncode:
            raise self._make_error(f"could not be run{last_line}")
        self.seconds, exit_code, self.peak_bytes = json.loads(report_path.read_text())
        if exit_code < 0:
            cause = f"signal {-exit_code} ({signal.strsignal(-exit_code)})"
            raise self._make_error(f"was killed by {cause}{last_line}")
        if exit_code:
            raise self._make_error(f"exited with status {exit_code}{last_line}")
        return output

    def _parse_seconds(self, pattern: str, output: str) -> float:
        """Return the number in the last match of `pattern` in `output`."""
        if not (matches := re.findall(pattern, output, re.MULTILINE)):
            raise self._make_error(f"printed nothing that matches seconds_pattern={pattern!r}")
        with suppress(ValueError):
            if 0 <= float(matches[-1]) < math.inf:
                return float(matches[-1])
        raise self._make_error(f"printed {matches[-1]!r} as its seconds, which is not a time")

    def _read_mapping(self, path: Path, vertex_count: int) -> np.ndarray:
        if not path.is_file():
            raise self._make_error("wrote no mapping to {output}")
        try:
            with warnings.catch_warnings(action="ignore"):  # NumPy warns about an empty file.
                ids = np.loadtxt(path, np.int64, ndmin=1).ravel()
            return find_permutation_indices(ids, np.arange(vertex_count))
        except ValueError as error:
            expected = f"each of the ids 0 to {vertex_count - 1} once, one on a line"
            raise self._make_error(f"must write {expected}: {error}") from None

    def _make_error(self, problem: str) -> InputError:
        return InputError(f"command {self.arguments[0]!r} {problem}")


def hash_file(path: Path) -> str | None:
    """Return the SHA-256 of the file `path`, or None if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _list_input_formats() -> list[str]:
    """Return the suffixes, without the dot, of the formats that can hold an unweighted graph."""
    suffixes = [suffix for entry in FORMATS.values() if entry.write for suffix in entry.suffixes]
    return [suffix[1:] for suffix in suffixes if suffix not in (".wel", ".wsg")]


def _write_input(graph: Graph, path: Path) -> np.ndarray:
    """Write `graph` to `path`. Return the vertex that each id in the file stands for.

    An edge list has a line for each arc. It cannot hold isolated vertices, so its ids skip them.
    """
    degrees, is_edge_list = graph.degrees(), path.suffix in FORMATS["edgelist"].suffixes
    is_written = (degrees > 0) | (not is_edge_list)
    file_ids = np.cumsum(is_written, dtype=np.int32) - 1
    sources, targets = np.repeat(file_ids, degrees), file_ids[graph.neighbors]
    if not is_edge_list:
        is_lower = sources > targets
        sources, targets = sources[is_lower], targets[is_lower]
    vertices = np.flatnonzero(is_written)
    labels = np.arange(len(vertices))
    write_edges(EdgeList(sources, targets, labels, is_asymmetric=is_edge_list), path)
    return vertices


def _kill_process_tree(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()
        process.wait()
