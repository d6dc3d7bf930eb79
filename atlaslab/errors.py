"""The errors that a user can cause."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_in_shell = ContextVar("in_shell", default=False)


class AtlasError(Exception):
    """Something the user can fix. The message names the cause and the next step."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through our internals.
        return [f"{type(self).__name__}: {self}"]


class CompileError(AtlasError):
    """The compiler or the linker refused the program. The message quotes it."""


def path_from(given: object) -> Path:
    """A file's name as a user gave it, with `~` expanded."""
    if not isinstance(given, str | os.PathLike):
        raise AtlasError(f"{given!r} is not a path. Give a file's name, as a string or a Path.")
    return Path(given).expanduser()


def worded(python: str, *, shell: str) -> str:
    """Advice in the words that the user can type: `worded("memory=True", shell="--memory")`."""
    return shell if _in_shell.get() else python


@contextmanager
def shell_wording() -> Iterator[None]:
    token = _in_shell.set(True)
    try:
        yield
    finally:
        _in_shell.reset(token)
