"""A run's IR, parsed as it is asked for. A saved run has all of it too."""

from collections import defaultdict
from functools import cache

from atlaslab import ir
from atlaslab.errors import AtlasError
from atlaslab.ir.bodies import Body
from atlaslab.ir.grammar import parse_operation
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.types import Layout, Type
from atlaslab.trace.code import Code

MOST_LANES = 64


class Listing:
    def __init__(self, code: Code) -> None:
        if any(function.parameters is None for function in code.functions):
            raise AtlasError(
                f"This run of {code.name} was saved by an older AtlasLab, without the types that "
                "labels need. Run the program again."
            )
        self.code, self.layout = code, Layout(code.types)
        self.operations = cache(self._operations)
        self.lanes = cache(self._lanes)
        self._scales_of: dict[str, tuple[list[int], tuple[int, ...]]] = {}
        self.aliases = cache(self._aliases)
        self._definitions = cache(self._find_definitions)
        self._parsed = cache(lambda text: parse_operation(text, self.layout))

    def _operations(self, block: int) -> list[Operation]:
        return [self._parsed(line) for line in self.code.blocks[block].ir.splitlines()]

    def call(self, block: int) -> Operation | None:
        """The call that a block ends in."""
        last = reversed(self.operations(block)[-2:])
        return next((operation for operation in last if operation.callee), None)

    def definition(self, function: int, name: str) -> Operation | None:
        text = self._definitions(function).get(name)
        return self._parsed(text) if text else None

    def _lanes(self, type_: Type) -> list[tuple[int, str, int]]:
        """The offset, kind and size of each scalar in a value."""
        scalars = self.layout.scalars(type_)[:MOST_LANES]
        return [(offset, each.kind, (each.bits + 7) // 8) for offset, each in scalars]

    def scales(self, operation: Operation) -> tuple[list[int], tuple[int, ...]]:
        """Which operands of a getelementptr vary, and the `detail` of its term."""
        if operation.text not in self._scales_of:
            offset, scaled = operation.address_terms(self.layout)
            positions = [operation.operands.index(index, 1) for index, _ in scaled]
            self._scales_of[operation.text] = positions, (offset, 1, *(by for _, by in scaled))
        return self._scales_of[operation.text]

    def _blocks(self, function: int) -> range:
        functions = self.code.functions
        last = function + 1 == len(functions)
        return range(
            functions[function].entry,
            len(self.code.blocks) if last else functions[function + 1].entry,
        )

    def _find_definitions(self, function: int) -> dict[str, str]:
        text = "\n".join([self.code.blocks[at].ir for at in self._blocks(function)])
        return {line.partition(" = ")[0]: line for line in text.split("\n")}

    def _aliases(self, function: int) -> dict[str, Value]:
        """The unoptimised variables that are assigned once, and so only name a value."""
        if self.code.opt:
            return {}
        blocks = tuple(
            ir.Block(str(at), tuple(map(ir.Instruction.parse, self.code.blocks[at].ir.split("\n"))))
            for at in self._blocks(function)
        )
        body, stored = (
            Body(ir.Function("f", "define void @f()", blocks), self.layout),
            defaultdict(list),
        )
        for _, operation in body.operations():
            if operation.opcode == "store" and (variable := body.variable(operation)):
                stored[variable].append(operation.operands[0])
        return {variable: values[0] for variable, values in stored.items() if len(values) == 1}
