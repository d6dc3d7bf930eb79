"""The colours of every picture. The browser reads the same file."""

import json
from importlib.resources import files

_PALETTE: dict[str, list[str]] = json.loads((files(__package__) / "palette.json").read_bytes())


def category_colour(index: int) -> str:
    """A colour for the i-th of several things: Okabe and Ito's colour-blind-safe set, extended."""
    return _PALETTE["categories"][index % len(_PALETTE["categories"])]


def heat_colour(amount: float) -> str:
    """A colour for an amount from 0 to 1. It darkens steadily, so it reads without hue."""
    ramp = _PALETTE["heat"]
    return ramp[int(min(1.0, max(0.0, amount)) * (len(ramp) - 1) + 0.5)]
