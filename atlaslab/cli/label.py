from pathlib import Path

import click

import atlaslab as al
from atlaslab.cli.common import (
    json_option,
)
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("label", cls=ProgramCommand)
@run_options
@threshold_options
@json_option
@click.option("--top", type=click.IntRange(1), metavar="N", help="Show only the N largest.")
@click.option("--why", is_flag=True, help="Add the features that decided.")
@click.option("--model", type=_FILE, help="Label with a model that --train wrote.")
@click.option(
    "--train", type=_FILE, metavar="FILE.npz", help="Learn the marked regions' classes; save it."
)
def command(
    source: Source,
    thresholds: Thresholds,
    as_json: bool,
    top: int | None,
    why: bool,
    model: Path | None,
    train: Path | None,
) -> None:
    """Run a program, or open a saved run, and say what each kernel computes."""
    from atlaslab.classify.labels import LabelModel, Labels, label_all, train_labels

    if model and train:
        raise click.UsageError("Give --model or --train, not both.")
    # It reads like a switch, so the next word may well be one of the program's sources.
    if train and train.suffix.lower() != ".npz":
        raise click.BadParameter(f"{train} must end in .npz.", param_hint="--train")
    chosen = LabelModel.open(model) if model else None
    run = source.run()
    if train:
        chosen = train_labels(run)
        chosen.save(train)
    labels = label_all(al.find_kernels(run, **thresholds.used()), chosen)
    click.echo(Labels(labels.largest(top)).to_json() if as_json else labels.to_text(top, why=why))
