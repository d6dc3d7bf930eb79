"""Terms as C expressions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from atlaslab.synth.inputs.space import Space
from atlaslab.synth.operations import ALWAYS_REAL, ALWAYS_WHOLE
from atlaslab.synth.signature import Signature
from atlaslab.synth.terms import (
    CELL_VARIABLES,
    COMPARISONS,
    RANGE_VARIABLES,
    READS,
    REDUCTIONS,
    RESULT,
    RUNNING,
    Domain,
    Loop,
    Rule,
    Term,
    var,
)

if TYPE_CHECKING:
    from atlaslab.synth.loops.observed import Plan

# Each operator's spelling, and how tightly it binds.
_INFIX = {"mul": ("*", 9), "div": ("/", 9), "quot": ("/", 9), "rem": ("%", 9), "add": ("+", 8)}
_INFIX |= {"sub": ("-", 8), "shl": ("<<", 7), "shr": (">>", 7), "lt": ("<", 6), "le": ("<=", 6)}
_INFIX |= {"eq": ("==", 5), "ne": ("!=", 5), "and": ("&", 4), "xor": ("^", 4), "or": ("|", 4)}
_INFIX |= {"both": ("&&", 3), "either": ("||", 2)}
_FLIPPED = {"<": ">", "<=": ">=", "==": "==", "!=": "!="}
PREFIX, ATOM = 10, 11
Text = tuple[str, int]


@dataclass
class Printer:
    """Writes formulas. `CPrinter` adds what a compiler needs: casts, suffixes and exact names."""

    names: dict[str, str] = field(default_factory=dict)  # of loop variables
    named: dict[Term, str] = field(default_factory=dict)  # parts that are in a variable already

    def __call__(self, term: Term) -> str:
        return self.text(term)[0]

    def text(self, term: Term, real: bool = False) -> Text:
        """`real` says that a constant here meets a real number."""
        if term in self.named:
            return self.named[term], ATOM
        if term.op == "const":
            return self.number(term.value, real), ATOM if term.value >= 0 else PREFIX
        if term.op == "var":
            return self.names.get(term.name, term.name.lstrip("#")), ATOM
        if term.op in READS:
            return f"{self.array(term)}[{self(term.args[0])}]", ATOM
        if term.op == "peak":
            return f"max({term.name})", ATOM
        if term.op == "neg":
            return f"-{self.within(term.args[0], ATOM)}", PREFIX
        if term.op == "select":
            condition, then, otherwise = term.args
            real = self.is_real(term)
            arms = f"{self.within(then, 2, real)} : {self.within(otherwise, 1, real)}"
            return f"{self.within(condition, 2)} ? {arms}", 1
        return self.infix(term) if term.op in _INFIX else self.call(term)

    def within(self, term: Term, tightness: int, real: bool = False) -> str:
        text, binds = self.text(term, real)
        return text if binds >= tightness else f"({text})"

    def infix(self, term: Term) -> Text:
        (sign, binds), (a, b) = _INFIX[term.op], term.args
        if term.op in COMPARISONS and _plainness(a) > _plainness(b):
            sign, a, b = _FLIPPED[sign], b, a
        real = term.op == "div" or self.is_real(a) or self.is_real(b)
        # Brackets that C can do without, where readers cannot.
        left = (
            7
            if term.op in COMPARISONS
            else 9
            if binds in (4, 7)
            else 4
            if binds == 2 and a.op != term.op
            else binds
        )
        right = max(left, binds + 1 + (binds == 2))
        return f"{self.operand(term, a, left, real)} {sign} {self.within(b, right, real)}", binds

    def operand(self, term: Term, first: Term, tightness: int, real: bool) -> str:
        return self.within(first, tightness, real)

    def call(self, term: Term) -> Text:
        if term.op in REDUCTIONS:
            start, stop, where, body, initial = term.args
            turns = f"{self(var(term.name))} in {self(start)}..{self(stop)}"
            only = f" if {self(where)}" if where.op != "const" else ""
            first = (
                f", from {self(initial)}"
                if RUNNING in body.free
                or initial.free
                or initial.value not in (0, 1, np.inf, -np.inf)
                or (term.op in ("most", "least") and abs(initial.value) < np.inf)
                else ""
            )
            first = f", {self(initial)}" if term.op == "ranked" else first
            op = {"most": "max", "least": "min"}.get(term.op, term.op)
            return f"{op}({self(body)} for {turns}{only}{first})", ATOM
        return f"{term.op}({', '.join(map(self, term.args))})", ATOM

    def array(self, read: Term) -> str:
        return read.name + "'" * (read.op == "new")

    def number(self, value: float, real: bool) -> str:
        return repr(value)

    def is_real(self, term: Term) -> bool:
        return False


def _plainness(term: Term) -> int:
    """The plainer side of a comparison goes on the right."""
    return 2 if term.op == "const" else not any(name.startswith("#") for name in term.free)


@dataclass
class CPrinter(Printer):
    signature: Signature = field(kw_only=True)
    real_type: str = field(kw_only=True)
    wide: bool = field(kw_only=True)  # whether integer data is widened before arithmetic
    copies: Mapping[str, str] = field(kw_only=True)  # of arrays whose old values are kept
    helper: Callable[[str], str] = field(kw_only=True)
    running_is_real: bool = False
    _in_index: int = 0

    def is_real(self, term: Term) -> bool:
        if term.op == "const":
            return isinstance(term.value, float) and abs(term.value) != np.inf
        if term.op == "var" and term.name.startswith("#"):
            return term.name == RUNNING and self.running_is_real
        if term.op in ("var", *READS):
            return not self.signature.type_of(term.name).integer
        if term.op in ALWAYS_REAL or term.op in ALWAYS_WHOLE:
            return term.op in ALWAYS_REAL
        args = term.args[3:] if term.op in REDUCTIONS else term.args[term.op == "select" :]
        return any(map(self.is_real, args))

    def text(self, term: Term, real: bool = False) -> Text:
        is_read = term.op in READS and term not in self.named
        self._in_index += is_read
        text, binds = super().text(term, real)
        self._in_index -= is_read
        if (is_read or term.op == "var") and term.name in self.signature.names:
            kind = self.signature[term.name].type
            if kind.integer and kind.dtype.kind == "u" and kind.dtype.itemsize >= 4:
                return f"(long){text}", PREFIX
            if kind.name == "float" and self.real_type == "double":
                return f"(double){text}", PREFIX
        return text, binds

    def index(self, term: Term) -> str:
        self._in_index += 1
        text = self(term)
        self._in_index -= 1
        return text

    def operand(self, term: Term, first: Term, tightness: int, real: bool) -> str:
        if not any(map(self.is_real, term.args)) and first.op != "const":
            if term.op == "div" and term.args[1].op != "const":
                return f"({self.real_type}){self.within(first, PREFIX)}"
            narrow = (
                first.op in ("var", *READS)
                and first.name in self.signature.names
                and self.signature[first.name].type.dtype.itemsize < 8
            )
            if (
                self.wide
                and not self._in_index
                and term.op in ("add", "sub", "mul", "shl")
                and narrow
            ):
                return f"(long){self.within(first, PREFIX)}".replace("(long)(long)", "(long)")
        return self.within(first, tightness, real)

    def call(self, term: Term) -> Text:
        if term.op == "nth":
            return f"{self(term.args[0])}[{self.index(term.args[1])}]", ATOM
        if term.op == "trunc":
            return f"(long){self.within(term.args[0], PREFIX)}", PREFIX
        real = self.is_real(term)
        if real:
            name = (
                "f" * (term.op in ("min", "max", "abs"))
                + term.op
                + "f" * (self.real_type == "float")
            )
        else:
            name = self.helper(term.op)
        return f"{name}({', '.join(self.text(arg, real)[0] for arg in term.args)})", ATOM

    def array(self, read: Term) -> str:
        return self.copies.get(read.name, read.name) if read.op == "load" else read.name

    def number(self, value: float, real: bool) -> str:
        if not np.isfinite(value):
            return "NAN" if np.isnan(value) else "-" * (value < 0) + "INFINITY"
        if isinstance(value, int) and not real:
            return str(value)
        return repr(float(value)) + "f" * (self.real_type == "float")


def formula(term: Term) -> str:
    return Printer()(term)


def _printer(space: Space) -> Printer:
    """Its loop variables have names that no parameter has."""
    free = (
        name for name in "ijklpqrstuvwzabcdefghmnoxy" + "IJKLM" if name not in space.signature.names
    )
    return Printer(
        dict(zip((*CELL_VARIABLES[:2], *RANGE_VARIABLES, CELL_VARIABLES[2]), free, strict=False))
    )


def _cell(show: Printer, domain: Domain) -> str:
    return "result" if domain.output == RESULT else f"{domain.output}[{show(domain.index)}]"


def _turns(show: Printer, loops: Sequence[Loop]) -> str:
    return "".join(f" for {show(var(name))} in {show(a)}..{show(b)}" for name, a, b in loops)


def sketch(space: Space, rules: Sequence[Rule]) -> str:
    """Rules on one line each. A prime marks what an array holds after the call."""
    show, lines = _printer(space), []
    for rule in rules:
        turns = _turns(show, rule.domain.loops)
        lines.append(f"{_cell(show, rule.domain)} = {show(rule.value)}{turns and ',' + turns}")
    return "\n".join(lines)


def sketch_plan(space: Space, plan: "Plan") -> str:
    show, (domain, words) = _printer(space), (plan[0].domain, plan[0].vocabulary)
    parts = [show(leaf) for leaf, cost in words.leaves.items() if cost == 1]
    for span in (span for span in words.spans if not span.cost):
        reads = " and ".join(show(read) for read, cost in span.reads.items() if cost == 1)
        parts.append(reads + _turns(show, span.loops))
    more = f", and {len(plan) - 1} more like it" * (len(plan) > 1)
    reads = ", ".join(parts) or "no array"
    return f"{_cell(show, domain)}{_turns(show, domain.loops)} may read {reads}{more}"
