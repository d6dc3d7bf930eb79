"""The interface that every predictor has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from atlaslab.frames.stream import Piece, Shape, Stream

#: A guess is the rank of a frame, or one of these.
NO_FRAME = -1  # what comes next is none of the frames
SILENT = -2  # the model has nothing to go on


@dataclass(frozen=True, eq=False)
class Targets:
    """The frames to predict, in terms that hold for every run of the program."""

    ids: np.ndarray  # a row of path ids for each frame
    starts: np.ndarray  # the block that each starts at
    sizes: np.ndarray
    launchable: np.ndarray

    @property
    def length(self) -> int:
        return self.ids.shape[1]

    @property
    def patience(self) -> int:
        """After this many repeats of one path, a model need not tell one from the next."""
        return max(32, self.length)

    def rows(self, stream: Stream) -> np.ndarray:
        """The frames in a stream's symbols. One that may not be launched matches nothing."""
        return np.where(self.launchable[:, None], stream.symbols(self.ids), -1)

    def shape(self) -> Shape:
        length = self.length
        head = self.patience + length  # by then, every earlier guess has met its fate
        return Shape(head, 2 * length, min(2 * length, 100), length, lookahead=4096)

    def offered(self, stream: Stream) -> np.ndarray:
        """For each symbol, whether a frame could be launched where its path starts."""
        return np.isin(stream.starts, self.starts[self.launchable])


class Guesses(NamedTuple):
    """For each position of a piece, up to its `stop`."""

    frames: np.ndarray
    confidence: np.ndarray


class Session(Protocol):
    """A model reading one run. It can be copied, to resume from the same place later."""

    def predict(self, piece: Piece) -> Guesses:
        """Guess the frame that starts at each position.

        A guess may depend on the positions before, and on the block that execution has reached.
        """


class Model(ABC):
    #: The default for the confidence below which a guess is ignored.
    threshold: ClassVar[float] = 0.0
    #: The default for the share of instructions that failures may take, if there is one.
    budget: ClassVar[float | None] = None

    @abstractmethod
    def start(self, stream: Stream) -> Session: ...
