"""The overview's rows: loops of the source, each with its kernels in all of its callers."""

import contextlib
from collections.abc import Callable, Hashable, Iterable
from functools import cache

from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.nests import read_nest
from atlaslab.outlining import Outline, outline
from atlaslab.outlining.project import project_of
from atlaslab.synth.matching.results import place
from atlaslab.trace.program import Program

#: The kernels of one loop, the slowest first.
Copies = tuple[Kernel, ...]

_LEAST_SHARE, _HALF, _NEARLY_ALL = 0.01, 0.5, 0.8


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
        large = (tuple(group) for group in groups.values() if share(group) >= _LEAST_SHARE)
        return sorted(large, key=share, reverse=True)[:most]

    @cache
    def drives(loop: Copies) -> bool:
        inside = largest((child for kernel in loop for child in kernel.children), place)
        part = sum(map(share, inside)) / share(loop)
        if part < _HALF:
            return False
        first = inside[0][0]
        is_pair = len(inside) == 1 and first.function == loop[0].function and not first.children
        if outlined := _outlined(loop[0], program):
            is_driver = loop[0].kind == "loop" and part >= _NEARLY_ALL and not is_pair
            return is_driver and not _is_affine(outlined)
        return not is_pair

    if not program.is_python:
        with contextlib.suppress(AtlasError):
            large = (kernel for kernel in kernels if kernel.share >= _LEAST_SHARE / 4)
            project_of(program).read_ahead(kernel.function for kernel in large)
    front = list(kernels.roots)
    while drivers := {k for loop in largest(front, place) if drives(loop) for k in loop}:
        front = [each for k in front for each in (k.children if k in drivers else [k])]

    # The loops that one macro makes have one place, and only their outlines tell them apart.
    names: dict[int, str] = {}

    def written(kernel: Kernel) -> Hashable:
        block = int(kernel.run.graph.block[kernel.header])
        if block not in names:
            names[block] = found.name if (found := _outlined(kernel, program)) else ""
        return place(kernel), names[block]

    return largest((kernel for loop in largest(front, place) for kernel in loop), written)


def _outlined(kernel: Kernel, program: Program) -> Outline | None:
    with contextlib.suppress(AtlasError):
        return outline(kernel, program)
    return None


def _is_affine(outlined: Outline) -> bool:
    with contextlib.suppress(AtlasError):
        return bool(read_nest(outlined.c, outlined.name, outlined.flags))
    return False
