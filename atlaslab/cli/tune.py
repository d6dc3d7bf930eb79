import json
from pathlib import Path
from typing import Any

import click

import atlaslab as al
from atlaslab.cli.common import (
    base_options,
    input_option,
    json_option,
    kernel_option,
    outlinable_at,
    pairs,
)
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("tune", cls=ProgramCommand)
@run_options
@threshold_options
@kernel_option()
@input_option
@click.option("--seconds", default=60.0, show_default=True, help="How long to tune for.")
@click.option("--candidate", "candidates", multiple=True, type=_FILE, help="A C file of your own.")
@click.option("--recipe", "recipes", multiple=True, help='A recipe: "permute i k j; tile j=64".')
@click.option("--feature", "features", multiple=True, metavar="NAME=C", help="Also dispatch on it.")
@click.option("--reassociate", is_flag=True, help="Let variants reorder floating-point sums.")
@click.option("--tolerance", type=float, help="The relative error allowed in results.")
@click.option("--threads", default=1, show_default=True, help="How many a variant may use.")
@click.option("--trials", type=int, help="The most variants to generate.")
@base_options
@click.option("--export", type=Path, metavar="FOLDER", help="Write the tuned program there.")
@click.option("--overwrite", is_flag=True, help="Let --export replace files.")
@json_option
def command(
    source: Source,
    thresholds: Thresholds,
    kernel: int | None,
    inputs: tuple[str, ...],
    candidates: tuple[Path, ...],
    recipes: tuple[str, ...],
    features: tuple[str, ...],
    export: Path | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Search for faster variants of a kernel, and learn which to use for which call.

    The kernels are found in a run with the arguments after --. It is tuned on each --input, or
    else on that run.
    """
    named = pairs("--feature", features, "NAME=EXPRESSION")
    # Better said now than after a minute's tuning.
    if export and not overwrite and export.exists() and (export.is_file() or any(export.iterdir())):
        raise al.AtlasError(f"{export} is not empty. Name another folder, or add --overwrite.")
    kernels = al.find_kernels(source.run(), **thresholds.used())
    tuning = al.autotune(
        outlinable_at(kernels, kernel),
        inputs or None,
        candidates=[*candidates, *map(al.Recipe, recipes)],
        features=named,
        **options,
    )
    click.echo(json.dumps(tuning.to_dict(), indent=2) if as_json else repr(tuning))
    if export:
        click.echo(f"Wrote {tuning.export(export, overwrite)}", err=True)
