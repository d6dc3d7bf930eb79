import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import atlaslab as al
from atlaslab.cli.common import json_option, kernel_at, kernel_option
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.export import printable, table
from atlaslab.kernels.thresholds import Thresholds
from atlaslab.toolchain.flags import split_words

if TYPE_CHECKING:
    from atlaslab.frames import Frames


@click.command("frames", cls=ProgramCommand)
@run_options
@threshold_options
@click.option("--length", default=2, show_default=True, help="Paths in each frame.")
@click.option("--top", default=5, show_default=True, help="How many frames.")
@click.option("--max-operations", type=int, metavar="N", help="Leave out larger frames.")
@click.option("--reversible", is_flag=True, help="Leave out frames that cannot be rolled back.")
@kernel_option("Mine only this kernel, by its index.")
@click.option("--test", metavar="ARGS", help="Evaluate a predictor on a run with these arguments.")
@click.option("--test-run", type=click.Path(path_type=Path), help="Or on this saved run.")
@click.option("--model", help="table (the default), cbow, most-frequent or oracle.")
@click.option("--confidence", type=float, help="Launch frames at this fixed confidence or above.")
@click.option("--baselines", is_flag=True, help="Compare with superblocks and hyperblocks.")
@click.option("--verify", is_flag=True, help="Run again with the frames switched in.")
@click.option("--llvm", type=click.IntRange(0), metavar="RANK", help="Print only that frame's IR.")
@json_option
def command(
    source: Source,
    thresholds: Thresholds,
    kernel: int | None,
    test: str | None,
    test_run: Path | None,
    model: str | None,
    confidence: float | None,
    baselines: bool,
    verify: bool,
    llvm: int | None,
    as_json: bool,
    **mining: Any,
) -> None:
    """Mine a run's frames, and predict, extract or verify them."""
    from atlaslab.frames import extract, run_with_frames
    from atlaslab.frames.prediction import check_model
    from atlaslab.frames.regions import regions_of

    if test is not None and test_run:
        raise click.UsageError("Give --test or --test-run, not both.")
    predict = model or test is not None or test_run or confidence is not None
    model = check_model(model or "table")
    run = other = source.run()
    scope = run if kernel is None else kernel_at(al.find_kernels(run, **thresholds.used()), kernel)
    frames = al.mine_frames(scope, **mining)
    if llvm is not None:
        if llvm >= len(frames):
            raise al.AtlasError(
                f"There is no frame {llvm}. There are {len(frames)}, counted from 0."
            )
        click.echo(extract(frames[llvm]).llvm)
        return

    report: dict[str, Any] = {
        "length": frames.length,
        "coverage": frames.coverage,
        "exhaustive": frames.exhaustive,
        "frames": [frame.to_dict() for frame in frames],
    }
    text = [_frames(frames)]
    if baselines:
        report["regions"] = [region._asdict() for region in regions_of(frames)]
        text.append(_regions(report["regions"]))
    if test is not None:
        other = dataclasses.replace(source, args=tuple(split_words(test))).run()
    elif test_run:
        other = al.open(test_run)
    if predict:
        outcome = al.train_predictor(frames, model, confidence=confidence).evaluate(other)
        report["outcome"] = outcome.to_dict()
        text.append(repr(outcome)[1:-1])
    if verify:
        trial = run_with_frames(frames, other if other.program else run, timeout=source.timeout)
        names = ("matches", "commits", "rollbacks")
        report["verified"] = {name: getattr(trial, name) for name in names}
        text.append(f"With frames switched in: {trial.verdict}")
    click.echo(json.dumps(report, indent=2) if as_json else "\n\n".join(text))
    if verify and not trial.matches:
        raise SystemExit(1)


def _frames(frames: "Frames") -> str:
    rows = [
        (
            *(str(each.rank), f"{each.coverage:.1%}"),
            *(f"{count:,}" for count in (each.count, each.size, len(each.guards))),
            f"{each.name} in {each.place}",
        )
        for each in frames
    ]
    lines = [
        repr(frames)[1:-1],
        *table(("#", "coverage", "count", "size", "guards", "frame"), rows),
    ]
    lines += [
        f"Frame {each.rank} is never launched. {each.effect}" for each in frames if each.effect
    ]
    return "\n".join(map(printable, lines))


def _regions(regions: list[dict[str, Any]]) -> str:
    rows = [
        (
            *(str(each[name]) for name in ("size", "guards")),
            *(f"{each[name]:.1%}" for name in ("idle", "coverage")),
            *("-" if each[name] is None else f"{each[name]:.1f}" for name in ("ilp", "mlp")),
            "{kind} {rank} in {place}".format(**each),
        )
        for each in regions
    ]
    return "\n".join(table(("size", "guards", "idle", "coverage", "ILP", "MLP", "region"), rows))
