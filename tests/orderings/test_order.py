import time
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from small_graphs import from_networkx, to_scipy

from reorderlab.errors import InputError
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.orderings.candidate.options import FROZEN_OPTIONS, CandidateOptions
from reorderlab.orderings.order import parse_order
from reorderlab.orderings.registry import GRAPHBREW_STRINGS, ORDERINGS
from reorderlab.orderings.reorder import reorder

PATH_GRAPH = from_networkx(nx.path_graph(4))


def test_graphbrew_strings_parse_to_named_orderings():
    for name, text in GRAPHBREW_STRINGS.items():
        assert parse_order(text).ordering is ORDERINGS[name]
        assert parse_order(name).graphbrew == text


def test_candidate_string_parses_to_study_options():
    assert (
        CandidateOptions(
            sort_by_size=True,
            use_gorder=True,
            window_size=8,
            max_gorder_size=5000,
            is_parallel=True,
            batch_size=4096,
            max_sweeps=2,
            max_passes=2,
        )
        == FROZEN_OPTIONS
    )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("rabit", "did you mean 'rabbit'"),
        ("99", "'99'"),
        ("mine.py", "mine.py:my_order"),
        ("m.lo", "13:m.lo"),
        (7, "not int"),
        (np.eye(2), "one-dimensional"),
        ("8:gpu", "'gpu'"),
        ("12:leiden:compose:norefine:hubx", "'hubx'"),
        ("12:leiden:compose:norefine:gw0", "'gw0'"),
        ("12:leiden:compose:norefine:1:2:3", "'3'"),
        ("12:leiden:compose", "'norefine'"),
    ],
)
def test_parse_order_error_names_unsupported_token(spec, message):
    with pytest.raises(InputError, match=message):
        parse_order(spec)


def test_stored_mapping_is_read_as_original_ids(tmp_path):
    graph, stored = shuffle_graph(from_networkx(nx.path_graph(4)), 1), tmp_path / "order.lo"
    stored.write_text("2\n0\n3\n1\n")
    assert reorder(graph, f"13:{stored}").graph.get_original_ids().tolist() == [2, 0, 3, 1]
    stored.write_text("2\n0\n3\n3\n")
    with pytest.raises(InputError, match=r"order\.lo"):
        reorder(graph, f"13:{stored}")


def test_parse_order_opens_no_file():
    stored, function = parse_order("13:no/such.lo"), parse_order("no/such.py:mine")
    assert (stored.file, stored.has_cost) == (Path("no/such.lo"), False)
    assert (function.file, function.has_cost) == (Path("no/such.py"), True)
    assert parse_order(stored) is stored
    rule = parse_order("14:_:_:_:allkernel-lowreuse-rule:best-endtoend:3")
    assert (rule.policy, rule.reuse, rule.ordering) == ("rule", 3, None)


def test_array_order_uses_stored_ids_and_has_no_cost():
    graph = shuffle_graph(PATH_GRAPH, 1)
    result = reorder(graph, np.array([2, 0, 3, 1]))
    assert (result.graph.get_original_ids().tolist(), result.seconds["mapping"]) == (
        [2, 0, 3, 1],
        0,
    )
    named = parse_order(list("cadb")).bind_stored_ids(np.array(list("abcd"), object))
    assert reorder(graph, named).graph.get_original_ids().tolist() == [2, 0, 3, 1]


def test_user_function_receives_copy_in_current_numbering():
    graph = shuffle_graph(PATH_GRAPH, 1)
    before = to_scipy(graph).toarray()

    def overwrite_matrix(matrix):
        assert np.array_equal(matrix.toarray(), before)
        matrix.indices[:] = matrix.indptr[:] = 0
        time.sleep(0.01)
        return [2, 0, 3, 1]

    result = reorder(graph, overwrite_matrix)
    assert np.array_equal(to_scipy(result.graph).toarray(), before[[2, 0, 3, 1]][:, [2, 0, 3, 1]])
    assert result.seconds["mapping"] >= 0.01


def test_edited_file_is_reloaded(tmp_path):
    file = tmp_path / "mine.py"
    for expected in [2, 0, 3, 1], [1, 3, 0, 2]:
        file.write_text(f"def mine(matrix):\n    return {expected}\n")
        assert reorder(PATH_GRAPH, f"{file}:mine").graph.get_original_ids().tolist() == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def mine(A):\n    return 1 / 0", "ZeroDivisionError at line 2"),
        ("def mine(A)", "SyntaxError.*line 1"),
        ("import no_such_module", "no_such_module"),
        ("def other(A): ...", "no function 'mine'"),
        ("def mine(A): ...", "must list 4 vertices, not NoneType"),
        ("def mine(A): return [0, 1, 2]", "must list 4 vertices"),
        ("def mine(A): return [0, 1, 2, 2]", "vertex 3 is missing"),
        ("def mine(A): return [0.5, 1, 2, 3]", "integers"),
    ],
)
def test_invalid_user_function_raises_one_line_error(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=rf"^.*mine\.py.*{message}.*$"):
        reorder(PATH_GRAPH, f"{tmp_path}/mine.py:mine")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        ([0, 1, 2], "3 vertices"),
        ([0, 1, 2, -1], "-1 is not a vertex"),
        ([0, 1, 1, 2], "1 is duplicated"),
    ],
)
def test_invalid_array_is_rejected(array, message):
    with pytest.raises(InputError, match=message):
        reorder(PATH_GRAPH, array)
