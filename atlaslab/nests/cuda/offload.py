"""A nest's CUDA variant: the best of its mappings, as a C file and a CUDA file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from atlaslab.nests.cuda.device import Device
from atlaslab.nests.cuda.host import host_text
from atlaslab.nests.cuda.mapping import Launch, Mapped, NotForGpu, Work, mappings
from atlaslab.nests.expressions import BYTES, Access, Expr, Operation, parts
from atlaslab.nests.nest import Nest

# For ranking mappings only, in steps of one thread.
_LAUNCH_STEPS, _THREADS_AT_ONCE, _SCATTER_STEPS = 100, 30_000, 2
_EXACT = re.compile(
    r"(__builtin_)?(l{0,2}abs|is\w+|signbit|popcount|inf|huge_val|sqrt|ceil|copysign|fabs|fdim"
    r"|floor|fma|fmax|fmin|fmod|ldexp|nearbyint|remainder|l{0,2}(rint|round)|trunc)[fl]?"
    r"|cast|convert"
)
_NOT_IN_CUDA = re.compile(r"(__builtin_)?(nan[fl]?|isinf_sign)")


@dataclass(frozen=True, eq=False, repr=False)
class Offload:
    nest: Nest
    #: The nest's source, with a function of the same name and signature that uses `cu`.
    c: str
    cu: str
    _mapped: Mapped

    @property
    def inexact_functions(self) -> list[str]:
        """Those that CUDA may round differently from the C library."""
        called = {e.op for e in _expressions(self.nest) if isinstance(e, Operation)}
        return sorted(op for op in called if op.isidentifier() and not _EXACT.fullmatch(op))

    @property
    def description(self) -> str:
        kernels = dict.fromkeys(map(_describe, self._mapped.launches))
        return f"CUDA: {'; '.join(kernels)}"

    def work(self, sizes: Mapping[str, int]) -> list[Work]:
        """What each of its kernels does in one call."""
        mapped, values = self._mapped, self.nest.all_sizes(sizes)
        return [mapped.work(launch, values) for launch in mapped.launches]

    def traffic(self, sizes: Mapping[str, int]) -> tuple[int, int]:
        """The bytes that one call needs on the device, and those of them that it writes."""
        touched = self.nest.footprint(sizes)
        written = (size for name, size in touched.items() if self.nest.arrays[name].written)
        return sum(touched.values()), sum(written)

    def __repr__(self) -> str:
        return f"<Offload of {self.nest.name}. {self.description}>"


def offload(nest: Nest, sizes: Mapping[str, int] | None = None) -> Offload:
    """It is right at any sizes, and is chosen for these. Raises NotForGpu if there is none."""
    try:
        return _best(nest, sizes or {})
    except NotForGpu as why:
        raise NotForGpu(f"{nest.name} has no CUDA variant: {why}.") from None


def _best(nest: Nest, sizes: Mapping[str, int]) -> Offload:
    for part in _expressions(nest):
        if part.type not in BYTES or re.search("long double|_Complex", part.type):
            raise NotForGpu(f"it computes with `{part.type}`")
        if isinstance(part, Access) and part.member:
            raise NotForGpu(f"`{part.array}` is an array of structures")
        if isinstance(part, Operation) and _NOT_IN_CUDA.fullmatch(part.op):
            raise NotForGpu(f"it calls `{part.op}`")
    if not any(array.written and not array.local for array in nest.arrays.values()):
        raise NotForGpu("it writes nothing")
    values, ranked = nest.all_sizes(sizes), []
    for place, mapped in enumerate(mappings(nest)):
        steps = sum(_steps(mapped.work(each, values)) for each in mapped.launches)
        # The earlier ones are nearer to what was written, and a later one must be clearly better.
        ranked.append((steps * 1.1**place, mapped))
    refusal = NotForGpu("none of its loops is parallel")
    for _, mapped in sorted(ranked, key=lambda pair: pair[0]):
        try:
            device, symbol = Device(nest, mapped), f"{nest.name}_cuda"
            return Offload(nest, host_text(nest, device, symbol), device.text(symbol), mapped)
        except NotForGpu as why:
            refusal = why
    raise refusal


def _steps(work: Work) -> float:
    at_once = min(_THREADS_AT_ONCE, work.threads / max(1, work.launches)) or 1
    steps = work.instances + work.accesses / 2 + _SCATTER_STEPS * work.scattered
    return _LAUNCH_STEPS * work.launches + steps / at_once


def _expressions(nest: Nest) -> list[Expr]:
    wholes = (e for s in nest.statements for e in (s.target, s.value, s.guard) if e)
    return [part for whole in wholes for part in parts(whole)]


def _describe(launch: Launch) -> str:
    threads = ", ".join(loop.name for loop in launch.threads)
    host = f" for each {', '.join(loop.name for loop in launch.host)}" * bool(launch.host)
    return (f"threads over {threads}" if threads else "one thread") + host
