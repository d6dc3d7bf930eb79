"""Real calls of an outlined function, from running the program again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from atlaslab import toolchain
from atlaslab.errors import AtlasError
from atlaslab.kernels.capture.calls import MOST_BYTES, RUNTIME, Census, Request, Role, capture_calls
from atlaslab.kernels.kernel import Kernel
from atlaslab.outlining.call import Call, Number, decode, from_copy
from atlaslab.outlining.function import ENTERED, signature
from atlaslab.outlining.parameters import Parameter
from atlaslab.trace.launch import Invocation

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.outlining.outlined import Outline

_FEATURE = np.dtype("f8")


@dataclass(frozen=True)
class Size:
    """The calls that had the same sizes and features."""

    #: Those, and the other integers that were the same in all of them.
    values: Mapping[str, Number]
    count: int
    #: Roughly how long one took, or 0 if none was seen to end.
    seconds: float


@dataclass(frozen=True, repr=False)
class Capture:
    calls: tuple[Call, ...]
    #: The most frequent first.
    sizes: tuple[Size, ...]
    #: Whether every call of the run was counted.
    complete: bool

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(
            {**s.values, "count": s.count, "seconds": s.seconds} for s in self.sizes
        )

    def __repr__(self) -> str:
        seen = f"{sum(size.count for size in self.sizes):,}{'' if self.complete else ' or more'}"
        return f"<Capture: {len(self.calls)} of {seen} calls, in {len(self.sizes):,} sizes>"


def capture(
    outline: Outline,
    invocation: Invocation,
    calls: int,
    seconds: float,
    features: Mapping[str, str],
    prelude: str,
    timeout: float | None,
) -> Capture:
    kernel, parameters = outline.kernel, outline.parameters
    executable = _executable(outline, features, prelude)
    is_own = invocation == kernel.run.invocation
    # At opt=0 a loop's header also runs when its body does not, so the counts would differ.
    entries = _entries(kernel) if is_own and outline.project.build.opt else 0
    request = Request(len(parameters) + len(features), calls, seconds, entries=entries)
    arguments = "" if is_own else f" with {' '.join(invocation.args) or 'no arguments'}"
    title = f"Running {kernel.run.name} again{arguments} to capture the calls of {kernel.name}"
    patience = timeout or (10 + 100 * kernel.run.seconds if is_own else 600)
    census = capture_calls(executable, invocation, title, request, patience)
    copies = {copy.key: copy for copy in census.copies}
    chosen = _choose(census.sizes, calls) if seconds else list(copies)
    missing = [key for key in chosen if key not in copies and not census.too_large]
    if missing and (not timeout or 4 * census.ending.seconds < timeout):
        request = request._replace(copies=len(missing), wanted=missing, entries=0)
        title = f"Running {kernel.run.name} once more{arguments} to capture other sizes"
        more = capture_calls(executable, invocation, title, request, patience + 2 * seconds)
        copies |= {copy.key: copy for copy in more.copies}
    if not copies:
        raise AtlasError(_why_not(census, kernel, arguments, patience))
    kinds = {p.name: (at, p.element) for at, p in enumerate(parameters) if not p.is_pointer}
    kinds |= {name: (at, _FEATURE) for at, name in enumerate(features, len(parameters))}
    counts = dict(zip(census.sizes["key"].tolist(), census.sizes["count"].tolist(), strict=True))
    found = []
    for key in [key for key in dict.fromkeys([*chosen, *copies]) if key in copies][:calls]:
        values = {name: decode(copies[key].words[at], dtype) for name, (at, dtype) in kinds.items()}
        found.append(from_copy(parameters, copies[key], values, counts[key]))
    sizes = [
        Size(
            {
                name: decode(row["values"][at], dtype)
                for name, (at, dtype) in kinds.items()
                if not row["varied"][at] and (name in features or not parameters[at].is_float)
            },
            int(row["count"]),
            float(row["nanoseconds"] / max(row["timed"], 1) / 1e9),
        )
        for row in np.sort(census.sizes, order=["count", "key"])[::-1]
    ]
    return Capture(tuple(found), tuple(sizes), census.complete)


def _choose(sizes: NDArray[Any], calls: int) -> list[int]:
    """The size that costs most in all, the most frequent, and then those least like the chosen."""
    if not len(sizes):
        return []
    each = sizes["nanoseconds"] / np.maximum(sizes["timed"], 1)
    each[sizes["timed"] == 0] = 2 * each.max() + 1  # It was still running at the end.
    chosen = list(
        dict.fromkeys([(each * sizes["count"]).argmax(), np.lexsort([each, sizes["count"]])[-1]])
    )
    scale = np.log(each + 30)
    while len(chosen) < min(calls, len(sizes)):
        distance = np.abs(scale[:, None] - scale[chosen]).min(axis=1)
        distance[chosen] = -1
        chosen.append(distance.argmax())
    return sizes["key"][chosen[:calls]].tolist()


def _entries(kernel: Kernel) -> int:
    """How often the run entered this loop of the source, or 0 if the kernels do not tell."""
    run = kernel.run
    if run.truncated or kernel.kind != "loop":
        return 0
    place = kernel.file, kernel.line, kernel.column
    same = [each for each in kernel.kernels if (each.file, each.line, each.column) == place]
    headers = [
        index
        for index, block in enumerate(run.code.blocks)
        if block.loop and (block.loop.file, block.loop.line, block.loop.column) == place
    ]
    nodes = np.flatnonzero(np.isin(run.graph.block, headers))
    if set(nodes.tolist()) != {each.header for each in same}:
        return 0
    return sum(each.entries for each in same)


def _executable(outline: Outline, features: Mapping[str, str], prelude: str) -> Path:
    parameters = outline.parameters
    words = [_word(each) for each in parameters] + [f"{{.real = ({c})}}" for c in features.values()]
    roles = [*map(_role, parameters), *[Role.SIZE] * len(features)]
    extents = [each.extent or "0" for each in parameters]
    entered = "if (!atlaslab_entered) atlaslab_entered = 1, atlaslab_loop_entered();"
    body = outline.marked_body.replace("{", "{ int atlaslab_entered = 0;", 1).replace(
        ENTERED, entered
    )
    code = f"""{outline.prelude}{prelude}
union atlaslab_word {{ long integer; double real; const void *pointer; }};
void *atlaslab_call_begins(const void *, const unsigned char *, const unsigned long *);
void atlaslab_call_ends(void *), atlaslab_loop_entered(void);

static {signature("atlaslab_original", parameters)} {body}
{outline.signature} {{
  static const unsigned char atlaslab_roles[] = {{{_listed([str(int(role)) for role in roles])}}};
  const unsigned long atlaslab_extents[] = {{{_listed(extents)}}};
  const union atlaslab_word atlaslab_words[] = {{{_listed(words)}}};
  void *atlaslab_timed = atlaslab_call_begins(atlaslab_words, atlaslab_roles, atlaslab_extents);
  atlaslab_original({", ".join(each.name for each in parameters)});
  if (atlaslab_timed) atlaslab_call_ends(atlaslab_timed);
}}
"""
    build = outline.replace(code, flags=outline.original_flags).build
    return toolchain.build_executable(build, "calls", lambda: build.ir, RUNTIME)


def _listed(items: Sequence[str]) -> str:
    return ", ".join([*items, "0"])  # C has no empty arrays.


def _word(parameter: Parameter) -> str:
    member = "pointer" if parameter.is_pointer else "real" if parameter.is_float else "integer"
    return f"{{.{member} = {parameter.name}}}"


def _role(parameter: Parameter) -> Role:
    if parameter.is_pointer:
        return Role.POINTERS if parameter.indirect else Role.POINTER
    return Role.SIZE if parameter.is_size else Role.PLAIN


def _why_not(census: Census, kernel: Kernel, arguments: str, patience: float) -> str:
    if census.too_large:
        return (
            f"A call of {kernel.name} reaches {census.too_large / 2**30:.1f} GiB of memory, and "
            f"at most {MOST_BYTES >> 30} GiB are captured. Give the program a smaller input."
        )
    if census.ending.seconds > 0.95 * patience:
        return (
            f"Run again{arguments}, {kernel.run.name} had not reached {kernel.name} after "
            f"{patience:.3g} s. Allow more seconds, or give it a smaller input."
        )
    code = census.ending.exit_code
    how = "was stopped" if code == -9 else f"ended with status {code}"
    said = census.ending.stderr.decode(errors="replace").strip()[-300:]
    return (
        f"Run again{arguments}, {kernel.run.name} {how} without reaching {kernel.name}. Check its "
        f"arguments and input files.{f' It said: {said}' if said else ''}"
    )
