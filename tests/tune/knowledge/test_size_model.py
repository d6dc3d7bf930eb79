import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.tune.knowledge import KnowledgeBase, fit_size_model, size_model
from tests.tune.knowledge.test_plan import PIPELINE


def product(sizes):
    return sizes["n"] * sizes["m"] * sizes["k"]


def with_a_cache(sizes):
    """A call's overhead, and work that is three times as slow once a matrix no longer fits."""
    return 2e-7 + 1e-9 * product(sizes) * (2 + math.tanh(math.log(sizes["m"] * sizes["k"] / 4000)))


def drawn(count, seed):
    rows = np.exp(np.random.default_rng(seed).uniform(1, 6.5, (count, 3))).round()
    return [dict(zip("nmk", row, strict=True)) for row in rows]


@pytest.mark.parametrize("complexity", [product, None])
def test_it_learns_through_noise_and_outliers(complexity):
    sizes, rng = drawn(150, 1), np.random.default_rng(2)
    noise = rng.normal(1, 0.02, 150) * np.where(rng.random(150) < 0.05, 3, 1)
    model = fit_size_model(sizes, noise * [*map(with_a_cache, sizes)], complexity)
    errors = [abs(model.predict(each) / with_a_cache(each) - 1) for each in drawn(100, 3)]
    assert np.mean(errors) < 0.05 and model.parameters < 75


def test_the_complexity_carries_it_beyond_what_was_timed():
    sizes = drawn(60, 1)
    model = fit_size_model(sizes, [1e-9 * product(each) for each in sizes], product)
    assert model.predict(n=1e4, m=1e4, k=1e4) == pytest.approx(1000, rel=0.05)
    assert not model.covers({"n": 1e4, "m": 1e4, "k": 1e4}) and model.covers(sizes[0])
    alone = fit_size_model([{"n": 10, "m": 10, "k": 10}], [1.0], product)
    assert alone.predict(n=20, m=20, k=20) == pytest.approx(8, rel=0.05) and math.isnan(alone.error)


def test_its_error_is_that_of_sizes_which_it_was_not_fitted_to():
    seconds = np.exp(np.random.default_rng(0).normal(size=40))
    model = fit_size_model(drawn(40, 1), seconds, lambda _: 1)
    fitted = np.mean(
        [abs(model.predict(s) / t - 1) for s, t in zip(model.sizes, seconds, strict=True)]
    )
    assert model.error > 2 * fitted


@given(st.integers(0, 3), st.integers(1, 4), st.integers(0, 99))
def test_the_derivatives_match_differences(hidden, width, seed):
    rng = np.random.default_rng(seed)
    weights, inputs = rng.normal(size=2 + hidden * (width + 2)), rng.normal(size=(5, width))
    at, slopes = size_model._forward(weights, inputs, inputs[:, -1])
    for column, nudge in enumerate(np.eye(len(weights)) * 1e-7):
        moved = size_model._forward(weights + nudge, inputs, inputs[:, -1])[0]
        assert (moved - at) / 1e-7 == pytest.approx(slopes[:, column], abs=1e-4)


def test_learning_a_real_kernel(tmp_path):
    base, kernels = KnowledgeBase(tmp_path / "k.db"), al.find_kernels(al.load(PIPELINE).run("48"))
    square = next(kernel for kernel in kernels if kernel.function == "square")
    with pytest.raises(al.AtlasError, match="has not been timed"):
        base.size_model(square)
    model = base.learn(square, samples=8)
    table = base.to_pandas()
    assert {"n": 48} in model.sizes and len(table) == len(model.sizes) > 4
    # A product and a sum for each k, then clearing the sum and storing it.
    assert table["operations"][0] == model.complexity({"n": 48}) == 2 * 48**3 + 2 * 48**2
    assert base.size_model(square.name).predict(n=20) == base.size_model(square).predict(n=20)
    with pytest.raises(al.AtlasError, match="Give numbers for: n"):
        model.predict(rows=3)
    with pytest.raises(al.AtlasError, match="most timed are 'original'"):
        base.size_model(square, "tiled")
