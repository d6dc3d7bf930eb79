"""Values that a loop hands from one iteration to the next in registers, unseen by probes."""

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
        if phi.result in counters:
            continue
        name = _variable(phi)
        if not name and any(v.text in stored and v.text in defined for v in phi.operands):
            forwarded = True
        elif phi.result in inputs[phi.result]:
            names.append(name or "a temporary")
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


def _variable(phi: Operation) -> str:
    """The source's name for a phi such as `%sum.012`, or for one that starts as `%sum.promoted`."""
    texts = [phi.result or "", *(value.text for value in phi.operands if ".promoted" in value.text)]
    names = (re.match(r"%([^\W\d]\w*)(?:\.\w+)*?\.(?:\d+|tr\d*|promoted\d*)\b", t) for t in texts)
    return next((name[1] for name in names if name), "")
