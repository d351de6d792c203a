"""A description of how an input was read, which lets the user check what was inferred."""

from dataclasses import dataclass

MAX_DESCRIBED_LINES = 3


@dataclass(frozen=True)
class SkippedLine:
    """A line that is neither an edge, the header nor a comment, such as a title."""

    number: int
    text: str


@dataclass(frozen=True)
class ReadSummary:
    """A column is given by its name, or by its position from 1 if it has none."""

    format: str
    """A name that `--format` takes, or `frame`."""
    source_column: str | None = None
    """None if the format has no columns, like `target_column`."""
    target_column: str | None = None
    weight_column: str | None = None
    header: tuple[str, ...] | None = None
    header_line: int | None = None
    first_edge: tuple[str, str] | None = None
    skipped_lines: tuple[SkippedLine, ...] = ()
    comment_line_count: int = 0
    is_bipartite: bool = False

    def describe(self) -> str:
        """Return the summary as one line of text."""
        parts = [f"{self.format}, bipartite" if self.is_bipartite else self.format]
        if self.source_column is not None:
            columns = (self.source_column, self.target_column, self.weight_column)
            source, target, weight = map(_format_column, columns)
            parts.append(f"source: {source}, target: {target}, weight: {weight}")
            parts.append(self._describe_header())
        elif self.weight_column is not None:
            parts.append(f"weight: attribute {self.weight_column!r}")
        for line in self.skipped_lines[:MAX_DESCRIBED_LINES]:
            parts.append(f"skipped line {line.number} {line.text!r}")
        if (remaining_count := len(self.skipped_lines) - MAX_DESCRIBED_LINES) > 0:
            parts.append(f"skipped {remaining_count} more")
        if self.comment_line_count:
            parts.append(f"comment lines: {self.comment_line_count}")
        return "; ".join(parts)

    def _describe_header(self) -> str:
        if self.header is not None:
            return "header" + (f" on line {self.header_line}" if self.header_line else "")
        if self.first_edge is None:
            return "no header"
        return f"no header, so the first row {','.join(self.first_edge)!r} is an edge"


def _format_column(column: str | None) -> str:
    if column is None:
        return "none"
    return f"column {column if column.isdecimal() else repr(column)}"
