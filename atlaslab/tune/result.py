"""What `autotune` returns."""

from __future__ import annotations

import os
import statistics
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from atlaslab.displayed import Displayed
from atlaslab.tune.playoff import with_product
from atlaslab.tune.shortcut import with_shortcut
from atlaslab.tune.tree import ORIGINAL, Tree
from atlaslab.units import counted, format_seconds, format_speedup

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.kernels.kernel import Kernel
    from atlaslab.outlining import Outline, Part, Replacement
    from atlaslab.trace.program import Program
    from atlaslab.tune.bench import Trial
    from atlaslab.tune.variants import Variant


@dataclass(frozen=True)
class Size:
    """A call on which the best variants met. Times are the seconds of one call."""

    label: str
    features: Mapping[str, float]
    source: str  # the input that it came from
    count: int  # of such calls in that input; 0 for a size that the tuner made of one
    seconds: Mapping[str, float]  # for each variant
    winner: str  # the dispatcher's choice
    original: float
    tuned: float  # where count is above 0, measured through the dispatcher

    @property
    def speedup(self) -> float:
        return self.original / self.tuned


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Displayed):
    """The variants that were tried for a kernel, and the dispatcher that chooses among them."""

    kernel: Kernel
    outline: Outline
    tree: Tree
    variants: Mapping[str, Variant]
    finalists: tuple[str, ...]  # the variants that the tree could choose from
    sizes: tuple[Size, ...]
    trials: tuple[Trial, ...]
    notes: tuple[str, ...]
    seconds: float
    interrupted: bool
    parts: tuple[Part, ...]  # the dispatcher's file, and those that it calls
    original: Program = field(repr=False)

    @property
    def speedup(self) -> float:
        """Over the original, on all of an input's captured calls: the inputs' geometric mean."""
        inputs = {size.source for size in self.sizes if size.count}
        calls = [[size for size in self.sizes if size.source == source] for source in inputs]
        return statistics.geometric_mean(
            sum(s.count * s.original for s in each) / sum(s.count * s.tuned for s in each)
            for each in calls
        )

    @property
    def c(self) -> str:
        """The dispatcher."""
        return self.parts[0].text

    def choose(self, **features: float) -> Variant:
        """The variant that the dispatcher gives a call with these sizes and features."""
        names = [each.name for each in self.outline.parameters if each.is_size]
        sizes = {name: features[name] for name in names if name in features}
        return self.variants[self.tree.choose(with_product(sizes) | features)]

    @cached_property
    def replacement(self) -> Replacement:
        """The program's sources with the dispatcher in. Those of several kernels add up."""
        return with_shortcut(self.outline.replace(list(self.parts)), self.outline, self.tree)

    @property
    def program(self) -> Program:
        """The program with the dispatcher built in; or as it was, if no variant has won."""
        return self.original if self.tree.variants == (ORIGINAL,) else self.replacement.program

    def export(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write the tuned program as C with a Makefile. It builds without AtlasLab."""
        return self.replacement.export(folder, overwrite)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each size. `pandas.DataFrame(tuning.trials)` has the search."""
        import pandas as pd

        columns = ("count", "winner", "original", "tuned", "speedup")
        rows = [{**s.features, **{c: getattr(s, c) for c in columns}} for s in self.sizes]
        return pd.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kernel": self.kernel.name,
            "speedup": self.speedup,
            "seconds": self.seconds,
            "interrupted": self.interrupted,
            "notes": list(self.notes),
            "tree": asdict(self.tree),
            "variants": {name: self.variants[name].description for name in self.tree.variants},
            "sizes": [asdict(size) | {"speedup": size.speedup} for size in self.sizes],
            "trials": [asdict(trial) for trial in self.trials],
        }

    @property
    def headline(self) -> str:
        tried = f"{counted(len(self.variants) - 1, 'variant')} tried in {self.seconds:.0f} s"
        tried += ", interrupted" * self.interrupted
        won = self.tree.variants != (ORIGINAL,)
        return f"{f'{format_speedup(self.speedup)} as fast' if won else 'unchanged'} ({tried})"

    def __repr__(self) -> str:
        lines = [f"Tuning of {self.kernel.name}: {self.headline}"]
        lines += [
            f"  {s.label}: {format_seconds(s.original)} to {format_seconds(s.tuned)}, "
            f"{format_speedup(s.speedup)} with {s.winner}"
            for s in self.sizes
            if s.count
        ]
        lines += ["Dispatch", *(f"  {line}" for line in repr(self.tree).splitlines()), "Variants"]
        lines += [f"  {name}: {self.variants[name].description}" for name in self.tree.variants]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])
