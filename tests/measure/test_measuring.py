import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import networkx as nx
import numpy as np
import pytest
from small_graphs import from_networkx

from reorderlab import jit
from reorderlab.errors import InputError, MeasurementError, WrongAnswerError
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.kernels.registry import KERNELS
from reorderlab.machine import count_usable_cpus, select_cpus
from reorderlab.measure.draw import Benchmark, Draw, append_draw
from reorderlab.measure.engine import NativeEngine
from reorderlab.measure.graphbrew import PROGRAMS, GraphBrewBuild, GraphBrewEngine
from reorderlab.measure.memory import measure_peak_bytes
from reorderlab.measure.provenance import build_setup, create_record, describe_machine
from reorderlab.measure.run import sample_sources
from reorderlab.measure.settings import Settings, parse_engine_order
from reorderlab.measure.trials import estimate_median_errors, interleave_trials
from reorderlab.models.record import GraphIdentity, decode_record, encode_record
from reorderlab.selector.rule import STUDY_KERNELS

QUICK_SETTINGS = Settings(threads=min(2, count_usable_cpus()), trials=2, max_trials=2)


@pytest.fixture(scope="module")
def graph():
    return shuffle_graph(from_networkx(nx.gnm_random_graph(1200, 2000, 0)), 0)


def measure_record(graph, settings=QUICK_SETTINGS, engine=None, draws=1):
    """Return a record of `draws` draws. It and each draw have passed through their JSON text."""
    orders = {arm: parse_engine_order(settings.engine, spec) for arm, spec in settings.arms.items()}
    engine = engine or NativeEngine(graph, settings.kernels)
    benchmark = Benchmark(graph, engine, orders, settings)
    setup = build_setup(replace(settings, arms={arm: arm for arm in orders}), describe_machine())
    record = create_record(GraphIdentity("random", "shuffled", "own", "own"), setup)
    for index in range(draws):
        content = msgspec.json.encode(benchmark.take_draw(index))
        append_draw(record, msgspec.json.decode(content, type=Draw))
    return decode_record(encode_record(record), "record")


def test_record_keeps_every_mapping_and_trial(graph):
    record = measure_record(
        graph, replace(QUICK_SETTINGS, arms=QUICK_SETTINGS.arms | {"hubs": "dbg"}), draws=2
    )
    assert list(record.arms) == ["original", "rabbit", "candidate", "hubs"]
    assert len(record.observations) == len(record.feature_seconds) == 2
    assert (record.vertices, record.edges) == (1200, 2000)
    for name, arm in record.arms.items():
        assert len(arm.draws) == 2
        assert np.sum(arm.density) == 4000
        for draw in arm.draws:
            assert {k: len(t) for k, t in draw.trials.items()} == dict.fromkeys(STUDY_KERNELS, 2)
            assert all((s == 0) == (name == "original") for s in draw.seconds.values())
            assert draw.seconds == {stage: np.median(s) for stage, s in draw.repeats.items()}
    assert len(record.arms["hubs"].draws[0].repeats["mapping"]) == 3
    assert record.sensitivity.candidate_decisions == 1000


def test_draw_stores_substages_as_parts_of_mapping(graph):
    arms = {name: name for name in ("original", "rabbit_boost", "rabbit")}
    record = measure_record(graph, replace(QUICK_SETTINGS, arms=arms, kernels=("cc",)))
    baseline, rabbit = (record.arms[name].draws[0].repeats for name in ("rabbit_boost", "rabbit"))
    substages = baseline.keys() - rabbit.keys()
    assert {"degree_sort", "relabelled_copy", "own_timer"} <= substages
    assert (np.sum([baseline[name] for name in substages], axis=0) <= baseline["mapping"]).all()


def test_policy_arm_records_decisions_without_trials(graph):
    arms = {name: name for name in ("original", "rule")}
    record = measure_record(
        graph, replace(QUICK_SETTINGS, arms=arms, kernels=("pr",), policy_reuses=(1, 10))
    )
    assert list(record.arms) == ["original"]
    (decisions,) = record.decisions["rule"]
    orders = {reuse: order for reuse, (order, _) in decisions["pr"].items()}
    assert orders == {"1": "candidate", "10": "rabbit"}


def test_draw_pins_kernels_but_not_user_ordering(graph, monkeypatch):
    affinities, allowed, original_kernel = {}, os.sched_getaffinity(0), KERNELS["cc"]

    def run_kernel(*arguments):
        affinities["kernel"] = os.sched_getaffinity(0)
        return original_kernel.run(*arguments)

    def order_identity(matrix):
        affinities["ordering"] = os.sched_getaffinity(0)
        return np.arange(matrix.shape[0])

    monkeypatch.setitem(KERNELS, "cc", replace(original_kernel, run=run_kernel))
    record = measure_record(
        graph,
        replace(
            QUICK_SETTINGS,
            arms={"original": "original", "ordering": order_identity},
            kernels=("cc",),
        ),
    )
    cores = record.observations[0].cores
    assert affinities == {"kernel": {cores[0]}, "ordering": set(cores)}
    assert os.sched_getaffinity(0) == allowed


def test_draw_records_locality_and_peak_memory_of_each_ordering():
    path_graph = shuffle_graph(from_networkx(nx.path_graph(500)), 0)

    def order_with_buffers(matrix):
        # Small blocks come from malloc's heap, whose freed pages stay resident between calls.
        buffers = [np.ones(2**16, np.uint8) for _ in range(512)]
        return np.arange(matrix.shape[0]) * buffers[-1][0]

    arms = {"original": "original", "buffers": order_with_buffers, "rcm": "rcm"}
    record = measure_record(path_graph, replace(QUICK_SETTINGS, arms=arms, kernels=("cc",)))
    original, buffers, rcm = (arm.draws[0] for arm in record.arms.values())
    assert original.peak_bytes is None
    assert buffers.peak_bytes == pytest.approx(2**25, rel=0.2)
    assert rcm.peak_bytes < 2**23
    assert rcm.bandwidth == 1 < original.bandwidth == buffers.bandwidth
    assert rcm.bits_per_edge < 4 < original.bits_per_edge


def test_peak_memory_counts_touched_pages_and_restores_huge_pages():
    def read_thp_setting():
        return re.findall(r"THP_enabled:.*", Path("/proc/self/status").read_text())

    def touch_sparsely():
        # NumPy requests huge pages for this array, which would make all of it resident.
        np.empty(2**26, np.uint8)[:: 2**15] = 1

    expected_setting = read_thp_setting()
    expected_bytes = 2**11 * os.sysconf("SC_PAGE_SIZE")
    assert measure_peak_bytes(touch_sparsely) == pytest.approx(min(expected_bytes, 2**26), rel=0.2)
    assert read_thp_setting() == expected_setting


def test_draw_records_cost_source_and_peak_memory_of_command(graph):
    program = (
        "import sys; buffer = b'x' * 2**26; print('seconds: 0.75');"
        " print(*range(int(sys.argv[3])), sep='\\n', file=open(sys.argv[2], 'w'))"
    )
    command = {
        "command": [sys.executable, "-ISc", program, "{input}", "{output}", "{vertices}"],
        "format": "el",
    }
    reporting = command | {"seconds_pattern": r"seconds: (\S+)"}
    arms = {"original": "original", "wall": command, "reported": reporting}
    record = measure_record(graph, replace(QUICK_SETTINGS, arms=arms, kernels=("cc",)))
    assert [arm.cost_source for arm in record.arms.values()] == [None, "wall", "reported"]
    assert record.arms["reported"].draws[0].seconds["mapping"] >= 0.75
    assert 2**26 < record.arms["wall"].draws[0].peak_bytes < 1.5 * 2**26


def test_draw_rejects_more_threads_than_cpus(graph):
    with pytest.raises(InputError, match="lower `threads`"):
        measure_record(graph, replace(QUICK_SETTINGS, threads=count_usable_cpus() + 1))


def test_draw_fails_on_wrong_result_under_one_ordering(graph, monkeypatch):
    original_kernel = KERNELS["sssp"]

    def corrupt_if_reordered(renumbered, problem):
        return original_kernel.run(renumbered, problem) * (
            2 if (renumbered.get_original_ids() != graph.get_original_ids()).any() else 1
        )

    monkeypatch.setitem(KERNELS, "sssp", replace(original_kernel, run=corrupt_if_reordered))
    with pytest.raises(WrongAnswerError, match="sssp"):
        measure_record(graph)


def test_draw_rejects_generic_kernel(graph):
    engine = NativeEngine(graph, STUDY_KERNELS)
    jit.set_control("pause")
    try:
        with pytest.raises(MeasurementError, match="generic"):
            measure_record(graph, engine=engine)
    finally:
        jit.set_control("on")


def test_sources_have_edges_and_ignore_numbering(graph):
    sources = sample_sources(graph, 50)
    assert sources == sample_sources(shuffle_graph(graph, 9), 50)
    assert graph.degrees()[np.isin(graph.get_original_ids(), sources)].min() > 0
    assert sample_sources(from_networkx(nx.empty_graph(3)), 2) == [0, 0]


def create_fake_arms(get_seconds, calls):
    def create_arm(name):
        def run_trials(kernel, sources):
            calls.append(name)
            return [get_seconds(name, source) for source in sources]

        return run_trials

    return {name: create_arm(name) for name in "abc"}


def test_interleaving_rotates_arms_and_ignores_source_effect():
    calls = []
    timings = interleave_trials(
        create_fake_arms(lambda _, source: source / 100, calls), "bfs", [1, 9, 3], 1, 30
    )
    assert "".join(calls) == "abcbcacab"
    assert timings == ({name: [0.01, 0.09, 0.03] for name in "abc"}, [])


def test_interleaving_adds_rounds_for_short_kernel():
    timings = interleave_trials(create_fake_arms(lambda *_: 0.0015, []), "bfs", range(5), 1, 25)
    assert len(timings.seconds["a"]) == 15


def test_interleaving_flags_noisy_arms_at_max_trials():
    random = np.random.default_rng(0)
    arms = create_fake_arms(lambda *_: random.lognormal(-8, 1), [])
    timings = interleave_trials(arms, "bfs", range(5), None, 22)
    assert len(timings.seconds["b"]) == 20
    assert timings.noisy_arms == ["a", "b", "c"]


def test_interleaving_flags_long_kernel_after_one_round():
    random = np.random.default_rng(0)
    timings = interleave_trials(
        create_fake_arms(lambda *_: random.lognormal(0, 1), []), "pr", range(5), 1, 25
    )
    assert len(timings.seconds["a"]) == 5
    assert timings.noisy_arms


def test_median_error_estimate_matches_simulation():
    tables = np.random.default_rng(0).lognormal(0, 0.1, (300, 4, 25))
    expected = np.log(np.median(tables, axis=2)).std()
    assert np.mean([estimate_median_errors(table) for table in tables]) == pytest.approx(
        expected, rel=0.15
    )


MOCK_PROGRAM = f"""#!{sys.executable} -IS
import os, sys
options = dict(zip(sys.argv, sys.argv[1:]))
if "-q" in options:
    open(options["-q"], "w").write("".join(f"{{v}}\\n" for v in range(1200)))
cores = sorted(os.sched_getaffinity(0))
print(options["-o"], os.environ["OMP_PLACES"], cores, file=open("calls", "a"))
if options["-o"] == "8:boost":
    print("Sort Map Time: 0.125\\nRelabel Map Time: 0.75")
    print("RabbitOrder Map Time:1.5\\nRelabel Map Time: 1")
print("Reorder Core Time:   3\\nReorder Validation Time:0.5\\nAdaptive Feature Time:1e-05")
print("Reorder Apply Time:", 2 if "-W" in options else 1)
print("Trial Time:          0.25\\n" * int(options.get("-n", 0)))
print("Verification:  ", os.environ["VERDICT"])
"""


@pytest.fixture
def measure_graphbrew(graph, tmp_path, monkeypatch):
    """A function that measures the arms in its keywords on a mock of GraphBrew's programs."""
    for name in PROGRAMS:
        (tmp_path / name).write_text(MOCK_PROGRAM)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("VERDICT", "PASS")
    engine = GraphBrewEngine(
        graph, GraphBrewBuild(tmp_path, tmp_path, select_cpus(QUICK_SETTINGS.threads))
    )
    settings = replace(QUICK_SETTINGS, engine="graphbrew", kernels=("bc",))
    return lambda **arms: measure_record(graph, replace(settings, arms=arms), engine)


def test_graphbrew_output_is_parsed_into_record(measure_graphbrew, tmp_path):
    record = measure_graphbrew(
        original="original", candidate="candidate", rabbit_boost="rabbit_boost", other="10"
    )
    draw = record.arms["candidate"].draws[0]
    seconds = {"mapping": 3, "validation": 0.5, "relocation": 1, "weighted_relocation": 2}
    assert draw.seconds == seconds
    assert draw.trials["bc"] == [0.25, 0.25]
    timers = {"own_timer": 1.5, "degree_sort": 0.125, "relabelled_copy": 0.75}
    assert record.arms["rabbit_boost"].draws[0].seconds == seconds | timers
    assert record.feature_seconds == [1e-5]
    cores = record.observations[0].cores
    omp_places = ",".join(f"{{{core}}}" for core in cores)
    assert f"10 {omp_places} {sorted(cores)}" in (tmp_path / "calls").read_text().splitlines()


def test_graphbrew_engine_raises_on_failed_verification_or_missing_program(
    measure_graphbrew, tmp_path, monkeypatch
):
    monkeypatch.setenv("VERDICT", "FAIL")
    with pytest.raises(WrongAnswerError, match="verification"):
        measure_graphbrew(original="original")
    (tmp_path / "bc").unlink()
    with pytest.raises(InputError, match="'bc'"):
        measure_graphbrew(original="original")
