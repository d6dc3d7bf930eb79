"""Whatever a recipe is allowed to do leaves every bit of the result as it was."""

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from atlaslab import AtlasError
from atlaslab.nests import IllegalRecipe, NotAffine, Recipe, Space, read_nest
from tests.nests.generated import as_c, nests, recipes
from tests.nests.running import CLANG, GCC, outcomes, output

GEMM = """
void gemm(int n, int m, double alpha, double *a, double *b, double *c) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++)
      c[i * m + j] *= 0.7;
    for (int k = 0; k < n; k++)
      for (int j = 0; j < m; j++)
        c[i * m + j] += alpha * a[i * n + k] * b[k * m + j];
  }
}
"""
SEIDEL = """
void seidel(int n, int m, double a[64][64]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i][j] = 0.5 * a[i - 1][j + 1] + a[i][j];
}
"""
JACOBI = """
void jacobi(int n, int m, double *a, double *b) {
  for (int t = 0; t < n; t++) {
    for (int i = 1; i < m; i++) b[i] = 0.3 * (a[i - 1] + a[i + 1]);
    for (int i = 1; i < m; i++) a[i] = b[i] - 0.1 * b[i + 1];
  }
}
"""
DOT = """
void dot(int n, int m, double *x, double *y, double *result) {
  double sum = 0;
  for (int i = 0; i < n * m; i++) sum += x[i] * y[i];
  *result = sum;
}
"""
SIZES = [{"n": 19, "m": 26}, {"n": 9, "m": 15}]
PACKED = (
    "permute j i k; tile j=16 k=8 i=12; S2: unroll_and_jam i 6; S2: vectorize j 8;"
    "copy b before i_tile; copy a[i][k] before j; parallel i_tile"
)


@settings(max_examples=settings().max_examples // 3, suppress_health_check=list(HealthCheck))
@given(nests(), st.data())
def test_random_recipes_on_random_nests(nodes, data):
    source = as_c(nodes)
    assume(source.count("alpha *") <= 4)
    try:
        nest = read_nest(source)
    except NotAffine:
        assume(False)
    space = Space(nest, threads=2, sizes={"n": 300, "m": 300})
    chosen = space.recipe(lambda _, choices: data.draw(st.sampled_from(choices)))
    variants = [nest.apply(data.draw(recipes(nest))), nest.apply(chosen)]
    compiler = data.draw(st.sampled_from([GCC, CLANG]))
    found = outcomes(nest, variants, [{"n": 26, "m": 19}, {"n": 9, "m": 4}], compiler)
    assert found == ["same"] * 4


def test_gcc_keeps_the_unrolling_of_a_tiled_loop():
    nest = read_nest(SEIDEL)
    variant = nest.apply("unroll i 2; tile i=4")
    assert "#pragma GCC unroll 2" in variant.c
    assert outcomes(nest, [variant], SIZES, GCC) == ["same"] * 2


@pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["gcc", "clang, fusing"])
def test_each_step_by_hand(compiler):
    nest = read_nest(GEMM)
    written = [
        PACKED,
        "split i; S2: split k at i / 2 + 1; unroll k 2; unroll j 3",
        "split i; permute j k; fuse i; fuse j; reverse j; S2: vectorize i 2",
    ]
    assert outcomes(nest, [*map(nest.apply, written)], SIZES, compiler) == ["same"] * 6


def test_a_later_step_may_mend_an_earlier():
    nest = read_nest(JACOBI)
    with pytest.raises(IllegalRecipe, match="`fuse i` would reverse"):
        nest.apply("fuse i")
    skewed = nest.apply("fuse i; S2: shift i 1; skew i t 2; tile t=4 i=8")
    assert outcomes(nest, [skewed, nest.apply("reschedule; tile t=4 i=8")], SIZES) == ["same"] * 4


def test_the_comparison_notices_an_illegal_order(monkeypatch):
    monkeypatch.setattr("atlaslab.nests.nest.violation", lambda schedule: None)
    nest = read_nest(SEIDEL)
    assert outcomes(nest, [nest.apply("permute j i")], SIZES) == ["different"] * 2


def test_a_refusal_names_the_dependence():
    with pytest.raises(IllegalRecipe) as refused:
        read_nest(SEIDEL).apply("unroll j 2; permute j i")
    assert str(refused.value) == (
        "`permute j i` would reverse the flow dependence on `a` from S1 (`a[i][j] = 0.5 * "
        "a[i - 1][j + 1] + a[i][j]`), which writes a[i][j], to S1 (`a[i][j] = 0.5 * "
        "a[i - 1][j + 1] + a[i][j]`), which then reads it as a[i - 1][j + 1], at distance (1, -1) "
        "in (i, j). Change or remove that step."
    )


@pytest.mark.parametrize(
    ("source", "recipe", "reason"),
    [
        (SEIDEL, "tile i=8 j=8", "would reverse the flow"),
        (SEIDEL, "unroll_and_jam i 2", "would reverse the flow"),
        (SEIDEL, "parallel i", "both ends of a dependence"),
        (SEIDEL, "copy a before i", "stale copy"),
        (JACOBI, "split t", "would reverse"),
        (JACOBI, "expand b", "not scratch space"),
        (GEMM, "vectorize k", "allow sums to be reordered"),
        (GEMM, "reverse k", "allow sums to be reordered"),
        (GEMM, "permute i q", r"S2 is in \(i, k, j\)"),
        (GEMM, "permute i i", "twice"),
        (GEMM, "S7: reverse j", "no statement S7"),
        (GEMM, "fuse i", "side by side"),
        (GEMM, "copy z before k", r"It reads c\[i\]\[j\], a"),
        (GEMM, "split i at n * m", "not affine"),
        (GEMM, "tile i=999999999 k=999999999", "larger than any memory"),
        (GEMM, "vectorize j 3", "even"),
        (GEMM, "unroll j 5000", "more than 256 times"),
        (GEMM, "parallel i; parallel j", "inside another"),
        (GEMM, "tile i=4; permute i i_tile", "must stay outside"),
        (GEMM, "tile i=4; unroll_and_jam i_tile 2", "is a tile loop"),
    ],
)
def test_other_refusals(source, recipe, reason):
    with pytest.raises(IllegalRecipe, match=reason):
        read_nest(source).apply(recipe)


def test_overlapping_arrays_fall_back():
    nest = read_nest(GEMM)
    variants, sizes = [nest.apply("permute k i j")], [{"n": 5, "m": 6}]
    for offset, expected in (29, "fell back"), (30, "same"), (-29, "fell back"), (-30, "same"):
        aliases = {"b": f"now.c + 4096 + {offset}", "a": f"now.c + 4096 + {offset * 3}"}
        assert outcomes(nest, variants, sizes, aliases=aliases) == [expected]


def test_shared_rows_and_short_rows_fall_back():
    loops = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++)"
    rows = read_nest(
        f"void f(int n, int m, double **a, double **b) {{ {loops} a[i][j] += b[j][i]; }}"
    )
    for table, expected in ("a_rows + 8 + 8", "fell back"), ("a_rows + 8 + 9", "same"):
        found = outcomes(
            rows, [rows.apply("permute j i")], [{"n": 9, "m": 4}], aliases={"b": table}
        )
        assert found == [expected]
    flat = read_nest(f"void f(int n, int m, int ld, double *a) {{ {loops} a[i * ld + j] = i; }}")
    sizes = [{"n": 5, "m": 6, "ld": length} for length in (6, 5, -6)]
    assert outcomes(flat, [flat.apply("reverse i")], sizes) == ["same", "fell back", "fell back"]


def test_a_specialised_variant_runs_only_at_its_sizes():
    nest = read_nest(GEMM)
    variant = nest.apply(PACKED, sizes=SIZES[0])
    assert not {"n", "m"} & set(variant.after.replace(";", " ").split())
    assert outcomes(nest, [variant], SIZES) == ["same", "fell back"]
    with pytest.raises(AtlasError, match="Its sizes are: n, m"):
        nest.apply("", sizes={"k": 3})


def test_sums_are_reordered_only_when_allowed():
    nest = read_nest(DOT)
    main = """int printf(const char *, ...);
    int main(void) { double x[1001], y[1001], sum;
      for (int i = 0; i < 1001; i++) x[i] = i, y[i] = i % 5 - 1;
      dot(7, 143, x, y, &sum); printf("%.0f", sum); }"""
    for recipe in Recipe("vectorize i 16"), Recipe("tile i=64; vectorize i; parallel i_tile"):
        with pytest.raises(IllegalRecipe, match="allow sums to be reordered"):
            nest.apply(recipe)
        printed = output(nest.apply(recipe, reassociate=True).c + main, GCC, recipe.flags)
        assert int(printed) == sum(i * (i % 5 - 1) for i in range(1001))
    assert not Space(nest, threads=2).recipe().steps
