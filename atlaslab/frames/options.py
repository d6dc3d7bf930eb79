"""Checks on the numbers that a user passes."""

import numbers

from atlaslab.errors import AtlasError


def whole(name: str, value: object, most: int | None = None, least: int = 1) -> int:
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if is_whole and least <= (number := int(value)) <= (most or number):  # type: ignore[call-overload]
        return number
    span = f"from {least} to {most}" if most else f"of at least {least}"
    raise AtlasError(f"{name} is {value!r}, but must be a whole number {span}.")


def share(name: str, value: object) -> float:
    if isinstance(value, numbers.Real) and 0 <= float(value) <= 1:
        return float(value)
    raise AtlasError(f"{name} is {value!r}, but must be a number from 0 to 1.")
