"""The array: its tiles, what each can run, and the links between them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..checks import known_fields, whole_number
from ..errors import AtlasError
from .files import read_json
from .spelling import MEMORY_OPS, check_spelling, keys_of

Tile = tuple[int, int]
Region = str | Iterable[Tile]

MAX_SIDE = 32
MAX_LATENCY = 64

_STRAIGHT = ((-1, 0), (0, -1), (0, 1), (1, 0))
_STEPS = {
    "mesh": _STRAIGHT,
    "torus": _STRAIGHT,
    "diagonal": (*_STRAIGHT, (-1, -1), (-1, 1), (1, -1), (1, 1)),
}
_REGIONS = {
    "all": lambda cgra, row, col: True,
    "none": lambda cgra, row, col: False,
    "left": lambda cgra, row, col: col == 0,
    "top": lambda cgra, row, col: row == 0,
    "edges": lambda cgra, row, col: row in (0, cgra.rows - 1) or col in (0, cgra.cols - 1),
    "checkerboard": lambda cgra, row, col: (row + col) % 2 == 0,
}
PRESETS: dict[str, dict[str, Any]] = {
    "mesh4": {},
    "mesh8": {"rows": 8, "cols": 8},
    "torus4": {"links": "torus"},
    "diagonal6": {"rows": 6, "cols": 6, "links": "diagonal"},
    "lean4": {
        "operations": {"multiply": "checkerboard", "divide": [(0, 3)]},
        "latencies": {"load": 2, "multiply": 2, "divide": 8},
        "registers": 4,
        "depth": 32,
    },
    "deepframe": {"rows": 32, "cols": 32, "memory": "all", "spatial": True},
}


@dataclass(frozen=True, repr=False)
class Cgra:
    """A coarse-grained reconfigurable array. Tiles are (row, col), from the top left.

    A tile starts one operation a cycle. A link carries one value a cycle each way. A result can
    be used on its own tile or a neighbour as soon as it is ready; each further hop takes a cycle.

    A *region* is a list of tiles, or "all", "none", "left", "top", "edges" or "checkerboard".

    links: "mesh", "torus" or "diagonal".
    memory: the region that can load and store.
    operations: the region for each operation or group that not every tile can run.
    latencies: cycles for each operation or group that takes more than one. Units are pipelined.
    registers: values that a tile holds in a cycle: arriving, waiting or passing through.
    depth: configuration words in a tile, which cap the interval. None sets no cap.
    disabled: tiles that neither compute nor pass values on.
    spatial: each tile is given one operation and keeps it.
    """

    rows: int = 4
    cols: int = 4
    links: str = "mesh"
    memory: Region = "left"
    operations: Mapping[str, Region] = field(default_factory=dict, hash=False)
    latencies: Mapping[str, int] = field(default_factory=dict, hash=False)
    registers: int = 8
    depth: int | None = None
    disabled: Iterable[Tile] = ()
    spatial: bool = False

    def __post_init__(self) -> None:
        def keep(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        for name, most in (("rows", MAX_SIDE), ("cols", MAX_SIDE), ("registers", 1024)):
            keep(name, whole_number(name, getattr(self, name), most))
        if self.depth is not None:
            keep("depth", whole_number("depth", self.depth, 1 << 20))
        if not isinstance(self.links, str) or self.links not in _STEPS:
            raise AtlasError(f"links is {self.links!r}. Choose from {', '.join(_STEPS)}.")
        if not isinstance(self.spatial, bool):
            raise AtlasError(f"spatial is {self.spatial!r}. Give true or false.")
        keep("memory", self._region("memory", self.memory))
        keep("disabled", self._tiles("disabled", self.disabled))
        where = _by_operation("operations", self.operations)
        keep("operations", {op: self._region(f"operations[{op!r}]", r) for op, r in where})
        cycles = _by_operation("latencies", self.latencies)
        checked = {op: whole_number(f"latencies[{op!r}]", n, MAX_LATENCY) for op, n in cycles}
        keep("latencies", checked)

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Cgra:
        """One of PRESETS, with any fields changed."""
        if name not in PRESETS:
            raise AtlasError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
        return cls(**PRESETS[name]).replace(**changes)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Cgra:
        """Read a JSON object whose keys are fields, and perhaps a "preset" to start from."""
        settings = read_json(path)
        try:
            return cls.preset(str(settings.pop("preset", "mesh4"))).replace(**settings)
        except AtlasError as error:
            raise AtlasError(f"{path}: {error}") from None

    def to_json(self) -> str:
        """The text that `load` reads."""
        return json.dumps(asdict(self))

    def replace(self, /, **changes: Any) -> Cgra:
        """A copy with these fields changed."""
        known_fields("An array", self, changes)
        return replace(self, **changes)

    def without(self, *tiles: Tile) -> Cgra:
        """A copy with these tiles disabled too."""
        return self.replace(disabled=(*self.disabled, *tiles))

    @property
    def tiles(self) -> list[Tile]:
        """The working tiles, row by row."""
        off = set(self.disabled)
        return [(r, c) for r in range(self.rows) for c in range(self.cols) if (r, c) not in off]

    def works(self, tile: Tile) -> bool:
        return 0 <= tile[0] < self.rows and 0 <= tile[1] < self.cols and tile not in self.disabled

    def neighbours(self, tile: Tile) -> list[Tile]:
        """The working tiles that a link joins to this one."""
        near = [(tile[0] + down, tile[1] + right) for down, right in _STEPS[self.links]]
        if self.links == "torus":
            near = list(dict.fromkeys((row % self.rows, col % self.cols) for row, col in near))
        return [other for other in near if other != tile and self.works(other)]

    def supports(self, tile: Tile, op: str) -> bool:
        """Whether this tile can run this operation."""
        regions = [self.operations[key] for key in keys_of(op) if key in self.operations]
        if op in MEMORY_OPS:
            regions.append(self.memory)
        return self.works(tile) and all(
            _REGIONS[region](self, *tile) if isinstance(region, str) else tile in region
            for region in regions
        )

    def latency(self, op: str) -> int:
        """Cycles from the start of this operation to the first use of its result."""
        return next((self.latencies[key] for key in keys_of(op) if key in self.latencies), 1)

    def __str__(self) -> str:
        off = len(tuple(self.disabled))
        kind = f"spatial {self.links}" if self.spatial else self.links
        return f"{self.rows}×{self.cols} {kind}" + (f" with {off} disabled" if off else "")

    def __repr__(self) -> str:
        usual = {**asdict(Cgra()), "rows": None, "cols": None}
        changed = (f"{name}={v!r}" for name, v in asdict(self).items() if v != usual[name])
        return f"Cgra({', '.join(changed)})"

    def _region(self, name: str, region: Any) -> Region:
        if not isinstance(region, str):
            return self._tiles(name, region)
        if region not in _REGIONS:
            raise AtlasError(f"{name} is {region!r}. List tiles, or choose {', '.join(_REGIONS)}.")
        return region

    def _tiles(self, name: str, tiles: Any) -> tuple[Tile, ...]:
        try:
            pairs = {(row, col) for row, col in tiles}
        except (TypeError, ValueError):
            raise AtlasError(f"{name} is {tiles!r}. Give a list of (row, col) pairs.") from None
        for row, col in pairs:
            if row not in range(self.rows) or col not in range(self.cols):
                raise AtlasError(
                    f"{name} names the tile {(row, col)}, which a {self.rows}×{self.cols} array "
                    "does not have. Rows and columns count from 0."
                )
        return tuple(sorted((int(row), int(col)) for row, col in pairs))


def _by_operation(name: str, table: Any) -> Iterable[tuple[str, Any]]:
    if not isinstance(table, Mapping) or not all(isinstance(key, str) for key in table):
        raise AtlasError(f"{name} is {table!r}. Give a dict whose keys are operations, like 'mul'.")
    for key in table:
        check_spelling(name, key.lower())
    return [(key.lower(), value) for key, value in table.items()]
