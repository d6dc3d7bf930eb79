"""Recipes for any affine nest, chosen by a few parameters that a search can drive."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from atlaslab.errors import AtlasError
from atlaslab.nests.drafts import Draft, Problem
from atlaslab.nests.nest import Nest
from atlaslab.nests.planning import plan, usual_bands
from atlaslab.nests.products import SHAPES
from atlaslab.nests.recipe import Recipe
from atlaslab.nests.reuse import Band

Suggest = Callable[[str, Sequence[Any]], Any]
Point = dict[str, Any]

CHOICES: dict[str, tuple[Any, ...]] = {
    # How loops are rearranged before any is tuned.
    "structure": ("distribute", "reschedule", "keep"),
    # Whether scratch arrays get a copy for each iteration, which frees loops and costs memory.
    "expand": (0, 1),
    # Whether outer loops stay around all the statements of a deep nest.
    "outer_loops": ("shared", "split"),
    # Whether a triangle's loops are swapped, where a row's iterations all wait for each other.
    "swap_triangle": (0, 1),
    # Whether neighbours that sweep the same array are fused.
    "fuse": (0, 1),
    # Unrolled rows by vectors, of the results that are held in registers.
    "registers": tuple(f"{rows}x{vectors}" for rows, vectors in SHAPES),
    "pack": ("both", "columns", "none"),
    "row_tile": (24, 48, 96, 192, 384),
    "column_tile": (96, 192, 384, 768, 1536, 3072),
    "depth_tile": (64, 128, 256, 384, 512, 1024),
    # For sums that reuse nothing: which loop is innermost, and how many sums run at once.
    "inner": ("auto", "sum", "result"),
    "jam": (1, 2, 4, 8),
    # How many vectors are written out. With 0 the compiler vectorises as it sees fit.
    "sum_vectors": (0, 1, 2, 4, 8),
    # For loops that reuse nothing. A tile of 0 leaves a loop whole.
    "vectors": (0, 1, 2, 4),
    "square_tile": (0, 16, 32, 64, 128),
    # How many rows run together, where each is free or each is a chain of dependent steps.
    "rows": (1, 2, 3, 4),
    "chains": (1, 2, 4, 8),
    # After rescheduling: the outermost, middle and innermost loops' tiles.
    "time_tile": (4, 8, 16, 32, 64),
    "middle_tile": (4, 8, 16, 32, 64, 128),
    "inner_tile": (0, 128, 256, 512, 1024, 2048),
    "interleave": (0, 1),
    "parallel": (0, 1),
}
# What to try after the first plan, most promising first. Those that change nothing are dropped.
_VARIATIONS: tuple[Point, ...] = (
    {"registers": "4x2"},
    {"expand": 0},
    {"parallel": 0},
    {"fuse": 0},
    {"rows": 2},
    {"rows": 4},
    {"time_tile": 16, "middle_tile": 16, "inner_tile": 512, "rows": 1},
    {"jam": 4},
    {"registers": "4x2", "pack": "columns"},
    {"registers": "4x2", "pack": "none"},
    {"structure": "distribute"},
    {"structure": "reschedule"},
    {"outer_loops": "split"},
    {"swap_triangle": 0},
    {"sum_vectors": 2},
    {"chains": 8},
    {"vectors": 2},
    {"sum_vectors": 0},
    {"inner": "sum"},
    {"inner": "result"},
    {"structure": "keep"},
)


class Space:
    """The legal recipes that AtlasLab can write for a nest.

    `sizes` are typical values, which the first guesses are made for.
    """

    def __init__(
        self,
        nest: Nest,
        threads: int = 1,
        reassociate: bool = False,
        sizes: Mapping[str, int] | None = None,
    ) -> None:
        values = nest.all_sizes(sizes or {})
        work = {each.name: nest.instances(each, values) for each in nest.statements}
        self.nest, self._problem = nest, Problem(nest, values, threads, reassociate, work)

    def recipe(self, suggest: Suggest | Mapping[str, Any] | None = None) -> Recipe:
        """The recipe at a point. `suggest(name, choices)` is asked only what matters."""
        return self.plan(suggest or {})[0]

    def bands(self) -> list[Band]:
        """The perfect nests that most recipes start from."""
        return usual_bands(Draft(self._problem, lambda name, usual: usual))

    def guesses(self) -> Iterator[Point]:
        """Points with different recipes, the likeliest to be fastest first."""
        first, asked = self.plan({})
        yield asked
        seen = {first}
        for changes in _VARIATIONS:
            if any(asked.get(name, value) != value for name, value in changes.items()):
                recipe, point = self.plan(changes)
                if recipe not in seen:
                    seen.add(recipe)
                    yield point

    def plan(self, suggest: Suggest | Mapping[str, Any]) -> tuple[Recipe, Point]:
        """A recipe, and the parameters that went into it."""
        point: Point = {}

        def choose(name: str, default: Any) -> Any:
            """`default` is the planner's own choice, which may differ from loop to loop."""
            if name not in point:
                given = (
                    suggest(name, CHOICES[name])
                    if callable(suggest)
                    else suggest.get(name, default)
                )
                if given not in CHOICES[name]:
                    raise AtlasError(f"{name} cannot be {given!r}. Choose from {CHOICES[name]}.")
                point[name] = given
            return point[name]

        return plan(Draft(self._problem, choose)), point
