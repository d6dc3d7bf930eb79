"""C that calls a library only on arguments like those that its model was tested on."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from atlaslab.synth.matching.binding import Callee
from atlaslab.synth.model import Model
from atlaslab.synth.terms import Term

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "quot": "/", "rem": "%", "shl": "<<", "shr": ">>"}
_MACROS = {
    "APART": "(a, m, b, n) \\\n  ((const char *)((a) + (m)) <= (const char *)(b) || "
    "(const char *)((b) + (n)) <= (const char *)(a))",
    "MAX": "(a, b) ((a) > (b) ? (a) : (b))",
    "MIN": "(a, b) ((a) < (b) ? (a) : (b))",
    "ABS": "(a) ((a) < 0 ? -(a) : (a))",
}


def passed(callee: Callee) -> list[str]:
    """The model's parameters that the guarded call takes."""
    known = {*callee.model.fixed, *callee.derived}
    return [name for name in callee.model.signature.names if name not in known]


def guarded_call(
    callee: Callee, name: str, function: str, others: Sequence[bool], optional: bool
) -> str:
    """A function that returns 0 if it has not made the call.

    After `passed` it takes pointers to the `others`, single elements that the kernel writes (True)
    or reads, and one for the result. An `optional` function may be a null pointer.
    """
    model, signature = callee.model, callee.model.signature
    whole = (*model.extents, *model.strides)
    singles = {f"atlaslab_element_{at}": written for at, written in enumerate(others, 1)}
    listed = [f"long {n}" if n in whole else str(signature[n]) for n in passed(callee)]
    listed += [f"const char *{single}" for single in singles]
    listed += [f"{signature.returns.name} *atlaslab_result"] if signature.returns else []
    lines = [f"const {signature[n].type.name} {n} = {value!r};" for n, value in model.fixed.items()]
    lines += [f"if (!{function}) return 0;"] * optional
    for size in (each for each in whole if each not in callee.derived):
        type_ = signature[size].type
        too_large = f" || {size} != ({type_.name}){size}" * (type_.dtype.itemsize < 8)
        lines.append(f"if ({size} < 1{too_large}) return 0;")
    printer = _Printer(model, lines)
    for derived, term in callee.derived.items():
        value = printer(term)
        lines.append(f"const long {derived} = {value};")
    for condition in model.requires:
        if not re.fullmatch(rf"(?:{'|'.join(whole)}) >= [01]", condition):
            spelt = re.sub(r"\b(max|min|abs)\(", lambda f: f"ATLASLAB_{f[1].upper()}(", condition)
            lines.append(f"if (!({spelt})) return 0;")
    checks = [*_range_checks(model, printer), *_overlap_checks(model, printer, singles)]
    call = f"{function}({', '.join(signature.names)});"
    lines += [*checks, f"*atlaslab_result = {call}" if signature.returns else call, "return 1;"]
    body = "".join(f"  {line}\n" for line in lines)
    macros = [f"#define ATLASLAB_{n}{t}\n" for n, t in _MACROS.items() if f"ATLASLAB_{n}(" in body]
    return f"{''.join(macros)}\nstatic int {name}({', '.join(listed)}) {{\n{body}}}\n"


def _range_checks(model: Model, printer: _Printer) -> Iterator[str]:
    space = model.space
    for array in (name for name in model.inputs if name not in space.indices):
        element, (low, high) = f"{array}[atlaslab_at]", space.range(array)
        outside = [f"{element} < {printer(low)}"] if low else []
        outside += [f"{element} > {printer(high)}"] if high else []
        outside += [f"{element} == 0"] * (array in space.nonzero)
        if outside:
            yield f"{_over(printer(space.sizes[array]))} if ({' || '.join(outside)}) return 0;"


def _overlap_checks(model: Model, printer: _Printer, singles: dict[str, bool]) -> Iterator[str]:
    def span(name: str) -> str:
        return f"{name}, {1 if name in singles else printer(model.space.sizes[name])}"

    arrays = model.signature.arrays
    for at, a in enumerate(arrays):
        for b in (*arrays[at + 1 :], *singles):
            if {a, b} & set(model.outputs) or singles.get(b):
                yield f"if (!ATLASLAB_APART({span(a)}, {span(b)})) return 0;"


def _over(length: str) -> str:
    return f"for (long atlaslab_at = 0; atlaslab_at < {length}; atlaslab_at++)"


class _Printer:
    """Formulas as C. The largest element of an array takes a loop, which goes into `lines`."""

    def __init__(self, model: Model, lines: list[str]) -> None:
        self._model, self._lines, self._peaks = model, lines, set[str]()

    def __call__(self, term: Term) -> str:
        if term.op in _OPERATORS:
            operands = (f"({self(a)})" if a.op in _OPERATORS else self(a) for a in term.args)
            return f" {_OPERATORS[term.op]} ".join(operands)
        if term.op == "peak":
            return self._peak(term.name)
        inner = ", ".join(map(self, term.args))
        plain = {"const": repr(term.value), "var": term.name, "neg": f"(-({inner}))"}
        plain["load"] = f"(long){term.name}[{inner}]"
        return plain.get(term.op) or f"ATLASLAB_{term.op.upper()}({inner})"

    def _peak(self, array: str) -> str:
        name = f"atlaslab_{array}_peak"
        if array not in self._peaks:
            self._peaks.add(array)
            loop = _over(self(self._model.space.sizes[array]))
            larger = f"  {name} = ATLASLAB_MAX({name}, (long){array}[atlaslab_at]);"
            self._lines += [f"long {name} = -1;", loop, larger]
        return name
