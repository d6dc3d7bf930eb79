"""Rules as a C function."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count, groupby

from atlaslab.synth.expressions.decisions import negation
from atlaslab.synth.expressions.vocabulary import IDENTITY
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.printing import CPrinter, Printer
from atlaslab.synth.terms import (
    CELL_VARIABLES,
    ONE,
    READS,
    REDUCTIONS,
    RESULT,
    RUNNING,
    ZERO,
    Loop,
    Rule,
    Term,
    apply,
    const,
    load,
    var,
)

LONGEST_LINE = 88
_HELPERS = {
    "min": "static inline long {}(long a, long b) {{ return a < b ? a : b; }}",
    "max": "static inline long {}(long a, long b) {{ return a > b ? a : b; }}",
    "abs": "static inline long {}(long a) {{ return a < 0 ? -a : a; }}",
}
_HELPERS |= {
    kind: "static int {}(const void *p, const void *q) {{\n"
    f"    {kind} a = *(const {kind} *)p, b = *(const {kind} *)q;\n"
    "    return (a > b) - (a < b);\n}}"
    for kind in ("int", "long", "float", "double")
}
_HEADERS = {
    "limits.h": r"\b(INT|LONG)_M(IN|AX)\b",
    "math.h": r"\b(INFINITY|NAN|(fabs|fmin|fmax|sqrt|exp|log|sin|cos|tanh|atan2|pow|floor|ceil|round)f?(?=\())",
    "stddef.h": r"\b(size|ptrdiff)_t\b",
    "stdint.h": r"\bu?int\d+_t\b",
    "stdlib.h": r"\bmalloc\(",
    "string.h": r"\bmemcpy\(",
}
_VARIABLES = {"sum": "sum", "product": "product", "least": "least", "most": "most", "last": "last"}
_VARIABLES |= {"argmin": "at", "argmax": "at", "fold": "acc", "fold_down": "acc"}


@dataclass(frozen=True)
class Style:
    """Choices that the rules leave open. Testing the compiled function shows which are right."""

    down: tuple[str, ...] = ()  # loops that run backwards
    copies: tuple[str, ...] = ()  # arrays that are read from a copy while they are written
    wide: bool = False


def styles(space: Space, rules: Sequence[Rule]) -> Iterator[Style]:
    """From the plainest on."""
    reads = {part for rule in rules for part in rule.value.parts() if part.op in READS}
    written = {rule.domain.output for rule in rules}
    stale = tuple(
        name
        for name in space.outputs
        if name in written and any(r.op == "load" and r.name == name for r in reads)
    )
    depth = max((len(rule.domain.loops) for rule in rules), default=0) * any(
        r.name in written for r in reads
    )
    downs = dict.fromkeys(
        [(), CELL_VARIABLES[:depth], *((name,) for name in CELL_VARIABLES[:depth])]
    )
    for wide in (False, True)[: 1 + any(space.signature[name].type.integer for name in space.data)]:
        yield from (
            Style(down, copies, wide) for copies in dict.fromkeys([(), stale]) for down in downs
        )


def emit(space: Space, rules: Sequence[Rule], style: Style, comment: str = "") -> str:
    writer = _Writer(space, style)
    writer.function(rules)
    helpers = [_HELPERS[op].format(name) for op, name in writer.helpers.items()]
    body = "\n".join(
        [*helpers, *[""] * bool(helpers), f"{space.signature} {{", *writer.lines, "}", ""]
    )
    headers = "".join(
        f"#include <{name}>\n" for name, use in _HEADERS.items() if re.search(use, body)
    )
    return "\n".join(filter(None, (comment, headers, body)))


class _Writer:
    def __init__(self, space: Space, style: Style) -> None:
        self.space, self.style, self.lines, self.depth = space, style, list[str](), 1
        self.helpers: dict[str, str] = {}
        self.allocated: list[str] = []
        signature = space.signature
        self.taken = {*signature.names, signature.name}
        outputs = [
            signature.type_of(n) for n in (*space.outputs, *[RESULT] * bool(signature.returns))
        ]
        reals = {kind.name for kind in outputs if not kind.integer}
        reals = reals or {each.type.name for each in signature.parameters if not each.type.integer}
        wide = style.wide or any(not kind.integer or kind.dtype.itemsize == 8 for kind in outputs)
        plain = all(signature[name].type.dtype.name == "int32" for name in space.structure)
        self.counter, self.whole = "int" if plain else "long", "long" if wide else "int"
        if (
            any(kind.dtype.kind == "u" and kind.dtype.itemsize >= 4 for kind in outputs)
            and not style.wide
        ):
            self.whole = "long"
        self.copies = {name: self.fresh(f"old_{name}") for name in style.copies}
        self.show = CPrinter(
            signature=signature,
            real_type="float" if reals == {"float"} else "double",
            wide=wide,
            copies=self.copies,
            helper=self.helper,
        )

    def helper(self, op: str) -> str:
        if op not in self.helpers:
            wish = f"i{op}" if op in ("min", "max", "abs") else f"compare_{op}s"
            self.helpers[op] = next(
                n for n in (wish, f"{wish}_", f"{wish}__") if n not in self.taken
            )
        return self.helpers[op]

    def fresh(self, *wishes: str) -> str:
        options = chain(wishes, (f"{wishes[0]}{number}" for number in count(2)))
        self.taken.add(name := next(each for each in options if each not in self.taken))
        return name

    def line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text)

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        """Variables that are declared inside end with it."""
        saved = set(self.taken), dict(self.show.names), dict(self.show.named)
        if head.startswith("else"):
            self.lines[-1] += f" {head} {{"
        else:
            self.line(f"{head} {{")
        self.depth += 1
        allocated = len(self.allocated)
        yield
        self._free(allocated)
        self.depth -= 1
        self.line("}")
        self.taken, self.show.names, self.show.named = saved

    @contextmanager
    def loop(self, loop: Loop, down: bool = False) -> Iterator[None]:
        start, stop = self.show.index(loop.start), loop.stop
        order = "ijklpqr" if loop.variable in CELL_VARIABLES or not self.show.names else "jklpqr"
        name = self.fresh(*order)
        head = f"{name} = {start}; {name} < {self.show.index(stop)}; {name}++"
        if stop.op == "add" and stop.args[1] == ONE and stop.args[0].name.startswith("#"):
            head = f"{name} = {start}; {name} <= {self.show.index(stop.args[0])}; {name}++"
        if down:
            head = f"{name} = {self.show.index(tidy(stop - 1))}; {name} >= {start}; {name}--"
        with self.block(f"for ({self.counter} {head})"):
            self.show.names[loop.variable] = name
            self.show.named = {
                t: n for t, n in self.show.named.items() if loop.variable not in t.free
            }
            yield
        self.taken.discard(name)

    def function(self, rules: Sequence[Rule]) -> None:
        rules = [self._spelled_out(rule) for rule in rules]
        for name, copy in self.copies.items():
            size = self._peaks_as_loops(self.space.sizes[name])
            self.prepare([size])
            length = f"{self.show.within(size, 9)} * sizeof *{name}"
            self.line(f"{self.space.signature[name].type.name} *{copy} = malloc({length} + 1);")
            self.line(f"memcpy({copy}, {name}, {length});")
            self.allocated.append(copy)
        results = [rule.value for rule in rules if rule.domain.output == RESULT]
        stores = [rule for rule in rules if rule.domain.output != RESULT]
        kept = None
        if results and (stores or any(part.op == "ranked" for part in results[0].parts())):
            early = not any(part.op == "new" for part in results[0].parts())
            kept = self.fresh("result")
            if early:
                self._keep(kept, results[0])
        for _, group in groupby(
            stores, lambda rule: id(rule) if _scattered(rule) else rule.domain.loops
        ):
            self.nest(list(group))
        if kept and not early:
            self._keep(kept, results[0])
        self._free(0)
        if kept:
            self.line(f"return {kept};")
        elif results:
            self.assign("return", results[0])

    def _keep(self, name: str, value: Term) -> None:
        self.line(f"{self.space.signature.type_of(RESULT).name} {name};")
        self.assign(f"{name} =", value)

    def _spelled_out(self, rule: Rule) -> Rule:
        loops = tuple(Loop(v, a, self._peaks_as_loops(b)) for v, a, b in rule.domain.loops)
        return Rule(replace(rule.domain, loops=loops), self._peaks_as_loops(rule.value))

    def _peaks_as_loops(self, term: Term) -> Term:
        def change(part: Term) -> Term | None:
            if part.op == "ranked":
                # The sorted elements stand apart from the rank, so that they are sorted only once.
                return apply("nth", Term("ranked", (*part.args[:4], ZERO), part.name), part.args[4])
            if part.op != "peak":
                return None
            loop = Loop("#p", ZERO, self.space.sizes[part.name])
            return loop.reduce("most", load(part.name, var("#p")), const(-1))

        return term.rewrite(change)

    def nest(self, rules: list[Rule], level: int = 0) -> None:
        """Rules that share their loops."""
        loops = rules[0].domain.loops
        if level == 0 and (reduction := _scattered(rules[0])):
            self._scatter(rules[0], reduction)
        elif level < len(loops):
            inner = {loop.variable for loop in loops[level:]}
            self.prepare([loops[level].stop, *(rule.value for rule in rules)], inner)
            with self.loop(loops[level], loops[level].variable in self.style.down):
                self.nest(rules, level + 1)
        else:
            # Read all that a later store needs before an earlier one replaces it.
            for place, rule in enumerate(rules):
                cell = load(rule.domain.output, rule.domain.index)
                later = [part for other in rules[place + 1 :] for part in other.value.parts()]
                if cell in later and cell.name not in self.copies:
                    self._declare(cell, f"old_{cell.name}")
            for rule in rules:
                self.store(rule.domain.output, rule.domain.index, rule.value)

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
                not _loops_in(value.args[0])
                and len(Printer()(value)) + len(target) + 4 * self.depth > LONGEST_LINE
            )
        ):
            if opener != "if" and _loops_in(value.args[0]):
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
        """Run the reductions in `terms`; with `unbound`, only those that need none of its variables."""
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

    def _type(self, term: Term) -> str:
        return self.show.real_type if self.show.is_real(term) else self.whole

    def _declare(self, term: Term, wish: str) -> None:
        name = self.fresh(wish)
        self.line(f"{self._type(term)} {name} = {self.show(term)};")
        self.show.named[term] = name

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
            self._declare(min(repeated, key=lambda part: part.size), "t")

    def _reduce(self, term: Term) -> None:
        start, stop, where, body, initial = term.args
        loop, op, show = Loop(term.name, start, stop), term.op, self.show
        self.prepare([start, stop, initial])
        self.prepare([body], {term.name, RUNNING})
        if op == "ranked":
            self._sort(term)
            return
        name, real = self.fresh(_VARIABLES[op]), show.is_real(term)
        kind = self._type(term)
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
            self.line(f"{self._type(body)} {best} = 0;")
        with self.loop(loop, op == "fold_down"), self._only(where):
            show.names[RUNNING], show.running_is_real = name, real
            if best:
                self.prepare([body])
                turn, sign = show.names[term.name], "<>"[op == "argmax"]
                test = f"{turn} == {show.index(start)} || {show.within(body, 7)} {sign} {best}"
                with self.block(f"if ({test})"):
                    self.line(f"{best} = {show(body)};")
                    self.line(f"{name} = {turn};")
            else:
                self._accumulate(name, op, body)
        show.named[term] = name

    def _sort(self, term: Term) -> None:
        start, stop, _, body, _ = term.args
        name, kind, length = self.fresh("sorted"), self._type(body), tidy(stop - start)
        with_room = self.show.within(apply("max", length, 0), 9)
        self.line(f"{kind} *{name} = malloc({with_room} * sizeof *{name} + 1);")
        with self.loop(Loop(term.name, start, stop)):
            self.line(
                f"{name}[{self.show.index(tidy(var(term.name) - start))}] = {self.show(body)};"
            )
        self.line(f"qsort({name}, {with_room}, sizeof *{name}, {self.helper(kind)});")
        self.show.named[term] = name
        self.allocated.append(name)

    def _free(self, kept: int) -> None:
        while len(self.allocated) > kept:
            self.line(f"free({self.allocated.pop()});")

    def _accumulate(self, place: str, op: str, body: Term) -> None:
        running = var(RUNNING)
        idle = {"sum": ZERO, "product": ONE}.get(op, running)
        if body.op == "select" and idle in body.args[1:]:
            condition, then, otherwise = body.args
            with self._only(condition if otherwise == idle else negation(condition)):
                self._accumulate(place, op, then if otherwise == idle else otherwise)
        elif op in ("least", "most"):
            self.assign(f"{place} =", apply("min" if op == "least" else "max", running, body))
        else:
            self.assign(f"{place} { {'sum': '+=', 'product': '*='}.get(op, '=') }", body)

    @contextmanager
    def _only(self, condition: Term) -> Iterator[None]:
        if condition == ONE:
            yield
            return
        self.prepare([condition])
        with self.block(f"if ({self.show(condition)})"):
            yield

    def _scatter(self, rule: Rule, reduction: Term) -> None:
        """Start each cell, and then let each element update the cell that it names."""
        domain, levels = rule.domain, [reduction]
        while levels[-1].args[2] == ONE:
            levels.append(levels[-1].args[3])
        where, counter = levels[-1].args[2], ""
        kept, where = where.args if where.op == "both" else (ONE, where)
        key, variable = where.args
        (cell,) = variable.free
        key = key if variable.op == "var" else tidy(key - (variable - var(cell)))
        first = reduction.args[4]
        if rule.value != reduction:
            first = next(arg for arg in rule.value.args if arg != reduction)
        if first != load(domain.output, domain.index):
            self.nest([Rule(domain, first)])
        if key.op == "sum":
            counter = self.fresh("count")
            self.line(f"{self.counter} {counter} = 0;")
        with ExitStack() as stack:
            for loop in (*(Loop(level.name, *level.args[:2]) for level in levels), *domain.loops):
                if loop.variable != cell:
                    stack.enter_context(self.loop(loop))
            stack.enter_context(self._only(kept))
            if counter:
                self.show.named[key] = counter
                stack.callback(self.line, f"{counter}++;")
            place = f"{domain.output}[{self.show.index(domain.index.given({cell: key}))}]"
            self.show.names[RUNNING] = place
            self.show.running_is_real = not self.space.signature[domain.output].type.integer
            self._accumulate(place, reduction.op, levels[-1].args[3].given({cell: key}))


def _loops_in(term: Term) -> bool:
    return any(part.op in REDUCTIONS for part in term.parts())


def _scattered(rule: Rule) -> Term | None:
    """The reduction over the elements that name each cell, if the rule is little more than that."""
    value = rule.value
    options = [value] + [
        arg
        for arg in value.args
        if (value.op, arg.op) in (("add", "sum"), ("max", "most"), ("min", "least"))
        and arg.args[4] == IDENTITY[arg.op]
        and sum(map(_loops_in, value.args)) == 1
    ]
    for option in options:
        inner = option
        while inner.op == option.op and inner.op in REDUCTIONS and inner.args[2] == ONE:
            inner = inner.args[3]
        if inner.op == option.op and inner.op in ("sum", "product", "least", "most", "last"):
            return None if _loops_in(inner.args[3]) else option
    return None
