import json

import numpy as np
import pytest

import atlaslab as al

SOURCE = """#include <stdio.h>
#include <stdlib.h>
double in[4000], out[4000];
int bins[4000];
__attribute__((noinline)) double scale(int n, double gain, const double *x, double *y) {
    double total = 1e8;
    for (int i = 0; i < n; i++) {
        double scaled = gain * x[i];
        y[i] = scaled;
        total += x[i];
    }
    return total;
}
__attribute__((noinline)) void bin(int n) {
    for (int i = 0; i < n; i++) bins[i] = in[i] * 1e8;
}
int main(int argc, char **argv) {
    double size = argc > 1 ? atof(argv[1]) : 1;
    for (int i = 0; i < 4000; i++) in[i] = size * (1 + i % 97 / 97.0);
    bin(size > 1 ? 0 : 4000);
    printf("%.17g ", scale(3000, 0.3 * argc, in, argc > 2 ? in + 1 : out));
    printf("%.17g %d\\n", out[5], bins[7]);
    for (volatile int i = 0; i < 1000; i++);
}"""
X = 1 + np.arange(3000) % 97 / 97


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    (file := tmp_path_factory.mktemp("precision") / "scale.c").write_text(SOURCE)
    return {(k.function, k.line): k for k in al.find_kernels(al.load(file).run())}


def test_an_accumulator_stays_double_and_the_error_is_numpys(kernels):
    found = al.tune_precision(kernels["scale", 7], 1e-6)
    assert set(found.floats) == {"gain", "x", "y", "scaled"} and list(found.doubles) == ["total"]
    assert "const float *x" in found.c and "double total" in found.c
    want, got = 0.3 * X, np.float32(0.3) * X.astype(np.float32)
    assert found.error == pytest.approx(np.max(2 * abs(got - want) / (want + np.median(want))))
    total = np.float32(1e8)
    for value in X:
        total = np.float32(total + value)
    (alone,) = (trial for trial in found.trials if trial.floats == ("total",))
    assert alone.error == pytest.approx(abs(float(total) / (1e8 + X.sum()) - 1), rel=1e-4)
    assert found.seconds > 0 and len(found.to_pandas()) == len(
        json.loads(found.to_json())["trials"]
    )
    with pytest.raises(al.AtlasError, match="arrays=False"):
        _ = found.program


def test_the_program_runs_with_the_floats_that_leave_its_arrays_alone(kernels):
    found = al.tune_precision(kernels["scale", 7], 1e-6, arrays=False, keep=["total", "gain"])
    assert found.floats == ("scaled",) and found.doubles["gain"] == "you kept it"
    total, fifth, _ = map(float, found.program.run().stdout.split())
    assert total == pytest.approx(1e8 + X.sum(), 1e-12) and fifth == float(np.float32(0.3 * X[5]))


def test_every_input_must_pass(kernels):
    keep = ["total", "gain", "scaled", "y"]
    found = al.tune_precision(kernels["scale", 7], inputs=[[], ["1e80"]], keep=keep)
    assert (found.floats, found.calls, found.c) == ((), 2, found.original_c)


def test_arrays_that_overlap_change_together(kernels):
    keep = ["total", "gain", "scaled"]
    found = al.tune_precision(kernels["scale", 7], 1e-2, inputs=[["1", "overlap"]], keep=keep)
    assert [trial.floats for trial in found.trials] == [(), ("x", "y")]
    assert found.trials[1].error > 0


def test_arrays_on_the_stack_change_apart(tmp_path):
    (tmp_path / "stack.c").write_text("""#include <stdio.h>
int main(int argc, char **argv) {
    double far[900], near[900];
    for (int i = 0; i < 900; i++) far[i] = 1e6 + argc / (i + 1.0);
    for (int i = 1; i < 900; i++) near[i] = far[i] - far[i - 1];
    printf("%g", near[argc]);
}""")
    found = al.tune_precision(al.find_kernels(al.load(tmp_path / "stack.c").run())[1])
    assert found.floats == ("near",) and 0 < found.error < 2e-7


def test_integer_results_must_not_change(kernels):
    found = al.tune_precision(kernels["bin", 15], 0.5)
    assert not found.floats and "bins[1] is" in found.doubles["in"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"error": -1}, "error is -1"),
        ({"keep": "nothing"}, "no double 'nothing'"),
        ({"inputs": "64"}, "list of argument lists"),
        ({"epochs": 3}, "For a kernel it takes error"),
    ],
)
def test_bad_options_are_refused(kernels, options, message):
    with pytest.raises(al.AtlasError, match=message):
        al.tune_precision(kernels["scale", 7], **options)


def test_other_subjects_are_refused(kernels):
    with pytest.raises(al.AtlasError, match="no variable or array of doubles"):
        al.tune_precision(kernels["main", 23])
    with pytest.raises(al.AtlasError, match="one kernel or a torch module"):
        al.tune_precision(kernels["main", 23].run)
