from hypothesis import given, settings
from hypothesis import strategies as st

from atlaslab.nests import syntax
from atlaslab.outlining.types import Types, decayed, declare, pointer_to, unqualified

steps = st.lists(st.sampled_from(["*", "*const ", "[3]"]), max_size=4)
bases = st.sampled_from(["double", "const unsigned int", "struct s", "row"])


@settings(max_examples=8)
@given(st.lists(st.tuples(bases, steps), min_size=10, max_size=10))
def test_clang_agrees_with_each_spelling(types):
    lines = ["struct s { int a; }; typedef float row[2];"]
    for number, (base, chain) in enumerate(types):
        name = f"v{number}"
        for step in chain:
            name = (
                step + name
                if step != "[3]"
                else f"({name}){step}"
                if name[0] == "*"
                else name + step
            )
        lines.append(f"extern {base} {name};")
    tree = syntax.parse("\n".join(lines))
    variables = [node for node in tree.children if node.kind == "VarDecl"]
    for node, (base, chain) in zip(variables, types, strict=True):
        name, type_, shape = node.name, node.written_type, Types(tree).shape(node.written_type)
        assert shape.pointers == sum("*" in step for step in chain)
        assert shape.is_array == (chain[0] == "[3]" if chain else base == "row")
        same = [(pointer_to(type_), f"&{name}")]
        same.append((decayed(node.type) if shape.is_array else unqualified(type_), f"(0, {name})"))
        lines.append(f"extern {declare(type_, name)};")
        lines += [f"_Static_assert(_Generic({value}, {spelt}: 1));" for spelt, value in same]
    syntax.parse("\n".join(lines))
