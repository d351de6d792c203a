from pathlib import Path

import pytest
from evidence.synthetic import (
    FIVE_GRAPHS,
    LEGACY_ARMS,
    WRAPPER_FACTOR,
    make_evidence,
    make_record,
    make_study_evidence,
    make_study_records,
    make_twelve_arm_evidence,
)

from reorderlab.evidence.answer import compose_answer
from reorderlab.evidence.attribution import BINARIES, BOUND, NATIVE, PUBLISHED, attribute_gap
from reorderlab.evidence.caveats import list_caveats
from reorderlab.evidence.design import BASELINE_NAME, PLAIN_NAME
from reorderlab.evidence.store import read_evidence
from reorderlab.evidence.tables import build_tables

CNR = 1.447  # the published speedup on cnr-2000


NEAR_NS, FAR_NS = [30] * 9, [120] * 9


@pytest.mark.parametrize(
    ("options", "opening"),
    [
        ({}, "In direction, yes. In size, yes. The figures are means over 1 of 7 selected"),
        ({"scale": 0.8}, "In direction, yes. In size, no."),
        ({"scale": 0.5}, "In direction, no. In size, no."),
        ({"scale": 0.6, "conditions": "disturbed"}, "This run was disturbed"),
        ({"draws": 1}, "In direction, undecided. In size, undecided."),
    ],
)
def test_answer_judges_direction_and_size_separately(options, opening):
    verdict, _, _ = compose_answer(make_study_evidence(["cnr-2000"], **options))
    assert verdict.summary.startswith(opening)
    assert f"reports that the candidate is {CNR:.2f} times as fast" in verdict.details[0]


def test_answer_names_each_engine_if_their_verdicts_differ():
    native = make_study_evidence(["cnr-2000"], scale=0.5)
    verdict, _, _ = compose_answer(native, [make_study_evidence(["cnr-2000"], engine="graphbrew")])
    assert verdict.summary.startswith("In direction, yes with the authors' code and no with our")


@pytest.mark.parametrize(
    ("plain_times", "expected"),
    [((0.2, 1), "no gain is left"), ((0.9, 1), "alone, the candidate is faster")],
)
def test_reason_follows_ablation(plain_times, expected):
    arms = {"rabbit_boost": (1, 1), "candidate": (0.5, 1.1), "rabbit": plain_times}
    _, reason, _ = compose_answer(make_evidence(make_record(arms=arms, noise=0.01)))
    assert reason.summary.startswith("The candidate's gain is in the time to reorder.")
    assert expected in reason.summary


def test_mean_over_rabbit_alone_is_never_shown_as_over_baseline():
    evidence = make_study_evidence(["cnr-2000"], arms=LEGACY_ARMS, scale=0.5, noise=0)
    verdict, reason, _ = compose_answer(evidence)
    assert verdict.summary.startswith("Not tested")
    assert "0.72" not in str(verdict)
    assert "0.72 times as fast as Rabbit alone" in reason.details[0]
    tables = build_tables(evidence)
    assert tables["setups"].select_columns("Over the baseline").rows == [[None]]
    for name in ("verdicts", "findings", "speedups", "controls", "measured", "parts"):
        assert "over Rabbit alone" in tables[name].caption


def test_choice_ignores_campaign_whose_large_graphs_lack_intervals():
    arms = {"sweep": (0.01, 1.3), "rabbit": (1, 1)}
    record = make_record("l", "advice_generated", vertices=2_500_000, arms=arms, draws=2)
    advice = make_evidence(record, campaign="advice", reuses=(1, 100))
    choice = compose_answer(make_study_evidence(["cnr-2000"]), [advice])[2]
    assert "No large graph" in choice.details[1]


def test_choice_comes_from_campaign_with_large_graphs():
    def make_graph(name, vertices, sweep_times):
        arms = {"sweep": sweep_times, "rabbit": (1, 1)}
        return make_record(name, "advice_generated", vertices=vertices, arms=arms, noise=0.01)

    records = make_graph("s", 2_499_999, (0.5, 1.3)), make_graph("l", 2_500_000, (0.01, 1.3))
    advice = make_evidence(*records, campaign="advice", reuses=(1, 100))
    study = make_study_evidence(["cnr-2000"])
    assert "No large graph" in compose_answer(study)[2].details[1]
    choice = compose_answer(study, [advice])[2]
    assert (
        "no reordering or sweep, depending on the graphs, at reuse 1; rabbit at" in choice.summary
    )
    assert "; s): no reordering at reuse 1; rabbit at reuse 100" in choice.details[0]
    assert "; l): sweep at reuse 1, with 1." in choice.details[1]
    table = build_tables(study, [advice])["choices"].select_columns("Size", "Kernels", "Reuse 1")
    size, kernels, winner = table.rows[3]
    assert (size, kernels, winner.split()[0]) == ("large", "PageRank", "sweep")
    assert float(winner.split()[1]) == pytest.approx(0.08 / (0.0015 + 0.052), abs=0.03)


@pytest.mark.parametrize("names", [["cit-HepPh"], ["soc-Slashdot0811"]])
def test_answer_exists_without_selected_holdout(names):
    assert len(compose_answer(make_study_evidence(names))) == 3


def test_gap_covers_graphs_common_to_all_campaigns():
    one_thread = make_study_records(
        ["cnr-2000"], scale=0.8, noise=0, threads=1, conditions="single"
    )
    four_threads = make_study_records(["dblp-2010"], threads=4)
    native = make_study_evidence(
        FIVE_GRAPHS, scale=0.7, noise=0, other_records=one_thread + four_threads
    )
    binaries = make_study_evidence(["cnr-2000", "in-2004"], scale=0.9, noise=0, engine="graphbrew")
    gap = attribute_gap(native, [binaries])
    assert gap.graphs == ["cnr-2000"]
    speedups = [(step[:2], step.estimates["mapping_speedup"].value) for step in gap.steps]
    expected = {
        (BASELINE_NAME, PUBLISHED): 1 / 0.656,
        (BASELINE_NAME, BINARIES): 0.9 * CNR,
        (BASELINE_NAME, NATIVE): 0.7 * CNR,
        (PLAIN_NAME, BOUND): 0.9 * CNR * (0.06 + 0.028) / 0.15,
        (PLAIN_NAME, NATIVE): 0.7 * CNR / WRAPPER_FACTOR,
    }
    assert [step for step, _ in speedups] == list(expected)
    assert dict(speedups) == pytest.approx(expected, abs=2e-3)
    assert "a lower bound" in compose_answer(native, [binaries])[1].details[-1]


def list_engine_speedups(gap):
    by_source = [gap.find_estimates(BASELINE_NAME, source) for source in (NATIVE, BINARIES)]
    return [each["candidate_reuse1"].value for each in by_source if each]


def test_engines_are_compared_under_state_derived_from_both():
    conditions, latencies = ["near"] * 4 + ["far"] * 3, [NEAR_NS] * 4 + [FAR_NS] * 3
    speedups = {"near": 1.1, "far": 1.6}
    native = make_evidence(
        make_record(conditions=conditions, latencies=latencies, speedup=speedups)
    )
    binaries = make_evidence(make_record(engine="graphbrew", latencies=[FAR_NS] * 3, speedup=1.3))
    assert (native.condition, binaries.condition) == ("near", "steady")
    gap = attribute_gap(native, [binaries])
    assert (gap.condition, list_engine_speedups(gap)) == ("far", pytest.approx([1.6, 1.3]))


def test_engines_without_shared_condition_are_compared_at_one_thread_or_not_at_all():
    def make_run(engine, condition, speedup, **options):
        single = make_record(
            engine=engine, threads=1, conditions="single", speedup=speedup, **options
        )
        record = make_record(engine=engine, conditions=condition, **options)
        return make_evidence(record, other_records=[single])

    native = make_run("reorderlab", "far", 1.1)
    gap = attribute_gap(native, [make_run("graphbrew", "near", 1.2)])
    assert (gap.setup.threads, list_engine_speedups(gap)) == (1, pytest.approx([1.1, 1.2]))
    gap = attribute_gap(native, [make_run("graphbrew", "far", 1.2, cpu="Server")])
    assert (gap.setup.threads, list_engine_speedups(gap)) == (2, pytest.approx([1.5]))


def test_fresh_graphs_are_judged_as_sample_with_caveat():
    gains = {"wave": 0.6, "a": 0.8, "b": 1.5, "c": 2.0, "d": 2.5}
    records = [make_record(g, "fresh", "real", speedup=s, noise=0.01) for g, s in gains.items()]
    evidence = make_evidence(*records, campaign="fresh")
    assert evidence.claims[0].verdict == "inconclusive"
    assert compose_answer(evidence)[0].summary.startswith("Undecided.")
    assert "the largest has 500,000 edges. We used wave in tuning" in list_caveats(evidence)[1]


def test_answer_names_best_order_by_start_and_reuse():
    shuffled, as_given, unknown = (a.summary for a in compose_answer(make_twelve_arm_evidence()))
    assert shuffled.startswith("On g, from the shuffled order, the fastest is")
    assert "; ordering_10 at reuse 100 (" in shuffled
    assert as_given.startswith("On g, from the given order")
    assert "ordering_11" not in shuffled + as_given
    assert unknown == "The cost of ordering_11 is unknown, so only kernel times are shown."


def test_disturbed_run_names_no_best_order():
    evidence = make_evidence(make_record("g", "own", "own", conditions="disturbed"))
    assert compose_answer(evidence) == [("", "This run was disturbed, and decides nothing.", ())]


def test_answer_names_the_authors_result_on_another_machine():
    snapshots = Path(__file__).parents[2] / "evidence"
    study, graphbrew = (
        read_evidence(snapshots / name / "evidence.json") for name in ("", "graphbrew")
    )
    (sentence,) = [
        detail
        for detail in compose_answer(study, [graphbrew])[0].details
        if "family 26, model 2" in detail
    ]
    assert "the authors' code gives 1.32 (1.25 to 1.39): the direction holds" in sentence
