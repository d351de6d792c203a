"""Writing columns of numbers and names as text, in batches on all threads.

A number is formatted in compiled code from an int64 (`digits`) and its count of decimals
(`points`). Where that count is TEXT, the cell is copied from a pool of preformatted strings.
Arrow's CSV writer takes about twice as long.
"""

import re
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

import numpy as np
lazy import pyarrow as pa

from reorderlab.io.text.chunks import map_in_order
from reorderlab.io.text.names import FORMULA
from reorderlab.io.text.number_parsing import MISSING_MARKER
from reorderlab.runtime.intrinsics import count_trailing_zeros, select
from reorderlab.runtime.templates import template

MAX_NUMBER_BYTES = 34
"""Including the separator, and the bytes that are written past the number's end."""
TEXT = -1
NEWLINE, MINUS, POINT, ZERO = b"\n-.0"

_POWERS = np.array([float(10**exponent) for exponent in range(23)])
_LIMITS = 10 ** np.arange(19)


def convert_to_decimals(values: np.ndarray, digits: np.ndarray, points: np.ndarray) -> int:
    """Fill `digits` and `points` so that they parse back to `values`. Return the TEXT count."""
    return _convert_to_decimals(np.array(values, np.float64), _POWERS, digits, points)


def format_rows(
    digits: np.ndarray,
    points: np.ndarray,
    starts: np.ndarray,
    pool: np.ndarray,
    separator: str,
    text: np.ndarray,
) -> int:
    """Write a line for each row of `digits` and `points` to `text`, and return the byte count."""
    counts = (
        np.count_nonzero(points == TEXT, axis=1) if len(starts) > 1 else np.zeros(len(points), int)
    )
    return _format_rows(
        digits, points, np.cumsum(counts) - counts, starts, pool, ord(separator), _LIMITS, text
    )


def _split_float(value: float) -> tuple[float, float]:
    """Split `value` into a high and a low part whose products are exact (Veltkamp)."""
    spread = value * 134217729.0
    high = spread - (spread - value)
    return high, value - high


@template
def _convert_to_decimals(
    values: np.ndarray, powers: np.ndarray, digits: np.ndarray, points: np.ndarray
) -> int:
    """Scale each of `values` to 17 digits with Dekker's exact product, then drop excess digits."""
    text_count = 0
    for i in range(len(values)):
        value = abs(values[i])
        if value < 1e15 and value == np.floor(value):
            digits[i] = np.int64(values[i])
            continue
        if not 1e-6 < value < 1e15:
            points[i] = TEXT
            text_count += 1
            continue
        point = 17 if value < 1 else 2
        while value * powers[point] < 1e16:
            point += 1
        scaled = value * powers[point]
        (a, b), (c, d) = _split_float(value), _split_float(powers[point])
        error = ((a * c - scaled) + a * d + b * c) + b * d
        mantissa = np.int64(scaled) + np.int64(np.rint(error))
        error -= np.rint(error)
        # A decimal within half the gap to the next lower float parses back to `value`.
        tolerance = 0.4999999 * (value - value * (1 - 2.0**-53)) * powers[point]
        tens, hundreds = (
            _split_integer(mantissa + 4 + (error > 0), 10)[0],
            _split_integer(mantissa + 50, 100)[0],
        )
        if abs(mantissa - 100 * hundreds + error) < tolerance:
            mantissa, point = hundreds, point - 2
            while point > 0 and mantissa % 10 == 0:
                mantissa, point = mantissa // 10, point - 1
        else:
            shorter = abs(mantissa - 10 * tens + error) < tolerance
            mantissa, point = select(shorter, tens, mantissa), point - shorter
        digits[i], points[i] = mantissa if values[i] > 0 else -mantissa, point
    return text_count


def _split_integer(value: Any, unit: int) -> tuple[Any, Any]:
    """Return `divmod(value, unit)` for a non-negative `value`, without sign handling."""
    high = np.int64(np.uint64(value) // np.uint64(unit))
    return high, value - high * unit


def _write_eight_digits(value: int, min_digits: int, text: np.ndarray, offset: int) -> int:
    """Write `value` < 10^8 at `offset`, computing all its digits in one word. Return the end."""
    high, low = _split_integer(value, 10_000)
    word = high | low << 32
    high = (word * 10486 >> 20) & 0x7F0000007F
    word = high | (word - 100 * high) << 16
    high = (word * 103 >> 10) & 0xF000F000F000F
    word = high | (word - 10 * high) << 8
    unused = min(count_trailing_zeros(word | 1 << 56) >> 3, 8 - min_digits)
    word = (word | 0x3030303030303030) >> 8 * unused
    for byte in range(8):
        text[offset + byte] = word >> 8 * byte & 255
    return offset + 8 - unused


def _write_digits(value: int, min_digits: int, text: np.ndarray, offset: int) -> int:
    """Write `value` at `offset`, zero-padded to `min_digits`, and return the end offset."""
    if value >= 10_000_000_000_000_000 or min_digits > 16:
        high, value = _split_integer(value, 10_000_000_000_000_000)
        offset, min_digits = _write_eight_digits(high, min_digits - 16, text, offset), 16
    if value >= 100_000_000 or min_digits > 8:
        high, value = _split_integer(value, 100_000_000)
        offset, min_digits = _write_eight_digits(high, min_digits - 8, text, offset), 8
    return _write_eight_digits(value, min_digits, text, offset)


@template
def _format_rows(
    digits: np.ndarray,
    points: np.ndarray,
    next_text: np.ndarray,
    starts: np.ndarray,
    pool: np.ndarray,
    separator: int,
    limits: np.ndarray,
    text: np.ndarray,
) -> int:
    offset = 0
    for row in range(digits.shape[1]):
        for column in range(digits.shape[0]):
            point = int(points[column, row])
            if point == TEXT:
                for byte in range(starts[next_text[column]], starts[next_text[column] + 1]):
                    text[offset] = pool[byte]
                    offset += 1
                next_text[column] += 1
            else:
                text[offset] = MINUS
                offset += digits[column, row] < 0
                value = abs(digits[column, row])
                if point:
                    integer_part, fraction = _split_integer(value, limits[min(point, 18)])
                    offset = _write_digits(integer_part, 1, text, offset)
                    text[offset] = POINT
                    offset = _write_digits(fraction, point, text, offset + 1)
                else:
                    offset = _write_digits(value, 1, text, offset)
            text[offset] = separator
            offset += 1
        text[offset - 1] = NEWLINE
    return offset


BATCH_ROWS = 2**15

_FORMULA = re.compile(FORMULA)
_BARE = re.compile(rf"(?!(source|{MISSING_MARKER})$)[-\w.:@]*")


class Lookup(NamedTuple):
    """The column `labels[positions]`. Each name is formatted once, however often it occurs."""

    labels: Any
    """An array, or a `range` of step 1."""
    positions: Any = None
    """None for each label in turn."""


def write_table(sink: IO[bytes], separator: str, columns: Sequence[np.ndarray | Lookup]) -> None:
    """Write a line for each row of `columns`. None or a masked entry becomes an empty cell."""
    lookups = [column if isinstance(column, Lookup) else Lookup(column) for column in columns]
    rows = len(lookups[0].labels if lookups[0].positions is None else lookups[0].positions)
    distinct = {id(labels): labels for labels, _ in lookups if not _is_numeric(labels)}
    names = {
        key: _to_arrow_strings([*map(_format_cell, labels.tolist())])
        for key, labels in distinct.items()
    }

    def format_batch(first: int) -> memoryview:
        part = slice(first, min(first + BATCH_ROWS, rows))
        digits = np.empty((len(columns), part.stop - first), np.int64)
        points, texts = np.zeros(digits.shape, np.int8), []
        for c, (labels, positions) in enumerate(lookups):
            if id(labels) in names:
                points[c], cells = TEXT, names[id(labels)]
                texts.append(
                    cells[part]
                    if positions is None
                    else cells.take(_to_arrow_numbers(positions[part]))
                )
                continue
            if isinstance(labels, range):
                np.add(positions[part], labels.start, out=digits[c], dtype=np.int64)
                continue
            values = labels[part] if positions is None else labels.take(positions[part])
            if values.dtype.kind != "f":
                digits[c] = values
            elif convert_to_decimals(values, digits[c], points[c]):
                texts.append(_to_arrow_numbers(values[points[c] == TEXT]).cast("large_string"))
        starts, pool = _join_strings(texts)
        text = np.empty(digits.size * MAX_NUMBER_BYTES + len(pool), np.uint8)
        return text[: format_rows(digits, points, starts, pool, separator, text)].data

    for piece in map_in_order(format_batch, range(0, rows, BATCH_ROWS)):
        sink.write(piece)


def _is_numeric(values: np.ndarray | range) -> bool:
    """Return True if the compiled formatter can write all of `values`."""
    if isinstance(values, range):
        return True
    if values.dtype in (np.int64, np.uint64) and len(values) and not hasattr(values, "mask"):
        return int(values.min()) > -(2**63) and int(values.max()) < 2**63
    return values.dtype.kind in "biuf" and not hasattr(values, "mask")


def _format_cell(name: Any) -> bytes:
    """Return `name` as a CSV cell that a spreadsheet does not evaluate."""
    text = "" if name is None else str(name)
    text = "'" + text if _FORMULA.match(text) and not isinstance(name, float) else text
    return (text if _BARE.fullmatch(text) else '"' + text.replace('"', '""') + '"').encode()


def _to_arrow_numbers(values: np.ndarray) -> Any:
    """Wrap `values` as an Arrow array. `pa.array` would import pandas."""
    values = np.ascontiguousarray(values, np.float64 if values.dtype.kind == "f" else np.int64)
    buffers = [None, pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _to_arrow_strings(texts: list[bytes]) -> Any:
    buffers = map(pa.py_buffer, (np.cumsum([0, *map(len, texts)]), b"".join(texts)))
    return pa.Array.from_buffers(pa.large_string(), len(texts), [None, *buffers])


def _join_strings(texts: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the Arrow string arrays `texts`, and return their offsets and bytes."""
    if not texts:
        return np.zeros(1, np.int64), np.empty(0, np.uint8)
    _, starts, pool = pa.concat_arrays(texts).buffers()
    return np.frombuffer(starts, np.int64).copy(), np.frombuffer(pool, np.uint8).copy()
