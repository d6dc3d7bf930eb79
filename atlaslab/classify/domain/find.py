"""`find_domain`."""

from functools import cache
from types import MappingProxyType

import numpy as np

from atlaslab.classify.domain.features import sequence
from atlaslab.classify.domain.models import FILE, Weights, probabilities
from atlaslab.classify.domain.result import DOMAINS, Domain
from atlaslab.errors import AtlasError
from atlaslab.kernels.find import require_run
from atlaslab.trace.run import Run


def find_domain(run: Run) -> Domain:
    """Which of PolyBench's six classes the run is most like, judged on windows of its trace."""
    if not require_run(run).instructions:
        raise AtlasError(f"{run.name} ran no traced code, so it has no domain. Check its input.")
    (found,) = probabilities(_shipped(), sequence(run)[None]).tolist()
    ranked = sorted(zip(DOMAINS, found, strict=True), key=lambda pair: -pair[1])
    return Domain(run.name, MappingProxyType(dict(ranked)))


@cache
def _shipped() -> Weights:
    with np.load(FILE, allow_pickle=False) as arrays:
        return dict(arrays)
