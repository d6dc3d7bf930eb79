"""A recipe that is being written, which takes only legal steps."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from atlaslab import progress
from atlaslab.nests.legality import violation
from atlaslab.nests.model import IllegalRecipe
from atlaslab.nests.nest import Nest
from atlaslab.nests.recipe import Recipe
from atlaslab.nests.schedule import Node, Path, Schedule, leaves

# A statement with less than this share of the busiest one's instances is only put in order.
MINOR = 0.02


@dataclass(frozen=True)
class Problem:
    """What all the drafts for one nest share."""

    nest: Nest
    sizes: Mapping[str, int]
    threads: int
    reassociate: bool
    # Each statement's instances at these sizes.
    work: Mapping[str, int]
    # The schedule of each recipe that has been tried, or None if it is illegal.
    tried: dict[Recipe, Schedule | None] = field(default_factory=dict)

    def matters(self, names: Iterable[str]) -> bool:
        least = MINOR * max(self.work.values())
        return any(self.work.get(name, 0) > least for name in names)


class Draft:
    def __init__(self, problem: Problem, choose: Callable[[str, Any], Any]) -> None:
        """`choose(name, usual)` gives a parameter's value."""
        self.problem, self.choose = problem, choose
        self.schedule, self.recipe = problem.nest.schedule("", problem.reassociate), Recipe()

    def attempt(self, on: Sequence[str], *lines: str) -> bool:
        """Add these steps for these statements, if together they are legal."""
        progress.check()
        everywhere = not on or len(set(on)) == len(self.schedule.model.statements)
        scope = "" if everywhere else " ".join(dict.fromkeys(on))
        steps = Recipe("\n".join(f"{scope}: {line}" for line in lines))
        if (recipe := self.recipe + steps) not in self.problem.tried:
            self.problem.tried[recipe] = self._after(steps)
        schedule = self.problem.tried[recipe]
        if schedule is not None and _shape(schedule) != _shape(self.schedule):
            self.schedule, self.recipe = schedule, recipe
        return schedule is not None

    def path(self, name: str) -> Path:
        return next(path for leaf, path in self.schedule.leaves() if leaf.statement.name == name)

    def _after(self, steps: Recipe) -> Schedule | None:
        schedule = self.schedule
        try:
            for step in steps:
                schedule = self.problem.nest.after(schedule, step)
        except IllegalRecipe:
            return None
        return schedule if violation(schedule) is None else None


def statements_in(node: Node) -> list[str]:
    return [leaf.statement.name for leaf, _ in leaves([node])]


def tile_step(sizes: Mapping[str, int]) -> str:
    return "tile " + " ".join(f"{name}={size}" for name, size in sizes.items() if size)


def rounded_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _shape(schedule: Schedule) -> list[object]:
    """All that tells one schedule from another."""
    found = schedule.leaves()
    numbers = {loop: n for n, loop in enumerate(dict.fromkeys(e for _, p in found for e in p))}
    return [
        (vars(leaf), [(numbers[loop], vars(loop) | {"body": None}) for loop in path])
        for leaf, path in found
    ]
