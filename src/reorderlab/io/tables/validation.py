"""Checks of a table's inferred layout that need more rows than the sample.

Each passes the edge blocks through, and raises `InputError` if the layout proves ambiguous.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from reorderlab.errors import InputError
from reorderlab.graph.build import EdgeBlock
from reorderlab.io.options import ReadOptions
from reorderlab.io.tables.columns import Columns, quote_cells
from reorderlab.io.tables.dialect import list_leading_cells
from reorderlab.io.tables.layout import Layout
from reorderlab.io.tables.row_index import may_be_row_index
from reorderlab.io.text.streams import InputFile

HEADER_HINT = "give --header or --no-header"


def validate_endpoints(
    blocks: Iterable[EdgeBlock],
    columns: Columns,
    options: ReadOptions,
    make_error: Callable[[str], InputError],
) -> Iterator[EdgeBlock]:
    """Yield `blocks`, unless the source column may be a row index or shares ids by accident."""
    source_ids = target_ids = np.empty(0, np.int32)
    may_be_bipartite = options.bipartite is None and columns.has_bipartite_names
    third = np.array(columns.third_sample)
    for index, block in enumerate(blocks):
        if index == 0 and len(third) and may_be_row_index(block.sources, block.targets, third):
            raise make_error(
                "column 1 may be a row index such as pandas and R write; if so "
                "give --columns 2,3 (2,3,4 with weights), else --columns 1,2,3"
            )
        if may_be_bipartite:
            source_ids = np.union1d(source_ids, block.sources)
            target_ids = np.union1d(target_ids, block.targets)
            if np.isin(source_ids, target_ids).any():
                source, target = columns.summary.source_column, columns.summary.target_column
                raise make_error(
                    f"the columns {source!r} and {target!r} share ids; give --bipartite if they "
                    "name different vertices, or --no-bipartite if equal ids are one vertex"
                )
        yield block


def validate_first_row(
    file: InputFile, blocks: Iterable[EdgeBlock], layout: Layout
) -> Iterator[EdgeBlock]:
    """Yield `blocks`, then raise `InputError` if the first row may be a header or size line."""
    line, cells, _ = layout.rows[0]
    row_count = use_count = 0
    first_ids: list[int] = []
    for block in blocks:
        row_count += len(block.sources)
        if layout.has_names and use_count <= 2 and len(block.sources):
            first_ids = first_ids or [block.sources[0], block.targets[0]]
            use_count += sum(int(np.isin(ids, first_ids).sum()) for ids in block[:2])
        yield block
    if layout.has_names and use_count <= 2:
        raise file.make_error(
            f"{quote_cells(cells)} may be a header, as its names do not recur; {HEADER_HINT}", line
        )
    if (
        all(map(str.isdecimal, cells))
        and row_count > 3
        and _is_size_or_label_row(cells, layout, row_count - 1)
    ):
        cause = "may count the vertices and edges, or number the columns"
        raise file.make_error(f"{quote_cells(cells)} {cause}; {HEADER_HINT}", line)


def _is_size_or_label_row(cells: list[str], layout: Layout, row_count: int) -> bool:
    """Return True if `cells` could be the graph's sizes, or pandas's column labels `0,1,2`."""
    numbers, below = [*map(int, cells)], layout.rows[1:]
    if layout.separator and numbers == [*range(len(numbers))]:
        # An edge list that starts with 0,1 continues with low ids.
        return not any(
            "".join(r.cells).isdecimal() and {*list_leading_cells([r])} & {*"012"} for r in below
        )
    max_id = max((int(id_) for id_ in list_leading_cells(below) if id_.isdecimal()), default=0)
    vertices, edges = [*dict.fromkeys(numbers), numbers[0]][:2]
    if vertices == row_count > max_id:
        vertices, edges = edges, vertices
    matches_row_count = edges == row_count or (2 * edges == row_count and edges > max_id)
    return matches_row_count and max_id <= vertices <= 2 * row_count + 1
