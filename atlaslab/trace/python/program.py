"""A Python function as a program, which is built for the types of the values that it is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numba

from atlaslab.errors import AtlasError
from atlaslab.toolchain import Build
from atlaslab.toolchain.python import Frozen, Linkage, build_function
from atlaslab.trace.launch import invocation_of
from atlaslab.trace.program import Program
from atlaslab.trace.python.call import Call
from atlaslab.trace.python.script import literals
from atlaslab.trace.python.values import copied, described, literal
from atlaslab.trace.run import Run

_OPTIONS = Program.run.__kwdefaults__ or {}


@dataclass(frozen=True, eq=False)
class Function:
    """What the programs of one function share, whatever the types that each is built for."""

    frozen: Frozen
    opt: int
    in_file: bool
    programs: dict[tuple[Any, ...], "PythonProgram"] = field(default_factory=dict)


class PythonProgram(Program):
    """What `al.load` returns has no code yet. A run's `program` has, for that run's types."""

    def __init__(self, function: Function, built: tuple[Build, Linkage] | None = None) -> None:
        self._function, self._frozen, self._built = function, function.frozen, built

    @property
    def options(self) -> Mapping[str, object]:  # type: ignore[override]
        """`main` tells how to load it again from its file."""
        return {"main": self.name} if self._function.in_file else {}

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

    def run(self, *values: object, **keywords: Any) -> Run:
        """Call the function on a copy of `values`, and record what it does.

        `run.result` is what it returned, and `run.values` has its arguments as it left them.
        Other keywords than those of `Program.run` go to the function.
        """
        options = {name: keywords.pop(name) for name in _OPTIONS if name in keywords}
        given = self._bound((*values, *options.pop("args", ())), keywords, options)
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
        setting = (options.pop(name, None) for name in ("stdin", "cwd", "env"))
        invocation = invocation_of((), [described(value) for value in given], *setting)
        return program.invoke(replace(invocation, call=call), **options)

    def _bound(
        self, values: tuple[object, ...], keywords: dict[str, object], options: dict[str, object]
    ) -> tuple[Any, ...]:
        signature = self._frozen.signature
        try:
            bound = signature.bind(*values, **keywords)
        except TypeError as error:
            raise AtlasError(
                f"These values do not fit {self.name}{signature}: {error}. Pass them as you would "
                f"to the function, but by position if they are called any of {', '.join(_OPTIONS)}."
            ) from None
        chosen = {name for name, value in options.items() if value is not _OPTIONS[name]}
        if both := sorted(chosen & signature.parameters.keys() - bound.arguments.keys()):
            raise AtlasError(
                f"Both {self.name} and run() have a parameter called {both[0]}. "
                "Pass the function's by position."
            )
        bound.apply_defaults()
        return tuple(bound.arguments.values())

    def _for(self, values: tuple[Any, ...]) -> "PythonProgram":
        kinds = tuple(map(self._type_of, self._frozen.signature.parameters, values))
        function = self._function
        if kinds not in function.programs:
            built = build_function(function.frozen, kinds, function.opt)
            function.programs[kinds] = PythonProgram(function, built)
        return function.programs[kinds]

    def _type_of(self, name: str, value: object) -> Any:
        if isinstance(getattr(value, "_numba_type_", None), numba.types.ClassInstanceType):
            raise AtlasError(
                f"{name} is an instance of a jitclass, which cannot be copied for the run. "
                "Load a function that makes it from numbers and arrays."
            )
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
        return f"<Program {self.name}{self._frozen.signature} at opt={self._function.opt}>"
