"""The C functions around transformed loops: the checks, the buffers and the fallback."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from atlaslab.nests import checks, index
from atlaslab.nests.codegen import Generator
from atlaslab.nests.index import apply
from atlaslab.nests.model import Parameter, identifiers, unique
from atlaslab.nests.scanning import braced, indented

if TYPE_CHECKING:
    from atlaslab.nests.nest import Nest

WIDTH = 100
THREADS = """\
#ifndef AL_THREAD
#ifdef _OPENMP
int omp_get_thread_num(void), omp_get_max_threads(void);
#define AL_THREAD omp_get_thread_num()
#define AL_THREADS omp_get_max_threads()
#else
#define AL_THREAD 0
#define AL_THREADS 1
#endif
#endif
"""
MACROS = {
    **index.MACROS,
    **checks.MACROS,
    "AL_ALIGNED": "(p) (void *)((p) + (-(__UINTPTR_TYPE__)(p) & 63))",
}


def definitions(
    nest: "Nest",
    generator: Generator,
    loops: Sequence[str],
    fixed: Mapping[str, int],
    name: str,
    fallback: str | None,
) -> str:
    parameters, storage = nest.model.parameters, generator.storage
    heap = [buffer for buffer in storage.buffers if buffer.on_heap]
    arguments = ", ".join(each.name for each in parameters)
    plain, restricted = ([_declaration(nest, p, how) for p in parameters] for how in (False, True))
    restricted += [f"{each.element} *__restrict {generator.heap_name(each)}" for each in heap]
    sizes = {**nest.model.derived, **storage.lengths}
    attempt = _attempt(nest, generator, fixed, f"{name}_loops", arguments)
    otherwise = [f"{fallback}({arguments});"] if fallback else [nest.body.strip()]
    declared = [each.declaration for each in parameters]
    functions = [
        _function(f"static void {name}_loops", restricted, _with_sizes(loops, sizes)),
        "/* Runs the loops above if they compute what the original does on these arguments. */\n"
        + _function(f"static int {name}_try", plain, _with_sizes(attempt, sizes)),
        _function(f"void {name}", declared, [f"if ({name}_try({arguments})) return;", *otherwise]),
    ]
    text = "\n".join(functions)
    used = identifiers(text)
    support = [f"#ifndef {m}\n#define {m}{MACROS[m]}\n#endif\n" for m in MACROS if m in used]
    support += [THREADS] * ("AL_THREADS" in used) + [checks.SPANS] * ("al_span" in used)
    return "".join(support) + "\n" * bool(support) + text


def _attempt(
    nest: "Nest", generator: Generator, fixed: Mapping[str, int], loops: str, arguments: str
) -> list[str]:
    names = generator.storage.names
    tests = [*(f"{size} == {value}" for size, value in fixed.items()), *checks.conditions(nest)]
    lines = [
        f"if (!{test if test.startswith('AL_A') else f'({test})'}) return 0;" for test in tests
    ]
    spans, count, ready = (unique(each, names) for each in ("spans", "count", "ready"))
    counting, listing = checks.rows_apart(nest, spans, count)
    if counting:
        lines += [f"long {count} = 0;", *counting]
        lines += [f"struct al_span *{spans} = __builtin_malloc(({count} + 1) * sizeof *{spans});"]
        lines += [f"if (!{spans}) return 0;", f"{count} = 0;", *listing]
        lines += [f"{count} = al_spans_apart({spans}, {count});", f"__builtin_free({spans});"]
        lines += [f"if (!{count}) return 0;"]
    blocks = []
    for buffer in generator.storage.buffers:
        if buffer.on_heap:
            blocks.append(unique(f"{buffer.name}_block", names))
            length = apply("max", buffer.length or 1, 1) * (
                "AL_THREADS" if buffer.private_to else 1
            )
            size = f"sizeof({buffer.element}) * {length} + 64"
            lines.append(f"char *{blocks[-1]} = __builtin_malloc({size});")
    call = f"{loops}({', '.join([arguments, *(f'AL_ALIGNED({block})' for block in blocks)])});"
    if not blocks:
        return [*lines, call, "return 1;"]
    lines += [f"const int {ready} = {' && '.join(blocks)} != 0;", *braced(f"if ({ready})", [call])]
    return [*lines, *(f"__builtin_free({block});" for block in blocks), f"return {ready};"]


def _declaration(nest: "Nest", parameter: Parameter, restrict: bool) -> str:
    if parameter.name in nest.sizes:
        return f"long {parameter.name}"
    # A declarator goes after the last star, or inside the brackets of `double (*)[n]`.
    kind = re.sub(r"\b(__)?restrict\b ?", "", parameter.type)
    head, tail = re.match(r"(.*?\(\*[^)]*)(\).*)|(.*)", kind).group(1, 2)  # type: ignore[union-attr]
    head, tail = (head or kind).rstrip(), tail or ""
    words = ["__restrict"] * (restrict and parameter.name in nest.arrays) + [parameter.name]
    return f"{head}{' ' * (not head.endswith('*'))}{' '.join(words)}{tail}"


def _with_sizes(lines: Sequence[str], sizes: Mapping[str, object]) -> list[str]:
    """The lines, after the definitions of the derived sizes that they use."""
    found = list(lines)
    for name, value in reversed([*sizes.items()]):
        if name in identifiers("\n".join(found)):
            found.insert(0, f"const long {name} = {value};")
    return found


def _function(head: str, parameters: Sequence[str], lines: Sequence[str]) -> str:
    rows = [f"{head}("]
    for place, parameter in enumerate(parameters or ["void"]):
        if place and len(rows[-1]) + len(parameter) + 4 > WIDTH:
            rows[-1:] = [rows[-1] + ",", "    "]
        elif place:
            rows[-1] += ", "
        rows[-1] += parameter
    return "\n".join([*rows[:-1], rows[-1] + ") {", *indented(lines), "}\n"])
