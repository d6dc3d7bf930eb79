"""How well kernels are labelled, beside the classifiers of the dissertation that labels come from.

    python -m benchmarks.labels                    the time to label Duktape's kernels
    python -m benchmarks.labels --corpus           accuracy on the corpus, split in two ways
    python -m benchmarks.labels --runs FOLDER...   accuracy on saved runs of other people's code

A saved run has its truth in marks such as KernelStart("FFT/name"). One without marks is taken to
hold no class at all.
"""

import argparse
import dataclasses
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import atlaslab as al
from atlaslab.classify.labels import CLASSES, UNKNOWN, corpus, label, label_all, training
from atlaslab.classify.labels.model import shipped
from atlaslab.classify.labels.reading.listing import Listing
from atlaslab.kernels.kernel import Kernel, Kernels
from tests.programs.real import PROGRAMS

OURS = "AtlasLab"
BASELINES = ("network", "KNN", "SVM", "logistic")
HALVINGS, EPOCHS = 11, 1000
listing = cache(Listing)


class Sample(NamedTuple):
    kernel: Kernel
    name: str
    implementation: str


def samples_of(kernels: Kernels) -> list[Sample]:
    """The kernels that ran at least a tenth of a marked region's instructions."""
    return [
        Sample(kernel, *corpus.class_of(region))
        for region in al.find_regions(kernels.run)
        for kernel in region.kernels(kernels)
        if kernel.instructions >= corpus.LEAST_SHARE * region.instructions
    ]


@cache
def opcodes(kernel: Kernel) -> dict[str, float]:
    """The dissertation's features: the share of each opcode and type, as written and as run."""
    graph, written, ran = kernel.run.graph, Counter(), Counter()
    for node in kernel.nodes:
        for each in listing(kernel.run.code).operations(int(graph.block[node])):
            for key in (each.opcode, each.type.kind, f"{each.opcode} {each.type.kind}"):
                written[key] += 1
                ran[key] += int(graph.count[node])
    tables = {"written": written, "ran": ran}
    return {f"{n} {key}": 3 * v / t.total() for n, t in tables.items() for key, v in t.items()}


def network(train: np.ndarray, names: Sequence[str], test: np.ndarray) -> np.ndarray:
    import torch
    from torch import nn

    torch.manual_seed(0)
    classes, truth = np.unique(names, return_inverse=True)
    layers = nn.Sequential(
        *(nn.Linear(32, 32), nn.ReLU(), nn.Dropout(0.2)),
        *(nn.Linear(32, 64), nn.Sigmoid(), nn.Dropout(0.2), nn.Linear(64, len(classes))),
    )
    optimiser, given = torch.optim.Adam(layers.parameters(), 0.01), torch.tensor(train).float()
    for _ in range(EPOCHS):
        optimiser.zero_grad()
        nn.functional.cross_entropy(layers(given), torch.tensor(truth)).backward()
        optimiser.step()
    return classes[layers.eval()(torch.tensor(test).float()).argmax(1).numpy()]


def baselines(train: Sequence[Sample], test: Sequence[Sample]) -> dict[str, np.ndarray]:
    """A variance filter, the best 50 by mutual information, 32 components, and each classifier."""
    from sklearn import (
        decomposition,
        feature_extraction,
        linear_model,
        neighbors,
        preprocessing,
        svm,
    )
    from sklearn import feature_selection as selection
    from sklearn.pipeline import make_pipeline

    reduction = make_pipeline(
        feature_extraction.DictVectorizer(sparse=False),
        selection.VarianceThreshold(),
        selection.SelectKBest(
            lambda x, y: selection.mutual_info_classif(x, y, random_state=0), k=50
        ),
        preprocessing.StandardScaler(),
        decomposition.PCA(32, random_state=0),
    )
    names = [each.name for each in train]
    known = reduction.fit_transform([opcodes(each.kernel) for each in train], names)
    asked = reduction.transform([opcodes(each.kernel) for each in test])
    others = (
        neighbors.KNeighborsClassifier(5),
        svm.SVC(),
        linear_model.LogisticRegression(max_iter=999),
    )
    found = [
        network(known, names, asked),
        *(each.fit(known, names).predict(asked) for each in others),
    ]
    return dict(zip(BASELINES, found, strict=True))


def ours(train: Sequence[Sample], test: Sequence[Sample]) -> tuple[list[str], list[float]]:
    """The labels, and their probabilities, of a model that has seen only the training kernels."""
    bodies = {
        part.loop: corpus.Example(each.name, each.implementation, part.share, dict(part.features))
        for each in reversed(train)
        for part in label(each.kernel).parts
        if part.features and part.share >= corpus.LEAST_SHARE
    }
    model = dataclasses.replace(training.fit([*bodies.values()]), temperature=shipped().temperature)
    labels = label_all([each.kernel for each in test], model)
    if UNKNOWN in model.classes:
        return [each.name for each in labels], [max(each.probabilities.values()) for each in labels]
    return [next(iter(each.probabilities)) for each in labels], []


def accuracy(test: Sequence[Sample], names: Sequence[str]) -> float:
    return float(np.mean([each.name == name for each, name in zip(test, names, strict=True)]))


def macro_f1(test: Sequence[Sample], names: Sequence[str]) -> float:
    from sklearn.metrics import f1_score

    truth = [each.name for each in test]
    return f1_score(truth, names, labels=[c for c in CLASSES if c in truth], average="macro")


def wrongly_labelled(test: Sequence[Sample], names: Sequence[str]) -> float:
    return float(
        np.mean([n != UNKNOWN for s, n in zip(test, names, strict=True) if s.name == UNKNOWN])
    )


def row(title: str, figures: Iterable[float], form: str = ".1%") -> None:
    print(f"| {title} |", " | ".join(format(each, form) for each in figures), "|", flush=True)


def heading() -> None:
    print("\n| |", " | ".join((OURS, *BASELINES)), "|\n|---|" + "--:|" * (1 + len(BASELINES)))


def calibration(labels: Sequence[tuple[float, bool]]) -> None:
    """From the probability of each likeliest class, and whether it was the right one."""
    chance, right = np.array(labels).T
    print("\n| probability | kernels | its mean | right |\n|---|--:|--:|--:|")
    for low, high in ((0, 0.5), (0.5, 0.8), (0.8, 0.95), (0.95, 1)):
        if (inside := (low < chance) & (chance <= high + 1e-9)).any():
            row(f"{low} to {high} | {inside.sum()}", (chance[inside].mean(), right[inside].mean()))


def halved(eight: list[Sample]) -> None:
    """The dissertation's protocol, under which near copies fall on both sides."""
    scores = []
    for seed in range(HALVINGS):
        order = np.random.default_rng(seed).permutation(len(eight))
        train, test = ([eight[at] for at in half] for half in np.array_split(order, 2))
        found = [ours(train, test)[0], *baselines(train, test).values()]
        scores.append([accuracy(test, names) for names in found])
    heading()
    row(f"8 classes, {len(eight):,} kernels halved at random: accuracy", np.median(scores, axis=0))


def by_implementation(title: str, samples: list[Sample], alone: bool) -> None:
    tested: list[Sample] = []
    found: dict[str, list[str]] = defaultdict(list)
    chances: list[float] = []
    for indices in training.folds(samples):
        train, test = ([samples[at] for at in side] for side in indices)
        names, sure = ours(train, test)
        tested, chances = tested + test, chances + sure
        for name, predicted in {OURS: names, **({} if alone else baselines(train, test))}.items():
            found[name] += list(predicted)
    heading()
    row(
        f"{title}, split by implementation: accuracy", (accuracy(tested, n) for n in found.values())
    )
    row("the same: macro F1", (macro_f1(tested, names) for names in found.values()), ".3f")
    if chances:
        answers = zip(chances, tested, found[OURS], strict=True)
        calibration([(p, each.name == name) for p, each, name in answers if name != UNKNOWN])


def on_saved_runs(folder: Path, train: list[Sample]) -> None:
    marked: list[Sample] = []
    classless: list[Sample] = []
    for file in sorted(folder.glob("*.atlas")):
        kernels = al.find_kernels(al.open(file))
        if al.find_regions(kernels.run):
            marked += samples_of(kernels)
        else:
            classless += [Sample(kernel, UNKNOWN, file.stem) for kernel in kernels]
    test = marked + classless
    labels = label_all([each.kernel for each in test])
    found = [[each.name for each in labels], *baselines(train, test).values()]
    measures: dict[str, Callable[[Sequence[str]], float]] = {
        f"{len(marked)} marked kernels: macro F1": lambda names: macro_f1(
            marked, names[: len(marked)]
        ),
        "the same: accuracy": lambda names: accuracy(marked, names[: len(marked)]),
        f"{sum(s.name == UNKNOWN for s in test)} kernels of no class: labelled": lambda names: (
            wrongly_labelled(test, names)
        ),
        "all of these together: macro F1": lambda names: macro_f1(test, names),
    }
    print(f"\n{folder.name}")
    heading()
    for title, measure in measures.items():
        row(title, map(measure, found), ".3f")
    pairs = list(zip(test, labels, strict=True))
    calibration([(e.probability, e.name == s.name) for s, e in pairs if e.name != UNKNOWN])
    print()
    for (truth, name), count in Counter(
        (s.implementation, e.name) for s, e in pairs if e.name != s.name
    ).items():
        print(f"- {truth}: {count} labelled {name}")


def duktape() -> None:
    real = PROGRAMS["duktape"]
    program, seconds = al.load(real.sources, flags=real.flags), []
    for _ in range(3):
        kernels = al.find_kernels(program.run(20, stdin=real.stdin))
        start = time.perf_counter()
        label_all(kernels)
        seconds.append(time.perf_counter() - start)
    print("| | target | first | best of 3 runs |\n|---|--:|--:|--:|")
    row(f"seconds to label Duktape's {len(kernels)} kernels", (1, seconds[0], min(seconds)), ".2f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", action="store_true")
    parser.add_argument("--alone", action="store_true", help="leave the baselines out of --corpus")
    parser.add_argument("--runs", nargs="+", type=Path, default=[])
    options = parser.parse_args()
    if not options.corpus and not options.runs:
        return duktape()
    samples = [each for run in corpus.corpus_runs() for each in samples_of(al.loops(run))]
    if options.corpus:
        eight = [each for each in samples if each.name in CLASSES[:8]]
        if not options.alone:
            halved(eight)
        by_implementation("8 classes", eight, options.alone)
        by_implementation("12 classes and Unknown", samples, options.alone)
    for folder in options.runs:
        on_saved_runs(folder, samples)
    return None


if __name__ == "__main__":
    main()
