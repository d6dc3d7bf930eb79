"""`al.label`: each loop body is labelled, and a kernel takes the vote of its instructions."""

import os
from collections import defaultdict
from collections.abc import Iterable
from types import MappingProxyType
from typing import overload

import numpy as np

from atlaslab import progress
from atlaslab.classify.labels.model import UNKNOWN, LabelModel, shipped
from atlaslab.classify.labels.results import Label, Labels, Part
from atlaslab.classify.labels.survey import survey_of
from atlaslab.errors import AtlasError
from atlaslab.garbage import without_collections
from atlaslab.kernels.find import loops
from atlaslab.kernels.kernel import Kernel

# Copies and fills serve whatever is beside them, so their instructions count for less.
_MOVING_WEIGHT = 0.15
# Bodies too small to read follow the others up to this share, and past it vote "Unknown".
_MOST_UNREAD = 0.2

Model = LabelModel | str | os.PathLike[str] | None


@overload
def label(kernel: Kernel, model: Model = None) -> Label: ...
@overload
def label(kernel: Iterable[Kernel], model: Model = None) -> Labels: ...
def label(kernel: Kernel | Iterable[Kernel], model: Model = None) -> Label | Labels:
    """What a kernel computes, such as "FFT" or "Stencil", or "Unknown". Several give `Labels`.

    It is told from the IR and the counts, never from names, and nothing is run again. `model` is
    one that `al.train_labels` made, or its file.
    """
    return label_all([kernel], model)[0] if isinstance(kernel, Kernel) else label_all(kernel, model)


def label_all(kernels: Iterable[Kernel], model: Model = None) -> Labels:
    """A label for each kernel. What it reads is kept with the run, for any other thresholds."""
    given = list(kernels) if isinstance(kernels, Iterable) else [kernels]
    if not all(isinstance(kernel, Kernel) for kernel in given):
        raise AtlasError(
            f"This labels kernels, not {kernels!r:.80}. Find them with al.find_kernels(run)."
        )
    if not isinstance(model, LabelModel):
        model = shipped() if model is None else LabelModel.open(model)
    labels = []
    with progress.step("Labelling kernels", len(given)) as step, without_collections():
        for kernel in given:
            labels.append(_label(kernel, model))
            step.advance()
    return Labels(labels)


def _label(kernel: Kernel, model: LabelModel) -> Label:
    survey, nodes = survey_of(kernel.run), kernel.nodes
    bodies = survey.bodies(kernel.run.graph.count[nodes], nodes)
    votes: dict[int, float] = defaultdict(float)
    features: dict[int, dict[str, float]] = {}
    for body, found in zip(bodies, survey.describe(b.cycle for b in bodies), strict=True):
        if found:
            features[found.cycle] = found.features
        weight = _MOVING_WEIGHT if found and found.only_moves else 1
        votes[(found or body).cycle] += body.share * weight
    unknown = np.array([name == UNKNOWN for name in model.classes], float)
    chances = dict(
        zip(features, model.probabilities(model.table([*features.values()])), strict=True)
    )
    unread = max(0.0, 1 - _MOST_UNREAD - sum(body.share for body in bodies))
    total, every = sum(votes.values()) + unread, loops(kernel.run)
    pooled, parts = unknown * unread / total, []
    for cycle, vote in sorted(votes.items(), key=lambda pair: -pair[1]):
        row = chances.get(cycle, unknown)
        pooled += row * vote / total
        described = MappingProxyType(features[cycle]) if cycle in features else None
        parts.append(Part(every[cycle], vote / total, _named(model, row), described))
    return Label(kernel, model, _named(model, pooled), tuple(parts))


def _named(model: LabelModel, chances: np.ndarray) -> MappingProxyType[str, float]:
    pairs = zip(model.classes, map(float, chances), strict=True)
    return MappingProxyType(dict(sorted(pairs, key=lambda pair: -pair[1])))
