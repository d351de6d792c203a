"""A renumbering of vertices: a permutation and its inverse."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from reorderlab.errors import InputError
from reorderlab.runtime.intrinsics import prefetch
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.team import Team, barrier, fill_array, get_static_range, reduce_sum
from reorderlab.runtime.templates import team_template


@dataclass(frozen=True, eq=False)
class Mapping:
    old_of_new: np.ndarray
    """Entry i is the vertex that gets id i."""
    new_of_old: np.ndarray
    """Entry v is the id that vertex v gets."""

    @classmethod
    def from_old_of_new(cls, old_of_new: ArrayLike) -> Mapping:
        """Return the mapping for `old_of_new`. Raises InputError unless that is a permutation."""
        ids = np.asarray(old_of_new)
        if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
            raise InputError(
                "a mapping must be a one-dimensional array of integers, "
                f"not {ids.dtype} of shape {ids.shape}"
            )
        if ids.dtype != np.int32:
            # A narrowing cast must not turn a huge id into a valid one.
            ids = np.where((ids >= 0) & (ids < len(ids)), ids.astype(np.int32), -1)
        ids = np.ascontiguousarray(ids)
        return cls(ids, invert_permutation(ids))

    def compute_fingerprint(self) -> str:
        """Return the SHA-256 of `old_of_new` as little-endian int32."""
        return hashlib.sha256(self.old_of_new.astype("<i4", copy=False).data).hexdigest()


def invert_permutation(permutation: np.ndarray) -> np.ndarray:
    """Return the inverse of the int32 array `permutation`. Raises InputError if it is not one."""
    inverse = np.empty_like(permutation)
    if _fill_inverse(thread_count(len(inverse)), permutation, inverse):
        raise InputError(
            f"the mapping is not a permutation of {len(inverse)} vertices: "
            f"vertex {np.argmin(inverse)} is missing"
        )
    return inverse


@team_template
def _fill_inverse(team: Team, permutation: np.ndarray, inverse: np.ndarray) -> int:
    """Fill `inverse`, with -1 for an id that `permutation` lacks. Return the count of those."""
    fill_array(team, inverse, -1)
    first, last = get_static_range(team, len(permutation))
    for index in range(first, last):
        prefetch(inverse, permutation[min(index + 32, last - 1)])
        if 0 <= permutation[index] < len(permutation):
            inverse[permutation[index]] = index
    barrier(team)
    missing_count = 0
    for index in range(first, last):
        missing_count += int(inverse[index] < 0)
    return reduce_sum(team, missing_count)
