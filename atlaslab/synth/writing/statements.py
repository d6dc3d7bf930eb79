"""Terms as C statements: a loop for each reduction, and an if where a choice needs one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from atlaslab.synth.expressions.decisions import negation
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import (
    ONE,
    READS,
    REDUCTIONS,
    RUNNING,
    ZERO,
    Loop,
    Term,
    apply,
    load,
    var,
)
from atlaslab.synth.writing.code import Code
from atlaslab.synth.writing.printing import Printer

LONGEST_LINE = 88
_VARIABLES = {"sum": "sum", "product": "product", "least": "least", "most": "most", "last": "last"}
_VARIABLES |= {"argmin": "at", "argmax": "at", "fold": "acc", "fold_down": "acc"}


class Statements(Code):
    def store(self, output: str, index: Term, value: Term) -> None:
        cell, place = load(output, index), f"{output}[{self.show.index(index)}]"
        if value == cell:
            return
        if value.op == "select" and cell in value.args[1:]:
            condition, then, otherwise = value.args
            condition = condition if otherwise == cell else negation(condition)
            self.prepare([condition])
            with self.block(f"if ({self.show(condition)})"):
                self.store(output, index, then if otherwise == cell else otherwise)
            return
        signs = {"add": "+=", "sub": "-=", "mul": "*="}
        if value.op in signs and output not in self.copies and cell not in self.show.named:
            for mine, other in (value.args, value.args[::-1])[: 1 if value.op == "sub" else 2]:
                if mine == cell and self.space.signature[output].type.dtype.kind != "u":
                    self.assign(f"{place} {signs[value.op]}", other)
                    return
        self.assign(f"{place} =", value)

    def assign(self, target: str, value: Term) -> None:
        """A choice that has a loop in it, or is too long for a line, becomes an if."""
        opener = "if"
        while value.op == "select" and (
            any(
                part.op in REDUCTIONS and part not in self.show.named
                for arm in value.args[1:]
                for part in arm.parts()
            )
            or (
                not loops_in(value.args[0])
                and len(Printer()(value)) + len(target) + 4 * self.depth > LONGEST_LINE
            )
        ):
            if opener != "if" and loops_in(value.args[0]):
                break
            if opener == "if":
                self.prepare([value.args[0]])
            with self.block(f"{opener} ({self.show(value.args[0])})"):
                self.assign(target, value.args[1])
            opener, value = "else if", value.args[2]
        if opener != "if":
            with self.block("else"):
                self.assign(target, value)
            return
        self.prepare([value])
        self._name_repeats(value)
        self.line(f"{target} {self.show.text(value, self.show.is_real(value))[0]};")

    def prepare(self, terms: Sequence[Term], unbound: set[str] | None = None) -> None:
        """Run the reductions in `terms`, but for those that need a variable of `unbound`."""
        pending = [(term, unbound or set(), False) for term in reversed(terms)]
        while pending:
            term, missing, guarded = pending.pop()
            if term in self.show.named:
                continue
            indexed = any(name.startswith("#") for name in term.free)
            if (
                term.op in REDUCTIONS
                and term.free.isdisjoint(missing)
                and not (guarded and indexed and missing)
            ):
                self._reduce(term)
                continue
            inside = missing | {term.name, RUNNING} if term.op in REDUCTIONS else missing
            pending += [
                (arg, inside, guarded or term.op == "select") for arg in reversed(term.args)
            ]

    def _name_repeats(self, value: Term) -> None:
        """Parts that are computed twice, and at least once whatever the branch."""
        while True:
            certain, seen, pending = set(), Counter[Term](), [(value, True)]
            while pending:
                part, sure = pending.pop()
                if part.args and part.op not in READS and part not in self.show.named:
                    seen[part] += 1
                    certain |= {part} if sure else set()
                    lazy = part.op in ("select", "both", "either")
                    pending += [
                        (arg, sure and not (lazy and at)) for at, arg in enumerate(part.args)
                    ]
            repeated = [
                part for part in seen if seen[part] > 1 and part in certain and part.weight > 3
            ]
            if not repeated:
                return
            self.declare(min(repeated, key=lambda part: part.size), "t")

    def _reduce(self, term: Term) -> None:
        start, stop, where, body, initial = term.args
        loop, op, show = Loop(term.name, start, stop), term.op, self.show
        self.prepare([start, stop, initial])
        self.prepare([body], {term.name, RUNNING})
        if op == "ranked":
            self._sort(term)
            return
        name, real = self.fresh(_VARIABLES[op]), show.is_real(term)
        kind = self.type_of(term)
        if (
            op.startswith("fold")
            and not real
            and (returns := self.space.signature.returns)
            and returns.dtype.kind == "u"
        ):
            kind = "unsigned long"
        first = show.text(initial, real)[0]
        if not real:
            limit = "INT" if kind == "int" else "LONG"
            first = first.replace("-INFINITY", f"{limit}_MIN").replace("INFINITY", f"{limit}_MAX")
        self.line(f"{kind} {name} = {first};")
        best = self.fresh("best") if op.startswith("arg") else ""
        if best:
            self.line(f"{self.type_of(body)} {best} = 0;")
        with self.loop(loop, op == "fold_down"), self.only(where):
            show.names[RUNNING], show.running_is_real = name, real
            if best:
                self.prepare([body])
                turn, sign = show.names[term.name], "<>"[op == "argmax"]
                test = f"{turn} == {show.index(start)} || {show.within(body, 7)} {sign} {best}"
                with self.block(f"if ({test})"):
                    self.line(f"{best} = {show(body)};")
                    self.line(f"{name} = {turn};")
            else:
                self.accumulate(name, op, body)
        show.named[term] = name

    def _sort(self, term: Term) -> None:
        start, stop, _, body, _ = term.args
        name, kind, length = self.fresh("sorted"), self.type_of(body), tidy(stop - start)
        with_room = self.show.within(apply("max", length, 0), 9)
        self.line(f"{kind} *{name} = malloc({with_room} * sizeof *{name} + 1);")
        with self.loop(Loop(term.name, start, stop)):
            self.line(
                f"{name}[{self.show.index(tidy(var(term.name) - start))}] = {self.show(body)};"
            )
        self.line(f"qsort({name}, {with_room}, sizeof *{name}, {self.helper(kind)});")
        self.show.named[term] = name
        self.allocated.append(name)

    def accumulate(self, place: str, op: str, body: Term) -> None:
        running = var(RUNNING)
        idle = {"sum": ZERO, "product": ONE}.get(op, running)
        if body.op == "select" and idle in body.args[1:]:
            condition, then, otherwise = body.args
            with self.only(condition if otherwise == idle else negation(condition)):
                self.accumulate(place, op, then if otherwise == idle else otherwise)
        elif op in ("least", "most"):
            self.assign(f"{place} =", apply("min" if op == "least" else "max", running, body))
        else:
            self.assign(f"{place} { {'sum': '+=', 'product': '*='}.get(op, '=') }", body)

    @contextmanager
    def only(self, condition: Term) -> Iterator[None]:
        if condition == ONE:
            yield
            return
        self.prepare([condition])
        with self.block(f"if ({self.show(condition)})"):
            yield


def loops_in(term: Term) -> bool:
    return any(part.op in REDUCTIONS for part in term.parts())
