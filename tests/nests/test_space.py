import pytest

from atlaslab import AtlasError, examples
from atlaslab.nests import Space, read_nest
from tests.nests.running import CLANG, output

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
