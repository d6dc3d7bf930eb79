"""Labels, matches and phases in the explorer, and Python cells in it."""

from pathlib import Path

from playwright.sync_api import expect

import atlaslab as al

STAGES = """#include <stdio.h>
#include <stdlib.h>
enum { N = 120, M = 1500 };
double a[N][N], b[N][N], c[N][N];
int keys[M];
__attribute__((noinline)) void first(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++)
        c[i][j] += a[i][k] * b[k][j];
}
__attribute__((noinline)) void second(void) {
  for (int i = 1; i < M; i++)
    for (int j = 0; j < M - i; j++)
      if (keys[j] > keys[j + 1]) { int t = keys[j]; keys[j] = keys[j + 1]; keys[j + 1] = t; }
}
int main(void) {
  for (int i = 0; i < N * N; i++) a[i / N][i % N] = b[i % N][i / N] = keys[i % M] = rand() % 999;
  first();
  second();
  double dot = 0;
  for (int i = 0; i < N * N; i++) dot += ((double *)a)[i] * ((double *)c)[i];
  printf("%.0f %d\\n", dot, keys[9]);
}
"""
LIBRARY = """double inner(int n, double *x, double *y) {
  double s = 0; while (n--) s += *x++ * *y++; return s; }"""


def test_labels_phases_and_matches_arrive_unasked(notebook, server):
    (server.root / "stages.c").write_text(STAGES)
    (server.root / "inner.c").write_text(LIBRARY)
    view = notebook.run("import atlaslab as al\ne = al.explore('stages.c')\ne")
    rows = view.get_by_role("row")
    expect(rows.filter(has_text="first:7").locator(".al-tag")).to_have_text("MatrixMultiply")
    expect(rows.filter(has_text="second:13").locator(".al-tag")).to_have_text("Sort")
    phases = view.get_by_role("group", name="Phases").get_by_role("button")
    phases.filter(has_text="second").first.click()
    expect(view.locator(".al-why")).to_contain_text("Labelled with a probability of")
    expect(view.locator("[role=row][aria-selected=true]")).to_contain_text("second")

    notebook.run(
        "!gcc -shared -fPIC -o libinner.so inner.c\n"
        "model = al.synthesize('./libinner.so', 'double inner(int n, double *x, double *y)')\n"
        "e.mark(al.match(e.kernels, [model], trial=False))"
    )
    expect(rows.filter(has_text="main:22").locator(".al-tag-match")).to_have_text("inner")
    notebook.screenshots("explorer-notes", view.locator(".al-explorer"))


def test_a_function_of_a_cell_is_shown_with_that_cells_lines(notebook):
    notebook.run(
        "import numpy as np\n"
        "def smooth(x, passes):\n"
        "    for _ in range(passes):  # again and again\n"
        "        for i in range(1, len(x) - 1):\n"
        "            x[i] = (x[i - 1] + x[i] + x[i + 1]) / 3\n"
        "    return np.abs(x).max()"
    )
    view = notebook.run("import atlaslab as al\nal.explore(smooth, args=[np.ones(9000), 20])")
    expect(view.get_by_role("row").filter(has_text="smooth:4")).to_contain_text("180K")
    expect(view.locator(".al-line[data-line='3']")).to_contain_text("# again and again")
    notebook.screenshots("explorer-python", view.locator(".al-explorer"))
    view.get_by_role("tab", name="Dataflow").click()
    view.get_by_role("button", name="Run").click()
    expect(view.get_by_role("tabpanel", name="Dataflow")).to_contain_text("smooth")


def test_a_run_from_the_first_release_has_phases_and_no_complaint():
    explorer = al.explore(Path(__file__).parents[2] / "trace" / "version1.atlas", hot=1)
    assert explorer.tags(explorer.settings, 0) == []
    assert explorer.phases(explorer.settings)[-1]["span"][1] == explorer.run.instructions
