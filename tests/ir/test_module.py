"""The module parser agrees with LLVM about any names."""

import llvmlite.binding as llvm
from hypothesis import given
from hypothesis import strategies as st

from atlaslab import ir
from atlaslab.ir.edit import expose_tail_calls, rename_successors
from atlaslab.ir.module import plain

awkward = st.sampled_from(["label %x", "@f(", ", !dbg !1", " #0", " asm ", '"', "\\", "}\n", ":"])
names = st.lists(awkward | st.text("aé0.$ ", min_size=1), min_size=1, max_size=3).map("".join)


def quoted(name):
    return '"' + "".join(f"\\{byte:02X}" for byte in name.encode()) + '"'


def printed(text):
    module = llvm.parse_assembly(text)
    module.verify()
    return str(module)


@given(st.lists(names, min_size=5, max_size=5, unique=True))
def test_names_survive(chosen):
    function, callee, first, second, value = map(quoted, chosen)
    text = printed(f"""
        declare i32 @{callee}(i32) nounwind
        define i32 @{function}(i32, i32 %{value}) {{
          call void asm sideeffect {callee}, ""()
          switch i32 %0, label %{first} [ i32 1, label %{second}
                                          i32 2, label %{first} ]
        {first}:
          %result = tail call i32 @{callee}(i32 %{value}) cold
          br label %{second}
        {second}:
          %merged = phi i32 [ 0, %1 ], [ %result, %{first} ]
          ret i32 %merged
        }}""")
    module = ir.parse(text)
    [parsed] = module.functions
    entry, middle, _ = parsed.blocks
    assembly, switch = entry.instructions
    call = middle.instructions[0]
    assert (plain(parsed.name), plain(call.callee), entry.label) == (*chosen[:2], "1")
    assert list(map(plain, entry.successors)) == [chosen[2], chosen[3], chosen[2]]
    assert (assembly.target, call.tail, module.attributes(call.text)) == ("asm", "tail", {"cold"})
    assert module.attributes(module.declarations[call.callee]) == {"nounwind"}
    assert rename_successors(switch.text, {middle.label: "new"}).count("label %new") == 2
    assert printed(str(module)) == text
    exposed = ir.parse(printed(str(expose_tail_calls(module)))).functions[0]
    assert exposed.blocks[1].terminator.text == "ret i32 %result"


def test_a_shared_return_may_lose_all_its_predecessors():
    text = printed("""
        define i32 @f(i1 %c) {
          br i1 %c, label %a, label %b
        a: %x = tail call i32 @f(i1 0)
           br label %done
        b: %y = tail call i32 @f(i1 1)
           br label %done
        done: %r = phi i32 [ %x, %a ], [ %y, %b ], !note !0
           ret i32 %r
        }
        !0 = !{}""")
    [function] = ir.parse(printed(str(expose_tail_calls(ir.parse(text))))).functions
    assert [b.terminator.opcode for b in function.blocks] == ["br", "ret", "ret", "unreachable"]
