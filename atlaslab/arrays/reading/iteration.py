"""Loops. A body is read again until the kinds at its head stop changing."""

import ast
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from atlaslab.arrays import runtime
from atlaslab.arrays.kinds import (
    BOOL,
    INT,
    Conflict,
    Container,
    Optional,
    Scalar,
    Static,
    Tuple,
    UnsupportedError,
    is_integer,
    join,
)
from atlaslab.arrays.nodes import Node, Statement, const
from atlaslab.arrays.reading import containers, indexing, python_calls, tables
from atlaslab.arrays.reading.elementwise import as_python, negation, operate
from atlaslab.arrays.reading.reader import (
    Binding,
    Exits,
    Path,
    Reader,
    Variables,
    converted,
    items,
    tuple_of,
)

ZERO, ONE = const(0), const(1)
Action = Callable[[], object]


class Walk(NamedTuple):
    """Something to loop over. A list's length is read anew for each item."""

    length: Node
    item: Callable[[Node], Node]
    grows: bool = False


def repeat(r: Reader, loop: Statement, body: Action, otherwise: Action | None = None) -> None:
    """Fill in `loop`. Only a `for` can end without a break, and it then runs `otherwise`."""
    entry, head, taken = Path(r.variables, r.block), dict(r.variables), set(r.taken)
    returns = len(r.frame.returns)
    while True:
        del r.frame.returns[returns:]
        loop.blocks, r.taken, exits = [[], []], set(taken), Exits()
        r.frame.loops.append(exits)
        with r.into(loop.blocks[0], head) as ends, r.as_far_as_known():
            if loop.op == "for":
                r.variables[loop.name] = Binding(INT)
            body()
        r.frame.loops.pop()
        again = [*ends, *exits.continued]
        # What the body made for itself is made afresh in each iteration.
        again = [path._replace(variables=_among(taken, path.variables)) for path in again]
        wider = r.joined([head, *(path.variables for path in again)])
        if wider == head:
            break
        head = wider
    r.adapt([entry, *again], head)
    r.block.append(loop)
    ends = []
    if loop.op == "for":
        with r.into(loop.blocks[1], head) as ends:
            if otherwise:
                otherwise()
    r.meet([*ends, *exits.broken])


def _among(names: set[str], variables: Variables) -> Variables:
    return {name: binding for name, binding in variables.items() if name in names}


def for_each(r: Reader, tree: Any, target: Any, body: Action, otherwise: Action | None) -> None:
    bounds = _range(r, tree)
    if bounds is not None and isinstance(target, ast.Name):
        loop = Statement("for", r.place, bounds, r.frame.names[target.id])
        repeat(r, loop, body, otherwise)
        return
    if bounds is not None:
        raise UnsupportedError("a number cannot be unpacked")
    walk, name = _walk(r, tree), r.new_name("i")

    def step() -> None:
        position = r.variable(name)
        if walk.grows:
            ended = operate("greater_equal", position, walk.length)
            r.branch(ended, lambda: r.jump("break", r.frame.loops[-1].broken), lambda: None)
        r.bind(target, walk.item(position))
        body()

    if walk.grows and otherwise:
        raise UnsupportedError("`else` after a loop over a list is not compiled")
    stop = const(2**61) if walk.grows else walk.length
    repeat(r, Statement("for", r.place, (ZERO, stop, ONE), name), step, otherwise)


def _function(r: Reader, tree: Any) -> Any:
    """The function that `tree` calls, if it is a call to a plain name such as `al.pfor`."""
    if not isinstance(tree, ast.Call) or any(type(each) is ast.Starred for each in tree.args):
        return None
    name = ast.unparse(tree.func).rpartition(".")[2]
    if not isinstance(tree.func, ast.Name) and name != "pfor":
        return None
    kind = r.expression(tree.func).kind
    return kind.value if isinstance(kind, Static) else None


def _range(r: Reader, tree: Any) -> tuple[Node, ...] | None:
    if _function(r, tree) not in (range, runtime.pfor) or tree.keywords:
        return None
    bounds = r.operands(tree.args)
    if not (1 <= len(bounds) <= 3 and all(is_integer(each.kind) for each in bounds)):
        raise UnsupportedError("a range's bounds are not whole numbers")
    bounds = [as_python(each, int) for each in bounds]
    return (ZERO, *bounds, ONE) if len(bounds) == 1 else (*bounds, ONE)[:3]


def _held(r: Reader, value: Node) -> Node:
    """`value` under a name of its own, since the body may assign to the one that it had."""
    return value if value.op == "const" else r.assign(r.new_name(), value)


def _walk(r: Reader, tree: Any) -> Walk:
    function = _function(r, tree)
    if bounds := _range(r, tree):
        start, stop, step = (_held(r, each) for each in bounds)
        length = Node("steps", INT, (start, stop, step))
        return Walk(length, lambda at: operate("add", start, operate("multiply", at, step)))
    if function is enumerate and len(tree.args) == 1 and not tree.keywords:
        inner = _walk(r, tree.args[0])
        return inner._replace(item=lambda at: tuple_of([at, inner.item(at)]))
    if function is zip and tree.args and not tree.keywords:
        walks = [_walk(r, each) for each in tree.args]
        if any(walk.grows for walk in walks):
            raise UnsupportedError("zip() is not compiled for lists")
        lengths = [walk.length for walk in walks]
        length = python_calls.extreme("less", r, *lengths) if walks[1:] else lengths[0]
        return Walk(length, lambda at: tuple_of(walk.item(at) for walk in walks))
    if function is reversed and len(tree.args) == 1:
        inner = _walk(r, tree.args[0])
        if inner.grows or _function(r, tree.args[0]) in (zip, enumerate):
            raise UnsupportedError("reversed() is compiled for ranges and arrays")
        last = _held(r, operate("subtract", inner.length, ONE))
        return inner._replace(item=lambda at: inner.item(operate("subtract", last, at)))
    match tree:
        case ast.Call(
            ast.Attribute(ast.Name() as owner, "keys" | "values" | "items" as part), [], []
        ):
            if tables.is_table(table := r.expression(owner)):
                return _entries(r, _held(r, table), part)
    value = r.expression(ast.Tuple(tree.elts) if isinstance(tree, ast.List) else tree)
    value = _held(r, value)
    if value.is_array:
        return Walk(indexing.dim(value, 0), lambda at: indexing.view(value, [at]))
    if tables.is_table(value):
        return _entries(r, value, "keys")
    if isinstance(value.kind, Container):
        return Walk(containers.length(value), lambda at: containers.get(value, at), grows=True)
    if isinstance(value.kind, Tuple):
        return Walk(const(len(value.kind.items)), lambda at: pick(value, at))
    raise UnsupportedError("loops are compiled over ranges, arrays, tuples and lists of numbers")


def _entries(r: Reader, table: Node, part: str) -> Walk:
    def item(at: Node) -> Node:
        pair = tables.entry(r, table, at)
        return tuple_of(pair) if part == "items" else pair[part == "values"]

    return Walk(tables.steady_length(r, table), item, grows=True)


def pick(choices: Node, index: Node) -> Node:
    """An item of a tuple whose items are alike."""
    kind = functools.reduce(join, choices.kind.items or [Conflict()])
    if isinstance(kind, Conflict | Optional) or not is_integer(index.kind):
        raise UnsupportedError("the tuple's items are not alike")
    return Node("pick", kind, (index, *(converted(each, kind) for each in items(choices))))


def comprehend(r: Reader, tree: Any, take: Callable[[Node], object]) -> None:
    """Run a comprehension's loops, and give each element to `take`."""
    outer = r.frame.names

    def level(depth: int) -> None:
        if depth == len(tree.generators):
            take(r.expression(tree.elt))
            return
        generator = tree.generators[depth]

        def body(tests: list[Any] = generator.ifs) -> None:
            if not tests:
                level(depth + 1)
                return
            test = python_calls.truth(r, r.expression(tests[0]))
            r.branch(test, lambda: body(tests[1:]), lambda: None)

        for_each(r, generator.iter, generator.target, body, None)

    targets = [node for each in tree.generators for node in ast.walk(each.target)]
    bound = sorted({node.id for node in targets if isinstance(node, ast.Name)})
    if any(type(n) is ast.Name and n.id in bound for n in ast.walk(tree.generators[0].iter)):
        raise UnsupportedError("a comprehension hides a name that it loops over")
    r.frame.names = outer | {name: r.new_name(name) for name in bound}
    try:
        level(0)
    finally:
        r.frame.names = outer


def _as_comprehension(tree: Any) -> Any:
    if isinstance(tree, ast.GeneratorExp | ast.ListComp):
        return tree
    loop = ast.comprehension(ast.Name("_each", ast.Store()), tree, [], 0)
    return ast.GeneratorExp(ast.Name("_each", ast.Load()), [loop])


def collect(r: Reader, site: Any, tree: Any) -> Node:
    """A list of anything that can be looped over."""
    made = containers.new(r, site)
    comprehend(
        r, _as_comprehension(tree), lambda item: containers.method(r, "append", made, [item])
    )
    return made


def tabulate(r: Reader, tree: ast.SetComp | ast.DictComp) -> Node:
    made = tables.new(r, set if isinstance(tree, ast.SetComp) else dict, tree)
    entry = [tree.elt] if isinstance(tree, ast.SetComp) else [tree.key, tree.value]
    entries = ast.GeneratorExp(ast.Tuple(entry), tree.generators)
    comprehend(r, entries, lambda pair: tables.insert(r, made, *pair.args))
    return made


def repeated(r: Reader, site: Any, item: Any, times: Any) -> Node:
    """`[item] * times`"""
    value, count = (r.let(each) for each in r.operands([item, times]))
    if not (is_integer(count.kind) and count.kind.weak):
        raise UnsupportedError("a list is repeated by something other than a Python integer")
    made = containers.new(r, site)
    loop = Statement("for", r.place, (ZERO, count, ONE), r.new_name("i"))
    repeat(r, loop, lambda: containers.method(r, "append", made, [value]))
    return made


def _best(r: Reader, relation: str, tree: Any) -> Node:
    name = r.new_name("best")

    def take(value: Node) -> None:
        if not isinstance(value.kind, Scalar):
            raise UnsupportedError("max() and min() are compiled for numbers")
        value, best = r.let(value), r.variable(name)
        is_first = (
            Node("absent", BOOL, best.args)
            if best.op == "present"
            else const(best.kind == Static(None))
        )
        r.branch(
            is_first,
            lambda: r.assign(name, value),
            lambda: r.assign(name, python_calls.extreme(relation, r, best, value)),
        )

    r.assign(name, const(None))
    comprehend(r, tree, take)
    if (best := r.variable(name)).op != "present":
        raise UnsupportedError("max() and min() are compiled for numbers")
    return Node("convert", best.kind, (best,))  # Which fails if there were none.


def fold(r: Reader, function: Any, tree: Any) -> Node:
    """sum(), max(), min(), any() or all() of anything that can be looped over."""
    tree = _as_comprehension(tree)
    if function in (max, min):
        return _best(r, "greater" if function is max else "less", tree)
    if function is not sum and (isinstance(tree, ast.ListComp) or len(tree.generators) > 1):
        raise UnsupportedError("any() and all() are compiled for a generator with one loop")
    name = r.new_name("total")

    def decide() -> None:
        r.assign(name, const(function is any))
        r.jump("break", r.frame.loops[-1].broken)

    def take(value: Node) -> None:
        if function is sum:
            r.assign(name, operate("add", r.variable(name), value))
        else:
            test = python_calls.truth(r, value)
            r.branch(test if function is any else negation(test), decide, lambda: None)

    r.assign(name, ZERO if function is sum else const(function is all))
    comprehend(r, tree, take)
    return r.variable(name)
