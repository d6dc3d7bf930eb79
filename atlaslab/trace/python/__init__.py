"""Python functions as programs. Each run calls the compiled function in a forked process."""

from collections.abc import Callable
from pathlib import Path

from atlaslab.errors import AtlasError
from atlaslab.toolchain.build import checked_level
from atlaslab.toolchain.python import freeze
from atlaslab.trace.python.program import Function, PythonProgram
from atlaslab.trace.python.script import function_in


def load_python(
    source: Callable[..., object] | Path, opt: int, main: object, **for_c: object
) -> PythonProgram:
    unused = [name for name, value in for_c.items() if value]
    if unused := unused + ["main"] * bool(main and callable(source)):
        raise AtlasError(f"{unused[0]} has no effect on this Python function. Leave it out.")
    opt = checked_level(opt)
    function = source if callable(source) else function_in(source, str(main) if main else None)
    return PythonProgram(Function(freeze(function), opt, in_file=not callable(source)))
