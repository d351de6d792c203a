"""Executables as orderings, parameters, and the untimed first call of a function."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import psutil
import pytest
from small_graphs import from_networkx, shuffle_nodes

from reorderlab.errors import InputError
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.io.formats import read_graph
from reorderlab.jit import using_threads
from reorderlab.orderings.order import format_order_spec, parse_order
from reorderlab.orderings.reorder import compute_mapping
from reorderlab.runtime import kernel_cache

PATH_GRAPH = from_networkx(nx.path_graph(4))
FILES = ["{input}", "{output}"]
WRITE_ORDER = "open(sys.argv[2], 'w').write('2\\n0\\n3\\n1\\n')"


@pytest.fixture(scope="module")
def bfs_program(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    program = tmp_path_factory.mktemp("a directory; with spaces") / "bfs_order"
    source = Path(__file__).parents[2] / "examples/bfs_order.c"
    subprocess.run(["cc", "-Wall", "-Werror", "-o", program, source], check=True)
    return program


def parse_script(source, *arguments, **fields):
    command = [sys.executable, "-IS", "-c", f"import os, sys\n{source}", *FILES, *arguments]
    return parse_order({"command": command, **fields})


def run_order(order, graph=PATH_GRAPH):
    return compute_mapping(graph, parse_order(order))[0].old_of_new.tolist()


def test_c_program_matches_networkx_bfs_with_isolated_vertices_last(bfs_program):
    parts = nx.barabasi_albert_graph(50, 2, 0), nx.empty_graph(5)
    network = shuffle_nodes(nx.disjoint_union(*parts))
    connected = sorted(set(network) - set(nx.isolates(network)))
    spec = format_order_spec(
        command=[str(bfs_program), *FILES, "{root}"],
        seconds_pattern=r"seconds: (\S+)",
        parameters={"root": 7},
    )
    expected = [*nx.bfs_tree(network, connected[7], sort_neighbors=sorted)]
    assert run_order(spec, from_networkx(network)) == expected + sorted(nx.isolates(network))
    order = parse_order(spec)
    assert (order.name, order.kind, order.file) == ("bfs_order(root=7)", "command", bfs_program)


@pytest.mark.parametrize("vertex_count", [1, 3])
def test_command_accepts_edgeless_graph(bfs_program, vertex_count):
    graph = from_networkx(nx.empty_graph(vertex_count))
    assert run_order({"command": [bfs_program, *FILES]}, graph) == list(range(vertex_count))


@pytest.mark.parametrize("suffix", ["el", "csv", "mtx", "sg", "npz"])
def test_command_receives_graph_in_current_numbering(suffix, tmp_path):
    graph, copy = shuffle_graph(PATH_GRAPH, 1), tmp_path / f"copy.{suffix}"
    source = f"open(sys.argv[3], 'wb').write(open(sys.argv[1], 'rb').read())\n{WRITE_ORDER}"
    assert run_order(parse_script(source, copy, format=suffix), graph) == [2, 0, 3, 1]
    received = read_graph(copy)[0]
    assert np.array_equal(received.offsets, graph.offsets)
    assert np.array_equal(received.neighbors, graph.neighbors)
    assert received.get_original_ids().tolist() == [0, 1, 2, 3]


def test_placeholders_are_filled_once_and_without_shell():
    expected = "['-t2', '4', '$HOME; ' + chr(123) + 'input}', '2']"
    source = f"assert [*sys.argv[3:], os.environ['OMP_NUM_THREADS']] == {expected}\n{WRITE_ORDER}"
    parameters = {"text": "$HOME; {input}"}
    order = parse_script(source, "-t{threads}", "{vertices}", "{text}", parameters=parameters)
    with using_threads(2):
        assert run_order(order) == [2, 0, 3, 1]


def test_cost_is_last_reported_time_or_else_wall_time():
    source = f"import time; time.sleep(0.05); print('t=1\\nt=500')\n{WRITE_ORDER}"
    reported, wall = parse_script(source, seconds_pattern=r"^t=(\d+)$"), parse_script(source)
    assert (reported.cost_source, wall.cost_source) == ("reported", "wall")
    assert compute_mapping(PATH_GRAPH, reported)[1] == pytest.approx(500, abs=1)
    assert 0.05 <= compute_mapping(PATH_GRAPH, wall)[1] < 500


def test_peak_memory_is_the_programs_not_the_callers():
    small, large = (parse_script(f"data = b'x' * {n}\n{WRITE_ORDER}") for n in (1, 50_000_000))
    run_order(small), run_order(large)
    assert small.command.peak_bytes < 30e6 < 50e6 < large.command.peak_bytes < 80e6


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("sys.exit('bad input')", "exited with status 1: bad input"),
        ("os.kill(os.getpid(), 11)", r"killed by signal 11 \(Segmentation fault\)"),
        ("print('t=1')", "wrote no mapping"),
        (WRITE_ORDER, "printed nothing that matches"),
        (f"print('t=nan'); {WRITE_ORDER}", "'nan' as its seconds"),
        ("print('t=1'); open(sys.argv[2], 'w')", "lists 0 vertices"),
        (f"print('t=1'); {WRITE_ORDER.replace('n3', 'n1')}", "1 is duplicated"),
        (f"print('t=1'); {WRITE_ORDER.replace('n0', 'n4')}", "ids 0 to 3.*4 is not a vertex"),
        (f"print('t=1'); {WRITE_ORDER.replace('n0', 'nx')}", "ids 0 to 3.*'x'"),
    ],
)
def test_failed_command_raises_one_line_error(source, message):
    with pytest.raises(InputError, match=rf"^command .*{message}.*\Z"):
        run_order(parse_script(source, seconds_pattern=r"t=(\S+)"))


def test_missing_program_raises_error_with_cause(tmp_path):
    with pytest.raises(InputError, match="could not be run: No such file"):
        run_order({"command": [tmp_path / "missing", *FILES]})


def test_timeout_kills_program_and_its_children(tmp_path):
    pid_path = tmp_path / "pids"
    source = "import time; os.fork()\nprint(os.getpid(), file=open(sys.argv[3], 'a'), flush=True)"
    with pytest.raises(InputError, match="did not finish within timeout=1 s"):
        run_order(parse_script(f"{source}\ntime.sleep(600)", pid_path, timeout=1))
    for pid in map(int, pid_path.read_text().split()):
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while process.status() != psutil.STATUS_ZOMBIE:
                assert time.time() < process.create_time() + 60
                time.sleep(0.01)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"command": "prog {input} {output}"}, "Expected `array`"),
        ({"command": []}, "length"),
        ({"command": ["prog", "{input}"]}, "no placeholder {output}"),
        ({"command": ["prog", *FILES], "parameters": {"k": 1}}, "no placeholder {k}"),
        ({"command": ["prog", *FILES, "{k}"]}, "no parameter for {k}"),
        ({"command": ["prog", *FILES], "parameters": {"input": 1}}, "cannot take .*{input}"),
        ({"command": ["prog", *FILES], "format": "gml"}, "format='gml'; choose from el"),
        ({"command": ["prog", *FILES], "seconds_pattern": "time"}, "one group"),
        ({"command": ["prog", *FILES], "seconds_pattern": "("}, "seconds_pattern"),
        ({"command": ["prog", *FILES], "timeout": 0}, "timeout"),
        ({"command": ["prog", *FILES], "order": "dbg"}, "unknown field `order`"),
        ({"order": "dbg", "parameters": {"k": 1}}, "takes no parameters"),
        ('{"order": ', "truncated"),
    ],
)
def test_invalid_spec_is_rejected_when_parsed(spec, message):
    with pytest.raises(InputError, match=message):
        parse_order(spec)


@pytest.mark.parametrize("edited_name", ["program", "script.py"])
def test_key_follows_executable_and_script_but_not_log(edited_name, tmp_path):
    program, script, log = (tmp_path / name for name in ("program", "script.py", "log.txt"))
    program.write_text(f"#!{sys.executable} -IS\nimport sys\nexec(open(sys.argv[3]).read())\n")
    program.chmod(0o755)
    script.write_text(f"open(sys.argv[4], 'a').write('.')\n{WRITE_ORDER}\n")
    log.touch()
    spec = {"command": [program, *FILES, script, log]}
    run_order(order := parse_order(spec))
    key = order.compute_key()
    run_order(spec)
    assert parse_order(spec).is_key_current(key)
    assert {program, script} <= set(order.list_input_paths())
    with (tmp_path / edited_name).open("a") as file:
        file.write("rebuilt = True\n")
    assert order.compute_key() == key
    assert not parse_order(spec).is_key_current(key)


@pytest.mark.parametrize("spec", ["{}/mine.py:mine", "13:{}/order.lo"])
def test_key_follows_function_file_and_stored_mapping(spec, tmp_path):
    def write_files(ids):
        (tmp_path / "mine.py").write_text(f"def mine(matrix):\n    return {ids}\n")
        (tmp_path / "order.lo").write_text("\n".join(map(str, ids)))

    write_files([2, 0, 3, 1])
    run_order(order := parse_order(spec.format(tmp_path)))
    key = order.compute_key()
    assert order.is_key_current(key)
    write_files([1, 3, 0, 2])
    assert not order.is_key_current(key)


def test_function_receives_parameters_as_keywords(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("def roll(matrix, shift=0):\n    return [(i + shift) % 4 for i in range(4)]\n")
    assert format_order_spec(f"{path}:roll", parameters={}) == f"{path}:roll"
    assert run_order(format_order_spec(f"{path}:roll", parameters={"shift": 1})) == [1, 2, 3, 0]
    with pytest.raises(InputError, match="unexpected keyword argument 'shfit'"):
        run_order({"order": f"{path}:roll", "parameters": {"shfit": 1}})


def test_first_call_in_process_is_untimed(monkeypatch):
    clock, call_count = SimpleNamespace(seconds=0), 0
    monkeypatch.setattr(kernel_cache, "time", SimpleNamespace(perf_counter=lambda: clock.seconds))

    def compile_then_order(matrix):
        nonlocal call_count
        clock.seconds += 1 if call_count else 1000
        call_count += 1
        return [2, 0, 3, 1]

    seconds = [compute_mapping(PATH_GRAPH, parse_order(compile_then_order))[1] for _ in range(2)]
    assert (seconds, call_count) == (pytest.approx([1, 1]), 3)
