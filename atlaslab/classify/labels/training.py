"""Fits the network to the corpus and to a user's marked regions."""

import dataclasses
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from atlaslab import progress
from atlaslab.classify.labels import corpus
from atlaslab.classify.labels.corpus import Example
from atlaslab.classify.labels.features.patterns import PATTERNS
from atlaslab.classify.labels.model import SHIPPED, LabelModel, shipped
from atlaslab.errors import AtlasError
from atlaslab.kernels.regions import Region, find_regions
from atlaslab.trace.run import Run

NETWORKS, UNITS, FOLDS = 4, 48, 10
# A pattern is scaled up, so that weight decay leaves it a larger say.
_PATTERN_SCALE = 2.5
# Each example is copied, with these shares of its features taken from another. Unseen code differs
# from the corpus in details, and so the network learns to lean on none of them.
_COPIES, _NOISE, _PATTERN_NOISE = 2, 0.2, 0.01
# A user's region counts as this many of the corpus's, and a new class as at least that many.
_REGION_WEIGHT, _CLASS_WEIGHT = 10, 60


def train_labels(marked: Run | Region | Iterable[Run | Region]) -> LabelModel:
    """A model that knows the bundled classes and those of your marked regions.

    Give runs, or regions from `al.find_regions`. `KernelStart("Histogram")` makes the loops up to
    its `KernelStop` examples of the class Histogram; "Unknown" marks code of no class.
    """
    given = list(marked) if isinstance(marked, Iterable) else [marked]
    if not all(isinstance(each, Run | Region) for each in given):
        raise AtlasError(
            f"This learns from runs or marked regions, not {marked!r:.80}. "
            "Make a run with al.load(...).run()."
        )
    regions = [
        r for each in given for r in (find_regions(each) if isinstance(each, Run) else [each])
    ]
    if not regions:
        raise AtlasError(
            'No marks ran. Include <atlaslab.h>, and put KernelStart("Class") and '
            'KernelStop("Class") round each example.'
        )
    own: list[Example] = []
    for region in regions:
        if not corpus.class_of(region)[0]:
            raise AtlasError(f'The region {region.name!r} names no class. Write "Class/example".')
        if not (found := list(corpus.examples_in([region]))):
            raise AtlasError(
                f"The region {region.name!r} holds no loop to learn from. Put its marks outside "
                "the loop, and give the program enough input for the loop to turn."
            )
        own += found
    totals: Counter[str] = Counter()
    for example in own:
        totals[example.name] += example.share  # type: ignore[assignment]
    weighted = [
        each._replace(share=each.share * max(_REGION_WEIGHT, _CLASS_WEIGHT / totals[each.name]))
        for each in own
    ]
    with progress.step("Training the label model"):
        model = fit([*corpus.bundled_examples(), *weighted])
    return dataclasses.replace(model, temperature=shipped().temperature)


def retrain(folder: Path = SHIPPED.parent) -> LabelModel:
    """Build and run the corpus, and write its examples and their calibrated model in `folder`."""
    examples = corpus.corpus_examples(corpus.corpus_runs())
    corpus.save_examples(examples, folder / corpus.EXAMPLES.name)
    model = calibrated(corpus.open_examples(folder / corpus.EXAMPLES.name))
    model.save(folder / SHIPPED.name)
    return model


def fit(examples: Sequence[Example], seed: int = 0) -> LabelModel:
    """Several networks side by side, as one that averages their scores."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    features = tuple(examples[0].features)
    table = np.array([[each.features[name] for name in features] for each in examples])
    weights, names = [each.share for each in examples], [each.name for each in examples]
    scale = [_PATTERN_SCALE if name in PATTERNS else 1 for name in features]
    scale = scale / np.maximum(1, np.abs(table).max(axis=0) / 2)
    networks, random = [], np.random.default_rng(seed)
    noise = [_PATTERN_NOISE if name in PATTERNS else _NOISE for name in features]
    for at in range(NETWORKS):
        progress.check()
        others = table[random.integers(len(table), size=len(table) * _COPIES)]
        copies = np.where(random.random(others.shape) < noise, others, np.tile(table, (_COPIES, 1)))
        network = MLPClassifier(
            (UNITS,),
            alpha=0.1,
            learning_rate_init=0.005,
            max_iter=15,
            random_state=seed * NETWORKS + at,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            networks.append(
                network.fit(
                    np.vstack([table, copies]) * scale,
                    names * (1 + _COPIES),
                    sample_weight=weights * (1 + _COPIES),
                )
            )
    return LabelModel(
        classes=tuple(map(str, networks[0].classes_)),
        features=features,
        typical=np.average(table, axis=0, weights=weights),
        hidden=np.hstack([each.coefs_[0] for each in networks]) * scale[:, None],
        hidden_bias=np.hstack([each.intercepts_[0] for each in networks]),
        output=np.vstack([each.coefs_[1] for each in networks]) / NETWORKS,
        output_bias=np.mean([each.intercepts_[1] for each in networks], axis=0),
    )


def folds(examples: Sequence[Example], seed: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    """Indices to train on and to test on, which keep each implementation on one side."""
    from sklearn.model_selection import StratifiedGroupKFold

    names, groups = [e.name for e in examples], [e.implementation for e in examples]
    return list(
        StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed).split(names, names, groups)
    )


def calibrated(examples: Sequence[Example]) -> LabelModel:
    """A model at the temperature that best predicts implementations held out of training."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    with progress.step("Training the label model", FOLDS + 1) as step:
        model = fit(examples)
        table = model.table([each.features for each in examples])
        scores = np.zeros((len(examples), len(model.classes)))
        for train, test in folds(examples):
            step.advance()
            scores[test] = fit([examples[at] for at in train]).scores(table[test])
    truth = [model.classes.index(each.name) for each in examples]

    def loss(temperature: float) -> float:
        right = log_softmax(scores / temperature, axis=1)[np.arange(len(truth)), truth]
        return -float(np.average(right, weights=[each.share for each in examples]))

    return dataclasses.replace(model, temperature=minimize_scalar(loss, bounds=(0.3, 5)).x)
