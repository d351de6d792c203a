"""Gorder's max-priority queue: a circular doubly linked list of vertices for each integer key.

`queue` has a row for each of `size` vertices, then a row for each list head, by ascending key.
Within a list, the vertex that was updated last comes first.
"""

import numpy as np

NEXT, PREVIOUS, KEY, COLUMN_COUNT = 0, 1, 2, 4


def initialize_queue(queue: np.ndarray, size: int, max_key: int) -> None:
    """Insert all `size` vertices with key 0, in id order."""
    for head in range(size, size + max_key + 1):
        queue[head, NEXT] = queue[head, PREVIOUS] = head
    for vertex in range(size - 1, -1, -1):
        queue[vertex, KEY] = 0
        _push_front(queue, size, vertex)


def peek_max(queue: np.ndarray, size: int, key_bound: int) -> tuple[int, int]:
    """Return the first vertex with the highest key, and that key, which is at most `key_bound`."""
    while queue[size + key_bound, NEXT] == size + key_bound:
        key_bound -= 1
    return queue[size + key_bound, NEXT], key_bound


def update_key(queue: np.ndarray, size: int, vertex: int, increment: int) -> None:
    queue[vertex, KEY] += increment
    remove_vertex(queue, vertex)
    _push_front(queue, size + queue[vertex, KEY], vertex)


def remove_vertex(queue: np.ndarray, vertex: int) -> None:
    successor, predecessor = queue[vertex, NEXT], queue[vertex, PREVIOUS]
    queue[predecessor, NEXT], queue[successor, PREVIOUS] = successor, predecessor


def _push_front(queue: np.ndarray, head: int, vertex: int) -> None:
    successor = queue[head, NEXT]
    queue[vertex, NEXT], queue[vertex, PREVIOUS] = successor, head
    queue[head, NEXT] = queue[successor, PREVIOUS] = vertex
