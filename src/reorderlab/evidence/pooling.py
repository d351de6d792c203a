"""Cohorts, which are the graphs that may share an aggregate, and their aggregates."""

from collections.abc import Iterable, Sequence

from reorderlab.errors import InputError
from reorderlab.evidence.published import compute_published_ratios
from reorderlab.evidence.rows import Samples
from reorderlab.evidence.speedups import compute_geomean
from reorderlab.evidence.statistics import estimate_fixed_set, estimate_graph, estimate_population
from reorderlab.models.evidence import Aggregate, Aggregates, Row
from reorderlab.models.record import GraphEntry, GraphIdentity

COHORT_BY_PHASE = {
    "rule2_holdout": "holdouts",
    "derivation": "derivation",
    "rule1_holdout": "derivation",  # the final rule was fitted to these too
    "fresh": "fresh",
    "standin": "standins",
    "demo": "demo",
    "own": "own",
    "advice_real": "real",
    "advice_generated": "generated",
}
_SHUFFLED_NAMES = {
    "holdouts": "holdouts",
    "derivation": "derivation graphs",
    "fresh": "fresh graphs",
    "standins": "generated stand-ins",
    "demo": "generated demo graphs",
    "own": "own graphs",
    "real": "real graphs",
    "generated": "generated graphs",
}
COHORT_NAMES = _SHUFFLED_NAMES | {
    f"{cohort}_given": f"{name} as given" for cohort, name in _SHUFFLED_NAMES.items()
}
# Reported by every aggregate, even one without a measured graph.
_HEADLINE_RATIOS = [
    f"{policy}_reuse{reuse}"
    for policy in ("candidate", "rule_published", "rule_deployed")
    for reuse in (1, 2)
]

type Pool = dict[GraphIdentity, Samples]
"""The samples of one setup under one condition."""


def get_cohort(row: GraphEntry) -> str:
    """Return the cohort of `row`, which follows from its phase and start."""
    return COHORT_BY_PHASE[row.phase] + "_given" * (row.start == "given")


def group_by_cohort[R: GraphEntry](rows: Sequence[R]) -> dict[str, list[R]]:
    """Return `rows` by cohort, holdouts first. Raise InputError if a cohort mixes origins."""
    groups = {cohort: [row for row in rows if get_cohort(row) == cohort] for cohort in COHORT_NAMES}
    for cohort, members in groups.items():
        by_origin = {row.origin: row.graph for row in members}
        if len(by_origin) > 1:
            mixed = " and ".join(f"{graph} ({origin})" for origin, graph in by_origin.items())
            raise InputError(f"the {COHORT_NAMES[cohort]} mix origins, which never pool: {mixed}")
    return {cohort: members for cohort, members in groups.items() if members}


def filter_selected(rows: Iterable[Row]) -> list[Row]:
    """Return the `rows` that get the candidate, or are undecided. A published decision wins."""
    return [row for row in rows if (row.published or row).decision != "rabbit"]


def aggregate_rows(rows: Sequence[Row], pool: Pool) -> Aggregate:
    """Return the means over those of `rows` that `pool` covers."""
    covered = [row for row in rows if row.identity in pool]
    graphs = [pool[row.identity] for row in covered]
    published = [compute_published_ratios(row.published) for row in covered if row.published]
    names = [name for name in graphs[0] if all(name in g for g in graphs)] if graphs else []
    by_name = {name: [graph[name] for graph in graphs] for name in names or _HEADLINE_RATIOS}
    return Aggregate(
        coverage=f"{len(covered)} of {len(rows)}",
        measured=len(covered),
        total=len(rows),
        graphs=[row.graph for row in covered],
        estimates={name: estimate_population(samples) for name, samples in by_name.items()},
        these_graphs={
            name: estimate_fixed_set([estimate_graph(sample) for sample in samples])
            for name, samples in by_name.items()
        },
        published={
            name: float(compute_geomean([ratios[name] for ratios in published]))
            for name in (published[0] if published else ())
        },
    )


def aggregate_cohorts(rows: Sequence[Row], pool: Pool) -> Aggregates:
    """Return, for each cohort in `rows`, the aggregates of its selected graphs and of all."""
    return {
        cohort: {
            "selected": aggregate_rows(filter_selected(members), pool),
            "all": aggregate_rows(members, pool),
        }
        for cohort, members in group_by_cohort(rows).items()
    }
