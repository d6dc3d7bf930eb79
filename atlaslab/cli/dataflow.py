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


@click.command("dataflow", cls=ProgramCommand)
@run_options
@threshold_options
@format_options
@click.option("--depth", type=click.IntRange(0), help="Fold deeper kernels; 0 is the outermost.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Show only the N largest.")
def command(
    source: Source, thresholds: Thresholds, form: str, depth: int | None, top: int | None
) -> None:
    """Run a program with its memory traced, and print the bytes that pass between its kernels."""
    graph = al.dataflow(al.find_kernels(source.run(memory=True), **thresholds.used()), depth)
    click.echo(graph.to_text(top) if form == "text" else getattr(graph, f"to_{form}")())
