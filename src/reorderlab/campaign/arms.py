"""The arms of a campaign: the config's orders, commands and ablations, by name."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from reorderlab.adviser.cost_model import CHOICES
from reorderlab.errors import InputError
from reorderlab.measure.settings import parse_engine_order
from reorderlab.models.config import Arms, ArmSpec, Config
from reorderlab.orderings.order import format_order_spec

CHOICES_BY_POLICY = {"auto": CHOICES, "rule": ("rabbit", "candidate")}

type StatedSeconds = dict[str, float | dict[str, float]]
"""By arm, the stated cost of a stored mapping: one number, or one for each graph."""


def load_arms(
    config: Config, defaults: Arms | list[str | int], engine: str
) -> tuple[dict[str, str], StatedSeconds]:
    """Return the order string of each arm that `engine` has, and the stated costs.

    `config.arms` replaces `defaults`. Each arm must exist in one of `config.engines`.
    """
    arms = config.arms or defaults
    named_arms = _assign_arm_names(list(map(str, arms))) if isinstance(arms, list) else arms
    for name in config.extra_arms.keys() & named_arms.keys():
        if config.extra_arms[name] != named_arms[name]:
            raise InputError(f"config: extra_arms: {name!r} is an arm already; choose another name")
    orders: dict[str, str] = {}
    seconds: StatedSeconds = {}
    for name, value in {**named_arms, **config.extra_arms}.items():
        spec = value if isinstance(value, ArmSpec) else ArmSpec(str(value))
        try:
            for arm, parameters in _expand_parameters(name, spec):
                if arm in orders:
                    raise InputError(f"two values of its parameters give the name {arm!r}")
                text = _format_order(spec, parameters)
                engines = [each for each in config.engines if _has_order(each, text)]
                if engines and engine not in engines:
                    continue
                if parse_engine_order(engine, text).has_cost and spec.seconds is not None:
                    raise InputError(
                        f"seconds={spec.seconds!r} is valid only for a stored mapping (13:FILE),"
                        f" got {text!r}"
                    )
                orders[arm] = text
        except InputError as error:
            key = "extra_arms" if name in config.extra_arms else "arms"
            raise InputError(f"config: {key}: {name}: {error}") from error
        if spec.seconds is not None and name in orders:
            seconds[name] = spec.seconds
    return _add_required_arms(orders, engine), seconds


def _has_order(engine: str, text: str) -> bool:
    try:
        parse_engine_order(engine, text)
    except InputError:
        return False
    return True


def _assign_arm_names(orders: list[str]) -> dict[str, str]:
    """Return `orders` by arm name: a function's name, a stored mapping's stem, or the order."""
    arms: dict[str, str] = {}
    for order in orders:
        words = re.findall(r"[\w+-]+", order.replace("{graph}", "").removesuffix(".lo"))
        name = words[-1] if words and re.search(r"\.py:|\.lo$", order) else order
        if arms.setdefault(name, order) != order:
            raise InputError(
                f"config: arms: {arms[name]!r} and {order!r} both map to the name {name!r};"
                " use the form NAME: ORDER"
            )
    return arms


def _expand_parameters(name: str, spec: ArmSpec) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield an arm's name, such as `name(rounds=2)`, and parameters for each combination."""
    ablated = {key: values for key, values in spec.parameters.items() if isinstance(values, list)}
    for key in (key for key, values in ablated.items() if not values):
        raise InputError(f"parameters: {key} has no values")
    for values in itertools.product(*ablated.values()):
        combination = dict(zip(ablated, values, strict=True))
        # The evidence joins arm names with / and :, so a name has neither.
        labels = [re.sub(r"[^\w.+=-]+", "_", f"{k}={value}") for k, value in combination.items()]
        yield f"{name}({','.join(labels)})" if labels else name, spec.parameters | combination


def _format_order(spec: ArmSpec, parameters: dict[str, Any]) -> str:
    """Return the order string of `spec` with `parameters`. Raise InputError if it is invalid."""
    if (spec.order is None) == (spec.command is None):
        raise InputError("it needs either `order` or `command`")
    if spec.order is not None:
        parameters = {key: _parse_scalar(value) for key, value in parameters.items()}
    return format_order_spec(
        spec.order,
        command=spec.command,
        format=spec.format,
        seconds_pattern=spec.seconds_pattern,
        timeout=spec.timeout,
        parameters=parameters,
    )


def _parse_scalar(value: Any) -> Any:
    """Return `value`, parsed if it is JSON text: `--config` leaves 2 as text, and YAML 1e-3."""
    if isinstance(value, str):
        with suppress(ValueError):
            return json.loads(value.lower() if value in ("True", "False") else value)
    return value


def _add_required_arms(arms: Mapping[str, str], engine: str) -> dict[str, str]:
    """Return `arms` with the control `original`, and with each order that a policy may choose."""
    required = ["original"]
    for order in arms.values():
        required += CHOICES_BY_POLICY.get(str(parse_engine_order(engine, order).policy), ())
    for name in required:
        if parse_engine_order(engine, arms.get(name, name)).name != name:
            raise InputError(f"{name!r} is the name of another order; choose another for the arm")
    return {"original": "original", **arms, **{name: name for name in required}}
