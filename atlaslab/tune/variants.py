"""Variants of one outlined kernel: by the compiler's options, by a recipe, and for fixed sizes."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from atlaslab.errors import AtlasError
from atlaslab.nests import syntax
from atlaslab.tune import processor
from atlaslab.tune.options import Options
from atlaslab.tune.planner import Planner

if TYPE_CHECKING:
    from atlaslab.nests import Recipe
    from atlaslab.outlining import Part
    from atlaslab.tune.subject import Subject

Choice = int | str
Params = Mapping[str, Choice]

# gcc and clang both know all of these, so one Makefile serves both.
_USUAL_FLAGS = ("-O3", "-mtune=native")
_REASSOCIATING = (
    "-fassociative-math",
    "-fno-signed-zeros",
    "-fno-trapping-math",
    "-fno-math-errno",
)
_SWITCHES = ("-fno-tree-vectorize", "-fno-tree-slp-vectorize", "-falign-loops=64")
#: The plainest machine code: no test for overlap, no remainder loop, and few registers to save.
FOR_TINY_CALLS: Params = {
    "instructions": processor.BASELINE,
    "optimise": "-O2",
    "unroll": 1,
    "-fno-tree-vectorize": 1,
}
_PARALLEL = "#pragma omp parallel for"
_LOOPS = ("ForStmt", "WhileStmt", "DoStmt")


@dataclass(frozen=True, repr=False)
class Variant:
    """Another way to compute the kernel: a C file that defines the outlined function."""

    name: str
    kind: str  # "original", "compiler", "recipe", "own" or "cuda"
    description: str
    c: str
    flags: tuple[str, ...] = _USUAL_FLAGS
    level: int = processor.BASELINE
    recipe: Recipe | None = None
    fixed: Mapping[str, int] = field(default_factory=dict)  # the only sizes that it is for
    params: Params = field(default_factory=dict)  # its place in a search space
    cuda: Part | None = None  # the file that `c` calls into

    def __repr__(self) -> str:
        return f"<Variant {self.name}: {self.description}>"


class Settings(NamedTuple):
    level: int
    flags: tuple[str, ...]
    unroll: int  # 0 leaves it to the compiler
    reorders: bool


class Maker:
    """Its variants have no names yet."""

    def __init__(self, subject: Subject, options: Options) -> None:
        self.subject, self.options = subject, options
        self.outline, self.nest = subject.outline, subject.nest
        self.planner = Planner(subject.outline, options)

    def by_hand(self, recipe: Recipe) -> Variant:
        """Raises IllegalRecipe, naming the dependence."""
        if self.nest is None:
            raise AtlasError(f"A recipe needs an affine kernel. {self.subject.why_not}")
        return self._of(recipe, self.nest.apply(recipe, reassociate=self.options.reassociate).c, {})

    def by_recipe(self, recipe: Recipe, fixed: Mapping[str, int]) -> Variant:
        assert self.nest
        sizes = {name: size for name, size in fixed.items() if name in self.nest.sizes}
        return self._of(recipe, self.planner.write(recipe, sizes), fixed)

    def _of(self, recipe: Recipe, text: str, fixed: Mapping[str, int]) -> Variant:
        steps = "; ".join(str(recipe).splitlines()) or "the loops as written"
        text, level = self.targeted(_capped(text, self.options.threads)), processor.level()
        flags = (*_USUAL_FLAGS, *recipe.flags)
        return Variant("", "recipe", _for(fixed, steps), text, flags, level, recipe, fixed)

    @functools.cached_property
    def choices(self) -> dict[str, tuple[Choice, ...]]:
        """The compiler's space. The first choice of each setting is the usual one."""
        widest = processor.level()
        switches = [*_SWITCHES, *["-mprefer-vector-width=512"] * (widest == processor.AVX512)]
        return {
            "instructions": tuple(range(widest, -1, -1)),
            "optimise": ("-O3", "-O2", "-Os"),
            "unroll": (0, 1, 2, 4, 8),
            "reassociate": (1, 0) if self.options.reassociate else (0,),
        } | dict.fromkeys(switches, (0, 1))

    def settings(self, given: Params) -> tuple[Settings, Params]:
        """What a point in that space means, and the point in full."""
        point = {name: given.get(name, choices[0]) for name, choices in self.choices.items()}
        flags = (str(point["optimise"]), *(n for n in point if n.startswith("-") and point[n]))
        level, unroll = int(point["instructions"]), int(point["unroll"])
        return Settings(level, flags, unroll, bool(point["reassociate"])), point

    def by_compiler(self, settings: Settings, fixed: Mapping[str, int]) -> Variant:
        """The loops as they are written."""
        level, flags, unroll, reorders = settings
        words = [" ".join(flags), processor.NAMES[level]]
        words += [f"unrolled {unroll} times" if unroll > 1 else "not unrolled"] * bool(unroll)
        words += ["sums reordered"] * reorders
        text = self._unrolled(unroll) if unroll else self.outline.c
        text = self.targeted(self._specialised(text, fixed) if fixed else text, level)
        flags += _REASSOCIATING * reorders + ("-mtune=native",) * (level != processor.BASELINE)
        description = _for(fixed, ", ".join(words))
        return Variant("", "compiler", description, text, flags, level, fixed=fixed)

    def for_gpu(self, sizes: Mapping[str, int]) -> Variant:
        """Raises NotForGpu, with the reason."""
        from atlaslab.tune import gpu

        assert self.nest
        options = self.options
        made = gpu.candidate(self.nest, sizes, exact=options.exact, fused=options.reassociate)
        return Variant("cuda", "cuda", made.description, made.c, cuda=made.part)

    def targeted(self, text: str, level: int | None = None) -> str:
        level = processor.level() if level is None else level
        return processor.targeted(text, level, fused=self.options.reassociate)

    @functools.cached_property
    def _innermost(self) -> list[int]:
        """Where each loop with no loop in it starts, in the bytes of the outline."""
        tree = syntax.function(self.outline.c, self.outline.name, self.outline.flags)
        loops = [node for node in tree.walk() if node.kind in _LOOPS]
        outer = {each.id for loop in loops for each in loop.ancestors()}
        return sorted(loop.start for loop in loops if loop.id not in outer and not loop.in_macro)

    def _unrolled(self, times: int) -> str:
        text = self.outline.c.encode()
        for at in reversed(self._innermost):
            text = b'%s_Pragma("GCC unroll %d") %s' % (text[:at], times, text[at:])
        return text.decode()

    def _specialised(self, text: str, fixed: Mapping[str, int]) -> str:
        """Call the function with constants, and have the compiler inline it."""
        name, signature = self.outline.name, self.outline.signature
        general = f"{name}_any"
        inlined = (
            f"static inline __attribute__((always_inline)) {renamed(signature, name, general)}"
        )
        arguments = ", ".join(str(fixed.get(p.name, p.name)) for p in self.outline.parameters)
        text = text.replace(signature, inlined)
        return f"{text}\n{signature}\n{{\n    {general}({arguments});\n}}\n"


def _capped(text: str, threads: int) -> str:
    """Parallel loops take no more threads than were asked for, nor than OpenMP allows."""
    if threads == 1 or _PARALLEL not in text:
        return text
    most = f"omp_get_max_threads() < {threads} ? omp_get_max_threads() : {threads}"
    text = text.replace(_PARALLEL, f"{_PARALLEL} num_threads({most})")
    return f"int omp_get_max_threads(void);\n{text}"


def renamed(text: str, old: str, new: str) -> str:
    return re.sub(rf"\b{re.escape(old)}\b", new, text)


def label(sizes: Mapping[str, float]) -> str:
    """n=64, m=8"""
    return ", ".join(f"{name}={_number(value)}" for name, value in sizes.items())


def _number(value: float) -> str:
    return str(int(value)) if float(value).is_integer() else f"{value:.3g}"


def _for(fixed: Mapping[str, int], description: str) -> str:
    return f"for {label(fixed)}: {description}" if fixed else description
