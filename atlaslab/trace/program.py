"""A program, built with probes and ready to run."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from atlaslab import checks, ir, progress, toolchain
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.garbage import without_collections
from atlaslab.ir.edit import expose_tail_calls
from atlaslab.toolchain.flags import split_words
from atlaslab.trace.code import Code
from atlaslab.trace.crash import crash_line
from atlaslab.trace.describe import describe
from atlaslab.trace.launch import Invocation, invocation_of, launch
from atlaslab.trace.layout import Piece, lay_out
from atlaslab.trace.numbering import Numbering, number_paths
from atlaslab.trace.probes import instrument
from atlaslab.trace.recorder import Recorder
from atlaslab.trace.run import Run

DEFAULT_LIMIT = 4 << 30
PathLike = str | os.PathLike[str]

_HERE = Path(__file__).parent
RUNTIME = _HERE / "runtime.c"
# What is cached depends on the code that made it.
_MAKERS = [
    *(_HERE / f"{name}.py" for name in ("code", "describe", "loops", "names", "recursion")),
    *(_HERE / f"{name}.py" for name in ("flow", "layout", "numbering", "probes", "shortcuts")),
    *(_HERE.parent / "ir" / f"{name}.py" for name in ("debug", "edit", "module", "trips")),
]


@dataclass(frozen=True, eq=False, repr=False)
class Program(Displayed):
    """Sources or IR, built and ready to run. `al.load` makes one."""

    build: toolchain.Build
    options: Mapping[str, object] = field(default_factory=dict)  # what `load` was given, but `opt`

    @property
    def name(self) -> str:
        return self.build.name

    @property
    def is_python(self) -> bool:
        return False

    def values_from(self, words: Sequence[str]) -> Sequence[object]:
        """Words that were typed, as `run` takes them."""
        return words

    @cached_property
    def key(self) -> str:
        return toolchain.cache.digest(self.build.key, *(file.read_bytes() for file in _MAKERS))

    @cached_property
    def module(self) -> ir.Module:
        """The IR that is traced, before any probe."""
        return expose_tail_calls(ir.parse(self.build.ir))

    @cached_property
    def pieces(self) -> list[Piece]:
        """The instructions of each of `code.blocks`."""
        return lay_out(self.module)

    @cached_property
    def numbering(self) -> Numbering:
        return number_paths(self.pieces)

    @cached_property
    @without_collections()
    def code(self) -> Code:
        def make(folder: Path) -> None:
            code = describe(self.build, self.key, self.module, self.pieces, self.numbering)
            (folder / "code.json").write_text(code.to_json())

        folder = toolchain.cache.entry(f"code {self.key} {self.name}", make)
        return Code.from_json((folder / "code.json").read_bytes())

    def executable(self, trace: bool = True) -> Path:
        """The program's file in the build cache, built now if it is not there."""
        if not trace:
            return toolchain.build_executable(self.build, "plain", lambda: self.build.ir)
        with ThreadPoolExecutor(1) as beside:

            @without_collections()
            def make_ir() -> str:
                probed = instrument(self.module, self.pieces, self.numbering)
                beside.submit(lambda: self.code)  # Python would only wait for the compiler.
                return probed

            return toolchain.build_executable(self.build, f"traced {self.key}", make_ir, [RUNTIME])

    def run(
        self,
        *words: object,
        args: Sequence[object] = (),
        stdin: str | bytes | os.PathLike[str] | None = None,
        timeout: float | None = None,
        cwd: PathLike | None = None,
        env: Mapping[str, object] | None = None,
        memory: bool = False,
        trace: bool = True,
        limit: int = DEFAULT_LIMIT,
    ) -> Run:
        """Run the program and record what it does. Its arguments come one by one, or as a list.

        `stdin` is text, bytes or a `Path` to read; without it the program sees end of file. `env`
        adds to this process's environment. `memory` also records what `al.dataflow` needs.
        Recording stops when the compressed trace reaches `limit` bytes.

        A crash, a `timeout` in seconds or an interrupt is no error: the run has the trace so far.
        """
        invocation = invocation_of(words, args, stdin, cwd, env)
        return self.invoke(invocation, timeout, memory, trace, limit)

    def invoke(
        self,
        invocation: Invocation,
        timeout: float | None = None,
        memory: bool = False,
        trace: bool = True,
        limit: int = DEFAULT_LIMIT,
    ) -> Run:
        """`run`, with what an earlier run was given."""
        checks.positive("timeout", math.inf if timeout is None else timeout, or_infinite=True)
        checks.positive("limit", limit, or_infinite=True)
        if memory and not trace:
            raise AtlasError("memory=True needs the trace. Leave out trace=False.")
        if not trace:
            executable = self.executable(trace=False)
            with progress.step(f"Running {self.name}"):
                return Run(
                    self.code, invocation, launch(executable, invocation, timeout), program=self
                )
        if memory:
            from atlaslab.trace.memory import record

            return record(self, invocation, timeout, limit)
        return self.record(self.executable(), invocation, timeout, limit)

    def record(
        self,
        executable: Path,
        invocation: Invocation,
        timeout: float | None,
        limit: int,
        share: Mapping[str, int] | None = None,
    ) -> Run:
        """Run an executable that has this program's probes."""
        code = self.code
        with progress.step(f"Running {self.name}"), Recorder(limit) as recorder:
            files = {"ATLASLAB_TRACE": recorder.descriptor, **(share or {})}
            ending = launch(executable, invocation, timeout, files, lambda: recorder.failed)
        thread, line = 0, None
        if recorder.crash and ending.exit_code < 0:
            thread = recorder.crash.stream
            line = crash_line(executable, recorder.crash.addresses, code)
        trace, truncated = recorder.trace, recorder.truncated
        return Run(code, invocation, ending, trace, truncated, thread, line, program=self)

    def __repr__(self) -> str:
        return f"<Program {self.name} at opt={self.build.opt}>"


def load(
    sources: PathLike | Iterable[PathLike] | Callable[..., object],
    *,
    flags: str | Iterable[PathLike] = (),
    opt: int = 2,
    compiler: str | Path | None = None,
    main: PathLike | None = None,
) -> Program:
    """Build a program from C, C++ or LLVM IR: a file, a list, a folder or a compile_commands.json.

    `flags` go to the compiler and the linker. `opt=0` keeps the textbook graph. `compiler` names
    a clang to use in place of the bundled one, and `main` chooses among several programs.

    A Python function is a program too, and so is the function `main` of a .py file.
    """
    flags = split_words(flags) if isinstance(flags, str) else [str(flag) for flag in flags or ()]
    if isinstance(sources, Iterable) and not isinstance(sources, str):
        sources = list(sources)
    if python := _python_in(sources):
        from atlaslab.trace.python import load_python

        return load_python(python, opt, main, flags=flags, compiler=compiler)
    assert not callable(sources)
    build = toolchain.compile_sources(sources, flags=flags, opt=opt, compiler=compiler, main=main)
    given = {"flags": flags, "compiler": compiler and str(compiler), "main": main and str(main)}
    program = Program(build, {name: value for name, value in given.items() if value})
    program.executable()  # so that a link error belongs to loading
    return program


def _python_in(sources: object) -> Callable[..., object] | Path | None:
    only = sources[0] if isinstance(sources, list) and len(sources) == 1 else sources
    if isinstance(only, str | os.PathLike) and os.fspath(only).lower().endswith(".py"):
        return Path(only).expanduser().absolute()
    return only if callable(only) else None
