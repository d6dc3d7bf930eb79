"""What a run alone shows against outlining a large kernel, whose source takes seconds to read."""

import numpy as np

from atlaslab.kernels.kernel import Kernel
from atlaslab.outlining.prelude import BY_POINTER
from atlaslab.trace.flow import Exit
from atlaslab.trace.program import Program

# A smaller kernel is quick to read, and its source tells more exactly what is wrong.
_LARGE_NODES = 200


def known_refusal(kernel: Kernel, program: Program) -> str:
    """Why it cannot be outlined, or nothing if only its source can tell."""
    if len(kernel.nodes) < _LARGE_NODES:
        return ""
    run = kernel.run
    for block in np.unique(run.graph.block[kernel.nodes]).tolist():
        if program.pieces[block].exit == Exit.CALL and not run.code.blocks[block].callee:
            return BY_POINTER
    return ""
