"""What to believe of noisy timings."""

import math
from collections.abc import Sequence

import numpy as np

# A gain below this is not worth a second copy of the kernel.
LEAST_GAIN = 1.03
# With so few samples that ranks prove nothing, every one must be better by this much.
_MARGINS = {1: 2.0, 2: 1.4, 3: 1.2, 4: 1.1}
# Standard deviations of the rank sum: a one-sided chance of 1 in 200.
_SURE = 2.58


def typical(samples: Sequence[float]) -> float:
    """The lower quartile. Noise mostly adds time, but the minimum would reward luck."""
    return sorted(samples)[(len(samples) - 1) // 4]


def spread(samples: Sequence[float]) -> float:
    """The interquartile range, as a share of the typical time."""
    low, high = np.quantile(samples, [0.25, 0.75])
    return float((high - low) / typical(samples))


def samples_to_prove(gain: float) -> int:
    """How many of each `is_faster` needs to believe a gain, even if it shrinks by a tenth."""
    enough = (count for count, margin in _MARGINS.items() if 0.9 * gain > margin)
    return next(enough, len(_MARGINS) + 1)


def is_faster(samples: Sequence[float], than: Sequence[float]) -> bool:
    """Whether the gain is worth having, and too steady to be chance (Mann and Whitney's test)."""
    if not samples or not than or typical(than) < LEAST_GAIN * typical(samples):
        return False
    if margin := _MARGINS.get(min(len(samples), len(than))):
        return min(than) > margin * max(typical(samples), float(np.median(samples)))
    wins = np.sign(np.subtract.outer(than, samples)).sum() / 2
    pairs = len(samples) * len(than)
    return bool(wins > _SURE * math.sqrt(pairs * (len(samples) + len(than) + 1) / 12))
