import networkx as nx
import pytest
from small_graphs import from_networkx

from reorderlab.adviser import advice as adviser
from reorderlab.adviser import calibration
from reorderlab.adviser.choice import choose_order
from reorderlab.adviser.cost_model import (
    CHOICES,
    MAX_SHORTCUT_ARCS,
    TABLE_BITS,
    Cost,
    compute_break_even,
    get_min_reuse,
    load_frozen_model,
    select_cheapest_order,
)
from reorderlab.adviser.graph_statistics import sample_graph_statistics
from reorderlab.graph.generators import generate
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.models.config import read_yaml
from reorderlab.resources import get_project_path


@pytest.fixture
def fixed_calibration(monkeypatch):
    """Use the training machine's calibration, so that no test depends on this one's speed."""
    measured = load_frozen_model()["reference"]["calibration"]
    monkeypatch.setattr(adviser, "get_calibration", lambda threads: measured)


@pytest.fixture(scope="module")
def mesh():
    return generate("geometric", 200_000, 10)


def test_statistics_detect_shuffle_and_hubs(mesh):
    original, shuffled = (
        sample_graph_statistics(mesh),
        sample_graph_statistics(shuffle_graph(mesh, 0)),
    )
    assert original.scatter < 0.2 < 0.95 < shuffled.scatter
    assert max(original.skew, shuffled.skew) < 0.15
    assert sample_graph_statistics(from_networkx(nx.star_graph(5000))).skew > 0.9


def test_advice_reorders_only_shuffled_mesh(mesh, fixed_calibration):
    advice = adviser.compute_advice(mesh, "bc", 10)
    assert advice.order == "original"
    assert "already well ordered" in advice.reason
    assert adviser.compute_advice(shuffle_graph(mesh, 0), "bc", 10).order != "original"


def test_advice_is_independent_of_shuffle_seed(fixed_calibration):
    web = generate("web", 100_000, 20, exponent=1.9)
    shuffled = [shuffle_graph(web, seed) for seed in range(10)]
    for kernel, reuse in [("pr", 10), ("bfs", 1), ("cc", 2), ("sssp", 100)]:
        assert len({adviser.compute_advice(graph, kernel, reuse).order for graph in shuffled}) == 1


@pytest.mark.parametrize("kernel", ["pr", "bfs", "tc"])
@pytest.mark.parametrize("reuse", [1, 1000])
def test_auto_matches_advice_on_degenerate_graphs(shape, fixed_calibration, kernel, reuse):
    advice = adviser.compute_advice(shape, kernel, reuse)
    assert list(advice.predicted_seconds) == list(CHOICES)
    assert choose_order(shape, "auto", kernel, reuse).order.name == advice.order
    assert advice.predicted_seconds[advice.order] <= advice.predicted_seconds["original"]


def test_cheapest_order_requires_margin_over_original():
    costs = {"original": Cost(0, 10), "sweep": Cost(20, 6)}
    assert compute_break_even(*costs.values()) == 5
    assert compute_break_even(Cost(0, 6), Cost(20, 10)) is None
    assert [select_cheapest_order(costs, reuse) for reuse in (4, 5.1, 6)] == [
        "original",
        "original",
        "sweep",
    ]


def test_min_reuse_applies_only_to_small_graphs():
    model = {"min_break_even": {"bfs": 3}}
    assert get_min_reuse(model, "bfs", MAX_SHORTCUT_ARCS - 1) == 3
    assert get_min_reuse(model, "bfs", MAX_SHORTCUT_ARCS) == get_min_reuse(model, "tc", 1) == 0


def test_calibration_is_read_from_cache_file(monkeypatch, tmp_path):
    monkeypatch.setattr(calibration, "get_cache_directory", lambda: tmp_path)
    first = calibration.get_calibration.__wrapped__(1)
    assert len(first) == len(TABLE_BITS)
    assert calibration.get_calibration.__wrapped__(1) == first
    refreshed = calibration.refresh_calibration(1)
    assert calibration.get_calibration.__wrapped__(1) == refreshed != first


def test_training_and_test_graphs_are_disjoint():
    graphs = read_yaml(get_project_path("config/advice.yaml"))
    assert not graphs["advice"].keys() & graphs["training"].keys()


def test_time_scale_is_read_time_over_reference(monkeypatch):
    read_seconds = (1e-9, 3 * calibration.REFERENCE_READ_SECONDS)
    monkeypatch.setattr(calibration, "get_calibration", lambda threads: read_seconds)
    monkeypatch.setattr(calibration.kernel_cache, "control", "on")
    assert calibration.estimate_time_scale() == pytest.approx(3)
    monkeypatch.setattr(calibration.kernel_cache, "control", "off")
    assert calibration.estimate_time_scale() == 1
