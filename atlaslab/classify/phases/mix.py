"""The kinds of operation in each block, as hardware counters would tell them apart."""

import numpy as np

from atlaslab.ir import Instruction
from atlaslab.trace.run import Run

_OPCODES = {
    "load": "load",
    "store": "store atomicrmw cmpxchg",
    "address": "getelementptr",
    "integer add": "add sub",
    "integer multiply": "mul sdiv udiv srem urem",
    "logic": "and or xor shl lshr ashr",
    "float add": "fadd fsub fneg",
    "float multiply": "fmul fmuladd fma",
    "float divide": "fdiv frem sqrt",
    "compare": "icmp fcmp select smin smax umin umax abs fabs minnum maxnum",
    "convert": "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr",
    "branch": "br switch indirectbr",
    "call": "call invoke ret",
    "other": "",
}
KINDS = tuple(_OPCODES)
_KIND_OF = {word: kind for kind, words in enumerate(_OPCODES.values()) for word in words.split()}
_NO_WORK = frozenset({"phi", "lifetime", "assume", "experimental"})


def operation_name(instruction: Instruction) -> str:
    """The opcode, or for a call of an intrinsic its name, such as `sqrt`."""
    callee = instruction.callee or ""
    return callee.split(".")[1] if callee.startswith("llvm.") else instruction.opcode


def node_mix(run: Run) -> np.ndarray:
    """[node, kind]: how many operations of each of KINDS the node's block has."""
    blocks, block_of = np.unique(run.graph.block, return_inverse=True)
    mix = np.zeros((len(blocks), len(KINDS)))
    for row, block in enumerate(blocks.tolist()):
        for text in run.code.blocks[block].ir.split("\n"):
            if (name := operation_name(Instruction.parse(text))) not in _NO_WORK:
                mix[row, _KIND_OF.get(name, -1)] += 1
    return mix[block_of]
