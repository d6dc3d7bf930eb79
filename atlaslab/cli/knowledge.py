import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

import atlaslab as al
from atlaslab.cli.common import (
    base_options,
    json_option,
    kernel_option,
    knowledge_file_option,
    named_numbers,
    outlinable_at,
)
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.export import printable, table
from atlaslab.kernels.thresholds import Thresholds
from atlaslab.tune.knowledge.records import format_sizes
from atlaslab.units import format_joules, format_seconds, format_speedup

if TYPE_CHECKING:
    from atlaslab.tune.knowledge import KnowledgeBase, Machine
    from atlaslab.tune.knowledge.size_model import SizeModel

machine_option = click.option(
    "--machine",
    type=click.Path(path_type=Path, dir_okay=False, exists=True),
    help="A CPU to model in place of this one, as `calibrate --json` describes it.",
)


def machine_from(file: Path | None) -> "Machine | None":
    try:
        return al.Machine.from_json(file.read_bytes()) if file else None
    except al.AtlasError as error:
        raise al.AtlasError(f"{file}: {error}") from None


@click.group("knowledge")
def command() -> None:
    """See what has been measured, and model time from it."""


@command.command()
@knowledge_file_option
@click.option("--json", "as_json", is_flag=True, help="Print every measurement, as JSON.")
def show(knowledge: Path | None, as_json: bool) -> None:
    """List the kernels that have been timed, with the fastest variant of each."""
    base = al.KnowledgeBase(knowledge)
    click.echo(
        base.to_pandas().to_json(orient="records", indent=2, double_precision=15)
        if as_json
        else _summary(base)
    )


def _summary(base: "KnowledgeBase") -> str:
    rows = [
        (
            *(f"{each.measurements:,}", f"{each.variants:,}", format_speedup(each.speedup)),
            f"{each.kernel}: {each.best}" + f" at {format_sizes(each.sizes)}" * bool(each.sizes),
        )
        for each in base.summary()
    ]
    lines = table(("timings", "variants", "gain", "kernel: fastest"), rows) if rows else []
    return "\n".join([printable(repr(base).strip("<>")), *lines])


@command.command()
@base_options
@json_option
def calibrate(knowledge: Path | bool, as_json: bool) -> None:
    """Measure this machine for the surrogate model."""
    machine = al.calibrate(knowledge)
    rows = [(f"{value:.4g}", basis, f"{name}: {of}") for name, value, of, basis in machine.rows()]
    lines = [printable(machine.name), *table(("value", "basis", "figure"), rows)]
    click.echo(machine.to_json() if as_json else "\n".join(lines))


@command.command(cls=ProgramCommand)
@run_options
@threshold_options
@base_options
@machine_option
@click.option("--memory/--no-memory", default=True, help="Trace memory, for exact footprints.")
@json_option
def predict(
    source: Source,
    thresholds: Thresholds,
    knowledge: Path | bool,
    machine: Path | None,
    memory: bool,
    as_json: bool,
) -> None:
    """Run a program traced, and model its untraced time and energy."""
    described = machine_from(machine)
    found = al.predict_time(source.run(memory=memory), described, knowledge=knowledge)
    if as_json:
        facts = {"program": found.run.name, "machine": found.machine.name}
        figures = {"modelled_seconds": found.seconds, "modelled_joules": found.joules}
        details = {"parts": found.parts, "counts": found.counts, "notes": found.notes}
        click.echo(json.dumps(facts | figures | details, indent=2))
        return
    rows = [(format_seconds(found.seconds), format_joules(found.joules), "the whole run")]
    rows += [(format_seconds(max(0, s)), "", f"  {name}") for name, s in found.parts.items()]
    rows += [
        (format_seconds(found.seconds_in(k)), format_joules(found.joules_in(k)), k.name)
        for k in al.find_kernels(found.run, **thresholds.used()).roots
    ]
    title = printable(f"Modelled cost of {found.run.name} on {found.machine.name}")
    click.echo("\n".join([title, *table(("time", "energy", "of"), rows), *found.notes]))


@command.command(cls=ProgramCommand)
@run_options
@threshold_options
@knowledge_file_option
@kernel_option()
@click.option("--samples", default=100, show_default=True, help="How many sizes to time.")
@click.option("--seconds", default=30.0, show_default=True, help="When to stop timing.")
@json_option
def learn(
    source: Source,
    thresholds: Thresholds,
    knowledge: Path | None,
    kernel: int | None,
    samples: int,
    seconds: float,
    as_json: bool,
) -> None:
    """Time a kernel at many sizes, and fit a model of its time."""
    base, kernels = al.KnowledgeBase(knowledge), al.find_kernels(source.run(), **thresholds.used())
    _echo_model(base.learn(outlinable_at(kernels, kernel), samples, seconds), None, as_json)


@command.command()
@click.argument("kernel")
@click.argument("sizes", nargs=-1, metavar="[NAME=NUMBER]...")
@knowledge_file_option
@click.option("--variant", default="original", show_default=True, help="As `show` names it.")
@json_option
def model(
    kernel: str, sizes: tuple[str, ...], knowledge: Path | None, variant: str, as_json: bool
) -> None:
    """Model the time of a call of KERNEL, named as `show` does, at some sizes."""
    found = al.KnowledgeBase(knowledge).size_model(kernel, variant)
    _echo_model(found, found.predict(named_numbers("The size", sizes)) if sizes else None, as_json)


def _echo_model(found: "SizeModel", seconds: float | None, as_json: bool) -> None:
    title = repr(found).strip("<>")
    if as_json:
        facts = {"model": title, "sizes": list(found.names), "modelled_seconds": seconds}
        click.echo(json.dumps(facts, indent=2))
    elif seconds is None:
        click.echo(f"{printable(title)}\nIts sizes are: {', '.join(found.names)}")
    else:
        click.echo(f"{printable(title)}\n{format_seconds(seconds)}, modelled")
