"""One loop as C, from the values that it must visit."""

import math
import re
from collections.abc import Callable, Mapping, Sequence

import islpy as isl

from atlaslab.nests import sets
from atlaslab.nests.index import TESTS, Factor, Index, apply

# The lines for one of the sets, given which, the loop's value there, and whether it is in a `for`.
Visit = Callable[[int, Index, bool], list[str]]

isl.DEFAULT_CONTEXT.set_ast_build_scale_strides(0)


def indented(lines: Sequence[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def braced(head: str, lines: Sequence[str]) -> list[str]:
    if not lines:
        return []
    alone = sum(line[0] not in " }" for line in lines) == 1 and lines[0] != "{"
    if head and alone and not any("} else" in line for line in lines):
        return [head, *indented(lines)]
    return [f"{head} {{".lstrip(), *indented(_opened(lines)), "}"]


def _opened(lines: Sequence[str]) -> Sequence[str]:
    """The lines, without braces that are around them all."""
    whole = [line for line in lines if line[0] != " "] == ["{", "}"]
    return [line[2:] for line in lines[1:-1]] if whole else lines


def defining(name: str, value: Index, lines: Sequence[str]) -> list[str]:
    return braced("", [f"const long {name} = {value};", *lines]) if lines else []


def unscaled(index: Index, steps: Mapping[str, int], times: int = 1) -> Index:
    """A multiple of an index, turned from the numbers of loops' steps to the loops' variables."""
    op = index.op
    if op and op.kind in TESTS - {"&&", "||", "!"}:
        scale = _denominator(op.args, steps)
        first, second = (unscaled(arg, steps, scale) for arg in op.args)
        return apply(op.kind, first, second)
    if op and op.kind == "?":
        return apply(
            "?", unscaled(op.args[0], steps), *(unscaled(a, steps, times) for a in op.args[1:])
        )
    found = Index()
    for product, count in index.terms:
        found += _unscaled(product[0], steps, count * times) if product else count * times
    return found


def _unscaled(factor: Factor, steps: Mapping[str, int], times: int) -> Index:
    if isinstance(factor, str):
        step = steps.get(factor, 1)
        return (
            apply("/", factor, step) * times if times % step else Index.of(factor) * (times // step)
        )
    if factor.kind in ("min", "max") and times > 0:
        return apply(factor.kind, *(unscaled(arg, steps, times) for arg in factor.args))
    scale = _denominator(factor.args, steps) if factor.kind in ("/", "floor") else 1
    return apply(factor.kind, *(unscaled(arg, steps, scale) for arg in factor.args)) * times


def _denominator(indices: Sequence[Index], steps: Mapping[str, int]) -> int:
    """The least multiple of the indices that needs no division."""
    terms = [(p[0], count) for index in indices for p, count in index.terms if p]
    found = [
        steps.get(f, 1) // math.gcd(steps.get(f, 1), c) for f, c in terms if isinstance(f, str)
    ]
    return math.lcm(*found)


def _last(bound: Index, steps: Mapping[str, int], step: int) -> Index:
    """A multiple of `step` is at most this if it is at most `step * bound`."""
    for product, count in bound.terms:
        op = product[0] if product else ""
        if isinstance(op, str) or count != 1:
            continue
        rest = bound - Index.of(op)
        if op.kind == "min":
            return apply("min", *(_last(arg + rest, steps, step) for arg in op.args))
        if op.kind in ("/", "floor") and op.args[1].constant == step:
            return unscaled(op.args[0] + rest * step, steps)
    return unscaled(bound, steps, step)


def _goes_on(test: Index, name: str, steps: Mapping[str, int]) -> Index:
    op, step = test.op, steps.get(name, 1)
    if op is None or op.kind not in ("<", "<=") or op.args[0] != Index.of(name):
        return unscaled(test, steps)
    last = _last(op.args[1] - int(op.kind == "<"), steps, step)
    return apply("<", name, _plus_one(last)) if _reads_better(last) else apply("<=", name, last)


def _reads_better(last: Index) -> bool:
    ends = last.op.args if last.op and last.op.kind == "min" else ()
    return any(map(_reads_better, ends)) or last.offset < 0


def _plus_one(last: Index) -> Index:
    return (
        apply("min", *map(_plus_one, last.op.args))
        if last.op and last.op.kind == "min"
        else last + 1
    )


def either(test: Index, then: Sequence[str], otherwise: Sequence[str] = ()) -> list[str]:
    if test.constant is not None or then == otherwise:
        return list(otherwise if test.constant == 0 else then)
    if otherwise and not then:
        return braced(f"if ({apply('!', test)})", otherwise)
    if not otherwise:
        return braced(f"if ({test})", then)
    then, otherwise = _opened(then), _opened(otherwise)
    return [f"if ({test}) {{", *indented(then), "} else {", *indented(otherwise), "}"]


def sweep(
    name: str,
    values: isl.Set,
    context: isl.Set,
    body: list[str],
    steps: Mapping[str, int],
    pragma: str = "",
) -> list[str]:
    """One loop over at least these values, with a body that is written once."""
    if values.n_basic_set() == 1:

        def visit(_: int, value: Index, looping: bool) -> list[str]:
            return body if looping else defining(name, value, body)

        return scan(name, [values], context, visit, steps, pragma)
    first, last = sets.extent(values, 0, context)
    loop = _for(name, first, apply("<=", name, last), Index.of(1), steps, pragma, body)
    return either(unscaled(sets.test(values.params(), context), steps), loop)


def _for(
    name: str,
    first: Index,
    test: Index,
    step: Index,
    steps: Mapping[str, int],
    pragma: str,
    body: list[str],
) -> list[str]:
    scale = steps.get(name, 1)
    advance = f"{name}++" if (step * scale).constant == 1 else f"{name} += {step * scale}"
    start = f"long {name} = {unscaled(first, steps, scale)}"
    condition = str(goes_on := _goes_on(test, name, steps))
    op = goes_on.op
    is_bound = op is not None and op.kind in ("<", "<=") and op.args[0] == Index.of(name)
    if op and is_bound and "unroll" in pragma and re.search(r"AL_|\?", condition):
        # GCC drops the pragma, with a warning, from a loop whose test holds a ?:.
        start, condition = f"{start}, al_end = {op.args[1]}", f"{name} {op.kind} al_end"
    loop = braced(f"for ({start}; {condition}; {advance})", body)
    return [pragma, *loop] if pragma and loop else loop


def scan(
    name: str,
    values: Sequence[isl.Set],
    context: isl.Set,
    visit: Visit,
    steps: Mapping[str, int],
    pragma: str = "",
) -> list[str]:
    """Visit the points of sets of one dimension in ascending order, and the sets in turn."""
    order, scale = isl.UnionMap("{ }"), steps.get(name, 1)
    for place, points in enumerate(values):
        when = isl.Map(f"{{ S{place}[x] -> [x, {place}] }}")
        order = order.union(when.intersect_domain(points.set_tuple_name(f"S{place}")))
    build = isl.AstBuild.from_context(context.align_params(order.get_space()))
    build = build.set_iterators(isl.IdList.from_id(isl.Id(f"p_{name}")))
    if len(values) == 1:
        build = build.set_options(isl.UnionMap("{ [x, place] -> atomic[0] }"))

    def lines(node: isl.AstNode, looping: bool) -> list[str]:
        kind = node.get_type()
        if kind == isl.ast_node_type.block:
            children = node.block_get_children()
            nodes = (children.get_at(place) for place in range(children.n_ast_node()))
            return [line for child in nodes for line in lines(child, looping)]
        if kind == isl.ast_node_type.if_:  # type: ignore[attr-defined]
            otherwise = lines(node.if_get_else_node(), looping) if node.if_has_else_node() else []
            then = lines(node.if_get_then_node(), looping)
            return either(unscaled(sets.from_ast(node.if_get_cond()), steps), then, otherwise)
        if kind == isl.ast_node_type.user:
            call = node.user_get_expr()
            place = int(call.get_op_arg(0).get_id().get_name()[1:])
            return visit(place, unscaled(sets.from_ast(call.get_op_arg(1)), steps, scale), looping)
        body, first = lines(node.for_get_body(), True), sets.from_ast(node.for_get_init())
        if node.for_is_degenerate():
            return defining(name, unscaled(first, steps, scale), body)
        test, step = sets.from_ast(node.for_get_cond()), sets.from_ast(node.for_get_inc())
        return _for(name, first, test, step, steps, pragma, body)

    return lines(build.node_from_schedule_map(order), False)
