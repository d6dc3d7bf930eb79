"""How kernels differ between two runs, or between two detectors on one."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from atlaslab.displayed import Listed
from atlaslab.errors import AtlasError
from atlaslab.kernels.export import dot_string, table
from atlaslab.kernels.find import find_kernels
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = (
    *("function", "file", "line", "status"),
    *(f"{figure}_{side}" for figure in ("share", "entries", "iterations") for side in "ab"),
    "change",
)


class Side(NamedTuple):
    """All of one run's kernels for one source loop, added up."""

    kernels: tuple[Kernel, ...]
    share: float
    entries: int
    iterations: int


class Difference(NamedTuple):
    """One source loop in both runs."""

    function: str
    file: str
    line: int
    a: Side
    b: Side

    @property
    def name(self) -> str:
        return (self.a.kernels or self.b.kernels)[0].name

    @property
    def status(self) -> str:
        """ "both", "only a" or "only b"."""
        return "only b" if not self.a.kernels else "both" if self.b.kernels else "only a"

    @property
    def change(self) -> float:
        """Its share in b less its share in a."""
        return self.b.share - self.a.share

    def to_dict(self) -> dict[str, Any]:
        sides = {f"{k}_{s}": v for s in "ab" for k, v in getattr(self, s)._asdict().items()}
        return {name: sides[name] if name in sides else getattr(self, name) for name in _COLUMNS}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Listed[Difference]):
    """A row for each source loop that is a kernel on either side, largest change first.

    Inlining changes with the optimisation level, so a loop's calling contexts are added up.
    """

    a: Kernels
    b: Kernels

    @cached_property
    def rows(self) -> tuple[Difference, ...]:
        left, right = _by_source(self.a), _by_source(self.b)
        rows = []
        for key in left | right:
            first = (left[key] or right[key])[0]
            sides = _side(left[key]), _side(right[key])
            rows.append(Difference(first.function, first.file, first.line, *sides))
        return tuple(sorted(rows, key=lambda row: (-abs(row.change), -row.a.share)))

    @property
    def titles(self) -> tuple[str, str]:
        """A name for each side, made of what tells it from the other."""
        a, b = _traits(self.a), _traits(self.b)

        def title(own: dict[str, str], other: dict[str, str]) -> str:
            differing = (text for trait, text in own.items() if other.get(trait) != text)
            return " ".join(dict.fromkeys(filter(None, [own["name"], *differing])))

        return title(a, b), title(b, a)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(Difference.to_dict, self), columns=_COLUMNS)

    def to_json(self) -> str:
        sides = {
            name: {"title": title, "instructions": side.run.instructions, "coverage": side.coverage}
            for name, side, title in zip("ab", (self.a, self.b), self.titles, strict=True)
        }
        return json.dumps({**sides, "kernels": [row.to_dict() for row in self]}, indent=2)

    def to_dot(self) -> str:
        """Both sides' nesting as one graph. A kernel of one side alone is dashed."""
        row_of = {k: n for n, row in enumerate(self) for k in (*row.a.kernels, *row.b.kernels)}
        title = dot_string(f"a: {self.titles[0]}", f"b: {self.titles[1]}")
        lines = ["digraph comparison {", f"label={title};", "node [shape=box];"]
        for number, row in enumerate(self):
            label = dot_string(row.name, f"{_share(row.a)} → {_share(row.b)}")
            style = "solid" if row.status == "both" else "dashed"
            lines.append(f"{number} [label={label}, style={style}];")
        nesting = {(row_of[kernel.parent], n) for kernel, n in row_of.items() if kernel.parent}
        return "\n".join([*lines, *(f"{a} -> {b};" for a, b in sorted(nesting)), "}", ""])

    def to_text(self, top: int | None = None) -> str:
        sides = [
            f"{name}: {title} ({side.run.instructions:,} instructions, {side.coverage:.1%} covered)"
            for name, side, title in zip("ab", (self.a, self.b), self.titles, strict=True)
        ]
        rows = [
            (
                *(_share(row.a), _share(row.b), f"{100 * row.change:+.1f}"),
                *(f"{row.a.iterations:,}", f"{row.b.iterations:,}", row.name),
            )
            for row in self[:top]
        ]
        header = ("share a", "share b", "points", "iterations a", "iterations b", "kernel")
        hidden = len(self) - len(rows)
        return "\n".join(
            [*sides, *table(header, rows), *[f"... and {hidden:,} more"] * (hidden > 0)]
        )

    @property
    def _items(self) -> Sequence[Difference]:
        return self.rows

    def __repr__(self) -> str:
        return self.to_text(top=40)


def compare(a: Run | Kernels, b: Run | Kernels, **thresholds: Any) -> Comparison:
    """Match the kernels of two runs by where they are written.

    `thresholds` are those of `find_kernels`, for whichever of `a` and `b` is a run.
    """
    if thresholds and isinstance(a, Kernels) and isinstance(b, Kernels):
        raise AtlasError(
            "These kernels have their thresholds already. Pass runs, or no thresholds."
        )
    found = [x if isinstance(x, Kernels) else find_kernels(x, **thresholds) for x in (a, b)]
    return Comparison(*found)


def _by_source(kernels: Kernels) -> defaultdict[tuple[object, ...], list[Kernel]]:
    groups = defaultdict[tuple[object, ...], list[Kernel]](list)
    for kernel in kernels:
        # The file's name alone, since a saved run may come from another machine. Without debug
        # information, the header's label has to stand for the line.
        header = kernels.run.code.blocks[kernels.run.graph.block[kernel.header]]
        place = (Path(kernel.file).name, kernel.line or header.label, kernel.column)
        groups[(kernel.function, *place)].append(kernel)
    return groups


def _side(kernels: list[Kernel]) -> Side:
    """A loop can lie inside another copy of itself, whose share and entries then include it."""
    members = set(kernels)
    outermost = [kernel for kernel in kernels if members.isdisjoint(_ancestors(kernel))]
    share, entries = sum(k.share for k in outermost), sum(k.entries for k in outermost)
    return Side(tuple(kernels), share, entries, sum(k.iterations for k in kernels))


def _ancestors(kernel: Kernel) -> Iterator[Kernel]:
    while parent := kernel.parent:
        yield parent
        kernel = parent


def _traits(kernels: Kernels) -> dict[str, str]:
    run, used = kernels.run, kernels.thresholds.used()
    traits = {"name": run.name, "args": " ".join(run.args), "opt": f"opt={run.code.opt}"}
    return traits | {name: f"{name}={value}" for name, value in used.items()}


def _share(side: Side) -> str:
    return f"{side.share:.1%}" if side.kernels else "–"
