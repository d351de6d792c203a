"""Separating a text table's titles and header from its rows."""

import re
from itertools import zip_longest

from reorderlab.io.options import ReadOptions
from reorderlab.io.tables.columns import (
    COLUMNS_HINT,
    classify_cells,
    find_named_endpoints,
    is_attribute_name,
    is_bipartite_pair,
    is_name_pair,
    normalize_name,
    quote_cells,
)
from reorderlab.io.tables.dialect import TWO_NUMBERS, list_leading_cells
from reorderlab.io.text.number_parsing import NUMBER
from reorderlab.io.text.rows import Line
from reorderlab.io.text.streams import InputFile

MAX_TITLE_LINES = 10

# BRCA1 and BRCA2 are a pair too, so above names a pair is a header only with one of these words.
_NOUN = re.compile(
    r"\b(node|vertex|id|name|gene|protein|user|person|item|author|source|src|from|col|column|var"
    r"|[cuvx])\b"
)
_RULE = re.compile(r"[-=:+]{4,}")
_MARKER = re.compile(r"[^\w\s]{1,2}")
# An integer that is not a year or a part of a word, date or time.
_COUNT = re.compile(r"(?<![\w./-])(?<!\d:)(?!(?:19|20)\d\d\b)\d{1,18}(?![\w./:-])")
_TYPE = re.compile(
    r"(?i)<?(u?int(eger)?|long|float|double|dbl|real|numeric|str(ing)?|chr|text|varchar|object)\d*>?"
)


def find_numeric_start(lines: list[Line]) -> int | None:
    """Return the index of the first row of numbers in `lines`, or None if the ids are names."""
    numeric = [
        all(map(NUMBER.fullmatch, line.filled[:2])) or bool(TWO_NUMBERS.match(line.filled[0]))
        for line in lines
    ]
    if not any(numeric):
        return None
    first = numeric.index(True)
    words = list_leading_cells(_filter_same_width(lines[:first], lines[first]))
    # Vertex names recur, and the words of a title do not.
    has_recurring_name = any(
        cell in words and not NUMBER.fullmatch(cell) for cell in list_leading_cells(lines[first:])
    )
    return (
        None
        if has_recurring_name or len(words) > 6 or 2 * sum(numeric) < len(lines) - first
        else first
    )


def find_header(
    file: InputFile, lines: list[Line], start: int | None, options: ReadOptions
) -> tuple[Line | None, list[Line]]:
    """Return the header, if there is an unambiguous one, and the rows below it.

    `start` is the result of `find_numeric_start`.
    """
    if start:
        lines = [_strip_marker(line, lines[start]) for line in lines[:start]] + lines[start:]
    if options.header is not False:
        for index, line in enumerate(lines[: MAX_TITLE_LINES if start is None else start + 1]):
            above, below = lines[:index], lines[index + 1 :]
            if _has_selected_names(line, options) or _has_endpoint_names(
                line, above, below, start is not None
            ):
                return line, below
    if start is None:
        lines = lines[next((index for index, line in enumerate(lines) if line.filled[1:]), 0) :]
    elif start:
        # Above numbers, a line of another width is a title, unless it may be R's header.
        last, rows = lines[start - 1], lines[start:]
        above = _filter_same_width(lines[:start], rows[0])
        if not above and (options.header or is_index_name_omitted(last, rows, options)):
            return last, rows
        if len(above) > 1 and options.header is None:
            cause = f"{quote_cells(above[1].cells)} may be a header or an edge between names"
            remedy = (
                "start each line that is neither the header nor an edge with #, "
                "or give --no-header if they are all edges"
            )
            raise file.make_error(f"{cause}; {remedy}", above[1].number)
        lines = above + rows
    if options.header or (options.header is None and _has_words_above_numbers(lines[0], lines[1:])):
        return lines[0], lines[1:]
    return None, lines


def is_header_continuation(line: Line, below: list[Line]) -> bool:
    """Return True if `line` is a horizontal rule, or units or types that cannot be an edge."""
    if _RULE.fullmatch("".join(line.cells)):
        return True
    if any(map(NUMBER.fullmatch, line.cells)):
        return False
    word_count = _count_words_above_numbers(line, below)
    # The two endpoints have the same unit or type.
    has_repeated_cell = len({*line.filled}) < len(line.filled) > 2
    return word_count > 2 or (word_count > 0 and (has_repeated_cell or _has_type_names(line)))


def reject_type_row(file: InputFile, rows: list[Line]) -> None:
    """Raise `InputError` if the first of `rows` could be a loop or the columns' types."""
    first = rows[0]
    if _has_type_names(first) and first.filled[0] not in list_leading_cells(rows[1:]):
        cause = f"{quote_cells(first.cells)} may be the columns' types or a loop"
        remedy = "if it is an edge give --header, else delete the line"
        raise file.make_error(f"{cause}; {remedy}", first.number)


def validate_titles(file: InputFile, titles: list[Line], rows: list[Line]) -> None:
    """Raise `InputError` if it is unsafe to skip `titles`, the lines directly above `rows`.

    It is unsafe if one may declare isolated vertices, or the last may name the columns.
    """
    vertex_count, width = len({*list_leading_cells(rows)}), len(rows[0].filled)
    for line in titles:
        cells = line.filled
        may_name_columns = width > 3 or (width == 3 and any(map(is_attribute_name, cells)))
        if any(int(count) >= vertex_count for count in _COUNT.findall(" ".join(cells))):
            cause = "may declare the number of vertices, which --vertices can give"
        elif line is titles[-1] and len(cells) > 1 and may_name_columns:
            cause = f"may be a header, but it has {len(cells)} fields and the rows have {width}"
        else:
            continue
        remedy = f"to skip the lines above the edges, start each with #, or {COLUMNS_HINT}"
        raise file.make_error(f"{quote_cells(cells)} {cause}; {remedy}", line.number)


def is_index_name_omitted(header: Line, rows: list[Line], options: ReadOptions) -> bool:
    """Return True if `header` has no cell for the row numbers in `rows`, as R writes it."""
    names, numbers = header.cells, [row.cells[0] for row in rows if row.cells[0].isdecimal()]
    if len({*numbers}) < len(rows) or not 2 <= len(names) == len(rows[0].cells) - 1:
        return False
    is_header = (
        header.quoted or options.header or find_named_endpoints(names) or is_name_pair(*names[:2])
    )
    return bool(is_header) or numbers[:3] == ["1", "2", "3"]


def matches_other_rows(first: Line, below: list[Line]) -> bool:
    """Return True if `first` has a weight, or names patterned like those `below` (`v12`, `v3`)."""
    ids = first.filled[:2]
    if all(map(NUMBER.fullmatch, ids)):
        return False
    patterns = {re.sub(r"\d+", "0", name) for name in list_leading_cells(below)}
    has_same_pattern = any(re.sub(r"\d+", "0", name) in patterns for name in ids)
    return has_same_pattern or any(classify_cells([cell]) != "name" for cell in first.filled[2:])


def is_header_comment(comment: Line, text: str, separator: str, options: ReadOptions) -> bool:
    """Return True if `comment` names the columns, as in BioGRID's and NumPy's files."""
    if _has_selected_names(comment, options) or find_named_endpoints(comment.cells):
        return True
    if any(map(NUMBER.fullmatch, comment.cells)):
        return False
    first, second = comment.cells[:2]
    is_prose = not separator or f"{separator} " in text
    return not is_prose or is_name_pair(first, second) or is_bipartite_pair(first, second)


def _filter_same_width(lines: list[Line], row: Line) -> list[Line]:
    return [line for line in lines if len(line.filled) == len(row.filled)]


def _has_selected_names(line: Line, options: ReadOptions) -> bool:
    """Return True if `line` contains every column name in `options.columns`."""
    names = {
        name for name in map(str.strip, map(str, options.columns or ())) if not name.isdecimal()
    }
    return bool(names) and names <= {*line.cells}


def _has_endpoint_names(
    line: Line, above: list[Line], below: list[Line], are_numbers: bool
) -> bool:
    """Return True if the names in `line` identify it as a header."""
    cells, width = line.cells, max(len(row.cells) for row in below or [line])
    # pandas and R leave their index's cell empty, and pandas numbers columns that have no names.
    are_labels = cells[1:3] == ["0", "1"] or not any(map(NUMBER.fullmatch, cells))
    has_index = len(cells) > 2 and not cells[0] and are_labels and all(r.cells[0] for r in below)
    if not above and (has_index or [cell.lower() for cell in cells[:2]] == ["source", "target"]):
        return True
    # `from to` may be an edge between two words, and `Links from A to B` a title.
    ids = list_leading_cells(below if are_numbers else above + below)
    if {*line.filled[:2]} & {*ids} or any(
        ids.count(name) > 1 for name in list_leading_cells(above)
    ):
        return False
    if endpoints := find_named_endpoints(cells):
        return max(endpoints) < width and (len(cells) <= width or endpoints == [0, 1])
    if len(line.filled) < 2 or len(cells) > width or not is_name_pair(*line.filled[:2]):
        return False
    if are_numbers:
        return not NUMBER.fullmatch(line.filled[0])
    noun = _NOUN.search(normalize_name(line.filled[0]))
    if not noun or len(_filter_same_width(above, line)) > (len(noun[0]) > 1):
        return False
    return not any(noun[0] in normalize_name(name).split() for name in ids)


def _has_words_above_numbers(first: Line, below: list[Line]) -> bool:
    """Return True if `first` has no numbers, and words in columns that are numeric `below`."""
    # In a row whose names recur, words may be names among numbers, or an invalid weight.
    has_recurring_name = bool({*first.filled[:2]} & {*list_leading_cells(below)})
    has_words = _count_words_above_numbers(first, below) > 2 * has_recurring_name
    return has_words and not any(map(NUMBER.fullmatch, first.cells))


def _count_words_above_numbers(line: Line, below: list[Line]) -> int:
    columns = zip_longest(*(row.cells for row in below), fillvalue="")
    return sum(
        classify_cells([cell]) == "name" and classify_cells(column) not in ("name", "")
        for cell, column in zip(line.cells, columns, strict=False)
    )


def _has_type_names(line: Line) -> bool:
    """Return True if `line` has no numbers and starts with one type name twice."""
    first, *others = line.filled or [""]
    has_weight = any(map(NUMBER.fullmatch, others))
    return bool(_TYPE.fullmatch(first)) and others[:1] == [first] and not has_weight


def _strip_marker(line: Line, row: Line) -> Line:
    """Return `line` without a leading cell of punctuation, such as `~`, aligned with `row`."""
    if not (_MARKER.fullmatch(line.cells[0]) and line.filled[2:]):
        return line
    return line._replace(cells=([] if row.cells[0] else [""]) + line.cells[1:])
