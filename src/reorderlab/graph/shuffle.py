"""The study's seeded shuffle and its edge weights, both from SplitMix64."""

from dataclasses import replace

import numpy as np

from reorderlab.graph.csr import Graph
from reorderlab.graph.mapping import Mapping, invert_permutation
from reorderlab.graph.relocate import relocate_graph
from reorderlab.runtime.pool import thread_count
from reorderlab.runtime.team import Team, check_interrupt, iter_dynamic_chunks
from reorderlab.runtime.templates import team_template, template

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
WEIGHT_SALT = np.uint64(0x27491095)


def mix_bits(z: np.uint64) -> np.uint64:
    """Return SplitMix64's output for the state `z`."""
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


def shuffle_graph(graph: Graph, seed: int) -> Graph:
    """Return `graph` renumbered by `compute_shuffled_ids` with `seed`."""
    new_of_old = compute_shuffled_ids(graph.vertices, seed)
    return relocate_graph(graph, Mapping(invert_permutation(new_of_old), new_of_old))


def compute_shuffled_ids(vertices: int, seed: int) -> np.ndarray:
    """Return a random permutation of `range(vertices)`. Entry v is the new id of vertex v."""
    ids = np.arange(vertices, dtype=np.int32)
    _shuffle_fisher_yates(ids, np.uint64(seed % 2**64))
    return ids


@template
def _shuffle_fisher_yates(entries: np.ndarray, state: np.uint64) -> None:
    for last in range(len(entries) - 1, 0, -1):
        check_interrupt()
        bound = np.uint64(last + 1)
        while True:
            state += GOLDEN_GAMMA
            output = mix_bits(state)
            # Outputs below 2^64 mod bound are rejected, to avoid modulo bias.
            if output >= bound or output >= (np.uint64(0) - bound) % bound:
                break
        other = np.int64(output % bound)
        entries[last], entries[other] = entries[other], entries[last]


def attach_hash_weights(graph: Graph) -> Graph:
    """Return `graph` with weights of 1 to 255, which are hashes of the original ids."""
    weights, ids = np.empty(graph.arcs, np.uint8), graph.get_original_ids()
    _hash_weights(thread_count(graph.arcs), graph.offsets, graph.neighbors, ids, weights)
    return replace(graph, weights=weights)


@team_template
def _hash_weights(
    team: Team, offsets: np.ndarray, neighbors: np.ndarray, ids: np.ndarray, weights: np.ndarray
) -> None:
    for first, last in iter_dynamic_chunks(team, len(ids), 1024):
        for vertex in range(first, last):
            for arc in range(offsets[vertex], offsets[vertex + 1]):
                a, b = ids[vertex], ids[neighbors[arc]]
                edge = np.uint64(min(a, b)) << np.uint64(32) ^ np.uint64(max(a, b))
                digest = mix_bits((edge ^ WEIGHT_SALT) + GOLDEN_GAMMA)
                weights[arc] = digest % np.uint64(255) + np.uint64(1)
