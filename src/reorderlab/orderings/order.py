"""`Order`, the one type for every kind of ordering, and its parser, which runs no user code."""

import difflib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from reorderlab.errors import InputError
from reorderlab.orderings import registry, user_modules
from reorderlab.orderings.command import Command, hash_file
from reorderlab.orderings.external import call_file_function, call_user_function, load_stored_order
from reorderlab.orderings.registry import Ordering

_RULE_TOKENS = ("14", "_", "_", "_", "allkernel-lowreuse-rule", "best-endtoend")


@dataclass(frozen=True, eq=False)
class Order:
    name: str
    """The name in output and error messages."""
    ordering: Ordering | None
    """None for a policy, which selects another order for each graph."""
    kind: Literal["builtin", "function", "command", "stored"] = "builtin"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """The keyword arguments of a function, or the placeholder values of a command."""
    command: Command | None = None
    policy: Literal["rule", "auto"] | None = None
    reuse: int | None = None
    """The reuse in GraphBrew's string for the rule."""
    file: Path | None = None
    """The `.py` file, the executable or the `.lo` file."""
    graphbrew: str | None = None
    """The equivalent value of GraphBrew's `-o` option."""
    may_leave_rows_unsorted: bool = False

    @property
    def renumbers(self) -> bool:
        return self.ordering is not registry.ORDERINGS["original"]

    @property
    def runs_user_code(self) -> bool:
        return self.kind in ("function", "command")

    @property
    def has_cost(self) -> bool:
        """False for a stored mapping or an array, whose generation time is unknown."""
        return self.kind != "stored"

    @property
    def cost_source(self) -> Literal["timer", "reported", "wall"] | None:
        """What gives the mapping time: a timer around the call, or a command's output or run."""
        if self.command:
            return "wall" if self.command.seconds_pattern is None else "reported"
        return "timer" if self.has_cost else None

    def list_input_paths(self) -> list[Path]:
        """Return `file`, with a command's file arguments or the helpers that were loaded so far."""
        if self.command:
            return self.command.list_input_paths()
        return [self.file, *user_modules.list_loaded_files(self.file)] if self.file else []

    def compute_key(self) -> str | None:
        """Return a key of the user's files, or None without any. Call it after the ordering ran."""
        if self.command:
            return self.command.compute_key()
        if self.file and self.kind == "function":
            return user_modules.get_code_key(self.file)
        return hash_file(self.file) if self.file else None

    def is_key_current(self, key: str) -> bool:
        """Return True if the files of `key`, from `compute_key`, are unchanged. Runs no code."""
        if self.command:
            return self.command.is_key_current(key)
        if self.file and self.kind == "function":
            return user_modules.is_code_key_current(self.file, key)
        return key == self.compute_key()

    def bind_stored_ids(self, stored_ids: np.ndarray) -> Order:
        """Return a copy whose stored mapping or array names original id i as `stored_ids[i]`."""
        if self.has_cost or self.ordering is None:
            return self
        ordering: Callable[..., np.ndarray] = self.ordering
        return replace(self, ordering=partial(ordering, stored_ids=stored_ids))


OrderLike = Order | str | Callable[..., ArrayLike] | Mapping[str, Any] | ArrayLike


class _OrderFields(msgspec.Struct, forbid_unknown_fields=True):
    order: Any
    parameters: dict[str, Any] = {}


class _CommandFields(msgspec.Struct, forbid_unknown_fields=True):
    command: Annotated[list[str | int | float], msgspec.Meta(min_length=1)]
    parameters: dict[str, str | int | float | bool] = {}
    format: str = "el"
    seconds_pattern: str | None = None
    timeout: Annotated[float, msgspec.Meta(gt=0)] | None = None


def format_order_spec(order: str | None = None, **fields: Any) -> str:
    """Return the string that `parse_order` reads as `order` with `fields`, such as `command`."""
    fields = {name: value for name, value in fields.items() if value not in (None, {})}
    if order is not None and not fields:
        return order
    spec = json.dumps(fields if order is None else {"order": order, **fields}, sort_keys=True)
    parse_order(spec)
    return spec


def parse_order(spec: OrderLike) -> Order:
    """Parse a name, a GraphBrew string, `FILE.py:NAME`, a function, an array or a dictionary."""
    if isinstance(spec, Order):
        return spec
    if isinstance(spec, Mapping) or (isinstance(spec, str) and re.match(r'\{\s*"', spec)):
        return _parse_fields(spec)
    if isinstance(spec, str):
        return _parse_string(spec)
    if callable(spec):
        name = getattr(spec, "__name__", "function")
        ordering = partial(call_user_function, function=spec, name=name, parameters={})
        return Order(name, ordering, "function")
    if isinstance(spec, list | tuple | range) or np.ndim(spec) == 1:
        return Order("array", partial(load_stored_order, source=spec), "stored")
    raise InputError(
        "order must be a name such as 'rabbit', a function or a one-dimensional array, "
        f"not {type(spec).__name__}"
    )


def _parse_fields(spec: Mapping[str, Any] | str) -> Order:
    """Parse a dictionary, or its JSON text, that has either `command` or `order`."""
    try:
        fields = msgspec.json.decode(spec) if isinstance(spec, str) else dict(spec)
        if "command" in fields:
            if isinstance(arguments := fields["command"], list | tuple):
                fields["command"] = [str(a) if isinstance(a, Path) else a for a in arguments]
            return _create_command_order(msgspec.convert(fields, _CommandFields))
        order_fields = msgspec.convert(fields, _OrderFields)
    except msgspec.DecodeError as error:
        raise InputError(f"order {spec}: {error}") from None
    return _bind_parameters(parse_order(order_fields.order), order_fields.parameters)


def _create_command_order(fields: _CommandFields) -> Order:
    arguments, parameters = list(map(str, fields.command)), fields.parameters
    command = Command(arguments, parameters, fields.format, fields.seconds_pattern, fields.timeout)
    name = _format_name(Path(arguments[0]).name, parameters)
    return Order(name, command, "command", parameters, command, file=command.executable)


def _bind_parameters(order: Order, parameters: dict[str, Any]) -> Order:
    if not parameters:
        return order
    if order.kind != "function" or order.ordering is None:
        raise InputError(f"order {order.name!r} takes no parameters, got {parameters}")
    ordering: Callable[..., np.ndarray] = order.ordering
    name, ordering = _format_name(order.name, parameters), partial(ordering, parameters=parameters)
    return replace(order, name=name, ordering=ordering, parameters=parameters)


def _format_name(name: str, parameters: dict[str, Any]) -> str:
    assignments = ", ".join(f"{key}={value}" for key, value in parameters.items())
    return f"{name}({assignments})" if parameters else name


def _parse_string(text: str) -> Order:
    name = registry.NAMES_BY_GRAPHBREW_STRING.get(text, text)
    if name in registry.ORDERINGS:
        return Order(
            text,
            registry.ORDERINGS[name],
            graphbrew=registry.GRAPHBREW_STRINGS.get(name) if name == text else text,
            may_leave_rows_unsorted=name in registry.MAY_LEAVE_ROWS_UNSORTED,
        )
    if text in ("rule", "auto"):
        return Order(text, None, policy="rule" if text == "rule" else "auto")
    prefix, _, suffix = text.partition(":")
    if prefix in registry.ORDERING_FACTORIES:
        return Order(text, registry.ORDERING_FACTORIES[prefix](text), graphbrew=text)
    if prefix == "13" and suffix:
        path = Path(suffix)
        ordering = partial(load_stored_order, source=path)
        return Order(text, ordering, "stored", file=path, graphbrew=text)
    if prefix == "14":
        return Order(text, None, policy="rule", reuse=_parse_rule_reuse(text), graphbrew=text)
    if match := re.fullmatch(r"(.+\.py):(\w+)", text):
        path = Path(match[1])
        ordering = partial(call_file_function, path=path, name=match[2], parameters={})
        return Order(text, ordering, "function", file=path)
    if prefix in registry.NAMES_BY_GRAPHBREW_STRING and suffix:
        raise InputError(f"order {text!r}: the token {suffix!r} is not supported")
    raise InputError(f"order {prefix!r} is not supported; {_format_hint(prefix)}")


def _parse_rule_reuse(text: str) -> int:
    """Return the reuse at the end of `text`, GraphBrew's string for the rule."""
    *tokens, reuse = text.split(":")
    if tuple(tokens) == _RULE_TOKENS and re.fullmatch(r"[1-9]\d*", reuse):
        return int(reuse)
    pairs = zip(text.split(":"), (*_RULE_TOKENS, None), strict=False)
    invalid_token = next((token for token, expected in pairs if token != expected), text)
    raise InputError(
        f"order {text!r}: the token {invalid_token!r} is not supported; "
        f"the rule is {':'.join(_RULE_TOKENS)}:REUSE"
    )


def _format_hint(unknown_name: str) -> str:
    if unknown_name.endswith(".py"):
        return f"name the function too, as in '{unknown_name}:my_order'"
    if unknown_name.endswith(".lo"):
        return f"a stored mapping is '13:{unknown_name}'"
    names = [*registry.ORDERINGS, "rule", "auto"]
    matches = difflib.get_close_matches(unknown_name, names, 1)
    return f"did you mean {matches[0]!r}?" if matches else f"choose from {', '.join(names)}"
