"""What `tune_precision` returns for a torch model. Costs are modelled; the rest is measured."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from atlaslab.displayed import Displayed

if TYPE_CHECKING:
    import pandas as pd

FULL = 32  # bits


class Layer(NamedTuple):
    """Its size, for one sample."""

    values: int  # weights and inputs
    products: int


def compute_share(layers: Mapping[str, Layer], bits: Mapping[str, int]) -> float:
    """A multiplier's work is taken to grow with the square of its width."""
    work = sum(layer.products * (bits[name] / FULL) ** 2 for name, layer in layers.items())
    return work / sum(layer.products for layer in layers.values())


def memory_share(layers: Mapping[str, Layer], bits: Mapping[str, int]) -> float:
    moved = sum(layer.values * bits[name] / FULL for name, layer in layers.items())
    return moved / sum(layer.values for layer in layers.values())


class Epoch(NamedTuple):
    number: int  # from 1
    bits: Mapping[str, int]
    #: On the validation data, at those widths. There is no accuracy unless the targets are classes.
    loss: float
    accuracy: float | None
    #: It diverged, and training went back to the checkpoint.
    undone: bool = False


class Candidate(NamedTuple):
    """A clone that was trained for a few batches before `epoch`, beside one at full width."""

    epoch: int
    bits: Mapping[str, int]
    #: The least, over the layers, of the cosine between its update and the full-width one.
    agreement: float
    loss: float
    full_loss: float
    passed: bool


@dataclass(frozen=True, eq=False, repr=False)
class Training(Displayed):
    name: str
    #: A trained copy, which runs at the last widths. Its own `.model` runs at full width.
    model: Any
    layers: Mapping[str, Layer]
    #: Those that were undone too.
    epochs: tuple[Epoch, ...]
    candidates: tuple[Candidate, ...]
    #: The modelled work of trying them, as a share of training at full width.
    search_compute: float
    #: The same training at fixed widths.
    compared: Mapping[int, "Training"] = field(default_factory=dict)

    @property
    def kept(self) -> list[Epoch]:
        return [epoch for epoch in self.epochs if not epoch.undone]

    @property
    def bits(self) -> Mapping[str, int]:
        return self.epochs[-1].bits

    @property
    def loss(self) -> float:
        return self.epochs[-1].loss

    @property
    def accuracy(self) -> float | None:
        return self.epochs[-1].accuracy

    @property
    def rollbacks(self) -> int:
        pairs = zip(self.epochs, self.epochs[1:], strict=False)
        return sum(later.number <= earlier.number for earlier, later in pairs)

    @property
    def compute(self) -> float:
        """Modelled, as a share of training at full width. Undone epochs count, candidates not."""
        return sum(compute_share(self.layers, each.bits) for each in self.epochs) / len(self.kept)

    @property
    def memory(self) -> float:
        """The modelled bits of weights and inputs that layers read, as a share of full width."""
        return fmean(memory_share(self.layers, each.bits) for each in self.kept)

    @property
    def score(self) -> str:
        return f"loss {self.loss:.3g}" if self.accuracy is None else f"accuracy {self.accuracy:.1%}"

    @property
    def summary(self) -> str:
        full = f" ({self.compared[FULL].score} at {FULL} bits)" if FULL in self.compared else ""
        search = f", and {self.search_compute:.1%} to choose" if self.candidates else ""
        return (
            f"Validation {self.score}{full}. Modelled: {self.memory:.1%} of the memory and "
            f"{self.compute:.1%} of the arithmetic{search}."
        )

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each epoch, with a column of bits for each layer."""
        import pandas as pd

        rows = [
            {"epoch": each.number, "loss": each.loss, "accuracy": each.accuracy}
            | {"undone": each.undone, "modelled compute": compute_share(self.layers, each.bits)}
            | {f"bits {name}".strip(): bits for name, bits in each.bits.items()}
            for each in self.epochs
        ]
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        return f"<Training of {self.name} at {dict(self.bits)} bits. {self.summary}>"
