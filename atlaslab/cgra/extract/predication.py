"""If-conversion: blocks without cycles become straight-line terms under predicates.

Calls of the program's own functions are inlined, and local variables become values.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from atlaslab import progress
from atlaslab.cgra.extract.lowering import Lowering, label_of
from atlaslab.cgra.extract.terms import BOOL, Condition, Lanes, Term
from atlaslab.cgra.unmappable import Unmappable
from atlaslab.ir.bodies import Bodies, Body, is_lifetime, reach
from atlaslab.ir.operation import Operation, Value

MAX_TERMS = 20_000
MAX_CALL_DEPTH = 64


class Branch(NamedTuple):
    """An edge of the control flow: when it is taken, and the variables at that moment."""

    source: str
    target: str
    condition: Condition
    variables: dict[str, Lanes]
    #: The fraction of runs that would come this way if every branch were a fair die.
    weight: Fraction = Fraction(1)
    #: The blocks that every way to it passes through, in order.
    dominators: tuple[str, ...] = ()


@dataclass
class Activation:
    """One call of a function, or one iteration of the loop."""

    body: Body
    outer: Callable[[Value], Lanes] | None = None  # for what is defined before the loop
    values: dict[str, Lanes] = field(default_factory=dict)
    #: The block being converted, and so the one to blame.
    at: str = ""

    def local(self, value: Value) -> Lanes:
        if value.text in self.values or self.outer is None:
            return self.values[value.text]
        return self.outer(value)


class InnerLoop(Unmappable):
    """The blocks have a cycle."""

    blocks: Sequence[str] = ()


class Converter:
    def __init__(self, bodies: Bodies, lowering: Lowering, running: Term) -> None:
        self.bodies, self.lowering, self.terms = bodies, lowering, lowering.terms
        self.running = running
        #: That no inlined function has yet gone off to abort or throw.
        self.unharmed: Condition = ()
        self._stack: list[Body] = []

    def convert(self, call: Activation, start: Branch, blocks: Collection[str]) -> list[Branch]:
        """Runs `blocks` from `start`. Returns the branches that leave them or go back to the start.

        A return is a branch to "". The caller has given values to the first block's phis.
        """
        arriving: dict[str, list[Branch]] = defaultdict(list)
        arriving[start.target].append(start)
        reached: dict[str, tuple[Condition, Fraction]] = {}
        leaving: list[Branch] = []
        for label in self._in_order(call, start.target, blocks):
            if not (ways := arriving[label]):
                continue
            call.at = label
            weight = sum((way.weight for way in ways), Fraction())
            shared = set(ways[0].dominators).intersection(*(way.dominators for way in ways))
            above = [block for block in ways[0].dominators if block in shared]
            # If all that passes the nearest dominator comes here, the two run together.
            if above and reached[above[-1]][1] == weight:
                condition = reached[above[-1]][0]
            else:
                condition = self.either(ways)
            reached[label] = condition, weight
            variables = self.merge_variables(ways)
            self._run(call, label, ways if label != start.target else (), condition, variables)
            tests = self._tests(call, call.body.blocks[label][-1])
            for target, test in tests.items():
                taken = (*condition, test) if len(tests) > 1 else condition
                way = Branch(label, target, taken, variables, weight / len(tests), (*above, label))
                inside = target in blocks and target != start.target
                (arriving[target] if inside else leaving).append(way)
        return leaving

    def either(self, ways: Sequence[Branch]) -> Condition:
        """When one of these branches is taken."""
        first = ways[0].condition
        shared = tuple(test for test in first if all(test in way.condition for way in ways))
        if len(ways) == 1:
            return first
        rest = (self.terms.all_of(t for t in way.condition if t not in shared) for way in ways)
        return (*shared, self.terms.any_of(rest))

    def merge_variables(self, ways: Sequence[Branch]) -> dict[str, Lanes]:
        # Where a variable was never set, any value will do.
        merged = {}
        for name in {name: None for way in ways for name in way.variables}:
            arms = [(way.condition, way.variables[name]) for way in ways if name in way.variables]
            merged[name] = named(self.terms.merge(arms), name)
        return merged

    def merge_phi(self, call: Activation, phi: Operation, ways: Sequence[Branch]) -> Lanes:
        arms = phi.arms
        values = [self.lowering.operand(arms[f"%{way.source}"], call.local) for way in ways]
        merged = self.terms.merge([(w.condition, v) for w, v in zip(ways, values, strict=True)])
        return named(merged, phi.result)

    def _in_order(self, call: Activation, first: str, blocks: Collection[str]) -> list[str]:
        body = call.body

        def onward(label: str) -> list[str]:
            normal = body.successors(label)[
                : 1 if body.blocks[label][-1].opcode == "invoke" else None
            ]
            return [target for target in normal if target in blocks and target != first]

        try:
            order = TopologicalSorter({label: onward(label) for label in reach([first], onward)})
            return list(order.static_order())[::-1]
        except CycleError as cycle:
            labels = cycle.args[1]
            places = [self.bodies.location(body.blocks[label][-1]) for label in labels]
            place = min(filter(None, places), key=lambda at: at.line, default=None)
            error = InnerLoop(
                "This is a loop inside the kernel; only innermost loops map.",
                "It is too cold to be a kernel itself. To map it, lower hot or recur.",
            )
            error.file, error.line = (place.file, place.line) if place else (None, None)
            error.blocks, call.at = () if self._stack else labels, ""
            raise error from None

    def _run(
        self,
        call: Activation,
        label: str,
        ways: Sequence[Branch],
        condition: Condition,
        variables: dict[str, Lanes],
    ) -> None:
        progress.check()
        for op in call.body.blocks[label]:
            self.terms.location = self.bodies.location(op) or self.terms.location
            if len(self.terms.all) > MAX_TERMS:
                reason = f"By here the graph has over {MAX_TERMS:,} operations."
                raise Unmappable(reason, "Unroll less, or map a smaller kernel.")
            if op.opcode == "phi":
                if ways:
                    call.values[op.result or ""] = self.merge_phi(call, op, ways)
            elif variable := call.body.variable(op):
                if op.opcode == "store":
                    stored = self.lowering.operand(op.operands[0], call.local)
                    variables[variable] = named(stored, variable)
                else:
                    held = variables.get(variable) or self.lowering.zero(op.type)
                    call.values[op.result or ""] = held
            elif op.opcode not in ("br", "switch", "ret", "unreachable") and not is_lifetime(op):
                call.values[op.result or ""] = named(
                    self._apply(call, op, condition), op.result, True
                )

    def _apply(self, call: Activation, op: Operation, condition: Condition) -> Lanes:
        if callee := self.bodies.callee(op):
            return self._inline(callee, op, call, condition)
        if op.opcode == "alloca" and self._stack and op.element_type and not op.operands:
            size = self.lowering.layout.size(op.element_type)
            return (self.lowering.scratch(size, label_of(op.result)),)
        return self.lowering.apply(op, call.local, self._predicates(condition))

    def _predicates(self, condition: Condition) -> Condition:
        test = self.terms.all_of((*condition, *self.unharmed))
        return (self.running,) if test is self.terms.constant(BOOL, 1) else (self.running, test)

    def _inline(self, callee: Body, op: Operation, caller: Activation, when: Condition) -> Lanes:
        parameters = callee.signature.operands
        if callee in self._stack or len(self._stack) == MAX_CALL_DEPTH:
            reason = "This call is recursive, and the array has no stack."
            raise Unmappable(reason, "Write the recursion as a loop, or map another kernel.")
        given = [value.type for value in op.operands]
        if given != [value.type for value in parameters] or op.type != callee.signature.type:
            reason = "This call has variable arguments, or not those that the function declares."
            raise Unmappable(reason, "Move it out of the loop, or map another kernel.")
        if callee.entry not in callee.returning:
            raise Unmappable("This call never returns.", "Map another kernel.")
        call, location = Activation(callee), self.terms.location
        for parameter, argument in zip(parameters, op.operands, strict=True):
            call.values[parameter.text] = self.lowering.operand(argument, caller.local)
        for position, type_ in op.by_value.items():
            name, size = parameters[position].text, self.lowering.layout.size(type_)
            copy = self.lowering.scratch(size, label_of(name))
            self.lowering.copy(copy, call.values[name][0], size, self._predicates(when), op)
            call.values[name] = (copy,)
        self._stack.append(callee)
        leaving = self.convert(call, Branch("", callee.entry, when, {}), callee.returning)
        self._stack.pop()
        self.terms.location = location
        returned = []
        for way in leaving:
            if way.target:
                self.unharmed += (self.terms.negation(self.terms.all_of(way.condition)),)
            else:
                values = callee.blocks[way.source][-1].operands
                lanes = self.lowering.operand(values[0], call.local) if values else ()
                returned.append((way.condition, lanes))
        return self.terms.merge(returned) if returned else self.lowering.zero(op.type)

    def _tests(self, call: Activation, last: Operation) -> dict[str, Term]:
        """For each successor that can be taken, the test that leads there."""
        terms, targets = self.terms, [label[1:] for label in last.labels]
        if last.opcode == "unreachable":
            return {}
        if last.opcode in ("ret", "invoke") or len(set(targets)) == 1:
            return {targets[0] if targets else "": terms.constant(BOOL, 1)}
        (subject,) = self.lowering.operand(last.operands[0], call.local)
        if last.opcode == "br":
            tests = {targets[0]: subject, targets[1]: terms.negation(subject)}
        else:
            matches = defaultdict(list)
            for value, target in last.cases:
                (case,) = self.lowering.operand(value, call.local)
                if target[1:] != targets[0]:
                    matches[target[1:]].append(terms.make("icmp", BOOL, subject, case, detail="eq"))
            tests = {target: terms.any_of(found) for target, found in matches.items()}
            tests[targets[0]] = terms.negation(terms.any_of(tests.values()))
        return {
            target: test
            for target, test in tests.items()
            if test.number != 0 and call.body.blocks[target][0].opcode != "unreachable"
        }


def named(lanes: Lanes, name: str | None, weakly: bool = False) -> Lanes:
    """Labels terms after the value or the variable that they become."""
    for lane in lanes:
        if lane.args and lane.op not in ("phi", "load") and not (weakly and lane.label):
            lane.label = label_of(name) or lane.label
    return lanes
