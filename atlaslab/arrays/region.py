"""A run of statements that is compiled for whatever values reach it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from atlaslab.arrays.inputs import Input
from atlaslab.arrays.kinds import UnsupportedError
from atlaslab.arrays.native import kernel
from atlaslab.arrays.nodes import LOOPS, Statement, is_observable, nodes_in, statements
from atlaslab.arrays.passes import pipeline
from atlaslab.arrays.passes.aliases import Aliases
from atlaslab.arrays.reading.program import Excerpt, Program, read_program
from atlaslab.arrays.runtime import DEEP, BeyondError, may_go_deep
from atlaslab.errors import AtlasError

# After so many versions, lengths and exponents are no longer compiled in.
SPECIAL_VERSIONS = 6
MOST_VERSIONS = 40
FAULT = "the compiler failed"
_WORK = ("map", "reduce", "gather", "roll", "cumsum", "nonzero", "sparse_product", "sparse_values")
_compiling = threading.RLock()


class IdleError(UnsupportedError):
    """The statements have no loop and no array to compute, so compiling would gain nothing."""


@dataclass(frozen=True, eq=False)
class Version:
    """The statements compiled for one set of kinds."""

    run: Callable[..., Any]
    program: Program
    stages: dict[str, list[Statement]]
    aliases: Aliases
    repeatable: bool


class Owner(Protocol):
    switches: pipeline.Switches

    def give_up(self, region: "Region", error: UnsupportedError, values: Any) -> Any: ...

    def plain(self, excerpt: Excerpt) -> Callable[..., Any]: ...


class Region:
    """Called with the values of `excerpt.ins`, it returns how it ended and its results."""

    def __init__(self, owner: Owner, excerpt: Excerpt, releases_gil: bool = False) -> None:
        self.owner, self.excerpt, self.releases_gil = owner, excerpt, releases_gil
        self.versions: list[Version] = []  # The one used last comes first.
        self.python: Callable[..., Any] | None = None

    def run(self, *values: Any) -> Any:
        for version in self.versions:
            try:
                result = version.run(*values)
            except BeyondError as error:
                return self.recover(version, error, values)
            if result is not None:
                if version is not self.versions[0]:
                    self.versions = [version, *(v for v in self.versions if v is not version)]
                return result
        return self.python(*values) if self.python else self._specialise(values)

    def recover(self, version: Version, error: BeyondError, values: Any) -> Any:
        """If the compiled code has changed nothing yet, Python can start over."""
        if not version.repeatable:
            raise error
        return self.owner.plain(self.excerpt)(*values)

    def _specialise(self, values: Any) -> Any:
        with _compiling:
            try:
                if self.python is None:
                    self.versions = [self.compile(values), *self.versions]
            except UnsupportedError as error:
                self.python = self.owner.give_up(self, error, values)
        return self.run(*values)

    def compile(self, values: Any) -> Version:
        try:
            return self._compile(values)
        except (UnsupportedError, AtlasError):
            raise
        except Exception as error:  # Our fault, and no reason to withhold the result.
            raise UnsupportedError(f"{FAULT} ({error!r:.80})") from error

    def _compile(self, values: Any) -> Version:
        if len(self.versions) >= MOST_VERSIONS:
            raise UnsupportedError(f"it was compiled for {MOST_VERSIONS} sets of types already")
        program = read_program(self.excerpt, values, len(self.versions) >= SPECIAL_VERSIONS)
        stages = dict(pipeline.stages(program, self.owner.switches))
        body = stages["reuse"]
        has_loop = any(each.op in (*LOOPS, "def") for each in statements(body))
        works = any(n.op in _WORK and (n.is_array or n.op == "reduce") for n in nodes_in(body))
        if not (has_loop or works):
            raise IdleError
        aliases = Aliases(stages["read"], program.inputs)
        changes = any(isinstance(root, Input) for root in aliases.written)
        changes = changes or any(map(is_observable, nodes_in(body)))
        if changes and may_go_deep() and any(each.op == "def" for each in body):
            # If the stack ran out, Python could not start over.
            raise UnsupportedError(
                f"it recurses and has effects, with a recursion limit over {DEEP}"
            )
        run = kernel.build(program, body, self.owner.switches.fuse, self.releases_gil)
        for each in program.inputs:
            each.value = each.value if each.how == "function" else None  # Let the arrays go.
        return Version(run, program, stages, aliases, not changes)
