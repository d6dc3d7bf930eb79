import click

import atlaslab as al
from atlaslab.cli.common import json_option, kernel_at, kernel_option
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds


@click.command("widths", cls=ProgramCommand)
@run_options
@threshold_options
@kernel_option("Only this kernel, by its index.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Show only the N busiest.")
@json_option
def command(
    source: Source, thresholds: Thresholds, kernel: int | None, top: int | None, as_json: bool
) -> None:
    """Print the bits that each integer operation really used. The program is run twice."""
    run = source.run()
    subject = (
        run if kernel is None else kernel_at(al.find_kernels(run, **thresholds.used()), kernel)
    )
    widths = al.profile_widths(subject)
    click.echo(widths.to_json() if as_json else widths.to_text(top))
