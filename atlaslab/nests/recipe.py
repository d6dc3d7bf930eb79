"""Recipes: the steps of a transformation, as text."""

import ast
import json
import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.nests.index import Index, apply
from atlaslab.nests.model import IllegalRecipe

VERSION = 1
_NAME, _COUNT, _WHOLE = r"[A-Za-z_]\w*", r"[1-9]\d{0,8}", r"-?\d{1,9}"
# For each step, the form of what follows its name, and an example.
FORMS = {
    "permute": (rf"{_NAME}( {_NAME})+", "permute i k j"),
    "tile": (rf"{_NAME}={_COUNT}( {_NAME}={_COUNT})*", "tile i=32 j=64"),
    "split": (rf"{_NAME}( at [\w +*/()-]{{1,200}})?", "split i, or split i at n / 2"),
    "distribute": (rf"({_NAME})?", "distribute, or distribute j"),
    "fuse": (rf"{_NAME}( {_NAME})?", "fuse i, or fuse i j"),
    "unroll": (rf"{_NAME} {_COUNT}", "unroll j 4"),
    "unroll_and_jam": (rf"{_NAME} {_COUNT}", "unroll_and_jam i 4"),
    "vectorize": (rf"{_NAME}( {_COUNT})?", "vectorize j, or vectorize j 8"),
    "parallel": (_NAME, "parallel i"),
    "copy": (rf"{_NAME}(\[.+\])? before {_NAME}", "copy B before i, or copy A[j][k] before i"),
    "expand": (_NAME, "expand sum"),
    "skew": (rf"{_NAME} {_NAME}( {_WHOLE})?", "skew i t 2"),
    "shift": (rf"{_NAME} {_WHOLE}", "S2: shift i 1"),
    "sink": (rf"{_NAME} {_NAME}", "sink k j"),
    "reverse": (_NAME, "reverse i"),
    "reschedule": ("", "reschedule"),
}
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
Scope = str | Sequence[str]


@dataclass(frozen=True)
class Step:
    verb: str
    words: tuple[str, ...]
    # The statements that it is for. With none, it is for all that have its loops.
    on: tuple[str, ...] = ()

    @staticmethod
    def parse(line: str) -> "Step":
        scope, _, rest = line.rpartition(":")
        verb, *words = re.sub(r"\s*=\s*", "=", rest.replace(",", " ")).split() or [""]
        verb = verb.replace("-", "_").replace("vectorise", "vectorize")
        if verb not in FORMS:
            raise AtlasError(f"`{line}` is not a step. The steps are: {', '.join(FORMS)}.")
        if not re.fullmatch(FORMS[verb][0], " ".join(words), re.ASCII):
            raise AtlasError(f"`{line}` is not a whole step. Write it like: {FORMS[verb][1]}.")
        return Step(verb, tuple(words), tuple(scope.replace(",", " ").split()))

    def __str__(self) -> str:
        return f"{' '.join(self.on)}: " * bool(self.on) + " ".join((self.verb, *self.words))


@dataclass(frozen=True, init=False, repr=False)
class Recipe(Displayed):
    """Steps that transform a nest, one a line or separated by semicolons.

    `Recipe("permute i k j; S2: tile k=64")` and `Recipe().permute("i", "k", "j").tile(k=64,
    on="S2")` are the same. Each method returns a longer recipe.
    """

    steps: tuple[Step, ...]

    def __init__(self, text: str = "") -> None:
        if not isinstance(text, str):
            raise AtlasError(f'A recipe is text, such as "permute i k j", and {text!r} is not.')
        text = text.removeprefix("\ufeff")
        lines = (
            part.strip() for line in text.splitlines() for part in line.split("#")[0].split(";")
        )
        object.__setattr__(self, "steps", tuple(Step.parse(line) for line in lines if line))

    def __str__(self) -> str:
        return "\n".join(map(str, self.steps))

    def __repr__(self) -> str:
        return f"Recipe({self.line!r})"

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __add__(self, other: "Recipe | str") -> "Recipe":
        return Recipe(f"{self}\n{other}")

    @property
    def line(self) -> str:
        return "; ".join(map(str, self.steps))

    @property
    def flags(self) -> tuple[str, ...]:
        """What its C needs from the compiler. Without them it still builds, for one thread."""
        return ("-fopenmp",) * any(step.verb == "parallel" for step in self.steps)

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, "steps": [str(step) for step in self.steps]})

    @staticmethod
    def from_json(text: str) -> "Recipe":
        try:
            saved = json.loads(text.removeprefix("\ufeff"))
            version, steps = saved["version"], "\n".join(saved["steps"])
        except (ValueError, TypeError, KeyError, AttributeError):
            raise AtlasError("This is not a saved recipe. Give what to_json() wrote.") from None
        if version != VERSION:
            raise AtlasError(f"This recipe has format version {version!r}. Upgrade AtlasLab.")
        return Recipe(steps)

    def permute(self, *loops: str, on: Scope = ()) -> "Recipe":
        """Put the loops in this order, outermost first."""
        return self._then(on, "permute", *loops)

    def tile(self, *, on: Scope = (), **sizes: int) -> "Recipe":
        """`for i` becomes `for i_tile: for i`. The tile loops go outside, in the order given."""
        return self._then(on, "tile", *(f"{loop}={size}" for loop, size in sizes.items()))

    def split(self, loop: str, at: int | str | None = None, *, on: Scope = ()) -> "Recipe":
        """`for i: A; B` becomes `for i: A` and `for i: B`; with `at`, `i < at` and the rest."""
        return self._then(on, "split", loop, None if at is None else f"at {at}")

    def distribute(self, loop: str | None = None, *, on: Scope = ()) -> "Recipe":
        """Split this loop and those in it, or all loops, as far as is legal and keeps scalars."""
        return self._then(on, "distribute", loop)

    def fuse(self, loop: str, other: str | None = None, *, on: Scope = ()) -> "Recipe":
        """`for i: A` and `for i: B`, side by side, become `for i: A; B`."""
        return self._then(on, "fuse", loop, other)

    def unroll(self, loop: str, times: int, *, on: Scope = ()) -> "Recipe":
        """`for i: A(i)` becomes `for i += 2: A(i); A(i + 1)`."""
        return self._then(on, "unroll", loop, times)

    def unroll_and_jam(self, loop: str, times: int, *, on: Scope = ()) -> "Recipe":
        """`for i: for j: A(i, j)` becomes `for i += 2: for j: A(i, j); A(i + 1, j)`."""
        return self._then(on, "unroll_and_jam", loop, times)

    def vectorize(self, loop: str, width: int | None = None, *, on: Scope = ()) -> "Recipe":
        """Run `width` iterations at once, in one vector or several. It may be an outer loop."""
        return self._then(on, "vectorize", loop, width)

    def parallel(self, loop: str, *, on: Scope = ()) -> "Recipe":
        """Share the loop's iterations among OpenMP's threads."""
        return self._then(on, "parallel", loop)

    def copy(self, read: str, before: str, *, on: Scope = ()) -> "Recipe":
        """Before a loop, pack what it reads of an array, in the order that it will be read."""
        return self._then(on, "copy", read, "before", before)

    def expand(self, array: str) -> "Recipe":
        """Give each iteration its own copy of an array that is used as scratch space."""
        return self._then((), "expand", array)

    def skew(self, loop: str, by: str, factor: int = 1, *, on: Scope = ()) -> "Recipe":
        """`loop` counts `loop + factor * by` instead."""
        return self._then(on, "skew", loop, by, factor)

    def shift(self, loop: str, by: int, *, on: Scope = ()) -> "Recipe":
        """The statements run `by` iterations later."""
        return self._then(on, "shift", loop, by)

    def sink(self, loop: str, at: str, *, on: Scope = ()) -> "Recipe":
        """`for k < j: A` and then `B` become `for k <= j: A if k < j, B if k == j`."""
        return self._then(on, "sink", loop, at)

    def reverse(self, loop: str, *, on: Scope = ()) -> "Recipe":
        return self._then(on, "reverse", loop)

    def reschedule(self, *, on: Scope = ()) -> "Recipe":
        """Fuse, shift and skew each nest until as many of its loops as can be may be tiled."""
        return self._then(on, "reschedule")

    def _then(self, on: Scope, *words: object) -> "Recipe":
        scope = on if isinstance(on, str) else " ".join(on)
        step = " ".join(str(word) for word in words if word is not None)
        return self + (f"{scope}: {step}" if scope else step)


def parse_affine(text: str, names: set[str]) -> Index:
    """The place at which `split` cuts a loop."""

    def read(node: ast.expr) -> Index:
        match node:
            case ast.Constant(value=int(number)):
                return Index.of(number)
            case ast.Name(id=name) if name in names:
                return Index.of(name)
            case ast.UnaryOp(op=ast.USub()):
                return read(node.operand) * -1
            case ast.BinOp(op=ast.Div(), right=ast.Constant(value=int(number))) if number:
                return apply("floor", read(node.left), number)
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                value = _ARITHMETIC[type(node.op)](read(node.left), read(node.right))
                if all(len(product) < 2 for product, _ in value.terms):
                    return value
        raise SyntaxError

    try:
        return read(ast.parse(text, mode="eval").body)
    except SyntaxError:
        known = ", ".join(sorted(names))
        raise IllegalRecipe(
            f"`{text}` is not affine in the sizes and outer loops ({known})"
        ) from None
