from pathlib import Path

import click

from atlaslab.cli.options import ProgramCommand, Source, run_options


@click.command("run", cls=ProgramCommand)
@run_options
@click.option("--memory", is_flag=True, help="Also record what `atlaslab dataflow` needs.")
@click.option(
    "--save", "-o", required=True, type=Path, metavar="RUN.atlas", help="The file to write."
)
def command(source: Source, memory: bool, save: Path) -> None:
    """Trace a program and save the run, which the other verbs take in place of sources."""
    if save.suffix.lower() != ".atlas":
        raise click.BadParameter(f"{save} must end in .atlas.", param_hint="--save")
    run = source.run(memory=memory)
    click.echo(run.ending.stdout, nl=False)
    run.save(save)
    click.echo(f"Saved the run as {save}.", err=True)
