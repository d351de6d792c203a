"""Seeded graphs of five kinds, each numbered the way that published graphs of its kind are."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real

import numpy as np
from numpy.random import Generator
lazy from scipy.spatial import KDTree

from reorderlab.errors import InputError
from reorderlab.graph.build import from_edges
from reorderlab.graph.csr import MAX_VERTICES, Graph

type Endpoints = tuple[np.ndarray, np.ndarray]
# Edges are sampled in chunks, so that the temporary arrays stay in cache.
CHUNK_SIZE = 2**16


def generate(kind: str, vertices: int, avg_degree: float, seed: int = 0, **shape: float) -> Graph:
    """Return a random graph of a `kind` in KINDS. `shape` has that kind's own parameters.

    Duplicate edges merge, so the mean degree of a skewed kind is somewhat below `avg_degree`.
    """
    if kind not in KINDS:
        raise InputError(f"unknown graph kind {kind!r}; choose from {', '.join(KINDS)}")
    parameters = list(inspect.signature(KINDS[kind]).parameters)[3:]
    for name in shape.keys() - parameters:
        valid_names = ", ".join(parameters) or "none"
        raise InputError(f"a {kind} graph has no parameter {name!r}; it has {valid_names}")
    for name, value in {"vertices": vertices, "seed": seed}.items():
        if not isinstance(value, Integral):
            raise InputError(f"{name} must be an integer, not {value!r}")
    _validate_range("vertices", vertices, 2, MAX_VERTICES)
    _validate_range("avg_degree", avg_degree, 1, vertices - 1)
    _validate_range("seed", seed, 0, math.inf)
    endpoints = KINDS[kind](np.random.default_rng(seed), vertices, avg_degree, **shape)
    return from_edges(*endpoints, vertices)


def _validate_range(name: str, value: float, low: float, high: float) -> None:
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"{name} must be between {low} and {high}, not {value!r}")


def _generate_road(rng: Generator, vertices: int, avg_degree: float) -> Endpoints:
    """Return the edges of a planar grid with gaps and a few diagonals, numbered row by row."""
    _validate_range("a road graph's avg_degree", avg_degree, 1, 4)
    width = math.isqrt(vertices)
    sources, targets = [], []
    for right, down, fraction in ((1, 0, 0.48), (0, 1, 0.48), (1, 1, 0.04)):
        step = right + down * width
        selected = np.flatnonzero(rng.random(vertices - step) < fraction * avg_degree / 2)
        selected = selected[selected % width + right < width].astype(np.int32)
        sources.append(selected)
        targets.append(selected + step)
    return np.concatenate(sources), np.concatenate(targets)


def _generate_geometric(rng: Generator, vertices: int, avg_degree: float) -> Endpoints:
    """Return the pairs of nearby random points in the unit square, numbered strip by strip."""
    radius = math.sqrt(avg_degree / (math.pi * vertices))
    points = rng.random((vertices, 2))
    points = points[np.argsort(points[:, 0] // radius + points[:, 1], kind="stable")]
    pairs = KDTree(points, balanced_tree=False).query_pairs(radius, output_type="ndarray")
    return pairs[:, 0].astype(np.int32), pairs[:, 1].astype(np.int32)


def _generate_kronecker(rng: Generator, vertices: int, avg_degree: float) -> Endpoints:
    """Return Graph500's edges, with its random numbering. Ids are taken modulo `vertices`."""
    # One lookup in a table of outcomes selects the quadrants of three levels.
    quadrants = np.array([[0.57, 0.19], [0.19, 0.05]])
    cumulative = np.kron(np.kron(quadrants, quadrants), quadrants).cumsum()
    outcomes = np.searchsorted(cumulative, (np.arange(2**16) + 0.5) / 2**16).astype(np.uint8)
    levels = (vertices - 1).bit_length()
    labels = rng.permutation(vertices).astype(np.int32)
    endpoints = np.empty((2, round(vertices * avg_degree / 2)), np.int32)
    for start in range(0, endpoints.shape[1], CHUNK_SIZE):
        chunk = endpoints[:, start : start + CHUNK_SIZE]
        cells = np.zeros(chunk.shape, np.int64)
        for _ in range(0, levels, 3):
            outcome = outcomes.take(rng.integers(2**16, size=chunk.shape[1], dtype=np.uint16))
            cells <<= 3
            cells |= np.stack((outcome >> 3, outcome & 7))
        chunk[:] = labels.take(cells >> (-levels % 3), mode="wrap")
    return endpoints[0], endpoints[1]


def _generate_clustered(
    is_web: bool,
    rng: Generator,
    vertices: int,
    avg_degree: float,
    exponent: float = 2.5,
    max_degree: float | None = None,
    mixing: float = 0.3,
    cliques: float = 0.3,
) -> Endpoints:
    """Return edges with power-law degrees, in communities of consecutive ids.

    The fraction `cliques` of a vertex's edges is in a clique, as in BTER (Seshadhri et al., 2012).
    Of the others, the fraction `mixing` leaves the community. If `is_web`, communities are larger,
    and a vertex links mostly to nearby ids, as a page does in URL order.
    """
    max_degree = max(avg_degree, vertices / 20) if max_degree is None else max_degree
    _validate_range("exponent", exponent, 1.2, 100)
    _validate_range("max_degree", max_degree, avg_degree, vertices - 1)
    _validate_range("mixing", mixing, 0, 1)
    _validate_range("cliques", cliques, 0, 1)
    sorted_degrees = _compute_power_law(vertices, avg_degree, exponent, max_degree)
    degrees, clique_sizes = _assign_cliques(rng, sorted_degrees, cliques)
    excess_degrees = np.maximum(degrees - np.repeat(clique_sizes - 1, clique_sizes), 0)
    stub_counts = (excess_degrees + rng.random(vertices)).astype(np.int32)
    first, width = _assign_communities(rng, stub_counts, avg_degree * (64 if is_web else 16))

    def sample_positions(owners: np.ndarray) -> np.ndarray:
        fractions = rng.random(len(owners))
        if is_web:
            distances = 4 * (stub_counts[owners] + avg_degree) * (2 * fractions - 1)
            fractions = (owners - first[owners] + distances) / width[owners]
            fractions -= np.floor(fractions)
        positions = first[owners] + fractions * width[owners]
        # Either stub can make an edge external. Cubing favours nearby communities, nesting them.
        external = np.flatnonzero(rng.random(len(owners)) < 1 - math.sqrt(1 - mixing))
        displacements = vertices / 2 * rng.uniform(-1, 1, len(external)) ** 3
        positions[external] = owners[external] + displacements
        return positions / vertices

    stub_edges = _match_stubs(stub_counts, sample_positions)
    parts = zip(stub_edges, _list_clique_edges(clique_sizes), strict=True)
    sources, targets = map(np.concatenate, parts)
    return sources, targets


def _compute_power_law(count: int, mean: float, exponent: float, max_value: float) -> np.ndarray:
    """Return `count` ascending quantiles. The sum of a random sample would vary widely by seed."""
    values = ((np.arange(count, 0, -1) - 0.5) / count) ** (-1 / (exponent - 1))
    for _ in range(100):
        clipped = values.clip(1, max_value)
        if math.isclose(clipped.mean(), mean, rel_tol=1e-3):
            break
        values *= mean / clipped.mean()
    return clipped


def _assign_cliques(
    rng: Generator, sorted_degrees: np.ndarray, fraction: float
) -> tuple[np.ndarray, np.ndarray]:
    """Group vertices of similar degree and shuffle the groups. Return degrees and group sizes."""
    is_hub = sorted_degrees > 20 * sorted_degrees.mean()
    group = np.cumsum(np.where(is_hub, 1, 1 / (1 + fraction * sorted_degrees))).astype(np.int64)
    group = rng.permutation(group[-1] + 1)[group]
    return sorted_degrees[np.argsort(group, kind="stable")], np.bincount(group)


def _list_clique_edges(sizes: np.ndarray) -> Endpoints:
    """Return the edges of cliques of consecutive ids with these `sizes`."""
    ids = np.arange(sizes.sum(), dtype=np.int32)
    later_members = np.repeat(sizes.cumsum(), sizes) - ids - 1
    targets = np.repeat(ids - later_members.cumsum() + later_members + 1, later_members)
    targets += np.arange(len(targets))
    return np.repeat(ids, later_members), targets.astype(np.int32)


def _assign_communities(
    rng: Generator, stub_counts: np.ndarray, median_size: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first id and the size of each vertex's community. A hub's spans several."""
    vertices = len(stub_counts)
    sizes = np.ceil(median_size * rng.lognormal(size=vertices // 8 + 1))
    bounds = np.unique(np.r_[0, sizes.cumsum().clip(max=vertices), vertices]).astype(np.int64)
    sizes = np.diff(bounds)
    first, size = np.repeat(bounds[:-1], sizes), np.repeat(sizes, sizes)
    width = np.maximum(size, 6 * stub_counts.astype(np.int64)).clip(max=vertices)
    return first - (width - size) // 2, width


def _match_stubs(
    stub_counts: np.ndarray, sample_positions: Callable[[np.ndarray], np.ndarray]
) -> Endpoints:
    """Give each stub (half-edge) a position on a circle of length 1, and join adjacent stubs."""
    owners = np.repeat(np.arange(len(stub_counts), dtype=np.int32), stub_counts)
    keys = np.empty(len(owners), np.int64)
    for start in range(0, len(owners), CHUNK_SIZE):
        chunk = owners[start : start + CHUNK_SIZE].astype(np.int64)
        positions = (sample_positions(chunk) * 2**32).astype(np.int64)
        keys[start : start + CHUNK_SIZE] = positions << 32 | chunk
    keys.sort()
    owners[:] = keys  # Truncates to the low 32 bits.
    return owners[:-1:2], owners[1::2]


KINDS: dict[str, Callable[..., Endpoints]] = {
    "road": _generate_road,
    "geometric": _generate_geometric,
    "kronecker": _generate_kronecker,
    "social": partial(_generate_clustered, False),
    "web": partial(_generate_clustered, True, exponent=2.2, mixing=0.04),
}
