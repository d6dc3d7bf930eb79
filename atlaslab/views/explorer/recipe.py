"""The Python that gives an explorer as it stands."""

import os
from pathlib import Path

from atlaslab import examples
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.run import Run


def recipe(kernels: Kernels, selection: Kernel | None, block: int | None, extra: str) -> str:
    lines = [
        "import atlaslab as al",
        "",
        *_running(kernels.run),
        f"kernels = {_call('al.find_kernels', 'run', **kernels.thresholds.used())}",
        f"kernel = {f'kernels[{selection.index}]' if selection else None}",
        "explorer = al.explore(kernel)" if selection else "explorer = al.explore(kernels)",
    ]
    if not selection and not extra:
        del lines[-2]
    if block is not None:
        lines.append(f"explorer.select_block({block})")
    lines += ["display(explorer)", extra] if extra else ["explorer"]
    if any("Path(" in line for line in lines):
        lines[:0] = ["from pathlib import Path", ""]
    return "\n".join(lines)


def _running(run: Run) -> list[str]:
    if run.program is None:
        return [f"run = al.open({_short(run.file or Path('run.atlas'))!r})"]
    build, given = run.program.build, run.invocation
    sources = [_source(source) for source in build.sources]
    values = list(map(repr, given.args))
    if given.call:
        # A function and its arrays are the notebook's own, so only their names can be given.
        sources = sources if run.program.options else [_Code(build.name)]
        values = list(given.call.written)
    loading = dict(run.program.options) | ({} if build.opt == 2 else {"opt": build.opt})
    stopped = run.timed_out or run.interrupted
    running = {
        "stdin": _stdin(given.stdin),
        "timeout": float(f"{run.seconds:.2g}") if stopped else None,
        "cwd": _short(given.cwd) if given.cwd and given.cwd != Path.cwd() else None,
        "env": given.env or None,
        "memory": True if run.memory is not None else None,
    }
    return [
        "program = " + _call("al.load", repr(sources if sources[1:] else sources[0]), **loading),
        "run = " + _call("program.run", *values, **running),
    ]


class _Code(str):
    """Text that is Python already."""

    __repr__ = str.__str__


def _source(path: Path) -> str:
    if path.stem in examples.names() and path == examples.path(path.stem):
        return _Code(f"al.examples.path({path.stem!r})")
    return _short(path)


def _stdin(stdin: bytes | Path | None) -> object:
    if isinstance(stdin, Path):
        return _Code(f"Path({_short(stdin)!r})")
    return stdin.decode() if stdin and stdin.isascii() else stdin


def _call(function: str, *arguments: str, **keywords: object) -> str:
    named = [f"{name}={value!r}" for name, value in keywords.items() if value is not None]
    return f"{function}({', '.join([*arguments, *named])})"


def _short(path: Path) -> str:
    """Relative if it is under this folder, so that the notebook can move with its files."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
