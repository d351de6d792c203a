"""Every ordering, by name. A new one needs a file and a line in `ORDERINGS`."""

from collections.abc import Callable

import numpy as np

from reorderlab.graph.csr import Graph
from reorderlab.orderings import baselines
from reorderlab.orderings.bisection import compute_bisection_order
from reorderlab.orderings.candidate.options import CANDIDATE_STRING
from reorderlab.orderings.candidate.ordering import compute_candidate_order, configure_candidate
from reorderlab.orderings.gorder import compute_gorder
from reorderlab.orderings.rabbit import compute_rabbit_order
from reorderlab.orderings.rabbit_boost import compute_rabbit_boost_order
from reorderlab.orderings.rcm import compute_rcm_order
from reorderlab.orderings.sweep import compute_sweep_order

Ordering = Callable[[Graph], np.ndarray]
"""Returns the vertices in their new order: entry i is the vertex that gets id i."""

ORDERINGS: dict[str, Ordering] = {
    "original": baselines.compute_original_order,
    "random": baselines.compute_random_order,
    "degree": baselines.compute_degree_order,
    "hubsort": baselines.compute_hubsort_order,
    "hubcluster": baselines.compute_hubcluster_order,
    "dbg": baselines.compute_dbg_order,
    "rcm": compute_rcm_order,
    "gorder": compute_gorder,
    "rabbit": compute_rabbit_order,
    "rabbit_boost": compute_rabbit_boost_order,
    "candidate": compute_candidate_order,
    "bisection": compute_bisection_order,
    "sweep": compute_sweep_order,
}

MAY_LEAVE_ROWS_UNSORTED = {"sweep"}
"""Relocation under any other ordering sorts the rows for every kernel, as in the study."""

GRAPHBREW_STRINGS = {
    "original": "0",
    "random": "1",
    "degree": "2",
    "hubsort": "3",
    "hubcluster": "4",
    "dbg": "5",
    "rcm": "11",
    "gorder": "9",
    "rabbit": "8:csr",
    "rabbit_boost": "8:boost",
    "candidate": CANDIDATE_STRING,
}
NAMES_BY_GRAPHBREW_STRING = {text: name for name, text in GRAPHBREW_STRINGS.items()} | {
    "8": "rabbit",
    "9:csr": "gorder",
}
ORDERING_FACTORIES: dict[str, Callable[[str], Ordering]] = {"12": configure_candidate}
"""By the number that starts a GraphBrew string: builds an ordering from the entire string."""
