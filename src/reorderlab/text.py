"""Plain-text table layout."""

from collections.abc import Sequence
from itertools import zip_longest

COLUMN_SEPARATOR = "  "


def align_columns(rows: Sequence[Sequence[str]], right_aligned: Sequence[bool] = ()) -> str:
    """Return `rows` as lines with aligned columns.

    Column i is left-aligned unless `right_aligned[i]` is true. Rows may differ in length; the last
    cell of a row does not widen a left-aligned column.
    """
    padded_columns = []
    for index, cells in enumerate(zip_longest(*rows, fillvalue="")):
        if index < len(right_aligned) and right_aligned[index]:
            width, pad = max(map(len, cells)), str.rjust
        else:
            inner_widths = [len(row[index]) for row in rows if index < len(row) - 1]
            width, pad = max(inner_widths, default=0), str.ljust
        padded_columns.append([pad(cell, width) for cell in cells])
    lines = zip(*padded_columns, strict=True)
    return "\n".join(COLUMN_SEPARATOR.join(cells).rstrip() for cells in lines)
