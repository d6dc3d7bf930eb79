"""The trace holds no values, so this runs the program again and copies a kernel's."""

from atlaslab.kernels.capture.entries import capture, loop_of
from atlaslab.kernels.capture.loop import Exit, Live, Loop
from atlaslab.kernels.capture.snapshot import Ending, Memory, Snapshot

__all__ = ["Ending", "Exit", "Live", "Loop", "Memory", "Snapshot", "capture", "loop_of"]
