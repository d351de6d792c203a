"""The vertices, grouped by community."""

from typing import NamedTuple

import numpy as np

from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.primitives import sort_by_key
from reorderlab.runtime.team import Team, get_static_range, scan_sum
from reorderlab.runtime.templates import team_template


class Partition(NamedTuple):
    """Communities are numbered densely, by ascending label."""

    members: np.ndarray
    """Community c consists of `members[starts[c]:starts[c + 1]]`, in id order."""
    starts: np.ndarray
    community_ids: np.ndarray
    """By vertex."""

    @property
    def community_count(self) -> int:
        return len(self.starts) - 1


def partition_by_label(labels: np.ndarray, max_label: int) -> Partition:
    members, sorted_labels = sort_by_key(labels, max_label)
    starts, community_ids = np.empty(len(labels) + 1, np.int32), np.empty_like(members)
    threads = thread_count(len(labels))
    community_count = _find_label_runs(threads, sorted_labels, members, starts, community_ids)
    starts[community_count] = len(labels)
    return Partition(members, starts[: community_count + 1], community_ids)


@team_template
def _find_label_runs(
    team: Team,
    sorted_labels: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    community_ids: np.ndarray,
) -> int:
    """Fill `starts` and `community_ids` from the runs of equal labels. Return the run count."""
    first, last = get_static_range(team, len(sorted_labels))
    local_run_count = 0
    for i in range(first, last):
        local_run_count += int(i == 0 or sorted_labels[i] != sorted_labels[i - 1])
    next_id, run_count = scan_sum(team, local_run_count)
    for i in range(first, last):
        if i == 0 or sorted_labels[i] != sorted_labels[i - 1]:
            starts[next_id] = i
            next_id += 1
        community_ids[members[i]] = next_id - 1
    return run_count
