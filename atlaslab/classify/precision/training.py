"""Training a torch model at widths that are set by hand, or chosen anew every few epochs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any

import torch
from torch.nn import functional

from atlaslab import progress
from atlaslab.checks import whole_number
from atlaslab.classify.precision.decisions import LADDER, Engine, moved
from atlaslab.classify.precision.history import (
    FULL,
    Candidate,
    Epoch,
    Layer,
    Training,
    compute_share,
)
from atlaslab.classify.precision.layers import Bits, Narrowed
from atlaslab.classify.precision.learner import (
    Examples,
    Learner,
    Loss,
    MakeOptimizer,
    examples_from,
)
from atlaslab.errors import AtlasError

_REHEARSED = 4  # batches
_PROBED = 512  # samples
# An epoch has diverged if the loss is this many times the checkpoint's, beyond the jitter of a
# nearly trained model, which is taken as a share of the loss at the start.
_DIVERGED, _JITTER = 1.5, 0.03


def tune_training(
    model: torch.nn.Module,
    *,
    data: Any = "digits",
    validation: Any = None,
    bits: Bits | Callable[[int], Bits] | None = None,
    epochs: int = 15,
    every: int = 3,
    agreement: float = 0.95,
    tolerance: float = 0.1,
    compare: Iterable[int] = (FULL,),
    loss: Loss | None = None,
    optimizer: MakeOptimizer | None = None,
    batch: int = 64,
    seed: int = 0,
) -> Training:
    epochs, every = whole_number("epochs", epochs), whole_number("every", every)
    for name, value in (("agreement", agreement), ("tolerance", tolerance)):
        if not isinstance(value, Real) or value != value:
            raise AtlasError(f"{name} is {value!r}. Give a number.")
    if not isinstance(seed, Integral):
        raise AtlasError(f"seed is {seed!r}. Give a whole number.")
    if not (loss is None or callable(loss)):
        raise AtlasError(f"loss is {loss!r}. Give a function of the outputs and the targets.")
    if not (optimizer is None or callable(optimizer)):
        raise AtlasError(
            "The model is cloned, so each copy needs an optimiser of its own. "
            "Pass optimizer=lambda parameters: torch.optim.SGD(parameters, lr=0.1)."
        )
    compare = list(compare) if isinstance(compare, Iterable) else [compare]
    for width in (FULL, *compare):
        Narrowed(model, width)  # which checks them
    like = next((each for each in model.parameters() if each.requires_grad), None)
    if like is None:
        raise AtlasError("All of this model's parameters are frozen. Call requires_grad_() on it.")
    with torch.random.fork_rng([like.device] if like.is_cuda else []):
        torch.manual_seed(seed)
        train = examples_from("data", data, like)
        train = train.pick(torch.randperm(train.size))
        if validation is None:
            held = max(1, train.size // 5)
            check, train = train.pick(slice(held)), train.pick(slice(held, None))
        else:
            check = examples_from("validation", validation, like)
        usual = functional.cross_entropy if train.are_classes else _squared_error
        start = Learner(model, loss or usual, optimizer or partial(torch.optim.Adam, lr=0.01))
        course = _Course(start, train, check, epochs, whole_number("batch", batch), seed)
        if bits is None:
            found = course.tuned(Engine(course.layers, course.probe, agreement, tolerance), every)
        else:
            found = course.by_hand(bits)
        return replace(found, compared={width: course.by_hand(width) for width in compare})


def _squared_error(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return functional.mse_loss(outputs.reshape(targets.shape), targets)


@dataclass(frozen=True)
class _Course:
    """Every training starts from the same weights and sees the same batches."""

    start: Learner
    train: Examples
    validation: Examples
    epochs: int
    batch: int
    seed: int

    @property
    def name(self) -> str:
        return type(self.start.network.model).__name__

    @cached_property
    def probe(self) -> Examples:
        return self.train.pick(slice(_PROBED))

    @cached_property
    def layers(self) -> dict[str, Layer]:
        try:
            return self.start.sizes(self.probe)
        except (RuntimeError, ValueError, IndexError) as error:
            inputs, targets = (tuple(each.shape[1:]) for each in self.train)
            raise AtlasError(
                f"{self.name} does not fit inputs of shape {inputs} with targets of shape "
                f"{targets}. Pass data=(inputs, targets), and loss= if need be.\n{error}"
            ) from error

    def batches(self, epoch: int) -> list[torch.Tensor]:
        shuffle = torch.Generator().manual_seed(hash((self.seed, epoch)))
        order = torch.randperm(self.train.size, generator=shuffle)
        # Of about equal sizes, since batch normalisation refuses a last batch of one.
        return list(order.tensor_split(-(-self.train.size // self.batch)))

    def one_epoch(self, learner: Learner, number: int) -> Epoch:
        learner.train(map(self.train.pick, self.batches(number)), hash((self.seed, number)))
        return Epoch(number, learner.network.bits, *learner.score(self.validation))

    def by_hand(self, bits: Bits | Callable[[int], Bits]) -> Training:
        layers, learner, history = self.layers, self.start.clone(), []
        with progress.step(f"Training {self.name} at given widths", self.epochs) as step:
            for number in range(1, self.epochs + 1):
                learner.network.bits = bits(number) if callable(bits) else bits
                history.append(self.one_epoch(learner, number))
                step.advance()
        return Training(self.name, learner.network, layers, tuple(history), (), 0.0)

    def tuned(self, engine: Engine, every: int) -> Training:
        """The validation data is only reported on. No choice depends on it."""
        learner, history, candidates = self.start.clone(), list[Epoch](), list[Candidate]()
        floor: Mapping[str, int] = dict.fromkeys(self.layers, LADDER[0])
        jitter, searched = _JITTER * abs(learner.score(self.probe)[0]), 0.0
        with progress.step(f"Training {self.name} and choosing widths", self.epochs) as step:
            for first in range(1, self.epochs + 1, every):
                rehearsed = [self.train.pick(rows) for rows in self.batches(first)[:_REHEARSED]]
                bits, tried = engine.decide(learner, rehearsed, first, floor)
                candidates += tried
                work = 1 + sum(compute_share(self.layers, each.bits) for each in tried)
                # Scoring a sample is about a third of training on it.
                samples = sum(each.size for each in rehearsed) + self.probe.size / 3
                searched += work * samples / self.train.size

                checkpoint, known = learner, learner.score(self.probe)[0]
                limit = known + (_DIVERGED - 1) * abs(known) + jitter
                numbers = range(first, min(first + every, self.epochs + 1))
                while True:
                    learner = checkpoint.clone()
                    learner.network.bits = bits
                    done, held = self._stretch(learner, numbers, limit)
                    history += [epoch._replace(undone=not held) for epoch in done]
                    if held:
                        break
                    # Widths that failed once are not tried again.
                    floor, bits = moved(bits, list(bits), 1), moved(bits, list(bits), 2)
                step.advance(len(numbers))
        records = tuple(history), tuple(candidates), searched / self.epochs
        return Training(self.name, learner.network, self.layers, *records)

    def _stretch(self, learner: Learner, numbers: range, limit: float) -> tuple[list[Epoch], bool]:
        """Also says whether it held. At full width it always does: precision is not the cause."""
        done, narrow = [], min(learner.network.bits.values()) < FULL
        for number in numbers:
            done.append(self.one_epoch(learner, number))
            if narrow and not learner.score(self.probe)[0] <= limit:
                return done, False
        return done, True
