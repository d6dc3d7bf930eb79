"""The C that takes a kernel's place: the library's function, or else the original loop."""

from __future__ import annotations

import ctypes
import re
from typing import NamedTuple

from atlaslab.outlining import Outline, Part
from atlaslab.outlining.source import words
from atlaslab.synth.matching.binding import Binding, Callee, Place
from atlaslab.synth.matching.expressions import Expression, product
from atlaslab.synth.matching.guards import guarded_call, passed
from atlaslab.synth.matching.rows import c_type, packing_code

#: The exit status of code that is built without the original, when it would have needed that.
DECLINED = 77


class _Library(NamedTuple):
    function: str
    declaration: str
    link: list[str]
    #: For a model of a Python callable, its own C.
    definitions: list[str]


class _Spelling:
    """A binding in the kernel's names: as exact C, or as a person would write it."""

    def __init__(self, binding: Binding, exact: bool) -> None:
        self._binding, self._exact = binding, exact
        self._arrays = {each.name: each for each in binding.subject.arrays}

    def number(self, expression: Expression, integer: bool = True) -> str:
        read = {n: self.element(Place(n, at)) for n, at in self._binding.elements.items()}
        return self._text(expression.renamed(read), "long" if integer else "double")

    def _text(self, expression: Expression, wide: str) -> str:
        return expression.given(self._binding.subject.constants).text(wide * self._exact)

    def _start(self, array: str, type_: str = "") -> str:
        """A pointer to its first element. Its own type may be a row, or have qualifiers."""
        if not self._exact:
            return array
        spans, type_ = self._binding.subject.spans, type_ or c_type(self._arrays[array].element)
        if array in spans and spans[array].is_table:
            return f"({type_} *)atlaslab_arrays[{list(spans).index(array)}].packed"
        return f"({type_} *){array}"

    def spans(self) -> list[str]:
        """The initialisers that rows.c takes."""
        found = []
        for name, span in self._binding.subject.spans.items():
            first = f"(void *[]){{{self._start(name)} + ({self.number(span.first)})}}"
            element = c_type(self._arrays[name].element)
            size = f"({self.number(span.columns)}) * (long)sizeof({element})"
            fields = [
                f"(void *const *){name}" if span.is_table else first,
                self.number(span.rows),
                size,
            ]
            found.append(f"{{{', '.join(fields)}, {span.is_written:d}, {not span.is_table:d}}},")
        return found

    def element(self, place: Place) -> str:
        if self._arrays[place.array].single:
            return f"(*{place.array})" if self._exact else re.sub("_ref_*$", "", place.array)
        start = f"({self._start(place.array)})" if self._exact else place.array
        return f"{start}[{self._text(place.offset, 'long')}]"

    def arguments(self) -> dict[str, str]:
        binding, model = self._binding, self._binding.callee.model
        found = {name: repr(value) for name, value in model.fixed.items()}
        for name, expression in binding.scalars.items():
            found[name] = self.number(expression, model.signature[name].type.integer)
        for name, (array, offset) in binding.pointers.items():
            start = self._start(array, model.signature[name].type.name)
            shift = self._text(offset, "long")
            found[name] = start if shift == "0" else f"{start} + {shift}".replace("+ -", "- ")
        return found

    def use(self, value: str) -> str:
        returns, result = self._binding.callee.model.signature.returns, self._binding.result
        assert result and returns
        if result.factor != product(1):
            value = f"({self.number(result.factor, returns.integer)}) * {value}"
        return result.use.format(place=self.element(result.place), r=value)


def describe(binding: Binding) -> str:
    model, spelling = binding.callee.model, _Spelling(binding, exact=False)
    arguments = spelling.arguments()
    call = f"{model.symbol}({', '.join(arguments.get(n, n) for n in model.signature.names)})"
    whole = spelling.use(call).removesuffix(";") if binding.result else call
    return whole + " on copies of the rows" * bool(binding.subject.spans)


def parts(binding: Binding, fallback: bool = True) -> tuple[list[Part], list[str]]:
    """The code of the outline's signature, and what to link it with."""
    outline, callee, spelling = binding.subject.outline, binding.callee, _Spelling(binding, True)
    model, returns = callee.model, callee.model.signature.returns
    library, attempt = _library(outline, callee), f"try_{model.symbol}"
    singles = [Place(*each) for each in binding.elements.items()]
    singles += [binding.result.place] if binding.result else []
    singles += [Place(name, product(0)) for name in binding.counters]
    written = [place.array not in binding.elements for place in singles]
    arguments = spelling.arguments()
    listed = [arguments[name] for name in passed(callee)]
    listed += [f"(const char *)&{spelling.element(place)}" for place in singles]
    listed += ["&atlaslab_result"] * bool(returns)
    # A loop that does not run reads no element, and its pointers may be null.
    conditions = [f"{arguments[name]} > 0" for name in callee.extents if binding.elements]
    conditions.append(f"{attempt}({', '.join(listed)})")
    done = [spelling.use("atlaslab_result")] if binding.result else []
    done += [f"*{name} = {spelling.number(end)};" for name, end in binding.counters.items()]
    original = f"{outline.name}_original"
    otherwise = f"{original}({', '.join(each.name for each in outline.parameters)});"
    lines = [f"{returns.name} atlaslab_result;"] if returns else []
    undone = [otherwise if fallback else f"_Exit({DECLINED});"]
    if spans := spelling.spans():
        lines += ["atlaslab_Rows atlaslab_arrays[] = {", *(f"  {each}" for each in spans), "};"]
        conditions.insert(0, f"atlaslab_pack(atlaslab_arrays, {len(spans)})")
        done.append(f"atlaslab_unpack(atlaslab_arrays, {len(spans)}, 1);")
        undone.insert(0, f"atlaslab_unpack(atlaslab_arrays, {len(spans)}, 0);")
    lines += [
        f"if ({' && '.join(conditions)}) {{",
        *(f"  {x}" for x in done),
        "  return;",
        "}",
        *undone,
    ]
    optional = "dlopen" in library.declaration
    pieces = [
        *([packing_code()] if spans else []),
        library.declaration,
        guarded_call(callee, attempt, library.function, written, optional),
        outline.renamed(original, static=True) if fallback else "void _Exit(int);",
        "\n".join([f"{outline.signature} {{", *(f"  {line}" for line in lines), "}\n"]),
    ]
    (own,) = outline.parts(outline.prelude + "\n".join(pieces))
    more = [Part(f"model_{own.name}", text, ["-O2"]) for text in library.definitions]
    return [Part(own.name, own.text, outline.original_flags), *more], library.link


def _library(outline: Outline, callee: Callee) -> _Library:
    """Where the program or another library may have the same name, it is looked up at run time."""
    model, sources = callee.model, outline.project.sources
    symbol = model.symbol
    is_own = symbol in words(outline.c) or any(symbol in each.bodies for each in sources)
    is_taken = is_own or hasattr(ctypes.CDLL("libm.so.6"), symbol) or not callee.alone
    name = f"{outline.name}_{symbol}" if is_taken or not model.library else symbol
    prototype = model.signature.prototype(name)
    headers = "#include <stddef.h>\n#include <stdint.h>\n" if "_t " in prototype else ""
    if model.library is None:
        renamed = re.sub(rf"(?m)^(\w[\w ]* ){symbol}(?=\()", rf"\g<1>{name}", model.c, count=1)
        return _Library(name, f"{headers}{prototype};", [], [renamed])
    if not is_taken:
        return _Library(name, f"{headers}{prototype};", [str(model.library)], [])
    path = re.sub(rb'[^ -~]|["\\?]', lambda c: b"\\%03o" % c[0][0], bytes(model.library)).decode()
    finder = f"""#include <dlfcn.h>
{headers}static {model.signature.prototype(f"(*{name})")};

__attribute__((constructor)) static void find_{symbol}(void) {{
  void *library = dlopen("{path}", RTLD_NOW);
  *(void **)&{name} = library ? dlsym(library, "{symbol}") : 0;
}}
"""
    return _Library(name, finder, [], [])
