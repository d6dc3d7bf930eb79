import atlaslab as al
from atlaslab.outlining import Outline
from atlaslab.synth.native import compile_library

SIGNATURE = "void scale(int n, double by, double *x)"
PROGRAM = """double x[900] = {1, 2};
__attribute__((noinline)) void times(int n, double by) { for (int i = 0; i < n; i++) x[i] *= by; }
int main(int argc, char **argv) { for (int r = 1; r < 4; r++) times(899 + argc, r); }
"""


def test_a_first_call_that_a_library_may_skip_is_not_the_one_timed(tmp_path, monkeypatch):
    body = "{ if (by != 1) for (int i = 0; i < n; i++) x[i] *= by; }"
    model = al.synthesize(compile_library(SIGNATURE + body), SIGNATURE, {"x": "n"})
    (tmp_path / "times.c").write_text(PROGRAM)
    kernels = al.find_kernels(al.load(tmp_path / "times.c").run())
    factors, expected = [], Outline.expected

    def noted(outline, call, *more):
        factors.append(call.values["by"])
        return expected(outline, call, *more)

    monkeypatch.setattr(Outline, "expected", noted)
    assert al.match([k for k in kernels if k.function == "times"], model, trial=False)
    assert (factors[0], factors[-1]) == (1, 0.75)
