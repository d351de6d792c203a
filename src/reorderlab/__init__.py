"""Reorder a graph, run kernels on it, and find out whether reordering pays."""

from reorderlab.errors import InputError

# The API loads NumPy and the JIT, which most commands never need.
lazy from reorderlab.api.calls import advise, info, load, reorder, run
lazy from reorderlab.api.comparison import compare

__all__ = ["InputError", "advise", "compare", "info", "load", "reorder", "run"]
