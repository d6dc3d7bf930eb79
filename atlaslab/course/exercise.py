"""Judging an answer."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import cleandoc
from typing import Any, NamedTuple

from atlaslab.errors import AtlasError
from atlaslab.views.cards import card, note

Judge = Callable[..., bool]


class Exercise(NamedTuple):
    judge: Judge
    hint: str
    explanation: str


EXERCISES: dict[str, Exercise] = {}


@dataclass(frozen=True)
class Verdict:
    """True if the answer is right."""

    right: bool
    heading: str
    text: str

    def __bool__(self) -> bool:
        return self.right

    def __repr__(self) -> str:
        return self.heading if self.right else f"{self.heading} {self.text}"

    def _repr_html_(self) -> str:
        return card(f"{'✓' if self.right else '?'} {self.heading}", "", (), (), note(self.text))


def exercise(hint: str) -> Callable[[Judge], Judge]:
    """Registers a judge, which takes the answer first. Its docstring explains a right answer."""

    def register(judge: Judge) -> Judge:
        EXERCISES[judge.__name__] = Exercise(judge, hint, cleandoc(judge.__doc__ or ""))
        return judge

    return register


def check(name: str, answer: Any, *about: Any) -> Verdict:
    """Judge `answer` to the exercise `name`, which is `about` a run or another result."""
    if name not in EXERCISES:
        raise AtlasError(f"There is no exercise {name!r}. Choose from: {', '.join(EXERCISES)}.")
    judge, hint, explanation = EXERCISES[name]
    if answer is ...:
        return Verdict(False, "Not answered yet.", "Put your answer in place of the three dots.")
    try:
        right = bool(judge(answer, *about))
    except (TypeError, ValueError, AttributeError, LookupError, StopIteration):
        text = "That is not the kind of answer asked for, or the program has lost what is asked."
        return Verdict(False, "Not yet.", f"{text} Hint: {hint}")
    return Verdict(True, "Right.", explanation) if right else Verdict(False, "Not yet.", hint)
