"""How nests, recipes and variants look in a notebook."""

from typing import TYPE_CHECKING

from atlaslab.units import counted
from atlaslab.views.cards import card, listing, note
from atlaslab.views.markup import tag

if TYPE_CHECKING:
    from atlaslab.nests.nest import Nest, Variant
    from atlaslab.nests.recipe import Recipe

MOST_DEPENDENCES = 12
_SIDE = "min-width: 0; max-height: 520px; overflow: auto; flex: "


def show_nest(nest: "Nest") -> str:
    kinds: dict[tuple[str, ...], list[str]] = {}
    for each in nest.dependences:
        ends = f"{each.source.name} {each.source_access}", f"{each.sink.name} {each.sink_access}"
        kinds.setdefault((*ends, each.distance(each.pairs)), []).append(each.kind)
    rows = [(", ".join(found), *row) for row, found in kinds.items()]
    hidden = len(rows) - MOST_DEPENDENCES
    return card(
        nest.name,
        f"an affine nest of O({nest.complexity})",
        ("dependence", "from", "to", "distance"),
        rows[:MOST_DEPENDENCES],
        note(f"And {counted(hidden, 'other')}, in .dependences.") if hidden > 0 else None,
        listing("Its loops and statements, as recipes name them", str(nest)),
    )


def show_recipe(recipe: "Recipe") -> str:
    steps = listing("Give it to nest.apply() to see before and after", str(recipe) or "(no steps)")
    return card("Recipe", counted(len(recipe.steps), "step"), (), (), steps)


def show_variant(variant: "Variant") -> str:
    fixed = ", ".join(f"{name} = {value}" for name, value in variant.sizes.items())
    left = listing("Before", variant.before), listing("Recipe", str(variant.recipe) or "(no steps)")
    sides = tag(
        "div",
        tag("div", *left, style=_SIDE + "2 1 300px"),
        tag("div", listing("After", variant.after), style=_SIDE + "3 1 420px"),
        style="display: flex; flex-wrap: wrap; gap: 12px",
    )
    checks = note("The whole function, with its run-time checks and its fallback, is in .c.")
    return card(variant.nest.name, f"for {fixed}" if fixed else "", (), (), sides, checks)
