"""The values of registers in each calling context. Those from before a nest are found on demand."""

from collections import defaultdict

from atlaslab.classify.labels.reading.arithmetic import Arithmetic, Lanes
from atlaslab.classify.labels.reading.listing import Listing
from atlaslab.classify.labels.reading.terms import OUTSIDE, Terms
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.types import Type
from atlaslab.trace.graph import Graph

_Place = tuple[int, Value]  # a context, and a value in its function


class Registers:
    def __init__(self, graph: Graph, listing: Listing, terms: Terms) -> None:
        self._graph, self._listing, self._terms = graph, listing, terms
        self.arithmetic = Arithmetic(listing, terms)
        self.of: dict[int, dict[str, Lanes]] = defaultdict(dict)
        self._fixed: dict[tuple[str, str], Lanes] = {}

    def unknown(self, type_: Type, level: int = OUTSIDE, op: str = "unknown") -> Lanes:
        lanes = self._listing.lanes(type_)
        return tuple(self._terms.new(op, kind, (), level) for _, kind, _ in lanes)

    def get(self, context: int, value: Value) -> Lanes:
        if value.kind != "local":
            return self._fixed.get((value.text, value.type.text)) or self._constant(value)
        known = self.of[context]
        if value.text not in known:
            self._look_back((context, value))
        return known[value.text]

    def argument(self, context: int, call: int, position: int) -> _Place | None:
        """What the node `call` passes to `context`. A library's call back passes the unknown."""
        graph = self._graph
        operation = self._listing.call(int(graph.block[call])) if call >= 0 else None
        if not operation or not operation.callee or position >= len(operation.operands):
            return None
        symbol = graph.code.functions[graph.contexts.function[context]].symbol
        if operation.callee.kind == "global" and operation.callee.text[1:] != symbol:
            return None
        return int(graph.context[call]), operation.operands[position]

    def _constant(self, value: Value) -> Lanes:
        key = value.text, value.type.text
        if key not in self._fixed:
            if value.elements:
                lanes = tuple(lane for part in value.elements for lane in self._constant(part))
            elif value.expression:
                given = [self._constant(operand) for operand in value.expression.operands]
                lanes = self.arithmetic.apply(value.expression, given) or self.unknown(value.type)
            elif value.kind == "global":
                lanes = self.unknown(value.type)
            else:
                number = value.number or 0
                number = hash(number) if isinstance(number, float) and number == number else number
                number = number if isinstance(number, int) else 0
                kinds = (kind for _, kind, _ in self._listing.lanes(value.type))
                lanes = tuple(self._terms.constant(kind, number) for kind in kinds)
            self._fixed[key] = lanes
        return self._fixed[key]

    def _look_back(self, wanted: _Place) -> None:
        waiting, opened = [wanted], set()
        while waiting:
            context, value = place = waiting[-1]
            operation, sources = self._sources(context, value)
            missing = [
                (at, v) for at, v in sources if v.kind == "local" and v.text not in self.of[at]
            ]
            if missing and place not in opened:
                opened.add(place)
                waiting += missing
                continue
            waiting.pop()
            if value.text not in self.of[context]:
                given = [] if missing else [self.get(*source) for source in sources]
                found = self._computed(operation, given) if operation else given and given[0]
                self.of[context][value.text] = found or self.unknown(value.type)

    def _sources(self, context: int, value: Value) -> tuple[Operation | None, list[_Place]]:
        """How a value is made, or with no operation, what it is a copy of."""
        function = int(self._graph.contexts.function[context])
        parameters = self._graph.code.functions[function].parameters or ()
        if value.text in parameters:
            call = int(self._graph.contexts.call[context])
            passed = self.argument(context, call, parameters.index(value.text))
            return None, [passed] if passed else []
        operation = self._listing.definition(function, value.text)
        if not operation or operation.opcode == "phi":
            return None, []
        if operation.callee and not (operation.function or "").startswith("llvm."):
            return None, []
        aliases = self._listing.aliases(function)
        if operation.opcode == "load" and operation.operands[0].text in aliases:
            return None, [(context, aliases[operation.operands[0].text])]
        return operation, [(context, operand) for operand in operation.operands]

    def _computed(self, operation: Operation, given: list[Lanes]) -> Lanes | None:
        if operation.opcode == "alloca":
            return self.unknown(operation.type, op="slot")
        if operation.opcode == "load" and given:
            return tuple(
                self._terms.load(self._terms.offset(given[0][0], offset), kind, size)
                for offset, kind, size in self._listing.lanes(operation.type)
            )
        return self.arithmetic.apply(operation, given)
