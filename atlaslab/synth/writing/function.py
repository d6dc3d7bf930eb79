"""Rules as a C function."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby

from atlaslab.synth.expressions.vocabulary import IDENTITY
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.polynomials import tidy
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
    all_of,
    apply,
    const,
    load,
    var,
)
from atlaslab.synth.writing.code import Style
from atlaslab.synth.writing.statements import Statements, loops_in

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
    "math.h": r"\b(INFINITY|NAN|(fabs|fmin|fmax|sqrt|exp|log|pow|sin|cos|tanh|atan2)f?(?=\())"
    r"|\b(floor|ceil|round)f?\(",
    "stddef.h": r"\b(size|ptrdiff)_t\b",
    "stdint.h": r"\bu?int\d+_t\b",
    "stdlib.h": r"\bmalloc\(",
    "string.h": r"\bmemcpy\(",
}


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


class _Writer(Statements):
    def function(self, rules: Sequence[Rule]) -> None:
        rules = [self._spelled_out(rule) for rule in rules]
        for name, copy in self.copies.items():
            size = self._in_loops(self.space.sizes[name])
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
        self.free(0)
        if kept:
            self.line(f"return {kept};")
        elif results:
            self.assign("return", results[0])

    def _keep(self, name: str, value: Term) -> None:
        declared = f"{self.space.signature.type_of(RESULT).name} {name}"
        if value.op == "select":
            self.line(f"{declared};")
        self.assign(f"{name if value.op == 'select' else declared} =", value)

    def _spelled_out(self, rule: Rule) -> Rule:
        loops = tuple(Loop(v, a, self._in_loops(b)) for v, a, b in rule.domain.loops)
        return Rule(replace(rule.domain, loops=loops), self._in_loops(rule.value))

    def _in_loops(self, term: Term) -> Term:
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
                    self.declare(cell, f"old_{cell.name}")
            for rule in rules:
                self.store(rule.domain.output, rule.domain.index, rule.value)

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
            inside = [] if counter else _inside(self.space, domain.output, key)
            stack.enter_context(self.only(all_of([kept, *inside])))
            if counter:
                self.show.named[key] = counter
                stack.callback(self.line, f"{counter}++;")
            place = f"{domain.output}[{self.show.index(domain.index.given({cell: key}))}]"
            self.show.names[RUNNING] = place
            self.show.running_is_real = not self.space.signature[domain.output].type.integer
            self.accumulate(place, reduction.op, levels[-1].args[3].given({cell: key}))


def _inside(space: Space, output: str, key: Term) -> list[Term]:
    """What keeps a key in its array. An index array's are taken to be, and a small mask's are."""
    size = space.sizes[output]
    masks = [arg.value for arg in key.args if key.op == "and" and arg.op == "const"]
    is_masked = size.op == "const" and any(0 <= mask < size.value for mask in masks)
    if is_masked or key.free.isdisjoint(space.data):
        return []
    divides = any(part.op in ("quot", "rem") and part.args[1] == size for part in key.parts())
    filled = [apply("lt", 0, size)] if divides and size.op != "const" else []
    return [*filled, apply("le", 0, key), apply("lt", key, size)]


def _scattered(rule: Rule) -> Term | None:
    """The reduction over the elements that name each cell, if the rule is little more than that."""
    value = rule.value
    options = [value] + [
        arg
        for arg in value.args
        if (value.op, arg.op) in (("add", "sum"), ("max", "most"), ("min", "least"))
        and arg.args[4] == IDENTITY[arg.op]
        and sum(map(loops_in, value.args)) == 1
    ]
    for option in options:
        inner = option
        while inner.op == option.op and inner.op in REDUCTIONS and inner.args[2] == ONE:
            inner = inner.args[3]
        if inner.op == option.op and inner.op in ("sum", "product", "least", "most", "last"):
            where = inner.args[2].args[1] if inner.args[2].op == "both" else inner.args[2]
            names_cell = where.op == "eq" and where.args[1].free & {*rule.domain.variables}
            return option if names_cell and not loops_in(inner.args[3]) else None
    return None
