"""Sums of products, written as a person would: (i - 1) * n + j."""

from collections import Counter

from atlaslab.synth.terms import ZERO, Term, const

Polynomial = dict[tuple[Term, ...], float]


def tidy(index: Term) -> Term:
    return factored(expand(index))


def expand(index: Term) -> Polynomial:
    total: Polynomial = {}
    if index.op == "const":
        total[()] = index.value
    elif index.op in ("add", "sub", "neg"):
        signs = {"add": (1, 1), "sub": (1, -1), "neg": (-1,)}[index.op]
        for sign, arg in zip(signs, index.args, strict=True):
            for factors, times in expand(arg).items():
                total[factors] = total.get(factors, 0) + sign * times
    elif index.op == "mul":
        for left, a in expand(index.args[0]).items():
            for right, b in expand(index.args[1]).items():
                factors = tuple(sorted(left + right, key=_order))
                total[factors] = total.get(factors, 0) + a * b
    else:
        total[(Term(index.op, tuple(map(tidy, index.args)), index.name),)] = 1
    return {factors: times for factors, times in total.items() if times}


def _order(factor: Term) -> tuple[bool, str, int]:
    return _is_parameter(factor), factor.name, factor.size


def _is_parameter(factor: Term) -> bool:
    return factor.op == "var" and not factor.name.startswith("#")


def factored(polynomial: Polynomial) -> Term:
    in_products = Counter(
        factor
        for factors in polynomial
        for factor in reversed(factors)
        if len(factors) > 1 and _is_parameter(factor)
    )
    total, rest = ZERO, dict(polynomial)
    if in_products:
        common = max(in_products, key=lambda f: (in_products[f], sum(f in m for m in polynomial)))
        inner = {}
        for factors in [each for each in polynomial if common in each]:
            place = factors.index(common)
            inner[factors[:place] + factors[place + 1 :]] = rest.pop(factors)
        if all(times < 0 for times in inner.values()):
            return factored(rest) - factored({f: -t for f, t in inner.items()}) * common
        total = factored(inner) * common
        if any(len(factors) > 1 for factors in rest):
            return total + factored(rest)

    def place_of(factors: tuple[Term, ...]) -> tuple[object, ...]:
        return not factors and len(rest) > 1, rest[factors] < 0, [_order(f) for f in factors]

    ordered = sorted(rest, key=place_of)
    if total == ZERO and ordered and rest[ordered[0]] < 0 and rest.get((), 0) > 0:
        ordered.insert(0, ordered.pop())
    for factors in ordered:
        product = const(float(f"{abs(rest[factors]):.15g}"))
        for factor in factors:
            product *= factor
        total = total + product if rest[factors] > 0 else total - product
    return total
