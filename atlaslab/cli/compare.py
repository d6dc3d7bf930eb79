from pathlib import Path

import click

import atlaslab as al
from atlaslab.cli.options import format_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds


@click.command("compare")
@click.argument("a", type=Path, metavar="A.atlas")
@click.argument("b", type=Path, metavar="B.atlas")
@threshold_options
@format_options
def command(a: Path, b: Path, thresholds: Thresholds, form: str) -> None:
    """Show how kernels differ between two runs that `atlaslab run` saved."""
    comparison = al.compare(al.open(a), al.open(b), **thresholds.used())
    click.echo(getattr(comparison, f"to_{form}")())
