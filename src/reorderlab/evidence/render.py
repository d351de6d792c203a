"""A table, and its forms as Markdown, CSV and plain text."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from reorderlab.text import align_columns

MISSING = "-"

type Cell = str | float | Sequence[float] | None
"""A pair of floats is an interval, and belongs under a heading that ends in "interval"."""


class Column(NamedTuple):
    heading: str
    numeric: bool
    cells: list[list[str]]
    """Each cell's text, then that of its interval if it has one."""


class Table(NamedTuple):
    title: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def select_columns(self, *columns: str) -> Table:
        """Return the table with only `columns`, in that order."""
        indices = [self.columns.index(column) for column in columns]
        return self._replace(columns=columns, rows=[[row[i] for i in indices] for row in self.rows])

    def drop_columns(self, *columns: str) -> Table:
        """Return the table without `columns`."""
        return self.select_columns(*(name for name in self.columns if name not in columns))

    def drop_empty_columns(self) -> Table:
        """Return the table without the columns that have no value."""
        has_value = [
            any(row[i] not in (None, "") for row in self.rows) for i in range(len(self.columns))
        ]
        return self.select_columns(*itertools.compress(self.columns, has_value))

    def format_rows(self) -> list[list[str]]:
        """Return the text of each cell."""
        return [[format_cell(cell) for cell in row] for row in self.rows]

    def find_numeric_columns(self) -> list[bool]:
        """Return, for each column, whether it has numbers and is therefore right-aligned."""
        return [
            any(isinstance(row[i], int | float | list | tuple) for row in self.rows)
            for i in range(len(self.columns))
        ]

    def stack_intervals(self) -> list[Column]:
        """Return the columns, with each interval appended to the cell on its left."""
        columns: list[Column] = []
        rows, is_numeric = self.format_rows(), self.find_numeric_columns()
        for i, heading in enumerate(self.columns):
            if columns and _is_interval_heading(heading):
                for cell, row in zip(columns[-1].cells, rows, strict=True):
                    cell += [row[i]] * (row[i] != MISSING)
            else:
                columns.append(Column(heading, is_numeric[i], [[row[i]] for row in rows]))
        return columns

    def merge_intervals(self) -> Table:
        """Return the table with each interval in parentheses after its value."""
        columns = self.stack_intervals()
        cells = [["{} ({})".format(*c) if c[1:] else c[0] for c in each.cells] for each in columns]
        rows = list(zip(*cells, strict=True))
        return self._replace(columns=[column.heading for column in columns], rows=rows)


def _is_interval_heading(heading: str) -> bool:
    return heading.lower().endswith("interval")


def format_cell(cell: object) -> str:
    """Return `cell` as one line of text, with numbers rounded for reading."""
    match cell:
        case None:
            return MISSING
        case int():
            return f"{cell:,}"
        case float():
            return f"{cell:,.{3 if cell < 10 else 2 if cell < 100 else 0}f}"
        case (low, high):
            return f"{low:.2f} to {high:.2f}"
    return " ".join(str(cell).split())


def escape_markdown(text: str) -> str:
    """Return `text` with a backslash before each character that Markdown would interpret."""
    # An underscore inside a word has no meaning in Markdown.
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def render_markdown(table: Table) -> str:
    """Return `table` as a Markdown table, followed by its caption."""
    rule = ["---:" if is_numeric else "---" for is_numeric in table.find_numeric_columns()]
    head, *body = ([*map(escape_markdown, row)] for row in [table.columns, *table.format_rows()])
    lines = [f"| {' | '.join(row)} |" for row in [head, rule, *body]]
    return "\n".join([*lines, "", escape_markdown(format_cell(table.caption))]) + "\n"


def render_csv(table: Table) -> str:
    """Return `table` as CSV. Numbers keep all their digits, and an interval takes two columns."""
    columns: list[list[Cell]] = []
    for index, heading in enumerate(table.columns):
        cells = [row[index] for row in table.rows]
        if _is_interval_heading(heading):
            pairs = [cell if isinstance(cell, list | tuple) else (None, None) for cell in cells]
            columns.append([f"{heading} low", *(low for low, _ in pairs)])
            columns.append([f"{heading} high", *(high for _, high in pairs)])
        else:
            columns.append([heading, *cells])
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(zip(*columns, strict=True))
    return output.getvalue()


def render_text(table: Table) -> str:
    """Return `table` as aligned plain text, without its title and caption."""
    return align_columns([table.columns, *table.format_rows()], table.find_numeric_columns())
