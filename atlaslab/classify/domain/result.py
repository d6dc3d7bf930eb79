"""What `find_domain` returns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from atlaslab.displayed import Displayed

if TYPE_CHECKING:
    import pandas as pd

DOMAINS = ("data mining", "BLAS", "linear-algebra kernels", "solvers", "medley", "stencils")


@dataclass(frozen=True, repr=False)
class Domain(Displayed):
    """A model's guess. Every program gets one of the six names, however unlike them it is."""

    program: str
    #: For each domain, the likeliest first.
    probabilities: Mapping[str, float]

    @property
    def name(self) -> str:
        return next(iter(self.probabilities))

    @property
    def probability(self) -> float:
        return self.probabilities[self.name]

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.Series(dict(self.probabilities)).rename_axis("domain").to_frame("probability")

    def to_json(self) -> str:
        about = {"program": self.program, "name": self.name, "probability": self.probability}
        return json.dumps(about | {"probabilities": dict(self.probabilities)}, indent=1)

    def __repr__(self) -> str:
        return f"<Domain of {self.program}: {self.name}, with probability {self.probability:.2f}>"
