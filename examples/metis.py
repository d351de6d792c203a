"""METIS as an order: `--order examples/metis.py:metis`. Needs `pip install pymetis`."""

import numpy as np
import pymetis

PART_SIZE = 2048


def metis(matrix):
    """Return the vertices sorted by METIS part, with about PART_SIZE vertices in each part."""
    part_count = max(1, matrix.shape[0] // PART_SIZE)
    adjacency = pymetis.CSRAdjacency(matrix.indptr, matrix.indices)
    part_ids = pymetis.part_graph(part_count, adjacency, recursive=True).vertex_part
    return np.argsort(part_ids, kind="stable")
