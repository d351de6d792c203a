"""Every kernel, by name. A new one needs a file and a line here."""

from reorderlab.kernels.bc import BC
from reorderlab.kernels.bfs import BFS
from reorderlab.kernels.cc import CC
from reorderlab.kernels.cc_sv import CC_SV
from reorderlab.kernels.kernel import Kernel
from reorderlab.kernels.pr import PR, PR_SPMV
from reorderlab.kernels.sssp import SSSP
from reorderlab.kernels.tc import TC

KERNELS: dict[str, Kernel] = {
    "pr": PR,
    "pr_spmv": PR_SPMV,
    "bfs": BFS,
    "cc": CC,
    "cc_sv": CC_SV,
    "bc": BC,
    "sssp": SSSP,
    "tc": TC,
}
