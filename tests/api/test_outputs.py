"""No output replaces an input, and a replaced file keeps its mode and links."""

import os
import stat
from pathlib import Path

import numpy as np
import pytest

import reorderlab
from reorderlab import InputError
from reorderlab.files import replace_atomically, write_atomically

PATH_EDGES = "0 1\n1 2\n"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("other").mkdir()
    Path("g.el").write_text(PATH_EDGES)


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444, 0o755])
def test_replaced_file_keeps_mode(mode):
    path = Path("g.el")
    path.chmod(mode)
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text("new")
        assert not temporary_path.stat().st_mode & 0o077
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


def test_new_file_gets_default_mode():
    write_atomically("new.txt", "new")
    assert Path("new.txt").stat().st_mode == Path("g.el").stat().st_mode


@pytest.mark.parametrize("target_exists", [True, False])
def test_output_is_written_through_symlink_in_format_of_link(target_exists):
    link, target = Path("out.mtx"), Path("other/blob")
    if target_exists:
        target.write_text("old")
    link.symlink_to(target)
    reorderlab.reorder("g.el", "degree").write_graph(link)
    assert link.is_symlink() and target.read_text().startswith("%%MatrixMarket")
    assert list(target.parent.iterdir()) == [target]


def test_write_through_symlink_to_pipe_is_rejected():
    os.mkfifo("pipe")
    Path("link").symlink_to("pipe")
    with pytest.raises(InputError, match="pipe"):
        write_atomically("link", "new")
    assert Path("pipe").is_fifo()


def test_inputs_are_protected_after_chdir(tmp_path):
    Path("m.lo").write_text("2\n1\n0\n")
    result = reorderlab.run("g.el", "cc", "13:m.lo")
    os.chdir("other")
    for write in result.write_values, result.reordering.write_mapping:
        for path in "../g.el", tmp_path / "m.lo":
            with pytest.raises(InputError, match="overwrite the input"):
                write(path)
    # Here the name is another file, and the edges still come from the first one.
    Path("g.el").write_text("7 8\n")
    result.reordering.write_graph("g.el")
    assert np.loadtxt("g.el").tolist() == [[2, 1], [1, 0]]
    assert Path("../g.el").read_text() == PATH_EDGES


@pytest.mark.parametrize("derive", [reorderlab.load, lambda g: reorderlab.reorder(g, "dbg").graph])
def test_input_is_protected_through_derived_graph(derive):
    derived = derive(reorderlab.load("g.el"))
    with pytest.raises(InputError, match="overwrite the input"):
        reorderlab.reorder(derived, "degree").write_graph("g.el")


def test_helper_module_of_ordering_is_protected():
    Path("helper.py").write_text("ORDER = [2, 1, 0]\n")
    Path("mine.py").write_text("from helper import ORDER\ndef reverse(matrix): return ORDER\n")
    with pytest.raises(InputError, match="overwrite the input"):
        reorderlab.reorder("g.el", "mine.py:reverse").write_mapping("helper.py")


def test_memory_mapped_input_is_protected():
    np.save("edges.npy", [(0, 1), (1, 2), (2, 3)])
    result = reorderlab.run(np.load("edges.npy", mmap_mode="r"), "cc")
    with pytest.raises(InputError, match="overwrite the input"):
        result.write_values("edges.npy")


def test_result_rejects_file_modified_since_run():
    result = reorderlab.run("g.el", "cc", "degree")
    Path("g.el").write_text("0 2\n2 1\n0 1\n")
    with pytest.raises(InputError, match="modified"):
        result.reordering.write_graph("out.el")
