import csv
from math import inf, nextafter

import networkx as nx
import numpy as np
import pytest
from small_graphs import from_networkx

from reorderlab.adviser.choice import choose_order
from reorderlab.errors import InputError
from reorderlab.machine import parse_size
from reorderlab.resources import get_project_path
from reorderlab.selector.features import get_sample_size, sample_features
from reorderlab.selector.rule import apply_frozen_rule, compute_property_bytes

CANDIDATE_INPUTS = dict(  # noqa: C408
    kernel="pr", reuse=1, vertices=5000, avg_degree=10, degree_cv=1, property_wsr_llc=1
)


def get_decision(**changes):
    return apply_frozen_rule(**CANDIDATE_INPUTS | changes).order


def test_rule_matches_all_published_decisions():
    with get_project_path("config/published.csv").open() as file:
        rows = list(csv.DictReader(file))
    features = "avg_degree", "degree_cv", "property_wsr_llc"
    decisions = [get_decision(**{name: float(row[name]) for name in features}) for row in rows]
    assert len(rows) == 30
    assert decisions == [row["decision"] for row in rows]


@pytest.mark.parametrize(
    ("name", "threshold", "others", "expected"),
    [
        ("reuse", 2, {}, "candidate"),
        ("property_wsr_llc", 3.2, {}, "candidate"),
        ("property_wsr_llc", 3.2, {"degree_cv": 9}, "candidate"),
        ("degree_cv", 2.68, {}, "candidate"),
        ("degree_cv", 8, {}, "rabbit"),
        ("avg_degree", 60, {}, "candidate"),
        ("property_wsr_llc", 0.82, {"avg_degree": 61}, "candidate"),
        ("vertices", nextafter(1000, 0), {}, "rabbit"),
    ],
)
def test_decision_changes_just_above_each_threshold(name, threshold, others, expected):
    assert get_decision(**others, **{name: threshold}) == expected
    assert get_decision(**others, **{name: nextafter(threshold, inf)}) != expected


def test_rule_selects_rabbit_for_unsupported_kernel():
    order, reason = apply_frozen_rule(**CANDIDATE_INPUTS | {"kernel": "tc"})
    assert order == "rabbit"
    assert "unsupported kernel" in reason


def test_property_bytes_match_study_formulas():
    sizes = [
        compute_property_bytes(k, 9, 20)
        for k in ("pr", "pr_spmv", "bfs", "cc", "cc_sv", "sssp", "bc")
    ]
    assert sizes == [72, 72, 76, 38, 38, 116, 183]


def test_sample_size_is_clamped_square_root():
    assert [get_sample_size(n) for n in (0, 900, 10**6, 4 * 10**6, 10**9)] == [
        0,
        900,
        1024,
        2000,
        8192,
    ]


def test_features_are_finite(shape):
    assert np.isfinite(list(vars(sample_features(shape)).values())).all()


def test_small_graph_features_use_all_vertices():
    graph = from_networkx(nx.karate_club_graph())
    degrees, features = graph.degrees(), sample_features(graph)
    assert features.degree_cv == pytest.approx(degrees.std(ddof=1) / degrees.mean())
    assert features.hub_concentration == pytest.approx((17 + 16 + 12) / 156)


def test_graphbrew_rule_string_sets_reuse():
    graph, rule = (
        from_networkx(nx.cycle_graph(2000)),
        "14:_:_:_:allkernel-lowreuse-rule:best-endtoend",
    )
    assert choose_order(graph, f"{rule}:2", llc_bytes=2**20).order.name == "candidate"
    assert choose_order(graph, f"{rule}:3", llc_bytes=2**20).order.name == "rabbit"
    assert choose_order(graph, "rule", llc_bytes=1000).order.name == "rabbit"
    with pytest.raises(InputError, match="'perceptron'"):
        choose_order(graph, "14:_:_:_:perceptron")


def test_parse_size_accepts_units_and_rejects_invalid_text():
    assert [parse_size(s) for s in ("22MiB", "32768K\n", "1.5 GB", 64)] == [
        22 << 20,
        32 << 20,
        15e8,
        64,
    ]
    for text in ("0", "-1M", "big"):
        with pytest.raises(InputError):
            parse_size(text)
