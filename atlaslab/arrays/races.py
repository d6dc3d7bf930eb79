"""Whether the iterations of a pfor may run at once.

They may if each array that the loop writes has an axis on which every access is linear in the
counter, and no two iterations' accesses meet on that axis.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from atlaslab.arrays.inputs import Input
from atlaslab.arrays.kinds import INTP, Scalar, Static
from atlaslab.arrays.nodes import Node, is_observable, names_assigned, nodes_in, statements
from atlaslab.arrays.region import Version


class Line(NamedTuple):
    """An index, in the first iteration and from each to the next."""

    start: int
    slope: int


class Race(NamedTuple):
    reason: str
    certain: bool = False


class Accesses:
    """How one version of the loop reaches the arrays that it shares and writes."""

    def __init__(self, version: Version) -> None:
        body, aliases = version.stages["read"], version.aliases
        self.groups = aliases.groups
        loop = next((each for each in body if each.op == "for"), None)
        inside = loop.blocks[0] if loop else []
        self.counter = loop and loop.name
        assigned = Counter(names_assigned(inside))
        given = {
            each.name: each.args[0] for each in body if each.op == "assign" and not each.converts
        }
        self.meanings = {name: value for name, value in given.items() if name not in assigned}
        self.meanings |= {
            each.name: each.args[0]
            for each in statements(inside)
            if each.op == "assign" and assigned[each.name] == 1 and each.name != self.counter
        }
        self.counter = None if self.counter in assigned else self.counter
        self.targets = {each.args[0] for each in statements(inside) if each.op == "store"}
        shared = {root for root in aliases.writes(inside) if isinstance(root, Input)}
        routines = [each for each in body if each.op == "def"]
        effects = [_label(node) for node in nodes_in([*inside, *routines]) if is_observable(node)]
        effects += [e.name for e in routines if any(aliases.of(n) & shared for n in nodes_in([e]))]
        self.effect = next(iter(effects), None)
        # For each array, its subscripts. None stands for any other use of it.
        self.uses: dict[Input, list[Node | None]] = {}
        for each in statements(inside):
            is_copy = (
                each.op == "assign" and each.name in self.meanings and each.args[0].op == "var"
            )
            pending: list[tuple[Node, Any]] = [(arg, None) for arg in each.args if not is_copy]
            while pending:
                node, parent = pending.pop()
                pending += [(arg, node) for arg in node.args]
                if node.op not in ("var", "maybe", "input") or (parent and parent.op == "dim"):
                    continue
                # What an iteration makes of a shared array is checked where it makes it.
                source = self._meaning(node)
                if source.op == "input" and aliases.of(source) & shared:
                    use = parent if parent and parent.op == "view" else None
                    self.uses.setdefault(source.data, []).append(use)
                elif source.op == "tuple" or (source.op == "var" and source.data in given):
                    for root in aliases.of(source) & shared:
                        self.uses.setdefault(root, []).append(None)  # type: ignore[arg-type]

    def _meaning(self, node: Node) -> Node:
        for _ in range(len(self.meanings)):
            if node.op != "var" or node.data not in self.meanings:
                break
            node = self.meanings[node.data]
        return node

    def race(self, counters: range, values: Sequence[Any], private: Collection[str]) -> Race | None:
        if self.effect:
            return Race(f"the order of its calls to {self.effect.lstrip('.')} matters")
        for array, uses in self.uses.items():
            others = [
                e for e in self.uses if e is not array and self.groups[e] is self.groups[array]
            ]
            if others:
                return Race(f"{array.label} and {others[0].label} may share memory")
            if array.how == "argument" and array.label in private:
                continue
            axes = range(getattr(array.kind, "ndim", 0))
            apart = [self._apart(uses, axis, counters, values) for axis in axes]
            if True not in apart:
                return Race(
                    f"two iterations may reach one element of {array.label}", apart == [False]
                )
        return None

    def _apart(self, uses: list[Any], axis: int, counters: range, values: Any) -> bool | None:
        """Whether iterations keep to their own places on an axis; None if that is not known."""
        spans = []
        for use in uses:
            span = use and self._span(use, axis, counters, values)
            if not span or not span[0].slope:
                return None
            spans.append(span)
        slope, last = spans[0][0].slope, len(counters) - 1
        ends = [end for span in spans for end in span]
        if any(end.slope != slope or min(end.start, end.start + last * slope) < 0 for end in ends):
            return None
        for pair in itertools.product(zip(uses, spans, strict=True), repeat=2):
            if not any(use.is_array or use in self.targets for use, _ in pair):
                continue
            (_, (low, high)), (_, (other_low, other_high)) = pair
            # So many iterations on, the other span meets this one.
            nearest = max(1, (low.start - other_high.start) // abs(slope) + 1)
            if nearest <= last and other_low.start + nearest * abs(slope) < high.start:
                return False
        return True

    def _span(
        self, view: Node, axis: int, counters: range, values: Any
    ) -> tuple[Line, Line] | None:
        args = iter(view.args[1:])
        entries = [
            [next(args) for _ in range({"i": 1, "s": 3}.get(each, 0))]
            for each in view.data.replace("n", "")
        ]
        lines = [self._line(each, counters, values) for each in entries[axis][:2]]
        if not lines or None in lines or (lines[1:] and entries[axis][2].kind != Static(None)):
            return None
        low: Any = lines[0]
        return low, lines[1] if lines[1:] else Line(low.start + 1, low.slope)  # type: ignore[return-value]

    def _line(self, node: Node, counters: range, values: Any) -> Line | None:
        node = self._meaning(node)
        if not (isinstance(node.kind, Scalar) and node.kind.dtype == INTP and not node.kind.mixed):
            return None
        if node.op in ("const", "input"):
            return Line(int(node.data if node.op == "const" else node.data.now(values)), 0)
        if node.op == "var" and node.data == self.counter:
            return Line(counters.start, counters.step)
        if node.op == "dim" and (array := self._meaning(node.args[0])).op == "input":
            return Line(array.data.now(values).shape[node.data], 0)
        if node.op != "map" or node.data.name not in ("add", "subtract", "multiply"):
            return None
        a, b = (self._line(arg, counters, values) for arg in node.args)
        if a is None or b is None or (node.data.name == "multiply" and a.slope and b.slope):
            return None
        if node.data.name == "multiply":
            return Line(a.start * b.start, a.start * b.slope + a.slope * b.start)
        sign = 1 if node.data.name == "add" else -1
        return Line(a.start + sign * b.start, a.slope + sign * b.slope)


def _label(node: Node) -> str:
    return str(node.data if node.op == "draw" else node.data.label)
