import numpy as np
import pytest

from reorderlab.runtime.intrinsics import fetch_add
from reorderlab.runtime.team import iter_dynamic_chunks, iter_work_stealing_chunks
from reorderlab.runtime.templates import team_template


@team_template
def _count_visits(team, visits, chunk_size):
    for count in (len(visits), len(visits) // 3):
        for first, last in iter_work_stealing_chunks(team, count, chunk_size):
            for i in range(first, last):
                fetch_add(visits, i, 1)
        for first, last in iter_dynamic_chunks(team, count, chunk_size):
            for i in range(first, last):
                fetch_add(visits, i, 10)


@pytest.mark.parametrize("thread_count", [1, 2, 7])
@pytest.mark.parametrize("count", [0, 1, 5, 100_003])
def test_chunk_loops_visit_every_index_once(thread_count, count):
    visits = np.zeros(count, np.int64)
    _count_visits(thread_count, visits, 16)
    assert np.array_equal(visits, np.where(np.arange(count) < count // 3, 22, 11))
