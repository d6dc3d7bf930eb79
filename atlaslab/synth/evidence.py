"""The calls that the search for one output learns from."""

from dataclasses import dataclass, field, replace

import numpy as np

from atlaslab.synth.calls import Batch, Table
from atlaslab.synth.evaluation import Points, cells_of, outcome
from atlaslab.synth.expressions.goal import Goal, rank_in_group
from atlaslab.synth.signature import Signature
from atlaslab.synth.terms import Domain, load

# Beside a batch's results: the group of each cell of the output. See Goal.groups.
GROUP = "#group"
MOST_REFUTATIONS = 8
POINTS_IN_GROUP = 300


@dataclass
class Evidence:
    signature: Signature
    output: str
    examples: list[Batch]
    refutations: list[list[Batch]] = field(default_factory=list)
    _count: int = 0

    def __post_init__(self) -> None:
        self.examples = [
            self._grouped(batch, -(turn % 3)) for turn, batch in enumerate(self.examples)
        ]
        self.table = Table(self.signature, self.examples)

    def _grouped(self, batch: Batch, groups: np.ndarray | int) -> Batch:
        marks = np.broadcast_to(groups, batch.after[self.output].shape)
        return replace(batch, after=batch.after | {GROUP: marks})

    def add(self, failures: list[tuple[Batch, np.ndarray]]) -> None:
        """Batches on which a candidate failed, each with the cells that it got wrong."""
        self._count += 1
        # The last batch may be a few calls at a threshold, which a sample must not pass over.
        added = [
            self._grouped(batch, 4 * self._count + 2 * (batch is failures[-1][0]) + wrong)
            for batch, wrong in failures
        ]
        self.refutations.append(added)
        if len(self.refutations) > MOST_REFUTATIONS:
            del self.refutations[MOST_REFUTATIONS // 2]
        self.table = Table(
            self.signature, [*self.examples, *(b for each in self.refutations for b in each)]
        )

    def goal(self, cells: Points, domain: Domain, classes: np.ndarray | int = 0) -> Goal:
        """What `cells` must hold, for a sample that has some of each group and of each class."""
        groups = cells[load(GROUP, domain.index, "new")]
        order = np.random.default_rng(0).permutation(len(cells))
        chosen = order[rank_in_group((groups + 1000 * classes)[order]) < POINTS_IN_GROUP]
        points, kind = cells.take(chosen), self.signature.type_of(self.output)
        return Goal(points, points[outcome(domain)], kind, groups[chosen], np.zeros(len(chosen)))

    def cells(self, domain: Domain) -> Points:
        return cells_of(self.table, domain)
