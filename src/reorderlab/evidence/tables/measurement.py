"""Tables about the measurement itself."""

from msgspec.structs import asdict

from reorderlab.evidence.formatting import to_cells, truncate_hashes
from reorderlab.evidence.queries import (
    get_estimates_by_condition,
    list_measured_rows,
    select_main_ratio,
    sort_rows_by_cohort,
)
from reorderlab.evidence.render import Table
from reorderlab.models.evidence import Evidence, MeasuredRow


def build_draws_table(evidence: Evidence) -> Table:
    """Return the draw count and the main speedup of each graph under each condition."""
    ratio, description = select_main_ratio(evidence)
    rows = [
        [row.graph, row.start, condition, row.draws[condition], *to_cells(estimates.get(ratio))]
        for row in list_measured_rows(evidence)
        for condition, estimates in get_estimates_by_condition(row).items()
    ]
    caption = (
        f"The speedup is {description}, with its 95% interval. A graph's first row is the one that"
        " the other tables show."
    )
    columns = ["Graph", "Start", "Condition", "Draws", "Speedup", "Speedup interval"]
    return Table("Draws by condition", caption, columns, rows)


def build_missing_table(evidence: Evidence) -> Table:
    """Return the graphs of `evidence` that were not measured, with the reasons."""
    rows = [
        [row.graph, row.start, row.status, row.detail]
        for row in sort_rows_by_cohort(evidence)
        if not isinstance(row, MeasuredRow)
    ]
    caption = "These graphs enter no aggregate, and no published figure replaces them."
    return Table("Graphs not measured", caption, ["Graph", "Start", "Status", "Reason"], rows)


def _format_setting(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={item}" for key, item in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else truncate_hashes(str(value))


def build_setup_table(evidence: Evidence) -> Table:
    """Return the fields of the primary setup of `evidence` that have a value."""
    fields = {}
    if setup := evidence.setup:
        fields = asdict(setup) | asdict(setup.settings) | {"settings": None}
        fields |= {
            "llc_bytes": setup.llc_bytes,
            "llc (set by the config)": setup.settings.llc_bytes,
        }
    rows = [[name, _format_setting(value)] for name, value in fields.items() if value or value == 0]
    return Table("Setup", "Shared by all pooled records.", ["Item", "Value"], rows)


def build_provenance_table(evidence: Evidence) -> Table:
    """Return when, at which commit and on which input each graph of `evidence` was measured."""
    rows = []
    for row in list_measured_rows(evidence):
        provenance = row.record.provenance
        texts = provenance.commit, provenance.graph_hash, "; ".join(row.not_pooled)
        date = provenance.measured_at[:10]
        rows.append([row.graph, row.start, date, *(t and truncate_hashes(t) for t in texts)])
    columns = ["Graph", "Start", "Measured", "Commit", "Graph hash", "Not pooled because"]
    return Table("Provenance", "Hashes are cut to 12 digits.", columns, rows)
