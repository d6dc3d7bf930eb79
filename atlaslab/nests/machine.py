"""What the first guesses need to know of this processor."""

import functools
import platform
from dataclasses import dataclass
from pathlib import Path

from llvmlite import binding as llvm

CACHES = Path("/sys/devices/system/cpu/cpu0/cache")


@dataclass(frozen=True)
class Machine:
    vector_bytes: int = 16
    registers: int = 16
    l1_bytes: int = 32 << 10
    l2_bytes: int = 256 << 10


@functools.cache
def this_machine() -> Machine:
    features = llvm.get_host_cpu_features()
    sizes = {1: Machine.l1_bytes, 2: Machine.l2_bytes}
    for cache in CACHES.glob("index*/size"):
        level, kind = (cache.with_name(name).read_text().strip() for name in ("level", "type"))
        if kind != "Instruction":
            sizes[int(level)] = int(cache.read_text().strip().removesuffix("K")) << 10
    # Compilers split vectors of 64 bytes unless told not to, so AVX-512 only adds registers.
    many = features.get("avx512vl") or platform.machine() == "aarch64"
    return Machine(32 if features.get("avx") else 16, 32 if many else 16, sizes[1], sizes[2])
