"""The training programs in data/domains, each run in several ways."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from atlaslab import examples, progress
from atlaslab.classify.domain.features import sequence
from atlaslab.errors import AtlasError
from atlaslab.trace.program import load

#: In the order of DOMAINS.
FOLDERS = ("data-mining", "blas", "kernels", "solvers", "medley", "stencils")
# For each way to build, the size in percent and the style of each run. See domain.h.
_RUNS = {
    (2, ""): [(60, 0), (100, 1), (160, 2), (130, 3), (200, 5)],
    (2, "-DAPART"): [(150, 0), (70, 7), (100, 10), (180, 9)],
    (0, ""): [(100, 4), (80, 11), (130, 6)],
}


class Samples(NamedTuple):
    """A row for each run."""

    sequences: np.ndarray
    domains: np.ndarray
    programs: np.ndarray  # such as "lu-crout", where "lu" is the algorithm

    @property
    def algorithms(self) -> np.ndarray:
        return np.array([name.partition("-")[0] for name in self.programs.tolist()])

    def where(self, kept: np.ndarray) -> "Samples":
        return Samples(*(column[kept] for column in self))


def programs() -> list[Path]:
    root = examples.data("domains")
    return [file for folder in FOLDERS for file in sorted((root / folder).glob("*.c"))]


def collect(files: list[Path]) -> Samples:
    rows = []
    with progress.step("Running the training programs", len(files)) as step:
        for file in files:
            step.note(file.name)
            for (opt, flags), inputs in _RUNS.items():
                program = load(file, flags=flags, opt=opt)
                for run in (program.run(*arguments) for arguments in inputs):
                    if run.exit_code:
                        raise AtlasError(f"{run.outcome} Mend {file}, or remove it.")
                    rows.append((sequence(run), FOLDERS.index(file.parent.name), file.stem))
            step.advance()
    return Samples(*map(np.array, zip(*rows, strict=True)))
