"""Detecting a text table's layout from its first lines. An ambiguous layout is rejected."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reorderlab.io.options import ReadOptions
from reorderlab.io.read_summary import ReadSummary, SkippedLine
from reorderlab.io.tables import header_detection
from reorderlab.io.tables.columns import (
    COLUMNS_HINT,
    SAMPLE_ROWS,
    Columns,
    choose_columns,
    find_named_endpoints,
)
from reorderlab.io.tables.dialect import (
    COMMENT,
    add_hashtag_rows,
    detect_separator,
    split_lines,
)
from reorderlab.io.text.chunks import read_to_closing_quote
from reorderlab.io.text.number_parsing import MISSING_MARKER, NUMBER
from reorderlab.io.text.rows import MISSING_ID, Line
from reorderlab.io.text.streams import InputFile

NAMES_COMMENT = "# ids: names"
MAX_ROW_BYTES = 2**20
MAX_SUMMARY_CHARACTERS = 80

# By suffix and width. Cytoscape's SIF has a relation between the endpoints.
_FIXED_COLUMNS: dict[tuple[str, int], Sequence[int]] = {(".sif", 3): (0, 2)}
_NOT_DATA = re.compile(rb'[\s,;|"]*$|\s*([#%]|//)')


@dataclass
class Layout:
    header: Line | None
    rows: list[Line]
    """The sample of the first rows."""
    separator: str
    comment: re.Pattern[str]
    columns: Columns
    has_names: bool
    max_width: int | None
    """The maximum cell count of a row; None for no limit."""
    is_first_row_edge: bool
    """Whether the first row is certainly an edge."""
    quotes_names: bool
    """Whether every name is quoted, so that a bare `NA` is a missing value."""
    summary: ReadSummary


def read_sample(file: InputFile) -> list[bytes]:
    """Read the lines of `file` up to the SAMPLE_ROWS-th that may hold data."""
    sample: list[bytes] = []
    row_count = 0
    while row_count < SAMPLE_ROWS and (text := file.read_line()):
        if len(text) > MAX_ROW_BYTES:
            remedy = "write one edge on each line, or give --format adjlist, edge_index or matrix"
            raise file.make_error(f"a line of over 1 MiB is not an edge; {remedy}", file.line)
        sample.append(text)
        row_count += not _NOT_DATA.match(text) or bool(row_count and re.match(rb"#\w+[,;\t]", text))
    return sample + read_to_closing_quote(file, b"".join(sample))


def detect_layout(
    file: InputFile, sample: list[bytes], options: ReadOptions, standard: bool
) -> Layout:
    """Return the layout of `sample`. A `standard` format's columns are source, target, weight."""
    texts = [text.decode(errors="replace").strip("\r\n") for text in sample]
    data_texts = [text for text in texts if text.strip() and not COMMENT.match(text)]
    separator = detect_separator(data_texts)
    comment, lines = COMMENT, list(split_lines(file, b"".join(sample), 1, separator, COMMENT))
    if not lines:
        raise file.make_error("there are no edges in it; if names start with #, add a header")
    is_declared_named = any(text.strip(" ,;\t") == NAMES_COMMENT for text in texts)
    start = None if is_declared_named else header_detection.find_numeric_start(lines)
    if start is None:
        comment, lines = add_hashtag_rows(file, texts, separator, lines)
    header, rows = _split_header(file, lines, start, options)
    skipped = [line for line in lines if line.number < rows[0].number]
    skipped = [line for line in skipped if not header or line.number != header.number]

    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    if width == 1:
        remedy = "separate the ids by blanks, tabs, commas, semicolons or |"
        raise file.make_error(f"most lines have one field; {remedy}", rows[0].number)
    if not header and options.header is not False:
        header = _find_header_comment(file, texts[: rows[0].number - 1], separator, width, options)
    names = header.cells if header else []
    if header and header_detection.is_index_name_omitted(header, rows, options):
        names = ["", *names]
    names = names if find_named_endpoints(names) else names[:width]
    width = max(width, len(names))
    if options.columns:
        width = max(width, *(len(row.cells) for row in rows))
    elif standard:
        width = width if names else 2 + any(row.cells[2:] for row in rows)
    else:
        _check_widths(file, rows, width, bool(names), options)
    table = [(row.cells + [""] * width)[:width] for row in rows]
    with file.add_error_context((header or rows[0]).number):
        fixed = range(width) if standard else _FIXED_COLUMNS.get((file.suffix, width))
        selection = options.columns or (None if names else fixed)
        columns = choose_columns(names and (names + [""] * width)[:width], table, selection)

    edges = [[row[index] for index in columns.endpoints] for row in table]
    numeric_count = sum(all(NUMBER.fullmatch(cell or "0") for cell in edge) for edge in edges)
    starts_with_names = not names and not any(map(NUMBER.fullmatch, edges[0]))
    lists_names = any(isinstance(name, str) for name in options.vertex_names or ())
    is_declared_named |= lists_names
    has_names = is_declared_named or starts_with_names or 2 * numeric_count < len(edges)
    is_resolved = header or options.header is False or not rows[1:] or (standard and not has_names)
    # If the first row were a header, its cells would not be among the listed names.
    is_resolved = is_resolved or lists_names
    summary = replace(
        columns.summary,
        header_line=header.number if header else None,
        skipped_lines=tuple(
            SkippedLine(number, texts[number - 1][:MAX_SUMMARY_CHARACTERS])
            for number, _, _ in skipped
        ),
    )
    return Layout(
        header=header,
        rows=rows,
        separator=separator,
        comment=comment if has_names else COMMENT,
        columns=columns,
        has_names=has_names,
        max_width=None if options.columns or standard else width,
        is_first_row_edge=bool(
            is_resolved or header_detection.matches_other_rows(rows[0], rows[1:])
        ),
        quotes_names=has_names and not is_declared_named and _has_quoted_names(edges, texts),
        summary=summary,
    )


def _split_header(
    file: InputFile, lines: list[Line], start: int | None, options: ReadOptions
) -> tuple[Line | None, list[Line]]:
    """Return the header and the rows of `lines`. Raise `InputError` if a line is ambiguous."""
    header, rows = header_detection.find_header(file, lines, start, options)
    header_number = header.number if header else 0
    titles = [line for line in lines if rows and header_number < line.number < rows[0].number]
    while header and rows and header_detection.is_header_continuation(rows[0], rows[1:]):
        del rows[0]
    if not rows:
        raise file.make_error("there are no edges in it")
    if not options.columns:
        header_detection.validate_titles(file, titles, rows)
    if header and not options.header:
        header_detection.reject_type_row(file, rows)
    return header, rows


def _has_quoted_names(edges: list[list[str]], texts: list[str]) -> bool:
    """Return True if `texts` has every name in `edges` in quotes, missing-value markers aside."""
    text = "\n".join(texts)
    names = {
        cell.replace('"', '""')
        for edge in edges
        for cell in edge
        if cell and not NUMBER.fullmatch(cell) and not re.fullmatch(MISSING_MARKER, cell)
    }
    return bool(names) and all(f'"{name}"' in text for name in names)


def describe_ragged_row(field_count: int | str, width: int, may_be_header: bool = False) -> str:
    """Return the error message for a row of `field_count` fields in a table of `width`."""
    sentences = [
        MISSING_ID if field_count == 1 else f"{field_count} fields where most lines have {width}"
    ]
    if may_be_header:
        sentences.append("If this line is not an edge, give --header")
    sentences.append(
        "If each line lists neighbours, separated by blanks, give --format adjlist or metis"
    )
    if field_count != 1:
        sentences.append(f"If each line is one edge, {COLUMNS_HINT}")
    return ". ".join(sentences)


def _check_widths(
    file: InputFile, lines: list[Line], width: int, has_header: bool, options: ReadOptions
) -> None:
    """Raise `InputError` if one of `lines` exceeds `width`, or is shorter without a header."""
    used_width = max(c + 1 for line in lines for c, cell in enumerate(line.cells) if cell)
    min_width = 2 if has_header else max(min(width, used_width), 2)
    for number, cells, _ in lines:
        if any(cells[width:]) or len(cells) < min_width:
            may_be_header = number == lines[0].number and not has_header and options.header is None
            raise file.make_error(describe_ragged_row(len(cells), width, may_be_header), number)


def _find_header_comment(
    file: InputFile, above: list[str], separator: str, width: int, options: ReadOptions
) -> Line | None:
    """Return the last line of `above` if it is a comment that names `width` columns."""
    number = max((n for n, text in enumerate(above, 1) if text.strip()), default=0)
    if number and COMMENT.match(text := above[number - 1]) and '"' not in text:
        for line in split_lines(file, text.lstrip("#%/ ").encode(), number, separator, COMMENT):
            if len(line.cells) == width and header_detection.is_header_comment(
                line, text, separator, options
            ):
                return line
    return None
