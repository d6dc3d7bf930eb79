import math
import struct

import llvmlite.binding as llvm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.ir.grammar import parse_operation
from atlaslab.ir.types import Layout

HEAD = """
%s = type { i8, [4 x i32], double }
@g = global %s zeroinitializer
declare i32 @printf(ptr, ...)
declare { i64, ptr } @"odd name"(ptr, i32)
declare void @llvm.assume(i1)
declare void @llvm.experimental.noalias.scope.decl(metadata)
!0 = !{}
define void @f(ptr %p, i32 %s, <4 x i32> %v, %s %whole, double %d) personality ptr @printf {
entry:
"""
LAYOUT = Layout({"%s": "{ i8, [4 x i32], double }"})
INSTRUCTIONS = [
    "%r = add nuw nsw i32 %s, -1",
    "%r = fneg fast double %d",
    "%r = icmp samesign ult <4 x i32> %v, splat (i32 3)",
    "%r = fcmp nnan oeq double %d, 0x7FF0000000000000",
    "%r = fadd x86_fp80 0xK3FFFC000000000000000, poison",
    "%r = zext nneg i32 %s to i128",
    "%r = select i1 true, ptr null, ptr getelementptr inbounds inrange(-8, 8) (i8, ptr @g, i64 4)",
    "%r = sub i64 sub (i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @f to i64)), 1",
    "%r = getelementptr inbounds nuw %s, ptr %p, i32 %s, i32 1, i32 %s",
    "%r = getelementptr i8, ptr %p, <4 x i32> %v",
    "%r = load atomic volatile i32, ptr %p seq_cst, align 4, !noundef !0",
    'store [2 x i8] c"%s", ptr %p, align 1, !nontemporal !0',
    "store <{ i8, { i32 } }> <{ i8 1, { i32 } { i32 2 } }>, ptr %p, align 1",
    "%r = alloca %s, i32 %s, align 16",
    '%r = cmpxchg weak ptr %p, i32 %s, i32 0 syncscope("singlethread") acq_rel monotonic, align 4',
    "%r = atomicrmw volatile fadd ptr %p, double %d seq_cst, align 8",
    "fence seq_cst",
    "%r = extractvalue %s %whole, 1, 2",
    "%r = insertvalue %s %whole, double %d, 2",
    "%r = extractelement <4 x i32> %v, i64 1",
    "%r = insertelement <4 x i32> <i32 1, i32 poison, i32 3, i32 4>, i32 %s, i64 1",
    "%r = va_arg ptr %p, i32",
    "%r = freeze i32 %s",
    "%r = tail call range(i32 0, 9) i32 (ptr, ...) @printf(ptr nonnull align 8 @g, i32 %s) cold",
    '%r = call fastcc { i64, ptr } @"odd name"(ptr byval(%s) "a"="b" %p, i32 signext 3)',
    "%r = notail call nnan nofpclass(nan inf) double %p(double %d)",
    '%r = call i32 asm sideeffect "nop, (%s", "=r,0"(i32 %s), !srcloc !0',
    'call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 16) ]',
    "call void @llvm.experimental.noalias.scope.decl(metadata !0)",
]


def through_llvm(text, head=HEAD):
    module = llvm.parse_assembly(f"{head}{text}\nunreachable\n}}", llvm.create_context())
    return next(next(module.get_function("f").blocks).instructions)


@pytest.mark.parametrize("text", INSTRUCTIONS)
def test_opcode_type_and_operands_are_llvms(text):
    theirs = through_llvm(text)
    ours = parse_operation(str(theirs), LAYOUT)
    assert (ours.opcode, ours.type.text) == (theirs.opcode, str(theirs.type).split(" =")[0])
    operands = [*ours.operands, *ours.bundled, *filter(None, [ours.callee])]
    assert [v.type.text for v in operands] == [str(v.type).split(" =")[0] for v in theirs.operands]


@given(st.sampled_from(INSTRUCTIONS), st.text('ab %@,()!"\\é', min_size=1, max_size=8))
def test_renaming_spares_types_and_strings_of_the_same_spelling(text, name):
    quoted = '%"x' + "".join(f"\\{byte:02X}" for byte in name.encode()) + '"'
    renamed = parse_operation(text, LAYOUT).renamed({"%s": quoted})
    printed = str(through_llvm(renamed, HEAD.replace("i32 %s,", f"i32 {quoted},")))
    again = parse_operation(printed, LAYOUT)
    back = {v.text: "%s" for v in again.uses if v.text.lstrip('%"').startswith("x")}
    assert again.renamed(back) == str(through_llvm(text))


@given(st.floats(allow_nan=False) | st.floats(width=32, allow_nan=False))
def test_floats_survive_llvms_printing(number):
    (bits,) = struct.unpack("Q", struct.pack("d", number))
    printed = str(through_llvm(f"%r = fadd double %d, 0x{bits:016X}"))
    read = parse_operation(printed).operands[1].number
    assert (read, math.copysign(1, read)) == (number, math.copysign(1, number))


@pytest.mark.parametrize(
    "text", ["", "%r = frob i8 1", "%r = add i8 1", "call void @f(i8", "br i1"]
)
def test_what_is_no_instruction_is_refused(text):
    with pytest.raises(ValueError, match="expected"):
        parse_operation(text)


def test_control_flow():
    phi = parse_operation("%x = phi nnan double [ 1.5e+00, %a ], [ %y, %2 ], !dbg !3")
    assert {k: v.text for k, v in phi.arms.items()} == {"%a": "1.5e+00", "%2": "%y"}
    assert phi.renamed({"%a": "%b", "%y": "0.0"}, metadata=False) == (
        "%x = phi nnan double [ 1.5e+00, %b ], [ 0.0, %2 ]"
    )
    switch = parse_operation("switch i8 %c, label %d [ i8 -1, label %a i8 4, label %b ], !dbg !7")
    assert [(v.number, label) for v, label in switch.cases] == [(-1, "%a"), (4, "%b")]
    assert (switch.labels[0], switch.metadata) == ("%d", (("!dbg", "!7"),))
    invoke = parse_operation('invoke void @"a b"(i8 %x) #3 to label %ok unwind label %bad, !dbg !1')
    assert (invoke.function, invoke.labels) == ("a b", ("%ok", "%bad"))
    pad = parse_operation("%e = landingpad { ptr, i32 } cleanup catch ptr @T catch ptr null")
    assert [v.text for v in pad.operands] == ["@T", "null"]
    assert parse_operation("ret void, !dbg !2").metadata == (("!dbg", "!2"),)


def test_address_terms():
    address = parse_operation("%r = getelementptr %s, ptr %p, i64 2, i32 1, i64 %i")
    offset, terms = address.address_terms(LAYOUT)
    assert (offset, [(v.text, scale) for v, scale in terms]) == (2 * 32 + 4, [("%i", 4)])
