"""Liveness against a walk over every path of a random function."""

from hypothesis import given
from hypothesis import strategies as st

from atlaslab.nests import syntax
from atlaslab.outlining.region import Region
from atlaslab.outlining.uses import Liveness

statements = st.recursive(
    st.sampled_from([("read",), ("set",), ("update",), ("other",)]),
    lambda inner: st.tuples(st.sampled_from(["if", "while", "for"]), st.lists(inner, max_size=3)),
    max_leaves=5,
)
blocks = st.lists(statements, max_size=3)


@st.composite
def functions(draw):
    block = [("kernel", draw(blocks))]
    for kind in draw(st.lists(st.sampled_from(["if", "while", "for"]), max_size=2)):
        block = [(kind, [*draw(blocks), *block, *draw(blocks)])]
    return [*draw(blocks), *block, *draw(blocks)]


def text(block):
    simple = {"read": "use(v);", "set": "v = 1;", "update": "v += 2;", "other": "use(0);"}
    heads = {"if": "if (c)", "while": "while (c)", "for": "for (v = 0; c;)", "kernel": "while (k)"}
    return " ".join(simple.get(s[0]) or f"{heads[s[0]]} {{ {text(s[1])} }}" for s in block)


def walk(block, origins, inside, found):
    """`origins` says where the variable's value may be from. Returns that for the block's end."""
    for kind, *body in block:
        if kind in ("read", "update"):
            found |= {(origin, inside) for origin in origins}
        if kind in ("set", "update", "for"):
            origins = {"this entry" if inside else "outside"}
        for _ in range(0 if not body else 1 if kind == "if" else 3):
            origins = origins | walk(body[0], origins, inside or kind == "kernel", found)
        if kind == "kernel":
            origins = {"earlier entry" if each == "this entry" else each for each in origins}
    return origins


@given(functions())
def test_no_flow_is_missed(block):
    found = set()
    walk(block, {"outside"}, False, found)
    function = syntax.function(f"void use(int); void f(int v, int c, int k) {{ {text(block)} }}")
    loop = next(n for n in function.walk() if n.text.startswith("while (k)"))
    liveness, variable = Liveness(Region(None, function, (loop,), loop)), function.children[0].id
    if found & {("outside", True), ("earlier entry", True)}:
        assert liveness.flows_in(variable)
    if found & {("earlier entry", False), ("earlier entry", True)}:
        assert liveness.flows_out(variable)
