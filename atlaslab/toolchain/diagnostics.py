"""The compiler's and the linker's complaints, as one message with a next step."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from atlaslab.toolchain.compiler import SYSTEM_LIBRARY_FOLDERS
from atlaslab.toolchain.names import demangle

MOST_LINES = 40
MOST_SYMBOLS = 8
_LARGE_LIBRARY_BYTES = 8 << 20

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
    # clang may crash after saying this, and what it prints then helps nobody.
    output = re.sub(r"(?s)(byte order mark detected[^\n]*).*", r"\1", output)
    header = re.search(r"'([\w+./-]+)' file not found", output)
    folders = [f for f in Path("/usr/include").glob("*") if header and (f / header[1]).is_file()]
    if len(folders) == 1:
        return f"{source.name} does not compile:\n{_excerpt(output)}\nAdd the flag -I{folders[0]}."
    hints = (
        hint.format(*match.groups())
        for pattern, hint in _COMPILE_HINTS.items()
        if (match := re.search(pattern, output))
    )
    return f"{source.name} does not compile:\n{_excerpt(output)}\n{next(hints, '')}".rstrip()


def link_failure(name: str, output: str, left_out: Sequence[str]) -> str:
    """`left_out` says why files were not built, which may explain an undefined symbol."""
    if library := re.search(r'unable to find \w+ system library "([^"]+)"', output):
        return (
            f"{name} does not link: there is no library for -l{library[1]}. Install its "
            "development package, or add its folder with the flag -LFOLDER."
        )
    if re.search(r"relocation R_\w+ out of range", output):
        return (
            f"{name} does not link: its global and static arrays take more than 2 GB. "
            "Allocate the largest with malloc or new, or make them smaller."
        )
    undefined = re.findall(r"undefined (?:\w+ )?symbol: (.+)(?:\n>>> referenced by (.+))?", output)
    if not undefined:
        return f"{name} does not link:\n{_excerpt(output)}"
    lines = [f"  undefined symbol {symbol}{_used_at(place)}" for symbol, place in undefined]
    if len(lines) > MOST_SYMBOLS:
        lines[MOST_SYMBOLS:] = [f"  and {len(lines) - MOST_SYMBOLS} more"]
    hint = "Add the source file that defines it, or name its library with the flag -lNAME."
    if undefined[0][0].startswith("omp_"):
        hint = "For an OpenMP program, add the flag -fopenmp."
    elif definer := _library_defining(undefined[0][0]):
        hint = f"The library lib{definer} defines {undefined[0][0]}: add the flag -l{definer}."
    elif left_out:
        hint += f"\nThe cause may be that {left_out[0]}"
    return "\n".join([f"{name} does not link:", *lines, hint])


def defined_twice(symbol: str, first: Path, second: Path) -> str:
    return (
        f"{demangle([symbol])[0]} is defined in both {first} and {second}. "
        "Name only the files of one program, or make one definition static."
    )


def _library_defining(symbol: str) -> str | None:
    """The installed development library that exports `symbol`, looking at the small ones only."""
    from elftools.elf.elffile import ELFFile

    for file in sorted(f for folder in SYSTEM_LIBRARY_FOLDERS for f in folder.glob("lib*.so")):
        if not os.access(file, os.R_OK) or file.stat().st_size > _LARGE_LIBRARY_BYTES:
            continue
        data = file.read_bytes()
        if data.startswith(b"\x7fELF") and symbol.encode() + b"\0" in data:
            table: Any = ELFFile(io.BytesIO(data)).get_section_by_name(".dynsym")
            found = (table and table.get_symbol_by_name(symbol)) or ()
            if any(entry["st_shndx"] != "SHN_UNDEF" for entry in found):
                return file.stem.removeprefix("lib")
    return None


def _used_at(place: str) -> str:
    line = re.match(r"(.+?:\d+)(?: \(|$)", place)
    return f", used at {line[1]}" if line else ""


def _excerpt(output: str) -> str:
    lines = [line[:400] for line in re.sub(r"(?m)^zig: ", "", output).splitlines()]
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"... and {len(lines) - MOST_LINES} more lines"]
    return "\n".join(lines)
