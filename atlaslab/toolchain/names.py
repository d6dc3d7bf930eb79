"""C++ symbols as people read them."""

import ctypes
import functools
import re
from collections.abc import Iterable


def demangle(symbols: Iterable[str]) -> list[str]:
    """Each symbol's full C++ name. Any other symbol comes back as it is."""
    return [_demangle(symbol) for symbol in symbols]


@functools.cache
def _runtime() -> ctypes.CDLL:
    library = ctypes.CDLL("libstdc++.so.6")  # Always there, since llvmlite links to it.
    library.__cxa_demangle.restype = ctypes.c_void_p
    return library


def _demangle(symbol: str) -> str:
    if not symbol.startswith("_Z"):
        return symbol
    # LLVM adds ".1" or ".cold" to its copies of a function.
    mangled = symbol.partition(".")[0].encode()
    address = ctypes.c_void_p(_runtime().__cxa_demangle(mangled, None, None, None))
    if not address:
        return symbol
    name = ctypes.string_at(address).decode(errors="replace")
    _runtime().free(address)
    return name


_TOKEN = re.compile(
    r"\(anonymous namespace\)::|\[abi:\w+\]|\bdecltype "
    r"|\boperator(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[-+*/%^&|~!=<>,]=|&&|\|\||\+\+|--"
    r"|[-+*/%^&|~!=<>,]|\"\" ?\w+| new(?:\[\])?| delete(?:\[\])?|(?: [\w:]+)+[*&]*) ?"
    r"|\w+|::|."
)
_INLINE_NAMESPACE = re.compile(r"\b__(?:1|cxx11)::")
_CLOSER = {"<": ">", "(": ")", "{": "}", "[": "]"}


def shorten(demangled: str) -> str:
    """Drop the return type, parameters and template arguments.

    `void ns::Foo<int, 3>::bar(int) const` becomes `ns::Foo<...>::bar`.
    """
    name = ""
    unclosed: list[str] = []
    after_parameters = False
    for token in _TOKEN.findall(_INLINE_NAMESPACE.sub("", demangled)):
        if unclosed:
            if token == unclosed[-1]:
                unclosed.pop()
            # Between parentheses, < may be a comparison.
            elif token in _CLOSER and (token != "<" or unclosed[-1] != ")"):
                unclosed.append(_CLOSER[token])
        elif token in _CLOSER:
            unclosed.append(_CLOSER[token])
            name += {"<": "<...>", "{": "lambda"}.get(token, "")
            after_parameters = token == "(" and bool(name) and not name.endswith("decltype ")
        elif token.startswith(("(anonymous", "[abi:")):
            continue
        elif token == "::":
            name, after_parameters = name + token, False
        elif after_parameters:
            continue  # const, & and the like
        elif token == " ":
            name = ""  # That was the return type.
        else:
            name += token.rstrip() if token.startswith("operator") else token
    return re.sub(r"\$_\d+", "lambda", name) or demangled
