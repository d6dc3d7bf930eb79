"""The `atlaslab` command. Each module here that holds a `command` is a verb."""

import atexit
import gc
import importlib
import pkgutil
from typing import Any

import click

from atlaslab.errors import AtlasError, shell_wording

_NOT_VERBS = {"common", "options"}


class _Verbs(click.Group):
    """Imports a verb only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({module.name for module in pkgutil.iter_modules(__path__)} - _NOT_VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with shell_wording():
                return super().invoke(ctx)
        except AtlasError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="atlaslab")
def main() -> None:
    """Find, see and accelerate the kernels of real programs."""


def console() -> None:
    """The command, in a process of its own."""
    # Imports and IR make many objects and little garbage. Looking for it took a fifth of the time.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)
    main(prog_name="atlaslab")
