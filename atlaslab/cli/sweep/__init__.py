import ast
import functools
import re
from pathlib import Path
from typing import Any

import click

import atlaslab as al
from atlaslab.cli.common import array_from, json_option
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.cli.sweep.points import PLACEHOLDER, THRESHOLDS, measure
from atlaslab.cli.sweep.suite import is_suite, read_suite
from atlaslab.files import write_file
from atlaslab.kernels.thresholds import Thresholds

_AXES = (*THRESHOLDS, "opt", "length", "array")
_OUTPUTS = (".pdf", ".svg", ".png", ".csv", ".html")


@click.command("sweep", cls=ProgramCommand)
@run_options
@threshold_options
@click.option("--vary", "-v", multiple=True, metavar="NAME=A,B,C", help="An axis.")
@click.option("--workers", type=int, help="Local processes: by default one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to use instead.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option(
    "--output", "-o", "--html", "outputs", multiple=True, type=Path, metavar="FILE",
    help="Also save a figure (.pdf, .svg, .png), the table (.csv) or the plots as a page (.html).",
)  # fmt: skip
@click.option("--value", metavar="COLUMN", help="What the figure shows.")
@click.option("--x", metavar="COLUMN", help="What goes across the figure.")
@click.option("--series", metavar="COLUMN", help="A line or a bar for each of its values.")
@click.option("--panels", metavar="COLUMN", help="A panel for each of its values.")
@click.option("--log", is_flag=True, help="A logarithmic vertical axis.")
@click.option("--width", type=float, metavar="INCHES", help="By default one column of a paper.")
def command(
    source: Source,
    thresholds: Thresholds,
    vary: tuple[str, ...],
    workers: int | None,
    scheduler: str | None,
    as_json: bool,
    as_csv: bool,
    outputs: tuple[Path, ...],
    **figure: Any,
) -> None:
    """Find kernels, mine frames and model a CGRA at each point of a grid.

    An axis is a threshold, method, opt, length (of frames), array (4x4, a preset or a JSON file),
    or a name that stands as {NAME} in the flags or the arguments. Its values are a list, or
    START:STOP:COUNT for evenly spaced ones.

    For several programs, FILE is a .txt with a line for each, such as `blur: blur.c -- 512`.
    """
    from atlaslab.sweeps.results import csv_of

    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    if scheduler and workers is not None:
        raise click.UsageError("--workers is for a local sweep. Give it or --scheduler, not both.")
    for output in outputs:
        if output.suffix.lower() not in _OUTPUTS:
            raise al.AtlasError(f"Cannot save {output}. End its name in {', '.join(_OUTPUTS)}.")
        if not output.expanduser().parent.is_dir():
            raise al.AtlasError(f"Cannot save {output}. Make its folder first.")
    sources = read_suite(source) if is_suite(source) else {"": source}
    grid = _grid(vary, sources)
    placed = set().union(*map(_placed, sources.values()))
    if unknown := grid.keys() - placed - {*_AXES, "" if "" in sources else "program"}:
        raise al.AtlasError(
            f"Nothing uses {min(unknown)}. Vary {', '.join(_AXES)}, or write "
            f"{{{min(unknown)}}} in the flags or the arguments."
        )
    named = () if "array" in placed else grid.get("array", ())
    arrays = {name: array_from(str(name)) for name in named}
    client = _connect(scheduler)
    wanted = sources if "" in sources else grid["program"]
    subjects = {name: _subject(name, sources[name], grid) for name in wanted}
    function = functools.partial(measure, subjects, arrays, thresholds)
    table = al.sweep(function, grid, client, workers=workers)
    if as_json:
        click.echo(table.to_json(orient="records", indent=2, double_precision=15))
    elif as_csv:
        click.echo(csv_of(table), nl=False)
    else:
        click.echo(table.fillna({"error": ""}).to_string(index=False))
    if table["error"].notna().all():
        raise al.AtlasError(f"Every point failed. The first: {table['error'][0]}")
    _save(table, outputs, {name: given for name, given in figure.items() if given is not None})


def _grid(vary: tuple[str, ...], sources: dict[str, Source]) -> dict[str, list[Any]]:
    grid = dict(map(_axis, vary))
    if len(grid) < len(vary):
        raise click.UsageError("Give each --vary a different name.")
    if "" in sources:
        if not grid:
            raise click.UsageError("Give an axis, such as --vary hot=64,512.")
        return grid
    names = list(map(str, grid.pop("program", sources)))
    if unknown := [name for name in names if name not in sources]:
        raise al.AtlasError(f"The list has no {unknown[0]}. Choose from {', '.join(sources)}.")
    return {"program": names} | grid


def _placed(source: Source) -> set[str]:
    return set(PLACEHOLDER.findall(" ".join([*source.flags, *source.args])))


def _subject(name: str, source: Source, grid: dict[str, list[Any]]) -> Any:
    """The run, unless it differs from point to point."""
    if not grid.keys() & {*_placed(source), "opt"}:
        try:
            return source.run()
        except al.AtlasError as error:
            raise al.AtlasError(f"{name}: {error}" if name else str(error)) from None
    if source.stdin == Path("-"):
        raise al.AtlasError("The program runs many times here. Give --stdin a file.")
    return source


def _save(table: Any, outputs: tuple[Path, ...], options: dict[str, Any]) -> None:
    from atlaslab.sweeps.results import csv_of

    figure = None
    # The table goes first, so that a mistake in the figure's options loses no result.
    for output in sorted(outputs, key=lambda path: path.suffix.lower() != ".csv"):
        if output.suffix.lower() == ".csv":
            write_file(output, csv_of(table).encode())
        elif output.suffix.lower() == ".html":
            al.explore_sweep(table).save_html(output)
        else:
            figure = figure or al.plot_sweep(table, labels={"length": "frame length"}, **options)
            figure.save(output)
        click.echo(f"Saved {output}", err=True)


def _axis(text: str) -> tuple[str, list[Any]]:
    name, _, listed = (part.strip() for part in text.partition("="))
    listed = listed.removesuffix(",")
    if not name or not listed:
        raise click.UsageError(f"--vary {text} needs a name and values, as in hot=64,512.")
    ends = [_number(word) for word in listed.split(":")]
    if len(ends) != 3 or any(isinstance(each, str) for each in ends):
        return name, [_number(word) for word in listed.split(",")]
    start, stop, count = ends
    if not isinstance(count, int) or not 2 <= count <= 1_000_000:
        raise click.UsageError(f"In --vary {text}, COUNT must be from 2 to 1,000,000.")
    values = [round(start + (stop - start) * at / (count - 1), 12) for at in range(count)]
    whole = isinstance(start + stop, int) and (stop - start) % (count - 1) == 0
    return name, [round(each) for each in values] if whole or name in ("hot", "radius") else values


def _number(word: str) -> Any:
    word = word.strip()
    if not re.fullmatch(r"[-+]?(0|[1-9]\d*|\d*\.\d+)(e[-+]?\d+)?", word, re.IGNORECASE | re.ASCII):
        return word
    number = ast.literal_eval(word)
    # 1e5 is a way to write a whole number, which is what a program's argument should get.
    return int(number) if "e" in word.lower() and number < 1e18 and number % 1 == 0 else number


def _connect(address: str | None) -> Any:
    if address is None:
        return None
    from distributed import Client

    try:
        return click.get_current_context().with_resource(Client(address, timeout=10))
    except (OSError, ValueError) as error:
        raise al.AtlasError(f"No scheduler answers: {error}. Check --scheduler.") from error
