"""Generated C programs that end, and have no undefined behaviour."""

from hypothesis import strategies as st

FUNCTIONS = 3
PRELUDE = """#include <stdio.h>
static unsigned state = 1, sum;
static int fuel = 4000;
static unsigned next(void) {
  state = state * 1664525u + 1013904223u;
  return state >> 16;
}
""" + "".join(f"void f{n}(void);\n" for n in range(FUNCTIONS))


@st.composite
def statements(draw, depth, looping):
    lines = []
    for _ in range(draw(st.integers(1, 3))):
        kinds = ["work", "call", "return", "goto"] + ["break", "continue"] * looping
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
    lines = []
    for n in range(FUNCTIONS):
        lines += [f"void f{n}(void) {{", "int round = 0;", "top:", "sum++;"]
        lines += [*draw(statements(3, False)), "for (; round < 3; round++) {", "sum ^= 5;"]
        lines += ["middle:", "sum++;", *draw(statements(1, True)), "}", "}"]
    lines += ["int main(void) {", "for (int i = 0; i < 5; i++) {", "f0();", "f1();", "}"]
    lines += ['printf("%u\\n", sum);', "return 0;", "}"]
    return PRELUDE + "\n".join(lines) + "\n"
