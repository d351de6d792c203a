"""SuiteSparse:GraphBLAS through its C API: the tests' oracle and the benchmark's peer.

Matrices and vectors are the library's own handles, freed by the garbage collector. `descriptor`
is the suffix of a predefined descriptor: "RSC" is `GrB_DESC_RSC`.
"""

import numba
import numpy as np
from suitesparse_graphblas import (
    check_status,
    ffi,
    initialize,
    is_initialized,
    lib,
    libgraphblas_version,
)
from suitesparse_graphblas.api import (
    binaryop,
    global_options,
    matrix,
    monoid,
    scalar,
    semiring,
    vector,
)

if not is_initialized():
    initialize()

VERSION = ".".join(map(str, libgraphblas_version))
JIT_CONTROLS = ("off", "pause", "run", "load", "on")


def get_type_name(dtype):
    """Return the GraphBLAS suffix of a NumPy `dtype`, such as FP64."""
    return np.dtype(dtype).name.upper().replace("FLOAT", "FP")


def get_typed_symbol(prefix, dtype):
    return getattr(lib, f"{prefix}_{get_type_name(dtype)}")


def get_descriptor(suffix):
    return getattr(lib, f"GrB_DESC_{suffix}") if suffix else ffi.NULL


def as_pointer(array):
    """Return a C pointer to the data of the contiguous `array`, which it keeps alive."""
    names = {"bool": "_Bool", "float32": "float", "float64": "double"}
    return ffi.from_buffer(f"{names.get(array.dtype.name, f'{array.dtype.name}_t')}[]", array)


def set_thread_count(thread_count):
    global_options.global_set_int32(lib.GxB_NTHREADS, thread_count)


def get_jit_control():
    return JIT_CONTROLS[global_options.global_get_int32(lib.GxB_JIT_C_CONTROL)]


def get_semiring(name, dtype):
    """Return the built-in semiring `name`, such as "min_plus", on `dtype`."""
    standard_name = f"GrB_{name.upper()}_SEMIRING_{get_type_name(dtype)}"
    return getattr(lib, standard_name, None) or get_typed_symbol(f"GxB_{name.upper()}", dtype)


class UserSemiring:
    """A float64 semiring whose `add` and `multiply` are `(function, C expression in x and y)`.

    A build of GraphBLAS that has a JIT inlines the expression. The PyPI wheel has none (its control
    stays at "run"), and calls the function, compiled by Numba, through a pointer.
    """

    def __init__(self, add, multiply, identity):
        self._callbacks = []
        self._add, self._multiply = self._create_operator(*add), self._create_operator(*multiply)
        self._monoid = monoid.monoid_new_fp64(self._add[0], identity)
        self._semiring = semiring.semiring_new(self._monoid[0], self._multiply[0])
        self.handle = self._semiring[0]

    def _create_operator(self, function, expression):
        compiled_function = numba.njit(function)

        @numba.cfunc("void(CPointer(float64), CPointer(float64), CPointer(float64))")
        def apply_operator(z, x, y):
            z[0] = compiled_function(x[0], y[0])

        self._callbacks.append(apply_operator)
        name = f"user_{function.__name__}"
        definition = (
            f"void {name} (double *z, const double *left, const double *right)"
            f" {{ double x = *left, y = *right; *z = {expression}; }}"
        )
        pointer = ffi.cast("GxB_binary_function", apply_operator.address)
        return binaryop.binaryop_new_named(pointer, *[lib.GrB_FP64] * 3, name, definition)


def create_matrix(dtype, shape):
    return matrix.matrix_new(get_typed_symbol("GrB", dtype), *shape)


def create_vector(dtype, size):
    return vector.vector_new(get_typed_symbol("GrB", dtype), size)


def build_matrix(rows, columns, values, shape, dtype=None):
    """Return the matrix of these entries, which GraphBLAS casts to `dtype` if it is given."""
    result = create_matrix(values.dtype if dtype is None else dtype, shape)
    arrays = rows.astype(np.uint64), columns.astype(np.uint64), np.ascontiguousarray(values)
    build = get_typed_symbol("GrB_Matrix_build", values.dtype)
    check_status(result, build(result[0], *map(as_pointer, arrays), len(values), ffi.NULL))
    matrix.matrix_wait(result, lib.GrB_MATERIALIZE)
    return result


def convert_sparse_matrix(sparse_matrix):
    """Return a SciPy matrix as a GraphBLAS one. An all-True matrix stores one value (is iso)."""
    entries = sparse_matrix.tocoo()
    if entries.dtype != bool or not entries.data.all():
        return build_matrix(entries.row, entries.col, entries.data, entries.shape)
    result, value = create_matrix(bool, entries.shape), scalar.scalar_new(lib.GrB_BOOL)
    scalar.set_bool(value, True)
    coordinates = (as_pointer(indices.astype(np.uint64)) for indices in entries.coords)
    status = lib.GxB_Matrix_build_Scalar(result[0], *coordinates, value[0], entries.nnz)
    check_status(result, status)
    matrix.matrix_wait(result, lib.GrB_MATERIALIZE)
    return result


def build_vector(indices, values, size):
    result = create_vector(values.dtype, size)
    arrays = indices.astype(np.uint64), np.ascontiguousarray(values)
    build = get_typed_symbol("GrB_Vector_build", values.dtype)
    check_status(result, build(result[0], *map(as_pointer, arrays), len(values), ffi.NULL))
    vector.vector_wait(result, lib.GrB_MATERIALIZE)
    return result


def convert_dense_vector(values):
    return build_vector(np.arange(len(values)), values, len(values))


def extract_matrix_entries(source, dtype):
    """Return `(rows, columns, values)` of the matrix `source`, in row-major order."""
    count = matrix.matrix_nvals(source)
    arrays = np.empty(count, np.uint64), np.empty(count, np.uint64), np.empty(count, dtype)
    extract = get_typed_symbol("GrB_Matrix_extractTuples", dtype)
    check_status(source, extract(*map(as_pointer, arrays), ffi.new("uint64_t*", count), source[0]))
    order = np.lexsort((arrays[1], arrays[0]))
    return tuple(array[order] for array in arrays)


def extract_vector_entries(source, dtype):
    """Return `(indices, values)` of the vector `source`."""
    count = vector.vector_nvals(source)
    arrays = np.empty(count, np.uint64), np.empty(count, dtype)
    extract = get_typed_symbol("GrB_Vector_extractTuples", dtype)
    check_status(source, extract(*map(as_pointer, arrays), ffi.new("uint64_t*", count), source[0]))
    return arrays


def transpose_matrix(source, dtype):
    result = create_matrix(dtype, matrix.matrix_shape(source)[::-1])
    matrix.matrix_transpose(result, source)
    matrix.matrix_wait(result, lib.GrB_MATERIALIZE)
    return result


def mxm(left, right, semiring_handle, dtype, shape, mask=None, descriptor=""):
    """Return the product as a new matrix of `dtype` and `shape`, with sorted rows."""
    result = create_matrix(dtype, shape)
    mask_handle = ffi.NULL if mask is None else mask[0]
    operands = semiring_handle, left[0], right[0], get_descriptor(descriptor)
    check_status(result, lib.GrB_mxm(result[0], mask_handle, ffi.NULL, *operands))
    matrix.matrix_wait(result, lib.GrB_MATERIALIZE)
    return result


def multiply_vector(operation, left, right, semiring_handle, size):
    """Return `operation` (`MXV` or `VXM`) as a new float64 vector, which may be unsorted."""
    result = vector.vector_new(lib.GrB_FP64, size)
    operands = semiring_handle, left[0], right[0], ffi.NULL
    check_status(result, operation(result[0], ffi.NULL, ffi.NULL, *operands))
    return result


MXV, VXM = lib.GrB_mxv, lib.GrB_vxm


def compute_bfs_levels(adjacency, source):
    """Return the int32 vector of the levels from `source`, which has level 1, by masked vxm."""
    size = matrix.matrix_nrows(adjacency)
    levels, frontier = create_vector(np.int32, size), create_vector(bool, size)
    vector.set_bool(frontier, True, source)
    level = 0
    while vector.vector_nvals(frontier):
        level += 1
        assignment = level, lib.GrB_ALL, size, lib.GrB_DESC_S
        check_status(
            levels, lib.GrB_Vector_assign_INT32(levels[0], frontier[0], ffi.NULL, *assignment)
        )
        product = lib.GxB_ANY_PAIR_BOOL, frontier[0], adjacency[0], lib.GrB_DESC_RSC
        check_status(frontier, lib.GrB_vxm(frontier[0], levels[0], ffi.NULL, *product))
    return levels
