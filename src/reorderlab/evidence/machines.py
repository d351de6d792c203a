"""One result across machines and thread counts, for the figures that compare setups."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from reorderlab.evidence.conditions import DISTURBED
from reorderlab.evidence.design import PLAIN_NAME, describe_fallback
from reorderlab.evidence.queries import (
    View,
    is_study_campaign,
    list_views,
    select_headline_set,
    select_main_ratio,
)
from reorderlab.evidence.speedups import compute_geomean
from reorderlab.evidence.statistics import estimate_fixed_set
from reorderlab.models.evidence import Estimate, Evidence, MeasuredRow
from reorderlab.models.serialization import encode_canonically


class MachinePoint(NamedTuple):
    """The main ratio of one setup under one condition, over the graphs that it covers."""

    cpu: str
    threads: int
    engine: str
    label: str
    condition: str
    coverage: str
    estimate: Estimate
    published: float | None
    """The study's value for the same graphs, unless `opponent` is Rabbit alone."""
    opponent: str | None
    """What the study's ratio is over. It is None for any other ratio."""


class ScalingPoint(NamedTuple):
    """The main ratio, and each arm's geometric mean seconds, at one thread count."""

    threads: int
    condition: str
    estimate: Estimate
    mapping_seconds: dict[str, float]
    kernel_seconds: dict[str, float]


class ScalingSeries(NamedTuple):
    """Setups that differ only in their threads, on the `graphs` that all of them measured."""

    cpu: str
    engine: str
    graphs: list[str]
    points: list[ScalingPoint]
    opponent: str | None


def _describe_opponent(evidence: Evidence, view: View) -> str | None:
    return describe_fallback(view.setup) if is_study_campaign(evidence) else None


def list_machine_points(evidence: Evidence, others: Sequence[Evidence] = ()) -> list[MachinePoint]:
    """Return the main ratio of `evidence` in each undisturbed view of it and of `others`."""
    if not (graph_set := select_headline_set(evidence)):
        return []
    (cohort, subset), (ratio, _), points = graph_set, select_main_ratio(evidence), []
    for view in list_views(evidence, *others):
        aggregate = view.aggregates.get(cohort, {}).get(subset)
        if not (aggregate and aggregate.measured) or view.condition == DISTURBED:
            continue
        if estimate := aggregate.these_graphs.get(ratio):
            setup = view.setup.cpu, view.setup.threads, view.engine, view.label, view.condition
            opponent = _describe_opponent(evidence, view)
            published = None if opponent == PLAIN_NAME else aggregate.published.get(ratio)
            points.append(MachinePoint(*setup, aggregate.coverage, estimate, published, opponent))
    return sorted(points, key=lambda point: (point.cpu, point.engine, point.threads))


def list_scaling_series(evidence: Evidence) -> list[ScalingSeries]:
    """Return each sweep of two or more thread counts in `evidence`, under primary conditions."""
    if not (graph_set := select_headline_set(evidence)):
        return []
    sweeps = defaultdict[bytes, dict[int, View]](dict)
    for view in list_views(evidence):
        if view.is_primary and view.condition != DISTURBED and view.list_rows(*graph_set):
            settings = replace(view.setup.settings, threads=1)
            key = view.setup.cpu, view.setup.code_hash, view.setup.versions, settings
            sweeps[encode_canonically(key)].setdefault(view.setup.threads, view)
    (ratio, _), series = select_main_ratio(evidence), []
    for sweep in sweeps.values():
        views = [sweep[threads] for threads in sorted(sweep)]
        rows = [
            {r.graph: r for r in view.list_rows(*graph_set) if ratio in r.estimates}
            for view in views
        ]
        graphs = [graph for graph in rows[0] if all(graph in each for each in rows)]
        if len(views) > 1 and graphs:
            points = [
                _build_scaling_point(view, [by_graph[graph] for graph in graphs], ratio)
                for view, by_graph in zip(views, rows, strict=True)
            ]
            view, opponent = views[0], _describe_opponent(evidence, views[0])
            series.append(ScalingSeries(view.setup.cpu, view.engine, graphs, points, opponent))
    return series


def _build_scaling_point(view: View, rows: Sequence[MeasuredRow], ratio: str) -> ScalingPoint:
    kernels, mapping_seconds, kernel_seconds = view.setup.settings.kernels, {}, {}
    for arm in rows[0].costs:
        costs = [row.costs[arm] for row in rows]
        kernel_seconds[arm] = float(
            compute_geomean([c.kernel_s[k] for c in costs for k in kernels])
        )
        mappings = [c.mapping_s[k] if c.mapping_s else 0.0 for c in costs for k in kernels]
        if all(mappings):
            mapping_seconds[arm] = float(compute_geomean(mappings))
    estimate = estimate_fixed_set([row.estimates[ratio] for row in rows])
    return ScalingPoint(
        view.setup.threads, view.condition, estimate, mapping_seconds, kernel_seconds
    )
