"""CUDA variants as the tuner takes them."""

from collections.abc import Mapping
from typing import NamedTuple

from atlaslab.nests import Nest
from atlaslab.nests.cuda import NotForGpu, offload
from atlaslab.outlining import Part
from atlaslab.tune import gpu_device
from atlaslab.tune.gpu_device import available
from atlaslab.tune.options import rounding_options

__all__ = ["Candidate", "available", "candidate"]

# One thread of a GPU is some tens of times slower than a CPU, so with more than this share of the
# work it cannot win, and would only use up the time of the search.
_MOST_ALONE = 0.1


class Candidate(NamedTuple):
    description: str
    #: It defines the nest's function, and is built like any other variant, with `part` beside it.
    c: str
    part: Part


def candidate(nest: Nest, sizes: Mapping[str, int], *, exact: bool, fused: bool) -> Candidate:
    """For the card in this machine, or with none, for any. Raises NotForGpu, saying why.

    exact: the result must be the original's, bit for bit.
    fused: a product may go into a sum without being rounded.
    """
    made = offload(nest, sizes)
    if exact and made.inexact_functions:
        raise NotForGpu(
            f"{nest.name} has no CUDA variant, since CUDA rounds {made.inexact_functions[0]} "
            f"differently. Pass {rounding_options()} to allow that."
        )
    work = made.work(sizes)
    alone = sum(each.instances for each in work if each.threads <= each.launches)
    if alone > _MOST_ALONE * sum(each.instances for each in work):
        raise NotForGpu(f"{nest.name} has no CUDA variant, since much of it would be one thread's.")
    card = gpu_device.card()
    flags = ["-O2", "-w", f"--fmad={str(fused).lower()}"]
    flags += [f"-arch={card.architecture}"] if card else []
    return Candidate(made.description, made.c, Part(f"{nest.name}_cuda.cu", made.cu, tuple(flags)))
