import json
import subprocess

import pytest
from click.testing import CliRunner

import atlaslab as al
from atlaslab.advice import libraries
from atlaslab.cli import main
from atlaslab.tune.knowledge.planning.timings import timed_speedup
from atlaslab.tune.knowledge.surrogate.calibration import METHOD

PIPELINE = """#include <stdio.h>
#include <stdlib.h>
enum { N = 200, LINKS = 1 << 16 };
double a[N][N], b[N][N], c[N][N];
int next[LINKS];
__attribute__((noinline)) void product(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++)
        c[i][j] += a[i][k] * b[k][j];
}
__attribute__((noinline)) int chase(int at) {
  for (int step = 0; step < 3000000; step++) at = next[at];
  return at;
}
int main(void) {
  for (int i = 0; i < N * N; i++) a[i / N][i % N] = rand() % 9, b[i / N][i % N] = rand() % 7;
  for (int i = 0; i < LINKS; i++) next[i] = (i * 5 + 1) % LINKS;
  product();
  printf("%g %d\\n", c[3][4], chase(1));
}
"""
LIBRARY = """void mm(int n, double *x, double *y, double *z) {
  for (int i = 0; i < n; i++) for (int k = 0; k < n; k++) for (int j = 0; j < n; j++)
    z[i * n + j] += x[i * n + k] * y[k * n + j]; }"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    file = tmp_path_factory.mktemp("overview") / "pipeline.c"
    file.write_text(PIPELINE)
    return file


@pytest.fixture(scope="module")
def kernels(source):
    return al.find_kernels(al.load(source).run())


def by_function(overview):
    return {each.kernel.function: each for each in overview}


def test_a_nest_that_can_gain_comes_before_a_chain_that_cannot(kernels):
    overview = al.overview(kernels)
    product, chase = (by_function(overview)[name] for name in ("product", "chase"))
    assert overview[0] is product and product.label == "MatrixMultiply"
    assert (product.best.action, product.best.basis) == ("tune", "modelled")
    assert chase.ways[0].gain is None and "Not affine" in chase.ways[0].about
    assert "cblas_dgemm" in product.ways[1].about and product.ways[1].gain is None
    for each in overview:
        for way in (way for way in each.ways if way.gain):
            after = 1 - each.share + each.share / way.speedup
            assert way.gain == pytest.approx(1 / after) and way.gain < each.ceiling
    assert "modelled" in repr(overview)
    assert overview.to_pandas().loc[product.kernel.index, "tune_gain"] == product.gain


def test_tuning_and_matching_give_measured_figures(kernels, tmp_path):
    (tmp_path / "mm.c").write_text(LIBRARY)
    subprocess.run(
        ["gcc", "-O3", "-shared", "-fPIC", "-o", "libmm.so", "mm.c"], cwd=tmp_path, check=True
    )
    model = al.synthesize(tmp_path / "libmm.so", "void mm(int n, double *x, double *y, double *z)")
    matches, base = al.match(kernels, [model], trial=False), tmp_path / "knowledge.sqlite"
    measured = al.overview(kernels, matches=matches, seconds=6, knowledge=base)
    tune, replace, _ = by_function(measured)["product"].ways
    assert tune.basis == replace.basis == "measured"
    assert replace.speedup == matches[0].speedup


CALLERS = """#include <stdio.h>
double x[512], y[512];
__attribute__((noinline)) void scale(int n) {
  for (int r = 0; r < n; r++)
    for (int i = 0; i < 512; i++) y[i] += x[i] * r;
}
int main(void) {
  x[5] = 1;
  scale(900); scale(1000); scale(1100);
  for (int i = 0; i < 20000; i++) printf("%g", y[i % 512]);
}
"""


def test_a_loop_has_one_row_for_all_its_callers_and_its_next_step_runs(tmp_path):
    (tmp_path / "callers.c").write_text(CALLERS)
    kernels = al.find_kernels(al.load(tmp_path / "callers.c").run())
    overview, prediction = al.overview(kernels), al.predict_time(kernels.run)
    copies = [kernel for kernel in kernels.roots if kernel.function == "scale"]
    [row] = (each for each in overview if each.kernel.function == "scale")
    assert len(copies) == 3 and row.name == "scale at callers.c:4, from 3 places"
    assert row.share == pytest.approx(sum(map(prediction.seconds_in, copies)) / prediction.seconds)
    assert "printf" in by_function(overview)["main"].ways[0].about
    mapped = eval(row.ways[2].code.replace("animate", "map_to_cgra"))
    assert mapped.simulate().matches_native


WAVES = """#include <math.h>
#include <stdio.h>
float wave[50000];
int main(int argc, char **argv) {
  for (int i = 0; i < 50000; i++) wave[i] = 0.5 - cos(i * 0.01 * argc);
  double sum = 0;
  for (int i = 0; i < 50000; i++) sum += wave[i];
  printf("%g", sum);
}
"""


def test_no_gain_is_promised_from_libm_or_from_a_sum_in_order(tmp_path):
    (tmp_path / "waves.c").write_text(WAVES)
    rows = {
        each.kernel.line: each.ways for each in al.overview(al.load(tmp_path / "waves.c").run())
    }
    assert not rows[5][1].code
    assert rows[5][0].speedup < 1.3
    assert rows[5][2].gain is None and "cos" in rows[5][2].about
    assert rows[7][0].gain is None and "reassociate=True" in rows[7][0].code


SHAPES = """#include <stdio.h>
#define ALONE __attribute__((noinline)) void
enum { N = 96 };
double a[N * N], b[N * N], c[N * N], x[N * N], y[N * N], s;
ALONE by_rows(int n) {
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
    c[i * n + j] += a[i * n + k] * b[j * n + k];
}
ALONE down(int n) {
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[j] += a[i * n + j] * x[i];
}
ALONE add(int n, double by) { for (int i = 0; i < n; i++) y[i] += by * x[i]; }
ALONE add_few(int n, double by) { for (int i = 0; i < n; i++) y[i] += by * x[i]; }
ALONE add_apart(int n, int step) { for (int i = 0; i < n; i++) y[i * step] += x[i * step]; }
ALONE dot(int n) { double t = 0; for (int i = 0; i < n; i++) t += x[i] * y[i]; s = t; }
int main(int argc, char **argv) {
  for (int i = 0; i < N * N; i++) a[i] = i % 7, b[i] = i % 5, x[i] = i % 3;
  by_rows(N * argc);
  for (int r = 0; r < 100; r++) {
    down(N * argc), add(2000 * argc, r), add(2000 * argc, r), dot(2000 * argc);
    add_apart(2000 * argc, 3 + argc);
    for (volatile int t = 0; t < 400; t++) add_few(4 + argc, r);
  }
  printf("%g %g %g", c[5], y[3], s);
}
"""


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """On a described machine, so that no timing decides a figure."""
    folder = tmp_path_factory.mktemp("shapes")
    (folder / "shapes.c").write_text(SHAPES)
    base = al.KnowledgeBase(folder / "base.sqlite")
    base.record_calibration(METHOD, al.Machine().to_json())
    return al.overview(al.load(folder / "shapes.c").run(), knowledge=base)


def test_a_gain_allows_for_short_loops_and_for_what_the_compiler_has_done(shapes):
    gains = {name: row.ways[0].speedup for name, row in by_function(shapes).items()}
    assert 2 < gains["by_rows"] < 16
    assert 1 <= gains["add"] < 2  # Its vectors can only become twice as wide.
    assert gains["add_few"] == gains["add_apart"] == 1
    assert "too little" in by_function(shapes)["add_few"].ways[1].about


@pytest.mark.parametrize(
    ("function", "routine"),
    [("by_rows", "dgemm"), ("down", "dgemv"), ("add", "daxpy"), ("dot", "ddot")],
)
def test_the_step_that_replaces_names_the_routine(shapes, function, routine):
    assert f"cblas_{routine}(" in by_function(shapes)[function].ways[1].code


@pytest.mark.skipif(not libraries.blas(), reason="no BLAS is installed")
def test_the_step_that_replaces_runs_as_it_is(shapes):
    *learning, _, _ = by_function(shapes)["down"].ways[1].code.splitlines()
    exec("\n".join(learning), names := {"al": al})
    found = al.match(shapes.kernels, [names["model"]], trial=False)
    assert "down" in [match.kernel.function for match in found]


def test_a_large_loop_that_calls_by_pointer_is_refused_without_reading_it(tmp_path, monkeypatch):
    (tmp_path / "pointer.c").write_text(
        "int one(int x) { return x + 1; }\nint (*volatile call)(int) = one;\n"
        "int main(void) { int x = 0; for (int i = 0; i < 999; i++) x = call(x); return !x; }\n"
    )
    [kernel] = al.find_kernels(al.load(tmp_path / "pointer.c").run()).roots
    monkeypatch.setattr("atlaslab.outlining.screening._LARGE_NODES", 1)
    monkeypatch.setattr("atlaslab.outlining.outlined.project_of", None)
    with pytest.raises(al.AtlasError, match="pointer to a function"):
        al.outline(kernel)


def test_a_variant_that_was_timed_only_on_a_tiny_call_does_not_count():
    def row(variant, n, seconds):
        named = dict.fromkeys(("recipe", "flags", "compiler", "hardware"), "")
        return named | {"device": "cpu", "variant": variant, "sizes": n, "seconds": seconds}

    rows = [row(name, n, n / by) for name, by in (("original", 1), ("a", 2)) for n in (1, 9, 99)]
    assert timed_speedup([*rows, row("lucky", 1, 0.1)]) == 2


def test_the_command_prints_json(source):
    answer = CliRunner().invoke(main, ["overview", str(source), "--json", "--array", "2x2"])
    [first, *_] = json.loads(answer.stdout)["kernels"]
    assert first["name"] == "product at pipeline.c:7" and "2×2" in first["ways"][2]["about"]


def test_no_kernels_and_bad_options(kernels):
    empty = al.overview(al.find_kernels(kernels.run, hot=10**9))
    assert len(empty.to_pandas()) == 0 and "Lower `hot`" in repr(empty)
    for options in ({"seconds": -1}, {"matches": [1]}, {"cgra": "4x4"}):
        with pytest.raises(al.AtlasError):
            al.overview(kernels, **options)


def test_the_next_step_is_a_click_away(notebook, server):
    from playwright.sync_api import expect

    (server.root / "pipeline.c").write_text(PIPELINE)
    view = notebook.run("import atlaslab as al\nal.explore('pipeline.c')")
    view.get_by_role("tab", name="Overview").click()
    first = view.locator(".al-overview tbody tr").first
    expect(first).to_contain_text("product at pipeline.c:7", timeout=120_000)
    first.get_by_role("button", name="Accelerate").click()
    step = view.get_by_role("region", name="Next step")
    expect(step.get_by_role("button", name="Search")).to_be_visible()
    first.get_by_role("button", name="Tune").click()
    expect(step.get_by_role("button", name="Tune")).to_be_visible()
    notebook.screenshots("overview", view.locator(".al-explorer"))
