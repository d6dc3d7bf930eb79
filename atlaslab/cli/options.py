"""What the verbs share: naming a program and its input, and the detectors' thresholds.

@click.command("verb", cls=ProgramCommand)
@run_options
@threshold_options
def command(source: Source, thresholds: Thresholds) -> None:
    kernels = find_kernels(source.run(), **thresholds.used())
"""

import dataclasses
import functools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import atlaslab as al
from atlaslab.checks import positive
from atlaslab.cli.common import json_option
from atlaslab.errors import shell_wording
from atlaslab.kernels.thresholds import METHODS, Thresholds

if TYPE_CHECKING:
    from atlaslab.trace.program import Program
    from atlaslab.trace.run import Run

Callback = Callable[..., None]
_ARGS = "atlaslab.args"
_SAVED = ".atlas"
_COMPILER_FLAGS = ("-D", "-I", "-L", "-U", "-W", "-l", "-m")


class ProgramCommand(click.Command):
    """A verb whose words after `--` are the program's arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_ARGS] = tuple(args[end + 1 :])
        try:
            return super().parse_args(ctx, args[:end])
        except click.NoSuchOption as error:
            if error.option_name not in _COMPILER_FLAGS:
                raise
            advice = 'Give the compiler its flags with -f, as in -f "-Iinc -DN=9".'
            raise click.UsageError(f"{error.message} {advice}", ctx) from None

    def invoke(self, ctx: click.Context) -> Any:
        with shell_wording():
            return super().invoke(ctx)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS...]"]


@dataclass(frozen=True)
class Source:
    """Where a verb's run comes from: sources to build and run, or a saved run."""

    files: tuple[Path, ...]
    args: tuple[str, ...]
    flags: tuple[str, ...]
    opt: int
    compiler: str | None
    main: str | None
    stdin: Path | None
    timeout: float | None
    cwd: Path | None
    env: tuple[str, ...]
    limit: float | None

    def program(self, function: Callable[..., Any] | None = None) -> "Program":
        """From the files, or from a Python function in their place."""
        from atlaslab.toolchain.flags import split_words

        flags = [word for text in self.flags for word in split_words(text)]
        return al.load(
            function or self.files,
            flags=flags,
            opt=self.opt,
            compiler=self.compiler,
            main=self.main,
        )

    def run(self, **options: Any) -> "Run":
        """The run, with a line on stderr if it did not end well. `options` go to `Program.run`."""
        run = self._open() if self._saved else self.execute(self.program(), **options)
        if run.exit_code or run.truncated:
            click.echo(run.outcome, err=True)
            click.echo("".join(run.stderr.splitlines(keepends=True)[-10:]), err=True, nl=False)
        return run

    @property
    def _saved(self) -> bool:
        return any(file.suffix.lower() == _SAVED for file in self.files)

    def _open(self) -> "Run":
        if len(self.files) > 1 or self.args or self.flags or self.stdin:
            raise al.AtlasError("A saved run is not run again. Give it alone, or give the sources.")
        return al.open(self.files[0])

    def execute(self, program: "Program", /, *first: object, **options: Any) -> "Run":
        if unnamed := [setting for setting in self.env if "=" not in setting[1:]]:
            raise al.AtlasError(f"--env {unnamed[0]} has no value. Write it as NAME=VALUE.")
        if self.limit is not None:
            options["limit"] = math.ceil(positive("--limit", self.limit) * 1e6)
        stdin = sys.stdin.buffer.read() if self.stdin == Path("-") else self.stdin
        env = dict(setting.split("=", 1) for setting in self.env)
        values = (*first, *program.values_from(self.args))
        return program.run(
            *values, stdin=stdin, timeout=self.timeout, cwd=self.cwd, env=env, **options
        )


_PATH = click.Path(path_type=Path, allow_dash=True)
_RUN_OPTIONS = (
    click.argument("files", nargs=-1, required=True, type=_PATH, metavar="FILE..."),
    click.option("--flags", "--flag", "-f", multiple=True, help='Compiler flags: -f "-DN=9 -lz".'),
    click.option("--opt", "-O", default=2, show_default=True, help="Optimisation level, 0 to 3."),
    click.option("--compiler", help="A clang to use in place of the bundled one."),
    click.option("--main", help="Which program or Python function, among several."),
    click.option("--stdin", type=_PATH, help="A file for the program to read; - passes ours on."),
    click.option("--timeout", type=float, help="Stop the program after so many seconds."),
    click.option("--cwd", type=_PATH, help="The folder to run the program in."),
    click.option("--env", multiple=True, metavar="NAME=VALUE", help="Add to its environment."),
    click.option("--limit", type=float, metavar="MB", help="Stop recording at this trace size."),
)


def run_options(command: Callback) -> Callback:
    """Adds FILE... and the options of building and running; passes them as `source`."""

    @functools.wraps(command)
    def gathered(**options: Any) -> None:
        options["args"] = click.get_current_context().meta.get(_ARGS, ())
        given = {each.name: options.pop(each.name) for each in dataclasses.fields(Source)}
        command(source=Source(**given), **options)

    return functools.reduce(lambda wrapped, add: add(wrapped), reversed(_RUN_OPTIONS), gathered)


def threshold_options(command: Callback) -> Callback:
    """Adds --method and a flag for each threshold; passes them as `thresholds`."""

    @functools.wraps(command)
    def gathered(**options: Any) -> None:
        given = {each.name: options.pop(each.name) for each in dataclasses.fields(Thresholds)}
        command(thresholds=Thresholds(**given), **options)

    wrapped: Callback = gathered
    for each in reversed(Thresholds.tunable()):
        about = {"type": each.type, "default": each.default, "help": f"{each.metadata['help']}."}
        wrapped = click.option(f"--{each.name}", show_default=True, **about)(wrapped)
    choice = click.Choice(METHODS)
    return click.option("--method", type=choice, default=METHODS[0], help="The detector.")(wrapped)


def format_options(command: Callback) -> Callback:
    """Adds --json and --dot; passes "text", "json" or "dot" as `form`."""

    @json_option
    @click.option("--dot", is_flag=True, help="Print a graph for Graphviz.")
    @functools.wraps(command)
    def gathered(as_json: bool, dot: bool, **options: Any) -> None:
        if as_json and dot:
            raise click.UsageError("Give --json or --dot, not both.")
        command(form="json" if as_json else "dot" if dot else "text", **options)

    return gathered
