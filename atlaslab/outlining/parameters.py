"""An outlined function's parameters."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from atlaslab.outlining.types import declare


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    #: What the program passes for it, as C.
    argument: str = field(repr=False)
    is_pointer: bool = field(repr=False)
    #: The scalar's type, or that of what is finally pointed to. None for a struct.
    element: np.dtype | None = field(repr=False)
    read: bool = True
    written: bool = False
    #: What it points to may hold pointers.
    indirect: bool = field(default=False, repr=False)
    #: An integer that a loop's bounds depend on.
    is_size: bool = field(default=False, repr=False)
    #: It points to one object, a variable of the program.
    single: bool = field(default=False, repr=False)
    #: How many bytes it points to, as C, where the type says.
    extent: str = field(default="", repr=False)

    @property
    def declaration(self) -> str:
        return declare(self.type, self.name)

    @property
    def is_float(self) -> bool:
        """Whether it is a floating-point number that is passed by value."""
        return not self.is_pointer and self.element is not None and self.element.kind == "f"
