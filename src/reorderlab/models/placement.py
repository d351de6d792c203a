"""The placement of a measurement's threads on a machine's cores."""

from reorderlab.models.serialization import Model, PositiveCount


class Placement(Model, kw_only=True):
    """What the threads occupy. It has no CPU ids, so that equivalent placements are equal."""

    cores: PositiveCount
    """Physical cores."""
    threads_per_core: PositiveCount
    """The maximum on any core: more than 1 if threads run on SMT siblings."""
    caches: PositiveCount
    """Last-level caches."""
    nodes: PositiveCount
    """NUMA nodes."""
    packages: PositiveCount
    core_types: dict[str, PositiveCount]
    """The cores of each type on a hybrid CPU, fastest first. It is empty on any other."""

    def __str__(self) -> str:
        counts = {
            "physical core": self.cores,
            "last-level cache": self.caches,
            "NUMA node": self.nodes,
            "socket": self.packages,
        }
        cores, *domains = (f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items())
        if self.core_types:
            cores += f" ({', '.join(f'{n} {name}' for name, n in self.core_types.items())})"
        if self.threads_per_core > 1:
            cores += f" shared by up to {self.threads_per_core} threads each (SMT)"
        return ", ".join([cores, *domains])
