"""LLVM IR as values. This package is the only place that parses IR."""

from atlaslab.ir.debug import DebugInfo, Location, Scope
from atlaslab.ir.module import Block, Function, Instruction, Module, parse

__all__ = ["Block", "DebugInfo", "Function", "Instruction", "Location", "Module", "Scope", "parse"]
