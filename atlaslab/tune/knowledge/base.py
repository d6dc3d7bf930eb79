"""The knowledge base: every measurement, with its machine, compiler and provenance."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from atlaslab.checks import positive, whole_number
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError, path_from, worded
from atlaslab.tune.knowledge import host, queries, writing
from atlaslab.tune.knowledge.database import insert, transaction
from atlaslab.tune.knowledge.likeness import kernel_key
from atlaslab.tune.knowledge.records import ORIGINAL, Measurement, WarmStart

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.kernels.kernel import Kernel
    from atlaslab.trace.program import Program
    from atlaslab.tune.knowledge.pipelines import Layers
    from atlaslab.tune.knowledge.size_model import SizeModel


@dataclass(frozen=True, init=False, repr=False)
class KnowledgeBase(Displayed):
    """An SQLite file: `path`, or $ATLASLAB_KNOWLEDGE, or one in the user's data folder.

    It holds no connection between calls, so threads and processes may share it.
    """

    path: Path

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        default = platformdirs.user_data_path("atlaslab") / "knowledge.sqlite"
        chosen = os.environ.get("ATLASLAB_KNOWLEDGE") or default if path is None else path
        object.__setattr__(self, "path", path_from(chosen).absolute())
        if self.path.is_dir():
            raise AtlasError(
                f"{self.path} is a folder, and a knowledge base is a file. "
                f"Name one, such as {self.path / default.name}."
            )
        with transaction(self.path):
            pass  # So that a bad file is refused before any work is done for it.

    @classmethod
    def choose(
        cls, given: "KnowledgeBase | str | os.PathLike[str] | bool"
    ) -> "KnowledgeBase | None":
        """What a `knowledge=` option means: True is the user's own, and False is none."""
        if isinstance(given, KnowledgeBase):
            return given
        if given is None or isinstance(given, bool):
            return cls() if given else None
        return cls(given)

    def record(
        self,
        source: str,
        name: str,
        measurements: Iterable[Measurement],
        provenance: Mapping[str, Any] | None = None,
    ) -> None:
        """Add timings made on this machine of the kernel whose C text is `source`: all or none."""
        measurements = list(measurements)
        if not all(isinstance(each, Measurement) for each in measurements):
            raise AtlasError("record takes a list of atlaslab.tune.knowledge.Measurement.")
        host.bundled_compiler()  # It starts a process, which others should not wait for.
        with transaction(self.path, write=True) as db:
            kernel = writing.kernel_id(db, source, name)
            batch = writing.batch_id(db, provenance or {})
            writing.add_measurements(db, kernel, batch, measurements)

    def warm_starts(self, source: str, most: int = 8) -> list[WarmStart]:
        """Variants to try first: this kernel's own winners, and those of kernels like it."""
        most = whole_number("most", most, least=0)
        with transaction(self.path) as db:
            return queries.warm_starts(db, source, most)

    def believed(self, source: str) -> list[queries.Row]:
        """For each variant and sizes, the timing on this machine that is most to be trusted."""
        with transaction(self.path) as db:
            rows = queries.believed(queries.measurements(db, kernel_key(source)))
        return [row for row in rows if row["machine_key"] == host.key()]

    def learn(
        self,
        kernel: "Kernel",
        samples: int = 100,
        seconds: float = 30,
        program: "Program | None" = None,
    ) -> "SizeModel":
        """Time a kernel as written at up to `samples` sizes, record that, and return its model.

        The program is run again to capture a call, whose sizes are the largest that are timed.
        """
        from atlaslab.outlining import outline
        from atlaslab.tune.knowledge import learning

        samples = whole_number("samples", samples, learning.MOST_SIZES)
        seconds = positive("seconds", seconds)
        outlined = outline(kernel, program)
        where = {"program": kernel.run.name, "file": kernel.file, "line": kernel.line}
        self.record(outlined.c, kernel.name, learning.time_sizes(outlined, samples, seconds), where)
        return self.size_model(outlined.c)

    def size_model(self, kernel: "Kernel | str", variant: str = ORIGINAL) -> "SizeModel":
        """A variant's time on this machine at any sizes. `kernel` may be its name or its C text."""
        from atlaslab.tune.knowledge import learning

        if isinstance(kernel, str):
            with transaction(self.path) as db:
                sources: Iterable[str] = [*queries.sources_named(db, kernel), kernel]
        else:
            sources = (each.c for each in learning.outlines(kernel))
        source, rows = next(((s, r) for s in sources if (r := self.believed(s))), ("", []))
        if not rows:
            how = worded("KnowledgeBase.learn or al.autotune", shell="`knowledge learn` or `tune`")
            raise AtlasError(
                f"{getattr(kernel, 'name', kernel)!s:.80} has not been timed on this machine. "
                f"Time it with {how}."
            )
        if not (chosen := [row for row in rows if row["variant"] == variant]):
            known = Counter(row["variant"] for row in rows).most_common(5)
            names = ", ".join(repr(name) for name, _ in known)
            raise AtlasError(f"There is no variant {variant!r}. Those most timed are {names}.")
        return learning.model_of(chosen, learning.complexity_of(source))

    def graph(self) -> "Layers":
        """The steps of pipelines, their kernels, and the hardware that those were costed on."""
        from atlaslab.tune.knowledge.pipelines import layers

        with transaction(self.path) as db:
            return layers(db)

    def summary(self) -> list[queries.Summary]:
        """A row for each kernel that has been timed, the latest first."""
        with transaction(self.path) as db:
            return queries.summary(db)

    def record_calibration(self, method: str, parameters: str) -> None:
        with transaction(self.path, write=True) as db:
            ids = {"batch": writing.batch_id(db, {}), "machine": writing.machine_id(db)}
            insert(db, "calibrations", method=method, parameters=parameters, **ids)

    def calibration(self, method: str) -> str | None:
        """The last description of this machine that `method` made."""
        with transaction(self.path) as db:
            return queries.calibration(db, method)

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each measurement, oldest first."""
        import pandas as pd

        with transaction(self.path) as db:
            rows = queries.measurements(db)
            rows = [row | {c: json.loads(row[c]) for c in queries.JSON_COLUMNS} for row in rows]
        return pd.DataFrame(rows, columns=list(queries.COLUMNS))

    def __len__(self) -> int:
        with transaction(self.path) as db:
            return db.execute("SELECT count(*) FROM measurements").fetchone()[0]

    def __bool__(self) -> bool:
        return True  # An empty base is still one to write to.

    def __repr__(self) -> str:
        return f"<KnowledgeBase {self.path}: {len(self):,} measurements>"
