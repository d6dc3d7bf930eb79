"""The instructions that a variant may use, and the C that asks a processor whether it has them.

A variant's file turns its own instructions on. So an export needs no flags to be correct, and the
rest of the program still runs on a processor without them.
"""

import functools
import re

from atlaslab.nests.processor import features

BASELINE, AVX2, AVX512 = 0, 1, 2
NAMES = {BASELINE: "baseline", AVX2: "AVX2", AVX512: "AVX-512"}

_AVX2 = ("avx2", "bmi", "bmi2", "popcnt")
_FEATURES = {AVX2: _AVX2, AVX512: (*_AVX2, "avx512f", "avx512dq", "avx512bw", "avx512vl")}
_FMA_CALL = re.compile(r"\b(?:__builtin_)?fmaf?\(|_fn?m(?:add|sub)")
_INCLUDE = re.compile(r"^#include <\w*intrin\.h>\n", re.MULTILINE)

# Not __builtin_cpu_supports, which answers no to everything when zig has linked the program.
_CHECK = """\
#ifdef __x86_64__
#include <cpuid.h>

/* 1 if this processor and the system have AVX2, BMI and FMA; 2 with AVX-512 too; else 0. */
static int NAME_ask_processor(void)
{
    unsigned a, b, c, d, saved;
    const unsigned basic = bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT;
    const unsigned avx2 = bit_AVX2 | bit_BMI | bit_BMI2;
    const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & basic) != basic)
        return 0;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if ((saved & 0x06) != 0x06 || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & avx2) != avx2)
        return 0;
    return (saved & 0xe0) == 0xe0 && (b & avx512) == avx512 ? 2 : 1;
}

static int NAME_processor;

__attribute__((constructor)) static void NAME_start(void)
{
    NAME_processor = NAME_ask_processor();
}
#else
static const int NAME_processor = 2; /* Elsewhere the variants are built as plain C. */
#endif
"""


@functools.cache
def level() -> int:
    """The widest instructions that this machine has."""
    usable = (each for each, needed in _FEATURES.items() if features() >= {*needed, "fma"})
    return max(usable, default=BASELINE)


def check(prefix: str) -> str:
    """C that sets the variable `prefix_processor` to the running machine's level."""
    return _CHECK.replace("NAME", prefix)


def targeted(text: str, wanted: int, fused: bool) -> str:
    """`text`, with its functions compiled for a level's instructions by gcc and by clang.

    Unless `fused`, a product is rounded before it is added, as in a build for the baseline.
    """
    if wanted == BASELINE:
        return text
    has_fma = fused or wanted == AVX512 or bool(_FMA_CALL.search(text))
    named = ",".join([*_FEATURES[wanted], *["fma"] * has_fma])
    # A build that has FMA throughout fuses in the original too, so the variant must do likewise.
    unfused = [
        "#if defined(__clang__) && !defined(__FMA__)",
        "#pragma STDC FP_CONTRACT OFF",
        "#elif !defined(__FMA__)",
        '#pragma GCC optimize("fp-contract=off")',
        "#endif",
    ]
    lines = [
        # These headers give each of their functions a target of its own.
        *(line.strip() for line in _INCLUDE.findall(text)),
        "#ifdef __x86_64__",
        *(unfused if has_fma and not fused else ()),
        "#ifdef __clang__",
        f'#pragma clang attribute push(__attribute__((target("{named}"))), apply_to = function)',
        "#else",
        f'#pragma GCC target("{named}")',
        "#endif",
        "#endif",
        "",
        text.strip(),
        "",
        "#if defined(__x86_64__) && defined(__clang__)",
        "#pragma clang attribute pop",
        "#endif",
    ]
    return "\n".join(lines) + "\n"
