"""The settings of a measurement."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from reorderlab.errors import InputError
from reorderlab.models.record import RecordedSettings
from reorderlab.orderings.order import Order, OrderLike, parse_order
from reorderlab.selector.rule import STUDY_KERNELS

_DEFAULT_ARMS = ("original", "rabbit", "candidate")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a graph is measured. config/config.yaml explains the fields."""

    threads: int
    engine: str = "reorderlab"
    graphbrew: Path | None = None
    arms: dict[str, str] = field(default_factory=lambda: {name: name for name in _DEFAULT_ARMS})
    """Each arm's order, with `{graph}` unexpanded, so that all graphs have equal settings."""
    kernels: tuple[str, ...] = STUDY_KERNELS
    policy_reuses: tuple[float, ...] = ()
    """The reuses at which an arm that is a policy, such as `auto`, chooses an order."""
    draws: int = 3
    trials: int = 5
    max_trials: int = 25
    precision: float = 0.04
    budget: float = 60
    seed: int = 0
    llc_bytes: int | None = None
    simulated_cache_bytes: int = 2**18

    @property
    def is_native(self) -> bool:
        return self.engine == "reorderlab"

    def to_recorded(self) -> RecordedSettings:
        """Return the fields that a record stores: all but the machine's path `graphbrew`."""
        return msgspec.convert(self, RecordedSettings, from_attributes=True)


def parse_engine_order(engine: str, spec: OrderLike) -> Order:
    """Parse the order `spec` for `engine`. GraphBrew also takes its strings that we lack."""
    if engine == "reorderlab":
        return parse_order(spec)
    try:
        order = parse_order(spec)
    except InputError:
        if not (isinstance(spec, str) and spec.partition(":")[0].isdigit()):
            raise
        return Order(spec, None, graphbrew=spec)
    if order.graphbrew is None:
        raise InputError(f"GraphBrew has no order {order.name!r}; use engine=reorderlab for it")
    return Order(order.name, None, graphbrew=order.graphbrew) if order.policy else order
