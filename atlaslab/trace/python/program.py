"""A Python function as a program, which is built for the types of the values that it is given."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numba

from atlaslab.errors import AtlasError
from atlaslab.toolchain import Build
from atlaslab.toolchain.python import Frozen, Linkage, build_function, freeze
from atlaslab.trace.launch import invocation_of
from atlaslab.trace.program import DEFAULT_LIMIT, PathLike, Program
from atlaslab.trace.python.call import Call
from atlaslab.trace.python.script import literals
from atlaslab.trace.python.values import copied, described, literal
from atlaslab.trace.run import Run


class PythonProgram(Program):
    """What `al.load` returns has no code yet. A run's `program` has, for that run's types."""

    _frozen: Frozen
    _opt: int
    _built: tuple[Build, Linkage] | None
    _by_types: dict[tuple[Any, ...], "PythonProgram"]

    def __init__(self, function: Callable[..., Any], opt: int, file: Path | None = None) -> None:
        state = {"_frozen": freeze(function), "_opt": opt, "_built": None, "_by_types": {}}
        # `main` tells how to load it again from its file.
        vars(self).update(state, options={"main": function.__name__} if file else {})

    @property
    def name(self) -> str:
        return self._frozen.name

    @property
    def is_python(self) -> bool:
        return True

    def values_from(self, words: Sequence[str]) -> Sequence[object]:
        return literals(words)

    @property
    def build(self) -> Build:  # type: ignore[override]
        if self._built is None:
            raise AtlasError(
                f"{self.name} is compiled for the types of its arguments. "
                "Run it with some, and use that run's `program`."
            )
        return self._built[0]

    def run(
        self,
        *values: object,
        args: Sequence[object] = (),
        stdin: str | bytes | os.PathLike[str] | None = None,
        timeout: float | None = None,
        cwd: PathLike | None = None,
        env: Mapping[str, object] | None = None,
        memory: bool = False,
        trace: bool = True,
        limit: int = DEFAULT_LIMIT,
        **keywords: object,
    ) -> Run:
        """Call the function on a copy of `values`, and record what it does.

        `run.result` is what it returned, and `run.values` has its arguments as it left them.
        Other keywords than those of `Program.run` go to the function.
        """
        options = {"stdin": stdin, "timeout": timeout, "cwd": cwd, "env": env, "limit": limit}
        given = self._bound((*values, *args), keywords, options | {"memory": memory})
        program = self._for(given)
        assert program._built
        linkage = program._built[1]
        pairs = zip(self._frozen.signature.parameters, given, strict=True)
        written = tuple(literal(value) or name for name, value in pairs)
        try:
            kept = copied(given)
        except TypeError as error:
            raise AtlasError(
                f"{self.name} works on copies of its arguments, and one cannot be made ({error}). "
                "Pass the numbers and arrays inside it."
            ) from None
        call = Call(linkage, linkage.addresses(), kept, written)
        invocation = invocation_of((), [described(value) for value in given], stdin, cwd, env)
        return program.invoke(replace(invocation, call=call), timeout, memory, trace, limit)

    def _bound(
        self, values: tuple[object, ...], keywords: dict[str, object], ours: dict[str, object]
    ) -> tuple[Any, ...]:
        signature = self._frozen.signature
        try:
            bound = signature.bind(*values, **keywords)
        except TypeError as error:
            raise AtlasError(
                f"These values do not fit {self.name}{signature}: {error}. Pass them as you would "
                f"to the function, but by position if they are called {', '.join(ours)} or trace."
            ) from None
        defaults = PythonProgram.run.__kwdefaults__ or {}
        for name in ours.keys() & signature.parameters.keys() - bound.arguments.keys():
            if ours[name] != defaults[name]:
                raise AtlasError(
                    f"Both {self.name} and run() have a parameter called {name}. "
                    "Pass the function's by position."
                )
        bound.apply_defaults()
        return tuple(bound.arguments.values())

    def _for(self, values: tuple[Any, ...]) -> "PythonProgram":
        kinds = tuple(map(self._type_of, self._frozen.signature.parameters, values))
        if kinds not in self._by_types:
            program = object.__new__(PythonProgram)
            shared = {
                name: vars(self)[name] for name in ("_frozen", "_opt", "_by_types", "options")
            }
            vars(program).update(shared, _built=build_function(self._frozen, kinds, self._opt))
            self._by_types[kinds] = program
        return self._by_types[kinds]

    def _type_of(self, name: str, value: object) -> Any:
        try:
            return numba.typeof(value)
        except (ValueError, numba.NumbaError):
            kind = getattr(value, "dtype", "")
            raise AtlasError(
                f"Numba has no type for {name}, which is {type(value).__name__} {kind}".strip()
                + ". Pass numbers, NumPy arrays, tuples, or lists of one type that are not empty. "
                "Of a DataFrame or a sparse matrix, pass the arrays inside."
            ) from None

    def __repr__(self) -> str:
        return f"<Program {self.name}{self._frozen.signature} at opt={self._opt}>"
