"""A warning for a name in an array's `operations` or `latencies` that seems to be misspelt."""

import difflib
import warnings

from .alu import INTRINSICS
from .architecture import GROUPS, MEMORY_OPS, Cgra
from .graph import Dfg

_OTHERS = {"getelementptr", "icmp", "ftrunc", "phi", "br", "guard", "liveout"}
KNOWN = frozenset().union(INTRINSICS, MEMORY_OPS, _OTHERS, GROUPS, *GROUPS.values())


def warn_of_unknown_operations(cgra: Cgra, graph: Dfg) -> None:
    """It is no error, since an array may have a unit that only some graphs from files use."""
    known = KNOWN | {node.op for node in graph.nodes}
    for setting, names in (("operations", cgra.operations), ("latencies", cgra.latencies)):
        for name in sorted(names.keys() - known):
            close = difflib.get_close_matches(name, sorted(known), 1)
            advice = f"Did you mean {close[0]!r}?" if close else "`mapping.to_pandas()` names them."
            warnings.warn(
                f"{setting} names {name!r}, which is no known operation and none of this graph's, "
                f"so it has no effect. {advice}",
                stacklevel=3,
            )
