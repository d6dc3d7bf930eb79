"""Unrolled and vectorised loops as straight-line C, with what they update held in registers."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from atlaslab.nests.expressions import (
    BYTES,
    Access,
    Expr,
    Name,
    Operation,
    assignment,
    counters_in,
    is_product,
    parts,
    rewrite,
    substitute,
)
from atlaslab.nests.index import Index
from atlaslab.nests.schedule import Leaf, Loop, Node, Path, is_serial

_IN_VECTORS = frozenset(BYTES) - {
    "_Bool",
    "bool",
    "long double",
    "_Complex float",
    "_Complex double",
}
_VECTOR_OPS = frozenset(["+", "-", "*", "/", "%", "&", "|", "^", "~", "<<", ">>"])


@dataclass(frozen=True)
class Code:
    """A statement as it is printed: in terms of loops, and of arrays as they are stored."""

    target: Access
    value: Expr
    guard: Expr | None = None
    # Whether it adds to a sum whose terms may be reordered.
    adds: bool = False

    def at(self, values: Mapping[str, Index]) -> "Code":
        target, value = substitute(self.target, values), substitute(self.value, values)
        assert isinstance(target, Access)
        return Code(target, value, self.guard and substitute(self.guard, values), self.adds)

    def line(self, change: Callable[[Expr], Expr | None] = lambda _: None) -> str:
        line = assignment(rewrite(self.target, change), rewrite(self.value, change))
        return f"if ({rewrite(self.guard, change)}) {line}" if self.guard else line


@dataclass(frozen=True)
class Instruction:
    """One copy of a statement. With a `lane`, it stands for the values 0 to `lanes` - 1 of that."""

    leaf: Leaf
    code: Code
    lane: str = ""
    lanes: int = 1

    @property
    def sums_lanes(self) -> bool:
        return bool(self.lane) and not self.code.target.depends_on(self.lane)

    @property
    def cells(self) -> tuple[Expr, ...]:
        return self.each(self.code.target)[: 1 if self.sums_lanes else self.lanes]

    def each(self, expr: Expr) -> tuple[Expr, ...]:
        return tuple(substitute(expr, {self.lane: Index.of(lane)}) for lane in range(self.lanes))

    def one_by_one(self) -> list["Instruction"]:
        lanes = ({self.lane: Index.of(lane)} for lane in range(self.lanes))
        return [Instruction(self.leaf, self.code.at(lane)) for lane in lanes]


def root_of(path: Path, axis: str) -> Loop:
    """The loop whose one step the written-out loops on an axis cover."""
    return next(loop for loop in reversed(path) if loop.axis == axis and is_serial(loop))


def written_out(
    nodes: Sequence[Node], path: Path, codes: Mapping[Leaf, Code], at: Mapping[str, Index]
) -> Iterator[Instruction]:
    """`at` holds the place along each axis that the written-out loops in the path have reached."""
    for node in nodes:
        if isinstance(node, Leaf):
            points = {loop.name: at[loop.axis] for loop in path if loop.count and loop.step == 1}
            lane = next(((loop.name, loop.count) for loop in path if loop.vector), ("", 1))
            whole = Instruction(node, codes[node].at(points), *lane)
            yield from [whole] if _fits_vector(whole) else whole.one_by_one()
            continue
        start = at.get(node.axis, Index.of(root_of(path, node.axis).name))
        offsets = [node.name] if node.vector else range(0, node.count * node.step, node.step)
        for offset in offsets:
            there = {**at, node.axis: start + offset}
            yield from written_out(node.body, (*path, node), codes, there)


def _fits_vector(each: Instruction) -> bool:
    target = each.code.target
    distinct = any(subscript.slope(each.lane) for subscript in target.subscripts)
    plain = each.code.guard is None and target.type in _IN_VECTORS
    return bool(each.lane) and plain and (distinct or (each.sums_lanes and each.code.adds))


def suits_vectors(expr: Expr, lane: str) -> bool:
    """Whether all that changes from lane to lane is done by operations on whole vectors."""
    changing = (part for part in parts(expr) if lane in counters_in(part))
    return all(
        (isinstance(p, Access) and p.type in _IN_VECTORS) or _is_vector_op(p) for p in changing
    )


def _is_vector_op(expr: Expr) -> bool:
    if not isinstance(expr, Operation) or not {e.type for e in (expr, *expr.args)} <= _IN_VECTORS:
        return False
    same = all(arg.type == expr.type for arg in expr.args)
    return expr.op in ("cast", "convert") or (expr.op in _VECTOR_OPS and same)


@dataclass
class Block:
    """Prints instructions. `types` gathers the typedefs that they need."""

    fresh: Callable[[str], str]
    types: dict[str, str]
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    _held: dict[tuple[Expr, ...], Name] = field(default_factory=dict)

    def lines(self, instructions: Sequence[Instruction], steady: Collection[Leaf]) -> list[str]:
        """The targets of the `steady` leaves are loaded `before` a loop and stored `after` it."""
        held = [each for each in instructions if each.leaf in steady]
        for _, group in itertools.groupby(sorted(held, key=_array), _array):
            self._hold(list(group))
        lines = []
        for each in instructions:
            if each.lane and ((each.leaf in steady and self._holds(each)) or not each.sums_lanes):
                lines += self._vector_line(each)
            else:
                lines += [one.code.line(self._scalar) for one in each.one_by_one()]
        return lines

    def _scalar(self, part: Expr) -> Expr | None:
        return self._held.get((part,))

    def _holds(self, each: Instruction) -> bool:
        return _key(each) in self._held

    def _hold(self, group: Sequence[Instruction]) -> None:
        """Give registers to one array's targets, unless two of them partly overlap."""
        distinct = {_key(each): each for each in group}
        cells = [cell for each in distinct.values() for cell in each.cells]
        if len(set(cells)) < len(cells):
            return
        for number, (key, each) in enumerate(distinct.items()):
            target = each.code.target
            name = self._held[key] = Name(target.type, self.fresh(f"{target.array}_{number}"))
            if not each.lane:
                self.before.append(f"{target.type} {name} = {target};")
                self.after.append(f"{target} = {name};")
                continue
            kind = self._type(target.type, each.lanes)
            if each.sums_lanes:
                self.before.append(f"{kind} {name} = {{0}};")
                lanes = (f"{name}[{lane}]" for lane in range(each.lanes))
                self.after.append(f"{target} += {' + '.join(lanes)};")
            else:
                self.before.append(f"{kind} {name} = {self._load(target, each)};")
                self.after += self._store(name, each)

    def _vector_line(self, each: Instruction) -> list[str]:
        target, value = each.code.target, self._vector(each.code.value, each)
        if self._holds(each) or target.stride(each.lane) == 1:
            return [assignment(self._vector(target, each), value)]
        result = Name(target.type, self.fresh("lanes"))
        start = f"{self._type(target.type, each.lanes)} {result} = {value};"
        return [" ".join(["{", start, *self._store(result, each), "}"])]

    def _store(self, vector: Name, each: Instruction) -> list[str]:
        if each.code.target.stride(each.lane) == 1:
            return [f"{self._load(each.code.target, each)} = {vector};"]
        return [f"{cell} = {vector}[{lane}];" for lane, cell in enumerate(each.cells)]

    def _load(self, expr: Expr, each: Instruction) -> Name:
        kind, lanes = self._type(expr.type, each.lanes), each.each(expr)
        if isinstance(expr, Access) and expr.stride(each.lane) == 1:
            return Name(expr.type, f"*({kind} *)&{lanes[0]}")
        return Name(expr.type, f"({kind}){{{', '.join(map(str, lanes))}}}")

    def _vector(self, expr: Expr, each: Instruction) -> Expr:
        target = each.code.target

        def varies(part: Expr) -> bool:
            return each.lane in counters_in(part) or target in parts(part)

        def operand(arg: Expr, adding: bool) -> Expr:
            # A product stays in the same expression as its sum, for the compiler to fuse as before.
            fusable = adding and is_product(arg) and any(map(_is_variable, parts(arg)))
            if varies(arg) or fusable:
                return self._vector(arg, each)
            return replace(arg, op="cast") if getattr(arg, "op", "") == "convert" else arg  # type: ignore[call-arg]

        if expr == target and self._holds(each):
            return self._held[_key(each)]
        if (
            isinstance(expr, Operation)
            and _is_vector_op(expr)
            and (varies(expr) or is_product(expr))
        ):
            if expr.op in ("cast", "convert"):
                kind = Name(expr.type, self._type(expr.type, each.lanes))
                inner = self._vector(expr.args[0], each)
                return Operation(expr.type, "__builtin_convertvector", (inner, kind))
            args = [operand(arg, expr.op in "+-") for arg in expr.args]
            if not varies(expr):
                args[0] = self._vector(expr.args[0], each)
            return replace(expr, args=tuple(args))
        if not self._holds(each) or target not in parts(expr):
            return self._load(expr, each)
        lanes = [
            rewrite(one, {cell: Name(cell.type, f"{self._held[_key(each)]}[{lane}]")}.get)
            for lane, (one, cell) in enumerate(zip(each.each(expr), each.cells, strict=True))
        ]
        return Name(
            expr.type, f"({self._type(expr.type, each.lanes)}){{{', '.join(map(str, lanes))}}}"
        )

    def _type(self, element: str, lanes: int) -> str:
        name, size = self.fresh(f"{element.replace(' ', '_')}_x{lanes}"), BYTES[element]
        attributes = f"vector_size({size * lanes}), aligned({size}), may_alias"
        self.types[name] = f"typedef {element} {name} __attribute__(({attributes}));"
        return name


def _array(each: Instruction) -> str:
    return each.code.target.array


def _key(each: Instruction) -> tuple[Expr, ...]:
    return each.each(each.code.target)


def _is_variable(part: Expr) -> bool:
    return isinstance(part, Access | Name) or bool(counters_in(part))
