"""The memory of a mapping: prefaulting it before a timed run, and measuring its peak."""

import ctypes
import os
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from reorderlab.graph.csr import Graph

# Any more would return to the host before a long mapping used it.
MAX_PREFAULT_BYTES = 2**31
# The approximate bytes that a mapping needs per vertex and per arc.
NATIVE_MAPPING_BYTES, GRAPHBREW_MAPPING_BYTES = (64, 12), (140, 36)
_MAPPING_BYTES_BY_ORDER = {"rabbit_boost": (100, 32)}

_CLEAR_REFS = Path("/proc/self/clear_refs")
_PR_SET_THP_DISABLE, _PR_GET_THP_DISABLE = 41, 42


def get_mapping_bytes(order_name: str) -> tuple[int, int]:
    """Return the approximate bytes per vertex and per arc that this package's ordering needs."""
    return _MAPPING_BYTES_BY_ORDER.get(order_name, NATIVE_MAPPING_BYTES)


def prefault_memory(graph: Graph, bytes_per_vertex: int, bytes_per_arc: int) -> None:
    """Write to, and free, about as much memory as a mapping of `graph` needs.

    A virtual machine returns idle pages to its host, and their next use costs far more than a page
    fault. That can double a mapping's time, unless the previous arm happened to free enough.
    """
    byte_count = bytes_per_vertex * graph.vertices + bytes_per_arc * graph.arcs
    np.ones(min(MAX_PREFAULT_BYTES, byte_count), np.uint8)


def measure_peak_bytes(function: Callable[[], object]) -> int | None:
    """Return how far `function` raises the resident set, or None if the system cannot tell.

    This resets the peak resident set size that the kernel keeps for the process.
    """
    if not os.access(_CLEAR_REFS, os.W_OK):
        return None
    libc = ctypes.CDLL(None)
    # glibc keeps freed pages resident, and `function` could reuse them uncounted.
    if malloc_trim := getattr(libc, "malloc_trim", None):
        malloc_trim(0)
    # Huge pages would round each buffer up to 2 MiB, which is most of a small graph's result.
    was_thp_disabled = libc.prctl(_PR_GET_THP_DISABLE, 0, 0, 0, 0) > 0
    libc.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)
    try:
        _CLEAR_REFS.write_text("5")
        start_bytes = _read_peak_rss()
        function()
        return max(0, _read_peak_rss() - start_bytes)
    finally:
        libc.prctl(_PR_SET_THP_DISABLE, was_thp_disabled, 0, 0, 0)


def _read_peak_rss() -> int:
    (kibibytes,) = re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())
    return 1024 * int(kibibytes)
