"""Seeded samples of every axis, against a dense NumPy oracle and SuiteSparse:GraphBLAS."""

import itertools
from dataclasses import dataclass, replace

import graphblas_peer as peer
import numpy as np
import pytest
import scipy.sparse as sp

from reorderlab import jit
from reorderlab.graph.build import from_edges
from reorderlab.jit import algebra
from reorderlab.runtime.kernel_cache import require_compiled_code

ADDS = {"plus": np.add, "min": np.minimum, "max": np.maximum, "lor": np.logical_or}
MULTIPLIES = {
    "times": np.multiply,
    "plus": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "land": np.logical_and,
    "first": lambda x, y: x,
    "second": lambda x, y: y,
    "pair": lambda x, y: np.ones_like(x),
}
SEMIRINGS = [
    name
    for name, value in vars(jit.semiring).items()
    if isinstance(value, jit.Semiring) and not name.startswith("any")
]
DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]
FAMILIES = ["mxv", "vxm", "mxm"]
FORMATS = ["full", "bitmap", "sparse"]
MASKS = [None, *itertools.product([False, True], repeat=2)]


@dataclass
class Dense:
    """An operand as dense arrays. A vector is a matrix of one row or column."""

    values: np.ndarray
    present: np.ndarray
    format: str

    def to_operand(self, rng):
        if self.format in FORMATS:
            values, present = self.values.ravel(), self.present.ravel()
            sparse = jit.Sparse(np.flatnonzero(present), values[present], len(values))
            return {"full": values, "bitmap": jit.Bitmap(values, present)}.get(self.format, sparse)
        if self.format == "table":
            return self.values
        offsets = np.r_[0, self.present.sum(axis=1).cumsum()].astype(rng.choice(["i4", "i8"]))
        indices = self.present.nonzero()[1].astype(rng.choice(["i4", "i8"]))
        values = None if self.format == "pattern" else self.values[self.present]
        return jit.Matrix.from_csr(offsets, indices, values, self.present.shape)

    def to_graphblas(self, dtype=None, transpose=False):
        values, present = self.values, self.present
        if transpose:
            values, present = values.T, present.T
        return peer.build_matrix(*present.nonzero(), values[present], present.shape, dtype)


def generate_operand(rng, shape, dtype, form):
    """Return a random operand. Integers span their type, so they overflow; float sums are exact."""
    dtype = np.dtype(dtype)
    if form == "pattern":
        values = np.ones(shape, bool)
    elif dtype.kind in "iu":
        values = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        values *= rng.random(shape) < 0.8
    else:
        values = (rng.integers(-3, 4, shape) / 2).astype(dtype)
    present = rng.random(shape) < (1 if form in ("full", "table") else rng.choice([0.1, 0.5, 0.9]))
    return Dense(values, present, form)


class Case:
    def __init__(self, family, seed, name=None, vector=None, mask="any", flip=None, size=None):
        self.rng = rng = np.random.default_rng(seed)
        self.family, self.name = family, name or rng.choice(SEMIRINGS)
        self.flip = bool(rng.integers(2)) if flip is None else flip
        rows, inner, columns = size or rng.integers(1, 12, 3)
        rows, columns = 1 if family == "vxm" else rows, 1 if family == "mxv" else columns
        vector = vector or rng.choice(FORMATS)
        left, right, masked = rng.choice(["valued", "valued", "pattern", "table"], 3)
        dtype = rng.choice(DTYPES)
        mixed = dtype in ("?", "f4", "f8") and rng.integers(2)
        self.left = generate_operand(rng, (rows, inner), dtype, vector if family == "vxm" else left)
        other = rng.choice(["i1", "u1", "f8"]) if mixed else dtype
        self.right = generate_operand(
            rng, (inner, columns), other, vector if family == "mxv" else right
        )
        self.dtype = np.result_type(self.left.values, self.right.values)
        if self.name == "lor_land":
            self.dtype = np.dtype(bool)
        kind = MASKS[rng.integers(len(MASKS))] if mask == "any" else mask
        self.structural, self.complement = kind or (False, False)
        form = masked if family == "mxm" else rng.choice(FORMATS)
        self.mask = kind and generate_operand(rng, (rows, columns), rng.choice(DTYPES), form)
        self.operands = self.left.to_operand(rng), self.right.to_operand(rng)
        self.mask_operand = self.mask and self.mask.to_operand(rng)

    @property
    def saturates(self):
        names = "min_plus", "max_plus", "min_times", "max_times"
        return self.dtype.kind in "iu" and self.name in names

    def run_product(self):
        """Return the result's values, and their flat positions unless it is a full vector."""
        result = getattr(jit, self.family)(
            *self.operands,
            getattr(jit.semiring, self.name),
            mask=self.mask_operand,
            structural=self.structural,
            complement=self.complement,
            flip=self.flip,
            dtype=self.dtype,
        )
        if isinstance(result, np.ndarray):
            return result, None
        if isinstance(result, jit.Bitmap):
            return result.values[result.present], np.flatnonzero(result.present)
        if isinstance(result, jit.Sparse):
            return result.values, result.indices
        return result.values, result.rows() * result.shape[1] + result.indices

    def compute_with_numpy(self):
        add, multiply = self.name.split("_")
        left, right = self.left.values[:, :, None], self.right.values[None]
        operands = np.broadcast_arrays(left.astype(self.dtype), right.astype(self.dtype))
        terms = MULTIPLIES[multiply](*operands[:: -1 if self.flip else 1])
        counted = self.left.present[:, :, None] & self.right.present[None]
        if self.mask:
            selected = self.mask.present & (self.structural | (self.mask.values != 0))
            counted &= (selected != self.complement)[:, None]
        low, high = (False, True) if self.dtype == bool else (-np.inf, np.inf)
        if self.dtype.kind in "iu":
            low, high = np.iinfo(self.dtype).min, np.iinfo(self.dtype).max
        identity = self.dtype.type({"min": high, "max": low}.get(add, 0))
        if self.saturates:
            left, right = (operand.astype(object) for operand in operands)
            terms = np.clip(MULTIPLIES[multiply](left, right), low, high).astype(self.dtype)
            terms[((left == identity) | (right == identity)) & (identity != 0)] = identity
        sums = ADDS[add].reduce(terms, 1, self.dtype, where=counted, initial=identity)
        return sums.ravel(), np.flatnonzero(counted.any(axis=1))

    def compute_with_graphblas(self):
        """GraphBLAS has no flip, so a flipped product is computed as its transpose."""
        step = -1 if self.flip else 1
        operands = (self.left, self.right)[::step]
        left, right = (operand.to_graphblas(self.dtype, self.flip) for operand in operands)
        shape = self.left.values.shape[0], self.right.values.shape[1]
        mask = self.mask and self.mask.to_graphblas(transpose=self.flip)
        descriptor = "S" * self.structural + "C" * self.complement
        semiring = peer.get_semiring(self.name, self.dtype)
        result = peer.mxm(left, right, semiring, self.dtype, shape[::step], mask, descriptor)
        if self.flip:
            result = peer.transpose_matrix(result, self.dtype)
        rows, columns, values = peer.extract_matrix_entries(result, self.dtype)
        return values, rows * shape[1] + columns

    def assert_matches_numpy(self, result):
        values, positions = result
        sums, expected_positions = self.compute_with_numpy()
        if positions is not None:
            np.testing.assert_array_equal(positions, expected_positions)
            sums = sums[positions]
        np.testing.assert_array_equal(values, sums, strict=True)


@pytest.mark.parametrize("family", FAMILIES)
def test_all_option_combinations_match_numpy(family, run_generic):
    axes = itertools.product(SEMIRINGS, FORMATS, MASKS, [False, True])
    for seed, (name, vector, mask, flip) in enumerate(axes):
        case = Case(family, seed, name, vector, mask, flip)
        case.assert_matches_numpy(run_generic(case.run_product))


@pytest.fixture
def always_sparse(monkeypatch):
    """Make every product with a Sparse vector take the sparse path."""
    monkeypatch.setattr(algebra, "SPARSE_RATIO", 1e-3)


@pytest.mark.parametrize("family", ["mxv", "vxm"])
def test_sparse_vector_product_matches_numpy(family, run_generic, always_sparse):
    for seed, (name, mask) in enumerate(itertools.product(SEMIRINGS, MASKS * 2)):
        case = Case(family, seed, name, "sparse", mask)
        case.assert_matches_numpy(run_generic(case.run_product))
        if seed % 41 == 1:
            with require_compiled_code():
                case.assert_matches_numpy(case.run_product())


@pytest.mark.parametrize("family", FAMILIES)
def test_random_cases_match_graphblas(family, run_generic):
    for seed in range(150):
        case = Case(family, seed)
        if case.dtype == bool and case.name != "lor_land":
            continue  # GraphBLAS has no arithmetic semirings on bool.
        if case.saturates:
            continue  # Its integers wrap.
        (values, positions), (expected_values, expected_positions) = (
            run_generic(case.run_product),
            case.compute_with_graphblas(),
        )
        if positions is None:
            values, positions = values[expected_positions], expected_positions
        np.testing.assert_array_equal(positions, expected_positions)
        np.testing.assert_array_equal(values, expected_values)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(8))
def test_compiled_kernel_matches_numpy_and_generic_kernel(family, seed, run_generic, team_size):
    mask, vector = MASKS[seed % len(MASKS)], FORMATS[seed % len(FORMATS)]
    case = Case(family, [seed, FAMILIES.index(family)], vector=vector, mask=mask)
    with require_compiled_code():
        result = case.run_product()
    case.assert_matches_numpy(result)
    np.testing.assert_equal(result, run_generic(case.run_product))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("size", [(0, 0, 0), (3, 0, 2), (0, 4, 0), (2, 700, 1), (3, 4, 700)])
def test_empty_and_elongated_shapes_match_numpy(family, size, run_generic):
    for seed in range(5):
        case = Case(family, seed, size=size)
        case.assert_matches_numpy(run_generic(case.run_product))


@pytest.fixture(scope="module")
def skewed_matrix():
    """Rows from 0 to thousands of entries, whose sums round."""
    rng = np.random.default_rng(0)
    endpoints = (3000 * rng.random((2, 60_000)) ** 4).astype(np.int32)
    return sp.csr_array((rng.random(60_000), tuple(endpoints)), (3000, 3000))


def test_result_is_bitwise_equal_for_all_thread_counts(skewed_matrix):
    x = np.linspace(-1, 1, 3000)
    odd = jit.Sparse(np.arange(1, 3000, 2), x[1::2], 3000)
    results = []
    for threads in 1, 2, 3:
        with jit.using_threads(threads), require_compiled_code():
            product = jit.mxm(skewed_matrix, skewed_matrix, mask=skewed_matrix)
            pushed = jit.vxm(x, skewed_matrix), jit.vxm(odd, skewed_matrix)
            np.testing.assert_array_equal(
                jit.mxv(jit.Matrix(skewed_matrix), x), jit.mxv(skewed_matrix, x)
            )
            results.append([jit.mxv(skewed_matrix, x), *pushed, product.to_scipy().toarray()])
    np.testing.assert_equal(results[1:], [results[0]] * 2)
    pulled, pushed, sparse_pushed, product = results[0]
    np.testing.assert_allclose(pulled, skewed_matrix @ x)
    np.testing.assert_allclose(pushed, x @ skewed_matrix)
    np.testing.assert_allclose(
        sparse_pushed.values, (odd.values @ skewed_matrix[1::2])[sparse_pushed.indices]
    )
    np.testing.assert_allclose(
        product, ((skewed_matrix @ skewed_matrix) * (skewed_matrix != 0)).toarray()
    )


def test_small_matrices_match_scipy_for_all_team_sizes(team_size):
    rng = np.random.default_rng(team_size)
    for _ in range(40):
        size, density = rng.integers(1, 40), rng.random() ** 2
        matrix = sp.random_array((size, size), density=density, format="csr", rng=rng)
        x, table = rng.random(size), rng.random((size, rng.integers(1, 40)))
        present_indices = np.flatnonzero(x < density)
        with require_compiled_code():
            np.testing.assert_allclose(jit.mxv(matrix, x), matrix @ x)
            np.testing.assert_allclose(jit.vxm(x, matrix), x @ matrix)
            pushed, expected = (
                jit.vxm(jit.Sparse(present_indices, x[present_indices], size), matrix),
                x[present_indices] @ matrix[present_indices],
            )
            np.testing.assert_array_equal(pushed.indices, np.flatnonzero(expected))
            np.testing.assert_allclose(pushed.values, expected[pushed.indices])
            np.testing.assert_allclose(jit.mxm(matrix, table).to_numpy(), matrix @ table)
            square = jit.mxm(matrix, matrix).to_numpy()
            np.testing.assert_allclose(square, (matrix @ matrix).toarray())


def test_dense_operand_is_bitwise_equal_to_sparse_operand(skewed_matrix, team_size):
    matrix, table = skewed_matrix[::10, ::10], np.random.default_rng(1).random((300, 37)) + 1
    assert 0 in np.diff(matrix.indptr)
    with require_compiled_code():
        once = jit.mxm(matrix, table)
        twice = jit.mxm(matrix, once)
        plain = jit.mxm(matrix, jit.mxm(matrix, sp.csr_array(table)))
    for part in "offsets", "indices", "values":
        np.testing.assert_array_equal(getattr(twice, part), getattr(plain, part))
    np.testing.assert_allclose(once.to_numpy(), matrix @ table)
    np.testing.assert_allclose(once.to_scipy().toarray(), matrix @ table)
    np.testing.assert_array_equal(np.isnan(once.to_numpy(np.nan)), matrix @ table == 0)
    np.testing.assert_array_equal(twice.to_numpy(), plain.to_numpy())


def test_unmasked_mxm_in_blocks_matches_scipy(skewed_matrix, monkeypatch):
    monkeypatch.setattr(algebra, "TERMS_PER_BLOCK", 50)
    matrix = skewed_matrix[::10, ::10]
    np.testing.assert_allclose(jit.mxm(matrix, matrix).to_numpy(), (matrix @ matrix).toarray())


@pytest.mark.parametrize("directed", [False, True])
def test_graph_with_unsorted_rows_matches_numpy(directed, team_size):
    rng = np.random.default_rng(3)
    graph = from_edges(*rng.integers(0, 200, (2, 3000)), 200, rng.random(3000), directed=directed)
    table = sp.csr_array((graph.weights, graph.neighbors, graph.offsets), (200, 200)).toarray()
    positions = np.lexsort((rng.random(graph.arcs), np.repeat(np.arange(200), graph.degrees())))
    neighbors, weights = graph.neighbors[positions], graph.weights[positions]
    graph = replace(graph, neighbors=neighbors, weights=weights, rows_sorted=False)
    x, one = rng.random(200), jit.Sparse([7], [1.0], 200)
    for operand in graph, jit.Matrix(graph):
        np.testing.assert_allclose(jit.vxm(x, operand), x @ table)
        np.testing.assert_allclose(jit.mxv(operand, x), table @ x)
        np.testing.assert_array_equal(jit.mxv(operand, one).indices, np.flatnonzero(table[:, 7]))
        product = jit.mxm(operand, operand, mask=operand)
        np.testing.assert_allclose(product.to_numpy(), table @ table * (table != 0))
        np.testing.assert_array_equal(product.indices, np.nonzero(table @ table * table)[1])


def test_sparse_vxm_allocates_no_dense_vector(run_generic):
    size = 2**40
    matrix = sp.csr_array(([2.0, 3.0, 4.0], [size - 1, 5, 5], [0, 2, 3]), (2, size))
    mask = jit.Sparse([5, 6], [0, 1], size)
    y = run_generic(jit.vxm, jit.Sparse([0, 1], [1.0, 10.0], 2), matrix, mask=mask, complement=True)
    assert (y.indices.tolist(), y.values.tolist(), y.size) == ([5, size - 1], [43, 2], size)


def test_all_matrix_formats_give_same_product(run_generic):
    dense = np.array([[0, 2, 0, 5], [2, 0, 3, 0], [0, 3, 0, 0], [5, 0, 0, 0]], np.float64)
    graph = from_edges(np.array([0, 1, 0]), np.array([1, 2, 3]), 4, np.array([2.0, 3.0, 5.0]))
    sparse = [sp.csr_array(dense).asformat(name) for name in ("csc", "coo", "bsr", "dia", "lil")]
    x = np.arange(8.0)[::2]
    for matrix in dense, dense.T, graph, sp.csr_matrix(dense), sp.dok_array(dense), *sparse:
        for operand in matrix, jit.Matrix(matrix):
            assert run_generic(jit.mxv, operand, x).tolist() == (dense @ x).tolist()


def test_duplicate_entries_are_summed_without_modifying_input(run_generic, always_sparse):
    matrix = sp.csr_array(([1.0, 5.0, 2.0], [1, 0, 1], [0, 3]), (1, 2))
    assert run_generic(jit.mxv, matrix, [0.0, 0.0], jit.semiring.min_plus).tolist() == [3.0]
    pushed = run_generic(jit.vxm, jit.Sparse([0], [0.0], 1), matrix, jit.semiring.min_plus)
    assert pushed.values.tolist() == [5.0, 3.0]
    assert matrix.indices.tolist() == [1, 0, 1]


def test_stale_canonical_format_flag_gives_correct_product(skewed_matrix):
    matrix, x = skewed_matrix.copy(), np.linspace(0, 1, 3000)
    assert matrix.has_canonical_format
    matrix.indices[:] = np.random.default_rng(0).permutation(3000)[matrix.indices]
    with jit.using_threads(3):
        np.testing.assert_allclose(jit.mxv(matrix, x), matrix @ x)
        np.testing.assert_allclose(jit.vxm(x, matrix), x @ matrix)


def test_any_index_returns_inner_index_of_a_term(run_generic):
    matrix = sp.csr_array([[0, 7, 0], [0, 0, 0], [4, 0, 9]])
    any_index, frontier = jit.semiring.any_index, jit.Sparse([0, 2], [0.5, 0.5], 3)
    assert run_generic(jit.mxv, matrix, np.ones(3), any_index).tolist() == [1, -1, 2]
    for flip in False, True:
        assert run_generic(jit.vxm, frontier, matrix, any_index, flip=flip).values.tolist() == [
            2,
            0,
            2,
        ]
    assert run_generic(jit.mxm, matrix, matrix, any_index).values.tolist() == [2, 0, 2]
    reached = run_generic(jit.mxv, matrix, frontier, jit.semiring.any_pair)
    assert (reached.indices.tolist(), reached.values.tolist()) == ([2], [True])


@pytest.mark.parametrize(
    ("semiring", "entries", "vector", "expected"),
    [
        (jit.semiring.plus_times, "i1", "f4", "f4"),
        (jit.semiring.plus_times, None, "i1", "i1"),
        (jit.semiring.min_second, "f8", "i4", "i4"),
        (jit.semiring.min_first, "u1", "f8", "u1"),
        (jit.semiring.plus_first, None, "f4", "i8"),
        (jit.semiring.plus_pair, "f8", "?", "i8"),
        (jit.semiring.lor_land, "f8", "i4", "?"),
        (jit.Semiring(max, lambda a, x: a / x, -np.inf), "i4", "i4", "f8"),
    ],
)
def test_default_result_dtype_follows_operands(semiring, entries, vector, expected, run_generic):
    matrix = jit.Matrix.from_csr([0, 1], [0], entries and np.ones(1, entries), (1, 1))
    assert run_generic(jit.mxv, matrix, np.ones(1, vector), semiring).dtype == expected
