import llvmlite.binding as llvm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.ir.types import Layout, parse_type

X86_64 = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
NAMED = {"%struct.P": "{ i8, double }", '%"class.a<b, c>"': "<{ i16, %struct.P }>"}

scalars = st.sampled_from(["ptr", "half", "float", "double"]) | st.integers(1, 200).map(
    "i{}".format
)
vectors = st.builds("<{} x {}>".format, st.integers(1, 9), scalars)


def compounds(inner):
    fields = st.lists(inner, max_size=4).map(lambda f: "{ " + ", ".join(f) + " }" if f else "{}")
    return (
        st.builds("[{} x {}]".format, st.integers(0, 9), inner) | fields | fields.map("<{}>".format)
    )


leaves = scalars | vectors | st.sampled_from(["x86_fp80", "fp128", *NAMED])
type_texts = st.recursive(leaves, compounds, max_leaves=8)


@given(type_texts)
def test_sizes_and_offsets_are_llvms(text):
    definitions = "".join(f"{name} = type {body}\n" for name, body in NAMED.items())
    module = llvm.parse_assembly(f"{definitions}@g = external global {text}", llvm.create_context())
    theirs = module.get_global_variable("g").global_value_type
    target = llvm.create_target_data(X86_64)
    layout, ours = Layout(NAMED), parse_type(text)
    assert ours.text == text
    assert layout.size(ours) == target.get_abi_size(theirs)
    assert layout.alignment(ours) == target.get_abi_alignment(theirs)
    for index, offset in enumerate(layout.offsets(ours)):
        assert offset == target.get_element_offset(theirs, index)


def test_an_access_touches_no_padding():
    sizes = [Layout().store_size(parse_type(text)) for text in ("i1", "i24", "x86_fp80")]
    assert sizes == [1, 3, 10]


@pytest.mark.parametrize("text", ["", "[3 x i8", "i8 i8", "{ i8, 4 }", "int"])
def test_what_is_no_type_is_refused(text):
    with pytest.raises(ValueError, match="expected"):
        parse_type(text)
