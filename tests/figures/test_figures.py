import re
from functools import cache

import matplotlib
import numpy as np
import pytest
from evidence.synthetic import (
    FIVE_GRAPHS,
    list_study_identities,
    make_evidence,
    make_record,
    make_study_evidence,
    make_study_records,
    make_twelve_arm_evidence,
)
from matplotlib.image import imread

from reorderlab.errors import InputError
from reorderlab.evidence.build import build_evidence
from reorderlab.figures import style
from reorderlab.figures.adjacency import plot_before_and_after
from reorderlab.figures.comparison import plot_time_against_reuse
from reorderlab.figures.decision_map import REGIONS
from reorderlab.figures.plots import list_plots, write_figures
from reorderlab.figures.report import write_report
from reorderlab.selector.rule import apply_frozen_rule

MARKUP_NAME = r"<script>$\frac$</script>"


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_output_bytes_ignore_clock_and_user_style(tmp_path, monkeypatch):
    evidence = make_study_evidence(FIVE_GRAPHS[2:4])
    for run, settings in enumerate(({}, {"font.size": 20, "savefig.bbox": "tight"})):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(run * 10**9))
        with matplotlib.rc_context(settings):
            write_figures(evidence, tmp_path / str(run))
            write_report(evidence, tmp_path / str(run) / "report.html")
    assert read_files(tmp_path / "0") == read_files(tmp_path / "1")
    assert len(read_files(tmp_path / "0")) == 2 * len(list_plots(evidence)) + 1


def make_mixed_own_evidence():
    regular = make_record(MARKUP_NAME, "own", "own", degree_cv=0.0, draws=1, extra_arms=["a", "b"])
    return make_evidence(make_record("n" * 80, "own", "own", speedup=30.0), regular)


XEON = "Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz (family 6, model 85)"


@cache
def make_sweep_evidence():
    """Return a second machine, and a sweep whose times halve with four times the threads."""
    names = ["cit-HepPh", "cnr-2000"]
    records = {}
    for threads, scale in (1, 0.7), (4, 0.8), (16, 0.9):
        condition = "single" if threads == 1 else "far"
        options = {"threads": threads, "scale": scale, "conditions": condition, "noise": 0.0}
        records[threads] = make_study_records(names, **options)
        for record in records[threads]:
            for draw in (draw for arm in record.arms.values() for draw in arm.draws):
                draw.seconds = {stage: s / threads**0.5 for stage, s in draw.seconds.items()}
                draw.trials = {k: [s / threads**0.5 for s in t] for k, t in draw.trials.items()}
    server = make_study_records(names, cpu=XEON, threads=16, noise=0.05)
    others = [*records[1], *records[4], *server]
    return build_evidence("study", list_study_identities(), records[16], others)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "create_evidence",
    [
        lambda: make_study_evidence(()),
        make_study_evidence,
        make_mixed_own_evidence,
        make_twelve_arm_evidence,
        make_sweep_evidence,
    ],
    ids=["0", "30", "own", "twelve", "sweep"],
)
def test_every_figure_fits_its_page(create_evidence):
    evidence = create_evidence()
    with style.apply_style():
        figures = {name: plot.create_figure() for name, plot in list_plots(evidence).items()}
        if (row := evidence.rows[0]).costs:
            figures["one row"] = plot_time_against_reuse(row)
        for name, figure in figures.items():
            figure.draw_without_rendering()
            bbox, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
            assert width in (style.COLUMN_WIDTH, style.PAGE_WIDTH)
            assert min(bbox.x0, bbox.y0, width - bbox.x1, height - bbox.y1) > -0.02, name
            assert height < 9.5, name


def test_decision_map_regions_match_frozen_rule():
    random = np.random.default_rng(0)
    for wsr, cv, degree in np.exp(random.uniform([-1, 0.5, 3], [2, 2.5, 5], (5000, 3))):
        inside = any(
            left < wsr <= right and low < cv <= high and degree <= max_degree
            for (left, right), (low, high), max_degree in REGIONS
        )
        decision = apply_frozen_rule(
            kernel="pr",
            reuse=1,
            vertices=1000,
            avg_degree=degree,
            degree_cv=cv,
            property_wsr_llc=wsr,
        )
        assert inside == (decision.order == "candidate")


def test_report_is_self_contained_ordered_and_escaped(tmp_path):
    (binaries,) = make_study_records(["cnr-2000"], engine="graphbrew", conditions="disturbed")
    others = [make_evidence(binaries), make_evidence(make_record(MARKUP_NAME, "standin"))]
    write_report(make_study_evidence(FIVE_GRAPHS), tmp_path / "report.html", others)
    page = (tmp_path / "report.html").read_text()
    headings = re.findall(r"<h2[^>]*>(.*?)</h2>", page)
    opening = ["Do not rely on", "In direction, yes", "<figure", "do instead?", "Limits of this"]
    assert sorted(opening, key=page.index) == opening
    assert sum(heading.endswith(("with our code", "binaries")) for heading in headings) == 2
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(data:|.)', page)) == {"data:", "#"}


def test_report_without_study_design_omits_study(tmp_path):
    write_report(make_twelve_arm_evidence(), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<h1>Which order is best" in page
    assert "GraphBrew" not in page


def test_break_even_marker_lies_where_speedup_is_one():
    record = make_record(arms={"mine": (1, 1), "useless": (1, 3)}, kernels=["pr"])
    figure = plot_time_against_reuse(make_evidence(record).rows[0])
    (marker,) = [line for line in figure.axes[0].lines if line.get_marker() == "o"]
    assert marker.get_xydata()[0] == pytest.approx([np.log10(0.15 / 0.04), 0])
    labels = [text.get_text() for text in figure.legends[0].texts]
    assert labels == ["mine: pays after 4 runs", "no reordering", "useless: never pays"]


def test_choices_figure_changes_winner_at_break_even():
    evidence = make_evidence(make_record(arms={"mine": (1, 1)}, kernels=["pr"]))
    (axes,) = create_named_figure(evidence, "choices").axes
    original, mine = (bars.get_paths()[0].get_extents().intervalx for bars in axes.collections)
    boundary = np.log10(0.15 / 0.04)
    assert [*original, *mine] == pytest.approx([0, boundary, boundary, 3], abs=0.05)


def test_before_matrix_is_plotted_left_of_after(tmp_path):
    figure = plot_before_and_after(np.full((48, 48), 9), np.zeros((48, 48), int))
    style.save_figure(figure, tmp_path / "plot.png")
    left, right = np.array_split(imread(tmp_path / "plot.png")[..., 0], 2, axis=1)
    assert left.mean() < 0.5 < right.mean()
    with pytest.raises(InputError, match=r"plot.txt: .* \.pdf, \.png, \.svg"):
        style.save_figure(figure, tmp_path / "plot.txt")


def create_named_figure(evidence, name):
    with style.apply_style():
        return list_plots(evidence)[name].create_figure()


def test_machines_figure_has_each_setup_under_its_cpu():
    evidence = make_sweep_evidence()
    (axes,) = create_named_figure(evidence, "machines").axes
    labels = [label.get_text().partition(",")[0] for label in axes.get_yticklabels()]
    assert labels == ["", "16 threads", "", "1 thread", "4 threads", "16 threads"]
    assert [text.get_text() for text in axes.texts[:2]] == [XEON, "Synthetic CPU"]
    values = {y: x for line in axes.lines if line.get_marker() == "o" for x, y in line.get_xydata()}
    (published,) = {line.get_xdata()[0] for line in axes.lines if line.get_marker() == "x"}
    assert [values[y] / published for y in (3, 4, 5)] == pytest.approx([0.7, 0.8, 0.9])


def test_scaling_figure_plots_speedup_over_fewest_threads():
    mapping_axes, kernel_axes, result_axes = create_named_figure(
        make_sweep_evidence(), "scaling"
    ).axes
    for axes in mapping_axes, kernel_axes:
        (rabbit,) = [line for line in axes.lines if line.get_color() == style.ORANGE]
        assert rabbit.get_xydata() == pytest.approx(np.array([[1, 1], [4, 2], [16, 4]]))
    result = np.array(result_axes.lines[0].get_ydata())
    assert result / result[0] == pytest.approx([1, 8 / 7, 9 / 7])


def test_report_compares_setups_only_if_there_are_several(tmp_path):
    assert {"machines", "scaling"}.isdisjoint(list_plots(make_study_evidence(FIVE_GRAPHS[:1])))
    write_report(make_sweep_evidence(), tmp_path / "report.html")
    section = (tmp_path / "report.html").read_text().split('<h2 id="machines">')[1].split("<h2")[0]
    assert section.count("<figure") == 2


def make_uneven_evidence(baseline="original"):
    """Return two graphs on which the mean of the kernels' times and of their ratios differ."""
    options = {"arms": {"dbg": (0.05, 1.2), "mine": (1, 0.8), "stored": (1, 1)}, "noise": 0.05}
    records = [make_record(g, "own", "own", without_cost=["stored"], **options) for g in "gh"]
    identities = [record.identity for record in records]
    return build_evidence("own", identities, records, reuses=(1, 10), baseline=baseline)


def test_reuse_curve_passes_through_table_values():
    evidence = make_uneven_evidence()
    row, axes = evidence.rows[0], create_named_figure(evidence, "reuse").axes[0]
    for arm in "dbg", "mine":
        color = style.assign_arm_styles(row.costs)[arm].color
        curve, marker = [line for line in axes.lines if line.get_color() == color]
        for reuse in evidence.reuses:
            plotted = 2 ** np.interp(np.log10(reuse), *curve.get_data())
            assert plotted == pytest.approx(row.estimates[f"{arm}/original:reuse{reuse}"].value)
        assert np.interp(marker.get_xdata()[0], *curve.get_data()) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("baseline", ["original", "dbg"])
def test_figures_by_kernel_and_order_match_aggregate_over_baseline(baseline):
    evidence = make_uneven_evidence(baseline)
    expected = evidence.aggregates["own"]["all"].these_graphs
    figure = create_named_figure(evidence, "by_kernel")
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    end_to_end, kernels_only = (2 ** axes.collections[0].get_array() for axes in figure.axes[:2])
    mine, stored = labels.index("mine"), labels.index("stored")
    assert end_to_end[mine, -1] == pytest.approx(expected[f"mine/{baseline}:reuse1"].value)
    assert kernels_only[stored, -1] == pytest.approx(expected[f"stored/{baseline}:kernels"].value)
    assert end_to_end.mask[stored].all()
    # The mapping dwarfs the short BFS, and so costs it more than PageRank.
    assert end_to_end[mine, 2] < end_to_end[mine, 0] < kernels_only[mine, 0]

    orders = create_named_figure(evidence, "orders")
    plotted = [line.get_xdata()[0] for line in orders.axes[0].lines if line.get_marker() == "o"]
    assert expected[f"mine/{baseline}:reuse1"].value in plotted
    name = "not reordering" if baseline == "original" else baseline
    assert all(f"Speedup over {name}" in each.get_supxlabel() for each in (figure, orders))
