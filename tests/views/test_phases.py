"""The displays of phases, domains, widths and precision, in JupyterLab."""

from playwright.sync_api import expect

SOURCE = """#include <stdio.h>
double x[9000], total;
int main(void) {
    for (int i = 0; i < 9000; i++) x[i] = i % 99; // <img src=x>
    for (int i = 0; i < 9000; i++) { double half = 0.5 * x[i]; total += half; }
    printf("%f", total);
}"""


def test_each_result_is_drawn_and_source_stays_text(notebook, tmp_path):
    (file := tmp_path / "<b>.c").write_text(SOURCE)
    notebook.run(f"import atlaslab as al; run = al.load({str(file)!r}).run()")

    phases = notebook.run("al.find_phases(run)")
    expect(phases).to_contain_text("2 phases")
    bands = phases.locator("svg rect:has(title)")
    first, second = (bands.nth(n).bounding_box()["width"] for n in range(2))
    share = notebook.value("al.find_phases(run)[0].share")
    assert abs(first / (first + second) - share) < 0.01
    expect(phases.locator("svg text", has_text="main at <b>.c:5")).to_be_visible()
    notebook.screenshots("phases", phases)
    expect(notebook.run("al.find_phases(run)[1]")).to_contain_text("Representative window")
    expect(notebook.run("al.find_domain(run)").locator("tbody tr")).to_have_count(6)

    widths = notebook.run("al.profile_widths(run)")
    row = widths.locator("tr", has_text="<img src=x")
    expect(row.locator("span[title*='0 to 98']").first).to_contain_text("urem u14")
    expect(widths.locator("img")).to_have_count(0)
    notebook.screenshots("widths", widths)

    precision = notebook.run("al.tune_precision(al.find_kernels(run)[1], keep='total')")
    expect(precision.locator("svg circle")).to_have_count(2)
    expect(precision.locator("pre div[style]").last).to_contain_text("float half = 0.5f * x[i]")
    notebook.screenshots("precision", precision)

    training = notebook.run("al.tune_precision('digits', bits={'2': 5}, epochs=2)")
    expect(training.locator("svg[aria-label^='Final accuracy'] circle")).to_have_count(2)
    expect(training.locator("svg[aria-label^='Bits'] rect")).to_have_count(3)
    notebook.screenshots("training", training)
