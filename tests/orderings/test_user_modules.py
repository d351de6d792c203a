"""A user's file runs with its own helper modules, and its key covers the files that it loaded."""

import importlib
import os
import sys
from pathlib import Path

import networkx as nx
import pytest
from small_graphs import from_networkx

from reorderlab.errors import InputError
from reorderlab.orderings.reorder import reorder
from reorderlab.orderings.user_modules import get_code_key, hash_source_file, is_code_key_current

PATH_GRAPH = from_networkx(nx.path_graph(4))
FIRST, SECOND = [2, 0, 3, 1], [1, 3, 0, 2]
RETURN_ORDER = "def mine(matrix):\n    return ORDER\n"
# For each way to import a helper: the file that defines ORDER, and the other files.
LAYOUTS = {
    "absolute": ("helper.py", {"mine.py": f"from helper import ORDER\n{RETURN_ORDER}"}),
    "lazy": ("helper.py", {"mine.py": f"lazy from helper import ORDER\n{RETURN_ORDER}"}),
    "relative": ("helper.py", {"mine.py": f"from .helper import ORDER\n{RETURN_ORDER}"}),
    "parent": ("../helper.py", {"mine.py": f"from ..helper import ORDER\n{RETURN_ORDER}"}),
    "in function": (
        "helper.py",
        {"mine.py": "def mine(matrix):\n    import helper\n    return helper.ORDER\n"},
    ),
    "importlib": (
        "helper.py",
        {
            "mine.py": "from importlib import import_module\n"
            "def mine(matrix):\n    return import_module('hel' + 'per').ORDER\n"
        },
    ),
    "package": (
        "helper/deep.py",
        {
            "mine.py": f"from helper import ORDER\n{RETURN_ORDER}",
            "helper/__init__.py": "from . import deep\nORDER = deep.ORDER\n",
        },
    ),
    "namespace package": (
        "helper/deep.py",
        {
            "mine.py": f"from helper.outer import ORDER\n{RETURN_ORDER}",
            "helper/outer.py": "from .deep import ORDER\n",
        },
    ),
    "sys.path": (
        "../lib/helper.py",
        {
            "mine.py": "import pathlib, sys\n"
            "sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / 'lib'))\n"
            "def mine(matrix):\n    import helper\n    return helper.ORDER\n"
        },
    ),
}


def write_files(directory, sources):
    """Write `sources` with one fixed mtime, so that only their content can reveal an edit."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, source in sources.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(source)
        os.utime(directory / name, (10**9, 10**9))
    return directory / "mine.py"


def write_layout(directory, layout, order):
    helper_name, sources = LAYOUTS[layout]
    return write_files(directory, sources | {helper_name: f"ORDER = {order}\n"})


def run_order(path):
    return reorder(PATH_GRAPH, f"{path}:mine").graph.get_original_ids().tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_with_same_helper_name_each_use_their_own(tmp_path, layout):
    first = write_layout(tmp_path / "v1.0/src", layout, FIRST)
    second = write_layout(tmp_path / "v1.1/src", layout, SECOND)
    search_path, finders = sys.path.copy(), sys.meta_path.copy()
    assert [run_order(path) for path in (first, second) * 2] == [FIRST, SECOND] * 2
    assert (sys.path, sys.meta_path) == (search_path, finders)
    assert "helper" not in sys.modules


@pytest.mark.parametrize("layout", LAYOUTS)
def test_edited_helper_changes_order_and_key(tmp_path, layout):
    path = write_layout(tmp_path / "src", layout, FIRST)
    assert run_order(path) == FIRST
    key = get_code_key(path)
    assert is_code_key_current(path, key)
    write_layout(tmp_path / "src", layout, SECOND)
    assert get_code_key(path) == key
    assert not is_code_key_current(path, key)
    assert run_order(path) == SECOND
    assert is_code_key_current(path, get_code_key(path))


def test_key_ignores_comments_unloaded_files_and_location(tmp_path):
    path = write_layout(tmp_path / "old", "absolute", FIRST)
    key = get_code_key(path)
    edits = {"helper.py": f'"""Docstring."""\nORDER = {FIRST}  # Comment.\n', "unused.py": "x ="}
    write_files(path.parent, edits)
    path = path.parent.rename(tmp_path / "new") / "mine.py"
    assert is_code_key_current(path, key)
    (tmp_path / "new/helper.py").unlink()
    assert not is_code_key_current(path, key)


@pytest.mark.parametrize("key", ["0123456789abcdef", "1234567890123456", "{}"])
def test_key_without_file_list_is_not_current(tmp_path, key):
    assert not is_code_key_current(write_layout(tmp_path, "absolute", FIRST), key)


def test_key_covers_module_from_pythonpath(tmp_path, monkeypatch):
    write_files(tmp_path / "lib", {"library_on_path.py": f"ORDER = {FIRST}"})
    monkeypatch.syspath_prepend(tmp_path / "lib")
    source = f"from library_on_path import ORDER\n{RETURN_ORDER}"
    path = write_files(tmp_path / "src", {"mine.py": source})
    key = get_code_key(path)
    del sys.modules["library_on_path"]
    assert is_code_key_current(path, key)
    write_files(tmp_path / "lib", {"library_on_path.py": f"ORDER = {SECOND}"})
    assert not is_code_key_current(path, key)


def test_callers_module_of_same_name_is_hidden_then_restored(tmp_path, monkeypatch):
    write_layout(tmp_path / "caller", "absolute", FIRST)
    monkeypatch.syspath_prepend(tmp_path / "caller")
    callers_helper = importlib.import_module("helper")
    try:
        assert run_order(write_layout(tmp_path / "user", "absolute", SECOND)) == SECOND
    finally:
        assert sys.modules.pop("helper") is callers_helper


def test_installed_package_is_not_shadowed_by_sibling(tmp_path):
    source = f"import networkx, random\nrandom.seed, networkx.Graph\nORDER = {FIRST}\n"
    siblings = dict.fromkeys(["networkx.py", "random.py"], "raise RuntimeError")
    assert run_order(write_files(tmp_path, siblings | {"mine.py": source + RETURN_ORDER})) == FIRST


def test_unchanged_file_is_executed_once(tmp_path, capsys):
    path = write_layout(tmp_path, "in function", f"print('executed') or {FIRST}")
    assert [run_order(path), run_order(path)] == [FIRST, FIRST]
    assert capsys.readouterr().out == "executed\n"


def test_failed_helper_reports_error_and_loads_after_fix(tmp_path):
    path = write_layout(tmp_path, "absolute", "1 / 0")
    with pytest.raises(InputError, match="ZeroDivisionError at line 1"):
        run_order(path)
    assert run_order(write_layout(tmp_path, "absolute", FIRST)) == FIRST


def test_syntax_error_names_file_and_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("\ndef mine(matrix)\n")
    with pytest.raises(InputError, match=r"^mine\.py, line 2: "):
        hash_source_file(Path("mine.py"))
