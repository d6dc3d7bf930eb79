"""What `al.label` returns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from atlaslab.classify.labels.model import UNKNOWN, LabelModel
from atlaslab.displayed import Displayed
from atlaslab.kernels.export import table
from atlaslab.kernels.kernel import Kernel

if TYPE_CHECKING:
    import pandas as pd

#: A kernel is named if a class is at least this likely.
SURE = 0.5
MOST_REASONS = 6
_COLUMNS = ["index", "parent", "function", "file", "line", "share", "label", "probability"]


class Reason(NamedTuple):
    feature: str
    text: str  # the feature, after "absent:" or "low:" where it counts by its absence
    value: float
    weight: float  # how far the label's log-odds fall if this feature alone is made typical


class Part(NamedTuple):
    """A loop's own blocks, which the model labels. A kernel's label pools those of its parts."""

    loop: Kernel  # one of `al.loops(run)`
    share: float  # of the kernel's vote
    probabilities: Mapping[str, float]
    features: Mapping[str, float] | None  # None where there is too much code to read

    @property
    def name(self) -> str:
        return _name(self.probabilities)


@dataclass(frozen=True, repr=False)
class Label(Displayed):
    """What a kernel computes, as a model judges it."""

    kernel: Kernel
    model: LabelModel
    probabilities: Mapping[str, float] = field(compare=False)  # likeliest first; they sum to 1
    parts: tuple[Part, ...] = field(compare=False)  # largest first

    @property
    def name(self) -> str:
        """ "Unknown" also where no class is as likely as not."""
        return _name(self.probabilities)

    @property
    def probability(self) -> float:
        return self.probabilities[self.name]

    @cached_property
    def deciding(self) -> Part | None:
        """The part that did most for the label."""
        return max(self.parts, key=lambda p: p.share * p.probabilities[self.name], default=None)

    @cached_property
    def reasons(self) -> tuple[Reason, ...]:
        """The features of the deciding part that count most for the label."""
        if not self.deciding or not self.deciding.features:
            return ()
        model = self.model
        row = model.table([self.deciding.features])[0]
        weights, reasons = model.evidence(row, self.name), []
        for at in np.argsort(-weights)[:MOST_REASONS]:
            feature, value = model.features[at], float(row[at])
            text = _phrase(feature, value, model.typical[at])
            reasons.append(Reason(feature, text, value, float(weights[at])))
        return tuple(reason for reason in reasons if reason.weight > 0)

    def to_dict(self) -> dict[str, Any]:
        found = {"label": self.name, "probability": self.probability}
        reasons = {"reasons": [reason.text for reason in self.reasons]}
        return self.kernel.to_dict() | found | {"probabilities": dict(self.probabilities)} | reasons

    def __repr__(self) -> str:
        return f"<Label {self.name} ({self.probability:.0%}) for {self.kernel.name}>"


class Labels(Displayed, tuple[Label, ...]):
    """A label for each kernel, in their order."""

    def largest(self, top: int | None) -> list[Label]:
        """Those of the `top` kernels with the largest shares, still in order."""
        order = sorted(range(len(self)), key=lambda at: -self[at].kernel.share)
        return [self[at] for at in sorted(order[:top])]

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        found = pd.DataFrame([each.to_dict() for each in self], columns=_COLUMNS)
        return found.astype({"parent": "Int64"}).set_index("index").rename_axis("kernel")

    def to_json(self) -> str:
        return json.dumps({"labels": [each.to_dict() for each in self]}, indent=2)

    def to_text(self, top: int | None = None, *, why: bool = False) -> str:
        if not self:
            return "There are no kernels to label. Try a larger input, or a lower `hot`."
        shown = self.largest(top)
        rows = [
            (
                f"{each.kernel.share:.1%}",
                each.name,
                f"{each.probability:.0%}",
                "  " * each.kernel.depth + each.kernel.name + _because(each) * why,
            )
            for each in shown
        ]
        lines = table(("share", "label", "probability", "kernel"), rows)
        left = len(self) - len(shown)
        return "\n".join([*lines, *[f"and {left:,} smaller kernels"] * (left > 0)])

    def __repr__(self) -> str:
        return self.to_text(60)


def _name(probabilities: Mapping[str, float]) -> str:
    return next((name for name, chance in probabilities.items() if chance >= SURE), UNKNOWN)


def _phrase(feature: str, value: float, typical: float) -> str:
    if value > typical:
        return feature
    return f"{'low' if value else 'absent'}: {feature}"


def _because(label: Label) -> str:
    return f"  [{'; '.join(reason.text for reason in label.reasons[:3])}]" if label.reasons else ""
