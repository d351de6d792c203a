"""The workflow's config: its model, its JSON Schema, and loading it with overrides."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
import yaml
from msgspec import Meta

from reorderlab import machine
from reorderlab.errors import InputError
from reorderlab.models.serialization import Model, NonNegative, Positive, PositiveCount
from reorderlab.resources import get_project_path

USABLE_MEMORY_FRACTION = 0.9
DEFAULT_THREADS = 2
NAME_PATTERN = "^[A-Za-z0-9][A-Za-z0-9_.+-]*$"
MAX_SEED = 2**64 - 1
MAX_REUSE = 10**12

type Name = Annotated[str, Meta(pattern=NAME_PATTERN)]
type Items[T] = Annotated[list[T], Meta(min_length=1)]
type Reuse = Annotated[int, Meta(gt=0, le=MAX_REUSE)] | Annotated[float, Meta(gt=0, le=MAX_REUSE)]
type ThreadCount = Annotated[int, Meta(ge=1, le=1024)]
type Engine = Literal["reorderlab", "graphbrew"]
type StartName = Literal["given", "shuffled"]
type IdRule = Literal["compact", "keep", "one_based"]
type JoinableCampaign = Literal["demo", "study", "fresh", "standins", "own", "advice"]
type Target = Literal["demo", "study", "holdouts", "fresh", "standins", "own", "advice", "training"]


class OwnGraph(Model, omit_defaults=True):
    """A user's graph file, the campaign that it joins, and the options for reading it."""

    path: str
    campaign: JoinableCampaign = "own"
    ids: IdRule | None = None
    member: str | None = None
    columns: str | list[str | int] | None = None
    header: bool | None = None
    format: str | None = None
    directed: bool | None = None
    bipartite: bool | None = None


class ArmSpec(Model):
    """An arm: an `order`, or a `command` with its `format`, `seconds_pattern` and `timeout`.

    A list among `parameters` gives one arm for each value. `seconds` is the cost of a stored
    mapping, for all graphs or by graph.
    """

    order: str | None = None
    command: Items[str | int | float] | None = None
    format: str | None = None
    seconds_pattern: str | None = None
    timeout: Positive | None = None
    parameters: dict[str, Any] = msgspec.field(default_factory=dict)
    seconds: NonNegative | dict[str, NonNegative] | None = None


type Arms = dict[Name, str | int | ArmSpec]


class Config(Model):
    """The workflow's settings. config/config.yaml has the defaults and their meanings."""

    graphs: Items[str] | None
    own_graphs: dict[Name, str | OwnGraph]
    arms: Arms | list[str | int] | None
    extra_arms: Arms
    baseline: str
    kernels: Items[str] | None
    reuses: Items[Reuse] | None
    starts: Items[StartName] | None
    catalogue: str | None
    generated: str | None
    mirror: str | None
    offline: bool
    results: Annotated[str, Meta(min_length=1)]
    engine: Items[Engine]
    graphbrew: str | None
    threads: Items[ThreadCount] | None
    precision: Annotated[float, Meta(gt=0, le=1)]
    budget: Annotated[float, Meta(ge=0, le=1e9)] | None
    draws: PositiveCount
    trials: PositiveCount
    max_trials: PositiveCount
    seed: Annotated[int, Meta(ge=0, extra_json_schema={"maximum": MAX_SEED})]
    llc: PositiveCount | None
    simulated_cache: PositiveCount
    memory: PositiveCount | None
    timeout: Positive | None
    time_limit: NonNegative | None
    campaign: Target | None
    force: bool

    @property
    def engines(self) -> list[str]:
        """The distinct items of `engine`, with `reorderlab` first."""
        return [name for name in get_args(Engine.__value__) if name in self.engine]

    @property
    def thread_counts(self) -> list[int]:
        """The distinct `threads` in descending order. The first is the evidence's primary one."""
        counts = self.threads or [min(DEFAULT_THREADS, machine.count_usable_cpus())]
        return sorted(set(counts), reverse=True)

    @property
    def prepare_threads(self) -> int:
        """Half the threads, so that preparing overlaps the warm-up and the downloads."""
        return max(1, self.thread_counts[0] // 2)

    @property
    def memory_limit(self) -> int:
        """The bytes that one graph's job may use."""
        return self.memory or int(USABLE_MEMORY_FRACTION * machine.get_memory_limit())


_LIST_KEYS = ("graphs", "arms", "kernels", "reuses", "starts", "engine", "threads")
_SIZE_KEYS = ("llc", "simulated_cache", "memory")
_CHOICES_BY_KEY = {
    "engine": get_args(Engine.__value__),
    "starts": get_args(StartName.__value__),
    "ids": get_args(IdRule.__value__),
    "campaign": get_args(Target.__value__),
    **dict.fromkeys(("offline", "force", "header", "directed", "bipartite"), ("true", "false")),
}


def load_config(overrides: Mapping[str, Any]) -> Config:
    """Return the defaults with `overrides` applied. An InputError names an invalid key."""
    values = read_yaml(get_project_path("config/config.yaml"))
    for key in overrides.keys() - values.keys():
        raise InputError(f"config: {format_unknown_choice(key, values)}")
    values |= overrides
    for field in msgspec.structs.fields(Config):
        try:
            values[field.name] = _parse_value(field.name, values[field.name], field.type)
        except InputError as error:
            raise InputError(f"config: {field.name}: {error}") from error
    values["max_trials"] = max(values["max_trials"], values["trials"])
    return Config(**values)


def _parse_value(key: str, value: Any, value_type: Any) -> Any:
    """Return `value` as a `value_type`. `--config` passes lists and nested values as text."""
    if value is None or value == "null":
        return _convert_value(key, None, value_type)
    if isinstance(value, Mapping):
        return _parse_mapping(key, value, value_type)
    if key in _SIZE_KEYS:
        return machine.parse_size(value)
    if key in _LIST_KEYS and not isinstance(value, list | tuple):
        value = [item.strip() for item in str(value).split(",") if item.strip()]
    value = _convert_value(key, value, value_type)
    if key in ("mirror", "graphbrew") and not Path(value).is_dir():
        raise InputError(f"{Path(value).absolute()} is not a directory")
    if key == "seed" and value > MAX_SEED:
        raise InputError(f"{value} exceeds the maximum of {MAX_SEED}")
    return value


def _parse_mapping(key: str, mapping: Mapping[str, Any], mapping_type: Any) -> dict[str, Any]:
    """Convert `mapping` one item at a time, since msgspec's errors omit a dictionary's keys."""
    result = _convert_value(key, {}, mapping_type)
    for name, item in mapping.items():
        if not re.match(NAME_PATTERN, str(name)):
            raise InputError(f"the name {name!r} may contain only letters, digits and _ . + -")
        if isinstance(item, Mapping):
            item = {field: None if value == "null" else value for field, value in item.items()}
        try:
            result |= _convert_value(key, {str(name): item}, mapping_type)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return result


def _convert_value(key: str, value: Any, value_type: Any) -> Any:
    """Return `value` as a `value_type`. The InputError for a misspelt choice names the nearest."""
    try:
        return msgspec.convert(value, value_type, strict=False)
    except msgspec.ValidationError as error:
        cause, _, location = str(error).partition(" - at ")
        prefix = ""
        if match := re.match(r"`\$\[\.\.\.\]\.(\w+)", location):
            key, prefix = match[1], f"{match[1]}: "
            value = next(iter(value.values()))[key]
        choices = _CHOICES_BY_KEY.get(key, ())
        for item in value if isinstance(value, list) else [value]:
            if choices and item not in choices:
                raise InputError(prefix + format_unknown_choice(item, choices)) from error
        raise InputError(f"{prefix}{value!r} is invalid: {cause}") from error


def generate_config_schema() -> str:
    """Return the text of workflow/schemas/config.schema.yaml."""
    schema = msgspec.json.schema(Config)
    del schema["$defs"]["Config"]["required"]  # Every key has a default.
    properties = schema["$defs"]["Config"]["properties"]
    for key in _LIST_KEYS + _SIZE_KEYS:  # `_parse_value` also accepts 1,2 and 22MiB.
        properties[key] = {"anyOf": [properties[key], {"type": ["string", "number"]}]}
    header = "# Generated from models/config.py by `reorderlab campaign schema`.\n"
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    text = yaml.safe_dump(dialect | schema, sort_keys=False, default_flow_style=None, width=120)
    return header + text


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping in the YAML file at `path`."""
    try:
        content = yaml.safe_load(path.read_text())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a mapping of names to values")
    return content


def format_unknown_choice(value: object, choices: Iterable[str]) -> str:
    """Return an error message that names `value` and the most similar of `choices`."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(value).lower(), by_lower_case, n=1, cutoff=0)
    return f"{value!r} is not known; the nearest valid choice is {by_lower_case[nearest[0]]!r}"
