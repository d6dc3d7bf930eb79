"""Programs whose counts can be read off their text."""

# The loops of lines 4, 10 and 11 are kernels. Line 15's is cold.
NEST = """\
#include <stdio.h>
volatile long sink;
static void fill(int n) {
    for (int i = 0; i < n; i++)
        sink += i;
}
int main(void) {
    fill(600);
    /* The nest. */
    for (int y = 0; y < 50; y++)
        for (int x = 0; x < 2000; x++) {
            if (x % 4 == 0)
                sink += x * y;
        }
    for (int cold = 0; cold < 3; cold++)
        sink++;
    printf("sum %ld\\n", sink);
    return 0;
}
"""

CRASH = """\
#include <atlaslab.h>
volatile int sink, *nowhere;
static void poke(int i) {
    if (i == 900)
        *nowhere = 1;
}
int main(void) {
    KernelStart("warm up");
    for (int i = 0; i < 700; i++)
        sink++;
    KernelStop("warm up");
    for (int i = 0;; i++)
        poke(i);
}
"""

# Markup, quotes and DOT syntax in a file's name, a symbol, a region, the source and the output.
HOSTILE_NAME = "<img src=x onerror=alert(1)> \"a\" -> 'b' {c};$x$.c"
HOSTILE = r"""
#include <stdio.h>
#include <atlaslab.h>
volatile int sink;
void spin(void) __asm__("<b>\"];}<i>");
void spin(void) {
    for (int i = 0; i < 1000; i++) sink += "</text><script>alert(2)</script>\N"[0]; /* ESC */
}
int main(void) {
    KernelStart("<script>alert(3)</script>");
    spin();
    KernelStop("<script>alert(3)</script>");
    puts("</pre></script><script>alert(4)</script>");
}
""".replace("ESC", "\x1b]]>&nbsp;").replace(r"\N", r"\\N")


def generated(functions, branches, cases):
    """About `2 * branches` blocks for each function, then a loop round one big switch."""
    lines = ["volatile unsigned sink;"]
    for number in range(functions):
        lines += [f"void stage{number}(void) {{", f"for (int i = 0; i < {600 + number}; i++) {{"]
        lines += [f"if (i % {2 + n % 7} == 0) sink += {n};" for n in range(branches)]
        lines += ["}", "}"]
    lines += ["void dispatch(void) {", "for (int i = 0; i < 30000; i++)"]
    lines += [f"switch (i % {cases}) {{", *(f"case {n}: sink ^= {n}; break;" for n in range(cases))]
    lines += ["}", "}", "int main(void) {", *(f"stage{n}();" for n in range(functions))]
    return "\n".join([*lines, "dispatch();", "}", ""])
