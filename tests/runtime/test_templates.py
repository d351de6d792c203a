from typing import NamedTuple

import numpy as np
import pytest

from reorderlab.runtime.loops import get_entry
from reorderlab.runtime.team import get_static_range, reduce_sum
from reorderlab.runtime.templates import team_template


class Terms(NamedTuple):
    values: np.ndarray
    weights: np.ndarray | None
    scale: int


@team_template
def compute_weighted_sum(team, terms):
    first, last = get_static_range(team, len(terms.values))
    total = 0
    for i in range(first, last):
        total += terms.values[i] * get_entry(terms.weights, i) * terms.scale
    return reduce_sum(team, total)


def test_named_tuple_is_keyed_by_field_types(cache_directory, poll_counters, run_generic):
    values = np.arange(10)
    assert compute_weighted_sum(1, Terms(values, None, 2)) == 90
    assert compute_weighted_sum(1, Terms(values[:5], None, 3)) == 30
    assert compute_weighted_sum(1, Terms(values, values.astype(np.int32), 1)) == 285
    assert poll_counters() == {"compiled": 2, "memory": 1}
    assert compute_weighted_sum(2, Terms(values, None, 2)) == 90
    assert run_generic(compute_weighted_sum, 1, Terms(values, None, 2)) == 90
    with pytest.raises(TypeError, match="compile-time constant"):
        compute_weighted_sum(1, Terms(values, None, True))
