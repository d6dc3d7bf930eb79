"""Whether CUDA can be used here, and on which card."""

import functools
import os
import shutil
from typing import NamedTuple

from atlaslab.toolchain.process import run_tool

#: What the first CUDA call of a process takes, roughly. No timing of a variant includes it.
START_SECONDS = 0.3


class Card(NamedTuple):
    name: str
    #: Such as "sm_90".
    architecture: str


@functools.cache
def card() -> Card | None:
    """The first visible GPU. Asking nvidia-smi keeps the driver out of this process."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]
    if visible in ("", "-1") or not shutil.which("nvidia-smi"):
        return None
    query = ["--query-gpu=name,compute_cap", "--format=csv,noheader", f"--id={visible}"]
    result = run_tool(["nvidia-smi", *query])
    name, _, capability = result.stdout.decode(errors="replace").strip().rpartition(", ")
    if result.returncode or not name:
        return None
    return Card(name, f"sm_{capability.replace('.', '')}")


def available() -> bool:
    """True if there are both nvcc and a GPU."""
    return bool(shutil.which("nvcc") and card())
