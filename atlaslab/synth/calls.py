"""Calls and their results, in batches of one shape and in tables of many."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from atlaslab.synth.signature import Signature
from atlaslab.synth.terms import RESULT

# The arguments that decide which elements a call touches: sizes, strides and index arrays.
Shape = dict[str, Any]
# One row a call: a vector for a scalar parameter, and a matrix for an array.
Arguments = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Batch:
    before: Arguments
    after: Arguments  # the arrays, and RESULT as an array of one
    defined: np.ndarray  # false where Python raised an arithmetic error
    printed: str = ""

    def __len__(self) -> int:
        return len(self.defined)

    def call(self, row: int) -> dict[str, Any]:
        return {name: values[row] for name, values in self.before.items()}

    def written(self, name: str) -> np.ndarray:
        """Which elements each call changed."""
        if name == RESULT:
            return self.defined[:, None]
        return differs(self.before[name], self.after[name]) & self.defined[:, None]


def differs(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a != b) & ((a == a) | (b == b))


def count_of(arguments: Arguments) -> int:
    return len(next(iter(arguments.values()), [0]))


def joined(parts: Sequence[Arguments]) -> Arguments:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def describe(arguments: dict[str, Any], longest: int = 6) -> str:
    """One call's arguments, for a message."""

    def shown(value: Any) -> str:
        if not np.ndim(value):
            if not isinstance(value, float):
                return str(value)
            # 39.9999999 must not look like 40.
            return f"{value:.7g}" if len(f"{value:.7g}") > 6 else f"{value:.15g}"
        return f"[{', '.join(map(shown, value[:longest]))}{', …' * (len(value) > longest)}]"

    return ", ".join(f"{name}={shown(value)}" for name, value in arguments.items())


@dataclass(frozen=True)
class Ragged:
    """An array of every call of a table, end to end, with NaN after the last."""

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    def places(self, rows: np.ndarray, index: np.ndarray) -> np.ndarray:
        inside = (index >= 0) & (index < self.lengths[rows])
        return np.where(inside, self.starts[rows] + index, -1).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Table:
    signature: Signature
    batches: Sequence[Batch]
    _arrays: dict[tuple[str, bool], Ragged] = field(default_factory=dict)

    @cached_property
    def defined(self) -> np.ndarray:
        return np.concatenate([batch.defined for batch in self.batches])

    @cached_property
    def batch_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.batches)), [len(batch) for batch in self.batches])

    @cached_property
    def reals(self) -> set[str]:
        return {each.name for each in self.signature.parameters if not each.type.integer}

    @cached_property
    def dtypes(self) -> set[str]:
        types = [each.type for each in self.signature.parameters] + [self.signature.returns]
        return {each.dtype.name for each in types if each}

    def locate(self, row: int) -> tuple[Batch, int]:
        number = self.batch_of[row]
        return self.batches[number], row - int(np.searchsorted(self.batch_of, number))

    def array(self, name: str, after: bool = False) -> Ragged:
        """A scalar is an array of one."""
        if (name, after) not in self._arrays:
            parts = [(batch.after if after else batch.before)[name] for batch in self.batches]
            lengths = np.array([part.size // len(part) for part in parts])[self.batch_of]
            values = np.concatenate([*(part.ravel() for part in parts), [np.nan]], dtype=float)
            self._arrays[name, after] = Ragged(values, np.cumsum(lengths) - lengths, lengths)
        return self._arrays[name, after]
