"""Small rewrites of parsed IR, for the passes that insert code."""

import re
from collections.abc import Mapping
from dataclasses import replace

from atlaslab.ir.module import NAME, Block, Function, Instruction, Module

_ARM_LABEL = re.compile(rf'(, %)({NAME})( \])|"[^"]*"')
_BRANCH_LABEL = re.compile(rf'(label %)({NAME})()|"[^"]*"')
_METADATA = re.compile(r"(?:, ![\w.]+ !\d+)+$")


def without_metadata(text: str) -> str:
    return _METADATA.sub("", text)


def rename_predecessors(phi: str, labels: Mapping[str, str]) -> str:
    return _relabel(_ARM_LABEL, phi, labels)


def rename_successors(terminator: str, labels: Mapping[str, str]) -> str:
    return _relabel(_BRANCH_LABEL, terminator, labels)


def returns_result(call: Instruction, after: Instruction) -> bool:
    """Whether `after` returns from the function with just what `call` gave."""
    text = without_metadata(after.text)
    return after.opcode == "ret" and (text == "ret void" or text.endswith(f" %{call.result}"))


def expose_tail_calls(module: Module) -> Module:
    """Give each tail call that jumps to a shared `ret` a `ret` of its own.

    The code generator does the same to turn the call into a jump. A probe in the shared block
    would prevent that, and a program that counts on it would overflow its stack.

        %x = tail call i32 @odd(i32 %n)          %x = tail call i32 @odd(i32 %n)
        br label %done                    =>     ret i32 %x
    """
    return replace(module, functions=tuple(map(_expose_tail_calls, module.functions)))


def _expose_tail_calls(function: Function) -> Function:
    blocks = dict(function.block)
    for block in function.blocks:
        if len(block.instructions) < 2 or block.terminator.opcode != "br":
            continue
        call = block.instructions[-2]
        if len(block.successors) != 1 or not call.tail:
            continue
        shared = blocks[block.successors[0]]
        if not (call.callee or "").startswith("llvm.") and (
            moved := _take_return(shared, block.label, call)
        ):
            ret, blocks[shared.label] = moved
            blocks[block.label] = Block(block.label, (*block.instructions[:-1], ret))
    return replace(function, blocks=tuple(blocks.values()))


def _take_return(shared: Block, label: str, call: Instruction) -> tuple[Instruction, Block] | None:
    """The `ret` for the block `label`, and what is left of `shared` without that predecessor."""
    first, ret = shared.instructions[0], shared.terminator
    if first is ret and returns_result(call, ret):
        return ret, shared
    if len(shared.instructions) != 2 or first.opcode != "phi" or not returns_result(first, ret):
        return None
    arm = f"[ %{call.result}, %{label} ]"
    if arm not in first.text or ret.text.startswith("ret void"):
        return None
    phi = without_metadata(first.text).replace(f"{arm}, ", "").replace(f", {arm}", "")
    # Numbered values may leave gaps, so the phi can go with its last arm.
    left = (Instruction.parse("unreachable"),) if arm in phi else (Instruction.parse(phi), ret)
    own = ret.text.replace(f" %{first.result}", f" %{call.result}")
    return Instruction.parse(own), Block(shared.label, left)


def _relabel(pattern: re.Pattern[str], text: str, labels: Mapping[str, str]) -> str:
    return pattern.sub(
        lambda found: found[1] + labels[found[2]] + found[3] if found[2] in labels else found[0],
        text,
    )
