import pytest

from atlaslab import ir
from atlaslab.ir.aliasing import Aliasing, apart
from atlaslab.ir.bodies import Bodies
from atlaslab.ir.grammar import parse_operation

MODULE = """
@a = global i32 0
@b = global i32 0
@also_a = alias i32, ptr @a
@table = global ptr @escapes

define void @f(ptr %p, ptr noalias %q, ptr %r, i1 %c) {
entry:
  %kept = alloca i32
  %passed = alloca i32
  %punned = alloca i32
  store i32 0, ptr %kept
  store i8 0, ptr %punned
  store ptr %passed, ptr %p
  %loaded = load ptr, ptr %p
  br label %loop
loop:
  %walk = phi ptr [ @a, %entry ], [ %next, %loop ]
  %next = getelementptr i8, ptr %walk, i64 4
  %old = load i32, ptr %kept
  br i1 %c, label %loop, label %done
done:
  store i32 %old, ptr %kept
  %new = load i32, ptr %kept
  ret void
}

define void @escapes(ptr %p, ptr %r) {
entry:
  call void @f(ptr @a, ptr null, ptr @b, i1 true)
  ret void
}

define void @main() {
entry:
  call void @escapes(ptr @a, ptr @b)
  ret void
}
"""
BODIES = Bodies(ir.parse(MODULE))


def test_only_slots_that_are_loaded_and_stored_whole_are_variables():
    assert list(BODIES["f"].variables) == ["%kept"]


def test_liveness():
    live = {name: BODIES["f"].live_at(name) for name in ("%kept", "%old", "%next", "%c")}
    assert live == {"%kept": {"loop"}, "%old": {"done"}, "%next": set(), "%c": {"entry", "loop"}}


@pytest.mark.parametrize(
    ("function", "first", "second", "callers", "expected"),
    [
        ("f", "%p", "%r", False, False),
        ("f", "%p", "%r", True, True),
        ("f", "%p", "%q", False, True),
        ("f", "%p", "%passed", False, True),
        ("f", "%loaded", "%passed", False, False),
        ("f", "%next", "@a", False, False),
        ("f", "%next", "@b", False, True),
        ("f", "@also_a", "@a", False, False),
        ("escapes", "%p", "%r", True, False),
    ],
)
def test_which_pointers_are_apart(function, first, second, callers, expected):
    aliasing = Aliasing(BODIES)
    pointers = parse_operation(f"icmp eq ptr {first}, {second}").operands
    assert apart(*(aliasing.roots(function, p, callers=callers) for p in pointers)) is expected
