"""Python functions made of the statements left to Python, and of calls to compiled regions."""

import ast
import copy
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from atlaslab.arrays import flow
from atlaslab.arrays.nodes import BREAK, CONTINUE, DONE, RETURN
from atlaslab.arrays.reading.program import Excerpt
from atlaslab.arrays.runtime import Unbound
from atlaslab.arrays.source import Source, inner_code

# Gives a block as statements for Python, and as what to call instead: a function, the excerpt
# that it stands for, and the arguments that go before the excerpt's own.
Piece = ast.stmt | tuple[Callable[..., Any], Excerpt, list[ast.expr]]
Divide = Callable[[Sequence[ast.stmt]], Iterable[Piece]]


class Driver:
    """With `outs`, the function ends as a region does. Without, it is the whole function."""

    def __init__(
        self, function: Any, source: Source, helpers: Any, divide: Divide, outs: Any = None
    ) -> None:
        self.function, self.source, self.divide, self.outs = function, source, divide, outs
        self.cells: dict[str, Any] = {"_al_unbound": Unbound, "_al_error": NameError}
        self.cells["_al_helper"] = helpers

    def build(self, parameters: Sequence[str], body: Sequence[ast.stmt], names: Any) -> Any:
        lines = [f"if {name} is _al_unbound: del {name}" for name in parameters]
        # Names stay local even where every statement that binds them is compiled.
        others = sorted(set(names) - set(parameters))
        lines = lines * (self.outs is not None) + [f"if 0: {name} = 0" for name in others]
        tree: Any = _parsed(f"def _al_driver({', '.join(parameters)}): pass", body[0])[0]
        tree.body = [*_parsed("\n".join(lines), body[0]), *self._block(body, False)]
        tree.body += self._ending(DONE, body[-1]) if self.outs is not None else []
        code = self.function.__code__
        cells = dict(zip(code.co_freevars, self.function.__closure__ or (), strict=True))
        cells |= {name: types.CellType(value) for name, value in self.cells.items()}
        made = inner_code(tree, list(cells), code)
        made = made.replace(co_name=code.co_name, co_qualname=code.co_qualname)
        closure = tuple(cells[name] for name in made.co_freevars)
        return types.FunctionType(made, self.function.__globals__, closure=closure)

    def _block(self, block: Sequence[ast.stmt], in_loop: bool) -> list[ast.stmt]:
        made = []
        for piece in self.divide(block):
            if isinstance(piece, tuple):
                made += self._call(*piece, in_loop)
            else:
                made += self._statement(piece, in_loop)
        return made

    def _statement(self, statement: Any, in_loop: bool) -> list[ast.stmt]:
        if isinstance(statement, ast.If | ast.For | ast.While | ast.With):
            statement = copy.copy(statement)
            is_loop = isinstance(statement, ast.For | ast.While)
            statement.body = self._block(statement.body, in_loop or is_loop)
            statement.orelse = self._block(getattr(statement, "orelse", []), in_loop)
        elif self.outs is not None and isinstance(statement, ast.Return):
            ended = ast.Tuple(
                [ast.Constant(RETURN), statement.value or ast.Constant(None)], ast.Load()
            )
            statement = ast.copy_location(ast.Return(ended), statement)
        elif isinstance(statement, ast.Break | ast.Continue) and not in_loop:
            return self._ending(BREAK if isinstance(statement, ast.Break) else CONTINUE, statement)
        return [statement]

    def _ending(self, code: int, like: ast.stmt) -> list[ast.stmt]:
        lines = [_or_unbound(name) for name in self.outs]
        return _parsed("\n".join([*lines, f"return ({code}, {', '.join(self.outs)})"]), like)

    def _call(
        self, run: Any, excerpt: Excerpt, more: list[ast.expr], in_loop: bool
    ) -> list[ast.stmt]:
        self.cells[name := f"_al_region{len(self.cells)}"] = run
        like, ins, outs = (
            excerpt.body[0],
            excerpt.ins[: len(excerpt.ins) - 3 * len(more)],
            excerpt.outs,
        )
        jumps = flow.jumps_in(excerpt.body)
        made = _parsed("_al_more = 0", like) if more else []
        if more:
            made[0].value = more[0]  # type: ignore[attr-defined]
        lines = [_or_unbound(each) for each in ins]
        lines.append(f"_al_out = {name}({', '.join([*['_al_more'] * len(more), *ins])})")
        if ast.Return in jumps:
            result = "_al_out[1]" if self.outs is None else "_al_out"
            lines.append(f"if _al_out[0] == {RETURN}: return {result}")
        lines.append(f"[{', '.join(['_al_out', *outs])}] = _al_out")
        lines += [f"if {each} is _al_unbound: del {each}" for each in dict.fromkeys([*ins, *outs])]
        made += _parsed("\n".join(lines), like)
        for jump, code in ((ast.Break, BREAK), (ast.Continue, CONTINUE)):
            if jump in jumps:
                test: Any = _parsed(f"if _al_out == {code}: pass", like)[0]
                test.body = self._statement(ast.copy_location(jump(), like), in_loop)
                made.append(test)
        return made


def _or_unbound(name: str) -> str:
    return f"try: {name}\nexcept _al_error: {name} = _al_unbound"


def _parsed(text: str, like: ast.AST) -> list[ast.stmt]:
    """Statements that a traceback puts where `like` starts."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            place = dict.fromkeys(("lineno", "end_lineno"), like.lineno)  # type: ignore[attr-defined]
            vars(node).update(place, col_offset=0, end_col_offset=0)
    return tree.body
