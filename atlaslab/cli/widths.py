from __future__ import annotations

import click

import atlaslab as al
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds


@click.command("widths", cls=ProgramCommand)
@run_options
@threshold_options
@click.option("--kernel", "-k", type=click.IntRange(0), help="Only this kernel, by its index.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Show only the N busiest.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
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


def kernel_at(kernels: al.Kernels, index: int | None) -> al.Kernel:
    """The one that --kernel names, or else the largest."""
    if not kernels:
        raise al.AtlasError("This run has no kernel. Give it a larger input, or lower --hot.")
    if index is not None and index >= len(kernels):
        raise al.AtlasError(
            f"There is no kernel {index}. `atlaslab kernels` lists those there are."
        )
    return max(kernels.roots, key=lambda each: each.share) if index is None else kernels[index]
