"""A kernel as a function, and all that can be done with one."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from atlaslab.checks import positive, whole_number
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError, CompileError
from atlaslab.kernels.capture.calls import MOST_CALLS
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.kernels.kernel import Kernel
from atlaslab.outlining import capturing
from atlaslab.outlining.boundary import Boundary
from atlaslab.outlining.building import ALIGNED, NATIVE, Built, Part, build_library, entry_point
from atlaslab.outlining.call import Call, from_arguments
from atlaslab.outlining.capturing import Capture
from atlaslab.outlining.comparing import compare
from atlaslab.outlining.features import evaluate
from atlaslab.outlining.function import signature, write_function
from atlaslab.outlining.harness import Measurement, execute
from atlaslab.outlining.parameters import Parameter
from atlaslab.outlining.prelude import Prelude
from atlaslab.outlining.project import Project, library_folders, project_of
from atlaslab.outlining.region import Region, find_region
from atlaslab.outlining.replacement import Replacement
from atlaslab.outlining.screening import known_refusal
from atlaslab.outlining.site import Site, at_end, find_site
from atlaslab.outlining.source import NotOutlinable
from atlaslab.trace.launch import invocation_of
from atlaslab.trace.program import Program
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    from atlaslab.nests import Nest

Code = str | Sequence[Part]
Link = Sequence[str | Path]
# Variants are written in today's C, whatever the program is.
_NOT_FOR_VARIANTS = re.compile(r"-fopenmp|-ansi|-std=(?!\w+2\w$).*")


@dataclass(frozen=True, eq=False, repr=False)
class Outline(Displayed):
    """`c` is the kernel as a function that needs nothing else of the program."""

    kernel: Kernel
    name: str
    parameters: tuple[Parameter, ...]
    prelude: str
    body: str
    #: Those of the program's flags that bear on what the code means.
    flags: tuple[str, ...]
    project: Project
    sites: tuple[Site, ...]
    marked_body: str
    stored_floats: tuple[np.dtype, ...]
    #: The arrays that the statement before it stores to, as a zeroing loop does.
    set_before: frozenset[str]
    _captures: dict[str, Capture] = field(default_factory=dict, init=False)

    @property
    def signature(self) -> str:
        return signature(self.name, self.parameters)

    @property
    def function(self) -> str:
        return self.renamed(self.name)

    @property
    def c(self) -> str:
        return self.prelude + self.function

    @property
    def nest(self) -> Nest:
        """Its affine model, read only once. Raises NotAffine, saying why there is none."""
        from atlaslab.nests import NotAffine, read_nest

        known = self.project.nests
        if self.c not in known:
            try:
                known[self.c] = read_nest(self.c, self.name, self.flags)
            except NotAffine as why:
                known[self.c] = str(why)
        if isinstance(found := known[self.c], str):
            raise NotAffine(found)
        return found

    def renamed(self, name: str, static: bool = False) -> str:
        return f"{'static ' * static}{signature(name, self.parameters)} {self.body}"

    def capture(
        self,
        inputs: Run | Sequence[object] | str | None = None,
        calls: int = 4,
        seconds: float = 10,
        features: Mapping[str, str] | None = None,
        prelude: str = "",
        timeout: float | None = None,
    ) -> Capture:
        """Runs the program again, counts this function's calls by size, and copies some.

        `inputs` are the program's arguments, or a run to take them from. Counting stops at the
        last call that the trace knows of, or `seconds` after the first. `features` are C
        expressions of the parameters that also tell calls apart, and may use `prelude`.
        `timeout` limits the wait for the first call. The program runs a second time, for sizes
        that the first did not copy, only if that took under a quarter of it.
        """
        calls = whole_number("calls", calls, MOST_CALLS)
        positive("seconds", seconds, or_zero=True, or_infinite=True)
        if timeout is not None:
            positive("timeout", timeout)
        invocation = (inputs if isinstance(inputs, Run) else self.kernel.run).invocation
        if isinstance(inputs, Sequence):
            invocation = replace(invocation, args=invocation_of((), inputs, None, None, None).args)
        elif not isinstance(inputs, Run | None):
            raise AtlasError(f'{inputs!r} is not a list of arguments. Give one, such as ["1000"].')
        request = invocation, calls, seconds, dict(features or {}), prelude
        if repr(request) not in self._captures:
            self._captures[repr(request)] = capturing.capture(self, *request, timeout)
        return self._captures[repr(request)]

    def call(self, /, **arguments: Any) -> Call:
        """A call on your own numbers and arrays. Views of one array overlap as they do in NumPy."""
        return from_arguments(self.parameters, arguments)

    def evaluate(
        self, call: Call, features: Mapping[str, str], prelude: str = ""
    ) -> dict[str, float]:
        """The values of C expressions of the parameters, as a call begins."""
        return evaluate(self, call, features, prelude)

    def parts(self, code: Code | None, flags: Sequence[str] = NATIVE) -> tuple[Part, ...]:
        """`code` as translation units, with the program's flags before their own."""
        given = self.c if code is None else code
        parts = [Part(f"{_ascii(self.name)}.c", given, flags)] if isinstance(given, str) else given
        return tuple(p if p.is_cuda else replace(p, flags=(*self.flags, *p.flags)) for p in parts)

    def build(
        self,
        code: Code | None = None,
        flags: Sequence[str] = NATIVE,
        link: Link = (),
        compiler: str | Path | None = None,
    ) -> Built:
        """Compiles C that defines a function of this name and signature: by default `c`."""
        entry = f"{self.prelude}{self.signature};{entry_point(self.name, self.parameters)}"
        parts = [*self.parts(code, flags), *self.parts([Part("enter.c", entry, ["-O2"])])]
        return build_library(parts, link, compiler)

    @property
    def original_flags(self) -> tuple[str, ...]:
        return (f"-O{self.project.build.opt or 2}",)

    @cached_property
    def original(self) -> Built:
        """`c`, built as the program is."""
        return self.build(flags=(*self.original_flags, ALIGNED))

    def run(
        self,
        built: Built,
        call: Call,
        seconds: float = 0,
        timeout: float = 60,
        env: Mapping[str, str] | None = None,
    ) -> Measurement:
        """Repeats the call for about `seconds`, each time on the same inputs, without a check."""
        return execute([built], call, seconds, 1, timeout, env, keep=True)[0]

    def race(
        self,
        builds: Sequence[Built],
        call: Call,
        seconds: float = 1,
        rounds: int = 3,
        timeout: float = 60,
        env: Mapping[str, str] | None = None,
    ) -> list[Measurement]:
        """Times them in turns in one process, so that noise falls on all alike."""
        return execute(builds, call, seconds, whole_number("rounds", rounds, 1 << 62), timeout, env)

    def expected(
        self, call: Call, reference: Built | None = None, timeout: float | None = None
    ) -> Measurement:
        """What the reference, by default the original, makes of a call. It runs only once."""
        reference = reference or self.original
        if reference not in call.expected:
            result = self.run(reference, call, 0.01, timeout or 600)
            if not result.ok:
                raise AtlasError(
                    f"Run by itself on {call!r}, {self.kernel.name} {result.problem}. "
                    "Give it a smaller input, or choose a loop inside it."
                )
            call.expected[reference] = result
        return call.expected[reference]

    def measure(
        self,
        built: Built,
        call: Call,
        seconds: float = 0.1,
        timeout: float | None = None,
        exact: bool = False,
        tolerance: float | None = None,
        reference: Built | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Measurement:
        """Times it, and compares all memory with what the reference leaves.

        Floating-point results may differ by a relative `tolerance`, unless `exact`. `timeout` is
        for one call. Whatever goes wrong is the result's `problem`, and is not raised.
        """
        want = self.expected(call, reference)
        got = self.run(built, call, seconds, timeout or 10 * want.seconds + 2, env)
        if not (want.after and got.after):
            return got
        verdict = compare(
            call, want.after, got.after, self.stored_floats, 0 if exact else tolerance
        )
        return replace(got, after=None, **verdict._asdict())

    def replace(self, code: Code, flags: Sequence[str] = NATIVE, link: Link = ()) -> Replacement:
        """The whole program with a call of `code` where the kernel was."""
        return Replacement(self.project, self.sites, self.parts(code, flags), tuple(map(str, link)))

    def __repr__(self) -> str:
        return f"<Outline of {self.kernel.name}: {self.signature}>"


def outline(
    kernel: Kernel,
    program: Program | None = None,
    *,
    siblings: bool = False,
    leading: int = 0,
    trailing: int = 0,
) -> Outline:
    """A C kernel as a function of its parameters.

    `siblings` takes the loops next to it along, and `leading` and `trailing` so many statements.
    A run that was opened from a file needs its `program`.
    """
    if not isinstance(kernel, Kernel):
        raise AtlasError(f"This needs one kernel, not {type(kernel).__name__}. Pass `kernels[0]`.")
    for name, count in (("leading", leading), ("trailing", trailing)):
        if not isinstance(count, int) or count < 0:
            raise AtlasError(f"{name} is {count!r}. Give a number of statements, from 0 up.")
    program = program_of(kernel.run, program)
    try:
        if program.build.is_python:
            raise NotOutlinable(
                "it is Python, and only C is outlined. For NumPy code, try al.optimize"
            )
        if reason := known_refusal(kernel, program):
            raise NotOutlinable(reason)
        project = project_of(program)
        region = find_region(project.sources, kernel, leading, trailing, siblings)
        return _remembered(kernel, project, region)
    except NotOutlinable as why:
        raise NotOutlinable(f"{kernel.name} cannot be outlined: {str(why).rstrip('.')}.") from None


def _remembered(kernel: Kernel, project: Project, region: Region) -> Outline:
    """A loop of the source is outlined once, however many kernels and steps ask for it."""
    key = region.source, region.function, region.loop, region.statements, kernel.line
    if key not in project.outlined:
        try:
            found = _outline(kernel, project, region)
            found.original  # noqa: B018
            # Without the kernel, which would keep its program alive.
            project.outlined[key] = [getattr(found, f.name) for f in fields(found)[1:] if f.init]
        except NotOutlinable as reason:
            project.outlined[key] = str(reason)
        except CompileError as error:
            project.outlined[key] = f"it does not build by itself. Choose another loop.\n{error}"
    if isinstance(known := project.outlined[key], str):
        raise NotOutlinable(known)
    return Outline(kernel, *known)


def _outline(kernel: Kernel, project: Project, region: Region) -> Outline:
    prelude = Prelude(region, project.defining)
    boundary = Boundary(region, kernel.line, prelude, project.is_addressed)
    name, function = boundary.name, write_function(boundary)
    sites = [find_site(region, function.call, project.texts)]
    sites += [at_end(home.unit.source, line, project.texts) for home, line in boundary.appended]
    source = region.source
    flags = [f for f in source.dialect if not _NOT_FOR_VARIANTS.fullmatch(f)]
    if any(re.fullmatch(r"-ansi|-std=\w+(89|90)", flag) for flag in source.dialect):
        flags += ["-Wno-implicit-int", "-Wno-implicit-function-declaration"]
    return Outline(
        kernel,
        name,
        function.parameters,
        prelude.text(signature(name, function.parameters) + function.body),
        function.body,
        (*flags, *library_folders(source.unit)),
        project,
        tuple(sites),
        function.marked_body,
        boundary.effects.stored_floats,
        boundary.effects.set_before,
    )


def _ascii(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.A)
