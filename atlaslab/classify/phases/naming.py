"""Which kernel a phase is named after."""

from collections.abc import Sequence

import numpy as np

from atlaslab.kernels.kernel import Kernel, Kernels

#: A kernel with less of a phase than this is not listed in it.
LEAST_SHARE = 0.05
# An outer kernel is preferred while it tells the phase apart nearly as well as the best.
_NEARLY = 0.9


def listed(shares: np.ndarray) -> list[int]:
    """The kernels of a phase, the largest first, and so each before its children."""
    return np.argsort(-shares, kind="stable")[: np.count_nonzero(shares >= LEAST_SHARE)].tolist()


def main_kernels(
    kernels: Kernels, shares: np.ndarray, clusters: Sequence[int]
) -> list[Kernel | None]:
    """From each kernel's share of each phase, as [phase, kernel]."""
    # A loop that is in more phases than it had entries drives them, and says nothing of any.
    drives = (shares >= LEAST_SHARE).sum(axis=0) > kernels.forest.entries
    found = []
    for own, cluster in zip(shares, clusters, strict=True):
        others = shares[np.not_equal(clusters, cluster)]
        lead = own - (others.max(axis=0) + others.mean(axis=0)) / 2 if len(others) else own
        every = listed(own)
        apart = [at for at in every if lead[at] >= own[at] / 2]
        best = max(lead[apart], default=0)
        choices = [at for at in apart if lead[at] >= _NEARLY * best]
        choices += [at for at in every if not drives[at] and own[at] >= 0.5] + every
        found.append(kernels[choices[0]] if choices else None)
    return found
