"""A described machine: the figures from which the surrogate turns counts into time and energy."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from atlaslab.checks import known_fields, positive
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
LINE = 64
PAGE = 4096


class Level(NamedTuple):
    """A cache, or main memory, which is the last level and holds everything whatever its bytes."""

    bytes: int
    #: Cycles until a load has its value.
    latency: float
    #: Cycles a line, when lines are read in order, and when they are read in no order.
    streaming: float
    scattered: float
    line_pj: float


_LEVELS = (
    Level(32 << 10, 4, 0.5, 0.5, 0),
    Level(512 << 10, 14, 2.5, 3, 50),
    Level(16 << 20, 50, 4, 8, 300),
    Level(16 << 30, 300, 12, 30, 8000),
)
#: Cycles of a call, for each family of the C library's functions.
_LIBRARY = {
    "exp": 20, "log": 20, "pow": 50, "sin": 40, "floor": 8, "malloc": 30,
    "string": 15, "print": 200, "character": 10, "rand": 20, "other": 50,
}  # fmt: skip


def _figure(default: float, meaning: str, *, zero: bool = False) -> Any:
    return field(default=default, metadata={"meaning": meaning, "zero": zero})


@dataclass(frozen=True, kw_only=True, repr=False)
class Machine(Displayed):
    """One out-of-order core and its memory. The defaults describe no machine in particular."""

    name: str = "a typical core"
    ghz: float = _figure(3.0, "the clock")
    width: float = _figure(4, "simple operations that start in a cycle")
    window: float = _figure(160, "operations in flight")
    loads: float = _figure(2, "loads that start in a cycle")
    stores: float = _figure(1, "stores that start in a cycle")
    floats: float = _figure(2, "floating-point operations that start in a cycle")
    vector_factor: float = _figure(1, "times the lanes of the vectors that the compiler chose")
    multiply: float = _figure(3, "cycles of an integer product")
    divide: float = _figure(14, "cycles of an integer quotient")
    divide_interval: float = _figure(7, "cycles between two integer quotients")
    float_add: float = _figure(4, "cycles of a floating-point sum")
    float_multiply: float = _figure(4, "cycles of a floating-point product")
    float_divide: float = _figure(14, "cycles of a floating-point quotient")
    float_divide_interval: float = _figure(5, "cycles between two floating-point quotients")
    square_root: float = _figure(20, "cycles of a square root")
    convert: float = _figure(5, "cycles between an integer and a floating-point number")
    forward: float = _figure(5, "cycles from storing an integer to loading it", zero=True)
    float_forward: float = _figure(7, "the same for a floating-point number", zero=True)
    jump: float = _figure(1, "cycles between two jumps that are taken")
    indirect: float = _figure(3, "cycles of a jump through a table, guessed right", zero=True)
    call: float = _figure(4, "cycles of a call and its return")
    mispredict: float = _figure(16, "cycles lost to a branch that was guessed wrong", zero=True)
    predictor: float = _figure(16384, "histories that the branch predictor remembers")
    pages: float = _figure(2048, "pages whose addresses the core remembers")
    page_walk: float = _figure(20, "cycles between two loads from other pages", zero=True)
    page_seconds: float = _figure(1e-6, "touching a page for the first time", zero=True)
    start_seconds: float = _figure(5e-4, "starting and ending a process", zero=True)
    operation_pj: float = _figure(10, "fetching, renaming and retiring an operation", zero=True)
    static_watts: float = _figure(1, "power that is drawn whatever the core does", zero=True)
    levels: tuple[Level, ...] = _LEVELS
    library: Mapping[str, float] = field(default_factory=dict, hash=False)
    #: The figures that were measured. The others are assumed, or were given.
    measured: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise AtlasError(f"A machine's name is {self.name!r}. Give it as text.")
        for name, facts in _FIGURES.items():
            positive(name, getattr(self, name), or_zero=facts["zero"])
        try:
            levels = tuple(Level(*level) for level in self.levels)
            library = _LIBRARY | dict(self.library)
        except (TypeError, ValueError) as error:
            raise AtlasError(
                f"levels is a list of ({', '.join(Level._fields)}), and library a dictionary."
            ) from error
        for level in levels:
            for name, value in level._asdict().items():
                positive(f"A level's {name}", value, or_zero=name == "line_pj")
        if not levels or sorted(levels) != list(levels):
            raise AtlasError("List the levels from the smallest cache to main memory.")
        for name, cycles in library.items():
            if name not in _LIBRARY:
                raise AtlasError(f"library has no {name!r}. Choose from {', '.join(_LIBRARY)}.")
            positive(f"library[{name!r}]", cycles)
        object.__setattr__(self, "levels", levels)
        object.__setattr__(self, "library", MappingProxyType(library))
        object.__setattr__(self, "measured", tuple(self.measured))

    def replace(self, **changes: Any) -> "Machine":
        """A copy with these figures changed, which then no longer count as measured."""
        known_fields("A machine", self, changes)
        kept = tuple(name for name in self.measured if name not in changes)
        named = f"{self.name.removesuffix(', changed')}, changed" if changes else self.name
        return replace(self, **{"measured": kept, "name": named, **changes})

    @property
    def level_names(self) -> list[str]:
        return [*(f"L{number}" for number in range(1, len(self.levels))), "memory"]

    def to_json(self) -> str:
        figures = {each.name: getattr(self, each.name) for each in fields(self)}
        return json.dumps({"format": FORMAT, **figures, "library": dict(self.library)}, indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Machine":
        """What `to_json` wrote. A figure that is left out takes its default."""
        try:
            figures = dict(json.loads(text))
        except (TypeError, ValueError) as error:
            raise AtlasError(f"A machine is described by a JSON object: {error}.") from error
        if (found := figures.pop("format", FORMAT)) != FORMAT:
            raise AtlasError(f"This description has format {found!r}. Upgrade AtlasLab to read it.")
        return cls().replace(**{"name": "a described machine", **figures})

    def rows(self) -> list[tuple[str, float, str, str]]:
        """Each figure's name, value, meaning, and whether it was measured."""
        rows = [(name, getattr(self, name), f["meaning"], name) for name, f in _FIGURES.items()]
        for place, level in zip(self.level_names, self.levels, strict=True):
            rows += [
                (f"{place} {name}", value, _LEVEL_MEANINGS[name], "levels" * (name != "line_pj"))
                for name, value in level._asdict().items()
                if (place, name) != ("memory", "bytes")
            ]
        for name, cycles in self.library.items():
            rows.append(
                (f"library {name}", cycles, "cycles of a call", "library" * (name != "other"))
            )
        return [(*row, "measured" if key in self.measured else "assumed") for *row, key in rows]  # type: ignore[misc]

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        columns = ["figure", "value", "meaning", "basis"]
        return pd.DataFrame(self.rows(), columns=columns).set_index("figure")

    def __reduce__(self) -> tuple[Any, ...]:
        return Machine.from_json, (self.to_json(),)  # so that a sweep can send it to its workers

    def __repr__(self) -> str:
        return f"<Machine {self.name}: {self.ghz:.3g} GHz, {self.width:.2g} operations a cycle>"


_FIGURES = {each.name: each.metadata for each in fields(Machine) if each.metadata}
_LEVEL_MEANINGS = {
    "bytes": "capacity",
    "latency": "cycles until a load has its value",
    "streaming": "cycles a line, read in order",
    "scattered": "cycles a line, read in no order",
    "line_pj": "moving a line to the core",
}
