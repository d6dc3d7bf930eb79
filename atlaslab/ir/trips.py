"""The trip count of a loop whose counter starts, steps and stops at constants."""

import operator

from atlaslab.ir.grammar import parse_operation
from atlaslab.ir.module import Block
from atlaslab.ir.operation import Operation

_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def constant_trips(header: Block, latch: Block, most: int) -> int:
    """How often `header` runs for each entry, if `latch` alone decides, and by a counter of
    the header's. 0 if that is not so, or if it is more than `most`."""
    texts = {f"%{i.result}": i.text for block in (header, latch) for i in block.instructions}

    def definition(name: str, opcode: str) -> Operation | None:
        operation = parse_operation(texts[name]) if name in texts else None
        return operation if operation and operation.opcode == opcode else None

    if latch.terminator.opcode != "br" or len(set(latch.successors)) != 2:
        return 0
    test = definition(parse_operation(latch.terminator.text).operands[0].text, "icmp")
    if test is None or test.operands[1].kind != "int":
        return 0
    tested, bound = test.operands
    stepped = definition(tested.text, "add")
    counter = definition(stepped.operands[0].text if stepped else tested.text, "phi")
    if counter is None or all(f"%{i.result}" != counter.result for i in header.instructions):
        return 0
    starts = dict(counter.arms)
    step = definition(starts.pop(f"%{latch.label}").text, "add")
    start, *others = set(starts.values())
    if step is None or step.operands[0].text != counter.result or stepped not in (None, step):
        return 0
    if others or start.kind != "int" or step.operands[1].kind != "int":
        return 0

    predicate, bits = test.predicate or "", counter.type.bits
    # Adding half the range turns a signed comparison into an unsigned one.
    bias = 1 << bits - 1 if predicate[0] == "s" else 0
    first, stride, last = (int(value.number or 0) for value in (start, step.operands[1], bound))
    for trip in range(1, most + 1):
        value = first + stride * (trip if stepped else trip - 1)
        holds = _COMPARISONS[predicate[-2:]](
            (value + bias) % (1 << bits), (last + bias) % (1 << bits)
        )
        if latch.successors[not holds] != header.label:
            return trip
    return 0
