"""The limits of a campaign's evidence, in plain sentences."""

from collections import defaultdict
from statistics import median

from reorderlab.evidence.conditions import CONDITION_DESCRIPTIONS, DISTURBED, SINGLE
from reorderlab.evidence.design import PLAIN_NAME, describe_fallback, has_study_design
from reorderlab.evidence.formatting import (
    ENGINE_NAMES,
    START_DESCRIPTIONS,
    format_count,
    format_row_name,
    format_size,
    join_words,
    truncate_hashes,
)
from reorderlab.evidence.queries import is_study_campaign, list_views, select_measured_aggregates
from reorderlab.evidence.rows import filter_measured, filter_pooled
from reorderlab.models.evidence import Evidence, MeasuredRow
from reorderlab.selector.rule import CONTROL_ARM, PUBLISHED_LLC_BYTES

TUNING_GRAPHS = ("USA-road-NE", "wave", "loc-gowalla", "soc-Epinions1")
_MAX_REASONS = 2


def list_caveats(evidence: Evidence) -> list[str]:
    """Return what was measured in `evidence`, on what, and what its values do not cover."""
    return [
        describe_setup(evidence),
        *describe_plain_fallback(evidence),
        *describe_graphs(evidence),
        *_describe_repetition(evidence),
        *describe_mixed_rows(evidence),
        *describe_unpooled_rows(evidence),
        *describe_assumed_cache(evidence),
    ]


def _list_all_rows(evidence: Evidence) -> list[MeasuredRow]:
    return [row for view in list_views(evidence) if view.is_primary for row in view.rows]


def list_contention_warnings(evidence: Evidence) -> list[str]:
    """Return a warning if some row of `evidence` has only disturbed draws."""
    names = [
        format_row_name(row) + ("" if view.setup == evidence.setup else f" on {view.label}")
        for view in list_views(evidence)
        for row in view.rows
        if view.is_primary and row.condition == DISTURBED
    ]
    if not names:
        return []
    return [
        f"Do not rely on the figures of {join_words(dict.fromkeys(names))}: they rest on"
        " disturbed draws, and decide no claim. Measure again on an idle machine."
    ]


def list_warnings(evidence: Evidence) -> list[str]:
    """Return the warnings about disturbed draws, which precede any value of `evidence`."""
    draws = [draw for row in _list_all_rows(evidence) for draw in row.record.observations]
    causes = [draw.disturbance for draw in draws if draw.condition == DISTURBED]
    if not causes:
        return []
    last_cause = causes[-1] or CONDITION_DESCRIPTIONS[DISTURBED]
    return [
        *list_contention_warnings(evidence),
        f"Disturbed draws: {len(causes)} of {len(draws)} (in the last, {last_cause})."
        " They are never averaged with the others.",
    ]


def describe_setup(evidence: Evidence) -> str:
    """Return how many graphs `evidence` measured, with which engine and on which machine."""
    measured_count = len({row.graph for row in filter_measured(evidence.rows)})
    graph_count = len({row.graph for row in evidence.rows})
    text = f"{measured_count} of {format_count(graph_count, 'graph')} measured"
    if setup := evidence.setup:
        engine, threads = ENGINE_NAMES[setup.settings.engine], format_count(setup.threads, "thread")
        cache = format_size(setup.llc_bytes) if setup.llc_bytes else "unknown"
        text += f" with {engine} on {threads} of {setup.cpu}; last-level cache: {cache}"
    return f"{text}."


def describe_plain_fallback(evidence: Evidence) -> list[str]:
    """Return a sentence if the study's ratios in `evidence` are not over the study's baseline."""
    setup = evidence.setup
    if not (setup and has_study_design(setup.settings)) or describe_fallback(setup) != PLAIN_NAME:
        return []
    return [
        f"The measured speedups are over {PLAIN_NAME}. The published ones are over the study's"
        " baseline, which also pays for a wrapper around Rabbit, and which these records lack."
    ]


def describe_unpooled_rows(evidence: Evidence) -> list[str]:
    """Return a sentence for each reason why rows of `evidence` are in no mean."""
    by_reason = defaultdict(list)
    for row in evidence.rows:
        if reasons := row.not_pooled:
            text = "; ".join(reasons[:_MAX_REASONS]) + "; and more" * (len(reasons) > _MAX_REASONS)
            by_reason[truncate_hashes(text)].append(format_row_name(row))
    return [
        f"{join_words(names)} {'are' if names[1:] else 'is'} left out of the means: {reason}."
        for reason, names in by_reason.items()
    ]


def describe_mixed_rows(evidence: Evidence) -> list[str]:
    """Return a sentence if the means of `evidence` include rows that have only mixed draws."""
    rows = [row for row in filter_pooled(evidence.rows) if row.condition != evidence.condition]
    if not rows:
        return []
    return [
        f"The means include the mixed draws of {join_words(map(format_row_name, rows))}: the"
        f" machine changed its state during them, and too few were {evidence.condition} throughout."
    ]


def describe_assumed_cache(evidence: Evidence) -> list[str]:
    """Return a sentence if neither the machine nor the config of `evidence` gave a cache size."""
    setup = evidence.setup
    if not setup or setup.llc_bytes or setup.settings.llc_bytes:
        return []
    return [
        "The machine does not report its cache size, so the rule as deployed assumes the study's"
        f" {format_size(PUBLISHED_LLC_BYTES)}."
    ]


def describe_graphs(evidence: Evidence) -> list[str]:
    """Return how the graphs of `evidence` relate to those of the study's headline."""
    rows = filter_measured(evidence.rows)
    if fresh := [row for row in rows if row.phase == "fresh"]:
        tuned = [row.graph for row in fresh if row.graph in TUNING_GRAPHS]
        return [
            "The study never saw these graphs. They are judged by its criteria, unchanged, and"
            " separately from its 30 graphs. They are small: the largest has"
            f" {max(row.edges for row in fresh):,} edges."
            + (f" We used {join_words(tuned)} in tuning our code." if tuned else "")
        ]
    if evidence.published:
        selected = evidence.aggregates.get("holdouts", {}).get("selected")
        if selected and 0 < selected.measured < selected.total:
            return [
                f"The study's headline needs all {selected.total} selected holdouts, and has"
                f" {selected.measured} here. Those are judged against their own published rows."
            ]
    elif rows and is_study_campaign(evidence):
        return ["These are not the study's graphs: they test its claims, not its figures."]
    return []


def _describe_repetition(evidence: Evidence) -> list[str]:
    """Return the start and the condition of `evidence`, its draw count and its noise floor."""
    if not (rows := filter_pooled(evidence.rows)):
        return []
    condition = str(evidence.condition)
    draw_count = median(row.draws.get(condition, 0) for row in rows)
    starts = [START_DESCRIPTIONS[start] for start in sorted({row.start for row in rows})]
    state = f", taken while {CONDITION_DESCRIPTIONS[condition]} (the condition {condition})"
    sentences = [
        f"Before reordering, {' or '.join(starts)}. The median graph has {draw_count:g} draws"
        f" (repetitions of the whole experiment){state * (condition != SINGLE)}.",
        "All intervals are 95% intervals, and do not cover other machines.",
    ]
    other_views = list_views(evidence)[1:]
    if count := sum(bool(select_measured_aggregates(view.aggregates)) for view in other_views):
        sentences.append(
            f"The table of setups also has {format_count(count, 'other combination')} of machine,"
            " code, thread count and condition. No mean combines two of them."
        )
    ratio = f"{CONTROL_ARM}_reuse1"
    if controls := [row.estimates[ratio].value for row in rows if ratio in row.estimates]:
        sentences.append(
            "As a check of the noise, two arms of the same ordering gave ratios from"
            f" {min(controls):.2f} to {max(controls):.2f}."
        )
    return sentences
