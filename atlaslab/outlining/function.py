"""The text of the outlined function, and of the call that takes the region's place."""

from __future__ import annotations

from typing import NamedTuple

from atlaslab.nests.syntax import Node
from atlaslab.outlining.boundary import Boundary
from atlaslab.outlining.parameters import Parameter
from atlaslab.outlining.region import LOOPS, Region, end_of
from atlaslab.outlining.source import NotOutlinable
from atlaslab.outlining.text import Edit, edited, tidy
from atlaslab.outlining.types import declare, unqualified

ENTERED = "ATLASLAB_ENTERED;"
_OWNERS = {
    "CaseStmt": ("SwitchStmt",),
    "DefaultStmt": ("SwitchStmt",),
    "BreakStmt": (*LOOPS, "SwitchStmt"),
    "ContinueStmt": LOOPS,
}


class Function(NamedTuple):
    parameters: tuple[Parameter, ...]
    body: str
    #: The body with the statement ENTERED where each iteration of the kernel's loop begins.
    marked_body: str
    #: The statements that call it, for a block of their own.
    call: tuple[str, ...]


def signature(name: str, parameters: tuple[Parameter, ...]) -> str:
    return f"void {name}({', '.join(each.declaration for each in parameters) or 'void'})"


def write_function(boundary: Boundary) -> Function:
    name, region = boundary.name, boundary.region
    _check_entries(region)
    edits, label, leaving = _exits(region, boundary)
    edits += boundary.edits
    parameters = boundary.parameters
    source = region.source
    indent = source.indent(region.start)
    edits += source.indentation(region.start, region.stop)

    def body(marks: list[Edit]) -> str:
        code = tidy(indent + edited(source.text, region.start, region.stop, [*marks, *edits]), "  ")
        lines = [*(f"  {line}" for line in boundary.prologue), code, *label]
        return "\n".join(["{", *lines, *(f"  {line}" for line in boundary.epilogue), "}\n"])

    marks = [Edit(region.start, region.start, ENTERED)]
    if region.loop:
        inner = region.loop.children[0 if region.loop.kind == "DoStmt" else -1]
        marks = [
            Edit(inner.start, inner.start, "{" + ENTERED),
            Edit(end_of(inner), end_of(inner), "}"),
        ]
    call = (
        f"extern {signature(name, parameters)};",
        *boundary.before_call,
        f"{name}({', '.join(each.argument for each in parameters)});",
        *boundary.after_call,
        *leaving,
    )
    return Function(parameters, body([]), body(marks), call)


def _check_entries(region: Region) -> None:
    labels = {node.get("declId") for node in region.nodes if node.kind == "LabelStmt"}
    declared = {node.id for node in region.nodes if node.kind.endswith("Decl")}
    for node in region.function.walk():
        if node not in region:
            if (node.get("targetLabelDeclId") or node.get("labelDeclId")) in labels - {None}:
                raise NotOutlinable(
                    f"the goto at {region.where(node)} jumps into it. Choose the loop around both"
                )
            if node.target in declared:
                raise NotOutlinable(
                    f"it declares {node.name}, which is used after it. Take fewer statements"
                )
        elif (owners := _OWNERS.get(node.kind)) and not any(
            outer.kind in owners for outer in region.around(node)
        ):
            raise NotOutlinable(
                f"the statement at {region.where(node)} belongs to a switch or loop around it. "
                "Choose the loop around both"
            )


def _exits(region: Region, boundary: Boundary) -> tuple[list[Edit], list[str], list[str]]:
    """A return or a goto leaves by the function's end, and tells the caller to do the same.

    Gives the edits, the label at the end, and the caller's statements.
    """
    labels = {n.get("declId"): n for n in region.function.walk() if n.kind == "LabelStmt"}
    jumps = [
        node
        for node in region.nodes
        if node.kind == "ReturnStmt"
        or (node.kind == "GotoStmt" and labels[node.get("targetLabelDeclId")] not in region)
    ]
    if not jumps:
        return [], [], []
    taken, end = boundary.fresh("exit_taken"), boundary.fresh("leave")
    boundary.before_call.append(f"int {taken} = 0;")
    pointer = boundary.add_result("exit", "int", f"&{taken}")
    type_ = unqualified(region.function.written_type.partition("(")[0].strip())
    if "(*" in region.function.written_type.partition(")")[0][: len(type_) + 3]:
        raise NotOutlinable("it returns a pointer to an array or function. Give that type a name")
    value = result = ""
    if type_ != "void":
        value = boundary.fresh("result")
        boundary.before_call.append(f"{declare(type_, value)} = {{0}};")
        result = boundary.add_result("result", type_, f"&{value}")
    edits, statements = [], dict[str, int]()
    for jump in jumps:
        statement = _statement(jump, labels, value)
        number = statements.setdefault(statement, len(statements) + 1)
        opening, closing = "{", f" *{pointer} = {number}; goto {end}; }}"
        if jump.children:
            opening, closing = f"{{ *{result} = (" if result else "{ (", f");{closing}"
        inner = jump.children[0] if jump.children else None
        edits.append(Edit(jump.start, inner.start if inner else jump.stop, opening))
        edits.append(Edit(jump.stop, end_of(jump), closing))
    leaving = [f"if ({taken} == {number}) {statement}" for statement, number in statements.items()]
    return edits, [f"{end}:;"], leaving


def _statement(jump: Node, labels: dict[str, Node], value: str) -> str:
    if jump.kind == "GotoStmt":
        return f"goto {labels[jump.get('targetLabelDeclId')].name};"
    return f"return {value};" if value else "return;"
