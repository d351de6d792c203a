"""Graphs for tests, built by NetworkX and SciPy so that no oracle depends on the package."""

import networkx as nx
import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

from reorderlab.graph.csr import Graph, Rows


def from_networkx(network, weight_dtype=None):
    if not len(network):
        return Graph(np.zeros(1, np.int32), np.zeros(0, np.int32))
    matrix = nx.to_scipy_sparse_array(network, range(len(network)), weight_dtype, format="csr")
    matrix.sort_indices()
    weights = matrix.data if weight_dtype else None
    incoming = _to_rows(matrix.tocsc()) if network.is_directed() else None
    return Graph(*_to_rows(matrix), weights, incoming=incoming)


def _to_rows(matrix):
    return Rows(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32))


def to_scipy(graph):
    values = np.ones(graph.arcs) if graph.weights is None else graph.weights.astype(float)
    shape = graph.vertices, graph.vertices
    return sp.csr_array((values, graph.neighbors, graph.offsets), shape=shape)


def shuffle_nodes(network, seed=0):
    ids = np.random.default_rng(seed).permutation(len(network)).tolist()
    return nx.relabel_nodes(network, dict(zip(network, ids, strict=True)))


def _build_disconnected():
    parts = [nx.barabasi_albert_graph(9000, 4, 1), nx.barabasi_albert_graph(6000, 3, 2)]
    return nx.disjoint_union_all([*parts, nx.empty_graph(2000), *[nx.path_graph(3)] * 300])


# All but the first three are large enough for a second thread.
SHAPES = {
    "empty": lambda: nx.empty_graph(0),
    "one vertex": lambda: nx.empty_graph(1),
    "one edge": lambda: nx.path_graph(2),
    "edgeless": lambda: nx.empty_graph(17000),
    "star": lambda: shuffle_nodes(nx.star_graph(17000)),
    "path": lambda: nx.path_graph(17000),
    "regular": lambda: nx.circulant_graph(17000, [1, 2, 130]),
    "disconnected": lambda: shuffle_nodes(_build_disconnected()),
}


@st.composite
def networks(draw, max_vertices=40, directed=False):
    vertices = draw(st.integers(1, max_vertices))
    vertex_ids = st.integers(0, vertices - 1)
    network = nx.empty_graph(vertices, nx.DiGraph if directed else nx.Graph)
    pairs = draw(st.lists(st.tuples(vertex_ids, vertex_ids), max_size=3 * vertices))
    network.add_edges_from((a, b) for a, b in pairs if a != b)
    return network
