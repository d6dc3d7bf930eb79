"""Typed statements as Python, for people to read.

`fused(...)` is one loop with no array in between. `stored(s)` is the elements that a sparse
matrix stores, and `sampled(a @ b)` a product that is computed only at those.
"""

import ast
from collections.abc import Iterator
from typing import Any

import numpy as np

from atlaslab.arrays.nodes import (
    BREAK,
    CONTINUE,
    LOOPS,
    RETURN,
    Node,
    Statement,
    names_assigned,
    names_read,
    nodes,
    nodes_in,
    statements,
)
from atlaslab.arrays.passes import costs
from atlaslab.arrays.reading.elementwise import OPERATORS
from atlaslab.units import counted

_SYMBOLS = {name: symbol for symbol, _, name in OPERATORS.values()}
_FORMS = {
    "convert": "{0}",
    "mask": "{0}",
    "sized": "{0}",
    "present": "{0}",
    "absent": "({0} is None)",
    "draw": "{data}({rest})",
    "choose": "({1} if {0} else {2})",
    "pick": "({rest},)[{0}]",
    "tuple": "({all},)",
    "item": "{0}[{data}]",
    "dim": "{0}.shape[{data}]",
    "steps": "len(range({all}))",
    "part": "{0}.{data}",
    "flip": "{0}.T",
    "reshape": "{0}.reshape({rest})",
    "arange": "np.arange({all})",
    "roll": "np.roll({all}, axis={data})",
    "pack": "np.array([{all}])",
    "listed": "np.array({0})",
    "join": "np.concatenate([{all}], axis={data})",
    "nonzero": "np.nonzero({0})",
    "cumsum": "np.cumsum({0})",
    "sparse_values": "{1}",
}
_OF_CONTAINERS = {"get": "{0}[{1}]", "contains": "({1} in {0})", "put": "{0}.__setitem__({rest})"}
_TAKES_ELEMENTS = ("map", "mask", "roll", "reduce", "cumsum", "nonzero", "join")
_ALLOCATING = (
    *costs.LAZY,
    "reduce",
    "cumsum",
    "nonzero",
    "matmul",
    "pack",
    "join",
    "sparse_product",
)


class Printer:
    def __init__(self, body: list[Statement], fuses: bool) -> None:
        self.fuses = fuses
        self.pending: dict[str, Node] = {}
        self.used = names_read(nodes_in(body))
        self.unstored = self.buffers = 0
        self.reuses = self.sampling = False
        self.lines = list(self._block(body, ""))

    def _block(self, block: list[Statement], indent: str) -> Iterator[str]:
        lines = [
            line
            for place, statement in enumerate(block)
            for line in self._statement(statement, block[place + 1 :])
        ]
        return (indent + line for line in lines or ["pass"])

    def _statement(self, each: Statement, following: list[Statement]) -> Iterator[str]:
        self.reuses = False
        if each.op in LOOPS:
            hoisted = {node.data: node for node in nodes_in(each.blocks[0]) if node.op == "once"}
            for name in filter(hoisted.get, each.resets):
                yield f"{name} = {self.text(hoisted[name].args[0])}  # when first needed"
        self.reuses, before = each.reuses, self.buffers
        line = self._line(each, following)
        if line and each.reuses and self.buffers > before:
            count = self.buffers - before
            line += f"  # reuses {counted(count, 'buffer')}"
        if line:
            yield line
        for place, block in enumerate(each.blocks):
            inner = list(self._block(block, "    "))
            if not place or inner != ["    pass"]:
                yield from ["else:"] * place + inner

    def _line(self, each: Statement, following: list[Statement]) -> str | None:
        match each.op:
            case "assign":
                return self._assignment(each, following[: each.deferred])
            case "store":
                value = self.text(each.args[1], taken=self.fuses)
                target = self.text(each.args[0], taken=None)
                if each.name:
                    return f"np.{each.name}.at({target}, {value})"
                return f"{target}{'' if target.endswith(']') else '[...]'} = {value}"
            case "if":
                return f"if {self.text(each.args[0])}:"
            case "for":
                bounds = [self.text(arg) for arg in each.args]
                bounds = bounds if bounds[2] != "1" else bounds[bounds[0] == "0" : 2]
                return f"for {each.name} in range({', '.join(bounds)}):"
            case "loop":
                return "while True:"
            case "def":
                return f"def {each.name}({', '.join(arg.data for arg in each.args)}):"
            case "block":
                return "with inlined:"
            case "exit":
                if each.name == RETURN:
                    return f"return {self.text(each.args[0])}"
                return {BREAK: "break", CONTINUE: "continue"}.get(each.name)
        return each.op

    def _assignment(self, each: Statement, window: list[Statement]) -> str | None:
        value, name = each.args[0], each.name
        if each.converts or each.receives:
            self.pending.pop(name, None)
            return None
        if not each.deferred:
            text = self.text(value)
            self.pending.pop(name, None)
            is_effect = value.op in ("call", "container", "invoke") and name not in self.used
            return text if is_effect else f"{name} = {text}"
        reads = [n for s in window for n in nodes(s.args) if n.op == "var" and n.data == name]
        is_safe = not names_read([value]) & set(
            names_assigned(e for e in window[:-1] if not e.deferred)
        )
        value = self._expanded(value)
        if len(reads) == 1 and is_safe:
            self.pending[name] = value
            return None
        self.pending.pop(name, None)
        return f"{name} = {self.text(value, taken=True)}  # not stored"

    def _expanded(self, node: Node) -> Node:
        if node.op == "var" and node.data in self.pending:
            return self.pending.pop(node.data)
        return node if node.op == "once" else node.but(args=tuple(map(self._expanded, node.args)))

    def text(self, node: Node, taken: bool | None = False) -> str:
        """`taken`, its elements go straight to their user. None is for a store's target."""
        text = self._text(self._expanded(node), taken, True)
        text = ast.unparse(ast.parse(text, mode="eval"))
        return text[1:-1] if node.op == "tuple" and len(node.args) > 1 else text

    def _text(self, node: Node, taken: bool | None, is_root: bool = False) -> str:
        is_lazy = costs.is_lazy(node)
        self.unstored += bool(taken and is_lazy)
        is_new = node.is_array and node.op in _ALLOCATING and taken is not None
        self.buffers += bool(self.reuses and is_new and not (taken and is_lazy))
        fused = [
            self.fuses
            and costs.is_lazy(arg)
            and (node.op in _TAKES_ELEMENTS or costs.is_streamed(arg, node))
            and not (node.op == "map" and costs.is_stretched(arg, node))
            for arg in node.args
        ]
        sampling = self.sampling
        args = []
        for place, (arg, is_fused) in enumerate(
            zip(node.args * (node.op != "once"), fused, strict=False)
        ):
            self.sampling = sampling or (node.op.startswith("sparse_") and place == 1)
            args.append(self._text(arg, None if self.sampling and arg.op == "map" else is_fused))
        self.sampling = sampling
        text = _written(node, args, self)
        return f"fused({text})" if any(fused) and not sampling and (is_root or not taken) else text


def _written(node: Node, args: list[str], printer: Printer) -> str:
    op, data = node.op, node.data
    form = _FORMS.get(op) or (op == "container" and _OF_CONTAINERS.get(data))
    if form and args:
        return form.format(*args, all=", ".join(args), rest=", ".join(args[1:]), data=data)
    match op:
        case "const":
            return _constant(node.kind.value)
        case "var" | "maybe" | "once":
            return str(data)
        case "input":
            return str(data.label)
        case "map":
            return _mapped(node, args)
        case "reduce":
            name, axes, keeps = data
            whole = len(axes) == node.args[0].kind.ndim
            axis = "" if whole else f", axis={axes if axes[1:] else axes[0]}"
            return f"np.{name.replace('peak', 'max')}({args[0]}{axis}{', keepdims=True' * keeps})"
        case "view":
            return f"{args[0]}[{', '.join(_entries(data, iter(args[1:])))}]"
        case "gather":
            return f"{args[0]}[{', '.join([':'] * data + args[1:])}]"
        case "transpose":
            is_reversal = list(data) == sorted(data, reverse=True)
            return f"{args[0]}.T" if is_reversal else f"{args[0]}.transpose{data}"
        case "fill":
            shape = args[1] if len(args) == 2 else f"({', '.join(args[1:])})"
            return f"np.empty({shape})" if args[0] == "None" else f"np.full({shape}, {args[0]})"
        case "matmul":
            return f"{'sampled' * bool(data)}({args[0]} @ {args[1]})"
        case "entries":
            return f"stored({_written(data, [printer._text(a, None) for a in data.args], printer)})"
        case "sparse_product":
            matrix = f"{args[1]}{'.T' * data[1]}"
            return f"({matrix} @ {args[2]})" if args[2:] else f"{matrix}.sum(axis=1)"
        case "invoke":
            return f"{data}({', '.join(args)})"
        case "call":
            return _called(node, args[1:])
        case "container" if args:
            is_method = not data.startswith(("heap", "len"))
            return (
                f"{args[0]}.{data}({', '.join(args[1:])})"
                if is_method
                else f"{data}({', '.join(args)})"
            )
    return f"{node.kind.cls.__name__}()" if op == "container" else "()"


def _constant(value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | complex | str):
        return repr(value) if value is None else f"({value!r})"
    name = getattr(value, "__name__", getattr(value, "name", type(value).__name__))
    return name if str(name).isidentifier() else "..."


def _mapped(node: Node, args: list[str]) -> str:
    name = node.data.name
    if name in _SYMBOLS:
        return (
            f"({f' {_SYMBOLS[name]} '.join(args)})" if args[1:] else f"({_SYMBOLS[name]}{args[0]})"
        )
    if name == "logical_not" and not node.is_array:
        return f"(not {args[0]})"
    if name != "cast":
        return f"np.{name}({', '.join(args)})"
    if not node.is_array:
        return args[0]
    if node.kind.dtype != node.args[0].kind.dtype:
        return f"{args[0]}.astype({node.kind.dtype})"
    return f"{args[0]}.copy({'order=' + repr('F') if node.kind.fortran else ''})"


def _entries(letters: str, args: Iterator[str]) -> Iterator[str]:
    for letter in letters.rstrip(":") or ":":
        if letter == "s":
            bounds = [text if text != "None" else "" for text in (next(args) for _ in range(3))]
            yield ":".join(bounds if bounds[2] else bounds[:2])
        else:
            yield next(args) if letter == "i" else {"n": "None"}.get(letter, letter)


def _called(node: Node, args: list[str]) -> str:
    label, keywords = node.data.label, node.data.keywords
    count = len(args) - len(keywords)
    args = args[:count] + [f"{k}={v}" for k, v in zip(keywords, args[count:], strict=True)]
    if label in (".T", ".shape", ".A1"):
        return args[0] + label
    if label.startswith("."):
        return f"{args[0]}{label}({', '.join(args[1:])})"
    if label == "raise" or label[0].isalpha() or label[0] == "_":
        return f"{label.replace('raise', 'throw')}({', '.join(args)})"
    return f"({f' {label} '.join(args)})" if args[1:] else f"({label}{args[0]})"


def hoisted(body: list[Statement]) -> int:
    return sum(len(each.resets) for each in statements(body))
