"""The overview's rows: loops of the source, each with its kernels in all of its callers."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache

from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.synth.matching.results import place
from atlaslab.trace.program import Program
from atlaslab.tune.knowledge.planning.steps import LEAST_SHARE, drives, outline_of, read_ahead

#: The kernels of one loop, the slowest first.
Copies = tuple[Kernel, ...]


def largest_loops(
    kernels: Kernels, program: Program, share_of: Callable[[Kernel], float], most: int
) -> list[Copies]:
    """They do not overlap. A loop that only drives others gives way to them."""
    share_of = cache(share_of)

    def share(some: Iterable[Kernel]) -> float:
        return sum(map(share_of, some))

    def largest(some: Iterable[Kernel], key: Callable[[Kernel], Hashable]) -> list[Copies]:
        groups: dict[Hashable, list[Kernel]] = {}
        for kernel in sorted(some, key=share_of, reverse=True):
            groups.setdefault(key(kernel), []).append(kernel)
        large = (tuple(group) for group in groups.values() if share(group) >= LEAST_SHARE)
        return sorted(large, key=share, reverse=True)[:most]

    @cache
    def gives_way(loop: Copies) -> bool:
        inside = largest((child for kernel in loop for child in kernel.children), place)
        part = sum(map(share, inside)) / share(loop)
        return drives(loop[0], [each[0] for each in inside], part, program)

    read_ahead(kernels, program)
    front = list(kernels.roots)
    while drivers := {k for loop in largest(front, place) if gives_way(loop) for k in loop}:
        front = [each for k in front for each in (k.children if k in drivers else [k])]

    # The loops that one macro makes have one place, and only their outlines tell them apart.
    names: dict[int, str] = {}

    def written(kernel: Kernel) -> Hashable:
        block = int(kernel.run.graph.block[kernel.header])
        if block not in names:
            names[block] = found.name if (found := outline_of(kernel, program)) else ""
        return place(kernel), names[block]

    return largest((kernel for loop in largest(front, place) for kernel in loop), written)
