"""The errors that a user can cause."""


class AtlasError(Exception):
    """Something the user can fix. The message names the cause and the next step."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through our internals.
        return [f"{type(self).__name__}: {self}"]


class CompileError(AtlasError):
    """The compiler or the linker refused the program. The message quotes it."""
