"""What this machine and its compiler are, as far as a timing depends on it."""

import functools
import platform
import re
from pathlib import Path
from typing import Any

from atlaslab.nests.processor import cache_sizes
from atlaslab.toolchain import cache


@functools.cache
def description() -> dict[str, Any]:
    """It leaves out the host's name, which a container changes, and the cores that are lent."""
    first = Path("/proc/cpuinfo").read_text(errors="replace").partition("\n\n")[0]
    facts = dict(re.findall(r"^(.*?)\s*: *(.*)$", first, re.M))
    numbers = ("cpu family", "model", "CPU implementer", "CPU part")
    return {
        "processor": facts.get("model name") or platform.machine(),
        "architecture": platform.machine(),
        "model": "/".join(facts[name] for name in numbers if name in facts),
        "caches": cache_sizes(),
    }


def key() -> str:
    return cache.digest(description())


@functools.cache
def bundled_compiler() -> str:
    """Such as "clang version 22.1.0"."""
    from atlaslab.toolchain.compiler import bundled
    from atlaslab.toolchain.process import run_tool

    said = run_tool([*bundled().c, "--version"]).stdout.decode(errors="replace")
    return said.partition("\n")[0].partition(" (")[0]
