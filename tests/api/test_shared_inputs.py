"""Files in the shapes that other tools write, through the command and as data frames."""

import re

import pandas as pd
import pytest

import reorderlab

REMEDY_OPTIONS = r"columns|header|format|bipartite"
# How pandas reads the cases that are tables.
AS_FRAMES = {
    "biogrid.tab3.txt": {"sep": "\t"},
    "knows-bi.csv": {"sep": "|"},
    "edge-id-first.csv": {},
    "r-write-table.txt": {"sep": " "},
    "own-header.csv": {},
    "reddit.tsv": {"sep": "\t"},
    "one-hashtag.csv": {},
    "room-sharp.csv": {},
    "newline-in-note.csv": {},
    "gephi-noweight.csv": {},
    "gephi-export.csv": {},
    "cugraph.csv": {},
    "index-counting.csv": {"header": None},
    "index-shuffled.csv": {"header": None},
    "loop-like-types.csv": {},
    "ratings.csv": {},
    "units-row.csv": {},
}


@pytest.fixture
def cases(shared):
    paths = (shared / "inputs" / name for name in ("cases.csv", "more-cases.csv"))
    table = pd.concat(pd.read_csv(path, index_col="file", dtype=str) for path in paths).fillna("")
    return {shared / "inputs" / name: case for name, case in table.iterrows()}


def assert_matches_case(case, vertices, edges, compute_distances):
    assert (str(vertices), str(edges)) == (case.vertices, case.edges), case.name
    if expected := [float(distance) for distance in case.distances_from_1.split()]:
        assert list(compute_distances().sort_index())[: len(expected)] == expected, case.name


def test_shared_case_as_path_is_correct_or_rejected_with_remedy(cases, attempt, command):
    for path, case in cases.items():
        status, _, errors = attempt(f"info {path}")
        if status:
            # No option can supply a missing id.
            remedy = (
                "delete the line" if path.name == "r-missing.csv" else f"--(no-)?({REMEDY_OPTIONS})"
            )
            assert case.may_refuse == "yes" and re.search(remedy, errors), errors
            continue

        def compute_distances(path=path):
            command(f"run {path} --kernel sssp --source 1 -o a.csv")
            return pd.read_csv("a.csv", index_col="vertex")["value"]

        result = command(f"info {path}")
        assert_matches_case(case, result["vertices"], result["edges"], compute_distances)


def test_shared_case_as_frame_is_correct_or_rejected_with_remedy(cases):
    for path, case in cases.items():
        if path.name not in AS_FRAMES:
            continue
        try:
            graph = reorderlab.load(pd.read_csv(path, **AS_FRAMES[path.name]))
        except reorderlab.InputError as error:
            assert case.may_refuse == "yes" and re.search(REMEDY_OPTIONS, str(error)), path.name
            continue
        result = reorderlab.info(graph)
        search = lambda graph=graph: reorderlab.run(graph, "sssp", source=1).values  # noqa: E731
        assert_matches_case(case, result.vertices, result.edges, search)


def test_weights_are_written_or_output_is_rejected(cases, attempt, command):
    weighted = [path for path, case in cases.items() if case.distances_from_1.startswith("0 3")]
    assert weighted
    for path in weighted:
        status, _, errors = attempt(f"reorder {path} --order degree -o o.el")
        assert status == 1 and "weights" in errors, path.name
        command(f"convert {path} o.csv")
        distances = reorderlab.run("o.csv", "sssp", source=1).values
        assert list(distances[:8]) == [0, 3, 1, 5, 4, 7, 8, 10], path.name
