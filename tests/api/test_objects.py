"""In-memory graphs: isolation from the input, pickling, and shapes that are easily misread."""

import pickle
from collections import namedtuple

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import reorderlab
from reorderlab import InputError
from reorderlab.graph.build import from_edges

EDGES = [(0, 1, 5), (1, 2, 1), (2, 3, 2), (0, 3, 9)]
DISTANCES = [0, 5, 6, 8]
NAMES = ["source", "target", "weight"]
Columns = namedtuple("Columns", NAMES)


def make_arrow_table(columns):
    return pa.table(dict(zip(NAMES, columns, strict=True)))


def make_coo(columns):
    return sparse.coo_array((columns[2], (columns[0], columns[1])), (4, 4), copy=False)


def make_networkx_graph(columns):
    graph = nx.MultiGraph()
    graph.add_weighted_edges_from(columns.T.tolist())
    return graph


# Each takes an int32 array of three rows, and keeps views of it where it can.
FACTORIES = {
    "array": lambda columns: columns.T,
    "list": lambda columns: columns.T.tolist(),
    "tuple": tuple,
    "named tuple": lambda columns: Columns(*columns),
    "series": lambda columns: tuple(pd.Series(column, copy=False) for column in columns),
    "frame": lambda columns: pd.DataFrame(columns.T, columns=NAMES, copy=False),
    "arrow": make_arrow_table,
    "arrow frame": lambda columns: make_arrow_table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "coo": make_coo,
    "csr": lambda columns: make_coo(columns).tocsr(),
    "lil": lambda columns: make_coo(columns).tolil(),
    "networkx": make_networkx_graph,
    "native": lambda columns: from_edges(columns[0], columns[1], 4, columns[2]),
}


def corrupt_object(data):
    if isinstance(data, nx.Graph):
        data.edges[0, 1, 0]["weight"] = 1
        data.remove_node(2)
    elif isinstance(data, list):
        data[0][2] = 1
        data.pop()
    elif sparse.issparse(data):
        data *= 2
    elif hasattr(data, "neighbors"):
        data.weights[:] = 1


def compute_distances(graph, source=0):
    return reorderlab.run(graph, "sssp", source=source).values.tolist()


@pytest.mark.parametrize("kind", FACTORIES)
def test_loaded_graph_is_independent_of_input(kind):
    columns = np.array(EDGES, np.int32).T.copy()
    data = FACTORIES[kind](columns)
    graph = reorderlab.load(data)
    columns[:] = columns[::-1, ::-1] % 4
    corrupt_object(data)
    assert compute_distances(graph) == DISTANCES
    assert compute_distances(reorderlab.reorder(graph, [0, 1, 2, 3]).graph) == DISTANCES


@pytest.mark.parametrize("kind", [kind for kind in FACTORIES if kind not in ("csr", "native")])
def test_result_is_independent_of_input(kind):
    columns = np.array(EDGES, np.int32).T.copy()
    data = FACTORIES[kind](columns)
    result = reorderlab.run(data, "cc", [3, 2, 1, 0])
    columns[:] = columns[::-1, ::-1] % 4
    corrupt_object(data)
    assert compute_distances(result.reordering.graph, source=3) == DISTANCES[::-1]


def test_result_survives_in_place_sort_of_matrix(tmp_path):
    matrix = sparse.csr_array(([7.0, 3.0], np.array([2, 1]), np.array([0, 2, 2, 2])), (3, 3))
    result = reorderlab.run(matrix, "cc", [0, 1, 2])
    matrix.sort_indices()
    assert compute_distances(result.reordering.graph) == [0, 3, 7]


@pytest.mark.parametrize("kind", [*(kind for kind in FACTORIES if kind != "named tuple"), "path"])
def test_results_can_be_pickled(tmp_path, kind):
    path = tmp_path / "g.txt"
    np.savetxt(path, EDGES, "%d")
    data = path if kind == "path" else FACTORIES[kind](np.array(EDGES, np.int32).T.copy())
    graph, info, run, reordering = pickle.loads(
        pickle.dumps(
            [
                reorderlab.load(data),
                reorderlab.info(data),
                reorderlab.run(data, "sssp", "degree", source=0),
                reorderlab.reorder(data, lambda matrix: np.arange(4)),
            ]
        )
    )
    assert info.edges == 4 and run.values.tolist() == DISTANCES
    assert compute_distances(graph) == compute_distances(reordering.graph) == DISTANCES


@pytest.mark.parametrize("padded_format", ["bsr", "dia"])
def test_format_padding_is_not_an_edge(padded_format):
    dense = nx.to_numpy_array(nx.Graph([(0, 1), (1, 2), (2, 3), (3, 5), (5, 4)]), range(6))
    matrix = (
        sparse.dia_array(dense)
        if padded_format == "dia"
        else sparse.bsr_array(dense, blocksize=(2, 2))
    )
    assert compute_distances(matrix) == [0, 1, 2, 3, 5, 4]
    assert reorderlab.reorder(matrix, "degree").graph.nnz == 10


def test_kronecker_product_matches_networkx_tensor_product():
    left, right = nx.path_graph(3), nx.complete_graph(3)
    product = sparse.kron(nx.to_scipy_sparse_array(left), nx.to_scipy_sparse_array(right))
    assert product.format == "bsr"
    assert reorderlab.info(product).edges == nx.tensor_product(left, right).number_of_edges()


def test_explicit_zero_in_unpadded_bsr_is_an_edge():
    matrix = sparse.csr_array(([0.0], [1], [0, 1, 1])).reshape(2, 2).tobsr((1, 1))
    assert compute_distances(matrix) == [0, 0]


@pytest.mark.parametrize("convert", [np.array, list])
def test_edge_index_with_one_edge_is_read_by_columns(convert):
    result = reorderlab.reorder(convert([[4], [9]]), [9, 4])
    assert np.array(result.graph).tolist() == [[1], [0]]


def test_empty_edge_index_keeps_its_shape():
    assert reorderlab.reorder(np.empty((2, 0), int), "degree").graph.shape == (2, 0)


@pytest.mark.parametrize("convert", [np.array, list])
@pytest.mark.parametrize("rows", [[[0, 1], [2, 3]], [[0, 1, 2], [3, 4, 5]]])
def test_ambiguous_array_is_rejected_with_working_remedies(convert, rows):
    edges, columns = convert(rows), tuple(range(len(rows[0])))
    with pytest.raises(InputError, match="ambiguous") as error:
        reorderlab.load(edges)
    assert "tuple(edges)" in str(error.value) and f"columns={columns}" in str(error.value)
    as_index = reorderlab.run(tuple(edges), "bfs", source=0).values
    assert as_index[rows[1][0]] == 0 and as_index[1] == -1
    as_rows = reorderlab.run(reorderlab.load(edges, columns=columns), "bfs", source=0).values
    assert as_rows[1] == 0 and as_rows[rows[1][0]] == -1


@pytest.mark.parametrize(
    "edges",
    [[(0, 1, 1), (1, 2, 1)], np.array([[0, 1], [1, 2]]), np.array([[0, 1, 0.5], [1, 2, 1.5]])],
)
def test_two_unambiguous_rows_are_two_edges(edges):
    assert reorderlab.run(edges, "bfs", source=0).values.tolist() == [0, 0, 1]


def test_masked_entries_are_rejected():
    with pytest.raises(InputError, match="masked"):
        reorderlab.load(np.ma.masked_equal([(0, 1), (1, 2), (2, 99)], 99))


@pytest.mark.parametrize(
    ("dtype", "ids", "options", "expected_dtype"),
    [
        (np.int8, np.r_[-100:-1, 0:100], {}, np.int16),
        (np.int8, np.arange(100), {}, np.int8),
        (np.uint8, np.arange(9), {"vertices": 300}, np.uint16),
        (np.float16, np.arange(9), {"vertices": 5000}, np.float32),
    ],
)
def test_narrow_dtype_is_widened_to_fit_new_ids(dtype, ids, options, expected_dtype):
    edges = np.c_[ids[:-1], ids[1:]]
    graph = reorderlab.load(edges.astype(dtype), **options)
    result = reorderlab.reorder(graph, graph.ids.labels[::-1])
    assert result.graph.dtype == expected_dtype
    assert np.array_equal(result.old_of_new[result.graph.astype(int)], edges)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16])
def test_narrow_weights_do_not_overflow(dtype):
    edges = np.array([(0, 1, 127), (1, 2, 127), (2, 3, 127)], dtype)
    assert compute_distances(edges) == [0, 127, 254, 381]


@pytest.mark.parametrize("graph_class", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("other_attributes", [{}, {"weight": 2}])
def test_networkx_weight_none_hides_edge_only_from_sssp(tmp_path, graph_class, other_attributes):
    oracle = graph_class()
    oracle.add_edges_from([(0, 1), (1, 2)], **other_attributes)
    oracle.add_edges_from([(0, 2), (2, 3)], weight=None)
    graph = reorderlab.load(oracle)
    expected = nx.single_source_dijkstra_path_length(oracle, 0) | {3: -1}
    assert reorderlab.run(graph, "sssp", "rule", source=0).values.to_dict() == expected
    assert reorderlab.run(graph, "bfs", source=0).values.tolist() == [0, 0, 0, 2]
    result = reorderlab.reorder(graph, [0, 1, 2, 3])
    assert nx.utils.graphs_equal(result.graph, oracle)
    with pytest.raises(InputError, match="None"):
        result.write_graph(tmp_path / "g.csv")


@pytest.mark.parametrize(
    ("kernel", "option", "value"),
    [
        ("pr", "source", 0),
        ("cc", "source", 0),
        ("pr", "weights", "own"),
        ("bc", "weights", "hash"),
        ("bfs", "delta", 2),
    ],
)
def test_run_rejects_option_that_kernel_ignores(kernel, option, value):
    with pytest.raises(InputError, match=f"{kernel}' does not use {option}"):
        reorderlab.run(EDGES, kernel, **{option: value})


def test_load_rejects_one_based_ids_for_matrix():
    with pytest.raises(InputError, match="one_based"):
        reorderlab.load(sparse.csr_array((3, 3)), ids="one_based")
