"""Training a predictor for a set of frames."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from atlaslab.checks import share, whole_number
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.frames.evaluation import Outcome, evaluate
from atlaslab.frames.miner import TOGETHER
from atlaslab.frames.mining import Frames, miner_of
from atlaslab.frames.predictors.baselines import MostFrequent, Oracle
from atlaslab.frames.predictors.cbow import Cbow
from atlaslab.frames.predictors.model import Model, Targets
from atlaslab.frames.predictors.table import Table
from atlaslab.frames.scoring import MODES, Policy
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    import pandas as pd

#: Each model's options, with the least and the most that a number may be.
MODELS: dict[str, dict[str, tuple[int, int] | None]] = {
    "table": {"adapt": None},
    "cbow": {
        "context": (1, TOGETHER - 1),
        "vector": (1, 1024),
        "dictionary": (1, 4096),
        "epochs": (1, 100_000),
        "seed": (0, 2**32),
    },
    "most-frequent": {},
    "oracle": {},
}
CONFIDENCES = tuple(step / 10 for step in range(10))


@dataclass(frozen=True, eq=False, repr=False)
class Predictor(Displayed):
    """A trained model. Evaluating it does not change it."""

    frames: Frames
    model: str
    policy: Policy
    targets: Targets
    trained: Model

    @property
    def confidence(self) -> float:
        """A frame is launched only when the model is at least this confident."""
        return self.policy.confidence

    def evaluate(
        self, run: Run, *, confidence: float | None = None, budget: float | None = None
    ) -> Outcome:
        """Replay a run of the same program, and split its instructions into the four modes."""
        return evaluate(self, run, [_policy(self.policy, confidence, budget)])[0]

    def by_confidence(self, run: Run, confidences: Iterable[float] = CONFIDENCES) -> "pd.DataFrame":
        """The four shares at each fixed threshold, from one replay."""
        import pandas as pd

        policies = [Policy(share("confidence", each)) for each in confidences]
        rows = {
            outcome.policy.confidence: [getattr(outcome, mode) for mode in MODES]
            for outcome in evaluate(self, run, policies)
        }
        table = pd.DataFrame.from_dict(rows, orient="index", columns=list(MODES))
        return table.rename_axis("confidence")

    def embeddings(self) -> "pd.DataFrame":
        """A vector for each of the commonest paths: the network's own, for "cbow"."""
        from atlaslab.frames.embeddings import embeddings

        return embeddings(self.frames.scope, self.trained)

    def __repr__(self) -> str:
        return (
            f'<Predictor "{self.model}" for {len(self.frames)} frames of length '
            f"{self.frames.length} in {self.frames.subject}, launching {self.policy}>"
        )


def train_predictor(
    frames: Frames,
    model: str = "table",
    *,
    confidence: float | None = None,
    budget: float | None = None,
    only: Iterable[int] | None = None,
    **options: Any,
) -> Predictor:
    """Train on the run that `frames` were mined from.

    `model` is "table" (with `adapt`), "cbow" (with `context`, `vector`, `dictionary`, `epochs`
    and `seed`), "most-frequent" or "oracle". `only` lists the ranks of the frames that may be
    launched. Frames that cannot be rolled back never are.

    A frame is launched at `confidence` or above. With a `budget`, the bar rises as the failures so
    far near that share of the instructions. "table" has one, unless `confidence` is given alone.
    """
    if not isinstance(frames, Frames):
        raise AtlasError(
            f"train_predictor needs frames, not {type(frames).__name__}. "
            "Pass the result of `mine_frames(run)`."
        )
    model = check_model(model)
    options = _checked(model, options)
    kind: type[Model] = Table if model == "table" else Cbow if model == "cbow" else Model
    policy = _policy(Policy(kind.threshold, kind.budget), confidence, budget)
    targets, stream = _targets(frames), frames.scope.stream
    if only is not None:
        if not isinstance(only, Iterable):
            raise AtlasError(f"only is {only!r}, but must be a list of ranks, such as [0, 2].")
        ranks = [whole_number("A rank in only", rank, least=0) for rank in only]
        if any(rank >= len(frames) for rank in ranks):
            raise AtlasError(
                f"There is no frame {max(ranks)}. There are {len(frames)}, counted from 0."
            )
        chosen = np.isin(np.arange(len(frames)), ranks)
        targets = replace(targets, launchable=targets.launchable & chosen)

    trained: Model
    if model == "table":
        trained = Table(targets, stream, **options)
    elif model == "cbow":
        trained = Cbow(targets, stream, miner_of(frames.scope).grams(stream, 1), **options)
    elif model == "oracle":
        trained = Oracle(targets)
    else:
        trained = MostFrequent(targets, stream, np.array([frame.count for frame in frames]))
    return Predictor(frames, model, policy, targets, trained)


def _policy(default: Policy, confidence: float | None, budget: float | None) -> Policy:
    """A confidence given alone is a fixed threshold."""
    policy = default if confidence is None else Policy(share("confidence", confidence))
    return policy if budget is None else policy._replace(budget=max(share("budget", budget), 1e-12))


def check_model(model: str) -> str:
    name = str(model).replace("_", "-")
    if name not in MODELS:
        raise AtlasError(f'There is no model "{model}". Choose from {", ".join(MODELS)}.')
    return name


def _checked(model: str, options: dict[str, Any]) -> dict[str, Any]:
    checked = {}
    for name, value in options.items():
        if name not in MODELS[model]:
            known = ", ".join([*MODELS[model], "confidence", "budget", "only"])
            raise AtlasError(f'The model "{model}" has no option {name}. It has {known}.')
        limits = MODELS[model][name]
        checked[name] = (
            whole_number(name, value, limits[1], least=limits[0]) if limits else bool(value)
        )
    return checked


def _targets(frames: Frames) -> Targets:
    first = np.array([frame.indices[0] + 1 for frame in frames], np.int64)
    return Targets(
        ids=np.array([frame.paths for frame in frames], np.int64).reshape(-1, frames.length),
        starts=frames.scope.stream.starts[first],
        sizes=np.array([frame.size for frame in frames], np.int64),
        launchable=np.array([frame.effect is None for frame in frames], bool),
    )
