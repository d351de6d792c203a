"""SciPy's sparse matrices. Boolean entries mean a graph without weights."""

import io
import zipfile
from typing import IO

import numpy as np
lazy from scipy import sparse

from reorderlab.graph.build import EdgeBlock
from reorderlab.io.edge_stream import EdgeStream, validate_header_sizes
from reorderlab.io.edges import EdgeList
from reorderlab.io.options import ReadOptions
from reorderlab.io.text.streams import InputFile


def read_npz(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    content = file.stream.read()
    try:
        matrix = sparse.load_npz(io.BytesIO(content))
        arrays = np.load(io.BytesIO(content))
        flags = {name: bool(arrays[name]) for name in ("directed", "bipartite") if name in arrays}
        # SciPy's conversions trust the indices, and its loader does not check them.
        if matrix.format in ("csr", "csc", "bsr"):
            matrix.check_format(full_check=True)
            if (np.diff(matrix.indptr) < 0).any():
                raise ValueError("indptr is not ascending")
        has_padding = matrix.format == "dia" or getattr(matrix, "blocksize", (1, 1)) != (1, 1)
        matrix = matrix.tocoo(copy=False)
        if has_padding:
            matrix.eliminate_zeros()
    except MemoryError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        raise file.make_error(
            f"not a sparse matrix from scipy.sparse.save_npz ({cause}); "
            "save an array of edges with numpy.save, as .npy"
        ) from error
    if matrix.ndim != 2:
        raise file.make_error(f"the array has the shape {matrix.shape}, so it is not a matrix")
    with file.add_error_context():
        edge_stream = EdgeStream.from_shape(matrix.shape, options, flags.get("bipartite", False))
    validate_header_sizes(file, matrix.shape[0] + matrix.shape[1] * edge_stream.is_bipartite, 0)
    if "directed" in flags:
        edge_stream.directed = flags["directed"]
    else:
        # Repeated entries add up, as in SciPy. In a file from `write_npz` they are parallel edges.
        matrix.sum_duplicates()
        edge_stream.directed = not (edge_stream.is_bipartite or _is_symmetric(matrix))
    if matrix.dtype.kind == "c":
        edge_stream.reject_weights(None, "complex values cannot be weights")
    weights = matrix.data if weighted and matrix.dtype.kind in "iuf" else None
    sources, targets = (np.require(ids, np.int32, ["C", "A"]) for ids in matrix.coords)
    edge_stream.blocks = [edge_stream.validate_weights(EdgeBlock(sources, targets, weights))]
    return edge_stream


def _is_symmetric(matrix: sparse.coo_array) -> bool:
    rows = matrix.tocsr()
    columns = rows.T.tocsr()
    parts = ("indptr", "indices", "data")
    return all(np.array_equal(getattr(rows, p), getattr(columns, p), True) for p in parts)


def write_npz(edges: EdgeList, sink: IO[bytes], suffix: str) -> None:
    edges = edges.to_asymmetric()
    values = np.ones(len(edges.sources), bool) if edges.weights is None else edges.weights
    # Only the coordinate form keeps duplicates apart.
    columns = edges.targets - (edges.row_count or 0)
    matrix = sparse.coo_array((values, (edges.sources, columns)), edges.matrix_shape)
    # A zip file is written out of order, which a compressed sink does not allow.
    content = io.BytesIO()
    sparse.save_npz(content, matrix, compressed=False)
    flags = {"directed": edges.directed, "bipartite": edges.row_count is not None}
    with zipfile.ZipFile(content, "a") as archive:
        for name, value in flags.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, value)
    sink.write(content.getbuffer())
