import pytest

from reorderlab import machine


def clear_machine_caches():
    for function in machine._read_online_cpus, machine._read_cpu_quota, machine.detect_llc_bytes:
        function.cache_clear()


@pytest.fixture
def use_machine(monkeypatch):
    """A function that replaces this machine with the `sys` and `proc` under `root`."""

    def replace_machine(root, allowed_ids):
        monkeypatch.setattr(machine, "ROOT", root)
        monkeypatch.setattr(machine, "get_affinity", lambda: sorted(allowed_ids))
        clear_machine_caches()

    yield replace_machine
    clear_machine_caches()


@pytest.fixture
def write_files(tmp_path):
    """A function that writes `files`, a dictionary of relative paths and texts, into `tmp_path`."""

    def write_tree(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return tmp_path

    return write_tree
