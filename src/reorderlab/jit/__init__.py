"""The kernel JIT: sparse products over any semiring, each compiled once and cached."""

from reorderlab.runtime.kernel_cache import JitWarning, counters, get_control, set_control
from reorderlab.runtime.pool import thread_count, using_threads
from reorderlab.runtime.templates import team_template, template
lazy from reorderlab.jit import semiring
lazy from reorderlab.jit.algebra import mxm, mxv, vxm
lazy from reorderlab.jit.binding import Semiring
lazy from reorderlab.jit.matrices import Matrix
lazy from reorderlab.jit.vectors import Bitmap, Sparse

__all__ = [
    "Bitmap",
    "JitWarning",
    "Matrix",
    "Semiring",
    "Sparse",
    "counters",
    "get_control",
    "mxm",
    "mxv",
    "semiring",
    "set_control",
    "team_template",
    "template",
    "thread_count",
    "using_threads",
    "vxm",
]
