"""Features that are conjunctions of others, and that a small corpus could not teach.

They decide nothing themselves: the model weighs them with the rest.
"""

from collections.abc import Mapping

_BAND = "fresh weights at each place of a window"
_BEYOND = "arithmetic beyond products of two elements"
_SHORT = "a window of a few dozen elements"
_SLIDING = (
    f"sums of products, a sliding factor, not a window that slides in two dimensions, not {_BAND}"
)
_QUEUE = (
    "sums of products, rows that the outer loop rewrites, not arrays written, "
    "not a factor fed by its own sum, not three loops that move its accesses"
)
_FORWARD = f"{_SLIDING}, not a factor fed by its own sum, not a factor that an array places"
_LAGGED = f"{_FORWARD}, not factors that run in opposite directions"
_DENSE = (
    "sums of products, a factor in rows, a factor that is used again, not a sliding factor, "
    "not a factor that an array places, not sums paired with differences, "
    "not a product of counters as an index, not squares, a shared index that is summed over, "
    "not a factor that wraps round"
)
_PLAIN = "not pointers as data, not a switch, not an exit that depends on data, not pointer chasing"
_FOLD = f"arrays read, not arrays written, {_PLAIN}"
_ALONE = "not a sliding window, not a factor that is used again, not indirect loads"
_DRAWN = "not an exit that depends on data, not a switch, not pointers as data"

# Each pattern holds if all the parts of one of its lines do.
_PATTERNS = {
    "butterflies on complex numbers": [
        "sums paired with differences, complex products, arrays written",
        "sums paired with differences, stores far apart, distant elements of one array",
        "sums paired with differences, inner loops, not arrays read, not recurrences, "
        "not branches on data",
        "sums paired with differences, three or more elements of one array, arrays written, "
        "not neighbouring elements, not comparisons of elements, not a sliding window",
    ],
    "elements put in bit-reversed order": [
        "copying or filling alone, swaps, conditional stores, not comparisons of elements, "
        "not crossed strides, not indirect loads, not opposite directions",
        "copying or filling alone, swaps, moves between places that a table picks",
        "copying or filling alone, elements moved unchanged, inner loops, indices made of bits",
    ],
    "a sum over roots of unity": [
        "complex products, a factor that wraps round, a result used as an index, "
        "recursion around it, not sums paired with differences",
        "complex products, a product of counters as an index, not factors with a loop each, "
        "not sums paired with differences",
        "functions of a counter, arrays read, multiplications, a result that is stored afterwards, "
        "not sums paired with differences",
    ],
    "a short table of weights slid along a signal": [
        f"{_FORWARD}, factors that run in opposite directions",
        f"{_FORWARD}, not a window as long as its slide, not factors from one array, "
        "not a conjugated factor, not sums that are searched for a peak, "
        "not factors that both slide",
        f"{_FORWARD}, {_SHORT}, not a triangular nest, not factors from one array, "
        "not a conjugated factor, not sums that are searched for a peak",
        "a weight for each neighbour, not neighbours in other rows, not recurrences",
    ],
    "weights applied to a delay line": [
        "sums of products, a factor that the outer loop rewrites, not a factor fed by its own sum, "
        "not a factor in rows, not factors from one array, not a conjugated factor, "
        "not factors that both slide, "
        "a result that is stored afterwards, not factors with a loop each, not an indirect factor",
        f"{_QUEUE}, not factors from one array, not a factor that an array places",
        "products of elements, reads ahead of its own stores, an array updated by each outer "
        "iteration, not a factor fed by its own sum",
    ],
    "one signal laid against another at each lag": [
        f"{_LAGGED}, a window as long as its slide, not {_SHORT}",
        f"{_LAGGED}, a window as long as its slide, a triangular nest",
        f"{_LAGGED}, factors from one array, not squares",
        f"{_SLIDING}, a conjugated factor",
        f"{_LAGGED}, sums that are searched for a peak",
        f"{_LAGGED}, factors that both slide, not nothing but squares",
        "a sliding factor, squares beside cross products",
    ],
    "the sums of a correlation coefficient": [
        "squares beside cross products, not arrays written, not a factor that is used again, "
        "not a value from an outer loop's array",
        "factors less their means, sums of products, not nothing but squares, "
        f"not a factor in rows, not {_BEYOND}",
        "sums of products, factors from one array, not nothing but squares, neighbouring elements, "
        "not arrays written, not factors that run in opposite directions",
    ],
    "outputs fed back with fixed weights": [
        "a scaled recurrence with input, a recurrence that is stored as it goes, "
        "not neighbours in other rows, not reads ahead of its own stores, "
        "not an exit that depends on data",
        "a scaled recurrence with input, delayed values, not arrays written, floating point",
        "a factor fed by its own sum, not a factor in rows, reads ahead of its own stores, "
        "an array updated by each outer iteration",
        "an array of state that is scaled, floating point, not a factor in rows, "
        "not stores far apart, not a span that doubles or halves",
        "a factor fed by its own sum, not a factor in rows, a sliding factor, "
        "not stores far apart, not a triangular nest",
        "a factor fed by its own sum, not a factor in rows, not factors with a loop each, "
        "not bounds that an outer loop moves, not stores far apart, not a triangular nest",
    ],
    "rows multiplied by columns": [
        f"{_DENSE}, not rows that the outer loop rewrites, not a factor fed by its own sum",
        f"{_DENSE}, not a factor fed by its own sum, three loops that move its accesses",
        f"{_DENSE}, a factor fed by its own sum, not products that are subtracted, "
        "not factors from one array, not a sum that is subtracted afterwards",
        f"{_BAND}, not a factor fed by its own sum, not a factor that an array places, "
        "not a window that slides in two dimensions, not sums paired with differences",
    ],
    "a table built from its own entries": [
        "the best of sums written back to their table, not swaps, not elements shifted along",
        "a triangular nest, neighbouring elements, writing in place, not crossed strides, "
        "not comparisons of elements, not copying or filling alone, not sums of products",
        "a triangular nest, a factor fed by its own sum, not a factor in rows",
    ],
    "elimination or substitution": [
        "a factor fed by its own sum, a factor in rows, products that are subtracted, "
        "not sums paired with differences",
        "a factor fed by its own sum, a factor in rows, a triangular nest, factors from one array",
        "a factor fed by its own sum, a factor in rows, a triangular nest, "
        "a sum that is subtracted afterwards",
        "a factor fed by its own sum, a factor that an array places, floating point, "
        "not complex products",
        "complex products, a triangular nest, writing in place, not sums paired with differences, "
        "not a span that doubles or halves, not a shared index that is summed over",
        "complex products, a triangular nest, an array of state that is scaled, "
        "not sums paired with differences",
        "results that return through other arrays, a triangular nest, floating point, "
        "not a span that doubles or halves, "
        "multiplications, not sums paired with differences",
    ],
    "an array filled from a generator": [
        f"mixing without input, a recurrence that is stored as it goes, {_DRAWN}, "
        "not a recurrence that ends the loop, not neighbouring elements",
        f"mixing without input, a result that is stored afterwards, not arrays read, {_DRAWN}",
        f"results of a library call without arguments, not swaps, {_DRAWN}",
        f"stores of scrambled bits, stores made from no array, {_DRAWN}",
        f"stores of scrambled bits, indices that wrap, not writing in place, {_DRAWN}, "
        "not indirect loads, not bytes as data",
        f"stores of scrambled bits, loads only from an array that is stirred, {_DRAWN}",
        f"outputs drawn from a table that renews itself, indices that wrap, {_DRAWN}, "
        "not products of elements, not indirect loads, not bytes as data",
    ],
    "a generator's table being stirred": [
        "exclusive ors and rotations, reads ahead of its own stores, masks, shifts, "
        "not bytes as data, not multiplications, three or more elements of one array",
    ],
    "rows moved to columns": [
        "crossed strides, not sums of products, not comparisons of elements, not indirect loads, "
        "not indirect stores, not indices made of bits, not elements of one array for each store, "
        "not branches on data",
        "elements moved unchanged, divided indices, indices that wrap, not swaps, not recurrences, "
        "not rows chosen by an array, not branches on data",
    ],
    "element-wise arithmetic": [
        f"loads in step with their store, operations for each access, {_PLAIN}, "
        "not neighbouring elements, not distant elements of one array, not recurrences, "
        "not crossed strides, not an array updated by each outer iteration, "
        "not conditional stores, not a factor that is used again, not stores far apart, not swaps, "
        "not stores made from no array",
        f"loads in step with their store, conditional stores, floating point, {_PLAIN}, "
        "not elements moved unchanged, not neighbouring elements, not recurrences, "
        "not distant elements of one array, not a value from an outer loop's array, "
        "not an array updated by each outer iteration, not stores made from no array",
        f"loads in step with their store, distant elements of one array, {_PLAIN}, "
        "not neighbouring elements, not three or more elements of one array, not recurrences, "
        "not writing in place, not crossed strides, not conditional stores, not stores far apart",
    ],
    "each point computed from its neighbours": [
        f"neighbouring elements, arrays written, {_PLAIN}, not a recurrence through an array, "
        "not a scaled recurrence, not a weight for each neighbour, not swaps, "
        "not exclusive ors and rotations, not a factor that is used again, "
        "not indices that step on a condition",
        f"neighbours in other rows, arrays written, floating point, {_PLAIN}, "
        "not sums paired with differences, not a factor that is used again",
        f"three or more elements of one array, arrays written, {_PLAIN}, not writing in place, "
        "not indirect loads, not sums paired with differences, not products of elements, "
        "not a weight for each neighbour, not bytes as data, not indices made of bits",
        "neighbours along the row, reads ahead of its own stores, a recurrence through an array, "
        "floating point, not products of elements, not comparisons of elements",
        "a window that slides in two dimensions, a recurrence that folds elements, "
        "not squares beside cross products",
        "a sliding window, a recurrence that folds elements, not products of elements, "
        "a result that is stored afterwards, not an exit that depends on data",
    ],
    "elements folded into one value": [
        f"a recurrence that folds elements, {_FOLD}, {_ALONE}, not a recurrence that mixes bits",
        f"a running extreme, {_FOLD}, {_ALONE}",
        f"comparisons within one array, a result used as an index, {_FOLD}, "
        "not comparisons of elements that are moved",
        "an array updated by each outer iteration, loads in step with their store, "
        "not products of elements, not multiplications, not neighbouring elements, not a switch, "
        "not distant elements of one array, not a value from an outer loop's array, not swaps",
        "a span that doubles or halves, writing in place, distant elements of one array, "
        "not stores far apart, not multiplications, not conditional stores, not indirect loads, "
        "not an exit that depends on data, not indices that step on a condition",
    ],
    "elements compared and moved": [
        "comparisons within one array, comparisons of elements that are moved, not a switch, "
        "not products of elements",
        "comparisons of elements that are moved, elements moved unchanged, "
        "not loads in step with their store, not a switch, not products of elements",
        "calls from a library's loop, not arrays written",
        "places taken from counts that it updates, elements moved unchanged",
    ],
    "forces or scores summed over pairs": [
        f"{_BEYOND}, a value from an outer loop's array, squares, not sums paired with differences",
        f"{_BEYOND}, a value from an outer loop's array, factors less their means",
    ],
    "products with elements that indices pick": [
        "sums of products, a factor that an array places, not an exit that depends on data, "
        "not squares",
        "sums of products, an indirect factor, not squares",
        "indirect loads, bounds read from an array, a recurrence that folds elements, "
        "floating point, a result that is stored afterwards",
    ],
}
PATTERNS = (*_PATTERNS, "none of the usual patterns")
# Most loops fold or combine elements, so these hold only where nothing else does.
GENERAL = ("elements folded into one value", "element-wise arithmetic")
ELIMINATION = "elimination or substitution"
# These read neighbours, compare, multiply and fold, and are none of those classes.
_CLASSLESS = (
    ELIMINATION, "a table built from its own entries", "forces or scores summed over pairs",
)  # fmt: skip
SORTING = "elements compared and moved"
GENERATOR = "an array filled from a generator"
BUTTERFLIES = "butterflies on complex numbers"
FEEDBACK = "outputs fed back with fixed weights"
FEEDFORWARD = ("a short table of weights slid along a signal", "weights applied to a delay line")


def _conditions(way: str) -> tuple[frozenset[str], frozenset[str]]:
    """What must hold, and what must not."""
    parts = way.split(", ")
    absent = frozenset(part.removeprefix("not ") for part in parts if part.startswith("not "))
    return frozenset(part for part in parts if not part.startswith("not ")), absent


CONDITIONS = [(name, *_conditions(way)) for name, ways in _PATTERNS.items() for way in ways]


def patterns(features: Mapping[str, float]) -> dict[str, float]:
    held = {name for name, value in features.items() if value}
    found = {name for name, present, absent in CONDITIONS if present <= held and not absent & held}
    found = found.intersection(_CLASSLESS) or found
    if features["tangled control"]:  # Such code has a little of everything.
        found = set()
    found = found.difference(GENERAL) or found or {PATTERNS[-1]}
    return {name: float(name in found) for name in PATTERNS}
