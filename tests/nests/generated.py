"""Random affine nests, as C and as a list of what they access, and random steps for them."""

from dataclasses import dataclass

from hypothesis import strategies as st

from atlaslab.nests import IllegalRecipe, Recipe
from atlaslab.nests.legality import violation
from atlaslab.nests.schedule import is_serial

SIGNATURE = "int n, int m, double alpha, double (*a)[60], double (*b)[60], double *x, float *y"


@dataclass
class For:
    counter: str
    low: str
    high: str
    step: int
    body: list


@dataclass
class Assign:
    test: str
    target: tuple
    op: str
    reads: list


def subscripts(counters):
    simple = [*counters, *counters, *counters, "1"]
    shifted = [f"{name} {offset}" for name in counters for offset in ("+ 1", "- 1")]
    odd = [f"{counters[0]} + {counters[-1]}", f"n - {counters[-1]}", f"2 * {counters[-1]}"]
    return st.sampled_from([*simple, *shifted, *odd])


def accesses(counters, scalars):
    one = subscripts(counters)
    arrays = [st.tuples(st.sampled_from("ab"), one, one)] * 3 + [
        st.tuples(st.sampled_from("xy"), one)
    ]
    return st.one_of(*arrays, *[st.just(("t",))] * scalars)


@st.composite
def assignments(draw, counters, scalars):
    access, inner = accesses(counters, scalars), counters[-1]
    tests = ["", "", "", "", f"{inner} != 2", f"{inner} + {counters[0]} < n", f"{inner} % 2 == 0"]
    reads = draw(st.lists(access, min_size=1, max_size=3))
    return Assign(
        draw(st.sampled_from(tests)), draw(access), draw(st.sampled_from(["+=", "="])), reads
    )


@st.composite
def loops(draw, outer=(), scalars=True):
    counter = draw(st.sampled_from([name for name in "ijk" if name not in outer]))
    low = draw(st.sampled_from(["0", "0", "1", *outer]))
    high = draw(st.sampled_from(["n", "m", "n - 1", *(f"{name} + 1" for name in outer)]))
    inside = (*outer, counter)
    kinds = [loops(inside, scalars)] * 2 * (len(inside) < 3) + [assignments(inside, scalars)]
    body = draw(st.lists(st.one_of(kinds), min_size=1, max_size=2))
    return For(counter, low, high, draw(st.sampled_from([1, 1, 1, 1, 1, -1, 2])), body)


def nests(scalars=True):
    return st.lists(loops(scalars=scalars), min_size=1, max_size=2)


def as_c(nodes):
    def element(access):
        return access[0] + "".join(f"[{each} + 1]" for each in access[1:])

    def text(node):
        if isinstance(node, Assign):
            first, *rest = map(element, node.reads)
            value = f"alpha * {first}" + "".join(map(" {} {}".format, "*-", rest))
            return (
                f"if ({node.test}) " * bool(node.test)
                + f"{element(node.target)} {node.op} {value};"
            )
        i = node.counter
        head = f"{i} = {node.low}; {i} < {node.high}; {i} += {node.step}"
        if node.step < 0:
            head = f"{i} = {node.high} - 1; {i} >= {node.low}; {i}--"
        return f"for (int {head}) {{\n" + "\n".join(map(text, node.body)) + "\n}"

    body = "\n".join(map(text, nodes))
    return f"void f({SIGNATURE}) {{\ndouble t = 0.5;\n{body}\n}}\n"


@st.composite
def steps(draw, schedule):
    leaf, path = draw(st.sampled_from([each for each in schedule.leaves() if each[1]]))
    names = [loop.name for loop in path if is_serial(loop)]
    some = draw(st.permutations(names))[: draw(st.integers(2, 3))]
    name, number = some[0], draw(st.sampled_from([2, 3, 4]))
    read = draw(st.sampled_from(leaf.statement.references)).access
    lines = [
        f"vectorize {name} {draw(st.sampled_from([2, 4, 8]))}",
        f"unroll_and_jam {name} {number}",
        "tile " + " ".join(f"{each}={draw(st.sampled_from([4, 8, 3]))}" for each in some),
        f"copy {read.array} before {name}",
        f"permute {' '.join([*some[1:], name] if some[1:] else some * 2)}",
        f"unroll {name} {number}",
        "distribute",
        f"split {name}",
        f"split {name} at {number}",
        f"fuse {name} {draw(st.sampled_from('ijk'))}",
        f"parallel {name}",
        f"skew {name} {some[-1]} {number - 1}",
        f"shift {name} {number - 3}",
        f"reverse {name}",
        f"sink {name} {some[-1]}",
        "reschedule",
    ]
    scope = draw(st.sampled_from(["", leaf.statement.name]))
    return Recipe(f"{scope}: {draw(st.sampled_from(lines))}")


@st.composite
def recipes(draw, nest):
    """Random steps, of which those that the nest refuses are left out."""
    recipe, schedule = Recipe(), nest.schedule()
    for _ in range(8):
        step = draw(steps(schedule))
        try:
            after = nest.after(schedule, *step)
        except IllegalRecipe:
            continue
        if violation(after) is None and len(recipe.steps) < 4:
            recipe, schedule = recipe + step, after
    return recipe
