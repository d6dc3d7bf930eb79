"""Parallel nests as CUDA: which loops become threads, the device's code, and the host's."""

from atlaslab.nests.cuda.mapping import NotForGpu
from atlaslab.nests.cuda.offload import Offload, offload

__all__ = ["NotForGpu", "Offload", "offload"]
