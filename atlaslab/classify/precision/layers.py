"""A torch model whose layers compute with fewer bits. The arithmetic is simulated in floats.

A layer's weights, inputs and output gradients are each rounded to signed integers of its width,
times a scale that follows the tensor's largest value. Updates go to weights that are not rounded.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from numbers import Integral
from typing import Any

import torch

from atlaslab.classify.precision.history import FULL
from atlaslab.errors import AtlasError

Bits = int | Mapping[str, int]


def rounded(values: torch.Tensor, bits: int, *, at_random: bool = False) -> torch.Tensor:
    """Rounding at random keeps the mean, which small gradients would otherwise lose."""
    if bits >= FULL or not values.numel():
        return values
    unit = (values.abs().max() / (2 ** (bits - 1) - 1)).clamp(min=torch.finfo(values.dtype).tiny)
    steps = values / unit
    return unit * ((steps + torch.rand_like(steps)).floor() if at_random else steps.round())


def _passing_gradient(values: Any, bits: int) -> Any:
    """Rounded, with the gradient of the value that was not."""
    if not (isinstance(values, torch.Tensor) and values.is_floating_point()):
        return values
    return values + (rounded(values.detach(), bits) - values.detach())


def layers_of(model: torch.nn.Module) -> dict[str, torch.nn.Module]:
    """Those with a matrix of weights. Biases and normalisation stay as they are."""
    return {name: module for name, module in model.named_modules() if matrices_of(module)}


def matrices_of(layer: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {name: p for name, p in layer.named_parameters(recurse=False) if p.dim() > 1}


class Narrowed(torch.nn.Module):
    """Runs `model` at the widths in `bits`, which may be set again at any time.

    `bits` is one number for all layers, or has one for some of them by name. 32 leaves a layer as
    it is. It shares the model's parameters, so it can take the model's place in any training loop.
    """

    def __init__(self, model: torch.nn.Module, bits: Bits = FULL) -> None:
        super().__init__()
        self.model, self.bits = model, bits

    @property
    def bits(self) -> Mapping[str, int]:
        return dict(self._bits)

    @bits.setter
    def bits(self, bits: Bits) -> None:
        names = list(layers_of(self.model))
        if not names:
            raise AtlasError("This model has no layer with weights. Add one, such as nn.Linear.")
        given = bits if isinstance(bits, Mapping) else dict.fromkeys(names, bits)
        for name, width in given.items():
            if name not in names:
                known = ", ".join(map(repr, names))
                raise AtlasError(f"The model has no layer {name!r}. Choose from {known}.")
            if not isinstance(width, Integral) or not 2 <= width <= FULL:
                raise AtlasError(f"A width is {width!r}. Give a whole number from 2 to {FULL}.")
        self._bits = {name: int(given.get(name, FULL)) for name in names}

    def forward(self, *args: Any, **keywords: Any) -> Any:
        weights = {}
        with ExitStack() as hooks:
            for name, bits in self._bits.items():
                if bits == FULL:
                    continue
                layer = self.model.get_submodule(name)
                for own, matrix in matrices_of(layer).items():
                    weights[f"{name}.{own}".lstrip(".")] = _passing_gradient(matrix, bits)
                hooks.enter_context(layer.register_forward_pre_hook(partial(_on_input, bits)))
                hooks.enter_context(layer.register_forward_hook(partial(_on_output, bits)))
            return torch.func.functional_call(
                self.model, weights, args, keywords, tie_weights=False
            )


def _on_input(bits: int, _: torch.nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(_passing_gradient(each, bits) for each in inputs)


def _on_output(bits: int, _: torch.nn.Module, __: object, output: Any) -> None:
    first = output[0] if isinstance(output, tuple) else output
    if isinstance(first, torch.Tensor) and first.requires_grad:
        first.register_hook(lambda g: g if g is None else rounded(g, bits, at_random=True))
