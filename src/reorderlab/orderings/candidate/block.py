"""One community's range of ids in the layout."""

from typing import NamedTuple

import numpy as np

from reorderlab.graph.csr import Rows
from reorderlab.graph.gather import gather_rows


class Block(NamedTuple):
    members: np.ndarray
    """In id order, until the block is reordered."""
    start: int
    positions: np.ndarray
    """By vertex, for the entire graph: `positions[members[i]] == start + i`."""
    graph: Rows
    keys: np.ndarray
    bounds: np.ndarray
    """`keys` and `bounds` are this thread's buffers for `gather_positions`."""


def gather_positions(block: Block, rows: np.ndarray) -> int:
    """Gather a batch from the start of `rows`, and return its row count.

    `block.keys[bounds[i]:bounds[i + 1]]` then holds the positions of the neighbours of `rows[i]`.
    """
    offsets, neighbors = block.graph
    return gather_rows(rows, offsets, neighbors, block.positions, block.keys, block.bounds)


def contains_index(block: Block, index: int) -> bool:
    """Return True if `index`, a position minus `block.start`, belongs to a member."""
    return (index >= 0) & (index < len(block.members))
