"""The candidate's options, and the parser of GraphBrew's `12:` strings that specify them."""

import re
from dataclasses import dataclass
from typing import Any

from reorderlab.errors import InputError

CANDIDATE_STRING = (
    "12:leiden:compose:sg_none:comm_size_desc:intra_gorder:gw8:cd_parallel:sgmb4096"
    ":gordf5000:norefine:2:2"
)

_REQUIRED_TOKENS = ("leiden", "compose", "norefine")
_FLAG_TOKENS: dict[str, dict[str, bool]] = {
    **{token: {} for token in (*_REQUIRED_TOKENS, "sg_none")},
    "comm_size_desc": {"sort_by_size": True},
    "comm_identity": {"sort_by_size": False},
    "intra_gorder": {"use_gorder": True},
    "intra_bfs": {"use_gorder": False},
    "cd_parallel": {"is_parallel": True},
    "cd_serial": {"is_parallel": False},
}
_FIELDS_BY_PREFIX = {"gw": "window_size", "gordf": "max_gorder_size", "sgmb": "batch_size"}


@dataclass(frozen=True)
class CandidateOptions:
    """The defaults are GraphBrew's, for a string with only the required tokens."""

    sort_by_size: bool = True
    use_gorder: bool = False
    window_size: int = 5
    max_gorder_size: int = 2**31
    is_parallel: bool = False
    batch_size: int = 1
    max_sweeps: int = 10
    max_passes: int = 10


def parse_options(order_string: str) -> CandidateOptions:
    """Parse the tokens that follow `12:` in `order_string`."""
    tokens, positional_fields = order_string.split(":")[1:], ["max_sweeps", "max_passes"]
    fields: dict[str, Any] = {}
    for token in tokens:
        match = re.fullmatch(r"(gw|gordf|sgmb|)([1-9]\d{0,8})", token)
        if token in _FLAG_TOKENS:
            fields |= _FLAG_TOKENS[token]
        elif match and (match[1] or positional_fields):
            fields[_FIELDS_BY_PREFIX.get(match[1]) or positional_fields.pop(0)] = int(match[2])
        else:
            raise InputError(f"order {order_string!r}: the token {token!r} is not supported")
    for token in _REQUIRED_TOKENS:
        if token not in tokens:
            raise InputError(f"order {order_string!r}: the token {token!r} is required")
    return CandidateOptions(**fields)


FROZEN_OPTIONS = parse_options(CANDIDATE_STRING)
