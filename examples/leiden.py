"""Leiden as an order: `--order examples/leiden.py:leiden`. Needs `pip install igraph`."""

import igraph
import numpy as np
from scipy.sparse import triu


def leiden(matrix):
    """Return the vertices sorted by Leiden community."""
    edges = np.column_stack(triu(matrix).nonzero())
    communities = igraph.Graph(matrix.shape[0], edges).community_leiden("modularity")
    return np.argsort(communities.membership, kind="stable")
