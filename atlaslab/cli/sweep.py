import ast
import dataclasses
import functools
import re
from pathlib import Path
from typing import Any

import click

import atlaslab as al
from atlaslab.cli.common import json_option
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds

_THRESHOLDS = [each.name for each in dataclasses.fields(Thresholds)]
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


@click.command("sweep", cls=ProgramCommand)
@run_options
@threshold_options
@click.option("--vary", "-v", multiple=True, required=True, metavar="NAME=A,B,C", help="An axis.")
@click.option("--workers", type=int, help="Local processes: by default one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to use instead.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("--html", type=click.Path(path_type=Path), help="Also save the plots as a page.")
def command(
    source: Source,
    thresholds: Thresholds,
    vary: tuple[str, ...],
    workers: int | None,
    scheduler: str | None,
    as_json: bool,
    as_csv: bool,
    html: Path | None,
) -> None:
    """Find a program's kernels at each point of a grid.

    An axis is a threshold, method, opt, length (of frames), or a name that stands as {NAME} in the
    flags or the arguments. Its values are a list, or START:STOP:COUNT for evenly spaced ones.
    """
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    grid = dict(map(_axis, vary))
    if len(grid) < len(vary):
        raise click.UsageError("Give each --vary a different name.")
    placed = set(re.findall(r"\{(\w+)\}", " ".join([*source.flags, *source.args])))
    if unknown := grid.keys() - placed - {*_THRESHOLDS, "opt", "length"}:
        raise al.AtlasError(
            f"Nothing uses {min(unknown)}. Vary {', '.join(_THRESHOLDS)}, opt or length, or write "
            f"{{{min(unknown)}}} in the flags or the arguments."
        )
    subject = source if grid.keys() & {*placed, "opt"} else source.run()
    if subject is source and source.stdin == Path("-"):
        raise al.AtlasError("The program runs many times here. Give --stdin a file.")
    function = functools.partial(_measure, subject, thresholds)
    table = al.sweep(function, grid, _connect(scheduler), workers=workers)
    if html:
        al.explore_sweep(table).save_html(html)
    if as_json:
        click.echo(table.to_json(orient="records", indent=2, double_precision=15))
    elif as_csv:
        click.echo(table.map(_as_text).to_csv(index=False), nl=False)
    else:
        click.echo(table.fillna({"error": ""}).to_string(index=False))
    if table["error"].notna().all():
        raise al.AtlasError(f"Every point failed. The first: {table['error'][0]}")


def _measure(subject: Any, thresholds: Thresholds, /, **point: Any) -> dict[str, Any]:
    run = _filled(subject, point).run() if isinstance(subject, Source) else subject
    chosen = dataclasses.replace(thresholds, **{n: point[n] for n in _THRESHOLDS if n in point})
    kernels = al.find_kernels(run, **chosen.used())
    row = {"coverage": kernels.coverage, "kernels": len(kernels), "instructions": run.instructions}
    if "length" in point:
        row["frame_coverage"] = al.mine_frames(run, length=point["length"]).coverage
    return row | {"exit_code": run.exit_code}


def _filled(source: Source, point: dict[str, Any]) -> Source:
    def fill(words: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(re.sub(r"\{(\w+)\}", lambda m: str(point.get(m[1], m[0])), w) for w in words)

    opt = point.get("opt", source.opt)
    return dataclasses.replace(source, flags=fill(source.flags), args=fill(source.args), opt=opt)


def _axis(text: str) -> tuple[str, list[Any]]:
    name, _, listed = text.partition("=")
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
    plain = re.fullmatch(r"-?(0|[1-9]\d*|\d*\.\d+)(e-?\d+)?", word)
    return ast.literal_eval(word) if plain else word


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts as a formula does."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA) else cell


def _connect(address: str | None) -> Any:
    if address is None:
        return None
    from distributed import Client

    try:
        return click.get_current_context().with_resource(Client(address, timeout=10))
    except (OSError, ValueError) as error:
        raise al.AtlasError(f"No scheduler answers: {error}. Check --scheduler.") from error
