"""Tables as LaTeX floats that fit their page, or their column. They need booktabs and graphicx."""

import itertools
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from reorderlab.evidence.render import MISSING, Column, Table, format_cell


class Frame(NamedTuple):
    """The space that a table must fit: `leading` is in points, and `width` in characters."""

    environment: str
    font: str
    leading: float
    width: int


# The text of an `article`, and a column of a two-column paper.
PAGE, COLUMN = Frame("table*", "footnotesize", 9.5, 90), Frame("table", "scriptsize", 8, 68)
_GUTTER, _MIN_TEXT_WIDTH, _MAX_CELL_LINES = 2, 9, 3
_PAGE_HEIGHT, _ROW_GAP, _CAPTION_LEADING = 450, 2, 15  # points

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[*"}  # after \\ they would be arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)

type Lines = list[str]


def render_latex(table: Table, label: str, frame: Frame = PAGE) -> str:
    """Return `table` as floats that fit `frame`. Unlike longtable, they work in two columns."""
    columns = table.stack_intervals()
    alignments = "".join("r" if column.numeric else "l" for column in columns)
    head, *rows = _fit_columns(columns, frame.width)
    heights = [max(map(len, row)) * frame.leading + _ROW_GAP for row in rows]
    caption_height = _CAPTION_LEADING * len(table.caption) / frame.width
    pages: dict[float, Lines] = {0: []}
    for row, depth in zip(rows, itertools.accumulate(heights), strict=True):
        page_index = (caption_height + depth) // _PAGE_HEIGHT
        pages.setdefault(page_index, []).append(_render_row(row, alignments, "t"))
    title, text = _escape_text(table.title), _escape_text(format_cell(table.caption))
    caption = rf"\caption{{{title}. {text}}}\label{{tab:{label}}}"
    continued = rf"\addtocounter{{table}}{{-1}}\caption[]{{{title}, continued.}}"
    environment, lines = frame.environment, []
    for page_index, page_rows in pages.items():
        lines += [
            rf"\begin{{{environment}}}[tp]\centering\{frame.font}\setlength{{\tabcolsep}}{{3pt}}",
            (continued if page_index else caption) + r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{@{{}}{alignments}@{{}}}}\toprule",
            _render_row(head, alignments, "b") + r" \midrule",
            f"\n\\addlinespace[{_ROW_GAP}pt]\n".join(page_rows),
            rf"\bottomrule\end{{tabular}}}}\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"


def render_document(table_names: Sequence[str]) -> str:
    """Return a LaTeX document that includes the files of `table_names`."""
    preamble = [r"\documentclass{article}", r"\usepackage{booktabs,graphicx}", r"\begin{document}"]
    inputs = [rf"\input{{{name}}}\clearpage" for name in table_names]
    return "\n".join([*preamble, *inputs, r"\end{document}"]) + "\n"


def _escape_text(text: str) -> str:
    return "--" if text == MISSING else text.translate(_ESCAPES)


def _measure_width(cells: Sequence[Lines]) -> int:
    return max([1, *map(len, itertools.chain(*cells))])


def _list_layouts(column: Column) -> list[list[Lines]]:
    """Return the ways to wrap the heading and cells of `column`, from widest to narrowest."""

    def wrap_text(text: str, width: int) -> Lines:
        return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [""]

    max_width = _measure_width(column.cells)
    min_width = max(_MIN_TEXT_WIDTH, min(max_width, PAGE.width) // _MAX_CELL_LINES)
    by_width: dict[int, list[Lines]] = {}
    for width in range(max_width, min(max_width, min_width) - 1, -1):
        cells = [
            [*wrap_text(text, width), *(interval.replace(" to ", "--") for interval in intervals)]
            for text, *intervals in column.cells
        ]
        layout = [wrap_text(column.heading, _measure_width(cells)), *cells]
        by_width.setdefault(_measure_width(layout), layout)
    return list(by_width.values())


def _fit_columns(columns: Sequence[Column], max_width: int) -> list[Sequence[Lines]]:
    """Return the rows of `columns`, wrapped to `max_width` at the cost of the fewest lines."""
    options = [_list_layouts(column) for column in columns]

    def count_lines_if_narrowed(narrowed: list) -> int:
        chosen = [layouts[layouts is narrowed] for layouts in options]
        return sum(max(map(len, row)) for row in zip(*chosen, strict=True))

    while sum(_measure_width(layouts[0]) + _GUTTER for layouts in options) > max_width:
        if not (narrowable := [layouts for layouts in options if layouts[1:]]):
            break
        del min(narrowable, key=count_lines_if_narrowed)[0]
    return list(zip(*(layouts[0] for layouts in options), strict=True))


def _render_row(cells: Sequence[Lines], alignments: str, anchor: str) -> str:
    """Return a row of `cells`. One of several lines is a nested tabular, aligned at `anchor`."""

    def render_cell(lines: Lines, alignment: str) -> str:
        text = r"\\".join(map(_escape_text, lines))
        stack = rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}"
        return stack if lines[1:] else text

    return " & ".join(map(render_cell, cells, alignments, strict=True)) + r" \\"
