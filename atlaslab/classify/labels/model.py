"""The classifier: a network with one hidden layer, kept as plain arrays."""

from __future__ import annotations

import io
import os
import tokenize
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from atlaslab.errors import AtlasError, path_from, worded
from atlaslab.files import write_file

CLASSES = (
    "Correlator", "FFT", "FIR", "IIR", "MatrixMultiply", "RandInit", "Transpose", "ZIP",
    "Stencil", "Reduction", "Sort", "SpMV",
)  # fmt: skip
UNKNOWN = "Unknown"
VERSION = 1
SHIPPED = Path(__file__).with_name("model.npz")
_ARRAYS = ("typical", "hidden", "hidden_bias", "output", "output_bias")
_DAMAGED = (
    zipfile.BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError, AttributeError,
    SyntaxError, tokenize.TokenError, MemoryError, OverflowError, NotImplementedError,
)  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class LabelModel:
    """What `al.label` labels with. `al.train_labels` makes one with classes of your own."""

    classes: tuple[str, ...]  # "Unknown" among them
    features: tuple[str, ...]
    typical: np.ndarray  # each feature's mean in training
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray
    temperature: float = 1.0  # divides the scores, so that the probabilities are calibrated

    def table(self, bodies: Sequence[Mapping[str, float]]) -> np.ndarray:
        """A row for each body, with a column for each of `features`."""
        try:
            rows = [[body[name] for name in self.features] for body in bodies]
        except KeyError as error:
            raise AtlasError(
                f"This model uses the feature {error}, which this version of AtlasLab lacks. "
                f"Train it again with {_training()}."
            ) from None
        return np.array(rows, float).reshape(len(bodies), len(self.features))

    def scores(self, table: np.ndarray) -> np.ndarray:
        active = np.maximum(table @ self.hidden + self.hidden_bias, 0)
        return (active @ self.output + self.output_bias) / self.temperature

    def probabilities(self, table: np.ndarray) -> np.ndarray:
        scores = self.scores(table)
        return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))

    def evidence(self, row: np.ndarray, name: str) -> np.ndarray:
        """For each feature, how far the log-odds of a class fall when it is made typical."""
        changed = np.where(np.eye(len(row), dtype=bool), self.typical, row)
        scores, at = self.scores(np.vstack([row, changed])), self.classes.index(name)
        odds = scores[:, at] - np.logaddexp.reduce(np.delete(scores, at, axis=1), axis=1)
        return odds[0] - odds[1:]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a NumPy archive, which holds numbers and names and no code."""
        arrays = {name: getattr(self, name).astype(np.float16) for name in _ARRAYS}
        arrays |= {"classes": np.array(self.classes), "features": np.array(self.features)}
        archive = io.BytesIO()
        np.savez_compressed(archive, version=VERSION, temperature=self.temperature, **arrays)
        write_file(path, archive.getvalue())

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> LabelModel:
        """Read what `save` wrote."""
        try:
            with path_from(path).open("rb") as file, np.load(file, allow_pickle=False) as saved:
                if (version := int(saved["version"])) != VERSION:
                    raise AtlasError(
                        f"{path} is a label model of format {version}, and this AtlasLab reads "
                        f"{VERSION}. Upgrade AtlasLab, or train the model again."
                    )
                classes, features = (tuple(map(str, saved[n])) for n in ("classes", "features"))
                weights = [saved[name].astype(float) for name in _ARRAYS]
                model = cls(classes, features, *weights, float(saved["temperature"]))  # type: ignore[call-arg, arg-type]
                if not np.isfinite(model.evidence(model.typical, UNKNOWN)).all():
                    raise ValueError("its weights are not numbers")
                if model.output.shape[1] != len(classes):
                    raise ValueError("its weights do not fit its classes")
                return model
        except OSError as error:
            raise AtlasError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
        except _DAMAGED:
            raise AtlasError(
                f"{path} is not a label model, or is damaged. Make one with {_training()}."
            ) from None

    def __repr__(self) -> str:
        return f"<LabelModel of {', '.join(self.classes)}>"


def _training() -> str:
    return worded("al.train_labels", shell="atlaslab label --train")


@cache
def shipped() -> LabelModel:
    return LabelModel.open(SHIPPED)
