import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.synth.formulas import parse_formula, value_of
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.writing.printing import formula

small = st.integers(-9, 9)
texts = st.recursive(
    st.sampled_from(["m", "n", "1", "2", "7"]),
    lambda part: st.builds(
        str.format,
        st.sampled_from(["({} + {})", "({} - {})", "{} * {}", "max({}, {})"]),
        part,
        part,
    ),
    max_leaves=8,
)


@given(texts, small, small)
def test_a_formula_means_what_python_makes_of_it_however_it_is_rewritten(text, m, n):
    arguments = {"m": m, "n": n}
    wanted = eval(text, dict(arguments))
    for each in (text, formula(parse_formula(text)), formula(tidy(parse_formula(text)))):
        assert value_of(each, arguments) == wanted


@given(st.text("mn01 +-*/%()[],._'\0é"))
def test_any_text_is_a_formula_or_a_clear_error(text):
    with contextlib.suppress(al.AtlasError):
        assert parse_formula(text).size


def test_arrays_and_python_s_keywords_can_be_named():
    assert value_of("in[lambda] + max(in) / 2", {"in": [4, 9, 5], "lambda": 2}) == 9


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"sizes": {"x": "__import__('os').getpid()"}}, "Cannot read the formula"),
        ({"sizes": {"x": "m"}}, "uses m, which is not an integer parameter"),
        ({"sizes": {"x": "a"}}, "uses a, which is not an integer parameter"),
        ({"sizes": {"z": "n"}}, "It can name x"),
        ({"sizes": {"x": "n * 1000000000"}}, "No small arguments fit"),
        ({"sizes": ["n"]}, "must be a dict"),
        ({"outputs": ["n"]}, "outputs names 'n'"),
        ({"fixed": {"n": 1.5}}, "fits its type"),
        ({"ranges": {"a": (2, 1)}}, "is empty"),
        ({"seconds": 0}, "number above 0"),
    ],
)
def test_a_wrong_annotation_is_named(options, told):
    with pytest.raises(al.AtlasError, match=told):
        al.synthesize(print, "double f(int n, double a, double *x)", **options)
