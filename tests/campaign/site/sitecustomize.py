"""Loaded by each process of a test's workflow, so that no test depends on the machine's load."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

from reorderlab import machine

machine.read_cpu_seconds = lambda cpu_ids: (0.0, 0.0)

if root := os.environ.get("REORDERLAB_TEST_SYSFS"):
    machine.ROOT = Path(root)

if os.environ.get("REORDERLAB_TEST_SKIP_FIGURES"):
    stub = SimpleNamespace(
        write_figures=lambda evidence, directory, *_: directory.mkdir(parents=True, exist_ok=True),
        write_report=lambda evidence, path, *_: path.write_text("stub"),
    )
    sys.modules["reorderlab.figures.plots"] = sys.modules["reorderlab.figures.report"] = stub
