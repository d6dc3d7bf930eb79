import math
from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from atlaslab.classify.precision.result import Trial
from atlaslab.classify.precision.search import Search
from atlaslab.classify.precision.variables import Doubles
from atlaslab.nests import syntax

SOURCE = """#include <string.h>
#include <math.h>
typedef double real;
typedef double triple[3];
struct point { double x, *rest; };
static const double table[2] = {0.1, 0.2};
static void halve(real *v);
static void halve(real *v) { *v *= 0.5; }
void f(int n, const real *a, double (*b)[n], double *copied, triple *t, struct point *s) {
  static double const one = 1.0, *first, two = 2.0;
  double sum = 0,late, *row = b[0], *inside = s->rest, *corner = t[0];
  long double wide = 1;
  first = n ? a + 1 : 0;
  memcpy(copied, &n, sizeof n);
  for (double lo = 0, hi = 1; lo < hi; lo += 0.25) sum += sqrt(row[1] * 3.0) / (double)n;
  halve(&late);
  { double sum = s->x * 4.0; }
}"""


@cache
def doubles():
    return Doubles(syntax.parse(SOURCE), "f")


def test_variables_that_share_numbers_are_grouped_and_others_are_fixed():
    assert set(doubles().groups()) == {
        ("table",), ("halve.v", "late"), ("a", "first"), ("b", "row"), ("one",), ("two",),
        ("sum",), ("lo", "hi"), ("sum#2",),
    }  # fmt: skip


def test_constants_beyond_a_float_stay_doubles_and_cast_constants_follow():
    source = "void f(double x) { x = x < 1e-150 ? (double)0. : x > 1e150 ? 1e30 : x; }"
    text = Doubles(syntax.parse(source), "f").rewritten(["x"])
    assert text == "void f(float x) { x = x < 1e-150 ? (float)0.f : x > 1e150 ? 1e30f : x; }"


def test_declarations_split_and_constants_follow_their_neighbours():
    text = doubles().rewritten(["one", "sum", "b", "halve.v", "table"])
    for line in (
        "static const float table[2] = {0.1f, 0.2f};",
        "static void halve(float *v);\nstatic void halve(float *v) { *v *= 0.5f; }",
        "static float const one = 1.0f; static double const *first, two = 2.0;",
        "float sum = 0,late, *row = b[0]; double *inside = s->rest, *corner",
        "lo += 0.25) sum += sqrtf(row[1] * 3.0f) / (float)n;",
        "{ double sum = s->x * 4.0; }",
    ):
        assert line in text
    assert doubles().rewritten([]) == SOURCE


@settings(max_examples=10)
@given(st.data())
def test_any_choice_is_c_with_just_those_floats(data):
    chosen = sum(data.draw(st.lists(st.sampled_from(doubles().groups()), unique=True)), ())
    strict = ["-Werror=incompatible-pointer-types"]
    left = Doubles(syntax.parse(doubles().rewritten(chosen), strict), "f").variables
    assert len(left) == len(doubles().variables) - len(chosen)


@given(st.lists(st.floats(0, 1), max_size=8), st.floats(0, 3))
def test_the_search_finds_the_most_floats_when_errors_add_up(errors, bound):
    def measure(floats):
        return Trial(floats, math.fsum(errors[int(name)] for name in floats), 1)

    search = Search([(str(n),) for n in range(len(errors))], measure, bound)
    most = max(n for n in range(len(errors) + 1) if math.fsum(sorted(errors)[:n]) <= bound)
    assert len(search.best().floats) == most and len(search.trials) <= 2 * len(errors) + 3
