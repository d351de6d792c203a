"""The hash of the code that a measurement runs."""

from collections.abc import Callable
from typing import Any

from reorderlab.adviser.cost_model import load_frozen_model
from reorderlab.campaign.keys import compute_key, get_function_identity, hash_modules
from reorderlab.kernels.registry import KERNELS
from reorderlab.measure.settings import Settings, parse_engine_order


def hash_measured_code(settings: Settings) -> str:
    """Return a hash of the harness, and of only the orderings and kernels in `settings`."""
    orders = {arm: parse_engine_order(settings.engine, spec) for arm, spec in settings.arms.items()}
    functions: dict[str, Callable[..., Any]] = {}
    unused = ["io", "measure.provenance"]
    if settings.is_native:
        unused.append("measure.graphbrew")
        for name in settings.kernels:
            functions[f"kernel {name}"] = KERNELS[name].run
        for arm, order in orders.items():
            # A user's file has its own hash, in each record that used it.
            if order.ordering and order.renumbers and not order.file:
                functions[f"arm {arm}"] = order.ordering
    if not settings.policy_reuses:
        unused.append("adviser")
    identities = {name: get_function_identity(function) for name, function in functions.items()}
    modules = sorted({"campaign.worker", *(module for module, _ in identities.values())})
    # The registries are not hashed, so their flags are.
    flags = {
        arm: order.may_leave_rows_unsorted if settings.is_native else order.graphbrew
        for arm, order in orders.items()
    }
    model = load_frozen_model() if settings.policy_reuses else None
    return compute_key(hash_modules(*modules, skip=tuple(unused)), identities, flags, model)
