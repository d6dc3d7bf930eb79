"""Loops that nobody wrote: nested branches, early exits and arrays that really overlap."""

import tempfile
from pathlib import Path

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.cgra.extract import graph_of, survey
from tests.cgra.real import ROOMY

variables = st.sampled_from(["u", "v", "w"])
arrays = st.sampled_from(["p", "q", "g", "((unsigned char *)g)"])
indices = st.builds("{} * i + {}".format, st.integers(-2, 2), st.integers(200, 204))
elements = st.builds("{}[{}]".format, arrays, indices | variables.map("200 + {} % 8".format))
expressions = st.recursive(
    variables | elements | st.just("i") | st.integers(0, 9).map("{}u".format),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*^<"), inner)
        | st.builds("({} % 3 {} {} % 2)".format, inner, st.sampled_from(["&&", "||"]), inner)
        | st.builds("helper({}, {})".format, inner, inner)
    ),
    max_leaves=3,
)
assignments = st.builds("{} = {} + 1u;".format, variables | elements, expressions)
jumps = st.builds(
    "if ({} % {} == 3) {};".format,
    expressions,
    st.sampled_from([5, 23]),
    st.sampled_from(["break", "continue", "return v"]),
)
statements = st.recursive(
    assignments | assignments | jumps,
    lambda inner: st.builds("if ({} & 2) {{ {} }} else {{ {} }}".format, expressions, inner, inner)
    | st.builds("if ({} & 1) {{ {} {} }}".format, expressions, inner, inner)
    | st.builds(
        "switch ({} & 3) {{ case 0: {} case 1: {} break; case 3: {} }}".format,
        expressions, inner, inner, inner,
    ),
    max_leaves=3,
)  # fmt: skip
bodies = st.lists(statements, min_size=2, max_size=4).map("\n".join)

PROGRAM = """
#include <stdio.h>
unsigned g[420], *volatile first = g, *volatile second = g + 2;
__attribute__((noinline)) unsigned helper(unsigned a, unsigned b) {{
  if (a & 1) return g[200] += b;
  return a / (b | 1);
}}
__attribute__((noinline)) unsigned loop(unsigned *p, unsigned *q, unsigned u, int n) {{
  unsigned v = u * 7, w = 3;
  for (int i = 0; i < n; i++) {{ {} }}
  return u + w;
}}
int main(int argc, char **argv) {{
  for (unsigned at = 0; at < 420; at++) g[at] = at * 2654435761u >> 9;
  for (int n = 1; n < 40; n++) printf("%u", loop(first, second, g[n], n + argc));
}}
"""


@settings(max_examples=settings().max_examples // 8, phases=[Phase.generate])
@given(bodies, st.sampled_from([0, 2]), st.integers(1, 2))
def test_random_loops_match(body, opt, unroll):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "random.c")
        source.write_text(PROGRAM.format(body))
        run = al.load(source, opt=opt).run()
    loops = (k for k in al.loops(run) if k.function == "loop" and not k.children)
    for kernel, _, problem in survey(loops):
        assert problem is None or "inside the kernel" in problem.reason
        if problem is None:
            mapping = al.map_to_cgra(
                graph_of(kernel, unroll), ROOMY.replace(registers=256), seconds=20
            )
            assert mapping.simulate().problems == ()
