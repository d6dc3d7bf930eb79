"""The compiler's and the linker's complaints, as one message with a next step."""

import re
from pathlib import Path

from atlaslab.toolchain.names import demangle

MOST_LINES = 40
MOST_SYMBOLS = 8

_COMPILE_HINTS = {
    r"'omp\.h' file not found": "For an OpenMP program, add the flag -fopenmp.",
    r"' file not found": "Add its folder with the flag -IFOLDER, or install its library.",
    r"-Wimplicit-int|-Wimplicit-function-declaration": (
        "Declare it or include its header. For code from before C99, add the flag -std=gnu89."
    ),
    r"\[-W([\w+-]+)\]": "Correct it, or accept it with the flag -Wno-{0}.",
    r"unknown argument": "Take out that flag: the compiler is clang.",
    r"byte order mark detected": "Save the file as UTF-8.",
}


def compile_failure(source: Path, output: str) -> str:
    hints = (
        hint.format(*match.groups())
        for pattern, hint in _COMPILE_HINTS.items()
        if (match := re.search(pattern, output))
    )
    return f"{source.name} does not compile:\n{_excerpt(output)}\n{next(hints, '')}".rstrip()


def link_failure(name: str, output: str) -> str:
    if library := re.search(r"unable to find \w+ system library '([^']+)'", output):
        return (
            f"{name} does not link: there is no library for -l{library[1]}. Install its "
            "development package, or add its folder with the flag -LFOLDER."
        )
    undefined = re.findall(r"undefined (?:\w+ )?symbol: (.+)(?:\n>>> referenced by (.+))?", output)
    if not undefined:
        return f"{name} does not link:\n{_excerpt(output)}"
    lines = [f"  undefined symbol {symbol}{_used_at(place)}" for symbol, place in undefined]
    if len(lines) > MOST_SYMBOLS:
        lines[MOST_SYMBOLS:] = [f"  and {len(lines) - MOST_SYMBOLS} more"]
    hint = "Add the source file that defines it, or its library with a flag such as -lz."
    if undefined[0][0].startswith("omp_"):
        hint = "For an OpenMP program, add the flag -fopenmp."
    return "\n".join([f"{name} does not link:", *lines, hint])


def defined_twice(symbol: str, first: Path, second: Path) -> str:
    return (
        f"{demangle([symbol])[0]} is defined in both {first} and {second}. "
        "Name only the files of one program, or make one definition static."
    )


def _used_at(place: str) -> str:
    line = re.match(r"(.+?:\d+)(?: \(|$)", place)
    return f", used at {line[1]}" if line else ""


def _excerpt(output: str) -> str:
    lines = [line[:400] for line in re.sub(r"(?m)^zig: ", "", output).splitlines()]
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"... and {len(lines) - MOST_LINES} more lines"]
    return "\n".join(lines)
