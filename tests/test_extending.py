"""The example ordering and kernel in docs/architecture.md work once registered."""

import re
from pathlib import Path

import networkx as nx

import reorderlab
from reorderlab.kernels.registry import KERNELS
from reorderlab.orderings.registry import ORDERINGS


def test_documented_ordering_and_kernel_run_after_registration(monkeypatch):
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text()
    namespace = {"__name__": "namespace"}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, namespace)
    monkeypatch.setitem(ORDERINGS, "leaves_first", namespace["leaves_first"])
    monkeypatch.setitem(KERNELS, "two_hops", namespace["TWO_HOPS"])

    network = nx.karate_club_graph()
    run = reorderlab.run(network, "two_hops", order="leaves_first")
    assert run.reordering.old_of_new[-1] == 33
    assert run.values.to_dict() == {
        v: sum(d for _, d in network.degree(network[v])) for v in network
    }
