"""Compiled tokenizer that splits lines of text into fields.

A field is one int64. Plain digits become their value. Anything else becomes a span: a negative
number that encodes the offset and length of its text, for `rows.py` to interpret. Quotes that only
enclose a field are skipped; any other quoting is reported to the caller.
"""

from typing import Any

import numpy as np
lazy import pyarrow as pa

from reorderlab.runtime.templates import template

BLANK, ENDS_FIELD, SEPARATOR, COMMENT, DIGIT = 1, 2, 4, 8, 16
NEWLINE, QUOTE, APOSTROPHE, BRACE, ZERO = b"\n\"'{0"
NO_ROW = -(2**63)
LENGTH_BITS = 31


def classify_bytes(
    separator: bytes = b"",
    comments: bytes = b"#%",
    terminators: bytes = b" \t\r",
    named: bool = False,
) -> np.ndarray:
    """Return the class flags of each byte value.

    Blanks around a field are dropped, and those in `terminators` also end it. With `named`, digits
    are ordinary characters, so every field becomes a span.
    """
    classes = np.zeros(256, np.uint8)
    classes[list(b" \t\r")] |= BLANK
    classes[list(b"\n" + terminators)] |= ENDS_FIELD
    classes[list(comments)] |= COMMENT
    classes[list(b"" if named else b"0123456789")] |= DIGIT
    classes[list(separator)] = ENDS_FIELD | SEPARATOR
    return classes


def decode_spans(fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and stop offsets that the negative `fields` encode."""
    starts = ~fields >> LENGTH_BITS
    return starts, starts + (~fields & (2**LENGTH_BITS - 1))


def view_as_strings(text: Any, fields: np.ndarray) -> Any:
    """Return the ascending spans `fields` of `text` as Arrow strings, without a copy.

    The gaps between the spans are null entries.
    """
    starts, stops = decode_spans(fields)
    offsets = np.append(np.column_stack([starts, stops]), stops.max(initial=0))
    buffers = [pa.py_buffer(part) for part in (b"\x55" * (len(starts) // 4 + 1), offsets, text)]
    return pa.Array.from_buffers(pa.large_string(), offsets.size - 1, buffers)


def _scan_field(text: np.ndarray, classes: np.ndarray, offset: int) -> tuple[np.int64, int, bool]:
    """Return the field at `offset`, the offset of the next, and whether its quoting is plain."""
    while classes[text[offset]] & BLANK:
        offset += 1
    quoted = text[offset] == QUOTE
    start = offset = offset + quoted
    value = np.uint64(0)
    while classes[text[offset]] & DIGIT:
        value = value * np.uint64(10) + np.uint64(text[offset] - ZERO)
        offset += 1
    digits_end = end = offset
    plain = True
    if quoted:
        while text[offset] != NEWLINE and text[offset] != QUOTE:
            offset += 1
        end = offset
        offset += text[offset] == QUOTE
        plain = offset > end and (classes[text[offset]] & (ENDS_FIELD | BLANK)) > 0
    elif text[offset] == BRACE and (text[offset + 1] == APOSTROPHE or text[offset + 1] == QUOTE):
        # NetworkX's dict of attributes runs to the end of the line.
        while text[offset] != NEWLINE:
            end = offset = offset + 1
    while not classes[text[offset]] & ENDS_FIELD:
        offset += 1
        if not classes[text[offset - 1]] & BLANK:
            end = offset
    while classes[text[offset]] & BLANK:
        offset += 1
    if classes[text[offset]] & SEPARATOR:
        offset += 1
    length, field = end - start, np.int64(value)
    if (
        end != digits_end
        or not 0 < length < 20
        or field < 0
        or (text[start] == ZERO and length > 1)
    ):
        field = ~(start << LENGTH_BITS | length)
    return field, offset, plain


@template
def scan_lines(
    text: np.ndarray, classes: np.ndarray, slots: np.ndarray, fields: np.ndarray
) -> bool:
    """Put column c of each line in `fields[slots[c]]`, unless that slot is -1.

    `fields` has an entry for each newline. A blank line or a comment gets NO_ROW in slot 0.
    Returns whether all quoting was plain.
    """
    offset, all_plain = 0, True
    for line in range(fields.shape[1]):
        first = offset
        while classes[text[first]] & (BLANK | SEPARATOR):
            first += 1
        if text[first] == NEWLINE or classes[text[first]] & COMMENT:
            fields[0, line] = NO_ROW
        else:
            for column in range(len(slots)):
                field, offset, plain = _scan_field(text, classes, offset)
                all_plain &= plain
                if slots[column] >= 0:
                    fields[slots[column], line] = field
            while text[offset] != NEWLINE:
                before = offset
                _, offset, plain = _scan_field(text, classes, offset)
                all_plain &= plain
                if offset == before:
                    break
        while text[offset] != NEWLINE:
            offset += 1
        offset += 1
    return all_plain
