"""Typed statements as a function that Python calls, from Numba's JIT or from the cache."""

import ctypes
import functools
import platform
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from atlaslab import progress
from atlaslab.arrays import runtime
from atlaslab.arrays.kinds import Container, Static, Tuple
from atlaslab.arrays.native import draws, guards, objects, routines, vector_math
from atlaslab.arrays.native.code import I32, I64, PTR, TRUE, Code
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.expressions import Expressions
from atlaslab.arrays.native.facts import Facts
from atlaslab.arrays.native.statements import Statements
from atlaslab.arrays.nodes import Node, Statement, nodes, nodes_in, statements
from atlaslab.arrays.passes.aliases import Aliases
from atlaslab.arrays.reading.program import Program
from atlaslab.toolchain import cache

_FILES = ("kernel.o", "kernel.bc", "checksum")
_FAST_CALL = 0x80
_SIGNATURE = (types.voidptr, types.voidptr, types.intp)


class _Method(ctypes.Structure):
    """CPython's PyMethodDef."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("code", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Optimises once. Numba's own three rounds are for reference counts that we do not emit."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        builder = self._codegen._pass_builder(opt=2, loop_vectorize=True, slp_vectorize=True)
        builder.getModulePassManager().run(self._final_module, builder)


# Machine code stays loaded, and so must its description.
_loaded: dict[str, tuple[_Method, Any]] = {}
_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def build(
    program: Program, body: list[Statement], fuses: bool, releases_gil: bool
) -> Callable[..., Any]:
    """The kernel returns how it ended and its results, or None if it is not for these inputs."""
    aliases = Aliases(body, program.inputs)
    report = functools.partial(runtime.fail, program.places)
    needed = [*objects.COMMON, report, *guards.constants(program.inputs), *_constants(body)]
    table = tuple({id(each): each for each in needed}.values())
    places = {id(each): place for place, each in enumerate(table)}
    groups = [(each.number, group.number) for each, group in aliases.groups.items()]
    order = [places[id(each)] for each in needed]
    key = cache.digest(_environment(), fuses, releases_gil, groups, order, *_facts(program, body))

    def generate(library: Any) -> None:
        function = _declare(library, key)
        e = Emitter(function, _context(), places)
        e.fuses, e.table = fuses, function.args[-3]
        inputs = guards.enter(e, program.inputs, aliases)
        facts = Facts(body, aliases, routines.Routines(e, body, inputs))
        e.releases_gil = releases_gil
        e.release_gil()
        Statements(e, Expressions(e, inputs, facts)).whole(body)
        e.context.call_conv.return_value(e.b, e.finish(report))
        for routine in facts.routines.defined:
            for copy in facts.routines.functions[routine.name]:
                _define(routine, Emitter(copy, e.context, places), e, facts, report)
        library.add_ir_module(function.module)
        if library._linking_libraries or any(map(_is_list, nodes_in(body))):
            library.add_linking_library(rtsys.library)

    with global_compiler_lock:
        if key not in _loaded:
            library = _cached(key, generate)
            address = library.get_pointer_to_function(f"atlaslab_{key}")
            _loaded[key] = _Method(b"kernel", address, _FAST_CALL, None), library
    return _new_function(ctypes.addressof(_loaded[key][0]), table, None)  # type: ignore[no-any-return]


def _define(routine: Statement, e: Emitter, kernel: Emitter, facts: Facts, report: object) -> None:
    e.fuses, e.releases_gil = kernel.fuses, kernel.releases_gil
    inputs, given = facts.routines.enter(e, routine)
    x = Expressions(e, inputs, facts)
    for parameter, value in zip(routine.args, given, strict=True):
        x.variables.borrow(parameter.data, parameter.kind, value)
        e.b.store(TRUE, x.variables.flag(parameter.data))
    Statements(e, x, is_routine=True).whole(routine.blocks[0])
    e.b.ret(routines.status(e, e.finish(report)))


def _is_list(node: Node) -> bool:
    return isinstance(node.kind, Container) and node.kind.cls is list


def _constants(body: list[Statement]) -> Iterator[Any]:
    for node in nodes_in(body):
        kinds = [node.kind]
        while kinds:
            kinds += getattr(kind := kinds.pop(), "items", ())
            if isinstance(kind, Static):
                yield kind.value
            elif isinstance(kind, Tuple):
                yield kind.named
        if node.op == "call":
            yield node.data.keywords


def _facts(program: Program, body: list[Statement]) -> Iterator[Any]:
    """All that the machine code depends on, so that a cached kernel is never stale."""
    for given in program.inputs:
        position = given.key if given.how == "argument" else None
        yield given, given.how, given.parent, position, given.kind
    for each in statements(body):
        details = {
            name: value for name, value in vars(each).items() if name not in ("args", "blocks")
        }
        yield details, len(each.args), [len(block) for block in each.blocks]
        for node in nodes(each.args):
            data = None if isinstance(node.data, Node) else node.data
            yield node.op, node.kind, len(node.args), data


@functools.cache
def _context() -> Any:
    context = cpu_target.target_context
    rtsys.initialize(context)
    return context.subtarget(enable_nrt=True)


@functools.cache
def _environment() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    versions = (sys.version, np.__version__, numba.__version__, llvmlite.__version__)
    draws.are_available()
    machine = (_context().codegen().magic_tuple(), platform.libc_ver(), bool(vector_math.library()))
    return cache.digest(
        versions, machine, routines.stack_bytes(), *(source.read_bytes() for source in sources)
    )


def _declare(library: Any, key: str) -> ir.Function:
    """The body, in Numba's calling convention, and the entry through which Python calls it."""
    module, convention = library.create_ir_module(key), _context().call_conv
    body = ir.Function(module, convention.get_function_type(types.voidptr, _SIGNATURE), "body")
    body.linkage = "internal"
    entry = Code(ir.Function(module, ir.FunctionType(PTR, [PTR, PTR, I64]), f"atlaslab_{key}"))
    args = entry.function.args
    status, result = convention.call_function(entry.b, body, types.voidptr, _SIGNATURE, args)
    with entry.b.if_then(status.is_error, likely=False):  # A list could not grow.
        with entry.b.if_then(entry.test(entry.call("PyGILState_Check", I32), "==", 0)):
            entry.call("PyGILState_Ensure", I32)
        entry.b.ret(entry.call("PyErr_NoMemory", PTR))
    entry.b.ret(result)
    return body


def _cached(key: str, generate: Callable[[Any], None]) -> Any:
    codegen, made = _context().codegen(), []

    def compile_now() -> Any:
        library = _Library(codegen, key)
        library.enable_object_caching()
        with progress.step("Compiling array code"), _context().push_code_library(library):
            generate(library)
            library.finalize()
        return library

    def save(folder: Path) -> None:
        made.append(compile_now())
        _, _, files = made[0].serialize_using_object_code()
        for name, data in zip(_FILES, (*files, _checksum(*files)), strict=True):
            (folder / name).write_bytes(data)

    folder = cache.entry(f"arrays {key}", save)
    if made:
        return made[0]
    *files, checksum = (
        (folder / name).read_bytes() if (folder / name).exists() else b"" for name in _FILES
    )
    if checksum != _checksum(*files):
        return compile_now()
    return codegen.unserialize_library((key, "object", tuple(files)))


def _checksum(*files: bytes) -> bytes:
    return cache.digest(*files).encode()
