"""Kinds of input values. Each kind makes some branch likely that the others seldom reach."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from atlaslab.synth.signature import CType

# From the easiest to learn from to the hardest.
TAME = ("plain", "ties", "positive", "negative", "sparse", "equal", "sorted", "wide")
WILD = ("round", "constants", "scaled", "clustered", "edges", "mixed")


@dataclass(frozen=True)
class Moods:
    """What the arguments of one call share, so that they meet at the same scale or value."""

    scale: np.ndarray  # from 0 to 1
    level: np.ndarray
    constants: Sequence[float]

    @staticmethod
    def draw(rng: np.random.Generator, count: int, constants: Sequence[float]) -> "Moods":
        return Moods(rng.random((count, 1)), rng.integers(-2, 4, (count, 1)), constants)

    def __getitem__(self, rows: slice) -> "Moods":
        return Moods(self.scale[rows], self.level[rows], self.constants)


def draw(
    rng: np.random.Generator, kind: str, size: tuple[int, ...], of: CType, moods: Moods
) -> np.ndarray:
    unit = rng.uniform(-1, 1, size)
    plain = unit * (20 if of.integer else 3) * np.where(rng.random(size) < 0.3, 0.4, 1)
    sign = np.copysign(1, unit)
    bits = min(of.dtype.itemsize * 8, 44)
    # Powers of ten, from the smallest that is tried to the largest.
    least, most = (0.5, bits * 0.301) if of.integer else (-9, 9) if bits == 32 else (-15, 15)
    match kind:
        case "plain":
            return plain
        case "ties":
            return rng.integers(-2, 3, size).astype(float)
        case "positive" | "negative":
            return (np.abs(plain) + of.integer) * (1 if kind == "positive" else -1)
        case "sparse":
            return plain * (rng.random(size) < moods.scale)
        case "equal":
            return np.where(rng.random(size) < 0.9, moods.level, np.round(plain))
        case "sorted":
            return np.sort(plain) * np.where(moods.scale < 0.7, 1, -1)
        case "wide":
            return unit * 10 ** (1 + 2.2 * moods.scale)
        case "round":
            steps = [1] if of.integer else [1, 1, 2, 4, 10, 100]
            whole = np.round(
                unit * rng.choice([12, 130, 130, 1100, 11000][: 5 if of.integer else 4], size)
            )
            return whole / rng.choice(steps, size)
        case "counting":
            return (rng.permutation(unit.size) % 2201 - min(1100, unit.size // 2)).reshape(size)
        case "constants":
            chosen = rng.choice([0.0, 1.0, *moods.constants], size) * np.where(unit < -0.6, -1, 1)
            nudge = (
                np.round(2 * unit)
                if of.integer
                else sign * (np.abs(chosen) + (chosen == 0)) * 10 ** rng.uniform(least, 0, size)
            )
            near = chosen + nudge * (rng.random(size) < 0.6)
            return np.where(rng.random(size) < 0.75, near, plain)
        case "scaled":
            return unit * 10 ** (least + (most - least) * moods.scale)
        case "clustered":
            return plain + np.sign(moods.level - 0.5) * 10 ** (1 + 2.5 * moods.scale)
        case "edges":
            powers = np.where(
                rng.random(size) < 0.6,
                2.0 ** rng.integers(0, bits + 1, size),
                10.0 ** rng.integers(round(least), int(most) + 1, size),
            )
            edges = sign * powers + rng.integers(-1, 2, size) * of.integer
            return np.clip(edges, of.limits[0] + 1, of.limits[1])
    return np.where(rng.random(size) < 0.5, plain, sign * 10 ** rng.uniform(least, most, size))
