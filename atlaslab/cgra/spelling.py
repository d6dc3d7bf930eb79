"""The names that an array's `operations` and `latencies` may use."""

import difflib
import warnings
from collections.abc import Iterable

from ..errors import AtlasError
from .alu import INTRINSICS, LIBM

MEMORY_OPS = frozenset({"load", "store"})
#: Before a name, says that it is an operation of the user's own and no misspelling.
OWN = "own:"
_FLOAT_OPS = {"fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp", "fmuladd", "minnum", "maxnum"}
_FLOAT_CASTS = {"sitofp", "uitofp", "fptosi", "fptoui", "fpext", "fptrunc"}
# One key in `operations` or `latencies` can stand for a kind of unit. The narrowest comes first.
GROUPS = {
    "multiply": {"mul", "fmul", "fmuladd", "fma"},
    "divide": {"div", "sdiv", "udiv", "srem", "urem", "fdiv", "frem"},
    "float": _FLOAT_OPS | _FLOAT_CASTS | LIBM - {"trunc"},  # which is also an integer cast
}
_OTHERS = {"getelementptr", "icmp", "cmp", "ftrunc", "phi", "br", "guard", "liveout"}
KNOWN = frozenset().union(INTRINSICS, MEMORY_OPS, _OTHERS, GROUPS, *GROUPS.values())
_ALIKE = 0.7
# Other words for an operation, which no likeness of letters would find.
_MEANT = {"gep": "getelementptr", "division": "divide", "memory": "load", "mem": "load"}


def keys_of(op: str) -> list[str]:
    """The keys that apply to an operation, the narrowest first."""
    return [op, OWN + op, *(group for group, members in GROUPS.items() if op in members)]


def check_spelling(setting: str, name: str) -> None:
    if name in KNOWN or name.startswith(OWN):
        return
    if close := difflib.get_close_matches(_MEANT.get(name, name), KNOWN, 1, _ALIKE):
        raise AtlasError(
            f"{setting} names {name!r}, which is no operation. Did you mean {close[0]!r}? "
            f"If a graph file of yours has it, write {OWN + name!r}."
        )


def warn_of_unused(names: Iterable[str], ops: Iterable[str]) -> None:
    """It is no error, since an array may have a unit that only some graphs from files use."""
    for name in sorted(set(names) - KNOWN - set(ops)):
        if not name.startswith(OWN):
            warnings.warn(
                f"The array names {name!r}, which is no known operation and none of this graph's, "
                "so it has no effect. `mapping.to_pandas()` names them.",
                stacklevel=3,
            )
