"""The explorer: a run's kernels on its graph and its source, with live thresholds."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from atlaslab.displayed import Listed
from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.kernels.thresholds import Thresholds
from atlaslab.toolchain.flags import split_words
from atlaslab.trace.file import open as open_run
from atlaslab.trace.program import PathLike, Program, load
from atlaslab.trace.run import Run
from atlaslab.views.explorer.view import Explorer, changed

if TYPE_CHECKING:
    from atlaslab.synth.matching.results import Matches

__all__ = ["Explorer", "explore"]


def explore(
    subject: PathLike | Iterable[PathLike] | Callable[..., Any] | Program | Run | Kernels | Kernel,
    args: Sequence[object] | str = (),
    *,
    flags: str | Iterable[PathLike] | None = None,
    opt: int | None = None,
    compiler: PathLike | None = None,
    main: PathLike | None = None,
    stdin: str | bytes | os.PathLike[str] | None = None,
    timeout: float | None = None,
    cwd: PathLike | None = None,
    env: Mapping[str, object] | None = None,
    memory: bool | None = None,
    limit: int | None = None,
    **thresholds: Any,
) -> Explorer:
    """Build and run a program, find its kernels, and show them.

    `subject` is whatever `load` takes, a `.atlas` file, or the result of any later step. `args` is
    a list, or a string that is split as a shell would. The keywords are those of `load`,
    `Program.run` and `find_kernels`.
    """
    if matches := _as_matches(subject):
        subject = matches[0].kernel
    loading = _given(flags=flags, opt=opt, compiler=compiler, main=main)
    running = _given(stdin=stdin, timeout=timeout, cwd=cwd, env=env, memory=memory, limit=limit)
    if not isinstance(args, Sequence | None):
        raise AtlasError(f"args is a {type(args).__name__}. Put the arguments in a list.")
    words = split_words(args) if isinstance(args, str) else args or ()
    found = isinstance(subject, Kernel | Kernels)
    # Checked first, since the run may be long.
    chosen = changed(subject.thresholds if found else Thresholds(), thresholds)  # type: ignore[union-attr]

    if isinstance(subject, str | os.PathLike) and os.fspath(subject).lower().endswith(".atlas"):
        subject = open_run(subject)
    if isinstance(subject, Run | Kernel | Kernels):
        _refuse([*loading, *running, *["args"] * bool(words)], "has run")
        run = subject if isinstance(subject, Run) else subject.run
    else:
        _refuse(list(loading) if isinstance(subject, Program) else [], "is built")
        program = subject if isinstance(subject, Program) else load(subject, **loading)
        values = program.values_from(split_words(args)) if isinstance(args, str) else words
        run = program.run(args=values, **running)
    explorer = Explorer(run, **asdict(chosen))
    if isinstance(subject, Kernel):
        explorer.selection = subject
    if matches:
        explorer.mark(matches)
    return explorer


def _as_matches(subject: object) -> "Matches | None":
    # The usual subjects are told apart first, since importing the matcher takes a while.
    if not isinstance(subject, Listed) or isinstance(subject, Kernels):
        return None
    from atlaslab.synth.matching.results import Matches

    if not isinstance(subject, Matches):
        return None
    if not subject:
        raise AtlasError("No kernel matched, so there is nothing to mark. See matches.unmatched.")
    return subject


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _refuse(names: list[str], state: str) -> None:
    if names:
        raise AtlasError(
            f"This program {state} already, so {names[0]} would have no effect. "
            "Leave it out, or pass the source files."
        )
