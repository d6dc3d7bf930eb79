from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab import AtlasError
from atlaslab.nests import Recipe
from atlaslab.nests.recipe import FORMS

WORDS = [*FORMS, "i", "j=4", "2", "-1", "at", "before", "A[i][k]", "S1:", ";", "\n", "#", ",", "é"]


def test_methods_and_text_make_the_same_recipe():
    built = (
        Recipe().expand("sum").distribute().split("i", at="n / 2").fuse("i", "j").reschedule()
        .skew("i", "t", 2).shift("i", -1, on="S2").reverse("j").permute("j", "i").tile(i=8, j=16)
        .unroll("k", 2).unroll_and_jam("i", 4, on=["S1", "S2"]).vectorize("j", 8)
        .copy("A[i][k]", before="j").parallel("i_tile")
    )  # fmt: skip
    written = """expand sum; distribute; split i at n / 2; fuse i, j; reschedule
        skew i t 2; S2: shift i -1; reverse j; permute j i  # a comment; with a semicolon
        tile i = 8, j = 16; unroll k 2; S1, S2: unroll-and-jam i 4; vectorise j 8\r
        copy A[i][k] before j; parallel i_tile"""
    assert built == Recipe(written)
    assert built.flags == ("-fopenmp",)
    assert Recipe.from_json(Path(__file__).with_name("recipe-1.json").read_text()) == built


@given(st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join) | st.text(max_size=20))
def test_any_text_is_refused_or_round_trips(text):
    try:
        recipe = Recipe(text)
    except AtlasError:
        return
    assert (
        Recipe(str(recipe)) == Recipe(recipe.line) == Recipe.from_json(recipe.to_json()) == recipe
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [("swap i j", "The steps are: permute"), ("tile i=0", "like: tile i=32"), (3, "is text")],
)
def test_mistakes_show_the_form(text, reason):
    with pytest.raises(AtlasError, match=reason):
        Recipe(text)


@pytest.mark.parametrize("text", ["[]", "{", '{"version": 2, "steps": []}'])
def test_other_json_is_refused(text):
    with pytest.raises(AtlasError):
        Recipe.from_json(text)


def test_a_byte_order_mark_changes_nothing():
    recipe = Recipe("permute k j")
    assert Recipe("\ufeff# mine\npermute k j") == recipe
    assert Recipe.from_json("\ufeff" + recipe.to_json()) == recipe
