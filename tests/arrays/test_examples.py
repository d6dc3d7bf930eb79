import runpy

import numpy as np
import pytest

import atlaslab as al

FILES = sorted(al.examples.data("arrays").glob("*.py"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_bundled_program_is_compiled_whole_and_keeps_its_result(file):
    scope = runpy.run_path(str(file))
    function, args = scope[file.stem], scope["inputs"](0.05)
    results = [each(*args) for each in (al.optimize(function, strict=True), function)]
    for got, expected in zip(*(r if type(r) is tuple else (r,) for r in results), strict=True):
        tolerance = 1e-4 if expected.dtype == np.float32 else 1e-9
        np.testing.assert_allclose(got, expected, rtol=tolerance, atol=1e-13, strict=True)
