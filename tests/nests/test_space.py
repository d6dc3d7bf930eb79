import itertools

import pytest

from atlaslab import AtlasError, examples
from atlaslab.nests import Space, read_nest
from tests.nests.running import CLANG, outcomes, output

# What the first guess must do, at the least, for each of the bundled kernels to be fast.
PRODUCT = {"tile", "unroll_and_jam", "vectorize", "copy"}
NEEDS = {
    **dict.fromkeys(("gemm", "2mm", "syrk", "syr2k", "trmm", "covariance"), PRODUCT),
    **dict.fromkeys(("jacobi-2d", "fdtd-2d"), {"reschedule", "tile", "vectorize"}),  # noqa: RUF024
    "doitgen": {"expand", *PRODUCT},
    "mvt": {"permute", "fuse", "unroll_and_jam"},
}


def kernel(name):
    source = (examples.data("kernels") / f"{name}.c").read_text()
    return read_nest(source, source.split("void ")[1].split("(")[0])


@pytest.mark.parametrize("name", NEEDS)
def test_first_guess_for_a_bundled_kernel(name):
    nest = kernel(name)
    recipe = Space(nest).recipe()
    assert NEEDS[name] <= {step.verb for step in recipe}
    args = ["45", "37", "41"]
    assert output(nest.apply(recipe).c, CLANG, args=args) == output(nest.source, CLANG, args=args)


def test_guesses_differ_and_can_be_replayed():
    space = Space(kernel("gemm"), threads=2)
    guesses = list(space.guesses())
    recipes = [space.recipe(lambda name, _, guess=guess: guess[name]) for guess in guesses]
    assert recipes[0] == space.recipe()
    assert len(set(recipes)) == len(guesses) > 3
    assert [bool(recipe.flags) for recipe in recipes].count(False) == 1
    with pytest.raises(AtlasError, match="Choose from"):
        space.recipe({"pack": "all"})


def test_small_sizes_are_not_tiled_or_packed():
    recipe = Space(kernel("gemm"), sizes={"rows": 8, "cols": 8, "depth": 8}).recipe()
    assert {step.verb for step in recipe} == {
        "distribute",
        "permute",
        "unroll_and_jam",
        "vectorize",
    }


CHOLESKY = """
double sqrt(double);
void cholesky(int n, double a[64][64]) {
  for (int row = 0; row < n; row++) {
    for (int col = 0; col < row; col++) {
      for (int k = 0; k < col; k++) a[row][col] -= 0.001 * a[row][k] * a[col][k];
      a[row][col] /= a[col][col];
    }
    for (int k = 0; k < row; k++) a[row][row] += a[row][k] * a[row][k];
    a[row][row] = sqrt(a[row][row]);
  }
}
"""
LU = """
void lu(int n, double *a) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++) a[i * n + j] -= 0.001 * a[i * n + k] * a[k * n + j];
      a[i * n + j] /= 20 + a[j * n + j];
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++) a[i * n + j] -= 0.001 * a[i * n + k] * a[k * n + j];
  }
}
"""


@pytest.mark.parametrize("source", [CHOLESKY, LU], ids=["cholesky", "lu"])
def test_a_factorisations_triangle_is_swapped_and_keeps_every_bit(source):
    nest = read_nest(source)
    recipe = Space(nest).recipe()
    assert {"sink", "permute", "unroll_and_jam"} <= {step.verb for step in recipe}
    sizes = [{"n": n} for n in (3, 8, 9, 41)]
    assert set(outcomes(nest, [nest.apply(recipe)], sizes)) == {"same"}


@pytest.mark.parametrize(
    ("recipe", "why"),
    [
        ("sink j k", "around"),
        ("S1: sink j i", "of its own"),
        ("S3: sink k j", "nothing follows"),
        ("S1: sink k i; S1 S2: permute k j", "depend"),
    ],
)
def test_what_cannot_sink_is_refused(recipe, why):
    with pytest.raises(AtlasError, match=why):
        read_nest(LU).apply(recipe)


def test_one_guess_does_without_copies_of_a_scratch_array():
    space = Space(kernel("doitgen"))
    first = itertools.islice(space.guesses(), 3)
    assert {"expand" in str(space.recipe(point)) for point in first} == {True, False}
