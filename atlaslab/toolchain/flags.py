"""Sorting a compiler's command line into what we compile with, link with, and set ourselves."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from atlaslab.errors import AtlasError

_TAKES_A_VALUE = re.compile(
    r"-(?:[DUILlxoBzu]|M[FTQJ]|i(?:nclude|nclude-pch|macros|system|quote|dirafter|sysroot)"
    r"|X(?:clang|linker|preprocessor|assembler)|mllvm|target|-param|-sysroot)"
)
# Outputs, debug info, code placement, warnings and instrumentation are ours to decide.
_IGNORED = re.compile(
    r"-(?:[cSEvws]|o.*|M.*|g(?!cc).*|W(?![lp],|no-).*|Wp,-M.*|pedantic.*|pipe|pg|emit-llvm|-param.*"
    r"|-coverage|save-temps.*|shared|static.*|(?:no-)?pie|pthread"
    r"|f(?:no-)?(?:pic|PIC|pie|PIE|lto.*|fat-lto-objects|profile-.*|test-coverage|coverage-.*"
    r"|sanitize.*|diagnostics-.*|color-diagnostics|(?:debug|file)-prefix-map.*|use-ld.*"
    r"|syntax-only|plugin.*|dump-.*|deps-.*|modules-ts|module-mapper.*))"
)
_LINKS = re.compile(r"-[lL].*|-Wl,.*|-Xlinker|-rdynamic|-[zu]")
_LIBRARY = re.compile(r"[^-].*\.(?:a|o|so(?:\.\d+)*)")
_LEVELS = {"": 1, "0": 0, "1": 1, "g": 1, "2": 2, "s": 2, "z": 2}


@dataclass(frozen=True)
class Flags:
    """A command line by purpose. Paths in `link` are absolute."""

    compile: tuple[str, ...] = ()
    link: tuple[str, ...] = ()
    opt: int | None = None
    language: str | None = None
    # Words that are neither a flag, a flag's value nor a library.
    others: tuple[str, ...] = ()


def split_words(text: str) -> list[str]:
    """A command line's words, as a shell would find them."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise AtlasError(f"Cannot read {text!r}: {error}. Check its quotes.") from None


def sort_flags(words: Iterable[str], directory: Path) -> Flags:
    """Sort `words`, whose relative paths start from `directory`."""
    compiling: list[str] = []
    linking: list[str] = []
    others: list[str] = []
    opt: int | None = None
    language: str | None = None
    for flag, *value in _grouped(words):
        joined = flag + "".join(value)
        if flag.startswith("-O"):
            opt = _LEVELS.get(flag[2:], 3)
            compiling += ["-ffast-math"] * (flag == "-Ofast")
        elif flag.startswith("-x"):
            language = joined[2:] if joined[2:] in ("c", "c++") else language
        elif _IGNORED.fullmatch(flag):
            continue
        elif flag.startswith("-fopenmp") and flag != "-fopenmp-simd":
            compiling.append("-fopenmp")
        elif flag.startswith("-L"):
            linking.append(f"-L{directory / joined[2:]}")
        elif _LINKS.fullmatch(flag):
            linking += [joined] if flag == "-l" else [flag, *value]
        elif _LIBRARY.fullmatch(flag):
            linking.append(os.path.normpath(directory / flag))
        elif flag.startswith(("-", "@")):
            compiling += [flag, *value]
        else:
            others.append(flag)
    return Flags(tuple(compiling), tuple(linking), opt, language, tuple(others))


def _grouped(words: Iterable[str]) -> Iterator[tuple[str, ...]]:
    rest = iter(words)
    for word in rest:
        if not _TAKES_A_VALUE.fullmatch(word):
            yield (word,)
        elif (value := next(rest, None)) is not None:
            yield (word, value)
        else:
            raise AtlasError(f"The flag {word} needs a value after it.")
