"""Choosing a table's endpoint and weight columns: one rule for text, frames, Parquet and Arrow."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, zip_longest
from numbers import Integral
from typing import NamedTuple

from reorderlab.errors import InputError
from reorderlab.io.read_summary import ReadSummary
from reorderlab.io.text.number_parsing import NO_VALUE, NUMBER

SAMPLE_ROWS = 100
MAX_USUAL_WIDTH = 8
"""An edge table rarely has more numeric columns."""
BIPARTITE_HEADER = ("bipartite_source", "bipartite_target")
"""The column names by which a written table declares that it is bipartite."""
COLUMNS_HINT = "name the endpoints with --columns SOURCE,TARGET[,WEIGHT]"

# Names of columns are matched as their words, in lower case, with one blank between them.
_NOUN = "(?:node|vertex|id|name|index|bipartite)"
_SOURCE = re.compile(rf"({_NOUN} ?)*(source|src|from|origin|start(?= ?[nvi]))( ?{_NOUN})*")
_TARGET = re.compile(
    rf"({_NOUN} ?)*(target|tgt|dst|dest|destination|to|end(?= ?[nvi]))( ?{_NOUN})*"
)
_WEIGHT = re.compile(r"(edge ?)?(weight.*|w|wt|cost|dist|distance|length|value)")
_AMOUNT = re.compile(r".*\b(score|rating|count|sign|time|amount)")
_UNNAMED = re.compile(r"|unnamed [\d ]+")
_ROW_LABEL = re.compile(r"(edge ?)?id|key|index.*|.*(\bdate|stamp|\bts|\byear)( ?time)?")
_PAIRS = "0:1 1:2 a:b u:v i:j row:col start:end init:term source:target from:to src:dst"
# The two sides of a bipartite table, which number their vertices independently.
_AGENT = re.compile(
    r".*\b(user|uid|customer|buyer|reviewer|reader|viewer|member|student|author|actor|person"
    r"|visitor|player|session|basket|order|doc|document)(s|id)?\b.*"
)
_ITEM = re.compile(
    r".*\b(item|iid|product|movie|film|book|song|track|artist|game|paper|article|tag|course|group"
    r"|business|venue|anime|video|app|post|repo|recipe|restaurant|hotel|album|class|event"
    r"|question|category|isbn|asin|sku|word|term)(s|id)?\b.*"
)
# With a unit, in a local spelling, or in NetworkX's dict of attributes.
_MEANT_AS_NUMBER = re.compile(r"(?i)\W*\d[-\d.,' de+]*( \w+|\W*)|\{.*|-?inf|nan")
_DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}


class Columns(NamedTuple):
    """The indices of the columns to read, and what `validation.py` must still check."""

    endpoints: list[int]
    summary: ReadSummary
    weight: int | None = None
    direction: int | None = None
    """Gephi's `Type`."""
    weight_ambiguity: str | None = None
    """Why the weight column is ambiguous, if it is."""
    third_sample: tuple[float, ...] = ()
    """The third column's values, if the first column may be a row index and these the targets."""

    @property
    def has_bipartite_names(self) -> bool:
        """Whether the header names two kinds of vertex, such as `user` and `item`."""
        names = self.summary.source_column or "", self.summary.target_column or ""
        # Whatever a user rates is an item, unless it is called a user too.
        agent_count = sum(bool(_AGENT.fullmatch(normalize_name(name))) for name in names)
        has_ratings = "rating" in map(normalize_name, self.summary.header or ())
        return is_bipartite_pair(*names) or (has_ratings and agent_count == 1)

    @property
    def declares_bipartite(self) -> bool:
        return (self.summary.source_column, self.summary.target_column) == BIPARTITE_HEADER


class Column(NamedTuple):
    """A sample of one column, with its normalized name and its `classify_cells` kind."""

    position: int
    name: str
    cells: Sequence[str]
    kind: str

    def matches_name(self, *patterns: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(self.name) for pattern in patterns)

    def compute_overlap(self, other: Column) -> float:
        """Return the Jaccard similarity of this column's values and those of `other`."""
        return len({*self.cells} & {*other.cells} - {""}) / len({*self.cells, *other.cells} or {0})


def choose_columns(
    header: Sequence[str], rows: Sequence[Sequence[str]], selection: Sequence[str | int] | None
) -> Columns:
    """Return the columns in `selection`, or else infer them from `header` and the sample `rows`.

    `header` may be empty. All rows have the same width.
    """
    texts = zip_longest(header, zip(*rows, strict=True), fillvalue="")
    table = [
        Column(index, normalize_name(name), cells, classify_cells(cells))
        for index, (name, cells) in enumerate(texts)
    ]
    direction = next((column.position for column in table if _is_direction_column(column)), None)
    if selection:
        indices = resolve_column_indices(selection, header, len(table))
        summary = _summarize_columns(header, rows, indices)
        return Columns(indices[:2], summary, (*indices, None)[2], direction)
    endpoints = find_named_endpoints(header)
    if not endpoints or (min(endpoints) > 1 and table[endpoints[0]].kind in ("date", "amount")):
        endpoints = _infer_endpoints(table)
    if not endpoints:
        cause = f"cannot tell which columns of {quote_cells(header or rows[0])} hold the edges"
        raise InputError(f"{cause}; {COLUMNS_HINT}")
    source, target = (table[index] for index in endpoints)
    if _is_split_wrongly(source, target):
        raise InputError(
            f"the cells of {quote_cells(rows[0])} look like lists or parts of one; write one edge "
            "in each row, without brackets or colons. If the cells are vertex names exactly as "
            f"they are, {COLUMNS_HINT}"
        )
    weight, ambiguity = _choose_weight(table, endpoints)
    summary = _summarize_columns(header, rows, [*endpoints, weight])
    third_sample = () if header or endpoints != [0, 1] else _sample_third_column(table)
    return Columns(endpoints, summary, weight, direction, ambiguity, third_sample)


def _summarize_columns(
    header: Sequence[str], rows: Sequence[Sequence[str]], indices: Sequence[int | None]
) -> ReadSummary:
    """Describe a table whose source, target and optional weight are the columns `indices`."""
    # Bytes that were not UTF-8 are surrogates, which cannot be printed.
    names = tuple(name.encode(errors="replace").decode() for name in header)
    usable_names = {i: name for i, name in enumerate(names) if name and not name.isdecimal()}
    source, target, weight = (
        None if index is None else usable_names.get(index, str(index + 1))
        for index in (*indices, None)[:3]
    )
    first_edge = [rows[0][index] for index in indices[:2] if rows and index is not None]
    return ReadSummary(
        "frame",
        source,
        target,
        weight,
        header=names or None,
        first_edge=(first_edge[0], first_edge[1]) if rows else None,
    )


def _sample_third_column(table: list[Column]) -> tuple[float, ...]:
    """Return the third column's values if `table` could be a row index and two endpoints."""
    if len(table) < 3:
        return ()
    first, second, third = table[:3]
    is_natural = all(map(str.isdecimal, first.cells))
    has_same_notation = ("." in second.cells[0]) == ("." in third.cells[0])
    if is_natural and has_same_notation and second.kind == third.kind == "integer":
        return tuple(float(cell) if NUMBER.fullmatch(cell) else 0 for cell in third.cells)
    return ()


def _infer_endpoints(table: list[Column]) -> list[int]:
    """Return two columns with paired names, or else the first two; empty if ambiguous."""
    used = [column for column in table if any(column.cells) or not column.matches_name(_UNNAMED)]
    # pandas and R leave their index without a name.
    while used[2:] and used[0].matches_name(_UNNAMED) and not used[-1].matches_name(_UNNAMED):
        del used[0]
    if len(used) < 2:
        return [0, 1]
    _reject_matrix([column.cells for column in used if column.kind in ("integer", "amount")])
    ids = [
        column
        for column in used
        if column.kind not in ("date", "amount") and not column.matches_name(_ROW_LABEL, _AMOUNT)
    ]
    for index, (left, right) in enumerate(pairwise(ids[:3])):
        is_pair = is_name_pair(left.name, right.name) and not left.name.isdecimal()
        if is_pair and (not index or left.compute_overlap(right)):
            return [left.position, right.position]
    return [used[0].position, used[1].position] if _has_leading_endpoints(*used) else []


def _has_leading_endpoints(first: Column, second: Column, *others: Column) -> bool:
    """Return True if none of `others` is as plausible an endpoint as `first` and `second`."""
    has_shared_ids, has_same_kind = first.compute_overlap(second) > 0, first.kind == second.kind
    if "weight" in (first.name, second.name):
        return False
    if not others:
        has_non_id_kind = {first.kind, second.kind} & {"amount", "date"}
        is_implausible = first.matches_name(_ROW_LABEL) or has_non_id_kind
        return has_shared_ids or has_same_kind or not is_implausible
    candidates = [
        column for column in others if not column.matches_name(_WEIGHT, _AMOUNT, _ROW_LABEL)
    ]
    name_columns = [column for column in candidates if column.kind == "name"]
    if first.matches_name(_ROW_LABEL) or any(
        left.compute_overlap(right) for left, right in pairwise(name_columns)
    ):
        return has_shared_ids and first.kind == "name"
    if not {first.kind, second.kind} <= {"integer", ""}:
        return has_shared_ids or (has_same_kind and not name_columns)
    integer_columns = [column for column in candidates if column.kind == "integer"]
    if first.name not in ("", "0"):
        return not integer_columns
    return others[0] not in integer_columns or not _is_time_or_layer(first, second, others[0])


def _is_time_or_layer(first: Column, second: Column, third: Column) -> bool:
    """Return True if the unnamed integer column `first` looks like a time or a layer."""
    has_few_values = 2 * len({*first.cells}) < len({*second.cells})
    pairs_repeat = 5 * len({*zip(first.cells, second.cells, strict=True)}) < 4 * len(first.cells)
    if has_few_values and pairs_repeat and second.compute_overlap(third) > 0.15:
        return True
    values = [int(cell) for cell in first.cells if cell.isdecimal()]
    if len({*values}) < 8 or values != sorted(values):
        return False
    is_sparse = values[-1] - values[0] > 3 * len({*values})
    return is_sparse and not first.compute_overlap(second) and second.compute_overlap(third) > 0.15


def _is_split_wrongly(source: Column, target: Column) -> bool:
    """Return True if the cells are halves of `(1, 2)` or `ann: bo`, or `target` holds lists."""
    source_ids = {cell.strip("{}:;,") for cell in source.cells} - {""}
    target_parts = ({*re.split(r"[][(){}'\s,;|]+", cell)} for cell in target.cells)
    max_shared = int(source.compute_overlap(target) > 0)
    list_count = sum(len(parts & source_ids) > max_shared for parts in target_parts)
    unclosed_count = sum(bool(re.fullmatch(r"[(\[][^)\]]*", cell)) for cell in source.cells)
    return 3 * max(list_count, unclosed_count) > len(source.cells)


def _choose_weight(table: list[Column], endpoints: list[int]) -> tuple[int | None, str | None]:
    """Return the index of the weight column in `table`, and why it is ambiguous if it is."""
    others = [c for c in table if c.position not in endpoints]
    others = [c for c in others if c.position > min(endpoints) or not c.matches_name(_UNNAMED)]
    if name := find_weight_name(column.name for column in others):
        return next(column.position for column in others if column.name == name), None
    after = max(endpoints) + 1
    numeric = [
        column.position
        for column in others
        if (column.kind in ("integer", "amount") or (not column.kind and column.position == after))
        and not (column.name.endswith(" id") or column.matches_name(_ROW_LABEL))
    ]
    if not numeric or after in numeric:
        return after if numeric else None, None
    positions = ",".join(str(index + 1) for index in endpoints)
    return None, (
        f"column {numeric[0] + 1} may hold the weights; if so give --columns "
        f"{positions},{numeric[0] + 1}, else --columns {positions}"
    )


def normalize_name(name: str) -> str:
    """Return the words of `name` in lower case, separated by single blanks."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+", name)).lower()


def quote_cells(cells: Sequence[str | int]) -> str:
    """Return `cells` joined, quoted and truncated for an error message."""
    text = ",".join(map(str, cells[:20]))
    return repr(text[:60] + "..." * (len(text) > 60))


def find_named_endpoints(header: Sequence[str]) -> list[int]:
    """Return the indices in `header` of `source` and `target` or their synonyms; else empty."""
    names = [normalize_name(name) for name in header]
    if {"head", "tail"} <= {*names}:
        # Either may be the source, by the field's custom, but the source comes first.
        return sorted(map(names.index, ("head", "tail")))
    matches = [
        [c for c, name in enumerate(names) if pattern.fullmatch(name)]
        for pattern in (_SOURCE, _TARGET)
    ]
    return [columns[0] for columns in matches] if all(matches) else []


def is_name_pair(first: str, second: str) -> bool:
    """Return True if `first` and `second` pair up like `u`, `v` or `Person1Id`, `Person2Id`."""
    first_words, second_words = normalize_name(first).split(), normalize_name(second).split()
    differences = [f"{a}:{b}" for a, b in zip(first_words, second_words, strict=False) if a != b]
    return (
        len(first_words) == len(second_words)
        and len(differences) == 1
        and differences[0] in _PAIRS.split()
    )


def is_bipartite_pair(first: str, second: str) -> bool:
    """Return True if `first` and `second` name two kinds of vertex, like `userId`, `movieId`."""
    kinds = {
        (bool(_AGENT.fullmatch(name)), bool(_ITEM.fullmatch(name)))
        for name in map(normalize_name, (first, second))
    }
    return kinds == {(True, False), (False, True)}


def is_attribute_name(name: str) -> bool:
    """Return True if `name` is a usual name of a numeric column that is not an endpoint."""
    words = normalize_name(name)
    return any(pattern.fullmatch(words) for pattern in (_WEIGHT, _AMOUNT, _ROW_LABEL))


def find_weight_name(names: Iterable[str]) -> str | None:
    """Return the one of `names` that is `weight` or else a synonym, or None."""
    matches = [name for name in names if _WEIGHT.fullmatch(normalize_name(name))]
    return min(matches, key=lambda name: "weight" not in name.lower(), default=None)


def classify_cells(cells: Sequence[str]) -> str:
    """Return the majority kind of `cells`: `integer`, `amount`, `date`, `name`, or empty."""
    kinds = Counter(_classify_cell(cell[:64]) for cell in cells if cell.lower() not in NO_VALUE)
    if kinds["amount"] and kinds["amount"] + kinds["integer"] >= kinds.total() / 2:
        return "amount"
    return max(kinds, key=lambda kind: (kinds[kind], kind == "integer")) if kinds.total() else ""


def _classify_cell(cell: str) -> str:
    if NUMBER.fullmatch(cell):
        return "integer" if float(cell).is_integer() else "amount"
    if re.match(r"\d+([-/.])\d+\1\d++(?!\.\d)|\d+:\d\d", cell):
        return "date"
    return "amount" if _MEANT_AS_NUMBER.fullmatch(cell) else "name"


def _reject_matrix(columns: list[Sequence[str]]) -> None:
    """Raise `InputError` if the numeric `columns` have the shape of a matrix or an edge index."""
    column_labels = [*map(str, range(len(columns)))]
    if len(columns) > 4 and [cells[0] for cells in columns] == column_labels:
        columns = [cells[1:] for cells in columns]
    width, height = len(columns), len(columns[0]) if columns else 0
    has_zero_diagonal = width == height >= 3 and all(
        cells[index] in ("0", "0.0", "") for index, cells in enumerate(columns)
    )
    if not has_zero_diagonal and width < max(height, 4):
        return
    remedies = []
    if height <= 3 and not has_zero_diagonal:
        remedies.append(
            "if it is an edge index, with an edge in each column, give --format edge_index "
            "(in Python, pass a tuple of its rows)"
        )
    elif width <= height + 1 or height >= SAMPLE_ROWS - 1:
        remedies.append(
            "if it is an adjacency matrix, give --format matrix "
            "(in Python, pass scipy.sparse.csr_array of its entries)"
        )
    is_boolean = {cell for cells in columns for cell in cells} <= {"0", "1", "0.0", "1.0"}
    if not (has_zero_diagonal or is_boolean or (remedies and width > MAX_USUAL_WIDTH)):
        remedies.append(f"if each row is one edge, {COLUMNS_HINT}")
    remedy = (
        "; ".join(remedies) or "if it is a rectangular matrix, give --format matrix --bipartite"
    )
    raise InputError(f"{width} columns of numbers do not look like an edge table; {remedy}")


def resolve_column_indices(
    selection: Sequence[str | int], header: Sequence[str], width: int
) -> list[int]:
    """Return the indices of `selection`. An int counts from 0; text is a name or counts from 1."""
    index_by_key: dict[str | int, int] = {key: c for c in range(width) for key in (c, str(c + 1))}
    index_by_key |= {name: header.index(name) for name in header}
    keys = [key if isinstance(key, Integral) else str(key).strip() for key in selection]
    indices = [*dict.fromkeys(index_by_key[key] for key in keys if key in index_by_key)]
    if len(indices) < len(selection):
        choice = f"names from {quote_cells(header)} or " if header else ""
        expected = f"distinct {choice}positions from 1 to {width}"
        raise InputError(f"--columns needs {expected}, not {quote_cells(selection)}")
    return indices


def _is_direction_column(column: Column) -> bool:
    values = {cell.lower() for cell in column.cells}
    return column.name == "type" and bool(values) and values <= _DIRECTIONS.keys()


def parse_direction(cells: set[str], directed: bool | None) -> bool:
    """Return True if all `cells` of Gephi's `Type` are `Directed`. A mix requires `directed`."""
    directions = {_DIRECTIONS.get(cell.lower()) for cell in cells}
    if directed is None and len(directions) > 1:
        cause = f"the edges' types are mixed ({quote_cells(sorted(cells))})"
        raise InputError(f"{cause}; give --directed or --undirected")
    return directions == {True}
