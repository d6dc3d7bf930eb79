"""The decision engine: which widths to train with next, judged on clones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch

from atlaslab.classify.precision.history import FULL, Candidate, Layer
from atlaslab.classify.precision.learner import Examples, Learner

LADDER = (2, 3, 4, 5, 6, 8, 10, 12, 16, FULL)
#: So many layers, those with most work first, are tried one by one. The others move together.
_MOST_ALONE = 8
Widths = dict[str, int]


def moved(bits: Mapping[str, int], names: Sequence[str], rungs: int) -> Widths:
    """With these layers so many rungs up the ladder."""
    to = {name: min(max(LADDER.index(bits[name]) + rungs, 0), len(LADDER) - 1) for name in names}
    return dict(bits) | {name: LADDER[rung] for name, rung in to.items()}


@dataclass(frozen=True)
class Engine:
    layers: Mapping[str, Layer]
    probe: Examples  # training samples that losses are compared on
    agreement: float
    tolerance: float

    def decide(
        self, learner: Learner, batches: list[Examples], epoch: int, floor: Mapping[str, int]
    ) -> tuple[Widths, list[Candidate]]:
        """The narrowest widths found that pass, none below `floor`, and all that were tried."""
        before, tried = learner.weights(), dict[tuple[int, ...], Candidate]()

        def rehearse(bits: Mapping[str, int] | int) -> tuple[dict[str, torch.Tensor], float]:
            clone = learner.clone()
            clone.network.bits = bits
            clone.train(batches, seed=-epoch)
            update = {name: after - before[name] for name, after in clone.weights().items()}
            return update, clone.score(self.probe)[0]

        def passes(bits: Widths) -> bool:
            if (key := tuple(bits.values())) not in tried:
                update, loss = rehearse(bits)
                agreement = min(_cosine(update[name], wanted[name]) for name in bits)
                close = loss <= full_loss + self.tolerance * max(abs(full_loss), 0.1)
                passed = agreement >= self.agreement and close
                tried[key] = Candidate(epoch, bits, agreement, loss, full_loss, passed)
            return tried[key].passed

        wanted, full_loss = rehearse(FULL)
        names = sorted(self.layers, key=lambda name: -self.layers[name].products)
        bits = dict(learner.network.bits)
        while min(bits.values()) < FULL and not passes(bits):
            bits = moved(bits, names, 1)
        for group in (names, *([name] for name in names[:_MOST_ALONE]), names[_MOST_ALONE:]):
            while True:
                lower = moved(bits, [name for name in group if bits[name] > floor[name]], -1)
                if lower == bits or not passes(lower):
                    break
                bits = lower
        return bits, list(tried.values())


def _cosine(update: torch.Tensor, wanted: torch.Tensor) -> float:
    if not wanted.any():  # The layer is frozen.
        return 1.0
    update, wanted = update.double(), wanted.double()
    return float((update @ wanted / (update.norm() * wanted.norm())).nan_to_num(-1))
