"""LLVM types as values, and where their bytes lie on a 64-bit target."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

from atlaslab.ir.tokens import Tokens


@dataclass(frozen=True, slots=True)
class Type:
    """A type. `kind` is int, float, pointer, array, vector, struct, named, function or other.

    `elements` holds the one element type of an array or vector, the fields of a struct, or the
    result and then the parameters of a function.
    """

    text: str
    kind: str = field(compare=False)
    bits: int = field(default=0, compare=False)
    count: int = field(default=0, compare=False)
    elements: tuple[Type, ...] = field(default=(), compare=False)

    @property
    def is_scalar(self) -> bool:
        return self.kind in ("int", "float", "pointer")

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Type({self.text!r})"


@cache
def integer(bits: int) -> Type:
    return Type(f"i{bits}", "int", bits)


def vector(count: int, element: Type) -> Type:
    return Type(f"<{count} x {element}>", "vector", element.bits * count, count, (element,))


def struct(fields: Iterable[Type], packed: bool = False) -> Type:
    fields = tuple(fields)
    text = "{ " + ", ".join(f.text for f in fields) + " }" if fields else "{}"
    return Type(f"<{text}>" if packed else text, "struct", 0, len(fields), fields)


_FLOAT_BITS = {
    "half": 16, "bfloat": 16, "float": 32, "double": 64,
    "x86_fp80": 80, "fp128": 128, "ppc_fp128": 128,
}  # fmt: skip
_SIMPLE = {
    **{name: Type(name, "float", bits) for name, bits in _FLOAT_BITS.items()},
    **{name: Type(name, "other") for name in ("void", "label", "metadata", "token", "x86_amx")},
    **{f"i{bits}": integer(bits) for bits in (1, 8, 16, 32, 64)},
    "ptr": Type("ptr", "pointer", 64),
    "opaque": Type("opaque", "other"),
}
VOID, POINTER, FLOAT = _SIMPLE["void"], _SIMPLE["ptr"], _SIMPLE["float"]


def starts_type(word: str) -> bool:
    return word in _SIMPLE or word[:1] in ("%", "[", "<", "{") or _is_integer(word)


def _is_integer(word: str) -> bool:
    return word[:1] == "i" and word[1:].isdecimal()


def parse_type(text: str) -> Type:
    """The type that `text` spells, such as `[4 x { i32, ptr }]`."""
    tokens = Tokens(text)
    tokens.accept("type")
    parsed = read_type(tokens)
    if tokens.peek():
        raise tokens.error("the end")
    return parsed


def read_type(tokens: Tokens) -> Type:
    word = tokens.take()
    found = _SIMPLE.get(word) or _read_compound(word, tokens)
    if found is POINTER and tokens.accept("addrspace"):
        space = tokens.peek(1)
        tokens.skip_brackets()
        found = Type(f"ptr addrspace({space})", "pointer", 64)
    return _read_function(found, tokens) if tokens.accept("(") else found


def _read_compound(word: str, tokens: Tokens) -> Type:
    if word[0] == "%":
        return Type(word, "named")
    if _is_integer(word):
        return integer(int(word[1:]))
    if word == "{":
        return struct(_read_list(tokens, "}"))
    if word == "<" and tokens.accept("{"):
        fields = _read_list(tokens, "}")
        tokens.expect(">")
        return struct(fields, packed=True)
    if word not in ("[", "<"):
        tokens.at -= 1
        raise tokens.error("a type")
    scalable = tokens.accept("vscale") and tokens.accept("x")
    count = int(tokens.take())
    tokens.expect("x")
    element = read_type(tokens)
    tokens.expect("]" if word == "[" else ">")
    if scalable:
        return Type(f"<vscale x {count} x {element}>", "vector", 0, count, (element,))
    if word == "<":
        return vector(count, element)
    return Type(f"[{count} x {element}]", "array", 0, count, (element,))


def _read_list(tokens: Tokens, closer: str) -> list[Type]:
    found = []
    while not tokens.accept(closer):
        found.append(Type("...", "other") if tokens.accept("...") else read_type(tokens))
        tokens.accept(",")
    return found


def _read_function(result: Type, tokens: Tokens) -> Type:
    parameters = _read_list(tokens, ")")
    text = f"{result} ({', '.join(p.text for p in parameters)})"
    return Type(text, "function", elements=(result, *parameters))


class Layout:
    """Sizes and offsets under the System V rules that x86-64 and AArch64 share.

    `named` maps each named type of a module to its definition.
    """

    def __init__(self, named: Mapping[str, str] | None = None) -> None:
        self._named = {"%" + name.removeprefix("%"): text for name, text in (named or {}).items()}
        self._resolved: dict[str, Type] = {}
        self._shapes: dict[Type, tuple[int, int, tuple[int, ...]]] = {}

    def resolve(self, type_: Type) -> Type:
        """The definition of a named type; any other type is returned as it is."""
        if type_.kind != "named":
            return type_
        if type_.text not in self._resolved:
            if type_.text not in self._named:
                raise ValueError(f"the module does not define the type {type_}")
            self._resolved[type_.text] = parse_type(self._named[type_.text])
        return self._resolved[type_.text]

    def size(self, type_: Type) -> int:
        """Bytes from one element of an array to the next."""
        return self._shape(type_)[0]

    def store_size(self, type_: Type) -> int:
        """Bytes that a load or a store touches: 3 for i24, whose `size` is 4."""
        return (type_.bits + 7) // 8 if type_.bits else self.size(type_)

    def alignment(self, type_: Type) -> int:
        return self._shape(type_)[1]

    def offsets(self, type_: Type) -> tuple[int, ...]:
        """Where each field of a struct starts."""
        return self._shape(type_)[2]

    def member(self, type_: Type, index: int) -> Type:
        """The type of a struct's field, or of an array's or vector's element."""
        type_ = self.resolve(type_)
        return type_.elements[index if type_.kind == "struct" else 0]

    def scalars(self, type_: Type) -> list[tuple[int, Type]]:
        """The offset and type of each scalar that a value is made of, in order."""
        found, pending = [], [(0, type_)]
        while pending:
            start, whole = pending.pop()
            whole = self.resolve(whole)
            if whole.is_scalar:
                found.append((start, whole))
            elif whole.kind == "struct":
                fields = zip(self.offsets(whole), whole.elements, strict=True)
                pending += reversed([(start + offset, member) for offset, member in fields])
            elif whole.kind in ("array", "vector"):
                member, stride = whole.elements[0], self.size(whole.elements[0])
                pending += [(start + i * stride, member) for i in reversed(range(whole.count))]
        return found

    def _shape(self, type_: Type) -> tuple[int, int, tuple[int, ...]]:
        if type_ not in self._shapes:
            self._shapes[type_] = self._measure(self.resolve(type_))
        return self._shapes[type_]

    def _measure(self, type_: Type) -> tuple[int, int, tuple[int, ...]]:
        if type_.kind == "array":
            size, alignment, _ = self._shape(type_.elements[0])
            return size * type_.count, alignment, ()
        if type_.kind == "struct":
            offsets, end, widest = [], 0, 1
            for member in type_.elements:
                alignment = 1 if type_.text[0] == "<" else self.alignment(member)
                offsets.append(_round_up(end, alignment))
                end, widest = offsets[-1] + self.size(member), max(widest, alignment)
            return _round_up(end, widest), widest, tuple(offsets)
        if not type_.bits:
            raise ValueError(f"the type {type_} has no size")
        stored = self.store_size(type_)
        natural = 1 << (stored - 1).bit_length()
        alignment = natural if type_.kind == "vector" else min(natural, 16)
        return _round_up(stored, alignment), alignment, ()


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
