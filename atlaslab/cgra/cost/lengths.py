"""Modelled speedup against the length of frames."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from atlaslab import progress
from atlaslab.cgra.architecture import Cgra
from atlaslab.cgra.cost.estimates import Estimate, checked, map_frames, of_outcome
from atlaslab.cgra.cost.model import CostModel, ProfiledWidths
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.units import format_speedup

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.kernels.kernel import Kernel
    from atlaslab.trace.run import Run


@dataclass(frozen=True, repr=False)
class Scaling(Displayed):
    """An estimate for each length of frame. A notebook shows it as a plot."""

    subject: str
    predictor: str
    estimates: dict[int, Estimate]

    @property
    def best_length(self) -> int:
        return max(self.estimates, key=lambda length: self.estimates[length].program_speedup)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each length. Deepframe's own baseline is the first, of superblocks."""
        import pandas as pd

        first = self.estimates[min(self.estimates)].program_speedup
        rows = {
            length: {
                "offloaded share": each.share,
                "modelled speedup": each.program_speedup,
                "modelled speedup over shortest": each.program_speedup / first,
                "modelled energy ratio": each.program_energy_ratio,
                "unmapped frames": each.unmapped,
            }
            for length, each in self.estimates.items()
        }
        return pd.DataFrame.from_dict(rows, "index").rename_axis("length")

    def __repr__(self) -> str:
        points = ", ".join(
            f"{n}: {format_speedup(each.program_speedup)}" for n, each in self.estimates.items()
        )
        return f"<Modelled speedup of {self.subject} by frame length. {points}>"


def speedup_by_length(
    source: Run | Kernel,
    other_run: Run | None = None,
    lengths: Iterable[int] = (1, 2, 4, 6, 8, 10),
    *,
    top: int = 5,
    predictor: str = "table",
    cgra: Cgra | None = None,
    cost: CostModel | None = None,
    widths: ProfiledWidths | None = None,
    **parameters: float,
) -> Scaling:
    """At each length: mines frames, maps them, trains a predictor on those that map, and models
    the whole program under it. It is evaluated on `other_run`, or else on the run of `source`.
    """
    from atlaslab.frames.mining import mine_frames
    from atlaslab.frames.prediction import train_predictor

    model = checked(cost, parameters)
    wanted = list(lengths) if isinstance(lengths, Iterable) else []
    if not wanted:
        raise AtlasError(f"lengths is {lengths!r}. Give some whole numbers, such as [1, 2, 4].")
    mined = {f.length: f for f in (mine_frames(source, n, top, reversible=True) for n in wanted)}
    estimates = {}
    with progress.step("Modelling each length of frame", len(mined)) as step:
        for length, frames in sorted(mined.items()):
            mappings, refusals = map_frames(frames, cgra)
            trained = train_predictor(frames, predictor, only=mappings)
            outcome = trained.evaluate(other_run or frames.run)
            estimates[length] = of_outcome(outcome, mappings, refusals, model, widths)
            step.advance()
    return Scaling(frames.subject, trained.model, estimates)
