from pathlib import Path

import click

import atlaslab as al
from atlaslab.cli.common import array_from, array_option, base_options, json_option, named_numbers
from atlaslab.cli.knowledge import machine_from, machine_option
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds


@click.command("plan", cls=ProgramCommand)
@run_options
@threshold_options
@base_options
@machine_option
@click.option("--gpu/--no-gpu", default=True, help="Whether a GPU may be used.")
@click.option(
    "--gpu-figure", "-g", "figures", multiple=True, metavar="NAME=NUMBER", help="Describe it."
)
@click.option("--cgra/--no-cgra", default=True, help="Whether a CGRA may be used.")
@array_option
@json_option
def command(
    source: Source,
    thresholds: Thresholds,
    knowledge: Path | bool,
    machine: Path | None,
    gpu: bool,
    figures: tuple[str, ...],
    cgra: bool,
    array: str | None,
    as_json: bool,
) -> None:
    """Assign a program's steps to CPU variants, a GPU or a CGRA, for the least modelled time."""
    from atlaslab.tune.knowledge import Gpu

    described = Gpu().replace(**named_numbers("--gpu-figure", figures))
    tiles = array and array_from(array)
    on = {
        "gpu": gpu and described,
        "cgra": cgra and (tiles or True),
        "machine": machine_from(machine),
    }
    kernels = al.find_kernels(source.run(memory=True), **thresholds.used())
    plan = al.plan(kernels, **on, knowledge=knowledge)  # type: ignore[arg-type]
    click.echo(plan.to_json() if as_json else repr(plan))
