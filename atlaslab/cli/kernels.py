import click

import atlaslab as al
from atlaslab.cli.options import (
    ProgramCommand,
    Source,
    format_options,
    run_options,
    threshold_options,
)
from atlaslab.kernels.thresholds import Thresholds


@click.command("kernels", cls=ProgramCommand)
@run_options
@threshold_options
@format_options
@click.option("--top", type=click.IntRange(1), metavar="N", help="Show only the N largest.")
def command(source: Source, thresholds: Thresholds, form: str, top: int | None) -> None:
    """Run a program, or open a saved run, and print its nested kernels."""
    run = source.run()
    kernels = al.find_kernels(run, **thresholds.used())
    if form != "text":
        click.echo(getattr(kernels, f"to_{form}")())
        return
    click.echo(kernels.to_text(top))
    if regions := al.find_regions(run):
        click.echo(f"\n{regions}")
