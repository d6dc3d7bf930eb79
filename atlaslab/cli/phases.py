import click

import atlaslab as al
from atlaslab.cli.common import json_option
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds


@click.command("phases", cls=ProgramCommand)
@run_options
@threshold_options
@click.option("--windows", default=512, show_default=True, help="How many to cut the run into.")
@click.option("--shortest", default=0.05, show_default=True, help="A phase's least share of it.")
@json_option
def command(
    source: Source, thresholds: Thresholds, windows: int, shortest: float, as_json: bool
) -> None:
    """Run a program, or open a saved run, and print its phases."""
    kernels = al.find_kernels(source.run(), **thresholds.used())
    phases = al.find_phases(kernels, windows=windows, shortest=shortest)
    click.echo(phases.to_json() if as_json else repr(phases))
