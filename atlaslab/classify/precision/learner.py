"""A model with its optimiser and its data: what is trained, cloned and checkpointed."""

import copy
import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from atlaslab import progress
from atlaslab.classify.precision.history import Layer
from atlaslab.classify.precision.layers import Narrowed, layers_of, matrices_of
from atlaslab.errors import AtlasError

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
MakeOptimizer = Callable[[Iterable[torch.nn.Parameter]], torch.optim.Optimizer]
_SCORED_AT_ONCE = 512


class Examples(NamedTuple):
    inputs: torch.Tensor
    targets: torch.Tensor

    def pick(self, rows: torch.Tensor | slice) -> "Examples":
        return Examples(self.inputs[rows], self.targets[rows])

    @property
    def size(self) -> int:
        return len(self.targets)

    @property
    def are_classes(self) -> bool:
        return not self.targets.is_floating_point()


def examples_from(name: str, data: Any, like: torch.Tensor) -> Examples:
    """On the device of `like`, and with its type of float."""
    if isinstance(data, str) and data == "digits":
        from sklearn.datasets import load_digits

        pixels, digits = load_digits(return_X_y=True)
        data = pixels / 16, digits
    try:
        data = DataLoader(data, _SCORED_AT_ONCE) if isinstance(data, Dataset) else data
        data = map(torch.cat, zip(*data, strict=True)) if isinstance(data, DataLoader) else data
        pair = [x.detach() if torch.is_tensor(x) else torch.tensor(np.asarray(x)) for x in data]
        inputs, targets = (x.to(like) if x.is_floating_point() else x.to(like.device) for x in pair)
        if not len(inputs) == len(targets) > 1:
            raise ValueError(f"there are {len(inputs)} inputs and {len(targets)} targets")
    except (TypeError, ValueError, RuntimeError) as error:
        raise AtlasError(
            f"{name} cannot be read: {error}. Give (inputs, targets) with a row for each of "
            'several samples, a Dataset or a DataLoader of such pairs, or "digits".'
        ) from error
    return Examples(inputs, targets if targets.is_floating_point() else targets.long())


class Learner:
    def __init__(self, model: torch.nn.Module, loss: Loss, optimizer: MakeOptimizer) -> None:
        self.network, self.loss = Narrowed(copy.deepcopy(model)), loss
        self.optimizer = optimizer(self.network.parameters())

    def clone(self) -> "Learner":
        # Copied together, so that the new optimiser holds the new parameters.
        clone = copy.copy(self)
        clone.network, clone.optimizer = copy.deepcopy((self.network, self.optimizer))
        return clone

    def train(self, batches: Iterable[Examples], seed: int) -> None:
        self.network.train()
        for step, (inputs, targets) in enumerate(batches):
            progress.check()
            # Clones then drop out the same units, however many numbers their rounding draws.
            torch.manual_seed(hash((seed, step)))
            self.optimizer.zero_grad()
            with torch.enable_grad():
                self.loss(self.network(inputs), targets).backward()
            self.optimizer.step()

    @torch.no_grad()
    def score(self, examples: Examples) -> tuple[float, float | None]:
        """The loss, infinite where it is not a number, and the accuracy."""
        self.network.eval()
        outputs = torch.cat([self.network(x) for x in examples.inputs.split(_SCORED_AT_ONCE)])
        loss = float(self.loss(outputs, examples.targets))
        loss = loss if math.isfinite(loss) else math.inf
        if not examples.are_classes or outputs.dim() != examples.targets.dim() + 1:
            return loss, None
        return loss, float((outputs.argmax(dim=1) == examples.targets).double().mean())

    def weights(self) -> dict[str, torch.Tensor]:
        return {
            name: torch.cat([matrix.detach().flatten() for matrix in matrices_of(layer).values()])
            for name, layer in layers_of(self.network.model).items()
        }

    def sizes(self, examples: Examples) -> dict[str, Layer]:
        """Counted in a forward pass. A layer of unknown kind is taken to use each weight once."""
        weights = {name: len(flat) for name, flat in self.weights().items()}
        inputs, uses = dict.fromkeys(weights, 0), dict.fromkeys(weights, 0)

        def count(name: str, layer: Any, given: tuple[Any, ...], output: Any) -> None:
            inputs[name] += sum(each.numel() for each in given if torch.is_tensor(each))
            width = getattr(layer, "out_features", 0) or getattr(layer, "out_channels", 0)
            if width:
                uses[name] += output.numel() // width
            elif isinstance(layer, torch.nn.RNNBase):
                uses[name] += given[0].data.numel() // layer.input_size

        with ExitStack() as hooks:
            for name, layer in layers_of(self.network.model).items():
                hooks.enter_context(layer.register_forward_hook(partial(count, name)))
            self.score(examples)
        return {
            name: Layer(
                size + inputs[name] // examples.size, size * max(1, uses[name] // examples.size)
            )
            for name, size in weights.items()
        }
