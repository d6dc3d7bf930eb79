"""Which function of a Python file or cell is the program, and what it is given."""

import ast
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from traceback import extract_tb
from typing import Any

from atlaslab.errors import AtlasError, CompileError
from atlaslab.toolchain.texts import read_text


def function_in(file: Path, main: str | None) -> Callable[..., Any]:
    """Import the file, and return the function called `main`."""
    names: dict[str, Any] = {"__name__": "__atlaslab__", "__file__": str(file)}
    tree = _parse(file)
    sys.path.insert(0, str(file.parent))  # as Python does for a script
    try:
        _evaluate(tree, str(file), names)
    finally:
        sys.path.remove(str(file.parent))
    return _chosen(tree, names, main, file.name)


def call_in(
    cell: Path, main: str | None, names: dict[str, Any]
) -> tuple[Callable[..., Any], tuple[object, ...], dict[str, object]]:
    """Run a cell among `names`, all but a last line that is a call. That is what gets traced."""
    tree = _parse(cell)
    match tree.body:
        case [*_, ast.Expr(ast.Call() as call)] if not main:
            del tree.body[-1]
            _evaluate(tree, str(cell), names)
            function = _evaluate(ast.Expression(call.func), str(cell), names)
            gather = ast.parse("lambda *values, **keywords: (values, keywords)", mode="eval").body
            gathering = ast.copy_location(ast.Call(gather, call.args, call.keywords), call)
            return function, *_evaluate(ast.Expression(gathering), str(cell), names)
    _evaluate(tree, str(cell), names)
    return _chosen(tree, names, main, "The cell"), (), {}


def _parse(file: Path) -> ast.Module:
    try:
        # Comments in another encoding do no harm.
        return ast.parse(read_text(file), str(file))
    except OSError as error:
        raise AtlasError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except (SyntaxError, ValueError) as error:
        raise CompileError(f"{file.name} is not valid Python in UTF-8: {error}.") from None


def _evaluate(tree: ast.Module | ast.Expression, file: str, names: dict[str, Any]) -> Any:
    try:
        return eval(compile(tree, file, "exec" if isinstance(tree, ast.Module) else "eval"), names)
    except (Exception, SystemExit) as error:
        lines = [each.lineno for each in extract_tb(error.__traceback__) if each.filename == file]
        where = f"{Path(file).name}:{lines[-1]}" if lines else Path(file).name
        raise AtlasError(f"{where} raised {error!r} before anything was traced.") from error


def _chosen(tree: ast.Module, names: dict[str, Any], main: str | None, what: str) -> Any:
    """The function that `main` names; without it, the one called main, or else the last."""
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    if not defined:
        raise AtlasError(f"{what} defines no function. Put the code to be traced in one.")
    name = main or ("main" if "main" in defined else defined[-1])
    if name not in defined:
        raise AtlasError(f"{what} has no function {name!r}. Choose from: {', '.join(defined)}.")
    return names[name]


def literals(words: Iterable[str]) -> list[object]:
    """Words of a command line as values: `100` is a number, and `abc` a string."""
    values = []
    for word in words:
        try:
            values.append(ast.literal_eval(word))
        except (ValueError, SyntaxError):
            values.append(word)
    return values
