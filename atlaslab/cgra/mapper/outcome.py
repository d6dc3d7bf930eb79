"""What a search found out, beside the mapping itself."""

from dataclasses import dataclass
from typing import NamedTuple

OBSTACLES = {
    "tiles": "the operations found no free tiles that can run them",
    "time": "some values could not arrive in time",
    "links": "links stayed congested",
    "registers": "registers ran out",
}


class Bound(NamedTuple):
    """An interval that no mapping can beat."""

    kind: str  # "recurrence", "critical path", "tiles", "memory", "units" or "links"
    ii: int
    reason: str
    nodes: tuple[int, ...] = ()


class Trial(NamedTuple):
    """One attempt, on the top left `rows` by `cols` tiles."""

    ii: int
    rows: int
    cols: int
    obstacle: str | None  # a key of OBSTACLES, or None if it found a mapping


@dataclass(frozen=True)
class Search:
    """The bounds, and the attempts in the order made. The seed lets any of them be replayed."""

    bounds: tuple[Bound, ...] = (Bound("tiles", 1, "an operation takes a cycle"),)
    trials: tuple[Trial, ...] = ()
    winner: Trial | None = None  # None if the solver found the mapping
    seed: int = 0
    timed_out: bool = False
    solver: str = ""  # what exact=True concluded

    @property
    def min_ii(self) -> int:
        # The links' bound is left out, as it is in the literature, so that figures compare.
        return max(bound.ii for bound in self.bounds if bound.kind != "links")

    @property
    def tightest(self) -> Bound:
        return max(self.bounds, key=lambda bound: bound.ii)

    def explain(self, ii: int) -> str:
        bound = self.tightest
        if ii <= bound.ii:
            return f"{ii} is the least possible: {bound.reason}."
        text = f"No mapping can beat {bound.ii}: {bound.reason}."
        if failed := [trial for trial in self.trials if trial.obstacle and trial.ii < ii]:
            last = max(failed, key=lambda trial: trial.ii)
            text += f" At {last.ii}, {OBSTACLES[str(last.obstacle)]}."
        elif not self.timed_out:
            text += " The rest is time that values spend on links or waiting for a tile."
        if self.timed_out:
            text += " The search ran out of time; a larger seconds= may find better."
        return f"{text} {self.solver}".strip()
