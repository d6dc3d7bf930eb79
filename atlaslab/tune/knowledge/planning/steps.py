"""The steps of a pipeline, and the bytes that pass between them."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.kernels.dataflow import KernelMemory
from atlaslab.kernels.forest import Forest
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.nests import Nest
from atlaslab.outlining import Outline, outline
from atlaslab.outlining.project import project_of
from atlaslab.outlining.screening import known_refusal
from atlaslab.trace.program import Program
from atlaslab.tune.knowledge.learning import outlines
from atlaslab.tune.knowledge.likeness import kernel_key
from atlaslab.tune.subject import NEARLY_ALL

MOST_STEPS = 24
#: A kernel with a smaller share of the instructions stays with the rest of the program.
LEAST_SHARE = 0.01
_HALF = 0.5


@dataclass(frozen=True, eq=False)
class Step:
    """One kernel, or neighbours that were tuned as one."""

    kernels: tuple[Kernel, ...]
    #: Its code, or that of the nest inside it that was tuned. None if it cannot be outlined.
    outline: Outline | None

    @property
    def name(self) -> str:
        others = len(self.kernels) - 1
        return self.kernels[0].name + f" and {others} more" * bool(others)

    @property
    def entries(self) -> int:
        return max(1, self.kernels[0].entries)

    @cached_property
    def nest(self) -> Nest | None:
        return _nest_of(self.outline)


def find_steps(kernels: Kernels, program: Program) -> list[Kernel]:
    """The outermost kernels, but for a loop that only drives others, such as one over frames."""
    read_ahead(kernels, program)
    found, waiting = [], [kernel for kernel in kernels.roots if kernel.share >= LEAST_SHARE]
    while waiting:
        kernel = waiting.pop()
        inside = [child for child in kernel.children if child.share >= LEAST_SHARE]
        if drives(kernel, inside, sum(each.share for each in inside) / kernel.share, program):
            waiting += inside
        else:
            found.append(kernel)
    return sorted(sorted(found, key=lambda k: -k.share)[:MOST_STEPS], key=lambda k: k.index)


def read_ahead(kernels: Kernels, program: Program) -> None:
    """Parse the functions of the large kernels in one go, before they are outlined one by one."""
    if not program.is_python:
        with contextlib.suppress(AtlasError):
            large = (kernel for kernel in kernels if kernel.share >= LEAST_SHARE / 4)
            project_of(program).read_ahead(
                k.function for k in large if not known_refusal(k, program)
            )


def drives(kernel: Kernel, inside: Sequence[Kernel], part: float, program: Program) -> bool:
    """Whether it should give way to the large loops `inside` it, which do this `part` of its work.

    An affine nest stays whole, and so do two loops of one function with nothing further inside.
    """
    if part < _HALF:
        return False
    if len(inside) == 1 and inside[0].function == kernel.function and not inside[0].children:
        return False
    if outlined := outline_of(kernel, program):
        return kernel.kind == "loop" and part >= NEARLY_ALL and not _nest_of(outlined)
    return True


def outline_of(kernel: Kernel, program: Program, siblings: bool = False) -> Outline | None:
    with contextlib.suppress(AtlasError):
        return outline(kernel, program, siblings=siblings)
    return None


def _nest_of(outlined: Outline | None) -> Nest | None:
    with contextlib.suppress(AtlasError):
        return outlined.nest if outlined else None
    return None


def as_steps(
    kernels: Sequence[Kernel], program: Program, is_measured: Callable[[Outline], bool]
) -> list[Step]:
    """Each is outlined as the knowledge base knows it, if it does."""
    steps: list[Step] = []
    for kernel in kernels:
        if any(kernel in step.kernels for step in steps):
            continue
        alone = outline_of(kernel, program)
        chosen = next(filter(is_measured, outlines(kernel, program)), alone)
        is_shared = chosen and chosen.kernel == kernel and not (alone and chosen.c == alone.c)
        members = _sharing(chosen, program) if chosen and is_shared else []
        steps.append(Step(tuple(members or [kernel]), chosen))
    return steps


def _sharing(shared: Outline, program: Program) -> list[Kernel]:
    """The neighbouring loops that one outline, and so each of its timings, covers."""
    kernel, found = shared.kernel, []
    context = kernel.run.graph.context
    for other in kernel.parent.children if kernel.parent else kernel.kernels.roots:
        if other.function == kernel.function and context[other.header] == context[kernel.header]:
            outlined = outline_of(other, program, siblings=True)
            if outlined and kernel_key(outlined.c) == kernel_key(shared.c):
                found.append(other)
    return found


def traffic(
    steps: Sequence[Step], kernels: Kernels
) -> tuple[dict[tuple[int, int], int], list[int]]:
    """The bytes from each step to each other, where -1 is the rest, and each one's footprint."""
    count = len(steps)
    owner = np.full(len(kernels.owner), count)
    for number, step in enumerate(steps):
        for kernel in step.kernels:
            owner[kernel.nodes] = number
    index = np.arange(count + 1)
    flat = Forest(owner, index * 0 - 1, index + 1, index * 0, index * 0 + 1)
    memory = KernelMemory(Kernels(kernels.run, kernels.thresholds, flat))
    flows: dict[tuple[int, int], int] = {}
    for *ends, size, _ in zip(*(c.tolist() for c in memory.flows(index >= 0)), strict=True):
        producer, consumer = (-1 if end == count else end for end in ends)
        if producer != consumer:
            flows[producer, consumer] = flows.get((producer, consumer), 0) + size
    return flows, memory.footprints[:count].tolist()


def interleaved(steps: Sequence[Step]) -> list[frozenset[int]]:
    """For each step, those that take turns with it, as they are inside the same loop."""
    roots = [_root(step.kernels[0]) for step in steps]
    return [
        frozenset(other for other, its in enumerate(roots) if its == root and other != number)
        for number, root in enumerate(roots)
    ]


def _root(kernel: Kernel) -> Kernel:
    while kernel.parent:
        kernel = kernel.parent
    return kernel
