"""What each block does to its data. Local variables are left out, so `opt` matters little."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from atlaslab.ir.bodies import reach
from atlaslab.ir.grammar import parse_operation
from atlaslab.ir.operation import Operation, Value
from atlaslab.trace.run import Run

TRAITS = (
    "float load", "float store", "integer load", "integer store", "neighbour load", "add",
    "subtract", "multiply", "by a coefficient", "square", "triple product", "subtracted product",
    "divide by a count", "divide by data", "root", "float compare", "integer compare",
    "integer to float", "remainder", "call",
)  # fmt: skip
_BY_NAME = {
    "fadd": "add", "fneg": "subtracted product", "sqrt": "root", "sqrtf": "root",
    "fcmp": "float compare", "minnum": "float compare", "maxnum": "float compare",
    "fabs": "float compare", "sitofp": "integer to float", "uitofp": "integer to float",
    "srem": "remainder", "urem": "remainder",
}  # fmt: skip
_ARITHMETIC = frozenset({"fadd", "fsub", "fmul", "fneg", "fpext", "fptrunc", "phi", "call"})
_INTEGER_TESTS = frozenset({"icmp", "smin", "smax", "umin", "umax"})
_INDEXING = frozenset({"getelementptr", "sext", "zext", "trunc", "add", "sub", "mul", "shl"})
_BUSIEST = 400  # nodes. Only their functions are read.
_NEAR = 16  # elements or bytes


def node_traits(run: Run) -> np.ndarray:
    """[node, trait]: how many of the operations in the node's block have each of TRAITS."""
    graph, code = run.graph, run.code
    busiest = np.argsort(-graph.instructions, kind="stable")[:_BUSIEST]
    wanted = set(code.function_of[graph.block[busiest]].tolist())
    functions: dict[int, dict[int, list[Operation]]] = defaultdict(dict)
    for index in np.unique(graph.block).tolist():
        if (block := code.blocks[index]).function in wanted:
            functions[block.function][index] = list(map(parse_operation, block.ir.split("\n")))
    table = np.zeros((len(code.blocks), len(TRAITS)))
    for blocks in functions.values():
        reader = _Reader({op.result: op for ops in blocks.values() for op in ops if op.result})
        for index, operations in blocks.items():
            for trait in (trait for op in operations for trait in reader.traits(op)):
                table[index, TRAITS.index(trait)] += 1
    return table[graph.block]


def _name(op: Operation) -> str:
    return (op.function or op.opcode).removeprefix("llvm.").partition(".")[0]


class _Reader:
    def __init__(self, definitions: dict[str, Operation]) -> None:
        self.definitions = definitions

    def traits(self, op: Operation) -> Iterator[str]:
        name = _name(op)
        if name in _BY_NAME:
            yield _BY_NAME[name]
        elif op.opcode in ("load", "store") and self._is_array_access(op):
            type_ = op.type if op.opcode == "load" else op.operands[0].type
            if (kind := (type_.elements or (type_,))[0].kind) in ("float", "int"):
                yield f"{'float' if kind == 'float' else 'integer'} {op.opcode}"
                yield from ["neighbour load"] * (op.opcode == "load" and self._is_shifted(op))
        elif name in ("fmul", "fmuladd", "fma"):
            first, second = op.operands[:2]
            made = [self.definitions.get(value.text) for value in (first, second)]
            yield "multiply"
            yield from ["add"] * (name != "fmul")
            yield from ["by a coefficient"] * any(map(self._is_coefficient, made))
            yield from ["square"] * (first == second)
            yield from ["triple product"] * any(m and m.opcode == "fmul" for m in made)
        elif name == "fsub":
            taken = self.definitions.get(op.operands[1].text)
            yield "subtracted product" if taken and taken.opcode == "fmul" else "subtract"
        elif name == "fdiv" and any(data := [self._is_data(value) for value in op.operands]):
            yield "divide by data" if data[1] else "divide by a count"
        elif name in _INTEGER_TESTS:
            sources = self._sources(op.operands, frozenset({"add", "sub", "sext", "zext"}))
            yield from ["integer compare"] * any(map(self._is_array_access, sources))
        elif op.callee and not (op.function or "").startswith("llvm."):
            yield "call"

    def _is_array_access(self, op: Operation) -> bool:
        if op.opcode not in ("load", "store"):
            return False
        address = op.operands[-1]
        made = self.definitions.get(address.text)
        return address.kind == "local" and not (made and made.opcode == "alloca")

    def _is_coefficient(self, made: Operation | None) -> bool:
        """A constant, an argument or a variable, and not an element or a result."""
        return made is None or (made.opcode == "load" and not self._is_array_access(made))

    def _is_data(self, value: Value) -> bool:
        """Whether it comes from memory, and not from counters and constants alone."""
        return any(op.opcode == "load" for op in self._sources((value,), _ARITHMETIC))

    def _is_shifted(self, load: Operation) -> bool:
        """Whether its address has a small constant added, as that of `a[i - 1]` has."""
        return any(
            op.opcode in ("add", "sub", "getelementptr")
            and 0 < abs(op.operands[-1].number or 0) <= _NEAR
            for op in self._sources(load.operands, _INDEXING)
        )

    def _sources(self, values: tuple[Value, ...], through: frozenset[str]) -> list[Operation]:
        """The operations that made these values, followed back through some opcodes."""

        def makers(used: tuple[Value, ...]) -> list[Operation]:
            return [self.definitions[v.text] for v in used if v.text in self.definitions]

        return reach(makers(values), lambda op: makers(op.operands) if op.opcode in through else ())
