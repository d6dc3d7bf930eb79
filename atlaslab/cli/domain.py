import click

import atlaslab as al
from atlaslab.cli.common import json_option
from atlaslab.cli.options import ProgramCommand, Source, run_options


@click.command("domain", cls=ProgramCommand)
@run_options
@json_option
def command(source: Source, as_json: bool) -> None:
    """Guess which of PolyBench's six classes a program, or a saved run, is most like."""
    domain = al.find_domain(source.run())
    rows = [f"{probability:7.1%}  {name}" for name, probability in domain.probabilities.items()]
    heading = f"{domain.program} is most like {domain.name}"
    click.echo(domain.to_json() if as_json else "\n".join([heading, *rows]))
