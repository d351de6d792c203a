"""The graphs of each campaign: the study's, other real ones, generated ones, and the user's own."""

import csv
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from reorderlab.errors import InputError
from reorderlab.models.config import Config, OwnGraph, format_unknown_choice, read_yaml
from reorderlab.models.serialization import to_json_value
from reorderlab.resources import get_project_path

CAMPAIGNS = ("demo", "study", "standins", "own", "fresh", "advice", "training")
GENERATED_PHASES = {"demo": "demo", "standins": "standin"}
FINAL_HOLDOUTS = "rule2_holdout"


class DownloadSource(NamedTuple):
    """A published file, and the `ReadOptions` arguments that give the study's numbering."""

    urls: tuple[str, ...]
    """Locations of the same file, in the order in which they are tried."""
    read_options: dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """A graph of a campaign. It has a `recipe`, a `path`, or else is downloaded or mirrored."""

    name: str
    campaign: str
    phase: str
    origin: str
    vertices: int | None = None
    edges: int | None = None
    download_sources: tuple[DownloadSource, ...] = ()
    read_options: dict[str, Any] = field(default_factory=dict)
    """The arguments of `ReadOptions`, for the user's file or a mirror's."""
    note: str = ""
    recipe: dict[str, Any] | None = None
    """The generator's arguments."""
    path: str | None = None
    """The user's own file."""


def load_entries(config: Config) -> list[Entry]:
    """Return the graphs of all campaigns. Raise InputError if `config.graphs` names another."""
    entries = [
        *_read_catalogue(Path(config.catalogue or get_project_path("config/graphs.csv")), "study"),
        *_read_recipes(Path(config.generated or get_project_path("config/generated.yaml"))),
        *(_create_own_entry(name, spec) for name, spec in config.own_graphs.items()),
    ]
    _check_unique_names([entry.name for entry in entries])
    # These campaigns share graphs, so their names are unique only within each.
    entries += _read_catalogue(get_project_path("config/fresh.csv"), "fresh")
    entries += _read_advice_entries()
    for campaign in CAMPAIGNS:
        _check_unique_names([entry.name for entry in entries if entry.campaign == campaign])
    names = [entry.name for entry in entries]
    for name in set(config.graphs or ()) - set(names):
        raise InputError(f"config: graphs: {format_unknown_choice(name, names)}")
    return entries


def get_default_target(config: Config) -> str:
    """Return `config.campaign`, else the campaign of `graphs` or `own_graphs`, else `study`."""
    if config.campaign:
        return config.campaign
    names = config.graphs or config.own_graphs
    return next((entry.campaign for entry in load_entries(config) if entry.name in names), "study")


def _check_unique_names(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"config: two graphs are named {name!r}; rename yours")


def _read_catalogue(path: Path, campaign: str) -> list[Entry]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            return [_parse_catalogue_row(row, campaign) for row in csv.DictReader(file)]
    except KeyError as error:
        raise InputError(f"{path}: the column {error} is missing") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def _parse_catalogue_row(row: dict[str, str], campaign: str) -> Entry:
    # Ids that count from 1 are kept too: fitting the vertex count drops the unused vertex 0.
    snap = {"ids": "compact" if row["snap_ids"] == "compact" else "keep"}
    archive = {"ids": "keep", "member": row["member"] or None}
    candidates = (
        DownloadSource((row["snap_url"],), snap),
        DownloadSource(tuple(filter(None, (row["url"], row.get("fallback_url")))), archive),
    )
    sources = tuple(source for source in candidates if any(source.urls))
    return Entry(
        row["name"],
        campaign,
        row["phase"],
        "real",
        vertices=int(row["vertices"]),
        edges=int(row["edges"]) if row["edges"] else None,
        download_sources=sources,
        # The reader finds the graph in SuiteSparse's and KONECT's archives, and in a repacked one.
        read_options=snap if sources else archive | snap,
        note=row["note"],
    )


def _read_recipes(path: Path) -> list[Entry]:
    recipes = read_yaml(path)
    for campaign in recipes.keys() - GENERATED_PHASES.keys():
        raise InputError(f"{path}: {format_unknown_choice(campaign, GENERATED_PHASES)}")
    entries = []
    for campaign, graphs in recipes.items():
        for name, recipe in graphs.items():
            for missing in {"kind", "vertices", "avg_degree"} - recipe.keys():
                raise InputError(f"{path}: {name}: {missing!r} is missing")
            phase = GENERATED_PHASES[campaign]
            entries.append(Entry(name, campaign, phase, "generated", recipe=recipe))
    return entries


def _read_advice_entries() -> list[Entry]:
    entries = []
    for campaign, graphs in read_yaml(get_project_path("config/advice.yaml")).items():
        for name, recipe in graphs.items():
            origin = "generated" if recipe else "real"
            entries.append(Entry(name, campaign, f"advice_{origin}", origin, recipe=recipe))
    return entries


def _create_own_entry(name: str, spec: str | OwnGraph) -> Entry:
    options = {"path": spec} if isinstance(spec, str) else to_json_value(spec)
    campaign, path = options.pop("campaign", "own"), options.pop("path")
    return Entry(name, campaign, "own", "own", read_options=options, path=path)
