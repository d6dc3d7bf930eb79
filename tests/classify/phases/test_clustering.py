import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

from atlaslab.classify.phases import clustering
from atlaslab.classify.phases.boundaries import find_boundaries

seeds = st.integers(0, 2**32).map(np.random.default_rng)


@given(seeds, st.integers(6, 40))
def test_each_step_agrees_with_the_libraries(random, count):
    rows = random.normal(size=(count, 5))
    ours, theirs = clustering.principal_components(rows, 3), PCA(3).fit_transform(rows)
    assert np.abs(ours) == pytest.approx(np.abs(theirs), abs=1e-6)
    filtered = ndimage.median_filter(rows, (5, 1), mode="mirror")
    assert np.array_equal(clustering.median_filter(rows, 2), filtered)
    for labels, score in clustering.k_means(rows, 4, 0):
        assert score == pytest.approx(silhouette_score(rows, labels), abs=1e-6)
        centres = np.array([rows[labels == each].mean(axis=0) for each in np.unique(labels)])
        nearest = np.linalg.norm(rows[:, None] - centres, axis=2).argmin(axis=1)
        assert np.array_equal(nearest, labels)


@given(seeds, st.lists(st.integers(20, 60), min_size=1, max_size=5))
def test_planted_steps_are_found_through_noise_and_peaks(random, lengths):
    rows = np.repeat(0.5 * np.eye(6)[: len(lengths)], lengths, axis=0)
    rows += random.normal(scale=0.01, size=rows.shape)
    rows[7::23, 5] += 1
    assert find_boundaries(rows, 12) == pytest.approx(np.cumsum([0, *lengths]), abs=2)


@given(seeds, st.sampled_from([0.001, 0.03, 0.2]), st.sampled_from([0, 0.3, 0.9]))
def test_noise_and_drift_are_no_boundary(random, noise, drift):
    rows = random.normal(scale=noise, size=(160, 4)) + drift * np.linspace(0, 1, 160)[:, None] / 2
    assert find_boundaries(rows, 16) == [0, 160]
