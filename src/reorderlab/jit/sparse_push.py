"""`vxm` in time proportional to its terms: list them, sort them by column, and sum them.

Rows are validated as they are read, and may be unsorted. Each column's terms are summed in the same
order as in `products.vxm`.
"""

from typing import NamedTuple

import numpy as np

from reorderlab.jit.binding import BoundSemiring
from reorderlab.jit.masks import VectorMask
from reorderlab.jit.matrices import Csr
from reorderlab.jit.products import find_lower_bound, is_set
from reorderlab.jit.vectors import Sparse
from reorderlab.runtime.intrinsics import prefetch
from reorderlab.runtime.loops import Operator, get_entry
from reorderlab.runtime.templates import template
from reorderlab.runtime.values import convert_value, store_value

# A sort key is `column << TERM_BITS | term index`. That many terms take a fraction of a second.
TERM_BITS = 22
MALFORMED = -1


class Terms(NamedTuple):
    keys: np.ndarray
    positions: np.ndarray
    """The position of each term's entry in the matrix."""
    sources: np.ndarray
    """The position of each term's entry in the vector."""


def compute_sparse_vxm(
    bound: BoundSemiring,
    a: Csr,
    x: Sparse,
    mask: VectorMask,
    complement: bool,
    column_count: int,
    max_terms: int,
) -> Sparse | None:
    """Return `x @ a`, or None if it exceeds `max_terms` or reads a malformed or duplicate entry."""
    if len(x.indices) > max_terms or column_count >> (63 - TERM_BITS):
        return None
    count = _count_terms(a.offsets, a.indices, x.indices)
    if not 0 <= count <= min(max_terms, 1 << TERM_BITS):
        return None
    terms = Terms(np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64))
    count = _list_terms(a.offsets, a.indices, x.indices, mask, complement, column_count, terms)
    if count == MALFORMED:
        return None
    terms.keys[:count].sort()
    y = Sparse(np.empty(count, np.int64), np.empty(count, bound.identity.dtype), column_count)
    count = _sum_terms(bound.add, bound.multiply, bound.identity, a.values, x.values, terms, y)
    return None if count == MALFORMED else Sparse(y.indices[:count], y.values[:count], column_count)


@template
def _count_terms(offsets: np.ndarray, indices: np.ndarray, rows: np.ndarray) -> int:
    """Return the number of entries in `rows`, or MALFORMED if an offset is out of range."""
    count = 0
    for source in range(len(rows)):
        first, last = offsets[rows[source]], offsets[rows[source] + 1]
        if not 0 <= first <= last <= len(indices):
            return MALFORMED
        prefetch(indices, first)
        count += int(last - first)
    return count


def _is_selected(mask: VectorMask, mask_indices: np.ndarray | None, column: int) -> bool:
    if mask_indices is None:
        return is_set(mask.present, column) & is_set(mask.values, column)
    position = find_lower_bound(mask_indices, 0, len(mask_indices), column)
    return (
        position < len(mask_indices)
        and mask_indices[position] == column
        and is_set(mask.values, position)
    )


@template
def _list_terms(
    offsets: np.ndarray,
    indices: np.ndarray,
    rows: np.ndarray,
    mask: VectorMask,
    complement: bool,
    column_count: int,
    terms: Terms,
) -> int:
    """Write the terms that `mask` selects to `terms`. Return their number, or MALFORMED."""
    count = 0
    for source in range(len(rows)):
        for position in range(offsets[rows[source]], offsets[rows[source] + 1]):
            column = int(indices[position])
            if not 0 <= column < column_count:
                return MALFORMED
            terms.keys[count] = np.int64(column) << TERM_BITS | count
            terms.positions[count], terms.sources[count] = position, source
            count += int(_is_selected(mask, mask.indices, column) != complement)
    return count


@template
def _sum_terms(
    add: Operator,
    multiply: Operator,
    identity: np.ndarray,
    values: np.ndarray | None,
    x: np.ndarray,
    terms: Terms,
    y: Sparse,
) -> int:
    """Sum the sorted `terms` of each column into `y`. Return its entry count, or MALFORMED."""
    zero = total = convert_value(identity[0], identity.dtype)
    count, last_column, last_source = 0, -1, -1
    for i in range(len(y.indices)):
        column, term = divmod(terms.keys[i], 1 << TERM_BITS)
        source, is_new = terms.sources[term], column != last_column
        if (source == last_source) & (column == last_column):
            return MALFORMED
        product = multiply(get_entry(values, terms.positions[term]), x[source])
        total = add(zero if is_new else total, product)
        count, last_column, last_source = count + int(is_new), column, source
        y.indices[count - 1] = column
        store_value(y.values, count - 1, total)
    return count
