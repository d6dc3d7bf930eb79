"""Judging an answer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import cleandoc, signature
from numbers import Real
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
        return card("✓ " * self.right + self.heading, "", (), (), note(self.text))


def exercise(hint: str) -> Callable[[Judge], Judge]:
    """Registers a judge, which takes the answer first. Its docstring explains a right answer."""

    def register(judge: Judge) -> Judge:
        EXERCISES[judge.__name__] = Exercise(judge, hint, cleandoc(judge.__doc__ or ""))
        return judge

    return register


def _wanted_form(judge: Judge, answer: Any) -> str:
    """What to give in place of an answer such as "2" for 2, which may well be right."""
    wanted = next(iter(signature(judge).parameters.values())).annotation
    # Annotations are text in a module that postpones them.
    if wanted in (int, float, "int", "float") and not isinstance(answer, Real):
        return "a number, with no quotes round it"
    if wanted in (str, "str") and not isinstance(answer, str):
        return 'one name in quotes, such as "name"'
    listed = isinstance(answer, Iterable) and not isinstance(answer, str)
    if wanted in (Iterable[str], "Iterable[str]") and not listed:
        return 'a list of names in quotes, such as ["first", "second"]'
    return ""


def check(name: str, answer: Any, *about: Any) -> Verdict:
    """Judge `answer` to the exercise `name`, which is `about` a run or another result."""
    if name not in EXERCISES:
        raise AtlasError(f"There is no exercise {name!r}. Choose from: {', '.join(EXERCISES)}.")
    judge, hint, explanation = EXERCISES[name]
    if answer is ...:
        return Verdict(False, "Not answered yet.", "Put your answer in place of the three dots.")
    if form := _wanted_form(judge, answer):
        return Verdict(False, "Not in the form asked for.", f"Give {form}.")
    try:
        right = bool(judge(answer, *about))
    except (TypeError, ValueError, AttributeError, LookupError, StopIteration):
        text = "That is not the kind of answer asked for, or the program has lost what is asked."
        return Verdict(False, "Not yet.", f"{text} Hint: {hint}")
    return Verdict(True, "Right.", explanation) if right else Verdict(False, "Not yet.", hint)
