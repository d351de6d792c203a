"""Parsing numbers that are not written in plain digits."""

import re
from contextlib import suppress
from decimal import Decimal

import numpy as np
lazy import pyarrow as pa

from reorderlab.io.text.scanner import view_as_strings

NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?")
NO_VALUE = ("", "na", "n/a", "#n/a", "null", "none")
MISSING_MARKER = r"NA|N/A|NaN|nan|NULL|null|None|<NA>|\\N"
"""How R, pandas and databases write a missing value, always without quotes."""

_GROUPED = re.compile(rb"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ATTRIBUTE = re.compile(rb"""["']weight["']: *(?:np\.\w+\()?((?:[^,})]|,\d)*)""")


def parse_integer(token: bytes) -> int | None:
    """Return the integer in a `token` like `-7`, `007`, `7.0` or `7e+00`; None if ambiguous."""
    if (
        len(token) > 60
        or not NUMBER.fullmatch(token.decode("latin-1"))
        or _GROUPED.fullmatch(token)
    ):
        return None
    number = Decimal(token.decode())
    _, digits, exponent = number.as_tuple()
    # Spreadsheets round a long id to the likes of 1.23457E+11.
    rounded = int(exponent) > 0 and len(digits) > 1
    return int(number) if number == int(number) and not rounded else None


def parse_plain_numbers(text: bytes, fields: np.ndarray) -> np.ndarray | None:
    """Parse the ascending spans `fields` of `text` as int64, else float64; None on failure."""
    strings = view_as_strings(text, fields)
    numbers = None
    with suppress(pa.ArrowInvalid):
        for dtype in (np.float64, np.int64):
            data = strings.cast(pa.from_numpy_dtype(dtype)).buffers()[1]
            numbers = np.frombuffer(data, dtype, len(strings))[::2]
            if not (np.isfinite(numbers).all() and (np.trunc(numbers) == numbers).all()):
                break
    return numbers


def extract_weight_token(token: bytes) -> bytes:
    """Return the weight in `token`, a cell or a NetworkX attribute dict; empty if missing."""
    if token.startswith(b"{"):
        token = match[1] if (match := _ATTRIBUTE.search(token)) else b""
    return b"" if token.lower().decode("latin-1") in NO_VALUE else token


def parse_weight(token: bytes, decimal_comma: bool = False) -> float | None:
    """Return the weight in `token`: NaN if it is missing, and None if it is not a number."""
    if not (token := extract_weight_token(token)):
        return np.nan
    # In 1,234 the comma may group digits, unless the file is known to use decimal commas.
    if decimal_comma or not _GROUPED.fullmatch(token):
        token = token.replace(b",", b".")
    try:
        return float(token.lower().replace(b"d", b"e"))  # Fortran writes 1.0D+00.
    except ValueError:
        return None
