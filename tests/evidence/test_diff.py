import json

import pytest
from evidence.synthetic import make_evidence, make_record

from reorderlab.cli import main
from reorderlab.evidence.diff import diff_evidence
from reorderlab.evidence.store import write_evidence


def make_run(*graphs, **options):
    options = {"noise": 0.02, "draws": 6} | options
    return make_evidence(*(make_record(graph, **options) for graph in graphs))


def compare_runs(a, b):
    (row_diff,) = diff_evidence(a.rows, b.rows).graphs
    return row_diff


@pytest.mark.parametrize(
    ("options", "verdict", "reason"),
    [
        ({}, "agree", None),
        ({"draws": 9, "extra_arms": ["mine"]}, "agree", None),
        ({"speedup": 1.2}, "differ", None),
        ({"speedup": 1.2, "conditions": "near"}, "other_conditions", "condition is near, not far"),
        ({"threads": 1}, "other_conditions", "threads is 1, not 2"),
        ({"engine": "graphbrew"}, "other_conditions", "engine is graphbrew, not reorderlab"),
        ({"draws": 2}, "other_conditions", "no two intervals"),
    ],
)
def test_diff_gives_verdict_and_reason(options, verdict, reason):
    result = compare_runs(make_run("g"), make_run("g", seed=1, **options))
    assert result.verdict == verdict
    assert reason in "; ".join(result.differences) if reason else not result.differences


@pytest.mark.parametrize("condition", ["unknown", "disturbed"])
def test_unobserved_or_disturbed_runs_never_agree(condition):
    same = make_run("g", conditions=condition)
    assert compare_runs(same, same).verdict == "other_conditions"


def test_diff_without_study_arms_compares_each_arm():
    a, b = (make_run("g", arms={"dbg": (1, 1), "mine": (1, factor)}) for factor in (1, 1.5))
    assert compare_runs(a, b).verdict == "differ"


def test_diff_command_prints_json_and_table(tmp_path, capsys):
    files = [str(tmp_path / name) for name in "ab"]
    write_evidence(make_run("g", "h"), files[0])
    write_evidence(make_run("g", "i", conditions="near"), files[1])
    for options in (["--json"], []):
        with pytest.raises(SystemExit, match="0"):
            main(["diff", *files, *options])
    as_json, _, text = capsys.readouterr().out.partition("\n}\n")
    result = json.loads(as_json + "}")
    assert [(g["graph"], g["verdict"]) for g in result["graphs"]] == [("g", "other_conditions")]
    assert (result["only_in_a"], result["only_in_b"]) == (["h"], ["i"])
    assert "condition is near, not far" in text
