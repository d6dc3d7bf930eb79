"""Which loops are tuned: the kernel, or the nest inside it that does nearly all of its work."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

from atlaslab.errors import AtlasError
from atlaslab.ir.bodies import reach
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.kernels.kernel import Kernel
from atlaslab.nests import Nest, NotAffine
from atlaslab.outlining import Call, Outline, outline

if TYPE_CHECKING:
    from atlaslab.trace.program import Program

NEARLY_ALL, _MUCH = 0.8, 0.25


@dataclass(frozen=True)
class Subject:
    kernel: Kernel
    outline: Outline
    nest: Nest | None
    why_not: str  # why it is not affine
    notes: tuple[str, ...] = ()

    def sizes(self, call: Call) -> dict[str, int]:
        """Those that the nest knows of, which include its strides."""
        return {name: int(call.values[name]) for name in (self.nest.sizes if self.nest else ())}

    def operations(self, call: Call) -> int:
        assert self.nest
        return max(self.nest.operations(self.sizes(call)), 1)


def choose(kernel: object, program: Program | None, freely: bool) -> Subject:
    """If `freely`, the loops beside the kernel come too, and an affine nest in it is preferred."""
    if not isinstance(kernel, Kernel):
        raise AtlasError(
            f"autotune takes one kernel, not {type(kernel).__name__}. "
            "Pick one from al.find_kernels(run), as in max(kernels.roots, key=lambda k: k.share)."
        )
    program = program_of(kernel.run, program)
    fallback: Subject | None = None
    refusals: list[AtlasError] = []
    tried = set()
    for inner, siblings in product(_inside(kernel), (True, False)) if freely else [(kernel, False)]:
        if fallback and not _may_replace(inner, fallback.kernel):
            continue
        try:
            outlined = outline(inner, program, siblings=siblings)
        except AtlasError as error:
            refusals.append(error)
            continue
        if outlined.c in tried:
            continue
        tried.add(outlined.c)
        notes: tuple[str, ...] = ()
        if inner is not kernel:
            share = f"{inner.share / kernel.share:.0%} of the work"
            notes = (f"Tuned {inner.name}, which does {share} of {kernel.name}. {refusals[0]}",)
        try:
            nest = outlined.nest
        except NotAffine as error:
            note = f"{error} So the kernel gets only the compiler's variants."
            fallback = fallback or Subject(inner, outlined, None, str(error), (*notes, note))
            refusals.append(error)
        else:
            return Subject(inner, outlined, nest, "", notes)
    if fallback is None:
        raise refusals[0]
    return fallback


def _may_replace(inner: Kernel, outer: Kernel) -> bool:
    # Calling out for every run of an innermost loop would cost more than it could gain.
    worth_a_call = inner is outer or bool(inner.children) or inner.function != outer.function
    return worth_a_call and inner.share > NEARLY_ALL * outer.share


def _inside(kernel: Kernel) -> list[Kernel]:
    """Itself, and then those in it that do much of its work, the largest first."""
    least = _MUCH * kernel.share
    found = reach([kernel], lambda each: [child for child in each.children if child.share > least])
    return sorted(found, key=lambda each: -each.share)
