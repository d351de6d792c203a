import numpy as np
import pytest
from scipy import sparse

from reorderlab.graph.build import as_directed, symmetrize_graph
from reorderlab.graph.csr import Graph
from reorderlab.graph.mapping import Mapping
from reorderlab.graph.relocate import relocate_graph


def assert_rows_equal(rows, matrix):
    matrix = matrix.tocsr().sorted_indices()
    assert np.array_equal(rows.offsets, matrix.indptr)
    assert np.array_equal(rows.neighbors, matrix.indices)


@pytest.mark.parametrize(
    ("size", "arcs"), [(1, 0), (5, 0), (6, 12), (300, 40_000), (30_000, 25_000)]
)
def test_transpose_and_union_match_scipy(threads, size, arcs):
    rng = np.random.default_rng(size)
    endpoints = rng.integers(size, size=(2, arcs), dtype=np.int32)
    endpoints = endpoints[:, endpoints[0] != endpoints[1]]
    matrix = sparse.csr_array((np.ones(endpoints.shape[1], bool), tuple(endpoints)), (size, size))
    graph = as_directed(Graph(matrix.indptr, matrix.indices))
    assert_rows_equal(graph.in_rows, matrix.T)
    assert_rows_equal(symmetrize_graph(graph).out_rows, matrix + matrix.T)
    old_of_new = rng.permutation(size)
    unsorted = relocate_graph(graph, Mapping.from_old_of_new(old_of_new), sort_rows=False)
    assert_rows_equal(
        symmetrize_graph(unsorted).out_rows, (matrix + matrix.T)[old_of_new][:, old_of_new]
    )
