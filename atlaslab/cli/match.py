import dataclasses
import json
from pathlib import Path

import click

import atlaslab as al
from atlaslab.cli.common import json_option
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds


@click.command("match", cls=ProgramCommand)
@run_options
@threshold_options
@click.option(
    "--model",
    "models",
    multiple=True,
    required=True,
    type=click.Path(path_type=Path),
    help="A file from `atlaslab synthesize --save`. Give it once for each model.",
)
@click.option(
    "--top", default=30, show_default=True, metavar="N", help="Try the N largest kernels."
)
@click.option("--trial/--no-trial", default=True, help="Compare and time the whole program.")
@click.option("--keep-slower", is_flag=True, help="Use matches that are measured slower too.")
@click.option("--export", type=Path, metavar="FOLDER", help="Write the new sources there.")
@click.option("--overwrite", is_flag=True, help="Let --export write over files that differ.")
@json_option
def command(
    source: Source,
    thresholds: Thresholds,
    models: tuple[Path, ...],
    top: int,
    trial: bool,
    keep_slower: bool,
    export: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Find the kernels that learned models compute, and call their libraries instead.

    The exit status is 1 if the program's output changes.
    """
    read = [al.read_model(file) for file in models]
    kernels = al.find_kernels(source.run(), **thresholds.used())
    matches = al.match(kernels, read, top=top, trial=trial, keep_slower=keep_slower)
    if as_json:
        found = {
            "matches": [each.to_dict() for each in matches],
            "unmatched": [
                {"kernel": k.index, "reason": why} for k, why in matches.unmatched.items()
            ],
            "trial": matches.trial and dataclasses.asdict(matches.trial),
        }
        click.echo(json.dumps(found, indent=2))
    else:
        click.echo(repr(matches))
    if export and matches:
        click.echo(f"Wrote {matches.export(export, overwrite)}. Build it with make.", err=True)
    if matches.trial and not matches.trial.equal:
        raise SystemExit(1)
