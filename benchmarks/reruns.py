"""Repeat the study, and measure the coverage of its confidence intervals.

    python benchmarks/reruns.py MIRROR [--graphbrew DIRECTORY] [--config KEY=VALUE ...]

Each rerun is the workflow as a user starts it, with both engines in turn. Its evidence is cached in
the scratch directory, so the same command with more --reruns adds to them.
"""

import argparse
import itertools
import math
import shutil
import statistics
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from reorderlab.campaign.state import format_output_name
from reorderlab.evidence.diff import AGREE, OTHER_CONDITIONS, diff_evidence
from reorderlab.evidence.render import Table, render_markdown
from reorderlab.evidence.rows import filter_measured
from reorderlab.evidence.store import read_evidence, write_json
from reorderlab.measure.provenance import describe_environment

GRAPHS = "cit-HepPh,email-Enron,soc-Slashdot0811"
# rabbit_again is the A/A control: the study's baseline against itself.
ARMS = {
    "arms": "rabbit_boost,candidate",
    "extra_arms": "{rabbit_again: rabbit_boost}",
}
RATIO, CONTROL = "candidate_reuse1", "rabbit_again_reuse1"


def run_workflow(engines, options):
    """Run the study on `options.graphs`, and return the path of each of `engines`' evidence."""
    results = options.scratch / "results"
    paths = [results / format_output_name("study", engine) / "evidence.json" for engine in engines]
    for path in paths:
        # The workflow would keep an earlier record in place of a disturbed one.
        shutil.rmtree(path.with_name("records"), ignore_errors=True)
    config = ARMS | {
        "results": results,
        "mirror": options.mirror,
        "offline": "true",
        "engine": ",".join(engines),
        "graphbrew": options.graphbrew or "null",
        "graphs": options.graphs,
    }
    command = [sys.executable, "-m", "reorderlab", "reproduce", *paths, "--quiet", "all"]
    command += ["--config", *(f"{key}={value}" for key, value in config.items()), *options.config]
    subprocess.run(command, cwd=options.scratch, check=True)
    return paths


def load_rerun(number, engines, options):
    """Return the rows of rerun `number` by engine. Run it unless it is cached."""
    paths = {engine: options.scratch / f"{engine}-{number}.json" for engine in engines}
    if not all(path.exists() for path in paths.values()):
        for source, path in zip(run_workflow(engines, options), paths.values(), strict=True):
            shutil.copy(source, path)
        print(f"rerun {number + 1} of {options.reruns}", file=sys.stderr)
    graphs = options.graphs.split(",")
    return {
        engine: [row for row in read_evidence(path).rows if row.graph in graphs]
        for engine, path in paths.items()
    }


def summarize_reruns(reruns):
    """Return each row's two estimates, and the verdict on each pair of `reruns`."""
    rows = [
        {
            "rerun": number,
            "started_at": row.record.observations[0].started_at,
            "graph": row.graph,
            "condition": row.condition,
            "draws": row.draws,
            **{
                name: {"value": row.estimates[name].value, "interval": row.estimates[name].interval}
                for name in (RATIO, CONTROL)
            },
        }
        for number, rerun in enumerate(reruns)
        for row in filter_measured(rerun)
    ]
    pairs = [
        {"graph": row_diff.graph, "reruns": [a, b], "verdict": row_diff.verdict}
        for a, b in itertools.combinations(range(len(reruns)), 2)
        for row_diff in diff_evidence(reruns[a], reruns[b]).graphs
    ]
    return {"rows": rows, "pairs": pairs}


def compute_half_width(estimate):
    """Return half the width of the interval of `estimate`, on a log scale."""
    low, high = estimate["interval"] or (0, math.inf)
    return math.log(high / low) / 2 if low else math.inf


def contains_value(estimate, value):
    low, high = estimate["interval"]
    return low <= value <= high


def is_within_error(a, b):
    """Return True if the interval of the log ratio of the estimates `a` and `b` contains 0."""
    margin = math.hypot(compute_half_width(a), compute_half_width(b))
    return abs(math.log(a["value"] / b["value"])) <= margin


def has_opposite_signs(estimates):
    """Return True if the interval of one of `estimates` is above 1, and another's below."""
    intervals = [estimate["interval"] for estimate in estimates if estimate["interval"]]
    return any(low > 1 for low, _ in intervals) and any(high < 1 for _, high in intervals)


def format_fraction(outcomes):
    outcomes = list(outcomes)
    return f"{sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / max(1, len(outcomes)):.0%})"


def compute_statistics(summary):
    """Return the table's values by row title, from the result of `summarize_reruns`."""
    rows, pairs = {(row["graph"], row["rerun"]): row for row in summary["rows"]}, summary["pairs"]
    comparable = [pair for pair in pairs if pair["verdict"] != OTHER_CONDITIONS]

    def get_estimates(pair):
        return [rows[pair["graph"], number][RATIO] for number in pair["reruns"]]

    def compute_condition_mean(row):
        group = [r for r in rows.values() if all(r[f] == row[f] for f in ("graph", "condition"))]
        return statistics.geometric_mean(member[RATIO]["value"] for member in group)

    times = [datetime.fromisoformat(row["started_at"]) for row in rows.values()]
    # A row with too few draws under one condition has no interval, which can neither hit nor miss.
    bounded = [row for row in rows.values() if row[RATIO]["interval"]]
    half_width = statistics.median(
        [compute_half_width(row[RATIO]) for row in bounded] or [math.nan]
    )
    return {
        "Graphs": len({graph for graph, _ in rows}),
        "Reruns": len({number for _, number in rows}),
        "Minutes from the first rerun to the last": round(
            (max(times) - min(times)).total_seconds() / 60
        ),
        "Estimates with an interval": format_fraction(row in bounded for row in rows.values()),
        "Comparable pairs of reruns (same setup and condition)": format_fraction(
            pair in comparable for pair in pairs
        ),
        "Comparable pairs whose intervals overlap": format_fraction(
            pair["verdict"] == AGREE for pair in comparable
        ),
        "Comparable pairs whose difference is within its 95% interval": format_fraction(
            is_within_error(*get_estimates(pair)) for pair in comparable
        ),
        "Intervals that contain the mean of all reruns under their condition": format_fraction(
            contains_value(row[RATIO], compute_condition_mean(row)) for row in bounded
        ),
        "Median half-width of an interval": f"{math.expm1(half_width):.1%}",
        "Comparable pairs with intervals on opposite sides of 1": sum(
            has_opposite_signs(get_estimates(pair)) for pair in comparable
        ),
        "Other pairs with intervals on opposite sides of 1": sum(
            has_opposite_signs(get_estimates(pair)) for pair in pairs if pair not in comparable
        ),
        "Intervals of the A/A control that contain 1": format_fraction(
            contains_value(row[CONTROL], 1) for row in bounded
        ),
    }


def build_table(results):
    columns = [compute_statistics(summary) for summary in results["engines"].values()]
    rows = [[title, *(str(column[title]) for column in columns)] for title in columns[0]]
    names = {"reorderlab": "Our code", "graphbrew": "GraphBrew's binaries"}
    graphs = dict.fromkeys(row["graph"] for row in results["engines"]["reorderlab"]["rows"])
    caption = (
        "The candidate's speedup over the study's baseline at reuse 1, for each graph and rerun."
        f" Graphs: {', '.join(graphs)}. Settings: {', '.join(results['config']) or 'the defaults'}."
        f" {results['setting']['cpu']}."
    )
    return Table("Reruns", caption, ["", *map(names.get, results["engines"])], rows)


def parse_absolute_path(text):
    return Path(text).absolute()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mirror", type=parse_absolute_path)
    parser.add_argument("--graphbrew", type=parse_absolute_path)
    parser.add_argument("--graphs", default=GRAPHS)
    parser.add_argument("--config", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--reruns", type=int, default=8)
    parser.add_argument("--scratch", type=parse_absolute_path, default="results/reruns")
    parser.add_argument("--output", type=Path, default="evidence/benchmarks")
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    engines = ["reorderlab", "graphbrew"] if options.graphbrew else ["reorderlab"]
    reruns = [load_rerun(number, engines, options) for number in range(options.reruns)]
    summaries = {engine: summarize_reruns([rows[engine] for rows in reruns]) for engine in engines}
    results = {"setting": describe_environment(), "config": options.config, "engines": summaries}
    write_json(results, options.output / "reruns.json")
    markdown = render_markdown(build_table(results))
    (options.output / "reruns.md").write_text(markdown)
    print(markdown)


if __name__ == "__main__":
    main()
