"""The built-in semirings, under their GraphBLAS names."""

from math import inf

import numpy as np

from reorderlab.jit.binding import Semiring
from reorderlab.runtime import operators as op

plus_times = Semiring(op.plus, op.times, 0)
plus_first = Semiring(op.plus, op.first, 0)
plus_second = Semiring(op.plus, op.second, 0)
plus_pair = Semiring(op.plus, op.pair, 0, np.int64)
plus_min = Semiring(op.plus, op.minimum, 0)

min_plus = Semiring(op.minimum, op.plus, inf)
min_times = Semiring(op.minimum, op.times, inf)
min_max = Semiring(op.minimum, op.maximum, inf)
min_first = Semiring(op.minimum, op.first, inf)
min_second = Semiring(op.minimum, op.second, inf)

max_plus = Semiring(op.maximum, op.plus, -inf)
max_times = Semiring(op.maximum, op.times, -inf)
max_min = Semiring(op.maximum, op.minimum, -inf)
max_first = Semiring(op.maximum, op.first, -inf)
max_second = Semiring(op.maximum, op.second, -inf)

lor_land = Semiring(op.logical_or, op.logical_and, False, bool)

# `any` may return any of its terms. Taking the greatest makes the result deterministic.
any_pair = Semiring(op.logical_or, op.pair, False, bool)
any_index = Semiring(op.maximum, op.index, -1, np.int64, samples=(0, 1, 2))
