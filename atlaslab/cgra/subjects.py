"""What to map when the user names no single loop or frame."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import AtlasError
from ..ir.bodies import reach

if TYPE_CHECKING:
    from ..frames.mining import Frame
    from ..kernels.kernel import Kernel, Kernels
    from ..trace.run import Run
    from .graph import Dfg


def innermost(kernels: Kernels, within: Kernel | None = None) -> list[Kernel]:
    """The kernels that have none inside them, hottest first."""
    inside = reach([within] if within else kernels.roots, lambda kernel: kernel.children)
    return sorted((k for k in inside if not k.children), key=lambda kernel: -kernel.share)


def hottest_loop(kernels: Kernels) -> Dfg:
    """The graph of the hottest loop that has one."""
    from .extract import survey

    why = "Give it a larger input, or lower hot."
    for at, kernel in enumerate(innermost(kernels)):
        _, graph, problem = survey([kernel])[0]
        if graph:
            return graph
        why = why if at else f"The hottest stops at {problem}"
    raise AtlasError(f"No kernel is a loop that can be mapped. {why}")


def hottest_frame(scope: Run | Kernel, length: int) -> Frame:
    """The hottest frame of so many paths that a failed guard could undo."""
    from ..frames.mining import mine_frames

    frames = mine_frames(scope, length=length, top=1, reversible=True)
    if not frames:
        raise AtlasError(f"No frame of length {length} here can be undone. Try a shorter one.")
    return frames[0]
