import json
import sys

import fit_adviser
import pytest
from evidence.synthetic import make_evidence, make_record

from reorderlab.adviser.cost_model import CHOICES, GraphStatistics, predict_costs
from reorderlab.evidence.store import write_evidence
from reorderlab.models.record import RecordedTraits

CALIBRATION = [ns * 1e-9 for ns in (0.2, 0.2, 0.2, 0.3, 0.6, 2, 2.5)]


def make_training_record(vertices):
    """`sweep` slows a small graph, and pays at reuse 1 on a large one."""
    arms = dict.fromkeys(CHOICES[1:], (100, 2)) | {"sweep": (0.01, 3 if vertices < 10**6 else 1)}
    record = make_record(f"g{vertices}", vertices=vertices, arms=arms, draws=1, trials=1)
    record.traits = RecordedTraits(vertices, 2 * record.edges, 1.0, 0.0)
    return record


@pytest.fixture
def evidence(tmp_path, monkeypatch):
    sizes = 100_000, 150_000, 200_000, 8_000_000, 9_000_000, 10_000_000
    evidence = make_evidence(*map(make_training_record, sizes))
    write_evidence(evidence, tmp_path / "training.json")
    monkeypatch.setattr(fit_adviser, "refresh_calibration", lambda threads: CALIBRATION)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "training.json", "--output", "model.json"])
    return evidence


def test_fit_predicts_times_and_best_order_in_each_class(evidence, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(fit_adviser.machine, "get_cpu_model", lambda: evidence.setup.cpu)
    fit_adviser.main()
    model = json.loads((tmp_path / "model.json").read_text())
    assert model["reference"]["calibration"] == pytest.approx(CALIBRATION)
    row = max(evidence.rows, key=lambda row: row.vertices)
    statistics = GraphStatistics(row.vertices, 2 * row.edges, 1.0, 0.0)
    for order, cost in predict_costs(model, CALIBRATION, statistics, "pr").items():
        assert 0.8 < cost.trial / row.costs[order].kernel_s["pr"] < 1.25
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    worst_regrets = {(line[4], line[8]) for line in lines if line[0] == "leave"}
    assert worst_regrets == {("small", "1.00"), ("large", "1.00")}


def test_fit_rejects_evidence_from_another_cpu(evidence):
    with pytest.raises(SystemExit, match=evidence.setup.cpu):
        fit_adviser.main()
