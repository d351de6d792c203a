"""The study's published values, and an audit of them that needs no graph."""

import csv

import msgspec

from reorderlab.evidence.decisions import count_candidate_kernels
from reorderlab.evidence.statistics import estimate_from_values
from reorderlab.models.evidence import Audit, AuditAggregate, PublishedResults, PublishedRow
from reorderlab.resources import get_project_path
from reorderlab.selector.features import Features
from reorderlab.selector.rule import PUBLISHED_LLC_BYTES, STUDY_REUSES

SOURCE = 'UVA-LavaLab/GraphBrew at e1e83bd, wiki page "All Kernel Low Reuse Selector"'
HEADLINE = {
    "selected_reuse1": 1.696,
    "selected_reuse2": 1.642,
    "selected_lower_reuse1": 1.502,
    "selected_lower_reuse2": 1.460,
    "portfolio_reuse1": 1.361,
    "portfolio_reuse2": 1.336,
}
AVOIDED_LOSSES = ("soc-Slashdot0811", "wiki-topcats")
MISSED_WINS = ("web-BerkStan",)
FALLBACK_STRING = "8:boost"
PREDICATE = (
    "property_wsr_llc <= 3.2 && ((degree_cv <= 2.68 && (avg_degree <= 60"
    " || property_wsr_llc <= 0.82)) || degree_cv > 8)"
)


def _read_rows_by_name(project_path: str) -> dict[str, dict[str, str]]:
    with get_project_path(project_path).open(encoding="utf-8", newline="") as file:
        return {row.pop("name"): row for row in csv.DictReader(file)}


def load_published_rows() -> dict[str, PublishedRow]:
    """Return each graph's published values, with its phase and size, by name."""
    catalogue, rows = _read_rows_by_name("config/graphs.csv"), {}
    for name, values in _read_rows_by_name("config/published.csv").items():
        graph = catalogue[name]
        size = {"vertices": graph["vertices"], "arcs": 2 * int(graph["edges"])}
        fields = {**values, **size, "phase": graph["phase"]}
        rows[name] = msgspec.convert(fields, PublishedRow, strict=False)
    return rows


def compute_published_ratios(row: PublishedRow) -> dict[str, float]:
    """Return the ratios that follow from `row`, named as in `speedups.compute_study_ratios`."""
    ratios = {
        "mapping_speedup": 1 / row.candidate_over_rabbit_mapping,
        "kernel_speedup": row.rabbit_over_candidate_kernel,
    }
    for reuse in STUDY_REUSES:
        candidate = row.get_speedup(reuse)
        rule = candidate if row.decision == "candidate" else 1.0
        oracle = max(candidate, 1.0)
        ratios |= {
            f"candidate_reuse{reuse}": candidate,
            f"rule_published_reuse{reuse}": rule,
            f"oracle_reuse{reuse}": oracle,
            f"regret_reuse{reuse}": oracle / rule,
            f"rule_against_candidate_reuse{reuse}": rule / candidate,
        }
    return ratios


def _aggregate_rows(rows: list[PublishedRow]) -> AuditAggregate:
    ratios = [compute_published_ratios(row) for row in rows]
    estimates = {name: estimate_from_values([r[name] for r in ratios]) for name in ratios[0]}
    return AuditAggregate(len(rows), estimates)


def audit_published_rows() -> PublishedResults:
    """Return the study's headline, with the decisions and means that its own rows give."""
    rows = load_published_rows()
    # The published rows lack the hub concentration, which the rule does not use.
    features_by_graph = {
        name: Features(row.vertices, row.arcs, row.avg_degree, row.degree_cv, 0.0)
        for name, row in rows.items()
    }
    decisions = {name: features.decide().order for name, features in features_by_graph.items()}
    holdouts = [row for row in rows.values() if row.phase == "rule2_holdout"]
    selected = [row for row in holdouts if row.decision == "candidate"]
    audit = Audit(
        graphs=len(rows),
        decisions_matched=sum(decisions[name] == row.decision for name, row in rows.items()),
        kernel_dependent=[
            name
            for name, features in features_by_graph.items()
            if set(features.decide_by_kernel(PUBLISHED_LLC_BYTES).values()) != {decisions[name]}
        ],
        selected_wins=sum(min(map(row.get_speedup, STUDY_REUSES)) > 1 for row in selected),
        candidate_kernels_by_cache={
            name: count_candidate_kernels(features) for name, features in features_by_graph.items()
        },
        selected=_aggregate_rows(selected),
        all=_aggregate_rows(holdouts),
    )
    return PublishedResults(SOURCE, dict(HEADLINE), audit)
