"""Each operation against LLVM's own code for it."""

import ctypes
from functools import cache

import llvmlite.binding as llvm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.cgra import alu
from atlaslab.ir.grammar import parse_operation

_PLAIN = ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr"]
_DIVISIONS = ["udiv", "sdiv", "urem", "srem"]
_CALLED = ["umin", "umax", "smin", "smax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]
_TESTS = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
INTEGER = [
    *(f"{op} T %a, %b" for op in _PLAIN + _DIVISIONS),
    *(f"icmp {test} T %a, %b" for test in _TESTS),
    *(f"call T @llvm.{name}(T %a, T %b)" for name in _CALLED),
    *(f"call T @llvm.{name}(T %a)" for name in ("ctpop", "bswap", "bitreverse")),
    *(f"call T @llvm.{name}(T %a, i1 false)" for name in ("ctlz", "cttz", "abs")),
    *(f"call T @llvm.{name}(T %a, T %b, T %c)" for name in ("fshl", "fshr")),
    *(f"call i8 @llvm.{name}(T %a, T %b)" for name in ("scmp", "ucmp")),
    *(f"{op} T %a to {to}" for op in ("sitofp", "uitofp") for to in ("float", "double")),
]
FLOAT = [
    *(f"{op} T %a, %b" for op in ("fadd", "fsub", "fmul", "fdiv", "frem")),
    *(f"fcmp {test} T %a, %b" for test in alu.FLOAT_TESTS),
    *(f"call T @llvm.{name}(T %a)" for name in ("sqrt", "fabs", "floor", "round", "sin", "log")),
    *(f"call i1 @llvm.is.fpclass(T %a, i32 {1 << bit})" for bit in range(10)),
    "fneg T %a",
    "fptosi T %a to i32",
    "fptosi T %a to i64",
]
INSTRUCTIONS = [
    *(text.replace("T ", f"{type_} ") for text in INTEGER for type_ in ("i16", "i64")),
    *(text.replace("T ", f"{type_} ") for text in FLOAT for type_ in ("float", "double")),
    "fptrunc double %a to float",
    "fpext float %a to double",
    "sext i16 %a to i64",
]
CORNERS = [0, 1, 2**64 - 1, 2**63, 2**15, 2**31, 0x7FF << 52, 0xFF << 23, 2**62 + 2**38 + 1]
words = (
    st.sampled_from(CORNERS)
    | st.integers(0, 70)
    | st.integers(0, 2**64 - 1)
    | st.builds(alu.from_float, st.floats(), st.sampled_from([32, 64]))
)


@cache
def compiled():
    functions = []
    for number, text in enumerate(INSTRUCTIONS):
        type_ = parse_operation(text).operands[0].type
        loads = "".join(f"%{name} = load {type_}, ptr %p{name}\n" for name in "abc")
        body = f"{loads}%r = {text}\nstore {parse_operation(text).type} %r, ptr %pr\nret void"
        functions.append(f"define void @f{number}(ptr %pr, ptr %pa, ptr %pb, ptr %pc) {{{body}}}")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("\n".join(functions)), machine)
    engine.finalize_object()
    return engine


@pytest.mark.parametrize("family", [INSTRUCTIONS[at::4] for at in range(4)])
@given(values=st.tuples(words, words, words))
def test_operations_agree_with_llvm(family, values):
    for text in family:
        op = parse_operation(text)
        bits = op.operands[0].type.bits
        given = dict(zip(("%a", "%b", "%c"), (v % 2**bits for v in values), strict=True))
        if op.opcode in ("shl", "lshr", "ashr"):
            given["%b"] %= bits
        if op.opcode in _DIVISIONS and given["%b"] in (0, 2**bits - 1):
            continue
        cells = [ctypes.c_uint64(value) for value in (0, *given.values())]
        address = compiled().get_function_address(f"f{INSTRUCTIONS.index(text)}")
        ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(address)(*map(ctypes.byref, cells))
        name = (op.function or op.opcode).removeprefix("llvm.")
        unit = alu.unit(name, op.type, tuple(v.type for v in op.operands), op.predicate)
        ours = unit(*(given.get(v.text, v.number) for v in op.operands))
        assert alu.same(ours, cells[0].value % 2**op.type.bits, op.type), (text, given)


@pytest.mark.parametrize("op", _DIVISIONS)
def test_a_speculative_division_by_zero_does_not_fail(op):
    type_ = parse_operation("add i8 1, 1").type
    assert alu.unit(op, type_, (type_, type_))(7, 0) == 0
