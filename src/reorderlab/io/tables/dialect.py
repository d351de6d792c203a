"""Splitting the lines of a text table into cells. The `csv` module handles quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

from reorderlab.io.text.rows import Line
from reorderlab.io.text.streams import InputFile

# These also run over many lines at once, so none of them may pass a line feed.
_SAVED_COMMENT = r'"[#%] [^"\n]*"[ \t\r,;|]*$'
"""A spreadsheet puts quotes around a comment that holds its separator."""
COMMENT = re.compile(rf"[ \t]*([#%]|//|{_SAVED_COMMENT})")

_QUOTED = r'("(?:[^"]|"")*(?:"|$))'
_ATTRIBUTES = r"""\{['"}].*"""
# Quotes, dicts, tuples, and numbers with a decimal comma.
_OPAQUE = re.compile(r'(?<![^\s,;|])(?:"[^"]*")+|\{.*|\([^()\n]*\)|(?<=;)-?\d+,\d+(?![,\d])')
_DECIMAL_COMMA = re.compile(r"(?m)^( *[^\s,]+ +[^\s,]+ +-?\d+),\d+(?!\S)")
TWO_NUMBERS = re.compile(r"\s*-?\d+( +|\t\t+)-?\d+(\s|$)")
_NOTE_AFTER_NUMBERS = re.compile(r"^(\s*[-+]?\d+[\s,;|]+[-+]?\d[-+\d\s.,;|eE]*+)(?<![,;|\t])#.*")


def list_leading_cells(lines: list[Line]) -> list[str]:
    """Return the first two non-empty cells of each of `lines`."""
    return [cell for line in lines for cell in line.filled[:2]]


def detect_separator(texts: list[str]) -> str:
    """Return the separator of the majority of `texts`; an empty string for blanks."""
    text = _OPAQUE.sub("_", "\n".join(texts))
    if "," not in (without_commas := _DECIMAL_COMMA.sub(r"\1", text)):
        text = without_commas
    lines = text.split("\n")
    stripped_lines = ["" if TWO_NUMBERS.match(line) else line.strip() for line in lines]
    # Titles come first, so the last line counts most.
    votes = {
        candidate: [candidate in line for line in stripped_lines[-20:]] for candidate in "\t;,|"
    }
    candidates = [
        candidate
        for candidate, line_votes in votes.items()
        if 2 * sum(line_votes) + 2 * line_votes[-1] > len(line_votes)
    ]
    if "\t" in candidates or not candidates:
        return "\t" if candidates and not any(map(TWO_NUMBERS.match, lines)) else ""
    # Of several, the one that gives the most lines one width.
    widths = {
        candidate: Counter(line.count(candidate) for line in stripped_lines if candidate in line)
        for candidate in candidates
    }
    return max(candidates, key=lambda candidate: max(widths[candidate].values()))


def split_lines(
    file: InputFile, text: bytes, first_line: int, separator: str, comment: re.Pattern[str]
) -> Iterator[Line]:
    """Yield the non-empty rows of `text`. Bytes that are not UTF-8 become surrogates."""
    blanks = " " if separator == "\t" else " \t"
    blank = f"[{blanks}]"
    gap = f"(?:(?<!{blank}){blank}+)?[{separator}]{blank}*" if separator else r"[ \t]+(?:#\s.*)?"
    # Blanks around a cell are no part of it, and NetworkX's dicts are one cell without quotes.
    outside_quotes = re.compile(rf"{_QUOTED}|{gap}({_ATTRIBUTES})?")
    delimiter, start, quoted = separator or " ", 0, False

    def normalize_gap(match: re.Match[str]) -> str:
        return match[1] or delimiter + ('"' + match[2].replace('"', '""') + '"' if match[2] else "")

    def iter_normalized_lines() -> Iterator[str]:
        nonlocal start, quoted
        for number, line in enumerate(
            text.decode(errors="surrogateescape").split("\n"), first_line
        ):
            line = line.removesuffix("\r")
            if not start:
                if comment.match(line):
                    continue
                start, quoted = number, line.startswith('"')
                line = _NOTE_AFTER_NUMBERS.sub(r"\1", line) if "#" in line else line
                if " " in line or "{" in line or ("\t" in line and separator != "\t"):
                    line = outside_quotes.sub(normalize_gap, line.lstrip(blanks))
                    line = line if line.count('"') % 2 else line.rstrip(blanks)
            yield line + "\n"

    try:
        for cells in csv.reader(iter_normalized_lines(), delimiter=delimiter, strict=True):
            if any(cells):
                yield Line(start, cells if separator or cells[-1] else cells[:-1], quoted)
            start = 0
    except csv.Error as error:
        raise file.make_error(
            f"cannot split the line; is a quote unpaired? ({error})", start
        ) from None


def add_hashtag_rows(
    file: InputFile, texts: list[str], separator: str, lines: list[Line]
) -> tuple[re.Pattern[str], list[Line]]:
    """Return the comment pattern, and `lines` plus the rows whose first name starts with `#`.

    Such rows stay comments if they look like edges that were commented out.
    """
    gap = separator or r" \t"
    one_cell = rf"([#%]|//)[^{gap}\n]*+[{gap} \t\r]*$"
    comment = re.compile(rf"[ \t]*([#%][ \t#%]|// |{one_cell}|{_SAVED_COMMENT})")
    ids, widths = {*list_leading_cells(lines)}, {len(line.cells) for line in lines}
    prefixed_lines = [
        line
        for number, text in enumerate(texts, 1)
        if COMMENT.match(text) and text.count('"') % 2 == 0
        for line in split_lines(file, text.encode(), number, separator, comment)
        if len(line.cells) in widths and line.cells[1:]
    ]
    connected_numbers = {
        m.number for m in prefixed_lines if {*m.cells[:2]} & ids or m.cells[1].startswith("#")
    }
    commented_out = any(line.cells[0].lstrip("#%/") in ids for line in prefixed_lines)
    if any(name[0] == "#" for name in ids) or (
        not commented_out and (separator or connected_numbers)
    ):
        return comment, sorted(
            lines + [m for m in prefixed_lines if m.number in connected_numbers or m > lines[0]]
        )
    return COMMENT, lines
