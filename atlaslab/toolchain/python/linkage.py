"""What compiled Python needs from the process that loads it."""

import ctypes
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm
from numba.core.environment import Environment
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

ENTRY = "atlas.entry"
"""Numba's wrapper, which takes a tuple of Python objects and returns one."""


def slot(helper: str) -> str:
    """The variable through which a helper is called."""
    return f"atlas.helper.{helper}"


@dataclass(frozen=True)
class Linkage:
    """Each is by its name in the library."""

    # Numba tells LLVM where these are, and the dynamic loader does not know.
    helpers: list[str]
    words: list[str]
    # The Python objects that a function refers to.
    environments: dict[str, list[object]]
    # Large global arrays, which are not part of the code: pointers to them, or to their data.
    objects: dict[str, Any]
    data: dict[str, Any]

    def addresses(self) -> dict[str, int]:
        """Numba's side of it, found before a fork so that it is found once."""
        rtsys.initialize(cpu_target.target_context)
        if not all(map(llvm.address_of_symbol, [*self.helpers, *self.words])):
            cpu_target.target_context.refresh()  # Half a second, to import the rest of Numba.
        found = {slot(name): llvm.address_of_symbol(name) for name in self.helpers}
        for name in self.words:
            found[name] = ctypes.c_size_t.from_address(llvm.address_of_symbol(name)).value
        return found

    def call(self, library: Path, addresses: dict[str, int], values: tuple[object, ...]) -> object:
        """Load the library into this process for good, and call its function."""
        loaded = ctypes.PyDLL(str(library))
        objects = dict(self.objects)
        for name, constants in self.environments.items():
            objects[name] = Environment({})
            objects[name].consts.extend(constants)
        addresses = addresses | {name: id(each) for name, each in objects.items()}
        addresses |= {name: array.ctypes.data for name, array in self.data.items()}
        for name, address in addresses.items():
            ctypes.c_size_t.in_dll(loaded, name).value = address
        entry = loaded[ENTRY]
        entry.restype = ctypes.py_object
        return entry(None, ctypes.py_object(values), None)
