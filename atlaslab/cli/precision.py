from pathlib import Path
from typing import Any

import click

import atlaslab as al
from atlaslab.cli.common import input_option, json_option, kernel_option, outlinable_at
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds


@click.command("precision", cls=ProgramCommand)
@run_options
@threshold_options
@kernel_option()
@click.option("--error", "-e", type=float, help="The relative error allowed.  [default: 1e-06]")
@input_option
@click.option("--calls", type=int, help="How many to capture from each run.  [default: 4]")
@click.option("--keep", multiple=True, metavar="NAME", help="Leave this variable a double.")
@click.option("--arrays/--no-arrays", default=None, help="Whether arrays passed in may change.")
@click.option("--seconds", type=float, help="How long to search for.  [default: 60]")
@click.option("--bits", type=int, help="For digits: one width for all layers, set by hand.")
@click.option("--epochs", type=int, help="For digits: how many to train for.  [default: 15]")
@click.option("--every", type=int, help="For digits: epochs between choices.  [default: 3]")
@json_option
def command(
    source: Source, thresholds: Thresholds, kernel: int | None, as_json: bool, **options: Any
) -> None:
    """Find which of a kernel's doubles can be floats, and print the changed C.

    `atlaslab precision digits` instead trains a small network at narrow widths, with PyTorch.
    """
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if source.files == (Path("digits"),) and not source.files[0].exists():
        training = al.tune_precision("digits", **given)
        table = training.to_pandas()
        text = f"{table.to_string(index=False)}\n{training.summary}"
        click.echo(table.to_json(orient="records") if as_json else text)
        return
    kernels = al.find_kernels(source.run(), **thresholds.used())
    found = al.tune_precision(outlinable_at(kernels, kernel), **given)
    click.echo(found.to_json() if as_json else f"{found!r}\n\n{found.c}".rstrip())
