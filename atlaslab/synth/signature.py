"""A C function's signature."""

import re
from dataclasses import dataclass

import numpy as np
from pycparser import c_ast, c_generator, c_parser

from atlaslab.errors import AtlasError

MOST_PARAMETERS = 24
LONGEST_TEXT = 4000
EXAMPLE = '"double dot(int n, double *x, double *y)"'

_NAMED = {f"{u}int{bits}_t": f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}
_NAMED |= {"size_t": "uint64", "ptrdiff_t": "int64"}
_BUILT_IN = {"char": "int8", "short": "int16", "int": "int32", "long": "int64"}


@dataclass(frozen=True)
class CType:
    name: str
    dtype: np.dtype

    @property
    def integer(self) -> bool:
        return self.dtype.kind != "f"

    @property
    def limits(self) -> tuple[float, float]:
        info = np.iinfo(self.dtype) if self.integer else np.finfo(self.dtype)
        return float(info.min), float(info.max)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: CType
    pointer: bool
    const: bool
    size: str | None = None  # as in `double x[n]`

    def __str__(self) -> str:
        return f"{'const ' * self.const}{self.type.name} {'*' * self.pointer}{self.name}"


@dataclass(frozen=True)
class Signature:
    name: str
    returns: CType | None
    parameters: tuple[Parameter, ...]

    def __getitem__(self, name: str) -> Parameter:
        return {each.name: each for each in self.parameters}[name]

    def __str__(self) -> str:
        return self.prototype()

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.parameters]

    @property
    def arrays(self) -> list[str]:
        return [each.name for each in self.parameters if each.pointer]

    def type_of(self, name: str) -> CType:
        """The type of a parameter's values, or of "return"."""
        return self.returns if name == "return" and self.returns else self[name].type

    def prototype(self, name: str | None = None) -> str:
        listed = ", ".join(map(str, self.parameters)) or "void"
        return f"{self.returns.name if self.returns else 'void'} {name or self.name}({listed})"


def parse_signature(text: str) -> Signature:
    if not isinstance(text, str) or len(text) > LONGEST_TEXT:
        raise AtlasError(f"The signature must be one short C declaration, such as {EXAMPLE}.")
    bare = re.sub(r"/\*.*?\*/|//[^\n]*|\b__restrict(__)?\b|\ufeff|\r", " ", text, flags=re.S)
    known = "".join(f"typedef int {name};" for name in _NAMED)
    try:
        found = c_parser.CParser().parse(f"{known}{bare.strip().rstrip(';')};").ext[len(_NAMED) :]
    except (c_parser.ParseError, AssertionError, AttributeError, RecursionError):
        found = []
    function = getattr(found[0], "type", None) if len(found) == 1 else None
    if not isinstance(function, c_ast.FuncDecl) or not isinstance(found[0], c_ast.Decl):
        raise AtlasError(
            f"Cannot read the signature {text!r}. Write it as in {EXAMPLE}, with C's own types "
            "in place of a library's typedefs."
        )
    listed = function.args.params if function.args else []
    if len(listed) == 1 and _words(getattr(listed[0], "type", None)) == ["void"]:
        listed = []
    parameters = tuple(_parameter(node, place) for place, node in enumerate(listed, 1))
    if len(parameters) > MOST_PARAMETERS:
        raise AtlasError(f"The signature has over {MOST_PARAMETERS} parameters. Wrap the function.")
    if len({each.name for each in parameters}) < len(parameters):
        raise AtlasError(f"Two parameters of {found[0].name} have the same name. Rename one.")
    returns = None if _words(function.type) == ["void"] else _type(function.type, "The result")
    return Signature(found[0].name, returns, parameters)


def _parameter(node: c_ast.Node, place: int) -> Parameter:
    if not isinstance(node, c_ast.Decl):
        raise AtlasError(f"Parameter {place} needs a type and a name, as in {EXAMPLE}.")
    pointer = isinstance(node.type, c_ast.PtrDecl | c_ast.ArrayDecl)
    element = node.type.type if pointer else node.type
    length = getattr(node.type, "dim", None)
    size = c_generator.CGenerator().visit(length) if length else None
    kind = _type(element, f"The parameter {node.name}")
    return Parameter(node.name, kind, pointer, "const" in element.quals, size)


def _words(node: c_ast.Node) -> list[str]:
    if not isinstance(node, c_ast.TypeDecl):
        return []
    return ["int"] if isinstance(node.type, c_ast.Enum) else getattr(node.type, "names", [])


def _type(node: c_ast.Node, what: str) -> CType:
    words = _words(node)
    name = " ".join(words)
    if name in ("float", "double"):
        return CType(name, np.dtype(np.float32 if name == "float" else np.float64))
    if name in _NAMED:
        return CType(name, np.dtype(_NAMED[name]))
    if words and set(words) <= {*_BUILT_IN, "signed", "unsigned"}:
        width = next((word for word in words if word in ("char", "short", "long")), "int")
        return CType(name, np.dtype("u" * ("unsigned" in words) + _BUILT_IN[width]))
    raise AtlasError(
        f"{what} has a type that synthesis cannot use. It takes integers, float and double, and "
        "flat arrays of them as parameters. Wrap the function in one that has only those."
    )
