import json
import math
import sys

import pytest
from originals import build_tables, list_default_contests, main

from reorderlab.measure.graphbrew import PROGRAMS

# A mock of every GraphBrew program: each time is one second, and each mapping the identity.
MOCK_PROGRAM = """#!/bin/sh
for last; do :; done
case $0 in *converter) seq 0 49 > "$last";; esac
for label in 'Reorder Core' 'Reorder Validation' 'Reorder Apply' 'RabbitOrder Map' Trial Read Build
do echo "$label Time: 1"; done
"""


def test_originals_measures_and_resumes_against_mock_programs(tmp_path, monkeypatch):
    for name in PROGRAMS:
        (tmp_path / name).write_text(MOCK_PROGRAM)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "ring.el").write_text("".join(f"{v} {(v + 1) % 50}\n" for v in range(50)))
    monkeypatch.chdir(tmp_path)

    def run_benchmark(options):
        arguments = f"originals.py . ring.el --threads 1 --rounds 1 --output out {options}"
        monkeypatch.setattr(sys, "argv", arguments.split())
        main()
        return json.loads((tmp_path / "out/originals.json").read_text())["graphs"]["ring"]

    result = run_benchmark("--only rabbit")
    (rabbit,), (boost,) = (result["contests"][order] for order in ("rabbit", "rabbit_boost"))
    stages = dict.fromkeys(["mapping", "validation", "relocation", "own_timer"], 1)
    assert rabbit["theirs"] == boost["theirs"] == stages | {"all": 3}
    assert 0 < rabbit["ours"]["own_timer"] == rabbit["ours"]["mapping"] < rabbit["ours"]["all"]
    assert 0 < boost["ours"]["own_timer"] < boost["ours"]["mapping"]
    assert result["gaps"]["rabbit"]["theirs"] == pytest.approx((49 + math.log2(50)) / 50)

    contests = ["rabbit", "cc", "read", "weighted_relocation"]
    monkeypatch.setattr("originals.list_default_contests", lambda arc_count: contests)
    resumed = run_benchmark("--resume")["contests"]
    assert list(resumed) == ["rabbit_boost", *contests]
    assert resumed["rabbit"][0]["ours"] == rabbit["ours"]
    headline = (tmp_path / "out/originals-headline.md").read_text()
    assert "RabbitOrder Map Time" in headline and "rabbit_boost" in headline

    (tmp_path / "cc").write_text(MOCK_PROGRAM + "\n")
    with pytest.raises(SystemExit, match=r"cannot resume.*graphbrew_sha256"):
        run_benchmark("--resume")


def test_default_contests_depend_on_graph_size():
    small, large, larger = (set(list_default_contests(m * 10**6)) for m in (5, 30, 50))
    assert small - large == {"hubsort", "hubcluster", "gorder"}
    assert large - small == {"memory"}
    assert large - larger == {"weighted_relocation", "read", "memory"}


def make_result(arcs, ratio, held_out=False):
    rounds = [{"ours": {"all": 1, "mapping": 1, "relocation": 1}, "cores": "far"}]
    rounds[0]["theirs"] = dict.fromkeys(rounds[0]["ours"], ratio)
    contests = {"candidate": rounds}
    return {"vertices": 9, "arcs": arcs, "contests": contests, "gaps": {}, "held_out": held_out}


def test_tables_report_small_and_large_graphs_separately():
    graphs = {
        "a": make_result(25_000_000, 2),
        "b": make_result(24_999_999, 3),
        "c": make_result(90_000_000, 32, held_out=True),
    }
    graphs["b"]["gaps"]["gorder"] = {"ours": 1, "theirs": 2}
    tables = build_tables({"graphs": graphs, "setting": {"cpu": "CPU", "threads": 2}})
    assert "1 small and 2 large graphs" in tables["headline"].caption
    assert [row[1:] for row in tables["headline"].rows] == [pytest.approx([3, 8])]
    small, large = (row[1:] for row in tables["summary"].rows)
    assert small == pytest.approx(["small", 3, None, None, 3, "3.00 b"])
    assert large == pytest.approx(["large", 8, 32, None, 8, "2.00 a"])
    assert tables["gaps"].rows == [pytest.approx(["gorder", 0.5, "0.500 b"])]
