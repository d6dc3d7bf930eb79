"""How an outlined kernel looks in a notebook."""

from typing import TYPE_CHECKING

from atlaslab.views.cards import card, listing
from atlaslab.views.wording import excerpt

if TYPE_CHECKING:
    from atlaslab.outlining import Outline, Parameter

SHOWN_CODE = 6000


def show_outline(shown: "Outline") -> str:
    rows = [(each.declaration, _use(each)) for each in shown.parameters]
    code = listing("The function, with macros expanded", excerpt(shown.c, SHOWN_CODE))
    return card(shown.name, f"outlined from {shown.kernel.name}", ("parameter", "use"), rows, code)


def _use(parameter: "Parameter") -> str:
    if not parameter.is_pointer:
        return "size" if parameter.is_size else "value"
    return " and ".join(["read"] * parameter.read + ["written"] * parameter.written)
