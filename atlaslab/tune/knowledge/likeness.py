"""When two kernels are the same, and how alike they are otherwise, from their C text."""

import functools
import re
from collections import Counter

from atlaslab.toolchain.cache import digest

LONGEST_GRAM = 4

_SKIPPED = r"/\*.*?\*/|//[^\n]*|^[ \t]*#[ \t]*(?:line\b|\d)[^\n]*"
_WORD = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.?\d(?:[eEpP][-+]|[\w.])*|\w+"""
_TOKEN = re.compile(
    rf"{_SKIPPED}|({_WORD}|\+\+|--|->|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S)", re.S | re.M
)
_CONTROL = frozenset({"for", "while", "do", "if", "else", "switch", "break", "continue", "goto"})
# These are a matter of the writer's habits, and say little of what is computed.
_HABITS = frozenset({*"{}()", "const", "int", "long", "unsigned", "size_t", "float", "double"})


def tokens(source: str) -> list[str]:
    return [token for token in _TOKEN.findall(source) if token]


def kernel_key(source: str) -> str:
    """The same whatever the spacing, the comments and the name of the last function."""
    words = tokens(source)
    name, _ = _last_function(words)
    return digest(*("" if word == name else word for word in words))


def similarity(one: str, other: str) -> float:
    """The weighted Jaccard index of the two bodies' runs of tokens, with names left out."""
    a, b = _shape(one), _shape(other)
    return (a & b).total() / max(1, (a | b).total())


@functools.lru_cache(4096)
def _shape(source: str) -> Counter[tuple[str, ...]]:
    """A counter keeps its place among the counters, so that `a[i][k]` differs from `a[k][i]`."""
    _, body = _last_function(tokens(source))
    counters: dict[str, str] = {}
    for at, word in enumerate(body):
        if word == "for" and "=" in (head := body[at : at + 6]):
            counters.setdefault(head[head.index("=") - 1], f"#{len(counters)}")
    words = [
        counters.get(word) or _kind(word, following)
        for word, following in zip(body, [*body[1:], ""], strict=False)
        if word not in _HABITS
    ]
    return Counter(
        tuple(words[at : at + length])
        for length in range(2, LONGEST_GRAM + 1)
        for at in range(len(words) - length + 1)
    )


def _kind(word: str, following: str) -> str:
    if word in _CONTROL or following == "(":
        return word
    return "value" if word[-1].isalnum() or word[-1] in "_.\"'" else word


def _last_function(words: list[str]) -> tuple[str | None, list[str]]:
    """The name and the body of the last function that is defined."""
    name, called, body, depth = None, None, 0, 0
    for at, word in enumerate(words):
        if not depth and word == "(":
            called = words[at - 1]
        elif not depth and word == "{" and words[at - 1] == ")":
            name, body = called, at
        depth += (word in "({[") - (word in ")}]")
    return name, words[body:]
