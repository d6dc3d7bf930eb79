"""The process that compiles a frozen function.

It changes how Numba and LLVM behave, which must not touch the notebook's own use of them.
"""

import pickle
import re
import warnings
from pathlib import Path
from typing import Any

import cloudpickle
from numba.core import base, errors, event
from numba.core.environment import lookup_environment
from numba.np import npyimpl

from atlaslab.toolchain.python import splitting
from atlaslab.toolchain.python.lines import LineTables
from atlaslab.toolchain.python.linkage import Linkage


class _RefusedError(Exception):
    """The function is outside what can be compiled."""


def _note_arrays(objects: dict[str, Any], data: dict[str, Any]) -> None:
    """Numba refers to a large global array by its address, which holds in this process only."""
    make = base.BaseContext.make_constant_array

    def noting(context: Any, builder: Any, kind: Any, array: Any) -> Any:
        objects[f"{splitting.POINTER_PREFIX}{id(array):x}"] = array
        data[f"{splitting.POINTER_PREFIX}{array.ctypes.data:x}"] = array
        return make(context, builder, kind, array)

    base.BaseContext.make_constant_array = noting  # type: ignore[method-assign]


def _broadcast(helper: Any, loop_indices: list[Any], name: str) -> None:
    """An operand's index is the loop's, or 0 along an axis that is broadcast.

    Numba stores it under a condition, and that looks like a value carried between iterations.
    """
    array, builder = helper.array, helper.array.builder
    own = loop_indices[len(loop_indices) - len(helper.indices) :]
    for index, variable, length in zip(own, helper.indices, array.shape[: len(own)], strict=True):
        moves = builder.icmp_unsigned(">", length, length.type(1))
        builder.store(builder.select(moves, index, index.type(0)), variable)


def _compiled(root: Any, typed: list[tuple[Any, list[Any]]], kinds: tuple[Any, ...]) -> Any:
    """A function that was declared with signatures has those alone, and converts its arguments."""
    for dispatcher, signatures in typed:
        for signature in signatures:
            dispatcher.compile(signature)
        dispatcher.disable_compile()
    if root._can_compile:
        root.compile(kinds)
        return root.overloads[kinds]
    chosen = root.typingctx.resolve_overload(root.py_func, root.nopython_signatures, kinds, {})
    if chosen is None:
        raise _RefusedError(f"It is declared for {' or '.join(map(str, root.signatures))}.")
    return root.overloads[chosen.args]


def _compile(pickled: bytes, kinds: tuple[Any, ...], opt: int) -> tuple[str, str, Linkage]:
    codes, function = pickle.loads(pickled)
    LineTables.install(codes)
    npyimpl._ArrayIndexingHelper.update_indices = _broadcast  # type: ignore[method-assign]
    objects: dict[str, Any] = {}
    data: dict[str, Any] = {}
    _note_arrays(objects, data)
    with event.install_recorder("numba:compile") as recorder:
        dispatcher, typed = pickle.loads(function)
        compiled = _compiled(dispatcher, typed, kinds)
    involved = {each.data["dispatcher"] for _, each in recorder.buffer}
    libraries = {c.fndesc.mangled_name: c.library for d in involved for c in d.overloads.values()}
    root, names = compiled.fndesc.mangled_name, LineTables.names
    ir = splitting.whole(root, lambda symbol: libraries[symbol].get_llvm_str())
    traced = splitting.traced_part(ir, root, names, opt)
    symbol = splitting.symbol_of(root, root, names)
    plumbing = splitting.plumbing(ir, compiled.fndesc.llvm_cpython_wrapper_name, root, symbol)
    helpers, words = splitting.unresolved(traced, plumbing)
    pointers = set(re.findall(rf"ptr @({splitting.POINTER_PREFIX}\w+)", traced))
    if pointers - objects.keys() - data.keys():
        raise _RefusedError(
            "It uses the address of a ctypes or cffi function, or a function as a value. "
            "Call Python functions by their names, and load C code as a program of its own."
        )
    used = re.findall(rf'(?m)^@"?({splitting.ENVIRONMENT_PREFIX}[^" ]+)', plumbing)
    environments = {name: found.consts for name in used if (found := lookup_environment(name))}
    arrays = ({name: each[name] for name in pointers & each.keys()} for each in (objects, data))
    linkage = Linkage(helpers, words, environments, *arrays)
    return traced, splitting.with_forwarders(plumbing, helpers, words), linkage


def main(where: str) -> None:
    folder = Path(where)
    warnings.simplefilter("ignore")
    try:
        answer: object = _compile(*pickle.loads((folder / "request").read_bytes()))
    except errors.ForceLiteralArg:
        answer = "numba.literally needs a constant. Call the function from one that gives it that."
    except (errors.NumbaError, errors.UnsupportedBytecodeError, _RefusedError) as error:
        answer = str(error)
    (folder / "answer").write_bytes(cloudpickle.dumps(answer))
