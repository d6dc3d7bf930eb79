"""The knowledge base: every measurement, with its machine, compiler and provenance."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError, path_from
from atlaslab.tune.knowledge import host, queries, writing
from atlaslab.tune.knowledge.database import insert, transaction
from atlaslab.tune.knowledge.records import Measurement, WarmStart

if TYPE_CHECKING:
    import pandas as pd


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
        if not (isinstance(most, Integral) and most >= 0):
            raise AtlasError(f"most is {most!r}. Give a whole number of 0 or more.")
        with transaction(self.path) as db:
            return queries.warm_starts(db, source, most)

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
