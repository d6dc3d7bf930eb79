"""The C that calls a library in a kernel's place, where that is known to be right."""

from __future__ import annotations

import re
from collections.abc import Iterator

from atlaslab.outlining import Part
from atlaslab.outlining.source import words
from atlaslab.synth.matching.binding import Binding, Place
from atlaslab.synth.matching.expressions import Expression, product
from atlaslab.synth.model import Model
from atlaslab.synth.terms import Term

#: The exit status of code that is built without the original, when it would have needed that.
DECLINED = 77
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "quot": "/", "rem": "%", "shl": "<<", "shr": ">>"}
_MACROS = {
    "APART": "(a, m, b, n) \\\n  ((const char *)((a) + (m)) <= (const char *)(b) || "
    "(const char *)((b) + (n)) <= (const char *)(a))",
    "MAX": "(a, b) ((a) > (b) ? (a) : (b))",
    "MIN": "(a, b) ((a) < (b) ? (a) : (b))",
    "ABS": "(a) ((a) < 0 ? -(a) : (a))",
}


def describe(binding: Binding) -> str:
    """The call, as a person would write it."""
    model = binding.callee.model
    arguments = _arguments(binding, casts=False) | {n: n for n in binding.callee.derived}
    call = f"{model.symbol}({', '.join(arguments[name] for name in model.signature.names)})"
    return _use(binding, call, casts=False).removesuffix(";") if binding.result else call


def parts(binding: Binding, fallback: bool = True) -> tuple[list[Part], list[str]]:
    """The code of the outline's signature, and what to link it with."""
    outline, model = binding.subject.outline, binding.callee.model
    arguments = _arguments(binding, casts=True)
    passed = [arguments[name] for name in _passed(binding)]
    returns, attempt = model.signature.returns, f"try_{model.symbol}"
    done = [_use(binding, "atlaslab_result", casts=True)] if binding.result else []
    done += [f"*{name} = {_text(binding, end, 'long')};" for name, end in binding.counters.items()]
    original = f"{outline.name}_original"
    otherwise = f"{original}({', '.join(each.name for each in outline.parameters)});"
    declaration, link, extra = _library(binding)
    lines = [
        *([f"{returns.name} atlaslab_result;"] if returns else []),
        f"if (!{attempt}({', '.join([*passed, *['&atlaslab_result'] * bool(returns)])})) {{",
        f"  {otherwise if fallback else f'_Exit({DECLINED});'}",
        "  return;",
        "}",
        *done,
    ]
    guard = _attempt(binding, attempt)
    macros = [f"#define ATLASLAB_{n}{t}" for n, t in _MACROS.items() if f"ATLASLAB_{n}(" in guard]
    pieces = [
        "\n".join([*macros, declaration, ""]),
        guard,
        outline.renamed(original, static=True) if fallback else "void _Exit(int);",
        "\n".join([f"{outline.signature} {{", *(f"  {line}" for line in lines), "}\n"]),
    ]
    text = outline.prelude + "\n".join(filter(None, pieces))
    stem = re.sub(r"\W", "_", outline.name, flags=re.A)
    flags = outline.original_flags
    return [
        Part(f"{stem}.c", text, flags),
        *(Part(f"{stem}_model.c", c, flags) for c in extra),
    ], link


def _callable(binding: Binding) -> str:
    """The name to call. The program may have a function of its own with the library's."""
    outline, model = binding.subject.outline, binding.callee.model
    is_taken = model.symbol in words(outline.c) or any(
        model.symbol in s.bodies for s in outline.project.sources
    )
    return f"{outline.name}_{model.symbol}" if is_taken or not model.library else model.symbol


def _library(binding: Binding) -> tuple[str, list[str], list[str]]:
    """How the function is declared, the link flags, and any more C that defines it."""
    model, name = binding.callee.model, _callable(binding)
    prototype = model.signature.prototype(name)
    headers = "#include <stddef.h>\n#include <stdint.h>\n" if "_t " in prototype else ""
    if model.library is None:
        return (
            f"{headers}{prototype};",
            [],
            [re.sub(rf"\b{model.symbol}(?=\()", name, model.c, count=1)],
        )
    if name == model.symbol:
        return f"{headers}{prototype};", [str(model.library)], []
    path = "".join(
        chr(c) if chr(c).isascii() and chr(c) not in '"\\?' and c >= 32 else f"\\{c:03o}"
        for c in bytes(model.library)
    )
    finder = f"""#include <dlfcn.h>
{headers}static {model.signature.prototype(f"(*{name})")};

__attribute__((constructor)) static void find_{model.symbol}(void) {{
  void *library = dlopen("{path}", RTLD_NOW);
  *(void **)&{name} = library ? dlsym(library, "{model.symbol}") : 0;
}}"""
    return finder, [], []


def _passed(binding: Binding) -> list[str]:
    callee = binding.callee
    return [
        n
        for n in callee.model.signature.names
        if n not in callee.model.fixed and n not in callee.derived
    ]


def _attempt(binding: Binding, name: str) -> str:
    """A function that makes the call if its arguments are like those that were tested."""
    model, signature, function = (
        binding.callee.model,
        binding.callee.model.signature,
        _callable(binding),
    )
    whole = (*model.extents, *model.strides)
    listed = [f"long {n}" if n in whole else str(signature[n]) for n in _passed(binding)]
    listed += [f"{signature.returns.name} *atlaslab_result"] if signature.returns else []
    lines = [f"const {signature[n].type.name} {n} = {value!r};" for n, value in model.fixed.items()]
    given = [n for n in whole if n not in binding.callee.derived]
    first = [
        f"{n} < 1"
        + f" || {n} != ({signature[n].type.name}){n}" * (signature[n].type.dtype.itemsize < 8)
        for n in given
    ]
    first += [f"!{function}"] * bool(model.library and function != model.symbol)
    lines += [f"if ({condition}) return 0;" for condition in first]
    printer = _Printer(model, lines)
    for derived, term in binding.callee.derived.items():
        lines.append(f"const long {derived} = {printer(term)};")
    for condition in model.requires:
        if not re.fullmatch(rf"(?:{'|'.join(whole)}) >= [01]", condition):
            spelt = re.sub(r"\b(max|min|abs)\(", lambda f: f"ATLASLAB_{f[1].upper()}(", condition)
            lines.append(f"if (!({spelt})) return 0;")
    lines += list(_array_checks(binding, printer))
    call = f"{function}({', '.join(signature.names)});"
    lines += [f"*atlaslab_result = {call}" if signature.returns else call, "return 1;"]
    return "\n".join(
        [f"static int {name}({', '.join(listed)}) {{", *(f"  {x}" for x in lines), "}\n"]
    )


def _array_checks(binding: Binding, printer: _Printer) -> Iterator[str]:
    model = binding.callee.model
    space, arrays = model.space, model.signature.arrays
    for array in (name for name in arrays if name not in space.indices):
        element, (low, high) = f"{array}[atlaslab_at]", space.range(array)
        outside = [f"{element} < {printer(low)}"] if low else []
        outside += [f"{element} > {printer(high)}"] if high else []
        outside += [f"{element} == 0"] * (array in space.nonzero)
        if outside and array in model.inputs:
            yield f"{_over(printer(space.sizes[array]))} if ({' || '.join(outside)}) return 0;"
    for at, a in enumerate(arrays):
        for b in arrays[at + 1 :]:
            if {a, b} & set(model.outputs):
                lengths = printer(space.sizes[a]), printer(space.sizes[b])
                yield f"if (!ATLASLAB_APART({a}, {lengths[0]}, {b}, {lengths[1]})) return 0;"


def _over(length: str) -> str:
    return f"for (long atlaslab_at = 0; atlaslab_at < {length}; atlaslab_at++)"


class _Printer:
    """Formulas as C. The largest element of an array takes a loop, which goes into `lines`."""

    def __init__(self, model: Model, lines: list[str]) -> None:
        self._model, self._lines, self._peaks = model, lines, set[str]()

    def __call__(self, term: Term) -> str:
        arguments = [f"({self(a)})" if a.op in _OPERATORS else self(a) for a in term.args]
        if term.op in _OPERATORS:
            return f" {_OPERATORS[term.op]} ".join(arguments)
        if term.op == "peak":
            name, element = f"atlaslab_{term.name}_peak", f"{term.name}[atlaslab_at]"
            if term.name not in self._peaks:
                self._peaks.add(term.name)
                loop = _over(self(self._model.space.sizes[term.name]))
                self._lines += [
                    f"long {name} = -1;",
                    loop,
                    f"  {name} = ATLASLAB_MAX({name}, {element});",
                ]
            return name
        simple = {
            "const": repr(term.value),
            "var": term.name,
            "neg": f"(-{''.join(arguments)})",
            "load": f"(long){term.name}[{''.join(arguments)}]",
        }
        return simple.get(term.op) or f"ATLASLAB_{term.op.upper()}({', '.join(arguments)})"


def _text(binding: Binding, expression: Expression, wide: str) -> str:
    return expression.given(binding.subject.constants).text(wide)


def _arguments(binding: Binding, casts: bool) -> dict[str, str]:
    signature = binding.callee.model.signature
    found = {name: repr(value) for name, value in binding.callee.model.fixed.items()}
    for name, expression in binding.scalars.items():
        wide = "long" if signature[name].type.integer else "double"
        found[name] = _text(binding, expression, wide * casts)
    for name, place in binding.pointers.items():
        found[name] = _pointer(binding, place, signature[name].type.name, casts)
    return found


def _pointer(binding: Binding, place: Place, type_: str, casts: bool) -> str:
    offset = _text(binding, place.offset, "long" * casts)
    start = f"({type_} *){place.array}" if casts else place.array
    return start if offset == "0" else f"{start} + {offset}".replace("+ -", "- ")


def _use(binding: Binding, value: str, casts: bool) -> str:
    assert binding.result
    (array, offset), use, factor = binding.result
    parameter = next(each for each in binding.subject.arrays if each.name == array)
    if factor != product(1):
        value = f"({_text(binding, factor, 'double' * casts)}) * {value}"
    if parameter.single:
        return use.format(place=f"*{array}" if casts else re.sub("_ref_*$", "", array), r=value)
    flat = (
        f"((__typeof__({'*' * (1 + parameter.type.count('['))}{array}) *){array})"
        if casts and "[" in parameter.type
        else array
    )
    return use.format(place=f"{flat}[{_text(binding, offset, 'long' * casts)}]", r=value)
