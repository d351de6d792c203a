"""Telling `index,source,target` from `source,target,weight` in a table without a header."""

import numpy as np

MAX_ROWS = 2**17
MIN_ROWS = 3
SMALL_ROW_COUNT = 8
"""In fewer rows, a first column that never repeats is no evidence of a row index."""


def may_be_row_index(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> bool:
    """Return True if the column `first` could number the rows. `third` is a leading sample.

    A row index never repeats. Neither do the sources of a weighted forest or cycle, or of a few
    edges from a large graph, so both readings are tested for the shape of an edge list.
    """
    row_count = _count_index_rows(first[:MAX_ROWS])
    if row_count < MIN_ROWS:
        return False
    first, second, third = (ids[:row_count].astype(float) for ids in (first, second, third))
    sample = second[: len(third)]
    is_simple = (sample != third).all() and len({*zip(sample, third, strict=True)}) == len(third)
    could_be_ids = bool(is_simple and np.ptp(third))
    if row_count < SMALL_ROW_COUNT:
        is_path = (third[:-1] == sample[1:]).all() and first[0] == 0
        has_mutual_pair = _has_short_cycle(first, second)
        is_unlinked = not (np.isin(first, second).any() or _has_same_range(first, second, 2))
        is_related = np.isin(third, sample).any() or _has_same_range(sample, third, 4)
        is_implausible = has_mutual_pair or (is_unlinked and is_related)
        return could_be_ids and bool(is_path or is_implausible)
    if (first == second).any():
        return True
    is_ordered = (sample < third).all() or (sample > third).all()
    if could_be_ids and is_ordered and _has_same_range(sample, third, 2.5):
        return True
    root_count = _count_roots(first, second)
    is_linked = np.isin(second, first).mean() > 0.5
    if is_linked and _is_distinct(second):  # Paths or cycles.
        spans_ids = len(third) >= 2 * SMALL_ROW_COUNT and _has_same_range(second, third, 1.2)
        return could_be_ids and bool(spans_ids or (third[:-1] == sample[1:]).all())
    # Sources that are listed one after another also form a forest with their index.
    run_count = 1 + np.count_nonzero(np.diff(second[np.argsort(first)]))
    if could_be_ids and run_count == len(np.unique(second)) < row_count:
        return True
    if root_count == 1:
        return False
    if could_be_ids and _has_same_range(sample, third, 1.5):
        return True
    return not (_has_same_range(first, second, 1.5) or (root_count and is_linked))


def _count_index_rows(first: np.ndarray) -> int:
    """Return the number of leading rows in which `first` is an index, or 0 if it is none."""
    if _is_distinct(first):
        return len(first)
    # The index of concatenated frames ascends, and restarts with each frame.
    steps = np.diff(first)
    restarts = np.flatnonzero(steps < 0)
    return int(restarts[0]) + 1 if steps.all() and 8 * len(restarts) < len(first) else 0


def _is_distinct(ids: np.ndarray) -> bool:
    return bool(np.diff(np.sort(ids)).all())


def _has_same_range(left: np.ndarray, right: np.ndarray, factor: float) -> bool:
    """Return True if the maxima of `left` and `right` differ by less than `factor`."""
    low, high = sorted((left.max() + 1, right.max() + 1))
    return bool(high < factor * low)


def _has_short_cycle(sources: np.ndarray, targets: np.ndarray) -> bool:
    """Return True if an edge is a loop or the reverse of another."""
    edges = {*zip(sources, targets, strict=True)}
    return any((target, source) in edges for source, target in edges)


def _count_roots(children: np.ndarray, parents: np.ndarray) -> int:
    """Return the number of trees of the distinct `children`, or 0 if `parents` form a cycle."""
    vertices, indices = np.unique([children, parents], return_inverse=True)
    ancestors = np.arange(len(vertices))
    ancestors[indices[0]] = indices[1]
    for _ in range(len(vertices).bit_length()):
        ancestors = ancestors[ancestors]
    return 0 if np.isin(ancestors, indices[0]).any() else len(vertices) - len(children)
