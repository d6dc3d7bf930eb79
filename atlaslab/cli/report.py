"""`atlaslab report`: the explorer as a file."""

import dataclasses
from pathlib import Path

import click

from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds

_FORMATS = {".html": "save_html", ".htm": "save_html", ".svg": "save_svg", ".png": "save_png"}


@click.command("report", cls=ProgramCommand)
@run_options
@threshold_options
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: .html, .svg or .png.  [default: the program's name, as .html]",
)
def command(source: Source, thresholds: Thresholds, output: Path | None) -> None:
    """Write the explorer as one interactive page that works offline, or as a picture."""
    from atlaslab.views.explorer import Explorer

    # Checked first, since the run may be long.
    if output and output.suffix.lower() not in _FORMATS:
        raise click.UsageError(f"The name {output} must end in .html, .svg or .png.")
    if output and not output.parent.is_dir():
        raise click.UsageError(f"There is no folder {output.parent}. Make it, or choose another.")
    run = source.run()
    output = output or Path(f"{Path(run.name).stem}.html")
    explorer = Explorer(run, **dataclasses.asdict(thresholds))
    click.echo(f"Wrote {getattr(explorer, _FORMATS[output.suffix.lower()])(output)}")
