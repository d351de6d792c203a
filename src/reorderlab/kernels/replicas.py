"""Replicas of a kernel's vertex state, one for each group of threads.

Random reads of cache lines that another core keeps writing are slow, above all where the cores
share no cache. So thread r reads only replica `r % len(replicas)`, which is updated sequentially.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from reorderlab.graph.csr import Graph
from reorderlab.kernels.kernel import choose_thread_count
from reorderlab.machine import detect_llc_bytes
from reorderlab.runtime.kernel_cache import exclude_from_timing
from reorderlab.runtime.team import Team, get_static_range

MAX_REPLICAS = 4
DEFAULT_LLC_BYTES = 2**24


def allocate_replicas(graph: Graph, length: int, dtype: DTypeLike) -> np.ndarray:
    """Return as many rows of `length` as are cheap to update, relative to a pass over arcs."""
    count = min(choose_thread_count(graph), MAX_REPLICAS, graph.arcs // (2 * graph.vertices + 1))
    # Beyond the cache, every read misses anyway, and a replica only adds to the traffic.
    if length * np.dtype(dtype).itemsize > _get_max_replica_bytes():
        count = 1
    return np.empty((max(1, count), length), dtype)


@cache
def _get_max_replica_bytes() -> int:
    with exclude_from_timing():
        return (detect_llc_bytes() or DEFAULT_LLC_BYTES) // 4


def iter_replica_ranges(
    team: Team, replicas: np.ndarray, update_count: int
) -> Iterator[tuple[int, int, int]]:
    """Yield this thread's `(replica, first, last)` for `update_count` updates of all replicas."""
    count = len(replicas)
    reader_count = len(range(team.rank % count, team.size, count))
    first, last = get_static_range(Team(team.rank // count, reader_count, team.state), update_count)
    for replica in range(team.rank % count, count, team.size):
        yield replica, first, last


def fill_replicas(team: Team, replicas: np.ndarray, value: float) -> None:
    """Set every entry of `replicas` to `value`. A barrier must follow."""
    for replica, first, last in iter_replica_ranges(team, replicas, replicas.shape[1]):
        replicas[replica, first:last] = value
