"""What the user says about a function's parameters, checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.synth.formulas import parse_formula
from atlaslab.synth.inputs.space import Range
from atlaslab.synth.signature import Signature
from atlaslab.synth.terms import Term, const


@dataclass(frozen=True)
class Annotations:
    signature: Signature
    sizes: dict[str, Term]
    outputs: tuple[str, ...] | None
    fixed: dict[str, float]
    ranges: dict[str, Range]
    ascending: tuple[str, ...]

    @property
    def formulas(self) -> list[Term]:
        bounds = [bound for pair in self.ranges.values() for bound in pair if bound]
        return [*self.sizes.values(), *bounds]


def annotate(
    signature: Signature,
    sizes: Mapping[str, Any] | None,
    outputs: Iterable[str] | None,
    fixed: Mapping[str, Any] | None,
    ranges: Mapping[str, Any] | None,
    ascending: Iterable[str] | None,
) -> Annotations:
    arrays = signature.arrays
    scalars = [name for name in signature.names if name not in arrays]
    whole = [name for name in arrays if signature[name].type.integer]
    held = {
        name: _number(signature, name, v) for name, v in _entries("fixed", fixed, scalars).items()
    }

    def formula(name: str, given: object) -> Term:
        return _checked(signature, name, given).given({n: const(v) for n, v in held.items()})

    declared = {each.name: each.size for each in signature.parameters if each.size}
    lengths = {
        n: formula(n, size) for n, size in (declared | _entries("sizes", sizes, arrays)).items()
    }
    for name, size in lengths.items():
        if any(part.value % 1 for part in size.parts()):
            raise AtlasError(f"The size of {name} has a fraction in it. Use whole numbers and /.")
    bounds = {}
    for name, pair in _entries(
        "ranges", ranges, [n for n in signature.names if n not in held]
    ).items():
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise AtlasError(
                f'The range of {name} must be (lowest, highest), such as (0, "n - 1").'
            )
        low, high = (None if bound is None else formula(name, bound) for bound in pair)
        if low and high and low.op == high.op == "const" and low.value > high.value:
            raise AtlasError(f"The range of {name} is empty. Give it as (lowest, highest).")
        bounds[name] = low, high
    writable = [name for name in arrays if not signature[name].const]
    written = None if outputs is None else _names("outputs", outputs, writable)
    rising = _names("ascending", ascending or (), whole)
    return Annotations(signature, lengths, written, held, bounds, rising)


def _entries(option: str, given: object, allowed: list[str]) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise AtlasError(f"{option} must be a dict with parameters' names as its keys.")
    _names(option, given or {}, allowed)
    return dict(given or {})


def _names(option: str, given: object, allowed: list[str]) -> tuple[str, ...]:
    if not isinstance(given, Iterable):
        raise AtlasError(f"{option} must be a list of parameters' names.")
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if name not in allowed:
            choices = f"It can name {', '.join(allowed)}." if allowed else "Leave it out."
            raise AtlasError(
                f"{option} names {name!r}, which is no parameter that it applies to. {choices}"
            )
    return tuple(name for name in allowed if name in names)


def _number(signature: Signature, name: str, value: object) -> float:
    kind = signature[name].type
    if not isinstance(value, int | float | np.number) or not (
        kind.limits[0] <= value <= kind.limits[1] and not (kind.integer and float(value) % 1)
    ):
        raise AtlasError(
            f"{name} is fixed at {value!r}. Give a number that fits its type, {kind.name}."
        )
    return int(value) if kind.integer else float(value)


def _checked(signature: Signature, name: str, given: object) -> Term:
    formula = parse_formula(given)
    for part in formula.parts():
        if part.name and not (
            part.name in signature.names
            and signature[part.name].type.integer
            and signature[part.name].pointer == (part.op != "var")
        ):
            wanted = "an integer parameter" if part.op == "var" else "an array of integers"
            raise AtlasError(
                f"The formula {given!r} for {name} uses {part.name}, which is not {wanted} of "
                f"{signature}. Correct one or the other."
            )
    return formula
