"""Dense arrays: edges in `.npy`, and an adjacency matrix or edge index as text or `.npy`."""

import io

import numpy as np
lazy import pandas as pd

from reorderlab.errors import InputError
from reorderlab.graph.build import EdgeBlock
from reorderlab.io.edge_stream import EdgeStream
from reorderlab.io.numbering import parse_labels
from reorderlab.io.options import ReadOptions
from reorderlab.io.tables.columns import COLUMNS_HINT
from reorderlab.io.tables.dialect import COMMENT, detect_separator, split_lines
from reorderlab.io.tables.frames import choose_frame_columns, read_columns, read_frame
from reorderlab.io.text.number_parsing import NUMBER
from reorderlab.io.text.streams import InputFile

NPY_MAGIC = b"\x93NUMPY"


def read_npy(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    """Read an array with an edge in each row, or a 2 x E edge index."""
    array = _load_array(file)
    with file.add_error_context():
        if array.ndim == 2 and len(array) == 2 and not options.columns:
            if array.shape[1] not in (2, 3):
                return _read_index_rows(list(array), options)
            raise InputError(
                f"an array of shape {array.shape} is ambiguous; if each column is an edge give "
                f"--format edge_index, and if each row is, {COLUMNS_HINT}"
            )
        frame = pd.DataFrame(array.view(np.uint8) if array.dtype == bool else array)
        columns = choose_frame_columns(frame, options)
        _reject_padding([frame.iloc[:, index].to_numpy() for index in columns.endpoints])
        return read_frame(frame, columns, options)


def read_edge_index(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    """Read a row of sources, a row of targets, and optionally a row of weights."""
    if file.peek_head().startswith(NPY_MAGIC):
        rows = list(_load_array(file))
    else:
        cells = _split_cells(file)[bool(options.header) :]
        rows = [*map(np.array, cells)]
        if len(rows) > 1:
            rows[:2] = np.split(parse_labels(cells[0] + cells[1]), [len(cells[0])])
    with file.add_error_context():
        return _read_index_rows(rows, options)


def read_matrix(file: InputFile, options: ReadOptions, weighted: bool) -> EdgeStream:
    """Read a matrix whose non-zero entries are edges. As text, it may have labels."""
    row_names: list[str] = []
    column_names: list[str] = []
    if file.peek_head().startswith(NPY_MAGIC):
        matrix = _load_array(file)
    else:
        cells = _split_cells(file)
        with file.add_error_context():
            row_names, column_names, matrix = _parse_matrix(cells, options)
    if matrix.dtype.kind not in "biuf":
        raise file.make_error(f"expected a matrix of real numbers, not of {matrix.dtype}")
    with file.add_error_context():
        edge_stream = EdgeStream.from_shape(matrix.shape, options)
    if edge_stream.is_bipartite:
        row_labels, column_labels = (
            parse_labels(names) if names else np.arange(count)
            for names, count in zip((row_names, column_names), matrix.shape, strict=True)
        )
        edge_stream.side_labels = row_labels, column_labels
    else:
        edge_stream.directed = not np.array_equal(matrix, matrix.T, equal_nan=True)
        if names := row_names or column_names:
            edge_stream.labels, edge_stream.positional = parse_labels(names), False
    sources, targets = (ids.astype(np.int32) for ids in np.nonzero(matrix))
    weights = matrix[sources, targets]
    block = EdgeBlock(sources, targets, None if (weights == 1).all() else weights)
    edge_stream.blocks = [edge_stream.validate_weights(block)]
    return edge_stream


def _load_array(file: InputFile) -> np.ndarray:
    """Return the array in `file`: two-dimensional, or a vector of records."""
    try:
        array = np.lib.format.read_array(io.BytesIO(file.stream.read()), allow_pickle=False)
    except MemoryError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        raise file.make_error(f"not a plain array from numpy.save ({cause})") from error
    if array.ndim != (1 if array.dtype.names else 2):
        raise file.make_error(f"expected an array of shape (E, 2) or (2, E), not {array.shape}")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _split_cells(file: InputFile) -> list[list[str]]:
    file.decode_text()
    content = file.stream.read()
    texts = [text for text in content.decode().splitlines() if text.strip()]
    separator = detect_separator([text for text in texts if not COMMENT.match(text)][:20])
    return [line.cells for line in split_lines(file, content, 1, separator, COMMENT)]


def _read_index_rows(rows: list[np.ndarray], options: ReadOptions) -> EdgeStream:
    lengths = [row.size for row in rows]
    if len(rows) not in (2, 3) or len({*lengths}) > 1 or rows[0].ndim != 1:
        raise InputError(f"an edge index has 2 or 3 rows of one length, not lengths {lengths[:5]}")
    _reject_padding(rows[:2])
    return read_columns(rows, options)


def _reject_padding(endpoints: list[np.ndarray]) -> None:
    if any(ids.dtype.kind in "if" and (ids == -1).any() for ids in endpoints):
        raise InputError("an id is -1, which marks no vertex in an array; drop those edges")


def _parse_matrix(
    rows: list[list[str]], options: ReadOptions
) -> tuple[list[str], list[str], np.ndarray]:
    """Return the labels of the rows and of the columns, each empty if absent, and the entries.

    Labels are recognized by words or a blank corner, or by making a square matrix too large.
    """
    if not rows:
        raise InputError("there is no matrix in it")
    first, width = rows[0], len(rows[-1])
    has_corner = len(first) < width or (not first[0] and len({*first}) == width > 2)
    has_header = options.header
    if has_header is None:
        has_extra_row = len(rows) == width + 1 and not options.bipartite
        has_header = has_corner or _has_word(first[1:]) or has_extra_row
    body = rows[has_header:]
    if not body or any(len(row) != width for row in body):
        raise InputError("the matrix needs rows of one length")
    has_extra_column = width == len(body) + 1 and not options.bipartite
    has_row_labels = (has_header and has_corner) or _has_word([row[0] for row in body])
    start = int(has_row_labels or has_extra_column)
    row_names = [row[0] for row in body] if start else []
    column_names = first[start - width :] if has_header else []
    if any(len({*names}) < len(names) for names in (row_names, column_names)):
        raise InputError("a label occurs twice; if the matrix is rectangular, give --bipartite")
    is_square = len(body) == width - start
    labels_differ = row_names and column_names and row_names != column_names
    if not options.bipartite and (labels_differ or not is_square):
        cause = "the rows and columns differ in number or in their labels"
        raise InputError(f"{cause}; if they are different vertices, give --bipartite")
    try:
        entries = pd.to_numeric([cell or "0" for row in body for cell in row[start:]])
    except ValueError as error:
        raise InputError(f"an entry of the matrix is not a number ({error})") from None
    return row_names, column_names, entries.reshape(len(body), width - start)


def _has_word(cells: list[str]) -> bool:
    return not all(NUMBER.fullmatch(cell or "0") for cell in cells)
