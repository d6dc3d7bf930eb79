"""Examples to learn from: the loop bodies of marked regions, in the corpus or a user's runs."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from atlaslab import examples, progress
from atlaslab.classify.labels.survey import survey_of
from atlaslab.errors import AtlasError
from atlaslab.kernels.regions import Region, find_regions
from atlaslab.trace.program import load
from atlaslab.trace.run import Run

EXAMPLES = Path(__file__).with_name("examples.npz")
#: A body with less of a region than this is set-up, and no example of the region's class.
LEAST_SHARE = 0.1


class Setting(NamedTuple):
    """One way to build the corpus. `corpus.h` explains the macros."""

    opt: int
    real: str
    element: str
    scale: int
    known: bool
    times: int

    @property
    def flags(self) -> list[str]:
        values = (self.real, self.element, self.scale, int(self.known), self.times)
        names = ("F", "T", "SCALE", "KNOWN", "TIMES")
        return ["-fwrapv"] * (self.opt == 1) + [
            f"-D{n}={v}" for n, v in zip(names, values, strict=True)
        ]


SETTINGS = (
    Setting(2, "double", "double", 1, False, 1),
    Setting(2, "float", "int", 2, True, 3),
    Setting(0, "float", "float", 0, False, 2),
    Setting(1, "double", "int", 0, False, 1),
    Setting(3, "float", "float", 1, True, 1),
)


class Example(NamedTuple):
    name: str  # of its class
    implementation: str  # the same for near copies
    share: float  # of its region
    features: dict[str, float]


def class_of(region: Region) -> tuple[str, str]:
    """The class and the implementation in a mark such as "FFT/radix 4/in place"."""
    name, *rest = (part.strip() for part in region.name.split("/"))
    return name, f"{name}/{rest[0] if rest else region.run.name}"


def examples_in(regions: Iterable[Region]) -> Iterator[Example]:
    for region in regions:
        survey = survey_of(region.run)
        # A loop round the marks is no part of what they name.
        around = set(survey.forest.owner[region.counts < region.run.graph.count].tolist())
        nodes = region.nodes[[owner not in around for owner in survey.forest.owner[region.nodes]]]
        parts = [p for p in survey.bodies(region.counts[nodes], nodes) if p.share >= LEAST_SHARE]
        for part, found in zip(parts, survey.describe(p.cycle for p in parts), strict=True):
            if found and (found.cycle == part.cycle or not found.only_moves):
                yield Example(*class_of(region), part.share, found.features)


def corpus_runs() -> list[Run]:
    """A run of each of the corpus's files in each setting."""
    folder = examples.data("corpus")
    files = sorted([*folder.glob("*.c"), *folder.glob("*.cpp")])

    def run(job: tuple[Path, Setting]) -> Run:
        file, setting = job
        done = load(file, flags=setting.flags, opt=setting.opt).run(timeout=60)
        if done.exit_code:
            raise AtlasError(f"{done.outcome} It was built with {' '.join(setting.flags)}.")
        return done

    jobs = [(file, setting) for file in files for setting in SETTINGS]
    return progress.parallel("Running the corpus", run, jobs)


def corpus_examples(runs: Iterable[Run]) -> list[Example]:
    with progress.step("Reading the corpus"):
        return [example for run in runs for example in examples_in(find_regions(run))]


def save_examples(found: Sequence[Example], path: Path) -> None:
    names, implementations, shares, features = zip(*found, strict=True)
    table = np.array([list(each.values()) for each in features], np.float16)
    np.savez_compressed(
        path, names=names, implementations=implementations, shares=np.array(shares, np.float16),
        features=list(features[0]), table=table,
    )  # fmt: skip


def open_examples(path: Path) -> list[Example]:
    with np.load(path, allow_pickle=False) as saved:
        features = saved["features"].tolist()
        columns = (saved[name].tolist() for name in ("names", "implementations", "shares", "table"))
        return [
            Example(name, implementation, share, dict(zip(features, row, strict=True)))
            for name, implementation, share, row in zip(*columns, strict=True)
        ]


def bundled_examples() -> list[Example]:
    """The corpus's examples as they were last read, so that users need not build it."""
    return open_examples(EXAMPLES)
