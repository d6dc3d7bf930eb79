from pathlib import Path

import click

import atlaslab as al
from atlaslab.cli.common import array_from, array_option, base_options, json_option
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds


@click.command("overview", cls=ProgramCommand)
@run_options
@threshold_options
@base_options
@click.option("--seconds", default=0.0, help="Tune the largest kernels for this long, to measure.")
@click.option(
    "--model", "models", multiple=True, type=Path, help="From `synthesize`, to match and measure."
)
@array_option
@json_option
def command(
    source: Source,
    thresholds: Thresholds,
    knowledge: Path | bool,
    seconds: float,
    models: tuple[Path, ...],
    array: str | None,
    as_json: bool,
) -> None:
    """Rank kernels by the gain within reach: what to tune, replace or accelerate."""
    cgra, learned = array_from(array) if array else None, list(map(al.read_model, models))
    kernels = al.find_kernels(source.run(), **thresholds.used())
    matches = al.match(kernels, learned, trial=False) if learned else ()
    found = al.overview(kernels, matches=matches, seconds=seconds, cgra=cgra, knowledge=knowledge)
    click.echo(found.to_json() if as_json else repr(found))
