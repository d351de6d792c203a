import json
import runpy
import sys
from pathlib import Path

from evidence.synthetic import make_study_evidence

from reorderlab.evidence.store import write_evidence

SCRIPT = Path(__file__).parents[2] / "benchmarks/reruns.py"


def test_reruns_counts_pairs_of_cached_evidence(tmp_path, monkeypatch):
    for number, (condition, scale) in enumerate(
        [("far", 1), ("far", 1), ("far", 0.2), ("near", 1)]
    ):
        evidence = make_study_evidence(
            ["cnr-2000"],
            scale=scale,
            conditions=condition,
            seed=number,
            extra_arms=["rabbit_again"],
        )
        for observation in evidence.rows[19].record.observations:
            observation.started_at = f"2027-01-01T10:{number}0:00"
        write_evidence(evidence, tmp_path / f"reorderlab-{number}.json")
    options = ["--graphs", "cnr-2000", "--scratch", str(tmp_path), "--output", str(tmp_path)]
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path), "--reruns", "4", *options])
    runpy.run_path(SCRIPT, run_name="__main__")
    table = (tmp_path / "reruns.md").read_text()
    assert "| Comparable pairs of reruns (same setup and condition) | 3 of 6 (50%) |" in table
    assert "| Comparable pairs whose intervals overlap | 1 of 3 (33%) |" in table
    assert "| Comparable pairs with intervals on opposite sides of 1 | 2 |" in table
    results = json.loads((tmp_path / "reruns.json").read_text())
    assert len(results["engines"]["reorderlab"]["rows"]) == 4
