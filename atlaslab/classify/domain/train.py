"""Retrains the shipped model: python -m atlaslab.classify.domain.train

Both models are scored on programs that they were not trained on, and the better one is saved.
"""

from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

from atlaslab import progress
from atlaslab.checks import require_torch
from atlaslab.classify.domain import corpus
from atlaslab.classify.domain.corpus import Samples
from atlaslab.classify.domain.fitting import fit_baseline, fit_lstm
from atlaslab.classify.domain.models import FILE, Weights, probabilities, softmax
from atlaslab.errors import AtlasError

Fit = Callable[[Samples], Weights]
MODELS: dict[str, Fit] = {"logistic regression": fit_baseline, "LSTM": fit_lstm}
_FOLDS = 7


def held_out(fit: Fit, samples: Samples, groups: np.ndarray) -> np.ndarray:
    """Each run's probabilities, from a model that saw no run of its group."""
    found = np.zeros((len(groups), len(corpus.FOLDERS)))
    with progress.step("Leaving programs out", len(set(groups))) as step:
        for group in np.unique(groups):
            model = fit(samples.where(groups != group))
            found[groups == group] = probabilities(model, samples.sequences[groups == group])
            step.advance()
    return found


def temperature(found: np.ndarray, domains: np.ndarray) -> float:
    """What to divide scores by, so that these held-out probabilities are as sure as is right."""

    def likelihood(by: float) -> float:
        return np.log(softmax(np.log(found + 1e-30) / by)[np.arange(len(found)), domains]).sum()

    return float(max(np.geomspace(0.25, 8, 61), key=likelihood))


def _accuracy(found: np.ndarray, samples: Samples) -> float:
    return float(np.mean(found.argmax(axis=1) == samples.domains))


def retrain(samples: Samples, file: Path) -> None:
    count = len(set(samples.programs))
    click.echo(f"{count} model-labelled programs, {len(samples.programs)} runs.\n")
    click.echo("| model | programs trained on | programs held out |\n|---|--:|--:|")
    # Programs are in order of domain, so dealing them out puts each domain in each fold.
    folds = np.cumsum(np.append(0, samples.programs[1:] != samples.programs[:-1])) % _FOLDS
    results = []
    for name, fit in MODELS.items():
        model = fit(samples)
        seen = _accuracy(probabilities(model, samples.sequences), samples)
        unseen = _accuracy(held_out(fit, samples, folds), samples)
        click.echo(f"| {name} | {seen:.1%} | {unseen:.1%} |")
        results.append((unseen, name, model))
    _, name, model = max(results, key=lambda result: result[0])
    by_program = held_out(MODELS[name], samples, samples.programs)
    by_algorithm = held_out(MODELS[name], samples, samples.algorithms)
    click.echo(
        f"\nLeaving out one program: {_accuracy(by_program, samples):.1%}. "
        f"One algorithm, in all its versions: {_accuracy(by_algorithm, samples):.1%}."
    )
    divisor = temperature(by_program, samples.domains)
    weights = {**model, "temperature": np.array(divisor)}
    arrays = {key: value.astype(np.float32) for key, value in weights.items()}
    with file.open("wb") as opened:
        np.savez_compressed(opened, allow_pickle=False, **arrays)
    click.echo(f"Saved the {name} in {file}.")


@click.command(help=__doc__)
@click.option("--output", type=click.Path(path_type=Path), default=FILE, help="Where to save it.")
def main(output: Path) -> None:
    try:
        require_torch("Comparing with the LSTM")
        retrain(corpus.collect(corpus.programs()), output)
    except AtlasError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
