"""Which of PolyBench's six classes of program a run is most like."""

from atlaslab.classify.domain.find import find_domain
from atlaslab.classify.domain.result import DOMAINS, Domain

__all__ = ["DOMAINS", "Domain", "find_domain"]
