"""Values that a loop hands from one iteration to the next in registers, where no probe sees them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from atlaslab.ir.grammar import CASTS, parse_operation
from atlaslab.ir.operation import Operation
from atlaslab.trace.code import Block

_STEPPING = frozenset({"add", "sub", "getelementptr", *CASTS})


class Recurrences(NamedTuple):
    # The variables that are computed from their own last value, counters apart.
    names: tuple[str, ...] = ()
    # Whether one iteration stores what the next takes from a register. The compiler makes that of
    # `a[i] = a[i - 1] + x`, which as written is a dependence through memory at distance 1.
    forwarded: bool = False


def find_recurrences(header: Block, blocks: Iterable[Block]) -> Recurrences:
    """`blocks` are those of the loop that are in the header's function."""
    phis = [op for op in _operations(header) if op.opcode == "phi"]
    code = [op for block in blocks for op in _operations(block)] if phis else []
    defined = {op.result: op for op in code if op.result}
    stored = {op.operands[0].text for op in code if op.opcode == "store"}
    inputs = {phi.result: _inputs(phi, defined) for phi in phis}
    counters = {
        name
        for name, found in inputs.items()
        if all(each == name or defined[each].opcode in _STEPPING for each in found)
    }
    names, forwarded = [], False
    for phi in phis:
        found = inputs[phi.result]
        if phi.result in found and phi.result not in counters:
            names.append(_variable(phi.result or ""))
        # A count of stores made, or a pointer to the next, is stored too, but never loaded first.
        kept = any(value.text in stored and value.text in defined for value in phi.operands)
        forwarded |= kept and phi.result not in counters and not _is_named(phi.result or "")
    return Recurrences(tuple(dict.fromkeys(names)), forwarded)


def _operations(block: Block) -> list[Operation]:
    operations = []
    for line in block.ir.splitlines():
        try:
            operations.append(parse_operation(line))
        except ValueError:  # A saved run's text may be anything.
            continue
    return operations


def _inputs(phi: Operation, defined: dict[str, Operation]) -> set[str]:
    """The loop's values that the phi's next value is computed from."""
    found: set[str] = set()
    waiting = [phi]
    while waiting:
        fresh = {value.text for value in waiting.pop().uses if value.text in defined} - found
        found |= fresh
        waiting += [defined[name] for name in fresh]
    return found


def _is_named(phi: str) -> bool:
    """Whether the phi stands for a variable of the source, as `%sum.012` does."""
    return bool(re.search(r"\.(?:\d+|tr\d*)(?:\.|$)", phi))


def _variable(phi: str) -> str:
    return phi.lstrip('%"').partition(".")[0] if _is_named(phi) else "a temporary"
