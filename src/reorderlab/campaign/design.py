"""What a campaign measures: its arms, kernels, reuse counts and starting orders."""

import math
from dataclasses import dataclass
from pathlib import Path

from reorderlab.campaign.arms import StatedSeconds, load_arms
from reorderlab.errors import InputError
from reorderlab.kernels.registry import KERNELS
from reorderlab.measure.settings import Settings, parse_engine_order
from reorderlab.models.config import Config, format_unknown_choice, read_yaml
from reorderlab.resources import get_project_path
from reorderlab.selector.rule import STUDY_KERNELS


@dataclass(frozen=True)
class Design:
    """A campaign's defaults, with the config applied."""

    sweep: list[Settings]
    """The settings for each thread count. The first is the evidence's primary one."""
    starts: list[str]
    reuses: list[float]
    mapping_seconds: StatedSeconds
    time_limit: float
    """The seconds of a timing job that draws beyond `Settings.draws` must end within."""


def load_design(config: Config, campaign: str, engine: str) -> Design:
    """Return the design of `campaign` on `engine`. Raise InputError for an invalid setting."""
    defaults = read_yaml(get_project_path("config/campaigns.yaml"))[campaign]
    arms, seconds = load_arms(config, defaults.get(f"{engine}_arms", defaults["arms"]), engine)
    if config.baseline not in arms:
        raise InputError(f"config: baseline: {config.baseline!r} is not an arm: {', '.join(arms)}")
    known_kernels = KERNELS if engine == "reorderlab" else STUDY_KERNELS
    kernels = config.kernels or defaults["kernels"]
    for kernel in set(kernels) - set(known_kernels):
        raise InputError(f"config: kernels: {format_unknown_choice(kernel, known_kernels)}")
    reuses = sorted(set(config.reuses or defaults["reuses"]))
    has_policy = any(parse_engine_order(engine, order).policy for order in arms.values())
    sweep = [
        Settings(
            threads=threads,
            engine=engine,
            graphbrew=Path(config.graphbrew) if config.graphbrew else None,
            arms=arms,
            kernels=tuple(name for name in known_kernels if name in kernels),
            policy_reuses=tuple(reuses) if has_policy else (),
            draws=config.draws,
            trials=config.trials,
            max_trials=config.max_trials,
            precision=config.precision,
            budget=defaults["budget"] if config.budget is None else config.budget,
            seed=config.seed,
            llc_bytes=config.llc,
            simulated_cache_bytes=config.simulated_cache,
        )
        for threads in config.thread_counts
    ]
    starts = sorted(set(config.starts or defaults["starts"]))
    limit = defaults.get("time_limit", math.inf) if config.time_limit is None else config.time_limit
    return Design(sweep, starts, reuses, seconds, limit)
