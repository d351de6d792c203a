import csv
import io
import math
import re
import shutil
import subprocess

import pytest
from evidence.synthetic import (
    FIVE_GRAPHS,
    make_evidence,
    make_record,
    make_study_evidence,
    make_study_records,
    make_twelve_arm_evidence,
)
from markdown_it import MarkdownIt

from reorderlab.evidence import render
from reorderlab.evidence.answer import compose_answer
from reorderlab.evidence.build import build_evidence
from reorderlab.evidence.formatting import fold_constant_columns
from reorderlab.evidence.speedups import compute_speedup, format_speedup_name
from reorderlab.evidence.tables import ONE_COLUMN_TABLES, build_tables, format_summary, write_tables
from reorderlab.evidence.verify import verify_evidence
from reorderlab.models.placement import Placement

SPECIAL_CHARACTERS = r"[a]*b* | _c_ <i>&amp; $x^2$ 5% #1 \input{d} ~`e`"


def test_tables_without_rows_are_left_out_and_their_files_removed(tmp_path):
    write_tables(make_study_evidence(["cnr-2000"]), tmp_path)
    assert (tmp_path / "measured.csv").exists()
    assert not (tmp_path / "policies.csv").exists()
    evidence = make_study_evidence(())
    write_tables(evidence, tmp_path)
    tables = build_tables(evidence)
    assert tables.keys() == {
        "verdicts",
        "findings",
        "claims",
        "audit",
        "graphs",
        "cache",
        "missing",
    }
    expected = {f"{name}.{suffix}" for name in tables for suffix in ("md", "csv", "tex")}
    expected |= {"all.tex", "answer.md", "caveats.md"}
    assert {path.name for path in tmp_path.iterdir()} == expected
    assert format_summary(evidence) == "Campaign study: 0 of 30 graphs measured."


def test_csv_keeps_every_digit_and_leaves_gaps_empty():
    evidence = make_study_evidence(FIVE_GRAPHS)
    text = render.render_csv(build_tables(evidence)["graphs"])
    rows = {row["Graph"]: row for row in csv.DictReader(io.StringIO(text))}
    cnr, native = rows["cnr-2000"], evidence.rows[19]
    assert len(rows) == 30
    assert float(cnr["Reuse 1"]) == native.boost_over_candidate_reuse1
    assert float(cnr["Reuse 1 interval low"]) < float(cnr["Reuse 1"])
    assert rows["in-2004"]["Reuse 1"] == ""
    assert rows["in-2004"]["Published reuse 1"].startswith("1.816")
    assert (cnr["Start"], cnr["Condition"]) == ("shuffled", "far")


def test_markdown_escapes_names():
    text = render.render_markdown(
        render.Table("", "", ["Graph", "Value"], [[SPECIAL_CHARACTERS, 1.0]])
    )
    cells = [t for t in MarkdownIt().enable("table").parse(text) if t.type == "inline"]
    assert [(part.type, part.content) for part in cells[2].children] == [
        ("text", SPECIAL_CHARACTERS)
    ]


def to_row_dicts(table):
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


@pytest.mark.parametrize("start", ["given", "shuffled"])
def test_every_table_of_measurements_names_its_start_and_condition(start):
    record = make_record("g", "own", "own", start=start, policies={"auto": "original"})
    untimed = {"features", "sensitivity", "cache", "provenance"}
    for name, table in build_tables(make_evidence(record)).items():
        if name != "setup":
            assert f"Start: {start}." in fold_constant_columns(table).caption, name
            assert name in untimed or "Condition: far (" in fold_constant_columns(table).caption, (
                name
            )


def test_faster_candidate_is_above_one_in_every_table():
    tables = build_tables(make_study_evidence(["cnr-2000"], noise=0))
    (parts,), (graph,) = to_row_dicts(tables["parts"]), to_row_dicts(tables["measured"])
    native = to_row_dicts(tables["gap"])[1]
    speedups = [parts["Mapping"], parts["Kernels"], graph["Reuse 1"], native["Reordering only"]]
    assert speedups == pytest.approx([1.447] * 4, abs=1e-3)
    assert parts["Published mapping"] == pytest.approx(1 / 0.656, abs=2e-3)


def test_setups_table_lists_other_conditions_and_setups():
    gains = {"far": 1.5, "near": 0.7}
    record = make_record(conditions=["far"] * 4 + ["near"] * 3, speedup=gains)
    one_thread = make_record(threads=1, conditions="single", speedup=2.0)
    tables = build_tables(make_evidence(record, other_records=[one_thread]))
    speedups = {
        (r["Setup"], r["Condition"]): r["Over the baseline"] for r in to_row_dicts(tables["setups"])
    }
    expected = {("2 threads", "far"): 1.5, ("2 threads", "near"): 0.7, ("1 thread", "single"): 2}
    assert speedups == pytest.approx(expected)
    assert {r["Condition"]: r["Draws"] for r in to_row_dicts(tables["draws"])} == {
        "far": 4,
        "near": 3,
    }


def test_unlike_placements_do_not_pool_and_are_named():
    records = [make_record(graph) for graph in "abc"]
    for record, caches in zip(records, (1, 1, 2), strict=True):
        record.provenance.placement = Placement(
            cores=2, threads_per_core=1, caches=caches, nodes=1, packages=1, core_types={}
        )
    assert make_evidence(*records).aggregates["demo"]["all"].graphs == ["a", "b"]
    evidence = make_evidence(*records[:2], other_records=[records[2], make_record(threads=1)])
    placements = {row["Placement"] for row in to_row_dicts(build_tables(evidence)["setups"])}
    assert placements == {str(r.provenance.placement) for r in records} | {"not recorded"}


def test_arm_of_unknown_cost_has_only_kernel_times():
    arms = {"stored": (0.001, 0.5), "timed": (1, 1)}
    record = make_record(arms=arms, without_cost=["stored"], kernels=["pr"])
    tables = build_tables(make_evidence(record, reuses=(1, 100)))
    stored, timed, _ = to_row_dicts(tables["arms"])
    assert (stored["Reuse 1"], stored["Reuse 100"]) == (None, None)
    assert (stored["Kernels only"], timed["Kernels only"]) == pytest.approx((4, 2))
    _, stored, timed = to_row_dicts(tables["costs"])
    assert (stored["Mapping (ms)"], stored["Break-even reuse"]) == (None, None)
    assert timed["Break-even reuse"] == 4  # 0.15 s to map, and 0.04 s saved a run
    assert "cache of 256 KiB" in tables["costs"].caption
    assert [line["Fastest"] for line in to_row_dicts(tables["best"])] == ["no reordering", "timed"]
    assert "verdicts" not in tables


def test_speedups_are_over_baseline_arm():
    arms = {"rabbit": (1, 1), "mine": (0.5, 0.5), "stored": (0.001, 0.25)}
    record = make_record("g", "own", "own", arms=arms, without_cost=["stored"], kernels=["pr"])
    evidence = build_evidence("own", [record.identity], [record], baseline="rabbit")
    verify_evidence(evidence)
    for name in ("orders", "arms"):
        table = build_tables(evidence)[name]
        assert table.caption.startswith("Speedup over rabbit,")
        rows = {row["Order"]: (row["Reuse 1"], row["Kernels only"]) for row in to_row_dicts(table)}
        assert "rabbit" not in rows
        assert rows["mine"] == pytest.approx((2, 2))
        assert rows["no reordering"] == pytest.approx(((0.15 + 0.04) / 0.08, 0.5))
        assert rows["stored"] == (None, pytest.approx(4))
    assert "Over rabbit, on the own graphs" in str(compose_answer(evidence))


def test_costs_table_shows_cost_source_memory_and_locality():
    record = make_record(
        arms={"timed": (1, 1), "untimed": (1, 1)}, conditions=["near"] + ["far"] * 3
    )
    assert "Timed by" not in build_tables(make_evidence(record))["costs"].columns
    record.arms["timed"].cost_source, record.arms["untimed"].cost_source = "reported", "wall"
    record.arms["timed"].draws[0].peak_bytes = 3 << 20
    for draw in record.arms["timed"].draws:
        draw.bandwidth, draw.bits_per_edge = 77, 6.5
    tables = build_tables(make_evidence(record))
    _, timed, untimed = to_row_dicts(tables["costs"])
    columns = "Timed by", "Peak memory (MiB)", "Bandwidth", "Bits per edge"
    assert [timed[column] for column in columns] == ["its own report", 3, 77, 6.5]
    assert [untimed[column] for column in columns] == ["wall time", None, None, None]
    assert "cost of timed is its own report and untimed is wall time" in tables["arms"].caption


def test_miss_rate_is_left_out_for_graph_that_fits_simulated_cache():
    records = make_record("small", vertices=2**15), make_record("large", vertices=2**15 + 1)
    table = build_tables(make_evidence(*records))["costs"]
    misses = {r["Graph"]: r["Misses (%)"] for r in to_row_dicts(table) if r["Order"] == "rabbit"}
    assert misses == {"small": None, "large": 1}
    assert "The vertex data of small fits that cache" in table.caption


def test_break_even_is_where_tabulated_speedup_reaches_one():
    record = make_record(speedup=1.2)
    for draw in record.arms["candidate"].draws:  # the mean kernel then differs from the mean ratio
        draw.trials["pr"] = [4 * seconds for seconds in draw.trials["pr"]]
    evidence = make_evidence(record)
    costs = evidence.rows[0].costs
    break_even = costs["candidate"].break_even_reuse["mix"]
    estimates = make_evidence(record, reuses=(1, break_even)).rows[0].estimates
    assert estimates[format_speedup_name("candidate", break_even)].value == pytest.approx(1)
    at_reuse1 = compute_speedup(costs["candidate"], costs["original"], 1)
    assert at_reuse1 == pytest.approx(estimates[format_speedup_name("candidate", 1)].value)
    runs = math.ceil(break_even)
    assert to_row_dicts(build_tables(evidence)["costs"])[2]["Break-even reuse"] == runs
    assert f"pays for itself after {runs} kernel runs" in compose_answer(evidence)[2].details[-1]


def test_policy_worst_case_names_worst_kernel():
    def choose_arm(kernel, reuse):
        return "rabbit" if kernel == "bfs" else "original"

    record = make_record(arms=["rabbit"], kernels=["pr", "bfs"], policies={"auto": choose_arm})
    line = to_row_dicts(build_tables(make_evidence(record))["policies"])[0]
    assert line["Where"] == "BFS on g at reuse 1"
    assert line["Worst case"] == pytest.approx(0.0008 / (0.03 + 0.0004 + 0.0001))


def test_policies_are_reported_by_size_class_even_without_intervals():
    options = {"arms": ["rabbit"], "kernels": ["pr"], "draws": 1, "trials": 1}
    small = make_record("small", policies={"auto": "original"}, **options)
    large = make_record("large", vertices=2_500_000, policies={"auto": "rabbit"}, **options)
    rows = to_row_dicts(build_tables(make_evidence(large, small))["policies"])
    speedups = {row["Size"]: row["Reuse 1"] for row in rows}
    assert speedups == pytest.approx({"small": 1, "large": 0.08 / (0.15 + 0.04)}, abs=0.01)
    assert [row["Reuse 1 interval"] for row in rows] == [None, None]


def test_summary_shows_intervals_and_unpooled_rows():
    records = make_study_records(FIVE_GRAPHS)
    records[2].provenance.code_hash = "e" * 64
    text = format_summary(make_evidence(*records))
    assert re.search(r"dblp-2010 +candidate +1\.\d+ \(1\.\d\d to 1\.\d\d\)", text)
    assert f"cnr-2000 is left out of the means: code_hash is {'e' * 12}, not {'a' * 12}." in text


@pytest.mark.parametrize(
    ("conditions", "opening"),
    [
        (["disturbed"] * 3, "WARNING: Do not rely on the figures of g:"),
        (["far"] * 3 + ["disturbed"], "WARNING: Disturbed draws: 1 of 4"),
        (["far"] * 3, "Campaign demo"),
    ],
)
def test_summary_starts_with_disturbance_warning(conditions, opening):
    assert format_summary(make_evidence(make_record(conditions=conditions))).startswith(opening)


def test_summary_states_assumed_cache_size():
    record = make_record()
    record.provenance.llc_bytes = record.settings.llc_bytes = None
    assert "assumes the study's 22 MiB" in format_summary(make_evidence(record))


def compile_latex(directory, name):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout
    return process.stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("campaign", ["study", "own", "twelve"])
def test_latex_tables_fit_page_and_headline_tables_fit_column(tmp_path, campaign):
    make = {
        "study": lambda: make_study_evidence(FIVE_GRAPHS),
        "own": lambda: make_evidence(
            make_record(SPECIAL_CHARACTERS, "own", "own", extra_arms=[SPECIAL_CHARACTERS])
        ),
        "twelve": make_twelve_arm_evidence,
    }
    write_tables(make[campaign](), tmp_path)
    log = compile_latex(tmp_path, "all.tex")
    if campaign == "study":
        inputs = "".join(rf"\input{{{name}}}" for name in ONE_COLUMN_TABLES)
        (tmp_path / "paper.tex").write_text(
            r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
            rf"\begin{{document}}Text.{inputs}\end{{document}}"
        )
        log += compile_latex(tmp_path, "paper.tex")
    assert not re.findall("Overfull.*|Float too large.*", log)
