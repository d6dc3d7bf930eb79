"""Unrolled and vectorised loops as straight-line C, with what they update held in registers."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from atlaslab.nests.expressions import (
    BYTES,
    Access,
    Counted,
    Expr,
    Name,
    Operation,
    assignment,
    counters_in,
    explicit,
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


def is_vector_work(part: Expr) -> bool:
    return part.type in _IN_VECTORS if isinstance(part, Access) else _is_vector_op(part)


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
    # The variables that stand for vectors of elements, and what stands for single elements.
    _vectors: dict[tuple[Expr, ...], Name] = field(default_factory=dict)
    _cells: dict[Expr, Name] = field(default_factory=dict)

    def lines(
        self, instructions: Sequence[Instruction], steady: Collection[Leaf], brief: Collection[str]
    ) -> list[str]:
        """The `steady` leaves' targets are loaded `before` a loop and stored `after` it.

        The `brief` arrays last no longer than these instructions, and never reach memory.
        """
        held = [each for each in instructions if each.leaf in steady or _array(each) in brief]
        lines: list[str] = []
        for array, group in itertools.groupby(sorted(held, key=_array), _array):
            self._hold(list(group), lines if array in brief else None)
        for each in instructions:
            if each.lane and (_key(each) in self._vectors or not each.sums_lanes):
                lines += self._vector_line(each)
            else:
                lines += [one.code.line(self._cells.get) for one in each.one_by_one()]
        return lines

    def _hold(self, group: Sequence[Instruction], declarations: list[str] | None) -> None:
        """Give variables to one array's targets, unless two of them partly overlap."""
        distinct = {_key(each): each for each in group}
        cells = [cell for each in distinct.values() for cell in each.cells]
        summed = any(each.sums_lanes for each in group)
        if len(set(cells)) < len(cells) or (summed and declarations is not None):
            return
        for number, (key, each) in enumerate(distinct.items()):
            target = each.code.target
            name = Name(target.type, self.fresh(f"{target.array}_{number}"))
            kind = self._type(target.type, each.lanes) if each.lane else target.type
            lanes = [Name(target.type, f"{name}[{lane}]") for lane in range(each.lanes)]
            if declarations is not None:
                declarations.append(f"{kind} {name};")
            elif each.sums_lanes:
                self.before.append(f"{kind} {name} = {{0}};")
                self.after.append(f"{target} += {' + '.join(map(str, lanes))};")
            else:
                self.before.append(
                    f"{kind} {name} = {self._load(target, each) if each.lane else target};"
                )
                self.after += self._store(name, each) if each.lane else [f"{target} = {name};"]
            if each.lane:
                self._vectors[key] = name
            if not each.sums_lanes:
                self._cells.update(zip(key, lanes if each.lane else [name], strict=True))

    def _vector_line(self, each: Instruction) -> list[str]:
        target, value = each.code.target, self._vector(each.code.value, each)
        if _key(each) in self._vectors or target.stride(each.lane) == 1:
            return [assignment(self._vector(target, each), value)]
        result = Name(target.type, self.fresh("lanes"))
        start = f"{self._type(target.type, each.lanes)} {result} = {value};"
        return [" ".join(["{", start, *self._store(result, each), "}"])]

    def _store(self, vector: Name, each: Instruction) -> list[str]:
        if each.code.target.stride(each.lane) == 1:
            return [f"{self._load(each.code.target, each)} = {vector};"]
        return [f"{cell} = {vector}[{lane}];" for lane, cell in enumerate(each.cells)]

    def _load(self, expr: Expr, each: Instruction) -> Name:
        """From memory, or else lane by lane."""
        kind = self._type(expr.type, each.lanes)
        lanes = [rewrite(lane, self._cells.get) for lane in each.each(expr)]
        if (
            isinstance(expr, Access)
            and expr.stride(each.lane) == 1
            and tuple(lanes) == each.each(expr)
        ):
            return Name(expr.type, f"*({kind} *)&{lanes[0]}")
        return Name(expr.type, f"({kind}){{{', '.join(map(str, lanes))}}}")

    def _vector(self, expr: Expr, each: Instruction) -> Expr:
        def varies(part: Expr) -> bool:
            return each.lane in counters_in(part) or each.code.target in parts(part)

        def operand(arg: Expr, adding: bool) -> Expr:
            # A product stays in the same expression as its sum, for the compiler to fuse as before.
            if varies(arg) or (adding and is_product(arg) and any(map(_is_variable, parts(arg)))):
                return self._vector(arg, each)
            return rewrite(explicit(arg), self._cells.get)

        if isinstance(expr, Access) and each.each(expr) in self._vectors:
            return self._vectors[each.each(expr)]
        if not isinstance(expr, Operation) or not _is_vector_op(expr):
            return self._load(expr, each)
        if not varies(expr) and not is_product(expr):
            return self._load(expr, each)
        if expr.op in ("cast", "convert"):
            kind = Name(expr.type, self._type(expr.type, each.lanes))
            inner = self._vector(expr.args[0], each)
            return Operation(expr.type, "__builtin_convertvector", (inner, kind))
        args = [operand(arg, expr.op in ("+", "-")) for arg in expr.args]
        if not varies(expr):
            args[0] = self._vector(expr.args[0], each)
        return replace(expr, args=tuple(args))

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
    return type(part) in (Access, Name, Counted)
