"""A function's syntax, and the check that it keeps to the subset."""

import __future__

import ast
import copy
import dis
import functools
import linecache
import sys
import types
import warnings
from collections.abc import Iterator
from typing import Any

from atlaslab.arrays.runtime import Place
from atlaslab.errors import AtlasError

_REFUSED: dict[Any, str] = {
    ast.Try: "`try`",
    ast.TryStar: "`try`",
    ast.Yield: "`yield`",
    ast.YieldFrom: "`yield`",
    ast.Await: "`await`",
    ast.AsyncFunctionDef: "`async def`",
    ast.ClassDef: "`class`",
    ast.Global: "`global`",
    ast.Nonlocal: "`nonlocal`",
    ast.Match: "`match`",
}
_REFUSED_CALLS = ("eval", "exec", "locals", "globals", "vars", "super", "open", "input")


class Source:
    """The syntax of a code object. A lambda gets a `def` that returns its expression."""

    def __init__(self, code: types.CodeType, scope: dict[str, Any]) -> None:
        self.code, self.file = code, code.co_filename
        found = self._find(scope)
        if found is None:
            linecache.checkcache(self.file)
            found = self._find(scope)
        if found is None:
            raise AtlasError(
                f"The source of {code.co_name} is not in {self.file}, or has changed since it was "
                "defined. Define the function in a file or a notebook cell, and run that again."
            )
        self.tree = _as_definition(copy.deepcopy(found))
        arguments = self.tree.args
        named = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
        starred = [each for each in (arguments.vararg, arguments.kwarg) if each]
        self.parameters = [each.arg for each in (*named, *starred)]
        self.locals = {*code.co_varnames, *code.co_cellvars} & _bound(self.tree)

    def place(self, syntax: Any) -> Place:
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        cell = shell and shell.compile.format_code_name(self.file)
        return Place(
            " ".join(cell) if cell else self.file,
            syntax.lineno,
            self.lines[syntax.lineno - 1].strip(),
        )

    def check_subset(self) -> None:
        found = [(node, what) for node in ast.walk(self.tree) if (what := self._outside(node))]
        if found:
            node, what = min(found, key=lambda each: each[0].lineno)  # type: ignore[attr-defined]
            raise AtlasError(
                self.place(node).says(
                    f"{what} is outside the subset that al.optimize takes. "
                    "Move it to the caller, and optimise only the array code."
                )
            )

    def _outside(self, node: ast.AST) -> str | None:
        match node:
            case ast.With(items=items):
                if not all("errstate(" in ast.unparse(item.context_expr) for item in items):
                    return "`with`, other than for np.errstate,"
            case ast.Call(func=ast.Name(id=name)) if name in _REFUSED_CALLS:
                return None if name in self.locals else f"{name}()"
            case ast.Attribute(attr=name) if name.startswith("__") and not name.endswith("__"):
                return f"the private name {name}"
        return _REFUSED.get(type(node))

    def _find(self, scope: dict[str, Any]) -> Any:
        self.lines = linecache.getlines(self.file, scope)
        if self.file == "<string>" and "-c" in sys.orig_argv[:-1]:
            self.lines = sys.orig_argv[sys.orig_argv.index("-c") + 1].splitlines(keepends=True)
        code = self.code
        for node in _functions("".join(self.lines)):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            named = getattr(node, "name", "<lambda>") == code.co_name
            if named and first == code.co_firstlineno and _compiles_to(node, code):
                return node
        return None


def is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def inner_code(tree: ast.AST, free: Any, like: types.CodeType) -> types.CodeType:
    """The code of a function's syntax, in which the names `free` come from a closure."""
    file, flags = like.co_filename, like.co_flags & __future__.annotations.compiler_flag
    module: Any = ast.parse(f"def _outer({', '.join(free)}): pass")
    body = tree if isinstance(tree, ast.stmt) else ast.Expr(tree)  # type: ignore[arg-type]
    module.body[0].body = [body]
    name = getattr(tree, "name", None)
    if name and name not in free:
        module.body[0].body.insert(0, ast.Global([name]))
    with warnings.catch_warnings(action="ignore"):
        code = compile(ast.fix_missing_locations(module), file, "exec", flags, dont_inherit=True)
    for _ in range(2):
        code = [each for each in code.co_consts if isinstance(each, types.CodeType)][-1]
    return code


@functools.lru_cache(maxsize=8)
def _functions(text: str) -> list[Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except SyntaxError:
        return []
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def _compiles_to(node: ast.AST, code: types.CodeType) -> bool:
    """The file may have been edited since Python read it."""
    rewritten = any(name.startswith("@py") for name in (*code.co_names, *code.co_varnames))
    private = any(f"_{part}__" in n for part in code.co_qualname.split(".") for n in code.co_names)
    if rewritten or private:  # By pytest's asserts; by a class.
        return True
    return list(_essence(inner_code(node, code.co_freevars, code))) == list(_essence(code))


def _essence(code: types.CodeType) -> Iterator[Any]:
    """The names, constants and operators, which do not depend on the code around."""
    yield code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    for step in dis.get_instructions(code):
        if step.opname in ("BINARY_OP", "COMPARE_OP", "IS_OP") or "UNARY" in step.opname:
            yield step.opname, step.arg
        elif step.opcode in dis.hasconst:
            if isinstance(step.argval, int | float | complex | str):
                yield repr(step.argval)
        elif isinstance(step.argval, str):
            yield step.argval


def _as_definition(node: Any) -> ast.FunctionDef:
    if not isinstance(node, ast.Lambda):
        return node  # type: ignore[no-any-return]
    definition: Any = ast.parse("def function(): pass").body[0]
    definition.args = node.args
    definition.body = [ast.copy_location(ast.Return(node.body), node.body)]
    return ast.copy_location(definition, node)  # type: ignore[no-any-return]


def _bound(tree: ast.FunctionDef) -> set[str]:
    """The names that the function binds, without those of its comprehensions."""
    names: set[str] = set()
    pending: list[ast.AST] = [tree.args, *tree.body]
    while pending:
        match node := pending.pop():
            case ast.arg(arg=name) | ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                names.add(name)
            case ast.alias():
                names.add((node.asname or node.name).partition(".")[0])
            case ast.FunctionDef():
                names.add(node.name)
            case ast.comprehension():
                pending += [node.iter, *node.ifs]
            case ast.Lambda():
                pass
            case _:
                pending += ast.iter_child_nodes(node)
    return names
