"""A C function of affine loops, and the variants that recipes make of it."""

import functools
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import islpy as isl

from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.nests import checks, counting, sets, syntax
from atlaslab.nests.codegen import Generator
from atlaslab.nests.dependences import Dependence, find_dependences
from atlaslab.nests.expressions import BYTES, INTEGERS, Counted, parts
from atlaslab.nests.functions import definitions
from atlaslab.nests.index import Index, apply
from atlaslab.nests.integers import plain_type
from atlaslab.nests.legality import violation
from atlaslab.nests.model import Array, IllegalRecipe, Model, NotAffine, Statement, identifiers
from atlaslab.nests.reading import Reader
from atlaslab.nests.recipe import Recipe, Step
from atlaslab.nests.schedule import Schedule
from atlaslab.nests.subscripts import make_affine
from atlaslab.nests.surroundings import Surroundings
from atlaslab.nests.temporaries import expand, privatise_locals
from atlaslab.nests.transforms import transform

# A size that nobody gave a value for is taken to be this.
USUAL_SIZE = 1000


def read_nest(text: str, function: str | None = None, flags: Sequence[str] = ()) -> "Nest":
    """The model of a function in some C, by default of the last. It must return nothing."""
    if not isinstance(text, str):
        raise AtlasError(f"{text!r} is not C. Give a function's text, as al.outline(kernel).c is.")
    node = syntax.function(text, function, flags)
    assert node.body is not None
    try:
        model = _model(node, Surroundings(text, flags))
    except NotAffine as why:
        raise NotAffine(f"The loops are not affine: {why}.") from None
    except RecursionError:
        raise NotAffine("The loops hold an expression too long to analyse. Split it.") from None
    before, after = (
        node.source[part].decode() for part in (slice(node.start), slice(node.stop, None))
    )
    return Nest(node.name, text, before, node.body.text[1:-1], after, model)


def _model(function: syntax.Node, surroundings: Surroundings) -> Model:
    if not function.type.startswith("void ("):
        raise NotAffine(f"`{function.name}` returns a value. Pass a pointer to store it through")
    if odd := [
        name for each in function.walk() if not (name := each.name).isascii() or "$" in name
    ]:
        raise NotAffine(f"the name `{odd[0]}` has other characters than a to z, digits and _")
    reader = Reader(function, surroundings)
    reader.statements = [each for each in reader.statements if not each.domain.is_empty()]
    if not any(statement.counters for statement in reader.statements):
        raise NotAffine("there is no statement in a for loop")
    make_affine(reader)
    model = Model(
        tuple(reader.parameters),
        tuple(reader.statements),
        reader.arrays,
        reader.derived,
        reader.assumed.coalesce(),
        (),
        frozenset(reader.names),
    )
    loaded = sorted(_size_names(model) & reader.loaded.keys())
    for size in loaded:
        if (array := model.arrays.get(reader.loaded[size])) and array.written:
            raise NotAffine(f"a bound or subscript uses `{model.derived[size]}`, which may change")
    if (sets.union(s.domain.params() for s in model.statements) & model.assumed).is_empty():
        raise NotAffine("a counter wraps around, or a subscript leaves its row, at every size")
    assumed = (model.assumed & _not_degenerate(model.statements)).coalesce()
    assumed = model.assumed if assumed.is_empty() else assumed
    return privatise_locals(replace(model, loaded=tuple(loaded), assumed=assumed))


def _not_degenerate(statements: Sequence[Statement]) -> isl.Set:
    """Sizes that leave the deepest loops empty are left to the original, which spares much code."""
    depth = max(len(each.counters) for each in statements)
    deepest = [each.domain.params() for each in statements if len(each.counters) == depth]
    found = sets.ALWAYS
    for name in sorted({name for sizes in deepest for name in sets.parameters(sizes)}):
        small = [sets.given(apply("<", name, least)) for least in (1, 2, 3)]
        if all(sizes.is_disjoint(small[0]) for sizes in deepest):
            found -= [each for each in small if any(map(each.is_disjoint, deepest))][-1]
    return found


def _size_names(model: Model) -> set[str]:
    found = set(sets.parameters(model.assumed))
    for statement in model.statements:
        exprs = [part for e in (statement.value, statement.guard) if e for part in parts(e)]
        indices = [part.index for part in exprs if isinstance(part, Counted)]
        indices += [index for use in statement.references for index in use.access.subscripts]
        found |= {
            *sets.parameters(statement.domain),
            *(n for i in indices for n in i.names if n not in statement.counters),
        }
    found |= {n for a in model.arrays.values() for i in (*a.strides, a.base) for n in i.names}
    for name, value in reversed([*model.derived.items()]):
        if name in found:
            found |= value.names if isinstance(value, Index) else identifiers(value.text)
    return found


@dataclass(frozen=True, eq=False, repr=False)
class Nest(Displayed):
    name: str
    source: str
    # The source's text before the function, between its braces, and after it.
    preamble: str
    body: str
    rest: str
    model: Model
    _expanded: dict[object, Schedule] = field(default_factory=dict)

    @property
    def statements(self) -> tuple[Statement, ...]:
        return self.model.statements

    @property
    def arrays(self) -> Mapping[str, Array]:
        return self.model.arrays

    @functools.cached_property
    def dependences(self) -> tuple[Dependence, ...]:
        return find_dependences(self.model)

    @functools.cached_property
    def sizes(self) -> tuple[str, ...]:
        """The integer parameters that bounds and subscripts use."""
        used = _size_names(self.model)
        return tuple(
            each.name
            for each in self.model.parameters
            if each.name in used and plain_type(each.type) in INTEGERS
        )

    @functools.cached_property
    def complexity(self) -> str:
        return counting.complexity(self.model)

    def operations(self, sizes: Mapping[str, int]) -> int:
        """The arithmetic operations of one call, with both sides of data-dependent branches."""
        return sum(self.instances(s, sizes) * counting.operations(s) for s in self.statements)

    def instances(self, statement: Statement, sizes: Mapping[str, int]) -> int:
        return counting.count(counting.at_sizes(statement.domain, self.all_sizes(sizes)))

    def footprint(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """The bytes that one call touches in each array that it is given."""
        values = self.all_sizes(sizes)
        return {
            name: BYTES[array.element]
            * counting.count(counting.at_sizes(checks.touched(self.model, name), values))
            for name, array in self.arrays.items()
            if not array.local
        }

    def all_sizes(self, sizes: Mapping[str, int]) -> dict[str, int]:
        values = {name: int(sizes.get(name, USUAL_SIZE)) for name in self.sizes}
        for name, value in self.model.derived.items():
            known = isinstance(value, Index) and value.names <= values.keys()
            values[name] = (
                value.evaluate(values) if isinstance(value, Index) and known else USUAL_SIZE
            )
        return values

    def schedule(self, recipe: Recipe | str = "", reassociate: bool = False) -> Schedule:
        """The order that a recipe gives, or IllegalRecipe."""
        steps = _as_recipe(recipe).steps
        history = [Schedule.original(self.model, self.dependences, reassociate)]
        for place, step in enumerate(steps):
            try:
                if step.verb == "expand" and any(each.verb != "expand" for each in steps[:place]):
                    raise IllegalRecipe("it must come before the other steps")
                history.append(self.after(history[-1], step))
            except IllegalRecipe as why:
                raise IllegalRecipe(f"`{step}` does not fit {self.name}: {why}.") from None
        if (broken := violation(history[-1])) is None:
            return history[-1]
        # A later step may mend what an earlier broke, so the blame goes to the last that broke it.
        place = len(steps) - 1
        while place and (earlier := violation(history[place])) is not None:
            place, broken = place - 1, earlier
        raise IllegalRecipe(f"`{steps[place]}` {broken} Change or remove that step.")

    def after(self, schedule: Schedule, step: Step) -> Schedule:
        """One step on, unchecked."""
        if step.verb != "expand":
            transform(schedule := schedule.copy(), step)
            return schedule
        if (key := (schedule.model, step.words)) not in self._expanded:
            model = expand(schedule.model, *step.words)
            self._expanded[key] = Schedule.original(model, find_dependences(model))
        return replace(self._expanded[key].copy(), reassociate=schedule.reassociate)

    def apply(
        self,
        recipe: Recipe | str,
        reassociate: bool = False,
        sizes: Mapping[str, int] | None = None,
    ) -> "Variant":
        """The transformed function. With `sizes` it is made for those, and falls back on others."""
        fixed = {name: int(value) for name, value in (sizes or {}).items()}
        if unknown := [name for name in fixed if name not in self.sizes]:
            known = ", ".join(self.sizes) or "none"
            raise AtlasError(f"{self.name} has no size `{unknown[0]}`. Its sizes are: {known}.")
        generator = Generator(self.schedule(recipe, reassociate), self.sizes, fixed)
        return Variant(self, _as_recipe(recipe), fixed, generator, tuple(generator.body()))

    def __str__(self) -> str:
        lines, above = [], ()
        for leaf, path in Schedule.original(self.model, ()).leaves():
            lines += ["  " * d + f"for {e.name}" for d, e in enumerate(path) if e not in above]
            lines.append("  " * len(path) + f"{leaf.statement.name}: {leaf.statement.text}")
            above = path  # type: ignore[assignment]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Nest {self.name}: {len(self.statements)} statement(s), O({self.complexity})>"


@dataclass(frozen=True, eq=False, repr=False)
class Variant(Displayed):
    """A nest with a recipe applied."""

    nest: Nest
    recipe: Recipe
    sizes: Mapping[str, int]
    _generator: Generator
    _loops: tuple[str, ...]

    @property
    def before(self) -> str:
        return textwrap.dedent(self.nest.body.expandtabs(4)).strip("\n").rstrip()

    @property
    def after(self) -> str:
        return "\n".join(self._loops)

    @property
    def c(self) -> str:
        """The source, with the function replaced by one of the same name and signature."""
        return self.nest.preamble + self.function(self.nest.name) + self.nest.rest.lstrip("\n")

    def function(self, name: str, fallback: str | None = None) -> str:
        """Only the definitions. `fallback` is called, in place of the original's own loops."""
        return definitions(self.nest, self._generator, self._loops, self.sizes, name, fallback)

    def __repr__(self) -> str:
        return f"<Variant of {self.nest.name}: {self.recipe.line or 'unchanged'}>"


def _as_recipe(recipe: Recipe | str) -> Recipe:
    return recipe if isinstance(recipe, Recipe) else Recipe(recipe)
