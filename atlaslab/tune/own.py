"""The user's own implementations and features, joined to the kernel by their parameters' names."""

from __future__ import annotations

import os
import re
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from atlaslab.errors import AtlasError, CompileError
from atlaslab.nests import Recipe, syntax
from atlaslab.toolchain.texts import read_text
from atlaslab.tune import processor
from atlaslab.tune.tree import ORIGINAL
from atlaslab.tune.variants import Maker, Variant, renamed

if TYPE_CHECKING:
    from atlaslab.outlining import Call, Outline

Named = tuple[str | None, object]

FEATURE_FLAGS = ("-O2",)
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)

_TIMER = """\
#include <time.h>

static inline double atlaslab_seconds(void)
{
#ifdef CLOCK_MONOTONIC
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
#else
    return (double) clock() / CLOCKS_PER_SEC;
#endif
}
"""
# The seconds that a feature takes, called through a pointer so that the compiler cannot skip it.
_COST = """({{
    __typeof__({symbol}) *volatile atlaslab_feature = {symbol};
    double atlaslab_start = atlaslab_seconds(), atlaslab_spent;
    long atlaslab_times = 0;
    do
        for (long atlaslab_more = atlaslab_times + 1; atlaslab_more--; atlaslab_times++)
            atlaslab_feature({arguments});
    while ((atlaslab_spent = atlaslab_seconds() - atlaslab_start) < 1e-3);
    atlaslab_spent / atlaslab_times;
}})"""


@dataclass(frozen=True)
class _Code:
    """C that defines `function`, which `call` calls with the kernel's values."""

    text: str
    function: str
    call: str
    public: tuple[str, ...]


def named(candidates: object) -> list[Named]:
    """Each candidate with the name that the user gave it, if any."""
    if isinstance(candidates, Mapping):
        return [(_checked_name(name, "candidate"), each) for name, each in candidates.items()]
    if isinstance(candidates, str | Recipe | os.PathLike) or not isinstance(candidates, Iterable):
        return [] if candidates is None else [(None, candidates)]
    return [(None, each) for each in candidates]


class Own:
    def __init__(self, maker: Maker, candidates: Sequence[Named], features: object) -> None:
        self._maker, self._outline = maker, maker.outline
        self._codes: list[_Code] = []
        self.variants: list[Variant] = []
        for name, given in candidates:
            variant = self._candidate(given)
            name = name or variant.name or f"recipe_{len(self.variants) + 1}"
            if name in (ORIGINAL, "cuda", *(each.name for each in self.variants)):
                raise AtlasError(f"Two variants are called {name}. Name each in a dictionary.")
            self.variants.append(replace(variant, name=name))
        if not isinstance(features or {}, Mapping):
            raise AtlasError('features must be a dictionary, such as {"nonzeros": "start[rows]"}.')
        # The capture tells calls apart by the features that are expressions.
        self.expressions: dict[str, str] = {}
        self.features = {
            _checked_name(name, "feature"): self._feature(name, _text(given, f"feature {name}"))
            for name, given in dict(features or {}).items()  # type: ignore[call-overload]
        }

    def symbol(self, feature: str) -> str:
        return f"{self._outline.name}_feature_{feature}"

    def evaluate(self, feature: str, call: Call) -> tuple[float, float]:
        """Its value on a call, and the seconds that it takes to compute."""
        symbol, passed, text = (
            self.symbol(feature),
            arguments(self._outline),
            self.features[feature],
        )
        # It may be a timing itself, so the median of three counts.
        asked = dict.fromkeys("abc", f"{symbol}({passed})")
        asked["cost"] = _COST.format(symbol=symbol, arguments=passed)
        try:
            found = self._outline.evaluate(call, asked, _TIMER * (_TIMER not in text) + text)
        except AtlasError as error:
            raise AtlasError(f"The feature {feature} failed. {error}") from None
        # In the dispatcher, a NaN is below no threshold.
        *values, cost = np.nan_to_num(list(found.values()), nan=sys.float_info.max).tolist()
        return sorted(values)[1], cost

    def _candidate(self, given: object) -> Variant:
        if not isinstance(given, Recipe):
            text = _text(given, "candidate")
            if not text.strip():
                raise AtlasError(
                    f"The candidate {str(given)!r} is empty. Write a C function in it."
                )
            given = text if "{" in text else Recipe(text)
        if isinstance(given, Recipe):
            return self._maker.by_hand(given)
        code = self._read(given, "candidate")
        self._codes.append(code)
        entry = f"{self._outline.signature}\n{{\n    {code.call};\n}}\n"
        text = self._file([code], entry, f"{self._outline.name}_own{len(self._codes)}")
        description, level = f"your function {code.function}", processor.level()
        return Variant(
            code.function,
            "own",
            description,
            self._maker.targeted(self._outline.prelude + text),
            level=level,
        )

    def _feature(self, name: str, text: str) -> str:
        """C that defines the feature's symbol, with the candidates that it calls."""
        if any(name == each.name for each in self._outline.parameters):
            raise AtlasError(f"The kernel has a variable {name}. Give the feature another name.")
        codes = [code for code in self._codes if re.search(rf"\b{code.function}\s*\(", text)]
        timer = _TIMER if "atlaslab_seconds" in text else ""
        value = text.strip()
        if "{" in text:
            codes.append(self._read(text, "feature", timer + "".join(c.text for c in codes)))
            value = codes[-1].call
        elif not codes:
            self.expressions[name] = value
        head = feature_signature(self._outline, self.symbol(name))
        made = timer + self._file(
            codes, f"{head}\n{{\n    return {value};\n}}\n", self.symbol(name)
        )
        self._parse(self._outline.prelude + made, f"feature {name}")
        return made

    def _file(self, codes: list[_Code], entry: str, prefix: str) -> str:
        """The user's names get a prefix, since the program and other files may have them too."""
        hidden = [f"#define {name} {prefix}_{name}" for code in codes for name in code.public]
        text = "\n".join(code.text for code in codes)
        pieces = [*hidden, text, entry]
        return "\n".join(piece for piece in pieces if piece)

    def _read(self, text: str, what: str, before: str = "") -> _Code:
        """The last function of `text` is the one meant."""
        outline, text = self._outline, textwrap.dedent(text).strip() + "\n"
        text = renamed(text, outline.name, "own")
        before = f"{outline.prelude}\n{before}\n#line 1\n"
        function = self._parse(before + text, what)
        known = {each.name: each for each in outline.parameters}
        values = []
        for parameter in (node for node in function.children if node.kind == "ParmVarDecl"):
            name = parameter.name if parameter.name in known else f"{parameter.name}_ref"
            if name not in known:
                raise AtlasError(
                    f"The {what} {function.name} takes {parameter.name}, which the kernel does not "
                    f"have. Name its parameters after any of these: {outline.signature}"
                )
            by_value = name != parameter.name and "*" not in parameter.type
            values.append("*" * by_value + name)
        if function.name in known:
            raise AtlasError(f"The kernel has a variable {function.name}. Rename the {what}.")
        assert function.parent
        public = {
            node.name: None
            for node in function.parent.children
            if node.source and node.start >= len(before.encode())
            if (node.body or node.kind == "VarDecl") and not node.get("storageClass")
        }
        return _Code(text, function.name, f"{function.name}({', '.join(values)})", tuple(public))

    def _parse(self, text: str, what: str) -> syntax.Node:
        try:
            return syntax.function(text, flags=self._outline.flags)
        except CompileError as error:
            hint = f"It can use the parameters of: {self._outline.signature}"
            raise CompileError(f"The {what} does not compile. {hint}\n{error}") from None


def arguments(outline: Outline) -> str:
    return ", ".join(each.name for each in outline.parameters)


def feature_signature(outline: Outline, symbol: str) -> str:
    return "double" + renamed(outline.signature, outline.name, symbol).removeprefix("void")


def _checked_name(name: object, what: str) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise AtlasError(f"{name!r} cannot name a {what}. Use a name that is valid in C.")
    return name


def _text(given: object, what: str) -> str:
    if isinstance(given, str) and not re.fullmatch(r"[^\n{(\[]*\.[cC]", given):
        return given
    if not isinstance(given, str | os.PathLike):
        raise AtlasError(f"The {what} is {given!r}. Give C as text, or the path of a C file.")
    try:
        return read_text(Path(given).expanduser())
    except OSError as error:
        raise AtlasError(f"Cannot read the {what} {given}: {error.strerror}.") from None
