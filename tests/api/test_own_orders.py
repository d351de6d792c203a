from pathlib import Path

import numpy as np
import pytest

import reorderlab
from reorderlab import InputError

EDGES = [("a", "b"), ("b", "c"), ("b", "d"), ("c", "d"), ("d", "e"), ("b", "e")]
ORDER_SOURCE = """import numpy as np

def sort_leaves_first(matrix):
    return np.argsort(np.diff(matrix.indptr), kind="stable")
"""


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", [None, 1])
def test_user_function_receives_undirected_graph_and_is_timed(directed, seed):
    graph = reorderlab.load(EDGES, shuffle=seed, directed=directed)

    def sort_hubs_first(matrix):
        assert (matrix != matrix.T).nnz == 0
        return np.argsort(-np.diff(matrix.indptr))

    assert list(reorderlab.reorder(graph, sort_hubs_first).old_of_new[[0, 1, 4]]) == ["b", "d", "a"]
    result = reorderlab.run(graph, "sssp", sort_hubs_first, source="b")
    assert (
        result.values["a"] == (-1 if directed else 1)
        and result.reordering.order == "sort_hubs_first"
    )
    assert 0 < result.reordering.seconds["mapping"] < result.end_to_end_seconds


@pytest.mark.parametrize("seed", [None, 1])
def test_array_order_uses_caller_ids_and_has_no_cost(seed):
    graph, order = reorderlab.load(EDGES, shuffle=seed), list("cdeab")
    result = reorderlab.run(graph, "cc", order)
    assert list(result.reordering.old_of_new) == order
    assert result.reordering.graph[0] == (3, 4)
    assert result.reordering.seconds["mapping"] is None and result.end_to_end_seconds is None


@pytest.mark.parametrize("order", [list("abcd"), list("abcdd"), lambda matrix: [0, 1, 2, 3, 3], 7])
def test_non_permutation_is_rejected(order):
    with pytest.raises(InputError, match="order"):
        reorderlab.reorder(EDGES, order)


def test_cli_accepts_function_and_stored_mapping(command, attempt):
    Path("g.txt").write_text("10 20\n20 30\n20 40\n30 40\n")
    Path("mine.py").write_text(ORDER_SOURCE)
    report = command("reorder g.txt --order mine.py:sort_leaves_first --mapping m.lo")
    assert report["seconds"]["mapping"] > 0
    assert Path("m.lo").read_text().split() == ["10", "30", "40", "20"]
    line = "run g.txt --kernel cc --order 13:m.lo"
    stored, text = command(line), attempt(line)[1]
    assert stored["seconds"]["mapping"] is None and stored["end_to_end_seconds"] is None
    assert "not known" in text and "End to end" not in text
    status, _, errors = attempt("reorder g.txt --order mine.py:sort_leaves_first --mapping mine.py")
    assert status == 1 and "overwrite" in errors and Path("mine.py").read_text() == ORDER_SOURCE
