"""What a function uses from the rest of its file: named constants and helper functions."""

import re
from collections.abc import Sequence
from contextlib import suppress

from atlaslab.errors import AtlasError
from atlaslab.nests import syntax
from atlaslab.nests.syntax import Node

_MATHEMATICS = re.compile(
    r"(__builtin_)?(l{0,2}abs|isnan|isinf(_sign)?|isfinite|signbit|popcount|nan|inf|huge_val"
    r"|c?(a?(sin|cos|tan)h?|exp|log|pow|sqrt)|c(abs|arg|real|imag|onj)|atan2|cbrt|ceil|copysign"
    r"|erfc?|exp2|expm1|fabs|fdim|floor|fma|fmax|fmin|fmod|hypot|ldexp|log(10|1p|2)|nearbyint"
    r"|remainder|l{0,2}(rint|round)|tgamma|trunc)[fl]?"
)
_PROBE = "atlaslab_value"


class Surroundings:
    def __init__(self, text: str, flags: Sequence[str]) -> None:
        self._text, self._flags = text, flags
        self._constants: dict[str, int | None] = {}
        self._helpers: dict[str, Node | None] = {}

    def constant(self, name: str) -> int | None:
        """The value of an enumerator or a constant, as the compiler works it out."""
        if name not in self._constants:
            self._constants[name] = None
            with suppress(AtlasError):
                probe = f"{self._text}\nenum {{ {_PROBE} = {name} }};"
                nodes = syntax.parse(probe, self._flags, _PROBE).walk()
                values = (int(node.value) for node in nodes if node.kind == "ConstantExpr")
                self._constants[name] = next(values, None)
        return self._constants[name]

    def helper(self, name: str) -> Node | None:
        """A function's definition, if the file has it."""
        if name not in self._helpers:
            self._helpers[name] = None
            if re.search(rf"\b{name}\s*\([^;{{]*\)\s*{{", self._text):
                with suppress(AtlasError):
                    self._helpers[name] = syntax.function(self._text, name, self._flags)
        return self._helpers[name]

    def is_pure(self, name: str) -> bool:
        """Whether a call changes nothing, and depends on nothing but the numbers it is given."""
        waiting, seen = [name], {name}
        while waiting:
            helper = self.helper(name := waiting.pop())
            if helper is None:
                if not _MATHEMATICS.fullmatch(name):
                    return False
                continue
            own = {
                n.id
                for n in helper.walk()
                if n.kind.endswith("VarDecl") and not n.get("storageClass")
            }
            for node in helper.walk():
                kind = node.get("referencedDecl", {}).get("kind")
                if kind == "FunctionDecl" and node.name not in seen:
                    seen.add(node.name)
                    waiting.append(node.name)
                outside = kind == "VarDecl" and node.target not in own
                pointer = node.kind.endswith("VarDecl") or outside or node.kind == "CStyleCastExpr"
                if (
                    (outside and "const" not in node.type)
                    or (pointer and "*" in node.type)
                    or "Asm" in node.kind
                ):
                    return False
        return True
