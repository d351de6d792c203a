"""The report: one self-contained HTML page that opens with the answer."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from reorderlab.evidence import answer, caveats, statistics, verdicts
from reorderlab.evidence.design import describe_fallback
from reorderlab.evidence.formatting import ENGINE_NAMES, fold_constant_columns, format_condition
from reorderlab.evidence.queries import is_study_campaign, list_views
from reorderlab.evidence.render import Table
from reorderlab.evidence.tables import build_tables, study
from reorderlab.figures import style
from reorderlab.figures.plots import Plot, list_plots
from reorderlab.files import write_atomically
from reorderlab.models.evidence import Evidence

_PIXELS_PER_INCH = 145


def write_report(evidence: Evidence, path: Path | str, others: Sequence[Evidence] = ()) -> None:
    """Write the report of `evidence` to `path`. Each of `others` gets a section, never pooled."""
    templates = Environment(
        loader=PackageLoader("reorderlab.figures"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with style.apply_style():
        page = templates.get_template("report.html.j2").render(
            main=_build_context(evidence, others),
            others=[_build_context(other) for other in others],
            render_image=_render_image,
            tolerance=verdicts.TOLERANCE,
            min_graphs=statistics.MIN_GRAPHS,
        )
    write_atomically(path, page + "\n")


def _build_context(evidence: Evidence, others: Sequence[Evidence] = ()) -> dict[str, Any]:
    """Return the template's variables for `evidence`. It renders only the plots that it uses."""
    graph_verdicts = Counter(claim.verdict for claim in evidence.claims if claim.topic == "graph")
    known = _get_stated_context(evidence)

    def simplify_table(table: Table) -> Table:
        return fold_constant_columns(table, known).drop_empty_columns()

    return {
        "opponent": describe_fallback(evidence.setup),
        "name": evidence.campaign,
        "title": answer.get_title(evidence),
        "subject": answer.describe_subject(evidence),
        "is_study": is_study_campaign(evidence),
        "published": evidence.published,
        "warnings": caveats.list_warnings(evidence),
        "contention_warnings": caveats.list_contention_warnings(evidence),
        "answer": answer.compose_answer(evidence, others),
        "caveats": caveats.list_caveats(evidence),
        "graph_verdict_counts": graph_verdicts.most_common(),
        "claims": lambda topic: simplify_table(
            study.build_claims_table(evidence, [topic])._replace(caption="")
        ),
        "tables": {name: simplify_table(t) for name, t in build_tables(evidence, others).items()},
        "plots": list_plots(evidence, others),
    }


def _get_stated_context(evidence: Evidence) -> dict[str, str]:
    """Return, by column, the values that the caveats of `evidence` state, and its captions omit."""
    if not (views := list_views(evidence)):
        return {}
    view, starts = views[0], {row.start for row in evidence.rows}
    context = {"Engine": ENGINE_NAMES[view.engine], "Setup": view.label}
    context |= {
        "Placement": str(view.setup.placement),
        "Condition": format_condition(view.condition),
    }
    return context | ({} if len(starts) > 1 else {"Start": starts.pop()})


def _render_image(plot: Plot) -> dict[str, Any]:
    """Return the template's variables for `plot`, with the figure as base64-encoded SVG."""
    figure = plot.create_figure()
    return {
        "svg": base64.b64encode(style.render_figure(figure, "svg")).decode(),
        "width": round(figure.get_figwidth() * _PIXELS_PER_INCH),
        "is_wide": figure.get_figwidth() > style.COLUMN_WIDTH,
        "caption": plot.caption,
    }
