"""The study's frozen rule. It is never tuned."""

from typing import Literal, NamedTuple

STUDY_KERNELS = ("pr", "pr_spmv", "bfs", "cc", "cc_sv", "bc", "sssp")
# Rabbit against a second, independent Rabbit shows the ratios that noise alone gives.
CONTROL_ARM = "rabbit_again"
STUDY_REUSES = (1, 2)
PUBLISHED_LLC_BYTES = 22 * 2**20


class Decision(NamedTuple):
    order: Literal["candidate", "rabbit"]
    reason: str


def compute_property_bytes(kernel: str, vertices: int, arcs: int) -> int:
    """Return the modelled size of the state of `kernel`; PageRank's for a non-study kernel."""
    vertex_bitmap, arc_bitmap = (vertices + 7) // 8, (arcs + 7) // 8
    return {
        "bfs": 8 * vertices + 2 * vertex_bitmap,
        "cc": 4 * vertices + vertex_bitmap,
        "cc_sv": 4 * vertices + vertex_bitmap,
        "sssp": 4 * vertices + 4 * arcs,
        "bc": 20 * vertices + arc_bitmap,
    }.get(kernel, 8 * vertices)


def apply_frozen_rule(
    *,
    kernel: str,
    reuse: float,
    vertices: int,
    avg_degree: float,
    degree_cv: float,
    property_wsr_llc: float,
) -> Decision:
    """Return the study's decision between the candidate and Rabbit Order, with its reason."""
    if kernel not in STUDY_KERNELS:
        return Decision("rabbit", f"unsupported kernel: {kernel} is outside the study")
    if reuse > 2:
        return Decision("rabbit", "reuse is above 2")
    if vertices < 1000:
        return Decision("rabbit", "fewer than 1000 vertices")
    if property_wsr_llc > 3.2:
        return Decision("rabbit", "working set is above 3.2 times the cache")
    if degree_cv > 8:
        return Decision("candidate", "degree CV is above 8")
    if degree_cv > 2.68:
        return Decision("rabbit", "degree CV is between 2.68 and 8")
    if avg_degree <= 60:
        return Decision("candidate", "degree CV is at most 2.68 and mean degree at most 60")
    if property_wsr_llc <= 0.82:
        return Decision("candidate", "degree CV is at most 2.68 and the working set fits the cache")
    return Decision("rabbit", "mean degree is above 60 and working set above 0.82 of the cache")
