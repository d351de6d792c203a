"""Invalid operands raise a clear error before any kernel is requested."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

from reorderlab import jit
from reorderlab.errors import InputError

A = sp.csr_array([[1.0, 0, 2], [0, 3, 0]])
X, RECORDS = np.ones(3), np.ones(3, "i4,f8")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jit.mxv(A, np.ones(2)), r"the vector has the shape \(2,\), but needs \(3,\)"),
        (lambda: jit.vxm(X, A), r"needs \(2,\)"),
        (lambda: jit.mxv(A, np.ones((3, 1))), "has the shape"),
        (lambda: jit.mxv(A, [1, [2], 3]), "not an array"),
        (lambda: jit.mxv(A, np.ma.masked_less(X, 0)), "masked array"),
        (lambda: jit.mxv(A, X.astype(complex)), "complex128"),
        (lambda: jit.mxv(A, X.astype(">f8")), ">f8"),
        (lambda: jit.mxv(A, ["a", "b", "c"]), "<U1"),
        (lambda: jit.mxv(A.astype(complex), X), "the matrix has the type complex128"),
        (lambda: jit.mxv(A, RECORDS), "multiply fails"),
        (lambda: jit.mxv(A, RECORDS, jit.semiring.min_second), "multiply's result.* does not fit"),
        (lambda: jit.mxv(A, X, dtype="f2"), "the result has the type float16"),
        (lambda: jit.mxv(A, X, "min_plus"), "not a Semiring"),
        (lambda: jit.mxv(A, X, jit.Semiring(min, max, 0)), "not the identity"),
        (lambda: jit.mxv(X, X), "needs two dimensions"),
        (lambda: jit.mxv("graph.mtx", X), "not this str"),
        (lambda: jit.mxv(A, X, mask=X), "the mask has the shape"),
        (lambda: jit.mxv(A, X, mask=RECORDS[:2]), "structural=True"),
        (lambda: jit.mxv(A, X, complement=True), "none is given"),
        (lambda: jit.mxv(A, jit.Bitmap(X, X)), "must be bool"),
        (lambda: jit.mxv(A, jit.Bitmap(X, [True])), "the bitmap of the vector has the shape"),
        (lambda: jit.mxv(A, jit.Sparse([0], [1.0], 4)), "has the size 4"),
        (lambda: jit.mxv(A, jit.Sparse([0.5], [1.0], 3)), "must be integers"),
        (lambda: jit.vxm(jit.Sparse([2], [1.0], 2), A), "strictly ascending"),
        (lambda: jit.vxm(jit.Sparse([-1], [1.0], 2), A), "strictly ascending"),
        (lambda: jit.vxm(jit.Sparse([1, 1], [1.0, 1.0], 2), A), "strictly ascending"),
        (lambda: jit.vxm(jit.Sparse([0, 1], [1.0], 2), A), "value array"),
        (lambda: jit.mxm(A, A), r"cannot multiply the shapes \(2, 3\) and \(2, 3\)"),
        (lambda: jit.mxm(A, A.T, mask=A), r"needs \(2, 2\)"),
        (lambda: jit.Matrix.from_csr([0, 2], [1, 0], None, (1, 2)), "strictly ascending"),
        (lambda: jit.Matrix.from_csr([0], [], None, (0, -1)), "two sizes"),
        (lambda: jit.Matrix(A).with_values([1.0]), r"needs \(3,\)"),
        (lambda: jit.Matrix(A).with_values(RECORDS).to_scipy(), "no records"),
        (lambda: jit.set_control("fast"), "on, load, run, pause, off"),
    ],
)
def test_invalid_operand_raises_input_error(call, message, poll_counters):
    with pytest.raises(InputError, match=message):
        call()
    assert poll_counters() == {}


@pytest.mark.parametrize(
    ("form", "field", "content", "message"),
    [
        ("csr", "indices", [0, 3, 1], "index 1 of the matrix is 3, outside 0 to 2"),
        ("csr", "indices", [0, 2, -1], "index 2 of the matrix is -1"),
        ("csr", "indices", [0, 2], "offsets of the matrix must ascend"),
        ("csr", "indices", [0.0, 2.0, 1.0], "must be integers"),
        ("csr", "indptr", [0, 9, 3], "must ascend"),
        ("csr", "indptr", [0, 9, 0], "must ascend"),
        ("csr", "indptr", [-1, 2, 3], "must ascend"),
        ("csr", "indptr", [0, 3], "has 2 offsets"),
        ("csr", "data", [1.0], "value array"),
        ("csc", "indices", [0, 2, 0], "outside 0 to 1"),
        ("csc", "data", [1.0], "malformed"),
        ("bsr", "indices", [0, 10**9, 1], "outside"),
        ("coo", "row", [0, 0, 2], "malformed"),
    ],
)
def test_malformed_scipy_matrix_raises_input_error(form, field, content, message, poll_counters):
    matrix = A.asformat(form, copy=True)
    setattr(matrix, field, np.array(content))
    for call in jit.Matrix, lambda operand: jit.mxv(operand, X):
        with pytest.raises(InputError, match=message):
            call(matrix)
    assert poll_counters() == {}


@pytest.mark.parametrize(
    ("field", "content"),
    [("indices", [0, 999, 1]), ("indices", [-1, 2, 1]), ("indptr", [0, 9, 3]), ("data", [1.0])],
)
def test_sparse_vxm_validates_rows_that_it_reads(field, content, run_generic):
    matrix = sp.csr_array((A.data, A.indices, A.indptr), (2, 999))
    setattr(matrix, field, np.array(content))
    with pytest.raises(InputError, match="of the matrix"):
        run_generic(jit.vxm, jit.Sparse([0], [1.0], 2), matrix)


def test_matrix_is_immutable_copy(run_generic):
    source = A.copy()
    matrix = jit.Matrix(source)
    source.indices[:] = 10**9
    for array in matrix.offsets, matrix.indices, matrix.values:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 10**9
    with pytest.raises(AttributeError):
        matrix.shape = 9, 9
    assert run_generic(jit.mxv, matrix, X).tolist() == [3, 3]


def test_import_loads_neither_scipy_nor_numba():
    script = (
        "from reorderlab.jit import *; import sys; print({'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
