"""Between indices and isl's sets."""

import functools
import operator
from collections.abc import Collection, Iterable, Sequence

import islpy as isl

from atlaslab.nests.index import Index, apply

PARAM, DIM = isl.dim_type.param, isl.dim_type.set
ALWAYS = isl.Set("{ : }")
_KINDS = {
    **{"and_": "&&", "and_then": "&&", "or_": "||", "or_else": "||", "select": "?", "cond": "?"},
    **{"div": "/", "pdiv_q": "/", "fdiv_q": "floor", "pdiv_r": "%", "zdiv_r": "%"},
    **{"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "min": "min", "max": "max"},
}
_POLYNOMIAL = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


def _header(indices: Iterable[Index], counters: Sequence[str]) -> str:
    names = sorted({name for index in indices for name in index.names} - set(counters))
    return f"[{', '.join(f'p_{name}' for name in names)}] -> "


def _tuple(counters: Sequence[str]) -> str:
    return f"[{', '.join(f'c_{name}' for name in counters)}]"


def where(counters: Sequence[str], tests: Collection[Index]) -> isl.Set:
    """The values of the counters that pass the tests. Other names are parameters."""
    text = " and ".join(test.isl_test(counters) for test in tests)
    return isl.Set(f"{_header(tests, counters)}{{ {_tuple(counters)} : {text} }}").coalesce()


def given(*tests: Index) -> isl.Set:
    return where((), tests).params()


@functools.lru_cache(4096)
def mapping(counters: tuple[str, ...], values: tuple[Index, ...]) -> isl.Map:
    outputs = ", ".join(f"o{place}" for place in range(len(values)))
    equal = " and ".join(f"o{place} = {value.isl(counters)}" for place, value in enumerate(values))
    return isl.Map(f"{_header(values, counters)}{{ {_tuple(counters)} -> [{outputs}] : {equal} }}")


def union(sets: Iterable[isl.Set]) -> isl.Set:
    return functools.reduce(isl.Set.union, sets).coalesce()


def parameters(points: isl.Set) -> list[str]:
    return [str(name)[2:] for name in points.get_var_names(PARAM)]


def without(points: isl.Set, names: Iterable[str]) -> isl.Set:
    """The points that there are for some value of these parameters."""
    for name in names:
        if (place := points.find_dim_by_name(PARAM, f"p_{name}")) >= 0:
            points = points.project_out(PARAM, place, 1)
    return points


def along(points: isl.Set, dim: int) -> isl.Set:
    after = points.dim(DIM) - dim - 1
    return points.project_out(DIM, dim + 1, after).project_out(DIM, 0, dim).coalesce()


def at(names: Sequence[str]) -> isl.Set:
    """The one point whose coordinates are the parameters of these names."""
    return mapping((), tuple(map(Index.of, names))).range()


def hull(points: isl.Set) -> isl.Set:
    """A convex set around the points."""
    return isl.Set.from_basic_set(points.remove_divs().coalesce().simple_hull())


def _build(context: isl.Set, space: isl.Space) -> isl.AstBuild:
    return isl.AstBuild.from_context(context.align_params(space))


def formula(value: isl.PwAff, context: isl.Set = ALWAYS) -> Index:
    """A function of the parameters. It means nothing where `value` is undefined."""
    value = value.intersect_params(context).coalesce()
    if (defined := value.domain().params()).is_empty():
        return Index()
    return from_ast(_build(defined, value.get_space()).expr_from_pw_aff(value.gist_params(defined)))


def test(condition: isl.Set, context: isl.Set = ALWAYS) -> Index:
    """What to test to know that a condition on the parameters holds, given the context."""
    rest = condition.coalesce().gist(context).coalesce()
    return from_ast(_build(context, rest.get_space()).expr_from_set(rest.compute_divs()))


def extent(points: isl.Set, dim: int, context: isl.Set = ALWAYS) -> tuple[Index, Index]:
    """The least and greatest coordinate, wherever there are points."""
    line = along(points, dim)
    low, high = line.dim_min(0), line.dim_max(0)
    if has_quotients(line) and not _are_ends(
        line, isl.Set.from_pw_aff(low), isl.Set.from_pw_aff(high)
    ):
        line = line.remove_divs()
        low, high = line.dim_min(0), line.dim_max(0)
    return formula(low, context), formula(high, context)


def has_quotients(points: isl.Set) -> bool:
    """isl's parametric optima have been seen to be wrong on such sets."""
    return any(piece.dim(isl.dim_type.div) for piece in points.get_basic_sets())


def _are_ends(line: isl.Set, low: isl.Set, high: isl.Set) -> bool:
    return line.lex_lt_set(low).is_empty() and line.lex_gt_set(high).is_empty()


def from_ast(expr: isl.AstExpr) -> Index:
    if expr.get_type() == isl.ast_expr_type.int:
        return Index.of(expr.get_val().to_python())
    if expr.get_type() == isl.ast_expr_type.id:
        return Index.of(expr.get_id().get_name()[2:])
    kind = expr.get_op_type().name  # type: ignore[attr-defined]
    args = [from_ast(expr.get_op_arg(place)) for place in range(expr.get_op_n_arg())]
    if kind == "minus":
        return args[0] * -1
    if kind in ("min", "max"):
        return functools.reduce(functools.partial(apply, kind), args)
    return _POLYNOMIAL[kind](*args) if kind in _POLYNOMIAL else apply(_KINDS[kind], *args)
