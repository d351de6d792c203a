"""The description of what was read."""

import json
from dataclasses import asdict

import pandas as pd
import pytest

import reorderlab
from reorderlab.io.formats import read_edges, read_graph

COLUMNS = "edgelist; source: column 1, target: column 2, weight: none"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"0,1\n1,2\n2,0\n", f"{COLUMNS}; no header, so the first row '0,1' is an edge"),
        (
            b"# a\nCaf\xe9 roads\n\nto,from,km\nint,int,km\n1,2,3\n% b\n\n2,3,4\n",
            "edgelist; source: column 'from', target: column 'to', weight: column 'km'; "
            "header on line 4; skipped line 2 'Caf\ufffd roads'; skipped line 5 'int,int,km'; "
            "comment lines: 2",
        ),
        (
            b"a,b\nb,c\n#a,c\n",
            f"{COLUMNS}; no header, so the first row 'a,b' is an edge; comment lines: 1",
        ),
        (
            b"# src dst\n1 2\n",
            "edgelist; source: column 'src', target: column 'dst', weight: none; header on line 1",
        ),
        (b"%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", "mtx"),
    ],
)
def test_file_summary_describes_columns_header_and_skipped_lines(tmp_path, content, expected):
    (tmp_path / "g.txt").write_bytes(content)
    summary = read_graph(tmp_path / "g.txt").summary
    assert summary.describe() == expected
    assert summary == read_edges(tmp_path / "g.txt").summary
    assert json.loads(json.dumps(asdict(summary)))["format"] == expected.partition(";")[0]


def test_frame_summary_names_its_columns():
    frame = pd.DataFrame({"cost": [4], "u": [1], "v": [2]}).rename(columns={"u": "src", "v": "dst"})
    summary = reorderlab.load(frame).edges.summary
    assert (summary.format, summary.header) == ("frame", ("cost", "src", "dst"))
    assert (summary.source_column, summary.weight_column) == ("src", "cost")
