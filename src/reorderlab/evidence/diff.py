"""Whether two runs agree, graph by graph."""

from collections.abc import Sequence
from itertools import chain
from statistics import median

from reorderlab.evidence.formatting import add_interval_headings
from reorderlab.evidence.render import Table
from reorderlab.evidence.rows import filter_measured, filter_row_draws
from reorderlab.evidence.setups import describe_differences, get_setup
from reorderlab.evidence.speedups import compute_headline_ratios
from reorderlab.evidence.states import FAR, NEAR, STEADY, find_state_boundary
from reorderlab.models.evidence import Interval, MeasuredRow, Row
from reorderlab.models.serialization import Model, to_json_value

AGREE, DIFFER, OTHER_CONDITIONS = "agree", "differ", "other_conditions"
# These decide how long a graph is measured, or with which other arms, but not its ratios.
_IGNORED_SETTINGS = (
    "draws",
    "max_trials",
    "precision",
    "budget",
    "arms",
    "extra_arms",
    "llc_bytes",
)


class RatioValue(Model):
    value: float
    interval: Interval | None


class RowDiff(Model):
    """The comparison of one graph's rows. `differences` say why they are not comparable."""

    graph: str
    start: str
    verdict: str
    conditions: tuple[str, str]
    differences: list[str]
    ratios: dict[str, tuple[RatioValue, RatioValue]]


class EvidenceDiff(Model):
    graphs: list[RowDiff]
    only_in_a: list[str]
    only_in_b: list[str]


def diff_evidence(a_rows: Sequence[Row], b_rows: Sequence[Row]) -> EvidenceDiff:
    """Compare `a_rows` with `b_rows`. Two agree if measured alike, with overlapping intervals."""
    a, b = ({(r.graph, r.start): r for r in filter_measured(rows)} for rows in (a_rows, b_rows))
    return EvidenceDiff(
        graphs=[_compare_rows(row, b[key]) for key, row in a.items() if key in b],
        only_in_a=sorted({graph for graph, _ in a.keys() - b.keys()}),
        only_in_b=sorted({graph for graph, _ in b.keys() - a.keys()}),
    )


def build_diff_table(diff: EvidenceDiff, names: tuple[str, str] = ("A", "B")) -> Table:
    """Return `diff` as a table in which the two runs have `names`."""
    rows, remarks = [], []
    for graph in diff.graphs:
        label = graph.graph + " (as given)" * (graph.start == "given")
        verdict = graph.verdict.replace("_", " ")
        for ratio, (a, b) in graph.ratios.items():
            rows.append((label, ratio, a.value, a.interval, b.value, b.interval, verdict))
        if graph.differences:
            remarks.append(f"{label}, {names[1]}: {'; '.join(graph.differences)}.")
    for name, graphs in zip(names, (diff.only_in_a, diff.only_in_b), strict=True):
        if graphs:
            remarks.append(f"Only in {name}: {', '.join(graphs)}.")
    columns = ["Graph", "Ratio", *add_interval_headings(names), "Verdict"]
    return Table("Two runs", "\n".join(remarks), columns, rows)


def _collect_circumstances(row: MeasuredRow) -> dict[str, object]:
    """Return all that `row` must share with another to be comparable, as JSON."""
    record, setup = row.record, to_json_value(get_setup(row.record))
    for name in _IGNORED_SETTINGS:
        setup["settings"].pop(name, None)
    return setup | {
        "graph_hash": (record.provenance.graph_hash or "")[:12],
        "arm_files": (record.usage and record.usage.arm_files) or {},
    }


def _describe_state_difference(a: MeasuredRow, b: MeasuredRow) -> list[str]:
    """Return a phrase if `b` was measured in another state of the machine than `a`."""
    if STEADY in (a.condition, b.condition) and {a.condition, b.condition} <= {STEADY, NEAR, FAR}:
        # A steady run saw only one state, which may or may not be that of the other run.
        readings = [[d.latency_ns or [] for d in filter_row_draws(r).observations] for r in (a, b)]
        has_readings = all(map(any, readings))
        if not has_readings or find_state_boundary(chain(*readings)) is None:
            return []
        a_ns, b_ns = (median(chain(*by_draw)) for by_draw in readings)
        return [f"the latency between cores is {b_ns:.0f} ns, not {a_ns:.0f} ns"]
    return describe_differences({"condition": b.condition}, {"condition": a.condition})


def _compare_rows(a: MeasuredRow, b: MeasuredRow) -> RowDiff:
    ratios = {
        name: (RatioValue(left.value, left.interval), RatioValue(right.value, right.interval))
        for name in compute_headline_ratios(a.record)
        if (left := a.estimates.get(name)) and (right := b.estimates.get(name))
    }
    intervals = [(x.interval, y.interval) for x, y in ratios.values() if x.interval and y.interval]
    reasons = describe_differences(_collect_circumstances(b), _collect_circumstances(a))
    reasons += _describe_state_difference(a, b)
    a_arms, b_arms = a.record.settings.arms, b.record.settings.arms
    reasons += [f"the order of {d}" for d in describe_differences(a_arms | b_arms, b_arms | a_arms)]
    if a.condition == b.condition in ("unknown", "disturbed"):
        reasons.append(f"the condition of both is {a.condition}")
    if not intervals or len(intervals) < len(ratios):
        reasons.append("there are no two intervals to compare")
    all_overlap = all(x[0] <= y[1] and y[0] <= x[1] for x, y in intervals)
    verdict = OTHER_CONDITIONS if reasons else AGREE if all_overlap else DIFFER
    return RowDiff(a.graph, a.start, verdict, (a.condition, b.condition), reasons, ratios)
