"""Generated C programs that end, and have no undefined behaviour."""

from hypothesis import strategies as st

FUNCTIONS = 3
PRELUDE = """#include <stdio.h>
#include <stdlib.h>
static unsigned state = 1, sum, table[64];
static int fuel = 4000;
static unsigned next(void) {
  state = state * 1664525u + 1013904223u;
  return state >> 16;
}
"""
LINKAGES = ["", "static ", "__attribute__((noinline)) ", "static __attribute__((noinline)) "]
# Calls that a probe can get wrong: with results, twice recursive, in tail position, variadic,
# and back from a library.
HELPERS = {
    "unsigned forks(unsigned n)": [
        "if (n < 2)",
        "return n;",
        "return forks(n - 1) + forks(n / 2);",
    ],
    "unsigned tail(unsigned n, unsigned x)": ["if (!n)", "return x;", "return tail(n - 1, x * 3);"],
    "unsigned total(int n, ...)": [
        *("unsigned x = 0;", "__builtin_va_list rest;", "__builtin_va_start(rest, n);"),
        *("while (n--)", "x += __builtin_va_arg(rest, unsigned);", "return x;"),
    ],
    "int order(const void *a, const void *b)": [
        *("unsigned x = *(const unsigned *)a, y = *(const unsigned *)b;", "if (x < y)"),
        *("return -1;", "return x > y;"),
    ],
}


@st.composite
def statements(draw, depth, looping):
    lines = []
    for _ in range(draw(st.integers(1, 3))):
        kinds = ["work", "call", "return", "goto", "helper", "pointer", "array"]
        kinds += ["break", "continue"] * looping
        kinds += ["for", "for", "tight", "fixed", "while", "do", "if", "else", "switch"] * (
            depth > 0
        )
        kind, n = draw(st.sampled_from(kinds)), draw(st.integers(2, 7))
        rarely = f"if (fuel-- > 0 && next() % {n} == 0)"

        def body(in_loop=looping):
            return draw(statements(depth - 1, in_loop))

        if kind == "work":
            lines += [f"sum = sum * {n} + next();"]
        elif kind == "call":
            lines += ["if (fuel-- > 0)", f"f{n % FUNCTIONS}();"]
        elif kind == "pointer":
            lines += ["if (fuel-- > 0) {", f"void (*volatile to)(void) = f{n % FUNCTIONS};"]
            lines += ["to();", "}"]
        elif kind == "helper":
            calls = [f"sum += forks(next() % {n});", f"sum = tail(next() % {n}, sum);"]
            calls += [f"sum += total({n % 3}, sum, state);", f"qsort(table, {n}, 4, order);"]
            lines += [draw(st.sampled_from(calls))]
        elif kind == "array":
            lines += [f"for (unsigned i = next() % {n}; i < {n * 9}; i++)", "table[i] += sum ^ i;"]
            lines += [f"sum += table[{n}];"]
        elif kind == "goto":
            lines += [rarely, f"goto {'top' if n % 2 else 'middle'};"]
        elif kind in ("return", "break", "continue"):
            lines += [rarely, f"{kind};"]
        elif kind == "for":
            lines += [f"for (int i = 0; i < {n}; i++) {{", *body(True), "}"]
        elif kind == "tight":
            lines += [f"for (unsigned i = next() % {n * 3}; i > 0; i--)", "sum = sum * 3 + i;"]
        elif kind == "fixed":
            for _ in range(draw(st.integers(1, 3))):
                start, stride = draw(st.integers(-3, 3)), draw(st.sampled_from([1, 2, -1]))
                test = draw(st.sampled_from(["!=", *(["<", "<="] if stride > 0 else [">", ">="])]))
                lines += [f"for (int i = {start}; i {test} {start + n * stride}; i += {stride})"]
            lines += ["sum = sum * 5 + i;"]
        elif kind == "while":
            lines += [f"while (fuel-- > 0 && next() % {n}) {{", *body(True), "}"]
        elif kind == "do":
            lines += ["do {", "sum++;", *body(True), f"}} while (fuel-- > 0 && next() % {n});"]
        elif kind == "if":
            lines += [f"if (next() % {n}) {{", *body(), "}"]
        elif kind == "else":
            lines += [f"if (next() % {n}) {{", *body(), "} else {", *body(), "}"]
        else:
            lines += [f"switch (next() % {n}) {{", "case 0:", "sum++;", "case 1:", "case 3:"]
            lines += ["sum++;", *body(), "break;", "default:", "sum--;", *body(), "}"]
    return lines


@st.composite
def programs(draw):
    """Loops of every kind, early exits, switches, recursion, and gotos into a loop's middle."""
    lines, linkage = [], st.sampled_from(LINKAGES)
    for header, body in HELPERS.items():
        lines += [f"{draw(linkage)}{header} {{", *body, "}"]
    lines += [f"{draw(linkage)}void f{n}(void);" for n in range(FUNCTIONS)]
    for n in range(FUNCTIONS):
        lines += [f"void f{n}(void) {{", "int round = 0;", "top:", "sum++;"]
        lines += [*draw(statements(3, False)), "for (; round < 3; round++) {", "sum ^= 5;"]
        lines += ["middle:", "sum++;", *draw(statements(1, True)), "}", "}"]
    lines += ["int main(void) {", "for (int i = 0; i < 5; i++) {", "f0();", "f1();", "}"]
    lines += ['printf("%u\\n", sum);', "return 0;", "}"]
    return PRELUDE + "\n".join(lines) + "\n"
