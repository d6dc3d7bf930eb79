"""Which library functions a kernel may call: those whose only effects are on its own memory."""

import re

_MATHEMATICS = re.compile(
    r"(?:__builtin_)?(?:c?(?:a?(?:sin|cos|tan)h?|exp|log|pow|sqrt|abs)|atan2|exp(?:2|10|m1)|cbrt"
    r"|log(?:2|10|1p|b)|ilogb|hypot|erfc?|[lt]gamma|ceil|floor|trunc|l{0,2}(?:round|rint|abs)"
    r"|nearbyint|fmod|remainder|copysign|nan|nextafter|fdim|fm(?:ax|in|a)|fabs|ldexp|scalbl?n"
    r"|c(?:real|imag|arg|proj)|conj|[jy][01n]|l{0,2}div|is(?:nan|inf|finite|normal))[fl]?"
)
_READS = re.compile(
    r"(?:__builtin_)?(?:mem(?:cmp|chr)|str(?:n?len|n?(?:case)?cmp|r?chr|str|c?spn|pbrk))"
    r"|is(?:al(?:num|pha)|x?digit|lower|upper|space|punct|print|graph|cntrl|blank|ascii)"
    r"|to(?:lower|upper)|__ctype_\w+_loc|ato(?:f|i|ll?)|[hn]to[hn][ls]|__bswap_\d+|ffsl{0,2}"
)
_WRITES = re.compile(
    r"(?:__builtin_)?(?:mem(?:cpy|move|set)|strn?(?:cpy|cat)|bzero|(?:frexp|modf|sincos)[fl]?)"
    r"|strto(?:d|f|u?ll?)|_mm\w+|__builtin_\w+"
)
_NEVER = re.compile(r"__builtin_(?:va_\w+|\w*printf|\w*jmp|\w+_address|[mc]alloc|free)")
#: These end the program, so a call that was captured and replayed did not reach them.
FAILURES = frozenset({"abort", "exit", "_exit", "__assert_fail", "perror"})
ALLOCATORS = frozenset({"malloc", "calloc", "aligned_alloc"})


def is_mathematics(function: str) -> bool:
    return bool(_MATHEMATICS.fullmatch(function))


def writes_memory(function: str) -> bool:
    if is_mathematics(function) or _READS.fullmatch(function):
        return False
    harmless = re.match(
        r"__builtin_(?:expect|is|clz|ctz|popcount|bswap|inf|huge|prefetch)", function
    )
    return bool(_WRITES.fullmatch(function)) and not harmless


def is_replayable(function: str) -> bool:
    known = is_mathematics(function) or _READS.fullmatch(function) or _WRITES.fullmatch(function)
    return function in FAILURES or bool(known and not _NEVER.fullmatch(function))
