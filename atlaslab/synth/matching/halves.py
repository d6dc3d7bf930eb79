"""An array that a kernel uses at two places, such as two columns, as two arrays."""

import re
from dataclasses import replace

from atlaslab.outlining import Outline, Parameter

_CHAIN = r"(?:\s*\[[^][]*\])+"
_STORE = r"[\s)]*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"


def with_halves(outline: Outline) -> Outline | None:
    """The program passes the same pointer for both, and each call is checked for overlap."""
    found = outline
    for each in outline.parameters:
        if each.is_pointer and not (each.indirect or each.single):
            found = _halved(found, each)
    return None if found is outline else found


def _halved(outline: Outline, array: Parameter) -> Outline:
    use = re.compile(rf"(?<![\w.$])(?<!->){re.escape(array.name)}(?![\w$])({_CHAIN})?")
    uses = list(use.finditer(outline.body))
    subscripts = list(dict.fromkeys(each[1] for each in uses))
    other = f"{array.name}_2"
    is_stepped = re.search(rf"(?:\+\+|--)[\s(]*{re.escape(array.name)}\s*\[", outline.body)
    if len(subscripts) != 2 or None in subscripts or is_stepped or other in outline.c:
        return outline
    stored = {each[1] for each in uses if re.match(_STORE, outline.body[each.end() :])}
    first = replace(array, written=subscripts[0] in stored)
    second = replace(array, name=other, written=subscripts[1] in stored)
    if array.written != bool(stored):
        return outline

    def renamed(body: str) -> str:
        return use.sub(lambda each: other + each[1] if each[1] == subscripts[1] else each[0], body)

    def passing(text: bytes) -> bytes:
        opening = re.escape(f"{outline.name}(".encode())
        declared, passed = (f"{c}, ".encode() for c in (second.declaration, second.argument))
        return re.sub(
            rb"(void )?\b" + opening, lambda m: m[0] + (declared if m[1] else passed), text
        )

    return replace(
        outline,
        parameters=(second, *(first if each is array else each for each in outline.parameters)),
        body=renamed(outline.body),
        marked_body=renamed(outline.marked_body),
        sites=tuple(site._replace(text=passing(site.text)) for site in outline.sites),
    )
