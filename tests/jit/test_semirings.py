"""User-defined operators and record types."""

import itertools
import math
import operator
import pickle
import re
from fractions import Fraction
from functools import partial
from pathlib import Path

import networkx as nx
import numba
import numpy as np
import pytest
import scipy.sparse as sp

from reorderlab import jit
from reorderlab.errors import InputError, ReorderlabError
from reorderlab.runtime.kernel_cache import require_compiled_code

MANUAL = Path(__file__).parents[2] / "docs" / "jit.md"
PATHS = np.dtype([("length", "f4"), ("ways", "i8")])
LARGE_TABLE = np.arange(200_000.0)


def select_shorter(x, y):
    if x.length == y["length"]:
        return x.length, x.ways + y[1]
    return x if x.length < y.length else y


def concatenate_paths(x, y):
    length, ways = y
    return x.length + length, x.ways * ways


def build_diagonal(values):
    size = len(values)
    return jit.Matrix.from_csr(np.arange(size + 1), np.arange(size), values, (size, size))


def select_last_nonzero(x, y):
    """Return `y` unless it is 0, so that a diagonal product returns each term unchanged."""
    return x if y == 0 else y


def test_manual_examples_print_documented_output(capsys):
    pairs = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert len(pairs) == MANUAL.read_text().count("```python")
    scope = {"__name__": "manual"}
    for source, output in pairs:
        with require_compiled_code():
            exec(source, scope)
        assert capsys.readouterr().out == output

    graph = nx.gnm_random_graph(40, 90, seed=1)
    for (u, v), width in zip(graph.edges, np.random.default_rng(1).random(90), strict=True):
        graph[u][v]["weight"] = width
    # A widest path runs within a maximum spanning tree.
    tree = nx.maximum_spanning_tree(graph)
    expected = np.full(40, -np.inf)
    for target, path in nx.shortest_path(tree, 0).items():
        widths = (tree[u][v]["weight"] for u, v in itertools.pairwise(path))
        expected[target] = min(widths, default=np.inf)
    actual = scope["widest_paths"](nx.to_scipy_sparse_array(graph), 0)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("aligned", [False, True])
def test_record_semiring_counts_shortest_paths(aligned, run_generic):
    dtype = np.dtype(PATHS.descr, align=aligned)
    semiring = jit.Semiring(select_shorter, concatenate_paths, (np.inf, 0), dtype)
    lengths = np.random.default_rng(2).integers(0, 3, (9, 9))
    sparse = jit.Matrix(sp.csr_array(lengths))
    matrix = sparse.with_values(np.array([(length, 1) for length in sparse.values], dtype))
    edges = np.where(lengths, lengths, np.inf)
    walks = edges[:, :, None] + edges[None]
    expected = np.zeros((9, 9), dtype)
    expected["length"] = walks.min(axis=1)
    expected["ways"] = ((walks == walks.min(axis=1, keepdims=True)) & (walks < np.inf)).sum(axis=1)
    vectors = np.zeros((9, 9), dtype)
    vectors["length"], vectors["ways"] = edges, lengths > 0

    def compute_products():
        square = jit.mxm(matrix, matrix, semiring)
        pulled, pushed = (
            jit.mxv(matrix, vectors[:, 3], semiring),
            jit.vxm(vectors[5], matrix, semiring),
        )
        table = jit.mxm(matrix, vectors, semiring).to_numpy((np.inf, 0))
        assert table.tolist() == expected.tolist()
        return square.values.tolist(), pulled.tolist(), pushed.tolist()

    expected_results = (
        expected[expected["ways"] > 0].tolist(),
        expected[:, 3].tolist(),
        expected[5].tolist(),
    )
    assert run_generic(compute_products) == expected_results
    with require_compiled_code():
        assert compute_products() == expected_results


def apply_integer_operations(a, x):
    return (a * x + 1) // 3 + a // x + a % x - (a + x) // 2 + (x >> a) + (a << x) - (a ^ ~x)


def apply_float_operations(a, x):
    return min(a / x, a * 0.1) + max(a, x)


def apply_floor_division(a, x):
    return a // x if a > 0 else a % x


def select_larger(a, x):
    return max(a, x)


@pytest.mark.parametrize(
    ("multiply", "operands", "result"),
    [
        (apply_integer_operations, "i1", "i1"),
        (apply_integer_operations, "i8", "i8"),
        (apply_integer_operations, "u4", "u2"),
        (apply_integer_operations, "?", "i4"),
        (lambda a, x: a // x + (a << x) - (x >> a), "u8", "u8"),
        (lambda a, x: min(a, a + x) if a + x > a else abs(a), "i8", "i8"),
        (operator.truediv, "i4", "i2"),
        (apply_float_operations, "f4", "f4"),
        (apply_floor_division, "f8", "f8"),
        (select_larger, "f8", "f8"),
        (operator.mul, "f8", "u8"),
        (operator.sub, "f4", "?"),
    ],
)
def test_generic_equals_specialised_on_extreme_values(multiply, operands, result, run_generic):
    dtype = np.dtype(operands)
    extremes = [0, 1, 2, 7]
    if dtype.kind == "f":
        extremes += [-0.0, -1.5, 0.1, np.inf, -np.inf, np.nan, np.finfo(dtype).max]
    elif dtype.kind != "b":
        extremes += [-1 if dtype.kind == "i" else 64]
        extremes += [np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max - 2]
    a, x = np.array(list(itertools.product(extremes, repeat=2)), dtype).T
    product = partial(
        jit.mxv, build_diagonal(a), x, jit.Semiring(select_last_nonzero, multiply, 0, result)
    )
    with require_compiled_code():
        specialised = product()
    np.testing.assert_array_equal(specialised, run_generic(product), strict=True)


def test_division_by_zero_and_casts_have_fixed_results(run_generic):
    a, x = np.array([5, -5, 0, 300], "i4"), np.array([0, 0, 0, 1], "i4")
    for multiply, dtype, expected in [
        (operator.floordiv, "i1", [0, 0, 0, 44]),
        (operator.truediv, "i2", [32767, -32768, 0, 300]),
    ]:
        product = partial(
            jit.mxv, build_diagonal(a), x, jit.Semiring(select_last_nonzero, multiply, 0, dtype)
        )
        assert product().tolist() == run_generic(product).tolist() == expected


class Scale:
    def __call__(self, a, x):
        return a * x

    def multiply_operands(self, a, x):
        return a * x


def multiply_recursively(a, x):
    return 0.0 if a == 0 else x + multiply_recursively(a - 1, x)


@pytest.mark.parametrize(
    "multiply",
    [
        Scale(),
        Scale().multiply_operands,
        partial(operator.mul),
        multiply_recursively,
        lambda a, x: Fraction(a) * Fraction(x),
        lambda a, x: float(f"{a * x:.3f}"),
        lambda a, x: math.prod([a, x]),
        lambda a, x: LARGE_TABLE[int(a * x)],
    ],
)
def test_uncompilable_callable_runs_in_generic_kernel(multiply, poll_counters):
    semiring = jit.Semiring(operator.add, multiply, 0)
    matrix = np.array([[1.0, 2.0], [3.0, 4.0]])
    with pytest.warns(jit.JitWarning, match="generic kernel") as caught:
        jit.set_control("off")
        jit.set_control("on")
        results = [jit.mxv(matrix, [5.0, 6.0], semiring).tolist() for _ in range(2)]
    assert results == [[17, 39]] * 2
    assert (len(caught), poll_counters(), jit.get_control()) == (1, {"generic": 2}, "on")


def test_numba_functions_and_ufuncs_are_compiled():
    semiring = jit.Semiring(np.logaddexp, numba.njit(lambda a, x: a + x), -np.inf)
    matrix = np.log([[1.0, 2.0], [3.0, 4.0]])
    with require_compiled_code():
        np.testing.assert_allclose(np.exp(jit.mxv(matrix, np.log([5.0, 6.0]), semiring)), [17, 39])


def reject_negative(a, x):
    if x < 0:
        raise ValueError("negative")
    return a * x


def test_operator_exception_leaves_pool_usable():
    semiring = jit.Semiring(operator.add, reject_negative, 0)
    matrix, x = build_diagonal(np.ones(50_000)), np.ones(50_000)
    with jit.using_threads(2):
        with pytest.raises(ReorderlabError, match="raised an exception"):
            jit.mxv(matrix, np.r_[x[1:], -1], semiring)
        assert jit.mxv(matrix, x, semiring).tolist() == x.tolist()


SMALL_TABLE = np.array([10.0, 20.0, 30.0])


@pytest.mark.filterwarnings("ignore::reorderlab.jit.JitWarning")
@pytest.mark.parametrize(
    "multiply", [lambda a, x: a * SMALL_TABLE[x], lambda a, x: a * SMALL_TABLE.flat[x]]
)
def test_out_of_range_index_in_operator_raises(multiply, run_generic):
    product = partial(
        jit.mxv, build_diagonal([1.0, 1.0]), semiring=jit.Semiring(max, multiply, -np.inf)
    )
    assert product([2, -3]).tolist() == [30, 10]
    for run, index in itertools.product([operator.call, run_generic], [3, -4, 10**12]):
        with pytest.raises((IndexError, ReorderlabError), match="out of bounds"):
            run(product, [0, index])


@pytest.mark.parametrize(
    ("semiring", "exact", "dtype"),
    [
        (jit.semiring.min_plus, operator.add, "i8"),
        (jit.semiring.min_plus, operator.add, "u8"),
        (jit.semiring.max_plus, operator.add, "i4"),
        (jit.semiring.max_plus, operator.add, "u1"),
        (jit.semiring.min_times, operator.mul, "i8"),
        (jit.Semiring(max, operator.add, -np.inf), operator.add, "i8"),
        (jit.Semiring(min, lambda a, x: a + x + 1, 2**63 - 1), lambda a, x: a + x + 1, "i8"),
    ],
)
def test_integers_saturate_where_the_identity_is_infinite(semiring, exact, dtype, run_generic):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    identity = run_generic(jit.mxv, sp.csr_array((1, 1), dtype=dtype), np.ones(1, dtype), semiring)
    numbers = {0, 1, 2, -3, high // 2, high // 2 + 1, low, low + 2, high - 3, high}
    pairs = list(itertools.product([number for number in numbers if number >= low], repeat=2))
    zero = identity.item()
    expected = [zero if zero and zero in p else min(max(exact(*p), low), high) for p in pairs]
    a, x = np.array(pairs, dtype).T
    with require_compiled_code():
        assert jit.mxv(build_diagonal(a), x, semiring).tolist() == expected
    assert run_generic(jit.mxv, build_diagonal(a), x, semiring).tolist() == expected


def test_identity_fills_empty_rows(run_generic):
    product = jit.Semiring(operator.mul, operator.add, 1)
    assert run_generic(jit.mxv, sp.csr_array([[0, 0], [2, 3]]), [1, 2], product).tolist() == [1, 15]


def test_used_semiring_and_matrix_can_be_pickled(run_generic):
    operands = jit.Matrix(np.array([[2, 5]])), [4, 0], jit.semiring.min_plus
    assert run_generic(jit.mxv, *operands).tolist() == [5]
    assert run_generic(jit.mxv, *pickle.loads(pickle.dumps(operands))).tolist() == [5]


def test_samples_restrict_identity_validation(run_generic):
    with pytest.raises(
        InputError, match=r"0 is not the identity of max on int64: max\(0, -1\) is 0"
    ):
        jit.Semiring(max, min, 0, int)
    widest = jit.Semiring(max, min, 0, int, samples=[0, 1, 5])
    assert run_generic(jit.mxv, np.array([[3, 9]]), [7, 4], widest).tolist() == [4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((min, operator.add, 0, float), "not the identity of min"),
        ((operator.sub, operator.mul, 0, float), "not the identity of sub"),
        ((lambda x, y: x + y + x * y * (x - y), min, 0, float), "not associative"),
        ((operator.add, min, 0.5, int), "the identity, 0.5, does not fit the type int64"),
        ((min, min, 300, "u1"), "the identity, 300, does not fit"),
        ((select_shorter, concatenate_paths, (np.inf,), PATHS), "does not fit"),
        ((select_shorter, concatenate_paths, (0, 0), PATHS), "not the identity of select_shorter"),
        ((select_shorter, concatenate_paths, (np.inf, 0)), "records need a dtype"),
        ((lambda x, y: None, min, 0, int), "add's result, None, does not fit"),
        ((abs, min, 0, int), "add fails on 0 and 0"),
        (("plus", min, 0), "must be functions"),
        ((max, min, 0, complex), "has the type complex128"),
        ((max, min, 0, "no such type"), "not a NumPy dtype"),
        ((max, min, (0,), [("a b", "i4")]), "the field 'a b'"),
        ((max, min, (0,), [("a", "i4", 2)]), "flat record"),
    ],
)
def test_invalid_semiring_raises_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        jit.Semiring(*arguments)
