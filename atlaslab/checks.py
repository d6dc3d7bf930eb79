"""Checks on what a user passes, so that the same mistake reads the same everywhere."""

import dataclasses
import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from atlaslab.errors import AtlasError


def whole_number(name: str, value: Any, most: int | None = None, *, least: int = 1) -> int:
    if _is(Integral, value) and least <= value <= (math.inf if most is None else most):
        return int(value)
    span = f"of {least} or more" if most is None else f"from {least} to {most}"
    raise AtlasError(f"{name} is {value!r}. Give a whole number {span}.")


def positive(name: str, value: Any, *, or_zero: bool = False, or_infinite: bool = False) -> float:
    if not _is(Real, value) or not (value >= 0 if or_zero else value > 0):
        span = "of 0 or more" if or_zero else "above 0"
        raise AtlasError(f"{name} is {value!r}. Give a number {span}.")
    if value == math.inf and not or_infinite:
        raise AtlasError(f"{name} is {value!r}. Give a finite number.")
    return float(value)


def share(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise AtlasError(f"{name} is {value!r}. Give a number from 0 to 1.")
    return float(value)


def known_fields(subject: str, instance: Any, names: Iterable[str]) -> None:
    """That each name is a field of a dataclass. `subject` starts the message: "A machine"."""
    known = [each.name for each in dataclasses.fields(instance)]
    if unknown := set(names).difference(known):
        raise AtlasError(f"{subject} has no {min(unknown)!r}. Choose from {', '.join(known)}.")


def require_torch(purpose: str, instead: str = "") -> Any:
    """PyTorch is gigabytes, so it is an extra. `instead` says how to do without."""
    try:
        import torch
    except ImportError:
        way_round = f", or {instead}" if instead else ""
        raise AtlasError(
            f"{purpose} needs PyTorch. Install it with `pip install torch`{way_round}."
        ) from None
    return torch


def _is(kind: type, value: object) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
